//! The credential tables of `agent.db`, which omp 18 reads and writes too.

use super::credential::{Block, Credential, Stored};
use anyhow::{Context, Result};
use omp_core::id::now_ms;
use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior, params};
use serde_json::{Value, json};
use std::{path::PathBuf, sync::Arc, time::Duration};

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS auth_credentials (
        id INTEGER PRIMARY KEY AUTOINCREMENT, provider TEXT NOT NULL, credential_type TEXT NOT NULL, data TEXT NOT NULL,
        disabled_cause TEXT DEFAULT NULL, identity_key TEXT DEFAULT NULL,
        created_at INTEGER NOT NULL DEFAULT (CAST(strftime('%s','now') AS INTEGER)),
        updated_at INTEGER NOT NULL DEFAULT (CAST(strftime('%s','now') AS INTEGER)));
    CREATE TABLE IF NOT EXISTS auth_credential_blocks (
        credential_id INTEGER NOT NULL, provider_key TEXT NOT NULL, block_scope TEXT NOT NULL DEFAULT '',
        blocked_until_ms INTEGER NOT NULL, updated_at INTEGER NOT NULL,
        PRIMARY KEY (credential_id, provider_key, block_scope));
    CREATE TABLE IF NOT EXISTS auth_credential_refresh_leases (
        credential_id INTEGER PRIMARY KEY, owner TEXT NOT NULL, expires_at_ms INTEGER NOT NULL,
        updated_at INTEGER NOT NULL);";

/// Opened on first use; clones share the connection.
#[derive(Clone)]
pub struct Database {
    path: PathBuf,
    connection: Arc<Mutex<Option<Connection>>>,
}

impl Database {
    pub fn at(path: PathBuf) -> Self {
        Self { path, connection: Arc::default() }
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = self.clone();
        let done = tokio::task::spawn_blocking(move || -> Result<T> {
            let mut slot = database.connection.lock();
            let connection = match &mut *slot {
                Some(connection) => connection,
                None => slot.insert(database.open()?),
            };
            Ok(work(connection)?)
        });
        done.await?.with_context(|| format!("cannot use {}", self.path.display()))
    }

    fn open(&self) -> Result<Connection> {
        let connection = crate::sqlite::open_private(&self.path, Duration::from_secs(10))?;
        connection.execute_batch(TABLES)?;
        Ok(connection)
    }

    /// The credentials in use, oldest first. Rows of a kind that is not known are passed over.
    pub async fn list(&self) -> Result<Vec<Stored>> {
        if !self.path.exists() {
            return Ok(Vec::new());
        }
        self.with(|connection| list(connection)).await
    }

    /// Adds a credential, or replaces the one of the same key or account.
    pub async fn save(&self, provider: &str, credential: Credential) -> Result<()> {
        let provider = provider.to_owned();
        self.with(move |connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let identity = credential.identity();
            let is_same = |old: &Stored| old.provider == provider && old.credential.is_same_as(&credential);
            let old = list(&transaction)?.into_iter().find(is_same).map(|old| old.id);
            transaction.execute(
                "INSERT INTO auth_credentials (id, provider, credential_type, data, identity_key) VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT (id) DO UPDATE SET credential_type = ?3, data = ?4, identity_key = ?5, updated_at = unixepoch()",
                params![old, provider, credential.kind(), data_of(&credential), identity],
            )?;
            transaction.commit()
        })
        .await
    }

    async fn change(&self, statement: &'static str, values: Vec<rusqlite::types::Value>) -> Result<bool> {
        self.with(move |connection| Ok(connection.execute(statement, rusqlite::params_from_iter(values))? > 0)).await
    }

    pub async fn update(&self, id: i64, credential: &Credential) -> Result<bool> {
        let statement = "UPDATE auth_credentials SET data = ?2, updated_at = unixepoch() WHERE id = ?1";
        self.change(statement, vec![id.into(), data_of(credential).into()]).await
    }

    /// Removes everything stored for a provider, disabled rows too.
    pub async fn remove(&self, provider: &str) -> Result<bool> {
        self.change("DELETE FROM auth_credentials WHERE provider = ?1", vec![provider.to_owned().into()]).await
    }

    pub async fn disable(&self, id: i64, cause: &str) -> Result<bool> {
        let statement = "UPDATE auth_credentials SET disabled_cause = ?2, updated_at = unixepoch() WHERE id = ?1";
        self.change(statement, vec![id.into(), cause.to_owned().into()]).await
    }

    /// The disabled credentials, without their secrets.
    pub async fn disabled(&self) -> Result<Vec<Value>> {
        self.with(|connection| {
            let mut query = connection.prepare(
                "SELECT id, provider, credential_type, disabled_cause, updated_at * 1000 FROM auth_credentials
                 WHERE disabled_cause IS NOT NULL ORDER BY id",
            )?;
            let rows = query.query_map([], |row| {
                let (id, provider, kind, cause, at): (i64, String, String, String, i64) = row.try_into()?;
                Ok(json!({"id": id, "provider": provider, "type": kind, "cause": cause, "disabledAtMs": at}))
            })?;
            rows.collect()
        })
        .await
    }

    pub async fn block(&self, id: i64, block: Block) -> Result<bool> {
        let statement = "INSERT INTO auth_credential_blocks (credential_id, provider_key, block_scope, blocked_until_ms, updated_at)
            VALUES (?1, ?2, ?3, ?4, unixepoch())
            ON CONFLICT DO UPDATE SET blocked_until_ms = max(blocked_until_ms, ?4), updated_at = unixepoch()";
        self.change(
            statement,
            vec![id.into(), block.provider_key.into(), block.block_scope.into(), block.blocked_until_ms.into()],
        )
        .await
    }

    pub async fn unblock(&self, id: i64) -> Result<bool> {
        self.change("DELETE FROM auth_credential_blocks WHERE credential_id = ?1", vec![id.into()]).await
    }

    /// Takes the right to refresh a credential, unless another process holds it.
    pub async fn lease(&self, id: i64, owner: &str, lasting: Duration) -> Result<bool> {
        let statement = "INSERT INTO auth_credential_refresh_leases (credential_id, owner, expires_at_ms, updated_at)
            VALUES (?1, ?2, ?3 + ?4, unixepoch())
            ON CONFLICT DO UPDATE SET owner = ?2, expires_at_ms = ?3 + ?4, updated_at = unixepoch() WHERE expires_at_ms <= ?3";
        self.change(
            statement,
            vec![id.into(), owner.to_owned().into(), now_ms().into(), (lasting.as_millis() as i64).into()],
        )
        .await
    }

    pub async fn release(&self, id: i64, owner: &str) -> Result<bool> {
        let statement = "DELETE FROM auth_credential_refresh_leases WHERE credential_id = ?1 AND owner = ?2";
        self.change(statement, vec![id.into(), owner.to_owned().into()]).await
    }
}

/// The `data` column holds all but the type.
fn data_of(credential: &Credential) -> String {
    let mut data = crate::catalog::fields(json!(credential));
    data.shift_remove("type");
    Value::Object(data).to_string()
}

fn list(connection: &Connection) -> rusqlite::Result<Vec<Stored>> {
    let mut credentials = connection.prepare_cached(
        "SELECT id, provider, credential_type, data, identity_key FROM auth_credentials WHERE disabled_cause IS NULL ORDER BY id",
    )?;
    let mut blocks = connection.prepare_cached(
        "SELECT provider_key, block_scope, blocked_until_ms FROM auth_credential_blocks WHERE credential_id = ?1 AND blocked_until_ms > ?2",
    )?;
    let mut stored = Vec::new();
    for row in credentials.query_map([], |row| row.try_into())? {
        let (id, provider, kind, data, identity_key): (i64, String, String, String, Option<String>) = row?;
        let mut data = crate::catalog::fields(serde_json::from_str(&data).unwrap_or_default());
        data.insert("type".to_owned(), kind.into());
        let Ok(credential) = serde_json::from_value(data.into()) else { continue };
        let blocks = blocks.query_map([id, now_ms()], |row| {
            Ok(Block {
                provider_key: row.get(0)?,
                block_scope: row.get(1)?,
                blocked_until_ms: row.get::<_, f64>(2)? as i64,
            })
        })?;
        stored.push(Stored { id, provider, credential, identity_key, blocks: blocks.collect::<Result<_, _>>()? });
    }
    Ok(stored)
}
