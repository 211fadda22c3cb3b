//! What sets a stream rule off, and where it is looked for.

use crate::{Globs, frontmatter::Document};
use regress::Regex;
use std::sync::OnceLock;

#[derive(Debug)]
pub struct Trigger {
    pub conditions: Vec<String>,
    /// ast-grep patterns, for what `edit` and `write` add to a file.
    pub ast_conditions: Vec<String>,
    pub(super) text: bool,
    pub(super) thinking: bool,
    tools: Vec<ToolScope>,
    compiled: OnceLock<Vec<Regex>>,
}

#[derive(Debug, Default)]
struct ToolScope {
    /// Empty for every tool.
    name: String,
    files: Globs,
}

impl ToolScope {
    fn covers(&self, tool: &str) -> bool {
        self.name.is_empty() || self.name.eq_ignore_ascii_case(tool)
    }
}

/// `*.rs` or `src/**/*.ts`, neither of which is a valid regular expression.
fn is_glob(condition: &str) -> bool {
    (condition.starts_with('*') || condition.contains("/**") || condition.contains("/*."))
        && !condition.contains(['\\', '^', '$', '+', '|', '(', ' '])
}

/// JavaScript's syntax, and leading flags such as `(?i)`.
fn compile(condition: &str) -> Result<Regex, regress::Error> {
    let flagged = condition.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    let flagged = flagged.filter(|(flags, _)| flags.chars().all(|flag| "ims".contains(flag)));
    let (flags, pattern) = flagged.unwrap_or(("", condition));
    Regex::with_flags(pattern, flags)
}

impl Trigger {
    /// `None` for a rule without a condition.
    pub(crate) fn parse(document: &Document) -> Result<Option<Self>, String> {
        let conditions = [document.items("condition"), document.items("ttsrTrigger")].concat();
        let ast_conditions = document.items("astCondition");
        if conditions.is_empty() && ast_conditions.is_empty() {
            return Ok(None);
        }
        let (globs, mut conditions): (Vec<String>, Vec<String>) =
            conditions.into_iter().partition(|text| is_glob(text));
        let mut scopes = document.list("scope");
        scopes.extend(globs.iter().flat_map(|glob| [format!("tool:edit({glob})"), format!("tool:write({glob})")]));
        if conditions.is_empty() && ast_conditions.is_empty() {
            conditions.push(".*".to_owned());
        }
        if scopes.is_empty() {
            scopes = vec!["text".to_owned(), "tool".to_owned()];
        }
        let mut trigger = Self {
            conditions,
            ast_conditions,
            text: false,
            thinking: false,
            tools: Vec::new(),
            compiled: OnceLock::new(),
        };
        for scope in &scopes {
            let (head, glob) = match scope.strip_suffix(')').and_then(|scope| scope.split_once('(')) {
                Some((head, glob)) => (head, Some(glob.to_owned())),
                None => (scope.as_str(), None),
            };
            let (surface, name) = head.split_once(':').unwrap_or((head, ""));
            match surface.trim().to_lowercase().as_str() {
                "text" => trigger.text = true,
                "thinking" => trigger.thinking = true,
                "tool" | "toolcall" => {
                    let files = Globs::new(glob.into_iter().collect());
                    trigger.tools.push(ToolScope { name: name.trim().to_owned(), files });
                }
                _ => return Err(format!("the scope `{scope}` is not text, thinking, tool or tool:name(glob)")),
            }
        }
        Ok(Some(trigger))
    }

    /// The conditions that are valid.
    pub(super) fn regexes(&self) -> &[Regex] {
        self.compiled.get_or_init(|| self.conditions.iter().filter_map(|condition| compile(condition).ok()).collect())
    }

    pub(crate) fn errors(&self) -> Vec<String> {
        let invalid = self.conditions.iter().filter_map(|condition| {
            compile(condition).err().map(|error| format!("the condition `{condition}` is not valid: {error}"))
        });
        invalid.chain(self.tools.iter().flat_map(|scope| scope.files.errors())).collect()
    }

    pub(super) fn watches_tool(&self, tool: &str) -> bool {
        self.tools.iter().any(|scope| scope.covers(tool))
    }

    /// Whether a call of `tool` is in scope, given one of its paths or none.
    pub(super) fn covers(&self, tool: &str, path: Option<&str>) -> bool {
        let mut scopes = self.tools.iter().filter(|scope| scope.covers(tool));
        scopes.any(|scope| scope.files.is_empty() || path.is_some_and(|path| scope.files.matches_path(path)))
    }
}
