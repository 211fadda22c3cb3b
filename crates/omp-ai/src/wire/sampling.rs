//! The user's sampling settings, in the words of each wire that has them.

use super::Prompt;
use crate::Api;
use omp_core::settings::{self, Settings};
use serde_json::{Map, Value, json};

/// In the order of [`CHAT`]; `None` leaves it to the provider.
#[derive(Clone, Copy, Default)]
pub struct Sampling([Option<f64>; 6]);

const CHAT: [&str; 6] = ["temperature", "top_p", "top_k", "min_p", "presence_penalty", "repetition_penalty"];

impl Sampling {
    pub fn of(settings: &Settings) -> Self {
        use settings::{MIN_P, PRESENCE_PENALTY, REPETITION_PENALTY, TEMPERATURE, TOP_K, TOP_P};
        let all = [&TEMPERATURE, &TOP_P, &TOP_K, &MIN_P, &PRESENCE_PENALTY, &REPETITION_PENALTY];
        Self(all.map(|setting| settings.explicit(setting).filter(|value| *value >= 0.0)))
    }
}

impl Prompt<'_> {
    pub(super) fn sampling_options(&self) -> Map<String, Value> {
        let (group, names): (_, &[&str]) = match self.model.api {
            Api::Chat => (None, &CHAT),
            Api::Gemini | Api::Vertex => {
                (Some("generationConfig"), &["temperature", "topP", "topK", "", "presencePenalty"])
            }
            // These refuse a request that has both thinking and sampling, and Codex one that has sampling.
            _ if self.effort.is_some() => (None, &[]),
            Api::Codex => (None, &[]),
            Api::Anthropic => (None, &CHAT[..3]),
            Api::Responses | Api::Azure => (None, &CHAT[..2]),
            Api::Bedrock => (Some("inferenceConfig"), &["temperature", "topP"]),
        };
        // `top_k` must be written without a fraction.
        let number = |value: f64| if value.fract() == 0.0 { json!(value as u64) } else { json!(value) };
        let known = names.iter().zip(self.sampling.0).filter(|(name, _)| !name.is_empty());
        let options: Map<_, _> = known.filter_map(|(name, value)| Some(((*name).to_owned(), number(value?)))).collect();
        match group.filter(|_| !options.is_empty()) {
            Some(group) => Map::from_iter([(group.to_owned(), options.into())]),
            None => options,
        }
    }
}
