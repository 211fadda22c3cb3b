//! The lines of a session file.

use omp_core::{
    Message, Usage, id,
    message::{CustomMessage, Summary},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{borrow::Cow, path::PathBuf, sync::Arc};

pub const FORMAT_VERSION: u32 = 3;

/// Custom entry: tool results up to `through`, an entry's id, are left out of the context.
pub const PRUNED: &str = "omp.pruned";
/// Custom entry: `usage` of a request outside the conversation, such as a summary, with its `provider` and `model`.
pub const SIDE_USAGE: &str = "omp.usage";
/// Custom entry: the todo list as a user or host set it.
pub const TODO_EDIT: &str = "user_todo_edit";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(tag = "type", rename = "session", default, rename_all = "camelCase")]
pub struct Header {
    pub version: u32,
    pub id: String,
    pub timestamp: String,
    pub cwd: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session: Option<String>,
}

impl Header {
    pub fn new(cwd: PathBuf) -> Self {
        // A UUID of version 4. Its start is random, so a short prefix names one session.
        let hex = id::random_hex(15);
        let id = format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..]);
        Self { version: FORMAT_VERSION, id, timestamp: id::now_iso(), cwd, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TitleSource {
    User,
    #[default]
    #[serde(other)]
    Auto,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    #[serde(flatten)]
    pub body: Body,
    pub id: String,
    #[serde(default)]
    pub parent_id: Option<String>,
    #[serde(default)]
    pub timestamp: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Body {
    Message {
        message: Arc<Message>,
    },
    CustomMessage {
        custom_type: String,
        #[serde(deserialize_with = "omp_core::message::read_content")]
        content: Vec<omp_core::Content>,
        #[serde(default)]
        display: bool,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        details: Value,
    },
    ModelChange {
        model: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        role: Option<String>,
    },
    ThinkingLevelChange {
        thinking_level: Option<String>,
    },
    Compaction {
        summary: String,
        #[serde(default)]
        first_kept_entry_id: String,
        #[serde(default)]
        tokens_before: u64,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        details: Value,
    },
    BranchSummary {
        from_id: String,
        summary: String,
    },
    /// Nothing before it is in the context.
    ResetBoundary,
    Custom {
        custom_type: String,
        #[serde(default)]
        data: Value,
    },
    Label {
        target_id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        label: Option<String>,
    },
    TitleChange {
        title: String,
        #[serde(default)]
        source: TitleSource,
    },
    TtsrInjection {
        injected_rules: Vec<String>,
    },
    /// A kind that only another program knows. It stays in the file and in the tree.
    #[serde(other)]
    Unknown,
}

impl Body {
    pub fn custom(custom_type: &str, data: Value) -> Self {
        Self::Custom { custom_type: custom_type.to_owned(), data }
    }

    /// The entry that stores `message`.
    pub fn of(message: Arc<Message>) -> Self {
        match &*message {
            Message::Custom(custom) => {
                let CustomMessage { custom_type, content, display, details, .. } = custom.clone();
                Self::CustomMessage { custom_type, content, display, details }
            }
            _ => Self::Message { message },
        }
    }

    /// What the entry adds to the conversation.
    pub fn message(&self) -> Option<Arc<Message>> {
        let summary = |text: &String, tokens_before| Summary { summary: text.clone(), tokens_before, timestamp: 0 };
        Some(Arc::new(match self {
            Self::Message { message } => return Some(message.clone()),
            Self::CustomMessage { custom_type, content, display, details } => Message::Custom(CustomMessage {
                custom_type: custom_type.clone(),
                content: content.clone(),
                display: *display,
                details: details.clone(),
                timestamp: 0,
            }),
            Self::Compaction { summary: text, tokens_before, .. } => {
                Message::CompactionSummary(summary(text, *tokens_before))
            }
            Self::BranchSummary { summary: text, .. } => Message::BranchSummary(summary(text, 0)),
            _ => return None,
        }))
    }
}

impl Entry {
    /// The entries in one line: several for a message that holds `tool_result` blocks, none for a line that is damaged.
    pub(crate) fn parse(line: &[u8]) -> Vec<Self> {
        let Some(skim) = Skim::of(line) else { return Vec::new() };
        let Some(id) = skim.id.as_deref() else { return Vec::new() };
        let entry = |body| Self {
            body,
            id: id.to_owned(),
            parent_id: skim.parent_id.as_deref().map(str::to_owned),
            timestamp: skim.timestamp.to_string(),
        };
        let has_wire_blocks = [r#""tool_use""#, r#""tool_result""#]
            .iter()
            .any(|kind| memchr::memmem::find(line, kind.as_bytes()).is_some());
        if has_wire_blocks
            && let Ok(value) = serde_json::from_slice::<Value>(line)
            && let Some(messages) = crate::import::blocks::convert(&value["message"])
        {
            return messages.into_iter().map(|message| entry(Body::of(Arc::new(message)))).collect();
        }
        vec![entry(omp_core::json::parse_mended(line).unwrap_or(Body::Unknown))]
    }
}

/// The few fields of a line that are needed to find one's way, read without building its content.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Skim<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Cow<'a, str>,
    pub id: Option<Cow<'a, str>>,
    pub parent_id: Option<Cow<'a, str>>,
    #[serde(default, borrow)]
    pub timestamp: Cow<'a, str>,
    #[serde(default, borrow)]
    pub custom_type: Cow<'a, str>,
    #[serde(default, borrow)]
    pub message: SkimmedMessage<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SkimmedMessage<'a> {
    #[serde(borrow)]
    pub role: Cow<'a, str>,
    #[serde(borrow)]
    pub tool_name: Cow<'a, str>,
    pub is_error: Option<bool>,
    #[serde(borrow)]
    pub provider: Cow<'a, str>,
    #[serde(borrow)]
    pub model: Cow<'a, str>,
    pub usage: Option<Usage>,
}

impl<'a> Skim<'a> {
    pub fn of(line: &'a [u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }

    /// False for the title slot and the header.
    pub fn is_entry(&self) -> bool {
        self.id.is_some() && self.kind != "session"
    }

    /// The provider, model and usage of the request that the line records, if it records one.
    pub fn spending(self, line: &'a [u8]) -> Option<SkimmedMessage<'a>> {
        #[derive(Deserialize)]
        struct Side<'a> {
            #[serde(borrow)]
            data: SkimmedMessage<'a>,
        }
        let is_side = self.custom_type == SIDE_USAGE;
        let request = if is_side { serde_json::from_slice::<Side>(line).ok()?.data } else { self.message };
        request.usage.is_some().then_some(request)
    }
}
