//! Label Studio's full JSON export.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use super::record::{Place, Sink};
use super::roles::{FieldRole, role_of};

/// What the tasks so far have shown of the field that was labelled.
#[derive(Default)]
pub struct Tasks {
    labelled: Option<String>,
    /// The text fields of the tasks that came before any span named one.
    guessed: BTreeSet<String>,
}

impl Tasks {
    /// Rewrites a task as a plain record. False if it must be skipped.
    pub fn lift(&mut self, task: &mut Map<String, Value>, place: &Place, sink: &mut Sink) -> Result<bool> {
        let notes = &mut sink.notes;
        let is_named = sink.reading.text.is_some();
        if !sink.needs_text {
            match task.remove("predictions").filter(|predictions| predictions[0].is_object()) {
                Some(predictions) => drop(task.insert("annotations".into(), predictions)),
                None => {
                    notes.problem("tasks have no predictions, so their annotations are read as such", place)
                }
            }
        }
        notes.format.insert("Label Studio");
        let Some(Value::Object(mut data)) = task.remove("data") else { return Ok(true) };
        if let Some(Value::Array(mut annotations)) =
            task.remove("annotations").or_else(|| task.remove("completions"))
        {
            annotations.retain(|annotation| annotation["was_cancelled"] != true);
            if annotations.len() > 1 {
                notes.problem(
                    "tasks have several annotations; the one marked as ground truth, else the first, is used",
                    place,
                );
            }
            let Some(chosen) = annotations
                .iter()
                .find(|annotation| annotation["ground_truth"] == true)
                .or(annotations.first())
            else {
                notes.problem("tasks that nobody annotated were skipped", place);
                return Ok(false);
            };
            let mut spans = Vec::new();
            let mut target = None;
            for result in chosen["result"].as_array().into_iter().flatten() {
                if result["value"]["labels"].as_array().is_none_or(Vec::is_empty)
                    || result["value"]["start"].is_null()
                {
                    notes.problem("results that are not labelled spans were skipped", place);
                    continue;
                }
                ensure!(
                    *target.get_or_insert(&result["to_name"]) == &result["to_name"],
                    "{place}: the task has spans in several texts. Export one text for each task"
                );
                if let Some(name) = result["to_name"].as_str().filter(|name| data.contains_key(*name)) {
                    ensure!(
                        is_named || self.guessed.iter().all(|guess| guess == name),
                        "{place}: the spans are in another field than the one read for the tasks \
                         above. Name it with --text-field"
                    );
                    self.labelled = Some(name.into());
                }
                spans.push(result["value"].clone());
            }
            task.retain(|key, _| key == "id");
            task.insert("spans".into(), spans.into());
        }
        match &self.labelled {
            Some(name) => data.extend(data.get(name).cloned().map(|text| ("text".to_owned(), text))),
            None => {
                let texts = data
                    .keys()
                    .filter_map(|key| Some((role_of(key).filter(|role| role.0 == FieldRole::Text)?.1, key)));
                self.guessed.extend(texts.min().map(|(_, key)| key.clone()));
            }
        }
        if data.len() == 1 && !data.contains_key("text") {
            task.extend(data.values().map(|text| ("text".to_owned(), text.clone())));
        }
        task.insert("data".into(), data.clone().into());
        for (key, value) in data {
            task.entry(key).or_insert(value);
        }
        Ok(true)
    }
}
