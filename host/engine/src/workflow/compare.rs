//! The main job: load, install, ask, combine, judge, count and save. [`compare`] reads as those stages.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use leakmeter_data::Dataset;
use leakmeter_messages::{Events, wording};
use leakmeter_protocol::document::Answer;
use leakmeter_protocol::scores::Scores;
use leakmeter_protocol::splits::TEST_SAMPLE;
use leakmeter_runs::account::Account;
use leakmeter_runs::cost::{Costs, RunningCost};
use leakmeter_runs::count::{Tallies, warn_of_unmapped};
use leakmeter_runs::{Run, RunContents, RunResults, StoredAnswers};

use super::consent::Passes;
use super::executor::{Executor, Reached};
use super::installed::{InstalledEntry, NOT_INSTALLED, Readiness};
use super::looks::Looks;
use super::plan::Plan;
use super::rewrites::{self, FurtherDraws};
use super::setup::Setup;
use super::shards::Purpose;
use super::workload::{Workload, Workloads};
use crate::schedule::{Job, Outcome};
use crate::store::Store;

pub struct Comparison {
    pub run: Run,
    pub scores: Scores,
    /// Every entry that was asked for could run.
    pub complete: bool,
    pub(super) contents: RunContents,
    /// One for each dataset: the answers of what ran only for a combination.
    pub(super) of_members: Vec<BTreeMap<String, Vec<Answer>>>,
}

pub fn compare(plan: &Plan, executor: &Executor) -> Result<Reached<Comparison>> {
    let rules = plan.experiment().rules();
    executor.ensure_free(plan, Purpose::Run)?;
    let store = executor.store(plan)?;
    executor.ensure_gpu(plan)?;
    // Repair runs the rewriter again, wherever its first answers came from.
    let readiness = if rules.is_judged { Readiness::Runnable } else { executor.readiness() };
    let Setup { datasets, entries, mut run } =
        Setup::new(plan, &store, TEST_SAMPLE, readiness, Passes::Drawn)?;

    let workloads = Workloads::new(plan.experiment(), &datasets, entries.iter().map(|own| own.tool.reading));
    let most_draws = entries.iter().map(|entry| draws(plan, entry)).max().unwrap_or(1);
    let (looks, linked) = rayon::join(
        || if executor.is_shard() { Ok(None) } else { Looks::admit(plan, &datasets, &entries, &run) },
        || workloads.link_to_datasets(&store, &datasets, most_draws),
    );
    let looks = linked.and(looks)?;

    let job = |entry: &InstalledEntry| {
        Job::new(entry.tool.clone(), workloads[entry.tool.reading].drawn(draws(plan, entry)))
    };
    let jobs: Vec<Job> = entries.iter().map(job).collect();
    let scheduler = plan.scheduler(&store, &run.id, &datasets)?;
    let to_save = if executor.is_shard() { &[][..] } else { &datasets };
    let ask = || executor.execute(plan, Purpose::Run, &scheduler, &jobs);
    let outcomes = match while_saving_documents(&store, to_save, &mut run, ask)? {
        Reached::End(outcomes) => outcomes,
        Reached::Shard(written) => return Ok(Reached::Shard(written)),
    };

    let mut answers = Answers::new(datasets);
    for (job, outcome) in jobs.iter().zip(outcomes) {
        answers.add(&job.tool.name, &workloads[job.tool.reading], outcome, &mut run.account, &plan.events)?;
    }
    let of_members = answers.combine(plan, &mut run)?;
    let Answers { mut contents, further_draws, all_could_run, costs, .. } = answers;
    run.account.costs = costs;
    plan.exclude_the_fitted(&mut run.account, &contents.datasets)?;
    looks.iter().for_each(|looks| looks.mark(&mut run.account));
    if rules.is_judged {
        contents.rewrites = rewrites::assess(
            plan,
            &scheduler,
            &entries,
            &contents.datasets,
            &further_draws,
            &mut run.account,
        )?;
    }

    let results = save_and_count(&store, &contents, &mut run, &plan.events)?;
    if let Some(looks) = looks {
        looks.record(&mut run)?;
    }
    let any_scored = !run.account.entries.is_empty();
    let scores = if any_scored { run.save_scores(&plan.home, results)? } else { results.scores };
    store.drop_temporary()?;
    let complete = any_scored && all_could_run && plan.tolerates_left_out(run.account.not_run.len());
    Ok(Reached::End(Comparison { run, scores, complete, contents, of_members }))
}

fn draws(plan: &Plan, installed: &InstalledEntry) -> u32 {
    let experiment = plan.experiment();
    if installed.entry.manifest.random && experiment.rules().has_draws { experiment.draws } else { 1 }
}

/// Saves the documents on another thread while the tools do their `work`, and notes them in the run.
fn while_saving_documents<T>(
    store: &Store,
    datasets: &[Dataset],
    run: &mut Run,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let save = || -> Result<()> {
        for dataset in datasets {
            run.stored.insert(dataset.name.clone(), store.save_dataset(dataset)?);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let saving = scope.spawn(save);
        let result = work()?;
        saving.join().map_err(|_| anyhow!("saving the documents panicked"))??;
        Ok(result)
    })
}

/// Every scored entry's answer to every document, under the entry's name. The later stages need
/// nothing else of an entry, so they do not care whether a tool gave these answers.
struct Answers {
    contents: RunContents,
    /// One for each dataset.
    further_draws: Vec<FurtherDraws>,
    costs: Costs,
    all_could_run: bool,
}

impl Answers {
    fn new(datasets: Vec<Dataset>) -> Self {
        let further_draws = vec![FurtherDraws::new(); datasets.len()];
        let contents = RunContents {
            datasets: datasets.into_iter().map(Into::into).collect(),
            ..RunContents::default()
        };
        Self { contents, further_draws, costs: Costs::new(), all_could_run: true }
    }

    /// Takes a tool's answers, or says in the account why it is not scored.
    fn add(
        &mut self,
        name: &str,
        workload: &Workload,
        outcome: Option<Outcome>,
        account: &mut Account,
        events: &Events,
    ) -> Result<()> {
        self.all_could_run &= outcome.as_ref().is_some_and(Outcome::could_run);
        let Some(outcome) = outcome else {
            account.leave_out(name, NOT_INSTALLED);
            return Ok(());
        };
        outcome.report(name, events);
        if let Some(why) = outcome.why_unscored() {
            account.leave_out(name, why);
            return Ok(());
        }
        account.entries.entry(name.into()).and_modify(|facts| {
            facts.startup = outcome.startup;
            facts.reused = outcome.reuse;
            facts.traffic = outcome.traffic;
        });
        for (stored, cost) in self.contents.datasets.iter().zip(workload.costs(&outcome.spent)) {
            note_cost(&mut self.costs, &stored.dataset, name, cost);
        }
        for (draw, answers) in outcome.answers.chunks(workload.asks.len()).enumerate() {
            for (dataset, answers) in workload.gather(answers, account.entry(name)?)?.into_iter().enumerate()
            {
                if draw == 0 {
                    self.contents.datasets[dataset].answers.insert(name.into(), answers);
                } else {
                    self.further_draws[dataset].entry(name.into()).or_default().push(answers);
                }
            }
        }
        Ok(())
    }

    /// Makes each combination's answers and costs. Returns the answers of what ran only as a member.
    fn combine(&mut self, plan: &Plan, run: &mut Run) -> Result<Vec<BTreeMap<String, Vec<Answer>>>> {
        let datasets = run.account.datasets.clone();
        plan.combine(run, |name, combined| {
            for stored in &mut self.contents.datasets {
                let answers = combined.answers(&datasets[&stored.dataset], stored)?;
                stored.answers.insert(name.into(), answers);

                let of_member = |name| self.costs.get(&stored.dataset)?.get(name).cloned();
                let cost = RunningCost::sum(combined.members.iter().map(|member| of_member(&member.name)));
                note_cost(&mut self.costs, &stored.dataset, name, cost);
            }
            Ok(())
        })?;

        let is_member = |name: &String| plan.only_members.contains(name);
        self.costs.values_mut().for_each(|costs| costs.retain(|name, _| !is_member(name)));
        let take_members =
            |stored: &mut StoredAnswers| stored.answers.extract_if(.., |name, _| is_member(name)).collect();
        Ok(self.contents.datasets.iter_mut().map(take_members).collect())
    }
}

fn note_cost(costs: &mut Costs, dataset: &str, entry: &str, cost: Option<RunningCost>) {
    if let Some(cost) = cost {
        costs.entry(dataset.into()).or_default().insert(entry.into(), cost);
    }
}

pub(super) fn save_and_count(
    store: &Store,
    contents: &RunContents,
    run: &mut Run,
    events: &Events,
) -> Result<RunResults> {
    let Run { account, stored, .. } = run;
    let save = || -> Result<()> {
        for answers in &contents.datasets {
            stored.entry(answers.dataset.clone()).or_default().answers = store.save_run_answers(answers)?;
        }
        rewrites::save(store, &contents.rewrites, stored)
    };
    let (saved, counted) = rayon::join(save, || Tallies::count(account, contents));
    let counted = counted?;
    saved?;
    for (dataset, unmapped) in &counted.unmapped {
        warn_of_unmapped(dataset, unmapped, how_to_map, events);
    }
    RunResults::of(account, contents, counted)
}

fn how_to_map(label: &str) -> String {
    let is_bare_key = label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let key = if is_bare_key { label.into() } else { format!("{label:?}") };
    format!(
        "add `{key} = \"TYPE\"` to its [labels], or pass --map {}",
        wording::quoted(format!("{label}=TYPE"))
    )
}
