//! The measures of the Text Anonymization Benchmark (Pilán et al., 2022):
//! pooled over annotators, and with fillers forgiven.

use std::collections::BTreeMap;

use super::annotated::Annotated;
use super::fillers;
use super::masking::{ENTITY_RECALLS, MENTION_RECALLS, MaskingCounts};
use super::misses::is_missed;
use super::ranges::Ranges;
use crate::measures::MeasureId::{self, *};
use crate::sums::add;
use crate::text::placed_words;

/// Those that TAB's paper reports, in its order.
pub const MEASURES: [MeasureId; 5] =
    [EntityRecallDirect, EntityRecallQuasi, EntityRecallBoth, TokenRecall, TokenPrecision];

pub(super) fn count(annotated: &Annotated, mask: &Ranges, counts: &mut MaskingCounts) {
    const BOTH: usize = 2;
    let Annotated { gold, lang, mentions, .. } = annotated;
    let text = &gold.text;
    // As in TAB, an entity is direct if its first mention is.
    let mut entities: BTreeMap<&str, (usize, bool)> = BTreeMap::new();
    for mention in mentions {
        let is_hidden = !is_missed(text, mention.start, mention.end, mask, lang);
        let class = usize::from(!mention.direct);
        for class in [class, BOTH] {
            add(&mut counts.mentions[class], &[is_hidden, true]);
        }
        let (_, all_are_hidden) = entities.entry(&mention.entity).or_insert((class, true));
        *all_are_hidden &= is_hidden;
        for (word, is_forgiven) in fillers::words_of(text, mention.start, mention.end, lang) {
            add(&mut counts.value_words, &[is_forgiven || mask.covers(word.start, word.end), true]);
        }
    }
    for (class, is_hidden) in entities.into_values() {
        for class in [class, BOTH] {
            add(&mut counts.entities[class], &[is_hidden, true]);
        }
    }

    let marked = Ranges::covering(mentions.iter().map(|mention| (mention.start, mention.end)));
    for word in mask.iter().flat_map(|(start, end)| placed_words(text, start, end)) {
        add(&mut counts.masked_words, &[marked.covers(word.start, word.end), true]);
    }
}

/// By the measure's name.
pub(crate) fn measures<'a>(
    by_annotator: impl Iterator<Item = &'a MaskingCounts>,
) -> BTreeMap<String, Option<f64>> {
    let mut pooled = MaskingCounts::default();
    by_annotator.for_each(|counts| pooled.add(counts));
    let of_mentions = MENTION_RECALLS.into_iter().zip(pooled.mentions);
    let of_entities = ENTITY_RECALLS.into_iter().zip(pooled.entities);
    let of_words = [(TokenRecall, pooled.value_words), (TokenPrecision, pooled.masked_words)];
    let share = |(measure, [part, all]): (MeasureId, [u64; 2])| {
        (measure.name().to_owned(), (all > 0).then(|| part as f64 / all as f64))
    };
    of_mentions.chain(of_entities).chain(of_words).map(share).collect()
}
