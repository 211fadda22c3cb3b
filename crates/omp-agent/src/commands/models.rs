use crate::{Outcome, Session, SlashCommand, tokens};
use anyhow::{Result, bail};
use omp_ai::Selected;
use omp_core::{
    settings::MODEL_ROLES,
    ui::{Choice, Select},
};
use std::sync::Arc;

const ROLES: [(&str, &str); 4] = [
    ("default", "new sessions"),
    ("smol", "titles and small side jobs"),
    ("slow", "hard problems"),
    ("plan", "plan mode"),
];

pub(super) fn commands() -> Vec<SlashCommand> {
    vec![
        SlashCommand::new("model", "[name]", "Switch the model", model),
        SlashCommand::new("thinking", "[level]", "Set how much the model thinks", thinking),
    ]
}

async fn model(session: Arc<Session>, name: String) -> Result<Outcome> {
    if !name.is_empty() {
        return switch(&session, session.models().resolve(&name, None).await?);
    }
    let ui = super::dialogs(&session, "Name the model: /model provider/id")?;
    let mut models = session.models().usable().await;
    let usable: std::collections::HashSet<_> = models.iter().map(|model| model.selector()).collect();
    models.extend(session.models().all().await.into_iter().filter(|model| !usable.contains(&model.selector())));
    let (roles, current) = (session.config().settings.get(&MODEL_ROLES), session.model().map(|model| model.selector()));
    let choices = models.iter().enumerate().map(|(index, model)| {
        let selector = model.selector();
        let mut facts = vec![tokens::short(model.context_window)];
        facts.extend((Some(&selector) == current.as_ref()).then(|| "current".to_owned()));
        facts.extend(roles.iter().filter(|(_, assigned)| **assigned == selector).map(|(role, _)| role.clone()));
        facts.extend((index >= usable.len()).then(|| "needs /login".to_owned()));
        Choice {
            hidden_in: u32::from(index >= usable.len() && !usable.is_empty()),
            ..Choice::described(selector, facts.join(" · "))
        }
    });
    let select = Select {
        initial: models.iter().position(|model| Some(model.selector()) == current).unwrap_or(0),
        views: vec!["usable".to_owned(), "all".to_owned()],
        actions: vec![('r', "assign a role".to_owned())],
        ..Select::new("Model", choices)
    };
    let Some(selection) = ui.select(select).await else { return Ok(Outcome::Done) };
    let Some(model) = selection.picked.first().map(|index| models[*index].clone()) else { return Ok(Outcome::Done) };
    if !usable.contains(&model.selector()) {
        bail!("{} has no credentials. Add them with /login {}", model.selector(), model.provider);
    }
    if selection.action.is_none() {
        return switch(&session, Selected { model, thinking: None });
    }
    let choices = ROLES.map(|(role, purpose)| Choice::described(role, purpose));
    let Some(index) = ui.pick(Select::new(format!("Use {} for", model.selector()), choices)).await else {
        return Ok(Outcome::Done);
    };
    assign(&session, ROLES[index].0, &model.selector())?;
    Outcome::output(format!("`{}` is now the `{}` model.", model.selector(), ROLES[index].0))
}

fn assign(session: &Session, role: &str, selector: &str) -> Result<()> {
    session.config().settings.save(&format!("{}.{role}", MODEL_ROLES.key()), Some(selector.into()))
}

fn switch(session: &Session, selected: Selected) -> Result<Outcome> {
    let selector = selected.model.selector();
    session.set_model(selected);
    // Someone who has no default yet would otherwise have to choose again at every start.
    if session.ui().is_interactive() && !session.config().settings.get(&MODEL_ROLES).contains_key("default") {
        assign(session, "default", &selector)?;
        return Outcome::output(format!("Model: `{selector}`, now also your default."));
    }
    Outcome::output(format!("Model: `{selector}`"))
}

async fn thinking(session: Arc<Session>, level: String) -> Result<Outcome> {
    let levels = session.require_model()?.thinking_levels();
    let level = if level.is_empty() {
        let initial = levels.iter().position(|level| *level == session.thinking()).unwrap_or(0);
        let select =
            Select { initial, ..Select::new("Thinking", levels.iter().map(|level| Choice::new(level.name()))) };
        let Some(index) = super::dialogs(&session, "Name the level: /thinking high")?.pick(select).await else {
            return Ok(Outcome::Done);
        };
        levels[index]
    } else {
        level.parse()?
    };
    session.set_thinking(level);
    Outcome::output(format!("Thinking: {}", session.thinking()))
}
