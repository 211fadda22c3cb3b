//! The part of `--help` that lists variables and tools.

pub const EXIT_CODES: &str = "0 done, 1 failed, 2 wrong usage, 124 out of time, 128+N stopped by signal N";

pub const VARIABLES: &[(&str, &str)] = &[
    (
        "ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, …",
        "A provider's key is enough to start; `omp models` lists the rest",
    ),
    ("PI_SMOL_MODEL, PI_SLOW_MODEL, PI_PLAN_MODEL", "The model of that role"),
    ("OMP_PROFILE", "As --profile"),
    ("PI_CODING_AGENT_DIR", "The agent folder, in place of ~/.omp/agent"),
    ("PI_CODING_AGENT_SESSION_DIR", "As --session-dir"),
    ("PI_CONFIG_FILES", "As --config, separated by colons"),
    ("OMP_TRUST_PROJECT", "As --trust"),
    ("PI_NO_PTY", "As --no-pty"),
    ("NO_COLOR", "Draw without colours"),
];

/// A line for each tool that a session in this folder has; none if no session can be opened.
fn tools() -> String {
    let agent = omp_sdk::Agent::assemble(&omp_sdk::Options { ephemeral: true, ..Default::default() });
    let summaries = agent.map(|agent| agent.session().tool_summaries()).unwrap_or_default();
    summaries.iter().map(|summary| format!("  {summary}\n")).collect()
}

pub fn reference() -> String {
    let variables: String =
        VARIABLES.iter().map(|(names, meaning)| format!("  {names}\n          {meaning}\n")).collect();
    let tools = tools();
    format!(
        "Environment variables (also read from ~/.omp/.env):\n{variables}\nTools:\n{tools}\nExit codes: {EXIT_CODES}"
    )
}
