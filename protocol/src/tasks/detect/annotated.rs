//! One annotator's gold on one document, prepared once for all entries.

use super::counts::PreparedGold;
use super::ranges::Ranges;
use crate::document::{Document, Mention};
use crate::labels::TypeId;
use crate::text::word_chars;

pub struct Annotated<'a> {
    /// Empty where the data names none.
    pub annotator: &'a str,
    pub lang: &'a str,
    pub gold: PreparedGold<'a>,
    /// This annotator's DIRECT and QUASI mentions.
    pub(super) mentions: Vec<&'a Mention>,
    /// For each gold span, whether it is a PERSON or is marked DIRECT.
    pub(super) is_name: Vec<bool>,
    /// The letters, digits and marks outside all gold.
    pub(crate) plain_letters: u32,
}

impl<'a> Annotated<'a> {
    /// Whether the gold span at this place counts among the names.
    pub fn is_name(&self, span: usize) -> bool {
        self.is_name[span]
    }

    /// All that a mask must cover for the gold span at this place not to be missed.
    pub(crate) fn parts_to_mask(&self, span: usize) -> Vec<(u32, u32)> {
        let span = &self.gold.spans[span];
        super::fillers::parts_to_mask(&self.gold.text, span.start, span.end, self.lang)
    }

    /// The letters, digits and marks in `start..end` that lie outside all gold.
    pub(crate) fn plain_letters_in(&self, start: u32, end: u32) -> u32 {
        let letters = |(start, end)| word_chars(self.gold.text.slice(start, end));
        letters((start, end)) - self.gold.any.within(start, end).map(letters).sum::<u32>()
    }

    pub(super) fn new(
        document: &'a Document,
        annotator: &'a str,
        gold: PreparedGold<'a>,
        person: TypeId,
    ) -> Self {
        let mentions: Vec<&Mention> =
            document.mentions.iter().filter(|mention| mention.annotator == annotator).collect();
        let direct = mentions.iter().filter(|mention| mention.direct);
        let direct = Ranges::covering(direct.map(|mention| (mention.start, mention.end)));
        let is_name =
            gold.spans.iter().map(|span| span.kind == person || direct.touches(span.start, span.end));
        let marked: u32 = gold.any.iter().map(|(start, end)| word_chars(gold.text.slice(start, end))).sum();
        Self {
            annotator,
            lang: &document.lang,
            is_name: is_name.collect(),
            plain_letters: word_chars(&document.text) - marked,
            gold,
            mentions,
        }
    }
}
