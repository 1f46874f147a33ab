//! The ways in which files store spans: objects, triples, literals in a string, and bare values.

use anyhow::{Context, Result, bail, ensure};
use leakmeter_protocol::labels::fold;
use leakmeter_protocol::text::Text;
use serde_json::{Map, Value};

use super::literal;
use super::record::{Identifier, MOST_SPANS, Place, RawSpan, ReadingNotes};
use super::roles::{FieldRole, role_of};

const STARTS: [&str; 10] = [
    "start",
    "startoffset",
    "startposition",
    "startchar",
    "startindex",
    "startidx",
    "startpos",
    "charstart",
    "begin",
    "beginoffset",
];
const ENDS: [&str; 9] =
    ["end", "endoffset", "endposition", "endchar", "endindex", "endidx", "endpos", "charend", "stop"];
const LABELS: [&str; 9] =
    ["label", "entitytype", "type", "entitygroup", "labels", "types", "tag", "category", "piitype"];
const TEXTS: [&str; 9] =
    ["spantext", "entityvalue", "entitystring", "entitytext", "value", "text", "word", "name", "mention"];
/// The label of text that is no entity.
pub const OUTSIDE: &str = "O";
const SHAPE: &str = "Write each as {\"start\": 5, \"end\": 8, \"label\": \"PERSON\"}, or name the right \
     field with --spans-field";

/// A string, or a number as the string that it stands for: spreadsheets turn 7 into 7.0.
pub fn scalar(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(number) => Some(number.to_string().trim_end_matches(".0").to_owned()),
        _ => None,
    }
}

fn offset(value: &Value) -> Option<i64> {
    let whole = |number: f64| (number.fract() == 0.0).then_some(number as i64);
    value.as_i64().or_else(|| whole(value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?))
}

/// An empty cell, as spreadsheets, R and Python write one.
pub fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_str().is_some_and(|word| {
            ["", "na", "n/a", "nan", "none", "null"]
                .iter()
                .any(|blank| word.trim().eq_ignore_ascii_case(blank))
        })
}

pub fn is_offset_or_blank(value: &Value) -> bool {
    is_blank(value) || offset(value).is_some()
}

fn same_name(key: &str, folded: &str) -> bool {
    key.bytes().filter(|byte| !b"_- ".contains(byte)).map(|byte| byte.to_ascii_lowercase()).eq(folded.bytes())
}

pub fn is_start(key: &str) -> bool {
    STARTS.iter().any(|name| same_name(key, name))
}

pub fn is_end(key: &str) -> bool {
    ENDS.iter().any(|name| same_name(key, name))
}

fn take(object: &mut Map<String, Value>, names: &[&str]) -> Option<Value> {
    if object.is_empty() {
        return None;
    }
    let found = object.remove(names[0]).or_else(|| {
        let key = names.iter().find_map(|name| object.keys().find(|key| same_name(key, name)))?.clone();
        object.remove(&key)
    });
    found.filter(|value| !value.is_null())
}

/// Whether a field of an unfamiliar name holds spans with offsets.
pub fn look_like_spans(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            text.trim_start().starts_with('[')
                && literal::parse(text).is_some_and(|value| look_like_spans(&value))
        }
        Value::Array(items) => match items.first() {
            Some(Value::Object(span)) => {
                span.keys().any(|key| is_start(key))
                    && span.keys().any(|key| LABELS.iter().any(|name| same_name(key, name)))
            }
            Some(Value::Array(triple)) => {
                matches!(triple[..], [Value::Number(_), Value::Number(_), Value::String(_)])
            }
            _ => false,
        },
        _ => false,
    }
}

/// `None` for a null field.
pub fn read(
    value: Value,
    text: Option<&str>,
    place: &Place,
    notes: &mut ReadingNotes,
) -> Result<Option<Vec<RawSpan>>> {
    if value.is_null() {
        return Ok(None);
    }
    let mut reader = Reader { text, place, notes, spans: Vec::new() };
    reader.list(value, "")?;
    Ok(Some(reader.spans))
}

/// The span in a row that has its own start, end and label. A row without offsets is a clean document.
pub fn of_row(mut row: Map<String, Value>, place: &Place, notes: &mut ReadingNotes) -> Result<Vec<RawSpan>> {
    let has_offsets = row.iter().any(|(key, value)| (is_start(key) || is_end(key)) && !is_blank(value));
    row.retain(|key, value| {
        *value != "" && !same_name(key, "name") && !matches!(role_of(key), Some((FieldRole::Text, _)))
    });
    let mut reader = Reader { text: None, place, notes, spans: Vec::new() };
    if has_offsets {
        reader.object(row, "")?;
    } else if take(&mut row, &LABELS).is_some_and(|label| !is_blank(&label) && label != OUTSIDE) {
        reader.notes.problem("rows have a label but no offsets, and give no span", place);
    }
    Ok(reader.spans)
}

struct Reader<'a> {
    text: Option<&'a str>,
    place: &'a Place,
    notes: &'a mut ReadingNotes,
    spans: Vec<RawSpan>,
}

impl Reader<'_> {
    fn list(&mut self, value: Value, annotator: &str) -> Result<()> {
        match value {
            Value::Null => Ok(()),
            Value::String(stored) if stored.trim().is_empty() => Ok(()),
            Value::String(stored) => {
                let parsed = literal::parse(&stored).filter(|value| value.is_array() || value.is_object());
                self.list(
                    parsed.with_context(|| {
                        format!("the spans are neither JSON nor a Python literal. {SHAPE}")
                    })?,
                    annotator,
                )
            }
            Value::Array(items) => {
                ensure!(
                    items.len() <= MOST_SPANS,
                    "the document has {} spans, over the limit of {MOST_SPANS}. Split it",
                    items.len()
                );
                let mut numbered = items.into_iter().enumerate();
                numbered.try_for_each(|(at, item)| {
                    self.one(item, annotator).with_context(|| format!("span {}", at + 1))
                })
            }
            // Hugging Face stores a list of objects as an object of lists.
            Value::Object(columns)
                if columns.iter().any(|(key, column)| is_start(key) && column.is_array()) =>
            {
                let rows = columns.values().filter_map(Value::as_array).map(Vec::len).max().unwrap_or(0);
                let row = |at: usize| {
                    Value::from_iter(columns.iter().map(|(key, column)| (key.clone(), column[at].clone())))
                };
                self.list((0..rows).map(row).collect(), annotator)
            }
            Value::Object(object) if object.keys().any(|key| is_start(key)) => self.object(object, annotator),
            Value::Object(object) => {
                object.into_iter().try_for_each(|(key, value)| self.keyed(&key, value, annotator))
            }
            _ => bail!("the spans are not a list. {SHAPE}"),
        }
    }

    /// An object in place of a list is keyed by a wrapper's name, by annotator or by label.
    fn keyed(&mut self, key: &str, value: Value, annotator: &str) -> Result<()> {
        match value {
            _ if ["entities", "spans", "entitymentions"].contains(&fold(key).as_str()) => {
                self.list(value, annotator)
            }
            Value::Object(work) if annotator.is_empty() => {
                self.notes.format.insert("TAB");
                let before = self.spans.len();
                self.list(work.into(), key)?;
                if self.spans.len() == before {
                    self.notes.problem(
                        "annotators marked nothing in a document, and are passed over there",
                        self.place,
                    );
                }
                Ok(())
            }
            Value::Array(items) => items.into_iter().try_for_each(|item| match item {
                Value::Array(mut pair) if pair.len() == 2 => self.one(
                    {
                        pair.push(key.into());
                        pair.into()
                    },
                    annotator,
                ),
                // spaCy's span groups.
                Value::Object(span) if span.keys().any(|key| is_start(key)) => self.object(span, annotator),
                value => self.locate(
                    &scalar(value).with_context(|| format!("the spans are in no known form. {SHAPE}"))?,
                    key,
                ),
            }),
            value => self.locate(
                &scalar(value).with_context(|| format!("the spans are in no known form. {SHAPE}"))?,
                key,
            ),
        }
    }

    fn one(&mut self, item: Value, annotator: &str) -> Result<()> {
        use Value::{Number, String as Word};
        let keys: &[&str] = match &item {
            Value::Array(parts) => match parts[..] {
                [Word(_), Number(_), Number(_)] => &["label", "start", "end"],
                [_, _, Word(_)] => &["start", "end", "label"],
                [_, _, Word(_), Word(_)] => &["start", "end", "label", "text"],
                [_, _, Word(_), Number(_)] => &["start", "end", "label", "score"],
                [Word(_), Number(_), Number(_), Word(_)] => &["text", "start", "end", "label"],
                _ => &[],
            },
            _ => &[],
        };
        match item {
            Value::Object(object) => self.object(object, annotator),
            Value::Array(parts) if !keys.is_empty() => {
                self.object(keys.iter().map(|&key| key.to_owned()).zip(parts).collect(), annotator)
            }
            _ => bail!("it is neither an object nor [start, end, label]. {SHAPE}"),
        }
    }

    fn object(&mut self, mut span: Map<String, Value>, annotator: &str) -> Result<()> {
        if span.get("answer").is_some_and(|answer| answer == "reject") {
            self.notes.problem("spans that their annotator rejected were skipped", self.place);
            return Ok(());
        }
        let mut range = (take(&mut span, &STARTS), take(&mut span, &ENDS));
        let mut label = take(&mut span, &LABELS);
        let score = take(&mut span, &["score", "confidence"]).filter(|score| score != "");
        let score = score
            .map(|score| {
                score.as_f64().or_else(|| score.as_str()?.parse().ok()).context("its score is not a number")
            })
            .transpose()?;
        let mut value = take(&mut span, &TEXTS);
        match (&range.0, take(&mut span, &["span", "offsets", "offset"])) {
            (None, Some(Value::Array(pair))) => range = (pair.first().cloned(), pair.get(1).cloned()),
            (None, start) => range.0 = start,
            _ => {}
        }
        if range.1.is_none() {
            let length = take(&mut span, &["length"]).as_ref().and_then(offset);
            range.1 = range
                .0
                .as_ref()
                .and_then(offset)
                .zip(length)
                .map(|(start, length)| start.saturating_add(length).into());
        }
        // `entity` is the label in some files and the value in others.
        let entity = take(&mut span, &["entity"]);
        *(if label.is_none() { &mut label } else { &mut value }) =
            if label.is_none() { entity } else { value.take().or(entity) };
        let labels: Vec<String> = match label {
            Some(Value::Array(labels)) => labels.into_iter().filter_map(scalar).collect(),
            label => label.and_then(scalar).into_iter().collect(),
        };
        ensure!(
            !labels.is_empty() && labels.iter().all(|label| !label.trim().is_empty()),
            "it has no label. {SHAPE}"
        );
        if labels == [OUTSIDE] {
            self.notes.problem("spans have the label O, which marks no entity, and were skipped", self.place);
            return Ok(());
        }
        let value = value.and_then(scalar);
        let (start, end) = match (range, &value) {
            ((Some(start), Some(end)), _) => {
                offset(&start).zip(offset(&end)).context("its start and end must be whole numbers")?
            }
            ((None, None), Some(value)) => {
                return labels.iter().try_for_each(|label| self.locate(value, label.trim()));
            }
            _ => bail!("it lacks a start or an end. {SHAPE}"),
        };
        let identifier =
            match take(&mut span, &["identifiertype"]).and_then(scalar).map(|kind| fold(&kind)).as_deref() {
                None => None,
                Some("direct") => Some(Identifier::Direct),
                Some("quasi") => Some(Identifier::Quasi),
                Some("nomask") => Some(Identifier::NoMask),
                Some(_) => bail!("its identifier_type is none of DIRECT, QUASI and NO_MASK"),
            };
        let mention = (identifier.is_some() || !annotator.is_empty()).then(|| {
            let own = take(&mut span, &["annotator"]).and_then(scalar).unwrap_or_else(|| annotator.into());
            Box::new((
                own,
                take(&mut span, &["entityid"]).and_then(scalar).unwrap_or_else(|| format!("{start}-{end}")),
                identifier,
            ))
        });
        for label in labels {
            self.spans.push(RawSpan {
                start,
                end,
                label: label.trim().into(),
                text: value.clone(),
                score,
                derived: false,
                mention: mention.clone(),
            });
        }
        Ok(())
    }

    /// A value without offsets is a span at each of its exact occurrences.
    fn locate(&mut self, value: &str, label: &str) -> Result<()> {
        let text = Text::new(
            self.text.context("it has no offsets, and the record has no text in which to find its value")?,
        );
        let before = self.spans.len();
        for (byte, _) in
            text.as_str().match_indices(value).take(if value.is_empty() { 0 } else { MOST_SPANS + 1 })
        {
            self.spans.extend(
                text.at_byte(byte)
                    .zip(text.at_byte(byte + value.len()))
                    .map(|(start, end)| RawSpan::derived(start, end, label)),
            );
        }
        ensure!(
            self.spans.len() <= MOST_SPANS,
            "the document is over the limit of {MOST_SPANS} spans. Split it"
        );
        match self.spans.len() - before {
            0 => self
                .notes
                .problem("values without offsets were not found in their text, and were dropped", self.place),
            1 => {}
            _ => self.notes.problem(
                "values without offsets occur more than once; each occurrence is a span, even inside a \
                 longer word",
                self.place,
            ),
        }
        Ok(())
    }
}
