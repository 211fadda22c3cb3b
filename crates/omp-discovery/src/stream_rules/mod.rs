//! Finds the rules that a reply sets off while it streams. What is then done about them is the caller's business.

mod call;
mod json;
mod scanner;
mod trigger;
mod written;

pub use trigger::Trigger;

use crate::Rule;
use call::Call;
use scanner::Scanner;
use std::collections::BTreeMap;

/// Whether an `astCondition` matches the text that a call adds to a file.
pub type AstMatcher = fn(pattern: &str, path: &str, text: &str) -> bool;

enum Block {
    Prose(Scanner),
    Call(Box<Call>),
}

/// Watches one reply. `block` is the index of the content that a delta belongs to.
///
/// Each method returns the rules that fire, and each rule fires once. A match in the last few dozen bytes of a block
/// shows only when [`Watcher::end`] or [`Watcher::finish`] is called.
pub struct Watcher {
    rules: Vec<Rule>,
    reported: Vec<bool>,
    blocks: BTreeMap<usize, Block>,
    ast_matcher: Option<AstMatcher>,
}

impl Watcher {
    /// Watches for those of `rules` that are stream rules.
    pub fn new(rules: &[Rule]) -> Self {
        let rules: Vec<Rule> = rules.iter().filter(|rule| rule.trigger.is_some()).cloned().collect();
        Self { reported: vec![false; rules.len()], rules, blocks: BTreeMap::new(), ast_matcher: None }
    }

    /// Also judges `astCondition`s, when the block of a call ends.
    pub fn with_ast_matcher(self, matcher: AstMatcher) -> Self {
        Self { ast_matcher: Some(matcher), ..self }
    }

    pub fn text(&mut self, block: usize, delta: &str) -> Vec<Rule> {
        self.feed(block, delta, |rules| prose(rules, |trigger| trigger.text))
    }

    pub fn thinking(&mut self, block: usize, delta: &str) -> Vec<Rule> {
        self.feed(block, delta, |rules| prose(rules, |trigger| trigger.thinking))
    }

    /// `delta` is a piece of the arguments as the provider sends them, JSON escapes and all.
    pub fn tool(&mut self, block: usize, name: &str, delta: &str) -> Vec<Rule> {
        self.feed(block, delta, |rules| Block::Call(Box::new(Call::new(rules, name))))
    }

    /// Ends one block.
    pub fn end(&mut self, block: usize) -> Vec<Rule> {
        let fired = match self.blocks.remove(&block) {
            Some(Block::Prose(mut scanner)) => {
                scanner.end(&self.rules);
                scanner.matched
            }
            Some(Block::Call(mut call)) => {
                call.end_value(&self.rules);
                let mut fired = call.fired();
                if let Some(matcher) = self.ast_matcher {
                    fired.extend(call.fired_by_structure(&self.rules, matcher));
                }
                fired
            }
            None => Vec::new(),
        };
        self.report(fired)
    }

    /// Ends every block that is still open.
    pub fn finish(&mut self) -> Vec<Rule> {
        let mut fired = Vec::new();
        while let Some(block) = self.blocks.keys().next().copied() {
            fired.extend(self.end(block));
        }
        fired
    }

    fn feed(&mut self, block: usize, delta: &str, open: impl FnOnce(&[Rule]) -> Block) -> Vec<Rule> {
        let rules = self.rules.as_slice();
        if rules.is_empty() {
            return Vec::new();
        }
        let fired = match self.blocks.entry(block).or_insert_with(|| open(rules)) {
            Block::Prose(scanner) => {
                delta.chars().for_each(|c| scanner.push(rules, c));
                scanner.matched.clone()
            }
            Block::Call(call) => {
                delta.chars().for_each(|c| call.push(rules, c));
                call.fired()
            }
        };
        self.report(fired)
    }

    fn report(&mut self, mut fired: Vec<usize>) -> Vec<Rule> {
        fired.retain(|index| !std::mem::replace(&mut self.reported[*index], true));
        fired.into_iter().map(|index| self.rules[index].clone()).collect()
    }
}

/// A rule with globs is about files, so prose never sets it off.
fn prose(rules: &[Rule], watches: fn(&Trigger) -> bool) -> Block {
    let waiting = rules.iter().enumerate();
    let waiting = waiting.filter(|(_, rule)| rule.globs.is_empty() && rule.trigger.as_deref().is_some_and(watches));
    Block::Prose(Scanner::new(waiting.map(|(index, _)| index).collect()))
}
