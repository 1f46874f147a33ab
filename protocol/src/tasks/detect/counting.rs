//! Counts every entry and control on every document of a dataset.
//!
//! The documents are cut into stretches, which are counted side by side and then added up.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rayon::prelude::*;

use super::counts::{Counts, Gold, Matching, NAMES, WIDTH};
use super::leaks::Leak;
use super::ranges::Ranges;
use super::row_totals::RowTotals;
use super::{Control, Detection, UnmappedLabels, cleanup, masking};
use crate::document::{Answer, Document, Span};
use crate::labels::{Mapped, OUT_OF_SCOPE, PERSON, TypeId};
use crate::sums::{add, count_one};
use crate::tally::{Coverage, Kind, Row, Standing, Tally, Unit};
use crate::views::{self, View};

/// So many stretches for each thread keep all threads busy to the end.
const STRETCHES_PER_THREAD: usize = 8;

/// Whose spans a row of the tally counts.
#[derive(Clone, Copy)]
enum Masker {
    /// The entry at this place.
    Entry(usize),
    Control(Control),
}

/// One view of one row, while it is being counted.
struct ViewCounts {
    view: View,
    /// For each type, whether it is in the view.
    types: Vec<bool>,
    /// The columns of the first document, then of the second, and so on.
    counts: Vec<u32>,
}

/// The part of one row that one stretch of documents fills.
struct RowPart<'a> {
    masker: Masker,
    /// Each view's types, and its counts for these documents.
    views: Vec<(&'a [bool], &'a mut [u32])>,
    totals: RowTotals,
}

struct Stretch<'a> {
    documents: Range<usize>,
    rows: Vec<RowPart<'a>>,
    coverage: Coverage,
}

impl Detection<'_> {
    pub fn tally(&self, name: &str, kind: Kind) -> (Tally, UnmappedLabels) {
        let shared = self.shared_types();
        let entries = (0..self.entries.len()).map(Masker::Entry);
        let maskers: Vec<Masker> = entries.chain(Control::all().map(Masker::Control)).collect();
        let mut views: Vec<Vec<ViewCounts>> =
            maskers.iter().map(|&masker| self.blank_views(masker, shared.as_ref())).collect();

        let mut stretches = self.stretches(&maskers, &mut views);
        stretches.par_iter_mut().for_each(|stretch| Counter::new(self).count(stretch));
        let (coverage, totals) = self.add_up(stretches, maskers.len());

        let mut tally = Tally {
            name: name.into(),
            kind,
            columns: NAMES.map(Into::into).into(),
            coverage,
            units: self.documents.iter().map(Unit::from).collect(),
            ..Tally::default()
        };
        tally.types.insert(View::Full, &self.full & &self.annotated);
        if let Some(shared) = &shared {
            tally.types.insert(View::Shared, shared & &self.annotated);
        }
        let mut unmapped = UnmappedLabels::new();
        for ((masker, views), totals) in maskers.into_iter().zip(views).zip(totals) {
            let by_type = self.by_type(&totals);
            let mut row = Row {
                standing: Standing::default(),
                views: views.into_iter().map(|own| (own.view, own.counts)).collect(),
                failures: totals.failures,
                details: totals.details,
            };
            match masker {
                Masker::Entry(at) => {
                    let entry = &self.entries[at];
                    row.standing = entry.standing.clone();
                    row.details.by_type = by_type;
                    unmapped.insert(entry.name.clone(), totals.unmapped);
                    tally.entries.insert(entry.name.clone(), row);
                }
                Masker::Control(control) => {
                    tally.controls.insert(control.name().into(), row);
                }
            }
        }
        (tally, unmapped)
    }

    /// The types of the full view that every entry supports. `None` unless each says which it does.
    fn shared_types(&self) -> Option<BTreeSet<String>> {
        let supported = self.entries.iter().map(|entry| entry.standing.supported_types.as_ref());
        Some(views::shared(&self.full, supported.collect::<Option<Vec<_>>>()?))
    }

    fn blank_views(&self, masker: Masker, shared: Option<&BTreeSet<String>>) -> Vec<ViewCounts> {
        let blank = |view, types: &BTreeSet<String>| ViewCounts {
            view,
            types: self.types.flags(types),
            counts: vec![0; self.documents.len() * WIDTH],
        };
        let full = blank(View::Full, &self.full);
        let Some(shared) = shared else { return vec![full] };
        let own = match masker {
            Masker::Entry(at) => self.entries[at].standing.supported_types.as_ref(),
            Masker::Control(_) => None,
        };
        let supported = views::shared(&self.full, own);
        vec![full, blank(View::Shared, shared), blank(View::Supported, &supported)]
    }

    /// Gives each stretch its own slice of every view, so that no counts are copied afterwards.
    fn stretches<'v>(&self, maskers: &[Masker], views: &'v mut [Vec<ViewCounts>]) -> Vec<Stretch<'v>> {
        let all = self.documents.len();
        let length = all.div_ceil(rayon::current_num_threads() * STRETCHES_PER_THREAD).max(1);
        let blank_part =
            |&masker: &Masker| RowPart { masker, views: Vec::new(), totals: self.blank_totals() };
        let blank_stretch = |first: usize| Stretch {
            documents: first..all.min(first + length),
            rows: maskers.iter().map(blank_part).collect(),
            coverage: Coverage::default(),
        };
        let mut stretches: Vec<Stretch> = (0..all).step_by(length).map(blank_stretch).collect();
        for (row, views) in views.iter_mut().enumerate() {
            for ViewCounts { types, counts, .. } in views {
                for (stretch, counts) in stretches.iter_mut().zip(counts.chunks_mut(length * WIDTH)) {
                    stretch.rows[row].views.push((types, counts));
                }
            }
        }
        stretches
    }

    fn blank_totals(&self) -> RowTotals {
        RowTotals::new(self.types.names().len())
    }

    fn add_up(&self, stretches: Vec<Stretch>, rows: usize) -> (Coverage, Vec<RowTotals>) {
        let mut coverage = Coverage::default();
        let mut totals: Vec<RowTotals> = (0..rows).map(|_| self.blank_totals()).collect();
        for stretch in stretches {
            coverage.scored += stretch.coverage.scored;
            for (name, spans) in stretch.coverage.left_out {
                *coverage.left_out.entry(name).or_default() += spans;
            }
            for (total, part) in totals.iter_mut().zip(stretch.rows) {
                total.merge(part.totals);
            }
        }
        coverage.total = coverage.scored + coverage.left_out.values().sum::<u64>();
        (coverage, totals)
    }

    fn by_type(&self, totals: &RowTotals) -> BTreeMap<String, Vec<u64>> {
        let types = self.types.names().iter().enumerate();
        types
            .filter(|&(kind, name)| kind != OUT_OF_SCOPE as usize && self.annotated.contains(name))
            .map(|(kind, name)| (name.clone(), totals.of_type(kind)))
            .collect()
    }
}

/// Counts one stretch.
struct Counter<'a> {
    detection: &'a Detection<'a>,
    /// For each type, whether the dataset marks it.
    annotated: Vec<bool>,
    /// For each type, whether it is in the full view.
    full: Vec<bool>,
    person: TypeId,
    /// Of the row and the document in hand.
    matching: Matching,
}

impl<'a> Counter<'a> {
    fn new(detection: &'a Detection<'a>) -> Self {
        Self {
            detection,
            annotated: detection.types.flags(&detection.annotated),
            full: detection.types.flags(&detection.full),
            person: detection.types.id(PERSON),
            matching: Matching::default(),
        }
    }

    fn count(&mut self, stretch: &mut Stretch) {
        for (place, at) in stretch.documents.clone().enumerate() {
            let document = &self.detection.documents[at];
            let gold = self.detection.gold(document);
            self.cover(document, &gold, &mut stretch.coverage);
            for RowPart { masker, views, totals } in &mut stretch.rows {
                match *masker {
                    Masker::Entry(entry) => {
                        let answer = &self.detection.entries[entry].answers[at];
                        self.trace_curve(entry, answer, &gold, totals);
                        self.match_entry(entry, answer, &gold, totals);
                        totals.add_by_type(&gold, &mut self.matching, &self.annotated);
                    }
                    Masker::Control(control) => {
                        self.matching.set(&gold, control.spans(&gold, self.person), false);
                    }
                }
                for (types, counts) in views {
                    let own = self.matching.counts(&gold, |kind| types[kind as usize], &self.annotated);
                    counts[place * WIDTH..][..WIDTH].copy_from_slice(own);
                }
                totals.add_by_position(&gold, &self.matching, &self.full);
                if !document.mentions.is_empty() {
                    let by_annotator = &mut totals.details.masking;
                    masking::count(&gold.text, &document.mentions, &self.matching.mask, by_annotator);
                }
            }
        }
    }

    /// Notes which of the document's gold is scored, and which is left out.
    fn cover(&self, document: &Document, gold: &Gold, coverage: &mut Coverage) {
        let mut has_out_of_scope = false;
        for span in &gold.spans {
            if span.kind == OUT_OF_SCOPE {
                has_out_of_scope = true;
            } else if self.full[span.kind as usize] {
                coverage.scored += 1;
            } else {
                count_one(&mut coverage.left_out, self.detection.types.name(span.kind));
            }
        }
        if has_out_of_scope {
            for span in &document.spans {
                let mapped = self.detection.gold_labels.get(&span.label);
                if mapped.is_none_or(|mapped| mapped.kind == OUT_OF_SCOPE) {
                    count_one(&mut coverage.left_out, &span.label);
                }
            }
        }
    }

    /// Sets the entry's spans against gold, and notes what is odd about its answer.
    fn match_entry(&mut self, entry: usize, answer: &Answer, gold: &Gold, totals: &mut RowTotals) {
        let notes = &mut totals.details.notes;
        notes.aligned |= answer.aligned;
        notes.unplaced += u64::from(answer.unplaced);
        notes.truncated += u64::from(answer.truncated);

        let mut unmapped: BTreeMap<&str, Vec<&Span>> = BTreeMap::new();
        let threshold = self.detection.entries[entry].threshold;
        let found = self.detection.cleaned(entry, answer, &gold.text, threshold, |span, mapped| {
            notes.out_of_scope += 1;
            if mapped.is_none() {
                unmapped.entry(&span.label).or_default().push(span);
            }
        });
        if let Err(failure) = &found {
            *totals.failures.entry(*failure).or_default() += 1;
        }
        self.matching.set_answer(gold, found);

        for (label, spans) in unmapped {
            let total = totals.unmapped.entry(label.into()).or_default();
            total.count += spans.len() as u64;
            total.would_mask += self.would_mask(&spans, gold);
        }
        if self.detection.gives_text[entry] {
            self.count_own_output(answer, gold, totals.details.own_output.get_or_insert_default());
        }
    }

    /// The gold spans in the full view that these spans touch, and that nothing else masks.
    fn would_mask(&self, spans: &[&Span], gold: &Gold) -> u64 {
        let any_type = Mapped { kind: OUT_OF_SCOPE, name_part: false };
        let spans = spans.iter().map(|span| (span.start, span.end, any_type));
        let mask = Ranges::of(&cleanup::tidy(&gold.text, spans));
        let fates = gold.spans.iter().zip(&self.matching.fates);
        let untouched = fates.filter(|(span, fate)| self.full[span.kind as usize] && !fate.touched);
        untouched.filter(|(span, _)| mask.within(span.start, span.end).next().is_some()).count() as u64
    }

    /// The leak rule, with the tool's own output as the visible text.
    fn count_own_output(&self, answer: &Answer, gold: &Gold, total: &mut [u64; 3]) {
        // A document without an output, as after a failure, leaks everything here too.
        let output = answer.text.as_deref().unwrap_or(gold.text.as_str());
        for (span, leak) in gold.spans.iter().zip(gold.values().leaks(output)) {
            if self.full[span.kind as usize] {
                add(total, &[true, leak == Leak::Full, leak == Leak::Partial]);
            }
        }
    }

    /// Counts the document again at each threshold of the entry's curve.
    fn trace_curve(&mut self, entry: usize, answer: &Answer, gold: &Gold, totals: &mut RowTotals) {
        let thresholds = &self.detection.entries[entry].curve;
        let curve = &mut totals.details.curve;
        if curve.len() != thresholds.len() {
            *curve = thresholds.iter().map(|&threshold| (threshold, vec![0; WIDTH])).collect();
        }
        // Most steps of the threshold drop no span of this document, and so change no count.
        let mut last_step: Option<(usize, Counts)> = None;
        for (threshold, total) in curve {
            let threshold = Some(*threshold);
            let kept = answer.spans().iter().filter(|span| cleanup::passes(span, threshold)).count();
            let counts = match last_step {
                Some((kept_before, counts)) if kept_before == kept => counts,
                _ => {
                    let found = self.detection.cleaned(entry, answer, &gold.text, threshold, |_, _| {});
                    self.matching.set_answer(gold, found);
                    *self.matching.counts(gold, |kind| self.full[kind as usize], &self.annotated)
                }
            };
            last_step = Some((kept, counts));
            add(total, &counts);
        }
    }
}
