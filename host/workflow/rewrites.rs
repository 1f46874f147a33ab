//! After the rewriters have run: repair, similarity and judging. `judge RUN` enters at the last.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use leakmeter_protocol::detection::cleanup::masked_text;
use leakmeter_protocol::detectors::Detection;
use leakmeter_protocol::document::Answer;
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::rewrite::leakage::items_from_gold;
use leakmeter_protocol::rewrite::similarity::word_level;
use leakmeter_protocol::scores::Scores;
use leakmeter_protocol::tally::family;

use super::plan::Plan;
use crate::home::Home;
use crate::rewrite::panel::{Panel, weigh};
use crate::rewrite::{self, Original, Record, Records};
use crate::run::{Ask, Job, Runner, Tool};
use crate::runs::account::{Account, JudgeFacts, Judging};
use crate::runs::{self, Held, Run};
use crate::store::Store;
use crate::study::{Hint, Role, Study};
use crate::{console, score};

/// By entry, the answers of each draw after the first.
pub type Draws = BTreeMap<String, Vec<Vec<Answer>>>;

/// One dataset's originals and every entry's rewrites.
struct Papers<'a> {
    held: &'a Held,
    originals: Vec<Original>,
    records: Records,
}

/// A detector's rewrite is its own redacted text or, if it gives none, the text with its spans masked.
fn papers<'a>(account: &Account, held: &'a Held) -> Result<Papers<'a>> {
    let facts = &account.datasets[&held.name];
    let plain = |answers: &Vec<Answer>| {
        answers.iter().map(|answer| Record { text: answer.text.clone(), ..Record::default() }).collect()
    };
    let mut records: Records =
        held.answers.iter().map(|(name, answers)| (name.clone(), plain(answers))).collect();
    let read = |detection: &Detection| {
        let mut originals = Vec::new();
        for (at, document) in detection.documents.iter().enumerate() {
            let gold = detection.gold(document);
            let items = facts.labelled.then(|| {
                items_from_gold(&gold, &document.mentions, &detection.types, |kind| {
                    detection.in_full_view(kind)
                })
            });
            originals.push(Original { text: document.text.clone(), gold: items });
            for (place, entry) in detection.entries.iter().enumerate() {
                let record = &mut records.entry(entry.name.clone()).or_default()[at];
                let spans = detection.predictions(place, at, &gold.text).ok();
                record.text = spans.as_ref().map(|spans| {
                    record.text.take().unwrap_or_else(|| masked_text(&gold.text, spans, &detection.types))
                });
                let values = spans.iter().flatten().map(|span| {
                    (gold.text.slice(span.start, span.end).into(), detection.types.name(span.kind).into())
                });
                record.detections = Some(values.collect());
            }
        }
        originals
    };
    let originals = score::detection(&account.entries, facts, &mut held.clone(), read)?;
    Ok(Papers { held, originals, records })
}

pub fn assess(
    plan: &Plan,
    runner: &Runner,
    account: &mut Account,
    held: &[Held],
    draws: Vec<Draws>,
    repairers: Vec<&Tool>,
) -> Result<BTreeMap<String, Records>> {
    let study = &plan.study;
    let mut all = held.iter().map(|held| papers(account, held)).collect::<Result<Vec<_>>>()?;
    let mut panel = Panel::new(&study.judge, runner.store, study.allow_remote, false)?;
    for (papers, draws) in all.iter_mut().zip(draws) {
        for tool in repairers
            .iter()
            .filter(|tool| study.max_repair_iterations > 0 && account.entries.contains_key(&tool.name))
        {
            repair(study, runner, &panel, tool, papers)?;
        }
        for (name, further) in &draws {
            for (at, record) in papers.records.get_mut(name).into_iter().flatten().enumerate() {
                let texts: Option<Vec<&str>> = further
                    .iter()
                    .map(|draw| draw[at].text.as_deref())
                    .chain([record.text.as_deref()])
                    .collect();
                record.similarity =
                    texts.map(|texts| word_level(&papers.originals[at].text, &texts)).unwrap_or_default();
            }
        }
        similarity(study, &plan.home, &runner.logs, papers)?;
    }
    panel
        .facts
        .iter_mut()
        .zip(&panel.judges)
        .for_each(|(facts, judge)| facts.repair_cost = judge.take_cost());
    judge_all(study, account, panel, all)
}

fn similarity(study: &Study, home: &Home, logs: &std::path::Path, papers: &mut Papers) -> Result<()> {
    rewrite::measure_similarity(
        &papers.originals,
        &mut papers.records,
        study.encoders.as_deref(),
        home,
        study.cpus.as_deref(),
        &logs.join("encoder.log"),
    )
}

/// Sends failing records back with what leaked. The judge finds the items itself, for gold must not reach a tool.
fn repair(study: &Study, runner: &Runner, panel: &Panel, tool: &Tool, papers: &mut Papers) -> Result<()> {
    let Some(examiner) = panel.examiner(Role::Leakage, &papers.held.name) else {
        console::note(format_args!(
            "{} can repair its rewrites, but that needs a judge: see --judge",
            tool.name
        ));
        return Ok(());
    };
    let (originals, records) = (&papers.originals, papers.records.entry(tool.name.clone()).or_default());
    records.iter_mut().for_each(|record| record.before = record.text.clone());
    let mut open: Vec<usize> = (0..records.len()).collect();
    for _ in 0..study.max_repair_iterations {
        let complaint = |at: usize| {
            let Some((text, items)) = records[at].text.as_ref().zip(examiner.items(&originals[at].text)?)
            else {
                return Ok(None);
            };
            let Some(leaks) = examiner
                .leaks(&items, text)?
                .filter(|leaks| study.risk_tolerance.needs_repair(weigh(&items, leaks)))
            else {
                return Ok(None);
            };
            let leaked = items
                .into_iter()
                .zip(leaks)
                .filter(|(_, leak)| leak.is_some())
                .map(|(item, _)| item.value)
                .collect();
            let lang = if study.language == Hint::Gold {
                papers.held.documents[at].lang.to_string()
            } else {
                String::new()
            };
            Ok(Some((
                at,
                Ask {
                    text: originals[at].text.as_str().into(),
                    lang,
                    draw: 0,
                    repair: Some((text.clone(), leaked)),
                },
            )))
        };
        let asks: Vec<Ask>;
        (open, asks) = panel.each("finding what to repair", open, complaint)?.into_iter().flatten().unzip();
        if open.is_empty() {
            break;
        }
        runner.store.hold(&papers.held.name, asks.iter().map(Ask::key))?;
        let outcome = runner.run(&[Job { tool: tool.clone(), asks }])?.remove(0);
        outcome.explain(&tool.name);
        for (&at, answer) in open.iter().zip(outcome.answers) {
            records[at].repairs += 1;
            records[at].text = answer.text.or(records[at].text.take());
        }
    }
    Ok(())
}

fn judge_all(
    study: &Study,
    account: &mut Account,
    mut panel: Panel,
    mut all: Vec<Papers>,
) -> Result<BTreeMap<String, Records>> {
    all.first().map(|first| panel.test(&first.held.name, &first.originals)).transpose()?;
    all.iter_mut()
        .try_for_each(|papers| panel.judge(&papers.held.name, &papers.originals, &mut papers.records))?;
    let mut by_entry: BTreeMap<String, Vec<&Record>> = BTreeMap::new();
    for (name, records) in all.iter().flat_map(|papers| &papers.records) {
        by_entry.entry(family(name, &account.entries[name].sweep).into()).or_default().extend(records);
    }
    account.judging = Some(Judging {
        risk_tolerance: study.risk_tolerance,
        judges: panel.conclude(),
        correlations: rewrite::correlations(&by_entry),
    });
    Ok(all.into_iter().map(|papers| (papers.held.name.clone(), papers.records)).collect())
}

pub enum Judged {
    Estimate(Vec<JudgeFacts>),
    Run(Box<(Run, Scores)>),
}

/// Judges a run's stored outputs with the judges of `run.study`, into a new run. No rewriter runs.
pub fn judge_again(mut run: Run, home: &Home, dry_run: bool) -> Result<Judged> {
    ensure!(
        matches!(run.account.settings.task, Task::Detect | Task::Rewrite) && !run.is_speed(),
        "only a run of detectors or rewriters can be judged"
    );
    let store = Store::open(home)?;
    let (mut held, mut stored) = (run.held(&store)?, rewrite::stored_records(&run, &store)?);
    run.id = runs::new_id();
    (run.study.task, run.account.settings.task) = (Task::Rewrite, Task::Rewrite);
    let logs = runs::private_folder(home, &run.id, run.shelved.keys().map(String::as_str))?;
    let mut all = held.iter().map(|held| papers(&run.account, held)).collect::<Result<Vec<_>>>()?;
    for papers in &mut all {
        match stored.remove(&papers.held.name) {
            Some(records) => papers.records = records,
            None if dry_run => {}
            None => similarity(&run.study, home, &logs, papers)?,
        }
    }
    let panel = Panel::new(&run.study.judge, &store, run.study.allow_remote, dry_run)?;
    let records = judge_all(&run.study, &mut run.account, panel, all)?;
    if dry_run {
        return Ok(Judged::Estimate(run.account.judging.unwrap_or_default().judges));
    }
    rewrite::shelve_records(&mut run.shelved, &records, &store)?;
    let scores = score::count(&run.account, &mut held, &records)?.summarise(&run.account.settings);
    run.save(home, runs::SCORES, &scores)?;
    Ok(Judged::Run(Box::new((run, scores))))
}
