//! `repo_view` and `file_read`.

use crate::gh::{Gh, facts, field};
use anyhow::{Result, ensure};
use omp_ai::http::escape;
use omp_core::text;

const RAW: &str = "application/vnd.github.raw";
const README_BYTES: usize = 8000;

fn at_branch(branch: Option<&str>) -> Vec<(&'static str, &str)> {
    branch.map(|branch| ("ref", branch)).into_iter().collect()
}

pub async fn view(gh: &Gh, branch: Option<&str>) -> Result<String> {
    let repository = gh.get("", &[]).await?;
    let shown = [
        ("Repository", "/full_name"),
        ("About", "/description"),
        ("URL", "/html_url"),
        ("Default branch", "/default_branch"),
        ("Visibility", "/visibility"),
        ("Archived", "/archived"),
        ("Fork of", "/parent/full_name"),
        ("Language", "/language"),
        ("License", "/license/spdx_id"),
        ("Stars", "/stargazers_count"),
        ("Open issues and pull requests", "/open_issues_count"),
        ("Last push", "/pushed_at"),
    ];
    let summary = facts(&shown.map(|(label, pointer)| (label, field(&repository, pointer))));
    let readme = gh.get_text("/readme", &at_branch(branch), RAW).await;
    let readme = readme.unwrap_or_else(|error| format!("No README: {}", text::one_line(&error.to_string(), 100)));
    Ok(format!("{summary}\n\n{}", text::elide(&readme, README_BYTES)))
}

pub async fn file(gh: &Gh, path: &str, branch: Option<&str>) -> Result<String> {
    let parts: Vec<String> = path.split('/').filter(|part| !["", "."].contains(part)).map(escape).collect();
    ensure!(!parts.iter().any(|part| part == ".."), "`path` starts at the repository's root, and holds no `..`.");
    let content = gh.get_text(&format!("/contents/{}", parts.join("/")), &at_branch(branch), RAW).await?;
    ensure!(!text::is_binary(content.as_bytes()), "{path} is a binary file.");
    Ok(content)
}
