//! Estimates and pairwise differences of any reported average, from draws that all entries share.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;

use super::significance::{holm, mcnemar, more_groups};
use super::{
    ALPHA, Column, DRAWS_PER_PAIR, FEW_EVENTS, FEW_GROUPS, Scheme, bound_at_zero, interval, weighted_sums,
};
use crate::detection::counts::Count;
use crate::measures::{Measure, Sheet, Task};
use crate::scores::{Estimate, McNemar, Pair, Settings};
use crate::sums::{distinct, mean};
use crate::tally::{Tally, Unit};
use crate::views::View;

/// What an average runs over: datasets, each with some of its languages or, for `None`, pooled.
pub type Scope<'a> = [(&'a Resampled<'a>, Vec<Option<&'a str>>)];

/// A row in a view and a language.
type Slice<'a> = (&'a str, View, Option<&'a str>);

/// One dataset's counts, summed under the bootstrap's and the permutation test's draws.
pub struct Resampled<'a> {
    pub tally: &'a Tally,
    pub sheet: Sheet,
    pub languages: BTreeSet<&'a str>,
    task: Task,
    groups: BTreeMap<&'a str, usize>,
    slices: HashMap<Slice<'a>, Sums>,
    bootstrap: Vec<Vec<f64>>,
    halves: Vec<Vec<f64>>,
}

struct Sums {
    total: Vec<u64>,
    /// For each count that was resampled, its place in `bootstrap` and `halves`.
    drawn: BTreeMap<usize, usize>,
    /// For each measure, the groups in which it is above 0 and those in which it is below 1.
    events: Vec<[usize; 2]>,
}

impl<'a> Resampled<'a> {
    pub fn new(tally: &'a Tally, settings: &Settings) -> Self {
        let sheet = Sheet::of(settings.task, &tally.columns);
        let groups: BTreeMap<&str, usize> =
            distinct(tally.units.iter().map(|unit| unit.group.as_str())).into_iter().zip(0..).collect();
        let resample = settings.resamples > 0 && groups.len() > 1;
        let group_of: Vec<usize> =
            tally.units.iter().filter(|_| resample).map(|unit| groups[unit.group.as_str()]).collect();
        let compared: BTreeSet<usize> =
            sheet.compared.iter().flat_map(|&at| sheet.measures[at].inputs.clone()).collect();
        let (width, languages) = (tally.columns.len(), tally.languages());

        let (mut slices, mut columns, mut swapped) =
            (HashMap::new(), HashMap::<Column, usize>::new(), BTreeSet::new());
        for (name, row) in tally.entries.iter().chain(&tally.controls) {
            for &view in row.views.keys() {
                for lang in
                    languages.iter().filter(|_| languages.len() > 1).map(|&lang| Some(lang)).chain([None])
                {
                    let keep = |unit: &Unit| lang.is_none_or(|lang| unit.lang == lang);
                    let total = tally.total(row, view, |unit, _| keep(unit));
                    let mut sums = Sums { total, drawn: BTreeMap::new(), events: Vec::new() };
                    if resample {
                        let mut by_group = vec![0u64; groups.len() * width];
                        for ((_, counts), group) in
                            tally.documents(row, view).zip(&group_of).filter(|((u, _), _)| keep(u))
                        {
                            crate::sums::add(&mut by_group[group * width..][..width], counts);
                        }
                        let everything = view == View::Full && lang.is_none();
                        for count in (0..width).filter(|count| everything || compared.contains(count)) {
                            let next = columns.len();
                            let at = *columns
                                .entry(by_group[count..].iter().step_by(width).copied().collect())
                                .or_insert(next);
                            sums.drawn.insert(count, at);
                            swapped.extend(
                                (compared.contains(&count) && tally.entries.contains_key(name)).then_some(at),
                            );
                        }
                        sums.events =
                            sheet.measures.iter().map(|measure| events(measure, &by_group, width)).collect();
                    }
                    slices.insert((name.as_str(), view, lang), sums);
                }
            }
        }

        let mut ordered: Vec<_> = columns.iter().collect();
        ordered.sort_unstable_by_key(|(_, at)| **at);
        let nothing = Column::default();
        let all: Vec<&Column> = ordered.iter().map(|(column, _)| *column).collect();
        let some: Vec<&Column> =
            ordered.iter().map(|(c, at)| if swapped.contains(at) { *c } else { &nothing }).collect();
        let entries = tally.entries.values().filter(|row| row.standing.sweep.is_none()).count();
        let pairs = entries * entries.saturating_sub(1) / 2;
        let seed = format!("{}:{}", settings.seed, tally.name);
        let draw = |columns: &[&Column], scheme, draws| {
            weighted_sums(columns, groups.len(), scheme, &seed, if resample { draws } else { 0 })
        };
        let bootstrap = draw(&all, Scheme::Bootstrap, settings.resamples);
        let halves = draw(
            &some,
            Scheme::Half,
            if pairs > 0 { settings.resamples.max(DRAWS_PER_PAIR * pairs) } else { 0 },
        );
        Self { tally, sheet, languages, task: settings.task, groups, slices, bootstrap, halves }
    }

    pub fn groups(&self) -> usize {
        self.groups.len()
    }

    /// In a dataset of one language, that language and the pool are the same slice.
    fn sums(&self, row: &'a str, view: View, lang: Option<&'a str>) -> Option<&Sums> {
        self.slices.get(&(row, view, lang)).or_else(|| self.slices.get(&(row, view, None)))
    }

    pub fn total(&self, row: &'a str, view: View, lang: Option<&'a str>) -> Option<&[u64]> {
        self.sums(row, view, lang).map(|sums| sums.total.as_slice())
    }

    fn series<'s>(&self, source: &'s [Vec<f64>], sums: &Sums, measure: &Measure) -> Option<Vec<&'s [f64]>> {
        measure.inputs.iter().map(|count| Some(source[*sums.drawn.get(count)?].as_slice())).collect()
    }

    pub fn value(scope: &Scope<'a>, row: &'a str, view: View, measure: &str) -> Option<f64> {
        mean(scope.iter().filter_map(|(data, langs)| {
            let measure = data.sheet.get(measure)?;
            mean(langs.iter().filter_map(|&lang| measure.value(data.total(row, view, lang)?)))
        }))
    }

    /// The average in each bootstrap draw. Empty where nothing was resampled.
    pub fn draws(scope: &Scope<'a>, row: &'a str, view: View, measure: &str) -> Vec<f64> {
        average(scope, measure, |data, lang, measure| {
            let inputs = data.series(&data.bootstrap, data.sums(row, view, lang)?, measure)?;
            Some(
                (0..inputs[0].len())
                    .map(|draw| measure.of(padded(|at| Some(inputs.get(at)?[draw]))))
                    .collect(),
            )
        })
    }

    /// `row`'s average in each draw, after a random half of the groups took `other`'s counts.
    fn swapped(scope: &Scope<'a>, row: &'a str, other: &'a str, view: View, measure: &str) -> Vec<f64> {
        average(scope, measure, |data, lang, measure| {
            let own = data.sums(row, view, lang)?;
            let given = data.series(&data.halves, own, measure)?;
            let taken = data.series(&data.halves, data.sums(other, view, lang)?, measure)?;
            let total = padded(|at| Some(own.total[*measure.inputs.get(at)?] as f64));
            let value = |draw: usize| {
                measure.of(padded(|at| Some(total[at] - given.get(at)?[draw] + taken[at][draw])))
            };
            Some((0..given[0].len()).map(value).collect())
        })
    }

    pub fn groups_in(scope: &Scope<'a>) -> usize {
        let of_dataset = |(data, langs): &(&Resampled, Vec<Option<&str>>)| {
            if langs.contains(&None) || langs.len() == data.languages.len() {
                return data.groups();
            }
            let kept = data.tally.units.iter().filter(|unit| langs.contains(&Some(&unit.lang)));
            distinct(kept.map(|unit| unit.group.as_str())).len()
        };
        scope.iter().map(of_dataset).sum()
    }

    pub fn estimate(scope: &Scope<'a>, row: &'a str, view: View, measure: &str) -> Estimate {
        let value = Self::value(scope, row, view, measure);
        let Some((value, (mut low, mut high))) = value.zip(interval(Self::draws(scope, row, view, measure)))
        else {
            return Estimate { value, ..Estimate::default() };
        };
        let groups = Self::groups_in(scope);
        if groups < 2 {
            return Estimate { value: Some(value), ..Estimate::default() };
        }
        let is_rate = scope.iter().find_map(|(data, _)| data.sheet.get(measure)).is_some_and(|m| m.is_rate);
        if is_rate && value == 0.0 {
            high = bound_at_zero(groups);
        } else if is_rate && value == 1.0 {
            low = 1.0 - bound_at_zero(groups);
        }
        let events = |side: usize| -> usize {
            let cells = scope.iter().flat_map(|(data, langs)| langs.iter().map(move |&lang| (data, lang)));
            cells
                .filter_map(|(data, lang)| {
                    Some(data.sums(row, view, lang)?.events.get(data.sheet.position(measure)?)?[side])
                })
                .sum()
        };
        let narrow = groups < FEW_GROUPS || (is_rate && events(0).min(events(1)) < FEW_EVENTS);
        Estimate { value: Some(value), low: Some(low), high: Some(high), narrow }
    }

    /// One table's pairs on one measure, Holm-corrected together. Each pair has its own scope.
    pub fn compare(pairs: &[(&'a str, &'a str, &Scope<'a>)], view: View, measure: &str) -> Vec<Pair> {
        let mut tested: Vec<Pair> =
            pairs.par_iter().map(|&(a, b, scope)| Self::difference(scope, a, b, view, measure)).collect();
        let p_values: Vec<f64> = tested.iter().filter_map(|pair| pair.p).collect();
        let with_p = tested.iter_mut().zip(pairs).filter(|(pair, _)| pair.p.is_some());
        for ((pair, (_, _, scope)), p_holm) in with_p.zip(holm(&p_values)) {
            pair.p_holm = Some(p_holm);
            let lower_is_better =
                scope.iter().find_map(|(data, _)| data.sheet.get(measure)).is_some_and(|m| m.lower_is_better);
            let difference = pair.difference.unwrap_or_default();
            if p_holm < ALPHA {
                pair.winner =
                    Some(if (difference < 0.0) == lower_is_better { pair.a.clone() } else { pair.b.clone() });
            } else if let Some(bounds) = pair.low.zip(pair.high) {
                pair.more_groups = more_groups(
                    Self::groups_in(scope),
                    difference,
                    bounds,
                    pair.p.unwrap_or(1.0),
                    p_values.len(),
                );
            }
        }
        tested
    }

    fn difference(scope: &Scope<'a>, a: &'a str, b: &'a str, view: View, measure: &str) -> Pair {
        let minus = |a: Vec<f64>, b: Vec<f64>| -> Vec<f64> { a.iter().zip(b).map(|(a, b)| a - b).collect() };
        let mut pair = Pair { a: a.into(), b: b.into(), metric: measure.into(), ..Pair::default() };
        let Some((first, second)) =
            Self::value(scope, a, view, measure).zip(Self::value(scope, b, view, measure))
        else {
            return pair;
        };
        let observed = first - second;
        pair.difference = Some(observed);
        (pair.low, pair.high) =
            interval(minus(Self::draws(scope, a, view, measure), Self::draws(scope, b, view, measure)))
                .unzip();
        let mut swaps =
            minus(Self::swapped(scope, a, b, view, measure), Self::swapped(scope, b, a, view, measure));
        swaps.retain(|swap| !swap.is_nan());
        // A draw that ties with the observed difference may miss it by rounding alone.
        let extreme = swaps.iter().filter(|swap| swap.abs() >= observed.abs() - 1e-12).count();
        pair.p = (!swaps.is_empty()).then(|| (1 + extreme) as f64 / (1 + swaps.len()) as f64);
        if measure == "exposure_rate" && scope.iter().all(|(data, _)| data.task == Task::Detect) {
            pair.mcnemar = Some(Self::mcnemar(scope, a, b, view));
        }
        pair
    }

    fn mcnemar(scope: &Scope<'a>, a: &str, b: &str, view: View) -> McNemar {
        let (mut only_a, mut only_b) = (0, 0);
        for (Resampled { tally, .. }, langs) in scope {
            let Some((a, b)) = tally.row(a).zip(tally.row(b)) else { continue };
            for ((unit, a), (_, b)) in tally.documents(a, view).zip(tally.documents(b, view)) {
                let (a, b) = (a[Count::DocsExposed as usize], b[Count::DocsExposed as usize]);
                if a != b && langs.iter().any(|lang| lang.is_none_or(|lang| unit.lang == lang)) {
                    *(if a > b { &mut only_a } else { &mut only_b }) += 1;
                }
            }
        }
        McNemar { only_a, only_b, p: mcnemar(only_a, only_b) }
    }
}

#[inline]
fn padded(input: impl Fn(usize) -> Option<f64>) -> [f64; 4] {
    std::array::from_fn(|at| input(at).unwrap_or_default())
}

fn events(measure: &Measure, by_group: &[u64], width: usize) -> [usize; 2] {
    let values = by_group.chunks_exact(width).filter_map(|counts| measure.value(counts));
    let mut events = [0, 0];
    for value in values {
        events = [events[0] + usize::from(value > 0.0), events[1] + usize::from(value < 1.0)];
        if events[0].min(events[1]) >= FEW_EVENTS {
            break;
        }
    }
    events
}

/// Draw by draw, the mean over datasets of the mean over languages, nulls left out.
/// Empty if any cell has no draws: an interval would then hide that cell's uncertainty.
fn average<'a>(
    scope: &Scope<'a>,
    measure: &str,
    cell: impl Fn(&Resampled<'a>, Option<&'a str>, &Measure) -> Option<Vec<f64>>,
) -> Vec<f64> {
    let by_draw = |series: Option<Vec<Vec<f64>>>| {
        let mut series = series?;
        if series.len() == 1 {
            return series.pop();
        }
        let at_draw = |draw: usize| mean(series.iter().map(|one| one[draw]).filter(|value| !value.is_nan()));
        Some((0..series.iter().map(Vec::len).min()?).map(|draw| at_draw(draw).unwrap_or(f64::NAN)).collect())
    };
    let measured = scope.iter().filter_map(|(data, langs)| Some((data, langs, data.sheet.get(measure)?)));
    let datasets = measured
        .map(|(data, langs, measure)| by_draw(langs.iter().map(|&l| cell(data, l, measure)).collect()));
    by_draw(datasets.collect()).unwrap_or_default()
}
