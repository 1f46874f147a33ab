//! Masking recall and entity recall, where gold marks mentions DIRECT or QUASI.
//! [`super::tab`] counts them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::is_default;
use crate::measures::MeasureId::{self, *};

/// The measures of mentions, and those of entities: for direct, quasi and both.
pub const MENTION_RECALLS: [MeasureId; 3] = [MaskingRecallDirect, MaskingRecallQuasi, MaskingRecallBoth];
pub const ENTITY_RECALLS: [MeasureId; 3] = [EntityRecallDirect, EntityRecallQuasi, EntityRecallBoth];

/// The counts behind TAB's measures, against one annotator.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MaskingCounts {
    /// For direct, quasi and both, a pair: the mentions that are masked, and all of them.
    pub mentions: [[u64; 2]; 3],
    /// For direct, quasi and both, a pair: the entities that are masked, and all of them.
    pub entities: [[u64; 2]; 3],
    /// The mentions' words that are masked or are fillers, and then all their words.
    #[serde(default, skip_serializing_if = "is_default")]
    pub value_words: [u64; 2],
    /// The masked words that lie in a mention, and then all masked words.
    #[serde(default, skip_serializing_if = "is_default")]
    pub masked_words: [u64; 2],
}

impl MaskingCounts {
    pub fn add(&mut self, other: &Self) {
        crate::sums::add(self.mentions.as_flattened_mut(), other.mentions.as_flattened());
        crate::sums::add(self.entities.as_flattened_mut(), other.entities.as_flattened());
        crate::sums::add(&mut self.value_words, &other.value_words);
        crate::sums::add(&mut self.masked_words, &other.masked_words);
    }
}

/// `masking_recall_direct`, `entity_recall_both` and so on, each a mean over annotators.
pub fn recalls<'a>(
    by_annotator: impl Iterator<Item = &'a MaskingCounts> + Clone,
) -> BTreeMap<String, Option<f64>> {
    let mut recalls = BTreeMap::new();
    for (at, (of_mentions, of_entities)) in MENTION_RECALLS.into_iter().zip(ENTITY_RECALLS).enumerate() {
        let mean = |pick: fn(&MaskingCounts) -> &[[u64; 2]; 3]| {
            let pairs = by_annotator.clone().map(|counts| pick(counts)[at]).filter(|pair| pair[1] > 0);
            crate::sums::mean(pairs.map(|[masked, all]| masked as f64 / all as f64))
        };
        recalls.insert(of_mentions.name().into(), mean(|counts| &counts.mentions));
        recalls.insert(of_entities.name().into(), mean(|counts| &counts.entities));
    }
    recalls
}
