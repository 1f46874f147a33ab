//! Encoding text as vectors. It serves the similarity measures, and nothing is scored on it.

use super::{Counted, Rules, unchanged};
use crate::Protocol;

pub(super) fn rules(_: Protocol) -> Rules {
    Rules {
        input: unchanged,
        may_hint_language: false,
        may_chunk: false,
        has_draws: false,
        also_enters: None,
        counted: Counted::Figures,
        is_judged: false,
        needs_many_languages: false,
        compared: &[],
        shown: &[],
        ranking: None,
        objective: None,
    }
}
