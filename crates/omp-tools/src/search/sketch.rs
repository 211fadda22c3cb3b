//! Which three-byte runs each searched file holds, so that later searches open only the files that could match.

use parking_lot::RwLock;
use regex_syntax::hir::{Hir, HirKind, literal::Extractor};
use rustc_hash::FxHashMap;
use rustix::fs::Stat;
use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::{Duration, SystemTime},
};

const MAX_KEPT_BYTES: usize = 64 << 20;
const ENTRY_BYTES: usize = 100;
const MAX_SKETCH_BITS: u64 = 1 << 18;
const MAX_PATTERN_PARTS: usize = 16;
/// A file that changed more recently could change again within one tick of a coarse clock, and keep its stamp.
const SETTLING_TIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Sketches {
    by_file: RwLock<FxHashMap<FileId, Sketch>>,
    kept_bytes: AtomicUsize,
}

struct Sketch {
    stamp: Stamp,
    bits: Box<[u8]>,
}

/// The change time is the kernel's own: no program can set it back.
pub type Stamp = (u64, i64, i64);
type FileId = (u64, u64);

#[allow(clippy::unnecessary_cast, reason = "the types differ between platforms")]
pub fn identify(stat: &Stat) -> (FileId, Stamp) {
    ((stat.st_dev as u64, stat.st_ino as u64), (stat.st_size as u64, stat.st_ctime as i64, stat.st_ctime_nsec as i64))
}

pub fn is_settled((_, changed, _): Stamp, now: SystemTime) -> bool {
    let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(changed.unsigned_abs());
    now.duration_since(changed).is_ok_and(|age| age > SETTLING_TIME)
}

/// Which of a power of two of slots stands for the last three bytes of `window`, whatever their letter case.
fn slot(window: u32, slots: usize) -> usize {
    ((window << 8 | 0x2020_2000).wrapping_mul(0x9E37_79B1) >> 14) as usize & (slots - 1)
}

/// What every match of a pattern holds: from each list, one of its texts.
#[derive(Clone, Default)]
pub struct Required(Vec<Vec<Vec<u8>>>);

impl Required {
    pub fn of(regex: &str, ignore_case: bool) -> Self {
        let mut parser = regex_syntax::ParserBuilder::new().utf8(false).case_insensitive(ignore_case).build();
        let Ok(whole) = parser.parse(regex) else { return Self::default() };
        let parts = match whole.kind() {
            HirKind::Concat(parts) => parts,
            _ => std::slice::from_ref(&whole),
        };
        let starts_of_tail = |from| {
            let starts = Extractor::new().extract(&Hir::concat(parts[from..].to_vec()));
            Some(starts.literals()?.iter().map(|literal| literal.as_bytes().to_vec()).collect())
        };
        Self((0..parts.len().min(MAX_PATTERN_PARTS)).filter_map(starts_of_tail).collect())
    }

    pub fn narrows(&self) -> bool {
        self.0.iter().any(|texts| texts.iter().all(|text| text.len() >= 3))
    }

    fn could_be_in(&self, bits: &[u8]) -> bool {
        let holds = |run: &[u8]| {
            let slot = slot(u32::from_be_bytes([0, run[0], run[1], run[2]]), bits.len() * 8);
            bits[slot / 8] >> (slot % 8) & 1 == 1
        };
        self.0.iter().all(|texts| texts.iter().any(|text| text.windows(3).all(holds)))
    }
}

impl Sketches {
    /// Whether `search` finds a match in the file. It must read to the end, or to a NUL byte, unless it finds one.
    pub fn has_match(
        &self,
        path: &Path,
        looks_up: bool,
        required: &Required,
        search: impl FnOnce(&mut dyn Read) -> io::Result<bool>,
    ) -> io::Result<bool> {
        if looks_up && let Some(could_match) = self.recall(&rustix::fs::stat(path)?, required) {
            return Ok(could_match && search(&mut File::open(path)?)?);
        }
        let mut file = File::open(path)?;
        let stat = rustix::fs::fstat(&file)?;
        let (id, stamp @ (size, ..)) = identify(&stat);
        // Files that the kernel makes up as they are read have no blocks, and change under one stamp.
        if !is_settled(stamp, SystemTime::now())
            || stat.st_blocks == 0
            || self.kept_bytes.load(Relaxed) > MAX_KEPT_BYTES
        {
            return search(&mut file);
        }
        let slots = (size / 2).clamp(512, MAX_SKETCH_BITS).next_power_of_two() as usize;
        let mut reader = Sketching { file, seen: vec![0; slots], window: 0, is_first: true, is_done: false };
        let found = search(&mut reader)?;
        if !found {
            self.kept_bytes.fetch_add(slots / 8 + ENTRY_BYTES, Relaxed);
            // The product gathers the lowest bit of each byte in its top byte.
            let pack = |eight: &[u8; 8]| (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
            let sketch = Sketch { stamp, bits: reader.seen.as_chunks().0.iter().map(pack).collect() };
            self.by_file.write().insert(id, sketch);
        }
        Ok(found)
    }

    /// If so when a search begins, it has nothing to look up.
    pub fn is_empty(&self) -> bool {
        self.kept_bytes.load(Relaxed) == 0
    }

    /// Whether the file could match, if its sketch is current.
    fn recall(&self, stat: &Stat, required: &Required) -> Option<bool> {
        let ((id, stamp), by_file) = (identify(stat), self.by_file.read());
        by_file.get(&id).filter(|sketch| sketch.stamp == stamp).map(|sketch| required.could_be_in(&sketch.bits))
    }
}

/// Notes the runs in what is read through it.
struct Sketching {
    file: File,
    /// A 0 or a 1 for each slot.
    seen: Vec<u8>,
    window: u32,
    is_first: bool,
    is_done: bool,
}

/// Returns the window after `text`.
fn note_runs(text: &[u8], mut window: u32, seen: &mut [u8]) -> u32 {
    assert!(!seen.is_empty());
    let mut note = |byte: u8| {
        window = window << 8 | u32::from(byte);
        seen[slot(window, seen.len())] = 1;
    };
    // One load for many stores is three times as fast where the processor makes each load wait for earlier stores.
    let (blocks, rest) = text.as_chunks();
    for block in blocks {
        let block = u128::from_le_bytes(*block);
        (0..16).for_each(|nth| note((block >> (8 * nth)) as u8));
    }
    rest.iter().copied().for_each(note);
    window
}

impl Read for Sketching {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        let bytes = &buffer[..length];
        // What follows a byte order mark is searched as other bytes than these, so it could hold anything.
        if std::mem::take(&mut self.is_first) && bytes.first().is_some_and(|first| [0xEF, 0xFE, 0xFF].contains(first)) {
            self.seen.fill(1);
            self.is_done = true;
        }
        if !self.is_done {
            let text = &bytes[..memchr::memchr(0, bytes).unwrap_or(length)];
            self.window = note_runs(text, self.window, &mut self.seen);
            self.is_done = text.len() < length;
        }
        Ok(length)
    }
}
