//! One document's gold, reduced to what a mask must cover and what it should spare. It is for trying many masks.

use super::Detection;
use super::annotated::Annotated;
use super::ranges::Ranges;
use crate::document::Document;
use crate::policy::Role;
use crate::text::{Text, word_chars};

/// A value that the policy hides, as one annotator marked it.
pub(crate) struct Target<'a> {
    pub start: u32,
    pub end: u32,
    pub kind: &'a str,
    pub is_identifier: bool,
    parts: Vec<(u32, u32)>,
}

impl Target<'_> {
    pub fn is_missed(&self, mask: &Ranges) -> bool {
        !self.parts.iter().all(|&(start, end)| mask.covers(start, end))
    }
}

pub(crate) struct Targets<'a> {
    pub document: &'a Document,
    pub text: Text<'a>,
    /// Those of every annotator, in order of their starts.
    pub values: Vec<Target<'a>>,
    /// All that they cover.
    pub to_hide: Ranges,
    /// For each annotator: all that is free to mask, and all that the policy keeps.
    gold: Vec<[Ranges; 2]>,
}

impl<'a> Targets<'a> {
    pub fn of(detection: &'a Detection, at: usize) -> Self {
        let document = &detection.documents[at];
        let golds = detection.every_annotated(document);
        let mut values = Vec::new();
        for own in &golds {
            let marked = own.gold.spans.iter().zip(&own.gold.markings);
            values.extend(marked.filter(|(_, marking)| marking.role == Role::Hide).map(
                |(span, &marking)| Target {
                    start: span.start,
                    end: span.end,
                    kind: detection.types.name(span.kind),
                    is_identifier: marking.is_identifier,
                    parts: own.parts_to_mask(span.start, span.end, marking),
                },
            ));
        }
        values.sort_by_key(|value| value.start);
        let ranges = |own: Annotated| [own.gold.any.clone(), Ranges::of(own.gold.with_role(Role::Keep))];
        Self {
            document,
            text: Text::new(&document.text),
            to_hide: Ranges::covering(values.iter().map(|value| (value.start, value.end))),
            values,
            gold: golds.into_iter().map(ranges).collect(),
        }
    }

    /// The letters in `start..end` that lie outside gold, and those of them that the policy keeps.
    pub fn letters_in(&self, start: u32, end: u32) -> [u32; 2] {
        let letters = |(start, end)| word_chars(self.text.slice(start, end));
        let mut all = [0; 2];
        for [free, kept] in &self.gold {
            let plain =
                |(start, end)| letters((start, end)) - free.within(start, end).map(letters).sum::<u32>();
            all[0] += plain((start, end));
            all[1] += kept.within(start, end).map(plain).sum::<u32>();
        }
        all
    }

    /// Whether any annotator lets some of `start..end` be masked.
    pub fn touches_gold(&self, start: u32, end: u32) -> bool {
        self.gold.iter().any(|[free, _]| free.touches(start, end))
    }
}
