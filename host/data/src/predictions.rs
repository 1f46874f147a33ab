//! Predictions that were made elsewhere, matched to gold by id.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use leakmeter_protocol::document::{Answer, Document, Span};
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::text::Text;

use super::corpus::Input;
use super::formats::{Offsets, Place, RawRecord, Reading, ReadingNotes, SpanText};
use super::offsets::{
    Evidence, Misfit, {self},
};

/// So many records show how a file counts its offsets.
const WEIGHED_RECORDS: usize = 5000;

/// Finds the gold document that a record is about.
struct GoldFinder<'a> {
    gold: &'a [Document],
    /// Made on first need, since most files are in gold's order.
    by_id: Option<HashMap<&'a str, usize>>,
}

impl GoldFinder<'_> {
    /// A record without an id is about the document at its own position.
    fn position(&mut self, id: Option<&str>, own_position: usize) -> Option<usize> {
        if self.gold.get(own_position).is_some_and(|document| id.is_none_or(|id| document.id == id)) {
            return Some(own_position);
        }
        let id = id?;
        let ids = self.gold.iter().map(|document| document.id.as_str());
        let by_id = self.by_id.get_or_insert_with(|| ids.zip(0..).collect());
        // Spreadsheets turn 7 into 7.0.
        by_id.get(id).or_else(|| by_id.get(id.strip_suffix(".0")?)).copied()
    }
}

/// One answer for each document. One that the file leaves out is `missing`.
/// `reading` is how gold was read; it applies here only to records that are laid out like gold's.
pub fn read(path: &Path, gold: &[Document], reading: &Reading) -> Result<(Vec<Answer>, ReadingNotes)> {
    let mut answers = vec![Answer::failed(Failure::Missing); gold.len()];
    let mut lines = vec![None; gold.len()];
    let mut read = 0;
    let mut finder = GoldFinder { gold, by_id: None };
    let mut evidence = Evidence::default();
    let decoding = Reading {
        // A tool may well have written UTF-8 from gold that is not.
        encoding: reading.encoding.clone().filter(|_| std::fs::read_to_string(path).is_err()),
        tag_names: reading.tag_names.clone(),
        ..Reading::default()
    };
    let input =
        Input { hints: Reading { encoding: None, ..reading.clone() }, ..Input::file(path, &decoding) };
    let mut notes = input.scan(false, &mut |mut record, notes| {
        let mut id = record.id.take();
        if reading.repeated_ids {
            id = id.map(|id| format!("{id}#{read}").into());
        }
        let place = &record.place;
        let Some(at) = finder.position(id.as_deref(), read) else {
            bail!(
                "{place}: gold has no document with this record's id. Use the gold file's ids, or \
                 remove the record"
            );
        };
        read += 1;
        if let Some(line) = lines[at].replace(place.line) {
            bail!("{place}: the id is repeated from line {line}. Give each document one record");
        }
        let is_weighed = read <= WEIGHED_RECORDS && reading.offsets.is_none();
        if let Some(spans) = record.spans.as_ref().filter(|_| is_weighed) {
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
    RawRecord { place, text: own, spans, error, .. }: RawRecord,
    gold: &str,
    reading: &Reading,
    notes: &mut ReadingNotes,
) -> Result<Answer> {
    if let Some(own) = own.as_ref().filter(|own| *own != gold) {
        ensure!(
            strsim::hamming(own, gold).is_ok_and(|changed| 4 * changed <= gold.chars().count()),
            "{place}: the text differs from gold's for the same document, so the offsets cannot be \
             compared. Use the same documents, in the same order"
        );
        notes.problem("texts differ from gold's in a few characters, but not in length", &place);
    }
    if let Some(error) = error {
        let named = Failure::ALL.into_iter().find(|kind| kind.name() == error);
        return Ok(Answer::failed(named.unwrap_or(Failure::ToolError)));
    }
    let Some(spans) = spans else {
        bail!(
            "{place}: the record has neither spans nor an error. Write \"spans\": [] where the tool \
             found nothing"
        );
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
            notes.problem(
                "documents have a span outside the text or unlike its own text, and fail as bad_span. \
                 Offsets must count code points; --span-text ignore trusts them over the text",
                &place,
            );
            return Ok(Answer::failed(Failure::BadSpan));
        }
        found.push(Span { start, end, label: span.label.clone(), score: span.score });
    }
    Ok(Answer::found(found))
}
