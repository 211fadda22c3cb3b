//! Flattens the shell's syntax tree into steps.

use crate::{
    place::is_harmless_device,
    script::{Command, Part, Scope, Script, Step, Word, listed},
    words::bracket_depth,
};
use anyhow::{Context, Result, anyhow, ensure};
use brush_parser::{
    ParserOptions, Token,
    ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound},
};

const MAX_BYTES: usize = 1 << 20;
const MAX_STEPS: usize = 50_000;
/// The grammar backtracks, so its time can double with each level.
pub const MAX_NESTING: usize = 12;
/// Brackets anywhere in the text, quoted or not; this bounds the tokenizer's recursion.
const MAX_BRACKETS: usize = 100;

impl Script {
    /// Fails on invalid syntax, and past 1 MiB or 12 levels of nesting.
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(text.len() <= MAX_BYTES, "The command is longer than {} MiB", MAX_BYTES >> 20);
        let Builder { steps, uncertain, .. } = build(text).or_else(|error| match blank_messages(text) {
            Some(blanked) => build(&blanked).map(|built| Builder { uncertain: true, ..built }),
            None => Err(error),
        })?;
        Ok(Self { text: text.to_owned(), steps, uncertain })
    }
}

fn build(text: &str) -> Result<Builder> {
    // The parser panics on numbers that overflow.
    let built = std::panic::catch_unwind(|| {
        let mut builder = Builder::default();
        builder.source(text).map(|()| builder)
    });
    built.unwrap_or_else(|_| Err(anyhow!("Cannot parse the command")))
}

/// Blanks the punctuation in `$(cat <<'EOF' ... EOF)`, the usual way to pass a commit message: the parser takes
/// its unpaired brackets and quotes for syntax.
fn blank_messages(text: &str) -> Option<String> {
    let (mut blanked, mut tag) = (String::new(), None);
    for line in text.split_inclusive('\n') {
        if tag.is_some_and(|tag| tag != line.trim()) {
            blanked.push_str(&line.replace(['(', ')', '{', '}', '\'', '"', '`'], " "));
        } else {
            let opened = line.split_once("$(cat <<").map(|(_, rest)| rest.trim());
            tag = opened.and_then(|rest| rest.strip_prefix(['\'', '"'])?.strip_suffix(['\'', '"']));
            blanked.push_str(line);
        }
    }
    (blanked != text).then_some(blanked)
}

/// Puts a line break into `( (`, which the parser would take for arithmetic as if it were `((`.
fn part_subshells(tokens: Vec<Token>) -> Vec<Token> {
    let mut parted = Vec::with_capacity(tokens.len());
    for token in tokens {
        if let (Some(Token::Operator(first, before)), Token::Operator(second, at)) = (parted.last(), &token)
            && first == "("
            && second == "("
            && before.end.index != at.start.index
        {
            parted.push(Token::Operator("\n".to_owned(), at.clone()));
        }
        parted.push(token);
    }
    parted
}

fn block_depth(tokens: &[Token]) -> usize {
    let (mut depth, mut deepest, mut starts_command) = (0usize, 0, true);
    for token in tokens {
        let (Token::Operator(text, _) | Token::Word(text, _)) = token;
        if text == "(" || (starts_command && listed("{ if for while until case", text)) {
            depth += 1;
        } else if text == ")" || (starts_command && listed("} fi done esac", text)) {
            depth = depth.saturating_sub(1);
        }
        deepest = deepest.max(depth);
        starts_command = matches!(token, Token::Operator(..)) || listed("{ ! if then else do while until", text);
    }
    deepest
}

#[derive(Default)]
pub struct Builder {
    pub steps: Vec<Step>,
    pub uncertain: bool,
    /// How many command and process substitutions have been met.
    pub substitutions: usize,
    /// The paths that the previous command of the pipeline prints, where that is known.
    pub piped: Option<Word>,
    depth: usize,
    checked: bool,
}

impl Builder {
    pub fn source(&mut self, text: &str) -> Result<()> {
        ensure!(bracket_depth(text) <= MAX_BRACKETS, "The command has more than {MAX_BRACKETS} open brackets");
        let options = ParserOptions::default();
        let tokens = brush_parser::uncached_tokenize_str(text, &options.tokenizer_options())
            .map_err(|error| anyhow!("Cannot parse the command: {error}"))?;
        ensure!(block_depth(&tokens) <= MAX_NESTING, "The command is nested more than {MAX_NESTING} deep");
        let program = brush_parser::parse_tokens(&part_subshells(tokens), &options)
            .map_err(|error| anyhow!("Cannot parse the command: {error}"))?;
        self.nested(|this| program.complete_commands.iter().try_for_each(|list| this.list(list)))
    }

    pub fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        ensure!(self.depth < MAX_NESTING, "The command is nested more than {MAX_NESTING} deep");
        let checked = self.checked;
        self.depth += 1;
        let result = inside(self);
        self.depth -= 1;
        self.checked = checked;
        result
    }

    pub fn scoped(&mut self, scope: Scope, inside: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.steps.push(Step::Enter);
        inside(self)?;
        self.steps.push(Step::Leave(scope));
        Ok(())
    }

    fn branch(&mut self, list: &ast::CompoundList) -> Result<()> {
        self.scoped(Scope::Branch, |this| this.list(list))
    }

    fn list(&mut self, list: &ast::CompoundList) -> Result<()> {
        for ast::CompoundListItem(chain, separator) in &list.0 {
            match separator {
                ast::SeparatorOperator::Async => self.scoped(Scope::Subshell, |this| this.chain(chain))?,
                ast::SeparatorOperator::Sequence => self.chain(chain)?,
            }
        }
        Ok(())
    }

    fn chain(&mut self, chain: &ast::AndOrList) -> Result<()> {
        self.checked = !chain.additional.is_empty();
        self.pipeline(&chain.first)?;
        for (index, next) in chain.additional.iter().enumerate() {
            self.checked = index + 1 < chain.additional.len();
            match next {
                ast::AndOr::And(pipeline) if self.checked => self.pipeline(pipeline)?,
                ast::AndOr::And(pipeline) | ast::AndOr::Or(pipeline) => {
                    self.scoped(Scope::Branch, |this| this.pipeline(pipeline))?;
                }
            }
        }
        Ok(())
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Result<()> {
        self.piped = None;
        match pipeline.seq.as_slice() {
            [only] => self.command(only),
            stages => stages.iter().try_for_each(|stage| self.scoped(Scope::Subshell, |this| this.command(stage))),
        }
    }

    fn command(&mut self, command: &ast::Command) -> Result<()> {
        ensure!(self.steps.len() < MAX_STEPS, "The command line has too many parts to judge");
        match command {
            ast::Command::Simple(simple) => self.simple(simple),
            ast::Command::Compound(compound, redirects) => {
                self.redirects(redirects.as_ref())?;
                self.compound(compound)
            }
            ast::Command::Function(function) => self.scoped(Scope::Branch, |this| {
                this.redirects(function.body.1.as_ref())?;
                this.compound(&function.body.0)
            }),
            ast::Command::ExtendedTest(test, redirects) => {
                self.redirects(redirects.as_ref())?;
                self.test(&test.expr)
            }
        }
    }

    fn compound(&mut self, compound: &Compound) -> Result<()> {
        match compound {
            Compound::Arithmetic(arithmetic) => {
                // It can assign, and bash takes some of these for subshells.
                self.uncertain = true;
                self.substitutions_in(&arithmetic.expr.value)
            }
            Compound::ArithmeticForClause(clause) => {
                for expression in [&clause.initializer, &clause.condition, &clause.updater].into_iter().flatten() {
                    self.substitutions_in(&expression.value)?;
                }
                self.branch(&clause.body.list)
            }
            Compound::BraceGroup(group) => self.list(&group.list),
            Compound::Subshell(subshell) => self.scoped(Scope::Subshell, |this| this.list(&subshell.list)),
            Compound::ForClause(clause) => {
                let mut values = Vec::new();
                for value in clause.values.iter().flatten() {
                    values.extend(self.words(&value.value)?);
                }
                let value = if values.is_empty() { Part::Unknown } else { Part::OneOf(values) };
                // A loop over `PATH` or the like changes what the commands in it do.
                self.uncertain |= !is_private_variable(&clause.variable_name);
                self.steps.push(Step::Set(clause.variable_name.clone(), Word::new("", value)));
                self.branch(&clause.body.list)
            }
            Compound::CaseClause(clause) => {
                self.word(&clause.value.value)?;
                for case in &clause.cases {
                    case.patterns.iter().try_for_each(|pattern| self.word(&pattern.value).map(drop))?;
                    case.cmd.iter().try_for_each(|body| self.branch(body))?;
                }
                Ok(())
            }
            Compound::IfClause(clause) => {
                self.list(&clause.condition)?;
                self.branch(&clause.then)?;
                for other in clause.elses.iter().flatten() {
                    other.condition.iter().chain([&other.body]).try_for_each(|list| self.branch(list))?;
                }
                Ok(())
            }
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                self.list(&clause.0)?;
                self.branch(&clause.1.list)
            }
            Compound::Coprocess(coprocess) => self.scoped(Scope::Subshell, |this| this.command(&coprocess.body)),
        }
    }

    fn test(&mut self, test: &ast::ExtendedTestExpr) -> Result<()> {
        use ast::ExtendedTestExpr::{And, BinaryTest, Not, Or, Parenthesized, UnaryTest};
        match test {
            And(left, right) | Or(left, right) => self.test(left).and_then(|()| self.test(right)),
            Not(inner) | Parenthesized(inner) => self.test(inner),
            UnaryTest(_, word) => self.word(&word.value).map(drop),
            BinaryTest(_, left, right) => self.word(&left.value).and_then(|_| self.word(&right.value)).map(drop),
        }
    }

    fn simple(&mut self, simple: &ast::SimpleCommand) -> Result<()> {
        let mut command = Command { checked: self.checked, ..Command::default() };
        let (substitutions, piped) = (self.substitutions, self.piped.take());
        let mut input = None;
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item, &mut command, &mut input)?;
        }
        if let Some(name) = &simple.word_or_name {
            command.words.extend(self.words(&name.value)?);
        }
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut command, &mut input)?;
        }
        command.substitutes = self.substitutions > substitutions;
        if command.words.is_empty() {
            self.set_all(&command.assignments);
        }
        self.piped = piped;
        self.run(command, input.as_deref())
    }

    pub fn set_all(&mut self, assignments: &[(String, Word)]) {
        self.steps.extend(assignments.iter().map(|(name, value)| Step::Set(name.clone(), value.clone())));
    }

    fn item(&mut self, item: &Item, command: &mut Command, input: &mut Option<String>) -> Result<()> {
        match item {
            Item::IoRedirect(redirect) => self.redirect(redirect, command, input)?,
            Item::AssignmentWord(assignment, _) if command.words.is_empty() => {
                command.assignments.push(self.assignment(assignment)?);
            }
            Item::AssignmentWord(assignment, _) if listed("export local declare typeset readonly", command.name()) => {
                let (name, value) = self.assignment(assignment)?;
                command.words.push(Word::new(&format!("{name}={}", value.text), Part::Unknown));
                self.steps.push(Step::Set(name, value));
            }
            Item::Word(word) | Item::AssignmentWord(_, word) => command.words.extend(self.words(&word.value)?),
            Item::ProcessSubstitution(_, subshell) => {
                self.process_substitution(subshell)?;
                command.words.push(Word::new("<(...)", Part::Text("/dev/fd/63".to_owned())));
            }
        }
        Ok(())
    }

    fn assignment(&mut self, assignment: &ast::Assignment) -> Result<(String, Word)> {
        let mut value = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => self.word(&word.value)?,
            ast::AssignmentValue::Array(elements) => {
                let mut values = Vec::new();
                for (key, element) in elements {
                    key.iter().try_for_each(|key| self.substitutions_in(&key.value))?;
                    values.extend(self.words(&element.value)?);
                }
                Word::new("(...)", Part::OneOf(values))
            }
        };
        let name = match &assignment.name {
            ast::AssignmentName::VariableName(name) => name,
            ast::AssignmentName::ArrayElementName(name, index) => {
                self.substitutions_in(index)?;
                value.parts.push(Part::Unknown);
                name
            }
        };
        if assignment.append {
            value.parts.push(Part::Unknown);
        }
        Ok((name.clone(), value))
    }

    fn process_substitution(&mut self, subshell: &ast::SubshellCommand) -> Result<()> {
        self.substitutions += 1;
        self.scoped(Scope::Subshell, |this| this.list(&subshell.list))
    }

    /// The redirections of a compound command stand as a command without words.
    fn redirects(&mut self, redirects: Option<&ast::RedirectList>) -> Result<()> {
        let mut command = Command::default();
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            self.redirect(redirect, &mut command, &mut None)?;
        }
        if !command.writes.is_empty() {
            self.steps.push(Step::Run(command));
        }
        Ok(())
    }

    fn redirect(
        &mut self,
        redirect: &ast::IoRedirect,
        command: &mut Command,
        input: &mut Option<String>,
    ) -> Result<()> {
        use ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect as Redirect};
        let written = match redirect {
            Redirect::File(_, _, Target::Fd(_)) => None,
            Redirect::File(_, _, Target::ProcessSubstitution(_, subshell)) => {
                self.process_substitution(subshell)?;
                None
            }
            Redirect::File(_, kind, target @ (Target::Filename(word) | Target::Duplicate(word))) => {
                let word = self.word(&word.value)?;
                let is_descriptor = matches!(target, Target::Duplicate(_))
                    && word.text.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
                (!is_descriptor && !matches!(kind, Kind::Read | Kind::DuplicateInput)).then_some(word)
            }
            Redirect::OutputAndError(word, _) => Some(self.word(&word.value)?),
            Redirect::HereString(_, word) => {
                *input = Some(self.word(&word.value)?.text);
                None
            }
            Redirect::HereDocument(_, document) => {
                if document.requires_expansion {
                    self.substitutions_in(&document.doc.value).context("In a here-document")?;
                }
                *input = Some(document.doc.value.clone());
                None
            }
        };
        command.writes.extend(written.filter(|word| !is_harmless_device(&word.text)));
        Ok(())
    }
}

/// Whether programs are unlikely to read the variable: by custom, those that they read are in capitals.
pub fn is_private_variable(name: &str) -> bool {
    name.len() == 1 || !name.bytes().any(|byte| byte.is_ascii_uppercase())
}
