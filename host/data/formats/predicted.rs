//! A file of predictions often holds gold too. This finds the predictions in a record.

use leakmeter_protocol::labels::fold;
use serde_json::{Map, Value};

use super::record::Sink;
use super::roles::{Role, named, role_of};
use super::{spans, tags};

const STEMS: [&str; 5] = ["predictions", "prediction", "predicted", "preds", "pred"];
const ENDINGS: [&str; 7] = ["", "spans", "entities", "ents", "tags", "nertags", "labels"];

fn is_predicted(key: &str) -> bool {
    let key = fold(key);
    STEMS.iter().filter_map(|stem| key.strip_prefix(stem)).any(|ending| ENDINGS.contains(&ending))
}

/// Makes a field such as `predictions` or `pred_tags` the record's only spans.
pub fn promote(record: &mut Map<String, Value>, sink: &mut Sink) {
    let is_empty = |value: &Value| value == "[]" || value.as_array().is_some_and(Vec::is_empty);
    let fits =
        |value: &Value| is_empty(value) || spans::look_like_spans(value) || tags::look_like_tags(value);
    // Alone, such a field wraps the file's records.
    let found = record.iter().find(|(key, value)| record.len() > 1 && is_predicted(key) && fits(value));
    let Some((key, value)) = found.map(|(key, value)| (key.clone(), value.clone())) else { return };
    let of_gold = [Role::Spans, Role::Tags].map(|role| named(sink.hints, role).map(fold));
    record.retain(|key, value| {
        let is_known = matches!(role_of(key), Some((Role::Spans | Role::Tags, _)));
        !(is_known
            || is_predicted(key)
            || of_gold.contains(&Some(fold(key)))
            || spans::look_like_spans(value))
    });
    let role = if tags::look_like_tags(&value) { "tags" } else { "spans" };
    sink.notes.fields.insert(role, key);
    record.insert(role.into(), value);
}
