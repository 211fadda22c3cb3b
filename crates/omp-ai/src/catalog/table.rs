//! The built-in table of models.

use super::{Fields, fields};
use serde_json::json;

fn rows() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("models.txt").lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '))
}

/// The ids that start with one of `prefixes`.
pub fn ids(prefixes: &[String]) -> impl Iterator<Item = &'static str> {
    rows().map(|(id, _)| id).filter(|id| prefixes.iter().any(|prefix| id.starts_with(prefix)))
}

/// The maker's id inside a reseller's: `us.anthropic.claude-opus-4-5-20251101-v1:0` holds `claude-opus-4-5`.
pub fn plain_id(id: &str) -> String {
    let id = id.rsplit('/').next().unwrap_or(id).to_lowercase();
    let id = id.trim_start_matches("openai.").to_owned();
    let id = id.find("claude-").map_or(id.clone(), |at| id[at..].replace('.', "-"));
    let id = id.split(['@', ':']).next().unwrap_or_default().trim_end_matches("-v1");
    let is_date = |tail: &str| tail.len() == 8 && tail.bytes().all(|byte| byte.is_ascii_digit());
    id.rsplit_once('-').filter(|(_, tail)| is_date(tail)).map_or(id, |(head, _)| head).to_owned()
}

pub fn knows(id: &str) -> bool {
    let plain = plain_id(id);
    rows().any(|(known, _)| known.eq_ignore_ascii_case(&plain))
}

/// The limits, abilities and prices of the model with this plain id.
pub fn facts(plain_id: &str) -> Option<Fields> {
    let (_, row) = rows().find(|(id, _)| id.eq_ignore_ascii_case(plain_id))?;
    let [window, output, can, prices @ ..] = &row.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let price = |at: usize| prices.get(at)?.parse::<f64>().ok();
    Some(fields(json!({
        "contextWindow": window.parse::<u64>().ok()?,
        "maxTokens": output.parse::<u64>().ok()?,
        "reasoning": can.contains('r'),
        "input": input(can.contains('i')),
        "cost": {"input": price(0)?, "output": price(1)?, "cacheRead": price(2)?, "cacheWrite": price(3)?},
    })))
}

pub fn input(sees_images: bool) -> &'static [&'static str] {
    if sees_images { &["text", "image"] } else { &["text"] }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_row_is_whole_and_under_its_plain_id() {
        for (id, _) in super::rows() {
            assert!(super::facts(&super::plain_id(id)).is_some(), "{id}");
        }
    }
}
