//! Tries each entry's grid on the dev part, and freezes the choice.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use leakmeter_data::Dataset;
use leakmeter_files::{self as files, Versioned};
use leakmeter_messages::Events;
use leakmeter_protocol::contamination::claims;
use leakmeter_protocol::measures::{MeasureId, Sheet};
use leakmeter_protocol::sums::mean;
use leakmeter_protocol::tally::Tally;
use leakmeter_protocol::tracks::{self, Candidate, Frozen, Tuning};
use leakmeter_protocol::views::View;
use leakmeter_runs::{AlignedAnswers, StoredAnswers};
use leakmeter_study::Experiment;

use super::consent::Passes;
use super::executor::{Executor, Reached};
use super::frozen;
use super::installed::InstalledEntry;
use super::plan::Plan;
use super::shards::Purpose;
use super::trials::{Trial, add_trials, can_be_chosen_among, worth_tuning_on};
use super::workload::Workloads;
use crate::schedule::Outcome;

pub struct Tuned {
    pub frozen: Frozen,
    /// The different texts that tuning saw.
    pub documents: usize,
    /// Every entry that was asked for is in it.
    pub complete: bool,
}

pub fn tune(plan: &Plan, executor: &Executor) -> Result<Reached<Tuned>> {
    let experiment = plan.experiment();
    executor.ensure_free(plan, Purpose::Tune)?;
    let store = executor.store(plan)?;
    ensure!(
        experiment.rules().objective.is_some(),
        "only detectors are tuned. To vary a rewriter's setting, give it a [sweep]"
    );
    executor.ensure_gpu(plan)?;
    let [dev] = plan.load([experiment.dev_sample()])?;
    let conditions = frozen::conditions(experiment, &dev);
    let dev_samples = frozen::dev_samples(experiment, &dev);
    let dev = worth_tuning_on(dev, &plan.events)?;
    for Dataset { name, facts, .. } in dev.iter().filter(|dataset| !dataset.facts.labelling.is_empty()) {
        plan.events.note(format_args!("{name}: {}", facts.labelling.caveat()));
    }

    plan.ensure_consent(&dev, Passes::EachCandidate, executor.readiness())?;
    let installed = plan.install(&dev, Passes::EachCandidate, executor.readiness());
    let workloads = Workloads::new(experiment, &dev, installed.entries.iter().map(|own| own.tool.reading));
    workloads.link_to_datasets(&store, &dev, 1)?;
    let mut jobs = Vec::new();
    let mut grids = Vec::new();
    for entry in &installed.entries {
        let candidates = tracks::candidates(&entry.entry.manifest.grid);
        grids.push((entry, add_trials(plan, entry, candidates, &workloads, &mut jobs)?));
    }
    let scheduler = plan.scheduler(&store, &leakmeter_runs::new_id(), &dev)?;
    let outcomes = match executor.execute(plan, Purpose::Tune, &scheduler, &jobs)? {
        Reached::End(outcomes) => outcomes,
        Reached::Shard(written) => return Ok(Reached::Shard(written)),
    };
    for (job, outcome) in jobs.iter().zip(&outcomes) {
        outcome.iter().for_each(|outcome| outcome.report(&job.tool.name, &plan.events));
    }

    let mut entries = BTreeMap::new();
    for (entry, trials) in grids {
        let outcomes =
            trials.iter().map(|trial| outcomes[trial.job].as_ref()).collect::<Option<Vec<&Outcome>>>();
        if let Some(outcomes) = outcomes.filter(|outcomes| can_be_chosen_among(outcomes)) {
            let tallies = count(&dev, &workloads, &trials, &outcomes)?;
            let tuning = DevScores::new(experiment, entry, tallies).tuning(trials)?;
            warn_of_budget(experiment, &entry.tool.name, &tuning, &plan.events);
            entries.insert(entry.tool.name.clone(), tuning);
        }
    }
    let complete = !entries.is_empty()
        && outcomes.iter().flatten().all(Outcome::could_run)
        && entries.len() == installed.entries.len()
        && plan.tolerates_left_out(installed.not_run.len());
    let documents = frozen::texts(&dev).len();
    let frozen = Frozen { format: Frozen::FORMAT, conditions, dev_samples, entries };
    if !frozen.entries.is_empty() {
        files::write(&plan.frozen_file(), &files::json(&frozen)?)?;
    }
    store.drop_temporary()?;
    Ok(Reached::End(Tuned { frozen, documents, complete }))
}

fn warn_of_budget(experiment: &Experiment, entry: &str, tuning: &Tuning, events: &Events) {
    let budget = experiment.policy().max_overmask;
    let tried = || tuning.candidates.iter().filter(|candidate| candidate.completion_rate.is_some());
    if tried().any(|candidate| candidate.is_within(budget)) {
        return;
    }
    events.warn(format_args!(
        "no candidate of {entry} keeps within the over-masking budget of {budget} on dev, so its default settings stay"
    ));
}

/// In the tallies of a tuning, each candidate is an entry that is named by its place.
fn row_name(candidate: usize) -> String {
    candidate.to_string()
}

/// One tally for each dataset.
fn count(
    dev: &[Dataset],
    workloads: &Workloads,
    trials: &[Trial],
    outcomes: &[&Outcome],
) -> Result<Vec<Tally>> {
    let mut candidates = BTreeMap::new();
    let mut by_dataset = vec![BTreeMap::new(); dev.len()];
    for (at, (trial, outcome)) in trials.iter().zip(outcomes).enumerate() {
        candidates.insert(row_name(at), trial.facts.clone());
        for (all, answers) in
            by_dataset.iter_mut().zip(workloads[trial.reading].gather(&outcome.answers, &trial.facts)?)
        {
            all.insert(row_name(at), answers);
        }
    }
    let mut tallies = Vec::new();
    for (Dataset { name, facts, documents, annotations, .. }, answers) in dev.iter().zip(by_dataset) {
        let stored = StoredAnswers {
            dataset: name.clone(),
            documents: documents.clone(),
            annotations: annotations.clone(),
            answers,
            ..StoredAnswers::default()
        };
        let (tally, _unmapped) =
            AlignedAnswers::new(&candidates, facts, &stored)?.detection().tally(name, facts.kind);
        tallies.push(tally);
    }
    Ok(tallies)
}

/// One entry's candidates, counted on dev.
struct DevScores<'a> {
    experiment: &'a Experiment,
    installed: &'a InstalledEntry<'a>,
    sheet: Sheet,
    /// Each dataset that counts, with its languages that do.
    tallies: Vec<(Tally, Vec<String>)>,
}

impl<'a> DevScores<'a> {
    /// An entry is tuned on the languages that it claims, unless the study has none of them.
    fn new(experiment: &'a Experiment, installed: &'a InstalledEntry, all: Vec<Tally>) -> Self {
        let claimed = installed.entry.manifest.claimed_languages();
        let claims_any = all.iter().flat_map(Tally::languages).any(|lang| claims(&claimed, lang));
        let mut tallies = Vec::new();
        for tally in all {
            let counted = tally.languages().into_iter().filter(|lang| !claims_any || claims(&claimed, lang));
            let languages: Vec<String> = counted.map(Into::into).collect();
            if !languages.is_empty() {
                tallies.push((tally, languages));
            }
        }
        Self { experiment, installed, sheet: Sheet::of_detectors(), tallies }
    }

    fn tuning(&self, trials: Vec<Trial>) -> Result<Tuning> {
        let candidate = |(at, trial): (usize, Trial)| Candidate {
            settings: trial.settings,
            score: self.average(at, self.experiment.objective()),
            overmask_rate: self.average(at, MeasureId::OvermaskRate.name()),
            kept_mask_rate: self.average(at, MeasureId::KeptMaskRate.name()),
            completion_rate: self.average(at, MeasureId::CompletionRate.name()),
        };
        let mut candidates: Vec<Candidate> = trials.into_iter().enumerate().map(candidate).collect();
        let chosen = frozen::choose(self.experiment, &self.installed.entry.manifest, &mut candidates)?;
        let recalls = self.recall_by_threshold(chosen);
        Ok(Tuning {
            fingerprint: frozen::fingerprint(self.installed),
            datasets: self.tallies.iter().map(|(tally, _)| tally.name.clone()).collect(),
            candidates,
            chosen,
            operating_points: if recalls.is_empty() {
                Vec::new()
            } else {
                tracks::operating_points(&recalls)
            },
        })
    }

    /// The mean over datasets of the mean over languages.
    fn average(&self, candidate: usize, measure: &str) -> Option<f64> {
        let measure = self.sheet.get(measure)?;
        mean(self.tallies.iter().filter_map(|(tally, languages)| {
            let row = &tally.entries[&row_name(candidate)];
            let total = |lang: &String| tally.total(row, View::Full, |unit, _| unit.lang == lang);
            mean(languages.iter().filter_map(|lang| measure.value(&total(lang))))
        }))
    }

    /// Empty for an entry without a curve, and for a candidate that was not tried.
    fn recall_by_threshold(&self, candidate: usize) -> Vec<(f64, Option<f64>)> {
        let curves: Vec<_> = self
            .tallies
            .iter()
            .filter_map(|(tally, _)| Some(&tally.entries.get(&row_name(candidate))?.details.curve))
            .collect();
        let recall = self.sheet.get(MeasureId::MaskedRecall.name());
        let mean_recall = |step: usize| mean(curves.iter().filter_map(|curve| recall?.value(&curve[step].1)));
        let thresholds =
            curves.iter().take(1).flat_map(|curve| curve.iter().map(|&(threshold, _)| threshold));
        thresholds.enumerate().map(|(step, threshold)| (threshold, mean_recall(step))).collect()
    }
}
