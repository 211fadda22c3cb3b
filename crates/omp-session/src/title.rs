//! The fixed-width first line, which lets a title change without rewriting the file.

use crate::TitleSource;
use omp_core::id::now_iso;
use serde::{Deserialize, Serialize};

pub(crate) const SLOT_BYTES: usize = 256;

#[derive(Default, Serialize, Deserialize)]
#[serde(tag = "type", rename = "title", default, rename_all = "camelCase")]
pub(crate) struct Slot {
    v: u32,
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<TitleSource>,
    updated_at: String,
    pad: String,
}

/// The slot's line, with the title cut to fit.
pub(crate) fn slot_line(title: Option<&(String, TitleSource)>) -> Vec<u8> {
    let text = title.map_or("", |(text, _)| omp_core::text::head(text, SLOT_BYTES)).to_owned();
    let mut slot =
        Slot { v: 1, title: text, source: title.map(|(_, source)| *source), updated_at: now_iso(), pad: String::new() };
    let line = |slot: &Slot| [serde_json::to_vec(slot).expect("a slot is plain data"), vec![b'\n']].concat();
    while line(&slot).len() > SLOT_BYTES {
        slot.title.pop();
    }
    slot.pad = " ".repeat(SLOT_BYTES - line(&slot).len());
    line(&slot)
}
