//! A document with its gold, and a tool's answer for it. Offsets are code points.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::failures::Failure;
use crate::probe::Planting;

/// An id, a language, a group or a label. There are millions, and most are short enough to need no
/// allocation.
pub type Name = compact_str::CompactString;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    pub label: Name,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
}

impl Span {
    pub fn new(start: u32, end: u32, label: impl Into<Name>) -> Self {
        Self { start, end, label: label.into(), score: None }
    }
}

/// A mention that one annotator marked DIRECT or QUASI.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mention {
    pub start: u32,
    pub end: u32,
    pub annotator: String,
    /// Links the mentions of one entity within one annotator's work.
    pub entity: String,
    pub direct: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub id: Name,
    pub lang: Name,
    pub group: Name,
    pub text: String,
    pub spans: Vec<Span>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<Mention>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub planted: Vec<Planting>,
}

impl Document {
    pub fn is_planted(&self) -> bool {
        !self.planted.is_empty()
    }
}

/// Each annotator's spans, by the document's id and then by the annotator's name. It has only the
/// documents whose annotators are named. [`Document::spans`] are those of the first.
pub type Annotations = BTreeMap<Name, BTreeMap<String, Vec<Span>>>;

/// An [`Output`] or a failure, as the store keeps it for every task alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// `None` when the tool gave only text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spans: Option<Vec<Span>>,
    /// The stored form of whichever text [`Output`] holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(skip_serializing_if = "is_default")]
    pub truncated: bool,
    /// The spans were recovered from the tool's text.
    #[serde(skip_serializing_if = "is_default")]
    pub aligned: bool,
    /// Placeholders for which the aligner found no place.
    #[serde(skip_serializing_if = "is_default")]
    pub unplaced: u32,
}

/// What a tool gives for one document, by task.
#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    /// A detector's spans, with its own redacted text if it gives one too.
    Spans {
        spans: Vec<Span>,
        redacted: Option<String>,
    },
    /// All that a text-only detector gives. Its spans are recovered by [`crate::align`].
    Redacted(String),
    Rewritten(String),
    Cleaned(String),
    /// The tool's own word for a language, or nothing if it is unsure.
    Language(String),
}

impl From<Output> for Answer {
    fn from(output: Output) -> Self {
        match output {
            Output::Spans { spans, redacted } => Self { text: redacted, ..Self::found(spans) },
            Output::Redacted(text)
            | Output::Rewritten(text)
            | Output::Cleaned(text)
            | Output::Language(text) => Self { text: Some(text), ..Self::default() },
        }
    }
}

impl Answer {
    pub fn found(spans: Vec<Span>) -> Self {
        Self { spans: Some(spans), ..Self::default() }
    }

    pub fn failed(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    pub fn spans(&self) -> &[Span] {
        self.spans.as_deref().unwrap_or_default()
    }
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
