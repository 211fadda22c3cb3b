//! The fixed-width first line, which lets a title change without rewriting the file.

use crate::{TitleSource, entry::Skim};
use omp_core::id::now_iso;
use serde::{Deserialize, Serialize};
use std::{fs::File, os::unix::fs::FileExt};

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

/// Whether the file starts with a slot of the right width. A title in any other line cannot be kept up to date.
pub(crate) fn has_slot(file: &File) -> bool {
    let mut first = [0; SLOT_BYTES];
    file.read_exact_at(&mut first, 0).is_ok()
        && memchr::memchr(b'\n', &first) == Some(SLOT_BYTES - 1)
        && Skim::of(&first).is_some_and(|skim| skim.kind == "title")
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
