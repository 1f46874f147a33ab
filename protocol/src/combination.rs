//! A combination: an entry whose mask is made from the masks of others, its members.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::align::SUBSTITUTED;
use crate::document::{Answer, Span};
use crate::labels::{OTHER, OUT_OF_SCOPE, TypeId, fold};
use crate::tasks::detect::Detection;
use crate::tasks::detect::cleanup::Typed;
use crate::tasks::detect::ranges::Ranges;
use crate::text::Text;

/// In [`Rule::ByType`], every type that is not listed, and the spans that have none.
pub const OTHER_TYPES: &str = "*";

/// Why a fitted entry has no rank on a benchmark, in words that follow "it".
pub const FITTED: &str = "was fitted to a dataset";

/// Dev documents from which patterns were learned. It is enough to draw them again, and holds no hash of one text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FittedSample {
    /// How many there were.
    pub documents: usize,
    /// The hash of their texts and gold together.
    pub hash: String,
    /// The study's `seed`.
    pub seed: u64,
    /// The study's `dev_share`.
    pub dev_share: f64,
    /// The most documents of each language.
    pub dev_n: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// What any member masks.
    Union,
    /// The characters that at least so many members mask.
    Votes(usize),
    /// For each type, the place of the one member whose spans count. Any member may give another type.
    ByType(BTreeMap<String, usize>),
}

impl Rule {
    /// Whether the member at this place has a say on the type.
    pub fn hears(&self, member: usize, kind: &str) -> bool {
        let Self::ByType(owners) = self else { return true };
        let listed = owners.iter().find(|(listed, _)| fold(listed) == fold(kind)).map(|(_, owner)| owner);
        listed.or(owners.get(OTHER_TYPES)).is_none_or(|&owner| owner == member)
    }

    /// The answer to the document at this place. `members` are places among the detection's entries.
    /// Each span's label is its type. It fails where any member does.
    pub fn answer(&self, detection: &Detection, members: &[usize], document: usize) -> Answer {
        let text = Text::new(&detection.documents[document].text);
        let found = members.iter().map(|&member| detection.predictions(member, document, &text));
        let found: Vec<Vec<Typed>> = match found.collect() {
            Ok(found) => found,
            Err(failure) => return Answer::failed(failure),
        };
        let given: Vec<&Answer> =
            members.iter().map(|&at| &detection.entries[at].answers[document]).collect();

        // The warning on replacements that might be reversed goes by this label.
        let substitutes =
            |answer: &&Answer| answer.aligned && answer.spans().iter().any(|span| span.label == SUBSTITUTED);
        let untyped = if given.iter().any(substitutes) { SUBSTITUTED } else { OTHER };
        let span = |(start, end, kind)| {
            Span::new(start, end, if kind == OUT_OF_SCOPE { untyped } else { detection.types.name(kind) })
        };
        let kept = match self {
            Self::Votes(votes) => agreed(&found, *votes),
            Self::Union | Self::ByType(_) => self.heard(&found, detection),
        };
        Answer {
            truncated: given.iter().any(|answer| answer.truncated),
            aligned: given.iter().any(|answer| answer.aligned),
            unplaced: given.iter().map(|answer| answer.unplaced).sum(),
            ..Answer::found(kept.into_iter().map(span).collect())
        }
    }

    fn heard(&self, found: &[Vec<Typed>], detection: &Detection) -> Vec<(u32, u32, TypeId)> {
        let mut kept = Vec::new();
        for (member, spans) in found.iter().enumerate() {
            let heard = spans.iter().filter(|span| self.hears(member, detection.types.name(span.kind)));
            kept.extend(heard.map(|span| (span.start, span.end, span.kind)));
        }
        kept.sort_unstable();
        kept.dedup();
        kept
    }
}

/// The stretches that so many members mask. Each has the type that most of its spans have.
fn agreed(found: &[Vec<Typed>], votes: usize) -> Vec<(u32, u32, TypeId)> {
    let mut steps: BTreeMap<u32, isize> = BTreeMap::new();
    for mask in found.iter().map(Ranges::of) {
        for (start, end) in mask.iter() {
            *steps.entry(start).or_default() += 1;
            *steps.entry(end).or_default() -= 1;
        }
    }
    let mut stretches = Vec::new();
    let mut masking = 0usize;
    let mut opened = None;
    for (at, step) in steps {
        masking = masking.saturating_add_signed(step);
        if masking >= votes {
            opened.get_or_insert(at);
        } else if let Some(start) = opened.take() {
            stretches.push((start, at));
        }
    }

    let mut kinds = vec![Vec::new(); stretches.len()];
    for span in found.iter().flatten().filter(|span| span.kind != OUT_OF_SCOPE) {
        let first = stretches.partition_point(|&(_, end)| end <= span.start);
        let last = stretches.partition_point(|&(start, _)| start < span.end);
        kinds[first..last].iter_mut().for_each(|kinds| kinds.push(span.kind));
    }
    stretches.into_iter().zip(kinds).map(|((start, end), kinds)| (start, end, commonest(&kinds))).collect()
}

/// A tie goes to the one that comes first.
fn commonest(kinds: &[TypeId]) -> TypeId {
    let mut counts: BTreeMap<TypeId, usize> = BTreeMap::new();
    kinds.iter().for_each(|&kind| *counts.entry(kind).or_default() += 1);
    kinds.iter().copied().min_by_key(|kind| std::cmp::Reverse(counts[kind])).unwrap_or(OUT_OF_SCOPE)
}
