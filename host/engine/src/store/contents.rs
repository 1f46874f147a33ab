//! The documents, answers and rewrites that a run was scored on. Each is kept under its own hash.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use leakmeter_data::Dataset;
use leakmeter_protocol::document::{Annotations, Document};
use leakmeter_protocol::tasks::rewrite::facts::KnownFacts;
use leakmeter_protocol::text::sha256_hex;
use leakmeter_runs::rewrites::Rewrites;
use leakmeter_runs::{Run, RunContents, StoredAnswers, StoredHashes};
use rayon::prelude::*;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;

/// SQLite limits a value to a gigabyte.
const PIECE_BYTES: usize = 64 << 20;

impl Store {
    /// Each of these three returns the hash under which it is kept.
    pub fn save_dataset(
        &self,
        Dataset { name, documents, annotations, known_facts, .. }: &Dataset,
    ) -> Result<StoredHashes> {
        Ok(StoredHashes {
            documents: self.save_blob(name, documents)?,
            annotations: (!annotations.is_empty()).then(|| self.save_blob(name, annotations)).transpose()?,
            known_facts: (!known_facts.is_empty()).then(|| self.save_blob(name, known_facts)).transpose()?,
            ..StoredHashes::default()
        })
    }

    /// By entry.
    pub fn save_run_answers(&self, stored: &StoredAnswers) -> Result<BTreeMap<String, String>> {
        let save =
            |(entry, answers): (&String, _)| Ok((entry.clone(), self.save_blob(&stored.dataset, answers)?));
        stored.answers.par_iter().map(save).collect()
    }

    pub fn save_rewrites(&self, dataset: &str, rewrites: &Rewrites) -> Result<String> {
        self.save_blob(dataset, rewrites)
    }

    pub fn contents(&self, run: &Run) -> Result<RunContents> {
        let mut contents = RunContents::default();
        for (dataset, hashes) in &run.stored {
            let fetch = |(entry, hash): (&String, &String)| Ok((entry.clone(), self.blob(dataset, hash)?));
            contents.datasets.push(StoredAnswers {
                dataset: dataset.clone(),
                documents: self.blob(dataset, &hashes.documents)?,
                annotations: match &hashes.annotations {
                    Some(hash) => self.blob(dataset, hash)?,
                    None => Annotations::new(),
                },
                known_facts: match &hashes.known_facts {
                    Some(hash) => self.blob(dataset, hash)?,
                    None => KnownFacts::new(),
                },
                answers: hashes.answers.par_iter().map(fetch).collect::<Result<_>>()?,
            });
            if let Some(hash) = &hashes.rewrites {
                contents.rewrites.insert(dataset.clone(), self.blob(dataset, hash)?);
            }
        }
        Ok(contents)
    }

    /// The documents of every run on this dataset, as far as they are still stored.
    pub fn documents(&self, dataset: &str) -> Result<Vec<Document>> {
        let select = "SELECT DISTINCT hash FROM blobs WHERE dataset = ?";
        let hashes: Vec<String> = self
            .database
            .with(|sql| sql.prepare(select)?.query_map([dataset], |row| row.get(0))?.collect())?;
        // Answers and rewrites are kept likewise, and are no list of documents.
        Ok(hashes
            .iter()
            .filter_map(|hash| self.blob::<Vec<Document>>(dataset, hash).ok())
            .flatten()
            .collect())
    }

    fn save_blob(&self, dataset: &str, value: &impl Serialize) -> Result<String> {
        let bytes = serde_json::to_vec(value)?;
        let hash = sha256_hex(&bytes);
        self.database.write(|sql| {
            // A piece that is there already is written again only if it is damaged.
            let insert = "INSERT INTO blobs VALUES (?, ?, ?, ?)
                ON CONFLICT DO UPDATE SET bytes = excluded.bytes WHERE bytes IS NOT excluded.bytes";
            let pieces = bytes.chunks(PIECE_BYTES);
            let surplus = "DELETE FROM blobs WHERE dataset = ? AND hash = ? AND piece NOT BETWEEN 0 AND ?";
            sql.execute(surplus, params![dataset, hash, pieces.len() - 1])?;
            for (bytes, piece) in pieces.zip(0..) {
                sql.execute(insert, params![dataset, hash, piece, bytes])?;
            }
            Ok(())
        })?;
        Ok(hash)
    }

    fn blob<T: DeserializeOwned>(&self, dataset: &str, hash: &str) -> Result<T> {
        let select = "SELECT CAST(bytes AS BLOB) FROM blobs WHERE dataset = ? AND hash = ? ORDER BY piece";
        let pieces: Vec<Vec<u8>> = self
            .database
            .with(|sql| sql.prepare(select)?.query_map([dataset, hash], |row| row.get(0))?.collect())?;
        ensure!(
            !pieces.is_empty(),
            "the store no longer holds this run's documents from {dataset}. They were cleaned away, or \
             the run was made under another LEAKMETER_HOME. Run the study again"
        );
        // The parser's own message could quote a document.
        let bytes = Some(pieces.concat()).filter(|bytes| sha256_hex(bytes) == hash);
        let value = bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        value.with_context(|| format!("the store's copy of {dataset} is damaged. Run the study again"))
    }
}
