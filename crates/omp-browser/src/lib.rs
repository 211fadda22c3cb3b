//! The `browser` tool: Chromium, or an app built on it, over the DevTools protocol.

mod browser;
mod connection;
mod input;
mod journal;
mod snapshot;
mod tab;
mod tabs;
mod tool;

use omp_agent::Session;
use std::sync::Arc;

/// Offers `browser`, unless the settings turn it off. What it starts ends with the session.
pub fn attach(session: &Session) {
    if session.config().settings.get(&omp_core::settings::BROWSER_ENABLED) {
        let tool = Arc::new(tool::BrowserTool::new(session.models().clone()));
        session.add_hook(tool.clone());
        session.set_tools("browser", vec![tool]);
    }
}
