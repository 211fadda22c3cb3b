//! Reads the lines of a protocol in bounded memory.

use crate::json::without_lone_surrogates;
use std::borrow::Cow;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

pub enum Line {
    /// Without blanks around it, and never empty.
    Whole(Vec<u8>),
    /// It passed the limit and was dropped.
    TooLong,
}

pub struct Lines<R> {
    reader: BufReader<R>,
    limit: usize,
    /// The start of the next line. It is kept here so that a cancelled read loses nothing.
    line: Vec<u8>,
    overflowed: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self { reader: BufReader::with_capacity(64 << 10, reader), limit, line: Vec::new(), overflowed: false }
    }

    /// The next line of JSON, in which half of a character does not spoil the whole.
    pub async fn next(&mut self) -> std::io::Result<Option<Line>> {
        let mut line = self.next_verbatim().await?;
        if let Some(Line::Whole(json)) = &mut line
            && let Cow::Owned(mended) = without_lone_surrogates(json)
        {
            *json = mended;
        }
        Ok(line)
    }

    /// `None` at the end of the input. Safe to cancel.
    pub async fn next_verbatim(&mut self) -> std::io::Result<Option<Line>> {
        loop {
            let room = (self.limit + 1).saturating_sub(self.line.len()).max(1) as u64;
            let at_end = (&mut self.reader).take(room).read_until(b'\n', &mut self.line).await? == 0;
            if !at_end && !self.line.ends_with(b"\n") {
                if self.line.len() > self.limit {
                    (self.line, self.overflowed) = (Vec::new(), true);
                }
                continue;
            }
            let line = std::mem::take(&mut self.line);
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            match (std::mem::take(&mut self.overflowed), text.is_empty()) {
                (true, _) => return Ok(Some(Line::TooLong)),
                (false, false) => return Ok(Some(Line::Whole(text.to_vec()))),
                (false, true) if at_end => return Ok(None),
                (false, true) => {}
            }
        }
    }
}
