//! The main job: load, run, score and save.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::scores::Scores;
use leakmeter_protocol::splits::{Part, TEST_SAMPLE};
use leakmeter_protocol::tracks::{Config, Track};

use super::executor::{self, Executor};
use super::looks::Looks;
use super::plan::{Plan, Ready};
use super::shards::Purpose;
use super::tune;
use super::workload::Workload;
use crate::data::Dataset;
use crate::entry::prepare::lock;
use crate::run::{Job, Tool};
use crate::runs::account::{Account, EntryFacts, Machine, today};
use crate::runs::{self, Held, Run};
use crate::store::{self, Store};
use crate::{console, score};

/// A study's documents and installed entries, configured for its track.
pub struct Field<'a> {
    pub datasets: Vec<Dataset>,
    pub ready: Vec<Ready<'a>>,
    pub tools: Vec<Tool>,
    pub run: Run,
}

pub struct Comparison {
    pub run: Run,
    pub scores: Scores,
    /// Every entry that was asked for ran to the end.
    pub complete: bool,
}

/// The key under which `adapter check` leaves its warnings for reports to repeat.
pub fn check_key(tool: &Tool) -> (store::Key, store::Key) {
    (store::key(&tool.substance), store::key(&"check"))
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
        let (shelf, key) = check_key(&tool);
        let warnings = store.get(shelf, &[key])?.pop().flatten().unwrap_or_default();
        entries.insert(tool.name.clone(), EntryFacts { tuning: tuning.cloned(), warnings, ..facts });
        let family = one.entry.sweep.as_ref().map_or(one.entry.name(), |point| &point.family);
        locks.extend(lock::read(one.entry)?.map(|lock| (family.to_owned(), (lock.name, lock.text))));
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

/// `None` for a shard, which scores nothing.
pub fn compare(plan: &Plan, executor: &Executor) -> Result<Option<Comparison>> {
    let (study, store) = (&plan.study, executor.store(plan)?);
    if executor.runs_tools_here() {
        plan.ensure_gpu()?;
    }
    // Repair runs the rewriter again, wherever its first answers came from.
    let Field { datasets, ready, tools, mut run } =
        field(plan, &store, TEST_SAMPLE, executor.installs() || study.task == Task::Rewrite)?;
    let looks = if matches!(executor, Executor::Shard(_)) {
        None
    } else {
        Looks::ask(plan, &datasets, &run.account.entries)?
    };

    let workload = Workload::new(study, &datasets);
    let draws = |ready: &Ready| {
        if ready.entry.manifest.random && study.task == Task::Rewrite { study.draws } else { 1 }
    };
    workload.hold(&store, &datasets, ready.iter().map(draws).max().unwrap_or(1))?;
    let jobs: Vec<Job> = ready
        .iter()
        .zip(tools)
        .map(|(ready, tool)| Job { tool, asks: workload.drawn(draws(ready)) })
        .collect();
    let runner = executor::runner(
        plan,
        &store,
        runs::private_folder(&plan.home, &run.id, datasets.iter().map(|dataset| dataset.name.as_str()))?,
    );
    let Some(outcomes) = executor.execute(plan, Purpose::Run, &runner, &jobs)? else { return Ok(None) };

    let mut held: Vec<Held> = datasets
        .into_iter()
        .map(|Dataset { name, documents, .. }| Held { name, documents, ..Held::default() })
        .collect();
    let mut further_draws = vec![super::rewrites::Draws::new(); held.len()];
    let (account, mut complete) = (&mut run.account, true);
    for (job, outcome) in jobs.iter().zip(outcomes) {
        let name = &job.tool.name;
        complete &= outcome.as_ref().is_some_and(|outcome| executor::explain(name, outcome));
        let scored =
            outcome.as_ref().filter(|outcome| outcome.stop.as_ref().is_none_or(|stop| !stop.refused));
        let Some((outcome, facts)) = scored.zip(account.entries.get_mut(name)) else {
            account.entries.remove(name);
            account.not_run.insert(
                name.clone(),
                if outcome.is_some() {
                    "failed the offset check or the version check"
                } else {
                    "could not be installed"
                }
                .into(),
            );
            continue;
        };
        facts.conduct = outcome.conduct.clone();
        for (draw, answers) in outcome.answers.chunks(workload.asks.len()).enumerate() {
            for ((held, further), answers) in
                held.iter_mut().zip(&mut further_draws).zip(workload.gather(answers, facts)?)
            {
                match draw {
                    0 => drop(held.answers.insert(name.clone(), answers)),
                    _ => further.entry(name.clone()).or_default().push(answers),
                }
            }
        }
    }
    complete &= !account.entries.is_empty() && (plan.default_entries || account.not_run.is_empty());

    let mut records = BTreeMap::new();
    if study.task == Task::Rewrite {
        let repairers = ready
            .iter()
            .zip(&jobs)
            .filter(|(ready, _)| ready.entry.manifest.repairs)
            .map(|(_, job)| &job.tool)
            .collect();
        records = super::rewrites::assess(plan, &runner, account, &held, further_draws, repairers)?;
    }
    for held in &held {
        let mut shelved = held.shelve(&store)?;
        shelved.records =
            records.get(&held.name).map(|records| store.shelve(&held.name, records)).transpose()?;
        run.shelved.insert(held.name.clone(), shelved);
    }
    let counted = score::count(account, &mut held, &records)?;
    score::warn_of_unmapped(&counted.unmapped, |label| {
        format!(
            "add `{} = \"TYPE\"` to its [labels], or pass --map {}",
            toml_key(label),
            console::quoted(format!("{label}=TYPE"))
        )
    });
    let scores = counted.summarise(&account.settings);
    if let Some(looks) = looks {
        account.looks = looks.record(&run.study_key, &account.entries)?;
    }
    if !run.account.entries.is_empty() {
        run.save(&plan.home, runs::SCORES, &scores)?;
    }
    store.drop_passing()?;
    Ok(Some(Comparison { run, scores, complete }))
}

fn toml_key(label: &str) -> String {
    if label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        label.into()
    } else {
        format!("{label:?}")
    }
}
