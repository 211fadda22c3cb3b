//! Random identifiers, digests and the clock.

/// `bytes` random bytes from the operating system, in hexadecimal.
pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the operating system provides randomness");
    hex(&random)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn sha256_hex(bytes: &[u8]) -> String {
    hex(ring::digest::digest(&ring::digest::SHA256, bytes).as_ref())
}

/// Milliseconds since the Unix epoch, as messages carry them.
pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// The time as log entries carry it: `2026-05-14T10:12:03.000Z`.
pub fn now_iso() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
