//! Definitions of subagents.

use crate::{
    Item, Kind, MAIN_AGENT, Origin, Problem,
    frontmatter::Document,
    loader::{Loader, Page},
    sources::Place,
};
use anyhow::{Context, Result, ensure};
use omp_core::text::estimate_tokens;
use serde_json::Value;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct AgentDefinition {
    pub name: String,
    pub description: String,
    pub system_prompt: String,
    /// `None` is every tool.
    pub tools: Option<Vec<String>>,
    pub denied_tools: Vec<String>,
    /// The agents that it may start; `*` is any.
    pub spawns: Vec<String>,
    /// Selectors to try in order; none means the parent's model.
    pub models: Vec<String>,
    pub thinking: Option<String>,
    /// The schema of its result.
    pub output: Option<Value>,
    /// Whether the parent always waits for it.
    pub blocking: bool,
    pub autoload_skills: Vec<String>,
    pub path: PathBuf,
    pub origin: Origin,
}

impl AgentDefinition {
    /// Reads the text of a definition. `name` counts unless the text gives one.
    pub fn parse(name: &str, path: &Path, text: &str, origin: Origin) -> Result<Self> {
        let document = Document::parse(text);
        let name = document.text("name").unwrap_or_else(|| name.to_owned());
        ensure!(![MAIN_AGENT, "sub"].contains(&name.to_lowercase().as_str()), "the name `{name}` is reserved");
        let names = |key: &str| -> Vec<String> { document.list(key).iter().map(|name| tool_name(name)).collect() };
        let mut tools =
            document.text("tools").map(|_| names("tools")).filter(|tools| tools.iter().all(|tool| tool != "*"));
        let mut denied_tools = names("disallowedTools");
        // OpenCode's form: a switch for each tool.
        if document.text("tools").is_some_and(|text| text.contains(": "))
            && let Ok(Value::Object(switches)) = document.value("tools")
        {
            tools = None;
            denied_tools
                .extend(switches.iter().filter(|(_, on)| on.as_bool() == Some(false)).map(|(name, _)| tool_name(name)));
        }
        let mut spawns = document.list("spawns");
        if document.text("spawns").is_none() && tools.iter().flatten().any(|tool| tool == "task") {
            spawns.push("*".to_owned());
        }
        Ok(Self {
            name,
            description: document.text("description").context("the agent has no `description` in its frontmatter")?,
            system_prompt: document.body.to_owned(),
            tools,
            denied_tools,
            spawns,
            models: document.list("model").into_iter().filter(|model| model != "inherit").collect(),
            thinking: document.text("thinkingLevel").or_else(|| document.text("thinking")),
            output: Some(document.value("output")?).filter(|schema| !schema.is_null()),
            blocking: document.flag("blocking"),
            autoload_skills: document.list("autoloadSkills"),
            path: path.to_owned(),
            origin,
        })
    }
}

/// omp's name for a tool that may be spelled as Claude Code does.
fn tool_name(name: &str) -> String {
    match name {
        "MultiEdit" => "edit".to_owned(),
        "TodoWrite" => "todo".to_owned(),
        "WebSearch" => "web_search".to_owned(),
        "Read" | "Write" | "Edit" | "Bash" | "Grep" | "Glob" | "Task" => name.to_lowercase(),
        _ => name.to_owned(),
    }
}

impl Loader<'_> {
    pub fn load_agents(&mut self, place: &Place) {
        for Page { name, path, text } in self.pages(place, &[".agent.md", ".md"]) {
            match AgentDefinition::parse(&name, &path, &text, place.origin.clone()) {
                Ok(agent) => {
                    let mut item = Item::new(Kind::Agent, &agent.name, &path, &place.origin);
                    (item.description, item.tokens) = (agent.description.clone(), estimate_tokens(&agent.description));
                    if self.admit_by_name(place, item) {
                        self.found.agents.push(agent);
                    }
                }
                Err(_) if name.eq_ignore_ascii_case("readme") => {}
                Err(error) => self.reject(place, Problem::unreadable(&path, &error)),
            }
        }
    }
}
