//! Text without gold: what each entry finds, and how far entries agree. Nothing is ranked.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::failures::Failure;
use crate::tasks::detect::Detection;
use crate::tasks::detect::cleanup::Typed;
use crate::tasks::detect::ranges::Ranges;
use crate::text::Text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Findings {
    pub documents: u64,
    pub entries: BTreeMap<String, Finds>,
    /// How far each two entries mask the same text.
    pub agreement: Vec<Agreement>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finds {
    /// The spans that it found.
    pub by_type: BTreeMap<String, u64>,
    /// The documents in which it found anything.
    pub documents_flagged: u64,
    /// The documents on which it failed, by the kind of failure.
    pub failures: BTreeMap<Failure, u64>,
}

/// Over the documents that both entries answered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Agreement {
    pub a: String,
    pub b: String,
    pub chars_masked_by_both: u64,
    pub chars_masked_by_either: u64,
    /// Spans of `a` that `b` does not touch.
    pub only_a: u64,
    /// Spans of `b` that `a` does not touch.
    pub only_b: u64,
}

impl Agreement {
    pub fn share(&self) -> Option<f64> {
        (self.chars_masked_by_either > 0)
            .then(|| self.chars_masked_by_both as f64 / self.chars_masked_by_either as f64)
    }
}

pub fn findings(detection: &Detection) -> Findings {
    let entries = &detection.entries;
    let pairs: Vec<_> =
        (0..entries.len()).flat_map(|a| (a + 1..entries.len()).map(move |b| (a, b))).collect();
    let blank = |&(a, b): &(usize, usize)| Agreement {
        a: entries[a].name.clone(),
        b: entries[b].name.clone(),
        ..Agreement::default()
    };
    let mut agreement: Vec<_> = pairs.iter().map(blank).collect();
    let mut finds = vec![Finds::default(); entries.len()];
    for (at, document) in detection.documents.iter().enumerate() {
        let text = Text::new(&document.text);
        let found: Vec<_> = (0..entries.len()).map(|entry| detection.predictions(entry, at, &text)).collect();
        for (finds, found) in finds.iter_mut().zip(&found) {
            match found {
                Err(kind) => *finds.failures.entry(*kind).or_default() += 1,
                Ok(spans) => {
                    finds.documents_flagged += u64::from(!spans.is_empty());
                    spans.iter().for_each(|s| {
                        *finds.by_type.entry(detection.types.name(s.kind).into()).or_default() += 1
                    });
                }
            }
        }
        for (pair, &(a, b)) in agreement.iter_mut().zip(&pairs) {
            let (Ok(a), Ok(b)) = (&found[a], &found[b]) else { continue };
            let mask_a = Ranges::of(a);
            let mask_b = Ranges::of(b);
            let alone = |spans: &[Typed], other: &Ranges| {
                spans.iter().filter(|s| !other.touches(s.start, s.end)).count() as u64
            };
            let both = mask_a.shared(&mask_b);
            pair.chars_masked_by_both += u64::from(both);
            pair.chars_masked_by_either += u64::from(mask_a.size() + mask_b.size() - both);
            pair.only_a += alone(a, &mask_b);
            pair.only_b += alone(b, &mask_a);
        }
    }
    let entries = entries.iter().map(|entry| entry.name.clone()).zip(finds).collect();
    Findings { documents: detection.documents.len() as u64, entries, agreement }
}
