//! How tools and commands ask a person. Each front end implements [`Ui`]; dropping a future closes its dialog.

use crate::files::FileDiff;
use async_trait::async_trait;
use std::{path::PathBuf, process::Command, time::Duration};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub label: String,
    /// Shown dimly beside the label; typing searches both.
    pub description: String,
    /// Drawn before the label and not searched, such as the lines of a tree.
    pub prefix: String,
    /// Shown under the list while the choice is highlighted.
    pub preview: String,
    /// Bit `n` hides the choice in [`Select::views`]`[n]`.
    pub hidden_in: u32,
}

impl Choice {
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    pub fn described(label: impl Into<String>, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..Self::new(label) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Select {
    pub title: String,
    /// Markdown shown between the title and the choices.
    pub body: String,
    pub choices: Vec<Choice>,
    pub initial: usize,
    pub multiple: bool,
    /// Whether the choices are switches, which Space accepts too.
    pub switches: bool,
    /// Names of filters that Tab cycles through; the first is active at the start.
    pub views: Vec<String>,
    /// Further things to do with the highlighted choice, as a letter for Alt+letter and a name.
    pub actions: Vec<(char, String)>,
    /// For a list that changes while it is open.
    pub live: Option<Live>,
}

/// Gives the choices as they are now. They keep their places; new ones come last.
#[derive(Clone)]
pub struct Live(pub std::sync::Arc<dyn Fn() -> Vec<Choice> + Send + Sync>);

impl std::fmt::Debug for Live {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Live")
    }
}

impl Select {
    pub fn new(title: impl Into<String>, choices: impl IntoIterator<Item = Choice>) -> Self {
        Self { title: title.into(), choices: choices.into_iter().collect(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Indexes into [`Select::choices`].
    pub picked: Vec<usize>,
    /// The letter of one of [`Select::actions`], if that and not Enter closed the dialog.
    pub action: Option<char>,
}

#[derive(Clone, Debug, Default)]
pub struct Input {
    pub title: String,
    pub initial: String,
    /// A hint that is shown while nothing is typed.
    pub placeholder: String,
    /// Hide what is typed.
    pub secret: bool,
}

impl Input {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ApprovalRequest {
    pub call_id: String,
    pub tool: String,
    /// The command, or else the arguments in short.
    pub subject: String,
    /// Why this call needs approval when others do not.
    pub reason: Option<String>,
    pub diffs: Vec<FileDiff>,
    /// What "for this session" and "always" would cover. Without it only this one call can be allowed.
    pub scope: Option<String>,
    /// Whether the scope can be written to the settings, and so allowed always.
    pub can_be_saved: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Approval {
    Once,
    Session,
    Always,
    /// Carries the user's reason for the model, if they gave one.
    Deny(Option<String>),
    /// No to all that a yes for the session would cover.
    DenyForSession,
}

impl ApprovalRequest {
    /// The answers on offer, with their labels, the mildest "yes" first.
    pub fn answers(&self) -> Vec<(Approval, String)> {
        let mut answers = vec![(Approval::Once, "Allow once".to_owned())];
        if let Some(scope) = &self.scope {
            answers.push((Approval::Session, format!("Allow {scope} for this session")));
            answers.extend(self.can_be_saved.then(|| (Approval::Always, format!("Always allow {scope}"))));
        }
        answers.push((Approval::Deny(None), "No, and say why".to_owned()));
        answers
    }
}

/// How a command that ran in a terminal ended.
#[derive(Clone, Debug, Default)]
pub struct TerminalRun {
    /// What it printed, escape sequences included.
    pub output: Vec<u8>,
    /// `None` if a signal ended it.
    pub exit_code: Option<i32>,
}

/// A command for a terminal that the front end owns.
#[derive(Clone, Debug, Default)]
pub struct TerminalCommand {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    /// Variables to set over omp's own, or with `None` to remove.
    pub env: Vec<(String, Option<String>)>,
}

impl TerminalCommand {
    pub fn to_command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).current_dir(&self.cwd);
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

#[async_trait]
pub trait Ui: Send + Sync {
    /// Whether anyone can answer. If not, every question is answered with `None` at once.
    fn is_interactive(&self) -> bool {
        true
    }

    /// `None` means that the person left the dialog.
    async fn select(&self, select: Select) -> Option<Selection>;

    async fn input(&self, input: Input) -> Option<String>;

    async fn approve(&self, request: ApprovalRequest) -> Approval {
        let answers = request.answers();
        let mut title = format!("Allow {}?\n{}", request.tool, request.subject);
        title.extend(request.reason.iter().map(|reason| format!("\n{reason}")));
        title.extend(request.diffs.iter().map(|diff| format!("\n{}", diff.unified())));
        let picked = self.pick(Select::new(title, answers.iter().map(|(_, label)| Choice::new(label)))).await;
        match picked.map(|index| answers[index].0.clone()) {
            Some(Approval::Deny(_)) => {
                Approval::Deny(self.input(Input::new("What should the agent do instead?")).await)
            }
            answer => answer.unwrap_or(Approval::Deny(None)),
        }
    }

    /// Puts text into the composer, if there is one.
    fn set_draft(&self, _text: &str) {}

    /// Runs a command in a terminal that the person can type into. `None` if the front end has none.
    async fn run_in_terminal(&self, _command: TerminalCommand) -> Option<anyhow::Result<TerminalRun>> {
        None
    }

    /// Runs a call's command in an editor's terminal, where the user watches it. `None` if the front end has none.
    async fn run_in_editor(
        &self,
        _call_id: &str,
        _command: TerminalCommand,
        _timeout: Duration,
        _cancel: &CancellationToken,
    ) -> Option<anyhow::Result<TerminalRun>> {
        None
    }

    /// The index of the one choice picked.
    async fn pick(&self, select: Select) -> Option<usize> {
        self.select(select).await?.picked.first().copied()
    }

    async fn confirm(&self, title: &str, body: &str) -> bool {
        let select = Select { body: body.to_owned(), ..Select::new(title, ["Yes", "No"].map(Choice::new)) };
        self.pick(select).await == Some(0)
    }
}

/// The front end of a run with nobody to ask.
pub struct Headless;

#[async_trait]
impl Ui for Headless {
    fn is_interactive(&self) -> bool {
        false
    }

    async fn select(&self, _: Select) -> Option<Selection> {
        None
    }

    async fn input(&self, _: Input) -> Option<String> {
        None
    }
}
