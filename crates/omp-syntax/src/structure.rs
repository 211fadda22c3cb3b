//! Blocks, parse checks and definitions, for `read`, `edit` and `write`.

use crate::language;
use ast_grep_language::SupportLang;
use omp_core::text::common_ends;
use omp_tools::Grammars;
use std::path::Path;
use tree_sitter::{Node, Tree};

const MAX_PARSED_BYTES: usize = 512 << 10;
/// Lower, since every edit pays for it.
const MAX_CHECKED_BYTES: usize = 128 << 10;

/// Lists that have no bracket of their own, and so start where their first member does.
const BARE_LISTS: [&str; 6] = ["block", "block_mapping", "block_sequence", "body_statement", "statement_list", "then"];
const DEFINITION_ENDINGS: [&str; 4] = ["_declaration", "_definition", "_item", "_specifier"];
const RUBY_DEFINITIONS: [&str; 4] = ["class", "method", "module", "singleton_method"];

/// Gives the built-in tools their knowledge of syntax.
pub struct Syntax;

impl Grammars for Syntax {
    fn block_end(&self, path: &Path, text: &str, first_line: usize) -> Option<usize> {
        let tree = parse_file(path, text)?;
        let line_start: usize = text.split_inclusive('\n').take(first_line.checked_sub(1)?).map(str::len).sum();
        let line = text[line_start..].lines().next()?;
        let start = line_start + line.find(|c: char| !c.is_whitespace())?;
        let root = tree.root_node();
        let mut node = root.descendant_for_byte_range(start, start + 1).filter(|node| node.start_byte() == start)?;
        let is_bare_list = |node: Node<'_>| BARE_LISTS.contains(&node.kind()) && !line.trim_start().starts_with('{');
        while let Some(parent) = node.parent()
            && parent != root
            && parent.start_byte() == start
            && !is_bare_list(parent)
        {
            node = parent;
        }
        while ["attribute_item", "decorator"].contains(&node.kind()) || (node.is_extra() && node.start_byte() > start) {
            node = node.next_named_sibling()?;
        }
        let last = last_line(node, text);
        (last > first_line && !node.has_error()).then_some(last)
    }

    fn parse_warning(&self, path: &Path, before: &str, after: &str) -> Option<String> {
        let language = language::of(path)?;
        // Most edits stay within one definition. Where that parses alone, before and after, the rest is not parsed.
        let (head, tail) = common_ends(before, after);
        let (start, end) = top_level_around(after, head, after.len() - tail);
        let old_end = before.len() - (after.len() - end);
        if end - start < after.len() / 2
            && is_clean(language, &after[start..end])
            && is_clean(language, &before[start..old_end])
        {
            return None;
        }
        if after.len() > MAX_CHECKED_BYTES {
            return None;
        }
        let line = first_error(&language::parse(language, after)?)?;
        is_clean(language, before).then(|| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            format!("Warning: {name} parsed before this change, and now has a syntax error at or after line {line}.")
        })
    }

    fn definitions(&self, path: &Path, text: &str) -> Vec<(usize, usize)> {
        let Some(tree) = parse_file(path, text) else { return Vec::new() };
        let (mut found, mut cursor) = (Vec::new(), tree.walk());
        let mut pending: Vec<Node<'_>> = tree.root_node().named_children(&mut cursor).collect();
        while let Some(node) = pending.pop() {
            let kind = node.kind();
            let is_function = ["function", "method", "constructor"].iter().any(|word| kind.contains(word));
            let spans_lines = node.end_position().row > node.start_position().row;
            if is_definition(kind) && (is_function || spans_lines) {
                let named = node.child_by_field_name("name").unwrap_or(node);
                found.push((named.start_position().row + 1, last_line(node, text)));
            }
            if spans_lines && !is_function {
                pending.extend(node.named_children(&mut cursor));
            }
        }
        found.sort_unstable();
        found.dedup_by_key(|(first, _)| *first);
        found
    }
}

fn parse_file(path: &Path, text: &str) -> Option<Tree> {
    language::parse(language::of(path).filter(|_| text.len() <= MAX_PARSED_BYTES)?, text)
}

fn is_definition(kind: &str) -> bool {
    let is_lookalike = ["decorated_definition", "block_sequence_item", "attribute_item"].contains(&kind);
    RUBY_DEFINITIONS.contains(&kind) || (!is_lookalike && DEFINITION_ENDINGS.iter().any(|end| kind.ends_with(end)))
}

/// Some nodes take in the blank lines that follow them.
fn last_line(node: Node<'_>, text: &str) -> usize {
    let source = text.get(node.byte_range()).unwrap_or_default();
    node.end_position().row + 1 - source[source.trim_end().len()..].matches('\n').count()
}

fn is_clean(language: SupportLang, text: &str) -> bool {
    text.len() <= MAX_CHECKED_BYTES && language::parse(language, text).is_some_and(|tree| !tree.root_node().has_error())
}

/// Widens a span to lines that are not indented and follow a blank one, which is how definitions are set apart.
fn top_level_around(text: &str, start: usize, end: usize) -> (usize, usize) {
    let opens = |at: &usize| {
        (text[..*at].ends_with("\n\n") || text[..*at].ends_with("\n\r\n"))
            && text[*at..].starts_with(|c: char| !c.is_whitespace())
    };
    let first = text[..start].rmatch_indices('\n').map(|(at, _)| at + 1).find(opens);
    let last = text[end..].match_indices('\n').map(|(at, _)| end + at + 1).find(opens);
    (first.unwrap_or(0), last.unwrap_or(text.len()))
}

/// The line of the first error.
fn first_error(tree: &Tree) -> Option<usize> {
    let mut node = Some(tree.root_node()).filter(Node::has_error)?;
    let mut cursor = tree.walk();
    loop {
        let broken = node.children(&mut cursor).find(Node::has_error);
        match broken {
            Some(child) => node = child,
            None => return Some(node.start_position().row + 1),
        }
    }
}
