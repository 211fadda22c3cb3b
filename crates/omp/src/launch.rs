//! Starts the front end that the flags ask for.

use crate::{
    attachments,
    cli::{Mode, RunArgs},
    commands, exit, interactive, print, rpc,
};
use anyhow::{Result, ensure};
use omp_agent::{
    commands::{pick_foreign_session, pick_session},
    features::AutoTitle,
};
use omp_core::{fs, settings::AUTO_RESUME};
use omp_sdk::{Agent, History, Options, Trust};
use omp_session::import::Source;
use std::{io::IsTerminal, sync::Arc};

/// An agent that has been put together, and what is left to do once its front end can show dialogs.
pub struct Launch {
    pub agent: Agent,
    pub args: RunArgs,
    pub options: Options,
}

/// Adds what the command line has beyond the library.
fn prepare(agent: &Agent, args: &RunArgs) {
    agent.session().set_commands("providers", commands::providers::slash_commands());
    agent.session().set_commands("plugins", commands::plugins::slash_commands());
    agent.session().set_service_tier(args.service_tier.clone());
}

/// Whether a flag asks for a list of sessions to pick from.
fn wants_picker(args: &RunArgs) -> bool {
    args.resume.as_deref() == Some("") || args.from_claude || args.from_codex
}

pub async fn serve_editor(args: &RunArgs, options: Options) -> Result<()> {
    ensure!(
        args.messages.is_empty() && options.history == History::New && !wants_picker(args),
        "In ACP mode, the editor sends the prompts and chooses the session; arguments cannot."
    );
    let (stopped, args) = (exit::stopped(args.max_time)?, args.clone());
    omp_acp::serve(options, move |agent| prepare(agent, &args), async { stopped.await.into() }).await
}

impl Launch {
    pub async fn new(mut args: RunArgs, options: Options) -> Result<Self> {
        let agent = Agent::assemble(&options)?;
        prepare(&agent, &args);
        if !args.extension_args.is_empty() {
            if agent.customization().discovered().modules.is_empty() {
                crate::cli::refuse_unknown_flag();
            }
            agent.extensions().load().await?;
            args.messages.splice(..0, agent.extensions().spare_words());
        }
        Ok(Self { agent, args, options })
    }

    /// Selects the model. Without one the session still opens, so that the user can log in.
    pub async fn choose_model(&self) -> Result<()> {
        self.agent.choose_model(&self.options).await
    }

    /// Runs the picker that `-r`, `--from-claude` or `--from-codex` asks for, if one does.
    pub async fn pick_history(&self) -> Result<()> {
        let session = self.agent.session();
        let source = self.args.from_claude.then_some(Source::Claude).or(self.args.from_codex.then_some(Source::Codex));
        let picked = match source {
            Some(source) => pick_foreign_session(session, source).await?,
            None => self.args.resume.as_deref() == Some("") && pick_session(session).await?,
        };
        // A model named by a flag wins over the one in the session.
        if picked && self.options.model.is_some() { self.choose_model().await } else { Ok(()) }
    }
}

/// Work that starts in the home folder moves to a scratch folder: the whole home is no project to search or snapshot.
fn leave_home(args: &mut RunArgs, options: &mut Options) -> Result<()> {
    let (paths, _, cwd) = options.locate()?;
    if cwd == fs::real_path(&paths.home) {
        let own = Some(paths.home.join("tmp")).filter(|dir| dir.is_dir());
        let scratch = own.unwrap_or_else(|| paths.root.join("scratch"));
        fs::create_private_dir(&scratch)?;
        exit::complain(&format!("Working in {}. --allow-home stays in the home folder.", paths.shorten(&scratch)));
        args.anchor(&cwd);
        *options = Options { cwd: Some(scratch), ..args.options()? };
    }
    Ok(())
}

pub async fn run(mut args: RunArgs) -> Result<()> {
    let mut options = args.options()?;
    if let Some(session) = &args.export {
        return commands::export(&options, session, args.messages.first());
    }
    if args.mode == Some(Mode::Acp) {
        return serve_editor(&args, options).await;
    }
    if !args.allow_home && options.cwd.is_none() {
        leave_home(&mut args, &mut options)?;
    }
    if matches!(args.mode, Some(Mode::Rpc | Mode::RpcUi)) {
        ensure!(!wants_picker(&args), "RPC mode has no list of sessions to pick from. Name one: --resume ID.");
        return rpc::run(Launch::new(args, options).await?).await;
    }
    let on_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    if args.print || args.mode.is_some() || !on_terminal {
        return print::run(Launch::new(args, options).await?).await;
    }

    if matches!(options.trust, Trust::Remembered) {
        options.trust = Trust::Ask(commands::ask_for_trust);
    }
    let mut launch = Launch::new(args, options).await?;
    if launch.options.history == History::New
        && !wants_picker(&launch.args)
        && launch.agent.session().config().settings.get(&AUTO_RESUME)
    {
        launch.agent.close().await?;
        launch = Launch::new(launch.args, Options { history: History::Continue, ..launch.options }).await?;
    }
    if !launch.args.no_title {
        launch.agent.session().add_hook(Arc::new(AutoTitle::default()));
    }
    let prompts = attachments::prompts(launch.agent.session().config(), &launch.args.messages, None)?;
    let agent = launch.agent.clone();
    let ended = interactive::run(launch, prompts).await;
    ended.and(agent.close().await)
}
