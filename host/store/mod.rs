//! The store: raw answers under their answer keys, and the documents that runs were scored on.
//! Running and scoring meet only here.

pub mod ledger;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use leakmeter_protocol::FORMAT;
use leakmeter_protocol::text::{sha256, sha256_hex};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::home::Home;

pub type Key = [u8; 32];

pub fn key(value: &impl Serialize) -> Key {
    sha256(serde_json::to_vec(value).unwrap_or_default())
}

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS answers (tool BLOB, ask BLOB, answer TEXT NOT NULL, UNIQUE (tool, ask));
    CREATE TABLE IF NOT EXISTS holdings (dataset TEXT, ask BLOB, PRIMARY KEY (dataset, ask)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS blobs (dataset TEXT, hash TEXT, piece INTEGER, bytes BLOB NOT NULL, UNIQUE (dataset, hash, piece));";
/// SQLite limits a value to a gigabyte.
const PIECE_BYTES: usize = 64 << 20;

/// A SQLite file that several runs can share, with errors that say what to do.
struct Database {
    connection: Mutex<Connection>,
    path: PathBuf,
}

impl Database {
    fn open(path: &Path, tables: &str) -> Result<Self> {
        // Two processes that both find a new file would race to set its journal mode.
        let turn = path.parent().filter(|folder| folder.is_dir()).map(std::fs::File::open).transpose()?;
        turn.iter().try_for_each(std::fs::File::lock)?;
        let connection = Connection::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        let database = Self { connection: Mutex::new(connection), path: path.into() };
        let format: u32 = database.with(|sql| {
            sql.busy_timeout(Duration::from_secs(600))?;
            sql.execute_batch(
                // Keys are hashes, so each batch touches pages all over the index: keep them in memory.
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
                 PRAGMA cache_size = -65536;",
            )?;
            sql.pragma_query_value(None, "user_version", |row| row.get(0))
        })?;
        ensure!(
            format <= FORMAT,
            "{} has format {format}, and this leakmeter reads up to {FORMAT}. Upgrade leakmeter",
            path.display()
        );
        if format == 0 {
            database.write(|sql| sql.execute_batch(&format!("{tables} PRAGMA user_version = {FORMAT};")))?;
        }
        Ok(database)
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        use rusqlite::ErrorCode::{DatabaseCorrupt, DiskFull, NotADatabase, SystemIoFailure};
        let path = self.path.display();
        work(&mut self.connection.lock().unwrap_or_else(|poisoned| poisoned.into_inner())).map_err(|error| match error.sqlite_error_code() {
            Some(DiskFull | SystemIoFailure) => anyhow!("cannot write {path}: the disk is full or failing ({error}). Free some space and run the same command, which resumes"),
            Some(DatabaseCorrupt | NotADatabase) => anyhow!("{path} is damaged ({error}). Move it away, and leakmeter starts a new one"),
            _ => anyhow!("cannot use {path}: {error}"),
        })
    }

    fn write<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.with(|sql| {
            let transaction = sql.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let result = work(&transaction)?;
            transaction.commit().map(|()| result)
        })
    }
}

/// A row's number. Every row that is written later has a higher one.
#[derive(Clone, Copy, Default)]
pub struct Moment(i64);

/// A value that is ready to be kept under its own hash.
pub struct Parcel {
    hash: String,
    bytes: Vec<u8>,
}

impl Parcel {
    pub fn of(value: &impl Serialize) -> Result<Self> {
        let bytes = serde_json::to_vec(value)?;
        Ok(Self { hash: sha256_hex(&bytes), bytes })
    }
}

pub struct Store {
    database: Database,
    /// The shelves that this command filled only so that it could be resumed.
    passing: Mutex<Vec<Key>>,
}

impl Store {
    pub fn open(home: &Home) -> Result<Self> {
        Self::at(&home.folder("store")?.join("answers.sqlite"))
    }

    /// For a shard, which must share no SQLite file with another machine.
    pub fn in_memory() -> Result<Self> {
        Self::at(Path::new(":memory:"))
    }

    fn at(path: &Path) -> Result<Self> {
        Ok(Self { database: Database::open(path, TABLES)?, passing: Mutex::default() })
    }

    pub fn get<T: DeserializeOwned>(&self, tool: Key, asks: &[Key]) -> Result<Vec<Option<T>>> {
        self.get_since(Moment::default(), tool, asks)
    }

    /// The moment at which this was first asked of a passing shelf.
    pub fn first_use(&self, shelf: Key) -> Result<Moment> {
        let marker = params![shelf, key(&"first use")];
        self.database.write(|sql| {
            sql.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, 'null')", marker)?;
            sql.query_row("SELECT rowid FROM answers WHERE tool = ? AND ask = ?", marker, |row| {
                row.get(0).map(Moment)
            })
        })
    }

    pub fn get_since<T: DeserializeOwned>(
        &self,
        Moment(since): Moment,
        tool: Key,
        asks: &[Key],
    ) -> Result<Vec<Option<T>>> {
        self.database.with(|sql| {
            let snapshot = sql.transaction()?;
            let has_any = snapshot
                .prepare_cached("SELECT 1 FROM answers WHERE tool = ? AND +rowid > ?")?
                .exists(params![tool, since])?;
            let mut select = snapshot
                .prepare_cached("SELECT answer FROM answers WHERE tool = ? AND ask = ? AND +rowid > ?")?;
            let parse = |row: &rusqlite::Row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?).ok());
            asks.iter()
                .map(|ask| {
                    Ok(if has_any {
                        select.query_row(params![tool, ask, since], parse).optional()?.flatten()
                    } else {
                        None
                    })
                })
                .collect()
        })
    }

    pub fn put<T: Serialize>(&self, rows: &[(Key, Key, &T)]) -> Result<()> {
        self.database.write(|sql| {
            let mut insert = sql.prepare_cached("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)")?;
            rows.iter().try_for_each(|(tool, ask, answer)| {
                insert
                    .execute(params![tool, ask, serde_json::to_string(answer).unwrap_or_default()])
                    .map(drop)
            })
        })
    }

    pub fn passing(&self, shelf: Key) {
        self.passing.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).push(shelf);
    }

    /// The command is done, so the next one tries its failed documents again.
    pub fn drop_passing(&self) -> Result<()> {
        let shelves =
            std::mem::take(&mut *self.passing.lock().unwrap_or_else(|poisoned| poisoned.into_inner()));
        self.database.write(|sql| {
            shelves
                .iter()
                .try_for_each(|shelf| sql.execute("DELETE FROM answers WHERE tool = ?", [shelf]).map(drop))
        })
    }

    /// Notes which dataset these asks come from, before any is answered, so that all can be removed later.
    pub fn hold(&self, dataset: &str, asks: impl IntoIterator<Item = Key>) -> Result<()> {
        let mut asks = Vec::from_iter(asks);
        asks.sort_unstable();
        self.database.write(|sql| {
            let mut insert = sql.prepare_cached("INSERT OR IGNORE INTO holdings VALUES (?, ?)")?;
            asks.into_iter().try_for_each(|ask| insert.execute(params![dataset, ask]).map(drop))
        })
    }

    /// Returns the hash under which it is kept.
    pub fn shelve(&self, dataset: &str, Parcel { hash, bytes }: Parcel) -> Result<String> {
        let insert = "INSERT OR IGNORE INTO blobs VALUES (?, ?, ?, ?)";
        self.database.write(|sql| {
            bytes.chunks(PIECE_BYTES).zip(0..).try_for_each(|(bytes, piece)| {
                sql.execute(insert, params![dataset, hash, piece, bytes]).map(drop)
            })
        })?;
        Ok(hash)
    }

    pub fn fetch<T: DeserializeOwned>(&self, dataset: &str, hash: &str) -> Result<T> {
        let select = "SELECT bytes FROM blobs WHERE dataset = ? AND hash = ? ORDER BY piece";
        let pieces: Vec<Vec<u8>> = self
            .database
            .with(|sql| sql.prepare(select)?.query_map([dataset, hash], |row| row.get(0))?.collect())?;
        ensure!(
            !pieces.is_empty(),
            "the store no longer holds this run's documents from {dataset}. They were cleaned away, or the run was made under another LEAKMETER_HOME. Run the study again"
        );
        serde_json::from_slice(&pieces.concat())
            .ok()
            .with_context(|| format!("the store's copy of {dataset} is damaged. Run the study again"))
    }

    /// The texts known from each dataset.
    pub fn datasets(&self) -> Result<Vec<(String, u64)>> {
        let select = "SELECT dataset, count(*) FROM holdings GROUP BY dataset";
        self.database
            .with(|sql| sql.prepare(select)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect())
    }

    /// Removes all that came from one dataset, or from all, and leaves none of it in the file.
    pub fn forget(&self, dataset: Option<&str>) -> Result<usize> {
        let removed = self.database.write(|sql| {
            let removed = sql.execute("DELETE FROM answers WHERE ?1 IS NULL OR ask IN (SELECT ask FROM holdings WHERE dataset = ?1)", [dataset])?;
            for table in ["holdings", "blobs"] {
                sql.execute(&format!("DELETE FROM {table} WHERE ?1 IS NULL OR dataset = ?1"), [dataset])?;
            }
            Ok(removed)
        })?;
        self.database.with(|sql| {
            sql.execute_batch("PRAGMA wal_checkpoint(TRUNCATE); VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")
        })?;
        Ok(removed)
    }
}
