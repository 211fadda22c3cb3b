//! Asks again when a reply holds neither text nor a call, which would otherwise end the task as if it were done.

use crate::{Hook, Session, Verdict};
use anyhow::{Result, ensure};
use async_trait::async_trait;
use omp_ai::Reply;
use omp_core::{AssistantMessage, Message, StopReason};
use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};
use tokio_util::sync::CancellationToken;

const MAX_RETRIES: u32 = 2;

/// Counts the empty replies in a row.
#[derive(Default)]
pub struct EmptyReplies(AtomicU32);

fn is_empty(reply: &AssistantMessage) -> bool {
    reply.stop_reason == StopReason::Stop && reply.tool_calls().next().is_none() && reply.text().trim().is_empty()
}

#[async_trait]
impl Hook for EmptyReplies {
    fn for_child(self: Arc<Self>, _: &Session) -> Result<Option<Arc<dyn Hook>>> {
        Ok(Some(Arc::new(Self::default())))
    }

    async fn on_reply(&self, session: &Session, reply: &Reply, _: &CancellationToken) -> Verdict {
        if !is_empty(&reply.message) || self.0.fetch_add(1, Relaxed) >= MAX_RETRIES {
            self.0.store(0, Relaxed);
            return Verdict::Keep;
        }
        // The same request would mostly get the same reply.
        session
            .tell(Message::reminder("empty-reply", "Your reply was empty. Go on with the task, or give your answer."));
        Verdict::Retry
    }

    async fn after_turn(&self, _: &Session, reply: &AssistantMessage, _: &[Arc<Message>]) -> Result<bool> {
        ensure!(!is_empty(reply), "The model gave {} empty replies in a row.", MAX_RETRIES + 1);
        Ok(true)
    }
}
