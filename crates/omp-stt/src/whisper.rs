//! Whisper on the CPU, taking the likeliest token at each step.

use crate::{mel, vocabulary::Vocabulary};
use anyhow::{Context, Result};
use candle_core::{Device, IndexOp, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::whisper::{Config, DTYPE, N_FRAMES, N_SAMPLES, audio, model::Whisper};
use serde::{Deserialize, de::DeserializeOwned};
use std::{collections::HashMap, path::Path};

/// The tokens with a meaning of their own, from `generation_config.json`.
#[derive(Deserialize)]
struct Special {
    decoder_start_token_id: u32,
    /// Every token of text has a lower number.
    eos_token_id: u32,
    no_timestamps_token_id: u32,
    lang_to_id: HashMap<String, u32>,
    task_to_id: Tasks,
    suppress_tokens: Vec<u32>,
}

#[derive(Deserialize)]
struct Tasks {
    transcribe: u32,
}

pub struct Model {
    network: Whisper,
    special: Special,
    vocabulary: Vocabulary,
    filters: Vec<f32>,
}

fn read_json<T: DeserializeOwned>(folder: &Path, name: &'static str) -> Result<T> {
    serde_json::from_slice(&std::fs::read(folder.join(name)).context(name)?).context(name)
}

impl Model {
    pub fn load(folder: &Path) -> Result<Self> {
        let config: Config = read_json(folder, "config.json")?;
        let weights = std::fs::read(folder.join("model.safetensors")).context("model.safetensors")?;
        Ok(Self {
            special: read_json(folder, "generation_config.json")?,
            vocabulary: Vocabulary::new(read_json(folder, "vocab.json")?),
            filters: mel::filters(config.num_mel_bins),
            network: Whisper::load(&VarBuilder::from_buffered_safetensors(weights, DTYPE, &Device::Cpu)?, config)?,
        })
    }

    /// The token for a language's code, or none for `auto`.
    pub fn language(&self, code: &str) -> Result<Option<u32>> {
        let code = code.trim().to_lowercase();
        if code == "auto" {
            return Ok(None);
        }
        let token = self.special.lang_to_id.get(&format!("<|{code}|>")).copied();
        token
            .map(Some)
            .with_context(|| format!("The model knows no language `{code}`. Use a code like `en`, or `auto`."))
    }

    /// `samples` are at most 30 seconds long. Without a `language`, the model finds it out.
    pub fn transcribe(&mut self, samples: &[f32], language: Option<u32>) -> Result<String> {
        let heard = self.encode(samples)?;
        let mut tokens = vec![self.special.decoder_start_token_id];
        let language = match language {
            Some(language) => language,
            None => likeliest(&self.scores(&tokens, &heard, true)?, self.special.lang_to_id.values().copied())?,
        };
        tokens.extend([language, self.special.task_to_id.transcribe, self.special.no_timestamps_token_id]);
        let (start, end_of_text) = (tokens.len(), self.special.eos_token_id);
        while tokens.len() < self.network.config.max_target_positions / 2 {
            let mut scores = self.scores(&tokens, &heard, tokens.len() == start)?;
            for &token in &self.special.suppress_tokens {
                if let Some(score) = scores.get_mut(token as usize) {
                    *score = f32::NEG_INFINITY;
                }
            }
            let next = likeliest(&scores, 0..=end_of_text)?;
            if next == end_of_text {
                break;
            }
            tokens.push(next);
        }
        Ok(self.vocabulary.text(&tokens[start..]))
    }

    fn encode(&mut self, samples: &[f32]) -> Result<Tensor> {
        let mut padded = samples.to_vec();
        padded.resize(N_SAMPLES, 0.0);
        let spectrogram = audio::pcm_to_mel(&self.network.config, &padded, &self.filters);
        let bands = self.network.config.num_mel_bins;
        let shape = (1, bands, spectrogram.len() / bands);
        let input = Tensor::from_vec(spectrogram, shape, &Device::Cpu)?.narrow(2, 0, N_FRAMES)?;
        Ok(self.network.encoder.forward(&input, true)?)
    }

    /// How well each token would follow `tokens`. The decoder keeps what it derived from `heard` unless that `is_new`.
    fn scores(&mut self, tokens: &[u32], heard: &Tensor, is_new: bool) -> Result<Vec<f32>> {
        let states = self.network.decoder.forward(&Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?, heard, is_new)?;
        let last = states.i((.., tokens.len() - 1..))?;
        Ok(self.network.decoder.final_linear(&last)?.flatten_all()?.to_vec1()?)
    }
}

fn likeliest(scores: &[f32], candidates: impl Iterator<Item = u32>) -> Result<u32> {
    let scored = candidates.filter_map(|token| Some((token, scores.get(token as usize)?)));
    Ok(scored.max_by(|a, b| a.1.total_cmp(b.1)).context("The model's files do not belong together")?.0)
}
