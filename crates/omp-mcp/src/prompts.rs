//! A server's prompts, as `/server:prompt name=value`.

use crate::{Server, content};
use anyhow::{Context, Result, ensure};
use omp_agent::{Outcome, Prompt, SlashCommand};
use omp_core::json::{items, string};
use serde_json::{Map, Value, json};
use std::sync::Arc;

pub fn commands(server: &Arc<Server>) -> Vec<SlashCommand> {
    let command = |prompt: &Value| {
        let name = format!("{}:{}", server.name(), string(&prompt["name"])).replace(char::is_whitespace, "-");
        let hint: Vec<_> = items(&prompt["arguments"]).iter().map(|it| format!("{}=…", string(&it["name"]))).collect();
        let (server, listed) = (server.clone(), prompt.clone());
        let run = move |_, typed: String| fetch(server.clone(), listed.clone(), typed);
        SlashCommand::new(&name, &hint.join(" "), string(&prompt["description"]), run).from_source("mcp_prompt")
    };
    server.catalog().prompts.iter().map(command).collect()
}

/// `name=value` words go by name and others by place; a prompt's only argument takes all of the text.
fn arguments(declared: &[Value], typed: &str) -> Result<Map<String, Value>> {
    let names: Vec<_> = declared.iter().map(|it| string(&it["name"])).collect();
    let words = match names[..] {
        [only] if !typed.is_empty() && !typed.starts_with(&format!("{only}=")) => vec![typed.to_owned()],
        _ => shlex::split(typed).context("A quote is not closed")?,
    };
    let (mut given, mut unnamed) = (Map::new(), Vec::new());
    for word in &words {
        match word.split_once('=').filter(|(name, _)| names.contains(name)) {
            Some((name, value)) => drop(given.insert(name.to_owned(), json!(value))),
            None => unnamed.push(word),
        }
    }
    for word in unnamed {
        let free = names.iter().find(|name| !given.contains_key(**name));
        let name = free.with_context(|| format!("`{word}` is one argument too many; quote a value with spaces"))?;
        given.insert((*name).to_owned(), json!(word));
    }
    for (name, argument) in names.iter().zip(declared) {
        ensure!(
            argument["required"].as_bool() != Some(true) || given.contains_key(*name),
            "This prompt needs {name}=…"
        );
    }
    Ok(given)
}

async fn fetch(server: Arc<Server>, prompt: Value, typed: String) -> Result<Outcome> {
    let params = json!({ "name": prompt["name"], "arguments": arguments(items(&prompt["arguments"]), &typed)? });
    let result = server.request("prompts/get", params, &|_| {}).await?;
    // As attachments, so that an `@path` in a server's text reads no file.
    let attachments = items(&result["messages"]).iter().map(|message| content::of_block(&message["content"])).collect();
    Ok(Outcome::Send(Prompt { text: String::new(), attachments }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_go_by_name_or_by_place() {
        let declared = [json!({ "name": "city", "required": true }), json!({ "name": "state" })];
        let read = |typed| arguments(&declared, typed).map(Value::Object).map_err(|error| error.to_string());
        assert_eq!(read("CA city=\"San Jose\""), Ok(json!({ "city": "San Jose", "state": "CA" })));
        assert_eq!(read("state=CA"), Err("This prompt needs city=…".to_owned()));
        assert_eq!(arguments(&declared[..1], "it's a=b").unwrap()["city"], "it's a=b");
    }
}
