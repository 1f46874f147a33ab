//! The own, same-set and pairwise tables: means over languages and datasets.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::contamination::Contamination;
use crate::failures::FLAGGED_BELOW;
use crate::measures::MeasureId;
use crate::scores::{Average, Basis, Pair, PairOn, Scores, Settings, Tables, headline_pairs};
use crate::statistics::{Resampled, Scope};
use crate::views::View;
use crate::{ranking, verdict};

type OwnedScope<'a> = Vec<(&'a Resampled<'a>, Vec<Option<&'a str>>)>;

/// The tables of each kind of dataset, in each view that all its entries have.
pub fn all<'a>(data: &'a [Resampled<'a>], settings: &Settings) -> Vec<Tables> {
    let kinds: BTreeSet<_> = data.iter().map(|data| data.tally.kind).collect();
    let mut tables = Vec::new();
    for kind in kinds {
        let datasets: Vec<_> = data.iter().filter(|data| data.tally.kind == kind).collect();
        for view in View::ALL {
            let mut rows = datasets.iter().flat_map(|data| data.tally.entries.values());
            if rows.all(|row| row.views.contains_key(&view)) {
                tables.push(Averager::new(&datasets, view, settings).tables());
            }
        }
    }
    tables
}

impl Average {
    pub fn is_over_budget(&self, scores: &Scores) -> bool {
        let budgeted = scores.scoring().ranking.and_then(|ranking| ranking.budgeted);
        let spent = budgeted.and_then(|measure| self.metrics.get(measure.name())?.value);
        ranking::is_over_budget(spent, &scores.settings)
    }
}

impl Tables {
    /// The entries of the own table. The budget and the wins give the order where there is no common ranking.
    pub fn best_first(&self, scores: &Scores) -> Vec<&str> {
        let pairs = headline_pairs(self.pairwise.iter().map(|on| &on.pair));
        let mut entries = Vec::from_iter(&self.own);
        entries.sort_by_key(|&(name, own)| {
            let place = self.same_set.get(name).and_then(|row| row.rank).map(|rank| rank.place);
            let wins = pairs.iter().filter(|pair| pair.winner.as_ref() == Some(name)).count();
            (place, own.is_over_budget(scores), Reverse(wins))
        });
        entries.into_iter().map(|(name, _)| name.as_str()).collect()
    }
}

pub fn pairs_of<'a>(names: &[&'a str]) -> impl Iterator<Item = (&'a str, &'a str)> {
    names.iter().enumerate().flat_map(move |(at, &a)| names[at + 1..].iter().map(move |&b| (a, b)))
}

fn basis(scope: &Scope) -> Basis {
    let mut basis = Basis::new();
    for (data, languages) in scope {
        basis.insert(data.tally.name.clone(), languages.iter().flatten().map(|&lang| lang.into()).collect());
    }
    basis
}

/// Averages over the datasets of one kind, in one view.
struct Averager<'a, 'd> {
    datasets: &'d [&'a Resampled<'a>],
    view: View,
    settings: &'d Settings,
    /// Those that any of the datasets compares.
    measures: Vec<&'a str>,
}

impl<'a, 'd> Averager<'a, 'd> {
    fn new(datasets: &'d [&'a Resampled<'a>], view: View, settings: &'d Settings) -> Self {
        let mut measures = Vec::new();
        for measure in datasets.iter().flat_map(|data| data.sheet.compared_measures()) {
            if !measures.contains(&measure.name.as_str()) {
                measures.push(measure.name.as_str());
            }
        }
        Self { datasets, view, settings, measures }
    }

    fn tables(&self) -> Tables {
        let first = self.datasets[0].tally;
        let entries: Vec<&str> = first.entries.keys().map(String::as_str).collect();
        let each_alone = |contamination| {
            let average = |&name: &&'a str| self.average(&self.scope(&[name], contamination), name);
            entries.iter().filter_map(average).collect()
        };
        let mut tables = Tables {
            kind: first.kind,
            view: self.view,
            own: each_alone(Contamination::Clean),
            unknown: each_alone(Contamination::Unknown),
            same_set: BTreeMap::new(),
            same_set_controls: BTreeMap::new(),
            same_set_pairs: Vec::new(),
            pairwise: Vec::new(),
        };
        // In the supported view each entry is scored on other types, so no two can be compared.
        if self.view == View::Supported {
            return tables;
        }

        let compared = first.compared_entries();
        let same_set = self.scope(&entries, Contamination::Clean);
        if !same_set.is_empty() {
            let average = |name: &'a String| self.average(&same_set, name);
            tables.same_set = first.entries.keys().filter_map(average).collect();
            let is_everywhere =
                |name: &&String| same_set.iter().all(|(data, _)| data.tally.controls.contains_key(*name));
            tables.same_set_controls =
                first.controls.keys().filter(is_everywhere).filter_map(average).collect();
            let mut ranked = compared.clone();
            ranked.retain(|name| ranking::unfitness(&same_set, name, self.view, self.settings).is_none());
            for (name, rank) in ranking::ranks(&same_set, &ranked, self.view, self.settings) {
                tables.same_set.entry(name.into()).and_modify(|average| average.rank = Some(rank));
            }
            let pairs: Vec<_> = pairs_of(&compared).map(|(a, b)| (a, b, &same_set[..])).collect();
            tables.same_set_pairs = self.test(&pairs);
        }
        tables.pairwise = self.pairwise(&compared, &same_set, &tables.same_set_pairs);
        tables
    }

    /// The datasets that are so contaminated for all of `entries`, in the languages that they all claim.
    fn scope(&self, entries: &[&str], contamination: Contamination) -> OwnedScope<'a> {
        let of_dataset = |&data: &&'a Resampled<'a>| {
            let standings = entries.iter().map(|&name| Some(&data.tally.entries.get(name)?.standing));
            let standings: Vec<_> = standings.collect::<Option<_>>()?;
            let all_claim =
                |lang: &&str| standings.iter().all(|own| !own.unclaimed_languages.contains(*lang));
            let languages: Vec<_> = data.languages.iter().copied().filter(all_claim).map(Some).collect();
            let all_match = standings.iter().all(|own| own.contamination == contamination);
            (all_match && !languages.is_empty()).then_some((data, languages))
        };
        self.datasets.iter().filter_map(of_dataset).collect()
    }

    fn average(&self, scope: &Scope<'a>, row: &'a str) -> Option<(String, Average)> {
        if scope.is_empty() {
            return None;
        }
        let estimate =
            |&measure: &&str| (measure.to_owned(), Resampled::estimate(scope, row, self.view, measure));
        let completion =
            |dataset| Resampled::value(dataset, row, self.view, MeasureId::CompletionRate.name());
        let average = Average {
            basis: basis(scope),
            metrics: self.measures.iter().map(estimate).collect(),
            incomplete: scope.chunks(1).filter_map(completion).any(|rate| rate < FLAGGED_BELOW),
            rank: None,
        };
        Some((row.to_owned(), average))
    }

    /// All the pairs on the first measure, then all on the second, and so on.
    fn test(&self, pairs: &[(&'a str, &'a str, &Scope<'a>)]) -> Vec<Pair> {
        let mut tested: Vec<Pair> =
            self.measures.iter().flat_map(|measure| Resampled::compare(pairs, self.view, measure)).collect();
        for (pair, &(a, b, scope)) in tested.iter_mut().zip(pairs.iter().cycle()) {
            let objection =
                |name| Some(format!("{name} {}", ranking::unfitness(scope, name, self.view, self.settings)?));
            if let Some(reason) = objection(a).or_else(|| objection(b)) {
                pair.withhold(reason);
            }
        }
        if let Some(ranking) = self.datasets[0].scoring().of(self.settings.task).ranking {
            // These tables rest on clean cells alone.
            verdict::guard_wins(&mut tested, ranking, |_| false);
        }
        tested
    }

    /// Each pair on what is clean for both. Where that is the same set for all, its tests serve again.
    fn pairwise(&self, entries: &[&'a str], same_set: &Scope<'a>, same_set_pairs: &[Pair]) -> Vec<PairOn> {
        let scopes: Vec<_> = pairs_of(entries)
            .map(|(a, b)| (a, b, self.scope(&[a, b], Contamination::Clean)))
            .filter(|(_, _, scope)| !scope.is_empty())
            .collect();
        let pairs: Vec<_> = scopes.iter().map(|(a, b, scope)| (*a, *b, &scope[..])).collect();
        let bases: Vec<Basis> = scopes.iter().map(|(_, _, scope)| basis(scope)).collect();
        let all_on_same_set = !same_set.is_empty() && bases.iter().all(|own| *own == basis(same_set));
        let tested = if all_on_same_set { same_set_pairs.to_vec() } else { self.test(&pairs) };
        tested
            .into_iter()
            .zip(bases.into_iter().cycle())
            .map(|(pair, basis)| PairOn { pair, basis })
            .collect()
    }
}
