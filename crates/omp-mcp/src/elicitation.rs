//! A server's form, put to the user one field at a time.

use omp_core::{
    Ui,
    json::{items, string},
    ui::{Choice, Input, Select},
};
use serde_json::{Map, Value, json};

const MAX_FIELDS: usize = 50;
const TRIES: usize = 3;

/// The result for `elicitation/create`; `None` if the user left a dialog.
pub async fn ask(ui: &dyn Ui, server: &str, params: &Value) -> Option<Value> {
    let schema = &params["requestedSchema"];
    let fields = schema["properties"].as_object().cloned().unwrap_or_default();
    let opening = Select {
        body: string(&params["message"]).to_owned(),
        ..Select::new(format!("The MCP server {server} asks"), ["Answer", "Decline"].map(Choice::new))
    };
    if !ui.is_interactive() || !schema.is_object() || fields.len() > MAX_FIELDS || ui.pick(opening).await? != 0 {
        return Some(json!({ "action": "decline" }));
    }
    let mut content = Map::new();
    for (name, field) in &fields {
        let title = format!("{server}: {} {}", field["title"].as_str().unwrap_or(name), string(&field["description"]));
        let required = items(&schema["required"]).contains(&json!(name));
        let options = options(field);
        let value = if options.is_empty() {
            type_in(ui, title.trim(), field, required).await?
        } else {
            choose(ui, title.trim(), field, options).await?
        };
        if !value.is_null() {
            content.insert(name.clone(), value);
        }
    }
    Some(json!({ "action": "accept", "content": content }))
}

/// The values that a field is limited to, with their labels.
fn options(field: &Value) -> Vec<(Value, String)> {
    if field["type"] == "boolean" {
        return vec![(json!(true), "Yes".to_owned()), (json!(false), "No".to_owned())];
    }
    let field = field.get("items").unwrap_or(field);
    let plain = items(&field["enum"]).iter().enumerate().map(|(index, value)| (value, &field["enumNames"][index]));
    let titled = items(&field["oneOf"]).iter().chain(items(&field["anyOf"])).map(|it| (&it["const"], &it["title"]));
    plain
        .chain(titled)
        .map(|(value, label)| (value.clone(), label.as_str().unwrap_or(string(value)).to_owned()))
        .collect()
}

async fn choose(ui: &dyn Ui, title: &str, field: &Value, options: Vec<(Value, String)>) -> Option<Value> {
    let multiple = field["type"] == "array";
    let initial = options.iter().position(|(value, _)| *value == field["default"]).unwrap_or(0);
    let choices: Vec<_> = options.iter().map(|(_, label)| Choice::new(label.clone())).collect();
    let selection = ui.select(Select { initial, multiple, ..Select::new(title, choices) }).await?;
    let mut picked = selection.picked.into_iter().filter_map(|index| Some(options.get(index)?.0.clone()));
    if multiple { Some(Value::Array(picked.collect())) } else { picked.next() }
}

/// `Null` stands for an optional field that was left empty.
async fn type_in(ui: &dyn Ui, title: &str, field: &Value, required: bool) -> Option<Value> {
    let initial = match &field["default"] {
        Value::Null => String::new(),
        Value::String(default) => default.clone(),
        default => default.to_string(),
    };
    let mut input = Input { initial, ..Input::new(title) };
    for _ in 0..TRIES {
        let typed = ui.input(input.clone()).await?;
        let (value, wanted) = match string(&field["type"]) {
            _ if typed.trim().is_empty() => ((!required).then_some(Value::Null), "required"),
            "integer" => (typed.trim().parse::<i64>().ok().map(Value::from), "a whole number"),
            "number" => (serde_json::from_str::<Value>(&typed).ok().filter(Value::is_number), "a number"),
            _ => return Some(Value::String(typed)),
        };
        if value.is_some() {
            return value;
        }
        input = Input { initial: typed, ..Input::new(format!("{title} ({wanted})")) };
    }
    None
}
