//! The web: pages for `read`, and the `web_search` tool.

mod address;
mod fetch;
mod html;
mod pages;
mod search;

use omp_agent::Session;
use omp_core::settings::{FETCH_ENABLED, WEB_SEARCH_ENABLED};
use std::sync::Arc;

/// Serves `http://` and `https://` and offers `web_search`, as far as the settings allow.
pub fn attach(session: &Session) {
    let config = session.config();
    if config.settings.get(&FETCH_ENABLED) {
        let pages = Arc::new(pages::Pages::new(config.clone()));
        session.workspace().add_scheme("http", pages.clone());
        session.workspace().add_scheme("https", pages);
    }
    if config.settings.get(&WEB_SEARCH_ENABLED) {
        session.set_tools("web", vec![Arc::new(search::WebSearch { models: session.models().clone() })]);
    }
}
