//! A run's documents and answers: as they were stored, and with every detector's spans at hand.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use leakmeter_data::{Dataset, DatasetFacts, label_text};
use leakmeter_protocol::document::{Annotations, Answer, Document, Span};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::sums::distinct;
use leakmeter_protocol::tally::Standing;
use leakmeter_protocol::tasks::detect::cleanup::ignore_labels;
use leakmeter_protocol::tasks::detect::{Detection, Entrant};
use leakmeter_protocol::tasks::rewrite::facts::KnownFacts;
use leakmeter_protocol::{align, linking, tracks};
use rayon::prelude::*;

use crate::account::{Account, EntryFacts};
use crate::rewrites::Rewrites;

/// One dataset's documents, and each entry's answer to each, as the tool gave it.
#[derive(Clone, Default)]
pub struct StoredAnswers {
    pub dataset: String,
    pub documents: Vec<Document>,
    pub annotations: Annotations,
    pub known_facts: KnownFacts,
    pub answers: BTreeMap<String, Vec<Answer>>,
}

impl From<Dataset> for StoredAnswers {
    fn from(Dataset { name, documents, annotations, known_facts, .. }: Dataset) -> Self {
        Self { dataset: name, documents, annotations, known_facts, answers: BTreeMap::new() }
    }
}

/// All of a run that holds text, and so stays in the store.
#[derive(Default)]
pub struct RunContents {
    /// In name order.
    pub datasets: Vec<StoredAnswers>,
    /// By dataset, for a run whose outputs were judged.
    pub rewrites: BTreeMap<String, Rewrites>,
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

    /// What an attacker reads of `output`.
    pub fn visible(&self, input: &str, output: &str) -> String {
        align::without_placeholders(input, output, &self.placeholder, self.labels, linking::MASK)
    }

    /// All of `input` that `output` no longer shows.
    pub fn hidden(&self, input: &str, output: &str) -> Vec<Span> {
        align::changes(input, output, &self.placeholder, self.labels).0
    }
}

/// The detectors' answers on one dataset. Each has spans, and any text is without its placeholders.
pub struct AlignedAnswers<'a> {
    stored: &'a StoredAnswers,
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
        ensure!(
            account.protocol.counts_as_today(),
            "a run under protocol {} cannot be counted as it is",
            account.protocol
        );
        Self::new(&account.entries, account.dataset(&stored.dataset)?, stored)
    }

    /// Entries that do not detect are left out.
    pub fn new(
        entries: &'a BTreeMap<String, EntryFacts>,
        facts: &'a DatasetFacts,
        stored: &'a StoredAnswers,
    ) -> Result<Self> {
        let documents = &stored.documents;
        let detects = |(name, answers): (&'a String, &'a Vec<Answer>)| {
            Some((name, entries.get(name).filter(|entry| entry.task.gives_spans())?, answers))
        };
        let detector = |(name, entry, answers): (&'a String, &'a EntryFacts, &'a Vec<Answer>)| {
            let mut standing = entry.standing(facts, documents)?;
            let answers = aligned(entry, documents, answers)?;
            standing.supported_types = Some(supported_types(entry, facts, &answers));
            Ok(Detector { name, entry, standing, answers })
        };
        let detectors = stored.answers.par_iter().filter_map(detects).map(detector).collect::<Result<_>>()?;
        Ok(Self { stored, facts, detectors })
    }

    /// The detectors, set against the dataset's gold.
    pub fn detection(&self) -> Detection<'_> {
        self.detection_of(self.entrants().collect())
    }

    /// In name order.
    pub fn entrants(&self) -> impl Iterator<Item = Entrant<'_>> {
        self.detectors.iter().map(|Detector { name, entry, standing, answers }| Entrant {
            name: name.to_string(),
            standing: standing.clone(),
            map: label_map(entry, self.facts),
            threshold: entry.threshold(),
            curve: if entry.threshold_filters { tracks::curve_thresholds() } else { Vec::new() },
            answers,
        })
    }

    /// For variants of [`Self::entrants`], such as one at several thresholds.
    pub fn detection_of<'e>(&'e self, entrants: Vec<Entrant<'e>>) -> Detection<'e> {
        let StoredAnswers { documents, annotations, .. } = self.stored;
        Detection::new(documents, annotations, self.facts.rules(), entrants)
    }
}

fn aligned<'a>(
    entry: &EntryFacts,
    documents: &[Document],
    answers: &'a [Answer],
) -> Result<Cow<'a, [Answer]>> {
    let mut answers = Cow::Borrowed(answers);
    if answers.iter().any(|answer| answer.text.is_some()) {
        let aligner = Aligner::of(entry)?;
        let pairs = documents.par_iter().zip(&*answers);
        answers =
            Cow::Owned(pairs.map(|(document, answer)| aligner.resolve(&document.text, answer)).collect());
    }
    let replacements = label_text::of_answers(documents, &answers, |label| entry.labels.get(label).is_some());
    if !replacements.is_empty() {
        let spans = answers.to_mut().iter_mut().flat_map(|answer| answer.spans.iter_mut().flatten());
        label_text::relabel(spans, &replacements);
    }
    if !entry.ignore_labels.is_empty() {
        ignore_labels(answers.to_mut(), &entry.ignore_labels);
    }
    Ok(answers)
}

/// A label that the study added to every map says nothing of this entry, unless the entry gave it.
fn supported_types(entry: &EntryFacts, facts: &DatasetFacts, answers: &[Answer]) -> BTreeSet<String> {
    let given = std::cell::LazyCell::new(|| {
        LabelMap::identity(distinct(answers.iter().flat_map(Answer::spans).map(|span| span.label.as_str())))
    });
    let ignored = LabelMap::identity(entry.ignore_labels.iter().map(String::as_str));
    let is_added = |label: &str| entry.added_labels.iter().any(|added| added == label);
    let can_give =
        |label: &str| ignored.get(label).is_none() && (!is_added(label) || given.get(label).is_some());
    label_map(entry, facts).iter().filter(|(label, _)| can_give(label)).collect::<LabelMap>().types()
}

/// Under raw labels a tool's label counts where gold has the same one. Otherwise a type that the
/// dataset and the entry spell in different cases is still one type.
fn label_map(entry: &EntryFacts, facts: &DatasetFacts) -> LabelMap {
    if facts.annotated.is_empty() {
        return entry.labels.clone();
    }
    let annotated = LabelMap::identity(facts.annotated.iter().map(String::as_str));
    let respelt: LabelMap =
        entry.labels.iter().map(|(label, target)| (label, annotated.get(target).unwrap_or(target))).collect();
    if facts.raw_labels { annotated.overlaid(&respelt) } else { respelt }
}
