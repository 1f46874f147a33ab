//! What a choice must do, and where one falls short on dev.

use serde::{Deserialize, Serialize};

use super::search::{Deployment, Search};
use crate::assessment::{IDENTIFIERS, Meets};
use crate::failures::UNRANKED_BELOW;
use crate::missed::Missed;
use crate::policy::{ALL, BLIND_ABOVE, LabelMisses};
use crate::statistics::percentile;

/// A time moves by about this factor from one run to the next.
const TIMING_NOISE: f64 = 1.25;
/// The share of documents that must be answered within a limit on latency.
const LATENCY_SHARE: f64 = 0.95;

/// The requirements beside the policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    /// Documents a second.
    pub min_speed: Option<f64>,
    /// Milliseconds for one document alone, at the 95th percentile.
    pub max_latency: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Requirement {
    MaxMiss,
    /// There is one for each blind spot, and for each rare label that is missed whole.
    NoBlindSpot,
    MinSpeed,
    MaxLatency,
    /// The choice was not changed after the test misses were opened.
    UnopenedTest,
    /// These five are what a rank needs. As there, the value alone decides.
    MaxOvermask,
    OvermaskBudget,
    MaxKeptMasked,
    MinCompletion,
    UnseenData,
}

/// A requirement that a choice does not meet on dev, on the dataset where it is furthest from it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shortcoming {
    pub requirement: Requirement,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub limit: f64,
    pub value: f64,
}

impl Meets {
    /// A time has no interval, so it is decided only where it is clear of the noise in timing.
    pub fn at_most_as_long(time: Option<f64>, limit: f64) -> Self {
        match time {
            Some(time) if time * TIMING_NOISE <= limit => Self::Yes,
            Some(time) if time > limit * TIMING_NOISE => Self::No,
            _ => Self::Undecided,
        }
    }
}

/// Each document's time when these tools run one after the other.
pub fn added_latencies<'a>(of_tools: impl IntoIterator<Item = &'a Vec<f64>>) -> Vec<f64> {
    let plus =
        |sums: Vec<f64>, own: Vec<f64>| sums.into_iter().zip(own).map(|(sum, own)| sum + own).collect();
    of_tools.into_iter().cloned().reduce(plus).unwrap_or_default()
}

pub fn high_latency(mut latencies: Vec<f64>) -> Option<f64> {
    percentile(&mut latencies, LATENCY_SHARE)
}

impl Search<'_> {
    pub(super) fn shortcomings(&self, choice: &Deployment) -> Vec<Shortcoming> {
        use Requirement::*;
        let mut all: Vec<Shortcoming> = Vec::new();
        let mut note = |requirement, kind: Option<&str>, limit: f64, value: Option<f64>| {
            let is_least = matches!(requirement, MinSpeed | MinCompletion);
            let is_worse = |value: f64, than: f64| if is_least { value < than } else { value > than };
            let Some(value) = value.filter(|&value| is_worse(value, limit)) else { return };
            match all.iter_mut().find(|own| own.requirement == requirement && own.kind.as_deref() == kind) {
                Some(known) if is_worse(value, known.value) => known.value = value,
                Some(_) => {}
                None => all.push(Shortcoming { requirement, kind: kind.map(Into::into), limit, value }),
            }
        };
        for dataset in self.datasets {
            let counts = dataset.count(choice.padded);
            for limit in &dataset.demands.limits {
                let kind = Some(limit.on.as_str()).filter(|&on| on != ALL);
                note(
                    MaxMiss,
                    kind,
                    limit.most,
                    Missed::among(&counts.by_class, &limit.classes).rate_if_any(),
                );
            }
            if let Some(most) = dataset.demands.limit_on_identifiers() {
                note(MaxMiss, Some(IDENTIFIERS), most, counts.identifiers_missed.rate_if_any());
            }
            for LabelMisses { label, counts, .. } in dataset.demands.blind_spots(&counts.by_class) {
                note(NoBlindSpot, Some(&label), BLIND_ABOVE, counts.rate_if_any());
            }
            note(OvermaskBudget, None, self.policy.max_overmask, counts.overmasked.rate());
            note(MaxKeptMasked, None, self.policy.max_overmask, counts.kept_masked.rate());
            note(MinCompletion, None, UNRANKED_BELOW, counts.answered.rate());
        }
        let members = || choice.members().map(|at| &self.contenders[at]);
        if let Some(least) = self.pace.min_speed {
            note(MinSpeed, None, least, Some(1.0 / members().filter_map(|own| own.seconds).sum::<f64>()));
        }
        if let Some(most) = self.pace.max_latency {
            note(MaxLatency, None, most, high_latency(added_latencies(members().map(|own| &own.latencies))));
        }
        all
    }
}
