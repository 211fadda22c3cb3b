//! One open session: appends to its file and keeps its current branch.

use crate::{
    Body, Branch, Entry, Header, TitleSource, blobs,
    entry::{FORMAT_VERSION, Skim},
    listing,
    replay::{replay, walk_up},
    store::{Store, each_line},
    title::{SLOT_BYTES, has_slot, slot_line},
};
use anyhow::{Context, Result, bail};
use omp_core::{Config, fs, id};
use serde_json::Value;
use std::{
    fs::{File, OpenOptions, TryLockError},
    io::{BufWriter, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

/// Marks a move to another branch, so that a resume goes on from there.
const MOVED: &str = "omp.leaf";

/// Where new sessions go.
#[derive(Clone, Debug, Default)]
pub struct Location {
    /// `None` keeps them in memory.
    pub dir: Option<PathBuf>,
    pub blobs: PathBuf,
    pub cwd: PathBuf,
}

impl Location {
    /// The project's own folder among the user's sessions.
    pub fn standard(config: &Config) -> Self {
        let dir = listing::project_dir(&config.paths, &config.cwd);
        Self { dir: Some(dir), blobs: config.paths.blobs(), cwd: config.cwd.clone() }
    }
}

pub struct Log {
    header: Header,
    path: Option<PathBuf>,
    blobs: PathBuf,
    store: Store,
    leaf: Option<String>,
    branch: Branch,
    title: Option<(String, TitleSource)>,
    /// A session is worth a file once it holds a message.
    worth_saving: bool,
    notices: Vec<String>,
}

fn line_of(value: &impl serde::Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("entries are plain data");
    line.push(b'\n');
    line
}

impl Log {
    pub fn new(location: &Location, parent_session: Option<String>) -> Self {
        let header = Header { parent_session, ..Header::new(location.cwd.clone()) };
        let name = format!("{}_{}.jsonl", header.timestamp.replace([':', '.'], "-"), header.id);
        Self::at(location.dir.as_ref().map(|dir| dir.join(name)), header, location)
    }

    /// A new session in the file `path`, or with `None` in memory.
    pub fn at(path: Option<PathBuf>, header: Header, location: &Location) -> Self {
        let mut store = Store::default();
        store.pending = [slot_line(None), line_of(&header)].concat();
        let (blobs, branch) = (location.blobs.clone(), Branch::default());
        Self { header, path, blobs, store, leaf: None, branch, title: None, worth_saving: false, notices: Vec::new() }
    }

    /// Opens a session to look at. What is appended to it stays in memory.
    pub fn read(path: &Path, blobs: &Path) -> Result<Self> {
        let (file, _) = fs::open_regular(path).with_context(|| format!("Cannot open {}", path.display()))?;
        Self::load(file, path, blobs)
    }

    /// Opens a session to go on with it. One that cannot be appended to goes on in a copy at `location`.
    pub fn open(path: &Path, location: &Location) -> Result<Self> {
        if listing::read_head(path)?.header.version < 2 {
            return crate::import::from_version_one(path, location);
        }
        if location.dir.is_none() {
            return Self::read(path, &location.blobs);
        }
        let obstacle = match OpenOptions::new().read(true).append(true).open(path) {
            Err(error) => format!("cannot be written ({error})"),
            // On a file system without locks, the session is used unlocked.
            Ok(file) if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) => "is open in another omp".to_owned(),
            Ok(file) => return Ok(Self { path: Some(path.to_owned()), ..Self::load(file, path, &location.blobs)? }),
        };
        let original = Self::read(path, &location.blobs)?;
        let mut copy = original.fork(location, Some(path))?;
        copy.notices.push(format!("Session {} {obstacle}; going on in a copy, {}.", original.id(), copy.id()));
        Ok(copy)
    }

    fn load(file: File, path: &Path, blobs: &Path) -> Result<Self> {
        let listing::Head { header, title, .. } = listing::read_head(path)?;
        if header.version > FORMAT_VERSION {
            bail!("{} has format version {}; this omp reads up to {FORMAT_VERSION}", path.display(), header.version);
        }
        let slot_title = title.as_ref().filter(|_| has_slot(&file));
        let mut store = Store::of(file);
        store.end_last_line()?;
        let replayed = replay(&store, None, blobs)?;
        let damage = (replayed.damaged_lines > 0).then(|| {
            format!("{}: skipped {}.", path.display(), omp_core::text::count(replayed.damaged_lines, "damaged line"))
        });
        Ok(Self {
            header,
            path: None,
            blobs: blobs.to_owned(),
            store,
            leaf: replayed.leaf,
            branch: replayed.branch,
            // The slot may hold only the start of a long title, or a newer one from another branch.
            title: replayed
                .title
                .filter(|(full, _)| slot_title.is_none_or(|(start, _)| full.starts_with(start)))
                .or(title),
            worth_saving: true,
            notices: damage.into_iter().collect(),
        })
    }

    /// A new session with every entry of this one, at the same place. `source` is this one's file, for its artifacts.
    pub fn fork(&self, location: &Location, source: Option<&Path>) -> Result<Self> {
        let mut copy = Self::new(location, Some(self.header.id.clone()));
        copy.store.pending[..SLOT_BYTES].copy_from_slice(&slot_line(self.title.as_ref()));
        copy.worth_saving = true;
        copy.save()?;
        let Store { file, pending, .. } = &mut copy.store;
        let target: &mut dyn Write = if let Some(file) = file { file } else { pending };
        let (mut writer, mut written) = (BufWriter::new(target), Ok(()));
        let mut is_past_header = false;
        each_line(self.store.reader()?, |line| {
            let skim = Skim::of(line);
            is_past_header |= skim.as_ref().is_some_and(|skim| skim.kind == "session");
            // Damaged lines go along: they tell where a branch goes on whose parent is lost.
            if skim.map_or(is_past_header, |skim| skim.is_entry()) {
                written = writer.write_all(line).and_then(|()| writer.write_all(b"\n"));
            }
            written.is_ok()
        })?;
        written.and_then(|()| writer.flush()).context("Cannot copy the session")?;
        drop(writer);
        if let (Some(from), Some(to)) = (source.or(self.path()), copy.artifact_dir()) {
            link_files(&from.with_extension(""), &to)?;
        }
        (copy.title, copy.leaf) = (self.title.clone(), self.leaf.clone());
        copy.replayed()
    }

    /// The log with the branch that a resume would find.
    pub(crate) fn replayed(self) -> Result<Self> {
        Ok(Self { branch: replay(&self.store, self.leaf(), &self.blobs)?.branch, ..self })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    pub fn id(&self) -> &str {
        &self.header.id
    }

    /// The session's file, which exists once there is a message.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn artifact_dir(&self) -> Option<PathBuf> {
        self.path().map(|path| path.with_extension("")).filter(|dir| Some(&**dir) != self.path())
    }

    pub fn leaf(&self) -> Option<&str> {
        self.leaf.as_deref()
    }

    pub fn branch(&self) -> &Branch {
        &self.branch
    }

    pub fn title(&self) -> Option<(&str, TitleSource)> {
        self.title.as_ref().map(|(title, source)| (title.as_str(), *source))
    }

    /// What the user should know about how the session was opened.
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    /// Adds an entry below the leaf and returns its id. [`Log::save`] writes it.
    pub fn append(&mut self, body: Body) -> String {
        let mut entry = Entry { body, id: id::random_hex(6), parent_id: self.leaf.take(), timestamp: id::now_iso() };
        self.branch.apply(&entry);
        self.worth_saving |= !self.branch.items.is_empty();
        if let Some(path) = &self.path {
            blobs::externalize(&self.blobs, path, &mut entry.body);
        }
        self.store.pending.extend(line_of(&entry));
        self.leaf.insert(entry.id).clone()
    }

    /// Writes what has been appended. After an error the entries are kept, and the next call tries again.
    pub fn save(&mut self) -> Result<()> {
        let Some(path) = self.path.as_ref().filter(|_| self.worth_saving) else { return Ok(()) };
        if self.store.file.is_none() {
            let file = fs::create_private(path)?;
            // The name is new, so nobody else holds the lock.
            let _ = file.try_lock();
            self.store.file = Some(file);
        }
        self.store.flush().with_context(|| format!("Cannot write {}", path.display()))
    }

    /// A second handle on the file, to sync it from another thread.
    pub fn file(&self) -> Option<File> {
        self.path.as_ref().and(self.store.file.as_ref())?.try_clone().ok()
    }

    pub fn set_title(&mut self, title: &str, source: TitleSource) -> Result<()> {
        self.append(Body::TitleChange { title: title.to_owned(), source });
        self.title = Some((title.to_owned(), source));
        let slot = slot_line(self.title.as_ref());
        match (&self.store.file, &self.path) {
            (None, _) => self.store.pending[..SLOT_BYTES].copy_from_slice(&slot),
            // The log's own handle can only append.
            (Some(file), Some(path)) if has_slot(file) => {
                OpenOptions::new().write(true).open(path)?.write_all_at(&slot, 0)?;
            }
            (Some(_), _) => {}
        }
        self.save()
    }

    /// Goes on from the entry `target`, or with `None` from an empty conversation.
    pub fn move_to(&mut self, target: Option<&str>) -> Result<()> {
        self.branch = match target {
            None => Branch::default(),
            Some(id) => {
                let replayed = replay(&self.store, target, &self.blobs)?;
                replayed.leaf.with_context(|| format!("The session has no entry `{id}`"))?;
                replayed.branch
            }
        };
        self.leaf = target.map(str::to_owned);
        self.append(Body::custom(MOVED, Value::Null));
        Ok(())
    }

    /// Visits every entry of every branch in the order of the file. Images are left as references.
    pub fn each_entry(&self, mut visit: impl FnMut(Entry)) -> Result<()> {
        self.each_entry_line(|line| Entry::parse(line).into_iter().for_each(&mut visit))
    }

    fn each_entry_line(&self, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let read = each_line(self.store.reader()?, |line| {
            if Skim::of(line).is_some_and(|skim| skim.is_entry()) {
                visit(line);
            }
            true
        });
        read.context("Cannot read the session")
    }

    /// Every entry as it is stored, kinds and fields that omp does not know included, with images inlined.
    pub fn raw_entries(&self) -> Result<Vec<Value>> {
        let mut entries = Vec::new();
        self.each_entry_line(|line| entries.extend(serde_json::from_slice::<Value>(line).ok()))?;
        for entry in &mut entries {
            let holder = if entry.get("message").is_some() { "/message/content" } else { "/content" };
            let blocks = entry.pointer_mut(holder).and_then(Value::as_array_mut).into_iter().flatten();
            for data in blocks.filter_map(|block| block.get_mut("data")) {
                if let Some(loaded) = data.as_str().and_then(|reference| blobs::load(&self.blobs, reference)) {
                    *data = loaded.into();
                }
            }
        }
        Ok(entries)
    }

    /// The entries from the root to the leaf, compacted ones too.
    pub fn lineage(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        if self.leaf.is_some() {
            walk_up(&self.store, self.leaf(), |_, line| entries.extend(Entry::parse(line).into_iter().rev()))?;
        }
        entries.reverse();
        Ok(entries)
    }
}

/// Gives a fork the artifacts that its entries refer to. They never change, so a link does for a copy.
fn link_files(from: &Path, to: &Path) -> Result<()> {
    for file in std::fs::read_dir(from).into_iter().flatten().flatten() {
        if file.path().extension().is_some_and(|extension| extension == "log") {
            fs::create_private_dir(to)?;
            let target = to.join(file.file_name());
            std::fs::hard_link(file.path(), &target).or_else(|_| std::fs::copy(file.path(), &target).map(drop))?;
        }
    }
    Ok(())
}
