//! From another program's offsets to bytes.

use leakmeter_adapter::{Fault, FaultKind, Span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub fn in_bytes(spans: Vec<Span>, text: &str, unit: OffsetUnit) -> Result<Vec<Span>, Fault> {
    // Where each character starts, in the unit and in bytes.
    let mut starts = vec![(0, 0)];
    for character in text.chars() {
        let (units, bytes) = starts[starts.len() - 1];
        let width = match unit {
            OffsetUnit::CodePoints => 1,
            OffsetUnit::Utf16 => character.len_utf16(),
            OffsetUnit::Utf8 => character.len_utf8(),
        };
        starts.push((units + width, bytes + character.len_utf8()));
    }
    let byte = |offset: usize| Some(starts[starts.binary_search_by_key(&offset, |start| start.0).ok()?].1);
    let convert = |span: Span| match byte(span.start).zip(byte(span.end)).filter(|(start, end)| start <= end)
    {
        Some((start, end)) => Ok(Span { start, end, ..span }),
        None => Err(Fault {
            kind: FaultKind::BadSpan,
            message: format!("{} to {} is inside a character or outside the text", span.start, span.end),
        }),
    };
    spans.into_iter().map(convert).collect()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OffsetUnit {
    #[default]
    CodePoints,
    Utf16,
    Utf8,
}
