//! The layouts of known tools. Each has one small reader, which rewrites its records as plain ones.

mod argilla;
pub mod chat;
mod clouds;
mod dataturks;
pub mod exports;
mod failures;
mod frames;
mod label_studio;
mod numbered_columns;
mod paired_columns;
mod replies;
mod token_lists;
mod wrappers;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::paths::take_items;
use super::record::{Object, Place, ReadingNotes, SpanBasis};
use super::sink::Options;
use crate::Labelling;
use crate::formats::record::PLANTED_KEY;
use crate::formats::scalars::unpacked;

pub use wrappers::{has_marks, opens_with_a_list_of_spans};

/// The plain spans in an object that keeps its offsets further down, and what those count.
pub fn nested_span(object: &Object) -> Option<(Vec<Object>, SpanBasis)> {
    let stored = |spans| (spans, SpanBasis::Stored);
    let result = || object.get("value")?.as_object().cloned().map(|span| stored(vec![span]));
    let known = dataturks::spans(object).or_else(|| spark_nlp(object)).map(stored);
    known.or_else(|| clouds::dlp_finding(object)).or_else(result)
}

/// Its ends are included.
fn spark_nlp(chunk: &Object) -> Option<Vec<Object>> {
    let label = chunk.get("metadata")?.get("entity")?;
    let end = chunk.get("end")?.as_i64()?.checked_add(1)?;
    let span = serde_json::json!({"start": chunk.get("begin")?, "end": end, "label": label, "text": chunk.get("result")?});
    Some(vec![span.as_object()?.clone()])
}

/// Whether a layout has its own idea of where this object's records are.
pub fn is_of_a_known_tool(object: &Object) -> bool {
    let is_task = label_studio::is_task(object)
        && ["annotations", "completions", "predictions"].iter().any(|&key| object.contains_key(key));
    is_task
        || ["columns", "ResultList", "assessments", "choices", "candidates"]
            .iter()
            .any(|&key| object.contains_key(key))
}

/// The part of a plan that says how stored values become records.
#[derive(Clone, Default)]
pub struct Framing {
    /// The path of the records, in each value that has it.
    pub records: Option<String>,
    pub chats: Chats,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Chats {
    #[default]
    Absent,
    /// The user's one message is the text, and the reply has the gold or the predictions.
    Pairs,
    /// All that is said is the text.
    Whole,
}

/// Lifts the records of one file out of their layout.
pub struct Lifter<'a> {
    framing: &'a Framing,
    options: Options<'a>,
    tasks: label_studio::Tasks,
    /// What stood beside the records of the last value.
    pub envelope: Option<Object>,
    /// The chats that were lifted as pairs.
    pub pairs: u64,
}

impl<'a> Lifter<'a> {
    pub fn new(framing: &'a Framing, options: Options<'a>) -> Self {
        Self { framing, options, tasks: label_studio::Tasks::default(), envelope: None, pairs: 0 }
    }

    /// The plain records in one stored value.
    pub fn lift(&mut self, mut value: Value, place: &Place, notes: &mut ReadingNotes) -> Result<Vec<Object>> {
        let Some((path, outer)) = self.framing.records.as_ref().zip(value.as_object_mut()) else {
            return self.lift_record(value, place, notes);
        };
        let is_named = self.options.reading.records.is_some();
        let of_cloud = (!is_named).then(|| clouds::documents(outer, notes)).flatten();
        match of_cloud.or_else(|| take_items(outer, path)) {
            Some(records) => {
                self.envelope = Some(std::mem::take(outer));
                let texts = records
                    .into_iter()
                    .map(|own| if own.is_string() { serde_json::json!({"text": own}) } else { own });
                self.lift_all(texts.collect(), place, notes)
            }
            None if is_named => {
                bail!("{place}: there is no list at `{path}`. Check {}", self.options.side.flag("records"))
            }
            None => self.lift_record(value, place, notes),
        }
    }

    fn lift_record(&mut self, value: Value, place: &Place, notes: &mut ReadingNotes) -> Result<Vec<Object>> {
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
        if let Some(planted) =
            record.get(Labelling::FIELD).and_then(|own| unpacked(own).get("planted").cloned())
        {
            record.remove(Labelling::FIELD);
            record.insert(PLANTED_KEY.into(), planted);
        }
        if label_studio::is_task(&record) {
            let plain =
                self.tasks.lift(record, self.options, place, notes).with_context(|| place.to_string())?;
            return Ok(Vec::from_iter(plain));
        }
        ensure!(
            !record.contains_key("%FEATURE_STRUCTURES") && !record.contains_key("_referenced_fss"),
            "{place}: this is a UIMA CAS, which is not read. From INCEpTION, export WebAnno TSV 3 or CoNLL"
        );
        let inner = clouds::documents(&mut record, notes).or_else(|| frames::rows(&mut record));
        let inner = inner.or_else(|| wrappers::keyed_by_id(&mut record, self.options));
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
        match self.framing.chats {
            Chats::Pairs => self.pairs += u64::from(chat::lift_pair(&mut record)),
            Chats::Whole => chat::group(&mut record),
            Chats::Absent => {}
        }
        if !self.options.side.is_gold() {
            replies::lift(&mut record, notes);
        }
        paired_columns::lift(&mut record);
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
            plain.extend(self.lift_record(record, place, notes)?);
        }
        Ok(plain)
    }
}

fn not_an_object(place: &Place) -> Result<Object> {
    bail!("{place}: the record is not an object. Write it as {{\"text\": \"...\", \"spans\": [...]}}")
}
