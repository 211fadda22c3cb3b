//! SQLite databases.

mod write;

use crate::{table, target::Target};
use anyhow::{Context, Result, anyhow, bail};
use async_trait::async_trait;
use omp_core::{Content, Workspace, fs, resource::Resource, text};
use omp_tools::Reader;
use rusqlite::{
    Connection, OpenFlags, Params,
    hooks::{AuthAction, AuthContext, Authorization},
    limits::Limit,
    types::ValueRef,
};
use std::{
    io::Read,
    path::PathBuf,
    time::{Duration, Instant},
};

const EXTENSIONS: [&str; 4] = [".db", ".db3", ".sqlite", ".sqlite3"];
const MAGIC: &[u8; 16] = b"SQLite format 3\0";
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_VALUE_BYTES: i32 = 64 << 20;
const MAX_ROWS: usize = 500;
const PAGE_ROWS: usize = 20;
const SAMPLE_ROWS: usize = 5;
/// The bytes of a value that are shown among other rows, and in a row that is alone.
const NARROW: usize = 200;
const WIDE: usize = 16 << 10;

pub struct Databases;

fn find(target: &str, workspace: &Workspace) -> Option<Target> {
    let target = Target::find(target, &EXTENSIONS, workspace)?;
    let mut start = [0_u8; 16];
    fs::open_regular(&target.path).ok()?.0.read_exact(&mut start).ok()?;
    (start == *MAGIC).then_some(target)
}

#[async_trait]
impl Reader for Databases {
    async fn read(&self, target: &str, workspace: &Workspace) -> Option<Result<Resource>> {
        let target = find(target, workspace)?;
        // Not `Text`, which is paged by a `:N` that would here be a row's key.
        let read = |target: &Target| answer(target).map(|text| Resource::Blocks(vec![Content::text(text)]));
        Some(target.read_with(read).await)
    }

    async fn text_to_search(&self, target: &str, workspace: &Workspace) -> Option<Result<String>> {
        let name = find(target, workspace)?.name;
        Some(Err(anyhow!("{name} is a database. Read {name}?q=SELECT … WHERE … LIKE … to search it.")))
    }

    fn takes_whole(&self, target: &str, workspace: &Workspace) -> bool {
        find(target, workspace).is_some()
    }

    fn files_behind(&self, target: &str, workspace: &Workspace) -> Option<Vec<PathBuf>> {
        Target::within(target, &EXTENSIONS, workspace).map(|target| vec![target.path])
    }

    async fn write(&self, target: &str, content: &str, workspace: &Workspace) -> Option<Result<String>> {
        let (target, content) = (Target::within(target, &EXTENSIONS, workspace)?, content.to_owned());
        Some(target.work_with("change", move |target| write::change_row(target, &content)).await)
    }
}

/// Some pragmas change a setting of the whole process, so only those that describe may have an argument.
fn authorize(context: AuthContext<'_>) -> Authorization {
    let describes = |name: &str| ["info", "_list", "_check"].iter().any(|end| name.to_ascii_lowercase().ends_with(end));
    match context.action {
        AuthAction::Pragma { pragma_name, pragma_value: Some(_) } if !describes(pragma_name) => Authorization::Deny,
        _ => Authorization::Allow,
    }
}

fn answer(target: &Target) -> Result<String> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut db = Connection::open_with_flags(&target.path, flags)?;
    // This also rules out `VACUUM INTO`, which writes a file from a read-only connection.
    db.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    db.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)?;
    db.authorizer(Some(authorize))?;
    let deadline = Instant::now() + TIME_LIMIT;
    db.progress_handler(1000, Some(move || Instant::now() > deadline))?;

    let (place, options) = target.rest.split_once('?').unwrap_or((target.rest.as_str(), ""));
    let place = place.strip_prefix(':').unwrap_or(place);
    let answer = match (options.strip_prefix("q="), place.split_once(':')) {
        (Some(sql), _) => query(&db, &unescaped(sql), [], MAX_ROWS, "add LIMIT and OFFSET"),
        (None, _) if place.is_empty() && options.is_empty() => tables(&db, &target.name),
        (None, Some((table, key))) if options.is_empty() => row(&db, table, key),
        (None, None) if options.is_empty() => describe(&db, place),
        (None, None) if !place.is_empty() => page(&db, place, options),
        _ => bail!("{}", usage(&target.name)),
    };
    if answer.is_err() && Instant::now() > deadline {
        bail!("the query took more than {} seconds; narrow it", TIME_LIMIT.as_secs());
    }
    answer
}

fn usage(name: &str) -> String {
    format!("Read {name}:table, {name}:table:key, {name}:table?where=…&order=col:desc&limit=N&offset=N or {name}?q=SQL")
}

/// SQL comes as it is, where `%` is a wildcard, unless its very spaces are escaped.
fn unescaped(text: &str) -> String {
    if text.contains(' ') || !text.contains("%20") {
        return text.to_owned();
    }
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn strings(db: &Connection, sql: &str, parameters: impl Params) -> Result<Vec<String>> {
    let mut statement = db.prepare(sql)?;
    let rows = statement.query_map(parameters, |row| row.get::<_, String>(0))?;
    Ok(rows.collect::<rusqlite::Result<Vec<_>>>()?)
}

fn tables(db: &Connection, name: &str) -> Result<String> {
    let listed = |kind: &str| {
        strings(db, "SELECT name FROM sqlite_master WHERE type = ?1 AND name NOT GLOB 'sqlite_*' ORDER BY 1", [kind])
    };
    let (tables, views) = (listed("table")?, listed("view")?);
    let mut text = String::new();
    for table in tables {
        let sql = format!("SELECT count(*) FROM {}", quoted(&table));
        let rows = db.query_row(&sql, [], |row| row.get::<_, i64>(0));
        let size = rows.map_or_else(|error| error.to_string(), |rows| text::count(rows as usize, "row"));
        text += &format!("{table} ({size})\n");
    }
    text.extend(views.iter().map(|view| format!("{view} (view)\n")));
    Ok(format!("{}\n{}", if text.is_empty() { "No tables\n" } else { text.as_str() }, usage(name)))
}

fn describe(db: &Connection, table: &str) -> Result<String> {
    let sample = query(db, &format!("SELECT * FROM {}", quoted(table)), [], SAMPLE_ROWS, "add ?limit=N&offset=N")?;
    let sql = "SELECT sql || ';' FROM sqlite_master WHERE tbl_name = ?1 COLLATE NOCASE AND sql IS NOT NULL";
    Ok(format!("{}\n\n{sample}", strings(db, sql, [table])?.join("\n")))
}

fn key_column(db: &Connection, table: &str) -> Result<String> {
    Ok(match strings(db, "SELECT name FROM pragma_table_info(?1) WHERE pk > 0", [table])?.as_slice() {
        [only] => quoted(only),
        _ => "rowid".to_owned(),
    })
}

fn row(db: &Connection, table: &str, key: &str) -> Result<String> {
    let column = key_column(db, table)?;
    query(db, &format!("SELECT * FROM {} WHERE {column} = ?1", quoted(table)), [key], 1, "use ?where=")
}

fn page(db: &Connection, table: &str, options: &str) -> Result<String> {
    let (mut filter, mut order, mut limit, mut offset) = (String::new(), String::new(), PAGE_ROWS, 0_usize);
    for option in options.split('&').filter(|option| !option.is_empty()) {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let number = || value.trim().parse::<usize>().with_context(|| format!("`{name}` must be a whole number"));
        match name {
            "where" => filter = format!("WHERE ({})", unescaped(value)),
            "limit" => limit = number()?.min(MAX_ROWS),
            "offset" => offset = number()?,
            "order" => {
                let (column, direction) = value.rsplit_once(':').unwrap_or((value, "asc"));
                if !["asc", "desc"].contains(&direction.to_ascii_lowercase().as_str()) {
                    bail!("`order` is a column, column:asc or column:desc");
                }
                // Qualified, since SQLite takes a quoted name that it does not know for a string.
                order = format!("ORDER BY {}.{} {direction}", quoted(table), quoted(column));
            }
            _ => bail!("`{name}` is not one of where, order, limit and offset"),
        }
    }
    let sql = format!("SELECT * FROM {} {filter} {order} LIMIT {} OFFSET {offset}", quoted(table), limit + 1);
    query(db, &sql, [], limit, &format!("go on with offset={}", offset.saturating_add(limit)))
}

/// Up to `limit` rows as a table, then `hint` if there are more.
fn query(db: &Connection, sql: &str, parameters: impl Params, limit: usize, hint: &str) -> Result<String> {
    let mut statement = db.prepare(sql)?;
    if !statement.readonly() || statement.column_count() == 0 {
        bail!("`read` runs only queries that return rows and change nothing");
    }
    let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let mut rows = statement.query(parameters)?;
    let (mut text, mut shown, mut alone) = (table::heading(&names), 0, String::new());
    while let Some(row) = rows.next()? {
        if shown == limit {
            return Ok(format!("{text}[… more rows left out; {hint}]"));
        }
        let values = (0..names.len()).map(|column| row.get_ref(column)).collect::<rusqlite::Result<Vec<_>>>()?;
        if shown == 0 {
            alone.extend(names.iter().zip(&values).map(|(name, value)| format!("{name}: {}\n", display(value, WIDE))));
        }
        text += &table::row(&values.iter().map(|value| display(value, NARROW)).collect::<Vec<_>>());
        shown += 1;
    }
    Ok(match shown {
        0 => text + "(no rows)",
        1 => alone,
        _ => text,
    })
}

fn display(value: &ValueRef<'_>, width: usize) -> String {
    match *value {
        ValueRef::Null => "NULL".to_owned(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => format!("{number:?}"),
        ValueRef::Blob(bytes) => format!("<blob of {}>", text::count(bytes.len(), "byte")),
        ValueRef::Text(bytes) => {
            let whole = String::from_utf8_lossy(bytes);
            let shown = text::head_of_words(&whole, width);
            match whole.len() - shown.len() {
                0 => shown.to_owned(),
                left => format!("{shown}[… {left} bytes left out]"),
            }
        }
    }
}
