//! Syntax highlighting in theme tokens. The grammars load with the first piece of code.

use std::sync::LazyLock;

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::{Line, Token};

/// Longer lines are left plain: they are minified or data, and grammars are slow on them.
const MAX_LINE: usize = 1000;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first match wins. `None` leaves the colour to the enclosing scope.
static TOKENS: LazyLock<Vec<(Scope, Option<Token>)>> = LazyLock::new(|| {
    let table = [
        ("punctuation.definition", None),
        ("punctuation", Some(Token::SyntaxPunctuation)),
        ("comment", Some(Token::SyntaxComment)),
        ("string", Some(Token::SyntaxString)),
        ("constant", Some(Token::SyntaxNumber)),
        ("keyword.operator", Some(Token::SyntaxOperator)),
        ("keyword", Some(Token::SyntaxKeyword)),
        ("storage", Some(Token::SyntaxKeyword)),
        ("entity.name.function", Some(Token::SyntaxFunction)),
        ("entity.name.tag", Some(Token::SyntaxFunction)),
        ("entity", Some(Token::SyntaxType)),
        ("support.function", Some(Token::SyntaxFunction)),
        ("support.macro", Some(Token::SyntaxFunction)),
        ("support", Some(Token::SyntaxType)),
        ("variable.function", Some(Token::SyntaxFunction)),
        ("variable.language", Some(Token::SyntaxKeyword)),
        ("variable", Some(Token::SyntaxVariable)),
        ("markup.inserted", Some(Token::ToolDiffAdded)),
        ("markup.deleted", Some(Token::ToolDiffRemoved)),
        ("markup.heading", Some(Token::MdHeading)),
        ("meta.diff", Some(Token::Dim)),
    ];
    table.into_iter().filter_map(|(scope, token)| Some((Scope::new(scope).ok()?, token))).collect()
});

/// Highlights the lines of one piece of code, in order.
#[derive(Clone)]
pub struct Highlighter(Option<(ParseState, ScopeStack)>);

impl Highlighter {
    /// `language` is a name or a file extension. An unknown one gives plain text.
    pub fn new(language: &str) -> Self {
        let language = language.to_lowercase();
        let known_as = match language.as_str() {
            "" | "text" | "txt" => return Self(None),
            "shell" | "console" => "bash",
            "jsonc" | "jsonl" | "json5" => "json",
            "jsx" => "tsx",
            "csharp" => "cs",
            "golang" => "go",
            other => other,
        };
        Self(GRAMMARS.find_syntax_by_token(known_as).map(|grammar| (ParseState::new(grammar), ScopeStack::new())))
    }

    /// `code` has no line end and has been sanitized.
    pub fn line(&mut self, code: &str) -> Line {
        self.colour(code).unwrap_or_else(|| Line::new(code, Token::MdCodeBlock))
    }

    fn colour(&mut self, code: &str) -> Option<Line> {
        let (parser, scopes) = self.0.as_mut().filter(|_| code.len() <= MAX_LINE)?;
        let (mut line, mut start) = (Line::default(), 0);
        for (at, change) in parser.parse_line(&format!("{code}\n"), &GRAMMARS).ok()? {
            let end = at.clamp(start, code.len());
            if end > start {
                line.push(code.get(start..end)?, token_of(scopes));
            }
            scopes.apply(&change).ok()?;
            start = end;
        }
        Some(line.with(&code[start..], token_of(scopes)))
    }
}

fn token_of(scopes: &ScopeStack) -> Token {
    let token = |scope: &Scope| TOKENS.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope))?.1;
    scopes.as_slice().iter().rev().find_map(token).unwrap_or(Token::MdCodeBlock)
}
