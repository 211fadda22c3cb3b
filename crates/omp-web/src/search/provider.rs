//! The search providers, and the user's account at each.

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use omp_ai::Models;
use omp_core::{Config, settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Searxng,
    Exa,
    Brave,
    Tavily,
    Perplexity,
    Anthropic,
    Openai,
    Gemini,
    Xai,
}

#[derive(Default)]
pub struct Account {
    pub base_url: String,
    pub key: String,
    /// The model that searches, at a model provider.
    pub model: String,
}

impl Provider {
    /// Search services come before model providers, which are slower and cost more.
    const ALL: [Self; 9] = [
        Self::Searxng,
        Self::Exa,
        Self::Brave,
        Self::Tavily,
        Self::Perplexity,
        Self::Anthropic,
        Self::Openai,
        Self::Gemini,
        Self::Xai,
    ];

    pub fn name(self) -> &'static str {
        self.labels().0
    }

    /// What the catalog of models calls it.
    pub fn catalog_name(self) -> &'static str {
        if self == Self::Gemini { "google" } else { self.name() }
    }

    /// The variable that sets it up.
    pub fn variable(self) -> &'static str {
        self.labels().1
    }

    fn labels(self) -> (&'static str, &'static str) {
        match self {
            Self::Searxng => ("searxng", "SEARXNG_ENDPOINT"),
            Self::Exa => ("exa", "EXA_API_KEY"),
            Self::Brave => ("brave", "BRAVE_API_KEY"),
            Self::Tavily => ("tavily", "TAVILY_API_KEY"),
            Self::Perplexity => ("perplexity", "PERPLEXITY_API_KEY"),
            Self::Anthropic => ("anthropic", "ANTHROPIC_API_KEY"),
            Self::Openai => ("openai", "OPENAI_API_KEY"),
            Self::Gemini => ("gemini", "GEMINI_API_KEY"),
            Self::Xai => ("xai", "XAI_API_KEY"),
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|provider| provider.name().eq_ignore_ascii_case(name.trim()))
    }

    /// Those that the user has not excluded, the preferred ones first.
    pub fn in_order(config: &Config) -> Vec<Self> {
        let listed = |names: Vec<String>| names.iter().filter_map(|name| Self::named(name)).collect::<Vec<_>>();
        let preferred = listed(config.settings.get(&settings::WEB_SEARCH_ORDER));
        let mut excluded = listed(config.settings.get(&settings::WEB_SEARCH_EXCLUDE));
        excluded.extend((!config.settings.get(&settings::EXA_ENABLED)).then_some(Self::Exa));
        let mut providers: Vec<_> = Self::ALL.into_iter().filter(|provider| !excluded.contains(provider)).collect();
        providers.sort_by_key(|provider| preferred.iter().position(|first| first == provider).unwrap_or(usize::MAX));
        providers
    }

    /// `None` if the user has no key or setting for it.
    pub async fn account(self, config: &Config, models: &Models) -> Result<Option<Account>> {
        let account = match self {
            Self::Searxng => searxng(config).await?,
            Self::Exa => self.service("https://api.exa.ai", config, models).await?,
            Self::Brave => self.service("https://api.search.brave.com", config, models).await?,
            Self::Tavily => self.service("https://api.tavily.com", config, models).await?,
            Self::Perplexity => self.service("https://api.perplexity.ai", config, models).await?,
            Self::Anthropic | Self::Openai | Self::Xai | Self::Gemini => self.model_provider(config, models).await?,
        };
        let Some(mut account) = account else { return Ok(None) };
        let elsewhere = config.settings.get(&settings::WEB_SEARCH_ENDPOINTS).remove(self.name());
        account.base_url = elsewhere.as_ref().unwrap_or(&account.base_url).trim().trim_end_matches('/').to_owned();
        account.key = account.key.trim().to_owned();
        Ok(Some(account))
    }

    async fn service(self, base_url: &str, config: &Config, models: &Models) -> Result<Option<Account>> {
        let key = match config.env.get(self.variable()) {
            Some(key) => Some(key.to_owned()),
            None => {
                let stored = models.stored().await?;
                let row = stored.iter().find(|row| row.provider == self.name() && row.credential.tokens().is_none());
                row.map(|row| row.credential.secret().to_owned())
            }
        };
        let Some(key) = key else { return Ok(None) };
        config.add_secret(&key);
        Ok(Some(Account { base_url: base_url.to_owned(), key, ..Account::default() }))
    }

    async fn model_provider(self, config: &Config, models: &Models) -> Result<Option<Account>> {
        let id = self.catalog_name();
        let for_search = |name: &str| config.env.get(name).filter(|_| self == Self::Anthropic).map(str::to_owned);
        let key = match for_search("ANTHROPIC_SEARCH_API_KEY") {
            Some(key) => Some(key),
            None => models.token(id).await.ok(),
        };
        let Some(key) = key else { return Ok(None) };
        let default = models.default_of(id).await?;
        let model = config.settings.get(&settings::WEB_SEARCH_MODELS).remove(self.name());
        let base_url = for_search("ANTHROPIC_SEARCH_BASE_URL").unwrap_or_else(|| default.base_url.clone());
        Ok(Some(Account { base_url, key, model: model.unwrap_or_else(|| default.id.clone()) }))
    }
}

/// Its key is a whole `Authorization` header, or empty.
async fn searxng(config: &Config) -> Result<Option<Account>> {
    let given = |setting: &settings::Setting<Option<String>>, variable: &str| {
        config.settings.get(setting).or_else(|| config.env.get(variable).map(str::to_owned))
    };
    let Some(base_url) = given(&settings::SEARXNG_ENDPOINT, "SEARXNG_ENDPOINT") else { return Ok(None) };
    let user = given(&settings::SEARXNG_USERNAME, "SEARXNG_BASIC_USERNAME");
    let password = given(&settings::SEARXNG_PASSWORD, "SEARXNG_BASIC_PASSWORD").unwrap_or_default();
    let key = match (user, config.settings.get(&settings::SEARXNG_TOKEN)) {
        (Some(user), _) => format!("Basic {}", STANDARD.encode(format!("{user}:{password}"))),
        (None, Some(token)) => {
            let token = config.env.resolve(&token).await?;
            format!("Bearer {token}")
        }
        (None, None) => config.env.get("SEARXNG_TOKEN").map(|token| format!("Bearer {token}")).unwrap_or_default(),
    };
    Ok(Some(Account { base_url, key, ..Account::default() }))
}
