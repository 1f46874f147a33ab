//! One dataset's counts, summed under random draws that all its entries share.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Column, DRAWS_PER_PAIR, FEW_EVENTS, Scheme, weighted_sums};
use crate::Protocol;
use crate::measures::{Measure, Sheet};
use crate::scores::Settings;
use crate::sums::{add, distinct};
use crate::tally::{Row, Tally, Unit};
use crate::views::View;

/// What an average runs over: datasets, each with some of its languages or, for `None`, pooled.
pub type Scope<'a> = [(&'a Resampled<'a>, Vec<Option<&'a str>>)];

/// A row's name, a view, and a language or the pool of all.
type Slice<'a> = (&'a str, View, Option<&'a str>);

pub struct Resampled<'a> {
    pub tally: &'a Tally,
    pub sheet: Sheet,
    pub languages: BTreeSet<&'a str>,
    protocol: Protocol,
    groups: usize,
    slices: HashMap<Slice<'a>, SliceSums>,
    /// For each distinct column, its sum in each bootstrap draw.
    bootstrap: Vec<Vec<f64>>,
    /// For each distinct column, its sum over each random half of the groups.
    halves: Vec<Vec<f64>>,
}

pub(super) struct SliceSums {
    pub total: Vec<u64>,
    /// For each count that was resampled, its place among the distinct columns.
    drawn: BTreeMap<usize, usize>,
    /// For each measure of the sheet. Empty where nothing was resampled.
    pub events: Vec<OffBounds>,
}

/// The groups in which a measure is off each of its bounds. Counting stops once there are enough.
#[derive(Clone, Copy, Default)]
pub(super) struct OffBounds {
    pub above_zero: usize,
    pub below_one: usize,
}

impl OffBounds {
    fn count(measure: &Measure, by_group: &[u64], width: usize) -> Self {
        let mut events = Self::default();
        for value in by_group.chunks_exact(width).filter_map(|counts| measure.value(counts)) {
            events.above_zero += usize::from(value > 0.0);
            events.below_one += usize::from(value < 1.0);
            if !events.are_few() {
                break;
            }
        }
        events
    }

    pub fn are_few(self) -> bool {
        self.above_zero.min(self.below_one) < FEW_EVENTS
    }
}

/// The columns to resample. Many rows and views have equal ones, and each is drawn only once.
#[derive(Default)]
struct DistinctColumns {
    places: HashMap<Column, usize>,
    /// The places of those that a pairwise test swaps.
    swapped: BTreeSet<usize>,
}

impl DistinctColumns {
    fn place_of(&mut self, column: Column) -> usize {
        let next = self.places.len();
        *self.places.entry(column).or_insert(next)
    }

    fn in_order(&self) -> Vec<&Column> {
        let mut columns: Vec<_> = self.places.iter().collect();
        columns.sort_unstable_by_key(|&(_, place)| place);
        columns.into_iter().map(|(column, _)| column).collect()
    }
}

/// Adds up a tally's slices, and gathers the columns that they need drawn.
struct Gatherer<'a> {
    tally: &'a Tally,
    sheet: &'a Sheet,
    groups: usize,
    /// Each document's group, numbered in name order. `None` where nothing is resampled.
    group_numbers: Option<Vec<usize>>,
    /// The counts that enter a compared measure.
    compared: BTreeSet<usize>,
    columns: DistinctColumns,
}

impl Gatherer<'_> {
    fn sums(&mut self, (name, view, lang): Slice, row: &Row) -> SliceSums {
        let is_in_slice = |unit: &Unit| lang.is_none_or(|lang| unit.lang == lang);
        let total = self.tally.total(row, view, |unit, _| is_in_slice(unit));
        let mut sums = SliceSums { total, drawn: BTreeMap::new(), events: Vec::new() };
        let Some(group_numbers) = &self.group_numbers else { return sums };

        let width = self.tally.columns.len();
        let mut by_group = vec![0u64; self.groups * width];
        for ((unit, counts), group) in self.tally.documents(row, view).zip(group_numbers) {
            if is_in_slice(unit) {
                add(&mut by_group[group * width..][..width], counts);
            }
        }
        // The pooled full view gives every measure an interval. Other slices give only the compared ones.
        let draws_every_count = view == View::Full && lang.is_none();
        let is_entry = self.tally.entries.contains_key(name);
        for count in 0..width {
            let is_compared = self.compared.contains(&count);
            if draws_every_count || is_compared {
                let place = self.columns.place_of(by_group[count..].iter().step_by(width).copied().collect());
                sums.drawn.insert(count, place);
                if is_compared && is_entry {
                    self.columns.swapped.insert(place);
                }
            }
        }
        sums.events =
            self.sheet.measures.iter().map(|measure| OffBounds::count(measure, &by_group, width)).collect();
        sums
    }
}

impl<'a> Resampled<'a> {
    pub fn under(protocol: Protocol, tally: &'a Tally, settings: &Settings) -> Self {
        let sheet = Sheet::new(protocol, settings.task, &tally.columns);
        let languages = tally.languages();
        let groups = distinct(tally.units.iter().map(|unit| unit.group.as_str()));
        let numbers: BTreeMap<&str, usize> = groups.into_iter().zip(0..).collect();
        let groups = numbers.len();
        let is_resampled = settings.resamples > 0 && groups > 1;
        let number_each = || tally.units.iter().map(|unit| numbers[unit.group.as_str()]).collect();
        let mut gatherer = Gatherer {
            tally,
            sheet: &sheet,
            groups,
            group_numbers: is_resampled.then(number_each),
            compared: sheet.compared_measures().flat_map(|measure| measure.inputs.clone()).collect(),
            columns: DistinctColumns::default(),
        };

        // In a dataset of one language, that language and the pool are the same slice.
        let apart = languages.iter().filter(|_| languages.len() > 1);
        let slice_languages: Vec<Option<&str>> = apart.map(|&lang| Some(lang)).chain([None]).collect();
        let mut slices = HashMap::new();
        for (name, row) in tally.entries.iter().chain(&tally.controls) {
            for &view in row.views.keys() {
                for &lang in &slice_languages {
                    let slice = (name.as_str(), view, lang);
                    slices.insert(slice, gatherer.sums(slice, row));
                }
            }
        }

        let columns = gatherer.columns;
        let all = columns.in_order();
        let empty = Column::default();
        let if_swapped = |(place, &column)| if columns.swapped.contains(&place) { column } else { &empty };
        let swapped: Vec<&Column> = all.iter().enumerate().map(if_swapped).collect();

        let entries = tally.compared_entries().len();
        let pairs = entries * entries.saturating_sub(1) / 2;
        let resamples = if is_resampled { settings.resamples } else { 0 };
        let swaps = if is_resampled && pairs > 0 { resamples.max(DRAWS_PER_PAIR * pairs) } else { 0 };
        let seed = format!("{}:{}", settings.seed, tally.name);
        let bootstrap = weighted_sums(&all, groups, Scheme::Bootstrap, &seed, resamples);
        let halves = weighted_sums(&swapped, groups, Scheme::Half, &seed, swaps);
        Self { tally, sheet, languages, protocol, groups, slices, bootstrap, halves }
    }

    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    pub fn groups(&self) -> usize {
        self.groups
    }

    pub fn total(&self, row: &'a str, view: View, lang: Option<&'a str>) -> Option<&[u64]> {
        self.sums(row, view, lang).map(|sums| sums.total.as_slice())
    }

    /// A dataset of one language has only the pooled slice.
    pub(super) fn sums(&self, row: &'a str, view: View, lang: Option<&'a str>) -> Option<&SliceSums> {
        self.slices.get(&(row, view, lang)).or_else(|| self.slices.get(&(row, view, None)))
    }

    /// For each input of the measure, its sum in each draw. `None` if one was not resampled.
    pub(super) fn drawn(&self, scheme: Scheme, sums: &SliceSums, measure: &Measure) -> Option<Vec<&[f64]>> {
        let columns = match scheme {
            Scheme::Bootstrap => &self.bootstrap,
            Scheme::Half => &self.halves,
        };
        measure.inputs.iter().map(|count| Some(columns[*sums.drawn.get(count)?].as_slice())).collect()
    }
}
