//! `omp://`: the manual, for the model.

use anyhow::{Context, Result};
use async_trait::async_trait;
use omp_core::resource::{Resource, Scheme, split_url};

const PAGES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/pages.rs"));

pub struct Manual;

fn contents() -> String {
    let row = |(name, text): &(&str, &str)| {
        let headings = text.lines().filter_map(|line| line.strip_prefix("## "));
        format!("omp://{name}.md: {}\n", headings.collect::<Vec<_>>().join("; "))
    };
    PAGES.iter().map(row).collect()
}

#[async_trait]
impl Scheme for Manual {
    async fn read(&self, url: &str) -> Result<Resource> {
        let page = split_url(url).map_or("", |(_, page)| page);
        let name = page.split(['#', '.']).next().unwrap_or_default();
        if name.is_empty() {
            return Ok(Resource::Text(contents()));
        }
        let found = PAGES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let (_, text) =
            found.with_context(|| format!("The manual has no page {page}. Read omp:// for its contents."))?;
        Ok(Resource::Text((*text).to_owned()))
    }
}
