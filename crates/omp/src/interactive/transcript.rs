//! The conversation as rows: what is finished goes to the screen's scrollback, what is under way stays live.

use super::card::{Card, OWN_CODE, OWN_COMMAND, OwnRows};
use super::look::Look;

use base64::{Engine, prelude::BASE64_STANDARD};
use omp_core::message::{Execution, text_of};
use omp_core::{AssistantMessage, Content, Level, Message, StreamEvent, ToolOutput, text};
use omp_tui::markdown::Markdown;
use omp_tui::terminal::{Picture, Size};
use omp_tui::{Break, Layout, Line, Screen, Style, Token};
use serde_json::{Value, json};
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

const MARGIN: usize = 2;
/// How many messages of a resumed conversation are shown again.
const REPLAYED_MESSAGES: usize = 80;
const PROMPT_ROWS: usize = 24;
/// How many shortened cards are kept for expanding.
const EXPANDABLE_CARDS: usize = 20;
const THINKING: Style = Style::PLAIN.fg(Token::ThinkingText).italic();

/// A block of a reply that is still arriving.
struct Streaming {
    content_index: usize,
    markdown: Markdown,
    /// Whether some of its rows have been committed.
    begun: bool,
}

pub struct Transcript {
    pub screen: Screen,
    pub look: Look,
    pub expanded: bool,
    /// Such as "Ctrl+O to expand".
    expand_hint: Option<String>,
    streaming: Option<Streaming>,
    /// Whether the current reply came in deltas, so that its end has nothing more to show.
    streamed: bool,
    running: Vec<Card>,
    /// The cards since the last prompt that left something out.
    shortened: VecDeque<Card>,

    /// Whether the last block was a card of one row, which the next card follows without a gap.
    after_short_card: bool,
}

impl Transcript {
    pub fn new(screen: Screen, look: Look, expand_hint: Option<String>) -> Self {
        let (streaming, running, shortened, expanded, streamed, after_short_card) = Default::default();
        Self { screen, look, expanded, expand_hint, streaming, streamed, running, shortened, after_short_card }
    }

    pub fn layout(&self) -> Layout<'_> {
        self.look.layout(self.screen.size().columns)
    }

    /// Commits rows after a blank one.
    pub fn block(&mut self, rows: Vec<Line>) {
        if !rows.is_empty() {
            self.screen.commit([Line::default()].into_iter().chain(rows));
            self.after_short_card = false;
            // A reply that was interrupted by this block goes on after a gap.
            self.streaming.iter_mut().for_each(|streaming| streaming.begun = false);
        }
    }

    pub fn prose_width(&self) -> usize {
        prose(self.layout()).width
    }

    /// Commits rows that an extension has drawn.
    pub fn drawn(&mut self, rows: Vec<Line>) {
        self.block(indented(rows));
    }

    pub fn below_thinking(&mut self, rows: Vec<Line>) {
        self.end_stream();
        self.drawn(rows);
    }

    pub fn markdown(&mut self, text: &str, style: impl Into<Style>) {
        self.block(indented(Markdown::render(text, style, prose(self.layout()))));
    }

    pub fn notice(&mut self, level: Level, message: &str) {
        let layout = self.layout();
        let (mark, colour) = match level {
            Level::Info => ("", Token::Muted),
            Level::Warning => (&*layout.symbols.warning, Token::Warning),
            Level::Error => (&*layout.symbols.error, Token::Error),
        };
        let (message, link) = match message.rsplit_once([' ', '\n']) {
            Some((before, last)) if is_address(last) && last.len() > prose(layout).width => {
                (before, Some(address(last)))
            }
            _ => (message, None),
        };
        let mut rows =
            marked(Line::new(mark, colour), Line::paragraphs(message, colour, prose(layout).width, Break::Prose));
        rows.extend(link);
        self.block(rows);
    }

    pub fn divider(&mut self, label: &str) {
        let layout = self.layout();
        let line = Line::new(layout.symbols.rule(MARGIN), Token::BorderMuted).with(format!(" {label} "), Token::Muted);
        self.block(vec![layout.clip(line.with(layout.symbols.rule(MARGIN), Token::BorderMuted))]);
    }

    pub fn summarised(&mut self) {
        self.divider("Earlier messages were summarised");
    }

    pub fn stream(&mut self, event: &StreamEvent) {
        let (content_index, delta, style) = match event {
            StreamEvent::TextDelta { content_index, delta } => (*content_index, delta, Token::Text.into()),
            StreamEvent::ThinkingDelta { content_index, delta } if !self.look.hide_thinking => {
                (*content_index, delta, THINKING)
            }
            StreamEvent::ToolcallStart { .. } => return self.end_stream(),
            _ => return,
        };
        if self.streaming.as_ref().is_none_or(|streaming| streaming.content_index != content_index) {
            self.end_stream();
            self.streaming = Some(Streaming { content_index, markdown: Markdown::new(style), begun: false });
        }
        self.streamed = true;
        self.feed(|markdown, layout| markdown.push(delta, layout));
    }

    fn end_stream(&mut self) {
        self.feed(|markdown, layout| [markdown.push("\n", layout), markdown.preview(layout)].concat());
        self.streaming = None;
    }

    /// Commits the rows that `step` gets out of the streaming block.
    fn feed(&mut self, step: impl FnOnce(&mut Markdown, Layout) -> Vec<Line>) {
        let Some(streaming) = &mut self.streaming else { return };
        let rows = step(&mut streaming.markdown, prose(self.look.layout(self.screen.size().columns)));
        if !rows.is_empty() {
            let gap = (!std::mem::replace(&mut streaming.begun, true)).then(Line::default);
            self.screen.commit(gap.into_iter().chain(indented(rows)));
            self.after_short_card = false;
        }
    }

    /// Shows a message that has ended. Tool results are left to [`Transcript::tool_ended`].
    pub fn message(&mut self, message: &Message) {
        match message {
            Message::User(prompt) => self.prompt(&prompt.content),
            Message::Assistant(reply) => self.reply(reply),
            Message::BashExecution(run) => self.execution(OWN_COMMAND, run),
            Message::PythonExecution(run) => self.execution(OWN_CODE, run),
            Message::FileMention(mention) => {
                let paths: Vec<_> = mention.files.iter().map(|file| file.path.as_str()).collect();
                self.notice(Level::Info, &format!("Attached {}", paths.join(", ")));
            }
            Message::Custom(custom) if custom.display => {
                let label = Line::blanks(MARGIN).with(&custom.custom_type, Token::CustomMessageLabel);
                let text = Markdown::render(&text_of(&custom.content), Token::CustomMessageText, prose(self.layout()));
                self.block([vec![label], indented(text)].concat());
            }
            Message::CompactionSummary(_) => self.summarised(),
            Message::BranchSummary(_) => self.divider("Another branch was summarised"),
            Message::Custom(_) | Message::Developer(_) | Message::ToolResult(_) => {}
        }
    }

    fn prompt(&mut self, content: &[Content]) {
        self.shortened.clear();
        let layout = self.layout();
        // Attached files come before what the user wrote.
        let written = content.iter().rev().find_map(Content::as_text).unwrap_or_default();
        let mut rows = Line::paragraphs(written, Token::UserMessageText, prose(layout).width, Break::Words);
        if rows.len() > PROMPT_ROWS {
            let note =
                format!("{} {}", layout.symbols.ellipsis, text::count(rows.len() - PROMPT_ROWS + 1, "more line"));
            rows.splice(PROMPT_ROWS - 4..rows.len() - 3, [Line::new(note, Token::Dim)]);
        }
        let rows = marked(Line::new(&layout.symbols.cursor, Token::Accent), rows);
        self.block(rows.into_iter().map(|row| row.on(Token::UserMessageBg)).collect());
        self.images(content);
    }

    fn reply(&mut self, reply: &AssistantMessage) {
        self.end_stream();
        if !std::mem::take(&mut self.streamed) {
            for block in &reply.content {
                match block {
                    Content::Text { text, .. } => self.markdown(text, Token::Text),
                    Content::Thinking { thinking, .. } if !self.look.hide_thinking => self.markdown(thinking, THINKING),
                    _ => {}
                }
            }
        }
        self.images(&reply.content);
    }

    fn execution(&mut self, name: &str, run: &Execution) {
        let mut card = Card::new("", name, &json!({ "command": run.command, "code": run.code }));
        let failure = match run.exit_code {
            _ if run.cancelled => Some("Stopped".to_owned()),
            Some(0) | None => None,
            Some(_) if name == OWN_CODE => Some(String::new()),
            Some(code) => Some(format!("Exit code {code}")),
        };
        let is_error = failure.is_some();
        let output = format!("{}\n{}", run.output.trim_end(), failure.unwrap_or_default());
        card.finish(ToolOutput { is_error, ..ToolOutput::text(output) });
        self.card(card);
    }

    fn images(&mut self, content: &[Content]) {
        let Some((graphics, room)) = self.look.images else { return };
        let room = Size { columns: room.columns.min(prose(self.layout()).width), ..room };
        for block in content {
            if let Content::Image { data, .. } = block
                && let Some(picture) =
                    BASE64_STANDARD.decode(data).ok().and_then(|it| Picture::new(graphics, &it, room))
            {
                self.screen.commit_picture(picture);
            }
        }
    }

    pub fn tool_started(&mut self, id: &str, tool: &str, args: &Value) {
        self.running.push(Card::new(id, tool, args));
    }

    pub fn tool_updated(&mut self, id: &str, output: ToolOutput) {
        if let Some(card) = self.running.iter_mut().find(|card| card.id == id) {
            card.output = output;
        }
    }

    pub fn running_card(&self, id: &str) -> Option<&Card> {
        self.running.iter().find(|card| card.id == id)
    }

    pub fn tool_drawn(&mut self, id: &str, rows: [OwnRows; 2]) {
        if let Some(card) = self.running.iter_mut().find(|card| card.id == id) {
            card.drawn = rows;
        }
    }

    /// Takes a call off the live region.
    pub fn take_running(&mut self, id: &str) -> Option<Card> {
        self.running.extract_if(.., |card| card.id == id).next()
    }

    pub fn tool_ended(&mut self, id: &str, output: ToolOutput) {
        let Some(mut card) = self.take_running(id) else { return };
        card.finish(output);

        if !self.look.hide_tools || card.output.is_error {
            self.card(card);
        }
    }

    fn card(&mut self, card: Card) {
        let (rows, has_more) = card.finished(self.expanded, self.expand_hint.as_deref(), self.layout());
        let short = rows.len() == 1;
        if self.after_short_card && short {
            self.screen.commit(rows)
        } else {
            self.block(rows)
        }
        self.after_short_card = short;
        self.images(&card.output.content);
        if has_more && !self.expanded {
            if self.shortened.len() == EXPANDABLE_CARDS {
                self.shortened.pop_front();
            }
            self.shortened.push_back(card);
        }
    }

    /// Scrollback cannot be rewritten, so expanding prints the shortened cards of the last turn again, in full.
    pub fn toggle_expanded(&mut self) {
        self.expanded = !self.expanded;
        if self.expanded {
            std::mem::take(&mut self.shortened).into_iter().for_each(|card| self.card(card));
        }
    }

    /// Shows the end of a conversation that took place earlier.
    pub fn replay(&mut self, messages: &[Arc<Message>]) {
        let (earlier, recent) = messages.split_at(messages.len().saturating_sub(REPLAYED_MESSAGES));
        if !earlier.is_empty() {
            self.divider(&text::count(earlier.len(), "earlier message"));
        }

        let mut arguments = HashMap::new();
        for message in recent {
            arguments.extend(message.as_assistant().into_iter().flat_map(|it| it.tool_calls()).map(|it| (&it.id, it)));
            let Message::ToolResult(result) = &**message else {
                self.message(message);
                continue;
            };
            let id = &result.tool_call_id;
            self.tool_started(id, &result.tool_name, arguments.get(id).map_or(&Value::Null, |call| &call.arguments));
            let (content, details) = (result.content.clone(), result.details.clone());
            self.tool_ended(id, ToolOutput { content, details, is_error: result.is_error, ..ToolOutput::default() });
        }
    }

    /// What is under way, in at most `height` rows.
    pub fn live(&self, height: usize) -> Vec<Line> {
        let layout = self.layout();
        let mut rows = Vec::new();
        if let Some(streaming) = &self.streaming {
            rows = indented(streaming.markdown.preview(prose(layout)));
            if !streaming.begun && !rows.is_empty() {
                rows.insert(0, Line::default());
            }
        }
        let cards: Vec<_> = self.running.iter().filter(|card| !self.look.hide_tools || card.is_users()).collect();
        if !cards.is_empty() {
            let share = (height.saturating_sub(1) / cards.len()).saturating_sub(1);
            let lines = if self.expanded { share } else { share.min(5) };
            rows.push(Line::default());
            rows.extend(cards.iter().flat_map(|card| card.running(lines, layout)));
        }
        rows.split_off(rows.len().saturating_sub(height))
    }

    pub fn has_running_calls(&self) -> bool {
        !self.running.is_empty()
    }
}

pub fn is_address(line: &str) -> bool {
    (line.starts_with("https://") || line.starts_with("http://")) && !line.contains(char::is_whitespace)
}

/// An address as a link, on a row that is left for the terminal to wrap, so that it can be selected in one piece.
pub fn address(url: &str) -> Line {
    let mut row = Line::default();
    row.push_link(url, Token::MdLink, Some(url));
    row
}

/// The room for text between the margins.
fn prose(layout: Layout) -> Layout {
    layout.narrower(MARGIN + 1)
}

fn indented(rows: Vec<Line>) -> Vec<Line> {
    rows.into_iter().map(|row| if row.is_empty() { row } else { Line::blanks(MARGIN).then(row) }).collect()
}

/// Rows with a mark in the margin of the first.
pub fn marked(mark: Line, rows: Vec<Line>) -> Vec<Line> {
    let mut mark = Some(mark);
    rows.into_iter().map(|row| mark.take().unwrap_or_default().pad(MARGIN).then(row)).collect()
}
