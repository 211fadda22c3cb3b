//! The line under the composer.

use super::{git, todos};
use omp_agent::{Delivery, Prompt, tokens};
use omp_core::{Config, ThinkingLevel, settings};
use omp_tui::{Layout, Line, Symbols, Token};

/// When room is short, segments go in this order.
const LEAST_NEEDED: [&str; 7] = ["token_total", "session_name", "cache_hit", "path", "git", "cost", "context_pct"];

/// What frames show of the session and the project, kept here so that a frame need not ask for it.
#[derive(Default)]
pub struct Status {
    pub session: Option<omp_agent::Status>,
    pub queued: Vec<(Delivery, Prompt)>,
    pub todos: Option<todos::List>,
    /// What this run has spent, subagents and side requests included.
    pub spent: f64,
    /// What has to be added to `spent` to get the cost of this conversation.
    pub cost_before: Option<f64>,
    /// The window's title, if an extension has set one.
    pub given_title: Option<String>,
    pub branch: Option<String>,
    pub changed_paths: usize,
    pub checking_git: bool,
    /// The names of the segments on the left and on the right.
    pub segments: [Vec<String>; 2],
    path: String,
}

pub fn segments(settings: &settings::Settings) -> [Vec<String>; 2] {
    let sides = match settings.get(&settings::STATUS_LINE_PRESET).as_str() {
        "custom" => return [&settings::STATUS_LINE_LEFT, &settings::STATUS_LINE_RIGHT].map(|side| settings.get(side)),
        "minimal" => ["model mode", "context_pct"],
        "compact" => ["model mode git", "context_pct cost"],
        "full" | "nerd" => ["model mode path git", "session_name token_total context_pct cache_hit cost"],
        _ => ["model mode path git", "context_pct cache_hit cost"],
    };
    sides.map(|side| side.split(' ').map(str::to_owned).collect())
}

fn thinking_colour(level: ThinkingLevel) -> Token {
    use Token::*;
    [ThinkingOff, ThinkingMinimal, ThinkingLow, ThinkingMedium, ThinkingHigh, ThinkingXhigh, ThinkingMax]
        [level as usize]
}

impl Status {
    pub fn new(config: &Config) -> Self {
        let (path, branch) = (config.paths.shorten(&config.cwd), git::branch(&config.cwd));
        Self { path, branch, segments: segments(&config.settings), ..Self::default() }
    }

    pub fn window_title(&self) -> String {
        let title = self.session.as_ref().map(|session| session.title.as_ref().unwrap_or(&self.path));
        self.given_title.clone().or(title.map(|title| format!("omp: {title}"))).unwrap_or_default()
    }

    pub fn render(&self, layout: Layout) -> Line {
        let separator = Line::new(layout.symbols.separator(), Token::StatusLineSep);
        let side = |names: &[String], left_out: &[&str]| {
            let wanted = names.iter().filter(|name| !left_out.contains(&name.as_str()));
            let parts = wanted.filter_map(|name| self.segment(name, layout));
            parts.reduce(|line, part| line.then(separator.clone()).then(part)).unwrap_or_default()
        };
        let mut dropped = 0;
        loop {
            let [left, right] = self.segments.each_ref().map(|names| side(names, &LEAST_NEEDED[..dropped]));
            let left = Line::blanks(2).then(left);
            if left.width() + 2 + right.width() < layout.width || dropped == LEAST_NEEDED.len() {
                return layout.clip(left.pad(layout.width.saturating_sub(right.width() + 1)).then(right));
            }
            dropped += 1;
        }
    }

    fn segment(&self, name: &str, layout: Layout) -> Option<Line> {
        let Symbols { model_icon, folder_icon, branch_icon, .. } = layout.symbols;
        let labelled = |icon: &str, text: &str, colour| Line::new(format!("{icon} {text}").trim_start(), colour);
        let session = self.session.as_ref()?;
        let (usage, model) = (&session.usage, session.model.as_ref());
        let cost = usage.cost.total.max(self.cost_before.unwrap_or(0.0) + self.spent);
        Some(match name {
            "model" => match model.map(|model| labelled(model_icon, &model.selector(), Token::StatusLineModel)) {
                None => return None,
                Some(name) if session.thinking == ThinkingLevel::Off => name,
                Some(name) => name.with(format!(" {}", session.thinking), thinking_colour(session.thinking)),
            },
            "mode" if !session.badges.is_empty() => {
                Line::new(session.badges.join(&layout.symbols.separator()), Token::Accent)
            }
            "path" => labelled(folder_icon, &self.short_path(layout), Token::StatusLinePath),
            "git" => match self.changed_paths {
                0 => labelled(branch_icon, self.branch.as_ref()?, Token::StatusLineGitClean),
                count => {
                    labelled(branch_icon, &format!("{} *{count}", self.branch.as_ref()?), Token::StatusLineGitDirty)
                }
            },
            "session_name" => Line::new(session.title.as_ref()?, Token::Muted).clip(30, &layout.symbols.ellipsis),
            "context_pct" => {
                let window = model?.context_window;
                let percent = (session.context_tokens * 100).checked_div(window)?;
                let colour = match percent {
                    90.. => Token::Error,
                    70.. => Token::Warning,
                    _ => Token::StatusLineContext,
                };
                Line::new(format!("{percent}% of {}", tokens::short(window)), colour)
            }
            "token_total" => Line::new(format!("{} tokens", tokens::short(usage.total_tokens)), Token::StatusLineSpend),
            "cache_hit" if usage.prompt() > 0 => {
                Line::new(format!("{:.0}% cached", usage.cache_rate() * 100.0), Token::StatusLineSpend)
            }
            "cost" if cost > 0.0 => Line::new(format!("${cost:.2}"), Token::StatusLineCost),
            _ => return None,
        })
    }

    /// The path, or only its last part if it would take more than a third of the line.
    fn short_path(&self, layout: Layout) -> String {
        match self.path.rsplit_once('/') {
            Some((_, name)) if omp_tui::text::width(&self.path) > layout.width / 3 => name.to_owned(),
            _ => self.path.clone(),
        }
    }
}
