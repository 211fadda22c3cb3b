//! What a call and its result are about, in words for a person.

use omp_agent::DISPATCHER;
use omp_core::text;
use serde_json::Value;

/// The arguments that say best what a call is about, most telling first.
const SUBJECTS: &[&str] =
    &["command", "pattern", "query", "url", "path", "file_path", "paths", "description", "action", "op", "code"];
const TASK_CHARS: usize = 60;

fn shown(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
        _ => return None,
    };
    (!text.is_empty()).then_some(text)
}

pub fn subject(tool: &str, args: &Value) -> String {
    let named = |key: &str| shown(&args[key]);
    let short = |value: &Value| shown(value).filter(|text| text.len() < 200 && !text.contains('\n'));
    match (tool, named("pattern"), named("path")) {
        ("task", ..) => {
            let tasks = args["tasks"].as_array().map_or(std::slice::from_ref(args), Vec::as_slice);
            tasks.iter().map(assignment).collect::<Vec<_>>().join("\n")
        }
        ("hub", ..) => {
            let to = named("to").map(|to| format!("to {to}:"));
            let words = [named("op"), to, named("from"), named("ids"), named("message")];
            words.into_iter().flatten().collect::<Vec<_>>().join(" ")
        }
        (DISPATCHER, ..) => format!("looks up {}", named("name").unwrap_or_default()),
        (_, Some(pattern), Some(path)) => format!("{pattern} in {path}"),
        _ => SUBJECTS
            .iter()
            .find_map(|key| named(key))
            .or_else(|| args.as_object()?.values().find_map(short))
            .unwrap_or_default(),
    }
}

fn assignment(item: &Value) -> String {
    let who = shown(&item["name"]).or_else(|| shown(&item["agent"])).map(|who| who + ": ").unwrap_or_default();
    who + &text::one_line(item["task"].as_str().unwrap_or_default(), TASK_CHARS)
}

/// Subagents' reports without the markup that the model gets. With `brief`, each is one line.
pub fn reports(output: &str, brief: bool) -> String {
    let (mut lines, mut in_report) = (Vec::<String>::new(), false);
    for line in output.lines() {
        let opening =
            line.strip_prefix("<agent id=\"").and_then(|it| it.strip_suffix("\">")?.split_once("\" status=\""));
        match (opening, lines.last_mut()) {
            (Some((id, status)), _) => {
                in_report = true;
                lines.push(format!("{id} {status}:"));
            }
            _ if line == "</agent>" => in_report = false,
            (_, Some(report)) if in_report && brief => report.extend([" ", line.trim()]),
            // What follows is advice for the model.
            _ => lines.push(line.split(" Each result arrives").next().unwrap_or(line).to_owned()),
        }
    }
    lines.join("\n")
}
