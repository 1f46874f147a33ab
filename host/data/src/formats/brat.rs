//! brat's standoff format: each document is a `.txt` file with an `.ann` file beside it.
//! Predictions may leave the texts out.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::record::{Place, RawRecord, RawSpan};
use super::sink::Sink;
use super::stream::Stream;

pub fn read(files: &[PathBuf], folder: &Path, name: &str, sink: &mut Sink) -> Result<()> {
    sink.notes.format.insert("brat");
    let name = name
        .strip_suffix(".ann")
        .map_or(name, |file| file.rsplit_once('/').map_or(".", |(folder, _)| folder));
    sink.notes.marks_fields.insert("ann".into());
    for file in files {
        let relative = file.strip_prefix(folder)?;
        let name_of = |extension| format!("{name}/{}", relative.with_extension(extension).display());
        let has = |extension| file.with_extension(extension).exists();
        let encoding = sink.options.reading.encoding.as_deref();
        let open = |extension| Stream::open(&file.with_extension(extension), &name_of(extension), encoding);
        let skipped = Place::file(&format!("{name}/{}", relative.display()));
        match file.extension().and_then(|extension| extension.to_str()) {
            Some("ann") => ensure!(
                has("txt") || !sink.options.side.is_gold(),
                "{} is missing. Each .ann file needs its .txt file beside it",
                name_of("txt")
            ),
            Some("txt") if has("ann") => continue,
            Some("txt") => {
                sink.notes.problem("texts without an .ann file were skipped", &skipped);
                continue;
            }
            _ => {
                sink.notes.problem("files that end in neither .txt nor .ann were skipped", &skipped);
                continue;
            }
        }
        let text = has("txt").then(|| open("txt")?.whole()).transpose()?;
        let annotations = open("ann")?;
        let mut spans = Vec::new();
        annotations.lines(|line, place| annotation(line, &place, &mut spans, sink))?;
        let id = Some(relative.with_extension("").to_string_lossy().into());
        sink.put(RawRecord {
            place: annotations.place,
            id,
            text,
            spans: Some(spans),
            ..RawRecord::default()
        })?;
    }
    Ok(())
}

fn annotation(line: &str, place: &Place, spans: &mut Vec<RawSpan>, sink: &mut Sink) -> Result<()> {
    let mut fields = line.trim_start().splitn(3, '\t');
    match fields.next().unwrap_or_default().as_bytes() {
        [] => return Ok(()),
        [b'T', b'0'..=b'9', ..] => {}
        _ => {
            sink.notes.problem("lines that are not spans (relations, attributes, notes) were skipped", place);
            return Ok(());
        }
    }
    let piece = |piece: &str| {
        piece.trim().split_once(' ').and_then(|(start, end)| start.parse().ok().zip(end.trim().parse().ok()))
    };
    let parsed = fields
        .next()
        .and_then(|body| body.split_once(' '))
        .and_then(|(label, ranges)| Some((label, ranges.split(';').map(piece).collect::<Option<Vec<_>>>()?)));
    let (label, pieces) = parsed.with_context(|| {
        format!("{place}: the line is not of the form `T1<tab>LABEL START END<tab>text`. Mend it")
    })?;
    if pieces.len() > 1 {
        sink.notes.problem("spans have several fragments; each fragment is a span", place);
    }
    let text = fields.next().filter(|_| pieces.len() == 1).map(str::to_owned);
    spans.extend(pieces.into_iter().map(|(start, end)| RawSpan {
        start,
        end,
        label: label.into(),
        text: text.clone(),
        ..RawSpan::default()
    }));
    Ok(())
}
