use crate::settings::definition::settings;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// Which tiers of tools run unasked, from the strictest mode to the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ApprovalMode {
    AlwaysAsk,
    Write,
    /// Everything runs, but what undo cannot bring back asks first.
    Guarded,
    Yolo,
}

impl ApprovalMode {
    pub const NAMES: [&str; 4] = ["always-ask", "write", "guarded", "yolo"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// From the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Policy {
    Allow,
    Prompt,
    Deny,
}

impl TryFrom<String> for Policy {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        match word.trim().to_ascii_lowercase().as_str() {
            "allow" => Ok(Self::Allow),
            "prompt" => Ok(Self::Prompt),
            "deny" => Ok(Self::Deny),
            _ => Err(format!("`{word}` is not allow, prompt or deny")),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandPattern {
    /// A command in which `*` stands for any text.
    #[serde(rename = "match")]
    pub pattern: String,
    pub approval: Policy,
}

settings! {
    APPROVAL_MODE: ApprovalMode = "tools.approvalMode", Choice(&ApprovalMode::NAMES), r#""guarded""#, Tightening(stricter_mode),
        "What runs unasked: reads (always-ask), edits too (write), all that undo can take back (guarded), or all (yolo)";
    TOOL_APPROVAL: BTreeMap<String, Policy> = "tools.approval", Record, "{}", Tightening(stricter_policies),
        "allow, prompt or deny for single tools, whatever the mode";
    BASH_PATTERNS: Vec<CommandPattern> = "bash.patterns", List, "[]", Tightening(added_restrictions),
        "Rules of `match` and `approval` for each command in a command line; the first that matches counts";
    SECRETS_ENABLED: bool = "secrets.enabled", Boolean, "true", Tightening(only_on),
        "Keep keys and tokens from the model and from session files";
    UNDO_ENABLED: bool = "undo.enabled", Boolean, "true", Tightening(only_on), "Keep what is needed to take back each prompt's file changes";
    SANDBOX_ENABLED: bool = "sandbox.enabled", Boolean, "false", Tightening(only_on),
        "Let commands write only in the workspace, temporary folders and `sandbox.writable`";
    SANDBOX_WRITABLE: Vec<String> = "sandbox.writable", List, "[]", Trusted, "Further folders that sandboxed commands may write in";
    SANDBOX_NETWORK: bool = "sandbox.network", Boolean, "true", Tightening(only_off), "Let sandboxed commands use the network";
    MAX_COST: f64 = "budget.maxCost", Number, "0", Trusted, "US dollars that one run of omp may spend, subagents included; 0 is no limit";
}

pub(super) fn only_on(_: &Value, project: &Value) -> Option<Value> {
    (*project == true).then(|| project.clone())
}

pub(super) fn only_off(_: &Value, project: &Value) -> Option<Value> {
    (*project == false).then(|| project.clone())
}

fn stricter_mode(current: &Value, project: &Value) -> Option<Value> {
    (ApprovalMode::deserialize(project).ok()? < ApprovalMode::deserialize(current).ok()?).then(|| project.clone())
}

fn stricter_policies(current: &Value, project: &Value) -> Option<Value> {
    let policy = |value: &Value| Policy::deserialize(value).unwrap_or(Policy::Allow);
    let mut stricter = project.as_object()?.clone();
    stricter.retain(|tool, wanted| policy(wanted) > policy(&current[tool]));
    Some(stricter.into())
}

/// The project's denials go first; its prompts go last, where they cannot soften a denial of the user's.
fn added_restrictions(current: &Value, project: &Value) -> Option<Value> {
    let rules = project.as_array()?;
    let with = |wanted| rules.iter().filter(move |rule| Policy::deserialize(&rule["approval"]).ok() == Some(wanted));
    Some(with(Policy::Deny).chain(current.as_array()?).chain(with(Policy::Prompt)).cloned().collect())
}
