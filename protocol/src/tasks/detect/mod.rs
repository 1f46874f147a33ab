//! Detection: a tool marks the personal data in a text, and its spans are matched to gold.
//!
//! [`cleanup`] tidies gold and predictions alike. [`counts`] matches them in one document, and
//! [`Detection`] does that for every entry and control on a whole dataset.

pub mod agreement;
pub mod chrf;
pub mod cleanup;
mod controls;
mod counting;
pub mod counts;
mod detection;
pub mod leaks;
pub mod masking;
pub mod ranges;
mod row_totals;

pub use controls::Control;
use counts::Count;
pub use detection::{Detection, Entrant, Unmapped, UnmappedLabels};

use super::{Counted, Ranking, Rules, unchanged};
use crate::Protocol;
use crate::measures::MeasureId::{self, ExposureRate, LeakRate, OvermaskRate, StrictF1};

pub(super) fn rules(protocol: Protocol) -> Rules {
    match protocol {
        Protocol::V1 => Rules {
            input: unchanged,
            may_hint_language: true,
            may_chunk: true,
            has_draws: false,
            also_enters: None,
            counted: Counted::Spans,
            is_judged: false,
            needs_many_languages: false,
            compared: &[LeakRate, ExposureRate, OvermaskRate, StrictF1],
            also_shown: &[],
            ranking: Some(Ranking { headline: LeakRate, budgeted: Some(OvermaskRate) }),
            objective: Some(LeakRate),
        },
    }
}

/// A pair on this measure also gets McNemar's exact test, on the documents that have this count.
pub(crate) const TESTED_BY_DOCUMENT: (MeasureId, Count) = (ExposureRate, Count::DocsExposed);
