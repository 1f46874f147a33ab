//! Where a value lies along an axis, and what the axis says there.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum AxisScale {
    /// From 0 to 100%.
    Percent,
    /// From 0% to a little past the largest value, by the square root, so that small rates stand apart.
    SmallPercent,
    Plain,
    Logarithmic,
}

impl AxisScale {
    pub(super) fn place(self, value: f64) -> f64 {
        match self {
            Self::Percent | Self::Plain => value,
            Self::SmallPercent => value.sqrt(),
            Self::Logarithmic => value.max(1e-3).log10(),
        }
    }

    pub(super) fn range(self, values: impl Iterator<Item = f64>) -> Range<f64> {
        let (low, high) = values
            .map(|value| self.place(value))
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let (low, high) = match self {
            Self::Percent => (0.0, 1.0),
            Self::SmallPercent => (0.0, high.max(0.3)),
            Self::Plain => (low.min(0.0), high.max(1.0)),
            Self::Logarithmic => (low.floor(), high.ceil().max(low.floor() + 1.0)),
        };
        let margin = 0.05 * (high - low);
        low - margin..high + margin
    }

    /// The most ticks that the range should have.
    pub(super) fn ticks(self, range: &Range<f64>) -> usize {
        match self {
            // Only whole powers of ten are labelled, and plotters loses the last tick of a finer step.
            Self::Logarithmic => (range.end - range.start) as usize + 2,
            Self::Percent | Self::SmallPercent | Self::Plain => 6,
        }
    }

    pub(super) fn label(self, at: f64) -> String {
        let tidy = |number: f64| ((number * 1000.0).round() / 1000.0 + 0.0).to_string();
        match self {
            Self::Percent => tidy(100.0 * at) + "%",
            Self::SmallPercent => Self::Percent.label(at * at),
            Self::Plain if at >= 1000.0 => tidy(at / 1000.0) + "k",
            Self::Plain => tidy(at),
            Self::Logarithmic if (at - at.round()).abs() > 1e-6 => String::new(),
            Self::Logarithmic => Self::Plain.label(10f64.powf(at.round())),
        }
    }
}
