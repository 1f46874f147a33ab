//! Several values, tokens or tags in one cell or list.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::formats::record::{RawSpan, SpanBasis, UNTYPED};
use crate::formats::scalars::{is_blank, scalar, unpacked};
use crate::formats::spans::bare_value;

static BULLET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*([-*•]|\d{1,2}\))\s+").expect("a fixed pattern"));

/// The values in what a language model wrote.
pub fn listed_values(written: &str) -> Vec<RawSpan> {
    values(&written.into(), UNTYPED)
}

/// The values in a cell. Commas may be part of a value, so only the text can tell about those.
pub fn values(cell: &Value, label: &str) -> Vec<RawSpan> {
    let unpacked = unpacked(cell);
    let written: Vec<String> = match unpacked.as_ref() {
        Value::Array(items) => items.iter().filter_map(scalar).map(String::from).collect(),
        other => {
            let whole = scalar(other).unwrap_or_default();
            let separator = ["||", "\n", ";", "|"].into_iter().find(|separator| whole.contains(separator));
            whole.split(separator.unwrap_or("\n")).map(|item| BULLET.replace(item, "").into()).collect()
        }
    };
    let filled = written.into_iter().filter(|value| !is_blank(&value.as_str().into()));
    filled.map(|value| RawSpan { basis: SpanBasis::Cell, ..bare_value(&value, label) }).collect()
}

/// A list of scalars, or a string with white space between them. A null among them is empty.
pub fn words(list: &Value) -> Option<Vec<String>> {
    let word =
        |item: &Value| if item.is_null() { Some(String::new()) } else { scalar(item).map(String::from) };
    match unpacked(list).as_ref() {
        Value::Array(items) => items.iter().map(word).collect(),
        other => Some(scalar(other)?.split_whitespace().map(str::to_owned).collect()),
    }
}

/// As [`words`], but a string may also have commas between its tags.
pub fn tags(list: &Value) -> Option<Vec<String>> {
    let tags = words(list)?;
    Some(match &tags[..] {
        _ if !unpacked(list).is_string() => tags,
        [only] => only.split(',').map(str::to_owned).collect(),
        spaced => spaced.iter().map(|tag| tag.trim_end_matches(',').into()).collect(),
    })
}
