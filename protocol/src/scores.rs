//! The scores file. It holds no time, path or text, and the same seed gives it the same bytes.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::assessment::{Assessment, Meets, OverallAdvice};
use crate::contamination::Contamination;
use crate::decisions::Verdict;
pub use crate::estimate::Estimate;
use crate::failures::{FLAGGED_BELOW, Failure};
use crate::measures::{MeasureId, Sheet};
use crate::missed::Missed;
use crate::policy::{LabelMisses, Policy, ValueClass};
use crate::probe::Probe;
use crate::tally::{Coverage, Kind, Notes, Standing, family};
use crate::tasks::Task;
use crate::tasks::detect::agreement::Findings;
use crate::tasks::detect::masking::MaskingCounts;
use crate::views::View;
use crate::{Protocol, TaskScoring};

pub const OVERMASK_BUDGET: f64 = 0.10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    pub task: Task,
    pub seed: u64,
    /// Draws for intervals and tests.
    pub resamples: usize,
    /// The most over-masking with which a detector still gets a rank.
    pub overmask_budget: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scores {
    /// The version of this file's format.
    pub format: u32,
    /// The version of the rules under which it was scored.
    #[schemars(with = "u32")]
    pub protocol: Protocol,
    pub settings: Settings,
    /// The scores on each dataset, by its name.
    pub datasets: BTreeMap<String, DatasetScores>,
    /// Means over languages and datasets, for each kind of dataset and each view.
    pub tables: Vec<Tables>,
    /// Datasets without gold. They get no score.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unlabelled: BTreeMap<String, Findings>,
    /// For detectors: what must be hidden. Every count and measure is under it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<Policy>,
    /// For detectors: the answer over all datasets, under the study's policy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<OverallAdvice>,
    /// All that lies behind the verdicts: first under the study's policy, and then under each other shipped one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assessments: Vec<Assessment>,
    /// For rewriters, by dataset: those that no other beats on both leakage and utility, from the one that keeps most.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub frontiers: BTreeMap<String, Vec<String>>,
}

impl Scores {
    /// The version of the scores file.
    pub const FORMAT: u32 = 1;

    /// How its protocol compares the entries of its task.
    pub fn scoring(&self) -> TaskScoring {
        self.protocol.scoring().of(self.settings.task)
    }

    pub fn sheet(&self, data: &DatasetScores) -> Sheet {
        Sheet::new(self.protocol, self.settings.task, &data.columns)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DatasetScores {
    pub kind: Kind,
    pub documents: usize,
    /// Sets of documents that belong together, and are resampled as one.
    pub groups: usize,
    /// How many gold spans were scored, and which were left out.
    pub coverage: Coverage,
    /// The types that each view scores.
    pub types: BTreeMap<View, BTreeSet<String>>,
    /// The names of the counts, in the order of a tally.
    pub columns: Vec<String>,
    /// For detectors: all gold that has a type, whatever the policy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gold: Vec<GoldClass>,
    /// Each entry's scores, by its name.
    pub entries: BTreeMap<String, RowScores>,
    /// The rows that need no tool. They have an entry's shape, with nothing under `by_type`.
    pub controls: BTreeMap<String, RowScores>,
    /// Each two entries compared, in the full view and pooled over the documents.
    pub pairs: Vec<Pair>,
    /// For detectors: the answer on this dataset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoldClass {
    #[serde(flatten)]
    pub class: ValueClass,
    pub values: u64,
}

impl DatasetScores {
    /// Planted values can show that an entry misses a limit, but not that it meets one.
    pub fn is_planted(&self) -> bool {
        self.entries.values().any(|row| row.probe.is_some())
    }

    pub fn classes(&self) -> Vec<ValueClass> {
        self.gold.iter().map(|own| own.class.clone()).collect()
    }

    /// The entries by rank, then those without one, with a sweep's points in order.
    pub fn by_rank(&self) -> Vec<(&String, &RowScores)> {
        let mut rows = Vec::from_iter(&self.entries);
        rows.sort_by_key(|&(name, row)| {
            let sweep = &row.standing.sweep;
            let place = row.rank.map_or(usize::MAX, |rank| rank.place);
            (place, sweep.is_some(), family(name, sweep), sweep.as_ref().map(|point| point.value.to_bits()))
        });
        rows
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    pub value: Option<f64>,
}

/// Counts, and the measures that follow from them, without intervals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Block {
    pub counts: BTreeMap<String, u64>,
    pub metrics: BTreeMap<String, Point>,
}

impl Block {
    pub fn value(&self, measure: &str) -> Option<f64> {
        self.metrics.get(measure)?.value
    }
}

/// One view, pooled over the documents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pooled {
    /// The totals from which the measures follow.
    pub counts: BTreeMap<String, u64>,
    /// Each measure by its name, such as `miss_rate`.
    pub metrics: BTreeMap<String, Estimate>,
    pub by_language: BTreeMap<String, Block>,
}

impl Pooled {
    /// An estimate without a value for a measure that the scores do not hold.
    pub fn estimate(&self, measure: &str) -> Estimate {
        self.metrics.get(measure).copied().unwrap_or_default()
    }

    /// The value of a [`MeasureId`] or a [`crate::measures::MeasureKey`].
    pub fn value(&self, measure: impl std::fmt::Display) -> Option<f64> {
        self.estimate(&measure.to_string()).value
    }
}

/// One entry or control on one dataset. Its `counts` and `metrics` are those of the full view, pooled over the documents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RowScores {
    #[serde(flatten)]
    pub standing: Standing,
    /// The full view.
    #[serde(flatten)]
    pub full: Pooled,
    /// The documents on which it failed, by the kind of failure.
    pub failures: BTreeMap<Failure, u64>,
    pub rank: Option<Rank>,
    /// Why a detector has no rank.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unranked: Option<String>,
    /// Whether a detector meets the policy. It is absent on a dataset without a value to hide.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meets: Option<Meets>,
    /// Gold's labels with 8 or more values to hide, of which it misses over half.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blind_spots: Option<Vec<LabelMisses>>,
    /// The shared and the supported view.
    pub views: BTreeMap<View, Pooled>,
    /// The same scores without the documents on which it failed.
    pub completed_only: Block,
    /// Any span can hide a value of a type, but only that type's own spans count as its over-masking.
    pub by_type: BTreeMap<String, Block>,
    /// What the policy hides, by subtype and by gold's own label, as `NUMBER:account` and `NUMBER:iban`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub by_label: BTreeMap<String, Missed>,
    /// For each class of the dataset's `gold`: the misses, and the misses where years may stay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missed_by_class: Vec<[u64; 2]>,
    /// By where a value starts, in steps of 1,000 code points. It shows where a tool stops reading.
    pub by_position: Vec<Position>,
    /// Where any document has several annotators: the misses against each, in name order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by_annotator: Vec<AnnotatorMisses>,
    /// Where a threshold only filters the spans: the scores at each threshold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub curve: Vec<CurvePoint>,
    /// The scores at the thresholds that reached a fixed masked recall on dev.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operating_points: Vec<OperatingPoint>,
    /// TAB's measures, where gold marks mentions as DIRECT or QUASI.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub masking: Option<Masking>,
    /// Where the tool returns redacted text: the leak rate of that text, less its placeholders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_output: Option<OwnOutput>,
    #[serde(flatten)]
    pub notes: Notes,
    /// Where values are planted: the misses by type and variation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probe: Option<Probe>,
    /// For each measure that is a mean of values from 0 to 1, the documents in each tenth.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub distributions: BTreeMap<String, [u64; 10]>,
    /// For each mean that rests on only some of the records, how many.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub records_behind: BTreeMap<String, u64>,
}

impl RowScores {
    pub fn view(&self, view: View) -> Option<&Pooled> {
        if view == View::Full { Some(&self.full) } else { self.views.get(&view) }
    }

    /// One for each class, given how many values each has. `None` for a row that was counted without classes.
    pub fn counts_by_class(&self, sizes: &[u64], policy: &Policy) -> Option<Vec<Missed>> {
        let of_class = |(missed, &values): (&[u64; 2], &u64)| Missed {
            missed: missed[usize::from(policy.spare_years)],
            values,
        };
        (!self.missed_by_class.is_empty())
            .then(|| self.missed_by_class.iter().zip(sizes).map(of_class).collect())
    }

    /// It has seen the data.
    pub fn is_excluded(&self) -> bool {
        self.standing.contamination == Contamination::Excluded
    }

    pub fn is_incomplete(&self) -> bool {
        self.full.value(MeasureId::CompletionRate).is_some_and(|rate| rate < FLAGGED_BELOW)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    /// The first code point of this step.
    pub from: u32,
    /// The gold spans that start in it.
    pub gold: u64,
    /// Those that a prediction of the same type overlaps.
    pub partial_gold_hits: u64,
    pub partial_recall: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missed: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AnnotatorMisses {
    pub values: u64,
    pub missed: u64,
}

/// The counts and measures at one threshold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CurvePoint {
    pub threshold: f64,
    #[serde(flatten)]
    pub block: Block,
}

/// The threshold that reached a masked recall on dev, and what it gives here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OperatingPoint {
    /// The masked recall that was to be reached.
    pub target: f64,
    /// It is null when no threshold reached the target.
    pub threshold: Option<f64>,
    pub result: Option<Block>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Masking {
    pub metrics: BTreeMap<String, Point>,
    /// Annotators are numbered in name order, since a name may be a person's.
    pub by_annotator: Vec<MaskingCounts>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OwnOutput {
    pub gold: u64,
    /// The values that can be read whole.
    pub leaked_full: u64,
    /// The others, of which a word of four or more code points can be read.
    pub leaked_partial: u64,
    pub leak_rate: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rank {
    /// The best is 1, and entries that tie share a place.
    pub place: usize,
    /// The best place in its 95% interval.
    pub low: Option<usize>,
    /// The worst place in that interval.
    pub high: Option<usize>,
    /// Its over-masking is within the budget.
    pub within_budget: bool,
}

/// Two entries, `a` and `b` in name order, compared on one measure.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pair {
    pub a: String,
    pub b: String,
    pub metric: String,
    /// The value of `a` less that of `b`.
    pub difference: Option<f64>,
    /// The lower bound of the difference's 95% interval.
    pub low: Option<f64>,
    /// The upper bound of that interval.
    pub high: Option<f64>,
    /// The p-value before any correction.
    pub p: Option<f64>,
    /// The p-value after Holm's correction for the number of pairs.
    pub p_holm: Option<f64>,
    /// The better entry. It is named only where `p_holm` is below 0.05 and the pair is not withheld.
    pub winner: Option<String>,
    /// For an undecided pair, roughly the further groups that would decide it.
    pub more_groups: Option<u64>,
    /// Why the protocol draws no conclusion from this pair, whatever its p-value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withheld: Option<String>,
    /// Beside `exposure_rate`: the exact test on exposed documents.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mcnemar: Option<McNemar>,
}

/// The pairs on the measure that the verdict rests on, which the scores list first.
pub fn headline_pairs<'a>(pairs: impl IntoIterator<Item = &'a Pair>) -> Vec<&'a Pair> {
    let mut pairs: Vec<&Pair> = pairs.into_iter().collect();
    let headline = pairs.first().map(|pair| &pair.metric);
    pairs.retain(|pair| Some(&pair.metric) == headline);
    pairs
}

impl Pair {
    /// In either order.
    pub fn is_between(&self, one: &str, other: &str) -> bool {
        (self.a == one && self.b == other) || (self.a == other && self.b == one)
    }

    /// It keeps its figures, and names no winner.
    pub(crate) fn withhold(&mut self, reason: String) {
        self.withheld = Some(reason);
        self.winner = None;
        self.more_groups = None;
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct McNemar {
    /// The documents that `a` leaves exposed and `b` does not.
    pub only_a: u64,
    /// The documents that `b` leaves exposed and `a` does not.
    pub only_b: u64,
    pub p: f64,
}

/// Languages by dataset.
pub type Basis = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Average {
    /// The datasets that it rests on, each with its languages.
    pub basis: Basis,
    pub metrics: BTreeMap<String, Estimate>,
    /// One of its cells is below 99% completion.
    pub incomplete: bool,
    pub rank: Option<Rank>,
}

/// Means over languages and then datasets, for one kind of dataset and one view.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tables {
    pub kind: Kind,
    pub view: View,
    /// Each entry on its clean datasets and claimed languages. Not a ranking.
    pub own: BTreeMap<String, Average>,
    /// As `own`, on the datasets where its contamination is unknown.
    pub unknown: BTreeMap<String, Average>,
    /// Datasets clean for all entries, languages that all claim. Empty when there are none.
    pub same_set: BTreeMap<String, Average>,
    pub same_set_controls: BTreeMap<String, Average>,
    pub same_set_pairs: Vec<Pair>,
    /// For every pair, datasets clean for both and languages that both claim.
    pub pairwise: Vec<PairOn>,
}

/// A pair, compared on the datasets and languages that suit both entries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PairOn {
    #[serde(flatten)]
    pub pair: Pair,
    /// The datasets that it rests on, each with its languages.
    pub basis: Basis,
}
