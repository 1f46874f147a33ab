//! The frozen file: what a choice depends on, and the guard that the tuned track runs only a current one.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use leakmeter_data::Dataset;
use leakmeter_files as files;
use leakmeter_messages::wording;
use leakmeter_protocol::measures::Sheet;
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::text::sha256_hex;
use leakmeter_protocol::tracks::{self, Candidate, Frozen};
use leakmeter_study::Experiment;

use super::installed::InstalledEntry;
use super::plan::Plan;

/// What a choice depends on besides the entries and the documents, by name.
pub fn conditions(experiment: &Experiment, dev: &[Dataset]) -> BTreeMap<String, String> {
    let map_digest =
        |Dataset { facts, .. }: &Dataset| files::digest(&(&facts.gold_map, &facts.view, facts.kind));
    let maps: BTreeSet<String> = dev.iter().map(map_digest).collect();
    let conditions = [
        ("objective", format!("{} within {}", experiment.objective, experiment.overmask_budget)),
        (
            "language or long-document switch",
            format!("{}, {}", experiment.language, experiment.long_documents),
        ),
        ("mapping of labels to types", files::digest(&(maps, &experiment.map, experiment.labels))),
    ];
    conditions.map(|(name, value)| (name.into(), value)).into()
}

pub fn dev_samples(dev: &[Dataset]) -> BTreeMap<String, String> {
    dev.iter().map(|dataset| (dataset.name.clone(), dataset.facts.sample_hash.clone())).collect()
}

/// Of the untuned entry and its grid.
pub fn fingerprint(InstalledEntry { entry, tool }: &InstalledEntry) -> String {
    files::digest(&(entry.fingerprint(&tool.code_fingerprint, &entry.manifest.config), &entry.manifest.grid))
}

pub fn text_hashes(datasets: &[Dataset]) -> impl Iterator<Item = String> {
    datasets.iter().flat_map(|dataset| &dataset.documents).map(|document| sha256_hex(&document.text))
}

/// The place of the candidate that the study's objective picks.
pub fn choose(experiment: &Experiment, candidates: &[Candidate]) -> Result<usize> {
    let sheet = Sheet::of_detectors(experiment.protocol);
    let objective = sheet.get(&experiment.objective).context("the study's objective is no measure")?;
    Ok(tracks::choose(candidates, objective, experiment.overmask_budget))
}

fn tune_command(plan: &Plan) -> String {
    match &plan.file {
        Some(file) => format!("`leakmeter tune {}`", wording::quoted(file.display())),
        None => "`leakmeter tune` with the same flags".into(),
    }
}

pub fn read(plan: &Plan) -> Result<Frozen> {
    let path = plan.frozen_file();
    ensure!(
        plan.experiment().part == Part::Test,
        "the tuned track runs only on the test part, since tuning saw dev. Leave out --part (rule: Tracks)"
    );
    ensure!(
        path.exists(),
        "the tuned track needs a frozen file, and {} is missing. Run {} first (rule: Tracks)",
        path.display(),
        tune_command(plan)
    );
    files::read_json(&path)
}

pub fn ensure_current(
    plan: &Plan,
    frozen: &Frozen,
    dev: &[Dataset],
    test: &[Dataset],
    entries: &[InstalledEntry],
) -> Result<()> {
    let experiment = plan.experiment();
    let stale = format!("the frozen file {} is stale", plan.frozen_file().display());
    let tune = tune_command(plan);
    let seen = text_hashes(test).filter(|hash| frozen.seen.contains(hash)).count();
    ensure!(
        seen == 0,
        "tuning saw {seen} of these test documents, so {stale}. A new name or seed changes a dataset's \
         split: restore it, or run {tune} again (rule: Splits)"
    );

    let fingerprints = entries.iter().map(|entry| (entry.tool.name.clone(), fingerprint(entry))).collect();
    let changes = frozen.staleness(&conditions(experiment, dev), &dev_samples(dev), &fingerprints);
    ensure!(changes.is_empty(), "{stale}: {}. Run {tune} again (rule: Tracks)", changes.join("; "));

    for InstalledEntry { entry, tool } in entries {
        let tuning = &frozen.entries[&tool.name];
        let tried = tuning.candidates.iter().map(|candidate| &candidate.settings);
        ensure!(
            tried.eq(&tracks::candidates(&entry.manifest.grid))
                && choose(experiment, &tuning.candidates)? == tuning.chosen,
            "{stale}: its choice for {} does not follow from the grid and the dev scores. Run {tune} \
             again (rule: Tracks)",
            tool.name
        );
    }
    Ok(())
}
