use super::inline;
use crate::{Break, Layout, Line, Style, Token};

const GUTTER: usize = 2;
/// If columns would have to be narrower than this, each row is shown as a list instead.
const MIN_COLUMN: usize = 8;

/// Whether this is the row under a header, such as `|---|:-:|`.
pub(super) fn is_delimiter(source: &str) -> bool {
    let is_dashes = |cell: &String| cell.contains('-') && cell.trim_matches(':').bytes().all(|byte| byte == b'-');
    source.contains('|') && cells(source).iter().all(is_dashes)
}

fn cells(source: &str) -> Vec<String> {
    // The source has been sanitized, so NUL is free to stand in for an escaped bar.
    let source = source.trim().replace("\\|", "\0");
    let inner = source.strip_prefix('|').unwrap_or(&source);
    inner.strip_suffix('|').unwrap_or(inner).split('|').map(|cell| cell.trim().replace('\0', "|")).collect()
}

pub(super) fn render(header: &str, delimiter: &str, body: &[String], style: Style, layout: Layout) -> Vec<Line> {
    let row = |source: &str, style| cells(source).iter().map(|it| inline::render(it, style, layout).line).collect();
    let mut rows: Vec<Vec<Line>> = vec![row(header, style.bold())];
    rows.extend(body.iter().map(|source| row(source, style)));
    let columns = rows.iter().map(Vec::len).max().unwrap_or(1);
    let natural = (0..columns).map(|at| rows.iter().filter_map(|row| row.get(at)).map(Line::width).fold(1, usize::max));
    let room = layout.width.saturating_sub(GUTTER * (columns - 1));
    let Some(widths) = share(natural.collect(), room) else { return as_list(&rows, layout) };

    let alignments = cells(delimiter);
    let mut blocks: Vec<Vec<Line>> = rows.into_iter().map(|row| lay_out(row, &widths, &alignments)).collect();
    // Rows that wrap would run together without a blank between them.
    if blocks.iter().skip(1).any(|block| block.len() > 1) {
        blocks.iter_mut().skip(2).for_each(|block| block.insert(0, Line::default()));
    }
    let rules: Vec<_> = widths.iter().map(|&width| layout.symbols.rule(width)).collect();
    blocks[0].push(Line::new(rules.join(&" ".repeat(GUTTER)), Token::MdHr));
    blocks.concat()
}

/// Narrows the widest columns until all fit in `room`.
fn share(natural: Vec<usize>, room: usize) -> Option<Vec<usize>> {
    let total = |cap: usize| natural.iter().map(|&width| width.min(cap)).sum::<usize>();
    let cap = (MIN_COLUMN..=room.max(MIN_COLUMN)).rev().find(|&cap| total(cap) <= room)?;
    Some(natural.iter().map(|&width| width.min(cap)).collect())
}

fn lay_out(row: Vec<Line>, widths: &[usize], alignments: &[String]) -> Vec<Line> {
    let (mut lines, mut left) = (Vec::<Line>::new(), 0);
    for (column, (cell, &width)) in row.into_iter().zip(widths).enumerate() {
        let alignment = alignments.get(column).map_or("", String::as_str);
        for (index, part) in cell.wrap(width, Break::Words).into_iter().enumerate() {
            let spare = width.saturating_sub(part.width());
            let shift = match (alignment.starts_with(':'), alignment.ends_with(':')) {
                (true, true) => spare / 2,
                (false, true) => spare,
                _ => 0,
            };
            lines.resize(lines.len().max(index + 1), Line::default());
            lines[index] = std::mem::take(&mut lines[index]).pad(left + shift).then(part);
        }
        left += width + GUTTER;
    }
    lines
}

fn as_list(rows: &[Vec<Line>], layout: Layout) -> Vec<Line> {
    let record = |row: &Vec<Line>| -> Vec<Line> {
        let name = |at: usize| rows[0].get(at).cloned().unwrap_or_default().with(": ", Token::Dim);
        let fields = row.iter().enumerate().map(|(at, cell)| name(at).then(cell.clone()));
        fields.flat_map(|field| field.wrap(layout.width, Break::Words)).collect()
    };
    match rows {
        [header] => header.iter().flat_map(|cell| cell.clone().wrap(layout.width, Break::Words)).collect(),
        _ => rows[1..].iter().map(record).collect::<Vec<_>>().join(&Line::default()),
    }
}
