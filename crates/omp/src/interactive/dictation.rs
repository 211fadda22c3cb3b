//! Speaking into the draft: one press of the key records, the next inserts the transcript.

use super::App;
use crate::commands::speech::{Recorder, Transcriber};
use anyhow::Result;
use omp_core::fs;
use omp_tui::{Line, Token, keys::Action, widgets};
use std::time::Duration;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

/// A recording that was forgotten ends by itself.
const LONGEST: Duration = Duration::from_secs(10 * 60);

pub struct Dictation {
    /// Cancelled when the recording is over, and the transcript is being made.
    recorded: CancellationToken,
    task: JoinHandle<()>,
}

async fn dictate(recorder: Recorder, transcriber: Transcriber, stop: impl Future<Output = ()>) -> Result<String> {
    let folder = fs::private_temp_dir()?;
    let file = folder.path().join("speech.wav");
    recorder.record(&file, stop).await?;
    transcriber.transcribe(&file).await
}

impl App {
    pub fn toggle_dictation(&mut self) -> Result<()> {
        if let Some(dictation) = &self.dictation {
            dictation.recorded.cancel();
            return Ok(());
        }
        let (transcriber, recorder) = (Transcriber::find(&self.config)?, Recorder::find(&self.config)?);
        let recorded = CancellationToken::new();
        let (stop, remote) = (recorded.clone(), self.remote.clone());
        let task = tokio::spawn(async move {
            let stopped = async {
                let _ = tokio::time::timeout(LONGEST, stop.cancelled()).await;
                stop.cancel();
                // Any job is followed by a frame, which shows the new state.
                remote.run(|_| {});
            };
            let heard = dictate(recorder, transcriber, stopped).await;
            remote.run(|app| app.insert_transcript(heard));
        });
        self.dictation = Some(Dictation { recorded, task });
        Ok(())
    }

    /// Ends the recorder or the engine, and removes the recording.
    pub async fn discard_dictation(&mut self) {
        if let Some(Dictation { task, .. }) = self.dictation.take() {
            task.abort();
            let _ = task.await;
        }
    }

    fn insert_transcript(&mut self, heard: Result<String>) {
        if self.dictation.take().is_none() {
            return;
        }
        match heard {
            Ok(text) if text.is_empty() => self.flash("Nothing was heard"),
            Ok(text) => {
                let follows_word = self.composer.editor.before_cursor().ends_with(|c: char| !c.is_whitespace());
                self.composer.editor.insert(&if follows_word { format!(" {text}") } else { text });
                self.composer.refresh();
            }
            Err(error) => self.report(&error),
        }
    }

    /// Shown for as long as the microphone is open or the transcript is awaited.
    pub fn dictation_row(&self) -> Option<Line> {
        let (state, finish) = if self.dictation.as_ref()?.recorded.is_cancelled() {
            ("Transcribing", None)
        } else {
            ("Recording", self.keymap.hint(Action::Dictate, "to finish"))
        };
        let layout = self.transcript.layout();
        let hints = widgets::hints(vec![finish, self.keymap.hint(Action::Interrupt, "to discard")], layout);
        Some(layout.clip(Line::blanks(2).with(state, Token::Accent).with(hints.plain(), Token::Dim)))
    }
}
