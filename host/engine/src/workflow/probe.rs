//! A comparison on values that are planted in a study's text.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use leakmeter_data::plant::Sowing;
use leakmeter_data::{GENERATED, Spec};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::detect::Examples;
use leakmeter_runs::AlignedAnswers;
use leakmeter_study::Experiment;

use super::compare::{Comparison, compare};
use super::executor::{Executor, Reached};
use super::plan::Plan;

pub struct Probed {
    pub comparison: Comparison,
    /// By entry.
    pub examples: BTreeMap<String, Examples>,
}

/// Turns the study's one dataset, or else generated text, into a planted one.
pub fn plant_in(experiment: &mut Experiment, sowing: &Sowing) -> Result<()> {
    ensure!(experiment.task == Task::Detect, "only detectors are probed. Leave out --task");
    if experiment.data.is_empty() {
        experiment.data.push(Spec { name: Some(GENERATED.into()), ..Spec::default() });
    }
    let [spec] = experiment.data.as_mut_slice() else {
        bail!("a probe is of one kind of text. Name one with --data, or a folder that holds all its files");
    };
    let plant = Some(Sowing { values: sowing.values.or(spec.plant.as_ref().and_then(|own| own.values)) });
    if spec.plant != plant {
        *spec = Spec { plant, sample_hash: None, description: None, ..spec.clone() };
    }
    Ok(())
}

pub fn probe(plan: &Plan) -> Result<Probed> {
    let Reached::End(comparison) = compare(plan, &Executor::Local)? else { bail!("a local run is no shard") };
    let mut examples = BTreeMap::new();
    for stored in &comparison.contents.datasets {
        let aligned = AlignedAnswers::of_run(&comparison.run.account, stored)?;
        let detection = aligned.detection();
        let names = detection.entries.iter().map(|entry| entry.name.clone());
        examples.extend(names.zip(detection.probe()).map(|(name, (_, own))| (name, own)));
    }
    Ok(Probed { comparison, examples })
}
