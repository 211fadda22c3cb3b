//! `omp join`: a shared session as plain lines.

use crate::exit;
use anyhow::{Context, Result};
use omp_collab::{
    Client, Refused,
    protocol::{Access, Action, Answer, Dialog, Frame, MAX_ACTION_BYTES, State},
};
use omp_core::{
    Content, Message,
    lines::{Line, Lines},
    message::text_of,
    text,
};
use std::{cell::RefCell, io::IsTerminal, time::Duration};

const RETRY_DELAY: Duration = Duration::from_secs(2);
const MAX_RETRIES: u32 = 30;
const BRIEF_CHARS: usize = 160;

#[derive(clap::Args)]
pub struct Args {
    /// The link that /collab printed
    link: String,
}

pub async fn run(args: Args, options: omp_sdk::Options) -> Result<()> {
    let config = super::load_config(&options)?;
    let (client, screen) = (Client::new(&args.link, &config.env)?, RefCell::new(Screen::default()));
    tokio::select! {
        ended = watch(&client, &screen) => ended,
        left = read_input(&client, &screen) => left,
    }
}

async fn watch(client: &Client, screen: &RefCell<Screen>) -> Result<()> {
    // `None` until the first connection, whose failure is final.
    let mut failures: Option<u32> = None;
    loop {
        let show = |frame: Frame| {
            failures = Some(0);
            let shown = screen.borrow_mut().show(frame);
            // Made inert even for a pipe, which may end at a terminal.
            shown.iter().filter(|text| !text.is_empty()).try_for_each(|text| exit::say(exit::inert(text)))
        };
        let error = match client.watch(show).await {
            Ok(reason) => return exit::say(exit::inert(&reason)),
            Err(error) => error,
        };
        let is_final = error.is::<Refused>() || error.is::<std::io::Error>();
        let Some(count) = failures.filter(|count| *count < MAX_RETRIES && !is_final) else { return Err(error) };
        if count == 0 {
            exit::complain("The connection is lost. Reconnecting…");
        }
        failures = Some(count + 1);
        tokio::time::sleep(RETRY_DELAY).await;
    }
}

async fn read_input(client: &Client, screen: &RefCell<Screen>) -> Result<()> {
    let mut lines = Lines::new(tokio::io::stdin(), MAX_ACTION_BYTES);
    while let Some(line) = lines.next_verbatim().await? {
        let Line::Whole(bytes) = line else {
            exit::complain("A line must be at most 1 MB.");
            continue;
        };
        let line = String::from_utf8_lossy(&bytes);
        if line == "/leave" {
            return Ok(());
        }
        let action = action_of(&line, screen.borrow().dialog.as_ref());
        let sent = match action {
            Ok(action) => client.act(&action).await,
            Err(error) => Err(error),
        };
        if let Err(error) = sent {
            exit::complain(&format!("Not sent: {error:#}"));
        }
    }
    // Ctrl+D leaves; the end of a pipe only means that nothing more will be said.
    if std::io::stdin().is_terminal() { Ok(()) } else { std::future::pending().await }
}

fn action_of(line: &str, dialog: Option<&Dialog>) -> Result<Action> {
    if line == "/interrupt" {
        return Ok(Action::Interrupt);
    }
    let Some(dialog) = dialog else { return Ok(Action::Prompt { text: line.to_owned() }) };
    let answer = if line == "/skip" {
        Answer::default()
    } else if dialog.choices.is_empty() {
        Answer { picked: Vec::new(), text: Some(line.to_owned()) }
    } else {
        let (numbers, text) = match line.split_once(' ').filter(|_| dialog.field.is_some()) {
            Some((number, text)) => (number, Some(text.to_owned())),
            None => (line, None),
        };
        let numbers = numbers.split([',', ' ']).filter(|number| !number.is_empty());
        let picked: Option<Vec<usize>> = numbers.map(|number| number.parse::<usize>().ok()?.checked_sub(1)).collect();
        Answer { picked: picked.context("a question is open. Answer with a number, or /skip.")?, text }
    };
    Ok(Action::Answer { id: dialog.id, answer })
}

/// What has been printed, so that a reconnection prints only what is new.
#[derive(Default)]
struct Screen {
    greeted: bool,
    messages: Vec<String>,
    /// The place in `messages` of the next one to arrive.
    next: usize,
    state: State,
    /// The question that a typed line answers.
    dialog: Option<Dialog>,
}

impl Screen {
    /// The texts to print for a frame.
    fn show(&mut self, frame: Frame) -> Vec<String> {
        let mut shown = Vec::new();
        match frame {
            Frame::Hello { access } if !self.greeted => {
                self.greeted = true;
                shown.push(String::from(match access {
                    Access::Full => "Joined. A line is a prompt; /interrupt stops the agent, and /leave leaves.",
                    Access::View => "Joined. This link can only watch; /leave leaves.",
                }));
            }
            Frame::Reset { count } => {
                self.next = 0;
                shown.extend(self.cut_back(count));
            }
            Frame::Message { message } => {
                let text = describe_message(&message);
                if self.messages.get(self.next) != Some(&text) {
                    shown.extend(self.cut_back(self.next));
                    shown.push(text.clone());
                    self.messages.push(text);
                }
                self.next += 1;
            }
            Frame::State { state } => {
                let error = state.error.as_ref().filter(|_| state.error != self.state.error);
                shown.extend(error.map(|error| format!("Failed: {error}")));
                let queued = state.queued.iter().skip(self.state.queued.len());
                shown.extend(queued.map(|prompt| format!("Queued: {prompt}")));
                self.state = state;
            }
            Frame::Dialogs { dialogs } => {
                let dialog = dialogs.into_iter().next();
                if dialog.as_ref().map(|dialog| dialog.id) != self.dialog.as_ref().map(|dialog| dialog.id) {
                    shown.extend(self.dialog.is_some().then(|| "The question is closed.".to_owned()));
                    shown.extend(dialog.as_ref().map(describe_dialog));
                    self.dialog = dialog;
                }
            }
            Frame::Notice { text } => shown.push(text),
            _ => {}
        }
        shown
    }

    fn cut_back(&mut self, length: usize) -> Option<String> {
        let is_cut = length < self.messages.len();
        self.messages.truncate(length);
        is_cut.then(|| "--- The conversation has changed ---".to_owned())
    }
}

fn describe_message(message: &Message) -> String {
    let brief = |text: &str| text::one_line(text, BRIEF_CHARS);
    match message {
        Message::User(prompt) => format!("\n> {}", text_of(&prompt.content).replace('\n', "\n> ")),
        Message::Assistant(reply) => {
            let blocks = reply.content.iter().filter_map(|block| match block {
                Content::ToolCall(call) => Some(format!("* {} {}", call.name, brief(&call.arguments.to_string()))),
                block => block.as_text().map(str::to_owned),
            });
            blocks.collect::<Vec<_>>().join("\n")
        }
        Message::ToolResult(result) => {
            format!("  {}{}", if result.is_error { "failed: " } else { "" }, brief(&text_of(&result.content)))
        }
        Message::BashExecution(run) | Message::PythonExecution(run) => {
            format!("$ {}{}\n  {}", run.command, run.code, brief(&run.output))
        }
        Message::CompactionSummary(summary) | Message::BranchSummary(summary) => {
            format!("Summary: {}", brief(&summary.summary))
        }
        other => brief(&text_of(other.content())),
    }
}

fn describe_dialog(dialog: &Dialog) -> String {
    let mut lines = vec![format!("? {}", dialog.title), dialog.body.clone()];
    for (index, choice) in dialog.choices.iter().enumerate() {
        lines.push(format!("  {}. {}  {}", index + 1, choice.label, choice.description).trim_end().to_owned());
    }
    let how = match (dialog.choices.is_empty(), dialog.multiple, dialog.field.is_some()) {
        (true, _, _) => "your answer",
        (_, true, _) => "one or more numbers",
        (_, _, true) => "a number (after a no, also the reason)",
        _ => "a number",
    };
    lines.push(format!("Type {how}, or /skip."));
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}
