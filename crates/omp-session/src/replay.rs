//! Rebuilds a branch by reading the log backwards, so that memory follows the live context and not the file.

use crate::{Body, Branch, Entry, blobs, branch::TODO_TOOL, entry::Skim, store::Store};
use anyhow::Result;
use omp_core::Usage;
use std::{collections::HashSet, path::Path};

/// Visits the entries from `leaf` (or else the last entry) up to the root. Returns how many damaged lines it met.
///
/// Where an entry's parent is lost, the walk goes on with the entry before the damage, so a bad line costs only itself.
pub(crate) fn walk_up(store: &Store, leaf: Option<&str>, mut visit: impl FnMut(Skim, &[u8])) -> Result<usize> {
    let (mut end, mut wanted, mut damaged) = (store.len()?, leaf.map(str::to_owned), HashSet::new());
    loop {
        let (mut child_at, mut damage_at, mut reached_root) = (None, None, false);
        store.lines_backward(end, |offset, line| {
            let Some(skim) = Skim::of(line) else {
                if offset > 0 && !line.is_empty() {
                    damaged.insert(offset);
                    damage_at = damage_at.or(Some(offset));
                }
                return true;
            };
            if skim.is_entry() && wanted.as_deref().is_none_or(|id| skim.id.as_deref() == Some(id)) {
                wanted = skim.parent_id.as_deref().map(str::to_owned);
                (child_at, damage_at, reached_root) = (Some(offset), None, wanted.is_none());
                visit(skim, line);
            }
            !reached_root
        })?;
        match child_at {
            Some(child_at) if !reached_root => (end, wanted) = (damage_at.unwrap_or(child_at), None),
            _ => return Ok(damaged.len()),
        }
    }
}

#[derive(Default)]
pub(crate) struct Replayed {
    pub branch: Branch,
    pub leaf: Option<String>,
    pub title: Option<(String, crate::TitleSource)>,
    pub damaged_lines: usize,
}

/// How far back the context reaches.
enum Reach {
    Open,
    Until(String),
    Passed,
}

pub(crate) fn replay(store: &Store, leaf: Option<&str>, blob_dir: &Path) -> Result<Replayed> {
    let mut replayed = Replayed::default();
    let (mut newest_first, mut reach) = (Vec::new(), Reach::Open);
    let (mut states_seen, mut earlier_usage) = (HashSet::new(), Usage::default());
    let damaged_lines = walk_up(store, leaf, |skim, line| {
        let id = skim.id.as_deref().unwrap_or_default();
        replayed.leaf.get_or_insert_with(|| id.to_owned());
        let is_todo = skim.message.tool_name == TODO_TOOL && skim.message.is_error != Some(true);
        if let Reach::Passed = reach {
            // Of what was compacted away, only the spending and the last state of each kind still count.
            let is_state =
                is_todo || !["message", "custom_message", "compaction", "branch_summary"].contains(&&*skim.kind);
            let is_new = is_state && states_seen.insert(format!("{}/{}", skim.kind, skim.custom_type));
            let accumulates = skim.kind == "ttsr_injection";
            match skim.spending(line).and_then(|request| request.usage) {
                Some(usage) => earlier_usage += usage,
                None if is_new || accumulates => newest_first.extend(Entry::parse(line)),
                None => {}
            }
            return;
        }
        let entries = Entry::parse(line);
        match (&reach, entries.first().map(|entry| &entry.body)) {
            (_, Some(Body::ResetBoundary)) => reach = Reach::Passed,
            (Reach::Until(first), _) if first == id => reach = Reach::Passed,
            (Reach::Open, Some(Body::Compaction { first_kept_entry_id: first, .. })) => {
                reach = if first.is_empty() { Reach::Passed } else { Reach::Until(first.clone()) };
            }
            // An older compaction that lies among the kept entries has been superseded.
            (Reach::Until(_), Some(Body::Compaction { .. })) => return,
            (_, Some(Body::Unknown)) if ["user", "assistant", "toolResult"].contains(&&*skim.message.role) => {
                replayed.damaged_lines += 1;
            }
            _ => {}
        }
        newest_first.extend(entries.into_iter().rev());
    })?;
    replayed.damaged_lines += damaged_lines;
    for mut entry in newest_first.into_iter().rev() {
        blobs::inline(blob_dir, &mut entry.body);
        if let Body::TitleChange { title, source } = &entry.body {
            replayed.title = Some((title.clone(), *source));
        }
        replayed.branch.apply(&entry);
    }
    replayed.branch.usage += earlier_usage;
    Ok(replayed)
}
