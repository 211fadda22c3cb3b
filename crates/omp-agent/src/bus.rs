//! Carries events to subscribers. Sending never waits; the producers of bulk wait for slow readers instead.

use omp_core::Event;
use parking_lot::Mutex;
use std::{collections::VecDeque, sync::Arc};
use tokio::sync::Notify;

/// Events that a subscriber may lag behind before the session slows down for it.
const BACKLOG: usize = 256;

#[derive(Default)]
struct Inbox {
    queue: Mutex<Queue>,
    filled: Notify,
    emptied: Notify,
}

#[derive(Default)]
struct Queue {
    events: VecDeque<Event>,
    closed: bool,
}

impl Inbox {
    fn is_congested(&self) -> bool {
        self.queue.lock().events.len() > BACKLOG
    }
}

/// A subscription to a session's events. While it is not read, the session waits; drop it to let go.
pub struct Events(Arc<Inbox>);

impl Events {
    /// The next event, or `None` once the session is closed and all are read. Safe to cancel.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            let closed = self.0.queue.lock().closed;
            match self.try_next() {
                None if !closed => self.0.filled.notified().await,
                event => return event,
            }
        }
    }

    pub fn try_next(&mut self) -> Option<Event> {
        let mut queue = self.0.queue.lock();
        if queue.events.len() == BACKLOG / 2 {
            self.0.emptied.notify_waiters();
        }
        queue.events.pop_front()
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        *self.0.queue.lock() = Queue { closed: true, ..Queue::default() };
        self.0.emptied.notify_waiters();
    }
}

#[derive(Default)]
pub(crate) struct Bus(Mutex<Subscribers>);

#[derive(Default)]
struct Subscribers {
    inboxes: Vec<Arc<Inbox>>,
    /// Notices from before anyone listened, kept for the first who does.
    early: Option<Vec<Event>>,
}

impl Bus {
    pub fn new() -> Self {
        Self(Mutex::new(Subscribers { inboxes: Vec::new(), early: Some(Vec::new()) }))
    }

    pub fn subscribe(&self) -> Events {
        let (inbox, mut subscribers) = (Arc::new(Inbox::default()), self.0.lock());
        inbox.queue.lock().events.extend(subscribers.early.take().into_iter().flatten());
        subscribers.inboxes.push(inbox.clone());
        Events(inbox)
    }

    pub fn send(&self, event: Event) {
        let mut subscribers = self.0.lock();
        subscribers.inboxes.retain(|inbox| {
            let mut queue = inbox.queue.lock();
            if !queue.closed {
                queue.events.push_back(event.clone());
                inbox.filled.notify_one();
            }
            !queue.closed
        });
        if let (Some(early), Event::Notice { .. }) = (&mut subscribers.early, &event)
            && early.len() < BACKLOG
        {
            early.push(event);
        }
    }

    fn slowest(&self) -> Option<Arc<Inbox>> {
        self.0.lock().inboxes.iter().find(|inbox| inbox.is_congested()).cloned()
    }

    pub fn is_congested(&self) -> bool {
        self.slowest().is_some()
    }

    /// Waits until every subscriber has caught up.
    pub async fn drained(&self) {
        while let Some(inbox) = self.slowest() {
            let emptied = inbox.emptied.notified();
            if inbox.is_congested() {
                emptied.await;
            }
        }
    }

    pub fn close(&self) {
        for inbox in self.0.lock().inboxes.drain(..) {
            inbox.queue.lock().closed = true;
            inbox.filled.notify_one();
        }
    }
}
