//! The default and the tuned track: grids, the objective and the frozen file.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::measures::Measure;
use crate::policy::Policy;

pub const MOST_CANDIDATES: usize = 12;
pub const THRESHOLD: &str = "threshold";
pub const RECALL_TARGETS: [f64; 2] = [0.90, 0.95];
pub const GRID_KINDS: [&str; 4] = ["threshold", "language_pack", "detectors", "prompts"];

pub type Config = BTreeMap<String, Value>;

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
pub enum Track {
    #[default]
    #[serde(alias = "untuned")]
    Default,
    Tuned,
}

impl Track {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// 0.05 to 0.95 in steps of 0.05.
pub fn curve_thresholds() -> Vec<f64> {
    (1..20).map(|step| f64::from(step) / 20.0).collect()
}

/// The values that tuning may try for one setting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Axis {
    /// `threshold`, `language_pack`, `detectors` or `prompts`.
    pub kind: String,
    /// The values to try.
    pub values: Vec<Value>,
}

pub type Grid = BTreeMap<String, Axis>;

impl Axis {
    fn allows(&self, value: &Value) -> bool {
        let is_name = |value: &Value| {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
            value.as_str().is_some_and(|name| name.len() <= 64 && name.chars().all(is_plain))
        };
        let is_list_of_names = value.as_array().is_some_and(|names| names.iter().all(is_name));
        match self.kind.as_str() {
            "threshold" => value.is_number(),
            "prompts" => is_name(value),
            _ => value.is_boolean() || is_name(value) || is_list_of_names,
        }
    }

    /// What is wrong with it, in words that follow its key.
    fn fault(&self) -> Option<String> {
        let kind = &self.kind;
        if !GRID_KINDS.contains(&kind.as_str()) {
            return Some(format!(
                "has the kind `{kind}`, which is not allowed. A grid may vary only {}; word lists, \
                 custom patterns and per-dataset settings are refused",
                GRID_KINDS.join(", ")
            ));
        }
        if self.values.is_empty() {
            return Some("has no values. List some, or remove the key".into());
        }
        if !self.values.iter().all(|value| self.allows(value)) {
            return Some(format!(
                "has a value that its kind `{kind}` does not allow. A threshold is a number, and the \
                 other kinds choose by name; word lists and custom patterns are refused"
            ));
        }
        None
    }
}

/// Each way in which a grid breaks the rules, with the key at fault.
pub fn grid_faults(grid: &Grid) -> Vec<(Option<&str>, String)> {
    let mut faults = Vec::new();
    for (key, axis) in grid {
        if let Some(fault) = axis.fault() {
            faults.push((Some(key.as_str()), format!("the grid key `{key}` {fault} (rule: Tracks)")));
        }
    }
    let size = grid.values().fold(1usize, |size, axis| size.saturating_mul(axis.values.len()));
    if size > MOST_CANDIDATES {
        let fault = format!(
            "the grid has {size} candidates, and tuning may try at most {MOST_CANDIDATES}. Remove some \
             values (rule: Tracks)"
        );
        faults.push((None, fault));
    }
    faults
}

/// The settings that each candidate lays over the entry's own. An empty grid has one, with none.
pub fn candidates(grid: &Grid) -> Vec<Config> {
    grid.iter().fold(vec![Config::new()], |partial, (key, axis)| {
        let with = |config: &Config, value: &Value| {
            config.clone().into_iter().chain([(key.clone(), value.clone())]).collect()
        };
        partial.iter().flat_map(|config| axis.values.iter().map(move |value| with(config, value))).collect()
    })
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub settings: Config,
    /// The objective's measure on dev.
    pub score: Option<f64>,
    pub overmask_rate: Option<f64>,
    /// Of what the policy keeps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_mask_rate: Option<f64>,
    pub completion_rate: Option<f64>,
}

impl Candidate {
    pub fn is_within(&self, budget: f64) -> bool {
        self.overmask_rate.into_iter().chain(self.kept_mask_rate).all(|rate| rate <= budget)
    }
}

/// The place of the best candidate within the budget, or `None` if the entry's defaults stay.
/// A tie goes to less over-masking, then to the earlier candidate.
pub fn choose(candidates: &[Candidate], objective: &Measure, budget: f64) -> Option<usize> {
    let key = |at: usize| {
        let Candidate { score, overmask_rate, .. } = candidates[at];
        let loss =
            score.map_or(f64::INFINITY, |score| if objective.lower_is_better { score } else { -score });
        [loss, overmask_rate.unwrap_or(0.0)]
    };
    let within = (0..candidates.len()).filter(|&at| candidates[at].is_within(budget));
    within.reduce(|best, at| if key(at) < key(best) { at } else { best })
}

/// For each target, the highest threshold whose masked recall on dev reaches it.
pub fn operating_points(recall_by_threshold: &[(f64, Option<f64>)]) -> Vec<(f64, Option<f64>)> {
    let reaching = |target: f64| {
        recall_by_threshold.iter().filter(move |point| point.1 >= Some(target)).map(|point| point.0)
    };
    RECALL_TARGETS.into_iter().map(|target| (target, reaching(target).reduce(f64::max))).collect()
}

/// What `tune` chose, and on what. The tuned track runs nothing else.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    pub format: u32,
    /// What the choice depends on besides the entries and the documents, by name.
    pub conditions: BTreeMap<String, String>,
    /// One hash for each dataset's whole dev sample: its texts, languages and mapped gold.
    pub dev_samples: BTreeMap<String, String>,
    pub entries: BTreeMap<String, Tuning>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// Of the untuned entry and its grid.
    pub fingerprint: String,
    /// The datasets whose dev scores were averaged.
    pub datasets: Vec<String>,
    pub candidates: Vec<Candidate>,
    pub chosen: usize,
    pub operating_points: Vec<(f64, Option<f64>)>,
}

impl Frozen {
    /// The condition that holds the number of the protocol under which it was tuned.
    pub const PROTOCOL: &str = "protocol";

    /// The one that says what had to be hidden.
    pub const POLICY: &str = "policy";

    /// What has changed since tuning.
    pub fn staleness(
        &self,
        conditions: &BTreeMap<String, String>,
        dev_samples: &BTreeMap<String, String>,
        fingerprints: &BTreeMap<String, String>,
    ) -> Vec<String> {
        let mut changes = Vec::new();
        let changed = conditions.iter().filter(|(name, now)| self.conditions.get(*name) != Some(now));
        match self.conditions.get(Self::POLICY).filter(|&was| conditions.get(Self::POLICY) != Some(was)) {
            // The types that are scored change with it, which would read as a change of the label maps.
            Some(was) => changes.push(match Policy::shipped_as(was) {
                Some(_) => format!("the policy changed, from `{was}`"),
                None => "the policy changed".into(),
            }),
            None => changes.extend(changed.map(|(name, _)| format!("the {name} changed"))),
        }
        let hashes =
            |samples: &'_ BTreeMap<String, String>| samples.values().cloned().collect::<BTreeSet<_>>();
        if hashes(dev_samples) != hashes(&self.dev_samples) {
            changes.push("the dev sample changed".into());
        }
        for (name, fingerprint) in fingerprints {
            match self.entries.get(name) {
                None => changes.push(format!("{name} was not tuned")),
                Some(tuning) if tuning.fingerprint != *fingerprint => changes.push(format!("{name} changed")),
                Some(_) => {}
            }
        }
        changes
    }
}
