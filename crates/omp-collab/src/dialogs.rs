//! Puts the agent's questions to the host and the guests at once. The first answer wins.

use crate::{
    protocol::{Answer, Choice, Dialog},
    room::Room,
};
use anyhow::Result;
use async_trait::async_trait;
use futures_util::future::{Either, select};
use omp_core::{
    Ui, text,
    ui::{Approval, ApprovalRequest, Input, Select, Selection, TerminalCommand, TerminalRun},
};
use std::{pin::pin, sync::Arc, time::Duration};
use tokio_util::sync::CancellationToken;

pub struct SharedUi {
    pub host: Arc<dyn Ui>,
    pub room: Arc<Room>,
}

fn plain(label: &str) -> Choice {
    Choice { label: label.to_owned(), description: String::new() }
}

impl SharedUi {
    /// With no run going on, a dialog is one that the host opened with a command.
    fn is_agent_asking(&self) -> bool {
        self.room.session.is_running()
    }

    /// A guest's answer on the left, or the host's on the right. The other's dialog closes.
    async fn race<T>(&self, dialog: Dialog, host: impl Future<Output = T> + Unpin) -> Either<Answer, T> {
        let guests = pin!(self.room.ask(dialog));
        match select(guests, host).await {
            Either::Left((answer, _)) => Either::Left(answer),
            Either::Right((answer, _)) => Either::Right(answer),
        }
    }

    fn describe(request: &ApprovalRequest) -> String {
        let mut parts = vec![text::fenced("", &request.subject)];
        parts.extend(request.reason.iter().map(|reason| text::fenced("", reason)));
        for diff in &request.diffs {
            let (path, hunks) = (diff.path.display(), diff.unified());
            parts.push(text::fenced("diff", &format!("--- {path}\n+++ {path}\n{hunks}")));
        }
        parts.join("\n")
    }
}

#[async_trait]
impl Ui for SharedUi {
    fn is_interactive(&self) -> bool {
        self.host.is_interactive()
    }

    async fn select(&self, list: Select) -> Option<Selection> {
        // Only the host's own pickers have these.
        let is_picker = !list.views.is_empty() || !list.actions.is_empty() || list.live.is_some();
        if is_picker || !self.is_agent_asking() {
            return self.host.select(list).await;
        }
        let choices: Vec<Choice> = list
            .choices
            .iter()
            .map(|choice| Choice { label: choice.label.clone(), description: choice.description.clone() })
            .collect();
        let (title, body) = (list.title.clone(), list.body.clone());
        let dialog = Dialog { title, body, choices, multiple: list.multiple, ..Dialog::default() };
        match self.race(dialog, self.host.select(list)).await {
            Either::Left(Answer { picked, .. }) => (!picked.is_empty()).then_some(Selection { picked, action: None }),
            Either::Right(selection) => selection,
        }
    }

    async fn input(&self, input: Input) -> Option<String> {
        if input.secret || !self.is_agent_asking() {
            return self.host.input(input).await;
        }
        let (title, initial) = (input.title.clone(), input.initial.clone());
        let dialog = Dialog { title, initial, field: Some("Your answer".to_owned()), ..Dialog::default() };
        match self.race(dialog, self.host.input(input)).await {
            Either::Left(answer) => answer.text,
            Either::Right(text) => text,
        }
    }

    async fn confirm(&self, title: &str, body: &str) -> bool {
        if !self.is_agent_asking() {
            return self.host.confirm(title, body).await;
        }
        let choices = vec![plain("Yes"), plain("No")];
        let dialog = Dialog { title: title.to_owned(), body: body.to_owned(), choices, ..Dialog::default() };
        match self.race(dialog, self.host.confirm(title, body)).await {
            Either::Left(answer) => answer.picked == [0],
            Either::Right(confirmed) => confirmed,
        }
    }

    async fn approve(&self, request: ApprovalRequest) -> Approval {
        let mut answers = request.answers();
        // It would change the host's settings, and so outlast the link.
        answers.retain(|(approval, _)| *approval != Approval::Always);
        let dialog = Dialog {
            title: format!("Allow {}?", request.tool),
            body: Self::describe(&request),
            choices: answers.iter().map(|(_, label)| plain(label)).collect(),
            field: Some("If not, what should the agent do instead?".to_owned()),
            ..Dialog::default()
        };
        match self.race(dialog, self.host.approve(request)).await {
            Either::Left(Answer { picked, text }) => match picked.first().map(|index| answers[*index].0.clone()) {
                None | Some(Approval::Deny(_)) => Approval::Deny(text),
                Some(approval) => approval,
            },
            Either::Right(approval) => approval,
        }
    }

    fn set_draft(&self, text: &str) {
        self.host.set_draft(text);
    }

    async fn run_in_terminal(&self, command: TerminalCommand) -> Option<Result<TerminalRun>> {
        self.host.run_in_terminal(command).await
    }

    async fn run_in_editor(
        &self,
        call_id: &str,
        command: TerminalCommand,
        timeout: Duration,
        cancel: &CancellationToken,
    ) -> Option<Result<TerminalRun>> {
        self.host.run_in_editor(call_id, command, timeout, cancel).await
    }
}
