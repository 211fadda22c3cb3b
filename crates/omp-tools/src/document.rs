//! A file as text, changed so that every byte outside the change stays as it is.

use anyhow::{Context, Result, bail};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use omp_core::text::{self, common_ends};
use std::{
    borrow::Cow,
    ops::Range,
    sync::{Arc, OnceLock},
};

pub struct Document {
    pub bytes: Vec<u8>,
    /// Without the BOM, with the file's own line ends. Empty for a binary file.
    pub text: Arc<str>,
    pub is_binary: bool,
    encoding: &'static Encoding,
    bom: usize,
    /// Whether `text` is the very bytes after the BOM.
    is_verbatim: bool,
    starts: OnceLock<Vec<usize>>,
}

/// New text, line ends included, for a span of [`Document::text`].
pub struct Splice {
    pub span: Range<usize>,
    pub text: String,
}

/// New lines for a range of lines, counted from 0. An empty range inserts.
pub struct LineEdit {
    pub range: Range<usize>,
    pub lines: Vec<String>,
}

impl Document {
    pub fn new(bytes: Vec<u8>) -> Self {
        if text::is_binary(&bytes) {
            return Self { bytes, is_binary: true, ..Self::decoded(Vec::new(), UTF_8, 0) };
        }
        let (encoding, bom) = text::encoding_of(&bytes, true);
        Self::decoded(bytes, encoding, bom)
    }

    fn decoded(bytes: Vec<u8>, encoding: &'static Encoding, bom: usize) -> Self {
        let (decoded, _) = encoding.decode_without_bom_handling(&bytes[bom..]);
        let is_verbatim = matches!(decoded, Cow::Borrowed(_));
        let text = Arc::<str>::from(decoded);
        Self { bytes, text, is_binary: false, encoding, bom, is_verbatim, starts: OnceLock::new() }
    }

    /// Where each line starts in `text`, and then where the text ends.
    fn starts(&self) -> &[usize] {
        self.starts.get_or_init(|| {
            let mut starts = vec![0];
            starts.extend(memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1));
            if starts.last() != Some(&self.text.len()) {
                starts.push(self.text.len());
            }
            starts
        })
    }

    /// The text that a later read will see: the encoding of what is not valid UTF-8 is a guess, which a change can sway.
    pub fn text_as_read(&self) -> Arc<str> {
        if self.encoding == UTF_8 && self.is_verbatim { self.text.clone() } else { Self::new(self.bytes.clone()).text }
    }

    /// Whether the file has what its lines do not show: a BOM, another encoding, invalid bytes or CRLF.
    pub fn has_hidden_form(&self) -> bool {
        !self.is_binary && (self.bom > 0 || !self.is_verbatim || self.text.contains("\r\n"))
    }

    pub fn line_count(&self) -> usize {
        self.starts().len() - 1
    }

    /// The index of the line that holds `offset`.
    pub fn line_at(&self, offset: usize) -> usize {
        self.starts().partition_point(|start| *start <= offset) - 1
    }

    /// The end that a new line gets at line `index`: that line's own, or else that of the last line that has one.
    pub fn ending_at(&self, index: usize) -> &'static str {
        let end = self.starts()[(index + 1).min(self.line_count())];
        match self.text[..end].rfind('\n') {
            Some(at) if self.text[..at].ends_with('\r') => "\r\n",
            _ => "\n",
        }
    }

    /// Applies edits that are in order and do not overlap. A last line without an end stays without one.
    pub fn replace_lines(&self, edits: &[LineEdit]) -> Result<Self> {
        let length = self.text.len();
        if length > 0 && !self.text.ends_with('\n') && edits.iter().any(|edit| edit.range.end == self.line_count()) {
            let ending = self.ending_at(self.line_count()).to_owned();
            let edited = self.splice(&[Splice { span: length..length, text: ending }])?.splice_lines(edits)?;
            let unended = edited.text.strip_suffix("\r\n").or(edited.text.strip_suffix('\n')).map_or(0, str::len);
            return edited.splice(&[Splice { span: unended..edited.text.len(), text: String::new() }]);
        }
        self.splice_lines(edits)
    }

    fn splice_lines(&self, edits: &[LineEdit]) -> Result<Self> {
        let splice = |LineEdit { range, lines }: &LineEdit| {
            let mut text = String::new();
            for (nth, line) in lines.iter().enumerate() {
                text.push_str(line);
                text.push_str(self.ending_at((range.start + nth).min(range.end.saturating_sub(1))));
            }
            Splice { span: self.starts()[range.start]..self.starts()[range.end], text }
        };
        self.splice(&edits.iter().map(splice).collect::<Vec<_>>())
    }

    /// Applies splices that are in order and do not overlap.
    pub fn splice(&self, splices: &[Splice]) -> Result<Self> {
        if self.is_binary {
            bail!("It is a binary file");
        }
        let raw_starts = if self.is_verbatim { Vec::new() } else { self.raw_starts() };
        let (mut bytes, mut copied) = (Vec::with_capacity(self.bytes.len() + 256), 0);
        for Splice { span, text } in splices {
            // What the new text repeats keeps its bytes, which matters where those do not decode.
            let (head, tail) = common_ends(&self.text[span.clone()], text);
            let new = &text[head..text.len() - tail];
            let from = self.raw_offset(span.start + head, &raw_starts)?;
            let to = self.raw_offset(span.end - tail, &raw_starts)?;
            let is_lossy = || self.encoding.decode_without_bom_handling(&self.bytes[from..to]).1;
            if new.contains(char::REPLACEMENT_CHARACTER) && is_lossy() {
                bail!("The U+FFFD in the new text stands for bytes that are not valid text. Edit around it.");
            }
            bytes.extend_from_slice(&self.bytes[copied..from]);
            self.encode(new, &mut bytes)?;
            copied = to;
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
        Ok(Self::decoded(bytes, self.encoding, self.bom))
    }

    fn encode(&self, text: &str, bytes: &mut Vec<u8>) -> Result<()> {
        if self.encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            let (encoded, _, failed) = self.encoding.encode(text);
            if failed {
                let unfit = text.chars().find(|c| self.encoding.encode(&c.to_string()).2).unwrap_or('?');
                bail!("The file is in {}, which cannot hold `{unfit}`. Write it as an escape.", self.encoding.name());
            }
            bytes.extend_from_slice(&encoded);
        }
        Ok(())
    }

    /// Where each line starts in `bytes`.
    fn raw_starts(&self) -> Vec<usize> {
        let newline: &[u8] = match self.encoding {
            encoding if encoding == UTF_16LE => b"\n\0",
            encoding if encoding == UTF_16BE => b"\0\n",
            _ => b"\n",
        };
        let units = self.bytes[self.bom..].chunks(newline.len()).enumerate();
        let after_newlines = units.filter(|(_, unit)| *unit == newline).map(|(nth, _)| (nth + 1) * newline.len());
        std::iter::once(0).chain(after_newlines).map(|start| self.bom + start).collect()
    }

    /// The place in `bytes` of a place in `text`.
    fn raw_offset(&self, offset: usize, raw_starts: &[usize]) -> Result<usize> {
        if self.is_verbatim {
            return Ok(self.bom + offset);
        }
        if offset == self.text.len() {
            return Ok(self.bytes.len());
        }
        let line = self.line_at(offset);
        let start = raw_starts[line];
        let raw = &self.bytes[start..raw_starts.get(line + 1).copied().unwrap_or(self.bytes.len())];
        let (before, after) = (&self.text[self.starts()[line]..offset], &self.text[offset..self.starts()[line + 1]]);
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        let (mut fed, mut produced) = (0_usize, 0_usize);
        while produced < before.len() && fed < raw.len() {
            produced += decoder.decode_to_utf8(&raw[fed..=fed], &mut [0; 32], false).2;
            fed += 1;
        }
        // A decoder knows a sequence to be broken only once it has read past it.
        let decodes_to = |bytes: &[u8], text: &str| self.encoding.decode_without_bom_handling(bytes).0 == text;
        let mut places = (fed.saturating_sub(4)..=fed).rev();
        let place = places.find(|&at| decodes_to(&raw[..at], before) && decodes_to(&raw[at..], after));
        Ok(start + place.with_context(|| format!("Line {} has broken bytes where the change falls", line + 1))?)
    }
}
