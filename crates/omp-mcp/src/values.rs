//! `${VAR}`, variable names and `!command` in a server's entry.

use anyhow::{Context, Result};
use omp_ai::http::{self, reqwest::header::HeaderMap};
use omp_core::Config;
use omp_discovery::McpServer;
use std::collections::BTreeMap;

/// Gives the values of one server's entry.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub config: &'a Config,
    is_literal: bool,
}

impl<'a> Values<'a> {
    pub fn of(config: &'a Config, server: &McpServer) -> Self {
        Self { config, is_literal: server.is_literal }
    }

    /// Fills in `${VAR}` and `${VAR:-default}`. An unset variable without a default stays as written.
    pub fn expand(self, mut text: &str) -> String {
        let mut expanded = String::new();
        while !self.is_literal
            && let Some((before, rest)) = text.split_once("${")
            && let Some((inside, after)) = rest.split_once('}')
        {
            let (name, default) =
                inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
            let written = &text[before.len()..text.len() - after.len()];
            expanded.extend([before, self.config.env.get(name).or(default).unwrap_or(written)]);
            text = after;
        }
        expanded + text
    }

    /// A value of `env`, `headers` or `oauth`. What a variable holds is never run as a command, and a command's output
    /// counts as a secret.
    pub async fn resolve(self, value: &str) -> Result<String> {
        if self.is_literal || (value.contains("${") && !value.starts_with('!')) {
            return Ok(self.expand(value));
        }
        let resolved = self.config.env.resolve(value).await?;
        if value.starts_with('!') {
            self.config.add_secret(&resolved);
        }
        Ok(resolved)
    }

    pub async fn headers(self, written: &BTreeMap<String, String>) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        for (name, value) in written {
            let value = self.resolve(value).await.with_context(|| format!("the header `{name}` has no value"))?;
            http::set_configured_header(self.config, &mut headers, name, &value)?;
        }
        Ok(headers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn variables_are_filled_in_once_and_never_run() {
        let home = tempfile::tempdir().unwrap();
        let config = Config::isolated(home.path(), home.path(), &[("A", "${B}"), ("B", "!echo ran")]).unwrap();
        let values = Values { config: &config, is_literal: false };
        assert_eq!(values.expand("é${A}-${C:-x}-${C}-${open"), "é${B}-x-${C}-${open");
        assert_eq!(values.resolve("${B}").await.unwrap(), "!echo ran");
        assert_eq!(values.resolve("A").await.unwrap(), "${B}");
    }
}
