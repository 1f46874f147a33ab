//! Counts each entry's masks on planted values, on decoys, and on the unlabelled text around them.

use std::collections::BTreeMap;

use super::ranges::Ranges;
use super::{Annotated, Detection};
use crate::document::Document;
use crate::missed::Missed;
use crate::policy::Role;
use crate::probe::{DecoyCounts, DecoyKind, ProbeCell, ProbeCounts, Variation};
use crate::text::word_chars;

/// By type and variation: the invented text around one missed value. It enters no scores.
pub type Examples = BTreeMap<(String, Variation), String>;

#[derive(Clone, Default)]
struct Probing {
    cells: BTreeMap<(String, Variation), Missed>,
    decoys: BTreeMap<DecoyKind, [u64; 2]>,
    own_letters: [u64; 2],
    examples: Examples,
}

impl Detection<'_> {
    /// One for each entry, or none if nothing is planted. A failed document masks nothing.
    pub fn probe(&self) -> Vec<(ProbeCounts, Examples)> {
        let mut all = Vec::new();
        for (at, document) in self.documents.iter().enumerate().filter(|(_, own)| own.is_planted()) {
            all.resize(self.entries.len(), Probing::default());
            let annotated = self.annotated_by(document, "", &document.spans);
            for (entry, own) in all.iter_mut().enumerate() {
                let mask = Ranges::of(&self.predictions(entry, at, &annotated.gold.text).unwrap_or_default());
                own.add_values(self, document, &annotated, &mask);
                own.add_the_rest(document, &annotated, &mask);
            }
        }
        all.into_iter().map(Probing::finish).collect()
    }
}

impl Probing {
    fn add_values(
        &mut self,
        detection: &Detection,
        document: &Document,
        annotated: &Annotated,
        mask: &Ranges,
    ) {
        let gold = &annotated.gold;
        for (span, &marking) in
            gold.spans.iter().zip(&gold.markings).filter(|(_, own)| own.role == Role::Hide)
        {
            let planting = document.planted.iter().find(|own| own.start <= span.start && span.end <= own.end);
            let Some((planting, class)) = planting.zip(detection.class_of(marking)) else { continue };
            let parts = annotated.parts_to_mask(span.start, span.end, marking);
            let is_missed = !parts.into_iter().all(|(start, end)| mask.covers(start, end));
            let key = (class.narrowest_type(), planting.variation);
            if is_missed {
                let example = || gold.text.slice(planting.start, planting.end).into();
                self.examples.entry(key.clone()).or_insert_with(example);
            }
            let counts = self.cells.entry(key).or_default();
            *counts = counts.plus(Missed { missed: is_missed.into(), values: 1 });
        }
    }

    fn add_the_rest(&mut self, document: &Document, Annotated { gold, .. }: &Annotated, mask: &Ranges) {
        let letters = |(start, end): (u32, u32)| u64::from(word_chars(gold.text.slice(start, end)));
        let masked = |(start, end): (u32, u32)| mask.within(start, end).map(letters).sum::<u64>();
        for decoy in document.planted.iter().flat_map(|own| &own.decoy) {
            crate::sums::add(
                self.decoys.entry(decoy.kind).or_default(),
                &[true, masked((decoy.start, decoy.end)) > 0],
            );
        }
        // The other variations repeat the same text.
        if document.planted.iter().all(|own| own.variation == Variation::Plain) {
            for range in gold.unlabelled.iter() {
                crate::sums::add(&mut self.own_letters, &[letters(range), masked(range)]);
            }
        }
    }

    fn finish(
        Self { cells, decoys, own_letters: [own_letters, own_letters_masked], examples }: Self,
    ) -> (ProbeCounts, Examples) {
        let cells =
            cells.into_iter().map(|((kind, variation), counts)| ProbeCell { kind, variation, counts });
        let decoys = decoys.into_iter().map(|(kind, [values, masked])| DecoyCounts { kind, values, masked });
        (
            ProbeCounts { cells: cells.collect(), decoys: decoys.collect(), own_letters, own_letters_masked },
            examples,
        )
    }
}
