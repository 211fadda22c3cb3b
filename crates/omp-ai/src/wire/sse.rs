//! Server-sent events, from chunks that may be split anywhere.

use crate::fault::{Cause, Fault};

pub const MAX_EVENT_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Sse {
    line: Vec<u8>,
    data: Vec<u8>,
    after_return: bool,
}

pub type Handler<'a> = dyn FnMut(&str) -> Result<(), Fault> + 'a;

impl Sse {
    /// Calls `on_data` with the data of each event that `chunk` completes.
    pub fn feed(&mut self, mut chunk: &[u8], on_data: &mut Handler) -> Result<(), Fault> {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', chunk) {
            let is_half_of_crlf = self.after_return && end == 0 && chunk[0] == b'\n';
            self.after_return = chunk[end] == b'\r';
            if !is_half_of_crlf {
                self.line.extend_from_slice(&chunk[..end]);
                self.end_line(on_data)?;
            }
            chunk = &chunk[end + 1..];
        }
        self.after_return &= chunk.is_empty();
        self.line.extend_from_slice(chunk);
        if self.line.len() + self.data.len() > MAX_EVENT_BYTES {
            return Err(Fault::new(Cause::Refused, "the server sent an event of more than 32 MB"));
        }
        Ok(())
    }

    fn end_line(&mut self, on_data: &mut Handler) -> Result<(), Fault> {
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if line.is_empty() {
            let data = self.data.trim_ascii();
            if !data.is_empty() {
                on_data(&String::from_utf8_lossy(data))?;
            }
            self.data.clear();
        }
        self.line.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn events_survive_any_split_and_line_end(
            events in prop::collection::vec("[a-z日🦀:{}]{1,12}", 0..6),
            end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
            size in 1usize..9,
        ) {
            let framed = events.iter().map(|data| format!("data: {data}{end}event: x{end}{end}: ping{end}{end}"));
            let stream = format!("\u{feff}{}", framed.collect::<String>());
            let (mut sse, mut seen) = (Sse::default(), Vec::new());
            for chunk in stream.as_bytes().chunks(size) {
                sse.feed(chunk, &mut |data| {
                    seen.push(data.to_owned());
                    Ok(())
                }).unwrap();
            }
            prop_assert_eq!(seen, events);
        }
    }
}
