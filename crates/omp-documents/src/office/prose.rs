//! Paragraphs and tables, for which Word and PowerPoint use the same names in different namespaces.

use crate::table;
use roxmltree::{Document, Node};
use std::collections::HashMap;

/// Second copies of text, deleted text, and settings that reuse the names of content.
const SKIPPED: [&str; 4] = ["Fallback", "moveFrom", "del", "pPr"];

/// A table of Word's has no more columns.
const MAX_SPAN: usize = 63;

/// The level of each heading style, by its id.
pub type Styles = HashMap<String, usize>;

pub fn elements<'a, 'x>(root: Node<'a, 'x>, name: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    root.descendants().filter(move |node| node.tag_name().name() == name)
}

pub fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|found| found.name() == name).map(|found| found.value())
}

fn child<'a, 'x>(node: Node<'a, 'x>, name: &str) -> Option<Node<'a, 'x>> {
    node.children().find(|child| child.tag_name().name() == name)
}

/// The elements with one of `names` below `root`, in order, but not those within them. It does not recurse.
fn outermost<'a, 'x>(root: Node<'a, 'x>, names: &[&str]) -> Vec<Node<'a, 'x>> {
    let (mut found, mut pending) = (Vec::new(), root.children().rev().collect::<Vec<_>>());
    while let Some(node) = pending.pop() {
        let name = node.tag_name().name();
        if names.contains(&name) {
            found.push(node);
        } else if !SKIPPED.contains(&name) && attribute(node, "type") != Some("slidenum") {
            pending.extend(node.children().rev());
        }
    }
    found
}

/// A style's id is in the author's language, but the names of built-in styles are always English.
pub fn heading_styles(xml: &Document<'_>) -> Styles {
    let heading = |style: Node<'_, '_>| {
        let name = attribute(child(style, "name")?, "val")?.to_ascii_lowercase();
        let level = if name == "title" { 1 } else { name.strip_prefix("heading ")?.parse::<usize>().ok()? };
        Some((attribute(style, "styleId")?.to_owned(), level.clamp(1, 6)))
    };
    elements(xml.root(), "style").filter_map(heading).collect()
}

pub fn markdown(root: Node<'_, '_>, styles: &Styles) -> String {
    let mut out = String::new();
    for block in outermost(root, &["p", "tbl"]) {
        if block.tag_name().name() == "tbl" {
            for (nth, row) in outermost(block, &["tr"]).into_iter().enumerate() {
                let cells: Vec<String> = outermost(row, &["tc"]).into_iter().flat_map(columns).collect();
                out += &if nth == 0 { table::heading(&cells) } else { table::row(&cells) };
            }
            out.push('\n');
            continue;
        }
        let text = plain(block);
        if !text.is_empty() {
            out += &format!("{}{text}\n\n", marker(block, styles).unwrap_or_default());
        }
    }
    out
}

/// A cell's text, and an empty cell for each further column that it spans, so that the next ones keep their place.
fn columns(cell: Node<'_, '_>) -> impl Iterator<Item = String> {
    let span =
        child(cell, "tcPr").and_then(|properties| attribute(child(properties, "gridSpan")?, "val")?.parse().ok());
    std::iter::once(plain(cell)).chain(std::iter::repeat(String::new())).take(span.unwrap_or(1).clamp(1, MAX_SPAN))
}

/// What makes the paragraph a heading or a list item.
fn marker(paragraph: Node<'_, '_>, styles: &Styles) -> Option<String> {
    let properties = child(paragraph, "pPr")?;
    let style = child(properties, "pStyle").and_then(|style| attribute(style, "val")).unwrap_or_default();
    if let Some(level) = styles.get(style) {
        return Some(format!("{} ", "#".repeat(*level)));
    }
    (child(properties, "numPr").is_some() || style.starts_with("List")).then(|| "- ".to_owned())
}

fn plain(root: Node<'_, '_>) -> String {
    const INLINE: [&str; 6] = ["t", "tab", "br", "cr", "noBreakHyphen", "p"];
    let (mut text, mut pending) = (String::new(), vec![root]);
    while let Some(node) = pending.pop() {
        text += match node.tag_name().name() {
            "t" => node.text().unwrap_or_default(),
            "tab" => "\t",
            "noBreakHyphen" => "-",
            _ => "\n",
        };
        pending.extend(outermost(node, &INLINE).into_iter().rev());
    }
    text.trim().to_owned()
}
