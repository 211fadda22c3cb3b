//! `bash`: the model's commands.

use super::{
    Launch, SESSION_VARIABLES, Shell, Variables,
    capture::Capture,
    process::{Ending, Process},
};
use crate::args::Args;
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    model::ModelFacts,
    settings,
    tool::{Access, Exposure, Tier},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::{path::PathBuf, sync::Arc, time::Duration};

const COMMAND: &[&str] = &["command", "cmd", "script"];
const DEFAULT_TIMEOUT_SECONDS: u64 = 300;
const MAX_TIMEOUT_SECONDS: u64 = 3600;

pub struct Bash(pub Arc<Shell>);

/// What a command printed, and how it ended.
type Ran = (Vec<u8>, Ending);

fn folder(args: Args<'_>, workspace: &Workspace) -> Result<PathBuf> {
    Ok(args.text(&["cwd", "workdir"])?.map_or_else(|| workspace.cwd.clone(), |cwd| workspace.resolve(cwd)))
}

/// The variables that the call sets.
fn given_variables(args: Args<'_>) -> Result<Vec<(String, String)>> {
    let Some(env) = args.get(&["env"]) else { return Ok(Vec::new()) };
    let mut variables = Vec::new();
    for (name, value) in env.as_object().context("`env` must be an object of names and values")? {
        let starts_well = name.starts_with(|c: char| !c.is_ascii_digit());
        if !starts_well || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            bail!("`{name}` cannot be the name of a variable");
        }
        variables.push((name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
    }
    Ok(variables)
}

/// The call's variables, and over them those that describe the session.
fn variables(args: Args<'_>, context: &ToolContext) -> Result<Variables> {
    let model = context.host.model();
    let values = [
        Some("true".to_owned()),
        Some(context.host.session_id()),
        context.host.session_file().map(|file| file.to_string_lossy().into_owned()),
        Some(model.provider),
        Some(model.id),
        Some(model.thinking.name().to_owned()),
    ];
    let given = given_variables(args)?.into_iter().map(|(name, value)| (name, Some(value)));
    Ok(given.chain(SESSION_VARIABLES.map(str::to_owned).into_iter().zip(values)).collect())
}

/// `default` applies where the call names no timeout; 0 means none. `tools.maxTimeout` caps both.
pub fn timeout(args: Args<'_>, default: u64, workspace: &Workspace) -> Result<Option<Duration>> {
    let asked = args.number(&["timeout"])?.or(args.number(&["timeout_ms"])?.map(|ms| ms.div_ceil(1000)));
    let asked = asked.map_or(default, |seconds| (seconds as u64).min(MAX_TIMEOUT_SECONDS));
    let limits = [asked, workspace.config.settings.get(&settings::MAX_TIMEOUT)];
    let shortest = limits.into_iter().filter(|seconds| *seconds > 0).min();
    Ok(shortest.map(|seconds| Duration::from_secs(seconds.min(u64::from(u32::MAX)))))
}

fn result(output: &mut Capture, ending: Ending) -> ToolOutput {
    let text = output.text();
    let mut result = ToolOutput::text(if text.is_empty() { "(no output)".to_owned() } else { text });
    result.details = json!({"exitCode": ending.exit_code()});
    result.is_error = ending != Ending::Exited(0);
    if matches!(ending, Ending::TimedOut(_)) {
        result.details["timedOut"] = Value::Bool(true);
        result.add_note(&format!("Command {}. Raise `timeout`, or set `async`.", ending.describe()));
    } else if result.is_error {
        result.add_note(&format!("Command {}", ending.describe()));
    }
    result
}

impl Bash {
    /// `None` unless an editor runs the command, which it would do outside any sandbox.
    async fn in_editor(
        &self,
        launch: &Launch,
        timeout: Option<Duration>,
        context: &ToolContext,
    ) -> Option<Result<Ran>> {
        let ui = Some(context.host.ui()).filter(|ui| ui.is_interactive() && self.0.confine.is_none())?;
        let (limit, started) = (timeout.unwrap_or(Duration::from_secs(u32::MAX.into())), std::time::Instant::now());
        let run = ui.run_in_editor(&context.call_id, launch.unattended(), limit, &context.cancel).await?;
        Some(run.map(|run| match run.exit_code {
            _ if context.cancel.is_cancelled() => (run.output, Ending::Cancelled),
            _ if started.elapsed() >= limit => (run.output, Ending::TimedOut(limit)),
            code => (run.output, Ending::with_code(code)),
        }))
    }

    /// `None` if the command cannot have a terminal.
    async fn in_terminal(
        &self,
        launch: &Launch,
        timeout: Option<Duration>,
        context: &ToolContext,
    ) -> Option<Result<Ran>> {
        let config = &context.workspace.config;
        // The front end starts the command, and would do so outside the sandbox.
        if self.0.confine.is_some() || !config.settings.get(&settings::BASH_PTY) || config.env.is_on("PI_NO_PTY") {
            return None;
        }
        let (ui, limit) = (context.host.ui(), timeout.unwrap_or_default());
        tokio::select! {
            run = ui.run_in_terminal(launch.command.clone()) => Some(run?.map(|run| (run.output, Ending::with_code(run.exit_code)))),
            () = tokio::time::sleep(limit), if timeout.is_some() => Some(Ok((Vec::new(), Ending::TimedOut(limit)))),
            () = context.cancel.cancelled() => Some(Ok((Vec::new(), Ending::Cancelled))),
        }
    }
}

#[async_trait]
impl Tool for Bash {
    fn name(&self) -> &str {
        "bash"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let properties = json!({
            "command": {"type": "string"},
            "cwd": {"type": "string"},
            "timeout": {"type": "integer", "description": "Seconds, default 300"},
            "async": {"type": "boolean", "description": "Run in the background; you are told when it ends"},
            "pty": {"type": "boolean", "description": "Let the user type into it (sudo, logins)"},
        });
        ToolSpec::new(
            "bash",
            "Run a command in a new bash, with no stdin; cd and variables do not carry over. Long output is cut and \
             saved for you. For files, prefer read, grep, glob and edit.",
            json!({"type": "object", "properties": properties, "required": ["command"]}),
        )
    }

    fn exposure(&self) -> Exposure {
        Exposure::Direct
    }

    fn access(&self, args: &Value, workspace: &Workspace) -> Access {
        let args = Args(args);
        let shell = args.required(COMMAND).ok().zip(folder(args, workspace).ok()).map(|(command, folder)| {
            // Variables can change what a command does, so whoever judges it must see them.
            let export =
                |(name, value): (String, String)| format!("export {name}='{}'; ", value.replace('\'', r"'\''"));
            let exports: String = given_variables(args).unwrap_or_default().into_iter().map(export).collect();
            (format!("{exports}{command}"), folder)
        });
        Access { shell, ..Access::tier(Tier::Exec) }
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let (args, shell, workspace) = (Args(&args), &self.0, &context.workspace);
        let command = args.required(COMMAND)?;
        let launch = shell.launch(command, &folder(args, workspace)?, variables(args, context)?)?;
        let mut output = Capture::new(workspace.clone(), crate::result_budget(context));

        if args.flag(&["async", "background", "run_in_background"])? == Some(true) {
            shell.jobs.ensure_room()?;
            let timeout = timeout(args, 0, workspace)?;
            let process = Process::start(launch, shell.confine.as_ref())?;
            let id = shell.jobs.start(command, process, output, timeout, context.host.clone());
            let end = match context.host.ui().is_interactive() {
                true => "You will be told when it ends",
                false => "It is killed when you give your final answer",
            };
            let text = format!(
                r#"Started job {id}. {end}. The jobs tool takes {{"op":"wait","id":{id}}}, or op output or kill."#
            );
            return Ok(ToolOutput::text(text).with_details(json!({"async": {"state": "running", "jobId": id}})));
        }

        let wants_terminal = args.flag(&["pty"])? == Some(true);
        let mut by_front_end = None;
        if wants_terminal {
            by_front_end = self.in_terminal(&launch, timeout(args, 0, workspace)?, context).await;
        }
        let timeout = timeout(args, DEFAULT_TIMEOUT_SECONDS, workspace)?;
        if by_front_end.is_none() {
            by_front_end = self.in_editor(&launch, timeout, context).await;
        }
        if let Some((printed, ending)) = by_front_end.transpose()? {
            output.push(&printed);
            return Ok(result(&mut output, ending));
        }
        let process = Process::start(launch, shell.confine.as_ref())?;
        let output = Mutex::new(output);
        let show = |tail: &str| (context.update)(ToolOutput::text(tail));
        let (ending, survivors) = process.follow(&output, timeout, &context.cancel, Some(&show)).await;
        let mut output = output.into_inner();
        let mut result = result(&mut output, ending);
        if let Some(survivors) = survivors {
            // Without the pipe, it may be no more than a helper that has exited and awaits reaping.
            let is_certain = survivors.hold_the_pipe();
            let id = shell.jobs.adopt(command, survivors, output.fresh());
            result.details["jobId"] = id.into();
            if is_certain {
                result.add_note(&format!("Processes that it started still run, as job {id} of the jobs tool. They end with omp; `setsid -f` starts one that outlives it."));
            }
        }
        if ending == Ending::Exited(127) && command.contains("apply_patch") {
            result.add_note("Give the patch to the edit tool, as `input`.");
        }
        if wants_terminal {
            result.add_note("No terminal is available here, so the command ran without one.");
        }
        Ok(result)
    }
}
