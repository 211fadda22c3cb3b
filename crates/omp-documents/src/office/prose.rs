//! Paragraphs and tables, for which Word and PowerPoint use the same names in different namespaces.

use crate::table;
use roxmltree::{Document, Node};
use std::collections::{BTreeMap, HashMap};

/// Second copies of text, deleted text, and settings that reuse the names of content.
const SKIPPED: [&str; 4] = ["Fallback", "moveFrom", "del", "pPr"];

/// A table of Word's has no more columns.
const MAX_SPAN: usize = 63;
const MAX_LIST_DEPTH: usize = 9;

/// What a document's styles and numbering say of its paragraphs.
#[derive(Default)]
pub struct Styles {
    /// The level of each heading style, by its id.
    headings: HashMap<String, usize>,
    /// The list that a style puts its paragraphs in.
    lists: HashMap<String, ListLevel>,
    /// The first number at each level that has numbers and not bullets.
    pub starts: HashMap<ListLevel, u64>,
}

/// The id of a list, and a depth in it.
type ListLevel = (String, u8);

/// For each list, the last number at each depth.
type Counts = HashMap<String, BTreeMap<u8, u64>>;

pub fn elements<'a, 'x>(root: Node<'a, 'x>, name: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    root.descendants().filter(move |node| node.tag_name().name() == name)
}

pub fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|found| found.name() == name).map(|found| found.value())
}

fn child<'a, 'x>(node: Node<'a, 'x>, name: &str) -> Option<Node<'a, 'x>> {
    node.children().find(|child| child.tag_name().name() == name)
}

fn setting<'a>(properties: Node<'a, '_>, name: &str) -> Option<&'a str> {
    attribute(child(properties, name)?, "val")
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
pub fn styles(xml: &Document<'_>) -> Styles {
    let heading = |style: Node<'_, '_>| {
        let name = setting(style, "name")?.to_ascii_lowercase();
        let level = if name == "title" { 1 } else { name.strip_prefix("heading ")?.parse::<usize>().ok()? };
        Some((attribute(style, "styleId")?.to_owned(), level.clamp(1, 6)))
    };
    let list = |style: Node<'_, '_>| Some((attribute(style, "styleId")?.to_owned(), list_level(child(style, "pPr")?)?));
    let all = || elements(xml.root(), "style");
    Styles {
        headings: all().filter_map(heading).collect(),
        lists: all().filter_map(list).collect(),
        starts: HashMap::new(),
    }
}

fn list_level(properties: Node<'_, '_>) -> Option<ListLevel> {
    let numbering = child(properties, "numPr")?;
    Some((setting(numbering, "numId")?.to_owned(), setting(numbering, "ilvl").unwrap_or("0").parse().ok()?))
}

pub fn list_starts(xml: &Document<'_>) -> HashMap<ListLevel, u64> {
    let start = |level: Node<'_, '_>| {
        setting(level, "numFmt").filter(|format| !["bullet", "none"].contains(format))?;
        Some((attribute(level, "ilvl")?.parse().ok()?, setting(level, "start").unwrap_or("1").parse().ok()?))
    };
    let levels = |kind: Node<'_, '_>| kind.children().filter_map(start).take(MAX_LIST_DEPTH).collect::<Vec<_>>();
    let kinds: HashMap<_, _> =
        elements(xml.root(), "abstractNum").map(|kind| (attribute(kind, "abstractNumId"), levels(kind))).collect();
    let lists = elements(xml.root(), "num")
        .filter_map(|list| Some((attribute(list, "numId")?, kinds.get(&setting(list, "abstractNumId"))?)));
    lists.flat_map(|(id, levels)| levels.iter().map(move |(depth, first)| ((id.to_owned(), *depth), *first))).collect()
}

pub fn markdown(root: Node<'_, '_>, styles: &Styles) -> String {
    let (mut out, mut counts) = (String::new(), Counts::new());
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
            out += &format!("{}{text}\n\n", marker(block, styles, &mut counts).unwrap_or_default());
        }
    }
    out
}

/// A cell's text, and an empty cell for each further column that it spans, so that the next ones keep their place.
fn columns(cell: Node<'_, '_>) -> impl Iterator<Item = String> {
    let span = child(cell, "tcPr").and_then(|properties| setting(properties, "gridSpan")?.parse().ok());
    std::iter::once(plain(cell)).chain(std::iter::repeat(String::new())).take(span.unwrap_or(1).clamp(1, MAX_SPAN))
}

/// What makes the paragraph a heading or a list item.
fn marker(paragraph: Node<'_, '_>, styles: &Styles, counts: &mut Counts) -> Option<String> {
    let properties = child(paragraph, "pPr")?;
    let style = setting(properties, "pStyle").unwrap_or_default();
    if let Some(level) = styles.headings.get(style) {
        return Some(format!("{} ", "#".repeat(*level)));
    }
    if let Some(level) = list_level(properties).or_else(|| styles.lists.get(style).cloned()) {
        let (first, (list, depth)) = (styles.starts.get(&level), level);
        let counts = counts.entry(list).or_default();
        counts.retain(|counted, _| *counted <= depth);
        if let Some(first) = first {
            let number = counts.entry(depth).and_modify(|last| *last = last.saturating_add(1)).or_insert(*first);
            return Some(format!("{}{number}. ", "   ".repeat(depth.into())));
        }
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
