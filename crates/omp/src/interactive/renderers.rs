//! Events that an extension draws. Later events wait for its rows, so that the order is kept; keys and frames go on.

use super::card::OwnRows;
use super::{App, surface};
use futures_util::{FutureExt, future::BoxFuture};
use omp_core::{Event, Message, StreamEvent, ToolOutput};
use omp_tui::Line;

enum Drawn {
    Message(Option<Vec<String>>),
    Thinking(Vec<String>),
    /// Compact, and expanded.
    Tool([OwnRows; 2]),
}

impl App {
    /// Shows `event`, or holds it until an extension has drawn it.
    pub fn receive(&mut self, event: Event) {
        match self.drawing_of(&event) {
            Some(drawing) => {
                self.held = Some(event);
                self.spawn(drawing, Self::release);
            }
            None => self.event(event),
        }
    }

    fn drawing_of(&self, event: &Event) -> Option<BoxFuture<'static, Drawn>> {
        let (extensions, look) = (self.agent.extensions().clone(), &self.transcript.look);
        let width = u16::try_from(self.transcript.prose_width()).unwrap_or(u16::MAX);
        match event {
            Event::MessageEnd { message } => {
                let Message::Custom(custom) = &**message else { return None };
                (custom.display && extensions.renders_message(&custom.custom_type)).then(|| {
                    let (custom, expanded) = (custom.clone(), self.transcript.expanded);
                    async move { Drawn::Message(extensions.render_message(&custom, expanded, width).await) }.boxed()
                })
            }
            Event::MessageUpdate { assistant_message_event: StreamEvent::ThinkingEnd { content, .. } }
                if !look.hide_thinking && extensions.renders_thinking() =>
            {
                let text = content.clone();
                Some(async move { Drawn::Thinking(extensions.render_thinking(&text, width).await) }.boxed())
            }
            Event::ToolExecutionEnd { tool_call_id, tool_name, result, is_error }
                if extensions.renders_tool(tool_name) =>
            {
                let (name, args) = (tool_name.clone(), self.transcript.running_card(tool_call_id)?.args.clone());
                let output = ToolOutput { is_error: *is_error, ..result.clone() };
                let drawing = async move {
                    let render = |expanded| extensions.render_tool(&name, &args, Some(&output), expanded, width);
                    let both: [_; 2] = tokio::join!(render(false), render(true)).into();
                    let lines = |rows: Option<Vec<String>>| -> Option<Vec<Line>> { Some(surface::lines(&rows?)) };
                    Drawn::Tool(both.map(|rows| OwnRows { call: lines(rows.call), result: lines(rows.result) }))
                };
                Some(drawing.boxed())
            }
            _ => None,
        }
    }

    fn release(&mut self, drawn: Drawn) {
        let Some(event) = self.held.take() else { return };
        match (drawn, &event) {
            (Drawn::Message(Some(rows)), _) => {
                self.status_stale = true;
                return self.transcript.drawn(surface::lines(&rows));
            }
            (Drawn::Thinking(rows), _) => self.transcript.below_thinking(surface::lines(&rows)),
            (Drawn::Tool(rows), Event::ToolExecutionEnd { tool_call_id, .. }) => {
                self.transcript.tool_drawn(tool_call_id, rows);
            }
            _ => {}
        }
        self.event(event);
    }
}
