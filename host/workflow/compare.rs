//! The main job: load, run, score and save.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::scores::Scores;
use leakmeter_protocol::splits::TEST_SAMPLE;

use super::executor::{self, Executor, Reached};
use super::field::{Field, field};
use super::looks::Looks;
use super::plan::Plan;
use super::ready::Ready;
use super::shards::Purpose;
use super::workload::Workload;
use crate::data::Dataset;
use crate::run::Job;
use crate::runs::{self, Held, Run};
use crate::store::Parcel;
use crate::{console, rewrite, score};

pub struct Comparison {
    pub run: Run,
    pub scores: Scores,
    /// Every entry that was asked for ran to the end.
    pub complete: bool,
}

pub fn compare(plan: &Plan, executor: &Executor) -> Result<Reached<Comparison>> {
    let (study, store) = (&plan.study, executor.store(plan)?);
    if executor.runs_tools_here() {
        plan.ensure_gpu()?;
    }
    // Repair runs the rewriter again, wherever its first answers came from.
    let Field { datasets, ready, tools, mut run } =
        field(plan, &store, TEST_SAMPLE, executor.installs() || study.task == Task::Rewrite)?;
    let workload = Workload::new(study, &datasets);
    let draws = |ready: &Ready| {
        if ready.entry.manifest.random && study.task == Task::Rewrite { study.draws } else { 1 }
    };
    let is_shard = matches!(executor, Executor::Shard(_));
    let (looks, noted) = rayon::join(
        || if is_shard { Ok(None) } else { Looks::ask(plan, &datasets, &run.account.entries) },
        || workload.hold(&store, &datasets, ready.iter().map(draws).max().unwrap_or(1)),
    );
    let looks = noted.and(looks)?;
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
    // The documents are shelved while the tools work.
    let (reached, documents) = std::thread::scope(|scope| {
        let shelve = |dataset: &Dataset| store.shelve(&dataset.name, Parcel::of(&dataset.documents)?);
        let scored = datasets.iter().filter(|_| !is_shard);
        let shelving = scope.spawn(move || scored.map(shelve).collect::<Result<Vec<_>>>());
        (executor.execute(plan, Purpose::Run, &runner, &jobs), shelving.join())
    });
    let outcomes = match reached? {
        Reached::End(outcomes) => outcomes,
        Reached::Shard(written) => return Ok(Reached::Shard(written)),
    };

    let mut held: Vec<Held> = datasets
        .into_iter()
        .map(|Dataset { name, documents, .. }| Held { name, documents, ..Held::default() })
        .collect();
    let mut further_draws = vec![super::rewrites::Draws::new(); held.len()];
    let (account, mut complete) = (&mut run.account, true);
    for (job, outcome) in jobs.iter().zip(outcomes) {
        let name = &job.tool.name;
        complete &= outcome.as_ref().is_some_and(|outcome| outcome.explain(name));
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
    let documents = documents.map_err(|_| anyhow!("shelving the documents panicked"))??;
    let packed =
        held.iter().zip(documents).map(|(held, hash)| held.pack(hash)).collect::<Result<Vec<_>>>()?;
    let shelve = || packed.into_iter().map(|packed| packed.shelve(&store)).collect::<Result<_>>();
    let (shelved, counted) = rayon::join(shelve, || score::count(account, &mut held, &records));
    let counted = counted?;
    run.shelved = shelved?;
    rewrite::shelve_records(&mut run.shelved, &records, &store)?;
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
    Ok(Reached::End(Comparison { run, scores, complete }))
}

fn toml_key(label: &str) -> String {
    if label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        label.into()
    } else {
        format!("{label:?}")
    }
}
