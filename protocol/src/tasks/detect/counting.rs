//! Counts every entry and control on every document of a dataset.
//!
//! The documents are cut into stretches, which are counted side by side and then added up.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::counter::Counter;
use super::counts::{NAMES, WIDTH};
use super::row_totals::RowTotals;
use super::stretch::{Masker, RowPart, Stretch};
use super::{Control, Detection, UnmappedLabels};
use crate::gold_values::GoldValues;
use crate::labels::OUT_OF_SCOPE;
use crate::tally::{Coverage, Kind, Row, Standing, Tally, Unit};
use crate::views::{self, View};

/// So many stretches for each thread keep all threads busy to the end.
const STRETCHES_PER_THREAD: usize = 8;

/// One view of one row, while it is being counted.
struct ViewCounts {
    view: View,
    /// For each type, whether it is in the view.
    types: Vec<bool>,
    /// The columns of the first document, then of the second, and so on.
    counts: Vec<u32>,
}

impl Detection<'_> {
    pub fn tally(&self, name: &str, kind: Kind) -> (Tally, UnmappedLabels) {
        let shared = self.shared_types();
        let entries = (0..self.entries.len()).map(Masker::Entry);
        let maskers: Vec<Masker> = entries.chain(self.controls().map(Masker::Control)).collect();
        let mut views: Vec<Vec<ViewCounts>> =
            maskers.iter().map(|&masker| self.blank_views(masker, shared.as_ref())).collect();

        let mut stretches = self.stretches(&maskers, &mut views);
        stretches.par_iter_mut().for_each(|stretch| Counter::new(self).count(stretch));
        let values = self.gold_values(&stretches);
        let (coverage, totals) = self.add_up(stretches, maskers.len());

        let mut tally = Tally {
            name: name.into(),
            kind,
            columns: NAMES.iter().map(|&name| name.into()).collect(),
            coverage,
            units: self.documents.iter().map(Unit::from).collect(),
            values: Some(values),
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
        for (row, (counts, _examples)) in tally.entries.values_mut().zip(self.probe()) {
            row.details.probe = Some(counts);
        }
        (tally, unmapped)
    }

    fn controls(&self) -> impl Iterator<Item = Control> {
        Control::all().filter(|&control| control != Control::OtherAnnotators || self.has_several_annotators)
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
            values: GoldValues::default(),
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

    /// It lists only the classes that have values, in an order that no label map changes.
    fn gold_values(&self, stretches: &[Stretch]) -> GoldValues {
        let numbers =
            || stretches.iter().flat_map(|stretch| &stretch.values.class_of).map(|&number| number as usize);
        let mut is_used = vec![false; self.classer.numbers()];
        numbers().for_each(|number| is_used[number] = true);
        let used = (0..is_used.len()).filter(|&number| is_used[number]);
        let classes = BTreeMap::from_iter(used.map(|number| (self.classer.class(number as u32), number)));
        let mut places = vec![0; is_used.len()];
        classes.values().zip(0..).for_each(|(&number, place)| places[number] = place);
        GoldValues {
            policy: self.policy().clone(),
            classes: classes.into_keys().collect(),
            records: stretches.iter().flat_map(|stretch| &stretch.values.records).copied().collect(),
            class_of: numbers().map(|number| places[number]).collect(),
        }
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
