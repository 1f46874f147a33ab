//! Detectors' answers, set against one dataset's gold.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::chrf::Chrf;
use super::cleanup::{self, Typed};
use super::counts::Gold;
use crate::document::{Answer, Document, Span};
use crate::failures::Failure;
use crate::labels::{LabelMap, Lookup, Mapped, OUT_OF_SCOPE, TypeId, Types};
use crate::tally::Standing;
use crate::text::Text;

pub struct Entrant<'a> {
    pub name: String,
    pub standing: Standing,
    pub map: LabelMap,
    pub threshold: Option<f64>,
    /// Thresholds at which to count again, for an entry whose threshold only filters.
    pub curve: Vec<f64>,
    /// One for each document. Where there is a text, it is the tool's output less its placeholders.
    pub answers: &'a [Answer],
}

/// A tool's label that nothing maps. The name is the tool's word, so it never enters the scores.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unmapped {
    pub count: u64,
    /// Gold spans in the full view that it touches and nothing else masks.
    pub would_mask: u64,
}

/// By entry, then by label.
pub type UnmappedLabels = BTreeMap<String, BTreeMap<String, Unmapped>>;

pub struct Detection<'a> {
    pub documents: &'a [Document],
    /// In name order.
    pub entries: Vec<Entrant<'a>>,
    pub types: Types,
    pub(super) gold_labels: Lookup,
    /// One for each entry.
    labels: Vec<Lookup>,
    pub(super) annotated: BTreeSet<String>,
    pub(super) full: BTreeSet<String>,
    /// For each entry, whether it returns its own redacted text.
    pub(super) gives_text: Vec<bool>,
}

impl<'a> Detection<'a> {
    pub fn new(
        documents: &'a [Document],
        gold_map: &'a LabelMap,
        annotated: &BTreeSet<String>,
        full: &BTreeSet<String>,
        mut entries: Vec<Entrant<'a>>,
    ) -> Self {
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        let types = Types::of(entries.iter().map(|entry| &entry.map).chain([gold_map]));
        let gives_text = |entry: &Entrant| entry.answers.iter().any(|answer| answer.text.is_some());
        let gives_text = entries.iter().map(gives_text).collect();
        Self {
            documents,
            gold_labels: types.lookup(gold_map),
            labels: entries.iter().map(|entry| types.lookup(&entry.map)).collect(),
            entries,
            types,
            annotated: annotated | &gold_map.types(),
            full: full.clone(),
            gives_text,
        }
    }

    pub fn gold(&self, document: &'a Document) -> Gold<'a> {
        let text = Text::new(&document.text);
        let spans = cleanup::gold(&text, &document.spans, &self.gold_labels);
        Gold::new(text, spans)
    }

    pub fn in_full_view(&self, kind: TypeId) -> bool {
        kind != OUT_OF_SCOPE && self.full.contains(self.types.name(kind))
    }

    /// The spans of the entry at this place for one document, after clean-up.
    pub fn predictions(&self, entry: usize, document: usize, text: &Text) -> Result<Vec<Typed>, Failure> {
        let Entrant { answers, threshold, .. } = &self.entries[entry];
        self.cleaned(entry, &answers[document], text, *threshold, |_, _| {})
    }

    /// The answer's spans after clean-up, or why it has none. `dropped` hears of each that is out of scope.
    pub(super) fn cleaned<'s>(
        &self,
        entry: usize,
        answer: &'s Answer,
        text: &Text,
        threshold: Option<f64>,
        dropped: impl FnMut(&'s Span, Option<Mapped>),
    ) -> Result<Vec<Typed>, Failure> {
        match answer.failure {
            Some(kind) => Err(kind),
            None if !cleanup::in_bounds(text, answer.spans()) => Err(Failure::BadSpan),
            None => {
                let kept = answer.spans().iter().filter(|span| cleanup::passes(span, threshold));
                Ok(cleanup::predictions(text, kept, &self.labels[entry], dropped))
            }
        }
    }

    /// chrF of each entry's masked text against the text masked by gold.
    pub fn chrf(&self) -> BTreeMap<String, Option<f64>> {
        let of_document = |(at, document): (usize, &'a Document)| {
            let gold = self.gold(document);
            let wanted = gold.spans.iter().filter(|span| self.in_full_view(span.kind));
            let reference = cleanup::masked_text(&gold.text, wanted, &self.types);
            let of_entry = |entry| {
                let found = self.predictions(entry, at, &gold.text).unwrap_or_default();
                let found = found.iter().filter(|span| self.in_full_view(span.kind));
                Chrf::of(&cleanup::masked_text(&gold.text, found, &self.types), &reference)
            };
            (0..self.entries.len()).map(of_entry).collect::<Vec<_>>()
        };
        let plus = |a: Vec<Chrf>, b: Vec<Chrf>| a.into_iter().zip(b).map(|(a, b)| a.plus(b)).collect();
        let totals =
            self.documents.par_iter().enumerate().map(of_document).reduce_with(plus).unwrap_or_default();
        self.entries.iter().zip(totals).map(|(entry, total)| (entry.name.clone(), total.score())).collect()
    }
}
