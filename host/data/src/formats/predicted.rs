//! A file of predictions often holds gold too. This finds the predictions in a record.

use leakmeter_protocol::labels::fold;
use serde_json::{Map, Value};

use super::record::Sink;
use super::roles::{FieldRole, named, role_of};
use super::{spans, tags};

const STEMS: [&str; 5] = ["predictions", "prediction", "predicted", "preds", "pred"];
const ENDINGS: [&str; 7] = ["", "spans", "entities", "ents", "tags", "nertags", "labels"];

fn is_predicted(key: &str) -> bool {
    let key = fold(key);
    STEMS.iter().filter_map(|stem| key.strip_prefix(stem)).any(|ending| ENDINGS.contains(&ending))
}

fn is_empty(value: &Value) -> bool {
    value == "[]" || value.as_array().is_some_and(Vec::is_empty)
}

/// Makes a field such as `predictions` or `pred_tags` the record's only spans.
pub fn promote(record: &mut Map<String, Value>, sink: &mut Sink) {
    let fits =
        |value: &Value| is_empty(value) || spans::look_like_spans(value) || tags::look_like_tags(value);
    // Alone, such a field wraps the file's records.
    let found = record.iter().find(|(key, value)| record.len() > 1 && is_predicted(key) && fits(value));
    let Some((key, value)) = found.map(|(key, value)| (key.clone(), value.clone())) else { return };
    let of_gold = [FieldRole::Spans, FieldRole::Tags].map(|role| named(sink.hints, role).map(fold));
    record.retain(|key, value| {
        let is_known = matches!(role_of(key), Some((FieldRole::Spans | FieldRole::Tags, _)));
        !(is_known
            || is_predicted(key)
            || of_gold.contains(&Some(fold(key)))
            || spans::look_like_spans(value))
    });
    let role = if tags::look_like_tags(&value) { "tags" } else { "spans" };
    sink.notes.fields.insert(role, key);
    record.insert(role.into(), value);
}

/// Whether a file starts with one document's bare list of spans, rather than with a list of records.
pub fn has_a_list_a_line(head: &str) -> bool {
    let list: Value =
        head.lines().next().and_then(|line| serde_json::from_str(line).ok()).unwrap_or_default();
    let names_a_document = ["id", "doc_id"].iter().any(|key| list[0].get(key).is_some());
    is_empty(&list) || (spans::look_like_spans(&list) && !names_a_document)
}
