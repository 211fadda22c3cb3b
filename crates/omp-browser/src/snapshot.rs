//! The accessibility tree as a short outline, with a reference on each element that can be acted on.

use crate::journal::Journal;
use omp_core::json::plain;
use omp_core::text::one_line;
use serde_json::Value;
use std::collections::HashMap;

const MAX_INDENT: usize = 12;
const TEXT_CHARS: usize = 1000;
/// Roles that say nothing unless the element has a name or takes focus.
const WRAPPERS: [&str; 8] =
    ["generic", "none", "paragraph", "LabelText", "MenuListPopup", "rowgroup", "strong", "emphasis"];
const NOISE: [&str; 3] = ["InlineTextBox", "LineBreak", "ListMarker"];
const FLAGS: [&str; 7] = ["checked", "pressed", "selected", "expanded", "disabled", "required", "invalid"];

fn property(node: &Value, name: &str) -> String {
    let found = node["properties"].as_array().into_iter().flatten().find(|property| property["name"] == name);
    found.map(|property| plain(&property["value"]["value"])).unwrap_or_default()
}

/// `nodes` is the answer to `Accessibility.getFullAXTree`.
pub fn outline(nodes: &[Value], journal: &mut Journal) -> String {
    // A node is taken out when it is shown, so none is shown twice.
    let mut by_id: HashMap<&str, &Value> =
        nodes.iter().filter_map(|node| Some((node["nodeId"].as_str()?, node))).collect();
    let mut lines = Vec::new();
    // Each node with its depth, and the name of the element around it, which its text would only repeat.
    let mut stack: Vec<(&Value, usize, &str)> = nodes.first().map(|root| (root, 0, "")).into_iter().collect();
    while let Some((node, mut depth, mut said)) = stack.pop() {
        let [role, name] = ["role", "name"].map(|field| node[field]["value"].as_str().unwrap_or_default().trim());
        let (indent, value) = ("  ".repeat(depth.min(MAX_INDENT)), plain(&node["value"]["value"]));
        let takes_focus = property(node, "focusable") == "true";
        let is_wrapper = role == "RootWebArea" || (WRAPPERS.contains(&role) && name.is_empty() && !takes_focus);
        if NOISE.contains(&role) {
            continue;
        }
        if role == "StaticText" {
            if !said.contains(name) {
                lines.push(format!("{indent}{}", one_line(name, TEXT_CHARS)));
            }
            continue;
        }
        if node["ignored"] != true && !is_wrapper {
            let mut words = vec![role.to_owned()];
            words.extend((!name.is_empty()).then(|| format!("{:?}", one_line(name, TEXT_CHARS))));
            if let Some(id) = node["backendDOMNodeId"].as_u64().filter(|_| takes_focus || is_widget(role)) {
                words.push(format!("[e{}]", journal.reference_to(id)));
            }
            words.extend((!value.is_empty()).then(|| format!("value={:?}", one_line(&value, TEXT_CHARS))));
            words.extend(FLAGS.into_iter().filter(|flag| property(node, flag) == "true").map(str::to_owned));
            lines.push(format!("{indent}- {}", words.join(" ")));
            (depth, said) = (depth + 1, name);
            // Its content is its value.
            if !value.is_empty() && !property(node, "editable").is_empty() {
                continue;
            }
        }
        let children = node["childIds"].as_array().into_iter().flatten().rev();
        stack.extend(children.filter_map(|id| by_id.remove(id.as_str()?)).map(|child| (child, depth, said)));
    }
    if lines.is_empty() { "(The page is empty.)".to_owned() } else { lines.join("\n") }
}

fn is_widget(role: &str) -> bool {
    ["button", "link", "checkbox", "radio", "switch", "tab", "menuitem", "option", "treeitem"].contains(&role)
}
