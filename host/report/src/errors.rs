//! The local page of leaks, false alarms and rewrites in their text. It never enters a bundle.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use leakmeter_protocol::document::Document;
use leakmeter_protocol::explanation::{Explanation, explain};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::detect::Detection;
use leakmeter_runs::account::Account;
use leakmeter_runs::attack::{Attack, ShownRecord};
use leakmeter_runs::{AlignedAnswers, RunContents, StoredAnswers};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::model::Block;
use crate::shown::Shown;
use crate::shown_spans::{self, DatasetTotals};
use crate::{html, shown_rewrites, why};

/// Its name in a private folder.
pub const PAGE: &str = "errors.html";
/// A browser stays quick up to about here. The documents with the most to look at come first.
pub const MOST_DOCUMENTS: usize = 2000;

/// Whether [`page`] can show a run of this task.
pub fn shows(task: Task) -> bool {
    match task {
        Task::Detect | Task::Rewrite => true,
        Task::Language | Task::Clean | Task::Embed => false,
    }
}

/// Each with how much there is to look at in it.
fn documents_of(
    account: &Account,
    contents: &RunContents,
    stored: &StoredAnswers,
    totals: &mut DatasetTotals,
) -> Result<Vec<(usize, Box<RawValue>)>> {
    let labelled = account.dataset(&stored.dataset)?.labelled;
    // As a tree, a document's spans take twenty times the memory that they take as text.
    let written = |(Shown { errors, mut fields }, document): (Shown, &Document)| {
        fields["dataset"] = stored.dataset.as_str().into();
        fields["id"] = document.id.as_str().into();
        fields["lang"] = document.lang.as_str().into();
        fields["text"] = document.text.as_str().into();
        fields["labelled"] = labelled.into();
        Ok((errors, to_raw_value(&fields)?))
    };
    if let Some(rewrites) = contents.rewrites.get(&stored.dataset) {
        let shown = shown_rewrites::of_rewriters(account, stored, rewrites)?;
        return shown.into_iter().zip(&stored.documents).map(written).collect();
    }
    let aligned = AlignedAnswers::of_run(account, stored)?;
    let detection = aligned.detection();
    let shown =
        (0..stored.documents.len()).map(|at| shown_spans::of_detectors(&detection, at, labelled, totals));
    shown.zip(&stored.documents).map(written).collect()
}

/// By dataset with gold, then by entry.
pub type Explanations = BTreeMap<String, BTreeMap<String, Explanation>>;

pub fn explanations(account: &Account, contents: &RunContents) -> Result<Explanations> {
    let of_dataset = |stored: &StoredAnswers| {
        Ok((stored.dataset.clone(), explain(&AlignedAnswers::of_run(account, stored)?.detection(), |_| true)))
    };
    contents
        .datasets
        .iter()
        .filter(|stored| account.has_gold_spans(&stored.dataset))
        .map(of_dataset)
        .collect()
}

/// For each entry on each dataset. Those that miss least come first.
pub fn why_blocks(all: &Explanations, most_rows: usize) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (dataset, entries) in all {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by_key(|(_, own)| own.missed);
        blocks.extend(
            entries
                .into_iter()
                .flat_map(|(name, own)| why::blocks(&format!("On {dataset}, {name}"), own, most_rows)),
        );
    }
    blocks.retain(|block| !block.is_empty());
    blocks.extend((!blocks.is_empty()).then(|| Block::Note(why::KEY.into())));
    blocks
}

pub fn page(account: &Account, contents: &RunContents, explanations: &Explanations) -> Result<String> {
    let task = account.settings.task;
    if !shows(task) {
        bail!(
            "this page shows detectors and rewriters. For a run of the task `{}`, use `leakmeter report`",
            task.name()
        );
    }
    let mut documents = Vec::new();
    let mut datasets = BTreeMap::new();
    for stored in &contents.datasets {
        let mut totals = DatasetTotals::new();
        documents.extend(documents_of(account, contents, stored, &mut totals)?);
        let facts = account.dataset(&stored.dataset)?;
        let hidden = Detection::new(&stored.documents, &stored.annotations, facts.rules(), Vec::new()).full;
        datasets
            .insert(&stored.dataset, json!({"scored_types": &hidden & &facts.annotated, "totals": totals}));
    }
    documents.sort_by_key(|&(errors, _)| std::cmp::Reverse(errors));
    let total = documents.len();
    let documents = Vec::from_iter(documents.into_iter().take(MOST_DOCUMENTS).map(|(_, fields)| fields));
    let labelled = account.datasets.iter().filter(|(_, facts)| !facts.labelling.is_empty());
    let caveats = labelled.map(|(name, facts)| format!("{name}: {}", facts.labelling.caveat()));
    let planted = account.datasets.iter().filter(|(_, facts)| facts.planted);
    let caveats = caveats.chain(planted.map(|(name, _)| format!("{name}: {}", crate::probe::CAVEAT)));
    let policy = account
        .datasets
        .values()
        .any(|facts| facts.labelled)
        .then(|| crate::policy::what_it_hides(account.policy()));
    let about = json!({
        "title": account.title,
        "task": task,
        "datasets": datasets,
        "entries": Vec::from_iter(account.entries.keys()),
        "total": total,
        "caveats": Vec::from_iter(policy.into_iter().chain(caveats)),
    });
    render(about, &documents, &why_blocks(explanations, usize::MAX))
}

/// Which surviving words gave each record away. It quotes no background.
pub fn page_of_attack(attack: &Attack, records: &[ShownRecord]) -> Result<String> {
    let documents = Vec::from_iter(records.iter().map(|record| shown_rewrites::of_attack(attack, record)));
    let about = json!({
        "title": format!("Who can still be found in {}", attack.dataset),
        "task": "attack",
        "datasets": {},
        "entries": Vec::from_iter(attack.entries.keys()),
        "total": attack.records,
        "caveats": ["A record is linked if an attacker ranks its person first. That is a lower bound on the risk."],
    });
    render(about, &documents, &[])
}

fn render<T: Serialize>(about: Value, documents: &[T], why: &[Block]) -> Result<String> {
    #[derive(Serialize)]
    struct PageData<'a, T> {
        #[serde(flatten)]
        about: Value,
        documents: &'a [T],
    }
    // Within a script element, nothing but `<` can end the JSON.
    let data = serde_json::to_string(&PageData { about, documents })?.replace('<', r"\u003c");
    let data = minijinja::Value::from_safe_string(data);
    let scripts = [
        html::THEME,
        html::ADDRESS,
        html::DIRECTION,
        include_str!("../assets/errors/run.js"),
        include_str!("../assets/errors/filters.js"),
        include_str!("../assets/errors/marks.js"),
        include_str!("../assets/errors/cards.js"),
        include_str!("../assets/errors/page.js"),
    ];
    html::page(
        include_str!("../assets/errors.html"),
        include_str!("../assets/errors.css"),
        &scripts,
        minijinja::context! { data, why },
    )
}
