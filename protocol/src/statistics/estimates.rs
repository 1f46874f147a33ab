//! The value and the interval of any reported average.

use super::imaginary::padded;
use super::resampled::{OffBounds, Purpose};
use super::{FEW_GROUPS, Resampled, Scope, bound_at_zero, interval};
use crate::Intervals;
use crate::measures::Measure;
use crate::scores::Estimate;
use crate::sums::{distinct, mean};
use crate::views::View;

impl<'a> Resampled<'a> {
    /// The mean over datasets of the mean over languages.
    pub fn value(scope: &Scope<'a>, row: &'a str, view: View, measure: &str) -> Option<f64> {
        mean(scope.iter().filter_map(|(data, languages)| {
            let measure = data.sheet.get(measure)?;
            mean(languages.iter().filter_map(|&lang| measure.value(data.total(row, view, lang)?)))
        }))
    }

    /// The same in each bootstrap draw. Empty where nothing was resampled.
    pub fn draws(scope: &Scope<'a>, row: &'a str, view: View, measure: &str) -> Vec<f64> {
        mean_by_draw(scope, measure, |data, lang, measure| {
            let inputs = data.drawn(Purpose::Interval, data.sums(row, view, lang)?, measure)?;
            let value = |draw: usize| measure.of(padded(|at| Some(inputs.get(at)?[draw])));
            Some((0..inputs[0].len()).map(value).collect())
        })
    }

    pub fn groups_in(scope: &Scope<'a>) -> usize {
        let of_dataset = |(data, languages): &(&Resampled, Vec<Option<&str>>)| {
            if languages.contains(&None) || languages.len() == data.languages.len() {
                return data.groups();
            }
            let kept = data.tally.units.iter().filter(|unit| languages.contains(&Some(&unit.lang)));
            distinct(kept.map(|unit| unit.group.as_str())).len()
        };
        scope.iter().map(of_dataset).sum()
    }

    pub fn estimate(scope: &Scope<'a>, row: &'a str, view: View, measure: &str) -> Estimate {
        match scope.first().map(|(data, _)| data.scoring().intervals) {
            None => Estimate::default(),
            Some(Intervals::Bootstrap) => Self::by_bootstrap(scope, row, view, measure),
            Some(Intervals::Bounded) => {
                let draws = Self::bounded_draws(scope, row, view, measure, Purpose::Interval);
                let (low, high) = draws.and_then(|draws| draws.interval()).unzip();
                Estimate { value: Self::value(scope, row, view, measure), low, high, narrow: false }
            }
        }
    }

    fn by_bootstrap(scope: &Scope<'a>, row: &'a str, view: View, measure: &str) -> Estimate {
        let value = Self::value(scope, row, view, measure);
        let bare = Estimate { value, ..Estimate::default() };
        let Some((mut low, mut high)) = interval(Self::draws(scope, row, view, measure)) else { return bare };
        let groups = Self::groups_in(scope);
        if value.is_none() || groups < 2 {
            return bare;
        }
        // On a bound every draw agrees, and the bootstrap would claim certainty.
        let is_rate = measure_in(scope, measure).is_some_and(|measure| measure.is_rate);
        if is_rate && value == Some(0.0) {
            high = bound_at_zero(groups);
        } else if is_rate && value == Some(1.0) {
            low = 1.0 - bound_at_zero(groups);
        }
        let narrow = groups < FEW_GROUPS || (is_rate && Self::events(scope, row, view, measure).are_few());
        Estimate { value, low: Some(low), high: Some(high), narrow }
    }

    fn events(scope: &Scope<'a>, row: &'a str, view: View, measure: &str) -> OffBounds {
        let mut all = OffBounds::default();
        for (data, languages) in scope {
            let of_language = |&lang| data.sums(row, view, lang)?.events.get(data.sheet.position(measure)?);
            for events in languages.iter().filter_map(of_language) {
                all.above_zero += events.above_zero;
                all.below_one += events.below_one;
            }
        }
        all
    }
}

/// The measure of this name, from the first dataset that has it.
pub(super) fn measure_in<'a>(scope: &Scope<'a>, name: &str) -> Option<&'a Measure> {
    scope.iter().find_map(|(data, _)| data.sheet.get(name))
}

/// Draw by draw, the mean over datasets of the mean over languages, nulls left out.
/// Empty if any language has no draws: an interval would then hide that one's uncertainty.
pub(super) fn mean_by_draw<'a>(
    scope: &Scope<'a>,
    measure: &str,
    draws_of: impl Fn(&Resampled<'a>, Option<&'a str>, &Measure) -> Option<Vec<f64>>,
) -> Vec<f64> {
    let mut datasets = Vec::new();
    for (data, languages) in scope {
        let Some(measure) = data.sheet.get(measure) else { continue };
        let draws: Option<Vec<_>> = languages.iter().map(|&lang| draws_of(data, lang, measure)).collect();
        let Some(draws) = draws else { return Vec::new() };
        datasets.push(mean_of_series(draws));
    }
    mean_of_series(datasets)
}

fn mean_of_series(mut series: Vec<Vec<f64>>) -> Vec<f64> {
    if series.len() == 1 {
        return series.remove(0);
    }
    let draws = series.iter().map(Vec::len).min().unwrap_or(0);
    let in_draw = |draw: usize| mean(series.iter().map(|one| one[draw]).filter(|value| !value.is_nan()));
    (0..draws).map(|draw| in_draw(draw).unwrap_or(f64::NAN)).collect()
}
