//! Works out why the provider's prompt cache missed.

use crate::{Hook, Session, Verdict};
use async_trait::async_trait;
use omp_ai::{Reply, Request};
use parking_lot::Mutex;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// How long most providers keep a prefix.
const CACHE_LIFE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct CacheWatch(Mutex<Watch>);

#[derive(Default)]
struct Watch {
    previous: Option<(Request, Instant)>,
    previous_tokens: u64,
    /// Why the request in flight would miss.
    suspect: &'static str,
    last_miss: Option<&'static str>,
}

impl CacheWatch {
    /// Why the cache last missed in this run, if it has.
    pub fn last_miss(&self) -> Option<&'static str> {
        self.0.lock().last_miss
    }
}

fn difference(old: &Request, sent: Instant, new: &Request) -> &'static str {
    let extends = old.messages.len() <= new.messages.len()
        && old.messages.iter().zip(&new.messages).all(|(a, b)| std::sync::Arc::ptr_eq(a, b) || a == b);
    match () {
        () if old.session_id != new.session_id => "it was the first request of this session",
        () if old.model.selector() != new.model.selector() => "the model changed",
        () if old.tools != new.tools => "the tool definitions changed",
        () if old.system != new.system => "the system prompt changed",
        () if !extends => "earlier messages changed, by a compaction, a rewind or an extension",
        () if old.thinking != new.thinking => "the thinking level changed",
        () if sent.elapsed() > CACHE_LIFE => "more than five minutes had passed, so the provider had dropped it",
        () => "the provider reported no hit, although the request extended the one before it",
    }
}

#[async_trait]
impl Hook for CacheWatch {
    async fn shape_request(&self, _: &Session, request: &mut Request) {
        let mut watch = self.0.lock();
        let previous = watch.previous.replace((request.clone(), Instant::now()));
        watch.suspect =
            previous.map_or("it was the first request of this run", |(old, sent)| difference(&old, sent, request));
    }

    async fn on_reply(&self, _: &Session, reply: &Reply, _: &CancellationToken) -> Verdict {
        let (mut watch, usage) = (self.0.lock(), reply.message.usage);
        if usage.prompt() > 0 {
            if usage.cache_read <= watch.previous_tokens.min(usage.prompt()) / 2 {
                watch.last_miss = Some(watch.suspect);
            }
            watch.previous_tokens = usage.prompt();
        }
        Verdict::Keep
    }
}
