//! What a comparison and a timing both start from.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::tracks::{Config, Track};

use super::check;
use super::plan::Plan;
use super::ready::Ready;
use super::tune;
use crate::data::Dataset;
use crate::entry::prepare::lock;
use crate::run::Tool;
use crate::runs::account::{Account, EntryFacts, Machine, today};
use crate::runs::{self, Run};
use crate::store::Store;

/// A study's documents and installed entries, configured for its track.
pub struct Field<'a> {
    pub datasets: Vec<Dataset>,
    pub ready: Vec<Ready<'a>>,
    pub tools: Vec<Tool>,
    pub run: Run,
}

pub fn field<'a>(plan: &'a Plan, store: &Store, sample: usize, install: bool) -> Result<Field<'a>> {
    let study = &plan.study;
    let (datasets, tuned) = if study.track == Track::Tuned {
        let frozen = tune::read_frozen(plan)?;
        let [datasets, dev] = plan.load([plan.sample(sample), study.dev_sample()])?;
        (datasets, Some((frozen, dev)))
    } else {
        let [datasets] = plan.load([plan.sample(sample)])?;
        (datasets, None)
    };
    for Dataset { name, facts, .. } in &datasets {
        ensure!(
            facts.used > 0,
            "none of the {} documents of {name} falls in the {} part. Pass --part all to use them all",
            facts.documents,
            facts.part.name()
        );
    }
    let (ready, not_run) = plan.ready(&datasets, install);
    if let Some((frozen, dev)) = &tuned {
        tune::ensure_current(plan, frozen, dev, &datasets, &ready)?;
    }

    let (mut tools, mut entries, mut locks) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
    for one in &ready {
        let tuning = tuned.as_ref().and_then(|(frozen, _)| frozen.entries.get(one.entry.name()));
        let chosen = tuning
            .and_then(|tuning| tuning.candidates.get(tuning.chosen))
            .map_or(Config::new(), |chosen| chosen.settings.clone());
        let (tool, facts) = one.configured(plan, &chosen)?;
        let (shelf, key) = check::key(&tool);
        let warnings = store.get(shelf, &[key])?.pop().flatten().unwrap_or_default();
        entries.insert(tool.name.clone(), EntryFacts { tuning: tuning.cloned(), warnings, ..facts });

        locks.extend(
            lock::read(one.entry)?.map(|lock| (one.entry.family().to_owned(), (lock.name, lock.text))),
        );
        tools.push(tool);
    }
    let account = Account {
        title: study.name.clone().unwrap_or("leakmeter comparison".into()),
        date: today(),
        settings: study.settings(),
        track: study.track,
        language: study.language,
        long_documents: study.long_documents,
        objective: study.objective.clone(),
        baseline: study.baseline.clone(),
        exploratory: Vec::from_iter(
            (study.part != Part::Test).then(|| format!("it used the part `{}`, not test", study.part.name())),
        ),
        datasets: datasets.iter().map(|dataset| (dataset.name.clone(), dataset.facts.clone())).collect(),
        entries,
        not_run,
        machine: Machine::here(),
        looks: Vec::new(),
        judging: None,
    };
    let (id, study_key, shelved) = (runs::new_id(), plan.key(), BTreeMap::new());
    let run = Run {
        format: leakmeter_protocol::FORMAT,
        id,
        study: study.clone(),
        study_key,
        account,
        shelved,
        locks,
        folder: Default::default(),
    };
    Ok(Field { datasets, ready, tools, run })
}
