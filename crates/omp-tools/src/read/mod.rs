//! `read`: files, folders, images and internal URLs.

mod outline;
mod page;
mod selector;

use crate::{
    Options,
    args::{Args, PATH},
    document::Document,
    image, schemes,
    snapshots::{MAX_TAGGED_BYTES, Snapshots, header},
};
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use encoding_rs_io::DecodeReaderBytesBuilder;
use omp_core::{
    Content, Tool, ToolContext, ToolOutput, ToolSpec, Workspace, fs,
    model::ModelFacts,
    resource::Resource,
    secrets::Secrets,
    settings, text,
    tool::{Access, Exposure, Tier},
};
use page::Page;
pub use selector::Selector;
use serde_json::{Value, json};
use std::{
    io::{BufReader, Read as _, Seek},
    path::Path,
    sync::Arc,
};
use tokio::task::spawn_blocking;

const MAX_IMAGE_BYTES: u64 = 64 << 20;
/// The outline says where to read next, which costs less than reading on blindly.
const LINES_ABOVE_OUTLINE: usize = 200;
/// How much of a large file tells its kind and encoding.
const SAMPLE_BYTES: u64 = 64 << 10;

pub struct Read {
    pub snapshots: Arc<Snapshots>,
    pub options: Arc<Options>,
}

#[async_trait]
impl Tool for Read {
    fn name(&self) -> &str {
        "read"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        ToolSpec::new(
            "read",
            "Read a file (as N:text lines), folder, image, document, archive, SQLite db or URL. Pick lines with a \
             suffix: a.rs:50-80, a.rs:50 (from there on), a.rs:5-9,70-75. :raw leaves out the numbers.",
            json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}),
        )
    }

    fn exposure(&self) -> Exposure {
        Exposure::Direct
    }

    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::tier(Tier::Read)
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let workspace: &Workspace = &context.workspace;
        let (target, selector) = parse(Args(&args), workspace, &self.options)?;
        let mut page = Page {
            name: target.to_owned(),
            numbered: !selector.raw && !selector.ranges.is_empty(),
            selector,
            line_limit: usize::MAX,
            budget: crate::result_budget(context),
            cancel: context.cancel.clone(),
        };
        let mut served = None;
        for reader in &self.options.readers {
            served = reader.read(target, workspace).await.transpose()?;
            if served.is_some() {
                break;
            }
        }
        let is_editable = served.is_none() && (schemes::scheme_of(target).is_none() || schemes::is_local(target));
        let resource = match (served, schemes::scheme_of(target)) {
            (Some(resource), _) => resource,
            (None, Some(name)) => {
                let scheme = workspace.scheme(name)?;
                if page.selector.raw { scheme.read_raw(target).await? } else { scheme.read(target).await? }
            }
            (None, None) => {
                let path = workspace.resolve(target);
                page.name = workspace.display(&path);
                Resource::Path(path)
            }
        };
        match resource {
            Resource::Text(text) => page.of_text(&workspace.config.secrets.mask(&text)).map(ToolOutput::text),
            Resource::Blocks(content) => Ok(ToolOutput { content, ..ToolOutput::default() }),
            Resource::Path(path) => {
                let output = self.read_path(&path, page, is_editable, context).await?;
                Ok(output.with_details(json!({"resolvedPath": path.to_string_lossy()})))
            }
        }
    }
}

fn parse<'a>(args: Args<'a>, workspace: &Workspace, options: &Options) -> Result<(&'a str, Selector)> {
    let target = schemes::unwrapped(args.required(PATH).or_else(|error| args.required(&["url"]).or(Err(error)))?);
    let is_literal = !target.contains(':')
        || workspace.resolve(target).exists()
        || options.readers.iter().any(|reader| reader.takes_whole(target, workspace));
    let (target, mut selector) = if is_literal { (target, Selector::default()) } else { Selector::split(target)? };
    let first = args.number(&["offset", "start_line"])?;
    let limit = args.number(&["limit"])?.filter(|limit| *limit > 0);
    let last = args.number(&["end_line"])?;
    if selector.ranges.is_empty() && first.or(limit).or(last).is_some() {
        let first = first.unwrap_or(1).max(1);
        let last = last.or(limit.map(|limit| first.saturating_add(limit - 1))).unwrap_or(usize::MAX);
        selector.ranges.push((first, last.max(first)));
    }
    Ok((target, selector))
}

impl Read {
    async fn read_path(
        &self,
        path: &Path,
        mut page: Page,
        is_editable: bool,
        context: &ToolContext,
    ) -> Result<ToolOutput> {
        let (workspace, secrets) = (&context.workspace, &context.workspace.config.secrets);
        let metadata = path.metadata().ok();
        if metadata.as_ref().is_some_and(|metadata| metadata.is_dir()) {
            page.numbered = false;
            return page.of_text(&listing(path)?).map(ToolOutput::text);
        }
        if is_editable {
            page.numbered = !page.selector.raw;
            page.line_limit = workspace.config.settings.get(&settings::READ_DEFAULT_LIMIT).max(1);
        }
        let mut viewed = None;
        if let Some(view) = self.options.view(path).filter(|_| is_editable)
            && let Some(bytes) = workspace.files.read(path).await?
        {
            viewed = spawn_blocking(move || view.of(&Document::new(bytes))).await?.ok().map(|view| view.text);
        }
        if let Some(text) = viewed.as_ref().filter(|_| page.numbered) {
            return self.editable(path, page, text, secrets).await;
        }
        let sees_images = context.host.model().sees_images;
        if metadata.is_some_and(|metadata| metadata.len() > MAX_TAGGED_BYTES) {
            self.snapshots.record_untagged(path);
            let path = path.to_owned();
            return spawn_blocking(move || stream(&path, &page, is_editable, sees_images)).await?;
        }
        let Some(bytes) = workspace.files.read(path).await? else {
            if let Some((file, suffix)) = page.name.rsplit_once(':')
                && let Ok(Some(text)) = fs::read_text(&workspace.resolve(file))
            {
                let lines = text::count(text::line_count(&text), "line");
                bail!("`:{suffix}` is no range of lines, such as :50-80 or :50. {file} has {lines}.");
            }
            bail!(crate::missing::describe(&page.name, path, "Find it with glob, or read its folder."));
        };
        if image::is_image(&bytes) {
            return spawn_blocking(move || picture(&page.name, bytes, sees_images)).await?;
        }
        let document = Document::new(bytes);
        if document.is_binary {
            self.snapshots.record_untagged(path);
            return Ok(binary(&page.name, document.bytes.len() as u64));
        }
        secrets.learn_from(path, &document.text);
        if is_editable && page.numbered {
            return self.editable(path, page, &document.text, secrets).await;
        }
        let body = page.of_text(&secrets.mask(&document.text))?;
        if is_editable {
            self.snapshots.record(path, viewed.as_ref().unwrap_or(&document.text));
        }
        Ok(ToolOutput::text(body))
    }

    /// Numbered lines under their tag. Where a whole source file was asked for and does not fit, an outline follows.
    async fn editable(&self, path: &Path, mut page: Page, text: &Arc<str>, secrets: &Secrets) -> Result<ToolOutput> {
        let mut definitions = Vec::new();
        if let Some(grammars) = self.options.grammars.clone()
            && page.selector.ranges.is_empty()
            && (text.len() > page.budget || text.lines().nth(page.line_limit).is_some())
        {
            let (path, text) = (path.to_owned(), text.clone());
            definitions = spawn_blocking(move || grammars.definitions(&path, &text)).await?;
        }
        let outline_budget = if definitions.is_empty() { 0 } else { page.budget / 4 };
        page.budget -= outline_budget;
        if !definitions.is_empty() {
            page.line_limit = page.line_limit.min(LINES_ABOVE_OUTLINE);
        }
        // Before any cut, since half of a secret would not be recognised.
        let masked = secrets.mask(text);
        let body = page.of_text(&masked)?;
        let tag = self.snapshots.record(path, text);
        let mut output = ToolOutput::text(format!("{}\n{body}", header(&page.name, tag)));
        let outline = outline::render(&masked, &definitions, body.lines().count(), outline_budget);
        let remarks = self.options.readers.iter().filter_map(|reader| reader.remark(path, text));
        for note in outline.into_iter().chain(remarks) {
            output.add_note(&note);
        }
        Ok(output)
    }
}

/// Reads a large file no further than the page needs.
fn stream(path: &Path, page: &Page, is_editable: bool, sees_images: bool) -> Result<ToolOutput> {
    let (mut file, size) = fs::open_regular(path).with_context(|| format!("Cannot read {}", page.name))?;
    let mut start = Vec::new();
    (&mut file).take(SAMPLE_BYTES).read_to_end(&mut start)?;
    if image::is_image(&start) {
        if size > MAX_IMAGE_BYTES {
            bail!("{} has {size} bytes; the limit for an image is {} MiB", page.name, MAX_IMAGE_BYTES >> 20);
        }
        file.read_to_end(&mut start)?;
        return picture(&page.name, start, sees_images);
    }
    if text::is_binary(&start) {
        return Ok(binary(&page.name, size));
    }
    let (encoding, _) = text::encoding_of(&start, false);
    let from_start = || {
        (&file).rewind()?;
        let decoded = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).bom_override(true).build(&file);
        anyhow::Ok(BufReader::with_capacity(SAMPLE_BYTES as usize, decoded))
    };
    let total = page.selector.last.map(|_| page.count_lines(from_start()?)).transpose()?;
    let mut output = ToolOutput::text(page.render(from_start()?, total)?);
    if is_editable && page.numbered {
        let megabytes = size >> 20;
        output
            .add_note(&format!("At {megabytes} MiB it has no tag; edit takes path, old_string and new_string for it."));
    }
    Ok(output)
}

fn picture(name: &str, bytes: Vec<u8>, sees_images: bool) -> Result<ToolOutput> {
    if !sees_images {
        return Ok(ToolOutput::text(format!("{name} is an image, and this model cannot see images.")));
    }
    let image = image::to_content(bytes).with_context(|| format!("Cannot show {name}"))?;
    Ok(ToolOutput { content: vec![Content::text(format!("Image {name}")), image], ..ToolOutput::default() })
}

fn binary(name: &str, size: u64) -> ToolOutput {
    ToolOutput::text(format!("{name} is a binary file of {size} bytes. Inspect it with bash: file, strings, od."))
}

/// A folder's entries, one to a line, folders first.
fn listing(folder: &Path) -> Result<String> {
    let entries = std::fs::read_dir(folder).with_context(|| format!("Cannot list {}", folder.display()))?;
    let describe = |entry: std::fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        match entry.file_type() {
            Ok(kind) if kind.is_dir() => (false, format!("{name}/")),
            Ok(kind) if kind.is_symlink() => {
                (true, format!("{name} -> {}", entry.path().read_link().unwrap_or_default().display()))
            }
            _ => (true, name),
        }
    };
    let mut rows: Vec<(bool, String)> = entries.flatten().map(describe).collect();
    rows.sort_unstable();
    Ok(rows.into_iter().map(|(_, row)| row).collect::<Vec<_>>().join("\n"))
}
