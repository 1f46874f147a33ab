//! What every reader produces.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::rc::Rc;

use leakmeter_protocol::document::Name;
use leakmeter_protocol::probe::Planting;
use leakmeter_protocol::splits::GivenPart;
use leakmeter_protocol::tasks::rewrite::facts::KnownFact;
use serde::Serialize;

use crate::Labelling;

/// The label of a span to which its file gives none.
pub const UNTYPED: &str = "PII";

/// A record with named fields.
pub type Object = serde_json::Map<String, serde_json::Value>;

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

/// What a span's place rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum SpanBasis {
    /// The file's own offsets, in a unit that is not yet known.
    #[default]
    Stored,
    /// Offsets that the reader worked out, or whose unit the layout gives.
    CodePoints,
    Bytes,
    /// Places in a list of tokens, with the end excluded.
    Tokens,
    /// It has no offsets, and stands wherever its text does.
    Value,
    /// The same, for a cell that may be one value or several with commas between them.
    Cell,
}

/// Who marked a span, which entity it is a mention of, and what kind of identifier that is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawMention {
    pub annotator: String,
    pub entity: Option<String>,
    pub identifier: Option<Identifier>,
}

/// A span as the file has it, not yet checked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawSpan {
    pub start: i64,
    pub end: i64,
    pub label: Name,
    pub text: Option<String>,
    pub score: Option<f64>,
    pub basis: SpanBasis,
    pub mention: Option<Box<RawMention>>,
}

impl RawSpan {
    pub fn derived(start: u32, end: u32, label: &str) -> Self {
        let basis = SpanBasis::CodePoints;
        Self { start: start.into(), end: end.into(), label: label.into(), basis, ..Self::default() }
    }

    pub fn value(text: &str, label: &str) -> Self {
        Self { label: label.into(), text: Some(text.into()), basis: SpanBasis::Value, ..Self::default() }
    }

    pub fn is_value(&self) -> bool {
        matches!(self.basis, SpanBasis::Value | SpanBasis::Cell)
    }
}

/// The name of a field that may identify a record, and its value there.
pub type RecordKey = (Name, Name);
/// Keys that come from where a record is stored: its file in a folder, its line from 0, and a
/// table's first column if that has no name.
pub const FILE_KEY: &str = "(file)";
pub const LINE_KEY: &str = "(line)";
pub const INDEX_KEY: &str = "(index)";
/// What `data plant` said of a record, out of the way of all that looks for its spans.
pub const PLANTED_KEY: &str = "(planted)";

#[derive(Clone, Debug, Default)]
pub struct RawRecord {
    pub place: Place,
    pub id: Option<Name>,
    pub group: Option<Name>,
    pub lang: Option<Name>,
    pub mark: Option<GivenPart>,
    /// Only predictions may lack it.
    pub text: Option<String>,
    /// `None` when the record's field for them is absent or blank.
    pub spans: Option<Vec<RawSpan>>,
    /// Only where gold and predictions are to be matched.
    pub keys: Vec<RecordKey>,
    /// In code points, where the file gives tokens.
    pub tokens: Vec<(u32, u32)>,
    pub said: Option<Box<Said>>,
    pub person: Option<Name>,
    /// `None` for a record that has no field for them.
    pub known_facts: Option<Vec<KnownFact>>,
    pub planted: Vec<Planting>,
}

/// What a prediction says besides its spans, or in their place.
#[derive(Clone, Debug)]
pub enum Said {
    Error(String),
    /// A redacted text or a list of values. Only the documents can tell which.
    Written(String),
    /// Its spans are on so many tokens, which only gold has.
    Tags(usize),
}

/// How a file was read, and all that was dropped or repaired on the way.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ReadingNotes {
    pub format: BTreeSet<&'static str>,
    /// The field or column behind each role.
    pub fields: BTreeMap<&'static str, String>,
    /// The flags that would give this reading.
    pub plan: Vec<String>,
    /// The fields, or the files of an archive, that hold strings and were not read.
    pub not_read: BTreeSet<String>,
    pub problems: BTreeMap<String, Problem>,
    /// The fields that the spans came from.
    #[serde(skip)]
    pub marks_fields: BTreeSet<String>,
    /// Each record is one span of its document, which may have more.
    #[serde(skip)]
    pub has_span_rows: bool,
    #[serde(skip_serializing_if = "Labelling::is_empty")]
    pub labelling: Labelling,
    /// The values without offsets that were sought in their texts, and those that were not there.
    #[serde(skip)]
    pub(crate) values: (usize, usize),
}

/// How often each thing was repaired or dropped. The words hold no place and no name from the file.
pub type Repairs = BTreeMap<String, u64>;

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub count: u64,
    pub first: String,
    /// Another reading fits too, and would give other scores.
    #[serde(skip)]
    is_doubt: bool,
}

impl ReadingNotes {
    /// `what` is a plural phrase that can follow a count, or is about the file or one field of it.
    pub fn problem(&mut self, what: &str, place: &Place) {
        self.problems(1, what, place);
    }

    pub fn problems(&mut self, count: usize, what: &str, place: &Place) {
        let count = count as u64;
        match self.problems.get_mut(what) {
            Some(problem) => problem.count += count,
            None if count == 0 => {}
            None => drop(
                self.problems
                    .insert(what.into(), Problem { count, first: place.to_string(), is_doubt: false }),
            ),
        }
    }

    /// A problem after which nothing may be scored. `what` ends with the flag that settles it.
    pub fn doubt(&mut self, count: usize, what: &str, place: &Place) {
        self.problems(count, what, place);
        self.problems.entry(what.into()).and_modify(|problem| problem.is_doubt = true);
    }

    pub fn ensure_no_doubt(&self) -> anyhow::Result<()> {
        match self.problems.iter().find(|(_, problem)| problem.is_doubt) {
            Some((what, problem)) => anyhow::bail!("{}: {}", problem.first, counted(problem.count, what)),
            None => Ok(()),
        }
    }

    pub fn repairs(&self) -> Repairs {
        let mut repairs = Repairs::new();
        for (what, problem) in &self.problems {
            let without_names = Vec::from_iter(what.split('`').step_by(2)).join("…");
            let without_advice =
                without_names.split(". ").next().and_then(|first| first.split(" (see ").next());
            *repairs.entry(without_advice.unwrap_or_default().into()).or_default() += problem.count;
        }
        repairs
    }

    pub fn absorb(&mut self, other: Self) {
        self.format.extend(other.format);
        self.fields.extend(other.fields);
        self.not_read.extend(other.not_read);
        self.labelling.add(other.labelling);
        for (what, problem) in other.problems {
            let count = problem.count;
            self.problems.entry(what).and_modify(|own| own.count += count).or_insert(problem);
        }
    }

    /// `a, b and 3 more`, unless all was read.
    pub fn not_read_in_words(&self, most: usize) -> Option<String> {
        let more = self.not_read.len().checked_sub(most + 1).map(|more| format!("{} more", more + 1));
        Some(leakmeter_messages::wording::and(self.not_read.iter().take(most).cloned().chain(more)))
            .filter(|words| !words.is_empty())
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.problems
            .iter()
            .map(|(what, problem)| format!("{}: {}", problem.first, counted(problem.count, what)))
    }
}

/// Those by which a span or a record is not scored. The rest depend only on how the file was saved.
pub fn losses(mut repairs: Repairs) -> Repairs {
    repairs.retain(|what, _| what.ends_with("were dropped") || what.ends_with("were left out"));
    repairs
}

/// A problem in words, as in "3 documents have no text".
pub fn counted(count: u64, what: &str) -> String {
    match count == 1 && ["file ", "field ", "table "].iter().any(|start| what.starts_with(start)) {
        true => format!("the {what}"),
        false => format!("{} {what}", leakmeter_messages::wording::count(count)),
    }
}
