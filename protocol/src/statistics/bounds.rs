//! The intervals and tests of [`crate::Intervals::Bounded`].
//!
//! Each draw gives every group a random exponential weight. Those draws alone would be too sure of
//! themselves where a tool fails rarely but badly, since the sample may hold no such group. So each
//! bound also reckons with one imaginary group that is as unfavourable to it as a group can be.

use super::imaginary::padded;
use super::resampled::Purpose;
use super::{ALPHA, Resampled, Scope, percentile};
use crate::measures::Measure;
use crate::views::View;

/// An average in each draw, with the imaginary group pulling it down, and with it pulling it up.
pub(crate) struct BoundedDraws {
    pub low: Vec<f64>,
    pub high: Vec<f64>,
}

impl BoundedDraws {
    /// In the imaginary group, one entry does as well as it can and the other as badly.
    pub fn less(&self, other: &Self) -> Self {
        let minus = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect();
        Self { low: minus(&self.low, &other.high), high: minus(&self.high, &other.low) }
    }

    pub fn interval(mut self) -> Option<(f64, f64)> {
        percentile(&mut self.low, ALPHA / 2.0).zip(percentile(&mut self.high, 1.0 - ALPHA / 2.0))
    }

    /// The level at which the interval would just touch zero.
    pub fn p_value(&self) -> f64 {
        let reaching_down = self.low.iter().filter(|&&draw| draw <= 0.0).count();
        let reaching_up = self.high.iter().filter(|&&draw| draw >= 0.0).count();
        let tail = (1 + reaching_down.min(reaching_up)) as f64 / (1 + self.low.len()) as f64;
        (2.0 * tail).min(1.0)
    }
}

/// One language of one dataset in one draw: its value, and how far the imaginary group moves that.
#[derive(Clone, Copy, Default)]
struct Draw {
    value: f64,
    down: f64,
    up: f64,
}

impl<'a> Resampled<'a> {
    /// The mean over datasets of the mean over languages. It has one imaginary group, in whichever of
    /// them that moves it most. `None` if the average is null, or any part of it was not resampled.
    pub(crate) fn bounded_draws(
        scope: &Scope<'a>,
        row: &'a str,
        view: View,
        measure: &str,
        purpose: Purpose,
    ) -> Option<BoundedDraws> {
        let mut datasets = Vec::new();
        for (data, languages) in scope {
            let Some(measure) = data.sheet.get(measure) else { continue };
            let mut parts = Vec::new();
            for &lang in languages {
                if measure.value(data.total(row, view, lang)?).is_some() {
                    parts.push(data.draws_of_part(row, view, lang, measure, purpose)?);
                }
            }
            datasets.extend(mean_of(parts));
        }
        let draws = mean_of(datasets)?;
        Some(BoundedDraws {
            low: draws.iter().map(|draw| draw.value - draw.down).collect(),
            high: draws.iter().map(|draw| draw.value + draw.up).collect(),
        })
    }

    fn draws_of_part(
        &self,
        row: &'a str,
        view: View,
        lang: Option<&'a str>,
        measure: &Measure,
        purpose: Purpose,
    ) -> Option<Vec<Draw>> {
        let sums = self.sums(row, view, lang)?;
        let inputs = self.drawn(purpose, sums, measure)?;
        let [least, greatest] = *sums.imaginary_groups.get(self.sheet.position(&measure.name)?)?;
        // Rounding can take a rate just past 1.
        let of = |inputs| match measure.of(inputs) {
            value if measure.is_rate && value > 1.0 => 1.0,
            value => value,
        };
        let draw = |(draw, &weight): (usize, &f64)| {
            let real = padded(|at| Some(inputs.get(at)?[draw]));
            let with = |group: [f64; 4]| of(std::array::from_fn(|at| real[at] + weight * group[at]));
            let value = of(real);
            Draw { value, down: value - with(least), up: with(greatest) - value }
        };
        Some(self.imaginary_weights.iter().take(inputs[0].len()).enumerate().map(draw).collect())
    }
}

fn mean_of(mut parts: Vec<Vec<Draw>>) -> Option<Vec<Draw>> {
    if parts.len() == 1 {
        return parts.pop();
    }
    let share = 1.0 / parts.len() as f64;
    let in_draw = |draw: usize| {
        parts.iter().map(|part| part[draw]).fold(Draw::default(), |mean, own| Draw {
            value: mean.value + share * own.value,
            down: mean.down.max(share * own.down),
            up: mean.up.max(share * own.up),
        })
    };
    Some((0..parts.iter().map(Vec::len).min()?).map(in_draw).collect())
}
