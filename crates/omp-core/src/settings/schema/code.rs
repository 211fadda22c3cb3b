use super::safety::only_off;
use crate::settings::definition::settings;

settings! {
    LSP_ENABLED: bool = "lsp.enabled", Boolean, "true", Tightening(only_off), "Use language servers, and offer the `lsp` tool";
    LSP_DIAGNOSTICS_ON_WRITE: bool = "lsp.diagnosticsOnWrite", Boolean, "true", Anywhere,
        "Tell the model of new errors in a file that it has written";
    LSP_DIAGNOSTICS_ON_EDIT: bool = "lsp.diagnosticsOnEdit", Boolean, "true", Anywhere,
        "Tell the model of new errors in a file that it has edited";
    LSP_DIAGNOSTICS_WAIT: u64 = "lsp.diagnosticsWaitMs", Number, "1000", Trusted,
        "Milliseconds that a change waits for its errors; later ones follow in a message";
    LSP_FORMAT_ON_WRITE: bool = "lsp.formatOnWrite", Boolean, "false", Anywhere,
        "Have the language server format each file that `write` makes";
    DEBUG_ENABLED: bool = "debug.enabled", Boolean, "true", Tightening(only_off), "Offer the `debug` tool";
    EVAL_PYTHON: bool = "eval.py", Boolean, "true", Tightening(only_off), "Let `eval` run Python";
    EVAL_JAVASCRIPT: bool = "eval.js", Boolean, "true", Tightening(only_off), "Let `eval` run JavaScript";
    PYTHON_INTERPRETER: Option<String> = "python.interpreter", Text, "null", Trusted,
        "The Python that `eval` runs; by default that of the active environment, else the one on PATH";
    PYTHON_KERNEL_MODE: String = "python.kernelMode", Choice(&["session", "per-call"]), r#""session""#, Anywhere,
        "Whether Python keeps its variables from one cell to the next";
}
