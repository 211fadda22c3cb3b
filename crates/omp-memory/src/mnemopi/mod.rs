//! Memories in SQLite, recalled by their words and, with an embedding endpoint, by their meaning.

mod import;
mod store;

use crate::{
    backend::{Backend, Habits, Host, Note, Recalled, bullets, keywords},
    service::Service,
};
use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use import::Originals;
use omp_ai::http::reqwest::Method;
use omp_core::{
    fs,
    settings::{self, MemoryScoping},
    text,
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use std::{path::PathBuf, sync::Arc, time::Duration};
use store::{Banks, Store};

const EMBEDDING_TIMEOUT: Duration = Duration::from_secs(8);
/// Memories without a vector get one along with each query, this many at a time.
const EMBEDDING_BATCH: u16 = 31;
const EMBEDDED_BYTES: usize = 2000;
const LISTED: u16 = 20;
/// The constant of reciprocal rank fusion.
const FUSION_OFFSET: f64 = 60.0;

#[derive(Clone)]
struct Mnemopi {
    host: Arc<Host>,
    path: PathBuf,
    banks: Banks,
    originals: Originals,
    /// Opened on first use.
    store: Arc<Mutex<Option<Store>>>,
    embeddings: Option<Arc<Service>>,
}

#[derive(Deserialize)]
struct Embeddings {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

pub fn open(host: &Arc<Host>) -> Box<dyn Backend> {
    let config = &host.config;
    let given = |value: Option<String>| value.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
    let database = match given(config.settings.get(&settings::MNEMOPI_DB_PATH)) {
        Some(path) => config.paths.resolve(&config.cwd, &path),
        None => config.paths.data.join("memories/mnemopi/mnemopi.db"),
    };
    let shared = given(config.settings.get(&settings::MNEMOPI_BANK)).unwrap_or_else(|| "default".to_owned());
    let originals = Originals { database, shared, project: fs::real_path(&config.cwd) };
    let (written, also_read) = match config.settings.get(&settings::MNEMOPI_SCOPING) {
        MemoryScoping::Global => (originals.shared_bank(), originals.shared_bank()),
        MemoryScoping::PerProject => (originals.project_bank(), originals.project_bank()),
        MemoryScoping::PerProjectTagged => (originals.project_bank(), originals.shared_bank()),
    };
    let endpoint = given(config.settings.get(&settings::MNEMOPI_EMBEDDING_URL))
        .filter(|_| !config.settings.get(&settings::MNEMOPI_NO_EMBEDDINGS));
    let key = config.settings.get(&settings::MNEMOPI_EMBEDDING_KEY);
    Box::new(Mnemopi {
        host: host.clone(),
        path: originals.database.with_extension("omp.db"),
        banks: Banks { written, also_read },
        originals,
        store: Arc::default(),
        embeddings: endpoint.map(|url| Arc::new(Service::new(host, &url, key))),
    })
}

/// One ranking from several, which favours what stands high in more than one.
fn fuse(rankings: [Vec<Recalled>; 2]) -> Vec<Recalled> {
    let mut scored: Vec<(f64, Recalled)> = Vec::new();
    for (rank, recalled) in rankings.into_iter().flat_map(|ranking| ranking.into_iter().enumerate()) {
        let score = 1.0 / (FUSION_OFFSET + rank as f64);
        match scored.iter().position(|(_, known)| known.name == recalled.name) {
            Some(index) => scored[index].0 += score,
            None => scored.push((score, recalled)),
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, recalled)| recalled).collect()
}

impl Mnemopi {
    fn connect(&self) -> Result<Store> {
        let mut store = Store::open(&self.path, self.banks.clone())?;
        self.originals.import(&mut store, &self.banks, &self.host);
        Ok(store)
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let mnemopi = self.clone();
        let done = tokio::task::spawn_blocking(move || -> Result<T> {
            let mut slot = mnemopi.store.lock();
            let store = match slot.take() {
                Some(store) => store,
                None => mnemopi.connect()?,
            };
            Ok(work(slot.insert(store))?)
        });
        done.await?.with_context(|| format!("Cannot use {}", self.path.display()))
    }

    async fn by_meaning(&self, service: &Service, query: &str, limit: u16) -> Result<Vec<Recalled>> {
        let model = self.host.config.settings.get(&settings::MNEMOPI_EMBEDDING_MODEL);
        let wanted = model.clone();
        let lacking = self.with(move |store| store.without_vector(&wanted, EMBEDDING_BATCH)).await?;
        let mut input: Vec<String> = lacking
            .iter()
            .map(|(_, content)| text::head(&self.host.mask(content), EMBEDDED_BYTES).to_owned())
            .collect();
        input.push(text::head(query, EMBEDDED_BYTES).to_owned());
        let body = json!({ "model": model, "input": input });
        let answer = service.send(Method::POST, "/embeddings", body, EMBEDDING_TIMEOUT).await?;
        let Embeddings { mut data } = serde_json::from_value(answer).context("the answer holds no embeddings")?;
        ensure!(data.len() == input.len(), "{} embeddings came for {} texts", data.len(), input.len());
        data.sort_by_key(|item| item.index);
        let sought = data.pop().map(|item| item.embedding).unwrap_or_default();
        let vectors: Vec<_> = lacking.into_iter().zip(data).map(|((id, _), item)| (id, item.embedding)).collect();
        self.with(move |store| {
            store.set_vectors(&model, &vectors)?;
            store.nearest(&model, &sought, limit)
        })
        .await
    }
}

fn unknown(id: &str) -> String {
    format!("There is no memory://{id}. Recalled memories and /memory show their names.")
}

#[async_trait]
impl Backend for Mnemopi {
    fn habits(&self) -> Habits {
        let all = &self.host.config.settings;
        let cadence = all.get(&settings::MNEMOPI_RETAIN_EVERY);
        Habits {
            recalls: all.get(&settings::MNEMOPI_AUTO_RECALL),
            retains_every: all.get(&settings::MNEMOPI_AUTO_RETAIN).then_some(cadence),
        }
    }

    async fn overview(&self) -> Result<String> {
        let (count, latest) = self.with(|store| Ok((store.count()?, store.latest(LISTED)?))).await?;
        let place = self.host.config.paths.shorten(&self.path);
        Ok(format!("Mnemopi in `{place}`, bank `{}`. Memories: {count}.\n\n{}", self.banks.written, bullets(&latest)))
    }

    async fn retain(&self, notes: Vec<Note>) -> Result<()> {
        self.with(move |store| store.add(&notes)).await
    }

    async fn recall(&self, query: &str) -> Result<Vec<Recalled>> {
        let (words, limit) = (keywords(query), self.host.config.settings.get(&settings::MNEMOPI_RECALL_LIMIT).max(1));
        let by_words = self.with(move |store| store.matching(&words, limit)).await?;
        let Some(service) = &self.embeddings else { return Ok(by_words) };
        let by_meaning = self.by_meaning(service, query, limit).await.unwrap_or_else(|error| {
            self.host.config.warn(format!("Recalled by words alone, since {} failed: {error:#}", service.place()));
            Vec::new()
        });
        let mut found = fuse([by_words, by_meaning]);
        found.truncate(usize::from(limit));
        Ok(found)
    }

    async fn read(&self, name: &str) -> Result<String> {
        let id = name.to_owned();
        self.with(move |store| store.content(&id)).await?.with_context(|| unknown(name))
    }

    async fn rewrite(&self, name: &str, content: String) -> Result<()> {
        let id = name.to_owned();
        let changed = self.with(move |store| store.rewrite(&id, &content)).await?;
        ensure!(changed > 0, "{}", unknown(name));
        Ok(())
    }

    async fn clear(&self) -> Result<()> {
        self.with(|store| store.clear()).await
    }
}
