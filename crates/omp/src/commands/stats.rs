//! `omp stats`.

use crate::exit::say;
use anyhow::Result;
use omp_agent::tokens::short;
use omp_sdk::Options;
use omp_session::stats::{self, Totals};

const BAR_CELLS: f64 = 20.0;
const MAX_ROWS: usize = 31;

#[derive(clap::Args)]
pub struct Args {
    /// Only the last DAYS days
    #[arg(long)]
    days: Option<u16>,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

/// The bars show cost, or tokens where nothing had a price.
fn table(title: &str, rows: Vec<(String, Totals)>, priced: bool) -> String {
    let weight = |totals: &Totals| {
        if priced { totals.usage.cost.total } else { (totals.usage.prompt() + totals.usage.output) as f64 }
    };
    let largest = rows.iter().map(|(_, totals)| weight(totals)).fold(f64::MIN_POSITIVE, f64::max);
    let width = rows.iter().map(|(name, _)| name.chars().count()).chain([title.len()]).max().unwrap_or(0);
    let mut text = format!("{title:width$}  requests    input   output  cached       cost\n");
    for (name, totals) in &rows {
        let (input, output) = (short(totals.usage.prompt()), short(totals.usage.output));
        let (cached, cost) = (totals.cache_rate * 100.0, format!("${:.2}", totals.usage.cost.total));
        let bar = "█".repeat((weight(totals) / largest * BAR_CELLS).ceil() as usize);
        text +=
            &format!("{name:width$}  {:8} {input:>8} {output:>8} {cached:6.0}% {cost:>10}  {bar}\n", totals.requests);
    }
    text
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    let config = super::load_config(options)?;
    let (paths, dir) = (&config.paths, options.named_session_dir(&config.paths, &config.env, &config.cwd));
    let since = args.days.map(|days| jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * i64::from(days)));
    let stats = stats::collect(&dir.unwrap_or_else(|| paths.sessions()), since)?;
    if args.json {
        return say(serde_json::to_string_pretty(&stats)?);
    }
    if stats.overall.requests == 0 {
        return say("No stored session has made a request.");
    }
    let largest_first = |mut rows: Vec<(String, Totals)>| {
        rows.sort_by(|(_, a), (_, b)| {
            b.usage.cost.total.total_cmp(&a.usage.cost.total).then(b.requests.cmp(&a.requests))
        });
        rows.into_iter().take(MAX_ROWS).collect()
    };
    let skipped_days = stats.by_day.len().saturating_sub(MAX_ROWS);
    let projects = stats.by_project.into_iter().map(|(dir, totals)| (paths.shorten(dir.as_ref()), totals));
    let tables = [
        ("Day", stats.by_day.into_iter().skip(skipped_days).collect()),
        ("Model", largest_first(stats.by_model.into_iter().collect())),
        ("Project", largest_first(projects.collect())),
        ("", vec![("Total".to_owned(), stats.overall)]),
    ];
    say(tables.map(|(title, rows)| table(title, rows, stats.overall.usage.cost.total > 0.0)).join("\n"))
}
