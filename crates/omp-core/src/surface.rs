//! What a front end offers extensions beyond the dialogs of [`crate::Ui`]. Only [`Surface::edit`] may wait.

use anyhow::{Result, bail};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Where an extension's rows are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Place {
    AboveEditor,
    BelowEditor,
    /// In place of the composer. While rows are here, every key goes to the extension.
    Modal,
}

/// What extensions draw for.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Look {
    /// Columns and rows. Without them there are no modal components, and rows are plain text.
    pub size: Option<(u16, u16)>,
    pub theme: String,
    /// The SGR parameters that give text each theme token's colour, such as `38;2;122;162;247` for `accent`.
    pub colors: BTreeMap<String, String>,
}

fn unsupported<T>(what: &str) -> Result<T> {
    bail!("{what} is unsupported in this mode")
}

#[async_trait]
pub trait Surface: Send + Sync {
    /// `tui`, `rpc`, `json` or `print`.
    fn mode(&self) -> &'static str {
        "print"
    }

    /// Shows an extension's notice in the front end's own way. False leaves it to the session's notices.
    fn notify(&self, _level: crate::Level, _message: &str) -> bool {
        false
    }

    fn look(&self) -> Look {
        Look::default()
    }

    /// Shows rows under `key`, or with `None` removes them. They hold no escape sequence but SGR.
    fn show(&self, _place: Place, _key: &str, _rows: Option<&[String]>) -> Result<()> {
        unsupported("showing a widget")
    }

    /// For a front end that passes each status on by its key. It is also set as a badge of the session.
    fn status_changed(&self, _key: &str, _text: Option<&str>) {}

    fn set_title(&self, _title: &str) -> Result<()> {
        unsupported("setting the terminal's title")
    }

    /// Replaces the text beside the spinner, or with `None` restores it.
    fn set_working_message(&self, _message: Option<&str>) -> Result<()> {
        unsupported("setting the working message")
    }

    /// The text in the composer.
    fn draft(&self) -> Result<String> {
        unsupported("reading the composer")
    }

    /// Lets the person edit text of several lines. `None` means that they left the dialog.
    async fn edit(&self, _title: &str, _text: &str) -> Result<Option<String>> {
        unsupported("the editor dialog")
    }

    fn themes(&self) -> Vec<String> {
        Vec::new()
    }

    /// Changes the theme for this run.
    fn set_theme(&self, _name: &str) -> Result<()> {
        unsupported("changing the theme")
    }

    /// Ends omp once the agent is idle.
    fn shut_down(&self) -> Result<()> {
        unsupported("shutting down")
    }
}

/// The surface of a front end that has none.
pub struct Bare;

impl Surface for Bare {}
