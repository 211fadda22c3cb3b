//! The `eval` tool: Python and JavaScript in child processes that keep their state and can call the agent's tools.

mod cell;
mod kernel;
mod python;

pub use python::setup_python;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use cell::Outcome;
use kernel::{Kernel, Language};
use omp_core::{
    Config, Tool, ToolContext, ToolOutput, ToolSpec, env::is_truthy, id::now_ms, message::Execution, model::ModelFacts,
    settings, tool::Exposure,
};
use omp_tools::{Confine, args::Args};
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};
use tokio::sync::Mutex;

const DEFAULT_TIMEOUT_SECONDS: u64 = 30;

/// The interpreters of one session. Each starts with its first cell, and ends when this is dropped.
pub struct Kernels {
    confine: Option<Confine>,
    python: Mutex<Option<Kernel>>,
    javascript: Mutex<Option<Kernel>>,
}

fn allows(config: &Config, language: Language) -> bool {
    let (variable, setting) = match language {
        Language::Python => ("PI_PY", &settings::EVAL_PYTHON),
        Language::JavaScript => ("PI_JS", &settings::EVAL_JAVASCRIPT),
    };
    config.env.get(variable).map_or_else(|| config.settings.get(setting), is_truthy)
}

impl Kernels {
    pub fn new(confine: Option<Confine>) -> Arc<Self> {
        Arc::new(Self { confine, python: Mutex::default(), javascript: Mutex::default() })
    }

    /// Whether the settings leave a language on, and so whether the tool should be offered.
    pub fn is_enabled(config: &Config) -> bool {
        allows(config, Language::Python) || allows(config, Language::JavaScript)
    }

    pub fn tool(self: &Arc<Self>) -> Arc<dyn Tool> {
        Arc::new(Eval(self.clone()))
    }

    /// Runs the user's own Python, as `$` does: among the model's variables, with no timeout.
    pub async fn run_for_user(&self, code: &str, context: &ToolContext) -> Result<Execution> {
        let Outcome { text, has_failed, is_cut, .. } = self.run(Language::Python, code, false, None, context).await?;
        Ok(Execution {
            code: code.to_owned(),
            output: text,
            exit_code: Some(i32::from(has_failed)),
            cancelled: context.cancel.is_cancelled(),
            truncated: is_cut,
            timestamp: now_ms(),
            ..Execution::default()
        })
    }

    /// Ends the interpreters that are not in the middle of a cell.
    pub fn shutdown(&self) {
        for mut slot in [&self.python, &self.javascript].into_iter().filter_map(|slot| slot.try_lock().ok()) {
            *slot = None;
        }
    }

    async fn run(
        &self,
        language: Language,
        code: &str,
        reset: bool,
        timeout: Option<Duration>,
        context: &ToolContext,
    ) -> Result<Outcome> {
        let config = &context.workspace.config;
        ensure!(allows(config, language), "{} is turned off in the settings", language.name());
        let (slot, keeps_state) = match language {
            Language::Python => (&self.python, config.settings.get(&settings::PYTHON_KERNEL_MODE) != "per-call"),
            Language::JavaScript => (&self.javascript, true),
        };
        // Waiting would never end for a cell that calls this tool.
        let mut slot =
            slot.try_lock().ok().with_context(|| format!("{} is busy with another cell", language.name()))?;
        // Out of its slot, the kernel ends if the call is dropped, so no later cell finds it halfway through this one.
        let kept = slot.take().filter(|_| !reset);
        let mut kernel = match kept {
            Some(kernel) => kernel,
            None => Kernel::start(language, &context.workspace, self.confine.as_ref())?,
        };
        let outcome = cell::run(&mut kernel, code, timeout, context).await;
        if keeps_state && outcome.kernel_lives {
            *slot = Some(kernel);
        }
        Ok(outcome)
    }
}

struct Eval(Arc<Kernels>);

#[async_trait]
impl Tool for Eval {
    fn name(&self) -> &str {
        "eval"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let properties = json!({
            "language": {"type": "string", "enum": ["py", "js"]}, "code": {"type": "string"},
            "timeout": {"type": "integer"}, "reset": {"type": "boolean"},
        });
        let parameters = json!({"type": "object", "properties": properties, "required": ["language", "code"]});
        ToolSpec::new("eval", include_str!("manual.md"), parameters)
    }

    fn exposure(&self) -> Exposure {
        Exposure::Indexed
    }

    fn runs_alone(&self) -> bool {
        true
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let args = Args(&args);
        let language = match args.required(&["language"])?.trim().to_lowercase().as_str() {
            "py" | "python" => Language::Python,
            "js" | "javascript" => Language::JavaScript,
            other => bail!("`language` is py or js, not `{other}`"),
        };
        let (code, reset) = (args.string(&["code"])?, args.flag(&["reset"])?.unwrap_or(false));
        let timeout = omp_tools::timeout(args, DEFAULT_TIMEOUT_SECONDS, &context.workspace)?;
        let Outcome { text, images, has_failed, .. } = self.0.run(language, code, reset, timeout, context).await?;
        let nothing = if images.is_empty() { "(no output)" } else { "(no text)" };
        let mut output = ToolOutput::text(if text.is_empty() { nothing.to_owned() } else { text });
        output.content.extend(images);
        Ok(ToolOutput { is_error: has_failed, ..output })
    }
}
