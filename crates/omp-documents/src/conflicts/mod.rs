//! Merge conflicts: `file:conflicts` numbers them, and `conflict://N` is then read or written.

mod markers;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use markers::{Conflict, scan, side_named};
use omp_core::{
    Workspace, process,
    resource::Resource,
    text::{self, count},
};
use omp_tools::{
    Reader,
    kit::{LineEdit, Plan, scheme_of},
};
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    time::Duration,
};

const SCHEME: &str = "conflict://";
const GIT_TIME_LIMIT: Duration = Duration::from_secs(10);
const USAGE: &str = "To resolve one, write the new lines to its URL; a line @ours, @theirs, @base or @both stands for \
that side. conflict://* takes one answer for all, or lines such as `1: @ours`.";

/// The conflicts that have been shown, and their numbers.
#[derive(Default)]
pub struct Conflicts(Mutex<HashMap<Identity, usize>>);

/// A conflict is known by its text, so it keeps its number while the lines around it move.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    path: PathBuf,
    lines: Vec<String>,
    /// Tells apart those of one file that have the same text.
    start: Option<usize>,
}

impl Identity {
    fn of(path: &Path, conflict: &Conflict, start: Option<usize>) -> Self {
        Self { path: path.to_owned(), lines: conflict.lines.clone(), start }
    }
}

impl Conflicts {
    /// The conflicts in `text` with their numbers. With `assign`, those that have none get one.
    fn numbered(&self, path: &Path, text: &str, assign: bool) -> Vec<(Option<usize>, Conflict)> {
        let conflicts = scan(text);
        let mut copies = HashMap::<&[String], usize>::new();
        for conflict in &conflicts {
            *copies.entry(conflict.lines.as_slice()).or_default() += 1;
        }
        let (mut known, mut numbered) = (self.0.lock(), Vec::new());
        for conflict in &conflicts {
            let placed = Identity::of(path, conflict, Some(conflict.start));
            let has_twin = copies[conflict.lines.as_slice()] > 1;
            let identity =
                if has_twin || known.contains_key(&placed) { placed } else { Identity::of(path, conflict, None) };
            let next = known.len() + 1;
            let number =
                if assign { Some(*known.entry(identity).or_insert(next)) } else { known.get(&identity).copied() };
            numbered.push((number, conflict.clone()));
        }
        numbered
    }

    /// The file of conflict `number`, or with `None` those of all.
    fn files(&self, number: Option<usize>) -> BTreeSet<PathBuf> {
        let known = self.0.lock();
        let chosen = known.iter().filter(|(_, own)| number.is_none_or(|number| number == **own));
        chosen.map(|(identity, _)| identity.path.clone()).collect()
    }

    async fn list(&self, files: BTreeSet<PathBuf>, workspace: &Workspace) -> Result<String> {
        let mut listing = String::new();
        for path in files {
            let text = text_of(&path, workspace).await?;
            for (number, conflict) in self.numbered(&path, &text, true) {
                let (name, range) = (workspace.display(&path), conflict.range());
                let place = format!("{name}:{}-{}", range.start + 1, range.end);
                listing += &format!("{SCHEME}{} at {place}\n{}\n\n", number.unwrap_or(0), conflict.lines.join("\n"));
            }
        }
        Ok(if listing.is_empty() { "No conflict markers found".to_owned() } else { listing + USAGE })
    }

    async fn show(&self, address: &str, workspace: &Workspace) -> Result<String> {
        let (number, side) = address.split_once('/').unwrap_or((address, ""));
        let Some(number) = parse_number(number)? else {
            let mut files = unmerged_files(workspace).await;
            files.extend(self.files(None));
            return self.list(files, workspace).await;
        };
        let path = self.files(Some(number)).pop_first().with_context(|| gone(number))?;
        let text = text_of(&path, workspace).await?;
        let found = self.numbered(&path, &text, false).into_iter().find(|(own, _)| *own == Some(number));
        let (_, conflict) = found.with_context(|| gone(number))?;
        let lines = if side.is_empty() { conflict.lines } else { conflict.side(side)? };
        Ok(lines.iter().flat_map(|line| [line.as_str(), "\n"]).collect())
    }
}

#[async_trait]
impl Reader for Conflicts {
    async fn read(&self, target: &str, workspace: &Workspace) -> Option<Result<Resource>> {
        if let Some(address) = target.strip_prefix(SCHEME) {
            return Some(self.show(address, workspace).await.map(Resource::Text));
        }
        let name = target.strip_suffix(":conflicts").filter(|name| scheme_of(name).is_none())?;
        let path = Some(workspace.resolve(name)).filter(|path| path.is_file())?;
        Some(self.list(BTreeSet::from([path]), workspace).await.map(Resource::Text))
    }

    fn remark(&self, path: &Path, text: &str) -> Option<String> {
        let place = |(number, conflict): &(Option<usize>, Conflict)| {
            format!("{SCHEME}{} at line {}", number.unwrap_or(0), conflict.start + 1)
        };
        let places: Vec<_> = self.numbered(path, text, true).iter().map(place).collect();
        let (found, listed) = (count(places.len(), "merge conflict"), places.join(", "));
        (!places.is_empty()).then(|| format!("It has {found}: {}. {USAGE}", text::one_line(&listed, 2000)))
    }

    fn files_behind(&self, target: &str, _: &Workspace) -> Option<Vec<PathBuf>> {
        let number = parse_number(target.strip_prefix(SCHEME)?);
        Some(number.map(|number| self.files(number).into_iter().collect()).unwrap_or_default())
    }

    async fn plan_write(&self, target: &str, content: &str, plan: &mut Plan<'_>) -> Result<()> {
        let number = parse_number(target.strip_prefix(SCHEME).unwrap_or(target))?;
        let mut answers = match number {
            Some(number) => BTreeMap::from([(number, content)]),
            None => directives(content)?,
        };
        let for_all = answers.is_empty().then_some(content);
        let files = self.files(number);
        for path in files {
            let text = text_of(&path, plan.workspace()).await?;
            let conflicts = self.numbered(&path, &text, false);
            let mut edits = Vec::new();
            for (number, conflict) in &conflicts {
                if let Some(answer) = number.and_then(|number| answers.remove(&number).or(for_all)) {
                    edits.push(LineEdit { range: conflict.range(), lines: conflict.resolved(answer)? });
                }
            }
            if edits.is_empty() {
                continue;
            }
            let index = plan.open(&path.to_string_lossy()).await?;
            let (document, name) = (plan.drafts[index].document()?, plan.drafts[index].shown.clone());
            if *document.text != *text {
                bail!("{name} changed while the edit was prepared; nothing was written");
            }
            plan.set(index, document.replace_lines(&edits).with_context(|| name.clone())?);
            let left = conflicts.len() - edits.len();
            plan.notes.push(format!("Resolved {} in {name}; {left} left.", count(edits.len(), "conflict")));
        }
        if let Some((number, _)) = answers.pop_first() {
            bail!("No file was changed. {}", gone(number));
        }
        if plan.drafts.is_empty() {
            bail!("No conflict that has been shown is left. Read {SCHEME}* first.");
        }
        Ok(())
    }
}

fn gone(number: usize) -> String {
    format!("Conflict {number} is unknown, resolved or changed. Read {SCHEME}* for those that there are.")
}

/// `None` for `*`.
fn parse_number(text: &str) -> Result<Option<usize>> {
    if text == "*" {
        return Ok(None);
    }
    let invalid = || format!("Write to {SCHEME}N or {SCHEME}*; {SCHEME}N/ours and the other sides can only be read");
    text.parse::<usize>().map(Some).ok().with_context(invalid)
}

/// Reads lines such as `1: @ours`. Content that has none is an answer for all conflicts.
fn directives(content: &str) -> Result<BTreeMap<usize, &str>> {
    fn directive(line: &str) -> Option<(usize, &str)> {
        let (number, answer) = line.split_once(':')?;
        side_named(answer).and(Some((number.trim().parse::<usize>().ok()?, answer)))
    }
    let lines: Vec<&str> = content.lines().filter(|line| !line.trim().is_empty()).collect();
    let answers: BTreeMap<usize, &str> = lines.iter().copied().filter_map(directive).collect();
    if !answers.is_empty() && answers.len() < lines.len() {
        bail!("Give each conflict once, on a line such as `1: @ours`. Write other text to {SCHEME}N.");
    }
    Ok(answers)
}

/// Empty where a merge has left no text file: a removed file, a binary one or a submodule.
async fn text_of(path: &Path, workspace: &Workspace) -> Result<String> {
    let bytes = if path.is_dir() { None } else { workspace.files.read(path).await? };
    Ok(text::decode(&bytes.filter(|bytes| !text::is_binary(bytes)).unwrap_or_default()).into_owned())
}

/// None outside a repository, or without git.
async fn unmerged_files(workspace: &Workspace) -> BTreeSet<PathBuf> {
    let mut git = process::git(&workspace.cwd);
    git.args(["ls-files", "--unmerged", "-z", "--", ":/"]);
    let listed = process::output(git, &[], GIT_TIME_LIMIT).await.map(|output| output.stdout).unwrap_or_default();
    let listed = String::from_utf8_lossy(&listed);
    let names = listed.split('\0').filter_map(|entry| Some(entry.split_once('\t')?.1));
    names.map(|name| omp_core::fs::normalize(&workspace.cwd.join(name))).collect()
}
