//! What tools and judges replied. One table holds four kinds of row, and only this file knows how
//! they are told apart.
//!
//! | Row | First half of its key | Second half |
//! |---|---|---|
//! | An answer | The tool | The ask |
//! | What starting a tool showed | The tool | `conduct` |
//! | The warnings of `adapter check` | The tool's code | `check` |
//! | A judge's reply | `judge` | The request |

use std::sync::PoisonError;

use anyhow::Result;
use leakmeter_protocol::document::Answer;
use leakmeter_runs::account::Startup;
use leakmeter_runs::cost::Spent;
use rayon::prelude::*;
use rusqlite::{OptionalExtension, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AskKey, Store, ToolKey};

const STARTUP: &str = "conduct";
const CHECK: &str = "check";
const JUDGE: &str = "judge";
const FIRST_USE: &str = "first use";

/// The second halves of the rows that are about no text.
pub(super) fn keys_without_text() -> [AskKey; 3] {
    [STARTUP, CHECK, FIRST_USE].map(|name| AskKey::of(&name))
}

/// An answer's row.
#[derive(Clone, Serialize)]
pub struct StoredReply {
    #[serde(flatten)]
    pub answer: Answer,
    /// `None` where it was not timed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spent: Option<Spent>,
}

impl StoredReply {
    /// Two passes over the row are quicker than serde's flattening, which copies it all.
    fn parse(row: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Beside {
            spent: Option<Spent>,
        }
        let Beside { spent } = serde_json::from_str(row).ok()?;
        Some(Self { answer: serde_json::from_str(row).ok()?, spent })
    }
}

fn from_json<T: DeserializeOwned>(row: &str) -> Option<T> {
    serde_json::from_str(row).ok()
}

/// A row's number. Every row that is written later has a higher one.
#[derive(Clone, Copy)]
pub struct Moment(i64);

impl Moment {
    pub const BEGINNING: Self = Self(0);
}

impl Store {
    /// For each ask, the tool's answer if it was stored after `since`.
    pub fn answers(&self, tool: ToolKey, asks: &[AskKey], since: Moment) -> Result<Vec<Option<StoredReply>>> {
        let rows = self.rows(tool, asks, since)?;
        Ok(rows.into_par_iter().map(|row| StoredReply::parse(&row?)).collect())
    }

    pub fn save_answers(&self, answers: &[(ToolKey, AskKey, &StoredReply)]) -> Result<()> {
        self.put(answers)
    }

    /// Everything under one tool's key goes under another.
    pub fn move_answers(&self, from: ToolKey, to: ToolKey) -> Result<()> {
        let update = "UPDATE OR REPLACE answers SET tool = ? WHERE tool = ?";
        self.database.write(|sql| sql.execute(update, [to.0, from.0]).map(drop))
    }

    pub fn startup(&self, tool: ToolKey) -> Result<Option<Startup>> {
        self.get_one(tool, AskKey::of(&STARTUP))
    }

    pub fn save_startup(&self, tool: ToolKey, startup: &Startup) -> Result<()> {
        self.put(&[(tool, AskKey::of(&STARTUP), startup)])
    }

    /// None for an entry that has not been checked.
    pub fn check_warnings(&self, code_fingerprint: &str) -> Result<Vec<String>> {
        let warnings = self.get_one(ToolKey::of(&code_fingerprint), AskKey::of(&CHECK))?;
        Ok(warnings.unwrap_or_default())
    }

    pub fn save_check_warnings(&self, code_fingerprint: &str, warnings: &[String]) -> Result<()> {
        self.put(&[(ToolKey::of(&code_fingerprint), AskKey::of(&CHECK), &warnings)])
    }

    pub fn judge_reply(&self, request: AskKey, since: Moment) -> Result<Option<Value>> {
        Ok(self.rows(ToolKey::of(&JUDGE), &[request], since)?.pop().flatten().and_then(|row| from_json(&row)))
    }

    /// The reply may quote the dataset, and so is removed with it.
    pub fn save_judge_reply(&self, dataset: &str, request: AskKey, reply: &Value) -> Result<()> {
        self.link_to_dataset(dataset, vec![request])?;
        self.put(&[(ToolKey::of(&JUDGE), request, reply)])
    }

    pub fn move_judge_reply(&self, dataset: &str, from: AskKey, to: AskKey) -> Result<()> {
        self.link_to_dataset(dataset, vec![to])?;
        let update = "UPDATE OR REPLACE answers SET ask = ? WHERE tool = ? AND ask = ?";
        self.database.write(|sql| sql.execute(update, [to.0, ToolKey::of(&JUDGE).0, from.0]).map(drop))
    }

    /// Says that the answers under this key are kept only so that this command can be resumed.
    pub fn mark_temporary(&self, tool: ToolKey) {
        self.temporary.lock().unwrap_or_else(PoisonError::into_inner).push(tool);
    }

    /// Undoes [`Self::mark_temporary`], for work that this command could not finish.
    pub fn keep_for_the_next_run(&self, tool: ToolKey) {
        self.temporary.lock().unwrap_or_else(PoisonError::into_inner).retain(|other| other.0 != tool.0);
    }

    /// The moment at which this was first asked of a temporary key.
    pub fn first_use(&self, tool: ToolKey) -> Result<Moment> {
        let marker = [tool.0, AskKey::of(&FIRST_USE).0];
        self.database.write(|sql| {
            sql.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, 'null')", marker)?;
            let select = "SELECT rowid FROM answers WHERE tool = ? AND ask = ?";
            sql.query_row(select, marker, |row| row.get(0).map(Moment))
        })
    }

    /// The command is done, so the next one tries its failed documents again.
    pub fn drop_temporary(&self) -> Result<()> {
        let tools = std::mem::take(&mut *self.temporary.lock().unwrap_or_else(PoisonError::into_inner));
        self.database.write(|sql| {
            for tool in tools {
                sql.execute("DELETE FROM answers WHERE tool = ?", [tool.0])?;
            }
            Ok(())
        })
    }

    fn get_one<T: DeserializeOwned>(&self, tool: ToolKey, ask: AskKey) -> Result<Option<T>> {
        Ok(self.rows(tool, &[ask], Moment::BEGINNING)?.pop().flatten().and_then(|row| from_json(&row)))
    }

    /// A row that cannot be read counts as absent, and so is asked again.
    fn rows(&self, tool: ToolKey, asks: &[AskKey], since: Moment) -> Result<Vec<Option<String>>> {
        // The plus keeps SQLite from searching by row number.
        const ANY: &str = "SELECT 1 FROM answers WHERE tool = ? AND +rowid > ?";
        const ONE: &str = "SELECT answer FROM answers WHERE tool = ? AND ask = ? AND +rowid > ?";
        self.database.with(|sql| {
            let snapshot = sql.transaction()?;
            if !snapshot.prepare_cached(ANY)?.exists(params![tool.0, since.0])? {
                return Ok(asks.iter().map(|_| None).collect());
            }
            let mut select = snapshot.prepare_cached(ONE)?;
            let text = |row: &rusqlite::Row| Ok(row.get_ref(0)?.as_str().ok().map(String::from));
            let fetch = |ask: &AskKey| {
                Ok(select.query_row(params![tool.0, ask.0, since.0], text).optional()?.flatten())
            };
            asks.iter().map(fetch).collect()
        })
    }

    fn put<T: Serialize>(&self, rows: &[(ToolKey, AskKey, &T)]) -> Result<()> {
        let texts = rows.iter().map(|(_, _, value)| serde_json::to_string(value));
        let texts = texts.collect::<Result<Vec<String>, _>>()?;
        self.database.write(|sql| {
            let mut insert = sql.prepare_cached("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)")?;
            for ((tool, ask, _), text) in rows.iter().zip(texts) {
                insert.execute(params![tool.0, ask.0, text])?;
            }
            Ok(())
        })
    }
}
