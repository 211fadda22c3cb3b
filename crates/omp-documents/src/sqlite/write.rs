//! Inserts, updates or deletes one row. It goes through SQLite, since other programs may have the database open.

use super::{key_column, quoted};
use crate::target::Target;
use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, OpenFlags, params_from_iter, types::Value as Cell};
use serde_json::{Map, Value};

fn cell((column, value): (&String, &Value)) -> Result<Cell> {
    Ok(match value {
        Value::Null => Cell::Null,
        Value::Bool(flag) => Cell::Integer(i64::from(*flag)),
        Value::Number(number) => number.as_i64().map_or(Cell::Real(number.as_f64().unwrap_or_default()), Cell::Integer),
        Value::String(text) => Cell::Text(text.clone()),
        _ => bail!("`{column}` must be a string, a number, a boolean or null"),
    })
}

pub fn change_row(target: &Target, content: &str) -> Result<String> {
    let name = &target.name;
    let usage = || {
        format!("write a JSON object to {name}:table to insert, or to {name}:table:key to update; no content deletes")
    };
    let place = target.rest.strip_prefix(':').filter(|place| !place.is_empty() && !place.contains('?'));
    let place = place.with_context(usage)?;
    let (table, key) = place.split_once(':').map_or((place, None), |(table, key)| (table, Some(key)));
    let is_deletion = key.is_some() && content.trim().is_empty();
    let fields: Map<_, _> = if is_deletion { Map::new() } else { serde_json::from_str(content).with_context(usage)? };

    ensure!(target.path.is_file(), "there is no such database, and write makes none");
    let wal = target.path.with_file_name(format!("{}-wal", target.path.file_name().unwrap_or_default().display()));
    let has_wal = || wal.metadata().is_ok_and(|wal| wal.len() > 0);
    ensure!(
        !has_wal(),
        "part of it is in {name}-wal, as while a program has it open, so undo would have no whole copy"
    );
    let mut db = Connection::open_with_flags(&target.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let transaction = db.transaction()?;
    let done = apply(&transaction, table, key, is_deletion, &fields)?;
    transaction.commit()?;
    drop(db);
    Ok(if has_wal() {
        format!("{done}. Another program has {name} open, so undo cannot take this back.")
    } else {
        done
    })
}

fn apply(
    db: &Connection,
    table: &str,
    key: Option<&str>,
    is_deletion: bool,
    fields: &Map<String, Value>,
) -> Result<String> {
    let columns: Vec<_> = fields.keys().map(|column| quoted(column)).collect();
    let mut values = fields.iter().map(cell).collect::<Result<Vec<_>>>()?;
    let Some(key) = key else {
        let given = match columns.is_empty() {
            true => "DEFAULT VALUES".to_owned(),
            false => format!("({}) VALUES ({})", columns.join(", "), vec!["?"; columns.len()].join(", ")),
        };
        db.execute(&format!("INSERT INTO {} {given}", quoted(table)), params_from_iter(values))?;
        return Ok(format!("Inserted a row into {table}"));
    };
    ensure!(is_deletion || !columns.is_empty(), "the object names no column to update");
    let (verb, action) = match is_deletion {
        true => ("Deleted", format!("DELETE FROM {}", quoted(table))),
        false => ("Updated", format!("UPDATE {} SET {} = ?", quoted(table), columns.join(" = ?, "))),
    };
    values.push(Cell::Text(key.to_owned()));
    let sql = format!("{action} WHERE {} = ?", key_column(db, table)?);
    ensure!(db.execute(&sql, params_from_iter(values))? == 1, "{table} has no single row with the key {key}");
    Ok(format!("{verb} row {key} of {table}"))
}
