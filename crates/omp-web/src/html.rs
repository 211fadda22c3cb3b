//! The content of an HTML page as Markdown.

use anyhow::{Result, ensure};
use htmd::{
    Element, HtmlToMarkdown,
    element_handler::{HandlerResult, Handlers},
    node::Node,
    options::{BulletListMarker, NestingDepthLimit, Options},
};
use std::collections::HashMap;
use url::Url;

/// The parser's time grows with the square of the depth.
const MAX_OPEN_ELEMENTS: usize = 5000;
/// The converter recurses, so what lies deeper is left out.
const MAX_DEPTH: usize = 200;
const NOT_CONTENT: [&str; 11] =
    ["head", "script", "style", "noscript", "template", "svg", "iframe", "nav", "footer", "dialog", "select"];
/// Elements that need no end tag.
const SELF_ENDING: [&str; 18] = [
    "area", "br", "col", "dd", "dt", "hr", "img", "input", "li", "link", "meta", "option", "p", "source", "td", "th",
    "tr", "wbr",
];

pub fn to_markdown(html: &str, url: &Url) -> Result<String> {
    ensure!(!is_too_deep(html), "its elements are nested over {MAX_OPEN_ELEMENTS} deep; add :raw for its source");
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Omit(MAX_DEPTH),
        ..Options::default()
    };
    let tree = HtmlToMarkdown::new().html_to_tree(html)?;
    let root = tree.root();
    let named = |tag: &str| root.find(|node| node.tag_name() == Some(tag));
    let base = named("base").and_then(|base| url.join(&attribute(&base, "href")?).ok()).unwrap_or_else(|| url.clone());
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(NOT_CONTENT.to_vec())
        .add_handler(vec!["a", "img"], move |handlers: &dyn Handlers, element: &Element| link(handlers, element, &base))
        .build();

    let main = root.find(|node| node.tag_name() == Some("main") || attribute(node, "role").as_deref() == Some("main"));
    let mut content = main.map(|main| converter.convert(&main)).transpose()?.unwrap_or_default();
    if content.trim().is_empty() {
        content = converter.convert(&tree)?;
    }
    content = without_needless_escapes(&content);
    if content.trim().is_empty() {
        content = "The page has no text until its scripts run. Open it with the browser tool.".to_owned();
    }
    let title = named("title").and_then(|title| title.first_child());
    let title = title.as_ref().and_then(|child| child.text()).map(|text| omp_core::text::one_line(&text, 200));
    Ok(match title {
        Some(title) if !content.starts_with("# ") => format!("# {title}\n\n{content}"),
        _ => content,
    })
}

/// A model would copy `snake\_case` as it stands. Code is never escaped, so its backslashes are its own.
fn without_needless_escapes(markdown: &str) -> String {
    let mut in_block = false;
    let clean = |line: &str| {
        in_block ^= line.trim_start().starts_with("```");
        let part = |(index, part): (usize, &str)| match in_block || index % 2 == 1 {
            true => part.to_owned(),
            false => part.replace("\\&", "&").replace("\\_", "_"),
        };
        line.split('`').enumerate().map(part).collect::<Vec<_>>().join("`")
    };
    markdown.split('\n').map(clean).collect::<Vec<_>>().join("\n")
}

fn attribute(node: &Node<'_>, name: &str) -> Option<String> {
    node.attr(name).map(|value| value.to_string())
}

/// A link or image with its address made absolute, or its text alone where the address leads to no other page.
fn link(handlers: &dyn Handlers, element: &Element, base: &Url) -> Option<HandlerResult> {
    let written = attribute(element.node, if element.tag == "a" { "href" } else { "src" }).unwrap_or_default();
    let absolute = base.join(&written).ok().filter(|url| ["http", "https", "mailto"].contains(&url.scheme()));
    let Some(absolute) = absolute.filter(|_| !written.is_empty() && !written.starts_with('#')) else {
        let alt = attribute(element.node, "alt").map(HandlerResult::from);
        return alt.or_else(|| Some(handlers.walk_children(element.node, element.context)));
    };
    let mut result = handlers.fallback(element)?;
    let target = format!("]({written}");
    if let Some(at) = result.content.rfind(&target) {
        result.content.replace_range(at..at + target.len(), &format!("]({absolute}"));
    }
    Some(result)
}

/// Estimates the depth from the tags that are opened and not closed.
fn is_too_deep(html: &str) -> bool {
    let (mut open, mut depth) = (HashMap::<String, usize>::new(), 0);
    for piece in html.split('<').skip(1) {
        let Some((tag, _)) = piece.split_once('>') else { continue };
        let name = tag.trim_start_matches('/').split_ascii_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        // Not so the comparisons in a script.
        let is_element = name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '-');
        if !is_element || tag.ends_with('/') || SELF_ENDING.contains(&name.as_str()) {
            continue;
        }
        let count = open.entry(name).or_default();
        if !tag.starts_with('/') {
            *count += 1;
            depth += 1;
        } else if *count > 0 {
            *count -= 1;
            depth -= 1;
        }
        if depth > MAX_OPEN_ELEMENTS {
            return true;
        }
    }
    false
}
