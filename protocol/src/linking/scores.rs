//! From each record's credit to linked rates, with bounded intervals and paired tests.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Protocol;
use crate::document::{Answer, Document};
use crate::measures::MeasureId::LinkedRate;
use crate::scores::{Estimate, Pair, Settings};
use crate::statistics::{DRAWS_PER_PAIR, Resampled};
use crate::tables::pairs_of;
use crate::tally::{Figure, Figured, Kind, Standing, Tally, figures};
use crate::tasks::Task;
use crate::views::View;

/// The name of the text that nothing protects, in pairs. No entry's name has parentheses.
pub const UNCHANGED: &str = "(unchanged)";

/// For each record, the chance that it is linked: the greatest over the attackers. It holds no id or text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Credits {
    /// Each record's person, by number. One person's records are resampled together.
    pub people: Vec<u32>,
    /// By entry, and for [`UNCHANGED`].
    pub versions: BTreeMap<String, Vec<f32>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LinkedRates {
    pub rates: BTreeMap<String, Estimate>,
    /// Each entry against the unchanged text, and then the entries against each other. Each of those two
    /// families has its own correction.
    pub pairs: Vec<Pair>,
}

impl Credits {
    /// Whether its parts fit together. Credits from a bundle may hold anything.
    pub fn fit(&self) -> bool {
        let is_whole = |credits: &Vec<f32>| {
            credits.len() == self.people.len() && credits.iter().all(|credit| (0.0..=1.0).contains(credit))
        };
        self.versions.contains_key(UNCHANGED) && self.versions.values().all(is_whole)
    }

    /// The points of a sweep are one curve, so they meet only the unchanged text.
    pub fn rates(&self, sweep_points: &BTreeSet<&str>, seed: u64, resamples: usize) -> LinkedRates {
        let entries = || self.versions.keys().map(String::as_str).filter(|&name| name != UNCHANGED);
        let single: Vec<&str> = entries().filter(|name| !sweep_points.contains(name)).collect();
        let families: [Vec<(&str, &str)>; 2] =
            [entries().map(|name| (name, UNCHANGED)).collect(), pairs_of(&single).collect()];

        let most_pairs = families[0].len().max(families[1].len());
        let enough = if resamples == 0 { 0 } else { 2 * DRAWS_PER_PAIR * most_pairs };
        let settings =
            Settings { task: Task::Rewrite, seed, resamples: resamples.max(enough), overmask_budget: 0.0 };
        let tally = self.tally();
        let resampled = Resampled::under(Protocol::CURRENT, &tally, &settings);
        let pooled = [(&resampled, vec![None])];

        let mut rates = BTreeMap::new();
        for name in tally.controls.keys() {
            rates.insert(name.clone(), Resampled::estimate(&pooled, name, View::Full, LinkedRate.name()));
        }
        let mut pairs = Vec::new();
        for family in &families {
            let scoped: Vec<_> = family.iter().map(|&(a, b)| (a, b, &pooled[..])).collect();
            pairs.extend(Resampled::compare(&scoped, View::Full, LinkedRate.name()));
        }
        LinkedRates { rates, pairs }
    }

    /// The rows are its controls, since [`Self::rates`] chooses the pairs itself.
    fn tally(&self) -> Tally {
        let document =
            |person: &u32| Document { group: format!("{person:010}").into(), ..Document::default() };
        let documents: Vec<Document> = self.people.iter().map(document).collect();
        let answers = vec![Answer::default(); documents.len()];
        let mut all = Tally::default();
        for (name, credits) in &self.versions {
            let figures =
                credits.iter().map(|&credit| figures([(LinkedRate, Figure::Mean(Some(credit.into())))]));
            let row = Figured {
                name: name.clone(),
                standing: Standing::default(),
                answers: &answers,
                figures: figures.collect(),
            };
            let mut own = Tally::of_figures("attack", Kind::Text, &documents, vec![row]);
            all.controls.append(&mut own.entries);
            all = Tally { controls: all.controls, ..own };
        }
        all
    }
}
