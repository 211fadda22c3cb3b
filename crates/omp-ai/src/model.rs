//! One model at one provider.

use crate::catalog::Cloud;
use omp_core::{
    EditFormat, ThinkingLevel, Usage,
    message::Cost,
    model::ModelFacts,
    settings::{self, Setting},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::{collections::BTreeMap, fmt};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Api {
    #[serde(rename = "anthropic-messages")]
    Anthropic,
    #[serde(rename = "openai-completions", alias = "openrouter")]
    Chat,
    #[serde(rename = "openai-responses")]
    Responses,
    #[serde(rename = "openai-codex-responses")]
    Codex,
    #[serde(rename = "azure-openai-responses")]
    Azure,
    #[serde(rename = "google-generative-ai")]
    Gemini,
    #[serde(rename = "google-vertex")]
    Vertex,
    #[serde(rename = "bedrock-converse-stream")]
    Bedrock,
}

impl Api {
    /// The cloud whose own identities it takes in place of a key.
    pub(crate) fn cloud(self) -> Option<Cloud> {
        match self {
            Self::Bedrock => Some(Cloud::Aws),
            Self::Vertex => Some(Cloud::Google),
            _ => None,
        }
    }

    /// As `models.yml` and session files spell it.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

impl Price {
    /// `factor` is what the service tier does to prices.
    pub fn of(&self, usage: &Usage, factor: f64) -> Cost {
        let dollars = |tokens: u64, price: f64| tokens as f64 * price * factor / 1e6;
        let (input, output) = (dollars(usage.input, self.input), dollars(usage.output, self.output));
        let cache_read = dollars(usage.cache_read, self.cache_read);
        let cache_write = dollars(usage.cache_write, self.cache_write);
        Cost { input, output, cache_read, cache_write, total: input + output + cache_read + cache_write }
    }
}

/// Serialises to the shape of the RPC protocol, which holds no key or header.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    pub id: String,
    pub name: String,
    pub api: Api,
    pub provider: String,
    #[serde(serialize_with = "without_credentials")]
    pub base_url: String,
    pub reasoning: bool,
    /// `text`, and perhaps `image`.
    pub input: Vec<String>,
    #[serde(default)]
    pub cost: Price,
    #[serde(deserialize_with = "perhaps_quoted")]
    pub context_window: u64,
    #[serde(deserialize_with = "perhaps_quoted")]
    pub max_tokens: u64,
    #[serde(default, skip_serializing_if = "Thinking::is_absent")]
    pub(crate) thinking: Thinking,
    #[serde(default, skip_serializing)]
    pub edit_format: EditFormat,
    #[serde(default, skip_serializing)]
    pub(crate) omit_max_output_tokens: bool,
    #[serde(default, skip_serializing)]
    pub(crate) headers: BTreeMap<String, String>,
    #[serde(default, skip_serializing)]
    pub(crate) compat: Compat,
}

fn perhaps_quoted<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let written = Value::deserialize(deserializer)?;
    let quoted = written.as_str().and_then(|text| text.trim().parse().ok());
    quoted.map_or_else(|| u64::deserialize(written).map_err(serde::de::Error::custom), Ok)
}

fn without_credentials<S: serde::Serializer>(url: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&crate::http::display(url))
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.selector())
    }
}

impl Model {
    /// `provider/id`.
    pub fn selector(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    pub fn sees_images(&self) -> bool {
        self.input.iter().any(|kind| kind == "image") && !self.compat.strip_image_input
    }

    pub fn facts(&self, thinking: ThinkingLevel) -> ModelFacts {
        ModelFacts {
            provider: self.provider.clone(),
            id: self.id.clone(),
            thinking: self.clamp_thinking(thinking),
            edit_format: self.edit_format,
            sees_images: self.sees_images(),
            context_window: self.context_window,
        }
    }

    /// `Off`, then the model's levels from the lowest up.
    pub fn thinking_levels(&self) -> Vec<ThinkingLevel> {
        let has = |level: &ThinkingLevel| *level == ThinkingLevel::Off || self.thinking.efforts.contains(level);
        ThinkingLevel::ALL.into_iter().filter(has).collect()
    }

    /// The model's highest level that is not above `level`, or else its lowest. `Off` stays off.
    pub fn clamp_thinking(&self, level: ThinkingLevel) -> ThinkingLevel {
        let efforts = || self.thinking.efforts.iter().copied();
        let nearest = efforts().filter(|effort| *effort <= level).max().or(efforts().min());
        nearest.filter(|_| level != ThinkingLevel::Off).unwrap_or_default()
    }

    /// The setting that holds the model's service tier; `None` if it has no tiers.
    pub fn tier_setting(&self) -> Option<&'static Setting<String>> {
        match self.api {
            _ if !self.compat.supports_service_tier => None,
            Api::Anthropic => self.id.contains("opus").then_some(&settings::TIER_ANTHROPIC),
            Api::Gemini => Some(&settings::TIER_GOOGLE),
            Api::Vertex | Api::Bedrock => None,
            Api::Chat | Api::Responses | Api::Codex | Api::Azure => Some(&settings::TIER_OPENAI),
        }
    }

    /// The provider's word for a level.
    pub(crate) fn effort_name(&self, level: ThinkingLevel) -> &str {
        let mapped = self.compat.reasoning_effort_map.get(&level).or(self.thinking.effort_map.get(&level));
        mapped.map_or(level.name(), String::as_str)
    }

    pub(crate) fn is_claude(&self) -> bool {
        self.id.contains("claude")
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Thinking {
    pub mode: ThinkingMode,
    pub efforts: Vec<ThinkingLevel>,
    /// It cannot be switched off, so `off` asks for the least.
    pub requires_effort: bool,
    #[serde(skip_serializing)]
    pub supports_display: bool,
    #[serde(skip_serializing)]
    pub effort_map: BTreeMap<ThinkingLevel, String>,
}

impl Thinking {
    fn is_absent(&self) -> bool {
        self.efforts.is_empty()
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ThinkingMode {
    #[default]
    Effort,
    #[serde(alias = "anthropic-budget-effort")]
    Budget,
    AnthropicAdaptive,
    GoogleLevel,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ThinkingFormat {
    #[default]
    Openai,
    Openrouter,
    #[serde(alias = "kimi")]
    Zai,
    Qwen,
    QwenChatTemplate,
}

/// How a server departs from the common form of its wire. An absent `Option` is the common form.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Compat {
    pub supports_store: bool,
    pub supports_developer_role: bool,
    pub supports_usage_in_streaming: Option<bool>,
    pub supports_tool_choice: Option<bool>,
    pub supports_forced_tool_choice: Option<bool>,
    pub supports_reasoning_effort: Option<bool>,
    pub supports_reasoning_params: Option<bool>,
    pub supports_prompt_cache_key: bool,
    pub supports_long_prompt_cache_retention: bool,
    pub supports_eager_tool_input_streaming: bool,
    pub supports_service_tier: bool,
    /// Whether calls that the model writes into its text are made real ones.
    pub recover_text_tool_calls: Option<bool>,
    pub on_vertex: bool,
    pub on_copilot: bool,
    pub prompt_cache_mode: Option<String>,
    pub max_tokens_field: Option<String>,
    pub thinking_format: ThinkingFormat,
    pub reasoning_effort_map: BTreeMap<ThinkingLevel, String>,
    pub reasoning_content_field: Option<String>,
    #[serde(alias = "disableReasoningOnToolChoice")]
    pub disable_reasoning_on_forced_tool_choice: bool,
    pub requires_reasoning_content_for_tool_calls: bool,
    pub requires_assistant_content_for_tool_calls: bool,
    pub requires_assistant_after_tool_result: bool,
    pub requires_alternating_roles: bool,
    pub requires_tool_result_name: bool,
    pub requires_thinking_as_text: bool,
    pub requires_mistral_tool_ids: bool,
    pub replay_unsigned_thinking: bool,
    pub strip_image_input: bool,
    pub cache_control_format: Option<String>,
    pub stream_idle_timeout_ms: Option<u64>,
    pub open_router_routing: Option<Value>,
    pub vercel_gateway_routing: Option<Value>,
    pub extra_body: Map<String, Value>,
    /// These flags as they are while the model thinks.
    pub when_thinking: Option<Box<Compat>>,
}
