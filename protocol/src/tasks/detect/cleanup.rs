//! The clean-up that gold and every tool's spans go through alike.

use crate::document::{Answer, Span};
use crate::failures::Failure;
use crate::labels::{LabelMap, Lookup, Mapped, NO_MASK, OUT_OF_SCOPE, TypeId, Types};
use crate::text::Text;

/// A span after clean-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Typed {
    pub start: u32,
    pub end: u32,
    pub kind: TypeId,
    name_part: bool,
}

pub fn passes(span: &Span, threshold: Option<f64>) -> bool {
    span.score.zip(threshold).is_none_or(|(score, threshold)| score >= threshold)
}

pub fn in_bounds(text: &Text, spans: &[Span]) -> bool {
    spans.iter().all(|span| span.start <= span.end && span.end <= text.len())
}

/// The spans of an answer that pass the threshold, or why it has none.
pub(crate) fn counted<'a>(
    answer: &'a Answer,
    text: &Text,
    threshold: Option<f64>,
) -> Result<impl Iterator<Item = &'a Span> + use<'a>, Failure> {
    match answer.failure {
        Some(kind) => Err(kind),
        None if !in_bounds(text, answer.spans()) => Err(Failure::BadSpan),
        None => Ok(answer.spans().iter().filter(move |span| passes(span, threshold))),
    }
}

/// What an annotator says needs no masking is ordinary text.
pub(super) fn is_gold(span: &Span) -> bool {
    span.label != NO_MASK
}

/// Gold, in order of start. What is out of scope stays, under [`OUT_OF_SCOPE`].
pub fn gold(text: &Text, spans: &[Span], labels: &Lookup) -> Vec<Typed> {
    with_untyped(text, spans, labels, |_, _| {})
}

/// Spans in order of start. One whose label gives no type stays, under [`OUT_OF_SCOPE`], and `untyped`
/// hears of it.
pub(super) fn with_untyped<'a>(
    text: &Text,
    spans: impl IntoIterator<Item = &'a Span>,
    labels: &Lookup,
    untyped: impl FnMut(&'a Span, Option<Mapped>),
) -> Vec<Typed> {
    tidy(text, mapped(text, spans, labels, untyped))
}

fn mapped<'a>(
    text: &Text,
    spans: impl IntoIterator<Item = &'a Span>,
    labels: &Lookup,
    mut untyped: impl FnMut(&'a Span, Option<Mapped>),
) -> impl Iterator<Item = (u32, u32, Mapped)> {
    spans.into_iter().map(move |span| {
        let known = labels.get(&span.label);
        let mapped = known.unwrap_or(Mapped { kind: OUT_OF_SCOPE, name_part: false });
        if mapped.kind == OUT_OF_SCOPE && text.trim(span.start, span.end).is_some() {
            untyped(span, known);
        }
        (span.start, span.end, mapped)
    })
}

/// Takes out the spans under these labels, in any spelling.
pub fn ignore_labels(answers: &mut [Answer], labels: &[String]) {
    let ignored = LabelMap::identity(labels.iter().map(String::as_str));
    for spans in answers.iter_mut().filter_map(|answer| answer.spans.as_mut()) {
        spans.retain(|span| ignored.get(&span.label).is_none());
    }
}

pub fn tidy(text: &Text, spans: impl IntoIterator<Item = (u32, u32, Mapped)>) -> Vec<Typed> {
    let trimmed = spans.into_iter().filter_map(|(start, end, Mapped { kind, name_part })| {
        text.trim(start, end).map(|(start, end)| Typed { start, end, kind, name_part })
    });
    let mut spans: Vec<Typed> = trimmed.collect();
    if spans.len() < 2 {
        return spans;
    }
    spans.sort_unstable_by_key(|span| (span.kind, span.start));
    spans.dedup_by(|next, last| {
        let unite = next.kind == last.kind && next.start < last.end;
        if unite {
            last.end = last.end.max(next.end);
            last.name_part &= next.name_part;
        }
        unite
    });
    spans.dedup_by(|next, last| {
        let join = next.name_part
            && last.name_part
            && text.slice(last.end, next.start).chars().all(char::is_whitespace);
        if join {
            last.end = next.end;
        }
        join
    });
    spans.sort_unstable();
    spans
}

/// The text with `<TYPE>` in place of each span. Where spans overlap, the first names the mask.
pub fn masked_text<'a>(text: &Text, spans: impl IntoIterator<Item = &'a Typed>, types: &Types) -> String {
    let mut masked = String::new();
    let mut at = 0;
    for span in spans {
        if span.start >= at {
            masked.extend([text.slice(at, span.start), "<", types.name(span.kind), ">"]);
        }
        at = at.max(span.end);
    }
    masked + text.slice(at, text.len())
}
