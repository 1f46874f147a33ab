//! One mask against one annotator's gold, as the protocol counts it.

use super::annotated::Annotated;
use super::cleanup::Typed;
use super::counts::{ALL_WIDTH, AllCounts, Count, Matching, WIDTH};
use super::misses::{MaskedLetters, Misses};
use super::ranges::Ranges;
use crate::Protocol;
use crate::failures::Failure;
use crate::labels::TypeId;

/// One value is reused from document to document, to spare allocation.
pub struct Scorer {
    protocol: Protocol,
    pub matching: Matching,
    misses: Misses,
}

impl Scorer {
    pub fn new(protocol: Protocol) -> Self {
        Self { protocol, matching: Matching::default(), misses: Misses::default() }
    }

    /// A document is counted once for each annotator, but it is one document: only the turn that
    /// `is_first` adds to `docs` and `failed_docs`.
    pub fn set(&mut self, annotated: &Annotated, found: Result<Vec<Typed>, Failure>, is_first: bool) {
        self.matching.set_answer(&annotated.gold, found);
        if !is_first {
            self.matching.base[Count::Docs as usize] = 0;
            self.matching.base[Count::FailedDocs as usize] = 0;
        }
        match self.protocol {
            Protocol::V1 => {}
            Protocol::V2 => self.misses.set(annotated, &self.matching),
        }
    }

    /// Whether the gold span at this place is missed. Protocol 1 forgives no filler.
    pub fn is_missed(&self, span: usize) -> bool {
        match self.protocol {
            Protocol::V1 => self.matching.fates[span].visible_word_chars > 0,
            Protocol::V2 => self.misses.is_missed[span],
        }
    }

    /// `is_marked` says of each type whether the dataset marks it.
    pub(super) fn counts(
        &mut self,
        annotated: &Annotated,
        in_view: impl Fn(TypeId) -> bool,
        is_marked: &[bool],
    ) -> AllCounts {
        let mut counts = [0; ALL_WIDTH];
        counts[..WIDTH].copy_from_slice(self.matching.counts(&annotated.gold, &in_view, is_marked));
        match self.protocol {
            Protocol::V1 => {}
            Protocol::V2 => self.misses.write(annotated, in_view, &mut counts),
        }
        counts
    }

    /// The counts of a type that is neither in the gold nor among the predictions.
    pub(super) fn counts_of_absent_type(&self, annotated: &Annotated) -> AllCounts {
        let mut counts = [0; ALL_WIDTH];
        counts[..WIDTH].copy_from_slice(&self.matching.base);
        match self.protocol {
            Protocol::V1 => {}
            Protocol::V2 => {
                counts[Count::PlainChars as usize] = annotated.plain_letters;
                counts[Count::PlainCharsMasked as usize] = 0;
                counts[Count::CleanDocsFlagged as usize] = 0;
            }
        }
        counts
    }

    /// Any span can hide a value of the type, but only the type's own spans are charged to it.
    /// Protocol 1 charges each type with the whole mask, and its published scores must stand.
    pub(super) fn counts_of_type(
        &mut self,
        annotated: &Annotated,
        only: TypeId,
        is_marked: &[bool],
    ) -> AllCounts {
        let mut counts = self.counts(annotated, |kind| kind == only, is_marked);
        match self.protocol {
            Protocol::V1 => {}
            Protocol::V2 => {
                let mask = Ranges::of(self.matching.predictions.iter().filter(|span| span.kind == only));
                MaskedLetters::under(&mask, annotated).write(&mut counts);
                counts[Count::CleanDocsFlagged as usize] &= u32::from(mask.size() > 0);
            }
        }
        counts
    }
}
