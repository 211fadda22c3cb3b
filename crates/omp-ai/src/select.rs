//! From what a user types to a model: selectors, roles and the default.

use crate::{
    Model, Models,
    catalog::{Fields, Provider, Reach, fields, id_of},
};
use anyhow::{Context, Result, bail};
use futures_util::future::join_all;
use omp_core::{ThinkingLevel, settings};
use std::{cmp::Reverse, sync::Arc};

/// The roles that are known without being set.
pub const ROLES: [&str; 9] = ["default", "smol", "slow", "plan", "vision", "commit", "tiny", "task", "advisor"];
const MAX_ROLE_HOPS: usize = 8;

#[derive(Clone, Debug)]
pub struct Selected {
    pub model: Arc<Model>,
    /// The level that the selector named, if it did.
    pub thinking: Option<ThinkingLevel>,
}

impl From<Arc<Model>> for Selected {
    fn from(model: Arc<Model>) -> Self {
        Self { model, thinking: None }
    }
}

/// How well a pattern fits an id; less is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    /// All but the maker's prefix, or the same but for punctuation.
    Near,
    Part,
    Words,
}

/// A pattern and its `:level`. Other colons belong to the id, as in `qwen3:8b`.
pub(crate) fn split_level(selector: &str) -> (&str, Option<ThinkingLevel>) {
    let split =
        selector.rsplit_once(':').and_then(|(pattern, level)| Some((pattern.trim(), Some(level.parse().ok()?))));
    split.unwrap_or((selector.trim(), None))
}

fn fit(pattern: &str, provider: &str, entry: &Fields) -> Option<Fit> {
    let plain = |text: &str| text.to_lowercase().replace(['.', '_', ' '], "-");
    let (wanted, id) = (plain(pattern), plain(id_of(entry)));
    let name = plain(entry.get("name").and_then(|name| name.as_str()).unwrap_or_default());
    let full = format!("{}/{id}", plain(provider));
    let has_word = |word: &str| full.split(['-', '/', ':']).any(|part| part.starts_with(word));
    match () {
        () if id_of(entry).eq_ignore_ascii_case(pattern) => Some(Fit::Exact),
        () if id == wanted || name == wanted || id.rsplit('/').next() == Some(&wanted) => Some(Fit::Near),
        () if id.contains(&wanted) || name.contains(&wanted) => Some(Fit::Part),
        () => wanted.split(['-', '/']).all(has_word).then_some(Fit::Words),
    }
}

/// Among models that fit equally, the newest comes first, and an alias before its dated or special forms.
fn preference(id: &str) -> impl Ord + use<> {
    let numbers =
        id.split(['-', '.', '/', ':']).filter_map(|part| part.trim_start_matches(['v', 'k', 'm']).parse::<u32>().ok());
    (Reverse(numbers.filter(|number| *number < 20).take(2).collect::<Vec<_>>()), id.len())
}

impl Models {
    /// Finds the model for `provider/id`, an id, a part of one, or a role, each with an optional `:level`.
    pub async fn resolve(&self, selector: &str, provider: Option<&str>) -> Result<Selected> {
        self.resolve_within(selector, provider, MAX_ROLE_HOPS).await
    }

    /// A selector may be a list with commas: the first model that is usable is taken.
    async fn resolve_within(&self, selector: &str, provider: Option<&str>, hops: usize) -> Result<Selected> {
        let mut first_error = None;
        for choice in selector.split(',') {
            let (pattern, thinking) = split_level(choice);
            let found = match self.role_named(pattern).filter(|_| provider.is_none()) {
                Some(role) => self.follow_role(role, hops).await,
                None => self.find(pattern, provider).await.map(Selected::from),
            };
            match found {
                Ok(found) => return Ok(Selected { thinking: thinking.or(found.thinking), ..found }),
                Err(error) => drop(first_error.get_or_insert(error)),
            }
        }
        Err(first_error.expect("a split gives at least one part"))
    }

    fn role_named<'a>(&self, pattern: &'a str) -> Option<&'a str> {
        let marked = pattern.strip_prefix('@').filter(|name| !name.contains('/')).or(pattern.strip_prefix("pi/"));
        let is_role = || {
            !pattern.contains('/')
                && (ROLES.contains(&pattern)
                    || self.role_selector(pattern).is_some_and(|set| split_level(&set).0 != pattern))
        };
        marked.or((pattern == "*").then_some("default")).or_else(|| is_role().then_some(pattern))
    }

    fn role_selector(&self, role: &str) -> Option<String> {
        let variable = self.config.env.get(&format!("PI_{}_MODEL", role.to_uppercase())).map(str::to_owned);
        let set = variable.or_else(|| self.config.settings.get(&settings::MODEL_ROLES).remove(role));
        set.filter(|selector| !selector.trim().is_empty())
    }

    /// A known role that is not set stands for the default model.
    async fn follow_role(&self, role: &str, hops: usize) -> Result<Selected> {
        let hops = hops.checked_sub(1).context("the roles in `modelRoles` point at each other")?;
        match self.role_selector(role) {
            Some(selector) => Box::pin(self.resolve_within(&selector, None, hops))
                .await
                .with_context(|| format!("the {role} model is `{selector}`")),
            None if role == "default" => self.first_usable().await,
            None if ROLES.contains(&role) => {
                Box::pin(self.follow_role(if role == "tiny" { "smol" } else { "default" }, hops)).await
            }
            None => bail!("there is no role `{role}`; set it with `omp config set modelRoles.{role} provider/model`"),
        }
    }

    /// The role's model, or `None` if the role is not set.
    pub async fn role(&self, role: &str) -> Result<Option<Selected>> {
        match self.role_selector(role) {
            Some(_) => self.follow_role(role, MAX_ROLE_HOPS).await.map(Some),
            None => Ok(None),
        }
    }

    /// The default role's model, else one of a provider with a key, else one of a local server that is running.
    pub async fn default_model(&self) -> Result<Selected> {
        self.follow_role("default", MAX_ROLE_HOPS).await
    }

    async fn first_usable(&self) -> Result<Selected> {
        let enabled = self.enabled_patterns();
        if !enabled.is_empty() {
            let first = Box::pin(self.matching(&enabled)).await.into_iter().next();
            return first.with_context(|| format!("no usable model matches `enabledModels` ({})", enabled.join(", ")));
        }
        let mut providers = self.usable_providers().await?;
        providers.sort_by_key(|provider| provider.is_unasked());
        let (stored, mut notes) = (self.stored().await?, String::new());
        for provider in &providers {
            if provider.is_usable_by_chance(&stored) {
                notes += &format!("\nThere are credentials for {0}: `--model {0}/` uses them.", provider.id);
            } else if let Ok(model) = self.default_of(&provider.id).await {
                return Ok(model.into());
            }
        }
        for provider in self.providers() {
            notes.extend(self.barred_login(&provider).await.map(|why| format!("\n{why}")));
        }
        notes += &self.listing_problems();
        bail!(
            "No model is set up. Do one of these:\n  \
             - run `omp login` (or /login) to sign in or store a key\n  \
             - set a key, such as ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY\n  \
             - start Ollama, llama.cpp or LM Studio with a model\n  \
             - describe your own server in {}{notes}",
            self.config.paths.shorten(&self.config.paths.agent.join("models.yml"))
        )
    }

    /// The model to start with at a provider.
    pub async fn default_of(&self, provider: &str) -> Result<Arc<Model>> {
        let provider = self.enabled_provider(provider)?;
        for reach in Reach::ALL {
            let entries = self.entries(&provider, reach).await;
            let named = entries.iter().find(|entry| Some(id_of(entry)) == provider.default_model.as_deref());
            let is_settled = provider.has_own_models() || provider.default_model.is_none();
            if let Some(entry) = if is_settled { entries.first() } else { named } {
                return Ok(provider.model(entry)?.into());
            }
        }
        bail!("{} lists no models{}", provider.id, self.why_unlisted(std::slice::from_ref(&provider)))
    }

    /// Exactly this model. It is an error if it is unknown or has no credentials.
    pub async fn exact(&self, provider: &str, id: &str) -> Result<Arc<Model>> {
        let provider = self.enabled_provider(provider)?;
        self.require_credentials(&provider).await?;
        let only = std::slice::from_ref(&provider);
        for reach in [Reach::Server, Reach::Catalog] {
            match self.best(only, id, Fit::Exact, reach).await? {
                Some(model) => return Ok(model),
                None if provider.any_model || provider.may_serve(id) => return unlisted(&provider, id),
                None => {}
            }
        }
        bail!("{} has no model `{id}`{}", provider.id, self.why_unlisted(only))
    }

    /// The usable models that the selectors and globs name, in their order.
    pub async fn matching(&self, patterns: &[String]) -> Vec<Selected> {
        let (mut found, mut usable) = (Vec::<Selected>::new(), None);
        for selector in patterns {
            let (pattern, thinking) = split_level(selector);
            let glob = pattern
                .contains(['*', '?', '['])
                .then(|| globset::GlobBuilder::new(pattern).case_insensitive(true).build());
            if let Some(Ok(glob)) = glob {
                let glob = glob.compile_matcher();
                if usable.is_none() {
                    usable = Some(self.usable().await);
                }
                let hits =
                    usable.iter().flatten().filter(|model| glob.is_match(model.selector()) || glob.is_match(&model.id));
                found.extend(hits.map(|model| Selected { model: model.clone(), thinking }));
                continue;
            }
            let model = match self.role_named(pattern).and_then(|role| self.role_selector(role)) {
                Some(_) => self.resolve(selector, None).await.ok(),
                None => self.find(pattern, None).await.ok().map(|model| Selected { model, thinking }),
            };
            if let Some(selected) = model
                && self.is_usable(&selected.model).await
            {
                found.push(selected);
            }
        }
        let mut seen = std::collections::HashSet::new();
        found.retain(|selected| seen.insert(selected.model.selector()));
        found
    }

    /// Whether the model's provider has credentials or needs none.
    pub async fn is_usable(&self, model: &Model) -> bool {
        match self.enabled_provider(&model.provider) {
            Ok(provider) => self.require_credentials(&provider).await.is_ok(),
            Err(_) => false,
        }
    }

    pub(crate) fn enabled_provider(&self, name: &str) -> Result<Arc<Provider>> {
        let provider = self
            .provider(name.trim())
            .with_context(|| format!("there is no provider `{name}`; `omp models --all` lists them"))?;
        if self.disabled_providers().contains(&provider.id.to_lowercase()) {
            bail!("{} is switched off by `disabledProviders`", provider.id);
        }
        Ok(provider)
    }

    /// A model without credentials is found too, since `--api-key` or a login may follow.
    async fn find(&self, pattern: &str, provider: Option<&str>) -> Result<Arc<Model>> {
        let prefixed = pattern.split_once('/').filter(|(name, _)| match provider {
            Some(provider) => provider.eq_ignore_ascii_case(name),
            None => self.provider(name).is_some(),
        });
        let (provider, pattern) = prefixed.map_or((provider, pattern), |(name, id)| (Some(name), id));
        if let Some(name) = provider {
            return if pattern.is_empty() { self.default_of(name).await } else { self.find_at(name, pattern).await };
        }
        if pattern.is_empty() {
            bail!("the model's name is empty");
        }
        let (local, others): (Vec<_>, Vec<_>) =
            self.usable_providers().await?.into_iter().partition(|provider| provider.is_unasked());
        let stored = self.stored().await?;
        let (by_chance, chosen): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|provider| provider.is_usable_by_chance(&stored));
        let everywhere = self.providers();
        let searches = [
            (&chosen, Fit::Exact, Reach::Memory),
            (&chosen, Fit::Words, Reach::Server),
            (&local, Fit::Words, Reach::Server),
            (&chosen, Fit::Words, Reach::Catalog),
            (&by_chance, Fit::Words, Reach::Disk),
            (&everywhere, Fit::Words, Reach::Memory),
        ];
        for (providers, worst, reach) in searches {
            if let Some(model) = self.best(providers, pattern, worst, reach).await? {
                return Ok(model);
            }
        }
        bail!("no model matches `{pattern}`; `omp models` lists them{}", self.why_unlisted(&chosen))
    }

    async fn find_at(&self, provider: &str, pattern: &str) -> Result<Arc<Model>> {
        let only = [self.enabled_provider(provider)?];
        for (worst, reach) in [(Fit::Near, Reach::Server), (Fit::Words, Reach::Server), (Fit::Words, Reach::Catalog)] {
            match self.best(&only, pattern, worst, reach).await? {
                Some(model) => return Ok(model),
                None if only[0].may_serve(pattern) || only[0].any_model && worst == Fit::Words => {
                    return unlisted(&only[0], pattern);
                }
                None => {}
            }
        }
        bail!(
            "{provider} has no model like `{pattern}`; `omp models {provider}` lists them{}",
            self.why_unlisted(&only)
        )
    }

    /// The model that fits best, and no worse than `worst`. The search stops at the nearest exact fit.
    async fn best(
        &self,
        providers: &[Arc<Provider>],
        pattern: &str,
        worst: Fit,
        farthest: Reach,
    ) -> Result<Option<Arc<Model>>> {
        let mut found = None;
        let has_server = providers.iter().any(|provider| provider.discovery.is_some());
        for reach in
            Reach::ALL.into_iter().filter(|reach| *reach <= farthest && (has_server || *reach != Reach::Server))
        {
            let lists = join_all(providers.iter().map(|provider| self.entries(provider, reach))).await;
            let entries =
                lists.into_iter().enumerate().flat_map(|(at, list)| list.into_iter().map(move |entry| (at, entry)));
            let fitting = entries.filter_map(|(at, entry)| {
                Some((fit(pattern, &providers[at].id, &entry).filter(|fit| *fit <= worst)?, at, entry))
            });
            found = fitting.min_by_key(|(fit, at, entry)| (*fit, *at, preference(id_of(entry))));
            if matches!(found, Some((Fit::Exact, ..))) {
                break;
            }
        }
        found.map(|(_, at, entry)| providers[at].model(&entry).map(Arc::new)).transpose()
    }
}

fn unlisted(provider: &Provider, id: &str) -> Result<Arc<Model>> {
    provider.model(&fields(serde_json::json!({"id": id}))).map(Arc::new)
}
