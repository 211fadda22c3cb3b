//! AWS's binary event stream: each frame is two lengths, a checksum, headers, a payload and another checksum.

use super::sse::{Handler, MAX_EVENT_BYTES};
use crate::fault::{Cause, Fault};

const PRELUDE: usize = 12;
const CHECKSUM: usize = 4;

#[derive(Default)]
pub struct AwsEvents {
    buffer: Vec<u8>,
}

impl AwsEvents {
    /// Calls `on_data` with `{"<event's name>": <payload>}` for each frame that `chunk` completes.
    pub fn feed(&mut self, chunk: &[u8], on_data: &mut Handler) -> Result<(), Fault> {
        let damaged = || Fault::new(Cause::Passing, "the event stream is damaged");
        self.buffer.extend_from_slice(chunk);
        let mut rest = &self.buffer[..];
        while let Some(prelude) = rest.get(..PRELUDE) {
            let lengths = checked(prelude).ok_or_else(damaged)?;
            let (total, headers) = (number(&lengths[..4]), number(&lengths[4..]));
            if total > MAX_EVENT_BYTES || total < PRELUDE + headers + CHECKSUM {
                return Err(damaged());
            }
            let Some((frame, after)) = rest.split_at_checked(total) else { break };
            let (headers, payload) = checked(frame).ok_or_else(damaged)?[PRELUDE..].split_at(headers);
            let name = serde_json::Value::from(String::from_utf8_lossy(name_in(headers).ok_or_else(damaged)?));
            let payload = String::from_utf8_lossy(if payload.is_empty() { b"{}" } else { payload });
            on_data(&format!("{{{name}:{payload}}}"))?;
            rest = after;
        }
        self.buffer.drain(..self.buffer.len() - rest.len());
        Ok(())
    }
}

fn number(big_endian: &[u8]) -> usize {
    big_endian.iter().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

/// The bytes before the checksum that ends them, if it is right.
fn checked(bytes: &[u8]) -> Option<&[u8]> {
    let (body, checksum) = bytes.split_last_chunk()?;
    (crc32fast::hash(body) == u32::from_be_bytes(*checksum)).then_some(body)
}

fn name_in(mut headers: &[u8]) -> Option<&[u8]> {
    loop {
        let (length, rest) = headers.split_first()?;
        let (name, rest) = rest.split_at_checked(usize::from(*length))?;
        let (kind, rest) = rest.split_first()?;
        let (value, rest) = match kind {
            0 | 1 => rest.split_at(0),
            2..=5 => rest.split_at_checked(1 << (kind - 2))?,
            6 | 7 => rest.get(2..)?.split_at_checked(number(&rest[..2]))?,
            8 => rest.split_at_checked(8)?,
            _ => rest.split_at_checked(16)?,
        };
        if matches!(name, b":event-type" | b":exception-type" | b":error-code") {
            return Some(value);
        }
        headers = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    fn frame(headers: &[u8], payload: &[u8]) -> Vec<u8> {
        let sealed = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
        let lengths = [headers.len() + payload.len() + 16, headers.len()].map(|length| (length as u32).to_be_bytes());
        sealed([&sealed(lengths.concat()), headers, payload].concat())
    }

    fn read(stream: &[u8], size: usize) -> Result<Vec<String>, Fault> {
        let (mut events, mut seen) = (AwsEvents::default(), Vec::new());
        for chunk in stream.chunks(size) {
            events.feed(chunk, &mut |data| {
                seen.push(data.to_owned());
                Ok(())
            })?;
        }
        Ok(seen)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn frames_survive_any_split_and_damage_is_noticed(size in 1usize..40, flipped in 0usize..40, noise: Vec<u8>) {
            let mut stream = frame(b"\x01n\x04\0\0\0\x09\x0b:event-type\x07\0\x02go", b"[1]").repeat(2);
            prop_assert_eq!(read(&stream, size).unwrap(), [r#"{"go":[1]}"#; 2]);
            stream[flipped] ^= 1;
            prop_assert!(read(&stream, size).is_err());
            prop_assert!(read(&frame(&noise, b"1"), size).is_err());
        }
    }
}
