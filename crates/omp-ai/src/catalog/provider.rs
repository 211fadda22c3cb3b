//! Providers: the built-in ones, and those of `models.yml`, which have the same shape.

use super::{Fields, discovery::Discovery, family, fields, id_of, merge, table};
use crate::{Api, Credential, Model, Stored, auth::Oauth, http};
use anyhow::{Context, Result, bail};
use omp_core::{Config, env::Env, yaml};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use std::{
    collections::{BTreeMap, HashSet},
    sync::LazyLock,
};

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Auth {
    #[default]
    #[serde(alias = "oauth")]
    ApiKey,
    None,
}

#[derive(Clone, Copy)]
pub enum Cloud {
    Aws,
    Google,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Provider {
    #[serde(skip)]
    pub id: String,
    /// Whether `models.yml` or an extension speaks of it.
    #[serde(skip)]
    pub configured: bool,
    #[serde(skip)]
    is_builtin: bool,
    name: Option<String>,
    pub base_url: Option<String>,
    pub api: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub api_key: Vec<String>,
    pub oauth: Option<Oauth>,
    pub auth: Auth,
    /// Send the key as a bearer token, whatever the wire's own habit.
    pub auth_header: bool,
    pub headers: BTreeMap<String, Value>,
    pub discovery: Option<Discovery>,
    compat: Fields,
    models: Vec<Fields>,
    model_overrides: BTreeMap<String, Fields>,
    transport: Option<String>,
    /// The variables that may hold its key.
    pub env: Vec<String>,
    base_url_env: Vec<String>,
    /// A variable with `name: value` pairs.
    headers_env: Option<String>,
    /// The header for the bearer token, where that is not `authorization`.
    pub key_header: Option<String>,
    /// Where users get a key.
    pub keys_at: Option<String>,
    /// The only client that its subscription's logins are for.
    pub own_client_only: Option<String>,
    /// The variables that may hold such a login.
    pub login_env: Vec<String>,
    /// Its credentials are often there for other reasons, so finding them does not mean that the user chose it.
    ambient: bool,
    /// Its name in the shared catalog.
    pub catalog: Option<String>,
    /// Users name its deployments themselves, so any id may be right.
    pub any_model: bool,
    /// A server on the user's own machine, which needs no key.
    pub local: bool,
    pub default_model: Option<String>,
    /// How the ids start of the built-in table's models that it serves.
    serves: Vec<String>,
    /// Further ids that it serves.
    also_serves: Vec<String>,
    /// Settings for the models whose ids hold a word.
    routes: BTreeMap<String, Fields>,
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(match Value::deserialize(deserializer)? {
        Value::Array(values) => values.into_iter().map(text).collect(),
        value => vec![text(value)],
    })
}

/// The built-in providers in order of preference. Each is parsed only when it is used.
pub fn builtin() -> &'static [(&'static str, &'static RawValue)] {
    static PROVIDERS: LazyLock<Vec<(&str, &RawValue)>> = LazyLock::new(|| {
        let by_name: BTreeMap<&str, &RawValue> =
            serde_json::from_str(include_str!("providers.json")).expect("the built-in providers are JSON");
        let mut providers: Vec<_> = by_name.into_iter().collect();
        providers.sort_by_key(|(_, definition)| definition.get().as_ptr());
        providers
    });
    &PROVIDERS
}

/// The `providers` of the user's `models.yml`, and that file's name.
pub fn read_user_file(config: &Config) -> Result<(Fields, String)> {
    for name in ["models.yml", "models.yaml", "models.json"] {
        let path = config.paths.agent.join(name);
        let Some(mut file) = yaml::read_mapping(&path)? else { continue };
        let name = path.display().to_string();
        return match file.shift_remove("providers") {
            Some(Value::Object(providers)) => Ok((providers, name)),
            None | Some(Value::Null) if file.is_empty() => Ok((Fields::new(), name)),
            _ => bail!("{name} must hold `providers:`, and under it one entry for each provider's name"),
        };
    }
    Ok(Default::default())
}

impl Provider {
    /// The built-in provider `id`, if there is one, under `custom`, if that is given.
    pub fn new(id: &str, custom: Option<&Value>, env: &Env) -> Result<Self> {
        let known = builtin().iter().find(|(name, _)| *name == id);
        let mut definition: Fields =
            known.map(|(_, text)| serde_json::from_str(text.get())).transpose()?.unwrap_or_default();
        // `when` holds changes that apply while a variable is on.
        for (_, changes) in
            fields(definition.shift_remove("when").unwrap_or_default()).into_iter().filter(|(name, _)| env.is_on(name))
        {
            merge(&mut definition, &fields(changes));
        }
        match custom {
            Some(Value::Object(custom)) => merge(&mut definition, custom),
            None | Some(Value::Null) => {}
            Some(_) => bail!("it must hold `key: value` lines"),
        }
        let mut provider: Self = serde_path_to_error::deserialize(Value::Object(definition))?;
        (provider.id, provider.configured, provider.is_builtin) = (id.to_owned(), custom.is_some(), known.is_some());
        let pairs = provider.headers_env.as_ref().and_then(|name| env.get(name)).unwrap_or_default().split([',', '\n']);
        for (name, value) in pairs.filter_map(|pair| pair.split_once(':')) {
            provider.headers.entry(name.trim().to_owned()).or_insert(value.trim().into());
        }
        provider.base_url = provider.base_url.map(|url| with_variables(&url, env));
        if custom.is_none_or(|custom| custom["baseUrl"].is_null())
            && let Some(url) = provider.base_url_env.iter().find_map(|name| env.get(name))
        {
            provider.base_url = Some(with_scheme(url, provider.base_url.as_deref().unwrap_or_default()));
        }
        if let Some(url) = provider.base_url.as_mut().filter(|url| provider.local && http::has_no_path(url)) {
            *url = http::join(url, "/v1");
        }
        for entry in provider.models.iter_mut() {
            if let Some(id @ Value::Number(_)) = entry.get_mut("id") {
                *id = id.to_string().into();
            }
            if id_of(entry).is_empty() {
                bail!("each of its `models` needs an `id`");
            }
        }
        if provider.discovery.is_some() && provider.base_url.is_none() {
            bail!("`discovery` needs a `baseUrl`");
        }
        Ok(provider)
    }

    pub fn has_own_models(&self) -> bool {
        !self.models.is_empty()
    }

    pub fn title(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.id)
    }

    pub fn api(&self) -> Option<Api> {
        serde_json::from_value(json!(self.api)).ok()
    }

    pub fn cloud(&self) -> Option<Cloud> {
        self.api()?.cloud()
    }

    pub fn is_keyless(&self) -> bool {
        self.auth == Auth::None
    }

    pub fn needs_key(&self) -> bool {
        !self.is_keyless() && !self.local
    }

    /// A local server that omp looks for by itself.
    pub fn is_unasked(&self) -> bool {
        self.local && !self.configured
    }

    /// Whether all that speaks for it is a credential that may be there for something else.
    pub fn is_usable_by_chance(&self, stored: &[Stored]) -> bool {
        self.ambient && !self.configured && stored.iter().all(|row| row.provider != self.id)
    }

    /// Whether the credential would work only if omp posed as the provider's own client.
    pub fn bars(&self, credential: &Credential) -> bool {
        self.own_client_only.is_some()
            && (credential.tokens().is_some() || credential.secret().starts_with("sk-ant-oat"))
    }

    pub fn why_barred(&self) -> String {
        format!(
            "Your {} subscription login works only for a client that poses as {}, which omp does not do; use an API key{}.",
            self.title(),
            self.own_client_only.as_deref().unwrap_or_default(),
            self.keys_at.as_ref().map(|place| format!(" from {place}")).unwrap_or_default(),
        )
    }

    /// Whether `id` is a dated or regional form of a model that is known, at a provider that may well serve it.
    pub fn may_serve(&self, id: &str) -> bool {
        let plain = table::plain_id(id);
        let is_its_kind =
            self.serves.iter().any(|start| plain.starts_with(start)) || self.serves.is_empty() && self.needs_key();
        self.is_builtin && plain != id && table::knows(id) && (self.any_model || is_its_kind)
    }

    /// The entries that are known without a look at the disk or the network.
    pub fn entries(&self) -> Vec<Fields> {
        let own: HashSet<_> = self.models.iter().map(id_of).collect();
        let served = table::ids(&self.serves).map(|id| id as &str).chain(self.also_serves.iter().map(String::as_str));
        let served = served.filter(|id| !own.contains(id)).map(|id| fields(json!({"id": id})));
        self.models.iter().cloned().chain(served).collect()
    }

    pub fn model(&self, entry: &Fields) -> Result<Model> {
        if let Some(transport) = &self.transport {
            bail!("`transport: {transport}` is not supported; point `baseUrl` and `api` at one of the gateway's wires");
        }
        let id = id_of(entry);
        let plain = table::plain_id(id);
        let mut layers = family::unknown(id);
        merge(&mut layers, &family::traits(&plain));
        merge(&mut layers, &table::facts(&plain).unwrap_or_default());
        if !self.needs_key() {
            layers.shift_remove("cost");
        }
        merge(&mut layers, &fields(json!({"compat": {"supportsServiceTier": !self.is_builtin}})));
        let own = json!({"api": self.api, "baseUrl": self.base_url, "headers": self.headers, "compat": self.compat});
        merge(&mut layers, &fields(own));
        for (_, route) in self.routes.iter().filter(|(word, _)| id.contains(*word)) {
            merge(&mut layers, route);
        }
        merge(&mut layers, entry);
        if let Some(overrides) = self.model_overrides.get(id) {
            merge(&mut layers, overrides);
        }
        layers.insert("provider".to_owned(), self.id.as_str().into());
        finish(layers).with_context(|| format!("the model `{id}` is not valid"))
    }
}

fn finish(mut layers: Fields) -> Result<Model> {
    if let Some(Value::Object(compat)) = layers.get_mut("compat")
        && let Some(Value::Object(changes)) = compat.shift_remove("whenThinking")
    {
        let mut when_thinking = compat.clone();
        merge(&mut when_thinking, &changes);
        compat.insert("whenThinking".to_owned(), when_thinking.into());
    }
    // YAML reads `X-Version: 2` as a number.
    for value in layers.get_mut("headers").and_then(Value::as_object_mut).into_iter().flat_map(Fields::values_mut) {
        if !value.is_string() {
            *value = value.to_string().into();
        }
    }
    let mut model: Model = serde_path_to_error::deserialize(Value::Object(layers))?;
    if model.context_window == 0 || model.max_tokens == 0 {
        bail!("`contextWindow` and `maxTokens` must be above 0");
    }
    model.base_url = model.base_url.trim().to_owned();
    model.compat.requires_alternating_roles |= model.api == Api::Bedrock;
    model.thinking.efforts.retain(|level| model.reasoning && *level != omp_core::ThinkingLevel::Off);
    Ok(model)
}

/// `OLLAMA_HOST` may be a bare host, with or without a port.
fn with_scheme(url: &str, usual: &str) -> String {
    let port = reqwest::Url::parse(usual).ok().and_then(|usual| usual.port());
    match port {
        _ if url.contains("://") => url.to_owned(),
        Some(port) if !url.contains(':') => format!("http://{url}:{port}"),
        Some(_) => format!("http://{url}"),
        None => format!("https://{url}"),
    }
}

/// Fills in each `{VARIABLE}` that is set.
fn with_variables(url: &str, env: &Env) -> String {
    let names = url.split('{').skip(1).filter_map(|rest| rest.split_once('}'));
    let set = names.filter_map(|(name, _)| Some((name, env.get(name)?)));
    set.fold(url.to_owned(), |url, (name, value)| url.replace(&format!("{{{name}}}"), value.trim()))
}
