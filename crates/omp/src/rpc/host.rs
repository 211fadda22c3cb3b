//! What omp asks of the host: dialogs, the host's own tools, and its URLs.

use super::frames::Output;
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Ui, id,
    model::ModelFacts,
    resource::{Resource, Scheme},
    surface::{Place, Surface},
    tool::Exposure,
    ui::{Input, Select, Selection},
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use std::{collections::HashMap, sync::Arc};
use tokio::sync::{Notify, oneshot};

const ANSWERS: [&str; 4] = ["extension_ui_response", "host_tool_result", "host_tool_update", "host_uri_result"];

type OnUpdate = Arc<dyn Fn(ToolOutput) + Send + Sync>;
type Waiting = HashMap<String, (oneshot::Sender<Value>, Option<OnUpdate>)>;

pub struct Host {
    output: Output,
    /// `None` once the host's input has closed, after which it can answer nothing.
    waiting: Mutex<Option<Waiting>>,
    /// Signalled whenever something is asked.
    pub asked: Notify,
    /// Cancelled when an extension asks omp to end.
    pub leave: tokio_util::sync::CancellationToken,
}

/// Tells the host that a question is void, unless it has been answered.
struct Withdrawal<'a> {
    host: &'a Host,
    id: String,
    frame: Value,
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        if self.host.waiting.lock().as_mut().is_some_and(|waiting| waiting.remove(&self.id).is_some()) {
            self.frame["targetId"] = self.id.as_str().into();
            self.host.post(self.frame.take());
        }
    }
}

impl Host {
    pub fn new(output: Output) -> Arc<Self> {
        Arc::new(Self {
            output,
            waiting: Mutex::new(Some(HashMap::new())),
            asked: Notify::new(),
            leave: Default::default(),
        })
    }

    /// Delivers `frame` if it is an answer. One to a question that is no longer open is dropped.
    pub fn takes(&self, frame: &Value) -> bool {
        let Some(kind) = frame["type"].as_str().filter(|kind| ANSWERS.contains(kind)) else { return false };
        if let Some((waiting, id)) = self.waiting.lock().as_mut().zip(frame["id"].as_str()) {
            match waiting.get(id) {
                Some((_, Some(update))) if kind == "host_tool_update" => {
                    update(ToolOutput::deserialize(&frame["partialResult"]).unwrap_or_default())
                }
                _ => waiting.remove(id).into_iter().for_each(|(answer, _)| drop(answer.send(frame.clone()))),
            }
        }
        true
    }

    pub fn hang_up(&self) {
        self.waiting.lock().take();
    }

    /// Sends a frame that gets no answer.
    pub fn post(&self, mut frame: Value) {
        frame["id"] = id::random_hex(8).into();
        let output = self.output.clone();
        tokio::spawn(async move { output.send(&frame).await });
    }

    fn tell(&self, method: &str, mut fields: Value) {
        fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        (fields["type"], fields["method"]) = ("extension_ui_request".into(), method.into());
        self.post(fields);
    }

    async fn ask(&self, mut question: Value, withdrawal: Value, on_update: Option<OnUpdate>) -> Result<Value> {
        const GONE: &str = "The host has closed its input and cannot answer.";
        let (id, (sender, answer)) = (id::random_hex(8), oneshot::channel());
        self.waiting.lock().as_mut().context(GONE)?.insert(id.clone(), (sender, on_update));
        question["id"] = id.as_str().into();
        let _withdrawal = Withdrawal { host: self, id, frame: withdrawal };
        self.asked.notify_waiters();
        // The events that led to the question go first.
        tokio::task::yield_now().await;
        self.output.send(&question).await;
        answer.await.ok().context(GONE)
    }

    async fn dialog(&self, method: &str, mut fields: Value) -> Option<Value> {
        (fields["type"], fields["method"]) = ("extension_ui_request".into(), method.into());
        let answer =
            self.ask(fields, json!({ "type": "extension_ui_request", "method": "cancel" }), None).await.ok()?;
        (answer["cancelled"] != true).then_some(answer)
    }

    async fn pick_label(&self, title: &str, options: &[(String, &str)]) -> Option<usize> {
        let mut fields =
            json!({ "title": title, "options": options.iter().map(|(label, _)| label).collect::<Vec<_>>() });
        if options.iter().any(|(_, description)| !description.is_empty()) {
            fields["optionDetails"] =
                options.iter().map(|(_, description)| json!({ "description": description })).collect();
        }
        let answer = self.dialog("select", fields).await?;
        options.iter().position(|(label, _)| answer["value"] == *label)
    }
}

#[async_trait]
impl Ui for Host {
    fn is_interactive(&self) -> bool {
        self.waiting.lock().is_some()
    }

    async fn select(&self, select: Select) -> Option<Selection> {
        let title = format!("{}\n{}", select.title, select.body).trim_end().to_owned();
        let shown: Vec<_> =
            (0..select.choices.len()).filter(|index| select.choices[*index].hidden_in & 1 == 0).collect();
        let mut picked = Vec::new();
        // The protocol has one answer to a dialog, named by its label: labels must differ, and several are picked in turn.
        loop {
            let mut seen = HashMap::new();
            let option = |index: &usize| {
                let choice = &select.choices[*index];
                let mark = if picked.contains(index) { "[x] " } else { "" };
                match *seen.entry(&choice.label).and_modify(|times| *times += 1).or_insert(1) {
                    1 => (format!("{mark}{}", choice.label), choice.description.as_str()),
                    times => (format!("{mark}{} ({times})", choice.label), choice.description.as_str()),
                }
            };
            let options: Vec<_> =
                shown.iter().map(option).chain(select.multiple.then(|| ("Done selecting".to_owned(), ""))).collect();
            match shown.get(self.pick_label(&title, &options).await?) {
                Some(index) if !select.multiple => return Some(Selection { picked: vec![*index], action: None }),
                Some(index) if picked.contains(index) => picked.retain(|other| other != index),
                Some(index) => picked.push(*index),
                None => return Some(Selection { picked, action: None }),
            }
        }
    }

    async fn input(&self, input: Input) -> Option<String> {
        let hint = if input.placeholder.is_empty() { input.initial } else { input.placeholder };
        let fields = json!({ "title": input.title, "placeholder": hint, "secret": input.secret });
        self.dialog("input", fields).await?["value"].as_str().map(str::to_owned)
    }

    async fn confirm(&self, title: &str, body: &str) -> bool {
        self.dialog("confirm", json!({ "title": title, "message": body }))
            .await
            .is_some_and(|answer| answer["confirmed"] == true)
    }

    fn set_draft(&self, text: &str) {
        self.tell("set_editor_text", json!({ "text": text }));
    }
}

#[async_trait]
impl Surface for Host {
    fn mode(&self) -> &'static str {
        "rpc"
    }

    fn show(&self, place: Place, key: &str, rows: Option<&[String]>) -> Result<()> {
        let placement = match place {
            Place::AboveEditor => "aboveEditor",
            Place::BelowEditor => "belowEditor",
            Place::Modal => bail!("custom components are unsupported over RPC"),
        };
        self.tell("setWidget", json!({ "widgetKey": key, "widgetLines": rows, "widgetPlacement": placement }));
        Ok(())
    }

    fn notify(&self, level: omp_core::Level, message: &str) -> bool {
        self.tell("notify", json!({ "message": message, "notifyType": level }));
        true
    }

    fn status_changed(&self, key: &str, text: Option<&str>) {
        self.tell("setStatus", json!({ "statusKey": key, "statusText": text }));
    }

    fn set_title(&self, title: &str) -> Result<()> {
        self.tell("setTitle", json!({ "title": title }));
        Ok(())
    }

    async fn edit(&self, title: &str, text: &str) -> Result<Option<String>> {
        let answer = self.dialog("editor", json!({ "title": title, "prefill": text })).await;
        Ok(answer.and_then(|answer| answer["value"].as_str().map(str::to_owned)))
    }

    fn shut_down(&self) -> Result<()> {
        self.leave.cancel();
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolDefinition {
    pub name: String,
    description: String,
    parameters: serde_json::Map<String, Value>,
    load_mode: Option<String>,
    #[serde(default)]
    hidden: bool,
}

pub struct HostTool(pub Arc<Host>, pub ToolDefinition);

#[async_trait]
impl Tool for HostTool {
    fn name(&self) -> &str {
        &self.1.name
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        ToolSpec::new(&self.1.name, &self.1.description, self.1.parameters.clone().into())
    }

    fn exposure(&self) -> Exposure {
        match self.1.load_mode.as_deref() {
            _ if self.1.hidden => Exposure::Indexed,
            Some("essential") => Exposure::Direct,
            Some("discoverable") => Exposure::Indexed,
            _ => Exposure::WhileFew,
        }
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let call = json!({ "type": "host_tool_call", "toolCallId": context.call_id, "toolName": self.1.name, "arguments": args });
        let asked = self.0.ask(call, json!({ "type": "host_tool_cancel" }), Some(context.update.clone()));
        let answer = context.cancel.run_until_cancelled(asked).await.context("The call was interrupted.")??;
        let output = ToolOutput::deserialize(&answer["result"]).context("The host's result is malformed")?;
        Ok(ToolOutput { is_error: output.is_error || answer["isError"] == true, ..output })
    }
}

pub struct HostScheme {
    pub host: Arc<Host>,
    pub writable: bool,
}

impl HostScheme {
    async fn request(&self, mut request: Value) -> Result<Value> {
        request["type"] = "host_uri_request".into();
        let answer = self.host.ask(request, json!({ "type": "host_uri_cancel" }), None).await?;
        if answer["isError"] == true {
            bail!("{}", answer["error"].as_str().or(answer["content"].as_str()).unwrap_or("The host refused."));
        }
        Ok(answer)
    }
}

#[async_trait]
impl Scheme for HostScheme {
    async fn read(&self, url: &str) -> Result<Resource> {
        let answer = self.request(json!({ "operation": "read", "url": url })).await?;
        let content = answer["content"].as_str().context("The host's answer has no `content`")?;
        let notes = answer["notes"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .map(|note| format!("\n[{note}]"));
        Ok(Resource::Text(content.to_owned() + &notes.collect::<String>()))
    }

    async fn write(&self, url: &str, content: &str) -> Result<String> {
        if !self.writable {
            bail!("{url} is read-only");
        }
        self.request(json!({ "operation": "write", "url": url, "content": content })).await?;
        Ok(format!("Wrote {url}"))
    }
}
