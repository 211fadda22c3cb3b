//! Finds the blobs that no session refers to.

use crate::{blobs, store::each_line};
use anyhow::{Context, Result};
use omp_core::{fs, paths::Paths};
use std::{
    collections::HashSet,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    time::Duration,
};

/// A blob is written before the entry that refers to it.
const GRACE: Duration = Duration::from_secs(3600);

/// Lists the logs outside the sessions folder that refer to blobs, one path to a line.
fn outside_list(blob_dir: &Path) -> PathBuf {
    blob_dir.with_file_name("blob-users")
}

/// Notes that `log` refers to blobs, unless it lies where a collection looks anyway.
pub(crate) fn note_user(blob_dir: &Path, log: &Path) -> Result<()> {
    let (list, line) = (outside_list(blob_dir), log.to_string_lossy());
    let is_listed =
        || Ok::<_, anyhow::Error>(fs::read_text(&list)?.is_some_and(|text| text.lines().any(|listed| listed == line)));
    if !log.starts_with(blob_dir.with_file_name("sessions")) && !is_listed()? {
        writeln!(fs::create_private(&list)?, "{line}")?;
    }
    Ok(())
}

/// The unreferenced blobs with their sizes. A log that cannot be read is an error, since it might refer to any of them.
pub fn unreferenced_blobs(paths: &Paths) -> Result<Vec<(PathBuf, u64)>> {
    let mut referenced = HashSet::new();
    let outside = fs::read_text(&outside_list(&paths.blobs()))?.unwrap_or_default();
    // A fork of an outside log lies beside it.
    let siblings =
        outside.lines().filter_map(|log| Path::new(log).parent()).flat_map(|dir| crate::listing::files(dir, 0));
    let roots = [paths.sessions(), paths.data.join("archive")].into_iter();
    for root in roots.chain(outside.lines().map(PathBuf::from)).chain(siblings.map(|(path, ..)| path)) {
        if root.exists() {
            collect_references(&root, &mut referenced)?;
        }
    }
    let blobs = std::fs::read_dir(paths.blobs()).into_iter().flatten().flatten().filter_map(|blob| {
        let (name, metadata) = (blob.file_name().into_string().ok()?, blob.metadata().ok()?);
        let hash = name.split('.').next().filter(|hash| blobs::is_hash(hash))?;
        let is_old = metadata.modified().ok()?.elapsed().is_ok_and(|age| age > GRACE);
        (is_old && !referenced.contains(hash)).then(|| (blob.path(), metadata.len()))
    });
    Ok(blobs.collect())
}

fn collect_references(path: &Path, referenced: &mut HashSet<String>) -> Result<()> {
    let unreadable = || format!("Cannot read {}", path.display());
    if path.is_dir() {
        for entry in std::fs::read_dir(path).with_context(unreadable)? {
            collect_references(&entry?.path(), referenced)?;
        }
        return Ok(());
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !name.contains(".jsonl") {
        return Ok(());
    }
    let (file, _) = fs::open_regular(path).with_context(unreadable)?;
    let reader: Box<dyn BufRead> = match name.ends_with(".gz") {
        true => Box::new(BufReader::new(flate2::read::MultiGzDecoder::new(file))),
        false => Box::new(BufReader::new(file)),
    };
    let finder = memchr::memmem::Finder::new(blobs::REFERENCE);
    each_line(reader, |line| {
        let hashes = finder.find_iter(line).filter_map(|at| line[at + blobs::REFERENCE.len()..].get(..64));
        referenced.extend(hashes.map(|hash| String::from_utf8_lossy(hash).into_owned()));
        true
    })
    .with_context(unreadable)
}
