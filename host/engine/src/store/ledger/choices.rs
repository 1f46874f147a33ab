//! What the ledger keeps for recommendations, beside the looks: whose misses were opened, which choices followed
//! that, and what an entry was fitted to. They are rows among the looks, so they have one order and are erased alike.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use leakmeter_protocol::ledger::Look;
use rusqlite::params;

use super::{Ledger, TextHash, who};

/// In place of an entry. No look has such a one, since each starts with its task.
const OPENED: &str = "opened";
const FOLLOWED_OPENING: &str = "chosen after opening";
const FITTED: &str = "fitted";

/// All rows that concern some texts, from the earliest on.
pub(crate) struct Past(Vec<PastRow>);

struct PastRow {
    who: String,
    fingerprint: String,
}

impl Past {
    fn first(&self, who: &str, fingerprint: &str) -> Option<usize> {
        self.0.iter().position(|row| row.who == who && row.fingerprint == fingerprint)
    }

    /// How many different choices the texts will have judged, with this one.
    pub fn choices_with(&self, choice: &Look) -> usize {
        let earlier = self.0.iter().filter(|row| row.who == who(choice)).map(|row| &row.fingerprint);
        BTreeSet::from_iter(earlier.chain([&choice.fingerprint])).len()
    }

    /// Whether what has this fingerprint was first chosen after the misses had been opened.
    pub fn has_followed_opening(&self, fingerprint: &str) -> bool {
        self.first(FOLLOWED_OPENING, fingerprint).is_some()
    }

    pub fn is_new_since_opening(&self, fingerprint: &str) -> bool {
        self.0.iter().any(|row| row.who == OPENED) && self.0.iter().all(|row| row.fingerprint != fingerprint)
    }

    /// Whether a new choice may owe anything to opened misses: it replaces one that came before them, or it has a
    /// member of the user's own making that did not. `own_members` are the fingerprints of those.
    pub fn may_have_shaped(&self, choice: &Look, own_members: &[String]) -> bool {
        let is_new = self.first(&who(choice), &choice.fingerprint).is_none();
        let openings = self.0.iter().enumerate().filter(|(_, row)| row.who == OPENED);
        let is_telling = |(at, _): (usize, &PastRow)| {
            let before = &self.0[..at];
            before.iter().any(|row| row.who == who(choice))
                || own_members.iter().any(|own| before.iter().all(|row| row.fingerprint != *own))
        };
        is_new && { openings }.any(is_telling)
    }
}

impl Ledger {
    pub(crate) fn past(&self, texts: &[TextHash]) -> Result<Past> {
        let wanted: HashSet<&[u8]> = texts.iter().map(|text| &text[..]).collect();
        self.0.with(|sql| {
            let mut select = sql.prepare("SELECT who, fingerprint, texts FROM looks ORDER BY id")?;
            let mut rows = select.query([])?;
            let mut past = Vec::new();
            while let Some(row) = rows.next()? {
                if row.get::<_, Vec<u8>>(2)?.chunks(size_of::<TextHash>()).any(|text| wanted.contains(text)) {
                    past.push(PastRow { who: row.get(0)?, fingerprint: row.get(1)? });
                }
            }
            Ok(Past(past))
        })
    }

    fn note(&self, who: &str, fingerprint: &str, texts: &[TextHash]) -> Result<()> {
        let insert = "INSERT INTO looks VALUES (NULL, '', ?, ?, 1, '{}', ?)";
        self.0.write(|sql| sql.execute(insert, params![who, fingerprint, texts.as_flattened()]).map(drop))
    }

    pub(crate) fn note_opening(&self, texts: &[TextHash]) -> Result<()> {
        self.note(OPENED, "", texts)
    }

    pub(crate) fn note_choice_after_opening(&self, fingerprint: &str, texts: &[TextHash]) -> Result<()> {
        self.note(FOLLOWED_OPENING, fingerprint, texts)
    }

    /// `sample` is the hash of the dev sample, as a fitted entry's manifest has it.
    pub(crate) fn note_fitting(&self, sample: &str, texts: &[TextHash]) -> Result<()> {
        if self.fitted_texts(sample)?.is_empty() { self.note(FITTED, sample, texts) } else { Ok(()) }
    }

    /// None where the entry was fitted under another home.
    pub(crate) fn fitted_texts(&self, sample: &str) -> Result<Vec<TextHash>> {
        let select = "SELECT texts FROM looks WHERE who = ? AND fingerprint = ?";
        let rows: Vec<Vec<u8>> = self
            .0
            .with(|sql| sql.prepare(select)?.query_map([FITTED, sample], |row| row.get(0))?.collect())?;
        Ok(rows.iter().flat_map(|texts| texts.as_chunks().0).copied().collect())
    }
}
