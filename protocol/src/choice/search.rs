//! Counts every contender, every pair and the unions of three, on dev.

use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::Contender;
use super::coverage::{Among, Masks, UnionCounts};
use super::requirements::{Pace, added_latencies, high_latency};
use super::strip::Members;
use crate::failures::UNRANKED_BELOW;
use crate::missed::Missed;
use crate::policy::Policy;
use crate::statistics::ALPHA;
use crate::sums::mean;

/// No more unions of three are counted than this, nor than take so many words of counting. Beyond
/// that, only the best pairs are given a third member.
const MOST_TRIPLES: usize = 1_000_000;
const MOST_WORK: usize = 1_500_000_000;

pub struct Search<'a> {
    /// One for each dataset, counted under the policy.
    pub datasets: &'a [Masks],
    pub contenders: &'a [Contender],
    /// These two must hold on every dataset.
    pub policy: &'a Policy,
    pub pace: Pace,
}

/// A contender or a union, with its figures on dev.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deployment {
    pub(super) padded: Members,
    size: usize,
    /// The mean over datasets.
    pub miss_rate: f64,
    /// Likewise. `None` without names.
    pub name_miss_rate: Option<f64>,
    pub identifier_miss_rate: Option<f64>,
    /// On any dataset.
    pub(super) is_blind_to_identifiers: bool,
    /// It keeps the overall limit on each dataset, and has no blind spot.
    keeps_the_limit: bool,
    /// On the dataset where it is highest.
    pub overmask_rate: f64,
    /// The shares by which it falls short of the speed and of the latency, added up.
    pub(super) slowness: f64,
    pub(super) shortfall: Shortfall,
}

/// How far a choice is from the requirements. The fields are in the order in which they matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(super) struct Shortfall {
    pub is_incomplete: bool,
    pub overmasking: f64,
    /// The rates above each type's limit, and the slowness, added up.
    pub types_and_speed: f64,
    /// It breaks the overall limit, on all values or on the identifiers alone, or has a blind spot.
    pub misses_too_many: bool,
}

impl Deployment {
    /// Places among the contenders.
    pub fn members(&self) -> impl Iterator<Item = usize> + use<> {
        self.padded.into_iter().take(self.size).map(usize::from)
    }

    pub fn meets_on_dev(&self) -> bool {
        self.keeps_the_limit && Shortfall { misses_too_many: false, ..self.shortfall } == Shortfall::default()
    }

    pub(super) fn is_as_good_as(&self, other: &Self) -> bool {
        self.shortfall <= other.shortfall
            && self.miss_rate <= other.miss_rate
            && self.identifier_miss_rate <= other.identifier_miss_rate
    }

    /// Whether it could be given a rank.
    pub(super) fn is_deployable(&self) -> bool {
        !self.shortfall.is_incomplete && self.shortfall.overmasking == 0.0
    }
}

impl Search<'_> {
    /// The choices that were counted, and whether those are all that could meet the requirements.
    pub(super) fn choices(&self) -> (Vec<Deployment>, bool) {
        let all = 0..self.contenders.len() as u16;
        let mut choices: Vec<Deployment> = all.into_par_iter().map(|one| self.choice(&[one])).collect();

        // No union is more complete than a member, or masks less.
        let fit: Vec<u16> =
            choices.iter().filter(|one| one.is_deployable()).map(|one| one.padded[0]).collect();
        let entry = |contender: u16| self.contenders[usize::from(contender)].entry;
        let is_another = |a: u16, b: u16| entry(a) != entry(b);
        let pairs_with = |&a: &u16| {
            let later = fit.iter().filter(move |&&b| a < b && is_another(a, b));
            later.map(move |&b| self.choice(&[a, b]))
        };
        let mut pairs: Vec<Deployment> = fit.par_iter().flat_map_iter(pairs_with).collect();
        choices.extend(&pairs);
        pairs.retain(Deployment::is_deployable);
        pairs.sort_by(|a, b| a.miss_rate.total_cmp(&b.miss_rate));

        // Each union of three is reached from the best of its three pairs.
        let mut place_of = vec![vec![None; self.contenders.len()]; self.contenders.len()];
        for (place, pair) in pairs.iter().enumerate() {
            let [a, b, _] = pair.padded.map(usize::from);
            place_of[a][b] = Some(place);
            place_of[b][a] = Some(place);
        }
        let place_of = |a: u16, b: u16| place_of[usize::from(a)][usize::from(b)];
        let mut triples = pairs.iter().enumerate().flat_map(|(place, pair)| {
            let [a, b, _] = pair.padded;
            let is_new = move |&&c: &&u16| place_of(a, c).min(place_of(b, c)) > Some(place);
            fit.iter().filter(is_new).map(move |&c| [a, b, c])
        });
        let work: usize = self.datasets.iter().map(Masks::work).sum();
        let tried: Vec<Members> = triples.by_ref().take(MOST_TRIPLES.min(MOST_WORK / work.max(1))).collect();
        choices.par_extend(tried.par_iter().map(|members| self.choice(members)));
        (choices, triples.next().is_none())
    }

    /// The union of one to three contenders.
    pub(super) fn choice(&self, members: &[u16]) -> Deployment {
        let mut padded = [members[0]; super::MOST_MEMBERS];
        padded[..members.len()].copy_from_slice(members);
        padded[..members.len()].sort_unstable();
        let counts: Vec<UnionCounts> = self.datasets.iter().map(|dataset| dataset.count(padded)).collect();
        let highest =
            |rate: &dyn Fn(&UnionCounts) -> Option<f64>| counts.iter().filter_map(rate).fold(0.0, f64::max);

        let each = || self.datasets.iter().map(|dataset| &dataset.demands).zip(&counts);
        let overmask_rate = highest(&|counts| counts.overmasked.rate());
        let above_limit = |at: usize| {
            let above = each().map(|(demands, counts)| {
                Missed::among(&counts.by_class, &demands.limits[at].classes).rate() - demands.limits[at].most
            });
            above.fold(0.0, f64::max)
        };
        let keeps_the_limit = highest(&|counts| counts.missed.rate_if_any()) <= self.policy.limit()
            && !each().any(|(demands, counts)| demands.has_blind_spot(&counts.by_class));
        let slowness = self.slowness(members);
        let shortfall = Shortfall {
            is_incomplete: counts.iter().any(|counts| counts.answered.rate() < Some(UNRANKED_BELOW)),
            overmasking: (overmask_rate.max(highest(&|counts| counts.kept_masked.rate()))
                - self.policy.max_overmask)
                .max(0.0),
            types_and_speed: (1..self.policy.max_miss.len()).map(above_limit).sum::<f64>() + slowness,
            misses_too_many: !keeps_the_limit
                || highest(&|counts| counts.identifiers_missed.rate_if_any()) > self.policy.limit(),
        };
        Deployment {
            padded,
            size: members.len(),
            miss_rate: mean(counts.iter().filter_map(|counts| counts.missed.rate_if_any())).unwrap_or(0.0),
            name_miss_rate: mean(counts.iter().filter_map(|counts| counts.names_missed.rate_if_any())),
            identifier_miss_rate: mean(
                counts.iter().filter_map(|counts| counts.identifiers_missed.rate_if_any()),
            ),
            is_blind_to_identifiers: each()
                .any(|(demands, counts)| demands.is_blind_to_identifiers(&counts.by_class)),
            keeps_the_limit,
            overmask_rate,
            slowness,
            shortfall,
        }
    }

    /// A member that was never timed is not held to be slow.
    fn slowness(&self, members: &[u16]) -> f64 {
        let members = || members.iter().map(|&at| &self.contenders[usize::from(at)]);
        let beyond = |time: f64, limit: f64| (1.0 - limit / time).max(0.0);
        let of_speed = |least: f64| beyond(members().filter_map(|own| own.seconds).sum(), 1.0 / least);
        let of_latency = |most: f64| {
            Some(beyond(high_latency(added_latencies(members().map(|own| &own.latencies)))?, most))
        };
        self.pace.min_speed.map_or(0.0, of_speed) + self.pace.max_latency.and_then(of_latency).unwrap_or(0.0)
    }

    /// Whether `a` misses significantly more than `b`, by a paired t-test over groups.
    ///
    /// The protocol's own test imagines a group in which the one misses all and the other nothing.
    /// A union cannot lose so to its own member, and on a small dev part no gain would ever count.
    pub(super) fn misses_more(&self, a: &Deployment, b: &Deployment, among: Among) -> bool {
        let mut difference = 0.0;
        let mut variance = 0.0;
        let mut freedom = 0.0;
        for dataset in self.datasets {
            let groups = dataset.differences(a.padded, b.padded, among);
            if groups.len() < 2 {
                continue;
            }
            let count = groups.len() as f64;
            let values: f64 = groups.iter().map(|(_, values)| values).sum();
            let rate = groups.iter().map(|(more, _)| more).sum::<f64>() / values;
            let squares: f64 = groups.iter().map(|(more, values)| (more - rate * values).powi(2)).sum();
            difference += rate;
            variance += squares / values.powi(2) * count / (count - 1.0);
            freedom += count - 1.0;
        }
        let is_significant = |t: StudentsT| t.sf(difference / variance.sqrt()) < ALPHA / 2.0;
        difference > 0.0 && StudentsT::new(0.0, 1.0, freedom).is_ok_and(is_significant)
    }
}
