use crate::settings::definition::settings;
use serde::{Deserialize, Serialize};

/// How many waiting messages the model gets in one turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum QueueMode {
    All,
    OneAtATime,
}

const QUEUE_MODES: &[&str] = &["one-at-a-time", "all"];

settings! {
    STEERING_MODE: QueueMode = "steeringMode", Choice(QUEUE_MODES), r#""one-at-a-time""#, Anywhere,
        "How many of the messages typed during a turn the model gets at once";
    FOLLOW_UP_MODE: QueueMode = "followUpMode", Choice(QUEUE_MODES), r#""one-at-a-time""#, Anywhere,
        "How many queued follow-ups the model gets at once";
    INTERRUPT_MODE: String = "interruptMode", Choice(&["immediate", "wait"]), r#""immediate""#, Anywhere,
        "Whether a message typed during a turn skips the calls that have not started";
    AUTO_RESUME: bool = "autoResume", Boolean, "false", Anywhere,
        "Start the terminal interface in the project's latest session";
    ADDITIONAL_DIRECTORIES: Vec<String> = "workspace.additionalDirectories", List, "[]", Trusted,
        "Further folders that count as part of the workspace";
    LOOP_GUARD: bool = "model.toolCallLoopGuard.enabled", Boolean, "true", Trusted,
        "Nudge, then stop, a model that repeats one call with the same result";
    LOOP_GUARD_THRESHOLD: u32 = "model.toolCallLoopGuard.threshold", Number, "5", Trusted,
        "Repeats before the nudge; twice as many stop the run";
    LOOP_GUARD_EXEMPT: Vec<String> = "model.toolCallLoopGuard.exemptTools", List, "[]", Trusted, "Tools that may repeat without end";
    PLAN_AT_START: bool = "plan.defaultOnStartup", Boolean, "false", Tightening(super::safety::only_on),
        "Begin each new session in plan mode, where there is someone to approve a plan";
    COMPACTION_ENABLED: bool = "compaction.enabled", Boolean, "true", Anywhere,
        "Make room by itself before the context window fills";
    COMPACTION_KEEP_RECENT: u64 = "compaction.keepRecentTokens", Number, "20000", Anywhere,
        "Recent tokens that stay word for word; at most a quarter of the window";
    COMPACTION_RESERVE: Option<u64> = "compaction.reserveTokens", Number, "null", Anywhere,
        "Tokens of the window to keep free; by default 15%";
    COMPACTION_THRESHOLD_PERCENT: f64 = "compaction.thresholdPercent", Number, "-1", Anywhere,
        "Compact at this share of the window; -1 goes by the reserve";
    COMPACTION_THRESHOLD_TOKENS: i64 = "compaction.thresholdTokens", Number, "-1", Anywhere,
        "Compact at this many tokens; -1 goes by the share or the reserve";
    BRANCH_SUMMARY: bool = "branchSummary.enabled", Boolean, "false", Anywhere,
        "Offer to summarise the branch that you leave in /tree";
}
