//! A throwaway home whose `models.yml` points at a scripted model.

use async_trait::async_trait;
use omp_ai::{Models, Observer, Progress, Reply, Request};
use omp_core::{AssistantMessage, Config, Content, Message, StreamEvent, ThinkingLevel, ToolResult, ToolSpec};
use omp_testkit::ScriptedModel;
use serde_json::{Value, json};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// A model on each wire, and on each host that changes a wire.
pub const EVERY_WIRE: [&str; 12] = [
    "anthropic/claude-haiku-4-5",
    "anthropic/claude-opus-5",
    "openai/gpt-5.5",
    "openai-codex/gpt-5.5",
    "azure/gpt-5.5",
    "chat/main",
    "mistral/mistral-medium-latest",
    "github-copilot/claude-opus-5",
    "google/gemini-3.5-flash",
    "google-vertex/gemini-2.5-pro",
    "google-vertex/claude-opus-5@default",
    "amazon-bedrock/global.anthropic.claude-opus-5",
];
pub const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

pub struct Rig {
    pub server: ScriptedModel,
    pub home: tempfile::TempDir,
    pub config: Arc<Config>,
    pub models: Arc<Models>,
}

/// What a home holds. `URL` in any of it stands for the scripted server.
#[derive(Default)]
pub struct Setup<'a> {
    pub providers: Value,
    pub settings: Value,
    pub env: &'a [(&'a str, &'a str)],
    pub files: &'a [(&'a str, &'a str)],
}

impl Setup<'_> {
    pub fn start(self) -> Rig {
        let (server, home) = (ScriptedModel::start(), tempfile::tempdir().unwrap());
        let fill = |text: &str| text.replace("URL/", &format!("{}/", server.url()));
        let mut settings = json!({
            "retry": {"baseDelayMs": 1, "maxRetries": 2},
            "catalog": {"url": "URL/api.json"},
            "disabledProviders": ["ollama", "llama.cpp", "lm-studio"],
        });
        settings.as_object_mut().unwrap().extend(self.settings.as_object().cloned().unwrap_or_default());
        let (settings, providers) = (settings.to_string(), json!({"providers": self.providers}).to_string());
        let own = [(".omp/agent/config.yml", &settings[..]), (".omp/agent/models.yml", &providers[..])];
        for (path, text) in own.iter().chain(self.files) {
            omp_core::fs::write_private(&home.path().join(path), fill(text).as_bytes()).unwrap();
        }
        let values: Vec<_> = self.env.iter().map(|(name, value)| (*name, fill(value))).collect();
        let env: Vec<_> = values.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let config = Arc::new(Config::isolated(home.path(), home.path(), &env).unwrap());
        Rig { models: Arc::new(Models::new(config.clone()).unwrap()), server, home, config }
    }
}

/// A provider of the user's own with the models `main` and `small`.
pub fn custom(key: Value) -> Value {
    let model =
        |id| json!({"id": id, "reasoning": true, "input": ["text", "image"], "cost": {"input": 3, "output": 15}});
    json!({"baseUrl": "URL/v1", "api": "openai-completions", "apiKey": key, "models": [model("main"), model("small")]})
}

impl Rig {
    pub fn new() -> Self {
        Self::with(Value::Null)
    }

    /// Every provider of [`EVERY_WIRE`], under these settings.
    pub fn with(settings: Value) -> Self {
        let names = EVERY_WIRE.map(|selector| selector.split_once('/').unwrap().0);
        let mut providers: Value =
            names.into_iter().map(|name| (name, json!({"baseUrl": "URL/v1", "apiKey": "test-key"}))).collect();
        providers["chat"] = custom(json!("test-key"));
        Setup { providers, settings, ..Setup::default() }.start()
    }

    /// What another process on the same home would have.
    pub fn restarted(&self) -> Arc<Models> {
        Arc::new(Models::new(self.config.clone()).unwrap())
    }

    pub async fn request(&self, selector: &str, messages: Vec<Message>) -> Request {
        let schema = json!({"type": "object", "properties": {"path": {"type": "string"}, "limit": {"type": "integer"}}, "required": ["path"]});
        Request {
            thinking: ThinkingLevel::High,
            system: "SYSTEM".into(),
            messages: messages.into_iter().map(Arc::new).collect(),
            tools: [ToolSpec::new("read", "Reads a file.", schema)].into(),
            session_id: "session-1".to_owned(),
            ..Request::new(self.models.resolve(selector, None).await.unwrap().model)
        }
    }

    pub async fn send(&self, request: Request) -> Reply {
        let models = self.models.clone();
        // Spawning proves that the future can be sent.
        tokio::spawn(async move { models.complete(request, &mut (), &CancellationToken::new()).await }).await.unwrap()
    }

    pub async fn ask(&self, selector: &str) -> Reply {
        self.send(self.request(selector, vec![Message::user_text("go")]).await).await
    }

    pub async fn error(&self, selector: &str) -> String {
        self.ask(selector).await.message.error_message.expect("the request fails")
    }

    pub async fn watch(&self, selector: &str, mut watcher: Watcher) -> (Reply, Watcher) {
        let (request, cancel) = (self.request(selector, vec![Message::user_text("go")]).await, watcher.cancel.clone());
        (self.models.complete(request, &mut watcher, &cancel).await, watcher)
    }

    /// The `authorization` header of each request so far.
    pub fn bearers(&self) -> Vec<String> {
        self.server.requests().iter().map(|request| request.header("authorization").replace("Bearer ", "")).collect()
    }
}

/// With `OMP_RECORD_REQUESTS` set to a file, every request is added to it, for `tests/check_with_sdks.py`.
impl Drop for Rig {
    fn drop(&mut self) {
        use std::io::Write;
        let Some(path) = std::env::var_os("OMP_RECORD_REQUESTS") else { return };
        let mut file = omp_core::fs::create_private(path.as_ref()).unwrap();
        for request in self.server.requests() {
            let record =
                json!({"path": request.path, "query": request.query, "headers": request.headers, "body": request.raw});
            file.write_all(format!("{record}\n").as_bytes()).unwrap();
        }
    }
}

#[derive(Default)]
pub struct Watcher {
    pub seen: Vec<Progress>,
    /// The reply as a front end would build it from the events.
    pub partial: AssistantMessage,
    pub cancel: CancellationToken,
    pub cancel_on: Option<fn(&Progress) -> bool>,
}

#[async_trait]
impl Observer for Watcher {
    async fn on(&mut self, progress: Progress) {
        match &progress {
            Progress::Started(empty) => self.partial = empty.clone(),
            Progress::Stream(event) => StreamEvent::apply(event, &mut self.partial),
            _ => {}
        }
        if self.cancel_on.is_some_and(|should| should(&progress)) {
            self.cancel.cancel();
        }
        self.seen.push(progress);
    }
}

pub fn image() -> Content {
    Content::Image { data: PIXEL.to_owned(), mime_type: "image/png".to_owned() }
}

pub fn result(id: &str, content: Vec<Content>) -> Message {
    Message::ToolResult(ToolResult {
        tool_call_id: id.to_owned(),
        tool_name: "read".to_owned(),
        content,
        ..ToolResult::default()
    })
}

/// The prompt, the reply, and a result for each of its calls.
pub fn after(reply: &AssistantMessage) -> Vec<Message> {
    let results =
        reply.tool_calls().enumerate().map(|(at, call)| result(&call.id, vec![Content::text(format!("RESULT-{at}"))]));
    [Message::user_text("go"), Message::Assistant(reply.clone())].into_iter().chain(results).collect()
}
