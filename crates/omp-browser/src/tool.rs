//! The tool's arguments and actions.

use crate::{
    browser::Source,
    tab::{Tab, script},
    tabs::{Tabs, Wanted},
};
use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use omp_agent::{Hook, Session};
use omp_ai::Models;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    json::plain,
    model::ModelFacts,
    tool::{Access, Exposure, Tier},
};
use omp_tools::args::Args;
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};
use tokio::{sync::Mutex, time::timeout};

const ACTIONS: [&str; 16] = [
    "open",
    "navigate",
    "snapshot",
    "click",
    "hover",
    "scroll",
    "type",
    "select",
    "press",
    "wait",
    "evaluate",
    "screenshot",
    "console",
    "network",
    "tabs",
    "close",
];
const LOOKING: [&str; 6] = ["snapshot", "wait", "screenshot", "console", "network", "tabs"];
const ELEMENT: &[&str] = &["ref", "selector"];
const CODE: &[&str] = &["code", "expression", "script"];

pub struct BrowserTool {
    models: Arc<Models>,
    tabs: Mutex<Tabs>,
}

fn action_of(args: Args<'_>) -> Result<&str> {
    let action = match args.required(&["action", "op"])?.trim() {
        "goto" => "navigate",
        "observe" => "snapshot",
        "fill" => "type",
        "eval" => "evaluate",
        action => action,
    };
    ensure!(ACTIONS.contains(&action), "There is no action `{action}`. The actions are: {}.", ACTIONS.join(", "));
    Ok(action)
}

/// An argument that is an object, which some models write as JSON text.
fn object(args: Args<'_>, name: &str) -> Result<Value> {
    let value = args.get(&[name]).cloned().unwrap_or_default();
    let parsed = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let value = parsed.unwrap_or(value);
    ensure!(value.is_null() || value.is_object(), "`{name}` must be an object.");
    Ok(value)
}

impl BrowserTool {
    pub fn new(models: Arc<Models>) -> Self {
        Self { models, tabs: Mutex::default() }
    }

    async fn perform(&self, action: &str, args: Args<'_>, context: &ToolContext) -> Result<ToolOutput> {
        let (name, url) = (args.text(&["name", "tab"])?, args.text(&["url"])?.map(str::trim));
        let mut tabs = self.tabs.lock().await;
        let tab = match action {
            "tabs" => return tabs.list().await.map(ToolOutput::text),
            "close" if args.flag(&["all"])? == Some(true) => {
                tabs.close_all().await;
                return Ok(ToolOutput::text("Closed every tab."));
            }
            "close" => {
                let (name, tab) = tabs.get(name)?;
                // The browser ends with the last hold on its last tab.
                drop(tab);
                tabs.close(&name).await;
                return Ok(ToolOutput::text(format!("Closed {name}.")));
            }
            _ if action == "open" || (action == "navigate" && tabs.get(name).is_err()) => {
                let app = object(args, "app")?;
                let source = Source::of(Args(&app), &context.workspace)?;
                let target = args.text(&["target"])?.or(Args(&app).text(&["target"])?);
                let wanted = Wanted { source, target, has_url: url.is_some() };
                tabs.open(name.unwrap_or("main"), wanted, &context.workspace, &self.models).await?
            }
            _ => tabs.get(name)?.1,
        };
        drop(tabs);
        ensure!(tab.is_open(), "That tab has been closed. Use action=open.");
        configure(&tab, args).await?;
        match action {
            "open" | "navigate" | "snapshot" => {
                ensure!(action != "navigate" || url.is_some(), "`url` is missing");
                if let Some(url) = url.filter(|_| action != "snapshot") {
                    tab.navigate(url).await?;
                }
                let place = tab.settle().await?;
                let outline = tab.snapshot().await?;
                Ok(ToolOutput::text(format!("{place}\n\n{outline}")))
            }
            "evaluate" => Ok(ToolOutput::text(match tab.evaluate(args.required(CODE)?).await? {
                Value::String(text) if !text.is_empty() => text,
                value => value.to_string(),
            })),
            "screenshot" => {
                ensure!(context.host.model().sees_images, "This model cannot see images. Use action=snapshot.");
                let element = match element_name(args) {
                    Some(name) => Some(tab.element(&name).await?),
                    None => None,
                };
                let image = tab.screenshot(element, args.flag(&["full_page", "fullPage"])? == Some(true)).await?;
                let mut output = ToolOutput::text("Screenshot");
                output.content.push(image);
                Ok(output)
            }
            "console" | "network" => Ok(ToolOutput::text(take_log(&tab, action))),
            _ => {
                interact(&tab, action, args).await?;
                tab.settle().await.map(ToolOutput::text)
            }
        }
    }
}

async fn configure(tab: &Tab, args: Args<'_>) -> Result<()> {
    if let Some(answer) = args.text(&["dialogs"])? {
        ensure!(["accept", "dismiss"].contains(&answer), "`dialogs` is accept or dismiss.");
        tab.journal.lock().accepts_dialogs = answer == "accept";
    }
    let viewport = object(args, "viewport")?;
    match (Args(&viewport).number(&["width"])?, Args(&viewport).number(&["height"])?) {
        (None, None) => Ok(()),
        (Some(width @ 1..=4000), Some(height @ 1..=4000)) => tab.resize(width, height).await,
        _ => bail!("`viewport` takes a width and a height, each from 1 to 4000."),
    }
}

fn element_name(args: Args<'_>) -> Option<String> {
    ELEMENT.iter().map(|name| plain(&args.0[*name])).find(|name| !name.trim().is_empty())
}

fn take_log(tab: &Tab, which: &str) -> String {
    let mut journal = tab.journal.lock();
    let lines: Vec<String> =
        if which == "console" { journal.console.drain(..).collect() } else { journal.take_requests() };
    if lines.is_empty() { "Nothing new.".to_owned() } else { lines.join("\n") }
}

/// The code that tells whether what `wait` was asked for has come.
fn condition(args: Args<'_>) -> Result<String> {
    for (name, function) in [("selector", "exists"), ("text", "shows"), ("url", "isAt")] {
        if let Some(argument) = args.text(&[name])? {
            return Ok(script(function, argument));
        }
    }
    Ok(args.text(CODE)?.context("`wait` needs `selector`, `text`, `url` or `code`.")?.to_owned())
}

async fn interact(tab: &Tab, action: &str, args: Args<'_>) -> Result<()> {
    let name = match (action, element_name(args)) {
        ("wait", _) => return tab.wait_for(&condition(args)?).await,
        ("press", None) => return tab.press(args.required(&["key"])?).await,
        (_, name) => name.with_context(|| format!("`{action}` needs `ref` or `selector`."))?,
    };
    let element = tab.element(&name).await?;
    match action {
        "click" => tab.click(&element).await,
        "hover" => tab.hover(&element).await.map(drop),
        "scroll" => tab.act(&element, "reveal", Value::Null).await.map(drop),
        "select" => {
            let values: Vec<String> = args.list(&["values", "value", "text"]).iter().map(plain).collect();
            ensure!(!values.is_empty(), "`values` is missing");
            tab.act(&element, "choose", values.into()).await.map(drop)
        }
        "press" => {
            tab.act(&element, "focus", Value::Null).await?;
            tab.press(args.required(&["key"])?).await
        }
        _ => {
            let text = args.get(&["text", "value"]).map(plain).context("`text` is missing")?;
            tab.fill(&element, &text).await?;
            if args.flag(&["submit"])? == Some(true) { tab.press("Enter").await } else { Ok(()) }
        }
    }
}

#[async_trait]
impl Tool for BrowserTool {
    fn name(&self) -> &str {
        "browser"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let [text, flag, number] = ["string", "boolean", "integer"].map(|kind| json!({ "type": kind }));
        let texts = json!({ "type": "array", "items": text });
        let properties = json!({
            "action": { "type": "string", "enum": ACTIONS },
            "name": text, "url": text, "target": text, "ref": text, "selector": text, "text": text, "key": text,
            "code": text, "dialogs": text, "values": texts, "submit": flag, "full_page": flag, "all": flag,
            "timeout": number,
            "app": { "type": "object", "properties": { "path": text, "args": texts, "cdp_url": text } },
            "viewport": { "type": "object", "properties": { "width": number, "height": number } },
        });
        let parameters = json!({ "type": "object", "properties": properties, "required": ["action"] });
        ToolSpec::new("browser", include_str!("manual.md"), parameters)
    }

    fn exposure(&self) -> Exposure {
        Exposure::Indexed
    }

    fn runs_alone(&self) -> bool {
        true
    }

    fn access(&self, args: &Value, workspace: &Workspace) -> Access {
        let args = Args(args);
        if action_of(args).is_ok_and(|action| LOOKING.contains(&action)) && args.get(CODE).is_none() {
            return Access::tier(Tier::Read);
        }
        let source = object(args, "app").and_then(|app| Source::of(Args(&app), workspace)).ok();
        let shell = source.and_then(|source| source.command_line()).map(|line| (line, workspace.cwd.clone()));
        Access { shell, ..Access::default() }
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let args = Args(&args);
        let action = action_of(args)?;
        let seconds = args.number(&["timeout"])?.filter(|seconds| *seconds > 0).unwrap_or(30).min(300);
        let work = timeout(Duration::from_secs(seconds as u64), self.perform(action, args, context));
        let finished = context.cancel.run_until_cancelled(work).await.context("Interrupted.")?;
        finished
            .ok()
            .with_context(|| format!("`{action}` did not finish in {seconds} s. A snapshot shows where the page is."))?
    }
}

#[async_trait]
impl Hook for BrowserTool {
    async fn on_close(&self, _: &Session) {
        self.tabs.lock().await.close_all().await;
    }
}
