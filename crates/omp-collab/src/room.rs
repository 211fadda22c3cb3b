//! The keys, the guests, and the session as the guests have been told it.

use crate::protocol::{Access, Answer, Dialog, Frame, State};
use anyhow::{Context, Result, ensure};
use omp_agent::Session;
use omp_core::{Message, id, text};
use parking_lot::Mutex;
use std::sync::Arc;
use tokio::sync::{mpsc, oneshot};

pub const BADGE: &str = "collab";
const KEY_BYTES: usize = 16;
const MAX_GUESTS: usize = 32;
/// Updates that a guest may lag behind before it is dropped.
const BACKLOG: usize = 1024;
const QUEUED_CHARS: usize = 120;

pub struct Room {
    pub session: Arc<Session>,
    inside: Mutex<Inside>,
}

#[derive(Default)]
struct Inside {
    keys: Vec<(Access, String)>,
    guests: Vec<Guest>,
    messages: Vec<Arc<Message>>,
    /// The deltas of the reply that is being written.
    reply: Vec<Frame>,
    state: State,
    dialogs: Vec<(Dialog, oneshot::Sender<Answer>)>,
    last_dialog: u64,
}

struct Guest {
    access: Access,
    updates: mpsc::Sender<Vec<Frame>>,
}

/// A guest's updates. Dropping it is how the guest leaves.
pub struct Seat {
    room: Arc<Room>,
    pub updates: mpsc::Receiver<Vec<Frame>>,
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.updates.close();
        self.room.inside.lock().guests.retain(|guest| !guest.updates.is_closed());
        self.room.show_badge();
    }
}

/// Takes a dialog off the guests' screens when it is dropped.
struct Asking<'a>(&'a Room, u64);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        let mut inside = self.0.inside.lock();
        inside.dialogs.retain(|(dialog, _)| dialog.id != self.1);
        inside.announce_dialogs();
    }
}

fn message_frame(message: &Arc<Message>) -> Frame {
    Frame::Message { message: message.clone() }
}

impl Inside {
    /// Never waits: a guest whose queue is full is dropped, and catches up when it reconnects.
    fn broadcast(&mut self, frames: &[Frame]) {
        self.guests.retain(|guest| guest.updates.try_send(frames.to_vec()).is_ok());
    }

    fn conversation(&self) -> Vec<Frame> {
        let reset = Frame::Reset { count: self.messages.len() };
        std::iter::once(reset).chain(self.messages.iter().map(message_frame)).collect()
    }

    fn open_dialogs(&self) -> Frame {
        Frame::Dialogs { dialogs: self.dialogs.iter().map(|(dialog, _)| dialog.clone()).collect() }
    }

    fn announce_dialogs(&mut self) {
        let frame = self.open_dialogs();
        self.guests.retain(|guest| guest.access == Access::View || guest.updates.try_send(vec![frame.clone()]).is_ok());
    }
}

impl Room {
    pub fn new(session: Arc<Session>) -> Arc<Self> {
        let room = Arc::new(Self { session, inside: Mutex::default() });
        room.catch_up(None);
        room.show_badge();
        room
    }

    /// The key of one kind of link. None exists until it is asked for.
    pub fn key(&self, access: Access) -> String {
        let mut inside = self.inside.lock();
        if let Some((_, key)) = inside.keys.iter().find(|(kind, _)| *kind == access) {
            return key.clone();
        }
        let key = id::random_hex(KEY_BYTES);
        // A link that is pasted into the conversation must not reach the model, or those who may only watch.
        self.session.config().add_secret(&key);
        inside.keys.push((access, key.clone()));
        key
    }

    pub fn access_of(&self, key: &str) -> Option<Access> {
        // Digests are compared, so the time taken tells nothing of a key.
        let given = id::sha256_hex(key.as_bytes());
        let inside = self.inside.lock();
        inside.keys.iter().find(|(_, key)| id::sha256_hex(key.as_bytes()) == given).map(|(access, _)| *access)
    }

    /// Ends these kinds of link and sends their guests away.
    pub fn revoke(&self, kinds: &[Access], reason: &str) {
        let mut inside = self.inside.lock();
        inside.keys.retain(|(access, _)| !kinds.contains(access));
        for guest in inside.guests.extract_if(.., |guest| kinds.contains(&guest.access)) {
            let _ = guest.updates.try_send(vec![Frame::End { reason: reason.to_owned() }]);
        }
    }

    /// How many guests use one kind of link. `None` if there is no such link.
    pub fn guests_with(&self, access: Access) -> Option<usize> {
        let inside = self.inside.lock();
        let count = inside.guests.iter().filter(|guest| guest.access == access).count();
        inside.keys.iter().any(|(kind, _)| *kind == access).then_some(count)
    }

    fn show_badge(&self) {
        let guests = self.inside.lock().guests.len();
        self.session.set_badge(BADGE, Some(format!("collab: {}", text::count(guests, "guest"))));
    }

    pub fn admit(self: &Arc<Self>, access: Access) -> Result<Seat> {
        let (sender, updates) = mpsc::channel(BACKLOG);
        let mut inside = self.inside.lock();
        ensure!(inside.guests.len() < MAX_GUESTS, "The session has {MAX_GUESTS} guests already.");
        let mut welcome = vec![Frame::Hello { access }];
        welcome.extend(inside.conversation());
        welcome.extend(inside.reply.iter().cloned());
        welcome.push(Frame::State { state: inside.state.clone() });
        welcome.extend((access == Access::Full).then(|| inside.open_dialogs()));
        // The queue is empty, so this fits.
        let _ = sender.try_send(welcome);
        inside.guests.push(Guest { access, updates: sender });
        drop(inside);
        self.show_badge();
        Ok(Seat { room: self.clone(), updates })
    }

    /// Tells the guests how the session differs from what they know. `error` is why the last run failed.
    pub fn catch_up(&self, error: Option<&str>) {
        let (session, status) = (&self.session, self.session.status());
        let brief = |prompt: &str| text::one_line(&session.config().secrets.mask(prompt), QUEUED_CHARS);
        let state = State {
            title: status.title,
            model: status.model.map(|model| model.id.clone()),
            busy: status.busy,
            queued: session.queued().iter().map(|(_, prompt)| brief(&prompt.text)).collect(),
            error: error.map(str::to_owned),
        };
        let mut messages = session.messages();
        messages.retain(|message| !matches!(&**message, Message::Custom(note) if !note.display));

        let mut inside = self.inside.lock();
        let known = std::mem::replace(&mut inside.messages, messages);
        let has_only_grown = known.len() <= inside.messages.len()
            && known.iter().zip(&inside.messages).all(|(old, new)| Arc::ptr_eq(old, new) || old == new);
        let mut frames: Vec<Frame> = if has_only_grown {
            inside.messages[known.len()..].iter().map(message_frame).collect()
        } else {
            inside.conversation()
        };
        if inside.state != state {
            inside.state = state.clone();
            frames.push(Frame::State { state });
        }
        if !frames.is_empty() {
            inside.broadcast(&frames);
        }
    }

    pub fn extend_reply(&self, thinking: bool, text: String) {
        let delta = Frame::Delta { thinking, text };
        let mut inside = self.inside.lock();
        inside.broadcast(std::slice::from_ref(&delta));
        inside.reply.push(delta);
    }

    pub fn settle_reply(&self) {
        let mut inside = self.inside.lock();
        inside.reply.clear();
        inside.broadcast(&[Frame::Settled]);
    }

    pub fn notify(&self, text: String) {
        self.inside.lock().broadcast(&[Frame::Notice { text }]);
    }

    /// Shows a dialog to those with a full link, until one of them answers or the future is dropped.
    pub async fn ask(&self, dialog: Dialog) -> Answer {
        let (sender, answer) = oneshot::channel();
        let _asking = {
            let mut inside = self.inside.lock();
            inside.last_dialog += 1;
            let id = inside.last_dialog;
            inside.dialogs.push((Dialog { id, ..dialog }, sender));
            inside.announce_dialogs();
            Asking(self, id)
        };
        answer.await.unwrap_or_default()
    }

    pub fn answer(&self, id: u64, mut answer: Answer) -> Result<()> {
        let mut inside = self.inside.lock();
        let index = inside.dialogs.iter().position(|(dialog, _)| dialog.id == id);
        let index = index.context("That question is no longer open.")?;
        let dialog = &inside.dialogs[index].0;
        answer.picked.sort_unstable();
        answer.picked.dedup();
        ensure!(answer.picked.iter().all(|picked| *picked < dialog.choices.len()), "There is no such choice.");
        ensure!(dialog.multiple || answer.picked.len() <= 1, "That question takes one choice.");
        let _ = inside.dialogs.remove(index).1.send(answer);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guest_who_does_not_read_is_dropped_and_the_others_go_on() {
        let (slow, stalled) = mpsc::channel(BACKLOG);
        let (quick, mut reading) = mpsc::channel(BACKLOG);
        let guests = [slow, quick].into_iter().map(|updates| Guest { access: Access::View, updates }).collect();
        let mut inside = Inside { guests, ..Inside::default() };
        for _ in 0..BACKLOG + 2 {
            inside.broadcast(&[Frame::Settled]);
            assert!(reading.try_recv().is_ok());
        }
        assert_eq!((inside.guests.len(), stalled.len(), stalled.is_closed()), (1, BACKLOG, true));
    }
}
