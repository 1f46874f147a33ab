//! The local page of leaks, false alarms and rewrites in their text. It never enters a bundle.

use std::collections::BTreeMap;

use anyhow::Result;
use leakmeter_protocol::detection::cleanup::Typed;
use leakmeter_protocol::detection::counts::Matching;
use leakmeter_protocol::detection::leaks::Leak;
use leakmeter_protocol::detectors::Detection;
use leakmeter_protocol::measures::Task;
use serde_json::{Value, json};

use crate::rewrite::{Record, Records};
use crate::runs::Held;
use crate::runs::account::Account;
use crate::score;

/// A browser stays quick up to about here. The documents with the most to look at come first.
const MOST_DOCUMENTS: usize = 2000;

/// How much there is to look at in a document, and the document as the page wants it.
type Shown = (usize, Value);

fn detected(detection: &Detection, at: usize, labelled: bool) -> Shown {
    let (gold, mut matching) = (detection.gold(&detection.documents[at]), Matching::default());
    let span = |span: &Typed, extra: &str, value: Value| json!({"start": span.start, "end": span.end, "type": detection.types.name(span.kind), extra: value});
    let (mut weight, mut answers, mut alarms) = (0, Vec::new(), Vec::new());
    for (place, entry) in detection.entries.iter().enumerate() {
        let found = detection.predictions(place, at, &gold.text);
        let failure = found.as_ref().err().copied();
        matching.set(&gold, found.unwrap_or_default(), failure.is_some());
        let astray: Vec<Typed> = matching.false_alarms().copied().collect();
        let leaked = matching.fates.iter().enumerate().filter(|(at, fate)| {
            detection.in_full_view(gold.spans[*at].kind)
                && (fate.visible_word_chars > 0 || fate.leak != Leak::None)
        });
        let leaks: Vec<Value> = leaked.map(|(at, fate)| json!({"gold": at, "kind": if fate.visible_word_chars > 0 { "exposed" } else { "repeat" }})).collect();
        weight += leaks.len() + astray.len() + usize::from(failure.is_some());
        let spans: Vec<Value> = matching
            .predictions
            .iter()
            .map(|one| span(one, "false_alarm", (labelled && astray.binary_search(one).is_ok()).into()))
            .collect();
        answers.push(json!({"failure": failure, "spans": spans, "leaks": leaks, "rewrite": null}));
        alarms.extend(astray.into_iter().map(|span| (span, &entry.name)));
    }

    alarms.sort();
    let (mut likely_missing, mut reach) = (Vec::new(), 0);
    let together = alarms.chunk_by(|last, next| {
        reach = reach.max(last.0.end);
        next.0.start < reach
    });
    for agreed in together.filter(|_| labelled) {
        let names: std::collections::BTreeSet<_> = agreed.iter().map(|alarm| alarm.1).collect();
        if names.len() > 1 && 2 * names.len() > detection.entries.len() {
            likely_missing.push(span(&agreed[agreed.len() / 2].0, "entries", json!(names)));
        }
    }
    let gold: Vec<Value> =
        gold.spans.iter().map(|one| span(one, "scored", detection.in_full_view(one.kind).into())).collect();
    (weight, json!({"gold": gold, "likely_missing": likely_missing, "answers": answers}))
}

fn rewritten(account: &Account, held: &Held, records: &Records, at: usize) -> Shown {
    let (mut weight, mut answers) = (0, Vec::new());
    for (name, records) in records {
        let Record { text, verdicts, repairs, .. } = &records[at];
        let mut figures: BTreeMap<String, f64> = records[at]
            .figures(account.judging.as_ref())
            .into_iter()
            .filter_map(|(name, figure)| Some((name, figure.value()?)))
            .collect();
        let needs_review = figures.remove("needs_human_review").map(|flag| flag > 0.0);
        weight += usize::from(needs_review == Some(true));
        let unfit = |judge: &str| {
            account
                .judging
                .iter()
                .flat_map(|judging| &judging.judges)
                .any(|facts| facts.name == judge && !facts.unfit.is_empty())
        };
        let reasons = verdicts.iter().flat_map(|verdict| {
            let judge = verdict.judge.clone() + if unfit(&verdict.judge) { " (unfit)" } else { "" };
            verdict
                .reasons
                .iter()
                .map(move |(about, reason)| json!({"judge": judge, "about": about, "reason": reason}))
        });
        let rewrite = json!({"text": text, "needs_review": needs_review, "repairs": repairs, "figures": figures, "reasons": Vec::from_iter(reasons)});
        answers.push(
            json!({"failure": held.answers[name][at].failure, "spans": [], "leaks": [], "rewrite": rewrite}),
        );
    }
    (weight, json!({"gold": [], "likely_missing": [], "answers": answers}))
}

pub fn page(account: &Account, held: &mut [Held], records: &BTreeMap<String, Records>) -> Result<String> {
    let task = account.settings.task;
    anyhow::ensure!(
        matches!(task, Task::Detect | Task::Rewrite),
        "this page shows detectors and rewriters. For a run of the task `{}`, use `leakmeter report`",
        task.name()
    );
    let mut documents: Vec<Shown> = Vec::new();
    for held in held.iter_mut() {
        let (facts, all) = (&account.datasets[&held.name], 0..held.documents.len());
        let shown: Vec<Shown> = match records.get(&held.name) {
            Some(records) => all.map(|at| rewritten(account, held, records, at)).collect(),
            None => score::detection(&account.entries, facts, held, |detection| {
                all.map(|at| detected(detection, at, facts.labelled)).collect()
            })?,
        };
        for ((weight, mut value), document) in shown.into_iter().zip(&held.documents) {
            for (key, fact) in [
                ("dataset", &*held.name),
                ("id", &document.id),
                ("lang", &document.lang),
                ("text", &document.text),
            ] {
                value[key] = fact.into();
            }
            value["labelled"] = facts.labelled.into();
            documents.push((weight, value));
        }
    }
    documents.sort_by_key(|shown| std::cmp::Reverse(shown.0));
    let total = documents.len();
    let documents: Vec<Value> = documents.into_iter().take(MOST_DOCUMENTS).map(|shown| shown.1).collect();
    let data = json!({"title": account.title, "task": task, "entries": Vec::from_iter(account.entries.keys()), "total": total, "documents": documents});
    super::html::page(
        include_str!("assets/errors.html"),
        include_str!("assets/errors.css"),
        include_str!("assets/errors.js"),
        minijinja::context! { data },
    )
}
