//! Argilla, nested or flat. People's `responses` stand beside a model's `suggestions`.

use serde_json::Value;

use crate::formats::record::{Object, ReadingNotes};

pub fn lift(record: &mut Object, notes: &mut ReadingNotes) {
    let is_flat = |key: &&String| key.ends_with(".responses");
    for question in Vec::from_iter(record.keys().filter(is_flat).cloned()) {
        notes.format.insert("Argilla");
        let statuses = record.get(&format!("{question}.status")).cloned().unwrap_or_default();
        keep_submitted(&mut record[&question], |at, _| statuses[at].clone());
    }
    let Some(Value::Object(fields)) = record.get("fields").filter(|_| record.contains_key("responses"))
    else {
        return;
    };
    notes.format.insert("Argilla");
    let texts: Vec<&Value> = fields.values().filter(|value| value.is_string()).collect();
    let text = fields.get("text").or(texts.first().copied().filter(|_| texts.len() == 1)).cloned();
    if let Some(text) = text {
        record.entry("text").or_insert(text);
    }

    let suggestions = record.get_mut("suggestions").and_then(Value::as_object_mut);
    for suggestion in suggestions.into_iter().flat_map(Object::values_mut).filter(|own| own.is_object()) {
        *suggestion = suggestion["value"].take();
    }
    let responses = &mut record["responses"];
    if let Value::Object(questions) = responses {
        questions
            .values_mut()
            .for_each(|answers| keep_submitted(answers, |_, answer| answer["status"].clone()));
        questions.retain(|_, answers| !answers.is_null());
        if questions.is_empty() {
            *responses = Value::Null;
        }
    }
}

/// A record that nobody answered is blank, and not clean.
fn keep_submitted(answers: &mut Value, status: impl Fn(usize, &Value) -> Value) {
    let Value::Array(all) = answers else { return };
    let is_submitted = |(at, answer): &(usize, Value)| {
        let status = status(*at, answer);
        !answer.is_null() && (status.is_null() || status == "submitted")
    };
    let kept: Vec<Value> = all.drain(..).enumerate().filter(is_submitted).map(|(_, answer)| answer).collect();
    *answers = if kept.is_empty() { Value::Null } else { kept.into() };
}
