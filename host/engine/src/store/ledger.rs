//! The ledger of looks at test parts. It is no cache, and holds hashes of texts but no text.

use std::collections::HashMap;

use anyhow::Result;
use leakmeter_files::Home;
use leakmeter_protocol::ledger::{Look, Sight, sight};
use rusqlite::params;

use super::database::{Database, Layout};

const LAYOUT: Layout = Layout {
    format: 1,
    tables: "
        CREATE TABLE IF NOT EXISTS looks (
            id INTEGER PRIMARY KEY, study TEXT, who TEXT, fingerprint TEXT,
            settled INTEGER, look TEXT, texts BLOB
        );
        CREATE INDEX IF NOT EXISTS looks_by_who ON looks (who);",
};

/// The SHA-256 of a document's text.
pub type TextHash = [u8; 32];

pub struct Ledger(Database);

fn who(look: &Look) -> String {
    format!("{} {} {}", look.task.name(), look.track.name(), look.entry)
}

impl Ledger {
    pub fn open(home: &Home) -> Result<Self> {
        Database::open(&home.folder("ledger")?.join("ledger.sqlite"), LAYOUT).map(Self)
    }

    /// A changed look that nobody gave a reason for does not make its repeats free.
    pub fn sight(&self, look: &Look, texts: &[TextHash]) -> Result<Sight> {
        let mut seen: HashMap<&[u8], (bool, bool)> =
            texts.iter().map(|text| (&text[..], (false, false))).collect();
        self.0.with(|sql| {
            let mut select =
                sql.prepare("SELECT fingerprint = ?, settled, texts FROM looks WHERE who = ?")?;
            let mut rows = select.query([&look.fingerprint, &who(look)])?;
            while let Some(row) = rows.next()? {
                let same: bool = row.get(0)?;
                let settled: bool = row.get(1)?;
                for text in row.get_ref(2)?.as_blob()?.chunks(size_of::<TextHash>()) {
                    if let Some((by_this, by_another)) = seen.get_mut(text) {
                        *by_this |= same && settled;
                        *by_another |= !same;
                    }
                }
            }
            Ok(())
        })?;
        Ok(sight(seen.into_values()))
    }

    /// The same look by the same study is kept once.
    pub fn record(&self, study: &str, look: &Look, texts: &[TextHash]) -> Result<()> {
        let settled = !look.changed || look.reason.is_some();
        let json = serde_json::to_string(look)?;
        let insert = "INSERT INTO looks SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT EXISTS
            (SELECT 1 FROM looks
            WHERE study = ?1 AND who = ?2 AND fingerprint = ?3 AND settled >= ?4 AND texts = ?6)";
        self.0.write(|sql| {
            sql.execute(
                insert,
                params![study, who(look), look.fingerprint, settled, json, texts.as_flattened()],
            )
            .map(drop)
        })
    }

    pub fn looks(&self, study: &str) -> Result<Vec<Look>> {
        let rows: Vec<String> = self.0.with(|sql| {
            sql.prepare("SELECT look FROM looks WHERE study = ? ORDER BY id")?
                .query_map([study], |row| row.get(0))?
                .collect()
        })?;
        Ok(rows.iter().map(|look| serde_json::from_str(look)).collect::<Result<_, _>>()?)
    }

    /// Gives this reason to the study's changed looks that have none.
    pub fn explain(&self, study: &str, reason: &str) -> Result<()> {
        let update = "UPDATE looks SET settled = 1, look = json_set(look, '$.reason', ?) WHERE study = ? AND \
             NOT settled";
        self.0.write(|sql| sql.execute(update, [reason, study]).map(drop))
    }
}
