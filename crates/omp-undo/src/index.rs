//! Reads git's index, versions 2 to 4, to learn which files git has a copy of.

use crate::state::BlobId;
use std::{fs::Metadata, io::Read, ops::Range, os::unix::fs::MetadataExt, path::Path};

// Where an entry's fields start.
const CTIME: usize = 0;
const MTIME: usize = 8;
const INODE: usize = 20;
const MODE: usize = 24;
const SIZE: usize = 36;
const BLOB: usize = 40;
const FLAGS: usize = 60;
const NAME: usize = 62;

const EXTENDED: u8 = 0x40;

#[derive(Default)]
pub struct Index {
    bytes: Vec<u8>,
    names: Vec<u8>,
    /// Sorted by name.
    pub entries: Vec<Entry>,
    written: (i64, i64),
}

pub struct Entry {
    name: Range<usize>,
    start: usize,
}

impl Index {
    /// `None` if there is none, or it is not understood.
    pub fn read(path: &Path) -> Option<Self> {
        let (mut file, _) = omp_core::fs::open_regular(path).ok()?;
        let metadata = file.metadata().ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let version = number(&bytes, 4).filter(|version| bytes.starts_with(b"DIRC") && (2..=4).contains(version))?;
        let (mut names, mut entries) = (Vec::new(), Vec::new());
        let (mut start, mut previous) = (12usize, 0usize..0);
        for _ in 0..number(&bytes, 8)? {
            let mut at = start + NAME + if bytes.get(start + FLAGS)? & EXTENDED == 0 { 0 } else { 2 };
            let name_start = names.len();
            if version == 4 {
                // A name is told as how much to drop from the one before, and what to add.
                let kept = previous.len().checked_sub(varint(&bytes, &mut at)?)?;
                names.extend_from_within(previous.start..previous.start + kept);
            }
            let name = std::ffi::CStr::from_bytes_until_nul(bytes.get(at..)?).ok()?.to_bytes();
            names.extend_from_slice(name);
            previous = name_start..names.len();
            entries.push(Entry { name: previous.clone(), start });
            let length = at + name.len() + 1 - start;
            start += if version == 4 { length } else { length.next_multiple_of(8) };
        }
        Some(Self { bytes, names, entries, written: (metadata.mtime(), metadata.mtime_nsec()) })
    }

    fn name(&self, entry: &Entry) -> &[u8] {
        &self.names[entry.name.clone()]
    }

    /// The entries whose names start with `prefix`.
    pub fn below(&self, prefix: &[u8]) -> &[Entry] {
        let rest = &self.entries[self.entries.partition_point(|entry| self.name(entry) < prefix)..];
        &rest[..rest.partition_point(|entry| self.name(entry).starts_with(prefix))]
    }

    /// The blob of the file `name`, if it is among `entries` and has certainly not changed since git read it.
    pub fn blob(&self, entries: &[Entry], name: &[u8], file: &Metadata) -> Option<BlobId> {
        let found = entries.binary_search_by(|entry| self.name(entry).cmp(name)).ok()?;
        let entry = self.bytes.get(entries[found].start..entries[found].start + NAME)?;
        // Git keeps the low 32 bits of each.
        let expected = [
            (CTIME, file.ctime() as u32),
            (CTIME + 4, file.ctime_nsec() as u32),
            (MTIME, file.mtime() as u32),
            (MTIME + 4, file.mtime_nsec() as u32),
            (INODE, file.ino() as u32),
            (SIZE, file.len() as u32),
        ];
        let unchanged = expected.iter().all(|&(field, value)| number(entry, field) == Some(value));
        // Not in a merge, assumed unchanged, skipped or only intended to be added.
        let is_plain_file = entry[FLAGS] & 0xf0 == 0 && number(entry, MODE)? >> 12 == 0o10;
        // A file as young as the index may have changed unseen; git marks those that did with size 0.
        let is_settled = (file.mtime(), file.mtime_nsec()) < self.written && file.len() > 0;
        (unchanged && is_plain_file && is_settled).then(|| entry[BLOB..FLAGS].try_into().ok()).flatten()
    }
}

fn number(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(bytes.get(at..at + 4)?.try_into().ok()?))
}

fn varint(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value = value.checked_mul(128)? | usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?;
    }
}
