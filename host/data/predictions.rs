//! Predictions that were made elsewhere, matched to gold by id.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use leakmeter_protocol::document::{Answer, Document, Span};
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::text::Text;

use super::corpus::Input;
use super::formats::{Notes, Offsets, Place, Reading, Record, SpanText};
use super::offsets::{self, Evidence, Misfit};

/// So many records show how a file counts its offsets.
const WEIGHED_RECORDS: usize = 5000;

/// One answer for each document. One that the file leaves out is `missing`.
/// `reading` is how gold was read; it applies here only to records that are laid out like gold's.
pub fn read(path: &Path, gold: &[Document], reading: &Reading) -> Result<(Vec<Answer>, Notes)> {
    let (mut answers, mut lines) =
        (vec![Answer::failed(Failure::Missing); gold.len()], vec![None; gold.len()]);
    let (mut read, mut positions, mut evidence) = (0, None, Evidence::default());
    let decoding = Reading {
        // A tool may well have written UTF-8 from gold that is not.
        encoding: reading.encoding.clone().filter(|_| std::fs::read_to_string(path).is_err()),
        tag_names: reading.tag_names.clone(),
        ..Reading::default()
    };
    let input =
        Input { hints: Reading { encoding: None, ..reading.clone() }, ..Input::file(path, &decoding) };
    let mut notes = input.scan(false, &mut |mut record, notes| {
        let id = record.id.take().map(|id| if reading.repeated_ids { format!("{id}#{read}").into() } else { id });
        let in_order = gold.get(read).filter(|document| id.as_ref().is_none_or(|id| document.id == *id)).map(|_| read);
        let by_id = || -> HashMap<&str, usize> { gold.iter().enumerate().map(|(at, document)| (document.id.as_str(), at)).collect() };
        let at = in_order.or_else(|| {
    let (positions, id) = (positions.get_or_insert_with(by_id), id?);
    // Spreadsheets turn 7 into 7.0.
    positions.get(id.as_str()).or_else(|| positions.get(id.strip_suffix(".0")?)).copied()
});
        let place = &record.place;
        let at = at.with_context(|| format!("{place}: gold has no document with this record's id. Use the gold file's ids, or remove the record"))?;
        read += 1;
        if let Some(line) = lines[at].replace(place.line) {
            bail!("{place}: the id is repeated from line {line}. Give each document one record");
        }
        if let Some(spans) = record.spans.as_ref().filter(|_| read <= WEIGHED_RECORDS && reading.offsets.is_none()) {
    evidence.weigh(&Text::new(&gold[at].text), spans, place);
}
answers[at] = answer(record, &gold[at].text, reading, notes)?;
        Ok(())
    })?;
    ensure!(
        read > 0,
        "{}:1: the file holds no predictions. Write one line for each document",
        path.display()
    );
    let file = Place::file(&path.display().to_string());
    (read..gold.len())
        .for_each(|_| notes.problem("documents of gold have no record here, and fail as missing", &file));
    evidence.doubt(&mut notes);
    let same = |(answer, document): (&Answer, &Document)| answer.spans.as_ref() == Some(&document.spans);
    if answers.iter().zip(gold).all(same) && gold.iter().any(|document| !document.spans.is_empty()) {
        notes.problem(
            "file gives exactly the gold spans. If it also holds a tool's, call that field `predictions`",
            &file,
        );
    }
    Ok((answers, notes))
}

fn answer(
    Record { place, text: own, spans, error, .. }: Record,
    gold: &str,
    reading: &Reading,
    notes: &mut Notes,
) -> Result<Answer> {
    if let Some(own) = own.as_ref().filter(|own| *own != gold) {
        ensure!(
            strsim::hamming(own, gold).is_ok_and(|changed| 4 * changed <= gold.chars().count()),
            "{place}: the text differs from gold's for the same document, so the offsets cannot be compared. Use the same documents, in the same order"
        );
        notes.problem("texts differ from gold's in a few characters, but not in length", &place);
    }
    let spans = match (error, spans) {
        (Some(error), _) => return Ok(Answer::failed(Failure::ALL.into_iter().find(|kind| kind.name() == error).unwrap_or(Failure::ToolError))),
        (None, spans) => spans.with_context(|| format!("{place}: the record has neither spans nor an error. Write \"spans\": [] where the tool found nothing"))?,
    };
    if spans.is_empty() {
        return Ok(Answer::found(Vec::new()));
    }
    let text = Text::new(gold);
    let way = offsets::proven(&text, &spans)
        .or(reading.offsets.filter(|_| own.is_some()))
        .unwrap_or(Offsets::CodePoints);
    if way != reading.offsets.unwrap_or(Offsets::CodePoints) {
        let converted =
            "records have spans whose own text shows that they do not count code points; they were converted";
        notes.problem(
            if way == Offsets::CodePoints {
                "records were read as code points, whatever --offsets says of gold"
            } else {
                converted
            },
            &place,
        );
    }
    let stands = |misfit: Option<Misfit>| {
        misfit.is_none() || (misfit == Some(Misfit::OtherText) && reading.span_text == Some(SpanText::Ignore))
    };
    let mut found = Vec::with_capacity(spans.len());
    for (span, ((start, end), misfit)) in spans.iter().zip(offsets::convert(&text, &spans, way)) {
        if !stands(misfit) {
            notes.problem("documents have a span outside the text or unlike its own text, and fail as bad_span. Offsets must count code points; --span-text ignore trusts them over the text", &place);
            return Ok(Answer::failed(Failure::BadSpan));
        }
        found.push(Span { start, end, label: span.label.clone(), score: span.score });
    }
    Ok(Answer::found(found))
}
