//! The layout of ASQ-PHI: each question under one heading, and its values under another.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::record::{RawRecord, RawSpan};
use super::sink::Sink;
use super::stream::Stream;

const QUESTION: &str = "===QUERY===";
const VALUES: &str = "===PHI_TAGS===";

#[derive(Deserialize)]
struct Tag {
    identifier_type: String,
    value: String,
}

pub fn recognises(head: &str) -> bool {
    head.trim_start().starts_with(QUESTION)
}

pub fn read(stream: &Stream, sink: &mut Sink) -> Result<()> {
    sink.notes.format.insert("ASQ-PHI");
    sink.notes.marks_fields.insert(VALUES.into());
    let mut open: Option<RawRecord> = None;
    stream.lines(|line, place| {
        match (line.trim(), &mut open) {
            (QUESTION, _) => {
                let finished = open.replace(RawRecord { place, ..RawRecord::default() });
                finished.map_or(Ok(()), |record| close(record, sink))?;
            }
            (VALUES, Some(record)) => record.spans = Some(Vec::new()),
            (_, None) | ("", Some(RawRecord { spans: Some(_), .. })) => {}
            (tag, Some(RawRecord { spans: Some(spans), .. })) => {
                let tag: Tag = serde_json::from_str(tag).ok().with_context(|| {
                    format!("{place}: the line is no JSON object with `identifier_type` and `value`. Mend it")
                })?;
                spans.push(RawSpan::value(&tag.value, &tag.identifier_type));
            }
            (_, Some(record)) => record.text.get_or_insert_default().extend([line, "\n"]),
        }
        Ok(())
    })?;
    open.map_or(Ok(()), |record| close(record, sink))
}

fn close(record: RawRecord, sink: &mut Sink) -> Result<()> {
    let text = record.text.as_deref().unwrap_or_default().trim().to_owned();
    sink.put(RawRecord { text: Some(text), ..record })
}
