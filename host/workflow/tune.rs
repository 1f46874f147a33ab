//! Tries each entry's grid on the dev part, freezes the choice, and guards the tuned track.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use leakmeter_protocol::contamination::claims;
use leakmeter_protocol::measures::{Sheet, Task};
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::sums::mean;
use leakmeter_protocol::tally::{Kind, Tally};
use leakmeter_protocol::text::sha256_hex;
use leakmeter_protocol::tracks::{self, Candidate, Frozen, Tuning};
use leakmeter_protocol::views::View;

use super::executor::{self, Executor, Reached};
use super::plan::Plan;
use super::ready::Ready;
use super::shards::Purpose;
use super::workload::Workload;
use crate::data::Dataset;
use crate::run::{Job, Outcome};
use crate::runs::account::EntryFacts;
use crate::runs::{self, Held};
use crate::{console, files, score};

fn conditions(plan: &Plan, dev: &[Dataset]) -> BTreeMap<String, String> {
    let study = &plan.study;
    let maps: std::collections::BTreeSet<_> = dev
        .iter()
        .map(|dataset| files::digest(&(&dataset.facts.gold_map, &dataset.facts.view, dataset.facts.kind)))
        .collect();
    let conditions = [
        ("objective", format!("{} within {}", study.objective, study.overmask_budget)),
        (
            "language or long-document switch",
            format!("{:?}, {:?}", study.language, study.long_documents).to_lowercase(),
        ),
        ("mapping of labels to types", files::digest(&(maps, &study.map, study.labels))),
    ];
    conditions.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

fn dev_samples(dev: &[Dataset]) -> BTreeMap<String, String> {
    dev.iter().map(|dataset| (dataset.name.clone(), dataset.facts.sample_hash.clone())).collect()
}

fn fingerprint(ready: &Ready) -> String {
    let manifest = &ready.entry.manifest;
    files::digest(&(ready.entry.fingerprint(&ready.tool.substance, &manifest.config), &manifest.grid))
}

fn tune_command(plan: &Plan) -> String {
    plan.file.as_ref().map_or("`leakmeter tune` with the same flags".into(), |file| {
        format!("`leakmeter tune {}`", console::quoted(file.display()))
    })
}

pub fn read_frozen(plan: &Plan) -> Result<Frozen> {
    let path = plan.frozen_file();
    ensure!(
        plan.study.part == Part::Test,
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
    ready: &[Ready],
) -> Result<()> {
    let (path, again) = (plan.frozen_file(), tune_command(plan));
    let seen = test
        .iter()
        .flat_map(|dataset| &dataset.documents)
        .filter(|document| frozen.seen.contains(&sha256_hex(&document.text)))
        .count();
    ensure!(
        seen == 0,
        "tuning saw {seen} of these test documents, so the frozen file {} is stale. A new name or seed changes a dataset's split: restore it, or run {again} again (rule: Splits)",
        path.display()
    );
    let fingerprints = ready.iter().map(|ready| (ready.tool.name.clone(), fingerprint(ready))).collect();
    let changes = frozen.staleness(&conditions(plan, dev), &dev_samples(dev), &fingerprints);
    ensure!(
        changes.is_empty(),
        "the frozen file {} is stale: {}. Run {again} again (rule: Tracks)",
        path.display(),
        changes.join("; ")
    );
    for ready in ready {
        let (tuning, grid) =
            (&frozen.entries[&ready.tool.name], tracks::candidates(&ready.entry.manifest.grid));
        let objective = Sheet::detection()
            .get(&plan.study.objective)
            .map(|objective| tracks::choose(&tuning.candidates, objective, plan.study.overmask_budget));
        let untouched = tuning.candidates.iter().map(|candidate| &candidate.settings).eq(&grid)
            && objective == Some(tuning.chosen);
        ensure!(
            untouched,
            "the frozen file {} is stale: its choice for {} does not follow from the grid and the dev scores. Run {again} again (rule: Tracks)",
            path.display(),
            ready.tool.name
        );
    }
    Ok(())
}

/// The frozen file, and whether every entry is in it.
pub fn tune(plan: &Plan, executor: &Executor) -> Result<Reached<(Frozen, bool)>> {
    let (study, store) = (&plan.study, executor.store(plan)?);
    ensure!(
        study.task == Task::Detect,
        "only detectors are tuned. To vary a rewriter's setting, give it a [sweep]"
    );
    if executor.runs_tools_here() {
        plan.ensure_gpu()?;
    }
    let [dev] = plan.load([study.dev_sample()])?;
    let (conditions, dev_samples) = (conditions(plan, &dev), dev_samples(&dev));
    let usable: Vec<Dataset> =
        dev.into_iter().filter(|dataset| dataset.facts.labelled && dataset.facts.used > 0).collect();
    let is_privacy = |dataset: &Dataset| matches!(dataset.facts.kind, Kind::Synthetic | Kind::Real);
    let any_privacy = usable.iter().any(is_privacy);
    let dev: Vec<Dataset> =
        usable.into_iter().filter(|dataset| is_privacy(dataset) || !any_privacy).collect();
    ensure!(
        !dev.is_empty(),
        "no labelled document falls in the dev part, so there is nothing to tune on. Add data, or raise dev_share"
    );

    let (ready, not_run) = plan.ready(&dev, executor.installs());
    let workload = Workload::new(study, &dev);
    workload.hold(&store, &dev, 1)?;
    // Candidates that differ only in a filtering threshold share one job.
    let (mut jobs, mut trials) = (Vec::<Job>::new(), Vec::new());
    for ready in &ready {
        let mut own = Vec::new();
        for settings in tracks::candidates(&ready.entry.manifest.grid) {
            let (tool, facts) = ready.configured(plan, &settings)?;
            let job = jobs
                .iter()
                .position(|job| (&job.tool.name, &job.tool.config) == (&tool.name, &tool.config))
                .unwrap_or_else(|| {
                    jobs.push(Job { tool, asks: workload.asks.clone() });
                    jobs.len() - 1
                });
            own.push((settings, facts, job));
        }
        trials.push(own);
    }
    let runner = executor::runner(
        plan,
        &store,
        runs::private_folder(&plan.home, &runs::new_id(), dev.iter().map(|dataset| dataset.name.as_str()))?,
    );
    let outcomes = match executor.execute(plan, Purpose::Tune, &runner, &jobs)? {
        Reached::End(outcomes) => outcomes,
        Reached::Shard(written) => return Ok(Reached::Shard(written)),
    };
    let outcomes: Vec<Option<Outcome>> = jobs
        .iter()
        .zip(outcomes)
        .map(|(job, outcome)| outcome.filter(|outcome| outcome.explain(&job.tool.name)))
        .collect();

    let mut entries = BTreeMap::new();
    for (ready, trials) in ready.iter().zip(trials) {
        let answered =
            trials.into_iter().map(|(settings, facts, job)| Some((settings, facts, outcomes[job].as_ref()?)));
        if let Some(trials) = answered.collect::<Option<Vec<_>>>() {
            entries.insert(ready.tool.name.clone(), weigh(plan, ready, &dev, &workload, trials)?);
        }
    }
    let complete =
        entries.len() == ready.len() && !entries.is_empty() && (plan.default_entries || not_run.is_empty());
    let seen = dev
        .iter()
        .flat_map(|dataset| &dataset.documents)
        .map(|document| sha256_hex(&document.text))
        .collect();
    let frozen = Frozen { format: leakmeter_protocol::FORMAT, conditions, dev_samples, seen, entries };
    if !frozen.entries.is_empty() {
        files::write(&plan.frozen_file(), &files::json(&frozen)?)?;
    }
    store.drop_passing()?;
    Ok(Reached::End((frozen, complete)))
}

fn weigh(
    plan: &Plan,
    ready: &Ready,
    dev: &[Dataset],
    workload: &Workload,
    trials: Vec<(tracks::Config, EntryFacts, &Outcome)>,
) -> Result<Tuning> {
    let (sheet, claimed) = (Sheet::detection(), ready.entry.manifest.claimed_languages());
    let mut held: Vec<Held> = dev
        .iter()
        .map(|dataset| Held {
            name: dataset.name.clone(),
            documents: dataset.documents.clone(),
            ..Held::default()
        })
        .collect();
    let mut entries = BTreeMap::new();
    for (at, (_, facts, outcome)) in trials.iter().enumerate() {
        held.iter_mut()
            .zip(workload.gather(&outcome.answers, facts)?)
            .for_each(|(held, answers)| drop(held.answers.insert(at.to_string(), answers)));
        entries.insert(at.to_string(), facts.clone());
    }
    let tally = |(held, dataset): (&mut Held, &Dataset)| {
        score::detection(&entries, &dataset.facts, held, |detection| {
            detection.tally(&dataset.name, dataset.facts.kind).0
        })
    };
    let mut tallies: Vec<Tally> = held.iter_mut().zip(dev).map(tally).collect::<Result<_>>()?;
    // An entry is tuned on the languages that it claims, unless the study has none of them.
    let claims_any = tallies.iter().any(|tally| tally.languages().iter().any(|lang| claims(&claimed, lang)));
    let counts = |lang: &str| !claims_any || claims(&claimed, lang);
    tallies.retain(|tally| tally.languages().into_iter().any(counts));
    let average = |candidate: usize, measure: &str| {
        let of_language = |tally: &Tally, lang: &str| {
            sheet.get(measure)?.value(&tally.total(
                &tally.entries[&candidate.to_string()],
                View::Full,
                |unit, _| unit.lang == lang,
            ))
        };
        mean(tallies.iter().filter_map(|tally| {
            mean(
                tally
                    .languages()
                    .into_iter()
                    .filter(|lang| counts(lang))
                    .filter_map(|lang| of_language(tally, lang)),
            )
        }))
    };
    let candidate = |(at, (settings, ..)): (usize, (tracks::Config, _, _))| Candidate {
        settings,
        score: average(at, &plan.study.objective),
        overmask_rate: average(at, "overmask_rate"),
        completion_rate: average(at, "completion_rate"),
    };
    let candidates: Vec<Candidate> = trials.into_iter().enumerate().map(candidate).collect();
    let chosen = sheet
        .get(&plan.study.objective)
        .map_or(0, |objective| tracks::choose(&candidates, objective, plan.study.overmask_budget));

    let curves: Vec<_> =
        tallies.iter().map(|tally| &tally.entries[&chosen.to_string()].details.curve).collect();
    let recall =
        |at: usize| mean(curves.iter().filter_map(|curve| sheet.get("masked_recall")?.value(&curve[at].1)));
    let recalls: Vec<_> = curves
        .iter()
        .take(1)
        .flat_map(|curve| curve.iter().enumerate())
        .map(|(at, point)| (point.0, recall(at)))
        .collect();
    let operating_points = if recalls.is_empty() { Vec::new() } else { tracks::operating_points(&recalls) };
    Ok(Tuning {
        fingerprint: fingerprint(ready),
        datasets: tallies.iter().map(|tally| tally.name.clone()).collect(),
        candidates,
        chosen,
        operating_points,
    })
}
