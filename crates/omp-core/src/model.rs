//! What the rest of the program needs to know of a model.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThinkingLevel {
    #[default]
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl ThinkingLevel {
    pub const ALL: [Self; 7] = [Self::Off, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];
    pub const NAMES: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

impl fmt::Display for ThinkingLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for ThinkingLevel {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        Self::ALL
            .into_iter()
            .find(|level| level.name().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| anyhow::anyhow!("`{text}` is not a thinking level; use {}", Self::NAMES.join(", ")))
    }
}

/// The input format that `edit` advertises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EditFormat {
    #[default]
    Hashline,
    Replace,
    ApplyPatch,
}

/// The model in use, as tools see it.
#[derive(Clone, Debug, Default)]
pub struct ModelFacts {
    pub provider: String,
    pub id: String,
    pub thinking: ThinkingLevel,
    pub edit_format: EditFormat,
    pub sees_images: bool,
    pub context_window: u64,
}
