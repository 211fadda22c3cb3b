//! Images live beside the logs, named by their hash, so that a log stays small and each is stored once.

use crate::Body;
use base64::prelude::{BASE64_STANDARD, Engine};
use omp_core::{Content, Message, fs, id::sha256_hex};
use std::{path::Path, sync::Arc};

pub(crate) const REFERENCE: &str = "blob:sha256:";
const INLINE_LIMIT: usize = 1024;

fn each_image(body: &mut Body, change: impl Fn(&mut Content)) {
    let is_image = |block: &Content| matches!(block, Content::Image { .. });
    let content = match body {
        Body::CustomMessage { content, .. } => content,
        Body::Message { message } if message.content().iter().any(is_image) => match Arc::make_mut(message) {
            Message::User(message) | Message::Developer(message) => &mut message.content,
            Message::ToolResult(result) => &mut result.content,
            _ => return,
        },
        _ => return,
    };
    content.iter_mut().for_each(change);
}

/// Replaces large images by references. One that cannot be stored stays in the entry.
pub(crate) fn externalize(dir: &Path, log: &Path, body: &mut Body) {
    each_image(body, |block| {
        if let Content::Image { data, .. } = block
            && data.len() >= INLINE_LIMIT
            && let Ok(bytes) = BASE64_STANDARD.decode(&data)
        {
            // Written even if it is there: the fresh time keeps a concurrent `omp gc` away from it.
            let hash = sha256_hex(&bytes);
            if crate::gc::note_user(dir, log).and_then(|()| fs::write_private(&dir.join(&hash), &bytes)).is_ok() {
                *data = format!("{REFERENCE}{hash}");
            }
        }
    });
}

pub(crate) fn inline(dir: &Path, body: &mut Body) {
    each_image(body, |block| {
        if let Content::Image { data, .. } = block
            && data.starts_with(REFERENCE)
        {
            match load(dir, data) {
                Some(loaded) => *data = loaded,
                None => *block = Content::text("[An image was here; its file is missing.]"),
            }
        }
    });
}

/// The base64 of the blob that `reference` names.
pub(crate) fn load(dir: &Path, reference: &str) -> Option<String> {
    let hash = reference.strip_prefix(REFERENCE).filter(|hash| is_hash(hash))?;
    Some(BASE64_STANDARD.encode(std::fs::read(dir.join(hash)).ok()?))
}

pub(crate) fn is_hash(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
