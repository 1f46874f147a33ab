//! Dataturks: each annotation has its labels and a list of points, whose ends are inclusive.

use serde_json::Value;

use crate::formats::record::Object;

pub fn spans(annotation: &Object) -> Option<Vec<Object>> {
    let label =
        annotation.get("label").filter(|labels| labels.as_array().is_none_or(|labels| !labels.is_empty()));
    let span = |point: &Value| {
        let mut span = point.as_object()?.clone();
        let end = point["end"].as_i64()?;
        let length = point["text"].as_str().map(|text| text.chars().count() as i64);
        // Some converters have made the end exclusive already.
        let is_exclusive = length == end.checked_sub(point["start"].as_i64()?);
        span.insert("end".into(), end.saturating_add(i64::from(!is_exclusive)).into());
        span.extend(label.map(|label| ("label".into(), label.clone())));
        Some(span)
    };
    annotation.get("points")?.as_array()?.iter().map(span).collect()
}
