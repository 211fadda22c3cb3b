//! What `/mcp` and `omp mcp` do.

use crate::{
    Mcp, Server, State, config_file,
    manager::{FILES, started},
};
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Parser;
use omp_agent::{Outcome, Session, SlashCommand};
use omp_core::Level;
use omp_discovery::{Discovered, Item, Kind, McpServer, Scope, Status, trust};
use serde_json::{Map, Value, json};
use std::{path::PathBuf, sync::Arc};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show every server, where it is defined and how it stands
    List,
    /// Add a server, by its URL or by the command that runs it
    Add(NewServer),
    /// Connect to a server and say what it offers
    Test { name: String },
    /// Switch a server on
    Enable { name: String },
    /// Switch a server off, whichever tool's file defines it
    Disable { name: String },
    /// Delete a server's entry from omp's own file
    Remove { name: String },
    /// Log in to a server with OAuth
    #[command(alias = "reauth")]
    Login { name: String },
    /// Forget a server's login
    #[command(alias = "unauth")]
    Logout { name: String },
    /// Read a server's entry again and start it afresh
    #[command(hide = true)]
    Reconnect { name: String },
    /// Read all entries again and start every server afresh
    #[command(hide = true)]
    Reload,
}

#[derive(clap::Args)]
pub struct NewServer {
    name: String,
    /// Whose mcp.json gets the entry
    #[arg(long, default_value = "user", value_parser = ["user", "project"])]
    scope: String,
    /// A variable for the command
    #[arg(short, long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A header for the URL
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// The URL speaks the older HTTP+SSE protocol
    #[arg(long)]
    sse: bool,
    /// A URL, or after `--` a command and its arguments
    #[arg(required = true)]
    target: Vec<String>,
}

fn table(pairs: &[String], separator: char) -> Result<Map<String, Value>> {
    let pair = |pair: &String| -> Result<(String, Value)> {
        let (name, value) = pair.split_once(separator).with_context(|| format!("Write it as NAME{separator}VALUE"))?;
        Ok((name.trim().to_owned(), json!(value.trim())))
    };
    pairs.iter().map(pair).collect()
}

impl NewServer {
    fn entry(&self) -> Result<Value> {
        let is_name = self.name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:".contains(c));
        ensure!(
            is_name && (1..=100).contains(&self.name.len()),
            "A name has 1 to 100 letters, digits, `_`, `-`, `.` and `:`"
        );
        let (first, args) = self.target.split_first().context("Give a URL or a command")?;
        let (mut entry, key, extra) = if first.starts_with("http://") || first.starts_with("https://") {
            ensure!(args.is_empty() && self.env.is_empty(), "A URL takes no arguments and no --env");
            (
                json!({ "type": if self.sse { "sse" } else { "http" }, "url": first }),
                "headers",
                table(&self.header, ':')?,
            )
        } else {
            ensure!(!self.sse && self.header.is_empty(), "A command takes no --header and no --sse");
            (json!({ "command": first, "args": args }), "env", table(&self.env, '=')?)
        };
        if !extra.is_empty() {
            entry[key] = Value::Object(extra);
        }
        Ok(entry)
    }
}

#[derive(Parser)]
#[command(name = "/mcp", no_binary_name = true)]
struct Typed {
    #[command(subcommand)]
    action: Option<Action>,
}

pub(crate) fn slash_command(mcp: Arc<Mcp>, options: omp_discovery::Options) -> SlashCommand {
    let hint = "[list|add|test|enable|disable|remove|login|logout|reconnect|reload] [name]";
    SlashCommand::new("mcp", hint, "Show and manage MCP servers", move |session, typed| {
        run(mcp.clone(), options.clone(), session, typed)
    })
}

async fn run(mcp: Arc<Mcp>, options: omp_discovery::Options, session: Arc<Session>, typed: String) -> Result<Outcome> {
    let action = match Typed::try_parse_from(shlex::split(&typed).context("A quote is not closed")?) {
        Ok(typed) => typed.action.unwrap_or(Action::List),
        Err(error) if error.use_stderr() => bail!("{}", error.to_string().trim_start_matches("error: ").trim_end()),
        Err(help) => return Outcome::output(format!("```\n{help}```")),
    };
    let tell = |text: &str| session.notify(Level::Info, text);
    let report = mcp.manage(action, &options, &tell).await?;
    Outcome::output(report)
}

/// The entries that the files hold for MCP servers.
struct Files {
    items: Vec<Item>,
    servers: Vec<McpServer>,
}

impl Files {
    fn item(&self, name: &str) -> Result<&Item> {
        let named = self.items.iter().filter(|item| item.name == name);
        let item = named.min_by_key(|item| matches!(item.status, Status::ShadowedBy(_)));
        item.with_context(|| format!("There is no MCP server `{name}`; `omp mcp list` shows them"))
    }

    fn active(&self, name: &str) -> Result<McpServer> {
        let item = self.item(name)?;
        let server = self.servers.iter().find(|server| server.name == name).cloned();
        server.ok_or_else(|| match &item.status {
            Status::Untrusted => anyhow!("`{name}` waits for the project to be trusted: run `omp trust`"),
            status => anyhow!("`{name}` is {status}"),
        })
    }
}

impl Mcp {
    /// Returns what to tell the user. `tell` shows what cannot wait for the end: the address of a login.
    pub async fn manage(
        self: &Arc<Self>,
        action: Action,
        options: &omp_discovery::Options,
        tell: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<String> {
        let (name, done) = match action {
            Action::List => return Ok(self.list(&self.files(options))),
            Action::Test { name } => return self.test(&name, options).await,
            Action::Reconnect { name } => {
                ensure!(
                    self.host.session.strong_count() > 0,
                    "Only a session has a connection: use `/mcp reconnect` in it"
                );
                self.definition(&name, options)?;
                (name, "Restarted".to_owned())
            }
            Action::Reload => {
                ensure!(
                    self.host.session.strong_count() > 0,
                    "Only a session has connections: use `/mcp reload` in it"
                );
                self.configure(FILES, &[]);
                self.configure(FILES, &self.files(options).servers);
                return Ok("The servers are starting afresh; `/mcp` shows how they stand.".to_owned());
            }
            Action::Add(new) => (new.name.clone(), self.add(&new)?),
            Action::Enable { name } => (name.clone(), self.switch(self.files(options).item(&name)?, true)?),
            Action::Disable { name } => (name.clone(), self.switch(self.files(options).item(&name)?, false)?),
            Action::Remove { name } => (name.clone(), self.remove(self.files(options).item(&name)?)?),
            Action::Login { name } => {
                // The running one knows which rights the server has asked for.
                let server = match self.server(&name) {
                    Some(server) => server,
                    None => Server::new(self.host.clone(), self.definition(&name, options)?),
                };
                let browse = |url: &str| {
                    tell(&format!("Log in at {url}"));
                    self.host.models.open_browser(url);
                };
                server.login(&browse).await?;
                (name, "Logged in".to_owned())
            }
            Action::Logout { name } => {
                let server = Server::new(self.host.clone(), self.definition(&name, options)?);
                server.account()?.forget().await?;
                (name, "Logged out".to_owned())
            }
        };
        let state = self.follow(&name, options).await;
        Ok(format!("{name}: {done}.{state}"))
    }

    fn files(&self, options: &omp_discovery::Options) -> Files {
        let found = Discovered::load(&self.host.config, options);
        let mut items: Vec<_> = found.inventory.into_iter().filter(|item| item.kind == Kind::Mcp).collect();
        let mut servers = found.mcp_servers;
        if trust::renewed_demand(&self.host.config).is_some() {
            let is_running =
                |new: &McpServer| self.server(&new.name).is_some_and(|old| old.definition.entry == new.entry);
            servers.retain(|server| server.origin.scope != Scope::Project || is_running(server));
            for item in &mut items {
                if item.status == Status::Active && !servers.iter().any(|server| server.name == item.name) {
                    item.status = Status::Untrusted;
                }
            }
        }
        Files { items, servers }
    }

    /// As the files have it now. A server that they do not name came from an editor or a flag.
    fn definition(&self, name: &str, options: &omp_discovery::Options) -> Result<McpServer> {
        let files = self.files(options);
        match self.server(name).filter(|_| files.item(name).is_err()) {
            Some(server) => Ok(server.definition.clone()),
            None => files.active(name),
        }
    }

    /// Brings the session in line with the server's entry, and says how the server then stands.
    async fn follow(self: &Arc<Self>, name: &str, options: &omp_discovery::Options) -> String {
        let files = self.files(options);
        let from_elsewhere =
            self.server(name).filter(|server| files.item(name).is_err() && server.definition.origin.source != "native");
        let definition = files.active(name).ok().or(from_elsewhere.map(|server| server.definition.clone()));
        if self.host.session.strong_count() > 0 {
            self.replace(name, definition);
        }
        if let Some(server) = self.server(name) {
            started(&server).await;
            return format!(" Now {}", server.status());
        }
        let is_untrusted = files.item(name).is_ok_and(|item| item.status == Status::Untrusted);
        if is_untrusted { " It starts once `omp trust` allows it." } else { "" }.to_owned()
    }

    fn list(&self, files: &Files) -> String {
        let (mut running, mut lines) = (self.status(), Vec::new());
        for item in &files.items {
            let at = running.iter().position(|status| status.name == item.name && item.status == Status::Active);
            let status = at.map_or_else(|| item.status.to_string(), |at| running.remove(at).to_string());
            lines.push(format!("- {}: {status} ({})", item.name, self.host.config.paths.shorten(&item.path)));
        }
        lines.extend(running.iter().map(|status| format!("- {}: {status}", status.name)));
        if lines.is_empty() {
            return "There are no MCP servers. Add one: `omp mcp add NAME URL`, or `omp mcp add NAME -- COMMAND`."
                .to_owned();
        }
        lines.join("\n")
    }

    async fn test(&self, name: &str, options: &omp_discovery::Options) -> Result<String> {
        let server = Server::new(self.host.clone(), self.definition(name, options)?);
        let state = server.load().await;
        server.disconnect().await;
        server.state.send_replace(state);
        let status = server.status();
        ensure!(status.state == State::Connected, "{name} {status}");
        let tools: Vec<_> = crate::tool::tools(&server).iter().map(|tool| format!("\n- `{}`", tool.name())).collect();
        Ok(format!("{name}: {status}{}", tools.concat()))
    }

    fn user_file(&self) -> PathBuf {
        self.host.config.paths.agent.join("mcp.json")
    }

    fn add(&self, new: &NewServer) -> Result<String> {
        let (config, entry) = (&self.host.config, new.entry()?);
        let path = if new.scope == "project" { config.cwd.join(".omp/mcp.json") } else { self.user_file() };
        config_file::edit(&path, |file| {
            let servers = file.object_value_or_create("mcpServers").context("`mcpServers` is not an object")?;
            ensure!(servers.get(&new.name).is_none(), "it has a server `{}` already", new.name);
            servers.append(&new.name, config_file::input(&entry));
            Ok(())
        })?;
        Ok(format!("Added to {}", config.paths.shorten(&path)))
    }

    /// The user's two lists reach a server in any file, and leave a project's files, and so its trust, as they are.
    fn switch(&self, item: &Item, on: bool) -> Result<String> {
        let force = on && item.status == Status::Disabled;
        config_file::edit(&self.user_file(), |file| {
            config_file::set_listed(file, "disabledServers", &item.name, !on)?;
            if force || !on {
                config_file::set_listed(file, "enabledServers", &item.name, on)?;
            }
            Ok(())
        })?;
        Ok(if on { "Enabled" } else { "Disabled" }.to_owned())
    }

    fn remove(&self, item: &Item) -> Result<String> {
        let (name, shown) = (&item.name, self.host.config.paths.shorten(&item.path));
        ensure!(item.source == "native", "`{name}` is defined in {shown}, which is not omp's own; disable it instead");
        config_file::edit(&item.path, |file| {
            let entry = file.object_value("mcpServers").and_then(|servers| servers.get(name));
            entry.with_context(|| format!("`mcpServers` has no `{name}`"))?.remove();
            Ok(())
        })?;
        Ok(format!("Removed from {shown}"))
    }
}
