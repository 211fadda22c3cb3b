//! Takes over what Oh My Pi 18 has stored. Its databases are only read.

use super::store::{Banks, Original, Store};
use crate::backend::Host;
use omp_core::fs;
use rusqlite::{Connection, OpenFlags, Result};
use std::path::{Path, PathBuf};

const FOLDERS: &str = "
    SELECT DISTINCT json_extract(metadata_json, '$.cwd') AS cwd
    FROM (SELECT metadata_json FROM working_memory UNION ALL SELECT metadata_json FROM episodic_memory)
    WHERE CASE WHEN json_valid(metadata_json) THEN json_type(metadata_json, '$.cwd') = 'text' END";
const LIVE: &str = "
    SELECT id, content, timestamp FROM (
        SELECT id, coalesce(embed_text, content) AS content, timestamp, valid_until, superseded_by FROM working_memory
        UNION ALL SELECT id, content, timestamp, valid_until, superseded_by FROM episodic_memory)
    WHERE id IS NOT NULL AND superseded_by IS NULL AND (valid_until IS NULL OR datetime(valid_until) > datetime('now'))";

/// Where Oh My Pi keeps the default bank; every other is `banks/<name>/mnemopi.db` beside it.
#[derive(Clone)]
pub struct Originals {
    pub database: PathBuf,
    pub shared: String,
    pub project: PathBuf,
}

/// What is left of a folder's name in every spelling of it as a bank.
fn letters(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    name.chars().filter(char::is_ascii_alphanumeric).collect()
}

/// The memories in force. With `project`, none unless all that name their folder name this one.
fn read(file: &Path, project: Option<&Path>) -> Result<Vec<Original>> {
    let connection = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    if let Some(project) = project {
        let mut statement = connection.prepare(FOLDERS)?;
        let folders: Vec<String> = statement.query_map([], |row| row.get(0))?.collect::<Result<_>>()?;
        if folders.is_empty() || folders.iter().any(|folder| fs::real_path(Path::new(folder)) != project) {
            return Ok(Vec::new());
        }
    }
    let mut statement = connection.prepare(LIVE)?;
    statement
        .query_map([], |row| Ok(Original { id: row.get(0)?, content: row.get(1)?, created: row.get(2)? }))?
        .collect()
}

impl Originals {
    pub fn shared_bank(&self) -> String {
        format!("shared:{}", self.shared)
    }

    pub fn project_bank(&self) -> String {
        format!("project:{}", self.project.display())
    }

    /// A database that cannot be read is reported and passed over.
    pub fn import(&self, store: &mut Store, banks: &Banks, host: &Host) {
        let folder = self.database.with_file_name("banks");
        let named = folder.join(&self.shared).join("mnemopi.db");
        let shared = if self.shared == "default" { self.database.clone() } else { named };
        let mut sources: Vec<(PathBuf, &str, Option<&Path>)> = Vec::new();
        if banks.written == self.project_bank() {
            // A project's bank is named after its folder and a hash; the memories in it give the whole path.
            let name: String = letters(&self.project).chars().take(12).collect();
            for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
                let file = entry.path().join("mnemopi.db");
                if letters(&entry.path()).contains(&name) && file != shared {
                    sources.push((file, banks.written.as_str(), Some(self.project.as_path())));
                }
            }
        }
        if banks.also_read == self.shared_bank() {
            sources.push((shared, banks.also_read.as_str(), None));
        }
        for (file, bank, project) in sources.into_iter().filter(|(file, ..)| file.is_file()) {
            let adopted = read(&file, project).and_then(|found| store.adopt(bank, &found, |text| host.mask(text)));
            if let Err(error) = adopted {
                host.config.warn(format!("The memories in {} were not imported: {error}", file.display()));
            }
        }
    }
}
