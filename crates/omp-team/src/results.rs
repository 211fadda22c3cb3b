//! How a subagent hands in its result, and `agent://`, where it can be read.

use crate::schema::Schema;
use anyhow::{Context, Result, anyhow, bail};
use async_trait::async_trait;
use omp_agent::{Hook, Session};
use omp_core::{
    AssistantMessage, Message, Tool, ToolContext, ToolOutput, ToolSpec, Workspace, fs,
    model::ModelFacts,
    resource::{Resource, Scheme, inside, split_url},
    settings::TASK_REQUEST_BUDGET,
    text,
    tool::{Access, Exposure, Tier},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::sync::{Arc, Weak};
use tokio_util::sync::CancellationToken;

pub(crate) const YIELD: &str = "yield";
/// Results that do not fit the schema, or endings without one, before the agent has failed.
const MAX_TRIES: u32 = 4;

/// The `yield` tool, and the hook that ends the run once it has been used.
pub(crate) struct Yield {
    schema: Option<Schema>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    outcome: Option<Result<Value>>,
    tries: u32,
    turns: u64,
}

impl Yield {
    pub fn new(schema: Option<Schema>) -> Self {
        Self { schema, state: Mutex::default() }
    }

    pub fn has_schema(&self) -> bool {
        self.schema.is_some()
    }

    pub fn take(&self) -> Option<Result<Value>> {
        self.state.lock().outcome.take()
    }
}

#[async_trait]
impl Tool for Yield {
    fn name(&self) -> &str {
        YIELD
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let data = self
            .schema
            .as_ref()
            .map_or(json!({ "type": "string", "description": "Your full report" }), |schema| schema.source.clone());
        let parameters = json!({ "type": "object", "properties": { "data": data, "error": { "type": "string" } } });
        ToolSpec::new(
            YIELD,
            "Finish, with your result in `data`, or with `error` if the work cannot be done.",
            parameters,
        )
    }

    fn exposure(&self) -> Exposure {
        Exposure::Direct
    }

    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::tier(Tier::Read)
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let mut args = args
            .get("result")
            .filter(|result| result.get("data").or(result.get("error")).is_some())
            .cloned()
            .unwrap_or(args);
        context.workspace.config.secrets.mask_json(&mut args);
        let mut state = self.state.lock();
        if let Some(error) = args["error"].as_str().filter(|error| !error.is_empty() && args["data"].is_null()) {
            state.outcome = Some(Err(anyhow!("{error}")));
            return Ok(ToolOutput::text("Reported."));
        }
        // Some models put the fields beside `data` rather than in it.
        let data = args.get("data").cloned().unwrap_or(args);
        let checked = match &self.schema {
            Some(schema) => schema.check(data.clone()),
            None if data.is_null() || data == json!({}) => Err(anyhow!("`data` is missing.")),
            None => Ok(data.clone()),
        };
        state.tries += 1;
        match checked {
            Err(error) if state.tries < MAX_TRIES => bail!("{error}\nCall yield again."),
            checked => {
                state.outcome =
                    Some(checked.with_context(|| format!("Its result was {}", text::elide(&data.to_string(), 4000))))
            }
        }
        Ok(ToolOutput::text("Reported."))
    }
}

#[async_trait]
impl Hook for Yield {
    async fn after_turn(&self, session: &Session, _: &AssistantMessage, _: &[Arc<Message>]) -> Result<bool> {
        let (budget, mut state) = (session.config().settings.get(&TASK_REQUEST_BUDGET), self.state.lock());
        state.turns += 1;
        match state.turns {
            _ if state.outcome.is_some() => return Ok(false),
            turns if turns == budget => session.tell(Message::reminder(
                "budget",
                "Your budget of requests is spent. Wrap up, and yield what you have.",
            )),
            turns if budget > 0 && turns > budget * 3 / 2 => {
                bail!("It did not finish in {turns} requests (task.softRequestBudget).")
            }
            _ => {}
        }
        Ok(true)
    }

    /// A plain answer serves as the result, unless there is a schema to meet.
    async fn on_idle(&self, session: &Session, _: &CancellationToken) {
        let answer = session.last_answer();
        let mut state = self.state.lock();
        state.tries += 1;
        if state.tries < MAX_TRIES && (self.has_schema() || answer.is_none()) {
            session.wake(Message::reminder("yield", "Nobody gets your answer until you call `yield`."));
        }
    }
}

pub(crate) fn as_text(data: &Value) -> String {
    data.as_str().map_or_else(|| format!("{data:#}"), str::to_owned)
}

pub(crate) fn store(root: &Session, id: &str, result: &str) -> Result<()> {
    fs::write_private(&root.workspace().artifacts.dir()?.join(format!("{id}.md")), result.as_bytes())
}

/// `agent://<id>`, and `agent://<id>/<field>/<index>` into a result that is JSON.
pub(crate) struct Results(pub Weak<Session>);

#[async_trait]
impl Scheme for Results {
    async fn read(&self, url: &str) -> Result<Resource> {
        let rest = split_url(url).map_or("", |(_, rest)| rest).replace("?q=", "/");
        let (id, path) = rest.split_once('/').unwrap_or((&rest, ""));
        let dir = self.0.upgrade().context("The session has ended.")?.workspace().artifacts.dir()?;
        let text = fs::read_text(&inside(&dir, &format!("{id}.md"))?)?;
        let text =
            text.with_context(|| format!("No agent `{id}` has reported. `hub` with op \"list\" shows the agents."))?;
        if path.is_empty() {
            return Ok(Resource::Text(text));
        }
        let whole: Value = serde_json::from_str(&text)
            .ok()
            .with_context(|| format!("{id}'s result is plain text; read agent://{id}"))?;
        let mut value = &whole;
        for key in path.split(['/', '.', '[', ']']).filter(|key| !key.is_empty()) {
            let fields = || {
                value
                    .as_object()
                    .map(|fields| fields.keys().cloned().collect::<Vec<_>>().join(", "))
                    .unwrap_or_default()
            };
            let inner = value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?));
            value = inner.with_context(|| format!("{id}'s result has no `{key}` there. Fields: {}", fields()))?;
        }
        Ok(Resource::Text(as_text(value)))
    }
}
