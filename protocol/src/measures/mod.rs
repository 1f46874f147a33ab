//! The measures. `declarations.rs` declares each one once, and all other code asks the declaration.
//!
//! A [`MeasureId`] names a measure in code, and a [`MeasureKey`] names it in stored scores.
//! A [`Sheet`] holds the measures that one tally can give, each bound to its columns.

mod declarations;
mod key;
mod sheet;

pub use declarations::MeasureId;
pub use key::MeasureKey;
pub use sheet::{Measure, Sheet};

use crate::tasks::detect::counts::Count;

/// A per-document value is stored in these parts of one, so that sums are exact in any order.
pub const FIXED_POINT: f64 = 1e6;

/// All that there is to know about a measure.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    /// Its key in scores, and in a study's `objective`.
    pub name: &'static str,
    /// Its name for people.
    pub title: &'static str,
    pub formula: Formula,
    pub better: Better,
    pub unit: MeasureUnit,
    pub basis: MeasureBasis,
    pub on_failure: OnFailure,
}

/// How a measure follows from numbers that add up across documents.
#[derive(Clone, Copy, Debug)]
pub enum Formula {
    /// The first count over the second.
    Ratio(Count, Count),
    /// The first two counts together, over the third.
    SumRatio(Count, Count, Count),
    /// One less the first count over the second.
    Complement(Count, Count),
    /// The weighted harmonic mean of two ratios. Recall weighs `beta` times as much as precision.
    FScore { beta: f64, precision: [Count; 2], recall: [Count; 2] },
    /// The mean of one value for each document, which the task gives as a `Figure::Mean`.
    Mean,
    /// All hits over all tries, which the task gives as a `Figure::Share`.
    Share,
    /// Worked out from a whole dataset at once. It gets no interval and no test.
    WholeDataset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Better {
    Lower,
    Higher,
    /// It describes, and does not judge.
    Neither,
}

/// A measure's range, and how it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeasureUnit {
    /// From 0 to 1, shown in per cent.
    Percent,
    /// From 0 to 1, shown with three decimals.
    Score,
    /// From 0 to 1, shown with four decimals, as papers give an F1.
    FineScore,
    /// From −1 to 1.
    SignedScore,
    /// From 0 upwards.
    Amount,
}

impl MeasureUnit {
    /// The least value. It is taken off a mean before that is stored, since counts have no sign.
    pub fn least(self) -> f64 {
        match self {
            Self::SignedScore => -1.0,
            Self::Percent | Self::Score | Self::FineScore | Self::Amount => 0.0,
        }
    }

    /// Whether no value can be above 1.
    pub fn is_bounded(self) -> bool {
        match self {
            Self::Percent | Self::Score | Self::FineScore | Self::SignedScore => true,
            Self::Amount => false,
        }
    }
}

/// What a measure rests on, and so what a reader must trust.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeasureBasis {
    /// Counting answers, and gold where there is some.
    Counting,
    /// The likeness of one rewrite to its original.
    Likeness,
    /// Several draws of one random rewriter.
    Draws,
    /// A judge's reading.
    Judge,
    /// A judge's own labels, in place of gold.
    JudgeLabels,
}

impl MeasureBasis {
    /// Whether a judge that is unfit puts the measure in doubt.
    pub fn is_judged(self) -> bool {
        match self {
            Self::Judge | Self::JudgeLabels => true,
            Self::Counting | Self::Likeness | Self::Draws => false,
        }
    }
}

/// What a document scores when the tool failed on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnFailure {
    /// It is counted as if the tool had hidden nothing.
    NothingHidden,
    /// It scores this value.
    Scores(f64),
    /// It does not enter the measure.
    LeftOut,
}

impl OnFailure {
    /// The value, where a failure scores a fixed one.
    pub fn score(self) -> Option<f64> {
        match self {
            Self::Scores(value) => Some(value),
            Self::NothingHidden | Self::LeftOut => None,
        }
    }
}
