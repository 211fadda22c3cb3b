//! Cuts down a prompt that is larger than the model's window, which no compaction could make room for.

use crate::{Hook, Prompt, Session, gate, tokens};
use anyhow::{Result, ensure};
use async_trait::async_trait;
use omp_core::{Content, Level, text::estimate_tokens};

pub struct LongPrompts;

#[async_trait]
impl Hook for LongPrompts {
    async fn on_input(&self, session: &Session, prompt: &mut Prompt) -> Result<bool> {
        let attached = prompt.attachments.iter_mut().filter_map(|block| match block {
            Content::Text { text, .. } => Some(text),
            _ => None,
        });
        let mut texts: Vec<_> = attached.chain([&mut prompt.text]).collect();
        let (size, window) = (texts.iter().map(|it| estimate_tokens(it)).sum(), session.model_facts().context_window);
        if session.model().is_none() || size <= window / 2 || size + session.fixed_tokens() <= window {
            return Ok(true);
        }
        let excess = format!(
            "The prompt has about {} tokens, and the model's window holds {}",
            tokens::short(size),
            tokens::short(window)
        );
        ensure!(session.find_tool("read").is_some(), "{excess}. Shorten it, or choose a larger model.");
        // A third of the window, which leaves room to read the rest in parts.
        let mut bytes_left = window as usize * 4 / 3;
        texts.sort_by_key(|text| text.len());
        for (texts_left, text) in (1..=texts.len()).rev().zip(texts) {
            let share = bytes_left / texts_left;
            bytes_left -= share.min(text.len());
            if text.len() > share {
                *text = gate::spill(session, "prompt", &session.config().secrets.mask(text), share);
            }
        }
        session.notify(Level::Warning, format!("{excess}. It gets the start and the end, and can read the rest."));
        Ok(true)
    }
}
