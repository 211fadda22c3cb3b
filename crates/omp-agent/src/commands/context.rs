//! What fills the window, and what the session has cost.

use crate::{Outcome, Session, SlashCommand, compaction, features::CacheWatch, tokens};
use anyhow::Result;
use omp_core::{Content, Message, text::estimate_tokens};
use std::collections::BTreeMap;

const BAR_CELLS: u64 = 20;

pub(super) fn commands() -> Vec<SlashCommand> {
    vec![
        SlashCommand::new("context", "", "Show what fills the context window", |session, _| async move {
            Outcome::output(context(&session)?)
        }),
        SlashCommand::new("session", "", "Show this session's id, file, tokens and cost", |session, _| async move {
            Outcome::output(summary(&session))
        }),
    ]
}

/// Estimated tokens by part, the largest first.
fn parts(session: &Session) -> Vec<(String, u64)> {
    let mut parts = BTreeMap::from([
        ("System prompt, notes and skills".to_owned(), estimate_tokens(&session.system_prompt())),
        ("Tool definitions".to_owned(), tokens::of_tools(&session.tool_specs())),
    ]);
    for message in session.messages() {
        for block in message.for_model().iter().flat_map(|sent| sent.content()) {
            let part = match (&*message, block) {
                (_, Content::Image { .. }) => "Images",
                (_, Content::ToolCall(_)) => "Tool calls",
                (Message::Assistant(_), Content::Text { .. }) => "Answers",
                (Message::Assistant(_), _) => "Thinking",
                (Message::User(_), _) => "Your prompts",
                (Message::ToolResult(result), _) => &format!("Results of `{}`", result.tool_name),
                (Message::CompactionSummary(_) | Message::BranchSummary(_), _) => "Summaries",
                _ => "Attached files, commands and reminders",
            };
            *parts.entry(part.to_owned()).or_default() += tokens::of_block(block);
        }
    }
    let mut parts: Vec<_> = parts.into_iter().collect();
    parts.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
    parts
}

fn context(session: &Session) -> Result<String> {
    let (model, used, parts) = (session.require_model()?, session.context_tokens(), parts(session));
    let limit = compaction::threshold(&session.config().settings, &model);
    let [shown, window, limit] = [used, model.context_window, limit].map(tokens::short);
    let percent = used * 100 / model.context_window.max(1);
    let mut text = format!(
        "**{shown} of {window} tokens** ({percent}%); compaction at {limit}.\n\n| Part | Estimate | |\n|-|-:|-|\n"
    );
    let total = parts.iter().map(|(_, size)| size).sum::<u64>().max(1);
    for (part, size) in parts {
        text += &format!(
            "| {part} | {} | {} |\n",
            tokens::short(size),
            "█".repeat((size * BAR_CELLS).div_ceil(total) as usize)
        );
    }
    text += &format!(
        "\nCache: {:.0}% of this session's input was read from it. ",
        session.status().usage.cache_rate() * 100.0
    );
    Ok(match session.feature::<CacheWatch>().and_then(|watch| watch.last_miss()) {
        Some(reason) => format!("{text}It last missed because {reason}."),
        None => text + "It has not missed in this run.",
    })
}

fn summary(session: &Session) -> String {
    let status = session.status();
    let file = status.file.map_or("not saved".to_owned(), |file| format!("`{}`", file.display()));
    let [input, cached, output] =
        [status.usage.prompt(), status.usage.cache_read, status.usage.output].map(tokens::short);
    let (branch, run) = (status.usage.cost.total, session.budget().spent().cost.total);
    format!(
        "- Session: `{}` {}\n- File: {file}\n- Tokens: {input} in ({cached} from the cache), {output} out\n- Cost: ${branch:.4} on this branch; ${run:.4} in this run, with subagents",
        status.id,
        status.title.unwrap_or_default(),
    )
}
