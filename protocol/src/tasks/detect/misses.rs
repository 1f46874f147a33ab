//! The headline: which values a mask misses, and how many letters it takes with them.

use super::annotated::Annotated;
use super::counts::{Count, Counts, Matching};
use super::fillers::parts_to_mask;
use super::ranges::Ranges;
use crate::labels::TypeId;
use crate::text::{Text, word_chars};

/// Whether the mask leaves any of the value at `start..end` to be read, apart from its fillers.
pub fn is_missed(text: &Text, start: u32, end: u32, mask: &Ranges, lang: &str) -> bool {
    !mask.covers(start, end)
        && parts_to_mask(text, start, end, lang).into_iter().any(|(start, end)| !mask.covers(start, end))
}

/// The letters, digits and marks under a mask.
#[derive(Clone, Copy, Default)]
pub(super) struct MaskedLetters {
    all: u32,
    /// Those in any gold.
    marked: u32,
}

impl MaskedLetters {
    pub fn under(mask: &Ranges, Annotated { gold, .. }: &Annotated) -> Self {
        let letters = |(start, end): (u32, u32)| word_chars(gold.text.slice(start, end));
        let mut masked = Self::default();
        for (start, end) in mask.iter() {
            masked.all += letters((start, end));
            masked.marked += gold.any.within(start, end).map(letters).sum::<u32>();
        }
        masked
    }

    pub fn write(self, counts: &mut Counts) {
        counts[Count::MaskedWordChars as usize] = self.all;
        counts[Count::MaskedWordCharsMarked as usize] = self.marked;
        counts[Count::PlainCharsMasked as usize] = self.all - self.marked;
    }
}

/// One mask against one annotator's values.
#[derive(Default)]
pub(super) struct Misses {
    /// For each gold span.
    pub is_missed: Vec<bool>,
    letters: MaskedLetters,
}

impl Misses {
    pub fn set(&mut self, annotated: &Annotated, matching: &Matching) {
        let Annotated { gold, lang, .. } = annotated;
        self.is_missed.clear();
        for (span, fate) in gold.spans.iter().zip(&matching.fates) {
            let mask = &matching.mask;
            self.is_missed.push(!fate.touched || is_missed(&gold.text, span.start, span.end, mask, lang));
        }
        self.letters = MaskedLetters::under(&matching.mask, annotated);
    }

    /// Fills in the counts of values, and those of over-masking, which are in letters.
    pub fn write(&self, annotated: &Annotated, in_view: impl Fn(TypeId) -> bool, counts: &mut Counts) {
        let mut add = |count: Count, is_one: bool| counts[count as usize] += u32::from(is_one);
        let values = annotated.gold.spans.iter().zip(&self.is_missed).zip(&annotated.is_name);
        let mut has_values = false;
        let mut has_miss = false;
        for ((_, &is_missed), &is_name) in values.filter(|((span, _), _)| in_view(span.kind)) {
            has_values = true;
            has_miss |= is_missed;
            add(Count::Values, true);
            add(Count::Missed, is_missed);
            add(Count::Names, is_name);
            add(Count::NamesMissed, is_name && is_missed);
        }
        add(Count::DocsWithValues, has_values);
        add(Count::DocsMissed, has_miss);
        counts[Count::PlainChars as usize] = annotated.plain_letters;
        self.letters.write(counts);
    }
}
