//! What every reader produces, the options that steer them, and the limits that they share.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::rc::Rc;

use anyhow::{Result, ensure};
use leakmeter_files::toml_file::word;
use leakmeter_protocol::document::Name;
use leakmeter_protocol::splits::Mark;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MOST_TEXT_BYTES: usize = 32 << 20;
pub const MOST_RECORD_BYTES: usize = 128 << 20;
pub const MOST_SPANS: usize = 500_000;
/// In one sentence of a file that has a token a line or a row.
pub const MOST_TOKENS: usize = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[serde(alias = "jsonl")]
    Json,
    #[serde(alias = "tsv")]
    Csv,
    Conll,
    Text,
    Lines,
    Html,
}

/// How a file counts its offsets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Offsets {
    CodePoints,
    Inclusive,
    Utf16,
    Bytes,
    FoldedLineEnds,
    AfterBom,
    Utf16Inclusive,
    BytesInclusive,
}

/// What to do when a span's own text differs from the text at its offsets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpanText {
    Check,
    Ignore,
    Drop,
}

/// How to read a file, where detection is not enough.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Reading a file")]
pub struct Reading {
    /// json, csv, conll, text (one document), lines (one a line) or html [default: detected]
    #[arg(long, value_parser = word::<Format>)]
    pub format: Option<Format>,
    /// Such as windows-1252 [default: UTF-8, or UTF-16 if detected]
    #[arg(long)]
    pub encoding: Option<String>,
    /// The field with the text. Dots reach into objects
    #[arg(long = "text-field", value_name = "FIELD")]
    pub text: Option<String>,
    /// The field with the spans
    #[arg(long = "spans-field", value_name = "FIELD")]
    pub spans: Option<String>,
    /// The field with the id
    #[arg(long = "id-field", value_name = "FIELD")]
    pub id: Option<String>,
    /// The field with the language
    #[arg(long = "lang-field", value_name = "FIELD", id = "lang_field")]
    pub lang: Option<String>,
    /// The field with the template or source record
    #[arg(long = "group-field", value_name = "FIELD")]
    pub group: Option<String>,
    /// The field with a list of tokens
    #[arg(long = "tokens-field", value_name = "FIELD")]
    pub tokens: Option<String>,
    /// The field with a list of tags or, in CoNLL, the tag's column from 1
    #[arg(long = "tags-field", value_name = "FIELD")]
    pub tags: Option<String>,
    /// The names of integer tags, in order
    #[arg(long, value_delimiter = ',', value_name = "O,B-PER,...")]
    pub tag_names: Option<Vec<String>>,
    /// What stands between tokens [default: a space, or nothing in Thai, Chinese and Japanese]
    #[arg(long)]
    pub joiner: Option<String>,
    /// code-points, utf16, bytes, inclusive, utf16-inclusive, bytes-inclusive, folded-line-ends or after-bom [default: detected]
    #[arg(long, value_parser = word::<Offsets>)]
    pub offsets: Option<Offsets>,
    /// When a span's text differs from its offsets: check, ignore (trust the offsets) or drop [default: check]
    #[arg(long, value_parser = word::<SpanText>)]
    pub span_text: Option<SpanText>,
    /// Ids repeat: make them unique, and take each stored id as a group
    #[arg(long)]
    pub repeated_ids: bool,
}

impl Reading {
    /// These options, with `other`'s where these say nothing.
    pub fn or(&self, other: &Self) -> Self {
        macro_rules! merged {
            ($($field:ident)*) => {
                Self {
                    $($field: self.$field.clone().or(other.$field.clone()),)*
                    repeated_ids: self.repeated_ids || other.repeated_ids,
                }
            };
        }
        merged!(format encoding text spans id lang group tokens tags tag_names joiner offsets span_text)
    }
}

/// A file and a line or row in it, or 0 for the whole file.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub file: Rc<str>,
    pub line: u64,
}

impl Place {
    pub fn file(name: &str) -> Self {
        Self { file: name.into(), line: 0 }
    }

    pub fn at(&self, line: u64) -> Self {
        Self { file: self.file.clone(), line }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.line == 0 { write!(out, "{}", self.file) } else { write!(out, "{}:{}", self.file, self.line) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Identifier {
    Direct,
    Quasi,
    NoMask,
}

/// A span as the file has it: its offsets may be in any unit, and are not yet checked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawSpan {
    pub start: i64,
    pub end: i64,
    pub label: Name,
    pub text: Option<String>,
    pub score: Option<f64>,
    /// The reader worked the offsets out itself, so they are code points whatever the file uses.
    pub derived: bool,
    /// The annotator, the entity and the kind of identifier, where the file has them.
    pub mention: Option<Box<(String, String, Option<Identifier>)>>,
}

impl RawSpan {
    pub fn derived(start: u32, end: u32, label: &str) -> Self {
        Self { start: start.into(), end: end.into(), label: label.into(), derived: true, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct RawRecord {
    pub place: Place,
    pub id: Option<Name>,
    pub group: Option<Name>,
    pub lang: Option<Name>,
    pub mark: Option<Mark>,
    /// Only predictions may lack it.
    pub text: Option<String>,
    /// `None` when the record has no span field at all.
    pub spans: Option<Vec<RawSpan>>,
    /// A prediction's failure.
    pub error: Option<String>,
}

/// How a file was read, and all that was dropped or repaired on the way.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ReadingNotes {
    pub format: BTreeSet<&'static str>,
    /// The field or column behind each role.
    pub fields: BTreeMap<&'static str, String>,
    pub problems: BTreeMap<String, Problem>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub count: u64,
    pub first: String,
}

impl ReadingNotes {
    /// `what` is a plural phrase that can follow a count.
    pub fn problem(&mut self, what: &str, place: &Place) {
        match self.problems.get_mut(what) {
            Some(problem) => problem.count += 1,
            None => drop(self.problems.insert(what.into(), Problem { count: 1, first: place.to_string() })),
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.problems.iter().map(|(what, problem)| {
            format!("{}: {} {what}", problem.first, leakmeter_messages::wording::count(problem.count))
        })
    }
}

/// Where a reader puts its records.
pub struct Sink<'a> {
    pub reading: &'a Reading,
    /// Field names to use where a record has them: a catalogue's, for a copy that may be laid out otherwise.
    pub hints: &'a Reading,
    pub needs_text: bool,
    pub notes: ReadingNotes,
    /// The id of a file in a folder, for formats in which a file is a document.
    pub file_id: Option<String>,
    pub each: &'a mut dyn FnMut(RawRecord, &mut ReadingNotes) -> Result<()>,
}

impl Sink<'_> {
    pub fn put(&mut self, record: RawRecord) -> Result<()> {
        let place = &record.place;
        let bytes = record.text.as_ref().map_or(0, String::len);
        ensure!(
            bytes <= MOST_TEXT_BYTES,
            "{place}: the document is over the limit of {} MiB. Split it",
            MOST_TEXT_BYTES >> 20
        );
        let spans = record.spans.as_ref().map_or(0, Vec::len);
        ensure!(
            spans <= MOST_SPANS,
            "{place}: the document has {spans} spans, over the limit of {MOST_SPANS}. Split it"
        );
        (self.each)(record, &mut self.notes)
    }
}
