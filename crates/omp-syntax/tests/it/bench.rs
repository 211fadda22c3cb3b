//! The built-in tools and further ones in a temporary project. The tests of omp-documents use it too.

use async_trait::async_trait;
use omp_core::{
    Config, Message, Tool, ToolContext, ToolOutput, Ui, Workspace, message::text_of, model::ModelFacts, tool::ToolHost,
    ui::Headless,
};
use omp_tools::{Options, Toolbox};
use serde_json::{Value, json};
use std::{path::PathBuf, sync::Arc};
use tokio_util::sync::CancellationToken;

struct Host;

#[async_trait]
impl ToolHost for Host {
    fn session_id(&self) -> String {
        String::new()
    }

    fn session_file(&self) -> Option<PathBuf> {
        None
    }

    fn model(&self) -> ModelFacts {
        ModelFacts { context_window: 200_000, ..ModelFacts::default() }
    }

    fn ui(&self) -> Arc<dyn Ui> {
        Arc::new(Headless)
    }

    fn task_list(&self) -> Option<Value> {
        None
    }

    fn tell(&self, _: Message) {}

    async fn call_tool(&self, name: &str, _: Value, _: CancellationToken) -> ToolOutput {
        ToolOutput::error(name)
    }
}

pub struct Bench {
    pub context: ToolContext,
    tools: Vec<Arc<dyn Tool>>,
    folder: tempfile::TempDir,
}

impl Bench {
    pub fn with(options: Options, mut tools: Vec<Arc<dyn Tool>>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let config = Arc::new(Config::isolated(&folder.path().join("home"), folder.path(), &[]).unwrap());
        let workspace = Arc::new(Workspace::new(config, folder.path().to_owned(), Arc::default()));
        tools.extend(Toolbox::new(&workspace, options).tools());
        let context = ToolContext {
            call_id: String::new(),
            workspace,
            host: Arc::new(Host),
            cancel: CancellationToken::new(),
            update: Arc::new(|_: ToolOutput| {}),
        };
        Self { context, tools, folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        omp_core::fs::write_atomic(&self.path(name), content.as_ref()).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn tool(&self, name: &str) -> &Arc<dyn Tool> {
        self.tools.iter().find(|tool| tool.name() == name).unwrap()
    }

    /// What the model would see; `Err` for an error result.
    pub async fn call(&self, name: &str, args: Value) -> Result<String, String> {
        let output = self.tool(name).run(args, &self.context).await;
        output.map(|output| text_of(&output.content)).map_err(|error| format!("{error:#}"))
    }

    pub async fn read(&self, path: &str) -> Result<String, String> {
        self.call("read", json!({"path": path})).await
    }

    pub async fn write(&self, path: &str, content: &str) -> Result<String, String> {
        self.call("write", json!({"path": path, "content": content})).await
    }

    /// Reads the file, and applies hashline operations to what was read.
    pub async fn edit(&self, path: &str, operations: &str) -> Result<String, String> {
        let shown = self.read(path).await?;
        self.call("edit", json!({"input": format!("{}\n{operations}", shown.lines().next().unwrap())})).await
    }
}
