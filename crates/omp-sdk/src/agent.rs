use crate::{
    Customization, Options, equipment::Equipment, images::FitImages, inventory, mentions::Mentions, sharing, start,
    stored_secrets::StoredSecrets,
};
use anyhow::{Result, bail};
use omp_agent::{
    Delivery, Events, Parts, Prompt, Session, ToolChoice, commands,
    compaction::AutoCompaction,
    features::{Approvals, CacheWatch, EmptyReplies, LongPrompts, LoopGuard, Undo},
};
use omp_ai::Models;
use omp_core::{
    Event, Message, Tool, ToolContext, Ui, Workspace,
    message::{Execution, text_of},
    settings,
};
use omp_extensions::Extensions;
use omp_mcp::Mcp;
use omp_team::Team;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// A session with omp's tools and features attached. It needs a Tokio runtime.
#[derive(Clone)]
pub struct Agent {
    session: Arc<Session>,
    equipment: Arc<Equipment>,
    mcp: Arc<Mcp>,
    stored_secrets: Arc<StoredSecrets>,
    extensions: Arc<Extensions>,
    customization: Arc<Customization>,
}

impl Agent {
    /// Opens a session that is ready for a prompt.
    pub async fn open(options: Options) -> Result<Self> {
        let agent = Self::assemble(&options)?;
        agent.ready().await?;
        agent.choose_model(&options).await?;
        Ok(agent)
    }

    /// The first step of [`Agent::open`], which waits for nothing. The session has no model yet.
    pub fn assemble(options: &Options) -> Result<Self> {
        let config = Arc::new(options.load_config()?);
        let models = Arc::new(Models::new(config.clone())?);
        let (location, log) = start::open_log(&config, options)?;
        let workspace = Arc::new(Workspace::new(config.clone(), config.cwd.clone(), Arc::default()));
        let session = Session::new(Parts { workspace, models, budget: Arc::default(), location, log });

        session.choose_tools(options.tools.clone());
        let equipment = Equipment::issue(&session)?;
        session.add_hook(equipment.clone());
        Team::attach(&session);
        let mcp = Mcp::attach(&session, &options.discovery);
        session.set_commands(
            "omp",
            [
                commands::builtin(),
                inventory::commands(),
                sharing::commands(),
                Undo::commands(),
                vec![Approvals::command()],
            ]
            .concat(),
        );
        let customization = Customization::attach(&session, options);
        let extensions =
            Extensions::attach(&session, &customization.discovered().modules, options.extension_args.clone());
        let stored_secrets = Arc::new(StoredSecrets::default());
        session.add_hook(stored_secrets.clone());
        session.add_hook(Arc::new(Mentions));
        session.workspace().add_scheme("omp", Arc::new(crate::manual::Manual));
        omp_memory::attach(&session);
        omp_web::attach(&session);
        omp_browser::attach(&session);
        omp_github::attach(&session);
        omp_collab::attach(&session);
        session.add_hook(Arc::new(FitImages));
        if config.settings.get(&settings::LSP_ENABLED) {
            // Before undo, which then records what they format.
            let servers = omp_ide::LanguageServers::new(config.clone());
            session.set_tools("language servers", vec![servers.tool()]);
            session.add_hook(servers);
        }
        omp_agent::modes::attach(&session);
        session.add_hook(Arc::new(Approvals::default()));
        if !options.ephemeral && config.settings.get(&settings::UNDO_ENABLED) {
            session.add_hook(Arc::new(Undo::new(session.workspace().clone())));
        }
        session.add_hook(Arc::new(LoopGuard::default()));
        session.add_hook(Arc::new(EmptyReplies::default()));
        session.add_hook(Arc::new(LongPrompts));
        session.add_hook(Arc::new(AutoCompaction::default()));
        session.add_hook(Arc::new(CacheWatch::default()));
        Ok(Self { session, equipment, mcp, extensions, stored_secrets, customization })
    }

    /// Starts what runs beside the session. A front end calls it once it can show dialogs.
    pub async fn start(&self) -> Result<()> {
        self.customization.start_servers(&self.session);
        self.extensions.ready().await
    }

    /// Starts, and checks that each tool asked for by name exists. Where no person is kept waiting, or tools were
    /// named, it first waits for the servers that bring tools.
    pub async fn ready(&self) -> Result<()> {
        self.start().await?;
        if !self.session.ui().is_interactive() || matches!(self.session.tool_choice(), ToolChoice::Only(_)) {
            self.mcp.ready().await;
        }
        let ToolChoice::Only(names) = self.session.tool_choice() else { return Ok(()) };
        let known: Vec<_> = self.session.all_tools().iter().map(|tool| tool.name().to_owned()).collect();
        match names.iter().find(|name| !known.contains(name) && *name != "ask") {
            Some(name) => bail!("There is no tool `{name}`. The tools are: {}.", known.join(", ")),
            None => Ok(()),
        }
    }

    /// Selects the model that `options` name, else the session's own, else the user's default.
    pub async fn choose_model(&self, options: &Options) -> Result<()> {
        // Extensions may bring providers.
        self.extensions.load().await?;
        let chosen = start::choose_model(&self.session, options).await;
        self.session.show_warnings();
        chosen
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// The skills, commands, themes and the like that were found.
    pub fn customization(&self) -> &Arc<Customization> {
        &self.customization
    }

    pub fn extensions(&self) -> &Arc<Extensions> {
        &self.extensions
    }

    pub fn subscribe(&self) -> Events {
        self.session.subscribe()
    }

    /// Adds a tool, or replaces the one of that name.
    pub fn add_tool(&self, tool: impl Tool + 'static) {
        self.session.set_host_tools(&format!("tool {}", tool.name()), vec![Arc::new(tool)]);
    }

    /// Replaces the MCP servers that `source`, such as an editor, brings.
    pub fn add_mcp_servers(&self, source: &str, servers: Vec<omp_discovery::McpServer>) {
        self.mcp.configure(source, &servers);
    }

    /// Gives the agent a person to ask: for approvals, and through the `ask` tool.
    pub fn attach_ui(&self, ui: Arc<dyn Ui>) {
        self.session.set_ui(ui);
        if self.session.config().settings.get(&settings::ASK_ENABLED) {
            self.session.set_tools("ask", vec![omp_tools::ask_tool()]);
        }
    }

    /// Sends a prompt or runs a slash command, waits until all of its work is done, and returns the answer.
    pub async fn prompt(&self, prompt: impl Into<Prompt>) -> Result<String> {
        let (mut events, mut answer) = (self.subscribe(), Ok(String::new()));
        let mut work = std::pin::pin!(async {
            self.session.submit(prompt, Delivery::FollowUp).await?;
            self.session.settled().await;
            anyhow::Ok(())
        });
        let mut note = |event| match event {
            Event::CommandOutput { text } => answer = Ok(text),
            Event::AgentEnd { error: Some(error), .. } => answer = Err(anyhow::anyhow!(error)),
            Event::AgentEnd { messages, .. } => {
                answer = Ok(messages
                    .iter()
                    .rev()
                    .find_map(|message| message.as_assistant())
                    .map(|reply| reply.text())
                    .unwrap_or_default());
            }
            _ => {}
        };
        loop {
            tokio::select! {
                Some(event) = events.next() => note(event),
                done = &mut work => break done?,
            };
        }
        std::iter::from_fn(|| events.try_next()).for_each(note);
        answer
    }

    /// Runs a command of the user's own, as `!` does. With `private`, as for `!!`, the model does not learn of it.
    /// `on_output` gets the end of the output so far.
    pub async fn run_shell(
        &self,
        command: &str,
        private: bool,
        cancel: &CancellationToken,
        on_output: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<Execution> {
        self.stored_secrets.learn(&self.session).await;
        let run = self.equipment.shell.run_for_user(command, cancel, on_output).await?;
        let run = Execution { exclude_from_context: private, ..run };
        self.session.tell(Message::BashExecution(run.clone()));
        Ok(run)
    }

    /// Runs Python of the user's own in the model's kernel, as `$` does; otherwise like [`Agent::run_shell`].
    pub async fn run_python(
        &self,
        code: &str,
        private: bool,
        cancel: &CancellationToken,
        on_output: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Execution> {
        self.stored_secrets.learn(&self.session).await;
        let context = ToolContext {
            call_id: String::new(),
            workspace: self.session.workspace().clone(),
            host: self.session.clone(),
            cancel: cancel.clone(),
            update: Arc::new(move |output| on_output(&text_of(&output.content))),
        };
        let run =
            Execution { exclude_from_context: private, ..self.equipment.kernels.run_for_user(code, &context).await? };
        self.session.tell(Message::PythonExecution(run.clone()));
        Ok(run)
    }

    /// Stops all work and every child process. An error means that the end of the session is not on disk.
    pub async fn close(&self) -> Result<()> {
        let closed = self.session.close().await;
        self.session.workspace().artifacts.reset(None);
        closed
    }
}
