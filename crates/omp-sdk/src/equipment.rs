//! The tools that each agent has its own of, since they remember what it read and started.

use anyhow::Result;
use async_trait::async_trait;
use omp_agent::{Hook, Session};
use omp_core::{Workspace, settings};
use omp_eval::Kernels;
use omp_tools::{Confine, Shell, Toolbox};
use std::sync::Arc;

pub(crate) struct Equipment {
    pub shell: Arc<Shell>,
    pub kernels: Arc<Kernels>,
}

/// What confines commands, if the settings ask for a sandbox. An error if the system cannot enforce one.
fn sandbox(workspace: &Workspace) -> Result<Option<Confine>> {
    let settings = &workspace.config.settings;
    if !settings.get(&settings::SANDBOX_ENABLED) {
        return Ok(None);
    }
    let mut writable = workspace.roots();
    writable.extend(settings.get(&settings::SANDBOX_WRITABLE).iter().map(|dir| workspace.resolve(dir)));
    let sandbox = omp_guard::Sandbox::new(&writable, settings.get(&settings::SANDBOX_NETWORK))?;
    Ok(Some(Arc::new(move |command| sandbox.confine(command))))
}

impl Equipment {
    /// Gives the session its tools. The hook that is returned ends their processes.
    pub fn issue(session: &Session) -> Result<Arc<Self>> {
        let (workspace, settings) = (session.workspace(), &session.config().settings);
        let (readers, confine) = (omp_documents::readers(), sandbox(workspace)?);
        let toolbox = Toolbox::new(
            workspace,
            omp_tools::Options { confine: confine.clone(), readers, grammars: Some(Arc::new(omp_syntax::Syntax)) },
        );
        let mut tools = toolbox.tools();
        let switches = [("ast_grep", &settings::AST_GREP_ENABLED), ("ast_edit", &settings::AST_EDIT_ENABLED)];
        tools.extend(omp_syntax::tools());
        let kernels = Kernels::new(confine.clone());
        tools.extend(Kernels::is_enabled(session.config()).then(|| kernels.tool()));
        tools.extend(settings.get(&settings::DEBUG_ENABLED).then(|| omp_ide::debug_tool(confine)));
        tools.retain(|tool| switches.iter().all(|(name, enabled)| tool.name() != *name || settings.get(enabled)));
        session.set_tools("omp", tools);
        Ok(Arc::new(Self { shell: toolbox.shell(), kernels }))
    }
}

#[async_trait]
impl Hook for Equipment {
    fn for_child(self: Arc<Self>, child: &Session) -> Result<Option<Arc<dyn Hook>>> {
        Ok(Some(Self::issue(child)?))
    }

    async fn on_close(&self, _: &Session) {
        self.kernels.shutdown();
        self.shell.shutdown().await;
    }
}
