//! Puts what the user has set up into a session: instructions, notes, skills, rules and Markdown commands.

use crate::Options;
use anyhow::{Result, bail};
use async_trait::async_trait;
use omp_agent::{
    Call, Hook, Outcome, Prompt, SYSTEM_PROMPT, Session, SlashCommand,
    features::{CommandHooks, StreamRules},
};
use omp_core::{ToolOutput, text::count, tool::Access};
use omp_discovery::{Discovered, Status, trust};
use omp_mcp::Mcp;
use omp_team::Team;
use parking_lot::Mutex;
use std::{collections::HashSet, path::PathBuf, sync::Arc};

pub struct Customization {
    options: Arc<Options>,
    discovered: Mutex<Arc<Discovered>>,
    stream_rules: Arc<StreamRules>,
    /// The notes already given, and the first entry of the context then: after a compaction they are due again.
    told: Mutex<(String, HashSet<PathBuf>)>,
}

impl Customization {
    pub(crate) fn attach(session: &Session, options: &Options) -> Arc<Self> {
        let this = Self::instruct(
            session,
            Arc::new(options.clone()),
            Arc::new(Discovered::load(session.config(), &options.discovery)),
        );
        session.add_hook(this.clone());
        session.add_hook(Arc::new(CommandHooks::default()));
        this.offer(session);
        this
    }

    /// The part that a subagent gets too.
    fn instruct(session: &Session, options: Arc<Options>, found: Arc<Discovered>) -> Arc<Self> {
        let this = Arc::new(Self {
            options,
            discovered: Mutex::new(found),
            told: Mutex::default(),
            stream_rules: Arc::default(),
        });
        session.add_hook(this.stream_rules.clone());
        this.set_instructions(session);
        this
    }

    pub(crate) fn start_servers(&self, session: &Session) {
        session.feature::<Mcp>().inspect(|mcp| mcp.configure(omp_mcp::FILES, &self.discovered().mcp_servers));
    }

    pub fn discovered(&self) -> Arc<Discovered> {
        self.discovered.lock().clone()
    }

    /// Looks again at what the user has set up, and says what is active now.
    pub async fn reload(&self, session: &Session) -> Result<String> {
        let config = session.config();
        if let Some(demand) = trust::renewed_demand(config) {
            let question = "The project's own code or settings have changed. Trust them?";
            if !session.ui().confirm(question, &omp_core::text::fenced("", &demand.items.join("\n"))).await {
                bail!(
                    "Nothing was reloaded, because the project's code has changed since it was trusted. `omp trust` reviews it."
                );
            }
            demand.remember(&config.paths, true)?;
        }
        let found = Arc::new(Discovered::load(config, &self.options.discovery));
        *self.discovered.lock() = found.clone();
        self.set_instructions(session);
        self.offer(session);
        self.start_servers(session);
        if let Some(extensions) = session.feature::<omp_extensions::Extensions>() {
            extensions.reload(&found.modules).await;
        }
        let with = |wanted: Status| found.inventory.iter().filter(|item| item.status == wanted).count();
        let waiting = match with(Status::Untrusted) {
            0 => String::new(),
            waiting => format!(" {waiting} more wait for `omp trust` and a restart."),
        };
        Ok(format!("Reloaded: {} active.{waiting}", count(with(Status::Active), "item")))
    }

    fn set_instructions(&self, session: &Session) {
        let found = self.discovered();
        let base = self.options.system_prompt.as_deref().or(found.system_prompt.as_deref()).unwrap_or(SYSTEM_PROMPT);
        let appended = self.options.append_system_prompt.as_deref().or(found.append_system_prompt.as_deref());
        let section = found.prompt_section(session.agent());
        let parts = [base, appended.unwrap_or_default(), &section].map(str::trim);
        session.set_instructions(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"));
        self.stream_rules.set_rules(found.stream_rules(session.agent()), omp_syntax::matches);
    }

    /// Hands the rest of what was found to the features that use it.
    fn offer(&self, session: &Session) {
        let found = self.discovered();
        session.workspace().add_scheme("skill", found.skill_scheme());
        session.workspace().add_scheme("rule", found.rule_scheme());

        // The text is expanded with all other input, in `on_input`.
        let command = |name: String, hint: &str, description: &str, source| {
            let typed = format!("/{name}");
            let run = move |_, args: String| {
                std::future::ready(Ok(Outcome::Send(format!("{typed} {args}").trim_end().into())))
            };
            SlashCommand::new(&name, hint, description, run).from_source(source)
        };
        let templates =
            found.commands.iter().map(|it| command(it.name.clone(), &it.argument_hint, &it.description, "file"));
        let skills = found
            .skills
            .iter()
            .filter(|_| found.skill_commands)
            .map(|it| command(format!("skill:{}", it.name), "", &it.description, "skill"));
        session.set_commands("files", templates.chain(skills).collect());
        session.feature::<CommandHooks>().inspect(|hooks| hooks.set_hooks(found.command_hooks.clone()));
        Team::of(session).inspect(|team| team.set_agents(found.agents.clone()));
        let idle_hooks = CommandHooks::unsupported(&found.command_hooks).map(|hook| {
            format!("{}: omp has no {} event, so that hook does not run.", hook.path.display(), hook.event)
        });
        found
            .problems
            .iter()
            .map(ToString::to_string)
            .chain(idle_hooks)
            .for_each(|problem| session.config().warn(problem));
        session.show_warnings();
    }
}

#[async_trait]
impl Hook for Customization {
    fn for_child(self: Arc<Self>, child: &Session) -> Result<Option<Arc<dyn Hook>>> {
        Ok(Some(Self::instruct(child, self.options.clone(), self.discovered())))
    }

    async fn on_input(&self, _: &Session, prompt: &mut Prompt) -> Result<bool> {
        if let Some(expanded) = self.discovered().expand(&prompt.text)? {
            prompt.text = expanded;
        }
        Ok(true)
    }

    async fn after_tool(&self, session: &Session, call: &Call, access: &Access, output: &mut ToolOutput) {
        let named =
            ["path", "cwd"].into_iter().filter_map(|key| call.args[key].as_str()).filter(|path| !path.contains("://"));
        let named = named.map(|path| {
            let whole = session.workspace().resolve(path);
            // What follows a colon is usually a range of lines.
            if whole.exists() { whole } else { session.workspace().resolve(path.split(':').next().unwrap_or(path)) }
        });
        let found = self.discovered();
        let notes: Vec<_> = named
            .chain(access.writes.iter().cloned())
            .flat_map(|path| found.notes_for(session.agent(), &path))
            .collect();
        if notes.is_empty() {
            return;
        }
        let context =
            session.with_log(|log| log.branch().items.first().map(|item| item.entry_id.clone())).unwrap_or_default();
        let mut told = self.told.lock();
        if told.0 != context {
            *told = (context, HashSet::new());
        }
        for note in notes.into_iter().filter(|note| told.1.insert(note.path.clone())) {
            output.add_note(&format!(
                "<system-reminder>\nThese apply where you are working:\n{}</system-reminder>",
                note.render()
            ));
        }
    }

    async fn on_switch(&self, _: &Session) {
        self.told.lock().1.clear();
    }
}
