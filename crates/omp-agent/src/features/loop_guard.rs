//! Nudges, then stops, a model that makes the same calls and gets the same results again and again.

use crate::{Hook, Prompt, Session};
use anyhow::{Result, bail};
use async_trait::async_trait;
use omp_core::{
    AssistantMessage, Content, Message,
    settings::{LOOP_GUARD, LOOP_GUARD_EXEMPT, LOOP_GUARD_THRESHOLD},
    tool::STILL_WAITING,
};
use parking_lot::Mutex;
use std::{
    collections::VecDeque,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};
use tokio_util::sync::CancellationToken;

/// The longest cycle of turns that is noticed.
const MAX_PERIOD: usize = 3;

/// Holds a hash of each recent turn, the newest first.
#[derive(Default)]
pub struct LoopGuard(Mutex<VecDeque<u64>>);

fn fingerprint(reply: &AssistantMessage, results: &[Arc<Message>]) -> u64 {
    let mut hasher = DefaultHasher::new();
    reply.tool_calls().for_each(|call| (&call.name, &call.arguments).hash(&mut hasher));
    for block in results.iter().flat_map(|result| result.content()) {
        match block {
            // The same output spills to a new artifact each time.
            Content::Text { text, .. } => {
                text.lines().filter(|line| !line.contains("artifact://")).for_each(|line| line.hash(&mut hasher))
            }
            Content::Image { data, .. } => data.hash(&mut hasher),
            _ => {}
        }
    }
    hasher.finish()
}

#[async_trait]
impl Hook for LoopGuard {
    fn for_child(self: Arc<Self>, _: &Session) -> Result<Option<Arc<dyn Hook>>> {
        Ok(Some(Arc::new(Self::default())))
    }

    async fn on_prompt(&self, _: &Session, _: &Prompt, _: &str, _: &CancellationToken) {
        self.0.lock().clear();
    }

    async fn after_turn(&self, session: &Session, reply: &AssistantMessage, results: &[Arc<Message>]) -> Result<bool> {
        let settings = &session.config().settings;
        let names: Vec<_> = reply.tool_calls().map(|call| crate::gate::unwrap_dispatch(call).0).collect();
        let waited = |it: &Arc<Message>| matches!(&**it, Message::ToolResult(it) if it.details[STILL_WAITING] == true);
        let exempt = settings.get(&LOOP_GUARD_EXEMPT);
        if !settings.get(&LOOP_GUARD) || names.iter().all(|name| exempt.contains(name)) || results.iter().any(waited) {
            return Ok(true);
        }
        let threshold = settings.get(&LOOP_GUARD_THRESHOLD).max(2) as usize;
        let mut turns = self.0.lock();
        turns.push_front(fingerprint(reply, results));
        turns.truncate(2 * threshold * MAX_PERIOD);
        let rounds = |period: usize| {
            (period + turns.iter().zip(turns.iter().skip(period)).take_while(|(a, b)| a == b).count()) / period
        };
        let rounds = (1..=MAX_PERIOD).map(rounds).max().unwrap_or(0);
        let names = names.join(", ");
        if rounds >= 2 * threshold {
            turns.clear();
            bail!("Stopped: the model repeated the same call ({names}) {rounds} times with the same result.");
        }
        if rounds == threshold {
            let nudge = format!(
                "You have made the same call ({names}) {rounds} times with the same result. Change your approach, or tell the user what blocks you."
            );
            session.tell(Message::reminder("loop-guard", nudge));
        }
        Ok(true)
    }
}
