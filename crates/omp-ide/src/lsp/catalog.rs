//! The known language servers, and which of them serve a file.

use crate::definitions::{self, Definitions, Programs, has_type};
use anyhow::{Result, bail};
use omp_core::{Config, Workspace};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Server {
    pub name: String,
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    pub file_types: Vec<String>,
    #[serde(default)]
    pub root_markers: Vec<String>,
    language_id: Option<String>,
    #[serde(default)]
    pub init_options: Value,
    #[serde(default)]
    pub settings: Value,
    #[serde(default)]
    pub is_linter: bool,
    /// It runs nothing of the project's: no build script, plugin or compiler.
    #[serde(default)]
    pub is_inert: bool,
    /// It publishes diagnostics for a clean file too, so its silence means that it is still at work.
    #[serde(default)]
    pub always_publishes: bool,
    /// What it publishes is final only once the work that it announces right afterwards has ended.
    #[serde(default)]
    pub publishes_early: bool,
    #[serde(default)]
    pub install: String,
}

impl Server {
    pub fn language_of(&self, path: &Path) -> String {
        let ending = path.extension().or(path.file_name()).unwrap_or_default().to_string_lossy().to_lowercase();
        let known = match ending.as_str() {
            "rs" => "rust",
            "py" | "pyi" => "python",
            "ts" | "mts" | "cts" => "typescript",
            "tsx" => "typescriptreact",
            "js" | "mjs" | "cjs" => "javascript",
            "jsx" => "javascriptreact",
            "h" | "cc" | "cxx" | "hh" | "hpp" | "hxx" => "cpp",
            "m" => "objective-c",
            "mm" => "objective-cpp",
            "kt" | "kts" => "kotlin",
            "cs" => "csharp",
            "rb" | "rake" => "ruby",
            "hs" => "haskell",
            "ml" | "mli" => "ocaml",
            "ex" | "exs" => "elixir",
            "sh" | "bash" => "shellscript",
            "tf" => "terraform",
            "yml" => "yaml",
            "md" => "markdown",
            other => other,
        };
        self.language_id.as_deref().unwrap_or(known).to_owned()
    }

    /// Whether `folder` is the root of a project of its kind. With no markers, any folder is.
    pub fn is_root(&self, folder: &Path) -> bool {
        let has = |marker: &String| match marker.strip_prefix('*') {
            Some(ending) => {
                let mut entries = folder.read_dir().into_iter().flatten().flatten();
                entries.any(|entry| entry.file_name().to_string_lossy().ends_with(ending))
            }
            None => folder.join(marker).exists(),
        };
        self.root_markers.is_empty() || self.root_markers.iter().any(has)
    }

    pub fn missing(&self) -> String {
        let advice = if self.install.is_empty() { String::new() } else { format!(" ({})", self.install) };
        format!("{}: `{}` is not installed{advice}", self.name, self.command)
    }
}

/// A server, and the folder to run it for.
pub struct Choice {
    pub server: Arc<Server>,
    pub root: PathBuf,
}

pub struct Catalog {
    pub servers: Vec<Arc<Server>>,
    pub problems: Vec<String>,
}

fn built_in(row: &str) -> Option<Value> {
    let columns: Vec<&str> = row.split('|').map(str::trim).collect();
    let [name, command, types, markers, traits, install] = <[&str; 6]>::try_from(columns).ok()?;
    let words = |column: &str| column.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let (command, args) = command.split_once(' ').unwrap_or((command, ""));
    let mut server = json!({
        "name": name, "command": command, "args": words(args), "fileTypes": words(types), "rootMarkers": words(markers),
        "isLinter": traits.contains("linter"), "isInert": traits.contains("inert"),
        "alwaysPublishes": traits.contains("publishes"), "publishesEarly": traits.contains("early"), "install": install,
    });
    if name == "typescript-language-server" {
        // Its second, syntax-only server would answer from one file alone while the project loads.
        server["initOptions"] = json!({"tsserver": {"useSyntaxServer": "never"}});
    }
    Some(server)
}

impl Catalog {
    pub fn load(config: &Config) -> Self {
        let rows = include_str!("servers.txt").lines().filter(|row| !row.starts_with('#'));
        let Definitions { entries, problems } =
            definitions::load(config, "lsp", "servers", rows.filter_map(built_in).collect());
        Self { servers: entries, problems }
    }

    fn handling(&self, path: &Path) -> Vec<&Arc<Server>> {
        self.servers.iter().filter(|server| has_type(path, &server.file_types)).collect()
    }

    /// The installed servers whose markers lie around `path`: at most one that is no linter, first.
    pub fn marked(&self, path: &Path, workspace: &Workspace) -> Vec<Choice> {
        let servers = self.handling(path);
        if servers.is_empty() {
            return Vec::new();
        }
        let roots = workspace.roots();
        // A library's file belongs to the server of the project that uses it.
        let (top, inner) = match roots.iter().find(|root| path.starts_with(root)) {
            Some(top) => (top, path.parent().unwrap_or(path)),
            None => (&roots[0], roots[0].as_path()),
        };
        let folders: Vec<&Path> = inner.ancestors().take_while(|folder| folder.starts_with(top)).collect();
        let choose = |server: &Arc<Server>| {
            // The outermost, so that the packages of one repository share a server.
            let root = folders.iter().rev().find(|folder| server.is_root(folder))?;
            Programs::new(&workspace.config, root).find(&server.command)?;
            Some(Choice { server: server.clone(), root: root.to_path_buf() })
        };
        let main = servers.iter().copied().filter(|server| !server.is_linter).find_map(choose);
        main.into_iter().chain(servers.iter().copied().filter(|server| server.is_linter).filter_map(choose)).collect()
    }

    /// [`Catalog::marked`] for a question that was asked outright, where a file outside any project is served too.
    /// The list is never empty.
    pub fn asked(&self, path: &Path, workspace: &Workspace) -> Result<Vec<Choice>> {
        let mut choices = self.marked(path, workspace);
        let servers: Vec<_> = self.handling(path).into_iter().filter(|server| !server.is_linter).collect();
        if choices.first().is_none_or(|first| first.server.is_linter) {
            let root = workspace.roots().swap_remove(0);
            let programs = Programs::new(&workspace.config, &root);
            if let Some(server) = servers.iter().copied().find(|server| programs.find(&server.command).is_some()) {
                choices.insert(0, Choice { server: server.clone(), root: root.clone() });
            }
        }
        if choices.is_empty() {
            let mut reasons: Vec<_> = servers.iter().map(|server| server.missing()).collect();
            reasons.extend(self.problems.iter().cloned());
            reasons.push("Install one or define it in ~/.omp/agent/lsp.json, then use action=reload.".to_owned());
            if !workspace.config.trusted {
                reasons.push("The project's own lsp.json and programs do not count, as it is not trusted.".to_owned());
            }
            bail!("No language server serves {}.\n{}", workspace.display(path), reasons.join("\n"));
        }
        Ok(choices)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_row_of_the_table_is_a_server() {
        for row in include_str!("servers.txt").lines().filter(|row| !row.starts_with('#')) {
            let server: super::Server = serde_json::from_value(super::built_in(row).expect(row)).expect(row);
            assert!(!server.file_types.is_empty() && !server.root_markers.is_empty(), "{row}");
        }
    }
}
