//! A home's store and ledger, as those who only read runs see them.

use anyhow::Result;
use leakmeter_files::Home;
use leakmeter_protocol::ledger::Look;
use leakmeter_runs::account::Erasure;
use leakmeter_runs::{Archive, Run, RunContents};

use super::adjust::change_setting;
use crate::entry::Entry;
use crate::entry::label_table::IGNORE_LABELS;
use crate::store::Store;
use crate::store::ledger::Ledger;

/// The store and the ledger of this machine's home. Neither is opened until it is needed.
pub struct HomeArchive;

impl Archive for HomeArchive {
    fn contents(&self, run: &Run) -> Result<RunContents> {
        Store::open(&Home::locate()?)?.contents(run)
    }

    fn ignored_labels(&self, run: &Run, name: &str) -> Option<Vec<String>> {
        let (experiment, facts, home) =
            (&run.study.experiment, run.account.entries.get(name)?, Home::locate().ok()?);
        let references = experiment.entries.iter().map(String::as_str).chain([name]);
        let mut entries = references.filter_map(|reference| Entry::find(reference, &home, &[]).ok());
        let mut manifest = entries.find(|entry| entry.name() == name)?.manifest;
        if let Some(labels) = experiment.set.get(name).and_then(|set| set.get(IGNORE_LABELS)) {
            change_setting(&mut manifest, IGNORE_LABELS, labels).ok()?;
        }
        Some(manifest.ignored_labels(&facts.config))
    }

    fn looks(&self, run: &Run) -> Result<Vec<Look>> {
        Ledger::open(&Home::locate()?)?.looks(&run.study_key)
    }

    fn erasures(&self) -> Result<Vec<Erasure>> {
        Ledger::open(&Home::locate()?)?.erasures()
    }

    fn explain_looks(&self, run: &Run, reason: &str) -> Result<()> {
        Ledger::open(&Home::locate()?)?.explain(&run.study_key, reason)
    }
}
