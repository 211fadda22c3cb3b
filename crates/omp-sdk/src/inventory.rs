//! Shows what was discovered, and switches parts of it off.

use crate::Customization;
use anyhow::Result;
use omp_agent::{Outcome, Session, SlashCommand, tokens};
use omp_core::{
    settings::DISABLED_EXTENSIONS,
    ui::{Choice, Select},
};
use omp_discovery::{Item, Kind, Status};
use std::sync::Arc;

const VIEWS: [(&str, &[Kind]); 6] = [
    ("all", &[]),
    ("skills", &[Kind::Skill]),
    ("context", &[Kind::SystemPrompt, Kind::ContextFile, Kind::Rule]),
    ("commands", &[Kind::SlashCommand, Kind::Agent]),
    ("MCP", &[Kind::Mcp]),
    ("code", &[Kind::Hook, Kind::Tool, Kind::ExtensionModule, Kind::Plugin]),
];

pub(crate) fn commands() -> Vec<SlashCommand> {
    let reload =
        |session: Arc<Session>, _| async move { Outcome::output(customization(&session).reload(&session).await?) };
    vec![
        SlashCommand::new("reload", "", "The same as /reload-plugins", reload),
        SlashCommand::new(
            "extensions",
            "",
            "Show the skills, rules, commands and servers that were found, and switch them on or off",
            browse,
        ),
        SlashCommand::new("reload-plugins", "", "Look again for skills, rules, commands, servers and plugins", reload),
    ]
}

fn customization(session: &Session) -> Arc<Customization> {
    session.feature().expect("the commands are attached with their feature")
}

fn facts(item: &Item) -> String {
    let cost = (item.tokens > 0).then(|| format!("{} tokens", tokens::short(item.tokens)));
    let facts = [item.status.to_string(), item.source.to_owned(), item.scope.name().to_owned()];
    facts.into_iter().chain(cost).collect::<Vec<_>>().join(" · ")
}

async fn browse(session: Arc<Session>, _: String) -> Result<Outcome> {
    let (customization, config, ui) = (customization(&session), session.config(), session.ui());
    let mut initial = 0;
    loop {
        let mut items = customization.discovered().inventory.clone();
        items.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        if items.is_empty() {
            return Outcome::output("No skills, rules, commands, servers or plugins were found.");
        }
        if !ui.is_interactive() {
            return Outcome::output(
                items
                    .iter()
                    .map(|item| format!("- `{}` {} · {}\n", item.id, facts(item), item.path.display()))
                    .collect::<String>(),
            );
        }
        let hidden_in = |item: &Item| {
            VIEWS
                .iter()
                .enumerate()
                .skip(1)
                .map(|(view, (_, kinds))| u32::from(!kinds.contains(&item.kind)) << view)
                .sum()
        };
        let choices = items.iter().map(|item| Choice {
            prefix: if item.status == Status::Active { "● " } else { "○ " }.to_owned(),
            preview: format!("{}\n{}", item.description, config.paths.shorten(&item.path)),
            hidden_in: hidden_in(item),
            ..Choice::described(&item.id, facts(item))
        });
        let views = VIEWS.iter().map(|(name, _)| (*name).to_owned()).collect();
        let Some(index) = ui
            .pick(Select {
                initial,
                views,
                switches: true,
                ..Select::new("Extensions: Space or Enter switches one on or off", choices)
            })
            .await
        else {
            return Ok(Outcome::Done);
        };
        let own =
            config.settings.user_value(DISABLED_EXTENSIONS.key()).and_then(|ids| serde_json::from_value(ids).ok());
        let (mut disabled, item): (Vec<String>, _) = (own.unwrap_or_default(), &items[index]);
        disabled.retain(|id| *id != item.id);
        disabled.extend((item.status != Status::Disabled).then(|| item.id.clone()));
        config.settings.save(DISABLED_EXTENSIONS.key(), (!disabled.is_empty()).then(|| disabled.into()))?;
        customization.reload(&session).await?;
        initial = index;
    }
}
