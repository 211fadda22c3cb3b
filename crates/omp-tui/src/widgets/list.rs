//! A scrolling list with one selected row, under both the picker and completion.

use std::collections::BTreeSet;

use crate::keys::Action;
use crate::{Layout, Line, Style, Token};

const PAGE: usize = 10;

#[derive(Clone, Debug, Default)]
pub struct Item {
    pub label: String,
    /// Shown dimly beside the label.
    pub description: String,
    /// Drawn before the label but not searched, such as the branches of a tree.
    pub prefix: String,
    /// Shown under a picker while the item is selected.
    pub preview: String,
    /// Bit `n` hides the item in view `n` of a picker.
    pub hidden_in: u32,
}

impl Item {
    pub fn new(label: impl Into<String>, description: impl Into<String>) -> Self {
        Self { label: label.into(), description: description.into(), ..Self::default() }
    }
}

#[derive(Default)]
pub struct List {
    pub(super) items: Vec<Item>,
    /// The indexes of the items that are offered, in order.
    pub(super) shown: Vec<usize>,
    /// A place in `shown`.
    pub(super) position: usize,
    /// The ticked items, if several can be chosen.
    pub(super) ticked: Option<BTreeSet<usize>>,
    /// Prefixes only make sense while the items keep their order.
    pub(super) reordered: bool,
    top: usize,
}

impl List {
    pub fn new(items: Vec<Item>) -> Self {
        Self { shown: (0..items.len()).collect(), items, ..Self::default() }
    }

    /// The index of the selected item.
    pub fn selected(&self) -> Option<usize> {
        self.shown.get(self.position).copied()
    }

    /// Moves the selection. Returns false if the action is not a movement.
    pub fn navigate(&mut self, action: Action) -> bool {
        let count = self.shown.len().max(1);
        self.position = match action {
            Action::Previous => (self.position + count - 1) % count,
            Action::Next => (self.position + 1) % count,
            Action::PreviousPage => self.position.saturating_sub(PAGE),
            Action::NextPage => (self.position + PAGE).min(count - 1),
            _ => return false,
        };
        true
    }

    /// Also tells whether the selected item was cut short.
    pub fn render(&mut self, max_rows: usize, layout: Layout) -> (Vec<Line>, bool) {
        let rows = max_rows.max(1).min(self.shown.len());
        self.top = self.top.max((self.position + 1).saturating_sub(rows)).min(self.position);
        self.top = self.top.min(self.shown.len() - rows);
        let visible = &self.shown[self.top..self.top + rows];
        let described = visible.iter().filter(|&&index| !self.items[index].description.is_empty());
        let column = described.map(|&index| self.label(index, layout).width()).max().unwrap_or(0);
        let mut cut = false;
        let lines = visible.iter().map(|&index| {
            let (mut line, description) = (self.label(index, layout), &self.items[index].description);
            if self.selected() == Some(index) {
                cut = line.width().max(column) + crate::text::width(description) + 2 > layout.width;
            }
            if !description.is_empty() {
                // A long label gives way, so that some of the description is always there.
                let room = layout.width.saturating_sub(crate::text::width(description) + 2).max(layout.width * 2 / 3);
                line = line.clip(room, &layout.symbols.ellipsis).pad(column.min(room));
                line.push(&format!("  {description}"), Token::Muted);
            }
            if self.selected() != Some(index) {
                return layout.clip(line);
            }

            layout.clip(line).on(Token::SelectedBg)
        });
        (lines.collect(), cut)
    }

    fn label(&self, index: usize, layout: Layout) -> Line {
        let (symbols, item) = (layout.symbols, &self.items[index]);
        let selected = self.selected() == Some(index);
        let mut line = Line::new(if selected { &symbols.cursor } else { "" }, Token::Accent).pad(2);
        match self.ticked.as_ref().map(|ticked| ticked.contains(&index)) {
            Some(true) => line.push(&format!("{} ", symbols.checked), Token::Success),
            Some(false) => line.push(&format!("{} ", symbols.unchecked), Token::Dim),
            None => {}
        }
        if !self.reordered {
            line.push(&item.prefix, Token::Dim);
        }
        line.with(&item.label, if selected { Style::from(Token::Accent).bold() } else { Token::Text.into() })
    }
}
