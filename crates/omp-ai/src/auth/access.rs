//! How a credential goes on a request, and where that request goes.

use super::{Credential, Source, aws, credential::chatgpt_account, google};
use crate::{
    Api, Model, Models,
    catalog::{Cloud, Provider},
    http,
    wire::Target,
};
use anyhow::{Context, Result, bail};
use omp_core::{process, program};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use std::time::Duration;

/// What one attempt uses. It is filled in step by step, so that a failure still tells which source was at fault.
#[derive(Default)]
pub struct Access {
    pub source: Option<Source>,
    pub credential: Option<Credential>,
    pub headers: HeaderMap,
    pub target: Target,
    pub signer: Option<aws::Signer>,
}

impl Access {
    /// What to tell a user whose key was refused.
    pub fn advice(&self, provider: &str) -> String {
        let is_name =
            |value: &str| value.contains('_') && value.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
        match (&self.source, &self.credential) {
            (Some(Source::Configured(_, value)), Some(sent)) if is_name(value) && sent.secret() == value => {
                " (the variable that apiKey names is not set, so its name was sent as the key)".to_owned()
            }
            (Some(Source::Stored(_)), Some(_)) => {
                format!(" (with the stored credential; `omp logout {provider}` removes it)")
            }
            (Some(source), Some(_)) => format!(" (with the key from {})", source.name()),
            _ => String::new(),
        }
    }
}

impl Models {
    /// Finds the credential, headers and address for a request to `model`.
    pub(crate) async fn authorize(&self, model: &Model, access: &mut Access) -> Result<()> {
        let provider = self.enabled_provider(&model.provider)?;
        access.target = Target { base_url: model.base_url.clone(), model_id: model.id.clone() };
        self.add_key(&provider, model.api, access).await?;
        let cloud = if model.compat.on_vertex { Some(Cloud::Google) } else { model.api.cloud() };
        let needs_identity = access.credential.is_none() && provider.needs_key();
        match cloud {
            Some(Cloud::Aws) => self.authorize_aws(access, needs_identity).await?,
            Some(Cloud::Google) => self.authorize_google(&provider.id, access, needs_identity).await?,
            None if needs_identity => return Err(self.no_credentials(&provider).await),
            None => self.address(model, access)?,
        }
        if let Some((_, rest)) = access.target.base_url.split_once('{') {
            bail!(
                "set {}, or give {} a `baseUrl` in models.yml",
                rest.split('}').next().unwrap_or_default(),
                provider.id
            );
        }
        self.add_headers(model.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect(), access)
            .await
    }

    /// The headers for asking the provider's server for its models.
    pub(crate) async fn listing_headers(&self, provider: &Provider, api: Api) -> Result<HeaderMap> {
        let mut access = Access::default();
        self.add_key(provider, api, &mut access).await?;
        self.add_headers(
            provider.headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))).collect(),
            &mut access,
        )
        .await?;
        Ok(access.headers)
    }

    async fn add_key(&self, provider: &Provider, api: Api, access: &mut Access) -> Result<()> {
        access.source = self.sources(provider).await?.into_iter().next();
        let Some(source) = &access.source else { return Ok(()) };
        let credential = self.credential(source).await?;
        if provider.bars(&credential) {
            bail!(provider.why_barred());
        }
        if matches!(source, Source::Stored(_) | Source::Variable(_))
            && let Some(why) = self.barred_login(provider).await
            && self.keyring.warned.lock().insert(provider.id.clone())
        {
            self.config.warn(format!("{why} Requests go on the key from {}.", source.name()));
        }
        let (key, bearer) = (credential.secret(), format!("Bearer {}", credential.secret()));
        let (name, value) = match api {
            _ if provider.auth_header || credential.tokens().is_some() => ("authorization", &bearer[..]),
            Api::Anthropic if provider.cloud().is_none() => ("x-api-key", key),
            Api::Gemini | Api::Vertex => ("x-goog-api-key", key),
            Api::Azure => ("api-key", key),
            _ => (provider.key_header.as_deref().unwrap_or("authorization"), &bearer[..]),
        };
        set_header(&mut access.headers, name, value)?;
        access.credential = Some(credential);
        Ok(())
    }

    async fn add_headers(&self, configured: Vec<(&str, &str)>, access: &mut Access) -> Result<()> {
        for (name, value) in configured {
            let value = self.config.env.resolve(value).await?;
            http::set_configured_header(&self.config, &mut access.headers, name, &value)?;
        }
        Ok(())
    }

    /// The parts of an address that come from a login or the environment.
    fn address(&self, model: &Model, access: &mut Access) -> Result<()> {
        let Access { credential, target, headers, .. } = access;
        let detail = |name| credential.as_ref()?.tokens()?.detail(name);
        if model.api == Api::Codex {
            let in_token = credential.as_ref().and_then(|credential| chatgpt_account(credential.secret()));
            if let Some(account) = in_token.as_deref().or(detail("accountId")) {
                set_header(headers, "chatgpt-account-id", account)?;
            }
        }
        if model.api == Api::Azure {
            let deployments = self.config.env.get("AZURE_OPENAI_DEPLOYMENT_NAME_MAP").unwrap_or_default().split(',');
            if let Some((_, deployment)) =
                deployments.filter_map(|pair| pair.split_once('=')).find(|(id, _)| id.trim() == model.id)
            {
                target.model_id = deployment.trim().to_owned();
            }
            if http::has_no_path(&target.base_url) {
                target.base_url = http::join(&target.base_url, "/openai/v1");
            }
            if !target.base_url.contains("api-version=") {
                let version = self.config.env.get("AZURE_OPENAI_API_VERSION").unwrap_or("v1");
                target.base_url = http::join(&target.base_url, &format!("?api-version={}", http::escape(version)));
            }
        }
        if model.compat.on_copilot && target.base_url == "https://api.githubcopilot.com" {
            let enterprise = detail("enterpriseUrl")
                .map(|host| format!("https://copilot-api.{}", host.trim_start_matches("https://")));
            target.base_url =
                detail("apiEndpoint").map(str::to_owned).or(enterprise).unwrap_or(target.base_url.clone());
        }
        Ok(())
    }

    /// What a cloud's own program prints. It gets the variables that start with `prefix`, from `.env` files too.
    pub(super) async fn ask_program(&self, program: &str, args: &[&str], prefix: &str) -> Result<String> {
        let env = &self.config.env;
        let path =
            process::which(program, env.real("PATH")).with_context(|| format!("`{program}` is not installed"))?;
        let mut command = std::process::Command::new(path);
        command.args(args).envs(
            env.all().filter(|(name, _)| name.starts_with(prefix)).filter_map(|(name, _)| Some((name, env.get(name)?))),
        );
        program::answer(command, Duration::from_secs(60)).await
    }

    /// Whether the environment names an identity for the provider's cloud.
    pub(super) fn has_cloud_identity(&self, provider: &Provider) -> bool {
        match provider.cloud() {
            Some(Cloud::Aws) => aws::is_set_up(&self.config.env),
            Some(Cloud::Google) => google::is_set_up(&self.config),
            None => false,
        }
    }
}

pub fn set_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let header = HeaderName::try_from(name.trim()).with_context(|| format!("`{name}` is not a header's name"))?;
    let value = HeaderValue::try_from(value.trim())
        .with_context(|| format!("the value for the header `{name}` holds a line break or a control character"))?;
    headers.insert(header, value);
    Ok(())
}
