//! Predictions that were made elsewhere, matched to gold by id.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use leakmeter_protocol::document::{Answer, Document, Span};
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::text::Text;

use super::corpus::Input;
use super::formats::{Notes, Offsets, Reading};
use super::offsets;

/// One answer for each document. One that the file leaves out is `missing`.
pub fn read(
    path: &Path,
    gold: &[Document],
    positions: &HashMap<&str, usize>,
    reading: &Reading,
) -> Result<(Vec<Answer>, Notes)> {
    let (mut answers, mut lines, mut read) =
        (vec![Answer::failed(Failure::Missing); gold.len()], vec![None; gold.len()], 0);
    let notes = Input::file(path, reading).scan(false, &mut |record, notes| {
        let place = &record.place;
        let id = match record.id {
            Some(id) if reading.repeated_ids => format!("{id}#{read}"),
            id => id.unwrap_or_else(|| read.to_string()),
        };
        let in_order = gold.get(read).filter(|document| document.id == id).map(|_| read);
        let at = in_order.or_else(|| positions.get(id.as_str()).copied());
        let at = at.with_context(|| format!("{place}: gold has no document with this record's id. Use the gold file's ids, or remove the record"))?;
        read += 1;
        if let Some(line) = lines[at].replace(place.line) {
            bail!("{place}: the id is repeated from line {line}. Give each document one record");
        }
        let text = Text::new(&gold[at].text);
        if let Some(own) = record.text.filter(|own| *own != gold[at].text) {
            ensure!(
                own.chars().count() == text.len() as usize && strsim::hamming(&own, text.as_str()).is_ok_and(|changed| 4 * changed <= own.len()),
                "{place}: the text differs from gold's under the same id, so the offsets cannot be compared. Use the same documents, in the same order"
            );
            notes.problem("texts differ from gold's in a few characters, but not in length", place);
        }
        answers[at] = match (record.error, record.spans) {
            (Some(error), _) => Answer::failed(Failure::ALL.into_iter().find(|kind| kind.name() == error).unwrap_or(Failure::ToolError)),
            (None, None) => bail!("{place}: the record has neither spans nor an error. Write \"spans\": [] where the tool found nothing"),
            (None, Some(spans)) => {
                let ranges: Option<Vec<_>> = offsets::convert(&text, &spans, Offsets::CodePoints).map(|(range, misfit)| misfit.is_none().then_some(range)).collect();
                let span = |((start, end), span): (_, super::formats::RawSpan)| Span { start, end, label: span.label, score: span.score };
                ranges.map(|ranges| Answer::found(ranges.into_iter().zip(spans).map(span).collect())).unwrap_or_else(|| {
                    notes.problem("documents have a span outside the text or unlike its own text, and fail as bad_span. Offsets must count code points", place);
                    Answer::failed(Failure::BadSpan)
                })
            }
        };
        Ok(())
    })?;
    ensure!(
        read > 0,
        "{}:1: the file holds no predictions. Write one line for each document",
        path.display()
    );
    Ok((answers, notes))
}
