//! The grammars that are built in.

use ast_grep_language::{LanguageExt, SupportLang};
use std::{
    ops::ControlFlow,
    path::Path,
    time::{Duration, Instant},
};
use tree_sitter::{ParseOptions, ParseState, Parser, Point, Tree};

pub const NAMES: &str =
    "Bash, C, C++, CSS, Go, HTML, Java, JavaScript, JSON, Lua, PHP, Python, Ruby, Rust, TypeScript, TSX and YAML";

/// Recovery from errors can take time out of all proportion to the size of a file.
const TIME_LIMIT: Duration = Duration::from_secs(3);

/// The only source of a `SupportLang`, since one whose grammar is not built in panics when it is used.
pub fn of(path: &Path) -> Option<SupportLang> {
    Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "sh" | "bash" => SupportLang::Bash,
        "c" => SupportLang::C,
        "cc" | "cpp" | "cxx" | "c++" | "h" | "hh" | "hpp" | "hxx" => SupportLang::Cpp,
        "css" => SupportLang::Css,
        "go" => SupportLang::Go,
        "html" | "htm" => SupportLang::Html,
        "java" => SupportLang::Java,
        "js" | "jsx" | "mjs" | "cjs" => SupportLang::JavaScript,
        "json" => SupportLang::Json,
        "lua" => SupportLang::Lua,
        "php" => SupportLang::Php,
        "py" | "pyi" => SupportLang::Python,
        "rb" | "rake" | "gemspec" => SupportLang::Ruby,
        "rs" => SupportLang::Rust,
        "ts" | "mts" | "cts" => SupportLang::TypeScript,
        "tsx" => SupportLang::Tsx,
        "yaml" | "yml" => SupportLang::Yaml,
        _ => return None,
    })
}

/// `None` if it takes too long.
pub fn parse(language: SupportLang, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language.get_ts_language()).ok()?;
    let deadline = Instant::now() + TIME_LIMIT;
    let mut progress =
        |_: &ParseState| if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let bytes = text.as_bytes();
    let mut read = |at: usize, _: Point| &bytes[at.min(bytes.len())..];
    parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut progress)))
}
