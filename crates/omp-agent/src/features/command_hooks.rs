//! Runs hooks in Claude Code's format: a command that reads an event as JSON and answers by exit code or JSON.

use crate::{Call, Hook, Prompt, Session};
use anyhow::{Result, bail};
use async_trait::async_trait;
use omp_core::{
    Content, Level, Message, ToolOutput,
    message::text_of,
    process, text,
    tool::Access,
    ui::{Approval, ApprovalRequest},
};
use omp_discovery::CommandHook;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::sync::Arc;
use std::{process::Command, time::Duration};
use tokio_util::sync::CancellationToken;

const TIMEOUT: Duration = Duration::from_secs(60);
/// The exit code by which a hook objects.
const BLOCKING: i32 = 2;
/// How often in a row a `Stop` hook may send the model back to work.
const MAX_CONTINUATIONS: u32 = 8;
/// How much of a hook's reason or note is passed on.
const MAX_SAID_BYTES: usize = 20_000;
const EVENTS: [&str; 8] = [
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "UserPromptSubmit",
    "Stop",
    "SubagentStop",
    "SessionStart",
    "SessionEnd",
];
/// Our tools under the names that hooks know them by.
const TOOL_NAMES: [(&str, &str); 9] = [
    ("bash", "Bash"),
    ("read", "Read"),
    ("write", "Write"),
    ("edit", "Edit"),
    ("grep", "Grep"),
    ("glob", "Glob"),
    ("todo", "TodoWrite"),
    ("task", "Task"),
    ("web_search", "WebSearch"),
];

#[derive(Default)]
pub struct CommandHooks {
    hooks: Mutex<Vec<CommandHook>>,
    in_subagent: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    started: bool,
    continuations: u32,
}

/// What the hooks of one event said, together.
#[derive(Default)]
struct Answer {
    objection: Option<String>,
    question: Option<String>,
    /// A hook could not be run, or timed out.
    failure: Option<String>,
    context: Vec<String>,
    new_input: Option<Value>,
}

fn matches(matcher: &str, names: &[&str]) -> bool {
    let pattern = || regress::Regex::new(&format!("^(?:{matcher})$")).ok();
    ["", "*"].contains(&matcher)
        || names.is_empty()
        || pattern().is_some_and(|pattern| names.iter().any(|name| pattern.find(name).is_some()))
}

fn shortened(said: &str) -> String {
    text::elide(said, MAX_SAID_BYTES).into_owned()
}

impl Answer {
    fn read(&mut self, event: &str, stdout: &str) {
        let Ok(said @ Value::Object(_)) = serde_json::from_str(stdout) else {
            let is_context = ["UserPromptSubmit", "SessionStart"].contains(&event) && !stdout.is_empty();
            return self.context.extend(is_context.then(|| shortened(stdout)));
        };
        let specific = &said["hookSpecificOutput"];
        let reasons = [&specific["permissionDecisionReason"], &said["reason"], &said["stopReason"]];
        let reason = Some(shortened(reasons.into_iter().find_map(Value::as_str).unwrap_or("no reason given")));
        match specific["permissionDecision"].as_str().or(said["decision"].as_str()) {
            Some("deny" | "block") => self.objection = reason,
            _ if said["continue"] == false && !event.ends_with("Stop") => self.objection = reason,
            Some("ask") => self.question = reason,
            _ => {}
        }
        self.context.extend(specific["additionalContext"].as_str().map(shortened));
        self.new_input = Some(specific["updatedInput"].clone()).filter(Value::is_object).or(self.new_input.take());
    }
}

impl CommandHooks {
    /// The hooks whose events omp never sends.
    pub fn unsupported(hooks: &[CommandHook]) -> impl Iterator<Item = &CommandHook> {
        hooks.iter().filter(|hook| !EVENTS.contains(&hook.event.as_str()))
    }

    pub fn set_hooks(&self, hooks: Vec<CommandHook>) {
        *self.hooks.lock() = hooks;
    }

    /// Runs the hooks of `event` whose matcher fits one of `names`.
    async fn fire(&self, session: &Session, event: &str, names: &[&str], fields: impl FnOnce() -> Value) -> Answer {
        let hooks: Vec<_> = self
            .hooks
            .lock()
            .iter()
            .filter(|hook| hook.event == event && matches(&hook.matcher, names))
            .cloned()
            .collect();
        let mut answer = Answer::default();
        if hooks.is_empty() {
            return answer;
        }
        let (cwd, mut input) = (&session.workspace().cwd, fields());
        session.with_log(|log| (input["session_id"], input["transcript_path"]) = (log.id().into(), json!(log.path())));
        (input["cwd"], input["hook_event_name"]) = (json!(cwd), event.into());
        for hook in hooks {
            let mut command = Command::new("bash");
            command
                .args(["-c", &hook.command])
                .current_dir(cwd)
                .env("CLAUDE_PROJECT_DIR", hook.project_dir.as_ref().unwrap_or(cwd));
            command.envs(hook.origin.plugin_root.iter().map(|root| ("CLAUDE_PLUGIN_ROOT", root)));
            let name = format!("The {event} hook `{}`", text::one_line(&hook.command, 60));
            let output =
                match process::output(command, input.to_string().as_bytes(), hook.timeout.unwrap_or(TIMEOUT)).await {
                    Ok(output) => output,
                    Err(error) => {
                        session.notify(Level::Warning, answer.failure.insert(format!("{name} failed: {error:#}")));
                        continue;
                    }
                };
            let (stdout, stderr) = (text::decode(&output.stdout), shortened(text::decode(&output.stderr).trim()));
            match output.status.code() {
                Some(0) => answer.read(event, stdout.trim()),
                Some(BLOCKING) => answer.objection = Some(stderr),
                _ => session.notify(
                    Level::Warning,
                    format!("{name} failed ({}): {}", output.status, text::one_line(&stderr, 300)),
                ),
            }
        }
        answer
    }

    /// Fires once for each file that the call changes, since hooks expect a single `file_path`.
    async fn fire_for_call(
        &self,
        session: &Session,
        event: &str,
        call: &Call,
        response: Option<&ToolOutput>,
    ) -> Vec<Answer> {
        if self.hooks.lock().iter().all(|hook| hook.event != event) {
            return Vec::new();
        }
        let own = call.tool.name();
        let theirs = TOOL_NAMES.iter().find(|(name, _)| *name == own).map_or(own, |(_, theirs)| theirs);
        // Claude Code puts two underscores between an MCP server's name and its tool's.
        let doubled = own.strip_prefix("mcp__").map(|rest| {
            rest.match_indices('_').map(|(at, _)| format!("mcp__{}_{}", &rest[..at], &rest[at..])).collect()
        });
        let doubled: Vec<String> = doubled.unwrap_or_default();
        let names: Vec<_> = [own, theirs].into_iter().chain(doubled.iter().map(String::as_str)).collect();
        let mut files: Vec<_> =
            call.tool.access(&call.args, session.workspace()).writes.into_iter().map(Some).collect();
        if files.is_empty() {
            files.push(call.args["path"].as_str().map(|path| session.workspace().resolve(path)));
        }
        let mut answers = Vec::new();
        for file in files {
            let mut fields =
                json!({ "tool_name": theirs, "tool_input": call.args, "tool_use_id": call.context.call_id });
            file.into_iter().for_each(|file| fields["tool_input"]["file_path"] = json!(file));
            response.into_iter().for_each(|output| {
                fields["tool_response"] = json!({ "stdout": text_of(&output.content), "success": !output.is_error })
            });
            answers.push(self.fire(session, event, &names, || fields).await);
        }
        answers
    }
}

#[async_trait]
impl Hook for CommandHooks {
    fn for_child(self: Arc<Self>, _: &Session) -> Result<Option<Arc<dyn Hook>>> {
        Ok(Some(Arc::new(Self {
            hooks: Mutex::new(self.hooks.lock().clone()),
            in_subagent: true,
            state: Mutex::default(),
        })))
    }

    async fn on_switch(&self, _: &Session) {
        self.state.lock().started = false;
    }

    async fn on_input(&self, session: &Session, prompt: &mut Prompt) -> Result<bool> {
        if self.in_subagent {
            return Ok(true);
        }
        let mut context = Vec::new();
        if !std::mem::replace(&mut *self.state.lock(), State { started: true, continuations: 0 }).started {
            let source = if session.with_log(|log| log.branch().items.is_empty()) { "startup" } else { "resume" };
            context = self.fire(session, "SessionStart", &[source], || json!({ "source": source })).await.context;
        }
        let answer = self.fire(session, "UserPromptSubmit", &[], || json!({ "prompt": prompt.text })).await;
        if let Some(reason) = answer.objection {
            bail!("A hook stopped the prompt: {reason}");
        }
        let notes = context.into_iter().chain(answer.context);
        prompt
            .attachments
            .extend(notes.map(|note| Content::text(format!("<system-reminder>\n{note}\n</system-reminder>"))));
        Ok(true)
    }

    async fn before_tool(&self, session: &Session, call: &mut Call) -> Result<()> {
        for answer in self.fire_for_call(session, "PreToolUse", call, None).await {
            if let Some(reason) = answer.objection.or(answer.failure) {
                bail!("One of the user's hooks stopped this call: {reason}");
            }
            call.args = answer.new_input.unwrap_or_else(|| call.args.take());
            if let Some(reason) = answer.question {
                let subject = session.config().secrets.mask(&format!("{:#}", call.args)).into_owned();
                let (call_id, tool) = (call.context.call_id.clone(), call.tool.name().to_owned());
                let request =
                    ApprovalRequest { call_id, tool, subject, reason: Some(reason.clone()), ..Default::default() };
                if let Approval::Deny(why) = session.ui().approve(request).await {
                    bail!(
                        "This call needs the user's approval ({reason}) and did not get it. {}",
                        why.unwrap_or_default()
                    );
                }
            }
            answer.context.into_iter().for_each(|note| session.tell(Message::reminder("hook", note)));
        }
        Ok(())
    }

    async fn after_tool(&self, session: &Session, call: &Call, _: &Access, output: &mut ToolOutput) {
        let event = if output.is_error { "PostToolUseFailure" } else { "PostToolUse" };
        for answer in self.fire_for_call(session, event, call, Some(output)).await {
            answer
                .objection
                .iter()
                .chain(&answer.context)
                .for_each(|note| output.add_note(&format!("One of the user's hooks says: {note}")));
        }
    }

    async fn on_idle(&self, session: &Session, cancel: &CancellationToken) {
        let (event, earlier) =
            (if self.in_subagent { "SubagentStop" } else { "Stop" }, self.state.lock().continuations);
        let fired = cancel
            .run_until_cancelled(self.fire(session, event, &[], || json!({ "stop_hook_active": earlier > 0 })))
            .await;
        if let Some(reason) = fired.and_then(|answer| answer.objection).filter(|_| earlier < MAX_CONTINUATIONS) {
            self.state.lock().continuations += 1;
            session.wake(Message::reminder(
                "hook",
                format_args!("One of the user's hooks says that you are not done: {reason}"),
            ));
        }
    }

    async fn on_close(&self, session: &Session) {
        if self.state.lock().started {
            self.fire(session, "SessionEnd", &[], || json!({ "reason": "other" })).await;
        }
    }
}
