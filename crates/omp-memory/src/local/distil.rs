//! Learns from past sessions: a model takes notes on each, then merges the notes into the documents.
//!
//! Notes are saved as they are taken, so an exit or a failed merge loses nothing that was paid for.

use super::{LONG_TERM, Local, SUMMARY, skill_file};
use anyhow::{Context, Result, ensure};
use omp_agent::Session;
use omp_ai::Model;
use omp_core::{Message, fs, id, message::text_of, settings, text};
use omp_session::{Log, listing};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

const EXTRACT: &str = include_str!("../../prompts/extract.md");
const MERGE: &str = include_str!("../../prompts/merge.md");
/// The size that each session's file had when it was read.
const LEDGER: &str = ".distilled.json";
const NOTES: &str = "notes";
const PREVIOUS: &str = "MEMORY.previous.md";
const SCAN_LIMIT: usize = 300;
const SESSION_BYTES: usize = 16 << 10;
const MESSAGE_BYTES: usize = 3 << 10;
const NOTE_TOKENS: u64 = 1024;
const NOTES_PER_MERGE: usize = 16;
const MERGE_TOKENS: u64 = 8192;
const MAX_MEMORY_BYTES: usize = 48 << 10;
const SKILLS_BYTES: usize = 12 << 10;
const MAX_SKILLS: usize = 5;

type Ledger = BTreeMap<String, u64>;

struct Past {
    id: String,
    path: PathBuf,
    bytes: u64,
}

/// The newest sessions that have changed since they were read, oldest first.
fn due(local: &Local, dir: &Path, current: &str, ledger: &Ledger, eagerly: bool) -> Vec<Past> {
    let config = &local.host.config;
    let hours = |hours: u32| Duration::from_secs(u64::from(hours) * 3600);
    let rest = if eagerly { Duration::ZERO } else { hours(config.settings.get(&settings::MEMORIES_MIN_IDLE_HOURS)) };
    let ages = rest..hours(config.settings.get(&settings::MEMORIES_MAX_AGE_DAYS).saturating_mul(24));
    let mut due: Vec<_> = listing::in_project(&config.paths, dir, &config.cwd)
        .take(SCAN_LIMIT)
        .filter(|listed| ages.contains(&listed.modified.elapsed().unwrap_or_default()))
        .map(|listed| Past { id: listed.head.header.id, path: listed.path, bytes: listed.bytes })
        .filter(|past| past.id != current && ledger.get(&past.id) != Some(&past.bytes))
        .take(config.settings.get(&settings::MEMORIES_PER_START))
        .collect();
    due.reverse();
    due
}

/// What the user and the agent said. Tool output is left out: it is bulky, and strangers write much of it.
fn dialogue(local: &Local, path: &Path) -> Result<String> {
    let log = Log::read(path, &local.host.config.paths.blobs())?;
    let mut lines = Vec::new();
    for item in &log.branch().items {
        let (speaker, said) = match &*item.message {
            Message::User(prompt) => ("user", text_of(&prompt.content)),
            Message::Assistant(reply) => ("agent", reply.text()),
            Message::CompactionSummary(summary) => ("earlier", summary.summary.clone()),
            _ => continue,
        };
        if !said.trim().is_empty() {
            lines.push(format!("[{speaker}] {}", text::elide(&local.host.mask(&said), MESSAGE_BYTES)));
        }
    }
    Ok(lines.join("\n"))
}

/// The text between `open` and `close`, and what follows it.
fn between<'a>(answer: &'a str, open: &str, close: &str) -> Option<(&'a str, &'a str)> {
    let (inner, rest) = answer.split_once(open)?.1.split_once(close)?;
    (!inner.trim().is_empty()).then(|| (inner.trim(), rest))
}

/// The files and texts of the skills in an answer whose names are fit for a folder.
fn skills_in(mut answer: &str) -> Vec<(String, &str)> {
    let mut skills = Vec::new();
    while let Some((block, rest)) = between(answer, "<skill name=\"", "</skill>") {
        if let Some((name, steps)) = block.split_once("\">")
            && (1..=64).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        {
            skills.push((skill_file(name), steps));
        }
        answer = rest;
    }
    skills
}

struct Distiller<'a> {
    local: &'a Local,
    session: &'a Session,
    model: Arc<Model>,
    cancel: &'a CancellationToken,
}

impl Distiller<'_> {
    async fn take_notes(&self, past: &Past) -> Result<()> {
        let (local, path) = (self.local.clone(), past.path.clone());
        let said = spawn_blocking(move || dialogue(&local, &path)).await??;
        if said.is_empty() {
            return Ok(());
        }
        let room = SESSION_BYTES.min(self.model.context_window as usize);
        let question = format!("<session>\n{}\n</session>", text::elide(&said, room));
        let notes = self.session.ask_aside(self.model.clone(), EXTRACT, question, NOTE_TOKENS, self.cancel).await;
        let notes = notes.or_else(omp_agent::CutOff::accept)?;
        if notes.is_empty() || notes.trim_end_matches('.').eq_ignore_ascii_case("nothing") {
            return Ok(());
        }
        self.local.save(&format!("{NOTES}/{}-{}.md", id::now_ms(), id::random_hex(2)), &notes)
    }

    async fn merge(&self) -> Result<()> {
        let local = self.local;
        let mut notes = local.names_in(NOTES);
        notes.truncate(NOTES_PER_MERGE);
        if notes.is_empty() {
            return Ok(());
        }
        let (memory, summary) = (local.load(LONG_TERM)?, local.load(SUMMARY)?);
        let limit = MAX_MEMORY_BYTES >> 10;
        ensure!(memory.len() + summary.len() <= MAX_MEMORY_BYTES, "{LONG_TERM} is over {limit} KiB; shorten it");
        let mut question = format!("<memory>\n{memory}\n</memory>\n<summary>\n{summary}\n</summary>\n");
        let (mut shown, mut room) = (BTreeMap::new(), SKILLS_BYTES);
        for name in local.names_in("skills") {
            let steps = local.load(&skill_file(&name))?;
            if let Some(left) = room.checked_sub(steps.len()) {
                question.push_str(&format!("<skill name=\"{name}\">\n{steps}\n</skill>\n"));
                shown.insert(skill_file(&name), steps);
                room = left;
            }
        }
        for name in &notes {
            let taken = local.load(&format!("{NOTES}/{name}"))?;
            question.push_str(&format!("<new-notes>\n{taken}\n</new-notes>\n"));
        }

        let answer = self.session.ask_aside(self.model.clone(), MERGE, question, MERGE_TOKENS, self.cancel).await?;
        let incomplete = "the model's answer is incomplete; the notes are kept for the next time";
        let (new_memory, rest) = between(&answer, "<memory>", "</memory>").context(incomplete)?;
        let (new_summary, rest) = between(rest, "<summary>", "</summary>").context(incomplete)?;
        let is_untouched = local.load(LONG_TERM)? == memory && local.load(SUMMARY)? == summary;
        ensure!(is_untouched, "the memory was edited meanwhile; the notes are kept for the next time");
        if !memory.is_empty() {
            local.save(PREVIOUS, &memory)?;
        }
        local.save(LONG_TERM, new_memory)?;
        local.save(SUMMARY, new_summary)?;
        for (file, steps) in skills_in(rest).into_iter().take(MAX_SKILLS) {
            // A skill is replaced only if the model has seen it as it is now.
            if local.load(&file)? == shown.remove(&file).unwrap_or_default() {
                local.save(&file, steps)?;
            }
        }
        for name in &notes {
            local.remove(&format!("{NOTES}/{name}"))?;
        }
        Ok(())
    }
}

/// Returns how many sessions were read. The caller holds the claim.
pub(super) async fn run(local: &Local, session: &Session, eagerly: bool, cancel: &CancellationToken) -> Result<usize> {
    let Some(dir) = session.location().dir.clone() else { return Ok(0) };
    let ledger_file = local.root.join(LEDGER);
    let stored = fs::read_text(&ledger_file)?.unwrap_or_default();
    let mut ledger: Ledger = serde_json::from_str(&stored).unwrap_or_default();
    let (owned, known, current) = (local.clone(), ledger.clone(), session.with_log(|log| log.id().to_owned()));
    let sessions = spawn_blocking(move || due(&owned, &dir, &current, &known, eagerly)).await?;

    let model = session.small_model().await?;
    let distiller = Distiller { local, session, model, cancel };
    let mut outcome = Ok(sessions.len());
    for past in sessions {
        // One session that cannot be read or that the model refuses does not hold up the others.
        if let Err(error) = distiller.take_notes(&past).await {
            outcome = Err(error);
            continue;
        }
        ledger.insert(past.id, past.bytes);
        fs::write_private(&ledger_file, &serde_json::to_vec(&ledger)?)?;
    }
    distiller.merge().await?;
    outcome
}
