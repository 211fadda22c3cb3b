//! Tokens that can be told by their look.

use std::ops::Range;

pub(super) struct Shape {
    pub prefix: &'static str,
    body: Body,
}

enum Body {
    /// At least this many letters, digits, `-` and `_`.
    Token(usize),
    /// Three such runs with dots between them.
    Jwt,
    /// The lines of a PEM private key.
    PrivateKey,
    /// The password in `scheme://user:password@host`.
    UrlPassword,
    /// The value in a line of a `.env` file, whichever program shows it.
    Assignment,
}

const PRIVATE_KEY: &str = "PRIVATE KEY-----";

const fn token(prefix: &'static str, length: usize) -> Shape {
    Shape { prefix, body: Body::Token(length) }
}

pub(super) const SHAPES: &[Shape] = &[
    token("sk-", 24),
    token("sk_live_", 16),
    token("rk_live_", 16),
    token("whsec_", 24),
    token("ghp_", 30),
    token("gho_", 30),
    token("ghu_", 30),
    token("ghs_", 30),
    token("ghr_", 30),
    token("github_pat_", 30),
    token("glpat-", 20),
    token("xoxb-", 20),
    token("xoxp-", 20),
    token("xapp-", 20),
    token("AKIA", 16),
    token("ASIA", 16),
    token("AIza", 35),
    token("ya29.", 30),
    token("gsk_", 40),
    token("xai-", 40),
    token("hf_", 30),
    token("npm_", 36),
    token("pypi-", 50),
    token("tvly-", 24),
    token("pplx-", 40),
    Shape { prefix: "eyJ", body: Body::Jwt },
    Shape { prefix: PRIVATE_KEY, body: Body::PrivateKey },
    Shape { prefix: "://", body: Body::UrlPassword },
    Shape { prefix: "KEY", body: Body::Assignment },
    Shape { prefix: "SECRET", body: Body::Assignment },
    Shape { prefix: "TOKEN", body: Body::Assignment },
    Shape { prefix: "PASS", body: Body::Assignment },
];

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

fn run_length(text: &str) -> usize {
    text.bytes().take_while(|byte| is_token_byte(*byte)).count()
}

/// Random text mixes kinds of characters, unlike a name such as `sk-estimator-with-a-long-label`.
fn looks_random(body: &str) -> bool {
    body.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
        && body.split(['-', '_']).any(|part| part.len() >= 10)
}

impl Shape {
    /// Where the secret lies, given that the prefix stands at `start`. Nothing if what follows is not one.
    pub(super) fn extents(&self, text: &str, start: usize) -> Vec<Range<usize>> {
        let body_start = start + self.prefix.len();
        let rest = &text[body_start..];
        let starts_word = start == 0 || !is_token_byte(text.as_bytes()[start - 1]) || text[..start].ends_with("\\n");
        let extent = match self.body {
            Body::Token(_) | Body::Jwt if !starts_word => None,
            Body::Token(least) => {
                let length = run_length(rest);
                (length >= least && looks_random(&rest[..length])).then_some(start..body_start + length)
            }
            Body::Jwt => {
                let part = |from: usize| rest[from..].strip_prefix('.').map(run_length).filter(|length| *length >= 10);
                let after = |from: usize| part(from).map(|length| from + 1 + length);
                after(run_length(rest)).and_then(after).map(|end| start..body_start + end)
            }
            Body::UrlPassword => url_password(rest).map(|range| body_start + range.start..body_start + range.end),
            Body::Assignment => assigned_secret(text, start),
            Body::PrivateKey => return key_lines(text, body_start),
        };
        extent.into_iter().collect()
    }
}

fn url_password(rest: &str) -> Option<Range<usize>> {
    let authority = &rest[..rest.find(|c: char| c.is_whitespace() || "/\"'`".contains(c)).unwrap_or(rest.len())];
    let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
    let is_variable = password.starts_with(['$', '{', '<', '%']);
    (!is_variable && super::sources::could_be_secret(password)).then(|| user.len() + 1..user.len() + 1 + password.len())
}

/// The value of `NAME=value` or `NAME="value"`, where the name lies around `at`. Source code has such lines too, so the
/// value must mix letters with digits and hold nothing that computes it.
fn assigned_secret(text: &str, at: usize) -> Option<Range<usize>> {
    const MAX_NAME_BYTES: usize = 64;
    const MAX_VALUE_BYTES: usize = 4096;
    let is_in_name = |byte: &u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b'_';
    let start = at - text[..at].bytes().rev().take(MAX_NAME_BYTES).take_while(is_in_name).count();
    let end = at + text[at..].bytes().take(MAX_NAME_BYTES).take_while(is_in_name).count();
    let rest = text[end..].strip_prefix('=').filter(|_| super::sources::has_secret_name(&text[start..end]))?;
    let rest = rest.strip_prefix(['"', '\'']).unwrap_or(rest);
    let value = crate::text::head(rest, MAX_VALUE_BYTES);
    let value = value.split(|c: char| !c.is_ascii_graphic() || "\"'`\\;,".contains(c)).next()?;
    // In a URL's query, the next parameter follows.
    let value = if text[..start].ends_with(['?', '&']) { value.split('&').next()? } else { value };
    let is_mixed = value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic);
    let is_computed = value.starts_with(['$', '%', '.', '~', '=']) || value.contains(['(', '[', '{', '<']);
    // Caches, buckets and tables have keys too, which are made of words.
    let is_plainly_secret = ["API", "SECRET", "TOKEN", "PASS"].iter().any(|word| text[start..end].contains(word));
    let is_telling = is_plainly_secret || value.split(['/', '.']).any(looks_random);
    let from = text.len() - rest.len();
    (is_mixed && is_telling && !is_computed && super::sources::could_be_secret(value))
        .then_some(from..from + value.len())
}

pub(super) fn private_key_lines(text: &str) -> impl Iterator<Item = &str> {
    let keys = memchr::memmem::find_iter(text.as_bytes(), PRIVATE_KEY);
    keys.flat_map(|at| key_lines(text, at + PRIVATE_KEY.len())).map(|range| &text[range])
}

/// Each base64 line is a secret of its own, so that the line numbers around it stay as they are.
fn key_lines(text: &str, body_start: usize) -> Vec<Range<usize>> {
    const MAX_KEY_BYTES: usize = 16_000;
    let body = crate::text::head(&text[body_start..], MAX_KEY_BYTES);
    let header = crate::text::tail(&text[..body_start], 40);
    if !header.rsplit('\n').next().is_some_and(|line| line.contains("BEGIN")) {
        return Vec::new();
    }
    let body = &body[..body.find("-----").unwrap_or(body.len())];
    let lines = body.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c)).filter(|run| run.len() >= 32);
    let offset = |run: &str| run.as_ptr() as usize - text.as_ptr() as usize;
    lines.map(|run| offset(run)..offset(run) + run.len()).collect()
}
