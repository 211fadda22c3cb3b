//! The user's `bash.patterns`, and which of them to offer for "always allow".

use crate::{
    arguments::Arguments,
    git,
    read_only::ONLY_READS,
    script::{Command, Role, Script, Word, join, listed},
};
use omp_core::settings::{CommandPattern, Policy};

/// Programs whose every use does the same kind of thing.
const ONE_PURPOSE: &str = "mkdir touch pytest tsc eslint prettier jest vitest mypy ruff black rustfmt gofmt shellcheck";
const WITH_SUBCOMMANDS: &str = "cargo go git npm pnpm yarn bun deno uv poetry make just gradle mvn dotnet swift zig";
/// Subcommands that stay safe to repeat with other arguments.
const ROUTINE: &str = "build check test clippy fmt format lint vet doc bench nextest tree typecheck compile \
    status diff log show blame add commit switch";

impl Script {
    /// Deny if any command is denied, else prompt if any prompts, else allow if every one is allowed in full.
    pub fn policy(&self, patterns: &[CommandPattern]) -> Option<Policy> {
        if patterns.is_empty() {
            return None;
        }
        let mut strictest: Option<Policy> = None;
        let mut all_allowed = !self.uncertain;
        for command in self.commands() {
            let policy = command.policy(patterns);
            all_allowed &= policy.is_some() || command.adds_nothing();
            strictest = strictest.max(policy);
        }
        // A restriction such as `curl * | sh` spans commands, so only the whole line can match it.
        let spanning = patterns.iter().filter(|rule| rule.approval != Policy::Allow);
        let spanning = spanning.filter(|rule| rule.pattern.contains(['|', '&', ';']));
        let spanning = spanning.filter(|rule| matches(&rule.pattern, &self.text)).map(|rule| rule.approval);
        strictest.max(spanning.max()).filter(|policy| *policy != Policy::Allow || all_allowed)
    }

    /// Allow patterns that together cover this line, or none if there are no safe ones.
    pub fn suggested_patterns(&self) -> Vec<String> {
        if self.uncertain {
            return Vec::new();
        }
        let wraps = self.commands().any(|command| command.role == Role::Wrapper);
        let mut patterns = Vec::new();
        for command in self.commands().filter(|command| !command.adds_nothing()) {
            let Some(pattern) = command.generalised().filter(|_| !wraps).or_else(|| command.exact()) else {
                return Vec::new();
            };
            if !patterns.contains(&pattern) {
                patterns.push(pattern);
            }
        }
        patterns
    }
}

impl Command {
    fn policy(&self, patterns: &[CommandPattern]) -> Option<Policy> {
        let full = self.full_text();
        let bare = format!("{} {}", self.name(), join(self.arguments()));
        let first = patterns.iter().find(|rule| match rule.approval {
            Policy::Allow => matches(&rule.pattern, &full) && self.foreseen_by(&rule.pattern),
            // The command behind a transparent wrapper is judged by itself, so a closing `*` rule passes over it.
            _ if self.adds_nothing() && rule.pattern.trim() == "*" => false,
            _ => {
                [&full, &bare, &join(&self.words)].iter().any(|text| matches(&rule.pattern, text))
                    || self.respells(&rule.pattern)
            }
        });
        // A program that is named by an expansion, or piped into a shell, could be a restricted one.
        let reads_script = self.role == Role::Plain
            && listed("sh bash zsh dash ksh", self.name())
            && self.arguments().iter().all(|word| word.text == "-s" || word.text == "-");
        let hidden = (reads_script || self.name().contains(['$', '`']))
            && patterns.iter().any(|rule| rule.approval != Policy::Allow);
        first.map(|rule| rule.approval).or(hidden.then_some(Policy::Prompt))
    }

    /// Whether this is the pattern's command with its options in another order, spelling or company.
    fn respells(&self, pattern: &str) -> bool {
        let words: Vec<_> = pattern.split_whitespace().map(Word::literal).collect();
        let Some((_, wanted)) = words.split_first().filter(|(program, _)| program.text == self.name()) else {
            return false;
        };
        let ends_options = |words: &[Word]| words.iter().any(|word| word.text == "--");
        // The options of `find` are words, and their order counts.
        if self.name() == "find" || (ends_options(wanted) && !ends_options(self.arguments())) {
            return false;
        }
        let given = match self.name() {
            "git" if git::without_global_options(wanted).len() < wanted.len() => return false,
            "git" => git::without_global_options(self.arguments()),
            // What follows a script or a module is that one's own.
            name if listed("python python3 node ruby perl sh bash zsh", name) => {
                let options = self.arguments().iter().take_while(|word| word.text.starts_with('-')).count();
                &self.arguments()[..self.arguments().len().min(options + 1)]
            }
            _ => self.arguments(),
        };
        let (wanted, given) = (Arguments::new(wanted, ""), Arguments::new(given, ""));
        let is_given = |option: &str| match option.trim_end_matches('*') {
            "--recursive" => given.has("rR", "recursive"),
            "--force" => given.has("f", "force"),
            long if long.starts_with("--") => given.has("", &long[2..]),
            short => short[1..].chars().all(|letter| match letter {
                'r' | 'R' => given.has("rR", "recursive"),
                'f' => given.has("f", "force"),
                _ => given.has(letter.encode_utf8(&mut [0; 4]), ""),
            }),
        };
        let operands =
            |arguments: &Arguments| arguments.operands.iter().map(|word| format!(" {}", word.text)).collect::<String>();
        let is_open = pattern.trim_end().ends_with('*');
        let rest = if is_open && !operands(&wanted).ends_with('*') { " *" } else { "" };
        (is_open || wanted.options().next().is_some())
            && wanted.options().all(is_given)
            && matches(&format!("_{}{rest}", operands(&wanted)), &format!("_{}", operands(&given)))
    }

    fn is_only_words(&self) -> bool {
        self.assignments.is_empty() && self.writes.is_empty() && !self.substitutes
    }

    fn adds_nothing(&self) -> bool {
        self.role == Role::Transparent && self.is_system_program() && self.is_only_words()
    }

    /// Whether `pattern` spells out each assignment, redirection and substitution, which a `*` never stands for.
    fn foreseen_by(&self, pattern: &str) -> bool {
        self.assignments.iter().all(|(name, _)| pattern.contains(&format!("{name}=")))
            && self.writes.len() <= pattern.matches('>').count()
            && (!self.substitutes || ["$(", "`", "<("].iter().any(|opening| pattern.contains(opening)))
    }

    fn full_text(&self) -> String {
        let assignments = self.assignments.iter().map(|(name, value)| format!("{name}={}", value.text));
        let words = self.words.iter().map(|word| word.text.clone());
        let writes = self.writes.iter().map(|file| format!("> {}", file.text));
        assignments.chain(words).chain(writes).collect::<Vec<_>>().join(" ")
    }

    /// `None` where the same text could mean something else next time.
    fn exact(&self) -> Option<String> {
        let text = self.full_text();
        let fixed = !self.substitutes && self.words.iter().chain(&self.writes).all(|word| word.is_literal());
        (fixed && !text.is_empty() && !text.contains(['*', '\n'])).then_some(text)
    }

    fn generalised(&self) -> Option<String> {
        let word = |index: usize| self.words.get(index).map_or("", |word| word.text.as_str());
        let is_script_name = |name: &str| name.starts_with(char::is_alphabetic) && !name.contains(['*', '$', ' ']);
        let kept = if listed(ONLY_READS, word(0)) || listed(ONE_PURPOSE, word(0)) {
            1
        } else if listed(WITH_SUBCOMMANDS, word(0)) && listed(ROUTINE, word(1)) {
            2
        } else if listed("npm pnpm yarn", word(0)) && word(1) == "run" && is_script_name(word(2)) {
            3
        } else {
            return None;
        };
        self.is_only_words().then(|| format!("{} *", join(&self.words[..kept])))
    }
}

/// `*` stands for any text, runs of blanks count as one, and a closing ` *` also matches no arguments.
fn matches(pattern: &str, text: &str) -> bool {
    let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (pattern, text) = (squeeze(pattern), squeeze(text));
    wildcard(&pattern, &text) || pattern.strip_suffix(" *").is_some_and(|start| wildcard(start, &text))
}

fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(text) = text.strip_prefix(first).and_then(|text| text.strip_suffix(last)) else { return false };
    middle.split('*').try_fold(text, |text, piece| text.split_once(piece).map(|(_, after)| after)).is_some()
}
