//! Text without gold: a whole file, its lines, or the paragraphs of an HTML page.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};

use super::record::{Record, Sink};
use super::stream::Stream;

fn file_id(path: &Path, sink: &Sink) -> String {
    sink.file_id.clone().unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into())
}

pub fn whole(stream: &Stream, path: &Path, sink: &mut Sink) -> Result<()> {
    sink.notes.format.insert("plain text");
    let text = stream.whole()?.trim_start_matches('\u{feff}').to_owned();
    sink.put(Record {
        place: stream.place.clone(),
        id: Some(file_id(path, sink).into()),
        text: Some(text),
        ..Record::default()
    })
}

pub fn lines(stream: &Stream, sink: &mut Sink) -> Result<()> {
    sink.notes.format.insert("plain text, one document a line");
    stream.lines(|line, place| {
        if line.trim().is_empty() {
            Ok(())
        } else {
            sink.put(Record { place, text: Some(line.into()), ..Record::default() })
        }
    })
}

/// Each `<p>` element is a document, in the language of the `<html>` element.
pub fn paragraphs(stream: &Stream, path: &Path, sink: &mut Sink) -> Result<()> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [r#"(?i)<html[^>]*\slang=["']?([\w-]+)"#, r"(?is)<p(?:\s[^>]*)?>(.*?)</p>", r"<[^>]*>"]
            .map(|p| Regex::new(p).expect("a fixed pattern"))
    });
    let [language, paragraph, markup] = &*PATTERNS;
    let plain = |tag: &Captures| if tag[0].to_lowercase().starts_with("<br") { "\n" } else { "" };
    sink.notes.format.insert("HTML paragraphs");
    let (page, file) = (stream.whole()?, file_id(path, sink));
    let lang = language.captures(&page).map(|found| found[1].to_owned());
    for (at, found) in paragraph.captures_iter(&page).enumerate() {
        let text = html_escape::decode_html_entities(&markup.replace_all(&found[1], plain)).trim().to_owned();
        if !text.is_empty() {
            sink.put(Record {
                place: stream.place.clone(),
                id: Some(format!("{file}-{at}").into()),
                lang: lang.as_deref().map(Into::into),
                text: Some(text),
                ..Record::default()
            })?;
        }
    }
    Ok(())
}
