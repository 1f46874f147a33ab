//! What the one run on test says of the choice.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use leakmeter_data::DatasetFacts;
use leakmeter_protocol::choice::{MOST_MEMBERS, Masks, Meets, Requirements, Share, UnionCounts};
use leakmeter_protocol::document::Answer;
use leakmeter_protocol::failures::UNRANKED_BELOW;
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::scores::Estimate;
use leakmeter_protocol::statistics::Resampled;
use leakmeter_protocol::tally::Tally;
use leakmeter_protocol::tasks::detect::counts::Count;
use leakmeter_protocol::views::View;
use leakmeter_runs::account::Account;
use leakmeter_runs::recommendation::{Addition, Check, Confirmed, OnTest, Requirement, Tried};
use leakmeter_runs::{AlignedAnswers, StoredAnswers};

use super::written::CHOICE;
use crate::workflow::compare::Comparison;

/// `limits_overmasking` says that the user set that limit, and not the study's budget.
pub fn assess(
    comparison: &Comparison,
    chosen: Tried,
    requirements: &Requirements,
    limits_overmasking: bool,
) -> Result<Confirmed> {
    let account = &comparison.run.account;
    let mut datasets = BTreeMap::new();
    let mut checks = Vec::new();
    for (stored, of_members) in comparison.contents.datasets.iter().zip(&comparison.of_members) {
        let name = &stored.dataset;
        let Some(scores) = comparison.scores.datasets.get(name) else { continue };
        let test = TestSample { account, facts: account.dataset(name)?, stored };
        let on_test = OnTest {
            scores: scores.entries[CHOICE].clone(),
            types: &test.facts.view & &test.facts.annotated,
            labelling: test.facts.labelling.clone(),
            leaking_records: test.leaking_records()?,
            adds: test.additions(&chosen.members, of_members)?,
            cost: account.costs.get(name).and_then(|costs| costs.get(CHOICE)).copied(),
        };
        checks.extend(test.checks(&on_test, requirements, limits_overmasking)?);
        datasets.insert(name.clone(), on_test);
    }

    let missed = |own: &OnTest| own.scores.full.value(MeasureId::MissRate).unwrap_or(0.0);
    let worst = datasets.iter().max_by(|(_, a), (_, b)| missed(a).total_cmp(&missed(b)));
    let (dataset, worst) = worst.context("no dataset was scored on test")?;
    Ok(Confirmed {
        members: chosen.members.clone(),
        settings: chosen.settings.clone(),
        meets: checks.iter().map(|check| check.meets).min().unwrap_or(Meets::Undecided),
        requirements: checks,
        dev: chosen,
        dataset: dataset.clone(),
        test: worst.scores.clone(),
        datasets,
    })
}

struct TestSample<'a> {
    account: &'a Account,
    facts: &'a DatasetFacts,
    stored: &'a StoredAnswers,
}

impl TestSample<'_> {
    /// The choice's counts, with these types in the full view.
    fn tally(&self, view: BTreeSet<String>) -> Result<Tally> {
        let facts = DatasetFacts { view, ..self.facts.clone() };
        let aligned = AlignedAnswers::new(&self.account.entries, &facts, self.stored)?;
        let (mut tally, _unmapped) = aligned.detection().tally(&self.stored.dataset, facts.kind);
        tally.controls.clear();
        Ok(tally)
    }

    fn estimate(&self, tally: &Tally, measure: MeasureId) -> Estimate {
        let resampled = Resampled::under(self.account.protocol, tally, &self.account.settings);
        Resampled::estimate(&[(&resampled, vec![None])], CHOICE, View::Full, measure.name())
    }

    /// `doc_miss_rate` is over the records that hold a value. This is over them all.
    fn leaking_records(&self) -> Result<Estimate> {
        let mut tally = self.tally(self.facts.view.clone())?;
        let width = tally.columns.len();
        for counts in tally.entries.values_mut().flat_map(|row| row.views.values_mut()) {
            for (own, document) in counts.chunks_mut(width).zip(&self.stored.documents) {
                let annotators = self.stored.annotations.get(&document.id).map_or(0, BTreeMap::len);
                own[Count::DocsWithValues as usize] = annotators.max(1) as u32;
            }
        }
        Ok(self.estimate(&tally, MeasureId::DocMissRate))
    }

    /// `names` are those of the choice's members, in its order.
    fn additions(
        &self,
        names: &[String],
        answers: &BTreeMap<String, Vec<Answer>>,
    ) -> Result<BTreeMap<String, Addition>> {
        let members =
            &self.account.entry(CHOICE)?.combined.as_ref().context("the choice has no members")?.members;
        if members.len() == 1 {
            return Ok(BTreeMap::new());
        }
        let facts = members.iter().map(|member| (member.name.clone(), member.facts.clone())).collect();
        let stored = StoredAnswers { answers: answers.clone(), ..self.stored.clone() };
        let aligned = AlignedAnswers::new(&facts, self.facts, &stored)?;
        let detection = aligned.detection();
        let coverage = Masks::of(&detection, &[]);
        let without = |left: &str| {
            let kept = (0..).zip(&detection.entries).filter(|(_, entry)| entry.name != left);
            let kept: Vec<u16> = kept.map(|(place, _)| place).collect();
            coverage.count(std::array::from_fn::<_, MOST_MEMBERS, _>(|at| kept[at % kept.len()]))
        };

        let all = without("");
        let rate = |share: Share| share.rate().unwrap_or(0.0);
        let addition = |others: UnionCounts| Addition {
            values: others.missed.part as i64 - all.missed.part as i64,
            miss_rate: rate(others.missed) - rate(all.missed),
            overmask_rate: rate(all.overmasked) - rate(others.overmasked),
        };
        Ok(names.iter().cloned().zip(members.iter().map(|member| addition(without(&member.name)))).collect())
    }

    fn checks(
        &self,
        on_test: &OnTest,
        requirements: &Requirements,
        limits_overmasking: bool,
    ) -> Result<Vec<Check>> {
        let estimate = |measure: MeasureId| on_test.scores.full.estimate(measure.name());
        let check = |requirement, limit, found, meets| Check {
            requirement,
            kind: None,
            dataset: self.stored.dataset.clone(),
            limit,
            found,
            meets,
        };
        let at_most =
            |requirement, limit, found| check(requirement, limit, found, Meets::at_most(found, limit));
        let decided = |holds: bool| if holds { Meets::Yes } else { Meets::No };

        let mut checks = Vec::new();
        checks.extend(
            requirements
                .max_miss
                .map(|limit| at_most(Requirement::MaxMiss, limit, estimate(MeasureId::MissRate))),
        );
        let is_scored = |kind: &String| self.facts.view.contains(kind) && self.facts.annotated.contains(kind);
        for (kind, &limit) in requirements.max_miss_by_type.iter().filter(|(kind, _)| is_scored(kind)) {
            let found = self.estimate(&self.tally([kind.clone()].into())?, MeasureId::MissRate);
            checks.push(Check { kind: Some(kind.clone()), ..at_most(Requirement::MaxMiss, limit, found) });
        }

        let overmasking = estimate(MeasureId::OvermaskRate);
        let limit = requirements.max_overmask;
        checks.push(if limits_overmasking {
            at_most(Requirement::MaxOvermask, limit, overmasking)
        } else {
            check(Requirement::OvermaskBudget, limit, overmasking, decided(overmasking.value <= Some(limit)))
        });
        if let Some(limit) = requirements.min_speed {
            let speed = on_test.cost.map(|cost| cost.documents_per_second);
            let found = Estimate { value: speed, ..Estimate::default() };
            checks.push(check(Requirement::MinSpeed, limit, found, Meets::at_least_as_fast(speed, limit)));
        }
        let completion = estimate(MeasureId::CompletionRate);
        if completion.value < Some(1.0) {
            let meets = decided(completion.value >= Some(UNRANKED_BELOW));
            checks.push(check(Requirement::MinCompletion, UNRANKED_BELOW, completion, meets));
        }
        Ok(checks)
    }
}
