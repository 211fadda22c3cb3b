//! Memories on a Hindsight server.

use crate::{
    backend::{Backend, Habits, Host, Note, Recalled, bullets},
    service::Service,
};
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use omp_ai::http::{self, reqwest::Method};
use omp_core::{
    Config, fs, id,
    settings::{self, MemoryScoping, Setting},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};
use tokio::sync::OnceCell;

const CREATE_TIMEOUT: Duration = Duration::from_secs(3);
const TIMEOUT: Duration = Duration::from_secs(15);
/// The server has a model write the answer.
const REFLECT_TIMEOUT: Duration = Duration::from_secs(90);

struct Hindsight {
    service: Service,
    bank: String,
    /// The project's tag, where projects share a bank but not their memories.
    tag: Option<String>,
    budget: String,
    max_tokens: u32,
    habits: Habits,
    created: OnceCell<Value>,
}

/// A setting, unless the variable `HINDSIGHT_<name>` holds a valid value for it.
fn configured<T: DeserializeOwned>(config: &Config, name: &str, setting: &Setting<T>) -> T {
    let given = config.env.get(&format!("HINDSIGHT_{name}")).and_then(|text| setting.definition.parse(text).ok());
    given.and_then(|value| serde_json::from_value(value).ok()).unwrap_or_else(|| config.settings.get(setting))
}

/// The checkout that the linked worktree at `root` belongs to.
fn primary_checkout(root: &Path) -> Option<PathBuf> {
    let common = fs::real_path(&fs::shared_git_folder(root)?);
    if common.ends_with(".git") { common.parent().map(Path::to_path_buf) } else { Some(common) }
}

/// The same in every folder and worktree of a repository.
fn project_label(cwd: &Path) -> String {
    let root = fs::repository_root(cwd).unwrap_or(cwd);
    let root = primary_checkout(root).unwrap_or_else(|| root.to_owned());
    root.file_name().map_or_else(|| "unknown".to_owned(), |name| name.to_string_lossy().to_lowercase())
}

pub fn open(host: &Arc<Host>) -> Box<dyn Backend> {
    let config = &*host.config;
    let named = configured(config, "BANK_ID", &settings::HINDSIGHT_BANK_ID);
    let base = named.as_deref().map(str::trim).filter(|name| !name.is_empty()).unwrap_or("omp").to_owned();
    let (bank, tag) = match configured(config, "SCOPING", &settings::HINDSIGHT_SCOPING) {
        MemoryScoping::Global => (base, None),
        MemoryScoping::PerProject => (format!("{base}-{}", project_label(&config.cwd)), None),
        MemoryScoping::PerProjectTagged => (base, Some(format!("project:{}", project_label(&config.cwd)))),
    };
    let url = configured(config, "API_URL", &settings::HINDSIGHT_API_URL);
    let cadence = configured(config, "RETAIN_EVERY_N_TURNS", &settings::HINDSIGHT_RETAIN_EVERY);
    Box::new(Hindsight {
        service: Service::new(host, &url, configured(config, "API_TOKEN", &settings::HINDSIGHT_API_TOKEN)),
        bank,
        tag,
        budget: configured(config, "RECALL_BUDGET", &settings::HINDSIGHT_RECALL_BUDGET),
        max_tokens: configured(config, "RECALL_MAX_TOKENS", &settings::HINDSIGHT_RECALL_MAX_TOKENS),
        habits: Habits {
            recalls: configured(config, "AUTO_RECALL", &settings::HINDSIGHT_AUTO_RECALL),
            retains_every: configured(config, "AUTO_RETAIN", &settings::HINDSIGHT_AUTO_RETAIN).then_some(cadence),
        },
        created: OnceCell::new(),
    })
}

impl Hindsight {
    async fn post(&self, action: &str, body: Value, timeout: Duration) -> Result<Value> {
        let bank = format!("/v1/default/banks/{}", http::escape(&self.bank));
        // A token may be allowed to use a bank but not to make one, so only the request itself can fail.
        let create = self.service.send(Method::PUT, &bank, json!({}), CREATE_TIMEOUT);
        let _ = self.created.get_or_try_init(move || create).await;
        let path = format!("{bank}/{action}");
        let answer = self.service.send(Method::POST, &path, body, timeout).await;
        answer.with_context(|| format!("Hindsight at {} failed", self.service.place()))
    }

    /// `any` matches the project's memories and those without a tag.
    fn search(&self, query: &str) -> Value {
        let mut body = json!({ "query": query, "budget": self.budget });
        if let Some(tag) = &self.tag {
            body["tags"] = json!([tag]);
            body["tags_match"] = json!("any");
        }
        body
    }

    fn item(&self, note: Note) -> Value {
        let context = note.context.unwrap_or_else(|| "omp".to_owned());
        let mut item = json!({ "content": note.content, "context": context, "timestamp": id::now_iso() });
        if let Some(tag) = &self.tag {
            item["tags"] = json!([tag]);
        }
        item
    }

    fn refuse<T>(&self) -> Result<T> {
        let (bank, place) = (&self.bank, self.service.place());
        bail!("The bank `{bank}` at {place} may be shared: omp only adds and recalls. Use Hindsight's own interface.")
    }
}

#[async_trait]
impl Backend for Hindsight {
    fn habits(&self) -> Habits {
        self.habits
    }

    async fn overview(&self) -> Result<String> {
        let found = self.recall("preferences, conventions and decisions").await?;
        let tag = self.tag.as_ref().map(|tag| format!(", tag `{tag}`")).unwrap_or_default();
        Ok(format!("Hindsight at {}, bank `{}`{tag}.\n\n{}", self.service.place(), self.bank, bullets(&found)))
    }

    async fn retain(&self, notes: Vec<Note>) -> Result<()> {
        let items: Vec<_> = notes.into_iter().map(|note| self.item(note)).collect();
        let body = json!({ "items": items, "async": true });
        self.post("memories", body, TIMEOUT).await?;
        Ok(())
    }

    async fn recall(&self, query: &str) -> Result<Vec<Recalled>> {
        let mut body = self.search(query);
        body["types"] = json!(["world", "experience"]);
        body["max_tokens"] = json!(self.max_tokens);
        let answer = self.post("memories/recall", body, TIMEOUT).await?;
        let results = answer["results"].as_array().context("Hindsight's answer has no `results`")?;
        // The server is asked to keep to the limit; this is for one that does not.
        let mut room = self.max_tokens as usize * 8;
        let mut found = Vec::new();
        for result in results {
            let text = omp_core::text::head(result["text"].as_str().unwrap_or_default(), room).to_owned();
            room -= text.len();
            if !text.is_empty() {
                found.push(Recalled { text, name: None, time: result["mentioned_at"].as_str().map(str::to_owned) });
            }
        }
        Ok(found)
    }

    async fn reflect(&self, question: &str) -> Result<String> {
        let answer = self.post("reflect", self.search(question), REFLECT_TIMEOUT).await?;
        Ok(answer["text"].as_str().context("Hindsight's answer has no `text`")?.to_owned())
    }

    async fn read(&self, _: &str) -> Result<String> {
        self.refuse()
    }

    async fn rewrite(&self, _: &str, _: String) -> Result<()> {
        self.refuse()
    }

    async fn clear(&self) -> Result<()> {
        self.refuse()
    }
}
