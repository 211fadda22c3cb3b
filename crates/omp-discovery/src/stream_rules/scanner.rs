//! Searches growing text in linear time.
//!
//! The text is searched at fixed offsets, not where a delta happens to end, so the verdict does not depend on how it was
//! cut up. A short window is searched often, for a quick answer, and a long one seldom, for long matches.

use crate::Rule;

const SHORT_STEP: usize = 32;
const SHORT_WINDOW: usize = 160;
const LONG_STEP: usize = 1024;
const LONG_WINDOW: usize = 4096;
/// A match counts once this much follows it, so that `\b`, `$` and look-aheads see the real text.
const MARGIN: usize = 24;

pub struct Scanner {
    /// Indexes of the rules that have not matched.
    waiting: Vec<usize>,
    /// Indexes of the rules that have.
    pub matched: Vec<usize>,
    text: String,
    since_short: usize,
    since_long: usize,
}

impl Scanner {
    pub fn new(waiting: Vec<usize>) -> Self {
        Self { waiting, matched: Vec::new(), text: String::new(), since_short: 0, since_long: 0 }
    }

    pub fn push(&mut self, rules: &[Rule], c: char) {
        if self.waiting.is_empty() {
            return;
        }
        self.text.push(c);
        self.since_short += c.len_utf8();
        self.since_long += c.len_utf8();
        if self.since_long >= LONG_STEP {
            self.since_long = 0;
            self.search(rules, LONG_WINDOW, MARGIN);
            // More than the window stays, so that `^` and look-behinds do not take its start for the text's.
            let spare = self.text.floor_char_boundary(self.text.len().saturating_sub(LONG_WINDOW + LONG_STEP));
            self.text.replace_range(..spare, "");
        } else if self.since_short >= SHORT_STEP {
            self.since_short = 0;
            self.search(rules, SHORT_WINDOW, MARGIN);
        }
    }

    /// Ends the text; what is pushed next is another.
    pub fn end(&mut self, rules: &[Rule]) {
        if !self.text.is_empty() {
            self.search(rules, LONG_WINDOW, 0);
        }
        self.text.clear();
        (self.since_short, self.since_long) = (0, 0);
    }

    /// Looks again for the rules that have matched.
    pub fn rearm(&mut self) {
        self.waiting.append(&mut self.matched);
    }

    fn search(&mut self, rules: &[Rule], window: usize, margin: usize) {
        let text = self.text.as_str();
        let start = text.ceil_char_boundary(text.len().saturating_sub(window));
        // A greedy match reaches the end for as long as the line goes on, and must count before it leaves the window.
        let counts =
            |found: regress::Match| found.end() + margin <= text.len() || found.range().len() >= LONG_WINDOW / 2;
        let matches = |index: &mut usize| {
            let mut regexes = rules[*index].trigger.iter().flat_map(|trigger| trigger.regexes());
            regexes.any(|regex| regex.find_from(text, start).any(counts))
        };
        self.matched.extend(self.waiting.extract_if(.., matches));
    }
}
