//! The one dialog for choosing: typing filters, Enter accepts, Esc leaves.

use super::{Editor, Item, List, Outcome, fuzzy, heading, hints};
use crate::keys::{Action, Key, Keymap, Scope};
use crate::{Break, Frame, Layout, Line, Token};

const MAX_ROWS: usize = 12;
const PREVIEW_ROWS: usize = 6;
/// A list this short shows no filter until something is typed.
const SHORT_LIST: usize = 6;

pub struct Picker {
    title: String,
    list: List,
    query: Editor,
    views: Vec<String>,
    view: usize,
    /// Hints for keys that the caller handles.
    pub extra_hints: Vec<String>,
    pub accepts_toggle: bool,
}

impl Picker {
    pub fn new(title: impl Into<String>, items: Vec<Item>) -> Self {
        Self {
            title: title.into(),
            list: List::new(items),
            query: Editor::default(),
            views: Vec::new(),
            view: 0,
            extra_hints: Vec::new(),
            accepts_toggle: false,
        }
    }

    /// Lets several items be chosen, starting with those in `ticked`.
    pub fn multiple(mut self, ticked: impl IntoIterator<Item = usize>) -> Self {
        self.list.ticked = Some(ticked.into_iter().collect());
        self
    }

    /// Names the views of [`Item::hidden_in`]. The picker starts in the first; a key goes through the others.
    pub fn with_views(mut self, views: Vec<String>) -> Self {
        self.views = views;
        self.filter();
        self
    }

    /// Selects the item with this index, or the nearest one before it that is shown.
    pub fn starting_at(mut self, index: usize) -> Self {
        self.select(index);
        self
    }

    pub fn selected(&self) -> Option<usize> {
        self.list.selected()
    }

    /// Swaps the items for newer ones in the same places. The filter and the selection stay.
    pub fn set_items(&mut self, items: Vec<Item>) {
        let selected = self.selected();
        self.list.items = items;
        self.filter();
        self.select(selected.unwrap_or(0));
    }

    pub fn paste(&mut self, text: &str) {
        self.query.insert(&text.replace('\n', " "));
        self.filter();
    }

    /// Once the dialog ends, returns the indexes of the chosen items.
    pub fn key(&mut self, key: Key, keymap: &Keymap) -> Option<Outcome<Vec<usize>>> {
        let selected = self.selected();
        match (keymap.action(key, Scope::List), &mut self.list.ticked) {
            (Some(Action::Cancel), _) => return Some(Outcome::Cancelled),
            (Some(Action::Confirm), Some(ticked)) if !ticked.is_empty() => {
                return Some(Outcome::Accepted(ticked.iter().copied().collect()));
            }
            (Some(Action::Confirm), _) => return Some(Outcome::Accepted(vec![selected?])),
            (Some(Action::Toggle), None) if self.accepts_toggle => return Some(Outcome::Accepted(vec![selected?])),
            (Some(Action::Toggle), Some(ticked)) => {
                if !ticked.remove(&selected?) {
                    ticked.insert(selected?);
                }
            }
            (Some(Action::NextView), _) if self.views.len() > 1 => {
                self.view = (self.view + 1) % self.views.len();
                self.filter();
                self.select(selected?);
            }
            (Some(action @ (Action::Previous | Action::Next | Action::PreviousPage | Action::NextPage)), _) => {
                self.list.navigate(action);
            }
            _ => {
                let before = self.query.text().to_owned();
                if self.query.key(key, keymap) && self.query.text() != before {
                    self.filter();
                }
            }
        }
        None
    }

    fn select(&mut self, index: usize) {
        let earlier = self.list.shown.iter().enumerate().filter(|&(_, &shown)| shown <= index);
        self.list.position = earlier.max_by_key(|&(_, &shown)| shown).map_or(0, |(position, _)| position);
    }

    /// Items that match by their label come first, then those that hold every word somewhere.
    fn filter(&mut self) {
        let (items, query) = (&self.list.items, self.query.text().to_lowercase());
        let mut shown = fuzzy::rank(&query, &items.iter().map(|item| item.label.as_str()).collect::<Vec<_>>());
        let mut by_label = vec![false; items.len()];
        shown.iter().for_each(|&index| by_label[index] = true);
        let described = |item: &Item| {
            let text = format!("{} {}", item.label, item.description).to_lowercase();
            query.split_whitespace().all(|word| text.contains(word))
        };
        let rest = (0..items.len()).filter(|&index| !by_label[index] && !items[index].description.is_empty());
        shown.extend(rest.filter(|&index| described(&items[index])));
        shown.retain(|&index| (items[index].hidden_in >> self.view) & 1 == 0);
        (self.list.shown, self.list.position, self.list.reordered) = (shown, 0, !query.is_empty());
    }

    /// `body` goes between the title and the items.
    pub fn render(&mut self, body: &[Line], layout: Layout, height: usize, keymap: &Keymap) -> Frame {
        let mut frame = Frame { rows: heading(&self.title, layout), cursor: None };
        frame.rows.extend_from_slice(body);
        let long = self.list.items.len() > SHORT_LIST;
        if long || !self.query.text().is_empty() {
            frame.append(self.query.render(Line::blanks(2), "Type to filter", layout.width, 1));
            frame.cursor.take_if(|_| self.query.text().is_empty());
        }

        let room = height.saturating_sub(frame.rows.len() + 2);
        let preview_rows = PREVIEW_ROWS.min(room / 3);
        let (rows, cut) = self.list.render((room - preview_rows).min(MAX_ROWS), layout);
        if rows.is_empty() {
            frame.rows.push(Line::new("  No match", Token::Muted));
        }
        frame.rows.extend(rows);
        if let Some(item) = self.selected().map(|index| &self.list.items[index]) {
            let in_full = format!("{}\n{}", item.label, item.description);
            let text = if item.preview.is_empty() && cut { &in_full } else { &item.preview };
            let text = &text[..text.floor_char_boundary(4 * layout.width * PREVIEW_ROWS)];
            let lead = Line::new(format!("  {} ", layout.symbols.vertical), Token::BorderMuted);
            let preview = Line::paragraphs(text, Token::Muted, layout.narrower(4).width, Break::Words);
            frame.rows.extend(preview.into_iter().take(preview_rows).map(|row| lead.clone().then(row)));
        }
        let view = self.views.get(self.view).filter(|_| self.views.len() > 1);
        let count = self.list.shown.len();
        let keys = [
            long.then(|| format!("{}/{count}", count.min(self.list.position + 1))),
            self.list.ticked.as_ref().and(keymap.hint(Action::Toggle, "to tick")),
            view.and_then(|view| keymap.hint(Action::NextView, &format!("for views ({view})"))),
            keymap.hint(Action::Confirm, "to choose"),
            keymap.hint(Action::Cancel, "to leave"),
        ];
        frame.rows.push(hints(keys.into_iter().chain(self.extra_hints.iter().cloned().map(Some)), layout));
        frame
    }
}
