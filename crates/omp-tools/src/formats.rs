//! How other crates teach the tools further kinds of file.

use crate::{document::Document, edit::plan::Plan};
use anyhow::{Result, bail};
use async_trait::async_trait;
use omp_core::{Workspace, resource::Resource};
use std::path::{Path, PathBuf};

/// Serves a further kind of target to `read`, and perhaps to `edit` and `write`.
#[async_trait]
pub trait Reader: Send + Sync {
    /// `target` comes without its line selector. `None` leaves it to the next reader.
    async fn read(&self, _target: &str, _workspace: &Workspace) -> Option<Result<Resource>> {
        None
    }

    /// What `grep` searches where its path names `target`.
    async fn text_to_search(&self, _target: &str, _workspace: &Workspace) -> Option<Result<String>> {
        None
    }

    /// Whether the end of `target` is the reader's own, though it may look like a line selector.
    fn takes_whole(&self, _target: &str, _workspace: &Workspace) -> bool {
        false
    }

    /// The form in which the file is read and edited, where that is not its own text.
    fn view(&self, _path: &Path) -> Option<TextView> {
        None
    }

    /// A note to go under a plain file that was read.
    fn remark(&self, _path: &Path, _text: &str) -> Option<String> {
        None
    }

    /// The files that a write to `target` would change. `Some` sends that write to this reader.
    fn files_behind(&self, _target: &str, _workspace: &Workspace) -> Option<Vec<PathBuf>> {
        None
    }

    /// Changes a part of a file that is not text, and says what it did. `None` leaves it to [`Reader::plan_write`].
    async fn write(&self, _target: &str, _content: &str, _workspace: &Workspace) -> Option<Result<String>> {
        None
    }

    async fn plan_write(&self, target: &str, _content: &str, _plan: &mut Plan<'_>) -> Result<()> {
        bail!("{target} is read-only")
    }
}

/// Turns a file into text that is easier to edit, and back. A file that does not exist yet is empty.
#[derive(Clone, Copy)]
pub struct TextView {
    pub to_text: fn(file: &str) -> Result<String>,
    pub to_file: fn(text: &str, old_file: &str) -> Result<String>,
}

impl TextView {
    pub(crate) fn of(self, file: &Document) -> Result<Document> {
        if file.is_binary {
            bail!("It is a binary file");
        }
        Ok(Document::new((self.to_text)(&file.text)?.into_bytes()))
    }
}

/// Knows the syntax of source files. Lines count from 1.
pub trait Grammars: Send + Sync {
    /// The last line of the block that starts on `first_line`, for hashline's `N*`.
    fn block_end(&self, path: &Path, text: &str, first_line: usize) -> Option<usize>;

    /// What to tell the model if `before` parses and `after` does not.
    fn parse_warning(&self, path: &Path, before: &str, after: &str) -> Option<String>;

    /// The line that names each function, type and the like, and its last line, in order.
    fn definitions(&self, path: &Path, text: &str) -> Vec<(usize, usize)>;
}
