//! Text without gold: a whole file, its lines, or the paragraphs of an HTML page.

use std::path::Path;

use anyhow::Result;

use super::html;
use super::record::{RawRecord, Sink};
use super::stream::Stream;

fn file_id(path: &Path, sink: &Sink) -> String {
    sink.file_id.clone().unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into())
}

pub fn whole(stream: &Stream, path: &Path, sink: &mut Sink) -> Result<()> {
    sink.notes.format.insert("plain text");
    let text = stream.whole()?.trim_start_matches('\u{feff}').to_owned();
    sink.put(RawRecord {
        place: stream.place.clone(),
        id: Some(file_id(path, sink).into()),
        text: Some(text),
        ..RawRecord::default()
    })
}

pub fn lines(stream: &Stream, sink: &mut Sink) -> Result<()> {
    sink.notes.format.insert("plain text, one document a line");
    stream.lines(|line, place| {
        if line.trim().is_empty() {
            Ok(())
        } else {
            sink.put(RawRecord { place, text: Some(line.into()), ..RawRecord::default() })
        }
    })
}

/// Each `<p>` element is a document, in the language of the `<html>` element.
pub fn paragraphs(stream: &Stream, path: &Path, sink: &mut Sink) -> Result<()> {
    sink.notes.format.insert("HTML paragraphs");
    let html::Page { lang, paragraphs } = html::parse(&stream.whole()?);
    let file = file_id(path, sink);
    for (at, paragraph) in paragraphs.iter().enumerate() {
        let text = paragraph.trim();
        if !text.is_empty() {
            sink.put(RawRecord {
                place: stream.place.clone(),
                id: Some(format!("{file}-{at}").into()),
                lang: lang.as_deref().map(Into::into),
                text: Some(text.into()),
                ..RawRecord::default()
            })?;
        }
    }
    Ok(())
}
