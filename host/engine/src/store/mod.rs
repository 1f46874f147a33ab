//! The store: raw answers under their keys, and the documents that runs were scored on.
//! Running and scoring meet only here.

pub mod cleaning;
mod contents;
mod database;
mod keys;
pub mod ledger;
mod replies;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use database::{Database, Schema};
pub use keys::{AskKey, ToolKey};
use leakmeter_files::{Home, InUse};
pub use replies::{Moment, StoredReply};
use rusqlite::params;

const LAYOUT: Schema = Schema {
    format: 1,
    tables: "
        CREATE TABLE IF NOT EXISTS answers (tool BLOB, ask BLOB, answer TEXT NOT NULL, UNIQUE (tool, ask));
        CREATE TABLE IF NOT EXISTS holdings (dataset TEXT, ask BLOB, PRIMARY KEY (dataset, ask))
            WITHOUT ROWID;
        CREATE TABLE IF NOT EXISTS blobs
            (dataset TEXT, hash TEXT, piece INTEGER, bytes BLOB NOT NULL, UNIQUE (dataset, hash, piece));",
    remedy: "Run `leakmeter cache clean`, and then the study again",
};

pub struct Store {
    database: Database,
    /// The keys that this command filled only so that it could be resumed.
    temporary: Mutex<Vec<ToolKey>>,
    /// It keeps a clean waiting until this command has stored its last text.
    _in_use: Option<InUse>,
}

fn file(home: &Home) -> Result<PathBuf> {
    Ok(home.folder("store")?.join("answers.sqlite"))
}

impl Store {
    pub fn open(home: &Home) -> Result<Self> {
        let in_use = home.share()?;
        Ok(Self::on(Database::open(&file(home)?, LAYOUT)?, Some(in_use)))
    }

    /// A shard must share no SQLite file with another machine, but its logs are in the home.
    pub fn of_shard(home: &Home) -> Result<Self> {
        Ok(Self { _in_use: Some(home.share()?), ..Self::in_memory()? })
    }

    pub fn in_memory() -> Result<Self> {
        Ok(Self::on(Database::open(Path::new(":memory:"), LAYOUT)?, None))
    }

    fn on(database: Database, in_use: Option<InUse>) -> Self {
        Self { database, temporary: Mutex::default(), _in_use: in_use }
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
        let select = "SELECT dataset, sum(texts) FROM (
            SELECT dataset, count(*) AS texts FROM holdings GROUP BY dataset UNION SELECT dataset, 0 FROM blobs
        ) GROUP BY dataset";
        self.database
            .with(|sql| sql.prepare(select)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect())
    }
}
