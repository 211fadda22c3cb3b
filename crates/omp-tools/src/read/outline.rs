//! The definitions in the part of a source file that a page leaves out.

use omp_core::text::{count, head};

const MAX_COLUMNS: usize = 120;

/// Lists the definitions from line `from` on, in about `budget` bytes. If not all fit, the outermost go first.
pub fn render(text: &str, definitions: &[(usize, usize)], from: usize, budget: usize) -> Option<String> {
    let rest = &definitions[definitions.partition_point(|(first, _)| *first < from)..];
    if rest.is_empty() {
        return None;
    }
    let lines: Vec<&str> = text.lines().collect();
    let row = |&(first, last): &(usize, usize)| {
        let line = lines.get(first - 1)?.trim_end_matches([' ', '{']);
        Some((line.len() - line.trim_start().len(), first, format!("\n{first}-{last} {}", head(line, MAX_COLUMNS))))
    };
    let mut rows: Vec<(usize, usize, String)> = rest.iter().filter_map(row).collect();
    rows.sort_unstable();
    let mut bytes = 0;
    rows.retain(|(_, _, row)| {
        bytes += row.len();
        bytes <= budget
    });
    rows.sort_unstable_by_key(|(_, first, _)| *first);
    let mut outline = "Outline of the rest:".to_owned();
    outline.extend(rows.iter().map(|(_, _, row)| row.as_str()));
    if rows.len() < rest.len() {
        outline += &format!("\n[… {} left out]", count(rest.len() - rows.len(), "definition"));
    }
    Some(outline)
}
