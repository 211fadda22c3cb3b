//! The `debug` tool, over the Debug Adapter Protocol.

mod adapters;
mod breakpoints;
mod inspect;
mod session;

use crate::{patience, within};
use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use breakpoints::Breakpoints;
use inspect::Inspector;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace, fs,
    json::string,
    model::ModelFacts,
    text,
    tool::{Access, Exposure, Tier},
};
use omp_tools::{Confine, args::Args};
use serde_json::{Value, json};
use session::{Phase, Session};
use std::{net::IpAddr, sync::Arc, time::Duration};

const ACTIONS: [&str; 18] = [
    "launch",
    "attach",
    "set_breakpoint",
    "remove_breakpoint",
    "continue",
    "step_over",
    "step_in",
    "step_out",
    "pause",
    "threads",
    "stack_trace",
    "scopes",
    "variables",
    "evaluate",
    "output",
    "sessions",
    "terminate",
    "custom_request",
];
const READING: [&str; 6] = ["threads", "stack_trace", "scopes", "variables", "output", "sessions"];
const OUTPUT_BYTES: usize = 32 << 10;
/// Some debuggers stop the program that they attach to, and others let it run.
const ATTACH_STOP_WAIT: Duration = Duration::from_millis(500);

/// `confine` is applied to each adapter, and so to the program that it starts. Dropping the tool ends both.
pub fn debug_tool(confine: Option<Confine>) -> Arc<dyn Tool> {
    Arc::new(DebugTool(tokio::sync::Mutex::new(Debugger {
        confine,
        session: None,
        breakpoints: Breakpoints::default(),
    })))
}

struct DebugTool(tokio::sync::Mutex<Debugger>);

struct Debugger {
    confine: Option<Confine>,
    session: Option<Session>,
    breakpoints: Breakpoints,
}

#[async_trait]
impl Tool for DebugTool {
    fn name(&self) -> &str {
        "debug"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let mut properties = json!({
            "action": {"type": "string", "enum": ACTIONS},
            "args": {"type": "array", "items": {"type": "string"}},
            "arguments": {"type": "object"},
        });
        let texts = "program adapter cwd host file function condition hit_condition expression context command";
        let numbers = "line pid port levels frame_id thread_id scope_id variable_ref timeout";
        for (names, kind) in [(texts, "string"), (numbers, "integer")] {
            for name in names.split(' ') {
                properties[name] = json!({"type": kind});
            }
        }
        let parameters = json!({"type": "object", "properties": properties, "required": ["action"]});
        ToolSpec::new("debug", include_str!("manual.md"), parameters)
    }

    fn exposure(&self) -> Exposure {
        Exposure::Indexed
    }

    fn runs_alone(&self) -> bool {
        true
    }

    fn access(&self, args: &Value, _: &Workspace) -> Access {
        Access::tier(if READING.contains(&string(&args["action"])) { Tier::Read } else { Tier::Exec })
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let work = async { self.0.lock().await.act(Args(&args), &context.workspace).await };
        let said = context.cancel.run_until_cancelled(work).await.context("The user interrupted the call")??;
        Ok(ToolOutput::text(if said.is_empty() { "(nothing)" } else { said.trim_end() }))
    }
}

impl Debugger {
    async fn act(&mut self, args: Args<'_>, workspace: &Workspace) -> Result<String> {
        let (action, limit) = (args.required(&["action"])?, patience(args, workspace)?);
        ensure!(ACTIONS.contains(&action), "There is no action `{action}`. The actions are: {}.", ACTIONS.join(", "));
        match action {
            "launch" | "attach" => self.begin(action == "attach", args, workspace, limit).await,
            "set_breakpoint" | "remove_breakpoint" => {
                let session = self.session.as_ref().filter(|session| !session.is_over());
                let change = self.breakpoints.change(action == "set_breakpoint", args, session, workspace);
                within(limit, "The debugger", change).await
            }
            "terminate" | "sessions" if self.session.is_none() => Ok("No program is being debugged.".to_owned()),
            "terminate" => Ok(self.session.take().context("There is no session")?.end().await.to_owned()),
            _ => {
                let session = self.session.as_ref().context("No program is being debugged. Use launch or attach.")?;
                control(action, &Inspector { session, args, workspace }, limit).await
            }
        }
    }

    async fn begin(
        &mut self,
        attaches: bool,
        args: Args<'_>,
        workspace: &Workspace,
        limit: Duration,
    ) -> Result<String> {
        ensure!(self.session.as_ref().is_none_or(Session::is_over), "A program is being debugged. Terminate it first.");
        self.session = None;
        let started = async {
            let (session, arguments) = if attaches {
                self.for_attach(args, workspace).await?
            } else {
                self.for_launch(args, workspace).await?
            };
            let begun = session.begin(arguments, &self.breakpoints).await;
            // A compiler's complaints arrive as output.
            begun.map_err(|error| anyhow::anyhow!("{error:#}\n{}", session.take_output(true, OUTPUT_BYTES)))?;
            anyhow::Ok(session)
        };
        let session = within(limit, "The debugger", started).await?;
        let kept = text::count(self.breakpoints.count(), "breakpoint");
        let session = &*self.session.insert(session);
        session.settle(if attaches { ATTACH_STOP_WAIT } else { limit }).await?;
        let report = report(&Inspector { session, args, workspace }, limit).await?;
        Ok(format!("Debugging with {}; {kept} set.\n{report}", session.adapter))
    }

    async fn for_launch(&self, args: Args<'_>, workspace: &Workspace) -> Result<(Session, Value)> {
        let (config, cwd) = (&workspace.config, fs::real_path(&workspace.resolve(args.text(&["cwd"])?.unwrap_or("."))));
        ensure!(cwd.is_dir(), "There is no folder {}", cwd.display());
        let program = config.paths.resolve(&cwd, args.required(&["program"])?);
        ensure!(program.exists(), "There is no program {}", program.display());
        let adapter = adapters::choose(config, &cwd, args.text(&["adapter"])?, Some(program.as_path()))?;
        let word = |arg: Value| arg.as_str().map_or_else(|| arg.to_string(), str::to_owned);
        let words: Vec<String> = args.list(&["args"]).into_iter().map(word).collect();
        let mut arguments = json!({"request": "launch", "stopOnEntry": true});
        if adapter.name == "dlv" {
            let is_source = program.is_dir() || program.extension().is_some_and(|ending| ending == "go");
            arguments["mode"] = if is_source { "debug" } else { "exec" }.into();
        }
        for (key, value) in &adapter.launch_defaults {
            arguments[key] = value.clone();
        }
        arguments["program"] = program.to_string_lossy().into();
        arguments["cwd"] = cwd.to_string_lossy().into();
        arguments["args"] = words.into();
        let peer = adapter.start(config, &cwd, self.confine.as_ref()).await?;
        Ok((Session::new(peer, false), arguments))
    }

    async fn for_attach(&self, args: Args<'_>, workspace: &Workspace) -> Result<(Session, Value)> {
        let (config, cwd) = (&workspace.config, workspace.resolve(args.text(&["cwd"])?.unwrap_or(".")));
        let pid = args.number(&["pid"])?.filter(|pid| *pid > 0);
        let port = args.number(&["port"])?.filter(|port| *port > 0).map(u16::try_from).transpose();
        let (port, host) = (port.context("`port` is too big")?, args.text(&["host"])?.unwrap_or("127.0.0.1"));
        let name = args.text(&["adapter"])?.or(port.map(|_| "debugpy"));
        ensure!(name.is_some() || pid.is_some(), "attach needs `pid` or `port`");
        let adapter = adapters::choose(config, &cwd, name, None)?;
        let mut arguments = json!({"request": "attach"});
        if adapter.name == "dlv" {
            arguments["mode"] = if port.is_some() { "remote" } else { "local" }.into();
        }
        for (key, value) in &adapter.attach_defaults {
            arguments[key] = value.clone();
        }
        if let Some(pid) = pid {
            // Adapters disagree on the name.
            arguments["pid"] = pid.into();
            arguments["processId"] = pid.into();
        }
        let peer = match port {
            Some(port) if adapter.attaches_directly => {
                // omp makes this connection itself, outside the sandbox.
                let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
                ensure!(is_local || self.confine.is_none(), "In the sandbox, attach reaches this machine only");
                adapter.connect(host, port).await?
            }
            _ => {
                if let Some(port) = port {
                    arguments["host"] = host.into();
                    arguments["port"] = port.into();
                }
                adapter.start(config, &cwd, self.confine.as_ref()).await?
            }
        };
        Ok((Session::new(peer, true), arguments))
    }
}

async fn report(inspector: &Inspector<'_>, limit: Duration) -> Result<String> {
    within(limit, &inspector.session.adapter, async { Ok(inspector.report().await) }).await
}

/// The actions on a program that has been started.
async fn control(action: &str, inspector: &Inspector<'_>, limit: Duration) -> Result<String> {
    let session = inspector.session;
    let command = match action {
        "continue" | "pause" => action,
        "step_over" => "next",
        "step_in" => "stepIn",
        "step_out" => "stepOut",
        "sessions" => {
            session.settle(Duration::ZERO).await?;
            return report(inspector, limit).await;
        }
        _ => return within(limit, &session.adapter, look(action, inspector)).await,
    };
    let send = async {
        match (command, session.phase()) {
            ("pause", Phase::Running) => {
                let thread = inspector.thread().await?;
                session.request("pause", json!({"threadId": thread})).await.map(drop)
            }
            ("pause", _) | ("continue", Phase::Running | Phase::Ended) => Ok(()),
            _ => {
                session.ensure_stopped()?;
                session.resume(command, inspector.thread().await?).await
            }
        }
    };
    within(limit, &session.adapter, send).await?;
    session.settle(limit).await?;
    report(inspector, limit).await
}

async fn look(action: &str, inspector: &Inspector<'_>) -> Result<String> {
    let args = inspector.args;
    match action {
        "threads" => inspector.threads().await,
        "stack_trace" => inspector.stack_trace().await,
        "scopes" => inspector.scopes().await,
        "variables" => inspector.variables().await,
        "evaluate" => inspector.evaluate().await,
        "output" => Ok(inspector.session.take_output(false, OUTPUT_BYTES)),
        "custom_request" => {
            let arguments = args.get(&["arguments"]).cloned().unwrap_or_else(|| json!({}));
            Ok(inspector.session.request(args.required(&["command"])?, arguments).await?.to_string())
        }
        _ => bail!("There is no action `{action}`"),
    }
}
