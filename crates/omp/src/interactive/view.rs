//! The live region, from top to bottom: what is under way, what waits, the composer or a dialog, the status.

use super::App;
use super::dialog::Dialog;
use omp_agent::Delivery;
use omp_core::{surface::Place, text};
use omp_tui::keys::Action;
use omp_tui::{Frame, Line, Style, Token, widgets};
use std::time::{Duration, Instant};

/// A question waits for a pause in typing, so that keys meant for the draft do not answer it.
const TYPING_PAUSE: Duration = Duration::from_millis(800);
const TODO_ROWS: usize = 6;
const QUEUED_ROWS: usize = 4;

impl App {
    /// Until when typing keeps dialogs away, if it does.
    fn typing_until(&self) -> Option<Instant> {
        let until = self.typed_at.filter(|_| !self.composer.is_empty())? + TYPING_PAUSE;
        (until > Instant::now()).then_some(until)
    }

    /// The dialog that has the keyboard.
    pub fn shown_dialog(&mut self) -> Option<&mut Dialog> {
        self.dialogs.retain(|dialog| !dialog.is_abandoned());
        if self.typing_until().is_some() { None } else { self.dialogs.first_mut() }
    }

    /// Whether an extension's component has the keyboard, unless a dialog has.
    pub fn modal_has_keys(&self) -> bool {
        self.panels.has_modal() && self.typing_until().is_none()
    }

    pub fn draw(&mut self) {
        self.publish_draft();
        self.status.spent = self.session.budget().spent().cost.total;
        if std::mem::take(&mut self.status_stale) {
            self.refresh_status();
        }
        let busy = self.session.is_busy() || self.transcript.has_running_calls();
        self.activity.since = busy.then(|| self.activity.since.unwrap_or_else(Instant::now));
        self.activity.interrupted &= busy;
        self.flash.take_if(|(_, until)| *until <= Instant::now());
        let runs_program = matches!(self.shown_dialog(), Some(Dialog::Program(_)));
        self.terminal.pass_through(runs_program);

        let height = self.transcript.screen.size().rows;
        let (mut frame, bottom) =
            (Frame::default(), self.dialog_frame(height).unwrap_or_else(|| self.composer_frame(height)));
        frame.rows = self.transcript.live(height.saturating_sub(bottom.rows.len() + 1));
        frame.rows.push(Line::default());
        frame.append(bottom);
        let bytes = self.transcript.screen.draw(frame);
        self.terminal.write(bytes);

        let changes = [
            self.flash.as_ref().map(|(_, until)| *until),
            self.typing_until().filter(|_| !self.dialogs.is_empty() || self.panels.has_modal()),
            self.shown_dialog().and_then(|dialog| dialog.refresh_due()),
        ];
        changes.into_iter().flatten().for_each(|time| self.draw_by(time));
    }

    fn dialog_frame(&mut self, height: usize) -> Option<Frame> {
        if self.shown_dialog().is_none() {
            return self.panels.modal(height, self.transcript.layout()).filter(|_| self.modal_has_keys());
        }
        let mut overflow = Vec::new();
        let frame =
            self.dialogs[0].render(self.transcript.layout(), height.saturating_sub(2), &self.keymap, &mut overflow);
        self.transcript.block(overflow);
        Some(frame)
    }

    fn composer_frame(&mut self, height: usize) -> Frame {
        let layout = self.transcript.layout();
        let spinner = self.activity.row(self.keymap.hint(Action::Interrupt, "to stop"), layout);
        let mut frame = Frame { rows: spinner.iter().map(|(row, _)| row.clone()).collect(), cursor: None };
        let open_todos = self.status.todos.iter().filter(|list| !list.is_done());
        frame.rows.extend(open_todos.flat_map(|list| list.rows(TODO_ROWS.min(height / 5), layout)));
        frame.rows.extend((frame.rows.len() > 1 && !self.status.queued.is_empty()).then(Line::default));
        frame.rows.extend(self.queued_rows());
        frame.rows.extend((!frame.rows.is_empty()).then(Line::default));
        frame.rows.extend(self.panels.rows(Place::AboveEditor, height / 2, layout));

        let hints = match spinner {
            Some(_) => vec![self.keymap.hint(Action::Submit, "steers"), self.keymap.hint(Action::FollowUp, "queues")],
            None => ["Ask anything", "/ commands", "@ files", "! shell"].map(|hint| Some(hint.to_owned())).into(),
        };
        let placeholder = widgets::hints(hints, layout.narrower(4)).plain().trim_start().to_owned();
        let (mut draft, completions) = self.composer.render(&self.transcript.look, &placeholder, layout, height);
        // While frames keep coming, the terminal's cursor is safest at the top of the region, so a drawn one stands in
        // for it unless the user is typing.
        if spinner.is_some()
            && self.typing_until().is_none()
            && let Some((row, column)) = draft.cursor.take()
        {
            draft.rows[row] = draft.rows[row].with_cursor_at(column);
        }
        frame.append(draft);
        frame.rows.extend(self.dictation_row());
        frame.rows.extend(self.panels.rows(Place::BelowEditor, height / 4, layout));
        match &self.flash {
            _ if !completions.is_empty() => frame.rows.extend(completions),
            Some((message, _)) => frame.rows.push(layout.clip(Line::blanks(2).with(message, Token::Accent))),
            None => frame.rows.push(self.status.render(layout)),
        }
        if let Some((_, next_step)) = spinner {
            self.draw_by(next_step);
        }
        frame
    }

    fn queued_rows(&self) -> Vec<Line> {
        let (layout, queued) = (self.transcript.layout(), &self.status.queued);
        let rows = queued.iter().take(QUEUED_ROWS).map(|(delivery, prompt)| {
            let label = if *delivery == Delivery::Steer { "  Steer: " } else { "  Next: " };
            let text = text::one_line(text::head(&prompt.text, 1000), layout.width);
            Line::new(label, Token::Dim).with(text, Style::from(Token::Muted).italic())
        });
        let purpose = format!("takes back {}", text::count(queued.len(), "message"));
        let hint = self.keymap.hint(Action::Dequeue, &purpose).filter(|_| !queued.is_empty());
        rows.chain(hint.map(|hint| Line::blanks(2).with(hint, Token::Dim))).map(|row| layout.clip(row)).collect()
    }
}
