use crate::settings::definition::settings;
use std::collections::BTreeMap;

settings! {
    TASK_IN_BACKGROUND: bool = "async.enabled", Boolean, "true", Anywhere, "Subagents work in the background, unless a call waits for them";
    TASK_MAX_CONCURRENCY: usize = "task.maxConcurrency", Number, "32", Trusted, "Subagents that work at once, at each depth; 0 is no limit";
    TASK_MAX_DEPTH: i64 = "task.maxRecursionDepth", Number, "2", Trusted, "How many levels of subagents there may be; 0 is none, -1 no limit";
    TASK_MAX_RUNTIME: u64 = "task.maxRuntimeMs", Number, "0", Trusted, "Milliseconds after which a subagent is stopped; 0 is no limit";
    TASK_REQUEST_BUDGET: u64 = "task.softRequestBudget", Number, "200", Trusted,
        "Requests after which a subagent is told to wrap up; half as many more stop it; 0 is no limit";
    TASK_DISABLED_AGENTS: Vec<String> = "task.disabledAgents", List, "[]", Trusted, "Agents that cannot be started";
    TASK_AGENT_MODELS: BTreeMap<String, String> = "task.agentModelOverrides", Record, "{}", Trusted, "The model of an agent, by the agent's name";
    TASK_ISOLATION: bool = "task.isolation.enabled", Boolean, "true", Anywhere, "Let a subagent work in its own copy of the repository";
    TASK_APPLY_PATCHES: bool = "task.isolation.apply", Boolean, "true", Trusted, "Merge an isolated subagent's changes, rather than only save the patch";
    GOAL_ENABLED: bool = "goal.enabled", Boolean, "true", Anywhere, "Let /goal keep the model working";
}
