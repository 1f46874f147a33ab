//! What `recommend` found: the choice, how it did on test, and what else was tried on dev.

use std::collections::{BTreeMap, BTreeSet};

use leakmeter_data::Labelling;
use leakmeter_protocol::assessment::Meets;
use leakmeter_protocol::choice::{LearnedPattern, Shortcoming, Step};
use leakmeter_protocol::explanation::Explanation;
use leakmeter_protocol::scores::{Estimate, RowScores};
use leakmeter_protocol::tracks::Config;
use serde::Serialize;

use crate::cost::RunningCost;
use crate::requirements::Check;

#[derive(Serialize)]
pub struct Recommendation {
    pub choice: Confirmed,
    #[serde(flatten)]
    pub search: Searched,
}

/// All of this is from dev alone.
#[derive(Serialize)]
pub struct Searched {
    pub dev_documents: usize,
    /// The candidates and unions that were counted.
    pub tried: usize,
    /// Whether those were all that could meet the requirements.
    pub exhaustive: bool,
    /// Entries that were not searched, each with words that follow "it".
    pub left_out: BTreeMap<String, String>,
    /// It misses less than the choice, but not significantly, and is no simpler or cheaper.
    pub close_rival: Option<Tried>,
    /// It misses fewer values than the choice, but yields to another for the identifiers or the names that it misses.
    pub misses_more_names: Option<Tried>,
    /// Where the choice may have seen the data: the choice among those that declare their training data.
    pub best_declared: Option<Tried>,
    /// It misses significantly less than the choice, but over-masks too much.
    pub over_limit: Option<Tried>,
    /// It misses less than the choice, but is too slow.
    pub too_slow: Option<Tried>,
    /// The best single entry, pair and union of three.
    pub best_by_size: Vec<Tried>,
    /// Those that no other beats on both misses and over-masking.
    pub frontier: Vec<Tried>,
    /// By dataset: why the choice still misses what it does.
    pub dev_misses: BTreeMap<String, Explanation>,
}

/// A candidate or a union, with any steps and its figures on dev.
#[derive(Clone, Serialize)]
pub struct Tried {
    pub members: Vec<String>,
    /// By member: those of its grid that are not its defaults.
    pub settings: BTreeMap<String, Config>,
    pub steps: Vec<Step<String>>,
    pub miss_rate: f64,
    pub identifier_miss_rate: Option<f64>,
    pub name_miss_rate: Option<f64>,
    pub overmask_rate: f64,
    pub meets_on_dev: bool,
    pub falls_short: Vec<Shortcoming>,
    /// On the dataset where it is slowest.
    pub cost: Option<RunningCost>,
}

#[derive(Serialize)]
pub struct Confirmed {
    pub members: Vec<String>,
    pub settings: BTreeMap<String, Config>,
    pub steps: Vec<Step<String>>,
    /// Those of the steps.
    pub patterns: Vec<LearnedPattern>,
    /// Every requirement, on all datasets together.
    pub meets: Meets,
    pub requirements: Vec<Check>,
    pub dev: Tried,
    /// The one on which it misses most, and its scores there.
    pub dataset: String,
    pub test: RowScores,
    pub without_patterns: RowScores,
    /// How many different choices the test documents have judged, with this one.
    pub choices_judged: usize,
    pub datasets: BTreeMap<String, OnTest>,
}

impl Confirmed {
    /// Whether a requirement that the user gave is shown to be missed.
    pub fn misses_a_wish(&self) -> bool {
        self.requirements.iter().any(|check| check.is_given && check.meets == Meets::No)
    }
}

#[derive(Serialize)]
pub struct OnTest {
    pub scores: RowScores,
    /// The same as `scores`, where it has no patterns.
    pub without_patterns: RowScores,
    /// About so many more test documents would decide what is undecided.
    pub more_documents: Option<u64>,
    /// What the policy hides, and the test documents have no value of.
    pub not_tested: Vec<String>,
    /// Those that are scored.
    pub types: BTreeSet<String>,
    /// Of all records, also those without a value: the share that still holds one.
    pub leaking_records: Estimate,
    /// By member: what would change without it. Empty for a single entry.
    pub adds: BTreeMap<String, Addition>,
    pub cost: Option<RunningCost>,
    #[serde(skip_serializing_if = "Labelling::is_empty")]
    pub labelling: Labelling,
}

#[derive(Serialize)]
pub struct Addition {
    /// So many more would be missed. It is below 0 for a member whose failures cost more than it finds.
    pub values: i64,
    pub miss_rate: f64,
    pub overmask_rate: f64,
}
