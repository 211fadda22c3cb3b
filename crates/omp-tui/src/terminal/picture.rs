use std::fmt::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Graphics, Size};

/// A typical cell in pixels. It only decides how large a picture is shown, not its shape.
const CELL: (usize, usize) = (9, 18);
const KITTY_CHUNK_BYTES: usize = 3072;

/// An image, encoded for the terminal.
pub struct Picture {
    pub(crate) sequence: String,
}

impl Picture {
    /// Scales an image file down to `limit`. Gives `None` if the protocol does not take its format.
    pub fn new(graphics: Graphics, file: &[u8], limit: Size) -> Option<Self> {
        let rows = png_size(file).map(|(width, height)| {
            let rows_at_full_width = limit.columns * CELL.0 * height / (width.max(1) * CELL.1);
            height.div_ceil(CELL.1).min(rows_at_full_width).clamp(1, limit.rows.max(1))
        });
        let mut sequence = String::from("  ");
        match graphics {
            Graphics::Iterm => {
                let (rows, data) = (rows.unwrap_or(limit.rows), BASE64_STANDARD.encode(file));
                _ = write!(sequence, "\x1b]1337;File=inline=1;size={};height={rows}:{data}\x07", file.len());
            }
            Graphics::Kitty => {
                let mut header = format!("a=T,f=100,q=2,r={},", rows?);
                let mut chunks = file.chunks(KITTY_CHUNK_BYTES).peekable();
                while let Some(chunk) = chunks.next() {
                    let (header, more) = (std::mem::take(&mut header), u8::from(chunks.peek().is_some()));
                    _ = write!(sequence, "\x1b_G{header}m={more};{}\x1b\\", BASE64_STANDARD.encode(chunk));
                }
            }
        }
        Some(Self { sequence })
    }
}

fn png_size(file: &[u8]) -> Option<(usize, usize)> {
    let number = |at: usize| Some(u32::from_be_bytes(*file.get(at..)?.first_chunk()?) as usize);
    file.starts_with(b"\x89PNG").then(|| number(16).zip(number(20)))?
}
