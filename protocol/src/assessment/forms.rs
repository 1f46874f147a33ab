//! What the scores file says of each policy.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::is_default;
use crate::estimate::Estimate;
use crate::missed::Missed;
use crate::policy::{ALL, LabelMisses, Policy};

/// What the overall limit is on, where it is held against the identifiers alone.
pub const IDENTIFIERS: &str = "identifiers";

/// From the worst to the best, so that several demands together are met as the least of them is.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Meets {
    No,
    #[default]
    Undecided,
    Yes,
}

/// All datasets, under one policy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Assessment {
    pub policy: Policy,
    pub datasets: BTreeMap<String, AssessedData>,
    pub verdict: OverallAdvice,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AssessedData {
    /// The values that the policy hides. Without any, nothing is assessed.
    pub values: u64,
    pub entries: BTreeMap<String, Assessed>,
    /// The controls that need no skill.
    pub controls: BTreeMap<String, Assessed>,
    pub verdict: Advice,
    /// Its values are planted, so an entry is at best undecided on it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_planted: bool,
}

impl AssessedData {
    /// The ranked entries in order, and then the others by their misses.
    pub fn in_order(&self) -> Vec<(&String, &Assessed)> {
        let mut entries = Vec::from_iter(&self.entries);
        // Rates are not negative, so their bits have their order.
        entries.sort_by_key(|(_, own)| {
            (own.place.is_none(), own.counts.missed, own.overmask_rate.map(f64::to_bits))
        });
        entries
    }
}

/// What only the counts of each document can give.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// The share that is missed, by what each limit is on.
    pub miss_rates: BTreeMap<String, Estimate>,
    /// The records with a miss, of those with a value.
    pub records: Missed,
    /// The rivals that miss significantly fewer identifiers.
    pub better_on_identifiers: Vec<String>,
}

/// One entry on one dataset, under one policy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Assessed {
    /// Whether it meets the policy.
    pub meets: Meets,
    #[serde(flatten)]
    pub counts: Missed,
    /// Its misses among the values to hide that are identifiers.
    pub identifiers: Missed,
    /// What it leaves of the gold that is free to mask or to leave.
    pub context: Missed,
    pub overmask_rate: Option<f64>,
    /// The share that it masks of the gold that the policy keeps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_mask_rate: Option<f64>,
    /// Its rank under this policy.
    pub place: Option<usize>,
    /// Why it has no place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unranked: Option<String>,
    /// Each of the policy's limits on misses, and whether it holds.
    pub limits: Vec<LimitCheck>,
    /// Gold's labels with 8 or more values to hide, of which it misses over half.
    pub blind_spots: Vec<LabelMisses>,
    /// The labels of which it misses over half, but that have too few values for a blind spot.
    pub rare_and_missed: Vec<LabelMisses>,
    /// Of the labels on which it misses more than the overall limit, the one with the most misses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worst_label: Option<LabelMisses>,
    /// It has a blind spot among the identifiers.
    pub is_blind_to_identifiers: bool,
    /// Where it is undecided: about how many more documents would decide.
    pub more_documents: Option<u64>,
    /// The ranked rival that comes before it, for the identifiers that it misses.
    pub yields_to: Option<String>,
    /// It was counted before there were policies, by type alone. It is never advised.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lacks_labels: bool,
    pub evidence: Evidence,
}

impl Assessed {
    /// Of all that the policy hides.
    pub fn miss_rate(&self) -> Estimate {
        self.evidence.miss_rates.get(ALL).copied().unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LimitCheck {
    /// `all`, a type, a subtype or a label; or `identifiers`, where their share is above the overall limit.
    pub on: String,
    /// The greatest share that may be missed.
    pub limit: f64,
    #[serde(flatten)]
    pub counts: Missed,
    pub meets: Meets,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Advice {
    /// The first in rank that meets the policy, after the guard on identifiers.
    pub advised: Option<String>,
    /// Where none is advised: the first in rank, after the guard on identifiers.
    pub nearest: Option<String>,
    /// What the policy hides or limits, and gold has no value of.
    pub not_tested: Vec<String>,
    /// The places that do not count, although gold does not tell addresses from them.
    #[serde(skip_serializing_if = "is_default")]
    pub places_that_may_be_addresses: u64,
    /// The dates that do not count, although gold does not tell dates of birth from them.
    #[serde(skip_serializing_if = "is_default")]
    pub dates_that_may_be_births: u64,
    /// Where the entry that is named may have seen the data: the best that declares its training data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best_declared: Option<String>,
    /// The controls that keep within the budget, and that no ranked entry misses less than.
    pub unbeaten_controls: Vec<String>,
}

impl Advice {
    pub fn named(&self) -> Option<&String> {
        self.advised.as_ref().or(self.nearest.as_ref())
    }
}

/// Over all datasets that have a value to hide.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OverallAdvice {
    /// The entry to choose. It meets the policy on each dataset.
    pub advised: Option<String>,
    /// Where none is advised: the best entry. It is null with several datasets, since each has its own.
    pub nearest: Option<String>,
    /// What the policy hides or limits, and no dataset has a value of.
    pub not_tested: Vec<String>,
    /// The entries in order. Those that are ranked on every dataset come first, by their mean miss rate.
    pub order: Vec<Mean>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Mean {
    pub entry: String,
    pub is_ranked_on_all: bool,
    pub mean_miss_rate: f64,
    pub worst_miss_rate: f64,
    /// The dataset on which its miss rate is highest.
    pub worst_on: String,
}
