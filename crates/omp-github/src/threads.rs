//! `pr://` and `issue://` for `read`.

use crate::{
    gh::{Gh, facts, field},
    search::thread_line,
};
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use omp_core::{
    json::items,
    resource::{Resource, Scheme, split_url},
    text,
};
use serde_json::Value;

const FORMS: &str =
    "Write pr://12, pr://12/diff, pr://12/diff/2 or issue://12; owner/name/ may stand before the number.";

pub struct Threads(pub Gh);

#[async_trait]
impl Scheme for Threads {
    async fn read(&self, url: &str) -> Result<Resource> {
        let (scheme, rest) = split_url(url).context(FORMS)?;
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
        let (repo, number, view) = split(&parts);
        let gh = if repo.is_empty() { self.0.clone() } else { self.0.at(&repo.join("/")).context(FORMS)? };
        let is_pull = scheme.eq_ignore_ascii_case("pr");
        let with_comments = !matches!(parameter(query, "comments"), Some("0" | "false"));
        let text = match (number, view) {
            (None, _) => listing(&gh, is_pull, parameter(query, "state").unwrap_or("open")).await?,
            (Some(number), []) => thread(&gh, is_pull, number, with_comments).await?,
            (Some(number), ["diff"]) if is_pull => diff(&gh, number, None).await?,
            (Some(number), ["diff", which]) if is_pull => diff(&gh, number, Some(*which)).await?,
            _ => bail!(FORMS),
        };
        Ok(Resource::Text(text::unix_newlines(&text).into_owned()))
    }
}

/// The parts that name the repository, the number, and the parts after it.
fn split<'a>(parts: &'a [&'a str]) -> (&'a [&'a str], Option<u64>, &'a [&'a str]) {
    // An owner or a repository may have a number for its name.
    let found = [0, 2, 3].into_iter().find_map(|at: usize| {
        let number = parts.get(at)?.trim_start_matches('#').parse::<u64>().ok()?;
        parts.get(at + 1).is_none_or(|next| *next == "diff").then_some((at, number))
    });
    match found {
        Some((at, number)) => (&parts[..at], Some(number), &parts[at + 1..]),
        None => (parts, None, &[]),
    }
}

fn parameter<'a>(query: &'a str, name: &str) -> Option<&'a str> {
    query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

async fn listing(gh: &Gh, is_pull: bool, state: &str) -> Result<String> {
    let answer = gh.get(if is_pull { "/pulls" } else { "/issues" }, &[("state", state), ("per_page", "50")]).await?;
    // GitHub counts pull requests among the issues.
    let threads = items(&answer).iter().filter(|thread| thread.get("pull_request").is_none());
    let lines: Vec<_> = threads.map(thread_line).collect();
    Ok(if lines.is_empty() { format!("None is {state}.") } else { format!("The newest:\n{}", lines.join("\n")) })
}

fn overview(thread: &Value) -> String {
    let at = |pointer: &str| field(thread, pointer);
    let names = |list: &str, name: &str| {
        items(&thread[list]).iter().map(|item| field(item, name)).collect::<Vec<_>>().join(", ")
    };
    let state = ["merged", "draft"].into_iter().find(|flag| thread[*flag] == true);
    let summary = facts(&[
        ("State", state.map_or_else(|| at("/state"), str::to_owned)),
        ("Author", at("/user/login")),
        ("Created", at("/created_at")),
        ("URL", at("/html_url")),
        ("From", at("/head/label")),
        ("Into", at("/base/ref")),
        ("Mergeable", at("/mergeable_state")),
        ("Labels", names("labels", "/name")),
        ("Assignees", names("assignees", "/login")),
        ("Reviewers", names("requested_reviewers", "/login")),
    ]);
    format!("# #{} {}\n\n{summary}\n\n{}", at("/number"), at("/title"), at("/body").trim())
}

fn written_at(comment: &Value) -> String {
    field(comment, "/created_at") + &field(comment, "/submitted_at")
}

/// A comment, a review, or a comment on a line.
fn remark(comment: &Value) -> String {
    let at = |pointer: &str| field(comment, pointer);
    let line = at(if comment["line"].is_null() { "/original_line" } else { "/line" });
    let about = if comment["path"].is_string() { format!("on {}:{line}", at("/path")) } else { at("/state") };
    let heading = format!("## @{} {} {about}", at("/user/login"), written_at(comment));
    format!("{}\n\n{}", heading.trim_end(), at("/body").trim())
}

async fn thread(gh: &Gh, is_pull: bool, number: u64, with_comments: bool) -> Result<String> {
    let (issue, pull) = (format!("/issues/{number}"), format!("/pulls/{number}"));
    let lists = [
        (is_pull, format!("{pull}/files")),
        (with_comments, format!("{issue}/comments")),
        (with_comments && is_pull, format!("{pull}/reviews")),
        (with_comments && is_pull, format!("{pull}/comments")),
    ];
    let (thread, files, comments, reviews, on_lines) = tokio::try_join!(
        gh.get(if is_pull { &pull } else { &issue }, &[]),
        list_if(gh, &lists[0]),
        list_if(gh, &lists[1]),
        list_if(gh, &lists[2]),
        list_if(gh, &lists[3]),
    )?;
    let mut sections = vec![overview(&thread)];
    sections.extend(is_pull.then(|| file_list(&files)));
    let mut remarks = [comments, reviews, on_lines].concat();
    // Comments on lines come wrapped in a review that says nothing itself.
    remarks.retain(|remark| remark["state"] != "COMMENTED" || !field(remark, "/body").is_empty());
    remarks.sort_by_cached_key(written_at);
    sections.extend(remarks.iter().map(remark));
    Ok(sections.join("\n\n"))
}

async fn list_if(gh: &Gh, (is_wanted, path): &(bool, String)) -> Result<Vec<Value>> {
    if *is_wanted { gh.list(path, "").await } else { Ok(Vec::new()) }
}

fn file_list(files: &[Value]) -> String {
    let mut lines = vec![format!("{} (/diff/K after the number shows one):", text::count(files.len(), "changed file"))];
    for (index, file) in files.iter().enumerate() {
        let [name, status, added, removed] =
            ["/filename", "/status", "/additions", "/deletions"].map(|at| field(file, at));
        lines.push(format!("{}. {name} ({status}, +{added} -{removed})", index + 1));
    }
    lines.join("\n")
}

fn patch(file: &Value) -> String {
    let new = field(file, "/filename");
    let old = file["previous_filename"].as_str().unwrap_or(&new);
    let before = if file["status"] == "added" { "/dev/null".to_owned() } else { format!("a/{old}") };
    let after = if file["status"] == "removed" { "/dev/null".to_owned() } else { format!("b/{new}") };
    let hunks = file["patch"].as_str().unwrap_or("(GitHub shows no diff: it is binary, too large, or only renamed.)");
    format!("diff --git a/{old} b/{new}\n--- {before}\n+++ {after}\n{hunks}")
}

/// `which` is a file's place in the list, or `all`. Without it, the list comes before the whole diff.
async fn diff(gh: &Gh, number: u64, which: Option<&str>) -> Result<String> {
    let files = gh.list(&format!("/pulls/{number}/files"), "").await?;
    let whole = || files.iter().map(patch).collect::<Vec<_>>().join("\n");
    match which {
        None => Ok(format!("{}\n\n{}", file_list(&files), whole())),
        Some("all") => Ok(whole()),
        Some(place) => {
            let file = place.parse::<usize>().ok().and_then(|place| files.get(place.checked_sub(1)?));
            file.map(patch)
                .with_context(|| format!("There is no file {place}; the files count from 1 to {}.", files.len()))
        }
    }
}
