//! Where secrets are learnt at start: variables, `.env` files and `secrets.yml`.

use super::{MIN_LENGTH, Secrets, Treatment, Vault};
use crate::{env, fs, paths::Paths, yaml};
use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::Deserialize;
use std::path::Path;

const DOTENV_FILES: [&str; 7] =
    [".env", ".env.local", ".env.development", ".env.test", ".env.staging", ".env.production", ".envrc"];

#[derive(Deserialize)]
struct Listed {
    #[serde(rename = "type")]
    kind: String,
    content: String,
    mode: Option<String>,
    replacement: Option<String>,
    #[serde(default)]
    flags: String,
}

/// Whether a variable or a header of this name is likely to hold a secret.
pub fn has_secret_name(name: &str) -> bool {
    const WORDS: &str = "KEY APIKEY SECRET TOKEN PASSWORD PASSWD PASS PGPASSWORD CREDENTIAL AUTH AUTHORIZATION";
    /// Last words by which a name says something about a secret, and does not hold one.
    const ABOUT: &str = "PATH FILE DIR URL URI SOCK NAME HOST ID PROVIDER DOMAIN ENDPOINT ISSUER AUDIENCE TYPE MODE METHOD \
        ALGORITHM PREFIX TTL EXPIRY EXPIRES LIFETIME TIMEOUT SECONDS MS LENGTH LIMIT REGION VERSION ENABLED";
    let name = name.to_ascii_uppercase().replace("_EXPIRES_IN", "_EXPIRES");
    let words: Vec<_> = name.split(['_', '-']).collect();
    WORDS.split(' ').any(|word| words.contains(&word)) && !ABOUT.split(' ').any(|word| words.last() == Some(&word))
}

/// False for values that would mask ordinary text: short ones, paths, and plain words such as `postgres` or `test-key`.
pub(super) fn could_be_secret(value: &str) -> bool {
    let is_words = value.len() < 12 && value.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_ ".contains(&byte));
    value.len() >= MIN_LENGTH && !is_words && !(value.starts_with('/') && Path::new(value).exists())
}

/// The secret values of a `.env` file as they are written, which is how a tool would show them.
pub(super) fn dotenv_secrets<'a>(path: &Path, text: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_sample = ["example", "sample", "template", "dist"].iter().any(|ending| name.ends_with(ending));
    let is_dotenv = (name.starts_with(".env") || name.ends_with(".env")) && !is_sample;
    let assignments = if is_dotenv { text } else { "" }.lines().filter_map(|line| line.split_once('='));
    let secret = assignments.filter(|(name, _)| name.split_whitespace().last().is_some_and(has_secret_name));
    let values = secret.map(|(_, value)| value.split(" #").next().unwrap_or(value).trim().trim_matches(['"', '\'']));
    values.filter(|value| could_be_secret(value) && !value.starts_with('$'))
}

impl Secrets {
    pub fn collect(paths: &Paths, env: &env::Env, cwd: &Path) -> Result<Self> {
        let mut vault = Vault { key_file: paths.data.join("mask.key"), ..Vault::default() };
        // An untrusted project's `.env` sets nothing, but its keys are secret all the same.
        let folders = [Some(cwd), fs::repository_root(cwd).filter(|root| *root != cwd)].into_iter().flatten();
        let files = folders.flat_map(|folder| DOTENV_FILES.map(|name| folder.join(name)));
        let mut project = Vec::new();
        for file in files {
            let Ok(Some(text)) = fs::read_text(&file) else { continue };
            dotenv_secrets(&file, &text).for_each(|secret| vault.add(secret));
            project.extend(env::read_dotenv(&file).0);
        }
        let variables = env.all().chain(project.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        for (_, value) in variables.filter(|(name, value)| has_secret_name(name) && could_be_secret(value.trim())) {
            vault.add(value.trim());
        }
        let project_dirs = crate::config::project_dirs(paths, cwd).into_iter().map(|dir| dir.join(".omp"));
        for file in project_dirs.chain([paths.agent.clone()]).map(|dir| dir.join("secrets.yml")) {
            if let Some(text) = fs::read_text(&file)? {
                // Going on without the list would leak what it names.
                add_listed(&mut vault, &text).with_context(|| format!("{} is not valid", file.display()))?;
            }
        }
        Ok(Self(Some(Mutex::new(vault))))
    }
}

fn add_listed(vault: &mut Vault, text: &str) -> Result<()> {
    let entries: Option<Vec<serde_json::Value>> =
        serde_json::from_value(yaml::parse(text)?).ok().context("it must be a list")?;
    for (index, entry) in entries.into_iter().flatten().enumerate() {
        // The cause is left out of the message, since it would quote the secret.
        let invalid = || format!("entry {} needs `type: plain` or `type: regex`, and a quoted `content`", index + 1);
        let entry: Listed = serde_json::from_value(entry).ok().with_context(invalid)?;
        let treatment = match entry.mode.is_some_and(|mode| mode.trim().eq_ignore_ascii_case("replace")) {
            true => Treatment::Replace(entry.replacement.unwrap_or_else(|| "********".to_owned())),
            false => Treatment::Placeholder,
        };
        match entry.kind.trim().to_ascii_lowercase().as_str() {
            "plain" => {
                if let Treatment::Replace(stand_in) = treatment {
                    vault.replacements.insert(entry.content.clone(), stand_in);
                }
                vault.add(&entry.content);
            }
            "regex" => {
                let literal = entry.content.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
                let (source, flags) = literal.unwrap_or((&entry.content, ""));
                let pattern = regress::Regex::with_flags(source, format!("{flags}{}", entry.flags).as_str());
                vault
                    .patterns
                    .push((pattern.with_context(|| format!("entry {} is not a regex", index + 1))?, treatment));
            }
            _ => anyhow::bail!(invalid()),
        }
    }
    Ok(())
}
