//! The kinds of subagent: the user's own, and those that come with omp.

use anyhow::{Result, bail};
use omp_agent::Session;
use omp_core::settings::TASK_DISABLED_AGENTS;
use omp_discovery::{AgentDefinition, Origin, Scope};
use std::path::Path;

pub(crate) const DEFAULT_AGENT: &str = "task";
pub(crate) const BUNDLED_SOURCE: &str = "bundled";

/// The name and text of each definition that comes with omp.
pub const BUNDLED: [(&str, &str); 6] = [
    (DEFAULT_AGENT, include_str!("../agents/task.md")),
    ("scout", include_str!("../agents/scout.md")),
    ("plan", include_str!("../agents/plan.md")),
    ("reviewer", include_str!("../agents/reviewer.md")),
    ("security-reviewer", include_str!("../agents/security-reviewer.md")),
    ("sonic", include_str!("../agents/sonic.md")),
];

/// The user's definitions, and then the bundled ones that they do not replace.
pub(crate) fn available(own: &[AgentDefinition], session: &Session) -> Vec<AgentDefinition> {
    let origin = Origin { source: BUNDLED_SOURCE, scope: Scope::User, plugin_root: None };
    let bundled = BUNDLED.iter().filter(|(name, _)| own.iter().all(|agent| agent.name != *name));
    let bundled = bundled.map(|(name, text)| {
        AgentDefinition::parse(name, Path::new(name), text, origin.clone()).expect("bundled definitions are valid")
    });
    let disabled = session.config().settings.get(&TASK_DISABLED_AGENTS);
    own.iter().cloned().chain(bundled).filter(|agent| !disabled.contains(&agent.name)).collect()
}

pub(crate) fn find(agents: &[AgentDefinition], name: &str) -> Result<AgentDefinition> {
    match agents.iter().find(|agent| agent.name.eq_ignore_ascii_case(name)) {
        Some(agent) => Ok(agent.clone()),
        None => bail!(
            "There is no agent `{name}` here. The agents are: {}.",
            agents.iter().map(|agent| agent.name.as_str()).collect::<Vec<_>>().join(", ")
        ),
    }
}

/// Where the agent called `name` is defined, in the words of the RPC protocol.
pub(crate) fn source(agents: &[AgentDefinition], name: &str) -> &'static str {
    match find(agents, name).map(|agent| agent.origin) {
        Ok(Origin { source: BUNDLED_SOURCE, .. }) => BUNDLED_SOURCE,
        Ok(Origin { scope: Scope::Project, .. }) => "project",
        _ => "user",
    }
}
