//! The ledger of looks at test parts. It is no cache, and holds hashes of texts but no text.

mod choices;
mod erasing;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use leakmeter_files::{self as files, Home, upgrade};
use leakmeter_protocol::Protocol;
use leakmeter_protocol::ledger::{Look, Sight, sight};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::database::{Database, Schema};

const LAYOUT: Schema = Schema {
    format: 1,
    tables: "
        CREATE TABLE IF NOT EXISTS looks (
            id INTEGER PRIMARY KEY, study TEXT, who TEXT, fingerprint TEXT,
            settled INTEGER, look TEXT, texts BLOB
        );
        CREATE INDEX IF NOT EXISTS looks_by_who ON looks (who);
        CREATE TABLE IF NOT EXISTS sources (dataset TEXT, text BLOB, PRIMARY KEY (dataset, text)) WITHOUT ROWID;
        CREATE TABLE IF NOT EXISTS erasures (id INTEGER PRIMARY KEY, erasure TEXT NOT NULL);",
    remedy: "Move it away, and leakmeter starts a new one",
};

const FILE: &str = "ledger/ledger.sqlite";

/// The SHA-256 of a document's text.
pub type TextHash = [u8; 32];

pub struct Ledger(Database);

/// A look as the ledger keeps it.
#[derive(Deserialize)]
struct LedgerLook {
    #[serde(flatten)]
    look: Look,
    /// `None` where its label maps are not known.
    setting: Option<Setting>,
}

/// What a look was scored under, beyond the entry itself.
#[derive(Serialize, Deserialize)]
pub(crate) struct Setting {
    pub protocol: Protocol,
    /// The hash of the study's own label map.
    pub map: String,
    /// The hash of each dataset's own, by its name.
    pub data_maps: BTreeMap<String, String>,
}

impl Setting {
    fn has_the_maps_of(&self, earlier: &Self) -> bool {
        let is_kept = |(name, map): (&String, &String)| self.data_maps.get(name).is_none_or(|now| now == map);
        earlier.map == self.map && earlier.data_maps.iter().all(is_kept)
    }
}

/// Which looks of one entry and track have seen one text.
#[derive(Default)]
struct Seen {
    /// By the configuration in hand, in a settled look. `None` if no look under today's protocol saw it.
    by_this: Option<bool>,
    /// The same under an earlier protocol. Such a look says less of what it ran, so today's ones go first.
    formerly_by_this: bool,
    by_another: bool,
}

fn who(look: &Look) -> String {
    format!("{} {} {}", look.task.name(), look.track.name(), look.entry)
}

impl Ledger {
    pub fn path(home: &Home) -> PathBuf {
        home.state().join(FILE)
    }

    /// Whether any look has been recorded under this home.
    pub fn exists(home: &Home) -> bool {
        Self::path(home).exists() || upgrade::former_ledger(home, FILE).exists()
    }

    pub fn open(home: &Home) -> Result<Self> {
        home.state_folder("ledger")?;
        let path = Self::path(home);
        let ledger = Self(Database::open(&path, LAYOUT)?);
        let in_cache = upgrade::former_ledger(home, FILE);
        if in_cache.canonicalize().is_ok_and(|real| Some(real) != path.canonicalize().ok()) {
            let turn = std::fs::File::open(home.state())?;
            turn.lock()?;
            if in_cache.exists() {
                ledger.take_over(&in_cache)?;
            }
        }
        Ok(ledger)
    }

    /// Moves all of a ledger that lies in the cache. Being interrupted does no harm.
    fn take_over(&self, path: &Path) -> Result<()> {
        const COLUMNS: &str = "study, who, fingerprint, settled, look, texts";
        let select = format!("SELECT {COLUMNS} FROM looks ORDER BY id");
        let former = Self(Database::open(path, LAYOUT)?);
        let rows: Vec<(String, String, String, bool, String, Vec<u8>)> =
            former.0.with(|sql| sql.prepare(&select)?.query_map([], |row| row.try_into())?.collect())?;
        let insert = format!(
            "INSERT INTO looks ({COLUMNS}) SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT EXISTS
             (SELECT 1 FROM looks WHERE ({COLUMNS}) = (?1, ?2, ?3, ?4, ?5, ?6))"
        );
        self.0.write(|sql| rows.into_iter().try_for_each(|row| sql.execute(&insert, row).map(drop)))?;
        for (dataset, texts) in former.datasets()? {
            self.link_to_dataset(&dataset, &Vec::from_iter(texts))?;
        }
        self.take_erasures(&former)?;
        drop(former);
        self.0.compact()?;
        files::remove(path)?;
        let _holds_other_files = path.parent().map(std::fs::remove_dir);
        Ok(())
    }

    /// A changed look that nobody gave a reason for does not make its repeats free.
    /// `former` gives the fingerprints by which a look under an earlier protocol may know the same entry.
    pub(crate) fn sight(
        &self,
        look: &Look,
        setting: &Setting,
        former: impl FnOnce() -> Vec<String>,
        texts: &[TextHash],
    ) -> Result<Sight> {
        let former = std::cell::LazyCell::new(former);
        let mut seen: HashMap<&[u8], Seen> = texts.iter().map(|text| (&text[..], Seen::default())).collect();
        let rows: Vec<(bool, String, Vec<u8>)> = self.0.with(|sql| {
            sql.prepare("SELECT settled, look, texts FROM looks WHERE who = ?")?
                .query_map([who(look)], |row| row.try_into())?
                .collect()
        })?;
        for (is_settled, earlier, texts) in rows {
            let LedgerLook { look: earlier, setting: then } = serde_json::from_str(&earlier)?;
            let is_todays = then.as_ref().is_some_and(|then| then.protocol.counts_as_today());
            let is_same = (earlier.fingerprint == look.fingerprint
                || (!is_todays && former.contains(&earlier.fingerprint)))
                && then.is_none_or(|then| setting.has_the_maps_of(&then));
            for text in texts.chunks(size_of::<TextHash>()) {
                let Some(seen) = seen.get_mut(text) else { continue };
                let by_this =
                    if is_todays { seen.by_this.get_or_insert(false) } else { &mut seen.formerly_by_this };
                *by_this |= is_same && is_settled;
                seen.by_another |= !is_same;
            }
        }
        Ok(sight(
            seen.into_values().map(|seen| (seen.by_this.unwrap_or(seen.formerly_by_this), seen.by_another)),
        ))
    }

    /// The same look by the same study is kept once.
    pub(crate) fn record(
        &self,
        study: &str,
        look: &Look,
        setting: &Setting,
        texts: &[TextHash],
    ) -> Result<()> {
        let settled = !look.changed || look.reason.is_some();
        let json = serde_json::to_string(look)?;
        let setting_json = serde_json::to_string(setting)?;
        let insert = "INSERT INTO looks SELECT NULL, ?1, ?2, ?3, ?5, json_set(?6, '$.setting', json(?4)), ?7
        WHERE NOT EXISTS (SELECT 1 FROM looks WHERE study = ?1 AND who = ?2 AND fingerprint = ?3
            AND look -> '$.setting.protocol' = ?4 -> 'protocol' AND look -> '$.setting.map' = ?4 -> 'map'
            AND look -> '$.setting.data_maps' = ?4 -> 'data_maps' AND settled >= ?5 AND texts = ?7)";
        let who = who(look);
        self.0.write(|sql| {
            sql.execute(
                insert,
                params![study, who, look.fingerprint, setting_json, settled, json, texts.as_flattened()],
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
