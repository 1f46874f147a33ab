//! A SQLite file that several runs can share, with errors that say what to do.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

/// Keys are hashes, so each batch touches pages all over the index. The large cache keeps them in memory.
const SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    PRAGMA cache_size = -65536;";

/// What one kind of database holds.
pub struct Layout {
    /// The version that is written, and the newest that can be read.
    pub format: u32,
    pub tables: &'static str,
}

pub struct Database {
    connection: Mutex<Connection>,
    path: PathBuf,
}

impl Database {
    pub fn open(path: &Path, layout: Layout) -> Result<Self> {
        // Two processes that both find a new file would race to set its journal mode.
        let folder = path.parent().filter(|folder| folder.is_dir()).map(File::open).transpose()?;
        folder.iter().try_for_each(File::lock)?;
        let connection = Connection::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        let database = Self { connection: Mutex::new(connection), path: path.into() };
        let format: u32 = database.with(|sql| {
            sql.busy_timeout(Duration::from_secs(600))?;
            sql.execute_batch(SETTINGS)?;
            sql.pragma_query_value(None, "user_version", |row| row.get(0))
        })?;
        leakmeter_files::ensure_readable(path, format, layout.format)?;
        if format == 0 {
            let Layout { format, tables } = layout;
            database.write(|sql| sql.execute_batch(&format!("{tables} PRAGMA user_version = {format};")))?;
        }
        Ok(database)
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut connection).map_err(|error| self.explain(error))
    }

    /// All of `work` or none of it.
    pub fn write<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.with(|sql| {
            let transaction = sql.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let result = work(&transaction)?;
            transaction.commit()?;
            Ok(result)
        })
    }

    fn explain(&self, error: rusqlite::Error) -> anyhow::Error {
        let path = self.path.display();
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => anyhow!(
                "cannot write {path}: the disk is full or failing ({error}). Free some space and run \
                 the same command, which resumes"
            ),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                anyhow!("{path} is damaged ({error}). Move it away, and leakmeter starts a new one")
            }
            _ => anyhow!("cannot use {path}: {error}"),
        }
    }
}
