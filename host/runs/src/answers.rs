//! A run's documents and answers: as they were stored, and with every detector's spans at hand.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;
use leakmeter_data::DatasetFacts;
use leakmeter_protocol::document::{Answer, Document};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::ledger::Look;
use leakmeter_protocol::tally::Standing;
use leakmeter_protocol::tasks::detect::{Detection, Entrant};
use leakmeter_protocol::{align, tracks};
use rayon::prelude::*;

use crate::Run;
use crate::account::{Account, EntryFacts};
use crate::rewrites::Rewrites;

/// One dataset's documents, and each entry's answer to each, as the tool gave it.
#[derive(Clone, Default)]
pub struct StoredAnswers {
    pub dataset: String,
    pub documents: Vec<Document>,
    pub answers: BTreeMap<String, Vec<Answer>>,
}

/// All of a run that holds text, and so stays in the store.
#[derive(Default)]
pub struct RunContents {
    /// In name order.
    pub datasets: Vec<StoredAnswers>,
    /// By dataset, for a run whose outputs were judged.
    pub rewrites: BTreeMap<String, Rewrites>,
}

/// What a home remembers of its runs. Bundles ask through this, and so need no store of their own.
pub trait Archive {
    fn contents(&self, run: &Run) -> Result<RunContents>;
    /// The ledger's looks of the run's study.
    fn looks(&self, run: &Run) -> Result<Vec<Look>>;
    /// Gives this reason to those of the looks that lack one.
    fn explain_looks(&self, run: &Run, reason: &str) -> Result<()>;
}

/// Recovers spans from one entry's redacted text.
pub struct Aligner<'a> {
    placeholder: regex::Regex,
    labels: &'a LabelMap,
}

impl<'a> Aligner<'a> {
    pub fn of(entry: &'a EntryFacts) -> Result<Self> {
        let placeholder = entry.placeholder.as_deref().unwrap_or(align::DEFAULT_PLACEHOLDER);
        Ok(Self { placeholder: regex::Regex::new(placeholder)?, labels: &entry.labels })
    }

    pub fn resolve(&self, input: &str, answer: &Answer) -> Answer {
        align::resolve(input, answer, &self.placeholder, self.labels)
    }
}

/// The detectors' answers on one dataset. Each has spans, and any text is without its placeholders.
pub struct AlignedAnswers<'a> {
    documents: &'a [Document],
    facts: &'a DatasetFacts,
    detectors: Vec<Detector<'a>>,
}

struct Detector<'a> {
    name: &'a str,
    entry: &'a EntryFacts,
    standing: Standing,
    answers: Cow<'a, [Answer]>,
}

impl<'a> AlignedAnswers<'a> {
    pub fn of_run(account: &'a Account, stored: &'a StoredAnswers) -> Result<Self> {
        Self::new(&account.entries, account.dataset(&stored.dataset)?, stored)
    }

    /// Entries that do not detect are left out.
    pub fn new(
        entries: &'a BTreeMap<String, EntryFacts>,
        facts: &'a DatasetFacts,
        stored: &'a StoredAnswers,
    ) -> Result<Self> {
        let documents = &stored.documents;
        let mut detectors = Vec::new();
        for (name, answers) in &stored.answers {
            if let Some(entry) = entries.get(name).filter(|entry| entry.task.gives_spans()) {
                let mut standing = entry.standing(facts, documents)?;
                standing.supported_types = Some(label_map(entry, facts).types());
                detectors.push(Detector {
                    name,
                    entry,
                    standing,
                    answers: aligned(entry, documents, answers)?,
                });
            }
        }
        Ok(Self { documents, facts, detectors })
    }

    /// The detectors, set against the dataset's gold.
    pub fn detection(&self) -> Detection<'_> {
        let facts = self.facts;
        let entrants = self.detectors.iter().map(|Detector { name, entry, standing, answers }| Entrant {
            name: name.to_string(),
            standing: standing.clone(),
            map: label_map(entry, facts),
            threshold: entry.threshold(),
            curve: if entry.threshold_filters { tracks::curve_thresholds() } else { Vec::new() },
            answers,
        });
        Detection::new(self.documents, &facts.gold_map, &facts.annotated, &facts.view, entrants.collect())
    }
}

fn aligned<'a>(
    entry: &EntryFacts,
    documents: &[Document],
    answers: &'a [Answer],
) -> Result<Cow<'a, [Answer]>> {
    if answers.iter().all(|answer| answer.text.is_none()) {
        return Ok(Cow::Borrowed(answers));
    }
    let aligner = Aligner::of(entry)?;
    let pairs = documents.par_iter().zip(answers);
    Ok(Cow::Owned(pairs.map(|(document, answer)| aligner.resolve(&document.text, answer)).collect()))
}

/// Under raw labels a tool's label counts where gold has the same one. Otherwise a type that the
/// dataset and the entry spell in different cases is still one type.
fn label_map(entry: &EntryFacts, facts: &DatasetFacts) -> LabelMap {
    let annotated = LabelMap::identity(facts.annotated.iter().map(String::as_str));
    let respelt: LabelMap =
        entry.labels.iter().map(|(label, target)| (label, annotated.get(target).unwrap_or(target))).collect();
    if facts.raw_labels { annotated.overlaid(&respelt) } else { respelt }
}
