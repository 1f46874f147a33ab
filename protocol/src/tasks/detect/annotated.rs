//! One annotator's gold on one document, prepared once for all entries.

use super::classing::{Classer, Marking, Piece};
use super::cleanup::Typed;
use super::counts::PreparedGold;
use super::ranges::Ranges;
use super::{fillers, years};
use crate::document::{Document, Mention, Span};
use crate::labels::TypeId;
use crate::policy::Role;
use crate::text::{Text, word_chars};

pub struct Annotated<'a> {
    /// Empty where the data names none.
    pub annotator: &'a str,
    pub lang: &'a str,
    pub gold: PreparedGold<'a>,
    /// This annotator's DIRECT and QUASI mentions.
    pub(super) mentions: Vec<&'a Mention>,
    /// For each gold span, whether it is a PERSON or is marked DIRECT.
    pub(super) is_name: Vec<bool>,
    pub(super) pieces: Vec<Piece>,
    /// All that the gold covers which the policy keeps.
    kept: Ranges,
    pub(super) spares_years: bool,
    /// The letters, digits and marks outside all gold that is free to mask.
    pub(crate) plain_letters: u32,
    /// Those of them that the policy keeps.
    pub(crate) kept_letters: u32,
}

impl<'a> Annotated<'a> {
    /// Whether the gold span at this place counts among the names.
    pub fn is_name(&self, span: usize) -> bool {
        self.is_name[span]
    }

    /// Each gold span that has a class, and then each piece, with its start and its end.
    pub(crate) fn classed(&self) -> impl Iterator<Item = (u32, u32, Marking)> {
        let spans = self
            .gold
            .spans
            .iter()
            .zip(&self.gold.markings)
            .map(|(span, &marking)| (span.start, span.end, marking));
        let pieces = self.pieces.iter().map(|piece| (piece.start, piece.end, piece.marking));
        spans.chain(pieces).filter(|(.., marking)| marking.class.is_some())
    }

    /// All that a mask must cover for the value at `start..end` not to be missed under the policy.
    pub(crate) fn parts_to_mask(&self, start: u32, end: u32, marking: Marking) -> Vec<(u32, u32)> {
        let parts = if self.spares_years && marking.is_date {
            years::parts_beside_years
        } else {
            fillers::parts_to_mask
        };
        parts(&self.gold.text, start, end, self.lang)
    }

    /// Those of [`Self::plain_letters_in`] that the policy keeps.
    pub(crate) fn kept_letters_in(&self, start: u32, end: u32) -> u32 {
        self.kept.within(start, end).map(|(start, end)| self.plain_letters_in(start, end)).sum()
    }

    /// The letters, digits and marks in `start..end` that lie outside all gold.
    pub(crate) fn plain_letters_in(&self, start: u32, end: u32) -> u32 {
        let letters = |(start, end)| word_chars(self.gold.text.slice(start, end));
        letters((start, end)) - self.gold.any.within(start, end).map(letters).sum::<u32>()
    }

    /// `spans` are the `stored` ones after clean-up.
    pub(super) fn new(
        document: &'a Document,
        annotator: &'a str,
        (text, stored, spans): (Text<'a>, &[Span], Vec<Typed>),
        classer: &Classer,
        person: TypeId,
    ) -> Self {
        let mentions: Vec<&Mention> =
            document.mentions.iter().filter(|mention| mention.annotator == annotator).collect();
        let direct = mentions.iter().filter(|mention| mention.direct);
        let direct = Ranges::covering(direct.map(|mention| (mention.start, mention.end)));
        let (markings, pieces) = classer.mark(&text, &document.lang, stored, &spans, &direct);
        let gold = PreparedGold::new(text, spans, markings, &document.planted);
        let is_name =
            gold.spans.iter().map(|span| span.kind == person || direct.touches(span.start, span.end));
        let marked: u32 = gold.any.iter().map(|(start, end)| word_chars(gold.text.slice(start, end))).sum();
        let annotated = Self {
            annotator,
            lang: &document.lang,
            is_name: is_name.collect(),
            plain_letters: word_chars(&document.text) - marked,
            kept: Ranges::of(gold.with_role(Role::Keep)),
            kept_letters: 0,
            spares_years: classer.policy.spare_years,
            gold,
            pieces,
            mentions,
        };
        Self { kept_letters: annotated.kept_letters_in(0, annotated.gold.text.len()), ..annotated }
    }
}
