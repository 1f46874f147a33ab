//! Detection: a tool marks the personal data in a text, and its spans are matched to gold.
//!
//! [`cleanup`] tidies gold and predictions alike. [`counts`] matches them in one document, `misses`
//! adds the headline, and [`Detection`] does both for every entry and control on a whole dataset.

pub mod agreement;
mod annotated;
pub mod chrf;
mod classing;
pub mod cleanup;
mod controls;
mod counter;
mod counting;
pub mod counts;
mod detection;
pub(crate) mod fillers;
pub mod leaks;
pub mod masking;
mod misses;
mod probing;
pub mod ranges;
mod row_totals;
mod scorer;
mod stretch;
pub mod tab;
pub(crate) mod targets;
mod years;

use super::rules::{Counted, Rules, unchanged};
use crate::measures::MeasureId::{self, *};
use counts::Count;

pub use annotated::Annotated;
pub use classing::Marking;
pub use controls::Control;

pub use detection::{Detection, Entrant, GoldRules, UnmappedLabels};
pub use probing::Examples;
pub use scorer::Scorer;

pub(super) const RULES: Rules = Rules {
    input: unchanged,
    may_hint_language: true,
    may_chunk: true,
    has_draws: false,
    also_enters: None,
    counted: Counted::Spans,
    is_judged: false,
    needs_many_languages: false,
    objective: Some(MissRate),
};

/// A pair on this measure also gets McNemar's exact test, on the documents that have this count.
pub(crate) const TESTED_BY_DOCUMENT: (MeasureId, Count) = (ExposureRate, Count::DocsExposed);
