//! What a program is doing, as short text.

use super::session::{Phase, Session};
use crate::listing;
use anyhow::{Context, Result};
use omp_core::{
    Workspace, fs,
    json::{items, string},
    text,
};
use omp_tools::args::Args;
use serde_json::{Value, json};
use std::path::Path;

const DEFAULT_LEVELS: usize = 20;
const MAX_ROWS: usize = 200;
const NEW_OUTPUT_BYTES: usize = 4 << 10;

pub struct Inspector<'a> {
    pub session: &'a Session,
    pub args: Args<'a>,
    pub workspace: &'a Workspace,
}

/// `value (type)`, and the reference to its parts if it has any.
fn described(value: &str, holder: &Value) -> String {
    let kind = Some(string(&holder["type"])).filter(|kind| !kind.is_empty());
    let parts = holder["variablesReference"].as_u64().filter(|reference| *reference > 0);
    let kind = kind.map_or(String::new(), |kind| format!(" ({kind})"));
    format!("{value}{kind}{}", parts.map_or(String::new(), |reference| format!(" variable_ref={reference}")))
}

impl Inspector<'_> {
    pub async fn thread(&self) -> Result<i64> {
        match self.args.number(&["thread_id"])? {
            Some(thread) => Ok(thread as i64),
            None => self.session.current_thread().await,
        }
    }

    fn place(&self, frame: &Value) -> String {
        let name = string(&frame["name"]);
        match frame["source"]["path"].as_str() {
            Some(path) => format!("{name} at {}:{}", self.workspace.display(Path::new(path)), frame["line"]),
            None => name.to_owned(),
        }
    }

    /// The top frame of the thread that stopped, with its line of source.
    async fn top(&self) -> Option<String> {
        let thread = self.session.current_thread().await.ok()?;
        let frame = self.session.frames(thread, 1).await.ok()?.pop()?;
        let source = fs::read_text(Path::new(string(&frame["source"]["path"]))).ok().flatten().unwrap_or_default();
        let index = frame["line"].as_u64().and_then(|line| line.checked_sub(1));
        let line = index.and_then(|index| source.lines().nth(index as usize)).unwrap_or_default();
        Some(format!(" in {}\n  {}", self.place(&frame), text::one_line(line, 200)))
    }

    /// Where the program stands, and what it has printed since the last report.
    pub async fn report(&self) -> String {
        let state = match self.session.phase() {
            Phase::Running => "The program is running. continue waits for it; pause stops it.".to_owned(),
            Phase::Ended => match self.session.exit_code() {
                Some(code) => format!("The program has ended with exit code {code}."),
                None => "The program has ended.".to_owned(),
            },
            Phase::Stopped(stop) => {
                let mut words =
                    ["reason", "text", "description"].map(|key| text::one_line(string(&stop[key]), 300)).to_vec();
                words.retain(|word| !word.is_empty());
                // lldb-dap's description starts with the reason.
                if words.len() > 1 && words[1].starts_with(&words[0]) {
                    words.remove(0);
                }
                let why = words.join(": ");
                let top = self.top().await.unwrap_or_default();
                format!("Stopped ({why}){top}")
            }
        };
        let output = self.session.take_output(true, NEW_OUTPUT_BYTES);
        if output.is_empty() { state } else { format!("{}\nOutput:\n{output}", state.trim_end()) }
    }

    pub async fn threads(&self) -> Result<String> {
        let answer = self.session.request("threads", json!({})).await?;
        let row = |thread: &Value| format!("thread_id={} {}", thread["id"], string(&thread["name"]));
        Ok(listing(items(&answer["threads"]).iter().map(row).collect(), MAX_ROWS))
    }

    pub async fn stack_trace(&self) -> Result<String> {
        self.session.ensure_stopped()?;
        let levels = self.args.number(&["levels"])?.filter(|levels| *levels > 0).unwrap_or(DEFAULT_LEVELS);
        let (levels, thread) = (levels.min(MAX_ROWS), self.thread().await?);
        let frames = self.session.frames(thread, levels + 1).await?;
        let mut rows: Vec<_> = frames
            .iter()
            .take(levels)
            .enumerate()
            .map(|(index, frame)| format!("#{index} {}", self.place(frame)))
            .collect();
        rows.extend((frames.len() > levels).then(|| "… and more".to_owned()));
        Ok(rows.join("\n"))
    }

    /// The adapter's id of the frame that the model names by its depth.
    async fn frame_id(&self) -> Result<Value> {
        self.session.ensure_stopped()?;
        let (depth, thread) = (self.args.number(&["frame_id"])?.unwrap_or(0), self.thread().await?);
        let frames = self.session.frames(thread, depth.min(usize::from(u16::MAX)) + 1).await?;
        let missing = || format!("There is no frame {depth}: the stack has {}, counted from 0", frames.len());
        Ok(frames.get(depth).with_context(missing)?["id"].clone())
    }

    pub async fn scopes(&self) -> Result<String> {
        let frame = self.frame_id().await?;
        let answer = self.session.request("scopes", json!({"frameId": frame})).await?;
        let row = |scope: &Value| format!("{}: scope_id={}", string(&scope["name"]), scope["variablesReference"]);
        Ok(listing(items(&answer["scopes"]).iter().map(row).collect(), MAX_ROWS))
    }

    pub async fn variables(&self) -> Result<String> {
        self.session.ensure_stopped()?;
        let given = [self.args.number(&["variable_ref"])?, self.args.number(&["scope_id"])?];
        let reference = given.into_iter().flatten().find(|reference| *reference > 0);
        let reference = reference.context("`scope_id` or `variable_ref` is missing; scopes shows them")?;
        let answer = self.session.request("variables", json!({"variablesReference": reference})).await?;
        let row = |variable: &Value| {
            let value = text::elide(string(&variable["value"]), 400);
            format!("{} = {}", string(&variable["name"]), described(&value, variable))
        };
        Ok(listing(items(&answer["variables"]).iter().map(row).collect(), MAX_ROWS))
    }

    pub async fn evaluate(&self) -> Result<String> {
        let context = self.args.text(&["context"])?.unwrap_or("repl");
        let mut arguments = json!({"expression": self.args.required(&["expression"])?, "context": context});
        // A running program has no frame, and some adapters take commands all the same.
        if !matches!(self.session.phase(), Phase::Running) {
            arguments["frameId"] = self.frame_id().await?;
        }
        let answer = self.session.request("evaluate", arguments).await?;
        let output = self.session.take_output(true, NEW_OUTPUT_BYTES);
        Ok(format!("{output}\n{}", described(string(&answer["result"]), &answer)).trim().to_owned())
    }
}
