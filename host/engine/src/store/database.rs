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

/// Changes pages where they lie, and so needs no free space. A crash meanwhile damages the file.
const IN_PLACE: &str = "
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = MEMORY; PRAGMA secure_delete = ON;";

/// A fault that lies with the file or its disk, with its message.
#[derive(Debug)]
pub enum FileFault {
    DiskFull(String),
    Damaged(String),
}

impl std::fmt::Display for FileFault {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (Self::DiskFull(message) | Self::Damaged(message)) = self;
        out.write_str(message)
    }
}

impl std::error::Error for FileFault {}

/// What one kind of database holds.
pub struct Schema {
    /// The version that is written, and the newest that can be read.
    pub format: u32,
    /// Each made only if it is not there, so that a table can be added without a new format.
    pub tables: &'static str,
    /// What to do when the file is damaged.
    pub remedy: &'static str,
}

pub struct Database {
    connection: Mutex<Connection>,
    path: PathBuf,
    remedy: &'static str,
}

impl Database {
    pub fn open(path: &Path, schema: Schema) -> Result<Self> {
        Self::open_with(SETTINGS, path, schema)
    }

    /// For deleting on a full disk. No other process may have the file open.
    pub fn open_in_place(path: &Path, schema: Schema) -> Result<Self> {
        Self::open_with(IN_PLACE, path, schema)
    }

    fn open_with(settings: &str, path: &Path, schema: Schema) -> Result<Self> {
        // Two processes that both find a new file would race to set its journal mode.
        let folder = path.parent().filter(|folder| folder.is_dir()).map(File::open).transpose()?;
        folder.iter().try_for_each(File::lock)?;
        let connection = Connection::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        let database = Self { connection: Mutex::new(connection), path: path.into(), remedy: schema.remedy };
        let format: u32 = database.with(|sql| {
            sql.busy_timeout(Duration::from_secs(600))?;
            sql.execute_batch(settings)?;
            sql.pragma_query_value(None, "user_version", |row| row.get(0))
        })?;
        leakmeter_files::ensure_readable(path, format, schema.format)?;
        if format == 0 {
            let Schema { format, tables, .. } = schema;
            database.write(|sql| sql.execute_batch(&format!("{tables} PRAGMA user_version = {format};")))?;
        } else {
            database.with(|sql| sql.execute_batch(schema.tables))?;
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

    /// Leaves no copy of a deleted row in the file or its log, and gives the space back if there is room to.
    pub fn compact(&self) -> Result<()> {
        let empty_log = || self.with(|sql| sql.execute_batch("PRAGMA wal_checkpoint(TRUNCATE);"));
        empty_log()?;
        match self.with(|sql| sql.execute_batch("VACUUM;")) {
            // Deleted rows have been overwritten already.
            Err(error) if matches!(error.downcast_ref(), Some(FileFault::DiskFull(_))) => {}
            result => result?,
        }
        empty_log()
    }

    fn explain(&self, error: rusqlite::Error) -> anyhow::Error {
        let path = self.path.display();
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => anyhow!(FileFault::DiskFull(format!(
                "cannot write {path}: the disk is full or failing ({error}). Free some space and run \
                 the same command, which resumes"
            ))),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                anyhow!(FileFault::Damaged(format!("{path} is damaged ({error}). {}", self.remedy)))
            }
            _ => anyhow!("cannot use {path}: {error}"),
        }
    }
}
