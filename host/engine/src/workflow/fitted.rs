//! Keeps an entry with learned patterns from being judged on the documents that it learned them from.

use std::collections::HashSet;

use anyhow::Result;
use leakmeter_data::DatasetFacts;
use leakmeter_data::corpus::Selection;
use leakmeter_messages::Events;
use leakmeter_messages::wording::count;
use leakmeter_protocol::combination::{FITTED, FittedSample};
use leakmeter_protocol::document::Document;
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::text::sha256;
use leakmeter_runs::StoredAnswers;
use leakmeter_runs::account::Account;

use super::plan::Plan;
use crate::store::ledger::{Ledger, TextHash};

pub(super) fn hashes(documents: &[Document]) -> Vec<TextHash> {
    documents.iter().map(|document| sha256(&document.text)).collect()
}

impl Plan {
    /// What a manifest says of a dev sample that this plan drew.
    pub(super) fn fitted_sample(&self, facts: &DatasetFacts) -> FittedSample {
        let experiment = self.experiment();
        FittedSample {
            documents: facts.used,
            hash: facts.sample_hash.clone(),
            seed: experiment.seed,
            dev_share: experiment.dev_share,
            dev_n: experiment.dev_sample().1,
        }
    }

    /// Excludes each fitted entry on a benchmark, and wherever it has been fitted to any of the documents.
    pub(super) fn exclude_the_fitted(&self, account: &mut Account, datasets: &[StoredAnswers]) -> Result<()> {
        let is_benchmark = self.is_pinned() && self.confirmation.is_none();
        for entry in account.entries.values_mut() {
            let Some(combined) = entry.combined.as_mut().filter(|own| own.is_fitted()) else { continue };
            let mut seen = HashSet::new();
            let samples = combined.fitted_samples();
            for &(name, sample) in &samples {
                seen.extend(self.texts_of(name, sample)?);
            }
            let mut reasons = Vec::new();
            for (stored, facts) in datasets.iter().zip(account.datasets.values()) {
                let is_the_sample = samples.iter().any(|(_, sample)| sample.hash == facts.sample_hash);
                let is_seen = |text: &&TextHash| is_the_sample || seen.contains(*text);
                let reason = match hashes(&stored.documents).iter().filter(is_seen).count() {
                    0 if is_benchmark => FITTED.into(),
                    0 => continue,
                    seen => format!("was fitted to {} of these documents", count(seen)),
                };
                reasons.push((facts.sample_hash.clone(), reason));
            }
            combined.excluded_on.extend(reasons);
        }
        Ok(())
    }

    /// A manifest holds no hash of a single text. The ledger has them, or else the sample is drawn again from any
    /// dataset that gives the same one.
    fn texts_of(&self, name: &str, sample: &FittedSample) -> Result<Vec<TextHash>> {
        let known = Ledger::exists(&self.home).then(|| Ledger::open(&self.home)?.fitted_texts(&sample.hash));
        let mut texts = known.transpose()?.unwrap_or_default();
        let experiment = self.experiment();
        let parts = [(Part::Dev, sample.dev_n)];
        let selection = Selection {
            seed: sample.seed,
            dev_share: sample.dev_share,
            ..experiment.selection(name, &parts)
        };
        let is_split_alike = (experiment.seed, experiment.dev_share) == (sample.seed, sample.dev_share);
        for source in &self.sources {
            let is_the_other_part = is_split_alike && source.name == name && experiment.part == Part::Test;
            if texts.is_empty() && !is_the_other_part {
                // It has been read once, and all that there is to say of it has been said.
                let drawn =
                    source.load(&selection, &experiment.mapping(), &Events::to(drop)).unwrap_or_default();
                let same = drawn.iter().filter(|own| own.facts.sample_hash == sample.hash);
                texts.extend(same.flat_map(|own| hashes(&own.documents)));
            }
        }
        Ok(texts)
    }
}
