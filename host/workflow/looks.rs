//! Holds a run against the ledger before it starts, and enters it there when it ends.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use leakmeter_protocol::ledger::{Look, Sight};
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::text::sha256;

use super::plan::Plan;
use crate::console;
use crate::data::Dataset;
use crate::runs::account::{EntryFacts, today};
use crate::store::Key;
use crate::store::ledger::Ledger;

pub struct Looks {
    ledger: Ledger,
    texts: Vec<Key>,
    looks: Vec<Look>,
}

impl Looks {
    /// `None` for a run that looks at no test part.
    pub fn ask(
        plan: &Plan,
        datasets: &[Dataset],
        entries: &BTreeMap<String, EntryFacts>,
    ) -> Result<Option<Self>> {
        let study = &plan.study;
        let scored = datasets.iter().filter(|dataset| {
            dataset.facts.labelled || study.task != leakmeter_protocol::measures::Task::Detect
        });
        let mut texts: Vec<Key> =
            scored.flat_map(|dataset| &dataset.documents).map(|document| sha256(&document.text)).collect();
        if plan.demonstration || study.part == Part::Dev || texts.is_empty() {
            return Ok(None);
        }
        texts.sort_unstable();
        texts.dedup();
        let (ledger, mut looks, mut changed) = (Ledger::open(&plan.home)?, Vec::new(), Vec::new());
        for (entry, facts) in entries {
            let (entry, fingerprint, reason) =
                (entry.clone(), facts.fingerprint.clone(), study.reason.clone());
            let mut look = Look {
                date: today(),
                entry,
                task: study.task,
                track: study.track,
                fingerprint,
                documents: texts.len(),
                changed: false,
                reason,
            };
            if let Sight::Changed(documents) = ledger.sight(&look, &texts)? {
                look.changed = true;
                changed.push(format!("{} ({} documents)", look.entry, console::count(documents)));
            }
            looks.push(look);
        }
        if !changed.is_empty() && study.reason.is_none() {
            let fault = format!(
                "these entries have changed since they saw these test documents on the {} track: {}",
                study.track.name(),
                changed.join(", ")
            );
            ensure!(
                plan.file.is_none(),
                "{fault}. Say why with --reason \"...\", which the bundle will print, or try changes with --part dev (rule: Ledger)"
            );
            console::warn(format_args!(
                "{fault}. `publish` will ask for a reason. Use --part dev to try changes out"
            ));
        }
        Ok(Some(Self { ledger, texts, looks }))
    }

    /// Enters the looks of the entries that were scored, and returns all of this study's.
    pub fn record(self, study: &str, scored: &BTreeMap<String, EntryFacts>) -> Result<Vec<Look>> {
        let answered = |look: &&Look| scored.get(&look.entry).is_some_and(|facts| facts.conduct.is_some());
        self.looks
            .iter()
            .filter(answered)
            .try_for_each(|look| self.ledger.record(study, look, &self.texts))?;
        self.ledger.looks(study)
    }
}
