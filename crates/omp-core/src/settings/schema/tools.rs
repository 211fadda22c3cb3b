use crate::{EditFormat, settings::definition::settings};

settings! {
    EDIT_MODE: EditFormat = "edit.mode", Choice(&["hashline", "replace", "apply_patch"]), r#""hashline""#, Anywhere,
        "The edit format that the model is taught; unset, the one that the model was trained on";
    READ_DEFAULT_LIMIT: usize = "read.defaultLimit", Number, "500", Anywhere, "Lines that `read` shows when no range is given";
    GREP_CONTEXT_BEFORE: usize = "grep.contextBefore", Number, "0", Anywhere, "Lines shown before each match";
    GREP_CONTEXT_AFTER: usize = "grep.contextAfter", Number, "0", Anywhere, "Lines shown after each match";
    BASH_ENABLED: bool = "bash.enabled", Boolean, "true", Tightening(super::safety::only_off), "Offer the `bash` tool";
    GREP_ENABLED: bool = "grep.enabled", Boolean, "true", Anywhere, "Offer the `grep` tool";
    GLOB_ENABLED: bool = "glob.enabled", Boolean, "true", Anywhere, "Offer the `glob` tool";
    TODO_ENABLED: bool = "todo.enabled", Boolean, "true", Anywhere, "Offer the `todo` tool";
    ASK_ENABLED: bool = "ask.enabled", Boolean, "true", Anywhere, "Offer the `ask` tool, where there is someone to answer";
    AST_GREP_ENABLED: bool = "astGrep.enabled", Boolean, "true", Anywhere, "Offer the `ast_grep` tool";
    AST_EDIT_ENABLED: bool = "astEdit.enabled", Boolean, "true", Anywhere, "Offer the `ast_edit` tool";
    SHELL_PATH: Option<String> = "shellPath", Text, "null", Trusted, "The bash to run; by default the one on PATH";
    BASH_PTY: bool = "bash.pty", Boolean, "true", Anywhere, "Let commands that need a terminal have one";
    MAX_TIMEOUT: u64 = "tools.maxTimeout", Number, "0", Trusted, "The longest timeout, in seconds, that the model may ask for; 0 is no limit";
    SPILL_THRESHOLD: usize = "tools.artifactSpillThreshold", Number, "50", Trusted,
        "Kilobytes of one result that the model gets; the rest goes to an artifact";
    TOOL_INDEX: bool = "tools.xdev", Boolean, "true", Anywhere,
        "List rarely used tools in a short index instead of sending their definitions in every request";
}
