//! MCP servers, in each tool's spelling.

use crate::{
    Item, Kind, Origin, Problem, Scope, Status,
    files::{self, scalar, strings},
    loader::Loader,
    sources::Place,
};
use omp_core::secrets::has_secret_name;
use omp_core::settings;
use serde_json::Value;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// `${VAR}` and `!command` values are as the file has them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transport {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String>, cwd: Option<String> },
    Http { url: String, headers: BTreeMap<String, String> },
    Sse { url: String, headers: BTreeMap<String, String> },
}

#[derive(Clone, Debug)]
pub struct McpServer {
    pub name: String,
    pub transport: Transport,
    /// Its values are final, as an editor's are: none names a variable or a command.
    pub is_literal: bool,
    /// For one request; 0 is no limit.
    pub timeout_ms: Option<u64>,
    /// The entry as it was written, for such fields as `oauth` and `auth`.
    pub entry: Value,
    /// The file that names it.
    pub path: PathBuf,
    pub origin: Origin,
}

impl McpServer {
    /// The keys that stand in the entry itself, as opposed to the variables and commands that would give one.
    fn written_secrets(&self) -> impl Iterator<Item = &str> {
        let (Transport::Stdio { env: values, .. }
        | Transport::Http { headers: values, .. }
        | Transport::Sse { headers: values, .. }) = &self.transport;
        let is_variable = |value: &str| value.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        let named = values.iter().filter(|(name, _)| has_secret_name(name)).map(|(_, value)| value.as_str());
        named.filter(move |value| !value.starts_with('!') && !value.contains("${") && !is_variable(value))
    }
}

fn is_enabled(entry: &Value) -> bool {
    entry["enabled"].as_bool() != Some(false) && entry["disabled"].as_bool() != Some(true)
}

/// The entries in a file, by name.
pub fn entries(place: &Place, cwd: &Path) -> anyhow::Result<Vec<(String, Value)>> {
    let data = files::read_data(&place.path)?;
    let for_this_folder = &data["projects"][&*cwd.to_string_lossy()]["mcpServers"];
    let mut tables = vec![for_this_folder, &data["mcpServers"], &data["mcp_servers"], &data["servers"]];
    tables.push(if place.origin.source == "opencode" { &data["mcp"] } else { &data["mcp"]["servers"] });
    // A plugin's file may be the bare table.
    if place.origin.plugin_root.is_some() && tables.iter().all(|table| table.is_null()) {
        tables.push(&data);
    }
    let entries = tables.into_iter().filter_map(Value::as_object).flatten().filter(|(_, entry)| entry.is_object());
    Ok(entries.map(|(name, entry)| (format!("{}{name}", place.prefix), entry.clone())).collect())
}

/// Fills in what only discovery knows, and turns other tools' ways to name a variable into `${VAR}`.
fn translate(place: &Place, value: &str) -> String {
    let mut value = value.replace("${env:", "${").replace("{env:", "${");
    if let Some(root) = &place.origin.plugin_root {
        let root = root.to_string_lossy();
        value = value.replace("${CLAUDE_PLUGIN_ROOT}", &root).replace("${OMP_PLUGIN_ROOT}", &root);
    }
    match &place.project_dir {
        Some(dir) => value.replace("${workspaceFolder}", &dir.to_string_lossy()),
        None => value,
    }
}

pub fn parse(place: &Place, name: &str, entry: &Value) -> Result<McpServer, String> {
    let text =
        |keys: &[&str]| keys.iter().find_map(|key| entry[*key].as_str()).map(|value| translate(place, value.trim()));
    let table = |keys: &[&str]| -> BTreeMap<String, String> {
        let pairs = keys.iter().filter_map(|key| entry[*key].as_object()).flatten();
        pairs.filter_map(|(name, value)| Some((name.clone(), translate(place, &scalar(value)?)))).collect()
    };
    let words = [strings(&entry["command"]), strings(&entry["args"])].concat();
    let mut words = words.iter().map(|word| translate(place, word));
    let command = words.next().filter(|command| !entry["command"].is_null() && !command.is_empty());
    let url = text(&["url", "httpUrl", "serverUrl"]);
    let mut headers = table(&["headers", "http_headers"]);
    headers.extend(table(&["env_http_headers"]).into_iter().map(|(header, name)| (header, format!("${{{name}}}"))));
    headers.extend(
        text(&["bearer_token_env_var"]).map(|name| ("Authorization".to_owned(), format!("Bearer ${{{name}}}"))),
    );
    let kind = text(&["type", "transport"]).unwrap_or_default().to_lowercase().replace(['-', '_'], "");
    let transport = match (kind.as_str(), command, url) {
        ("" | "stdio" | "local", Some(command), _) => Transport::Stdio {
            command,
            args: words.collect(),
            env: table(&["env", "environment"]),
            cwd: text(&["cwd"]),
        },
        ("sse", _, Some(url)) => Transport::Sse { url, headers },
        ("" | "remote", _, Some(url)) if url.ends_with("/sse") => Transport::Sse { url, headers },
        ("" | "http" | "streamablehttp" | "remote", _, Some(url)) => Transport::Http { url, headers },
        (_, None, None) | ("stdio" | "local" | "sse" | "http" | "streamablehttp" | "remote", ..) => {
            return Err(format!("the server `{name}` has no `command` (type stdio) or `url` (type http or sse)"));
        }
        _ => return Err(format!("the server `{name}` has the type `{kind}`, not stdio, http or sse")),
    };
    let in_seconds = entry["tool_timeout_sec"].as_f64().map(|seconds| (seconds * 1000.0) as u64);
    Ok(McpServer {
        name: name.to_owned(),
        transport,
        is_literal: false,
        timeout_ms: entry["timeout"].as_u64().or(in_seconds),
        entry: entry.clone(),
        path: place.path.clone(),
        origin: place.origin.clone(),
    })
}

impl Loader<'_> {
    /// Whether the user's own `mcp.json` has `name` in the given list.
    fn user_lists(&mut self, list: &str, name: &str) -> bool {
        let file = self.config.paths.agent.join("mcp.json");
        let switches = self.server_switches.get_or_insert_with(|| files::read_data(&file).unwrap_or_default());
        strings(&switches[list]).iter().any(|listed| listed == name)
    }

    pub fn load_servers(&mut self, place: &Place) {
        if place.origin.scope == Scope::Project && !self.config.settings.get(&settings::MCP_PROJECT_CONFIG) {
            return self.skip(place, &place.path, Status::filtered(settings::MCP_PROJECT_CONFIG.key()));
        }
        let entries = match entries(place, &self.config.cwd) {
            Ok(entries) => entries,
            Err(error) => return self.reject(place, Problem::unreadable(&place.path, &error)),
        };
        for (name, entry) in entries {
            let server = parse(place, &name, &entry);
            // Whether or not the server ever runs, a tool can show the file.
            server.iter().flat_map(McpServer::written_secrets).for_each(|secret| self.config.add_secret(secret));
            let mut item = Item::new(Kind::Mcp, &name, &place.path, &place.origin);
            let forced = self.user_lists("enabledServers", &name);
            if self.user_lists("disabledServers", &name) || !(forced || is_enabled(&entry)) {
                item.status = Status::Disabled;
            } else if let Err(what) = &server {
                item.status = Status::Invalid(what.clone());
                self.found.problems.push(Problem::new(&place.path, what.as_str(), "Complete the entry or remove it"));
            }
            if self.admit_by_name(place, item) {
                self.found.mcp_servers.extend(server.ok());
            }
        }
    }
}
