//! A pattern, compiled for each language that it meets, and the places where it matches.

use crate::language;
use anyhow::{Result, bail};
use ast_grep_core::{AstGrep, Matcher, Node, NodeMatch, Pattern, tree_sitter::StrDoc};
use ast_grep_language::{Language, SupportLang};
use parking_lot::Mutex;
use std::{cmp::Reverse, collections::HashMap, ops::Range, sync::Arc};

/// Patterns are compiled and matched by recursion.
const MAX_PATTERN_BYTES: usize = 2048;

type Source = StrDoc<SupportLang>;
type Compiled = Result<Arc<Pattern>, String>;

pub struct Query {
    source: String,
    /// The names whose captures are needed.
    wanted: Vec<String>,
    compiled: Mutex<HashMap<SupportLang, Compiled>>,
}

pub struct Hit {
    pub span: Range<usize>,
    /// The index of the query that matched.
    pub query: usize,
    /// A list that matched nothing is absent.
    pub captures: HashMap<String, Range<usize>>,
}

#[derive(Default)]
pub struct Matches {
    /// In order, outer ones before those within them.
    pub hits: Vec<Hit>,
    /// Strings that span lines, in order. Their indentation is a part of their value.
    pub long_strings: Vec<Range<usize>>,
}

impl Query {
    pub fn new(source: &str, wanted: Vec<String>) -> Self {
        Self { source: source.trim().to_owned(), wanted, compiled: Mutex::default() }
    }

    fn pattern(&self, language: SupportLang) -> Option<Arc<Pattern>> {
        self.compiled.lock().entry(language).or_insert_with(|| self.compile(language)).clone().ok()
    }

    fn compile(&self, language: SupportLang) -> Compiled {
        if self.source.len() > MAX_PATTERN_BYTES {
            return Err(format!("it is longer than {MAX_PATTERN_BYTES} bytes"));
        }
        let pattern = as_call(&self.source, language).or_else(|| Pattern::try_new(&self.source, language).ok());
        let pattern = pattern
            .filter(|pattern| !pattern.has_error())
            .ok_or("it is not one whole piece of code; a definition needs a body, such as $$$")?;
        if let Some(name) = self.wanted.iter().find(|name| !pattern.defined_vars().contains(name.as_str())) {
            return Err(format!("it captures no ${name}; in `out`, write \\${name} for that text itself"));
        }
        Ok(Arc::new(pattern))
    }

    /// After a search: fails if the pattern suited none of the languages that it met, and names those that it did not suit.
    pub fn misfits(&self) -> Result<Option<String>> {
        let compiled = self.compiled.lock();
        let failures = compiled.iter().filter_map(|(name, result)| Some(format!("{name}: {}", result.as_ref().err()?)));
        let mut failures: Vec<String> = failures.collect();
        if compiled.is_empty() {
            bail!(
                "No source file could be searched there. The languages are {}. Use grep for others.",
                language::NAMES
            );
        }
        failures.sort_unstable();
        if failures.len() == compiled.len() {
            bail!("The pattern `{}` cannot be used. {}.", self.source, failures.join(". "));
        }
        Ok((!failures.is_empty()).then(|| format!("`{}` was not tried on {}.", self.source, failures.join("; "))))
    }

    fn captures(&self, found: &NodeMatch<'_, Source>) -> HashMap<String, Range<usize>> {
        let span = |name: &str| -> Option<Range<usize>> {
            if let Some(node) = found.get_env().get_match(name) {
                return Some(node.range());
            }
            let nodes = found.get_env().get_multiple_matches(name);
            Some(nodes.first()?.range().start..nodes.last()?.range().end)
        };
        self.wanted.iter().filter_map(|name| Some((name.clone(), span(name)?))).collect()
    }
}

fn parse(language: SupportLang, text: &str) -> Option<AstGrep<Source>> {
    let tree = language::parse(language, text)?;
    Some(AstGrep::doc(StrDoc { src: text.to_owned(), lang: language, tree }))
}

/// Outside a function, these grammars read `f(x)` as a type or a conversion, which no call would match.
fn as_call(source: &str, language: SupportLang) -> Option<Pattern> {
    let call = language.pre_process_pattern(source);
    let function = match language {
        SupportLang::Go => format!("func f() {{ _ = {call} }}"),
        SupportLang::C | SupportLang::Cpp => format!("int f() {{ return {call}; }}"),
        _ => return None,
    };
    let tree = parse(language, &function)?;
    let root = tree.root();
    let node = root.dfs().find(|node| node.kind() == "call_expression" && node.text() == call)?;
    Some(Pattern::from(node))
}

/// The matches that start on `lines`, or anywhere if that is empty. `None` if the text cannot be parsed in time.
pub fn find(queries: &[Query], language: SupportLang, text: &str, lines: &[(usize, usize)]) -> Option<Matches> {
    let patterns = queries.iter().enumerate().filter_map(|(index, query)| Some((index, query.pattern(language)?)));
    let patterns: Vec<_> = patterns.filter(|(_, pattern)| text.contains(&*pattern.fixed_string())).collect();
    if patterns.is_empty() {
        return Some(Matches::default());
    }
    let tree = parse(language, text)?;
    let (root, mut hits) = (tree.root(), Vec::new());
    for (index, pattern) in &patterns {
        let pattern: &Pattern = pattern;
        for found in root.find_all(pattern) {
            let (whole, line) = (found.range(), found.start_pos().line() + 1);
            // The node may go on past the pattern, as with a semicolon that the pattern leaves out.
            let length = pattern.get_match_len(found.get_node().clone()).unwrap_or(whole.len());
            if length > 0 && (lines.is_empty() || lines.iter().any(|&(first, last)| (first..=last).contains(&line))) {
                let captures = queries[*index].captures(&found);
                hits.push(Hit { span: whole.start..whole.start + length, query: *index, captures });
            }
        }
    }
    hits.sort_by_key(|hit| (hit.span.start, Reverse(hit.span.end)));
    hits.dedup_by(|a, b| a.span == b.span);
    let has_captures = hits.iter().any(|hit| !hit.captures.is_empty());
    Some(Matches { hits, long_strings: if has_captures { long_strings(&root) } else { Vec::new() } })
}

fn long_strings(root: &Node<'_, Source>) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for node in root.dfs().filter(|node| node.start_pos().line() < node.end_pos().line()) {
        let kind = node.kind();
        let is_string = (kind.contains("string") && kind != "concatenated_string") || kind.contains("heredoc");
        if is_string && spans.last().is_none_or(|last| last.end <= node.range().start) {
            spans.push(node.range());
        }
    }
    spans
}
