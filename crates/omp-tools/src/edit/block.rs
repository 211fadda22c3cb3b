//! Where a block ends, for files that no grammar covers.

use std::path::Path;

/// The index after the last line of the block that opens at index `first`.
pub fn end(path: &Path, lines: &[&str], first: usize) -> Option<usize> {
    let is_markdown = path.extension().is_some_and(|extension| extension == "md" || extension == "markdown");
    match heading_level(lines[first]) {
        Some(level) if is_markdown => Some(section_end(lines, first, level)),
        _ => indented_end(lines, first),
    }
}

fn heading_level(line: &str) -> Option<usize> {
    let title = line.trim_start_matches('#');
    (title.len() < line.len() && title.starts_with(' ')).then_some(line.len() - title.len())
}

fn section_end(lines: &[&str], first: usize, level: usize) -> usize {
    let mut fenced = false;
    let length = lines[first + 1..].iter().position(|line| {
        fenced ^= line.trim_start().starts_with("```");
        !fenced && heading_level(line).is_some_and(|other| other <= level)
    });
    length.map_or(lines.len(), |length| first + 1 + length)
}

/// What is indented under the first line, with the brackets that close it. Decorators open the block below them.
fn indented_end(lines: &[&str], first: usize) -> Option<usize> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let closes = |line: &str| {
        line.starts_with(['}', ')', ']']) || line.starts_with("</") || ["end", "fi", "done", "esac"].contains(&line)
    };
    let (depth, opener) = (indent(lines[first]), lines[first].trim());
    if opener.is_empty() || closes(opener) {
        return None;
    }
    let decorates = |line: &str| line.starts_with('@') || line.starts_with("#[");
    let (mut end, mut is_decorated) = (first + 1, decorates(opener));
    for (index, line) in lines.iter().enumerate().skip(first + 1) {
        let trimmed = line.trim();
        if trimmed.is_empty() {
            continue;
        }
        if indent(line) < depth {
            break;
        }
        if indent(line) == depth && !closes(trimmed) {
            if !is_decorated && !["{", "where"].contains(&trimmed) {
                break;
            }
            is_decorated = decorates(trimmed);
        }
        end = index + 1;
    }
    Some(end)
}
