//! Extensions on the screen. The host draws and sends rows, so no frame waits for it.

use crate::{Extensions, lifecycle::LONG_STALL};
use anyhow::Result;
use omp_core::{
    Level, ToolOutput,
    message::CustomMessage,
    surface::{Bare, Place, Surface},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};

/// How long a renderer has before omp's own look is used.
const RENDER_TIME: Duration = Duration::from_millis(500);
const CTRL_C: &str = "\x03";
const MAX_WARNINGS: usize = 1000;

#[derive(Clone, Debug, Deserialize)]
pub struct Shortcut {
    /// In lower case, such as `ctrl+shift+p`.
    pub key: String,
    pub description: String,
}

/// A tool's own rows for its call and its result, where it has any.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct ToolRows {
    pub call: Option<Vec<String>>,
    pub result: Option<Vec<String>>,
}

impl Extensions {
    /// Gives extensions a front end, and shows what they have put up so far.
    pub fn set_surface(&self, surface: Arc<dyn Surface>) {
        let rows = {
            let mut state = self.state.lock();
            state.surface = Some(surface.clone());
            state.rows.clone()
        };
        for ((place, key), rows) in rows {
            drop(surface.show(place, &key, Some(rows.as_slice())));
        }
        self.look_changed();
    }

    /// Has components drawn again, after a change of size or theme.
    pub fn look_changed(&self) {
        self.tell("refresh", Value::Null);
    }

    /// Passes a key or a paste, as a terminal sends it, to the component in [`Place::Modal`].
    pub fn press(&self, data: &str) {
        self.tell("key", json!({ "data": data }));
        if data == CTRL_C {
            self.interrupt();
        }
    }

    /// For when the user interrupts a command: ends the host if an extension has it stuck.
    pub fn interrupt(&self) {
        if let Some(host) = self.live_host() {
            host.interrupt();
        }
    }

    pub fn shortcuts(&self) -> Vec<Shortcut> {
        self.manifest().shortcuts.clone()
    }

    /// Starts the handler of one of [`Extensions::shortcuts`].
    pub fn run_shortcut(&self, key: &str) {
        let (this, params) = (self.shared(), json!({ "key": key }));
        tokio::spawn(async move {
            if let Err(error) = this.ask("shortcut", params, LONG_STALL).await {
                this.notify(Level::Error, &format!("{error:#}"));
            }
        });
    }

    pub fn renders_message(&self, custom_type: &str) -> bool {
        self.manifest().renderers.contains(custom_type)
    }

    pub fn renders_tool(&self, name: &str) -> bool {
        self.manifest().tools.iter().any(|tool| tool.renders && tool.spec.name == name)
    }

    pub fn renders_thinking(&self) -> bool {
        self.manifest().renders_thinking
    }

    /// A custom message's rows, or `None` for omp's own look.
    pub async fn render_message(&self, message: &CustomMessage, expanded: bool, width: u16) -> Option<Vec<String>> {
        self.ask_briefly("renderMessage", json!({ "message": message, "expanded": expanded, "width": width })).await
    }

    /// The rows that go below a finished block of thinking.
    pub async fn render_thinking(&self, text: &str, width: u16) -> Vec<String> {
        self.ask_briefly("renderThinking", json!({ "text": text, "width": width })).await.unwrap_or_default()
    }

    /// The rows of a call, and of its result if it has ended.
    pub async fn render_tool(
        &self,
        name: &str,
        args: &Value,
        result: Option<&ToolOutput>,
        expanded: bool,
        width: u16,
    ) -> ToolRows {
        let params = json!({ "name": name, "args": args, "result": result, "expanded": expanded, "width": width });
        self.ask_briefly("renderTool", params).await.unwrap_or_default()
    }

    pub fn completes(&self, command: &str) -> bool {
        self.manifest().commands.iter().any(|entry| entry.completes && entry.name == command)
    }

    /// What may follow an extension's command after `prefix`, each with a description.
    pub async fn complete_arguments(&self, command: &str, prefix: &str) -> Vec<(String, String)> {
        self.ask_briefly("complete", json!({ "name": command, "prefix": prefix })).await.unwrap_or_default()
    }

    async fn ask_briefly<T: DeserializeOwned>(&self, method: &str, params: Value) -> Option<T> {
        let mut pending = self.live_host()?.request(method, params).ok()?;
        let answer = tokio::time::timeout(RENDER_TIME, pending.answer()).await;
        serde_json::from_value(answer.ok()?.ok()?).ok()
    }

    fn tell(&self, method: &str, params: Value) {
        if let Some(host) = self.live_host() {
            host.tell(method, params);
        }
    }

    pub(crate) fn surface(&self) -> Arc<dyn Surface> {
        let surface = self.state.lock().surface.clone();
        surface.unwrap_or_else(|| Arc::new(Bare))
    }

    pub(crate) fn show(&self, place: Place, key: &str, rows: Option<Vec<String>>) -> Result<()> {
        let shown = self.surface().show(place, key, rows.as_deref());
        let mut state = self.state.lock();
        match rows {
            Some(rows) => state.rows.insert((place, key.to_owned()), rows),
            None => state.rows.remove(&(place, key.to_owned())),
        };
        shown
    }

    /// Takes down what a host that has ended left behind.
    pub(crate) fn clear_screen(&self) {
        let (rows, badges) = {
            let mut state = self.state.lock();
            (std::mem::take(&mut state.rows), std::mem::take(&mut state.badges))
        };
        for (place, key) in rows.into_keys() {
            drop(self.surface().show(place, &key, None));
        }
        if let Some(session) = self.session.upgrade() {
            for key in &badges {
                self.surface().status_changed(key, None);
                session.set_badge(key, None);
            }
        }
    }

    pub(crate) fn warn_once(&self, message: String) {
        let is_new = {
            let warned = &mut self.state.lock().warned;
            warned.len() < MAX_WARNINGS && warned.insert(message.clone())
        };
        if is_new {
            self.notify(Level::Warning, &message);
        }
    }
}
