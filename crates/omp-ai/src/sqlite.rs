//! The SQLite files that hold what only the user may read.

use anyhow::Result;
use rusqlite::Connection;
use std::{path::Path, time::Duration};

/// Opens the file, or makes it for the user alone. `patience` is how long to wait for another writer.
pub fn open_private(path: &Path, patience: Duration) -> Result<Connection> {
    // Closing a file drops this process's locks on it, so one that exists is left to SQLite alone.
    if !path.exists() {
        omp_core::fs::create_private(path)?;
    }
    let connection = Connection::open(path)?;
    connection.busy_timeout(patience)?;
    connection.pragma_update(None, "secure_delete", true)?;
    Ok(connection)
}
