//! A record's spans as gold: checked against its text, and sorted out by annotator.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use leakmeter_protocol::document::{Mention, Span};
use leakmeter_protocol::labels::NO_MASK;
use leakmeter_protocol::text::Text;

use super::formats::{Identifier, Offsets, RawMention, RawRecord, RawSpan, ReadingNotes, SpanText};
use super::offsets::{self, Misfit};
use super::plant::ID_PREFIX;

pub struct Gold {
    /// The first annotator's.
    pub spans: Vec<Span>,
    pub mentions: Vec<Mention>,
    /// Empty where the record names no annotator.
    pub by_annotator: BTreeMap<String, Vec<Span>>,
}

pub fn label(span: &RawSpan) -> &str {
    if span.mention.as_ref().is_some_and(|mention| mention.identifier == Some(Identifier::NoMask)) {
        NO_MASK
    } else {
        &span.label
    }
}

/// What becomes of a span that does not fit its text.
#[derive(Clone, Copy)]
pub struct Misfits {
    pub policy: Option<SpanText>,
    /// Users cannot mend a catalogue's file.
    pub drops_outside: bool,
}

pub fn gold(
    record: &RawRecord,
    indexed: &Text,
    way: Offsets,
    Misfits { policy, drops_outside }: Misfits,
    notes: &mut ReadingNotes,
) -> Result<Gold> {
    let place = &record.place;
    let stored = record.spans.as_deref().unwrap_or_default();
    ensure!(
        record.planted.iter().all(|own| own.start <= own.end && own.end <= indexed.len()),
        "{place}: the text is shorter than when its values were planted. Plant them again"
    );
    // Without that field, invented values would pass for real gold, and the text around them for ordinary text.
    let has_its_id = record
        .id
        .as_deref()
        .and_then(|id| id.strip_prefix(ID_PREFIX))
        .is_some_and(|rest| rest.parse::<u32>().is_ok());
    ensure!(
        !(has_its_id && record.planted.is_empty() && !stored.is_empty()),
        "{place}: the record has an id from `leakmeter data plant`, but lacks the field `leakmeter`, which says what is \
         planted. Keep that field or, if this is real gold, give it other ids"
    );
    let mut spans = Vec::with_capacity(stored.len());
    let mut mentions = Vec::new();
    let annotators = || stored.iter().filter_map(|span| Some(&span.mention.as_ref()?.annotator));
    let first_annotator = annotators().min();
    let mut by_annotator = BTreeMap::new();
    if annotators().any(|name| !name.is_empty()) {
        by_annotator.extend(annotators().map(|name| (name.clone(), Vec::new())));
    }
    for (span, ((start, end), misfit)) in stored.iter().zip(offsets::convert(indexed, stored, way)) {
        match (misfit, policy) {
            (Some(_), Some(SpanText::Drop)) => {
                notes.problem("spans differ from the text at their offsets, and were dropped", place);
                continue;
            }
            (Some(Misfit::Outside), _) if drops_outside => {
                notes.problem("spans run past the end of their text, and were dropped", place);
                continue;
            }
            (Some(Misfit::Outside), _) => bail!(
                "{place}: the span {}..{} is reversed or runs past the end of its text, which has {} \
                 code points. Offsets count code points from 0, with the end excluded. Mend the span \
                 or, if the file counts otherwise, pass --offsets",
                span.start,
                span.end,
                indexed.len()
            ),
            (Some(Misfit::OtherText), _) => {
                notes.problem("spans differ from the text at their offsets; the offsets were kept", place)
            }
            _ if indexed.trim(start, end).is_none() => {
                notes.problem("spans are empty or only white space, and are not scored", place)
            }
            _ => {}
        }
        if let Some(RawMention {
            annotator,
            entity,
            identifier: Some(kind @ (Identifier::Direct | Identifier::Quasi)),
        }) = span.mention.as_deref()
        {
            mentions.push(Mention {
                start,
                end,
                annotator: annotator.clone(),
                entity: entity.clone().unwrap_or_else(|| format!("{}-{}", span.start, span.end)),
                direct: *kind == Identifier::Direct,
            });
        }
        // A span that names no annotator is everyone's.
        let is_by = |annotator: Option<&String>| {
            span.mention.as_ref().is_none_or(|mention| Some(&mention.annotator) == annotator)
        };
        if is_by(first_annotator) {
            spans.push(Span::new(start, end, label(span)));
        }
        for (_, own) in by_annotator.iter_mut().filter(|(annotator, _)| is_by(Some(annotator))) {
            own.push(Span::new(start, end, label(span)));
        }
    }
    Ok(Gold { spans, mentions, by_annotator })
}
