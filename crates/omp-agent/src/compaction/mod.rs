//! Makes room in the context window: first by dropping old tool output, then by summarising.

mod carried;
mod summary;

pub use summary::{summarize, transcript};

use crate::{Hook, Session, Verdict, tokens};
use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use omp_ai::{Failure, Model, Reply};
use omp_core::{
    Content, Event, Level, Message,
    id::now_ms,
    message::CustomMessage,
    settings::{self, Settings},
    text,
};
use omp_session::{Body, Item, Log, PRUNED};
use serde_json::{Value, json};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use tokio_util::sync::CancellationToken;

/// Failed compactions in one run, and overflows in a row, after which no more is tried.
const MAX_ATTEMPTS: u32 = 2;
/// A summary this short is taken even where it frees nothing.
const MIN_SUMMARY_TOKENS: u64 = 500;

/// The size at which the context is compacted.
pub fn threshold(settings: &Settings, model: &Model) -> u64 {
    let window = model.context_window;
    let reserve = settings
        .get(&settings::COMPACTION_RESERVE)
        .unwrap_or((window * 15 / 100).max(model.max_tokens.min(16_384).min(window / 4)));
    match (settings.get(&settings::COMPACTION_THRESHOLD_TOKENS), settings.get(&settings::COMPACTION_THRESHOLD_PERCENT))
    {
        (tokens @ 1.., _) => (tokens as u64).min(window),
        (_, percent) if percent > 0.0 => (window as f64 * percent.min(99.0) / 100.0) as u64,
        _ => window - reserve.min(window / 2),
    }
}

/// Where the part that stays word for word begins: as early as `keep` tokens allow, and never at a tool result.
fn first_kept(items: &[Item], keep: u64) -> usize {
    let (mut cut, mut kept) = (None, 0);
    for (index, item) in items.iter().enumerate().rev() {
        kept += tokens::of_message(&item.message);
        if kept > keep && cut.is_some() {
            break;
        }
        if matches!(*item.message, Message::User(_) | Message::Assistant(_)) {
            cut = Some(index);
        }
    }
    cut.unwrap_or(0)
}

fn items(session: &Session) -> Vec<Item> {
    session.with_log(|log| log.branch().items.clone())
}

fn size(items: &[Item]) -> u64 {
    items.iter().map(|item| tokens::of_message(&item.message)).sum()
}

fn keep_tokens(session: &Session, model: &Model) -> u64 {
    let settings = &session.config().settings;
    settings.get(&settings::COMPACTION_KEEP_RECENT).min(threshold(settings, model) / 4)
}

/// Replaces what precedes `cut` by a summary. On failure the history is as it was.
async fn compact_before(
    session: &Session,
    cut: usize,
    focus: &str,
    reason: &'static str,
    cancel: &CancellationToken,
) -> Result<Value> {
    let (items, tokens_before) = (items(session), session.context_tokens());
    let (old, kept) = items.split_at(cut);
    if old.iter().all(|item| matches!(*item.message, Message::CompactionSummary(_))) {
        bail!("There is nothing to compact yet.");
    }
    session.emit(Event::AutoCompactionStart { reason });
    let messages: Vec<_> = old.iter().map(|item| item.message.clone()).collect();
    let first_kept_entry_id = kept.first().map(|item| item.entry_id.clone()).unwrap_or_default();
    let notes = async {
        for hook in session.hooks().iter() {
            if let Some(notes) =
                hook.before_compaction(session, &messages, &first_kept_entry_id, tokens_before, focus).await?
            {
                return Ok(notes);
            }
        }
        summarize(session, &messages, focus, cancel).await
    };
    let compacted = notes.await.and_then(|notes| {
        let carried = carried::Carried::gather(session, old, kept);
        let summary = format!("{notes}{carried}");
        ensure!(
            reason != "threshold" || text::estimate_tokens(&notes) < size(old).max(MIN_SUMMARY_TOKENS),
            "The summary is no shorter than what it sums up"
        );
        let result =
            json!({ "summary": summary, "firstKeptEntryId": first_kept_entry_id, "tokensBefore": tokens_before });
        session.record(Body::Compaction { summary, first_kept_entry_id, tokens_before, details: json!(carried) });
        Ok(result)
    });
    session.emit(Event::AutoCompactionEnd {
        result: compacted.as_ref().cloned().unwrap_or_default(),
        aborted: cancel.is_cancelled(),
        will_retry: reason == "overflow" && compacted.is_ok(),
        error_message: compacted.as_ref().err().map(|error| format!("{error:#}")),
    });
    compacted.context("The conversation could not be summarised, and is unchanged")
}

/// Compacts now. Returns the summary, `firstKeptEntryId` and `tokensBefore`.
pub async fn compact(session: &Session, focus: &str) -> Result<Value> {
    let turn = session.take_turn()?;
    let items = items(session);
    let cut = match first_kept(&items, keep_tokens(session, &*session.require_model()?)) {
        // All of it counts as recent, yet the user wants room.
        0 | 1 => first_kept(&items, 0),
        cut => cut,
    };
    compact_before(session, cut, focus, "manual", &turn.cancel).await
}

/// Writes a wrap-up of the whole conversation, and starts a new session from it. Returns the document.
pub async fn hand_off(session: &Session, focus: &str) -> Result<String> {
    let turn = session.take_turn()?;
    let (items, messages) = (items(session), session.messages());
    if messages.is_empty() {
        bail!("There is nothing to hand off yet.");
    }
    session.emit(Event::AutoCompactionStart { reason: "manual" });
    let notes = summarize(session, &messages, focus, &turn.cancel).await;
    let (aborted, error_message) = (turn.cancel.is_cancelled(), notes.as_ref().err().map(|error| format!("{error:#}")));
    session.emit(Event::AutoCompactionEnd { result: Value::Null, aborted, will_retry: false, error_message });
    let document = format!("{}{}", notes?, carried::Carried::gather(session, &items, &[]));
    let (parent, todo) = (session.with_log(|log| log.id().to_owned()), session.todo());
    session.adopt(Log::new(session.location(), Some(parent)), &turn).await?;
    session.add_message(Message::Custom(CustomMessage {
        custom_type: "handoff".to_owned(),
        content: vec![Content::text(format!("Handoff from the previous session:\n\n{document}"))],
        display: true,
        details: Value::Null,
        timestamp: now_ms(),
    }));
    todo.into_iter().for_each(|todo| session.set_todo(todo));
    Ok(document)
}

/// Compacts before the window fills, and after a provider says that it has.
#[derive(Default)]
pub struct AutoCompaction {
    failures: AtomicU32,
    overflows: AtomicU32,
}

#[async_trait]
impl Hook for AutoCompaction {
    fn for_child(self: Arc<Self>, _: &Session) -> Result<Option<Arc<dyn Hook>>> {
        Ok(Some(Arc::new(Self::default())))
    }

    async fn before_request(&self, session: &Session, cancel: &CancellationToken) -> Result<()> {
        let (settings, model) = (&session.config().settings, session.require_model()?);
        let (used, limit) = (session.context_tokens(), threshold(settings, &model));
        if used <= limit || !settings.get(&settings::COMPACTION_ENABLED) || self.failures.load(Relaxed) >= MAX_ATTEMPTS
        {
            return Ok(());
        }
        let items = items(session);
        let cut = first_kept(&items, keep_tokens(session, &model));
        let stale: Vec<_> = items[..cut].iter().filter(|item| item.is_prunable()).cloned().collect();
        // Either step costs the prompt cache, so it must free enough to last.
        if let Some(last) = stale.last().filter(|_| used.saturating_sub(size(&stale)) <= limit * 6 / 10) {
            session.record(Body::custom(PRUNED, json!({ "through": last.entry_id })));
            session.notify(Level::Info, format!("Dropped {} tokens of old tool output.", tokens::short(size(&stale))));
        } else if (cut > 1
            || (cut == 1 && matches!(*items[0].message, Message::User(_)) && size(&items[..1]) > limit / 4))
            && let Err(error) = compact_before(session, cut, "", "threshold", cancel).await
            && !cancel.is_cancelled()
        {
            self.failures.fetch_add(1, Relaxed);
            session.notify(Level::Warning, format!("{error:#}"));
        }
        Ok(())
    }

    async fn on_reply(&self, session: &Session, reply: &Reply, cancel: &CancellationToken) -> Verdict {
        let (Some(Failure::Overflow), Some(model)) = (&reply.failure, session.model()) else {
            self.overflows.store(0, Relaxed);
            return Verdict::Keep;
        };
        let earlier = self.overflows.fetch_add(1, Relaxed);
        if earlier >= MAX_ATTEMPTS || !session.config().settings.get(&settings::COMPACTION_ENABLED) {
            return Verdict::Keep;
        }
        // The real window may be far smaller than the catalog says, so what stays is a share of what did not fit.
        let items = items(session);
        let last_result_too =
            earlier > 0 && items.last().is_some_and(|item| matches!(*item.message, Message::ToolResult(_)));
        let cut = match earlier {
            0 => first_kept(&items, keep_tokens(session, &model).min(size(&items) / 4)),
            _ if last_result_too => items.len(),
            _ => first_kept(&items, 0),
        };
        match compact_before(session, cut, "", "overflow", cancel).await {
            Ok(_) => Verdict::Retry,
            Err(_) => Verdict::Keep,
        }
    }

    async fn after_run(&self, _: &Session, _: bool) {
        self.failures.store(0, Relaxed);
        self.overflows.store(0, Relaxed);
    }
}
