//! A search pattern, on the fastest engine that understands it.

use super::sketch::Required;
use anyhow::Result;
use grep_matcher::{Match, Matcher, NoCaptures, NoError};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink};
use std::io::{self, Read};

/// The longest line, or for a pattern that spans lines the largest file, that is searched.
const MAX_HEAP_BYTES: usize = 64 << 20;
/// Backtracking can take time far beyond the length of its input.
const MAX_BACKTRACKED_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Pattern {
    engine: Engine,
    spans_lines: bool,
    /// The alternatives that are no valid regex.
    pub taken_as_text: Vec<String>,
    pub required: Required,
    /// It has characters whose bytes differ between encodings.
    pub needs_decoding: bool,
}

#[derive(Clone)]
enum Engine {
    Automaton(Box<RegexMatcher>),
    Backtracking(Box<Backtracking>),
}

/// For look-around and back-references.
#[derive(Clone)]
struct Backtracking(regress::Regex);

impl Matcher for Backtracking {
    type Captures = NoCaptures;
    type Error = NoError;

    fn find_at(&self, haystack: &[u8], at: usize) -> Result<Option<Match>, NoError> {
        let haystack = &haystack[..haystack.len().min(MAX_BACKTRACKED_BYTES)];
        let text = haystack.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        if at > text.len() {
            return Ok(None);
        }
        let found = self.0.find_from(text, text.ceil_char_boundary(at)).next();
        Ok(found.map(|found| Match::new(found.start(), found.end())))
    }

    fn new_captures(&self) -> Result<NoCaptures, NoError> {
        Ok(NoCaptures::new())
    }
}

/// Lets each newline outside a character class match CRLF too. Also says whether there was one.
fn with_any_line_end(pattern: &str) -> (String, bool) {
    let (mut result, mut in_class, mut spans_lines) = (String::new(), false, false);
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        let escaped = if c == '\\' { chars.next() } else { None };
        in_class = (in_class || c == '[') && c != ']';
        if !in_class && (c == '\n' || escaped == Some('n')) {
            result.push_str(r"(?:\r?\n)");
            spans_lines = true;
        } else {
            result.push(c);
            result.extend(escaped);
        }
    }
    (result, spans_lines)
}

impl Pattern {
    pub fn new(pattern: &str, ignore_case: bool, literal: bool, multiline: bool) -> Result<Self> {
        let (regex, has_newline) =
            if literal { (String::new(), pattern.contains('\n')) } else { with_any_line_end(pattern) };
        let spans_lines = has_newline || multiline;
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(ignore_case).multi_line(true).crlf(true);
        builder.line_terminator((!spans_lines).then_some(b'\n'));
        let flags = regress::Flags { icase: ignore_case, multiline: true, ..regress::Flags::default() };
        let mut taken_as_text = Vec::new();
        let engine = if literal {
            Engine::Automaton(Box::new(builder.fixed_strings(true).build(pattern)?))
        } else if let Ok(matcher) = builder.build(&regex) {
            Engine::Automaton(Box::new(matcher))
        } else if let Ok(regex) = regress::Regex::with_flags(&regex, flags) {
            Engine::Backtracking(Box::new(Backtracking(regex)))
        } else {
            let choices = pattern.split('|').filter(|choice| !choice.is_empty());
            // In `a(x)|b(`, brackets were not meant as groups in either half.
            let choices = choices.map(|choice| match choice.contains('(') || builder.build(choice).is_err() {
                true => {
                    taken_as_text.push(choice.to_owned());
                    regex_syntax::escape(choice)
                }
                false => choice.to_owned(),
            });
            Engine::Automaton(Box::new(builder.build_many(&choices.collect::<Vec<_>>())?))
        };
        let required = match engine {
            Engine::Automaton(_) if !spans_lines && taken_as_text.is_empty() => {
                Required::of(&if literal { regex_syntax::escape(pattern) } else { regex }, ignore_case)
            }
            _ => Required::default(),
        };
        Ok(Self {
            engine,
            spans_lines,
            taken_as_text,
            required,
            needs_decoding: !pattern.is_ascii() || pattern.contains(r"\p{"),
        })
    }

    pub fn searcher(&self) -> SearcherBuilder {
        let mut builder = SearcherBuilder::new();
        builder
            .multi_line(self.spans_lines)
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_HEAP_BYTES));
        builder
    }

    pub fn search_file(
        &self,
        searcher: &mut Searcher,
        file: impl Read,
        sink: impl Sink<Error = io::Error>,
    ) -> io::Result<()> {
        match &self.engine {
            Engine::Automaton(matcher) => searcher.search_reader(&**matcher, file, sink),
            Engine::Backtracking(matcher) => searcher.search_reader(&**matcher, file, sink),
        }
    }

    pub fn search_text(
        &self,
        searcher: &mut Searcher,
        text: &str,
        sink: impl Sink<Error = io::Error>,
    ) -> io::Result<()> {
        match &self.engine {
            Engine::Automaton(matcher) => searcher.search_slice(&**matcher, text.as_bytes(), sink),
            Engine::Backtracking(matcher) => searcher.search_slice(&**matcher, text.as_bytes(), sink),
        }
    }

    /// Where the first match in `line` starts.
    pub fn position(&self, line: &str) -> Option<usize> {
        let found = match &self.engine {
            Engine::Automaton(matcher) => matcher.find(line.as_bytes()),
            Engine::Backtracking(matcher) => matcher.find(line.as_bytes()),
        };
        found.ok().flatten().map(|found| found.start())
    }
}
