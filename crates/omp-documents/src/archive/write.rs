//! An archive with one member added or replaced. The others are copied as they are stored.

use super::{GZIPPED, normalized, read_at_most};
use crate::target::Target;
use anyhow::{Context, Result, ensure};
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use omp_core::{files::MAX_LOADED_BYTES, id::now_ms};
use std::io::{Cursor, Write};
use zip::{DateTime, ZipArchive, ZipWriter, write::SimpleFileOptions};

const TAR_BLOCK: u64 = 512;
const USUAL_MODE: u32 = 0o644;

/// `old` is `None` for an archive that does not exist yet.
pub fn with_member(target: &Target, old: Option<&[u8]>, content: &str) -> Result<Vec<u8>> {
    let written = target.rest.strip_prefix(':').unwrap_or_default();
    let name = normalized(written);
    ensure!(
        !name.is_empty() && !written.ends_with('/') && name.split('/').all(|part| part != ".."),
        "name a file inside it, as in {}:docs/a.txt",
        target.name
    );
    ensure!(!name.contains(':'), "a member is written whole, so leave out what follows its name");
    match target.extension {
        ".tar" => tar_with(old.unwrap_or_default(), &name, content),
        extension if GZIPPED.contains(&extension) => {
            let unpack = |old| read_at_most(MultiGzDecoder::new(old), 0, MAX_LOADED_BYTES);
            let tar = old.map_or(Ok(Some(Vec::new())), unpack)?;
            let tar =
                tar.with_context(|| format!("it unpacks to more than {} MiB; use tar", MAX_LOADED_BYTES >> 20))?;
            let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
            gzip.write_all(&tar_with(&tar, &name, content)?)?;
            Ok(gzip.finish()?)
        }
        _ => zip_with(old, &name, content),
    }
}

/// Whether `stored` is the member `name`. An error if the one would have to be a folder that holds the other.
fn is_member(stored: &str, is_folder: bool, name: &str) -> Result<bool> {
    let stored = normalized(stored);
    let holds = |outer: &str, inner: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
    ensure!(!holds(name, &stored), "{name} is a folder in it");
    ensure!(is_folder || !holds(&stored, name), "{stored} is no folder in it");
    Ok(stored == name)
}

fn zip_time() -> Option<DateTime> {
    let now = jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::now());
    let [month, day, hour, minute] = [now.month(), now.day(), now.hour(), now.minute()].map(i8::unsigned_abs);
    DateTime::from_date_and_time(now.year().unsigned_abs(), month, day, hour, minute, 0).ok()
}

fn zip_with(old: Option<&[u8]>, name: &str, content: &str) -> Result<Vec<u8>> {
    let (mut new, mut is_added) = (ZipWriter::new(Cursor::new(Vec::new())), false);
    let add = |new: &mut ZipWriter<_>, name: &str, mode: Option<u32>| {
        let options = SimpleFileOptions::default().last_modified_time(zip_time().unwrap_or_default());
        new.start_file(name, options.unix_permissions(mode.unwrap_or(USUAL_MODE)))?;
        anyhow::Ok(new.write_all(content.as_bytes())?)
    };
    ensure!(old.is_none_or(|old| old.starts_with(b"PK")), "it starts with something else, such as a launcher; use zip");
    if let Some(mut old) = old.map(Cursor::new).map(ZipArchive::new).transpose()? {
        new.set_raw_comment(old.comment().into())?;
        for index in 0..old.len() {
            let entry = old.by_index_raw(index)?;
            if !is_member(&entry.name()?, entry.is_dir(), name)? {
                new.raw_copy_file(entry)?;
            } else if !std::mem::replace(&mut is_added, true) {
                ensure!(entry.is_file(), "{name} is no plain file in it");
                // In its old place: a jar's manifest has to come first.
                add(&mut new, &entry.name()?, entry.unix_mode())?;
            }
        }
    }
    if !is_added {
        add(&mut new, name, None)?;
    }
    Ok(new.finish()?.into_inner())
}

fn tar_with(old: &[u8], name: &str, content: &str) -> Result<Vec<u8>> {
    let (mut kept, mut start, mut mode) = (Vec::with_capacity(old.len()), 0, USUAL_MODE);
    for entry in tar::Archive::new(old).entries()? {
        let entry = entry?;
        // From the end of the one before, which takes in the records that hold a long name.
        let end = (entry.raw_file_position() + entry.header().entry_size()?).next_multiple_of(TAR_BLOCK) as usize;
        if is_member(&String::from_utf8_lossy(&entry.path_bytes()), entry.header().entry_type().is_dir(), name)? {
            ensure!(entry.header().entry_type().is_file(), "{name} is no plain file in it");
            mode = entry.header().mode().unwrap_or(mode);
        } else {
            ensure!(!entry.header().entry_type().is_gnu_sparse(), "it holds a sparse file; use tar");
            let is_link_to_it = entry.header().entry_type().is_hard_link()
                && entry.link_name_bytes().is_some_and(|link| normalized(&String::from_utf8_lossy(&link)) == name);
            ensure!(!is_link_to_it, "another entry is a hard link to {name}; use tar");
            kept.extend_from_slice(old.get(start..end).context("it is cut short")?);
        }
        start = end;
    }
    let (mut builder, mut header) = (tar::Builder::new(kept), tar::Header::new_gnu());
    header.set_size(content.len() as u64);
    header.set_mode(mode);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(now_ms().unsigned_abs() / 1000);
    builder.append_data(&mut header, name, content.as_bytes())?;
    Ok(builder.into_inner()?)
}
