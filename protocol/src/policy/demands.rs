//! A policy, set against the classes of one dataset: which of them each limit and each label covers.
//!
//! `counts` always has one [`Missed`] for each class, in the order of the classes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::class::Fit;
use super::{ALL, Policy, Role, ValueClass};
use crate::missed::Missed;

/// A label with fewer values cannot show a blind spot.
pub const VALUES_OF_A_BLIND_SPOT: u64 = 8;
/// Missing more than this of a label is being blind to it.
pub const BLIND_ABOVE: f64 = 0.5;

/// The lists hold places among the classes.
pub struct Demands {
    pub hidden: Vec<usize>,
    /// The identifiers among those.
    pub identifiers: Vec<usize>,
    pub context: Vec<usize>,
    /// That on `all` comes first.
    pub limits: Vec<Limit>,
    /// The labels that can have a blind spot.
    watched: Vec<WatchedLabel>,
    /// The same, with only their identifiers.
    watched_identifiers: Vec<WatchedLabel>,
    /// Every label with a value to hide.
    hidden_labels: Vec<WatchedLabel>,
}

pub struct Limit {
    pub on: String,
    pub most: f64,
    pub classes: Vec<usize>,
}

struct WatchedLabel {
    label: String,
    kind: String,
    classes: Vec<usize>,
}

/// What an entry misses of one of gold's own labels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LabelMisses {
    pub label: String,
    /// With the subtype, if there is one.
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(flatten)]
    pub counts: Missed,
}

impl LabelMisses {
    /// How many times as many values would show whether it is a blind spot.
    pub fn times_too_few(&self) -> f64 {
        VALUES_OF_A_BLIND_SPOT as f64 / self.counts.values as f64
    }
}

impl Demands {
    pub fn new(policy: &Policy, classes: &[ValueClass]) -> Self {
        let such = |is_wanted: &dyn Fn(&ValueClass) -> bool| {
            Vec::from_iter((0..classes.len()).filter(|&at| is_wanted(&classes[at])))
        };
        let limit = |on: &str, most: f64| {
            let names_a_label = classes.iter().filter_map(|class| class.fit(on)).all(|fit| fit == Fit::Label);
            let is_counted = if names_a_label { ValueClass::counts_for_label } else { ValueClass::is_value };
            Limit {
                on: on.into(),
                most,
                classes: such(&|class| is_counted(class) && class.is_named_by(on) && policy.hides(class)),
            }
        };
        let narrower = || policy.max_miss.iter().filter(|(on, _)| *on != ALL);
        let watched = |only_identifiers: bool| {
            let is_lifted = |class: &ValueClass| {
                narrower().any(|(on, &most)| most > BLIND_ABOVE && class.is_named_by(on))
            };
            let is_watched = |class: &ValueClass| {
                class.counts_for_label()
                    && policy.hides(class)
                    && !is_lifted(class)
                    && (!only_identifiers || class.is_identifier())
            };
            by_label(classes, such(&is_watched))
        };
        Self {
            hidden: such(&|class| class.is_value() && policy.hides(class)),
            identifiers: such(&|class| class.is_value() && policy.hides(class) && class.is_identifier()),
            context: such(&|class| class.is_value() && policy.role(class) == Role::Context),
            limits: [limit(ALL, policy.limit())]
                .into_iter()
                .chain(narrower().map(|(on, &most)| limit(on, most)))
                .collect(),
            watched: watched(policy.has_own_limit),
            watched_identifiers: watched(true),
            hidden_labels: by_label(classes, such(&|class| class.counts_for_label() && policy.hides(class))),
        }
    }

    /// Those with the most misses come first.
    pub fn blind_spots(&self, counts: &[Missed]) -> Vec<LabelMisses> {
        listed(&self.watched, counts, is_blind)
    }

    /// Of the labels on which it misses more than the overall limit, the one with the most misses.
    pub fn worst_label(&self, counts: &[Missed]) -> Option<LabelMisses> {
        listed(&self.hidden_labels, counts, |own| own.rate() > self.limits[0].most).into_iter().next()
    }

    /// The overall limit also holds for the identifiers alone, unless a looser one is set on some of them.
    pub fn limit_on_identifiers(&self) -> Option<f64> {
        let (overall, narrower) = self.limits.split_first()?;
        let loosens = |own: &Limit| {
            own.most > overall.most && own.classes.iter().any(|at| self.identifiers.contains(at))
        };
        (self.identifiers != self.hidden && !narrower.iter().any(loosens)).then_some(overall.most)
    }

    /// The labels of which it misses over half, but that have too few values for a blind spot.
    pub fn rare_and_missed(&self, counts: &[Missed]) -> Vec<LabelMisses> {
        listed(&self.watched, counts, |own| {
            (1..VALUES_OF_A_BLIND_SPOT).contains(&own.values) && own.rate() > BLIND_ABOVE
        })
    }

    pub fn has_blind_spot(&self, counts: &[Missed]) -> bool {
        self.watched.iter().any(|own| is_blind(Missed::among(counts, &own.classes)))
    }

    pub fn is_blind_to_identifiers(&self, counts: &[Missed]) -> bool {
        self.watched_identifiers.iter().any(|own| is_blind(Missed::among(counts, &own.classes)))
    }
}

fn is_blind(own: Missed) -> bool {
    own.values >= VALUES_OF_A_BLIND_SPOT && own.rate() > BLIND_ABOVE
}

fn by_label(classes: &[ValueClass], places: Vec<usize>) -> Vec<WatchedLabel> {
    let mut grouped: BTreeMap<(&String, String), Vec<usize>> = BTreeMap::new();
    for at in places {
        grouped.entry((&classes[at].label, classes[at].narrowest_type())).or_default().push(at);
    }
    grouped
        .into_iter()
        .map(|((label, kind), classes)| WatchedLabel { label: label.clone(), kind, classes })
        .collect()
}

fn listed(
    labels: &[WatchedLabel],
    counts: &[Missed],
    is_wanted: impl Fn(Missed) -> bool,
) -> Vec<LabelMisses> {
    let misses = |own: &WatchedLabel| LabelMisses {
        label: own.label.clone(),
        kind: own.kind.clone(),
        counts: Missed::among(counts, &own.classes),
    };
    let mut found = Vec::from_iter(labels.iter().map(misses).filter(|own| is_wanted(own.counts)));
    found.sort_by_key(|own| std::cmp::Reverse(own.counts.missed));
    found
}
