//! `ask`: questions for the user.

use crate::args::Args;
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Ui, Workspace,
    model::ModelFacts,
    tool::{Access, Exposure, Tier},
    ui::{Choice, Input, Select},
};
use serde_json::{Value, json};
use std::sync::Arc;

const OTHER: &str = "Other (type your own)";

pub fn ask_tool() -> Arc<dyn Tool> {
    Arc::new(Ask)
}

struct Ask;

struct Question {
    id: String,
    text: String,
    options: Vec<Choice>,
    multiple: bool,
    recommended: Option<usize>,
}

struct Answer {
    picked: Vec<String>,
    typed: Option<String>,
}

fn option(value: &Value) -> Result<Choice> {
    let args = Args(value);
    let label = value.as_str().map_or_else(|| args.required(&["label"]), Ok)?;
    let preview = args.text(&["preview"])?.unwrap_or("").to_owned();
    Ok(Choice { preview, ..Choice::described(label, args.text(&["description"])?.unwrap_or("")) })
}

impl Question {
    fn parse(value: &Value) -> Result<Self> {
        let args = Args(value);
        let options = args.list(&["options"]).iter().map(option).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            id: value["id"].as_str().unwrap_or("").to_owned(),
            text: args.required(&["question"])?.to_owned(),
            multiple: args.flag(&["multi", "multiSelect", "multiple"])?.unwrap_or(false),
            recommended: args.number(&["recommended"]).unwrap_or(None).filter(|index| *index < options.len()),
            options,
        })
    }

    /// `None` if the user left the dialog.
    async fn put(&self, ui: &dyn Ui) -> Option<Answer> {
        if self.options.is_empty() {
            return Some(Answer { picked: Vec::new(), typed: Some(ui.input(Input::new(&self.text)).await?) });
        }
        let mut choices = self.options.clone();
        if let Some(index) = self.recommended {
            choices[index].label.push_str(" (Recommended)");
        }
        choices.push(Choice::new(OTHER));
        let initial = self.recommended.unwrap_or(0);
        let select = Select { initial, multiple: self.multiple, ..Select::new(&self.text, choices) };
        let indexes = ui.select(select).await?.picked;
        let typed =
            if indexes.contains(&self.options.len()) { Some(ui.input(Input::new(&self.text)).await?) } else { None };
        let picked = indexes.iter().filter_map(|index| self.options.get(*index)).map(|choice| choice.label.clone());
        Some(Answer { picked: picked.collect(), typed })
    }
}

#[async_trait]
impl Tool for Ask {
    fn name(&self) -> &str {
        "ask"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let text = json!({"type": "string"});
        let option =
            json!({"type": "object", "properties": {"label": text, "description": text}, "required": ["label"]});
        let properties =
            json!({"question": text, "options": {"type": "array", "items": option}, "multi": {"type": "boolean"}});
        let question = json!({"type": "object", "properties": properties, "required": ["question"]});
        ToolSpec::new(
            "ask",
            "Ask the user for a decision that you cannot settle from the code. Put the best option first; they can \
             also type an answer.",
            json!({"type": "object", "properties": {"questions": {"type": "array", "items": question}}, "required": ["questions"]}),
        )
    }

    fn exposure(&self) -> Exposure {
        Exposure::Direct
    }

    fn is_inherited(&self) -> bool {
        false
    }

    fn runs_alone(&self) -> bool {
        true
    }

    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::tier(Tier::Read)
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let listed = Some(Args(&args).list(&["questions"])).filter(|listed| !listed.is_empty());
        let listed = listed.unwrap_or_else(|| vec![args.clone()]);
        let questions = listed.iter().map(Question::parse).collect::<Result<Vec<_>>>()?;
        let ui = context.host.ui();
        if !ui.is_interactive() {
            bail!("Nobody can answer here. Take the most reasonable choice, and say which.");
        }
        let (mut rows, mut results) = (Vec::<String>::new(), Vec::<Value>::new());
        for question in &questions {
            let answer = context.cancel.run_until_cancelled(question.put(&*ui)).await.flatten();
            let unanswered =
                || format!("{}\nThe user left `{}` unanswered.", rows.join("\n"), question.text).trim().to_owned();
            let Answer { picked, typed } = answer.with_context(unanswered)?;
            let said = picked.iter().chain(&typed).map(String::as_str).collect::<Vec<_>>().join(", ");
            rows.push(format!(
                "{}\nThe user answered: {}",
                question.text,
                if said.is_empty() { "none of these" } else { &said }
            ));
            let options: Vec<&str> = question.options.iter().map(|choice| choice.label.as_str()).collect();
            results.push(json!({
                "id": question.id, "question": question.text, "options": options, "multi": question.multiple,
                "selectedOptions": picked, "customInput": typed,
            }));
        }
        let details = if results.len() == 1 { results.remove(0) } else { json!({"results": results}) };
        Ok(ToolOutput::text(rows.join("\n")).with_details(details))
    }
}
