//! Takes shell words apart into text and expansions, and follows the commands inside them.

use crate::{
    parse::{Builder, MAX_NESTING},
    place::FRESH_TEMP_PATH,
    script::{Part, Scope, Step, Word, join, listed},
    wrappers::found_by,
};
use anyhow::{Result, anyhow, ensure};
use brush_parser::{
    ParserOptions,
    word::{
        self, BraceExpressionMember, BraceExpressionOrText, Parameter, ParameterExpr, SpecialParameter, TildeExpr,
        WordPiece, WordPieceWithSource,
    },
};

const MAX_COMBINATIONS: usize = 256;

/// The most round and curly brackets that are open at once.
pub fn bracket_depth(text: &str) -> usize {
    let depths = text.bytes().scan(0usize, |depth, byte| {
        match byte {
            b'(' | b'{' => *depth += 1,
            b')' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

impl Builder {
    /// The words that `raw` becomes by brace expansion.
    pub fn words(&mut self, raw: &str) -> Result<Vec<Word>> {
        if !(raw.contains('{') && raw.contains(',')) {
            return Ok(vec![self.word(raw)?]);
        }
        let parsed = (bracket_depth(raw) <= MAX_NESTING)
            .then(|| word::parse_brace_expansions(raw, &ParserOptions::default()).ok().flatten());
        match parsed.flatten().and_then(|pieces| expand_braces(&pieces)) {
            Some(expanded) => expanded.iter().map(|raw| self.word(raw)).collect(),
            None => {
                let mut word = self.word(raw)?;
                word.parts.push(Part::Unknown);
                Ok(vec![word])
            }
        }
    }

    pub fn word(&mut self, raw: &str) -> Result<Word> {
        if !raw.contains(['\'', '"', '\\', '$', '`', '~']) {
            return Ok(Word::literal(raw));
        }
        let nests = ["$(", "${", "$["].iter().any(|opening| raw.contains(opening));
        ensure!(!nests || bracket_depth(raw) <= MAX_NESTING, "A word is nested more than {MAX_NESTING} deep");
        let pieces =
            word::parse(raw, &ParserOptions::default()).map_err(|error| anyhow!("Cannot parse a word: {error}"))?;
        let mut word = Word::default();
        self.pieces(&pieces, raw, false, &mut word)?;
        Ok(word)
    }

    /// Follows the commands in text whose own value does not matter.
    pub fn substitutions_in(&mut self, text: &str) -> Result<()> {
        if !text.contains("$(") && !text.contains('`') {
            return Ok(());
        }
        let pieces = word::parse_heredoc(text, &ParserOptions::default())
            .map_err(|error| anyhow!("Cannot parse an expansion: {error}"))?;
        self.nested(|this| this.pieces(&pieces, text, true, &mut Word::default()))
    }

    fn pieces(&mut self, pieces: &[WordPieceWithSource], raw: &str, quoted: bool, word: &mut Word) -> Result<()> {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let typed = raw.get(*start_index..*end_index).unwrap_or_default();
            let (shown, part) = match piece {
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.pieces(inner, raw, true, word)?;
                    continue;
                }
                WordPiece::AnsiCQuotedText(text) if text.contains('\\') => (typed, Part::Unknown),
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) | WordPiece::AnsiCQuotedText(text) => {
                    (text.as_str(), Part::Text(text.clone()))
                }
                WordPiece::EscapeSequence(escape) => {
                    let text = escape.strip_prefix('\\').unwrap_or(escape);
                    (text, Part::Text(text.to_owned()))
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => (typed, Part::variable("HOME")),
                WordPiece::TildeExpansion(TildeExpr::WorkingDir) => (typed, Part::variable("PWD")),
                WordPiece::TildeExpansion(_) => (typed, Part::Unknown),
                WordPiece::ParameterExpansion(expression) => (typed, self.parameter(expression, typed, quoted)?),
                WordPiece::CommandSubstitution(text) | WordPiece::BackquotedCommandSubstitution(text) => {
                    (typed, self.substitution(text)?)
                }
                WordPiece::ArithmeticExpression(expression) => {
                    self.substitutions_in(&expression.value)?;
                    (typed, stand_in("0"))
                }
            };
            word.text.push_str(shown);
            match (word.parts.last_mut(), part) {
                (Some(Part::Text(text)), Part::Text(more)) => text.push_str(&more),
                (_, part) => word.parts.push(part),
            }
        }
        Ok(())
    }

    fn parameter(&mut self, expression: &ParameterExpr, typed: &str, quoted: bool) -> Result<Part> {
        if let ParameterExpr::UseDefaultValues {
            parameter: Parameter::Named(name),
            indirect: false,
            default_value,
            ..
        } = expression
        {
            let default = self.nested(|this| this.word(default_value.as_deref().unwrap_or_default()))?;
            return Ok(Part::Variable { name: name.clone(), default: Some(default), split: !quoted });
        }
        self.substitutions_in(typed.get(1..).unwrap_or_default())?;
        let (ParameterExpr::Parameter { parameter, indirect: false }
        | ParameterExpr::IndicateErrorIfNullOrUnset { parameter, indirect: false, .. }) = expression
        else {
            return Ok(Part::Unknown);
        };
        let name = match parameter {
            Parameter::Special(SpecialParameter::ProcessId) => return Ok(stand_in("0")),
            Parameter::Named(name) if name == "RANDOM" => return Ok(stand_in("0")),
            Parameter::Named(name) | Parameter::NamedWithAllIndices { name, .. } => name.clone(),
            Parameter::Positional(number) => number.to_string(),
            _ => return Ok(Part::Unknown),
        };
        Ok(Part::Variable { name, default: None, split: !quoted })
    }

    /// Follows `$(text)`, and says what it prints where that is known.
    fn substitution(&mut self, text: &str) -> Result<Part> {
        self.substitutions += 1;
        let start = self.steps.len();
        self.scoped(Scope::Subshell, |this| this.source(text))?;
        let [Step::Enter, Step::Run(only), Step::Leave(_)] = &self.steps[start..] else {
            return Ok(Part::Unknown);
        };
        let arguments = only.arguments();
        Ok(match only.name() {
            "mktemp" => stand_in(FRESH_TEMP_PATH),
            "pwd" => Part::variable("PWD"),
            "git" if join(arguments) == "rev-parse --show-toplevel" => Part::RepositoryRoot,
            "find" => Part::OneOf(vec![found_by(arguments)]),
            name if listed("date whoami id hostname uname", name) => stand_in("0"),
            _ => Part::Unknown,
        })
    }
}

/// A value that is not known, but names the same kind of place as `example`.
fn stand_in(example: &str) -> Part {
    Part::OneOf(vec![Word::literal(example)])
}

/// `None` past the limit. Of a range, the first member stands for all.
fn expand_braces(pieces: &[BraceExpressionOrText]) -> Option<Vec<String>> {
    let mut words = vec![String::new()];
    for piece in pieces {
        let mut endings = Vec::new();
        match piece {
            BraceExpressionOrText::Text(text) => endings.push(text.clone()),
            BraceExpressionOrText::Expr(members) => {
                for member in members {
                    match member {
                        BraceExpressionMember::NumberSequence { start, .. } => endings.push(start.to_string()),
                        BraceExpressionMember::CharSequence { start, .. } => endings.push(start.to_string()),
                        BraceExpressionMember::Child(inner) => endings.extend(expand_braces(inner)?),
                    }
                }
            }
        }
        words = combine(&words, &endings)?;
    }
    Some(words)
}

/// Every start with every ending; `None` if those are too many to judge.
pub fn combine(starts: &[String], endings: &[String]) -> Option<Vec<String>> {
    let longest = |texts: &[String]| texts.iter().map(String::len).max().unwrap_or(0);
    let count = starts.len() * endings.len();
    let fits = count <= MAX_COMBINATIONS && count * (longest(starts) + longest(endings)) <= 1 << 20;
    fits.then(|| starts.iter().flat_map(|start| endings.iter().map(move |end| format!("{start}{end}"))).collect())
}
