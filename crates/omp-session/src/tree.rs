//! A session's branches, laid out as rows for a picker.

use crate::{Body, Log};
use anyhow::Result;
use omp_core::{Message, message::text_of, text};
use std::collections::HashMap;

const TEXT_BYTES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    User,
    Assistant,
    Tool,
    Summary,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub id: String,
    /// The entry before this one, shown or not.
    pub parent_id: Option<String>,
    pub kind: Kind,
    /// The start of what was said.
    pub text: String,
    pub label: Option<String>,
    /// The lines that join the row to the ones above it.
    pub prefix: String,
    /// Whether it lies between the root and the leaf.
    pub active: bool,
}

fn describe(message: &Message) -> Option<(Kind, String)> {
    let said = || text_of(message.content());
    Some(match message {
        Message::User(_) => (Kind::User, said()),
        // The results that follow stand for a reply that only calls tools.
        Message::Assistant(_) => (Kind::Assistant, Some(said()).filter(|text| !text.trim().is_empty())?),
        Message::ToolResult(result) => (Kind::Tool, format!("{}: {}", result.tool_name, said())),
        Message::BashExecution(run) | Message::PythonExecution(run) => {
            (Kind::Tool, format!("!{}{}", run.command, run.code))
        }
        Message::CompactionSummary(summary) | Message::BranchSummary(summary) => {
            (Kind::Summary, summary.summary.clone())
        }
        _ => return None,
    })
}

/// Every message of every branch, depth first. Only a fork indents, so a long conversation stays at the margin.
pub fn rows(log: &Log) -> Result<Vec<Row>> {
    let (mut rows, mut parents) = (Vec::<Row>::new(), Vec::<Option<usize>>::new());
    // For each entry, the row that shows it or else its nearest ancestor.
    let mut shown_by = HashMap::<String, Option<usize>>::new();
    log.each_entry(|entry| {
        let lost_parent = rows.len().checked_sub(1);
        let parent = entry.parent_id.as_ref().and_then(|id| shown_by.get(id).copied().unwrap_or(lost_parent));
        if let Body::Label { target_id, label } = &entry.body
            && let Some(Some(row)) = shown_by.get(target_id)
        {
            rows[*row].label = label.clone().filter(|label| !label.is_empty());
        }
        let Some((kind, said)) = entry.body.message().as_deref().and_then(describe) else {
            shown_by.insert(entry.id, parent);
            return;
        };
        shown_by.insert(entry.id.clone(), Some(rows.len()));
        parents.push(parent);
        let (text, prefix) = (text::head(said.trim(), TEXT_BYTES).to_owned(), String::new());
        rows.push(Row { id: entry.id, parent_id: entry.parent_id, kind, text, label: None, prefix, active: false });
    })?;

    let leaf = log.leaf().and_then(|id| *shown_by.get(id)?);
    for row in std::iter::successors(leaf, |row| parents[*row]) {
        rows[row].active = true;
    }
    let mut children = HashMap::<Option<usize>, Vec<usize>>::new();
    for (row, parent) in parents.iter().enumerate() {
        children.entry(*parent).or_default().push(row);
    }
    let (mut ordered, mut stack) = (Vec::with_capacity(rows.len()), vec![(None, String::new(), String::new())]);
    while let Some((row, prefix, margin)) = stack.pop() {
        ordered.extend(row.map(|row: usize| Row { prefix, ..rows[row].clone() }));
        let below = children.get(&row).map_or(&[][..], Vec::as_slice);
        for (place, child) in below.iter().enumerate().rev() {
            let (joint, line) = match below.len() - place {
                _ if below.len() == 1 => ("", ""),
                1 => ("└ ", "  "),
                _ => ("├ ", "│ "),
            };
            stack.push((Some(*child), format!("{margin}{joint}"), format!("{margin}{line}")));
        }
    }
    Ok(ordered)
}
