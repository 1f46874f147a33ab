//! The store: raw answers under their keys, and the documents that runs were scored on.
//! Running and scoring meet only here.

mod contents;
mod database;
mod keys;
pub(crate) mod ledger;
mod replies;

use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
pub use contents::HomeArchive;
use database::{Database, Layout};
pub use keys::{AskKey, ToolKey};
use leakmeter_files::Home;
pub use replies::Moment;
use rusqlite::params;

const LAYOUT: Layout = Layout {
    format: 1,
    tables: "
        CREATE TABLE IF NOT EXISTS answers (tool BLOB, ask BLOB, answer TEXT NOT NULL, UNIQUE (tool, ask));
        CREATE TABLE IF NOT EXISTS holdings (dataset TEXT, ask BLOB, PRIMARY KEY (dataset, ask))
            WITHOUT ROWID;
        CREATE TABLE IF NOT EXISTS blobs
            (dataset TEXT, hash TEXT, piece INTEGER, bytes BLOB NOT NULL, UNIQUE (dataset, hash, piece));",
};

pub struct Store {
    database: Database,
    /// The keys that this command filled only so that it could be resumed.
    temporary: Mutex<Vec<ToolKey>>,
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
        Ok(Self { database: Database::open(path, LAYOUT)?, temporary: Mutex::default() })
    }

    /// Notes which dataset these asks come from, before any is answered, so that all can be removed later.
    pub fn link_to_dataset(&self, dataset: &str, mut asks: Vec<AskKey>) -> Result<()> {
        asks.sort_unstable();
        self.database.write(|sql| {
            let mut insert = sql.prepare_cached("INSERT OR IGNORE INTO holdings VALUES (?, ?)")?;
            for ask in asks {
                insert.execute(params![dataset, ask.0])?;
            }
            Ok(())
        })
    }

    /// The number of texts known from each dataset.
    pub fn datasets(&self) -> Result<Vec<(String, u64)>> {
        let select = "SELECT dataset, count(*) FROM holdings GROUP BY dataset";
        self.database
            .with(|sql| sql.prepare(select)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect())
    }

    /// Removes all that came from one dataset, or from all, and leaves none of it in the file.
    /// Returns the number of answers.
    pub fn forget(&self, dataset: Option<&str>) -> Result<usize> {
        let delete =
            "DELETE FROM answers WHERE ?1 IS NULL OR ask IN (SELECT ask FROM holdings WHERE dataset = ?1)";
        let removed = self.database.write(|sql| {
            let removed = sql.execute(delete, [dataset])?;
            for table in ["holdings", "blobs"] {
                sql.execute(&format!("DELETE FROM {table} WHERE ?1 IS NULL OR dataset = ?1"), [dataset])?;
            }
            Ok(removed)
        })?;
        let compact = "PRAGMA wal_checkpoint(TRUNCATE); VACUUM; PRAGMA wal_checkpoint(TRUNCATE);";
        self.database.with(|sql| sql.execute_batch(compact))?;
        Ok(removed)
    }
}
