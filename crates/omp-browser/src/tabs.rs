//! The named tabs of a session. A browser lasts as long as one of them is in it.

use crate::{
    browser::{Browser, Source},
    tab::{self, Tab},
};
use anyhow::{Context, Result, bail, ensure};
use omp_ai::Models;
use omp_core::{Workspace, json::plain};
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};

const VIEWPORT: (usize, usize) = (1280, 800);

/// What `open` asks for.
pub struct Wanted<'a> {
    pub source: Source,
    /// A part of the title or URL of a page that is open already.
    pub target: Option<&'a str>,
    pub has_url: bool,
}

#[derive(Default)]
pub struct Tabs(Vec<(String, Arc<Tab>)>);

impl Tabs {
    /// The tab of that name; with no name, `main` or else the only one.
    pub fn get(&self, name: Option<&str>) -> Result<(String, Arc<Tab>)> {
        let named = self.0.iter().find(|(known, _)| known == name.unwrap_or("main"));
        let only = self.0.first().filter(|_| name.is_none() && self.0.len() == 1);
        named.or(only).cloned().with_context(|| {
            let names: Vec<_> = self.0.iter().map(|(name, _)| name.as_str()).collect();
            format!("No tab `{}` is open (open: [{}]). Use action=open.", name.unwrap_or("main"), names.join(", "))
        })
    }

    pub async fn open(
        &mut self,
        name: &str,
        wanted: Wanted<'_>,
        workspace: &Workspace,
        models: &Models,
    ) -> Result<Arc<Tab>> {
        if let Ok((_, tab)) = self.get(Some(name)) {
            let is_same = wanted.target.is_none() && [&Source::Own, &tab.browser.source].contains(&&wanted.source);
            if tab.is_open() {
                ensure!(is_same, "The tab `{name}` is in use. Close it, or choose another name.");
                return Ok(tab);
            }
            drop(tab);
            self.close(name).await;
        }
        let running = self.browsers().into_iter().find(|browser| browser.source == wanted.source);
        let browser = match running {
            Some(browser) => browser,
            None => Arc::new(Browser::open(wanted.source.clone(), workspace, models).await?),
        };
        let tab = match self.page_to_adopt(&browser, &wanted).await? {
            Some(target) => Tab::attach(browser, target, false).await?,
            None => {
                let created = browser.call("Target.createTarget", json!({ "url": "about:blank" })).await?;
                Tab::attach(browser, plain(&created["targetId"]), true).await?
            }
        };
        if wanted.source == Source::Own {
            tab.resize(VIEWPORT.0, VIEWPORT.1).await?;
        }
        let tab = Arc::new(tab);
        self.0.push((name.to_owned(), tab.clone()));
        Ok(tab)
    }

    /// `None` asks for a new page: one of the user's own is never sent elsewhere unless it was named.
    async fn page_to_adopt(&self, browser: &Arc<Browser>, wanted: &Wanted<'_>) -> Result<Option<String>> {
        let is_app = matches!(wanted.source, Source::App { .. });
        if wanted.target.is_none() && !is_app && (wanted.has_url || wanted.source == Source::Own) {
            return Ok(None);
        }
        let part = wanted.target.unwrap_or_default().to_lowercase();
        loop {
            let pages = browser.pages().await?;
            // An app that has just started has no window yet.
            if is_app && pages.is_empty() {
                tokio::time::sleep(tab::POLL).await;
                continue;
            }
            let fits =
                |page: &&Value| self.name_of(page).is_none() && tab::heading(page).to_lowercase().contains(&part);
            let found = pages.iter().find(fits).map(|page| plain(&page["targetId"]));
            if found.is_none() && wanted.target.is_some() {
                let headings: Vec<_> = pages.iter().map(tab::heading).collect();
                bail!("No free page matches `{part}`. The pages are:\n{}", headings.join("\n"));
            }
            return Ok(found);
        }
    }

    fn name_of(&self, page: &Value) -> Option<&str> {
        self.0.iter().find(|(_, tab)| page["targetId"] == tab.target).map(|(name, _)| name.as_str())
    }

    fn browsers(&self) -> Vec<Arc<Browser>> {
        let mut browsers: Vec<Arc<Browser>> = Vec::new();
        for (_, tab) in &self.0 {
            if tab.browser.connection.is_open() && !browsers.iter().any(|known| Arc::ptr_eq(known, &tab.browser)) {
                browsers.push(tab.browser.clone());
            }
        }
        browsers
    }

    /// Every page of the browsers in use, pop-ups too.
    pub async fn list(&self) -> Result<String> {
        let mut lines = Vec::new();
        for browser in self.browsers() {
            for page in browser.pages().await? {
                lines.push(format!("{}: {}", self.name_of(&page).unwrap_or("(no name)"), tab::heading(&page)));
            }
        }
        Ok(if lines.is_empty() { "No tab is open.".to_owned() } else { lines.join("\n") })
    }

    pub async fn close(&mut self, name: &str) {
        let Some(index) = self.0.iter().position(|(known, _)| known == name) else { return };
        let (_, tab) = self.0.remove(index);
        // A page or browser that has gone, or hangs, is let go all the same.
        let _ = tokio::time::timeout(Duration::from_secs(2), tab.release()).await;
        let unused = Arc::into_inner(tab).and_then(|tab| Arc::into_inner(tab.browser));
        if let Some(browser) = unused {
            browser.close().await;
        }
    }

    pub async fn close_all(&mut self) {
        let names: Vec<String> = self.0.iter().map(|(name, _)| name.clone()).collect();
        for name in names {
            self.close(&name).await;
        }
    }
}
