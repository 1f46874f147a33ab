//! What the one run on test says of the choice.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use leakmeter_data::{Dataset, DatasetFacts};
use leakmeter_protocol::choice::{
    Action, MOST_MEMBERS, Masks, Share, Step, UnionCounts, added_latencies, high_latency,
};
use leakmeter_protocol::document::Answer;
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::scores::Estimate;
use leakmeter_protocol::statistics::Resampled;
use leakmeter_protocol::tasks::detect::Entrant;
use leakmeter_protocol::tasks::detect::counts::Count;
use leakmeter_protocol::views::View;
use leakmeter_runs::account::Account;
use leakmeter_runs::recommendation::{Addition, Confirmed, OnTest, Tried};
use leakmeter_runs::requirements::{CHOICE, Judged};
use leakmeter_runs::{AlignedAnswers, StoredAnswers};

use super::latency;
use crate::store::Store;
use crate::workflow::compare::Comparison;
use crate::workflow::consent::{Passes, Readiness};
use crate::workflow::installed::InstalledEntry;
use crate::workflow::plan::Plan;
use crate::workflow::workload::Workloads;

/// Gives the run the choice's latency on each dataset, with its tools one after the other.
pub fn time(plan: &Plan, test: &[Dataset], Comparison { run, contents, .. }: &mut Comparison) -> Result<()> {
    plan.ensure_consent(test, Passes::Many(1), Readiness::Runnable)?;
    let store = Store::open(&plan.home)?;
    let scheduler = plan.scheduler(&store, &run.id, test)?;
    let installed = plan.install(test, Passes::Many(1), Readiness::Runnable).entries;
    let workloads = Workloads::new(plan.experiment(), test, installed.iter().map(|own| own.tool.reading));

    let (mut of_tools, mut sample) = (Vec::new(), Vec::new());
    for InstalledEntry { tool, .. } in &installed {
        let workload = &workloads[tool.reading];
        let answers = contents.datasets.iter().flat_map(|stored| &stored.answers[CHOICE]);
        let by_ask = workload.by_document().into_iter().flatten().zip(answers);
        let has_failed =
            Vec::from_iter(by_ask.flat_map(|(asks, answer)| vec![answer.failure.is_some(); asks.len()]));
        sample = latency::sample(workload, |ask| has_failed[ask]);
        let Some(own) = latency::of(&scheduler, tool, &sample.concat())? else { return Ok(()) };
        of_tools.push(own);
    }
    let mut latencies = added_latencies(&of_tools).into_iter();
    let of_dataset = |(dataset, documents): (&Dataset, &Vec<_>)| {
        Some((dataset.name.clone(), high_latency(latencies.by_ref().take(documents.len()).collect())?))
    };
    let grounds = run.account.recommendation.as_mut().context("the run confirms no choice")?;
    grounds.latencies = test.iter().zip(&sample).filter_map(of_dataset).collect();
    run.save_again()
}

pub fn assess(comparison: &Comparison, chosen: Tried) -> Result<Confirmed> {
    let account = &comparison.run.account;
    let judged = Judged::of(account, &comparison.scores).context("the run confirms no choice")?;
    let mut datasets = BTreeMap::new();
    for (stored, of_members) in comparison.contents.datasets.iter().zip(&comparison.of_members) {
        let name = &stored.dataset;
        let Some(scores) = comparison.scores.datasets.get(name) else { continue };
        let test = TestSample { account, facts: account.dataset(name)?, stored };
        let on_test = OnTest {
            scores: scores.entries[CHOICE].clone(),
            without_patterns: judged.without_patterns(name).unwrap_or(&scores.entries[CHOICE]).clone(),
            more_documents: judged.assessed(name).and_then(|own| own.more_documents),
            not_tested: judged.not_tested(name).into(),
            types: scores.types.get(&View::Full).cloned().unwrap_or_default(),
            labelling: test.facts.labelling.clone(),
            leaking_records: test.leaking_records()?,
            adds: test.additions(&chosen.members, of_members)?,
            cost: account.costs.get(name).and_then(|costs| costs.get(CHOICE)).cloned(),
        };
        datasets.insert(name.clone(), on_test);
    }

    let missed = |own: &OnTest| own.scores.full.value(MeasureId::MissRate).unwrap_or(0.0);
    let worst = datasets.iter().max_by(|(_, a), (_, b)| missed(a).total_cmp(&missed(b)));
    let (dataset, worst) = worst.context("no dataset was scored on test")?;
    let pattern =
        |step: &Step<String>| if let Action::Pattern(own) = &step.action { Some(own.clone()) } else { None };
    Ok(Confirmed {
        members: chosen.members.clone(),
        settings: chosen.settings.clone(),
        steps: chosen.steps.clone(),
        patterns: chosen.steps.iter().filter_map(pattern).collect(),
        meets: judged.meets(),
        requirements: judged.checks(),
        dev: chosen,
        dataset: dataset.clone(),
        test: worst.scores.clone(),
        without_patterns: worst.without_patterns.clone(),
        choices_judged: judged.grounds.choices_judged,
        datasets,
    })
}

struct TestSample<'a> {
    account: &'a Account,
    facts: &'a DatasetFacts,
    stored: &'a StoredAnswers,
}

impl TestSample<'_> {
    /// `doc_miss_rate` is over the records that hold a value. This is over them all.
    fn leaking_records(&self) -> Result<Estimate> {
        let aligned = AlignedAnswers::new(&self.account.entries, self.facts, self.stored)?;
        let (mut tally, _unmapped) = aligned.detection().tally(&self.stored.dataset, self.facts.kind);
        tally.controls.clear();
        let width = tally.columns.len();
        for counts in tally.entries.values_mut().flat_map(|row| row.views.values_mut()) {
            for (own, document) in counts.chunks_mut(width).zip(&self.stored.documents) {
                let annotators = self.stored.annotations.get(&document.id).map_or(0, BTreeMap::len);
                own[Count::DocsWithValues as usize] = annotators.max(1) as u32;
            }
        }
        let resampled = Resampled::under(self.account.protocol, &tally, &self.account.settings);
        Ok(Resampled::estimate(
            &[(&resampled, vec![None])],
            CHOICE,
            View::Full,
            MeasureId::DocMissRate.name(),
        ))
    }

    /// `names` are those of the choice's members, in its order.
    fn additions(
        &self,
        names: &[String],
        answers: &BTreeMap<String, Vec<Answer>>,
    ) -> Result<BTreeMap<String, Addition>> {
        let facts = self.account.entry(CHOICE)?;
        let combined = facts.combined.as_ref().context("the choice has no members")?;
        if combined.members.len() == 1 {
            return Ok(BTreeMap::new());
        }
        let mut stored = StoredAnswers { answers: answers.clone(), ..self.stored.clone() };
        let mut variants = vec![self.stored.answers[CHOICE].clone()];
        for member in &combined.members {
            stored
                .answers
                .insert(member.name.clone(), vec![Answer::found(Vec::new()); stored.documents.len()]);
            variants.push(combined.answers(self.facts, &stored)?);
            stored.answers.insert(member.name.clone(), answers[&member.name].clone());
        }
        let entrant = |(at, own): (usize, _)| Entrant::plain(at.to_string(), facts.labels.clone(), own);
        let entrants = variants.iter().map(Vec::as_slice).enumerate().map(entrant).collect();
        let aligned = AlignedAnswers::new(&self.account.entries, self.facts, self.stored)?;
        let masks = Masks::of(&aligned.detection_of(entrants));

        let all = masks.count([0; MOST_MEMBERS]);
        let rate = |share: Share| share.rate().unwrap_or(0.0);
        let addition = |others: UnionCounts| Addition {
            values: others.missed.missed as i64 - all.missed.missed as i64,
            miss_rate: others.missed.rate() - all.missed.rate(),
            overmask_rate: rate(all.overmasked) - rate(others.overmasked),
        };
        Ok(names.iter().cloned().zip((1..).map(|at| addition(masks.count([at; MOST_MEMBERS])))).collect())
    }
}
