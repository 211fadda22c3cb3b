//! A toolbox in a temporary project, with a stand-in for the session.

use async_trait::async_trait;
use omp_core::{
    Config, Message, ToolContext, ToolOutput, Ui, Workspace, message::text_of, model::ModelFacts, tool::ToolHost,
    ui::Headless,
};
use omp_tools::{Options, Toolbox};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::{path::PathBuf, sync::Arc};
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct Host {
    pub told: Mutex<Vec<Message>>,
    details: Mutex<Option<Value>>,
    pub has_told: tokio::sync::Notify,
}

#[async_trait]
impl ToolHost for Host {
    fn session_id(&self) -> String {
        "the-session".to_owned()
    }

    fn session_file(&self) -> Option<PathBuf> {
        None
    }

    fn model(&self) -> ModelFacts {
        ModelFacts { id: "the-model".to_owned(), context_window: 8192, ..ModelFacts::default() }
    }

    fn ui(&self) -> Arc<dyn Ui> {
        Arc::new(Headless)
    }

    fn task_list(&self) -> Option<Value> {
        self.details.lock().clone()
    }

    fn tell(&self, message: Message) {
        self.told.lock().push(message);
        self.has_told.notify_one();
    }

    async fn call_tool(&self, name: &str, _: Value, _: CancellationToken) -> ToolOutput {
        ToolOutput::error(format!("no {name} here"))
    }
}

pub struct Bench {
    pub toolbox: Toolbox,
    pub host: Arc<Host>,
    workspace: Arc<Workspace>,
    folder: tempfile::TempDir,
}

impl Bench {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let config = Config::isolated(&folder.path().join("home"), folder.path(), &[]).unwrap();
        let workspace = Arc::new(Workspace::new(Arc::new(config), folder.path().to_owned(), Arc::default()));
        Self { toolbox: Toolbox::new(&workspace, Options::default()), host: Arc::default(), workspace, folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        omp_core::fs::write_atomic(&self.path(name), content.as_ref()).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// What the model would see; `Err` for an error result.
    pub async fn call(&self, name: &str, args: Value) -> Result<String, String> {
        let context = ToolContext {
            call_id: "call".to_owned(),
            workspace: self.workspace.clone(),
            host: self.host.clone(),
            cancel: CancellationToken::new(),
            update: Arc::new(|_: ToolOutput| {}),
        };
        let tool = self.toolbox.tools().into_iter().find(|tool| tool.name() == name).unwrap();
        let output = tool.run(args, &context).await.map_err(|error| format!("{error:#}"))?;
        *self.host.details.lock() = Some(output.details.clone());
        if output.is_error { Err(text_of(&output.content)) } else { Ok(text_of(&output.content)) }
    }

    pub async fn read(&self, path: &str) -> String {
        self.call("read", json!({"path": path})).await.unwrap()
    }

    /// Reads the file, and returns its `[path#TAG]` line.
    pub async fn header(&self, path: &str) -> String {
        self.read(path).await.lines().next().unwrap().to_owned()
    }

    pub async fn edit(&self, input: String) -> Result<String, String> {
        self.call("edit", json!({"input": input})).await
    }
}
