//! The todo list, as the `todo` tool reports it.

use omp_tools::todo::{self, Status, Task};
use omp_tui::{Layout, Line, Style, Token};
use serde_json::Value;

pub struct List(Vec<Task>);

impl List {
    /// The list in the details of the tool's result.
    pub fn of(details: &Value) -> Self {
        Self(todo::phases(details).into_iter().flat_map(|phase| phase.tasks).collect())
    }

    pub fn is_done(&self) -> bool {
        self.0.iter().all(|task| task.status.is_closed())
    }

    pub fn progress(&self) -> String {
        format!("{} of {} done", self.0.iter().filter(|task| task.status.is_closed()).count(), self.0.len())
    }

    /// At most `max` rows, from the last closed task on.
    pub fn rows(&self, max: usize, layout: Layout) -> Vec<Line> {
        let first_open = self.0.iter().position(|task| !task.status.is_closed()).unwrap_or(0);
        let skipped = first_open.saturating_sub(1).min(self.0.len().saturating_sub(max));
        let symbols = layout.symbols;
        let row = |task: &Task| {
            let (mark, colour, style) = match task.status {
                Status::Completed => (&symbols.checked, Token::Success, Token::Dim.into()),
                Status::Abandoned => (&symbols.unchecked, Token::Dim, Style::from(Token::Dim).strike()),
                Status::InProgress => (&symbols.unchecked, Token::Accent, Style::from(Token::Text).bold()),
                Status::Blocked => (&symbols.warning, Token::Warning, Token::Muted.into()),
                Status::Pending => (&symbols.unchecked, Token::Dim, Token::Muted.into()),
            };
            layout.clip(Line::new(format!("  {mark} "), colour).with(&task.content, style))
        };
        self.0.iter().skip(skipped).take(max).map(row).collect()
    }
}
