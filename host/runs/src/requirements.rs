//! What was asked of a recommendation, and each requirement as it stands on test. A bundle's pages are drawn from
//! these, so the results follow from the scores and are not stored.

use std::collections::BTreeMap;

use leakmeter_protocol::assessment::{Assessed, IDENTIFIERS, Meets};
use leakmeter_protocol::choice::{Pace, Requirement};
use leakmeter_protocol::failures::UNRANKED_BELOW;
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::policy::{ALL, BLIND_ABOVE, LabelMisses};
use leakmeter_protocol::scores::{Estimate, RowScores, Scores};
use serde::{Deserialize, Serialize};

use crate::account::Account;

/// The choice's name in its run. The ledger knows every choice by it, and so can count them.
pub const CHOICE: &str = "recommended";
/// The row beside it, if it has learned patterns.
pub const WITHOUT_PATTERNS: &str = "without-patterns";

/// Beyond the study's policy.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Wishes {
    /// The user chose the policy, so missing any of it is missing a wish.
    pub chose_policy: bool,
    /// The user set the limit on over-masking.
    pub limits_overmasking: bool,
    #[serde(flatten)]
    pub pace: Pace,
    pub local_only: bool,
}

/// What the run that confirms a choice records of how that came about.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grounds {
    pub wishes: Wishes,
    /// The entries that were searched, and those that were not, with words that follow "it".
    pub searched: Vec<String>,
    pub left_out: BTreeMap<String, String>,
    pub dev_documents: usize,
    pub tried: usize,
    /// How many different choices any of these test documents have judged, with this one.
    pub choices_judged: usize,
    /// By dataset, where there is a limit: milliseconds at the 95th percentile.
    pub latencies: BTreeMap<String, f64>,
}

/// One requirement on one dataset.
#[derive(Serialize)]
pub struct Check {
    pub requirement: Requirement,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub dataset: String,
    pub limit: f64,
    #[serde(flatten)]
    pub found: Estimate,
    pub meets: Meets,
    /// The user asked for it, by a flag or by choosing the policy.
    pub is_given: bool,
}

/// The choice on test.
pub struct Judged<'a> {
    pub account: &'a Account,
    pub scores: &'a Scores,
    pub grounds: &'a Grounds,
}

impl<'a> Judged<'a> {
    /// `None` for any other run than that of a recommendation.
    pub fn of(account: &'a Account, scores: &'a Scores) -> Option<Self> {
        Some(Self { account, scores, grounds: account.recommendation.as_ref()? })
    }

    /// By dataset.
    pub fn rows(&self) -> impl Iterator<Item = (&'a String, &'a RowScores)> + use<'a> {
        self.scores.datasets.iter().filter_map(|(name, data)| Some((name, data.entries.get(CHOICE)?)))
    }

    /// `None` where the test documents have no value to hide.
    pub fn assessed(&self, dataset: &str) -> Option<&'a Assessed> {
        self.scores.assessments.first()?.datasets.get(dataset)?.entries.get(CHOICE)
    }

    pub fn without_patterns(&self, dataset: &str) -> Option<&'a RowScores> {
        self.scores.datasets.get(dataset)?.entries.get(WITHOUT_PATTERNS)
    }

    /// What the policy hides, and the test documents have no value of.
    pub fn not_tested(&self, dataset: &str) -> &'a [String] {
        let verdict = self.scores.datasets.get(dataset).and_then(|data| data.verdict.as_ref());
        verdict.map_or(&[], |verdict| &verdict.advice.not_tested)
    }

    /// All requirements, on all datasets together.
    pub fn meets(&self) -> Meets {
        let is_assessed =
            self.rows().any(|(name, _)| self.assessed(name).is_some() && !self.is_planted(name));
        let at_best = if is_assessed { Meets::Yes } else { Meets::Undecided };
        let checks =
            self.checks().into_iter().filter(|own| own.meets == Meets::No || !self.is_planted(&own.dataset));
        checks.map(|check| check.meets).fold(at_best, Meets::min)
    }

    /// Such a dataset can only speak against the choice.
    pub fn is_planted(&self, dataset: &str) -> bool {
        self.account.datasets.get(dataset).is_some_and(|facts| facts.planted)
    }

    pub fn checks(&self) -> Vec<Check> {
        self.rows().flat_map(|(name, row)| self.checks_on(name, row)).collect()
    }

    /// A dataset without a value to hide has no limit on misses.
    fn checks_on(&self, dataset: &str, row: &RowScores) -> Vec<Check> {
        use Requirement::*;
        let (policy, wishes) = (self.account.policy(), self.grounds.wishes);
        let point = |value| Estimate { value, ..Estimate::default() };
        let decided = |holds: bool| if holds { Meets::Yes } else { Meets::No };
        let mut checks = Vec::new();
        let mut check = |requirement, kind: Option<&String>, (limit, found), meets, is_given| {
            let (kind, dataset) = (kind.cloned(), dataset.into());
            checks.push(Check { requirement, kind, dataset, limit, found, meets, is_given })
        };

        let limits_misses = wishes.chose_policy || policy.has_own_limit;
        if let Some(assessed) = self.assessed(dataset) {
            for own in &assessed.limits {
                let found = assessed.evidence.miss_rates.get(&own.on).copied().unwrap_or_default();
                let is_given = limits_misses || ![ALL, IDENTIFIERS].contains(&own.on.as_str());
                check(
                    MaxMiss,
                    Some(&own.on).filter(|on| *on != ALL),
                    (own.limit, found),
                    own.meets,
                    is_given,
                );
            }
            let blind = assessed.blind_spots.iter().map(|own| (own, Meets::No));
            let rare = assessed.rare_and_missed.iter().map(|own| (own, Meets::Undecided));
            for (LabelMisses { label, counts, .. }, meets) in blind.chain(rare) {
                check(
                    NoBlindSpot,
                    Some(label),
                    (BLIND_ABOVE, point(Some(counts.rate()))),
                    meets,
                    limits_misses,
                );
            }
        }

        let estimate = |measure: MeasureId| row.full.estimate(measure.name());
        let budget = if wishes.limits_overmasking { MaxOvermask } else { OvermaskBudget };
        for (requirement, measure) in
            [(budget, MeasureId::OvermaskRate), (MaxKeptMasked, MeasureId::KeptMaskRate)]
        {
            let (found, is_given) = (estimate(measure), wishes.limits_overmasking || wishes.chose_policy);
            if let Some(rate) = found.value {
                check(
                    requirement,
                    None,
                    (policy.max_overmask, found),
                    decided(rate <= policy.max_overmask),
                    is_given,
                );
            }
        }
        if let Some(least) = wishes.pace.min_speed {
            let cost = self.account.costs.get(dataset).and_then(|costs| costs.get(CHOICE));
            let meets = Meets::at_most_as_long(cost.map(|cost| cost.seconds_a_document()), 1.0 / least);
            check(MinSpeed, None, (least, point(cost.map(|cost| cost.documents_per_second))), meets, true);
        }
        if let Some(most) = wishes.pace.max_latency {
            let latency = self.grounds.latencies.get(dataset).copied();
            check(MaxLatency, None, (most, point(latency)), Meets::at_most_as_long(latency, most), true);
        }
        let completion = estimate(MeasureId::CompletionRate);
        if completion.value < Some(1.0) {
            let meets = decided(completion.value >= Some(UNRANKED_BELOW));
            check(MinCompletion, None, (UNRANKED_BELOW, completion), meets, false);
        }
        if row.is_excluded() {
            check(UnseenData, None, (0.0, point(None)), Meets::No, false);
        }
        if row.standing.follows_opened_misses {
            check(UnopenedTest, None, (0.0, point(None)), Meets::Undecided, false);
        }
        checks
    }
}
