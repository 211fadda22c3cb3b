//! Follows one tool call: what it writes, and to which files.

use super::{
    AstMatcher,
    json::{Piece, Strings},
    scanner::Scanner,
    written::Written,
};
use crate::Rule;

const PATH_KEYS: [&str; 5] = ["path", "paths", "file", "file_path", "filePath"];
/// Text that an edit takes out must not set off a rule against that text.
const REMOVED_KEYS: [&str; 5] = ["old_text", "oldText", "old_string", "oldString", "old_str"];
const PATCH_KEYS: [&str; 3] = ["input", "patch", "diff"];
const MAX_PATH_BYTES: usize = 4096;

/// What the characters that are arriving are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Text,
    Removed,
    Path,
    PatchLineStart,
    AddedLine,
    /// A line of a patch that is removed or stays.
    OtherLine,
    /// A line of a patch that may name a file.
    HeaderLine,
}

pub struct Call {
    tool: String,
    /// Whether the arguments are JSON, once that shows. Some models send a patch bare.
    is_json: Option<bool>,
    strings: Strings,
    reading: Reading,
    /// The path or header being read.
    line: String,
    scanner: Scanner,
    /// The rules that the tool and its paths so far put in scope. A match of any other is held.
    in_scope: Vec<bool>,
    /// Rules that fired for earlier files of a patch.
    fired: Vec<usize>,
    written: Written,
}

impl Call {
    pub fn new(rules: &[Rule], tool: &str) -> Self {
        let tool = if tool == "apply_patch" { "edit" } else { tool };
        let watches = |index: &usize| rules[*index].trigger.as_ref().is_some_and(|trigger| trigger.watches_tool(tool));
        let has_patterns = rules.iter().any(|rule| !ast_conditions(rule).is_empty());
        let mut call = Self {
            tool: tool.to_owned(),
            is_json: None,
            strings: Strings::default(),
            reading: Reading::Text,
            line: String::new(),
            scanner: Scanner::new((0..rules.len()).filter(watches).collect()),
            in_scope: vec![false; rules.len()],
            fired: Vec::new(),
            written: Written::new(has_patterns && ["edit", "write"].contains(&tool)),
        };
        call.add_path(rules, None);
        call
    }

    /// Indexes of the rules that have fired.
    pub fn fired(&self) -> Vec<usize> {
        let released = self.scanner.matched.iter().filter(|index| self.in_scope[**index]);
        self.fired.iter().chain(released).copied().collect()
    }

    /// Indexes of the rules with an `astCondition` that matches what the finished call writes.
    pub fn fired_by_structure(&self, rules: &[Rule], matcher: AstMatcher) -> Vec<usize> {
        let fires = |rule: &Rule| {
            let mut files = self.written.files.iter().filter(|(path, _)| covers(rule, &self.tool, Some(path.as_str())));
            files.any(|(path, text)| ast_conditions(rule).iter().any(|pattern| matcher(pattern, path, text)))
        };
        (0..rules.len()).filter(|index| fires(&rules[*index])).collect()
    }

    pub fn push(&mut self, rules: &[Rule], c: char) {
        if self.is_json.is_none() && !c.is_whitespace() {
            self.is_json = Some(c == '{');
            self.reading = self.reading_for("input");
        }
        match self.is_json {
            None => {}
            Some(false) => self.read(rules, c),
            Some(true) => match self.strings.push(c) {
                Some(Piece::Start) => self.reading = self.reading_for(&self.strings.key),
                Some(Piece::Char(c)) => self.read(rules, c),
                Some(Piece::End) => self.end_value(rules),
                None => {}
            },
        }
    }

    pub fn end_value(&mut self, rules: &[Rule]) {
        match self.reading {
            Reading::Path => {
                let path = std::mem::take(&mut self.line);
                self.add_path(rules, Some(&path));
                self.written.name_file(&path);
            }
            Reading::HeaderLine => self.end_header(rules),
            Reading::Text | Reading::AddedLine => self.written.push('\n'),
            _ => {}
        }
        self.reading = Reading::Text;
        self.scanner.end(rules);
    }

    fn reading_for(&self, key: &str) -> Reading {
        if PATH_KEYS.contains(&key) {
            Reading::Path
        } else if REMOVED_KEYS.contains(&key) {
            Reading::Removed
        } else if self.tool == "edit" && PATCH_KEYS.contains(&key) {
            Reading::PatchLineStart
        } else {
            Reading::Text
        }
    }

    fn read(&mut self, rules: &[Rule], c: char) {
        if matches!(self.reading, Reading::Text | Reading::AddedLine) {
            self.written.push(c);
        }
        match (self.reading, c) {
            (Reading::Text, _) => self.scanner.push(rules, c),
            (Reading::Path, _) => {
                self.line.extend((self.line.len() < MAX_PATH_BYTES).then_some(c));
                self.scanner.push(rules, c);
            }
            (Reading::PatchLineStart | Reading::OtherLine, '\n') => self.reading = Reading::PatchLineStart,
            (Reading::Removed | Reading::OtherLine, _) => {}
            (Reading::PatchLineStart, '+') => self.reading = Reading::AddedLine,
            (Reading::PatchLineStart, '-' | ' ' | '@') => self.reading = Reading::OtherLine,
            (Reading::AddedLine, _) => {
                self.scanner.push(rules, c);
                if c == '\n' {
                    self.reading = Reading::PatchLineStart;
                }
            }
            (Reading::PatchLineStart | Reading::HeaderLine, _) => {
                self.line.push(c);
                self.reading = Reading::HeaderLine;
                if c == '\n' || self.line.len() > MAX_PATH_BYTES {
                    self.end_header(rules);
                    self.reading = if c == '\n' { Reading::PatchLineStart } else { Reading::AddedLine };
                }
            }
        }
    }

    fn end_header(&mut self, rules: &[Rule]) {
        let line = std::mem::take(&mut self.line);
        if let Some(path) = file_named(line.trim()) {
            // A match in one file of a patch is not judged by another file's name.
            self.scanner.end(rules);
            self.fired = self.fired();
            self.fired.sort_unstable();
            self.fired.dedup();
            self.scanner.rearm();
            self.in_scope.fill(false);
            self.add_path(rules, Some(path));
            self.written.name_file(path);
        } else if let Some(path) = line.strip_prefix("*** Move to:") {
            self.add_path(rules, Some(path.trim()));
        } else if !line.starts_with("***") && !line.starts_with("PUT ") {
            for c in line.chars() {
                self.scanner.push(rules, c);
            }
        }
    }

    fn add_path(&mut self, rules: &[Rule], path: Option<&str>) {
        for (rule, in_scope) in rules.iter().zip(&mut self.in_scope) {
            *in_scope |= covers(rule, &self.tool, path);
        }
    }
}

fn covers(rule: &Rule, tool: &str, path: Option<&str>) -> bool {
    rule.trigger.as_ref().is_some_and(|trigger| trigger.covers(tool, path))
        && (rule.globs.is_empty() || path.is_some_and(|path| rule.globs.matches_path(path)))
}

fn ast_conditions(rule: &Rule) -> &[String] {
    rule.trigger.as_ref().map(|trigger| trigger.ast_conditions.as_slice()).unwrap_or_default()
}

/// The path in `[path#TAG]` or `*** Update File: path`.
fn file_named(header: &str) -> Option<&str> {
    match header.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(inner) => Some(inner.rsplit_once('#').map_or(inner, |(path, _)| path)),
        None => Some(header.strip_prefix("***")?.split_once("File:")?.1.trim()),
    }
}
