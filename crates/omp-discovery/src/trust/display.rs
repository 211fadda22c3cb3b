//! A project's commands and addresses, made fit to show before any secret is known.

const MASK: &str = "***";

pub fn names_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    ["key", "token", "secret", "password", "passwd", "credential", "bearer"].iter().any(|word| name.contains(word))
}

/// `text` on one line, without control characters and without what looks like a key.
pub fn shown(text: &str) -> String {
    let mut after_name = false;
    let mut words = Vec::new();
    for word in text.split_whitespace() {
        let is_value = after_name && is_plain(word) && !word.eq_ignore_ascii_case("bearer");
        words.push(if is_value { MASK.to_owned() } else { mask(word) });
        let is_name = word.starts_with('-') || word.ends_with(':') || word.eq_ignore_ascii_case("bearer");
        after_name = is_name && !word.contains('=') && names_secret(word);
    }
    printable(&words.join(" "))
}

pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// Whether a word can do nothing in a shell. No other is masked: that could hide what runs.
fn is_plain(word: &str) -> bool {
    !word.contains(['$', '`', ';', '|', '&', '<', '>', '(', ')'])
}

fn mask(word: &str) -> String {
    if let Some((scheme, rest)) = word.split_once("://")
        && is_plain(&word.replace('&', ""))
    {
        let (address, query) = rest.split_once('?').map_or((rest, ""), |(address, _)| (address, "?***"));
        let (authority, path) = address.split_at(address.find('/').unwrap_or(address.len()));
        let host = authority.rsplit('@').next().unwrap_or(authority);
        return format!("{scheme}://{host}{}{query}", mask_opaque(path));
    }
    match word.split_once('=') {
        Some((name, value)) if names_secret(name) && is_plain(value) => format!("{name}={MASK}"),
        _ => mask_opaque(word),
    }
}

/// Masks long runs of letters and digits mixed.
fn mask_opaque(word: &str) -> String {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let mut masked = String::new();
    for piece in word.split_inclusive(|c: char| !is_part(c)) {
        let run = piece.trim_end_matches(|c: char| !is_part(c));
        let opaque = run.len() >= 20 && run.bytes().filter(u8::is_ascii_digit).count() >= 3;
        masked.extend([if opaque { MASK } else { run }, &piece[run.len()..]]);
    }
    masked
}
