//! Detectors' answers, set against one dataset's gold.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::annotated::Annotated;
use super::chrf::Chrf;
use super::classing::Classer;
use super::cleanup::{self, Typed, is_gold};
use super::counts::PreparedGold;
use super::ranges::Ranges;
use crate::align::{REMOVED, SUBSTITUTED};
use crate::document::{Annotations, Answer, Document, Span};
use crate::failures::Failure;
use crate::labels::{LabelMap, Lookup, Mapped, OTHER, OUT_OF_SCOPE, PERSON, TypeId, Types};
use crate::policy::{Policy, Role, ValueClass};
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

impl<'a> Entrant<'a> {
    /// One whose answers need no threshold, and of which nothing else is known.
    pub fn plain(name: String, map: LabelMap, answers: &'a [Answer]) -> Self {
        Self { name, standing: Standing::default(), map, threshold: None, curve: Vec::new(), answers }
    }
}

/// The spans under labels that nothing maps, by entry and then by label. A label is the tool's word, so it
/// never enters the scores.
pub type UnmappedLabels = BTreeMap<String, BTreeMap<String, u64>>;

/// What a dataset's gold means, and what of it must be hidden.
#[derive(Clone, Copy)]
pub struct GoldRules<'a> {
    /// It covers every label.
    pub map: &'a LabelMap,
    /// The types that the dataset marks.
    pub annotated: &'a BTreeSet<String>,
    pub policy: &'a Policy,
    /// The gold is the user's own.
    pub is_own: bool,
}

impl GoldRules<'_> {
    /// The types of which the policy hides anything in these documents.
    fn view(self, documents: &[Document], annotations: &Annotations) -> BTreeSet<String> {
        let mut view = self.policy.types(self.map, self.annotated, self.is_own);
        let mut direct_labels = BTreeSet::new();
        for document in documents {
            for mention_of in BTreeSet::from_iter(
                document.mentions.iter().filter(|own| own.direct).map(|own| &own.annotator),
            ) {
                let direct =
                    document.mentions.iter().filter(|own| own.direct && own.annotator == *mention_of);
                let direct = Ranges::covering(direct.map(|own| (own.start, own.end)));
                let spans = annotations
                    .get(&document.id)
                    .and_then(|all| all.get(mention_of))
                    .unwrap_or(&document.spans);
                direct_labels.extend(
                    spans.iter().filter(|span| direct.touches(span.start, span.end)).map(|span| &span.label),
                );
            }
        }
        let classes = direct_labels
            .into_iter()
            .filter_map(|label| ValueClass::of(label, self.map.get(label)?, self.is_own));
        let classes = classes.map(|class| ValueClass { is_direct: true, ..class });
        view.extend(classes.filter(|class| self.policy.hides(class)).map(|class| class.kind));
        view
    }
}

pub struct Detection<'a> {
    pub documents: &'a [Document],
    /// In name order.
    pub entries: Vec<Entrant<'a>>,
    pub types: Types,
    rules: GoldRules<'a>,
    pub(super) gold_labels: Lookup,
    /// One for each entry.
    labels: Vec<Lookup>,
    untyped: Lookup,
    pub(super) annotated: BTreeSet<String>,
    /// The types of the full view.
    pub full: BTreeSet<String>,
    pub(crate) classer: Classer<'a>,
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
        rules: GoldRules<'a>,
        mut entries: Vec<Entrant<'a>>,
    ) -> Self {
        let GoldRules { map: gold_map, annotated, policy, is_own } = rules;
        let full = rules.view(documents, annotations);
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
            rules,
            gold_labels: types.lookup(gold_map),
            labels: entries.iter().map(|entry| types.lookup(&entry.map)).collect(),
            untyped,
            entries,
            classer: Classer::new(policy, gold_map, is_own, &types, &full),
            types,
            annotated: annotated | &gold_map.types(),
            full,
            gives_text,
            annotations,
            has_several_annotators: documents.iter().any(has_several),
            has_mentions: documents.iter().any(|document| !document.mentions.is_empty()),
        }
    }

    /// Other entries against the same gold.
    pub(crate) fn with_entries(&self, entries: Vec<Entrant<'a>>) -> Self {
        Self::new(self.documents, self.annotations, self.rules, entries)
    }

    pub fn policy(&self) -> &'a Policy {
        self.classer.policy
    }

    /// `None` for gold that is out of scope.
    pub fn class_of(&self, marking: super::Marking) -> Option<ValueClass> {
        marking.class.map(|number| self.classer.class(number))
    }

    /// The first annotator's.
    pub fn gold(&self, document: &'a Document) -> PreparedGold<'a> {
        let first = self.annotations_of(document).next().map_or("", |(annotator, _)| annotator);
        self.annotated_by(document, first, &document.spans).gold
    }

    /// The gold of each annotator that counts, in name order.
    pub fn every_annotated(&self, document: &'a Document) -> Vec<Annotated<'a>> {
        let annotated = |(annotator, spans)| self.annotated_by(document, annotator, spans);
        self.annotations_of(document).map(annotated).collect()
    }

    /// Each annotator that counts, with their spans. There is always at least one.
    pub(crate) fn annotations_of(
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
        let text = Text::new(&document.text);
        let values = cleanup::with_untyped(
            &text,
            spans.iter().filter(|span| is_gold(span)),
            &self.gold_labels,
            |_, _| {},
        );
        Annotated::new(document, annotator, (text, spans, values), &self.classer, self.types.id(PERSON))
    }

    fn in_full_view(&self, kind: TypeId) -> bool {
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
        let kept = cleanup::counted(answer, text, threshold)?;
        Ok(cleanup::with_untyped(text, kept, &self.labels[entry], |span, mapped| {
            untyped(span, mapped.or_else(|| self.untyped.get(&span.label)))
        }))
    }

    /// What a label of the entry at this place means.
    pub(crate) fn meaning(&self, entry: usize, label: &str) -> Mapped {
        self.labels[entry].get(label).unwrap_or(Mapped { kind: OUT_OF_SCOPE, name_part: false })
    }

    /// chrF of each entry's masked text against the text masked by gold.
    pub fn chrf(&self) -> BTreeMap<String, Option<f64>> {
        let of_document = |(at, document): (usize, &'a Document)| {
            let gold = self.gold(document);
            let wanted = gold.with_role(Role::Hide);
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
