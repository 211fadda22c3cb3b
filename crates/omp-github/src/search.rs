//! The `search_*` operations.

use crate::gh::{Gh, field};
use anyhow::{Context, Result, bail, ensure};
use omp_core::{json::items, text::one_line};
use omp_tools::args::Args;
use serde_json::Value;

const SCOPES: [&str; 4] = ["repo:", "org:", "user:", "owner:"];

/// A date as it is, or the moment that lies `3d` or `2mo` back.
fn moment(text: &str) -> Result<String> {
    let text = text.trim();
    if (text.parse::<jiff::civil::Date>().is_ok() || text.parse::<jiff::Timestamp>().is_ok()) && !text.contains(' ') {
        return Ok(text.to_owned());
    }
    let span =
        text.parse::<jiff::Span>().ok().with_context(|| format!("`{text}` is not like 2026-05-14, 12h, 3d or 2mo."))?;
    let then = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).checked_sub(span.abs())?;
    Ok(format!("{:.0}", then.timestamp()))
}

fn date_qualifier(kind: &str, args: Args<'_>) -> Result<Option<String>> {
    let (since, until) =
        (args.text(&["since"])?.map(moment).transpose()?, args.text(&["until"])?.map(moment).transpose()?);
    if since.is_none() && until.is_none() {
        return Ok(None);
    }
    let date = match (kind, args.text(&["dateField"])?.unwrap_or("created")) {
        ("code", _) => bail!("A search of code takes no dates."),
        ("commits", _) => "committer-date",
        ("repos", "updated") => "pushed",
        (_, date @ ("created" | "updated")) => date,
        _ => bail!("`dateField` is created or updated."),
    };
    Ok(Some(format!("{date}:{}..{}", since.as_deref().unwrap_or("*"), until.as_deref().unwrap_or("*"))))
}

/// One line for an issue or pull request.
pub fn thread_line(thread: &Value) -> String {
    let [number, state, title, author, url] =
        ["/number", "/state", "/title", "/user/login", "/html_url"].map(|pointer| field(thread, pointer));
    format!("#{number} [{state}] {title} (@{author}) {url}")
}

fn describe(kind: &str, item: &Value) -> String {
    let at = |pointer: &str| one_line(&field(item, pointer), 300);
    match kind {
        "code" => format!("{} {}\n    {}", at("/repository/full_name"), at("/path"), at("/text_matches/0/fragment")),
        "commits" => format!("{} {}\n    {}", at("/commit/committer/date"), at("/html_url"), at("/commit/message")),
        "repos" => format!("{} ({} stars) {}", at("/full_name"), at("/stargazers_count"), at("/description")),
        _ => thread_line(item),
    }
}

/// `kind` is what follows `search_`.
pub async fn search(gh: &Gh, kind: &str, args: Args<'_>) -> Result<String> {
    let words = gh.config.secrets.mask(args.text(&["query"])?.unwrap_or_default()).into_owned();
    ensure!(kind != "code" || !words.is_empty(), "`query` is missing");
    let is_scoped = kind == "repos" || SCOPES.iter().any(|scope| words.contains(scope));
    let mut terms = vec![words];
    terms.extend(date_qualifier(kind, args)?);
    if let Some(repo) = &gh.repo {
        terms.push(format!("repo:{repo}"));
    } else if !is_scoped {
        let here = gh.get("", &[]).await.context("Give `repo`, or put repo: or org: into the query")?;
        terms.push(format!("repo:{}", field(&here, "/full_name")));
    }
    let (path, filter) = match kind {
        "issues" => ("search/issues", "is:issue"),
        "prs" => ("search/issues", "is:pr"),
        "code" => ("search/code", ""),
        "commits" => ("search/commits", ""),
        _ => ("search/repositories", ""),
    };
    let query = format!("{} {filter}", terms.join(" ")).trim().to_owned();
    let limit = args.number(&["limit"])?.filter(|limit| *limit > 0).unwrap_or(10).min(50).to_string();
    let answer = gh.get(path, &[("q", query.as_str()), ("per_page", limit.as_str())]).await?;
    let lines: Vec<_> = items(&answer["items"]).iter().map(|item| describe(kind, item)).collect();
    Ok(format!("{} of {} for `{query}`\n{}", lines.len(), field(&answer, "/total_count"), lines.join("\n")))
}
