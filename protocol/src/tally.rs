//! Per-document counts of every entry on one dataset: all that tables and intervals derive from.
//! A tally holds no text, so a bundle can carry it and a stranger can recompute the scores.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Protocol;
use crate::contamination::Contamination;
use crate::document::{Answer, Document, Name, is_default};
use crate::failures::Failure;
use crate::gold_values::{GoldValues, Outcome};
use crate::measures::{FIXED_POINT, MeasureId, MeasureKey};
use crate::probe::ProbeCounts;
use crate::sums::{add, distinct};
use crate::tasks::detect::Control;
use crate::tasks::detect::counts::{Count, NAMES};
use crate::tasks::detect::masking::MaskingCounts;
use crate::tasks::{Counted, Task};
use crate::views::View;

/// Every tally opens with the columns `docs` and `failed_docs`. In a tally of figures, each measure
/// then has two: `NAME.sum` in fixed point or `NAME.hits`, followed by `NAME.n`.
pub(crate) const FIRST_FIGURE_COLUMN: usize = Count::FailedDocs as usize + 1;
pub(crate) const MEAN_SUFFIX: &str = ".sum";
pub(crate) const SHARE_SUFFIX: &str = ".hits";
const CASES_SUFFIX: &str = ".n";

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
        match self {
            Self::Synthetic => "synthetic privacy data",
            Self::Real => "real privacy data",
            Self::Entities => "plain named entities",
            Self::Text => "plain text",
        }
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
    /// The gold spans that are scored.
    pub scored: u64,
    /// All gold spans.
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
    /// For detectors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<GoldValues>,
    pub entries: BTreeMap<String, Row>,
    pub controls: BTreeMap<String, Row>,
}

/// What a manifest says of an entry, as far as it bears on comparing it on this dataset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Standing {
    /// Whether the entry may have seen this dataset while it was made: `clean` is no, and `excluded` is yes.
    pub contamination: Contamination,
    /// Why it is not `clean`. Null beside `unknown` means that no manifest was at hand.
    pub contamination_reason: Option<String>,
    /// Languages of this dataset that the entry does not claim.
    pub unclaimed_languages: BTreeSet<String>,
    /// The types that the entry's label map can yield.
    pub supported_types: Option<BTreeSet<String>>,
    /// Where it is one of several values of a setting: which one.
    pub sweep: Option<SweepPoint>,
    /// It was chosen after the misses on these documents had been opened, so they cannot show that it meets a policy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_opened_misses: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SweepPoint {
    /// The entry that is swept.
    pub family: String,
    /// The setting that varies.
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
    /// The missed values in each of those buckets.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub missed_by_position: BTreeMap<u32, u64>,
    /// One for each of the tally's `values`, for an entry or a control without skill.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outcomes: Vec<Outcome>,
    pub curve: Vec<(f64, Vec<u64>)>,
    /// `(masked recall aimed at, threshold that reached it on dev)`
    pub operating_points: Vec<(f64, Option<f64>)>,
    /// By annotator.
    pub masking: BTreeMap<String, MaskingCounts>,
    /// `[values, missed]` by annotator, where any document has several.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub misses_by_annotator: BTreeMap<String, [u64; 2]>,
    /// `[gold, leaked_full, leaked_partial]` with the tool's own output as the visible text.
    pub own_output: Option<[u64; 3]>,
    pub notes: Notes,
    /// Where values are planted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probe: Option<ProbeCounts>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Notes {
    /// The spans were recovered from the tool's text.
    pub aligned: bool,
    /// Placeholders for which the aligner found no place.
    pub unplaced: u64,
    /// Predictions whose label is OTHER or not mapped. They mask all the same.
    pub out_of_scope: u64,
    /// Places where the tool wrote other words, and no placeholder. Nothing checked whether those can be
    /// reversed.
    #[serde(skip_serializing_if = "is_default")]
    pub substituted: u64,
    /// The entry's `ignore_labels`. Its spans under these mask nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore_labels: Vec<String>,
    /// Documents that the tool says it did not read to the end.
    pub truncated: u64,
    /// Language identification: for each script, its documents and then the right answers.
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

/// These figures, each under its measure's name.
pub fn figures(by_measure: impl IntoIterator<Item = (MeasureId, Figure)>) -> Figures {
    by_measure.into_iter().map(|(measure, figure)| (measure.name().into(), figure)).collect()
}

/// An entry's answers and the figures that they earn, document by document.
pub struct Figured<'a> {
    pub name: String,
    pub standing: Standing,
    pub answers: &'a [Answer],
    pub figures: Vec<Figures>,
}

/// The two columns of one measure in a tally of figures.
struct FigureColumns {
    suffix: &'static str,
    /// The measure's least value, which is taken off a mean.
    least: f64,
}

impl FigureColumns {
    /// By name, for each measure that has a value in any document.
    fn of<'a>(rows: &'a [Figured]) -> BTreeMap<&'a str, Self> {
        let mut suffixes = BTreeMap::new();
        for (name, figure) in rows.iter().flat_map(|row| &row.figures).flatten() {
            let suffix = match figure {
                Figure::Mean(None) | Figure::Share(_, 0) => continue,
                Figure::Mean(Some(_)) => MEAN_SUFFIX,
                Figure::Share(..) => SHARE_SUFFIX,
            };
            suffixes.insert(name.as_str(), suffix);
        }
        let least = |name| MeasureKey::parse(name).map_or(0.0, |key| key.unit().least());
        suffixes.into_iter().map(|(name, suffix)| (name, Self { suffix, least: least(name) })).collect()
    }

    fn counts(&self, figure: Option<&Figure>) -> [u32; 2] {
        match figure {
            Some(Figure::Mean(Some(value))) => [((value - self.least) * FIXED_POINT).round() as u32, 1],
            Some(&Figure::Share(hits, tries)) => [hits, tries],
            Some(Figure::Mean(None)) | None => [0, 0],
        }
    }
}

impl Figured<'_> {
    fn row(&self, measures: &BTreeMap<&str, FigureColumns>) -> Row {
        let mut row = Row { standing: self.standing.clone(), ..Row::default() };
        let mut counts = Vec::new();
        for (answer, figures) in self.answers.iter().zip(&self.figures) {
            counts.extend([1, u32::from(answer.failure.is_some())]);
            for (&name, columns) in measures {
                counts.extend(columns.counts(figures.get(name)));
            }
            row.details.notes.truncated += u64::from(answer.truncated);
            if let Some(kind) = answer.failure {
                *row.failures.entry(kind).or_default() += 1;
            }
        }
        row.views.insert(View::Full, counts);
        row
    }
}

impl Tally {
    pub fn of_figures(name: &str, kind: Kind, documents: &[Document], rows: Vec<Figured>) -> Self {
        let measures = FigureColumns::of(&rows);
        let mut columns: Vec<String> = NAMES[..FIRST_FIGURE_COLUMN].iter().map(|&name| name.into()).collect();
        for (name, FigureColumns { suffix, .. }) in &measures {
            columns.extend([format!("{name}{suffix}"), format!("{name}{CASES_SUFFIX}")]);
        }
        Self {
            name: name.into(),
            kind,
            columns,
            units: documents.iter().map(Unit::from).collect(),
            entries: rows.iter().map(|entry| (entry.name.clone(), entry.row(&measures))).collect(),
            ..Self::default()
        }
    }

    /// The entries that enter pairs. The points of a sweep do not, since they are one curve.
    pub fn compared_entries(&self) -> Vec<&str> {
        let single = self.entries.iter().filter(|(_, row)| row.standing.sweep.is_none());
        single.map(|(name, _)| name.as_str()).collect()
    }

    /// Whether the row says what became of each value. One that was counted before there were policies does not.
    pub(crate) fn has_outcomes(&self, row: &Row) -> bool {
        self.values.is_some() && !row.details.outcomes.is_empty()
    }

    pub(crate) fn entries_with_outcomes(&self) -> impl Iterator<Item = (&String, &Row)> {
        self.entries.iter().filter(|(_, row)| self.has_outcomes(row))
    }

    /// A tally of spans with this protocol's columns. Those that it lacked are 0, and what that protocol lacks is dropped.
    pub fn with_columns_of(mut self, protocol: Protocol) -> Self {
        let columns = protocol.scoring().span_columns();
        let (before, after) = (self.columns.len(), columns.len());
        for Row { views, details, .. } in self.entries.values_mut().chain(self.controls.values_mut()) {
            for counts in views.values_mut() {
                let resized = counts
                    .chunks(before)
                    .flat_map(|own| own.iter().copied().chain(std::iter::repeat(0)).take(after));
                *counts = resized.collect();
            }
            let on_curve = details.curve.iter_mut().map(|(_, counts)| counts);
            details.by_type.values_mut().chain(on_curve).for_each(|counts| counts.resize(after, 0));
            if after < before {
                details.outcomes.clear();
                details.missed_by_position.clear();
            }
        }
        if after < before {
            self.values = None;
            self.controls.remove(Control::MaskShapes.name());
        }
        Self { columns: columns.iter().map(|&name| name.into()).collect(), ..self }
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

    /// A group may be named by a template's text, and an annotator by a person's name. Numbers that
    /// keep their order give the same draws.
    pub fn number_groups_and_annotators(&mut self) {
        fn numbered<T>(by_annotator: &mut BTreeMap<String, T>) {
            let in_order = std::mem::take(by_annotator).into_values().enumerate();
            by_annotator.extend(in_order.map(|(at, counts)| (format!("{at:04}"), counts)));
        }
        let groups: BTreeSet<Name> = self.units.iter().map(|unit| unit.group.clone()).collect();
        let width = groups.len().to_string().len();
        let numbers: BTreeMap<Name, usize> = groups.into_iter().zip(0..).collect();
        for unit in &mut self.units {
            unit.group = format!("{:0width$}", numbers[&unit.group]).into();
        }
        for row in self.entries.values_mut().chain(self.controls.values_mut()) {
            numbered(&mut row.details.masking);
            numbered(&mut row.details.misses_by_annotator);
        }
    }

    /// Whether its parts fit together. A tally read from a bundle may hold anything.
    pub fn fits(&self, protocol: Protocol, task: Task) -> bool {
        let width = self.columns.len();
        let has_its_columns = match task.rules().counted {
            Counted::Spans => self.columns == protocol.scoring().span_columns(),
            Counted::Figures => width >= FIRST_FIGURE_COLUMN,
        };
        let values = self.values.as_ref().map_or(0, |gold| gold.class_of.len());
        let is_whole = |row: &Row| {
            let on_curve = row.details.curve.iter().map(|(_, counts)| counts);
            [0, values].contains(&row.details.outcomes.len())
                && row.views.contains_key(&View::Full)
                && row.views.values().all(|counts| counts.len() == width * self.units.len())
                && row.details.by_type.values().chain(on_curve).all(|counts| counts.len() == width)
        };
        has_its_columns
            && self.values.iter().all(|gold| gold.fits(self.units.len()))
            && self.entries.values().chain(self.controls.values()).all(is_whole)
    }
}
