//! Counts every entry and the three controls on every document of a dataset.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{CONTROLS, Detection, Unmapped, UnmappedLabels};
use crate::detection::cleanup::{self};
use crate::detection::counts::{Counts, Gold, Matching, NAMES, WIDTH};
use crate::detection::leaks::Leak;
use crate::detection::masking;
use crate::detection::ranges::Ranges;
use crate::document::{Answer, Document, Span};
use crate::failures::Failure;
use crate::labels::{Mapped, OUT_OF_SCOPE, PERSON};
use crate::sums::{add, count_one};
use crate::tally::{Coverage, Details, Kind, Row, Standing, Tally, Unit};
use crate::views::{self, View};

const POSITION_BUCKET: u32 = 1000;
const FETCHED_AHEAD: usize = 32;

/// One entry's or control's running totals over a stretch of documents.
#[derive(Default)]
struct Totals {
    failures: BTreeMap<Failure, u64>,
    details: Details,
    /// Beyond `base`, which every type shares.
    by_type: Vec<[u64; WIDTH]>,
    base: [u64; WIDTH],
    unmapped: BTreeMap<String, Unmapped>,
}

/// For each view of one row, whether each type is in it.
type Flags = BTreeMap<View, Vec<bool>>;

/// Where one row's counts for a stretch of documents go: a view's types and its slice of the tally.
type Outputs<'a> = Vec<(&'a [bool], &'a mut [u32])>;

impl Detection<'_> {
    /// The types of each view, for the entries and then the controls.
    fn views(&self) -> (Option<BTreeSet<String>>, Vec<Flags>) {
        let supported: Option<Vec<_>> =
            self.entries.iter().map(|e| e.standing.supported_types.as_ref()).collect();
        let shared = supported.as_ref().map(|supported| views::shared(&self.full, supported.iter().copied()));
        let of_row = |row: usize| {
            let own =
                supported.as_ref().map(|all| all.get(row).map_or(self.full.clone(), |&own| own & &self.full));
            let views = View::ALL.into_iter().zip([Some(&self.full), shared.as_ref(), own.as_ref()]);
            views.filter_map(|(view, types)| Some((view, self.types.flags(types?)))).collect()
        };
        let rows = (0..self.entries.len() + CONTROLS.len()).map(of_row).collect();
        (shared, rows)
    }

    pub fn tally(&self, name: &str, kind: Kind) -> (Tally, UnmappedLabels) {
        let (shared, flags) = self.views();
        let blank = |views: &BTreeMap<View, _>| {
            views.keys().map(|&v| (v, vec![0; self.documents.len() * WIDTH])).collect()
        };
        let mut counts: Vec<BTreeMap<View, Vec<u32>>> = flags.iter().map(blank).collect();

        let stretch = self.documents.len().div_ceil(rayon::current_num_threads() * 8).max(1);
        let mut outputs: Vec<Vec<Outputs>> =
            self.documents.chunks(stretch).map(|_| flags.iter().map(|_| Vec::new()).collect()).collect();
        for (row, (views, flags)) in counts.iter_mut().zip(&flags).enumerate() {
            for (counts, flags) in views.values_mut().zip(flags.values()) {
                outputs
                    .iter_mut()
                    .zip(counts.chunks_mut(stretch * WIDTH))
                    .for_each(|(o, c)| o[row].push((flags, c)));
            }
        }
        let count = |(at, outputs)| self.count_stretch(at * stretch, stretch, outputs);
        let stretches: Vec<_> = outputs.into_par_iter().enumerate().map(count).collect();

        let mut tally =
            Tally { name: name.into(), kind, columns: NAMES.map(Into::into).into(), ..Tally::default() };
        tally.units = self.documents.iter().map(Unit::from).collect();
        tally.types.insert(View::Full, &self.full & &self.annotated);
        tally.types.extend(shared.map(|shared| (View::Shared, &shared & &self.annotated)));
        let mut totals: Vec<Totals> = flags.iter().map(|_| self.blank_totals()).collect();
        for (coverage, parts) in stretches {
            tally.coverage.scored += coverage.scored;
            coverage
                .left_out
                .into_iter()
                .for_each(|(name, n)| *tally.coverage.left_out.entry(name).or_default() += n);
            totals.iter_mut().zip(parts).for_each(|(total, part)| total.absorb(part));
        }
        tally.coverage.total = tally.coverage.scored + tally.coverage.left_out.values().sum::<u64>();

        let mut unmapped = UnmappedLabels::new();
        for (at, (views, mut totals)) in counts.into_iter().zip(totals).enumerate() {
            for (name, mut counts) in self.types.names().iter().zip(totals.by_type).skip(1) {
                add(&mut counts, &totals.base);
                if self.annotated.contains(name) && at < self.entries.len() {
                    totals.details.by_type.insert(name.clone(), counts.into());
                }
            }
            let row = Row {
                standing: Standing::default(),
                views,
                failures: totals.failures,
                details: totals.details,
            };
            if let Some(entry) = self.entries.get(at) {
                unmapped.insert(entry.name.clone(), totals.unmapped);
                tally.entries.insert(entry.name.clone(), Row { standing: entry.standing.clone(), ..row });
            } else {
                tally.controls.insert(CONTROLS[at - self.entries.len()].into(), row);
            }
        }
        (tally, unmapped)
    }

    fn blank_totals(&self) -> Totals {
        Totals { by_type: vec![[0; WIDTH]; self.types.names().len()], ..Totals::default() }
    }

    fn count_stretch(
        &self,
        first: usize,
        length: usize,
        mut outputs: Vec<Outputs>,
    ) -> (Coverage, Vec<Totals>) {
        let (annotated, full) = (self.types.flags(&self.annotated), self.types.flags(&self.full));
        let person = Mapped { kind: self.types.id(PERSON), name_part: false };
        let mut totals: Vec<Totals> = outputs.iter().map(|_| self.blank_totals()).collect();
        let (mut coverage, mut matching) = (Coverage::default(), Matching::default());
        for (at, document) in self.documents[first..].iter().take(length).enumerate() {
            if at % FETCHED_AHEAD == 0 {
                self.fetch_ahead(first + at);
            }
            let gold = self.gold(document);
            self.cover(document, &gold, &full, &mut coverage);
            for (row, (totals, outputs)) in totals.iter_mut().zip(&mut outputs).enumerate() {
                if let Some(entry) = self.entries.get(row) {
                    let answer = &entry.answers[first + at];
                    self.trace_curve(row, answer, &gold, &mut matching, (&full, &annotated), totals);
                    self.match_entry(row, answer, &gold, &mut matching, &full, totals);
                } else {
                    let spans = match row - self.entries.len() {
                        0 => Vec::new(),
                        1 => gold.spans.iter().filter(|span| span.kind != OUT_OF_SCOPE).copied().collect(),
                        _ => cleanup::tidy(&gold.text, [(0, gold.text.len(), person)]),
                    };
                    matching.set(&gold, spans, false);
                }
                for (view, counts) in outputs {
                    let document = matching.counts(&gold, |kind| view[kind as usize], &annotated);
                    counts[at * WIDTH..][..WIDTH].copy_from_slice(document);
                }

                if row < self.entries.len() {
                    totals.add_by_type(&gold, &mut matching, &annotated);
                }
                for (span, fate) in
                    gold.spans.iter().zip(&matching.fates).filter(|(s, _)| full[s.kind as usize])
                {
                    let bucket = span.start / POSITION_BUCKET * POSITION_BUCKET;
                    add(totals.details.by_position.entry(bucket).or_default(), &[true, fate.partial]);
                }
                if !document.mentions.is_empty() {
                    masking::count(
                        &gold.text,
                        &document.mentions,
                        &matching.mask,
                        &mut totals.details.masking,
                    );
                }
            }
        }
        (coverage, totals)
    }

    /// Texts and spans lie all over the heap. Read in one tight loop, their cache misses overlap.
    fn fetch_ahead(&self, first: usize) {
        let starts = |spans: &[Span]| spans.iter().fold(0, |all, span| all ^ span.start);
        let mut seen = 0;
        for (at, Document { text, spans, .. }) in
            self.documents.iter().enumerate().skip(first).take(FETCHED_AHEAD)
        {
            seen ^= [text.bytes().next(), text.bytes().next_back()]
                .into_iter()
                .flatten()
                .map(u32::from)
                .sum::<u32>()
                ^ starts(spans);
            self.entries.iter().for_each(|entry| seen ^= starts(entry.answers[at].spans()));
        }
        std::hint::black_box(seen);
    }

    fn cover(&self, document: &Document, gold: &Gold, full: &[bool], coverage: &mut Coverage) {
        let mut leave_out = |name: &str| count_one(&mut coverage.left_out, name);
        for span in gold.spans.iter().filter(|span| span.kind != OUT_OF_SCOPE) {
            match full[span.kind as usize] {
                true => coverage.scored += 1,
                false => leave_out(self.types.name(span.kind)),
            }
        }
        if gold.spans.iter().any(|span| span.kind == OUT_OF_SCOPE) {
            let out = |span: &&Span| self.gold_labels.get(&span.label).is_none_or(|m| m.kind == OUT_OF_SCOPE);
            document.spans.iter().filter(out).for_each(|span| leave_out(&span.label));
        }
    }

    fn match_entry(
        &self,
        row: usize,
        answer: &Answer,
        gold: &Gold,
        matching: &mut Matching,
        full: &[bool],
        totals: &mut Totals,
    ) {
        let notes = &mut totals.details.notes;
        let mut unmapped: BTreeMap<&str, Vec<&Span>> = BTreeMap::new();
        let found = self.cleaned(row, answer, &gold.text, self.entries[row].threshold, |span, mapped| {
            notes.out_of_scope += 1;
            if mapped.is_none() {
                unmapped.entry(&span.label).or_default().push(span);
            }
        });
        notes.aligned |= answer.aligned;
        notes.unplaced += u64::from(answer.unplaced);
        notes.truncated += u64::from(answer.truncated);
        let failure = found.as_ref().err().copied();
        failure.into_iter().for_each(|kind| *totals.failures.entry(kind).or_default() += 1);
        matching.set(gold, found.unwrap_or_default(), failure.is_some());

        for (label, spans) in unmapped {
            let anything = Mapped { kind: OUT_OF_SCOPE, name_part: false };
            let mask =
                Ranges::of(&cleanup::tidy(&gold.text, spans.iter().map(|s| (s.start, s.end, anything))));
            let missed = gold
                .spans
                .iter()
                .zip(&matching.fates)
                .filter(|(s, fate)| full[s.kind as usize] && !fate.touched);
            let total = totals.unmapped.entry(label.into()).or_default();
            total.count += spans.len() as u64;
            total.would_mask +=
                missed.filter(|(s, _)| mask.within(s.start, s.end).next().is_some()).count() as u64;
        }

        if self.gives_text[row] {
            // A document without an output, as after a failure, leaks everything here too.
            let output = answer.text.as_deref().unwrap_or(gold.text.as_str());
            let total = totals.details.own_output.get_or_insert_default();
            for (_, leak) in
                gold.spans.iter().zip(gold.values().leaks(output)).filter(|(s, _)| full[s.kind as usize])
            {
                add(total, &[true, leak == Leak::Full, leak == Leak::Partial]);
            }
        }
    }

    fn trace_curve(
        &self,
        row: usize,
        answer: &Answer,
        gold: &Gold,
        matching: &mut Matching,
        (full, annotated): (&[bool], &[bool]),
        totals: &mut Totals,
    ) {
        let entry = &self.entries[row];
        if totals.details.curve.len() != entry.curve.len() {
            totals.details.curve = entry.curve.iter().map(|&threshold| (threshold, vec![0; WIDTH])).collect();
        }
        // Most steps of the threshold change nothing in one document.
        let mut last: Option<(usize, Counts)> = None;
        for (threshold, total) in &mut totals.details.curve {
            let kept = answer.spans().iter().filter(|span| cleanup::passes(span, Some(*threshold))).count();
            let counts =
                last.filter(|(before, _)| *before == kept).map(|(_, counts)| counts).unwrap_or_else(|| {
                    let found = self.cleaned(row, answer, &gold.text, Some(*threshold), |_, _| {});
                    let failed = found.is_err();
                    matching.set(gold, found.unwrap_or_default(), failed);
                    *matching.counts(gold, |kind| full[kind as usize], annotated)
                });
            last = Some((kept, counts));
            add(total, &counts);
        }
    }
}

impl Totals {
    fn add_by_type(&mut self, gold: &Gold, matching: &mut Matching, annotated: &[bool]) {
        let base = matching.base;
        add(&mut self.base, &base);
        for at in 0..matching.present.len() {
            let only = matching.present[at];
            if annotated[only as usize] {
                let counts = matching.counts(gold, |kind| kind == only, annotated);
                let beyond: Counts = std::array::from_fn(|column| counts[column] - base[column]);
                add(&mut self.by_type[only as usize], &beyond);
            }
        }
    }

    fn absorb(&mut self, part: Self) {
        part.failures.into_iter().for_each(|(kind, n)| *self.failures.entry(kind).or_default() += n);
        add(&mut self.base, &part.base);
        add(self.by_type.as_flattened_mut(), part.by_type.as_flattened());
        for (label, part) in part.unmapped {
            let total = self.unmapped.entry(label).or_default();
            total.count += part.count;
            total.would_mask += part.would_mask;
        }
        let (details, part) = (&mut self.details, part.details);
        part.by_position.iter().for_each(|(&at, n)| add(details.by_position.entry(at).or_default(), n));
        part.masking
            .into_iter()
            .for_each(|(name, counts)| details.masking.entry(name).or_default().add(&counts));
        part.own_output.iter().for_each(|counts| add(details.own_output.get_or_insert_default(), counts));
        if details.curve.is_empty() {
            details.curve = part.curve;
        } else {
            details.curve.iter_mut().zip(part.curve).for_each(|(total, part)| add(&mut total.1, &part.1));
        }
        details.notes.aligned |= part.notes.aligned;
        details.notes.unplaced += part.notes.unplaced;
        details.notes.out_of_scope += part.notes.out_of_scope;
        details.notes.truncated += part.notes.truncated;
    }
}
