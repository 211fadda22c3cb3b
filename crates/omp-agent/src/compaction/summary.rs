//! Summarises a conversation of any length, a piece at a time if it does not fit one request.

use crate::{
    Session,
    session::{CutOff, TooLong},
};
use anyhow::Result;
use omp_core::{Content, Message, text};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

const INSTRUCTIONS: &str = include_str!("../../prompts/summarize.md");
const RESULT_BYTES: usize = 2000;
const ARGUMENT_BYTES: usize = 1000;
const MAX_SUMMARY_TOKENS: u64 = 8192;
/// A piece that is refused as too long is halved, down to this.
const MIN_PIECE_BYTES: usize = 2000;

/// The conversation as plain text, with long results and arguments cut.
pub fn transcript(messages: &[Arc<Message>]) -> String {
    let mut lines = Vec::new();
    for message in messages.iter().filter_map(Message::for_model) {
        for block in message.content() {
            lines.push(match (&*message, block) {
                (Message::ToolResult(_), Content::Text { text, .. }) => {
                    format!("[result] {}", text::elide(text, RESULT_BYTES))
                }
                (Message::Assistant(_), Content::Text { text, .. }) => format!("[agent] {text}"),
                (_, Content::Text { text, .. }) => format!("[user] {text}"),
                (_, Content::ToolCall(call)) => {
                    format!("[call] {} {}", call.name, text::elide(&call.arguments.to_string(), ARGUMENT_BYTES))
                }
                (_, Content::Image { .. }) => "[image]".to_owned(),
                _ => continue,
            });
        }
    }
    lines.join("\n")
}

/// Notes from which work can go on. `focus` is what the user wants them to dwell on.
pub async fn summarize(
    session: &Session,
    messages: &[Arc<Message>],
    focus: &str,
    cancel: &CancellationToken,
) -> Result<String> {
    let model = session.require_model()?;
    let max_tokens = (model.context_window / 8).min(MAX_SUMMARY_TOKENS);
    let transcript = transcript(messages);
    // At three bytes to the token, half of the window; the notes so far and the new ones take a quarter.
    let mut piece_bytes = (model.context_window as usize * 3 / 2).max(MIN_PIECE_BYTES);
    let focus = if focus.is_empty() { String::new() } else { format!(" Give most care to: {focus}") };
    let (mut rest, mut notes) = (transcript.as_str(), String::new());
    let mut brevity = String::new();
    loop {
        let piece = text::head(rest, piece_bytes);
        let earlier =
            if notes.is_empty() { String::new() } else { format!("<earlier-notes>\n{notes}\n</earlier-notes>\n") };
        let question = format!("{earlier}<conversation>\n{piece}\n</conversation>\nWrite the notes{brevity}.{focus}");
        match session.ask_aside(model.clone(), INSTRUCTIONS, question, max_tokens, cancel).await {
            Ok(answer) if piece.len() == rest.len() => return Ok(answer),
            Ok(answer) => (notes, rest) = (answer, &rest[piece.len()..]),
            Err(error) if error.is::<TooLong>() && piece.len() > MIN_PIECE_BYTES => piece_bytes = piece.len() / 2,
            Err(error) if error.is::<CutOff>() && brevity.is_empty() => {
                brevity = format!(" in at most {} words", max_tokens / 4)
            }
            Err(error) => return Err(error),
        }
    }
}
