//! Who ranks first, and at what cost.

use std::collections::BTreeMap;

use leakmeter_messages::wording::and;
use leakmeter_protocol::Ranking;
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::ranking::lead_may_be_chance;
use leakmeter_protocol::scores::{Estimate, Pair, Rank};
use leakmeter_protocol::tasks::Task;

use crate::model::shown;
use crate::{Results, notes};

pub struct Ranked<'a> {
    name: &'a str,
    rank: Rank,
    metrics: &'a BTreeMap<String, Estimate>,
}

impl<'a> Ranked<'a> {
    pub fn new(name: &'a str, rank: Option<Rank>, metrics: &'a BTreeMap<String, Estimate>) -> Option<Self> {
        Some(Self { name, rank: rank?, metrics })
    }

    fn shown(&self, measure: MeasureId) -> String {
        shown(measure.unit(), self.metrics.get(measure.name()).and_then(|estimate| estimate.value))
    }
}

/// The entries that share the first place.
struct FirstPlace<'a> {
    names: Vec<&'a str>,
    /// One of them. They all have the same headline.
    best: &'a Ranked<'a>,
    /// A sentence to add where a rival is too close to call, or else nothing.
    doubt: &'static str,
}

/// Nothing, unless at least two entries are ranked.
pub fn sentences(results: Results, mut ranked: Vec<Ranked>, pairs: &[&Pair]) -> Vec<String> {
    ranked.sort_by_key(|entry| entry.rank.place);
    let Some(ranking) = results.scores.scoring().ranking else { return Vec::new() };
    let [best, rivals @ ..] = ranked.as_slice() else { return Vec::new() };
    if rivals.is_empty() {
        return Vec::new();
    }
    let names: Vec<&str> =
        ranked.iter().filter(|entry| entry.rank.place == 1).map(|entry| entry.name).collect();
    let places = Vec::from_iter(ranked.iter().map(|entry| (entry.name, entry.rank)));
    let doubt = if lead_may_be_chance(&places, pairs) { " Its lead may be chance." } else { "" };
    let lead = FirstPlace { names, best, doubt };
    match results.task() {
        Task::Detect if ranking.guard.is_some() => vec![of_misses(&lead, ranking)],
        Task::Detect => of_detectors(&lead, &ranked, ranking, &notes::budget(results)),
        Task::Language => vec![of_identifiers(&lead, ranking)],
        Task::Rewrite | Task::Clean | Task::Embed => Vec::new(),
    }
}

fn of_identifiers(
    FirstPlace { names, best, doubt }: &FirstPlace,
    Ranking { headline, .. }: Ranking,
) -> String {
    let has = if names.len() == 1 { "has" } else { "have" };
    format!("{} {has} the highest {}: {}.{doubt}", and(names), headline.title(), best.shown(headline))
}

fn of_misses(FirstPlace { names, best, doubt }: &FirstPlace, ranking: Ranking) -> String {
    let misses = if names.len() == 1 { "misses" } else { "miss" };
    format!("{} {misses} the fewest values: {}.{doubt}", and(names), best.shown(ranking.headline))
}

fn of_detectors(
    FirstPlace { names, best, doubt }: &FirstPlace,
    all: &[Ranked],
    ranking: Ranking,
    budget: &str,
) -> Vec<String> {
    let is_alone = names.len() == 1;
    let leak_least = format!("{} {} least", and(names), if is_alone { "leaks" } else { "leak" });
    let rate = best.shown(ranking.headline);
    let cost = match ranking.budgeted {
        Some(measure) if is_alone => format!(", at {} {}", best.shown(measure), measure.title()),
        _ => String::new(),
    };
    let budget = format!("the over-masking budget of {budget}");
    if !best.rank.within_budget {
        return vec![format!("No entry keeps within {budget}. {leak_least}: {rate}{cost}.{doubt}")];
    }
    let mut sentences = vec![format!("{leak_least} within {budget}: {rate} of the gold spans{cost}.{doubt}")];
    let over: Vec<&str> =
        all.iter().filter(|entry| !entry.rank.within_budget).map(|entry| entry.name).collect();
    if !over.is_empty() {
        sentences.push(format!("Over the budget, and so ranked last: {}.", and(over)));
    }
    sentences
}
