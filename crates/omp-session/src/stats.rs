//! What the stored sessions have spent.

use crate::{entry::Skim, listing, store::each_line_of};
use omp_core::Usage;
use serde::Serialize;
use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
};

/// Subagents' logs lie in folders below their parent's.
pub(crate) const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub requests: u64,
    #[serde(flatten)]
    pub usage: Usage,
    pub cache_rate: f64,
}

impl Totals {
    fn add(&mut self, usage: Usage) {
        self.requests += 1;
        self.usage += usage;
        self.cache_rate = self.usage.cache_rate();
    }
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    pub overall: Totals,
    /// By the local date.
    pub by_day: BTreeMap<String, Totals>,
    pub by_model: BTreeMap<String, Totals>,
    pub by_project: BTreeMap<String, Totals>,
}

/// Adds up the sessions below `dir`, from `since` on. A request that forks have copied counts once.
pub fn collect(dir: &Path, since: Option<jiff::Timestamp>) -> anyhow::Result<Stats> {
    let (mut stats, mut counted, zone) = (Stats::default(), HashSet::new(), jiff::tz::TimeZone::system());
    for (path, modified, _) in listing::files(dir, MAX_DEPTH).into_iter().rev() {
        let is_recent =
            since.is_none_or(|since| modified >= std::time::UNIX_EPOCH + since.as_duration().unsigned_abs());
        let Some(head) = is_recent.then(|| listing::read_head(&path).ok()).flatten() else { continue };
        let (project, usage_field) = (head.header.cwd.display().to_string(), memchr::memmem::Finder::new(r#""usage""#));
        each_line_of(&path, |line| {
            if let Some(skim) = usage_field.find(line).and_then(|_| Skim::of(line))
                && let Ok(time) = skim.timestamp.parse::<jiff::Timestamp>()
                && since.is_none_or(|since| time >= since)
                && counted.insert((time, skim.id.as_deref().map(str::to_owned)))
                && let Some(request) = skim.spending(line)
                && let Some(usage) = request.usage
            {
                stats.overall.add(usage);
                stats.by_day.entry(zone.to_datetime(time).date().to_string()).or_default().add(usage);
                stats.by_model.entry(format!("{}/{}", request.provider, request.model)).or_default().add(usage);
                stats.by_project.entry(project.clone()).or_default().add(usage);
            }
            true
        })?;
    }
    Ok(stats)
}
