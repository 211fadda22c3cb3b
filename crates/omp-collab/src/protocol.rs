//! What host and guests say to each other: frames come from `GET events`, actions go to `POST action`.

use omp_core::Message;
use serde::{Deserialize, Serialize};
use std::{sync::Arc, time::Duration};

/// The longest silence on a stream of frames.
pub(crate) const KEEPALIVE: Duration = Duration::from_secs(20);
pub const MAX_ACTION_BYTES: usize = 1 << 20;

/// What a link allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Full,
    View,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Frame {
    /// Starts every stream. All that a guest needs to know follows, so a reconnection misses nothing.
    Hello {
        access: Access,
    },
    /// The conversation follows from its start, in `count` messages.
    Reset {
        count: usize,
    },
    Message {
        message: Arc<Message>,
    },
    /// More of the reply that is being written.
    Delta {
        thinking: bool,
        text: String,
    },
    /// The deltas so far are void: the reply has come as a message, or was dropped.
    Settled,
    State {
        state: State,
    },
    /// Every open question, oldest first. Only full links get it.
    Dialogs {
        dialogs: Vec<Dialog>,
    },
    Notice {
        text: String,
    },
    /// The link is no longer valid.
    End {
        reason: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub title: Option<String>,
    pub model: Option<String>,
    pub busy: bool,
    /// The starts of the prompts that wait.
    pub queued: Vec<String>,
    /// Why the last run failed.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Dialog {
    pub id: u64,
    pub title: String,
    /// Markdown.
    pub body: String,
    pub choices: Vec<Choice>,
    pub multiple: bool,
    /// The label of a text field, if there is one.
    pub field: Option<String>,
    /// What the field starts with.
    pub initial: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub description: String,
}

/// With nothing picked and no text, it leaves the dialog.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// Indexes into [`Dialog::choices`].
    pub picked: Vec<usize>,
    pub text: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Action {
    Prompt { text: String },
    Interrupt,
    Answer { id: u64, answer: Answer },
}
