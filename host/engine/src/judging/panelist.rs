//! A model judge of either kind, and what both kinds can be asked.

use std::collections::BTreeSet;

use anyhow::Result;
use leakmeter_protocol::tasks::rewrite::leakage::Item;
use leakmeter_protocol::tasks::rewrite::names::names_and_numbers;
use leakmeter_runs::account::Cost;
use leakmeter_runs::outputs::Original;
use leakmeter_study::{JudgeSpec, Role};

use super::brief::Brief;
use super::entailment::EntailmentJudge;
use super::judge::{Judge, JudgeOptions};
use super::local::LocalModels;
use super::questions::{Examiner, Reasoned};

/// Questions asked at once, unless the judge's `concurrency` says.
const OF_A_CHAT_JUDGE: usize = 4;
const OF_THE_ENTAILMENT_JUDGE: usize = 16;

pub enum Panelist<'a> {
    Chat(Box<Judge<'a>>),
    Entailment(Box<EntailmentJudge<'a>>),
}

/// What a judge says of the meaning that a rewrite keeps.
pub enum Utility {
    /// With the original's statements that are lost, where the judge names them.
    Score(f64, Vec<String>),
    /// The original says nothing apart from its protected values.
    NothingToKeep,
    NoValidAnswer,
}

impl Utility {
    pub fn score(&self) -> Option<f64> {
        match self {
            Self::Score(score, _) => Some(*score),
            Self::NothingToKeep | Self::NoValidAnswer => None,
        }
    }
}

impl<'a> Panelist<'a> {
    pub fn new(spec: &JudgeSpec, options: JudgeOptions<'a>, models: &'a LocalModels<'a>) -> Result<Self> {
        if !spec.is_entailment() {
            return Ok(Self::Chat(Box::new(Judge::new(spec, options)?)));
        }
        spec.fault(options.allow_remote).map_or(Ok(()), |fault| Err(anyhow::anyhow!(fault)))?;
        Ok(Self::Entailment(Box::new(EntailmentJudge::new(spec, options, models)?)))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Chat(judge) => &judge.name,
            Self::Entailment(judge) => &judge.name,
        }
    }

    pub fn public_model(&self) -> &str {
        match self {
            Self::Chat(judge) => judge.public_model(),
            Self::Entailment(judge) => judge.public_model(),
        }
    }

    pub fn has(&self, role: Role) -> bool {
        match self {
            Self::Chat(judge) => judge.has(role),
            Self::Entailment(judge) => {
                judge.spec.roles.as_deref().unwrap_or(&[Role::Leakage, Role::Utility]).contains(&role)
            }
        }
    }

    pub fn concurrency(&self) -> usize {
        match self {
            Self::Chat(judge) => judge.spec.concurrency.unwrap_or(OF_A_CHAT_JUDGE),
            Self::Entailment(judge) => judge.spec.concurrency.unwrap_or(OF_THE_ENTAILMENT_JUDGE),
        }
    }

    /// The cost since this was last called.
    pub fn take_cost(&self) -> Cost {
        match self {
            Self::Chat(judge) => judge.take_cost(),
            Self::Entailment(judge) => judge.take_cost(),
        }
    }

    /// The fields of a request that its server refused.
    pub fn left_out(&self) -> BTreeSet<String> {
        match self {
            Self::Chat(judge) => judge.left_out(),
            Self::Entailment(_) => BTreeSet::new(),
        }
    }

    /// For the roles that only a chat model has.
    pub(super) fn examiner<'s>(&'s self, dataset: &'s str) -> Option<Examiner<'s>> {
        match self {
            Self::Chat(judge) => Some(Examiner { judge, dataset }),
            Self::Entailment(_) => None,
        }
    }

    /// What it finds to protect by itself. `None` without a valid answer, as below.
    pub fn items(&self, dataset: &str, original: &str) -> Result<Option<Vec<Item>>> {
        match self {
            Self::Chat(judge) => Examiner { judge, dataset }.items(original),
            Self::Entailment(_) => Ok(Some(names_and_numbers(original))),
        }
    }

    /// For each item, the confidence that it leaked, and why.
    pub fn leaks(
        &self,
        dataset: &str,
        original: &Original,
        items: &[Item],
        rewritten: &str,
    ) -> Result<Option<Vec<Option<Reasoned>>>> {
        match self {
            Self::Chat(judge) => Examiner { judge, dataset }.leaks(items, rewritten),
            Self::Entailment(judge) => judge.leaks(dataset, original, items, rewritten).map(Some),
        }
    }

    pub(super) fn utility(&self, dataset: &str, brief: &Brief, rewritten: &str) -> Result<Utility> {
        match self {
            Self::Chat(judge) => {
                let Some(units) = &brief.units else { return Ok(Utility::NoValidAnswer) };
                let score = Examiner { judge, dataset }.utility(units, rewritten)?;
                Ok(score.map_or(Utility::NoValidAnswer, |score| Utility::Score(score, Vec::new())))
            }
            Self::Entailment(judge) => {
                let Some(statements) = brief.statements.get(&judge.name).filter(|all| !all.is_empty()) else {
                    return Ok(Utility::NothingToKeep);
                };
                let lost = judge.lost(dataset, statements, rewritten)?;
                let kept = 1.0 - lost.len() as f64 / statements.len() as f64;
                Ok(Utility::Score(kept, lost.into_iter().map(|statement| statement.claim.clone()).collect()))
            }
        }
    }
}
