//! What extensions ask and show the user.

use super::Params;
use crate::Extensions;
use anyhow::Result;
use omp_agent::Session;
use omp_core::{
    Level,
    text::one_line,
    ui::{Choice, Input, Select},
};
use serde_json::{Value, json};

const MAX_LINE_CHARS: usize = 200;

fn select(params: &Params) -> Result<Select> {
    let choices: Vec<(String, String)> = params.get("choices")?;
    let initial = params.0["initial"].as_u64().map(|index| index as usize).filter(|index| *index < choices.len());
    let choices = choices.into_iter().map(|(label, description)| Choice::described(label, description));
    Ok(Select { initial: initial.unwrap_or(0), ..Select::new(params.text("title"), choices) })
}

impl Extensions {
    pub(super) async fn interact(&self, session: &Session, method: &str, params: &Params) -> Result<Value> {
        let (ui, surface) = (session.ui(), self.surface());
        let (title, text) = (params.text("title"), params.text("text"));
        // With nobody to see it, what cannot be shown is not missed.
        let shown =
            |outcome: Result<()>| if ui.is_interactive() { outcome.map(|()| Value::Null) } else { Ok(Value::Null) };
        match method {
            "select" => {
                let select = select(params)?;
                Ok(ui.pick(select).await.into())
            }
            "confirm" => Ok(ui.confirm(title, params.text("body")).await.into()),
            "input" => {
                let placeholder = one_line(params.text("placeholder"), MAX_LINE_CHARS);
                Ok(ui.input(Input { placeholder, ..Input::new(title) }).await.into())
            }
            "editor" => {
                if let Ok(edited) = surface.edit(title, text).await {
                    return Ok(edited.into());
                }
                Ok(ui.input(Input { initial: text.to_owned(), ..Input::new(title) }).await.into())
            }
            "notify" => {
                let level = match params.text("level") {
                    "error" => Level::Error,
                    "warning" => Level::Warning,
                    _ => Level::Info,
                };
                if !surface.notify(level, &session.config().secrets.mask(params.text("message"))) {
                    session.notify(level, params.text("message"));
                }
                Ok(Value::Null)
            }
            "setStatus" => {
                let key = params.text("key");
                self.state.lock().badges.insert(key.to_owned());
                let status = params.optional_text("text").map(|text| one_line(text, MAX_LINE_CHARS));
                surface.status_changed(key, status.as_deref());
                session.set_badge(key, status);
                Ok(Value::Null)
            }
            "setDraft" => {
                ui.set_draft(text);
                Ok(Value::Null)
            }
            "draft" => Ok(surface.draft().unwrap_or_default().into()),
            "show" => shown(self.show(params.get("place")?, params.text("key"), params.get("rows")?)),
            "setTitle" => shown(surface.set_title(&one_line(text, MAX_LINE_CHARS))),
            "setWorkingMessage" => shown(surface.set_working_message(params.optional_text("text"))),
            "shutdown" => shown(surface.shut_down()),
            "look" => Ok(json!(surface.look())),
            "themes" => Ok(surface.themes().into()),
            "setTheme" => surface.set_theme(params.text("name")).map(|()| Value::Null),
            _ => self.look_up(session, method, params).await,
        }
    }
}
