use crate::settings::definition::settings;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Where a stream rule's match cuts the reply short. Elsewhere the rule follows as a reminder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RuleInterrupt {
    Always,
    ProseOnly,
    ToolOnly,
    Never,
}

/// What becomes of the reply that a stream rule cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RuleContext {
    Discard,
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RuleRepeat {
    Once,
    AfterGap,
}

settings! {
    ENABLED_PROVIDERS: Vec<Value> = "enabledProviders", List, "[]", Trusted,
        "Other tools (claude, codex, cursor, ... or *) whose set-up in your home folder loads, beyond their skills";
    EXTENSIONS: Vec<String> = "extensions", List, "[]", Trusted, "Further extension files and packages to load";
    DISABLED_EXTENSIONS: Vec<String> = "disabledExtensions", List, "[]", Trusted, "Ids, such as skill:postgres, of what is not to load";
    MCP_PROJECT_CONFIG: bool = "mcp.enableProjectConfig", Boolean, "true", Trusted, "Use the MCP servers that a trusted project names";
    SKILLS_ENABLED: bool = "skills.enabled", Boolean, "true", Anywhere, "Load skills";
    SKILL_COMMANDS: bool = "skills.enableSkillCommands", Boolean, "true", Anywhere, "Let /skill:name invoke a skill";
    SKILLS_INCLUDED: Vec<String> = "skills.includeSkills", List, "[]", Anywhere, "If not empty, only skills that match these globs load";
    SKILLS_IGNORED: Vec<String> = "skills.ignoredSkills", List, "[]", Anywhere, "Skills that match these globs do not load";
    INCLUDE_SKILLS: Vec<String> = "includeSkills", List, "[]", Anywhere, "Another spelling of skills.includeSkills";
    IGNORED_SKILLS: Vec<String> = "ignoredSkills", List, "[]", Anywhere, "Another spelling of skills.ignoredSkills";
    SKILL_DIRECTORIES: Vec<String> = "skills.customDirectories", List, "[]", Anywhere, "Further folders of skills, which win over all others";
    SKILLS_OMP_USER: bool = "skills.enablePiUser", Boolean, "true", Anywhere, "Load the skills in ~/.omp/agent";
    SKILLS_OMP_PROJECT: bool = "skills.enablePiProject", Boolean, "true", Anywhere, "Load the skills in a project's .omp";
    SKILLS_CLAUDE_USER: bool = "skills.enableClaudeUser", Boolean, "true", Anywhere, "Load the skills in ~/.claude";
    SKILLS_CLAUDE_PROJECT: bool = "skills.enableClaudeProject", Boolean, "true", Anywhere, "Load the skills in a project's .claude";
    SKILLS_AGENTS_USER: bool = "skills.enableAgentsUser", Boolean, "true", Anywhere, "Load the skills in ~/.agents";
    SKILLS_AGENTS_PROJECT: bool = "skills.enableAgentsProject", Boolean, "true", Anywhere, "Load the skills in a project's .agents";
    SKILLS_CODEX_USER: bool = "skills.enableCodexUser", Boolean, "true", Anywhere, "Load the skills in ~/.codex";
    TTSR_ENABLED: bool = "ttsr.enabled", Boolean, "true", Trusted, "Watch replies for the conditions of stream rules";
    TTSR_DISABLED_RULES: Vec<String> = "ttsr.disabledRules", List, "[]", Trusted, "Names of rules that are not to load";
    TTSR_INTERRUPT_MODE: RuleInterrupt = "ttsr.interruptMode", Choice(&["always", "prose-only", "tool-only", "never"]), r#""always""#, Trusted,
        "Where a match cuts the reply short, unless its rule says otherwise";
    TTSR_CONTEXT_MODE: RuleContext = "ttsr.contextMode", Choice(&["discard", "keep"]), r#""discard""#, Anywhere,
        "Whether a reply that was cut short stays in the conversation";
    TTSR_REPEAT_MODE: RuleRepeat = "ttsr.repeatMode", Choice(&["once", "after-gap"]), r#""once""#, Anywhere,
        "Whether a stream rule fires once in a session, or again after ttsr.repeatGap turns";
    TTSR_REPEAT_GAP: u64 = "ttsr.repeatGap", Number, "10", Anywhere, "Turns before a stream rule may fire again";
}
