//! Counts every entry and the three controls on every document of a dataset.

pub mod agreement;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use crate::detection::chrf::Chrf;
use crate::detection::cleanup::{self, Typed};
use crate::detection::counts::{Counts, Gold, Matching, NAMES, WIDTH};
use crate::detection::leaks::Leak;
use crate::detection::masking;
use crate::detection::ranges::Ranges;
use crate::document::{Answer, Document, Span};
use crate::failures::Failure;
use crate::labels::{LabelMap, Mapped, OUT_OF_SCOPE, PERSON, TypeId, Types};
use crate::sums::add;
use crate::tally::{Coverage, Details, Kind, Row, Standing, Tally, Unit};
use crate::text::Text;
use crate::views::{self, View};

pub const CONTROLS: [&str; 3] = ["mask_nothing", "mask_gold", "mask_everything"];
const POSITION_BUCKET: u32 = 1000;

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
    gold_map: &'a LabelMap,
    annotated: BTreeSet<String>,
    full: BTreeSet<String>,
    /// The entries that return their own redacted text.
    give_text: BTreeSet<String>,
}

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
        let gives_text = |entry: &&Entrant| entry.answers.iter().any(|answer| answer.text.is_some());
        let give_text = entries.iter().filter(gives_text).map(|entry| entry.name.clone()).collect();
        Self {
            documents,
            entries,
            types,
            gold_map,
            annotated: annotated | &gold_map.types(),
            full: full.clone(),
            give_text,
        }
    }

    pub fn gold(&self, document: &'a Document) -> Gold<'a> {
        let text = Text::new(&document.text);
        let spans = cleanup::gold(&text, &document.spans, &self.types, self.gold_map);
        Gold::new(text, spans)
    }

    pub fn in_full_view(&self, kind: TypeId) -> bool {
        kind != OUT_OF_SCOPE && self.full.contains(self.types.name(kind))
    }

    /// An entry's spans for one document, after clean-up.
    pub fn predictions(&self, entry: &Entrant, document: usize, text: &Text) -> Result<Vec<Typed>, Failure> {
        self.cleaned(entry, &entry.answers[document], text, entry.threshold, |_, _| {})
    }

    fn cleaned<'s>(
        &self,
        entry: &Entrant,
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
                Ok(cleanup::predictions(text, kept, &self.types, &entry.map, dropped))
            }
        }
    }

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
                if self.annotated.contains(name) {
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
        let (mut coverage, mut matching, mut present) =
            (Coverage::default(), Matching::default(), Vec::new());
        for (at, document) in self.documents[first..].iter().take(length).enumerate() {
            let gold = self.gold(document);
            self.cover(document, &gold, &full, &mut coverage);
            for (row, (totals, outputs)) in totals.iter_mut().zip(&mut outputs).enumerate() {
                if let Some(entry) = self.entries.get(row) {
                    let answer = &entry.answers[first + at];
                    self.trace_curve(entry, answer, &gold, &mut matching, (&full, &annotated), totals);
                    self.match_entry(entry, answer, &gold, &mut matching, &full, totals);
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
                    counts[at * WIDTH..][..WIDTH].copy_from_slice(&document);
                }

                present.clear();
                present.extend(gold.spans.iter().chain(&matching.predictions).map(|span| span.kind));
                present.sort_unstable();
                present.dedup();
                add(&mut totals.base, &matching.base);
                for &only in present.iter().filter(|&&kind| annotated[kind as usize]) {
                    let counts = matching.counts(&gold, |kind| kind == only, &annotated);
                    let beyond: Counts = std::array::from_fn(|column| counts[column] - matching.base[column]);
                    add(&mut totals.by_type[only as usize], &beyond);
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

    fn cover(&self, document: &Document, gold: &Gold, full: &[bool], coverage: &mut Coverage) {
        let mut leave_out = |name: &str| *coverage.left_out.entry(name.into()).or_default() += 1;
        for span in gold.spans.iter().filter(|span| span.kind != OUT_OF_SCOPE) {
            match full[span.kind as usize] {
                true => coverage.scored += 1,
                false => leave_out(self.types.name(span.kind)),
            }
        }
        if gold.spans.iter().any(|span| span.kind == OUT_OF_SCOPE) {
            let out = |span: &&Span| {
                self.types.map(self.gold_map, &span.label).is_none_or(|m| m.kind == OUT_OF_SCOPE)
            };
            document.spans.iter().filter(out).for_each(|span| leave_out(&span.label));
        }
    }

    fn match_entry(
        &self,
        entry: &Entrant,
        answer: &Answer,
        gold: &Gold,
        matching: &mut Matching,
        full: &[bool],
        totals: &mut Totals,
    ) {
        let notes = &mut totals.details.notes;
        let mut unmapped: BTreeMap<&str, Vec<&Span>> = BTreeMap::new();
        let found = self.cleaned(entry, answer, &gold.text, entry.threshold, |span, mapped| {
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

        if self.give_text.contains(&entry.name) {
            // A document without an output, as after a failure, leaks everything here too.
            let output = answer.text.as_deref().unwrap_or(gold.text.as_str());
            let total = totals.details.own_output.get_or_insert_default();
            for (_, leak) in
                gold.spans.iter().zip(gold.values.leaks(output)).filter(|(s, _)| full[s.kind as usize])
            {
                add(total, &[true, leak == Leak::Full, leak == Leak::Partial]);
            }
        }
    }

    fn trace_curve(
        &self,
        entry: &Entrant,
        answer: &Answer,
        gold: &Gold,
        matching: &mut Matching,
        (full, annotated): (&[bool], &[bool]),
        totals: &mut Totals,
    ) {
        if totals.details.curve.len() != entry.curve.len() {
            totals.details.curve = entry.curve.iter().map(|&threshold| (threshold, vec![0; WIDTH])).collect();
        }
        // Most steps of the threshold change nothing in one document.
        let mut last: Option<(usize, Counts)> = None;
        for (threshold, total) in &mut totals.details.curve {
            let kept = answer.spans().iter().filter(|span| cleanup::passes(span, Some(*threshold))).count();
            let counts =
                last.filter(|(before, _)| *before == kept).map(|(_, counts)| counts).unwrap_or_else(|| {
                    let found = self.cleaned(entry, answer, &gold.text, Some(*threshold), |_, _| {});
                    let failed = found.is_err();
                    matching.set(gold, found.unwrap_or_default(), failed);
                    matching.counts(gold, |kind| full[kind as usize], annotated)
                });
            last = Some((kept, counts));
            add(total, &counts);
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
            self.entries.iter().map(of_entry).collect::<Vec<_>>()
        };
        let plus = |a: Vec<Chrf>, b: Vec<Chrf>| a.into_iter().zip(b).map(|(a, b)| a.plus(b)).collect();
        let totals =
            self.documents.par_iter().enumerate().map(of_document).reduce_with(plus).unwrap_or_default();
        self.entries.iter().zip(totals).map(|(entry, total)| (entry.name.clone(), total.score())).collect()
    }
}

impl Totals {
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
