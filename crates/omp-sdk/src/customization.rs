//! Puts what the user has set up into a session: instructions, notes, skills, rules and Markdown commands.

use crate::Options;
use anyhow::Result;
use async_trait::async_trait;
use omp_agent::{Call, Hook, Outcome, Prompt, SYSTEM_PROMPT, Session, SlashCommand};
use omp_core::{ToolOutput, tool::Access};
use omp_discovery::Discovered;
use parking_lot::Mutex;
use std::{collections::HashSet, path::PathBuf, sync::Arc};

pub struct Customization {
    options: Options,
    discovered: Mutex<Arc<Discovered>>,
    /// The notes already given, and the first entry of the context then: after a compaction they are due again.
    told: Mutex<(String, HashSet<PathBuf>)>,
}

impl Customization {
    pub(crate) fn attach(session: &Session, options: &Options) -> Arc<Self> {
        let discovered = Mutex::new(Arc::new(Discovered::load(session.config(), &options.discovery)));
        let this = Arc::new(Self { options: options.clone(), discovered, told: Mutex::default() });
        this.apply(session);
        session.add_hook(this.clone());
        this
    }

    pub fn discovered(&self) -> Arc<Discovered> {
        self.discovered.lock().clone()
    }

    fn apply(&self, session: &Session) {
        let found = self.discovered();
        let base = self.options.system_prompt.as_deref().or(found.system_prompt.as_deref()).unwrap_or(SYSTEM_PROMPT);
        let appended = self.options.append_system_prompt.as_deref().or(found.append_system_prompt.as_deref());
        let section = found.prompt_section();
        let parts = [base, appended.unwrap_or_default(), &section].map(str::trim);
        session.set_instructions(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"));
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
        found.problems.iter().for_each(|problem| session.config().warn(problem.to_string()));
    }
}

#[async_trait]
impl Hook for Customization {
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
        let notes: Vec<_> =
            named.chain(access.writes.iter().cloned()).flat_map(|path| found.notes_for(&path)).collect();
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
            let path = session.workspace().display(&note.path);
            output.add_note(&format!(
                "<system-reminder>\nInstructions from {path} apply here:\n{}\n</system-reminder>",
                note.text.trim()
            ));
        }
    }

    async fn on_switch(&self, _: &Session) {
        self.told.lock().1.clear();
    }
}
