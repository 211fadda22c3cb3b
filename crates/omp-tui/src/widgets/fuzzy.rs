//! Fuzzy matching for the picker and for completion.

use frizbee::{CaseMatching, Config, Matcher, Pattern, PatternConfig};

/// Matching takes time in proportion to the query, and nobody means more than this.
const MAX_QUERY_CHARS: usize = 100;

/// The indexes of the candidates that match every word of `query`: best first, and in their own order among equals.
pub fn rank<S: AsRef<str>>(query: &str, candidates: &[S]) -> Vec<usize> {
    let query: String = query.chars().take(MAX_QUERY_CHARS).collect();
    let words: Vec<_> = query.split_whitespace().map(|word| Pattern::new(word, PatternConfig::default())).collect();
    if words.is_empty() {
        return (0..candidates.len()).collect();
    }
    // One instance of the matcher's large generic code serves every caller.
    best_first(&words, &candidates.iter().map(AsRef::as_ref).collect::<Vec<_>>())
}

fn best_first(words: &[Pattern], candidates: &[&str]) -> Vec<usize> {
    let config = Config { casing: CaseMatching::Ignore, ..Config::default() };
    let matches = Matcher::from_patterns(words, &config).match_list(candidates);
    matches.into_iter().map(|found| found.index as usize).collect()
}
