//! The rules that take one choice from all that were counted.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::coverage::Among;
use super::search::{Deployment, Search, Shortfall};
use super::{Contender, MOST_MEMBERS};

/// A choice counts as cheaper only by this factor, so that noise in timing decides nothing.
const CLEARLY_CHEAPER: f64 = 2.0;
/// For one document. Below this, all are equally quick.
const NEGLIGIBLE_SECONDS: f64 = 0.001;

pub struct Picked<Choice = Deployment> {
    pub chosen: Choice,
    /// It misses less than the chosen one, but dev cannot tell the two apart, and it is no simpler.
    pub close_rival: Option<Choice>,
    /// It misses the fewest values, but yields to another for the identifiers or the names that it misses.
    pub misses_more_names: Option<Choice>,
    /// Where the chosen one may have seen the data: the choice among those that declare their training data.
    pub best_declared: Option<Choice>,
    /// Of those that over-mask too much but miss significantly less, the one nearest to the limit.
    pub over_limit: Option<Choice>,
    /// The one that misses least, if it misses less than the chosen one but is too slow.
    pub too_slow: Option<Choice>,
    /// Of those that could be given a rank, the ones that miss least with one, two and three members.
    pub best_by_size: Vec<Choice>,
    /// Those that no other beats on both misses and over-masking, from the least over-masking on.
    pub frontier: Vec<Choice>,
    pub tried: usize,
    pub is_exhaustive: bool,
}

impl Picked {
    pub(super) fn map<Choice>(self, of: impl Fn(Deployment) -> Choice) -> Picked<Choice> {
        Picked {
            chosen: of(self.chosen),
            close_rival: self.close_rival.map(&of),
            misses_more_names: self.misses_more_names.map(&of),
            best_declared: self.best_declared.map(&of),
            over_limit: self.over_limit.map(&of),
            too_slow: self.too_slow.map(&of),
            best_by_size: self.best_by_size.into_iter().map(&of).collect(),
            frontier: self.frontier.into_iter().map(&of).collect(),
            tried: self.tried,
            is_exhaustive: self.is_exhaustive,
        }
    }
}

struct Pick {
    chosen: Deployment,
    /// The fewest misses among those that pass the guards, and among all.
    best_guarded: Deployment,
    best: Deployment,
}

/// Among all unions. `None` without contenders.
pub fn select(search: &Search) -> Option<Picked> {
    let (choices, is_exhaustive) = search.choices();
    pick_among(search, &choices, is_exhaustive)
}

pub(super) fn pick_among(search: &Search, choices: &[Deployment], is_exhaustive: bool) -> Option<Picked> {
    let is_declared = |choice: &&Deployment| !search.members(choice).any(|member| member.is_undeclared);
    let Pick { chosen, best_guarded, best } = search.pick(choices.iter().collect())?;
    let declared = choices
        .iter()
        .filter(|choice| !is_declared(&&chosen) && choice.is_deployable() && is_declared(choice));
    let best_declared = search.pick(declared.collect()).map(|pick| pick.chosen);

    let best_of_size = |size: usize| {
        search.fewest_misses(
            choices.iter().filter(|choice| choice.members().count() == size && choice.is_deployable()),
        )
    };
    let too_slow = choices.iter().filter(|own| own.is_deployable() && own.slowness > chosen.slowness);
    let frontier = frontier(choices);
    let is_held_back =
        |other: &&Deployment| !other.is_deployable() && search.misses_more(&chosen, other, Among::AllValues);
    Some(Picked {
        chosen,
        over_limit: frontier.iter().find(is_held_back).copied(),
        close_rival: Some(best_guarded).filter(|rival| rival.miss_rate < chosen.miss_rate),
        misses_more_names: Some(best).filter(|best| best.miss_rate < best_guarded.miss_rate),
        best_declared,
        too_slow: search.fewest_misses(too_slow).filter(|own| own.miss_rate < chosen.miss_rate),
        best_by_size: (1..=MOST_MEMBERS).filter_map(best_of_size).collect(),
        frontier,
        tried: choices.len(),
        is_exhaustive,
    })
}

/// Those that meet the requirements or, if none does, those that come closest.
fn nearest(mut choices: Vec<&Deployment>) -> Vec<&Deployment> {
    let least: Option<Shortfall> = least_by(choices.iter().map(|choice| choice.shortfall), |&own| own);
    choices.retain(|choice| Some(choice.shortfall) == least);
    choices
}

/// A tie goes to the one that comes first.
pub(super) fn least_by<T, K: PartialOrd>(
    all: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Option<T> {
    all.into_iter().reduce(|least, next| if key(&next) < key(&least) { next } else { least })
}

fn frontier(choices: &[Deployment]) -> Vec<Deployment> {
    let mut complete: Vec<&Deployment> =
        choices.iter().filter(|choice| !choice.shortfall.is_incomplete).collect();
    complete.par_sort_by(|a, b| {
        a.overmask_rate.total_cmp(&b.overmask_rate).then(a.miss_rate.total_cmp(&b.miss_rate))
    });
    complete.dedup_by(|next, last| next.miss_rate >= last.miss_rate);
    complete.into_iter().copied().collect()
}

impl Search<'_> {
    fn members(&self, choice: &Deployment) -> impl Iterator<Item = &Contender> + use<'_> {
        choice.members().map(|at| &self.contenders[at])
    }

    fn tools(&self, choice: &Deployment) -> usize {
        self.members(choice).map(|member| member.tools).sum()
    }

    fn fewest_misses<'c>(&self, choices: impl IntoIterator<Item = &'c Deployment>) -> Option<Deployment> {
        let changed = |choice| self.members(choice).filter(|member| !member.has_default_settings).count();
        least_by(choices, |&own| (own.miss_rate, own.overmask_rate, self.tools(own), changed(own))).copied()
    }

    fn fewest_among<'c>(
        &self,
        among: Among,
        choices: impl IntoIterator<Item = &'c Deployment> + Clone,
    ) -> Option<Deployment> {
        let rate = |choice: &Deployment| match among {
            Among::AllValues => Some(choice.miss_rate),
            Among::Identifiers => choice.identifier_miss_rate,
            Among::Names => choice.name_miss_rate,
        };
        let least = rate(least_by(choices.clone(), |choice| rate(choice))?);
        self.fewest_misses(choices.into_iter().filter(|choice| rate(choice) == least))
    }

    /// Those that do not miss significantly more of these values than the one that misses the fewest.
    fn close_to_best(&self, among: Among, choices: Vec<Deployment>) -> Vec<Deployment> {
        let Some(best) = self.fewest_among(among, &choices) else { return choices };
        choices.into_par_iter().filter(|own| !self.misses_more(own, &best, among)).collect()
    }

    /// For each set of entries, the settings that miss the fewest values, identifiers and names.
    fn finalists(&self, choices: Vec<&Deployment>) -> Vec<Deployment> {
        let mut by_entries: BTreeMap<Vec<usize>, Vec<&Deployment>> = BTreeMap::new();
        for choice in choices {
            let entries = self.members(choice).map(|member| member.entry).collect();
            by_entries.entry(entries).or_default().push(choice);
        }
        let best = |own: Vec<&Deployment>| {
            [Among::AllValues, Among::Identifiers, Among::Names]
                .map(|among| self.fewest_among(among, own.iter().copied()))
        };
        let mut finalists: Vec<Deployment> = by_entries.into_values().flat_map(best).flatten().collect();
        finalists.dedup();
        finalists
    }

    fn pick(&self, choices: Vec<&Deployment>) -> Option<Pick> {
        let mut left = self.finalists(nearest(choices));
        let best = self.fewest_misses(&left)?;

        // Identifiers come first, and then names.
        let sighted =
            self.fewest_among(Among::Identifiers, left.iter().filter(|own| !own.is_blind_to_identifiers));
        left.retain(|own| {
            !own.is_blind_to_identifiers
                || sighted.is_none_or(|rival| own.identifier_miss_rate <= rival.identifier_miss_rate)
        });
        left = self.close_to_best(Among::Names, self.close_to_best(Among::Identifiers, left));
        let best_guarded = self.fewest_misses(&left)?;

        // Of those that cannot be told apart from the best: the fewest tools, then money, then time.
        left = self.close_to_best(Among::AllValues, left);
        let fewest_tools = left.iter().map(|choice| self.tools(choice)).min()?;
        left.retain(|choice| self.tools(choice) == fewest_tools);
        self.keep_cheapest(&mut left, |member| member.dollars, 0.0);
        self.keep_cheapest(&mut left, |member| member.seconds, NEGLIGIBLE_SECONDS);
        Some(Pick { chosen: self.fewest_misses(&left)?, best_guarded, best })
    }

    /// A cost that is not known counts as the highest.
    fn keep_cheapest(
        &self,
        choices: &mut Vec<Deployment>,
        cost: fn(&Contender) -> Option<f64>,
        negligible: f64,
    ) {
        let total = |choice: &Deployment| {
            self.members(choice).map(cost).sum::<Option<f64>>().unwrap_or(f64::INFINITY)
        };
        let least = choices.iter().map(total).fold(f64::INFINITY, f64::min);
        choices.retain(|choice| total(choice) <= (CLEARLY_CHEAPER * least).max(negligible));
    }
}
