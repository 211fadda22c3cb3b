//! What the agent is doing, and whether the user is watching.

use super::card::clock;
use omp_tui::{Layout, Line, Token};
use std::time::{Duration, Instant};

const SPINNER_STEP: Duration = Duration::from_millis(120);
/// After this long the user has probably turned to something else.
const LONG_TURN: Duration = Duration::from_secs(10);

#[derive(Default, PartialEq)]
pub enum Phase {
    #[default]
    Working,
    Thinking,
    Writing,
    /// The model is writing a call of this tool, and has got this many bytes far.
    Calling(String, usize),
    Compacting,
    Retrying {
        attempt: u32,
        of: u32,
        at: Instant,
    },
}

#[derive(Default)]
pub struct Activity {
    pub phase: Phase,
    /// What an extension has put in the place of "Working".
    pub message: Option<String>,
    /// Since when something has been going on.
    pub since: Option<Instant>,
    pub interrupted: bool,
    /// Whether the last run failed.
    pub failed: bool,
    /// `None` if the terminal has not said.
    pub focused: Option<bool>,
    pub last_key: Option<Instant>,
}

impl Activity {
    pub fn is_streaming(&self) -> bool {
        matches!(self.phase, Phase::Thinking | Phase::Writing | Phase::Calling(..))
    }

    pub fn deserves_notification(&self) -> bool {
        let long_ago = |time: Instant| time.elapsed() >= LONG_TURN;
        self.since.is_some_and(long_ago) && self.last_key.is_none_or(long_ago) && self.focused != Some(true)
    }

    /// The row with the spinner, and when it next changes.
    pub fn row(&self, stop_hint: Option<String>, layout: Layout) -> Option<(Line, Instant)> {
        let since = self.since?;
        let step = (since.elapsed().as_millis() / SPINNER_STEP.as_millis()) as u32;
        let label = match &self.phase {
            _ if self.interrupted => "Stopping".to_owned(),
            Phase::Working | Phase::Writing => self.message.as_deref().unwrap_or("Working").to_owned(),
            Phase::Thinking => self.message.as_deref().unwrap_or("Thinking").to_owned(),
            Phase::Calling(tool, ..1000) => format!("Preparing {tool}"),
            Phase::Calling(tool, bytes) => format!("Preparing {tool} ({} KB)", bytes / 1000),
            Phase::Compacting => "Summarising the conversation".to_owned(),
            Phase::Retrying { attempt, of, at } => match at.checked_duration_since(Instant::now()) {
                Some(wait) => format!("Retry {attempt} of {of} in {}", clock(wait + Duration::from_secs(1))),
                None => format!("Retry {attempt} of {of}"),
            },
        };
        let details: Vec<_> = [clock(since.elapsed())].into_iter().chain(stop_hint).collect();
        let row = Line::new(layout.symbols.spinner(step as usize), Token::Accent)
            .with(format!(" {label}  "), Token::Muted)
            .with(details.join(&layout.symbols.separator()), Token::Dim);
        Some((layout.clip(row), since + SPINNER_STEP * (step + 1)))
    }
}
