//! The folders and text files within a zip or tar, without unpacking it.

mod write;

use crate::target::Target;
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use flate2::read::MultiGzDecoder;
use omp_core::{Workspace, files::Change, fs, resource::Resource, text};
use omp_tools::Reader;
use std::{
    collections::BTreeSet,
    fs::File,
    io::{BufReader, Read},
    path::PathBuf,
};
use zip::ZipArchive;

const EXTENSIONS: [&str; 12] =
    [".tar", ".tar.gz", ".tgz", ".crate", ".zip", ".jar", ".war", ".ear", ".apk", ".whl", ".vsix", ".nupkg"];
const GZIPPED: [&str; 3] = [".tar.gz", ".tgz", ".crate"];
const MAX_ENTRIES: usize = 200_000;
const MAX_MEMBER_BYTES: u64 = 32 << 20;
/// A compressed tar has no index, so all that comes before a member has to be unpacked.
const MAX_STREAM_BYTES: u64 = 512 << 20;

pub struct Archives;

#[async_trait]
impl Reader for Archives {
    async fn read(&self, target: &str, workspace: &Workspace) -> Option<Result<Resource>> {
        let target = Target::find(target, &EXTENSIONS, workspace)?;
        let read =
            |target: &Target| look_up(target).map(|(Found::Member(text) | Found::Listing(text))| Resource::Text(text));
        Some(target.read_with(read).await)
    }

    async fn text_to_search(&self, target: &str, workspace: &Workspace) -> Option<Result<String>> {
        let member = |target: &Target| match look_up(target)? {
            Found::Member(text) => Ok(text),
            Found::Listing(_) => bail!("name one member, as in {}:docs/a.txt, or unpack it with bash", target.name),
        };
        Some(Target::find(target, &EXTENSIONS, workspace)?.work_with("search", member).await)
    }

    fn files_behind(&self, target: &str, workspace: &Workspace) -> Option<Vec<PathBuf>> {
        Target::within(target, &EXTENSIONS, workspace).map(|target| vec![target.path])
    }

    async fn write(&self, target: &str, content: &str, workspace: &Workspace) -> Option<Result<String>> {
        let written = put(Target::within(target, &EXTENSIONS, workspace)?, content.to_owned(), workspace).await;
        Some(written.map(|()| format!("Wrote {target} ({})", text::count(text::line_count(content), "line"))))
    }
}

async fn put(target: Target, content: String, workspace: &Workspace) -> Result<()> {
    let expected = workspace.files.read(&target.path).await?;
    let change = move |target: &Target| {
        let content = Some(write::with_member(target, expected.as_deref(), &content)?);
        Ok(Change { path: target.path.clone(), expected, content, moved_from: None })
    };
    workspace.files.commit(&[target.work_with("change", change).await?]).await
}

/// All of `source`, or `None` if it has, or is stated to have, more than `limit` bytes.
pub fn read_at_most(source: impl Read, stated: u64, limit: u64) -> Result<Option<Vec<u8>>> {
    if stated > limit {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= limit).then_some(bytes))
}

enum Found {
    Member(String),
    Listing(String),
}

fn look_up(target: &Target) -> Result<Found> {
    let (file, _) = fs::open_regular(&target.path)?;
    let wanted = normalized(target.rest.strip_prefix(':').unwrap_or(&target.rest));
    let mut search = Search { wanted, is_folder: false, seen: 0, rows: BTreeSet::new() };
    let member = match target.extension {
        ".tar" => search.tar(tar::Archive::new(BufReader::new(file)).entries_with_seek()?, u64::MAX)?,
        extension if GZIPPED.contains(&extension) => {
            let stream = MultiGzDecoder::new(file).take(MAX_STREAM_BYTES * 2);
            search.tar(tar::Archive::new(stream).entries()?, MAX_STREAM_BYTES)?
        }
        _ => search.zip(file)?,
    };
    if let Some(text) = member {
        return Ok(Found::Member(text));
    }
    if !search.is_folder && !search.wanted.is_empty() {
        bail!("it holds no {}. Read {} to list what it holds.", search.wanted, target.name);
    }
    let folder = if search.wanted.is_empty() { String::new() } else { format!("{}/", search.wanted) };
    let mut listing = format!("Read an entry as {}:{folder}<name>", target.name);
    listing.extend(search.rows.iter().flat_map(|(_, row)| ["\n", row.as_str()]));
    Ok(Found::Listing(listing))
}

fn normalized(name: &str) -> String {
    name.split(['/', '\\']).filter(|part| !["", "."].contains(part)).collect::<Vec<_>>().join("/")
}

/// Looks for a member, and lists the folder of that name in case it is one.
struct Search {
    wanted: String,
    is_folder: bool,
    seen: usize,
    /// Folders sort first.
    rows: BTreeSet<(bool, String)>,
}

impl Search {
    /// Whether this entry is the member. `size` is `None` for a folder.
    fn visit(&mut self, name: &str, size: Option<u64>) -> Result<bool> {
        self.seen += 1;
        if self.seen > MAX_ENTRIES {
            bail!("it has more than {MAX_ENTRIES} entries; use unzip or tar");
        }
        let name = normalized(name);
        if name == self.wanted {
            self.is_folder |= size.is_none();
            return Ok(size.is_some());
        }
        let below = name.strip_prefix(self.wanted.as_str());
        let below = if self.wanted.is_empty() { below } else { below.and_then(|rest| rest.strip_prefix('/')) };
        if let Some(below) = below {
            self.is_folder = true;
            self.rows.insert(match (below.split_once('/'), size) {
                (Some((folder, _)), _) => (false, format!("{folder}/")),
                (None, None) => (false, format!("{below}/")),
                (None, Some(size)) => (true, format!("{below} ({})", text::count(size as usize, "byte"))),
            });
        }
        Ok(false)
    }

    fn zip(&mut self, file: File) -> Result<Option<String>> {
        let mut zip = ZipArchive::new(BufReader::new(file))?;
        for index in 0..zip.len() {
            let (name, size, is_folder) = {
                let entry = zip.by_index_raw(index)?;
                (entry.name()?.into_owned(), entry.size(), entry.is_dir())
            };
            if self.visit(&name, (!is_folder).then_some(size))? {
                return self.member(zip.by_index(index)?, size).map(Some);
            }
        }
        Ok(None)
    }

    fn tar<R: Read>(&mut self, entries: tar::Entries<'_, R>, limit: u64) -> Result<Option<String>> {
        for entry in entries {
            let entry = entry?;
            let (kind, size) = (entry.header().entry_type(), entry.size());
            if entry.raw_file_position().saturating_add(size) > limit {
                bail!("it unpacks to more than {} MiB; use tar", limit >> 20);
            }
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            if kind.is_pax_global_extensions() || !self.visit(&name, (!kind.is_dir()).then_some(size))? {
                continue;
            }
            if let Some(link) = entry.link_name_bytes().filter(|_| kind.is_symlink() || kind.is_hard_link()) {
                return Ok(Some(format!("{} is a link to {}", self.wanted, String::from_utf8_lossy(&link))));
            }
            return self.member(entry, size).map(Some);
        }
        Ok(None)
    }

    fn member(&self, source: impl Read, size: u64) -> Result<String> {
        let too_large = || format!("{} unpacks to more than {} MiB", self.wanted, MAX_MEMBER_BYTES >> 20);
        let bytes = read_at_most(source, size, MAX_MEMBER_BYTES)?.with_context(too_large)?;
        if text::is_binary(&bytes) {
            return Ok(format!("{} is a binary file of {size} bytes. Unpack it with bash to look at it.", self.wanted));
        }
        Ok(text::decode(&bytes).into_owned())
    }
}
