//! A command line, flattened to the steps that matter for judging it.

/// A parsed command line: every simple command in it, however it is nested or wrapped.
#[derive(Clone, Debug)]
pub struct Script {
    pub(crate) text: String,
    pub(crate) steps: Vec<Step>,
    /// Some of it was not understood, so it is never allowed by a pattern or taken as read-only.
    pub(crate) uncertain: bool,
}

impl Script {
    pub(crate) fn commands(&self) -> impl Iterator<Item = &Command> {
        self.steps.iter().filter_map(|step| if let Step::Run(command) = step { Some(command) } else { None })
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Run(Command),
    Set(String, Word),
    Enter,
    Leave(Scope),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Scope {
    /// Its variables and working folder end with it.
    Subshell,
    /// It may or may not run.
    Branch,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Command {
    pub assignments: Vec<(String, Word)>,
    pub words: Vec<Word>,
    /// The files that its output is redirected to.
    pub writes: Vec<Word>,
    /// Whether it holds a command or process substitution.
    pub substitutes: bool,
    /// Whether `&&` or `||` follows it.
    pub checked: bool,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Role {
    #[default]
    Plain,
    /// Runs another command and adds nothing that matters, like `timeout`.
    Transparent,
    /// Runs another command in a way that matters, like `sudo`.
    Wrapper,
}

impl Command {
    /// The program's name without its folder; empty for a bare assignment or redirection.
    pub fn name(&self) -> &str {
        self.words.first().map_or("", |word| base_name(&word.text))
    }

    pub fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    /// Whether the name means the system's program, and not one that lies in the project.
    pub fn is_system_program(&self) -> bool {
        let folder = self.words.first().and_then(|word| word.text.strip_suffix(self.name()));
        matches!(folder, Some("" | "/bin/" | "/usr/bin/"))
    }
}

pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Word {
    /// Without quotes, and with expansions as they were typed.
    pub text: String,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug)]
pub(crate) enum Part {
    Text(String),
    Variable { name: String, default: Option<Word>, split: bool },
    RepositoryRoot,
    OneOf(Vec<Word>),
    Unknown,
}

impl Part {
    pub fn variable(name: &str) -> Self {
        Self::Variable { name: name.to_owned(), default: None, split: false }
    }
}

impl Word {
    pub fn new(text: &str, part: Part) -> Self {
        Self { text: text.to_owned(), parts: vec![part] }
    }

    pub fn literal(text: &str) -> Self {
        Self::new(text, Part::Text(text.to_owned()))
    }

    pub fn unknown() -> Self {
        Self::new("{}", Part::Unknown)
    }

    pub fn is_literal(&self) -> bool {
        self.parts.iter().all(|part| matches!(part, Part::Text(_)))
    }

    /// The word after its first `bytes` bytes, which must be plain text for the rest to be known.
    pub fn after(&self, bytes: usize) -> Self {
        let mut parts = self.parts.clone();
        match parts.first_mut() {
            Some(Part::Text(text)) if text.is_char_boundary(bytes) => *text = text.split_off(bytes),
            _ => parts = vec![Part::Unknown],
        }
        Self { text: self.text.get(bytes..).unwrap_or_default().to_owned(), parts }
    }
}

pub(crate) fn join(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// Whether `name` is among the space-separated `names`.
pub(crate) fn listed(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|candidate| candidate == name)
}
