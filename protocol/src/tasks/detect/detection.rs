//! Detectors' answers, set against one dataset's gold.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::annotated::Annotated;
use super::chrf::Chrf;
use super::cleanup::{self, Typed, is_gold};
use super::counts::PreparedGold;
use crate::align::{REMOVED, SUBSTITUTED};
use crate::document::{Annotations, Answer, Document, Span};
use crate::failures::Failure;
use crate::labels::{LabelMap, Lookup, Mapped, OTHER, OUT_OF_SCOPE, PERSON, TypeId, Types};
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

/// The spans under labels that nothing maps, by entry and then by label. A label is the tool's word, so it
/// never enters the scores.
pub type UnmappedLabels = BTreeMap<String, BTreeMap<String, u64>>;

pub struct Detection<'a> {
    pub documents: &'a [Document],
    /// In name order.
    pub entries: Vec<Entrant<'a>>,
    pub types: Types,
    pub(super) gold_labels: Lookup,
    /// One for each entry.
    labels: Vec<Lookup>,
    untyped: Lookup,
    pub(super) annotated: BTreeSet<String>,
    pub(super) full: BTreeSet<String>,
    /// For each entry, whether it returns its own redacted text.
    pub(super) gives_text: Vec<bool>,
    annotations: &'a Annotations,
    pub(super) has_several_annotators: bool,
    /// Whether any gold is marked DIRECT or QUASI.
    pub(super) has_mentions: bool,
}

impl<'a> Detection<'a> {
    pub fn new(
        documents: &'a [Document],
        annotations: &'a Annotations,
        gold_map: &'a LabelMap,
        annotated: &BTreeSet<String>,
        full: &BTreeSet<String>,
        mut entries: Vec<Entrant<'a>>,
    ) -> Self {
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        let types = Types::of(entries.iter().map(|entry| &entry.map).chain([gold_map]));
        let gives_text = |entry: &Entrant| entry.answers.iter().any(|answer| answer.text.is_some());
        let gives_text = entries.iter().map(gives_text).collect();
        // These say that a span has no type, so no map need list them.
        let untyped: LabelMap =
            [OTHER, REMOVED, SUBSTITUTED].into_iter().map(|label| (label, OTHER)).collect();
        let untyped = types.lookup(&untyped);
        let has_several =
            |document: &Document| annotations.get(&document.id).is_some_and(|own| own.len() > 1);
        Self {
            documents,
            gold_labels: types.lookup(gold_map),
            labels: entries.iter().map(|entry| types.lookup(&entry.map)).collect(),
            untyped,
            entries,
            types,
            annotated: annotated | &gold_map.types(),
            full: full.clone(),
            gives_text,
            annotations,
            has_several_annotators: documents.iter().any(has_several),
            has_mentions: documents.iter().any(|document| !document.mentions.is_empty()),
        }
    }

    /// The first annotator's.
    pub fn gold(&self, document: &'a Document) -> PreparedGold<'a> {
        self.gold_of(document, &document.spans)
    }

    /// The gold of each annotator that counts, in name order.
    pub fn every_annotated(&self, document: &'a Document) -> Vec<Annotated<'a>> {
        let annotated = |(annotator, spans)| self.annotated_by(document, annotator, spans);
        self.annotations_of(document).map(annotated).collect()
    }

    /// Each annotator that counts, with their spans. There is always at least one.
    pub(super) fn annotations_of(
        &self,
        document: &'a Document,
    ) -> impl Iterator<Item = (&'a str, &'a [Span])> + use<'a> {
        let named = self.annotations.get(&document.id).filter(|named| !named.is_empty());
        let first = document.mentions.iter().map(|mention| mention.annotator.as_str()).min().unwrap_or("");
        let only = named.is_none().then_some((first, document.spans.as_slice()));
        named
            .into_iter()
            .flatten()
            .map(|(annotator, spans)| (annotator.as_str(), spans.as_slice()))
            .chain(only)
    }

    pub(super) fn annotated_by(
        &self,
        document: &'a Document,
        annotator: &'a str,
        spans: &[Span],
    ) -> Annotated<'a> {
        Annotated::new(document, annotator, self.gold_of(document, spans), self.types.id(PERSON))
    }

    fn gold_of(&self, document: &'a Document, spans: &[Span]) -> PreparedGold<'a> {
        let text = Text::new(&document.text);
        let spans = spans.iter().filter(|span| is_gold(span));
        let spans = cleanup::with_untyped(&text, spans, &self.gold_labels, |_, _| {});
        PreparedGold::new(text, spans)
    }

    pub fn in_full_view(&self, kind: TypeId) -> bool {
        kind != OUT_OF_SCOPE && self.full.contains(self.types.name(kind))
    }

    /// The spans of the entry at this place for one document, after clean-up.
    pub fn predictions(&self, entry: usize, document: usize, text: &Text) -> Result<Vec<Typed>, Failure> {
        let Entrant { answers, threshold, .. } = &self.entries[entry];
        self.cleaned(entry, &answers[document], text, *threshold, |_, _| {})
    }

    /// The answer's spans after clean-up, or why it has none. `untyped` hears of each that has no type.
    pub(super) fn cleaned<'s>(
        &self,
        entry: usize,
        answer: &'s Answer,
        text: &Text,
        threshold: Option<f64>,
        mut untyped: impl FnMut(&'s Span, Option<Mapped>),
    ) -> Result<Vec<Typed>, Failure> {
        match answer.failure {
            Some(kind) => Err(kind),
            None if !cleanup::in_bounds(text, answer.spans()) => Err(Failure::BadSpan),
            None => {
                let kept = answer.spans().iter().filter(|span| cleanup::passes(span, threshold));
                Ok(cleanup::with_untyped(text, kept, &self.labels[entry], |span, mapped| {
                    untyped(span, mapped.or_else(|| self.untyped.get(&span.label)))
                }))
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
                let found =
                    found.iter().filter(|span| span.kind == OUT_OF_SCOPE || self.in_full_view(span.kind));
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
