//! Chooses what to deploy on dev, confirms that one choice on test, and writes it as an entry.

mod confirm;
mod contenders;
mod latency;
mod narrowing;
mod on_dev;
mod searching;
mod written;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use leakmeter_data::Dataset;
use leakmeter_protocol::choice::{Choice, Picked};
use leakmeter_protocol::splits::{Part, TEST_SAMPLE};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tracks::Track;
use leakmeter_runs::recommendation::{Recommendation, Searched};
use leakmeter_runs::requirements::{CHOICE, Grounds, Wishes};

use self::contenders::Contenders;
use self::narrowing::LeftOut;
use self::written::ChoiceManifest;
use super::compare::{Comparison, compare};
use super::executor::{Executor, Reached};
use super::fitted::hashes;
use super::frozen::texts;
use super::plan::{Confirmation, Plan};
use super::trials::worth_tuning_on;
use crate::store::ledger::Ledger;

pub struct Request<'a> {
    pub wishes: Wishes,
    pub learns_patterns: bool,
    /// The folder for the choice's entry.
    pub out: Option<&'a Path>,
}

pub struct Recommended {
    pub recommendation: Recommendation,
    /// It is complete only if every entry that was asked for could run on dev too.
    pub on_test: Comparison,
    /// The folder of the run on dev.
    pub on_dev: PathBuf,
    /// The folder of its entry.
    pub written: Option<PathBuf>,
}

/// `None` if no entry could run on dev, or the choice could not on test.
pub fn recommend(
    mut plan: Plan,
    &Request { wishes, learns_patterns, out }: &Request,
) -> Result<Option<Recommended>> {
    ensure_possible(&plan)?;
    out.map(|folder| written::ensure_place(&plan, folder)).transpose()?;
    let mut left_out = plan.narrow_to_contenders(wishes.local_only)?;
    plan.ensure_gpu()?;

    let [dev, test] = load(&plan)?;
    let contenders = Contenders::ask(&plan, dev, wishes.pace, &mut left_out)?;
    let searching = plan.events.progress("searching", 1);
    let Some(picked) = contenders.search(&plan, wishes.pace, learns_patterns)? else { return Ok(None) };
    let chosen = contenders.tried(&picked.chosen);
    let out = out.filter(|_| written::can_outlive_its_caller(&plan, &chosen.members));
    let recipe = contenders.recipe(&plan, &picked.chosen);
    let manifest = ChoiceManifest::of(&plan, &recipe, &test)?;
    let mut search = searched(&contenders, &picked, left_out);

    let (all_could_run, own_members) = (contenders.all_could_run, contenders.own_members(&plan, &recipe));
    let on_dev = contenders.into_run(&recipe)?;
    search.dev_misses = on_dev.explained()?;
    for (facts, stored) in on_dev.datasets.iter().filter(|_| !recipe.fitted.is_empty() && out.is_some()) {
        let (ledger, texts) = (Ledger::open(&plan.home)?, hashes(&stored.documents));
        ledger.link_to_dataset(&stored.dataset, &texts)?;
        ledger.note_fitting(&facts.sample_hash, &texts)?;
    }
    let grounds = Grounds {
        wishes,
        searched: on_dev.entries.keys().filter(|name| *name != CHOICE).cloned().collect(),
        left_out: search.left_out.clone(),
        dev_documents: search.dev_documents,
        tried: search.tried,
        ..Grounds::default()
    };
    let on_dev = on_dev.save(&plan)?;
    drop(searching);

    plan.events.note(format_args!("Chose {} on dev. Confirming that on test.", chosen.members.join(" + ")));
    plan.keep_only(manifest.entry()?, Confirmation { grounds, own_members, on_dev: on_dev.id })?;
    let Reached::End(mut on_test) = compare(&plan, &Executor::Local)? else {
        bail!("a local run is no shard")
    };
    if !on_test.run.account.entries.contains_key(CHOICE) {
        return Ok(None);
    }
    on_test.complete &= all_could_run;
    if wishes.pace.max_latency.is_some() {
        confirm::time(&plan, &test, &mut on_test)?;
    }
    let choice = confirm::assess(&on_test, chosen)?;
    out.map(|folder| manifest.write(folder)).transpose()?;
    Ok(Some(Recommended {
        recommendation: Recommendation { choice, search },
        on_test,
        on_dev: on_dev.folder,
        written: out.map(Into::into),
    }))
}

fn ensure_possible(plan: &Plan) -> Result<()> {
    let experiment = plan.experiment();
    ensure!(experiment.task == Task::Detect, "only detectors are recommended. Leave out --task");
    ensure!(
        experiment.part == Part::Test && experiment.track == Track::Default,
        "`recommend` tries each grid on dev and confirms on test by itself. Leave out --part and --track"
    );
    ensure!(experiment.resamples > 0, "a requirement is decided by its interval. Leave out --resamples 0");
    ensure!(
        experiment.objective() == "miss_rate",
        "`recommend` always looks for the fewest missed values. Leave out --objective, or the study's"
    );
    Ok(())
}

/// Dev and test. It refuses, before any tool runs, data on whose test part no choice could be confirmed.
fn load(plan: &Plan) -> Result<[Vec<Dataset>; 2]> {
    let experiment = plan.experiment();
    let [dev, test] = plan.load([experiment.dev_sample(), experiment.sample(TEST_SAMPLE)])?;
    ensure!(
        dev.iter().any(|dataset| dataset.facts.labelled),
        "a recommendation needs gold, and this text has none. Make some with `leakmeter run` and then \
         `leakmeter label --documents`, or name its spans with --spans-field. `leakmeter probe` needs none"
    );
    for Dataset { name, facts, .. } in &test {
        ensure!(
            facts.used > 0,
            "none of the {} documents of {name} falls in the test part. Add more",
            facts.documents
        );
    }
    let dev = worth_tuning_on(dev, &plan.events)?;
    let shared = texts(&dev).intersection(&texts(&test)).count();
    ensure!(
        shared == 0,
        "{shared} texts are in the dev part of one dataset and in the test part of another, so the search \
         would see test documents. Join the files, or leave one out (rule: Splits)"
    );
    Ok([dev, test])
}

/// What there is to say of the search, beside the choice.
fn searched(contenders: &Contenders, picked: &Picked<Choice>, left_out: LeftOut) -> Searched {
    let tried = |choice| contenders.tried(choice);
    Searched {
        dev_documents: contenders.documents(),
        tried: picked.tried,
        exhaustive: picked.is_exhaustive,
        left_out,
        close_rival: picked.close_rival.as_ref().map(tried),
        misses_more_names: picked.misses_more_names.as_ref().map(tried),
        best_declared: picked.best_declared.as_ref().map(tried),
        over_limit: picked.over_limit.as_ref().map(tried),
        too_slow: picked.too_slow.as_ref().map(tried),
        best_by_size: picked.best_by_size.iter().map(tried).collect(),
        frontier: picked.frontier.iter().map(tried).collect(),
        dev_misses: Default::default(),
    }
}
