//! Rewriting: a tool returns a new text, which is scored on what it gives away and what it keeps.

pub mod correlation;
pub mod facts;
pub mod leakage;
pub mod names;
pub mod places;
pub mod sentences;
pub mod similarity;
pub mod statements;
mod subsequence;

use super::rules::{Counted, Rules, unchanged};
use super::task::Task;
use crate::measures::MeasureId::{self, *};

pub(super) const RULES: Rules = Rules {
    input: unchanged,
    may_hint_language: true,
    may_chunk: false,
    has_draws: true,
    // A detector's masked text is a rewrite.
    also_enters: Some(Task::Detect),
    counted: Counted::Figures,
    is_judged: true,
    needs_many_languages: false,
    objective: None,
};

/// The judged measures of what a rewrite gives away, the best evidence first.
pub const LEAKAGE: [MeasureId; 3] = [WeightedLeakageRate, LeakageScore, LeakageScore5];

/// What a rewrite keeps, likewise. Without a judge, likeness stands in.
pub const KEPT: [MeasureId; 3] = [UtilityScore, Cosine, RougeL];

/// Each measure of a repaired rewrite, with the same measure of the first rewrite.
pub const BEFORE_REPAIR: [(MeasureId, MeasureId); 5] = [
    (LeakageMass, LeakageMassBeforeRepair),
    (WeightedLeakageRate, WeightedLeakageRateBeforeRepair),
    (AnyHighLeaked, AnyHighLeakedBeforeRepair),
    (UtilityScore, UtilityScoreBeforeRepair),
    (NeedsHumanReview, NeedsHumanReviewBeforeRepair),
];
