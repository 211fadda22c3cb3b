//! Approvals and choices, both put to the user as requests for permission.

use crate::{acp, calls, editor::Editor, terminal};
use anyhow::Result;
use async_trait::async_trait;
use omp_core::{
    ToolOutput, Ui, id,
    ui::{Approval, ApprovalRequest, Input, Select, Selection, TerminalCommand, TerminalRun},
};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// Editors draw a button for each choice.
const MAX_CHOICES: usize = 50;
const ALLOW_ONCE: &str = "allow_once";
const ALLOW_ALWAYS: &str = "allow_always";
const REJECT_ALWAYS: &str = "reject_always";
const REJECT: &str = "reject_once";

/// A tool call that exists only to carry a question. It ends when this is dropped, answered or not.
struct Carrier<'a> {
    editor: &'a Editor,
    id: String,
    answer: ToolOutput,
}

impl<'a> Carrier<'a> {
    fn start(editor: &'a Editor, title: &str) -> Self {
        let id = format!("question_{}", id::random_hex(8));
        editor.start_call(acp::ToolCall::new(id.clone(), title));
        Self { editor, id, answer: ToolOutput::error("Declined") }
    }
}

impl Drop for Carrier<'_> {
    fn drop(&mut self) {
        self.editor.end_call(&self.id, &self.answer);
    }
}

impl Editor {
    /// The id of the option that the user picked.
    async fn put_to_user(
        &self,
        call_id: &str,
        fields: acp::ToolCallUpdateFields,
        mut options: Vec<acp::PermissionOption>,
        decline: &str,
    ) -> Option<String> {
        options.push(acp::PermissionOption::new(REJECT, decline, acp::PermissionOptionKind::RejectOnce));
        let call = acp::ToolCallUpdate::new(call_id.to_owned(), fields.status(acp::ToolCallStatus::Pending));
        let request = acp::RequestPermissionRequest::new(self.session_id.clone(), call, options);
        match self.request(request).await.ok()?.outcome {
            acp::RequestPermissionOutcome::Selected(selected) => Some(selected.option_id.to_string()),
            _ => None,
        }
    }
}

#[async_trait]
impl Ui for Editor {
    async fn approve(&self, request: ApprovalRequest) -> Approval {
        self.caught_up().await;
        let kind = calls::kind(&request.tool);
        let title = if kind == acp::ToolKind::Execute {
            request.subject.clone()
        } else {
            format!("{} {}", request.tool, request.subject)
        };
        // The editor has not been shown the calls of subagents and scripts.
        let mut carrier = (!self.is_running(&request.call_id)).then(|| Carrier::start(self, &title));
        let call_id = carrier.as_ref().map_or(&request.call_id, |carrier| &carrier.id).clone();

        let reason = request.reason.iter().map(|reason| calls::verbatim(reason));
        let content: Vec<_> = reason.chain(request.diffs.iter().map(calls::diff)).collect();
        let mut fields = acp::ToolCallUpdateFields::new().title(title).kind(kind).content(content);
        if !request.diffs.is_empty() {
            fields.locations = Some(request.diffs.iter().map(calls::first_change).collect());
        }
        let mut options =
            vec![acp::PermissionOption::new(ALLOW_ONCE, "Allow once", acp::PermissionOptionKind::AllowOnce)];
        if let Some(scope) = &request.scope {
            let label = format!("Allow {scope} for this session");
            options.push(acp::PermissionOption::new(ALLOW_ALWAYS, label, acp::PermissionOptionKind::AllowAlways));
            let label = format!("Reject {scope} for this session");
            options.push(acp::PermissionOption::new(REJECT_ALWAYS, label, acp::PermissionOptionKind::RejectAlways));
        }

        let picked = self.put_to_user(&call_id, fields, options, "Reject").await;
        let approval = match picked.as_deref() {
            Some(ALLOW_ONCE) => Approval::Once,
            Some(ALLOW_ALWAYS) if request.scope.is_some() => Approval::Session,
            Some(REJECT_ALWAYS) if request.scope.is_some() => return Approval::DenyForSession,
            _ => return Approval::Deny(None),
        };
        match &mut carrier {
            Some(carrier) => carrier.answer = ToolOutput::text("Allowed"),
            None => {
                self.update_call(&call_id, acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::InProgress))
            }
        }
        approval
    }

    async fn select(&self, select: Select) -> Option<Selection> {
        self.caught_up().await;
        let in_first_view = |index: &usize| select.choices[*index].hidden_in & 1 == 0;
        let mut offered: Vec<usize> = (0..select.choices.len()).filter(in_first_view).collect();
        let mut body = select.body.clone();
        if offered.len() > MAX_CHOICES {
            body.push_str(&format!("\n\nThese are the first {MAX_CHOICES} of {} choices.", offered.len()));
            offered.truncate(MAX_CHOICES);
        }
        let mut options = Vec::new();
        for index in &offered {
            let choice = &select.choices[*index];
            let separator = if choice.description.is_empty() { "" } else { ": " };
            let label = format!("{}{separator}{}", choice.label, choice.description);
            options.push(acp::PermissionOption::new(index.to_string(), label, acp::PermissionOptionKind::AllowOnce));
        }
        let mut fields = acp::ToolCallUpdateFields::new().title(select.title.clone());
        if !body.is_empty() {
            fields.content = Some(vec![acp::ToolCallContent::from(body)]);
        }

        let mut carrier = Carrier::start(self, &select.title);
        let picked = self.put_to_user(&carrier.id, fields, options, "Cancel").await?;
        let index = picked.parse::<usize>().ok().filter(|index| offered.contains(index))?;
        carrier.answer = ToolOutput::text(select.choices[index].label.as_str());
        Some(Selection { picked: vec![index], action: None })
    }

    /// A request for permission has no field to type in.
    async fn input(&self, _input: Input) -> Option<String> {
        None
    }

    async fn run_in_editor(
        &self,
        call_id: &str,
        command: TerminalCommand,
        timeout: Duration,
        cancel: &CancellationToken,
    ) -> Option<Result<TerminalRun>> {
        if !self.link.capabilities.terminal {
            return None;
        }
        self.caught_up().await;
        // A terminal is seen only inside a tool call that the editor shows.
        if !self.is_running(call_id) {
            return None;
        }
        Some(terminal::run(self, call_id, command, timeout, cancel).await)
    }
}
