//! Trying candidates on the dev part, as tuning and recommending both do.

use anyhow::{Result, ensure};
use leakmeter_data::{Dataset, DatasetFacts};
use leakmeter_messages::Events;
use leakmeter_protocol::json_reading::JsonReading;
use leakmeter_protocol::policy::Role;
use leakmeter_protocol::tally::Kind;
use leakmeter_protocol::tasks::detect::Detection;
use leakmeter_protocol::tracks::Config;
use leakmeter_runs::account::EntryFacts;

use super::installed::InstalledEntry;
use super::plan::Plan;
use super::workload::Workloads;
use crate::schedule::{Job, Outcome};

/// One candidate of an entry's grid.
pub struct Trial {
    pub settings: Config,
    pub facts: EntryFacts,
    pub reading: JsonReading,
    /// The place of the job that answers for it.
    pub job: usize,
}

/// Candidates that differ only in a filtering threshold share one job.
pub fn add_trials(
    plan: &Plan,
    installed: &InstalledEntry,
    candidates: Vec<Config>,
    workloads: &Workloads,
    jobs: &mut Vec<Job>,
) -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for settings in candidates {
        let (tool, facts) = installed.configured(plan, &settings)?;
        let shared = jobs.iter().position(|job| {
            (&job.tool.name, &job.tool.config, job.tool.reading) == (&tool.name, &tool.config, tool.reading)
        });
        trials.push(Trial { settings, facts, reading: tool.reading, job: shared.unwrap_or(jobs.len()) });
        if shared.is_none() {
            let asks = workloads[tool.reading].asks.clone();
            jobs.push(Job::new(tool, asks));
        }
    }
    Ok(trials)
}

/// A candidate that starts and then fails on everything is scored so, as long as another one works.
pub fn can_be_chosen_among(outcomes: &[&Outcome]) -> bool {
    let is_scored = |outcome: &&Outcome| {
        outcome.could_run()
            || (outcome.startup.is_some() && outcome.answered_nothing() && !outcome.is_postponed())
    };
    outcomes.iter().all(is_scored) && outcomes.iter().any(|outcome| outcome.could_run())
}

fn has_values_to_hide(Dataset { facts, documents, annotations, .. }: &Dataset) -> bool {
    let detection = Detection::new(documents, annotations, facts.rules(), Vec::new());
    let mut golds = documents.iter().flat_map(|document| detection.every_annotated(document));
    golds.any(|annotated| annotated.gold.with_role(Role::Hide).next().is_some())
}

/// The labelled datasets: those of privacy data, or the others if there is none.
pub fn worth_tuning_on(dev: Vec<Dataset>, events: &Events) -> Result<Vec<Dataset>> {
    let is_privacy_data = |facts: &DatasetFacts| matches!(facts.kind, Kind::Synthetic | Kind::Real);
    let has_privacy_data =
        dev.iter().any(|Dataset { facts, .. }| facts.labelled && facts.used > 0 && is_privacy_data(facts));
    let mut kept = Vec::new();
    for dataset in dev {
        let facts = &dataset.facts;
        let why = if !facts.labelled {
            "it has no gold"
        } else if facts.used == 0 {
            "none of its documents falls in the dev part"
        } else if !has_values_to_hide(&dataset) {
            &format!("its dev part has no value that the policy `{}` hides", facts.scored_under.name)
        } else if has_privacy_data && !is_privacy_data(facts) {
            "it is not privacy data, and the study has some that is"
        } else {
            kept.push(dataset);
            continue;
        };
        events.warn(format_args!("tuning leaves out {}, since {why}", dataset.name));
    }
    ensure!(
        !kept.is_empty(),
        "no document with a value to hide falls in the dev part, so there is nothing to tune on. Add data, or \
         raise dev_share in a study file. A file whose records are all marked as test has no dev part"
    );
    Ok(kept)
}
