//! Jupyter notebooks as cells of text. Only the JSON of what has changed is written anew.

use anyhow::{Context, Result};
use omp_core::id::random_hex;
use omp_tools::{Reader, TextView};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Serializer, Value, json, ser::PrettyFormatter, value::RawValue};
use std::{ops::Range, path::Path};

const EMPTY: &str = "{\n \"cells\": [],\n \"metadata\": {},\n \"nbformat\": 4,\n \"nbformat_minor\": 5\n}\n";
/// Cells have ids from this minor version on, and must not have them before it.
const MINOR_WITH_IDS: u32 = 5;

pub struct Notebooks;

impl Reader for Notebooks {
    fn view(&self, path: &Path) -> Option<TextView> {
        path.extension()?.eq_ignore_ascii_case("ipynb").then_some(TextView { to_text, to_file })
    }
}

#[derive(Deserialize)]
struct Notebook<'a> {
    #[serde(borrow)]
    cells: &'a RawValue,
    #[serde(default)]
    nbformat_minor: u32,
}

#[derive(Deserialize)]
struct Fields<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: &'a RawValue,
}

struct Cell<'a> {
    json: &'a str,
    kind: String,
    source: String,
    source_json: &'a str,
}

fn parse(file: &str) -> Result<(Notebook<'_>, Vec<Cell<'_>>)> {
    let notebook: Notebook<'_> = serde_json::from_str(file).context("It is not a valid notebook")?;
    let listed: Vec<&RawValue> = serde_json::from_str(notebook.cells.get()).context("`cells` is not a list")?;
    let cells = listed.into_iter().map(parse_cell).collect::<Result<Vec<_>>>().context("A cell is not valid")?;
    Ok((notebook, cells))
}

fn parse_cell(raw: &RawValue) -> Result<Cell<'_>> {
    let fields: Fields<'_> = serde_json::from_str(raw.get())?;
    anyhow::ensure!(is_kind(&fields.cell_type), "`{}` is no type of cell", fields.cell_type);
    let source_json = fields.source.get();
    let lines = serde_json::from_str::<Vec<String>>(source_json);
    let source = lines.map(|lines| lines.concat()).or_else(|_| serde_json::from_str::<String>(source_json))?;
    Ok(Cell { json: raw.get(), kind: fields.cell_type, source, source_json })
}

fn is_kind(kind: &str) -> bool {
    ["code", "markdown", "raw"].contains(&kind)
}

fn or_empty(file: &str) -> &str {
    if file.trim().is_empty() { EMPTY } else { file }
}

struct Marker<'a> {
    /// A line of a cell that looks like a marker is shown with one more `%`.
    is_escaped: bool,
    kind: &'a str,
    index: Option<usize>,
}

/// Reads `# %% [code] cell:3`.
fn marker(line: &str) -> Option<Marker<'_>> {
    let rest = line.strip_prefix("# %%")?;
    let (kind, number) = rest.trim_start_matches('%').strip_prefix(" [")?.split_once(']')?;
    let index = match number.trim() {
        "" => None,
        number => Some(number.strip_prefix("cell:")?.parse::<usize>().ok()?),
    };
    is_kind(kind).then(|| Marker { is_escaped: rest.starts_with('%'), kind, index })
}

fn to_text(file: &str) -> Result<String> {
    let mut text = String::new();
    for (index, cell) in parse(or_empty(file))?.1.iter().enumerate() {
        text += &format!("# %% [{}] cell:{index}\n", cell.kind);
        for line in cell.source.split('\n') {
            text += &if marker(line).is_some() { format!("# %{}\n", &line[2..]) } else { format!("{line}\n") };
        }
    }
    Ok(text)
}

/// Each cell's marker and source.
fn split_cells(text: &str) -> Result<Vec<(Marker<'_>, String)>> {
    let mut cells: Vec<(Marker<'_>, String)> = Vec::new();
    for line in text.split_inclusive('\n') {
        let line = match marker(line) {
            Some(found) if !found.is_escaped => {
                cells.push((found, String::new()));
                continue;
            }
            Some(_) => line.replacen('%', "", 1),
            None if cells.is_empty() && line.trim().is_empty() => continue,
            None => line.to_owned(),
        };
        let (_, source) = cells.last_mut().context("Start with a line such as `# %% [code]` or `# %% [markdown]`")?;
        source.push_str(&line);
    }
    for (_, source) in &mut cells {
        source.truncate(source.len() - usize::from(source.ends_with('\n')));
    }
    Ok(cells)
}

/// Where `part`, which is a slice of `whole`, lies in it.
fn span_of(part: &str, whole: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

fn replaced(whole: &str, part: &str, new: &str) -> String {
    let span = span_of(part, whole);
    format!("{}{new}{}", &whole[..span.start], &whole[span.end..])
}

/// The file's white space before each cell, and after the last.
struct Layout<'a> {
    lead: &'a str,
    trail: &'a str,
}

impl Layout<'_> {
    /// `value` as the file would have it, `depth` levels within a cell.
    fn write(&self, value: &Value, depth: usize) -> Result<String> {
        let Some((_, indent)) = self.lead.rsplit_once('\n') else { return Ok(value.to_string()) };
        // Cells are two levels deep.
        let (level, mut bytes) = (&indent[..indent.len() / 2], Vec::new());
        value.serialize(&mut Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(level.as_bytes())))?;
        Ok(String::from_utf8(bytes)?.replace('\n', &format!("{}{}", self.lead, level.repeat(depth))))
    }
}

fn to_file(text: &str, old_file: &str) -> Result<String> {
    // A whole notebook may be written as JSON too.
    if text.trim_start().starts_with('{') {
        return Ok(text.to_owned());
    }
    let file = or_empty(old_file);
    let (notebook, cells) = parse(file)?;
    let list = notebook.cells.get();
    let layout = match (cells.first(), cells.last()) {
        (Some(first), Some(last)) => Layout {
            lead: &list[1..span_of(first.json, list).start],
            trail: &list[span_of(last.json, list).end..list.len() - 1],
        },
        _ => Layout { lead: "\n  ", trail: "\n " },
    };
    let mut unused: Vec<Option<Cell<'_>>> = cells.into_iter().map(Some).collect();
    let mut written = Vec::new();
    for (Marker { kind, index, .. }, source) in split_cells(text)? {
        let lines = json!(source.split_inclusive('\n').collect::<Vec<_>>());
        written.push(match index.and_then(|index| unused.get_mut(index)?.take()) {
            Some(old) if old.kind == kind && old.source == source => old.json.to_owned(),
            Some(old) if old.kind == kind => replaced(old.json, old.source_json, &layout.write(&lines, 1)?),
            Some(old) => layout.write(&as_kind(serde_json::from_str(old.json)?, kind, lines), 0)?,
            None => {
                let mut fields = Map::new();
                fields.insert("metadata".to_owned(), json!({}));
                if notebook.nbformat_minor >= MINOR_WITH_IDS {
                    fields.insert("id".to_owned(), random_hex(4).into());
                }
                layout.write(&as_kind(fields, kind, lines), 0)?
            }
        });
    }
    let Layout { lead, trail } = layout;
    let body = written.join(&format!(",{lead}"));
    Ok(replaced(file, list, &if written.is_empty() { "[]".to_owned() } else { format!("[{lead}{body}{trail}]") }))
}

/// A cell with just the fields that its type allows, in Jupyter's order.
fn as_kind(mut fields: Map<String, Value>, kind: &str, source: Value) -> Value {
    let banned: &[&str] = if kind == "code" { &["attachments"] } else { &["execution_count", "outputs"] };
    fields.retain(|key, _| !banned.contains(&key.as_str()));
    fields.extend([("cell_type".to_owned(), json!(kind)), ("source".to_owned(), source)]);
    if kind == "code" {
        fields.extend([("execution_count".to_owned(), Value::Null), ("outputs".to_owned(), json!([]))]);
    }
    fields.sort_keys();
    Value::Object(fields)
}
