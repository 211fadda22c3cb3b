//! The bytes of one log: a file, and after it whatever could not be written yet.

use anyhow::{Context, Result};
use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::fs::FileExt,
};

const BLOCK: usize = 256 << 10;

#[derive(Default)]
pub(crate) struct Store {
    pub file: Option<File>,
    /// Whole lines that wait for the disk; all of the log, for a session that is not saved.
    pub pending: Vec<u8>,
    /// How much of the first pending line a failed write got into the file.
    torn: usize,
}

impl Store {
    pub fn of(file: File) -> Self {
        Self { file: Some(file), ..Self::default() }
    }

    /// Writes what is pending. After a failure, the next call goes on where the write stopped.
    pub fn flush(&mut self) -> io::Result<()> {
        let Some(mut file) = self.file.as_ref() else { return Ok(()) };
        while self.torn < self.pending.len() {
            match file.write(&self.pending[self.torn..]) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => self.torn += written,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        (self.pending, self.torn) = (Vec::new(), 0);
        Ok(())
    }

    /// Makes sure that the next line does not fuse with one that a crash left unfinished.
    pub fn end_last_line(&mut self) -> io::Result<()> {
        let (length, mut last) = (self.len()?, [b'\n']);
        if length > 0 {
            self.read_at(&mut last, length - 1)?;
        }
        self.pending.extend((last != [b'\n']).then_some(b'\n'));
        Ok(())
    }

    fn file_len(&self) -> io::Result<u64> {
        self.file.as_ref().map_or(Ok(0), |file| Ok(file.metadata()?.len()))
    }

    pub fn len(&self) -> io::Result<u64> {
        Ok(self.file_len()? + (self.pending.len() - self.torn) as u64)
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let file_len = self.file_len()?;
        let (on_disk, waiting) = buffer.split_at_mut(file_len.saturating_sub(offset).min(buffer.len() as u64) as usize);
        if let Some(file) = &self.file {
            file.read_exact_at(on_disk, offset)?;
        }
        let start = self.torn + offset.saturating_sub(file_len) as usize;
        waiting.copy_from_slice(self.pending.get(start..start + waiting.len()).ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    pub fn reader(&self) -> io::Result<impl BufRead + '_> {
        Ok(BufReader::with_capacity(BLOCK, Cursor { store: self, offset: 0, end: self.len()? }))
    }

    /// Visits the lines that start before `end`, last first, each with its offset, until `visit` returns false.
    pub fn lines_backward(&self, end: u64, mut visit: impl FnMut(u64, &[u8]) -> bool) -> Result<()> {
        let (mut buffer, mut start, mut carried) = (Vec::new(), end, 0);
        loop {
            // Reading as much again as is carried keeps the cost linear in a line that spans many blocks.
            let fresh = start.min(BLOCK.max(carried) as u64) as usize;
            buffer.resize(fresh + carried, 0);
            buffer.copy_within(..carried, fresh);
            start -= fresh as u64;
            self.read_at(&mut buffer[..fresh], start).context("Cannot read the session")?;
            carried = buffer.len();
            for newline in memchr::memrchr_iter(b'\n', &buffer[..fresh]) {
                if !visit(start + newline as u64 + 1, bare(&buffer[newline + 1..carried])) {
                    return Ok(());
                }
                carried = newline;
            }
            if start == 0 {
                visit(0, bare(&buffer[..carried]));
                return Ok(());
            }
        }
    }
}

struct Cursor<'a> {
    store: &'a Store,
    offset: u64,
    end: u64,
}

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (self.end - self.offset).min(buffer.len() as u64) as usize;
        self.store.read_at(&mut buffer[..count], self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

/// A line without its end, blanks or a BOM, so that it is the same in either direction of reading.
fn bare(line: &[u8]) -> &[u8] {
    let mut text = line.trim_ascii();
    while let Some(rest) = text.strip_prefix("\u{feff}".as_bytes()) {
        text = rest.trim_ascii();
    }
    text
}

/// Visits each line of `reader` that is not blank, until `visit` returns false.
pub(crate) fn each_line(mut reader: impl BufRead, mut visit: impl FnMut(&[u8]) -> bool) -> io::Result<()> {
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line)? > 0 {
        let text = bare(&line);
        if !text.is_empty() && !visit(text) {
            break;
        }
        line.clear();
    }
    Ok(())
}

/// [`each_line`] of a file.
pub(crate) fn each_line_of(path: &std::path::Path, visit: impl FnMut(&[u8]) -> bool) -> Result<()> {
    let read = omp_core::fs::open_regular(path).and_then(|(file, _)| each_line(BufReader::new(file), visit));
    read.with_context(|| format!("Cannot read {}", path.display()))
}
