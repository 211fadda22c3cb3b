//! The database. Every query is confined to the banks that the project may read.

use crate::backend::{Note, Recalled};
use omp_core::{id, text};
use rusqlite::{Connection, OptionalExtension, Result, Row, TransactionBehavior, params};
use std::{path::Path, time::Duration};

const TABLES: &str = "
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS memories (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, bank TEXT NOT NULL, content TEXT NOT NULL,
        context TEXT, created TEXT, model TEXT, vector BLOB, UNIQUE (bank, content));
    CREATE TABLE IF NOT EXISTS imported (id TEXT PRIMARY KEY);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
        content, context, content = 'memories', content_rowid = 'number', tokenize = 'porter unicode61');
    INSERT INTO words (words, rank) VALUES ('secure-delete', 1);
    CREATE TRIGGER IF NOT EXISTS added AFTER INSERT ON memories BEGIN
        INSERT INTO words (rowid, content, context) VALUES (new.number, new.content, new.context);
    END;
    CREATE TRIGGER IF NOT EXISTS removed AFTER DELETE ON memories BEGIN
        INSERT INTO words (words, rowid, content, context) VALUES ('delete', old.number, old.content, old.context);
    END;
    CREATE TRIGGER IF NOT EXISTS changed AFTER UPDATE OF content ON memories BEGIN
        INSERT INTO words (words, rowid, content, context) VALUES ('delete', old.number, old.content, old.context);
        INSERT INTO words (rowid, content, context) VALUES (new.number, new.content, new.context);
    END;
    PRAGMA user_version = 1;
    COMMIT;";
const INSERT: &str = "INSERT OR IGNORE INTO memories (id, bank, content, context, created) VALUES (?1, ?2, ?3, ?4, ?5)";
const PREVIEW_CHARS: usize = 500;
/// Below this cosine, a memory is taken to be about something else.
const MIN_SIMILARITY: f32 = 0.3;

#[derive(Clone)]
pub struct Banks {
    pub written: String,
    /// The same as `written` where only one bank is read.
    pub also_read: String,
}

/// A memory of Oh My Pi.
pub struct Original {
    pub id: String,
    pub content: String,
    pub created: Option<String>,
}

pub struct Store {
    connection: Connection,
    banks: Banks,
}

/// Reads the columns `id, content, created`.
fn recalled(row: &Row<'_>) -> Result<Recalled> {
    let content: String = row.get(1)?;
    Ok(Recalled { text: text::one_line(&content, PREVIEW_CHARS), name: row.get(0)?, time: row.get(2)? })
}

fn cosine(sought: &[f32], stored: &[u8]) -> f32 {
    let (mut product, mut ours, mut theirs) = (0.0_f32, 0.0_f32, 0.0_f32);
    for (a, bytes) in sought.iter().zip(stored.as_chunks::<4>().0) {
        let b = f32::from_le_bytes(*bytes);
        product += a * b;
        ours += a * a;
        theirs += b * b;
    }
    product / (ours * theirs).sqrt()
}

impl Store {
    pub fn open(path: &Path, banks: Banks) -> anyhow::Result<Self> {
        let connection = omp_ai::sqlite::open_private(path, Duration::from_secs(3))?;
        if connection.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0))? == 0 {
            connection.execute_batch(TABLES)?;
        }
        Ok(Self { connection, banks })
    }

    /// Adds all of the notes or none. What the bank holds already is not added again.
    pub fn add(&mut self, notes: &[Note]) -> Result<()> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for note in notes {
            let (id, created) = (id::random_hex(8), id::now_iso());
            transaction.execute(INSERT, params![id, self.banks.written, note.content, note.context, created])?;
        }
        transaction.commit()
    }

    /// Each is taken over once, so one that has been edited or forgotten here stays so.
    pub fn adopt(&mut self, bank: &str, originals: &[Original], mask: impl Fn(&str) -> String) -> Result<()> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for Original { id, content, created } in originals {
            if transaction.execute("INSERT OR IGNORE INTO imported (id) VALUES (?1)", params![id])? > 0 {
                transaction.execute(INSERT, params![id, bank, mask(content), None::<String>, created])?;
            }
        }
        transaction.commit()
    }

    /// The memories that hold any of `words`, the best first. Of a long one, the part that matches.
    pub fn matching(&self, words: &[String], limit: u16) -> Result<Vec<Recalled>> {
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let query = words.iter().map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(" OR ");
        let mut statement = self.connection.prepare(
            "SELECT id, snippet(words, 0, '', '', '…', 64), created FROM words JOIN memories ON number = words.rowid
             WHERE words MATCH ?3 AND bank IN (?1, ?2) ORDER BY rank LIMIT ?4",
        )?;
        statement.query_map(params![self.banks.written, self.banks.also_read, query, limit], recalled)?.collect()
    }

    pub fn latest(&self, limit: u16) -> Result<Vec<Recalled>> {
        let mut statement = self.connection.prepare(
            "SELECT id, content, created FROM memories WHERE bank IN (?1, ?2) ORDER BY created DESC LIMIT ?3",
        )?;
        statement.query_map(params![self.banks.written, self.banks.also_read, limit], recalled)?.collect()
    }

    pub fn count(&self) -> Result<i64> {
        let sql = "SELECT count(*) FROM memories WHERE bank IN (?1, ?2)";
        self.connection.query_row(sql, params![self.banks.written, self.banks.also_read], |row| row.get(0))
    }

    pub fn content(&self, id: &str) -> Result<Option<String>> {
        let sql = "SELECT content FROM memories WHERE bank IN (?1, ?2) AND id = ?3";
        let (written, also_read) = (&self.banks.written, &self.banks.also_read);
        self.connection.query_row(sql, params![written, also_read, id], |row| row.get(0)).optional()
    }

    /// An empty text deletes. Returns how many memories had that id.
    pub fn rewrite(&self, id: &str, content: &str) -> Result<usize> {
        let (written, also_read) = (&self.banks.written, &self.banks.also_read);
        if content.is_empty() {
            let sql = "DELETE FROM memories WHERE bank IN (?1, ?2) AND id = ?3";
            return self.connection.execute(sql, params![written, also_read, id]);
        }
        let sql = "UPDATE memories SET content = ?4, model = NULL, vector = NULL WHERE bank IN (?1, ?2) AND id = ?3";
        self.connection.execute(sql, params![written, also_read, id, content])
    }

    pub fn clear(&self) -> Result<()> {
        self.connection.execute("DELETE FROM memories WHERE bank = ?1", params![self.banks.written])?;
        Ok(())
    }

    /// The ids and texts of the newest memories that `model` has not embedded.
    pub fn without_vector(&self, model: &str, limit: u16) -> Result<Vec<(String, String)>> {
        let mut statement = self.connection.prepare(
            "SELECT id, content FROM memories WHERE bank IN (?1, ?2) AND model IS NOT ?3 ORDER BY number DESC LIMIT ?4",
        )?;
        let (written, also_read) = (&self.banks.written, &self.banks.also_read);
        statement.query_map(params![written, also_read, model, limit], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
    }

    pub fn set_vectors(&mut self, model: &str, vectors: &[(String, Vec<f32>)]) -> Result<()> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (id, vector) in vectors {
            let bytes: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
            transaction
                .execute("UPDATE memories SET model = ?2, vector = ?3 WHERE id = ?1", params![id, model, bytes])?;
        }
        transaction.commit()
    }

    pub fn nearest(&self, model: &str, sought: &[f32], limit: u16) -> Result<Vec<Recalled>> {
        let mut statement = self
            .connection
            .prepare("SELECT id, content, created, vector FROM memories WHERE bank IN (?1, ?2) AND model = ?3")?;
        let mut rows = statement.query(params![self.banks.written, self.banks.also_read, model])?;
        let mut best: Vec<(f32, Recalled)> = Vec::new();
        while let Some(row) = rows.next()? {
            let stored: Vec<u8> = row.get(3)?;
            let similarity = cosine(sought, &stored);
            if stored.len() == size_of_val(sought) && similarity >= MIN_SIMILARITY {
                let place = best.partition_point(|(better, _)| *better >= similarity);
                best.insert(place, (similarity, recalled(row)?));
                best.truncate(usize::from(limit));
            }
        }
        Ok(best.into_iter().map(|(_, found)| found).collect())
    }
}
