//! Finds the text, spans, id, language and group of a record that has named fields.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, anyhow, bail, ensure};
use leakmeter_protocol::document::Name;
use leakmeter_protocol::labels::fold;
use leakmeter_protocol::splits::Mark;
use serde_json::{Map, Value};

use super::record::{Place, RawRecord, RawSpan, ReadingNotes, Sink};
use super::roles::{FieldRole, ROLES, named, names, role_of, shown, take};
use super::spans::{
    scalar, {self},
};
use super::{label_studio, predicted, tags};

pub struct Fields {
    container: &'static str,
    roles: HashMap<String, Option<(FieldRole, usize)>>,
    /// In a table with one row a span, the document whose rows may go on.
    open: Option<RawRecord>,
    /// In such a table, the hash of each document that has begun.
    begun: HashSet<u64>,
    tasks: label_studio::Tasks,
}

impl Fields {
    pub fn new(container: &'static str) -> Self {
        Self {
            container,
            roles: HashMap::new(),
            open: None,
            begun: HashSet::new(),
            tasks: Default::default(),
        }
    }

    pub fn finish(&mut self, sink: &mut Sink) -> Result<()> {
        sink.notes.format.insert(self.container);
        self.open.take().map_or(Ok(()), |record| sink.put(record))
    }

    pub fn put(&mut self, value: Value, place: Place, sink: &mut Sink) -> Result<()> {
        let mut object = match value {
            Value::Object(object) => object,
            Value::Array(pair)
                if matches!(pair[..], [Value::String(_), Value::Object(_) | Value::Array(_)]) =>
            {
                ["text".to_owned(), "spans".to_owned()].into_iter().zip(pair).collect()
            }
            Value::Array(spans) if !sink.needs_text => {
                [("spans".to_owned(), spans.into())].into_iter().collect()
            }
            _ => bail!(
                "{place}: the record is not an object. Write it as {{\"text\": \"...\", \"spans\": [...]}}"
            ),
        };
        let is_task = object.get("data").is_some_and(Value::is_object);
        if !sink.needs_text && !is_task {
            predicted::promote(&mut object, sink);
        }
        if let Some(records) = self.unwrap(&mut object) {
            return records.into_iter().try_for_each(|record| self.put(record, place.clone(), sink));
        }
        for (key, tool) in [("full_text", "Presidio"), ("_input_hash", "Prodigy"), ("Comments", "doccano")] {
            sink.notes.format.extend(object.contains_key(key).then_some(tool));
        }
        if object.get("answer").is_some_and(|answer| answer == "reject" || answer == "ignore") {
            sink.notes.problem("records that their annotator rejected or ignored were skipped", &place);
            return Ok(());
        }
        if is_task && !self.tasks.lift(&mut object, &place, sink)? {
            return Ok(());
        }
        let (mut record, one_span_a_row) =
            self.record(object, &place, sink).with_context(|| place.to_string())?;
        match &mut self.open {
            Some(open) if one_span_a_row && (&open.id, &open.text) == (&record.id, &record.text) => {
                open.spans.get_or_insert_default().extend(record.spans.take().unwrap_or_default());
            }
            open => {
                if one_span_a_row
                    && open.as_ref().is_some_and(|open| open.text.is_some() && open.text == record.text)
                {
                    sink.notes.problem(
                        "rows repeat the text above under another id, and start another document. If \
                         the ids number rows, name the documents' with --id-field",
                        &place,
                    );
                }
                open.take().map_or(Ok(()), |open| sink.put(open))?;
                if one_span_a_row {
                    let is_new = self.begun.insert(leakmeter_protocol::text::hash64(format!(
                        "{:?}",
                        (&record.id, &record.text)
                    )));
                    ensure!(
                        is_new,
                        "{place}: this row belongs to a document further up. Sort the rows by document"
                    );
                    *open = Some(record);
                } else {
                    sink.put(record)?;
                }
            }
        }
        Ok(())
    }

    fn role(&mut self, name: &str) -> Option<(FieldRole, usize)> {
        self.roles
            .get(name)
            .copied()
            .unwrap_or_else(|| *self.roles.entry(name.into()).or_insert(role_of(name)))
    }

    /// The records inside a wrapper such as `{"data": [...]}`.
    fn unwrap(&mut self, object: &mut Map<String, Value>) -> Option<Vec<Value>> {
        let wrappers =
            ["data", "documents", "records", "examples", "rows", "items", "docs", "samples", "predictions"];
        if object.contains_key("text")
            || object.contains_key("spans")
            || object.get("data").is_some_and(Value::is_object)
        {
            return None;
        }
        let mut is_record = |item: &Value| match item {
            Value::Object(record) => record.keys().any(|key| {
                matches!(self.role(key), Some((FieldRole::Text | FieldRole::Tokens | FieldRole::Spans, _)))
            }),
            other => other[0].is_string(),
        };
        let list = object
            .iter_mut()
            .find(|(key, value)| wrappers.contains(&fold(key).as_str()) && is_record(&value[0]))?;
        list.1.as_array_mut().map(std::mem::take)
    }

    /// Each role's value, taken out of the record.
    fn assign(&mut self, object: &mut Map<String, Value>, sink: &mut Sink) -> Result<[Option<Value>; 9]> {
        let (mut values, mut claimed): ([Option<Value>; 9], Vec<&str>) = Default::default();
        let mut best: [Option<(usize, &String, &mut Value)>; 9] = Default::default();
        for (role, title, _) in ROLES {
            let asked = named(sink.reading, role);
            let hinted = named(sink.hints, role);
            let Some(name) = asked.or(hinted) else { continue };
            values[role as usize] = take(object, name);
            if values[role as usize].is_some() {
                claimed.push(name);
                sink.notes.fields.entry(title).or_insert_with(|| name.into());
            } else if asked.is_some()
                && (sink.needs_text || role != FieldRole::Text)
                && !sink.notes.fields.contains_key(title)
            {
                bail!("there is no field `{name}` for the {title}. The record has: {}", names(object));
            }
        }
        for (key, value) in object.iter_mut() {
            // A field that was named for one role fills no other: `label` may be the language.
            let Some((role, rank)) =
                self.role(key).filter(|_| !claimed.iter().any(|name| name.eq_ignore_ascii_case(key)))
            else {
                continue;
            };
            // `document` and `note` are as often a number as a text.
            let fits = if role == FieldRole::Text {
                rank == 0 || value.is_string()
            } else {
                !value.is_null() || role != FieldRole::Spans
            };
            // spaCy writes an empty `spans` beside its `ents`.
            let rank = if value.as_object().is_some_and(Map::is_empty) { usize::MAX } else { rank };
            let better = best[role as usize].as_ref().is_none_or(|known| rank < known.0);
            if fits && better && values[role as usize].is_none() && named(sink.reading, role).is_none() {
                best[role as usize] = Some((rank, key, value));
            }
        }
        for ((role, title, _), found) in ROLES.into_iter().zip(best) {
            if let Some((_, key, value)) = found {
                sink.notes.fields.entry(title).or_insert_with(|| key.clone());
                values[role as usize] = Some(value.take());
            }
        }
        Ok(values)
    }

    /// The record, and whether it is one row of a table that has a row for each span.
    fn record(
        &mut self,
        mut object: Map<String, Value>,
        place: &Place,
        sink: &mut Sink,
    ) -> Result<(RawRecord, bool)> {
        // A row with a start, an end and a label is a span, even if a spreadsheet has spoilt its offsets.
        let is_spoilt =
            || object.keys().any(|key| spans::is_end(key)) && object.keys().any(|key| fold(key) == "label");
        let flat = object
            .iter()
            .any(|(key, value)| spans::is_start(key) && (spans::is_offset_or_blank(value) || is_spoilt()))
            .then(|| object.clone());
        let [text, mut found, mut id, lang, group, tokens, mut tags, part, error] =
            self.assign(&mut object, sink)?;
        if id.is_none() {
            id = ["metadata.id", "meta.id", "metadata.doc_id", "metadata.provenance.doc_id"]
                .iter()
                .find_map(|name| take(&mut object, name));
        }
        let mut text = match text {
            Some(Value::String(text)) => Some(text),
            Some(Value::Number(number)) => Some(number.to_string()),
            Some(Value::Object(rows)) if rows.contains_key("0") => {
                bail!("the file is stored by column. From pandas, write it with to_json(orient=\"records\")")
            }
            Some(_) => bail!("the text is null or not a string. Give it a string, or remove the record"),
            None if object.len() == 1 && tokens.is_none() && found.is_none() && id.is_none() => {
                let is_first =
                    object.keys().all(|key| sink.notes.fields.insert("text", shown(key).into()).is_none());
                if is_first && self.container == "CSV" {
                    sink.notes.problem(
                        "row was taken as the header. If it is a document, pass --format lines",
                        &place.at(1),
                    );
                }
                object.values().next().and_then(Value::as_str).map(str::to_owned)
            }
            None => None,
        };
        if named(sink.reading, FieldRole::Spans).is_none() {
            found = other_span_fields(&mut object, found, tags.is_some(), place, &mut sink.notes)?;
        }
        // Beside tokens and their tags, `label` is often the document's class, and `tags` their parts
        // of speech.
        if tokens.is_some()
            && tags.is_some()
            && found.as_ref().is_some_and(|found| !spans::look_like_spans(found))
        {
            tags = found
                .take()
                .filter(|found| {
                    tags::look_like_tags(found) && !tags.as_ref().is_some_and(tags::look_like_tags)
                })
                .or(tags);
        }
        if tokens.is_some() && tags.is_none() && found.as_ref().is_some_and(tags::look_like_tags) {
            tags = found.take();
        } else if tokens.is_none()
            && found.is_none()
            && tags.as_ref().is_some_and(|tags| !tags::look_like_tags(tags))
        {
            found = tags.take();
        }

        let flat = flat.filter(|_| {
            found.as_ref().is_none_or(|found| {
                !found.is_array() && !found.as_str().is_some_and(|stored| stored.starts_with('['))
            }) && tags.is_none()
        });
        let one_span_a_row = flat.is_some();
        // There, a plain `id` numbers the rows.
        if let Some(mut row) = flat.clone().filter(|_| named(sink.reading, FieldRole::Id).is_none()) {
            id = ["doc_id", "document_id"].iter().find_map(|name| take(&mut row, name)).or(id);
        }
        ensure!(
            !one_span_a_row || id.is_some() || text.is_some(),
            "the span has neither an id nor a text, so its document is unknown. Write {{\"id\": ..., \
             \"spans\": [...]}} for each document"
        );
        let spans: Option<Vec<RawSpan>> = match (flat, found, tokens.zip(tags.clone())) {
            (Some(row), ..) => Some(spans::of_row(row, place, &mut sink.notes)?),
            (_, Some(found), _) if text.is_some() || tags.is_none() => {
                spans::read(found, text.as_deref(), place, &mut sink.notes)?
            }
            (_, _, Some((tokens, tags))) => {
                let (joined, spans) = tags::of_lists(tokens, tags, text.as_deref(), place, sink)?;
                text = Some(joined);
                Some(spans)
            }
            _ if tags.as_ref().is_some_and(tags::look_like_tags) => {
                bail!("there are tags but no tokens. Name their field with --tokens-field")
            }
            _ => None,
        };
        ensure!(
            text.is_some() || !sink.needs_text,
            "no field holds the text. Name it with --text-field. The record has: {}",
            names(&object)
        );
        let word = |value: Option<Value>, what: &str| match value {
            None | Some(Value::Null) => Ok(None),
            Some(value) => scalar(value)
                .map(|word| Some(Name::from(word.trim())).filter(|word| !word.is_empty()))
                .ok_or_else(|| anyhow!("the {what} is neither a string nor a number")),
        };
        let mark = part.and_then(scalar).and_then(|part| match part.trim().to_lowercase().as_str() {
            "train" | "training" => Some(Mark::Train),
            "dev" | "validation" | "valid" | "val" => Some(Mark::Dev),
            "test" => Some(Mark::Test),
            _ => None,
        });
        let is_none = |error: &Value| {
            spans::is_blank(error)
                || error == false
                || scalar(error.clone()).is_some_and(|word| ["false", "0"].contains(&fold(&word).as_str()))
        };
        let error = error.filter(|error| !is_none(error)).map(|error| scalar(error).unwrap_or_default());
        let id = word(id, "id")?;
        let group = word(group, "group")?;
        let lang = word(lang, "language")?;
        Ok((RawRecord { place: place.clone(), id, group, lang, mark, text, spans, error }, one_span_a_row))
    }
}

/// The spans, taken from a field of an unfamiliar name if no familiar one has them. A field of
/// spans that is not used may be the one that was meant, so it is never passed over in silence.
fn other_span_fields(
    object: &mut Map<String, Value>,
    found: Option<Value>,
    has_tags: bool,
    place: &Place,
    notes: &mut ReadingNotes,
) -> Result<Option<Value>> {
    let mut others = object.iter_mut().filter(|(key, value)| {
        spans::look_like_spans(value)
            || (found.is_none() && !has_tags && notes.fields.get("spans") == Some(key))
    });
    let first = others.next();
    let second = others.next().map(|other| other.0.clone());
    let Some((key, value)) = first else { return Ok(found) };
    if found.is_some() || has_tags {
        notes.problem(
            &format!(
                "records also have spans in the field `{key:.32}`, which is not read (see --spans-field)"
            ),
            place,
        );
        return Ok(found);
    }
    let rival = second.or(notes.fields.get("spans").filter(|used| *used != key).cloned());
    ensure!(
        rival.is_none(),
        "both `{key:.32}` and `{:.32}` hold spans. Name the right one with --spans-field",
        rival.unwrap_or_default()
    );
    notes.fields.insert("spans", key.clone());
    Ok(Some(value.take()))
}
