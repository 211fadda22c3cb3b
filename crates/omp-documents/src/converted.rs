//! Files that are read as Markdown.

use crate::{office, pdf_to_markdown, target::Target};
use anyhow::{Result, bail};
use async_trait::async_trait;
use omp_core::{Workspace, fs, resource::Resource};
use omp_tools::Reader;
use parking_lot::Mutex;
use std::{io::Read, path::PathBuf, sync::Arc, time::SystemTime};

const EXTENSIONS: [&str; 5] = [".pdf", ".docx", ".pptx", ".xlsx", ".xlsm"];
const MAX_FILE_BYTES: u64 = 64 << 20;

/// The last conversion is kept, since a long document is read a page at a time.
#[derive(Default)]
pub struct Converted(Arc<Mutex<Option<Conversion>>>);

struct Conversion {
    version: (PathBuf, u64, SystemTime),
    markdown: String,
}

#[async_trait]
impl Reader for Converted {
    async fn read(&self, target: &str, workspace: &Workspace) -> Option<Result<Resource>> {
        Some(self.text_to_search(target, workspace).await?.map(Resource::Text))
    }

    async fn text_to_search(&self, target: &str, workspace: &Workspace) -> Option<Result<String>> {
        let target = Target::find(target, &EXTENSIONS, workspace).filter(|target| target.rest.is_empty())?;
        let last = self.0.clone();
        Some(target.work_with("read", move |target| convert(target, &last)).await)
    }
}

pub fn ensure_convertible(size: u64) -> Result<()> {
    if size > MAX_FILE_BYTES {
        bail!("it has {size} bytes, and the limit for a document is {} MiB", MAX_FILE_BYTES >> 20);
    }
    Ok(())
}

fn convert(target: &Target, last: &Mutex<Option<Conversion>>) -> Result<String> {
    let (mut file, size) = fs::open_regular(&target.path)?;
    ensure_convertible(size)?;
    let version = (target.path.clone(), size, file.metadata()?.modified()?);
    if let Some(last) = last.lock().as_ref().filter(|last| last.version == version) {
        return Ok(last.markdown.clone());
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let markdown = match target.extension {
        ".pdf" => pdf_to_markdown(&bytes)?,
        ".docx" => office::document(&bytes)?,
        ".pptx" => office::slides(&bytes)?,
        _ => office::workbook(&bytes)?,
    };
    *last.lock() = Some(Conversion { version, markdown: markdown.clone() });
    Ok(markdown)
}
