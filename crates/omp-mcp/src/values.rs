//! `${VAR}`, variable names and `!command` in a server's entry.

use anyhow::{Context, Result};
use omp_ai::http::reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use omp_core::{Config, env::Env};
use std::collections::BTreeMap;

/// Fills in `${VAR}` and `${VAR:-default}`. An unset variable without a default stays as written.
pub fn expand(env: &Env, mut text: &str) -> String {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
    {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let written = &text[before.len()..text.len() - after.len()];
        expanded.extend([before, env.get(name).or(default).unwrap_or(written)]);
        text = after;
    }
    expanded + text
}

/// A value of `env`, `headers` or `oauth`. What a variable holds is never run as a command.
pub async fn resolve(env: &Env, value: &str) -> Result<String> {
    if value.contains("${") && !value.starts_with('!') { Ok(expand(env, value)) } else { env.resolve(value).await }
}

pub async fn headers(config: &Config, written: &BTreeMap<String, String>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in written {
        let value = resolve(&config.env, value).await.with_context(|| format!("the header `{name}` has no value"))?;
        config.secrets.add(&value);
        let header = HeaderName::try_from(name.trim()).with_context(|| format!("`{name}` is not a header's name"))?;
        let value = HeaderValue::try_from(value.trim())
            .with_context(|| format!("the header `{name}` holds a line break or a control character"))?;
        headers.insert(header, value);
    }
    Ok(headers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn variables_are_filled_in_once_and_never_run() {
        let env =
            Env::new([("A", "${B}"), ("B", "!echo ran")].map(|(name, value)| (name.to_owned(), value.to_owned())));
        assert_eq!(expand(&env, "é${A}-${C:-x}-${C}-${open"), "é${B}-x-${C}-${open");
        assert_eq!(resolve(&env, "${B}").await.unwrap(), "!echo ran");
        assert_eq!(resolve(&env, "A").await.unwrap(), "${B}");
    }
}
