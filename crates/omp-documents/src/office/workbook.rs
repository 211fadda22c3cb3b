//! A workbook as one table for each sheet, with the rows and columns under their own numbers and letters.

use super::unzip;
use crate::table;
use anyhow::{Result, bail};
use calamine::{Data, Reader, Xlsx, XlsxError};
use std::io::{self, Cursor, Read};

const MAX_UNPACKED_BYTES: u64 = 128 << 20;
const MAX_TEXT_BYTES: usize = 16 << 20;
const MAX_COLUMNS: usize = 16_384;

pub fn workbook(bytes: &[u8]) -> Result<String> {
    ensure_unpacks_small(bytes)?;
    let mut book = Xlsx::new(Cursor::new(bytes))?;
    let mut text = String::new();
    for name in book.sheet_names() {
        // Cell by cell, since a range is held densely and one far-off cell would make it huge.
        let mut cells = match book.worksheet_cells_reader(&name) {
            Err(XlsxError::NotAWorksheet(_)) => continue,
            opened => opened?,
        };
        let mut sheet = Sheet::default();
        while let Some(cell) = cells.next_cell_with_formula()? {
            let value = display(Data::from(cell.value));
            // A library that writes a formula does not work it out, and the cell must not pass for empty.
            let formula = cell.formula.filter(|_| value.is_empty());
            sheet.add(cell.pos, formula.map_or(value, |formula| format!("={formula}")))?;
            if text.len() + sheet.bytes > MAX_TEXT_BYTES {
                let limit = MAX_TEXT_BYTES >> 20;
                return Ok(format!("{text}## {name}\n\n{}[… all past {limit} MiB of text left out]", sheet.table()));
            }
        }
        text += &format!("## {name}\n\n{}\n", sheet.table());
    }
    Ok(text)
}

/// The stated sizes refuse quickly; they may be wrong, so the real ones are counted too.
fn ensure_unpacks_small(bytes: &[u8]) -> Result<()> {
    let (mut zip, mut room) = (unzip(bytes)?, MAX_UNPACKED_BYTES);
    for index in 0..zip.len() {
        let file = zip.by_index(index)?;
        let size = if file.size() > room { file.size() } else { io::copy(&mut file.take(room + 1), &mut io::sink())? };
        if size > room {
            bail!("it unpacks to more than {} MiB", MAX_UNPACKED_BYTES >> 20);
        }
        room -= size;
    }
    Ok(())
}

#[derive(Default)]
struct Sheet {
    rows: String,
    /// The number and the cells of the row that is being filled.
    open: Vec<String>,
    open_index: u32,
    width: usize,
    /// About the size of the table.
    bytes: usize,
}

impl Sheet {
    fn add(&mut self, (row, column): (u32, u32), value: String) -> Result<()> {
        let column = column as usize;
        if column >= MAX_COLUMNS {
            bail!("a cell lies beyond the last column");
        }
        if value.is_empty() {
            return Ok(());
        }
        if self.open.is_empty() || row != self.open_index {
            self.close_row();
            (self.open, self.open_index) = (vec![(u64::from(row) + 1).to_string()], row);
        }
        let length = self.open.len().max(column + 2);
        self.bytes += value.len() + 3 * (length - self.open.len());
        self.open.resize(length, String::new());
        self.open[column + 1] = value;
        self.width = self.width.max(column + 1);
        Ok(())
    }

    fn close_row(&mut self) {
        if !self.open.is_empty() {
            self.rows += &table::row(&self.open);
        }
    }

    fn table(mut self) -> String {
        self.close_row();
        if self.rows.is_empty() {
            return "(empty)\n".to_owned();
        }
        let names: Vec<String> = std::iter::once("row".to_owned()).chain((0..self.width).map(letters)).collect();
        table::heading(&names) + &self.rows
    }
}

fn letters(column: usize) -> String {
    let mut name = if column < 26 { String::new() } else { letters(column / 26 - 1) };
    name.push(char::from(b'A' + (column % 26) as u8));
    name
}

fn display(value: Data) -> String {
    let Data::DateTime(moment) = &value else { return value.to_string() };
    if moment.is_duration() || moment.as_f64() < 1.0 {
        let seconds = (moment.as_f64().abs() * 86_400.0).round() as u64;
        let sign = if moment.as_f64() < 0.0 { "-" } else { "" };
        return format!("{sign}{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    match moment.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, _) => {
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
    }
}
