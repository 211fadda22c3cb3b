//! A recorded request, with views of it that are the same on every wire.

use super::Wire;
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    /// The body as it came.
    pub raw: String,
    /// Null unless the body is JSON.
    pub body: Value,
}

impl Request {
    pub fn wire(&self) -> Option<Wire> {
        Wire::of(&self.path)
    }

    /// The header's value, or nothing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn messages(&self) -> &[Value] {
        ["messages", "input", "contents"].iter().find_map(|key| self.body[key].as_array()).map_or(&[], Vec::as_slice)
    }

    /// The system prompt, the messages and the results; not the tools' definitions or the calls.
    pub fn text(&self) -> String {
        lines(self.system_fields().chain(self.messages()))
    }

    pub fn system(&self) -> String {
        let inline =
            self.messages().iter().filter(|message| message["role"] == "system" || message["role"] == "developer");
        lines(self.system_fields().chain(inline))
    }

    /// What the user's messages say, without tool results.
    pub fn user(&self) -> String {
        let messages = self.messages().iter().filter(|message| message["role"] == "user");
        lines(messages.flat_map(blocks).filter(|block| !is_result(block)))
    }

    /// The text of each tool result.
    pub fn results(&self) -> Vec<String> {
        let items = self.messages().iter().flat_map(|message| std::iter::once(message).chain(blocks(message)));
        items.filter(|item| is_result(item)).map(|result| lines([result])).collect()
    }

    pub fn tool_names(&self) -> Vec<String> {
        let places = ["/tools/0/functionDeclarations", "/toolConfig/tools", "/tools"];
        let tools = places.iter().find_map(|at| self.body.pointer(at)?.as_array()).into_iter().flatten();
        let name = |tool: &Value| {
            ["/name", "/function/name", "/toolSpec/name"]
                .iter()
                .find_map(|at| Some(tool.pointer(at)?.as_str()?.to_owned()))
        };
        tools.filter_map(name).collect()
    }

    fn system_fields(&self) -> impl Iterator<Item = &Value> {
        ["system", "instructions", "systemInstruction"].into_iter().map(|key| &self.body[key])
    }
}

fn blocks(message: &Value) -> &[Value] {
    let content = message.get("parts").unwrap_or(&message["content"]);
    content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice)
}

fn is_result(item: &Value) -> bool {
    item["role"] == "tool"
        || item["type"] == "tool_result"
        || item["type"] == "function_call_output"
        || item.get("functionResponse").or(item.get("toolResult")).is_some()
}

fn lines<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    const HOLDERS: [&str; 8] =
        ["text", "content", "parts", "output", "error", "response", "functionResponse", "toolResult"];
    let texts = values.into_iter().map(|value| match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => lines(items),
        _ => lines(HOLDERS.iter().filter_map(|key| value.get(key)).collect::<Vec<_>>()),
    });
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}
