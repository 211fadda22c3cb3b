//! How tools, commands and background tasks reach the interface.

use super::dialog::{Body, Choose, Dialog};
use super::surface::Mirror;
use super::{App, pty};
use anyhow::Result;
use async_trait::async_trait;
use omp_core::Ui;
use omp_core::ui::{Approval, ApprovalRequest, Choice, Input, Select, Selection, TerminalCommand, TerminalRun};
use omp_tui::diff::Diff;
use omp_tui::markdown::Markdown;
use omp_tui::text::reveal;
use omp_tui::{Break, Layout, Line, Token};
use parking_lot::Mutex;
use std::sync::Arc;
use tokio::sync::{mpsc, oneshot};

/// Something to do on the interface's own task.
pub type Job = Box<dyn FnOnce(&mut App) + Send>;

#[derive(Clone)]
pub struct Remote {
    jobs: mpsc::UnboundedSender<Job>,
    pub mirror: Arc<Mutex<Mirror>>,
}

/// Has a frame drawn when it is dropped, which removes a dialog that nobody waits for any more.
struct RedrawOnDrop<'a>(&'a Remote);

impl Drop for RedrawOnDrop<'_> {
    fn drop(&mut self) {
        self.0.redraw();
    }
}

impl Remote {
    pub fn new(jobs: mpsc::UnboundedSender<Job>) -> Self {
        Self { jobs, mirror: Arc::default() }
    }

    pub fn run(&self, job: impl FnOnce(&mut App) + Send + 'static) {
        // It fails only while the interface is closing.
        _ = self.jobs.send(Box::new(job));
    }

    /// Like [`Remote::run`], for a job with a result.
    pub async fn read<T: Send + 'static>(&self, job: impl FnOnce(&App) -> T + Send + 'static) -> Result<T> {
        let (tell, told) = oneshot::channel();
        self.run(|app| _ = tell.send(job(app)));
        Ok(told.await?)
    }

    pub fn redraw(&self) {
        self.run(|_| {});
    }

    /// Shows `dialog` for as long as `wait` takes.
    pub async fn present<T>(&self, dialog: Dialog, wait: impl Future<Output = T>) -> T {
        let _redraw = RedrawOnDrop(self);
        self.run(|app| app.open(dialog));
        wait.await
    }

    pub async fn choose(&self, choose: Choose) -> Option<Selection> {
        let (answer, answered) = oneshot::channel();
        self.present(Dialog::Choose(Box::new(choose), answer), answered).await.ok()
    }
}

#[async_trait]
impl Ui for Remote {
    async fn select(&self, mut select: Select) -> Option<Selection> {
        let body = std::mem::take(&mut select.body);
        let body = padded(move |layout| Markdown::render(&body, Token::Text, layout));
        self.choose(Choose::new(select, body)).await
    }

    async fn input(&self, input: Input) -> Option<String> {
        let (answer, answered) = oneshot::channel();
        self.present(Dialog::typing(input, answer), answered).await.ok()
    }

    async fn approve(&self, request: ApprovalRequest) -> Approval {
        let answers = request.answers();
        let labels = answers.iter().map(|(_, label)| Choice::new(label));
        let mut choose = Choose::new(Select::new(format!("Allow {}?", request.tool), labels), approval_body(request));
        choose.guarded = true;
        match self.choose(choose).await.map(|selection| &answers[selection.picked[0]].0) {
            Some(Approval::Deny(_)) => Approval::Deny(self.input(Input::new("What should be done instead?")).await),
            answer => answer.cloned().unwrap_or(Approval::Deny(None)),
        }
    }

    fn set_draft(&self, text: &str) {
        let text = text.to_owned();
        self.mirror.lock().draft.clone_from(&text);
        self.run(move |app| app.replace_draft(&text));
    }

    async fn run_in_terminal(&self, command: TerminalCommand) -> Option<Result<TerminalRun>> {
        Some(pty::run(command, self).await)
    }
}

/// Indents a body, and sets it off from the choices.
pub fn padded(rows: impl Fn(Layout) -> Vec<Line> + Send + 'static) -> Body {
    Box::new(move |layout| {
        let indent = |row: Line| row.hang(Line::blanks(2), layout.width, Break::Anywhere);
        let mut rows: Vec<_> = rows(layout.narrower(3)).into_iter().flat_map(indent).collect();
        rows.extend((!rows.is_empty()).then(Line::default));
        rows
    })
}

fn approval_body(request: ApprovalRequest) -> Body {
    let diff = |change: &omp_core::files::FileDiff| (change.path.display().to_string(), Diff::parse(&change.unified()));
    let diffs: Vec<_> = request.diffs.iter().map(diff).collect();
    padded(move |layout| {
        let mut rows = Line::paragraphs(&reveal(&request.subject), Token::MdCode, layout.width, Break::Words);
        for (path, diff) in &diffs {
            if diffs.len() > 1 {
                rows.extend(Line::paragraphs(&reveal(path), Token::Muted, layout.width, Break::Anywhere));
            }
            rows.extend(diff.render(usize::MAX, layout).0);
        }
        let reason = request.reason.as_deref().unwrap_or_default();
        rows.extend(Line::paragraphs(reason, Token::Warning, layout.width, Break::Words));
        rows
    })
}
