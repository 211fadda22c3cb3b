//! The editor's text as rows on the screen.

use std::ops::Range;

use super::editor::{Editor, Streak};
use crate::text::{fitting, is_active, row_ranges, width};
use crate::{Break, Frame, Line, Style, Token};

impl Editor {
    /// At most `max_rows` around the cursor, behind `lead` and `cells` wide in all.
    pub fn render(&mut self, lead: Line, placeholder: &str, cells: usize, max_rows: usize) -> Frame {
        let indent = lead.width();
        // One cell stays free for the cursor after a full row.
        let room = cells.saturating_sub(indent + 1).max(1);
        self.width = Some(room);
        if self.text.is_empty() {
            let row = lead.with(placeholder, Token::Dim).clip(cells, "");
            return Frame { rows: vec![row], cursor: Some((0, indent)) };
        }
        let (shown, rows, (row, column)) = self.lay_out();
        let mut chips: Vec<_> = self.chip_ranges().collect();
        chips.sort_by_key(|chip| chip.start);
        let max_rows = max_rows.max(1);
        let first = row.saturating_sub(max_rows / 2).min(rows.len().saturating_sub(max_rows));
        let visible = rows.into_iter().enumerate().skip(first).take(max_rows).map(|(index, range)| {
            let lead = if index == 0 { lead.clone() } else { Line::blanks(indent) };
            lead.then(with_chips(&shown, range, &chips)).clip(cells, "")
        });
        Frame { rows: visible.collect(), cursor: Some((row - first, indent + column.min(room))) }
    }

    /// The text as it is shown, byte for byte in step with the real one; its rows; and the cursor's row and column.
    fn lay_out(&self) -> (String, Vec<Range<usize>>, (usize, usize)) {
        let mut shown = String::with_capacity(self.text.len());
        for c in self.text.chars() {
            match c {
                _ if self.masked => shown.push_str(&"*".repeat(c.len_utf8())),
                '\t' => shown.push(' '),
                c if c != '\n' && is_active(c) => shown.push_str(&"?".repeat(c.len_utf8())),
                c => shown.push(c),
            }
        }
        let (mut rows, mut start) = (Vec::new(), 0);
        for line in shown.split('\n') {
            let wrapped = row_ranges(line, self.width.unwrap_or(usize::MAX), Break::Words);
            rows.extend(wrapped.into_iter().map(|row| start + row.start..start + row.end));
            start += line.len() + 1;
        }
        let row = rows.partition_point(|row| row.start <= self.cursor) - 1;
        let column = width(&shown[rows[row].start..self.cursor]);
        (shown, rows, (row, column))
    }

    /// Returns false if there is no row in that direction.
    pub(super) fn move_rows(&mut self, count: isize, streak: Streak) -> bool {
        let (shown, rows, (row, column)) = self.lay_out();
        let target = row.saturating_add_signed(count).min(rows.len() - 1);
        if target == row {
            return false;
        }
        let column = if let Streak::Vertical(aim) = streak { aim } else { column };
        let text = &shown[rows[target].clone()];
        // The end of a wrapped row is the start of the next, so stop short of it.
        let wraps = rows.get(target + 1).is_some_and(|next| next.start == rows[target].end);
        let reach = if wraps { column.min(width(text).saturating_sub(1)) } else { column };
        self.cursor = self.outside_chips(self.text.floor_char_boundary(rows[target].start + fitting(text, reach)));
        self.streak = Streak::Vertical(column);
        true
    }
}

fn with_chips(shown: &str, row: Range<usize>, chips: &[Range<usize>]) -> Line {
    let (mut line, mut at) = (Line::default(), row.start);
    for chip in chips {
        let (start, end) = (chip.start.clamp(at, row.end), chip.end.clamp(at, row.end));
        line.push(&shown[at..start], Token::Text);
        line.push(&shown[start..end], Style::from(Token::Accent).on(Token::SelectedBg));
        at = end;
    }
    line.with(&shown[at..row.end], Token::Text)
}
