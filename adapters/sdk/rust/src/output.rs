//! What a tool answers, and its conversion to the contract's code points.

use leakmeter_proto as proto;
use leakmeter_proto::answer::Result as Wire;

use leakmeter_proto::Embedding;
use leakmeter_proto::error::Kind as FaultKind;

/// What a tool's offsets count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    CodePoints,
    /// Bytes, as Rust's strings and the `regex` crate give them.
    #[default]
    Utf8,
    Utf16,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    pub label: String,
    pub score: Option<f64>,
    /// The text at these offsets as the tool saw it. The host checks it.
    pub text: Option<String>,
}

impl Span {
    pub fn new(start: usize, end: usize, label: impl Into<String>) -> Self {
        Self { start, end, label: label.into(), score: None, text: None }
    }

    pub fn scored(self, score: f64) -> Self {
        Self { score: Some(score), ..self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Detection {
        spans: Vec<Span>,
        redacted: Option<String>,
    },
    /// Redacted, rewritten or cleaned text.
    Text(String),
    Language(String),
    Embedding(Embedding),
    /// The tool did not read the whole text.
    Truncated(Box<Output>),
}

impl Output {
    pub fn spans(spans: impl IntoIterator<Item = Span>) -> Self {
        Self::Detection { spans: spans.into_iter().collect(), redacted: None }
    }

    pub fn truncated_if(self, truncated: bool) -> Self {
        if truncated { Self::Truncated(Box::new(self)) } else { self }
    }

    pub(crate) fn into_wire(self, text: &str, unit: Unit) -> Result<Wire, Fault> {
        Ok(match self {
            Self::Detection { spans, redacted } => {
                Wire::Detection(proto::Detection { spans: convert(spans, text, unit)?, redacted })
            }
            Self::Text(text) => Wire::Text(text),
            Self::Language(code) => Wire::Language(code),
            Self::Embedding(embedding) => Wire::Embedding(embedding),
            Self::Truncated(output) => output.into_wire(text, unit)?,
        })
    }
}

/// Why one document has no answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

impl Fault {
    pub fn not_loaded() -> Self {
        anyhow::anyhow!("Process was called before Load").into()
    }
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self { kind: FaultKind::ToolError, message: format!("{error:#}") }
    }
}

fn convert(spans: Vec<Span>, text: &str, unit: Unit) -> Result<Vec<proto::Span>, Fault> {
    if spans.is_empty() {
        return Ok(Vec::new());
    }
    let mut starts = vec![0];
    starts.extend(text.chars().scan(0, |at, c| {
        *at += match unit {
            Unit::CodePoints => 1,
            Unit::Utf8 => c.len_utf8(),
            Unit::Utf16 => c.len_utf16(),
        };
        Some(*at)
    }));
    let code_point = |offset: usize| match starts.binary_search(&offset) {
        Ok(index) => Ok(index as u32),
        Err(_) => {
            let message =
                format!("the offset {offset}, taken as {unit:?}, is inside a character or outside the text");
            Err(Fault { kind: FaultKind::BadSpan, message })
        }
    };
    let wire = |Span { start, end, label, score, text }| {
        Ok(proto::Span { start: code_point(start)?, end: code_point(end)?, label, score, text })
    };
    spans.into_iter().map(wire).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_becomes_code_points() {
        for (unit, start, end) in [(Unit::CodePoints, 3, 6), (Unit::Utf8, 7, 10), (Unit::Utf16, 4, 7)] {
            let spans = convert(vec![Span::new(start, end, "name")], "🎉é Ida", unit).unwrap();
            assert_eq!((spans[0].start, spans[0].end), (3, 6));
        }
    }

    #[test]
    fn an_offset_inside_a_character_or_past_the_end_is_a_bad_span() {
        for (start, end) in [(1, 4), (4, 99)] {
            assert_eq!(
                convert(vec![Span::new(start, end, "x")], "🎉 Ida", Unit::Utf8).unwrap_err().kind,
                FaultKind::BadSpan
            );
        }
    }
}
