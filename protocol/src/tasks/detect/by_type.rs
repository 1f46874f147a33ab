//! Each document's misses, type by type. A tally keeps only their totals, which no paired test can use.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cleanup::{self, is_gold};
use super::ranges::Ranges;
use super::{Detection, misses};
use crate::document::Document;
use crate::labels::TypeId;
use crate::text::Text;

/// By the type's name. Where gold has several labels of one type, each is there too, as `NUMBER:iban`.
pub type MissesByType = BTreeMap<String, TypeMisses>;

/// One type's values in the documents that have any. Every list has one number for each such document.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TypeMisses {
    /// Their places in the dataset.
    pub documents: Vec<u32>,
    pub values: Vec<u32>,
    /// By entry.
    pub missed: BTreeMap<String, Vec<u32>>,
}

/// A type, or one of gold's labels within it.
type Kind<'a> = (TypeId, Option<&'a str>);
/// For each kind in one document: its values, and how many of them each entry misses.
type OfDocument<'a> = BTreeMap<Kind<'a>, (u32, Vec<u32>)>;

impl<'a> Detection<'a> {
    /// For the types of the full view.
    pub fn misses_by_type(&self) -> MissesByType {
        let of_document = |(at, document)| self.misses_in(at, document);
        let counted: Vec<OfDocument> = self.documents.par_iter().enumerate().map(of_document).collect();

        let mut by_type: BTreeMap<Kind, (TypeMisses, Vec<Vec<u32>>)> = BTreeMap::new();
        for (at, of_document) in (0..).zip(counted) {
            for (kind, (values, missed)) in of_document {
                let (own, by_entry) = by_type.entry(kind).or_default();
                own.documents.push(at);
                own.values.push(values);
                by_entry.resize(missed.len(), Vec::new());
                by_entry.iter_mut().zip(missed).for_each(|(all, missed)| all.push(missed));
            }
        }
        let mut labels: BTreeMap<TypeId, usize> = BTreeMap::new();
        for (kind, label) in by_type.keys() {
            *labels.entry(*kind).or_default() += usize::from(label.is_some());
        }
        by_type.retain(|(kind, label), _| label.is_none() || labels[kind] > 1);

        let named = |((kind, label), (own, by_entry)): (Kind, (TypeMisses, Vec<Vec<u32>>))| {
            let kind = self.types.name(kind);
            let names = self.entries.iter().map(|entry| entry.name.clone());
            let own = TypeMisses { missed: names.zip(by_entry).collect(), ..own };
            (label.map_or(kind.into(), |label| format!("{kind}:{label}")), own)
        };
        by_type.into_iter().map(named).collect()
    }

    fn misses_in(&self, at: usize, document: &'a Document) -> OfDocument<'a> {
        let text = Text::new(&document.text);
        let mask_of = |entry| Ranges::of(&self.predictions(entry, at, &text).unwrap_or_default());
        let masks: Vec<Ranges> = (0..self.entries.len()).map(mask_of).collect();

        let mut counted = OfDocument::new();
        let mut count = |kind: Kind<'a>, start, end| {
            if self.in_full_view(kind.0) {
                let (values, missed) = counted.entry(kind).or_insert_with(|| (0, vec![0; masks.len()]));
                *values += 1;
                for (missed, mask) in missed.iter_mut().zip(&masks) {
                    let is_missed = !mask.touches(start, end)
                        || misses::is_missed(&text, start, end, mask, &document.lang);
                    *missed += u32::from(is_missed);
                }
            }
        };
        for (_, spans) in self.annotations_of(document) {
            let spans = spans.iter().filter(|span| is_gold(span));
            for value in cleanup::with_untyped(&text, spans.clone(), &self.gold_labels, |_, _| {}) {
                count((value.kind, None), value.start, value.end);
            }
            for span in spans {
                let placed = self.gold_labels.get(&span.label).zip(text.trim(span.start, span.end));
                if let Some((mapped, (start, end))) = placed {
                    count((mapped.kind, Some(&span.label)), start, end);
                }
            }
        }
        counted
    }
}
