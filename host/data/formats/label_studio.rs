//! Label Studio's full JSON export.

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use super::record::{Notes, Place};

/// Rewrites a Label Studio task as a plain record. False if it must be skipped.
pub fn lift(task: &mut Map<String, Value>, place: &Place, notes: &mut Notes) -> Result<bool> {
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
        let Some(chosen) =
            annotations.iter().find(|annotation| annotation["ground_truth"] == true).or(annotations.first())
        else {
            notes.problem("tasks that nobody annotated were skipped", place);
            return Ok(false);
        };
        let (mut spans, mut target) = (Vec::new(), None);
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
            if let Some(text) = result["to_name"].as_str().and_then(|name| data.get(name)).cloned() {
                data.insert("text".into(), text);
            }
            spans.push(result["value"].clone());
        }
        task.retain(|key, _| key == "id");
        task.insert("spans".into(), spans.into());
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
