//! Encoding text as vectors. It serves the similarity measures, and nothing is scored on it.

use super::rules::{Counted, Rules, unchanged};

pub(super) const RULES: Rules = Rules {
    input: unchanged,
    may_hint_language: false,
    may_chunk: false,
    has_draws: false,
    also_enters: None,
    counted: Counted::Figures,
    is_judged: false,
    needs_many_languages: false,
    objective: None,
};
