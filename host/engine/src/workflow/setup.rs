//! What a comparison and a timing both start from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use leakmeter_data::Dataset;
use leakmeter_files::Versioned;
use leakmeter_protocol::Protocol;
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::tracks::{Track, Tuning};
use leakmeter_runs::Run;
use leakmeter_runs::account::{Account, today};
use leakmeter_study::Study;

use super::consent::Passes;
use super::frozen;
use super::installed::{InstalledEntry, Readiness};
use super::plan::Plan;
use crate::entry::lock;
use crate::machine;
use crate::store::Store;

/// A study's documents and installed entries, configured for its track.
pub struct Setup<'a> {
    pub datasets: Vec<Dataset>,
    pub entries: Vec<InstalledEntry<'a>>,
    /// With no answers yet.
    pub run: Run,
}

impl<'a> Setup<'a> {
    /// `default_sample` is the most documents of each language, unless the study says.
    pub fn new(
        plan: &'a Plan,
        store: &Store,
        default_sample: usize,
        readiness: Readiness,
        passes: Passes,
    ) -> Result<Self> {
        let experiment = plan.experiment();
        let sample = experiment.sample(default_sample);
        let (datasets, tuned) = match experiment.track {
            Track::Default => {
                let [datasets] = plan.load([sample])?;
                (datasets, None)
            }
            Track::Tuned => {
                let frozen = frozen::read(plan)?;
                let [datasets, dev] = plan.load([sample, experiment.dev_sample()])?;
                (datasets, Some((frozen, dev)))
            }
        };
        datasets.iter().try_for_each(ensure_not_empty)?;
        let mut run = new_run(plan, plan.study.clone(), &datasets)?;
        run.ensure_same_data()?;
        plan.ensure_consent(&datasets, passes, readiness)?;
        let installed = plan.install(&datasets, passes, readiness);
        let mut tunings = BTreeMap::new();
        if let Some((frozen, dev)) = tuned {
            frozen::ensure_current(plan, &frozen, &dev, &datasets, &installed.entries)?;
            tunings = frozen.entries;
        }

        run.account.not_run = installed.not_run;
        let mut setup = Self { datasets, entries: Vec::new(), run };
        for entry in installed.entries {
            let tuning = tunings.remove(&entry.tool.name);
            setup.add(plan, store, entry, tuning)?;
        }
        Ok(setup)
    }

    fn add(
        &mut self,
        plan: &Plan,
        store: &Store,
        installed: InstalledEntry<'a>,
        tuning: Option<Tuning>,
    ) -> Result<()> {
        let (tool, mut facts) = installed.configured(plan, &frozen::chosen_settings(tuning.as_ref()))?;
        facts.tuning = tuning;
        facts.warnings = store.check_warnings(&tool.code_fingerprint)?;
        self.run.account.entries.insert(tool.name.clone(), facts);
        if let Some(lock) = lock::read(installed.entry)? {
            self.run.locks.insert(installed.entry.family().into(), (lock.name, lock.text));
        }
        self.entries.push(InstalledEntry { tool, ..installed });
        Ok(())
    }
}

fn ensure_not_empty(Dataset { name, facts, .. }: &Dataset) -> Result<()> {
    ensure!(
        facts.used > 0,
        "none of the {} documents of {name} falls in the {} part. Pass --part all to use them all",
        facts.documents,
        facts.part.name()
    );
    Ok(())
}

pub(super) fn new_run(plan: &Plan, study: Study, datasets: &[Dataset]) -> Result<Run> {
    let (experiment, confirmation) = (&study.experiment, plan.confirmation.as_ref());
    let mut exploratory = Vec::new();
    if experiment.part != Part::Test {
        exploratory.push(format!("it used the part `{}`, not test", experiment.part.name()));
    }
    let account = Account {
        protocol: Protocol::CURRENT,
        recounted_from: None,
        title: experiment.name.clone().unwrap_or("leakmeter comparison".into()),
        date: today(),
        settings: experiment.settings(),
        track: experiment.track,
        language: experiment.language,
        long_documents: experiment.long_documents,
        objective: experiment.objective().into(),
        baseline: experiment.baseline.clone(),
        exploratory,
        datasets: datasets.iter().map(|dataset| (dataset.name.clone(), dataset.facts.clone())).collect(),
        entries: BTreeMap::new(),
        not_run: BTreeMap::new(),
        machine: machine::describe()?,
        looks: Vec::new(),
        erasures: Vec::new(),
        judging: None,
        costs: BTreeMap::new(),
        recommendation: confirmation.map(|own| own.grounds.clone()),
    };
    Ok(Run {
        format: Run::FORMAT,
        id: leakmeter_runs::new_id(),
        study,
        study_key: plan.ledger_key(),
        account,
        stored: BTreeMap::new(),
        locks: BTreeMap::new(),
        on_dev: confirmation.map(|own| own.on_dev.clone()),
        folder: PathBuf::new(),
    })
}
