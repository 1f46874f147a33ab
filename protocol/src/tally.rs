//! Per-document counts of every entry on one dataset: all that tables and intervals derive from.
//! A tally holds no text, so a bundle can carry it and a stranger can recompute the scores.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::contamination::Cell;
use crate::detection::masking::MaskingCounts;
use crate::document::{Answer, Document, Name};
use crate::failures::Failure;
use crate::measures::{FIXED_POINT, floor};
use crate::sums::{add, distinct};
use crate::views::View;

/// Kinds of dataset are never averaged together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Synthetic privacy data.
    Synthetic,
    /// Real privacy data.
    #[default]
    Real,
    /// Plain named entities.
    Entities,
    /// Text without spans.
    Text,
}

impl Kind {
    pub fn title(self) -> &'static str {
        ["synthetic privacy data", "real privacy data", "plain named entities", "plain text"][self as usize]
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unit {
    pub id: Name,
    pub group: Name,
    pub lang: Name,
}

impl From<&Document> for Unit {
    fn from(document: &Document) -> Self {
        Self { id: document.id.clone(), group: document.group.clone(), lang: document.lang.clone() }
    }
}

/// How much of the gold the full view scores.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    pub scored: u64,
    pub total: u64,
    /// By type where the view leaves a type out, by label where a label is out of scope.
    pub left_out: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub name: String,
    pub kind: Kind,
    pub columns: Vec<String>,
    pub coverage: Coverage,
    /// The types of the full and the shared view.
    pub types: BTreeMap<View, BTreeSet<String>>,
    pub units: Vec<Unit>,
    pub entries: BTreeMap<String, Row>,
    pub controls: BTreeMap<String, Row>,
}

/// What a manifest says of an entry, as far as it bears on comparing it on this dataset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Standing {
    pub contamination: Cell,
    /// Why the cell is not clean. `None` beside `unknown` means that no manifest was at hand.
    pub contamination_reason: Option<String>,
    /// Languages of this dataset that the entry does not claim.
    pub unclaimed_languages: BTreeSet<String>,
    /// The types that the entry's label map can yield.
    pub supported_types: Option<BTreeSet<String>>,
    pub sweep: Option<SweepPoint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SweepPoint {
    pub family: String,
    pub key: String,
    pub value: f64,
}

/// The name of the sweep that an entry is a point of, or else its own.
pub fn family<'a>(name: &'a str, sweep: &'a Option<SweepPoint>) -> &'a str {
    sweep.as_ref().map_or(name, |point| &point.family)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Row {
    pub standing: Standing,
    /// For each view, the columns of the first document, then of the second, and so on.
    pub views: BTreeMap<View, Vec<u32>>,
    pub failures: BTreeMap<Failure, u64>,
    pub details: Details,
}

/// Totals that need no interval, and so are not kept by document.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    pub by_type: BTreeMap<String, Vec<u64>>,
    /// By the first code point of a bucket: `[gold, partial_gold_hits]`.
    pub by_position: BTreeMap<u32, [u64; 2]>,
    pub curve: Vec<(f64, Vec<u64>)>,
    /// `(masked recall aimed at, threshold that reached it on dev)`
    pub operating_points: Vec<(f64, Option<f64>)>,
    /// By annotator.
    pub masking: BTreeMap<String, MaskingCounts>,
    /// `[gold, leaked_full, leaked_partial]` with the tool's own output as the visible text.
    pub own_output: Option<[u64; 3]>,
    pub notes: Notes,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Notes {
    /// The spans were recovered from the tool's text.
    pub aligned: bool,
    /// Placeholders for which the aligner found no place.
    pub unplaced: u64,
    /// Predictions dropped because their label is out of scope or not mapped.
    pub out_of_scope: u64,
    /// Documents that the tool says it did not read to the end.
    pub truncated: u64,
    /// Language identification: `[documents, correct]` by script.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub by_script: BTreeMap<String, [u64; 2]>,
    /// Language identification: `(true language, answer, documents)`, commonest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub confusions: Vec<(String, String, u64)>,
}

/// One document's part in a measure of a task other than detection.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Figure {
    /// A value to average, or none.
    Mean(Option<f64>),
    /// So many hits out of so many.
    Share(u32, u32),
}

impl Figure {
    pub fn value(self) -> Option<f64> {
        match self {
            Self::Mean(value) => value,
            Self::Share(hits, of) => (of > 0).then(|| f64::from(hits) / f64::from(of)),
        }
    }

    pub fn flag(value: Option<bool>) -> Self {
        Self::Share(u32::from(value == Some(true)), u32::from(value.is_some()))
    }
}

/// One document's figures by measure.
pub type Figures = BTreeMap<String, Figure>;

/// An entry's answers and the figures that they earn, document by document.
pub struct Figured<'a> {
    pub name: String,
    pub standing: Standing,
    pub answers: &'a [Answer],
    pub figures: Vec<Figures>,
}

impl Tally {
    pub fn of_figures(name: &str, kind: Kind, documents: &[Document], rows: Vec<Figured>) -> Self {
        let mut measures = BTreeMap::new();
        for (measure, figure) in rows.iter().flat_map(|row| &row.figures).flatten() {
            let suffix = match figure {
                Figure::Mean(None) | Figure::Share(_, 0) => continue,
                Figure::Mean(_) => "sum",
                Figure::Share(..) => "hits",
            };
            measures.insert(measure.as_str(), suffix);
        }
        let named =
            measures.iter().flat_map(|(name, suffix)| [format!("{name}.{suffix}"), format!("{name}.n")]);
        let columns = ["docs".into(), "failed_docs".into()].into_iter().chain(named).collect();
        let entry = |figured: &Figured| {
            let mut row = Row { standing: figured.standing.clone(), ..Row::default() };
            let mut counts = Vec::new();
            for (answer, figures) in figured.answers.iter().zip(&figured.figures) {
                counts.extend([1, u32::from(answer.failure.is_some())]);
                row.details.notes.truncated += u64::from(answer.truncated);
                answer.failure.into_iter().for_each(|kind| *row.failures.entry(kind).or_default() += 1);
                counts.extend(measures.keys().flat_map(|&measure| match figures.get(measure) {
                    Some(Figure::Mean(Some(value))) => {
                        [((value - floor(measure)) * FIXED_POINT).round() as u32, 1]
                    }
                    Some(&Figure::Share(hits, of)) => [hits, of],
                    _ => [0, 0],
                }));
            }
            row.views.insert(View::Full, counts);
            (figured.name.clone(), row)
        };
        let (units, entries) = (documents.iter().map(Unit::from).collect(), rows.iter().map(entry).collect());
        Self { name: name.into(), kind, columns, units, entries, ..Self::default() }
    }

    pub fn row(&self, name: &str) -> Option<&Row> {
        self.entries.get(name).or_else(|| self.controls.get(name))
    }

    pub fn languages(&self) -> BTreeSet<&str> {
        distinct(self.units.iter().map(|unit| unit.lang.as_str()))
    }

    /// Each document with its counts.
    pub fn documents<'a>(&'a self, row: &'a Row, view: View) -> impl Iterator<Item = (&'a Unit, &'a [u32])> {
        let counts = row.views.get(&view).map_or(&[][..], Vec::as_slice);
        self.units.iter().zip(counts.chunks_exact(self.columns.len()))
    }

    /// The sum of the counts of the documents that `keep` accepts.
    pub fn total(&self, row: &Row, view: View, keep: impl Fn(&Unit, &[u32]) -> bool) -> Vec<u64> {
        let mut total = vec![0; self.columns.len()];
        self.documents(row, view)
            .filter(|(unit, counts)| keep(unit, counts))
            .for_each(|(_, counts)| add(&mut total, counts));
        total
    }

    /// Whether its parts fit together. A tally read from a bundle may hold anything.
    pub fn is_well_formed(&self, task: crate::measures::Task) -> bool {
        let width = self.columns.len();
        let fits = |row: &Row| {
            row.views.contains_key(&View::Full)
                && row.views.values().all(|counts| counts.len() == width * self.units.len())
                && row
                    .details
                    .by_type
                    .values()
                    .chain(row.details.curve.iter().map(|p| &p.1))
                    .all(|c| c.len() == width)
        };
        let detects = task == crate::measures::Task::Detect;
        width >= 2
            && (!detects || self.columns == crate::detection::counts::NAMES)
            && self.entries.values().chain(self.controls.values()).all(fits)
    }
}
