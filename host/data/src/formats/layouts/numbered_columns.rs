//! A sheet with columns for a first span, a second and so on: `Entity 1, Type 1, Entity 2, Type 2`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::formats::record::Object;
use crate::formats::roles::folded;
use crate::formats::scalars::is_blank;
use crate::formats::span_parts::{SpanPart, is_part, part_of};

fn numbered(key: &str) -> Option<(&str, u32)> {
    let stem = key.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = key[stem.len()..].parse().ok()?;
    let stem = stem.trim_end_matches([' ', '_', '.', '#']);
    part_of(stem).map(|_| (stem, number))
}

pub fn lift(record: &mut Object) {
    let stems: Vec<&str> = record.keys().filter_map(|key| Some(numbered(key)?.0)).collect();
    let has = |part: SpanPart| stems.iter().any(|stem| is_part(stem, part));
    let has_word = |words: &[&str]| stems.iter().any(|stem| words.contains(&folded(stem).as_str()));
    let has_label = has(SpanPart::Label);
    let are_spans = has_word(&["entity", "pii", "phi"])
        || (has_label && (has(SpanPart::Start) || has_word(&["value", "span"])));
    if !are_spans || record.contains_key("spans") {
        return;
    }
    let mut spans: BTreeMap<u32, Object> = BTreeMap::new();
    record.retain(|key, cell| {
        let Some((stem, number)) = numbered(key) else { return true };
        let key = if is_part(stem, SpanPart::Entity) { "value" } else { stem };
        if !is_blank(cell) {
            spans.entry(number).or_default().insert(key.into(), cell.take());
        }
        false
    });
    let listed = if spans.is_empty() { Value::Null } else { spans.into_values().map(Value::from).collect() };
    record.insert("spans".into(), listed);
}
