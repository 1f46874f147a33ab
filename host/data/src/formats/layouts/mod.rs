//! The layouts of known tools. Each has one small reader, which rewrites its records as plain ones.

mod argilla;
mod chat;
mod clouds;
mod dataturks;
mod label_studio;
mod numbered_columns;
mod token_lists;
mod wrappers;

use anyhow::{Context, Result, bail};
use serde_json::Value;
pub use wrappers::opens_with_a_list_of_spans;

use super::record::{Object, Place, ReadingNotes, SpanBasis};
use super::sink::Options;
use crate::Labelling;

/// The plain spans in an object that keeps its offsets further down, and what those count.
pub fn nested_span(object: &Object) -> Option<(Vec<Object>, SpanBasis)> {
    let stored = |spans| (spans, SpanBasis::Stored);
    let result = || object.get("value")?.as_object().cloned().map(|span| stored(vec![span]));
    dataturks::spans(object).map(stored).or_else(|| clouds::dlp_finding(object)).or_else(result)
}

/// Lifts the records of one file out of their layout.
pub struct Lifter<'a> {
    options: Options<'a>,
    tasks: label_studio::Tasks,
}

impl<'a> Lifter<'a> {
    pub fn new(options: Options<'a>) -> Self {
        Self { options, tasks: label_studio::Tasks::default() }
    }

    /// The plain records in one stored value.
    pub fn lift(&mut self, value: Value, place: &Place, notes: &mut ReadingNotes) -> Result<Vec<Object>> {
        let mut record = match value {
            Value::Object(record) => record,
            Value::Array(items) => match wrappers::of_list(items, self.options.side) {
                Some(records) => return self.lift_all(records, place, notes),
                None => not_an_object(place)?,
            },
            _ => not_an_object(place)?,
        };
        if record.get(Labelling::FIELD).is_some_and(|own| own.get("started_from").is_some()) {
            let labelling = serde_json::from_value(record.remove(Labelling::FIELD).unwrap_or_default()).ok();
            notes.labelling.add(labelling.with_context(|| {
                format!(
                    "{place}: the field `leakmeter` is not as `leakmeter label` wrote it. Mend or remove it"
                )
            })?);
        }
        if label_studio::is_task(&record) {
            let plain =
                self.tasks.lift(record, self.options, place, notes).with_context(|| place.to_string())?;
            return Ok(Vec::from_iter(plain));
        }
        let inner =
            clouds::documents(&mut record, notes).or_else(|| wrappers::records(&mut record, self.options));
        if let Some(records) = inner {
            return self.lift_all(records, place, notes);
        }
        for (key, tool) in [("full_text", "Presidio"), ("_input_hash", "Prodigy"), ("Comments", "doccano")] {
            notes.format.extend(record.contains_key(key).then_some(tool));
        }
        if record.get("answer").is_some_and(|answer| answer == "reject" || answer == "ignore") {
            notes.problem("records that their annotator rejected or ignored were skipped", place);
            return Ok(Vec::new());
        }
        chat::lift(&mut record, self.options, notes).with_context(|| place.to_string())?;
        argilla::lift(&mut record, notes);
        token_lists::lift(&mut record);
        numbered_columns::lift(&mut record);
        Ok(vec![record])
    }

    fn lift_all(
        &mut self,
        records: Vec<Value>,
        place: &Place,
        notes: &mut ReadingNotes,
    ) -> Result<Vec<Object>> {
        let mut plain = Vec::new();
        for record in records {
            plain.extend(self.lift(record, place, notes)?);
        }
        Ok(plain)
    }
}

fn not_an_object(place: &Place) -> Result<Object> {
    bail!("{place}: the record is not an object. Write it as {{\"text\": \"...\", \"spans\": [...]}}")
}
