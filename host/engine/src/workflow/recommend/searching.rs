//! Puts the contenders to the protocol's search, and turns what that chooses into names and settings.

use std::collections::BTreeMap;

use anyhow::Result;
use leakmeter_protocol::choice::{Action, Choice, Pace, Picked, Quest, choose};
use leakmeter_protocol::combination::{FittedSample, Rule};
use leakmeter_protocol::finish::Finish;
use leakmeter_protocol::tasks::detect::{Detection, Entrant};
use leakmeter_protocol::tracks::Config;
use leakmeter_runs::account::EntryFacts;
use leakmeter_runs::recommendation::Tried;
use leakmeter_runs::requirements::CHOICE;
use leakmeter_runs::{AlignedAnswers, Combined, Member};

use super::contenders::{Candidate, Contenders};
use super::on_dev::OnDev;
use crate::workflow::plan::Plan;

/// A choice, in the terms of a combination.
pub struct Recipe {
    pub parts: Vec<RecipePart>,
    /// By type: the place of the part that is given it.
    pub owners: BTreeMap<String, usize>,
    pub finish: Finish,
    pub fitted: BTreeMap<String, FittedSample>,
}

pub struct RecipePart {
    pub entry: String,
    pub settings: Config,
    /// With all the labels that it is to ignore.
    pub facts: EntryFacts,
    pub ignores_more: bool,
    answers: String,
}

impl Contenders {
    /// `None` without contenders.
    pub fn search(&self, plan: &Plan, pace: Pace, learns_patterns: bool) -> Result<Option<Picked<Choice>>> {
        let aligned =
            self.datasets.iter().map(|(facts, stored)| AlignedAnswers::new(&self.facts, facts, stored));
        let aligned = aligned.collect::<Result<Vec<_>>>()?;
        let datasets = Vec::from_iter(aligned.iter().map(|aligned| self.detection(aligned)));
        let (contenders, policy) = (&self.described(), &plan.experiment().policy());
        Ok(choose(&Quest { datasets: &datasets, contenders, policy, pace, learns_patterns }))
    }

    /// A detection orders its entrants by name, so each is named after its place.
    fn detection<'a>(&self, aligned: &'a AlignedAnswers) -> Detection<'a> {
        let given: BTreeMap<String, Entrant> =
            aligned.entrants().map(|own| (own.name.clone(), own)).collect();
        let entrant = |(place, candidate): (usize, &Candidate)| {
            let Entrant { map, answers, .. } = &given[&candidate.answers];
            Entrant {
                threshold: candidate.facts.threshold(),
                ..Entrant::plain(format!("{place:05}"), map.clone(), answers)
            }
        };
        aligned.detection_of(self.candidates.iter().enumerate().map(entrant).collect())
    }

    pub fn tried(&self, Choice { members, steps, figures, falls_short }: &Choice) -> Tried {
        let members: Vec<&Candidate> = members.iter().map(|&at| &self.candidates[at]).collect();
        let changed = members.iter().filter(|member| !member.settings.is_empty());
        Tried {
            members: members.iter().map(|member| member.entry.clone()).collect(),
            settings: changed.map(|member| (member.entry.clone(), member.settings.clone())).collect(),
            steps: steps.iter().map(|step| step.named(|at| self.candidates[at].entry.clone())).collect(),
            miss_rate: figures.miss_rate,
            identifier_miss_rate: figures.identifier_miss_rate,
            name_miss_rate: figures.name_miss_rate,
            overmask_rate: figures.overmask_rate,
            meets_on_dev: figures.meets_on_dev(),
            falls_short: falls_short.clone(),
            cost: self.slowest(&Vec::from_iter(members.iter().map(|member| &member.answers))),
        }
    }

    pub fn recipe(&self, plan: &Plan, choice: &Choice) -> Recipe {
        let part = |&at: &usize| {
            let Candidate { entry, settings, facts, answers, .. } = &self.candidates[at];
            let (entry, settings, facts, answers) =
                (entry.clone(), settings.clone(), facts.clone(), answers.clone());
            RecipePart { entry, settings, facts, ignores_more: false, answers }
        };
        let mut parts = Vec::from_iter(choice.members.iter().map(part));
        let mut owners = BTreeMap::new();
        let mut finish = Finish::default();
        let place = |member: &usize| choice.members.iter().take_while(|own| *own != member).count();
        for step in &choice.steps {
            match &step.action {
                Action::IgnoreLabel { member, label } => {
                    parts[place(member)].facts.ignore_labels.push(label.clone());
                    parts[place(member)].ignores_more = true;
                }
                Action::GiveType { member, kind } => drop(owners.insert(kind.clone(), place(member))),
                Action::WholeTokens => finish.whole_tokens = true,
                Action::Repeats => finish.repeats = true,
                Action::Pattern(own) => {
                    finish.patterns.entry(own.kind.clone()).or_default().push(own.pattern.clone())
                }
            }
        }
        let taught = self.datasets.iter().filter(|(facts, _)| !finish.patterns.is_empty() && !facts.planted);
        let fitted =
            taught.map(|(facts, stored)| (stored.dataset.clone(), plan.fitted_sample(facts))).collect();
        Recipe { parts, owners, finish, fitted }
    }

    /// The fingerprints, at their own settings, of the recipe's entries that the user made or changed.
    pub fn own_members(&self, plan: &Plan, recipe: &Recipe) -> Vec<String> {
        let is_own = |entry: &&String| {
            let tools = plan.tools_of(entry);
            let is_changed = |name: &str| plan.experiment().set.contains_key(name);
            tools
                .iter()
                .any(|tool| tool.name() != *entry || tool.folder.is_some() || is_changed(tool.family()))
        };
        let own = recipe.parts.iter().map(|part| &part.entry).filter(is_own);
        own.map(|entry| self.facts[entry].fingerprint.clone()).collect()
    }

    /// The choice, beside each entry at its own settings.
    pub fn into_run(mut self, recipe: &Recipe) -> Result<OnDev> {
        let member = |part: &RecipePart| Member {
            name: format!("{CHOICE}.{}", part.entry),
            facts: part.facts.clone(),
        };
        let rule = if recipe.owners.is_empty() { Rule::Union } else { Rule::ByType(recipe.owners.clone()) };
        let members = recipe.parts.iter().map(member).collect();
        let combined = Combined::new(rule, members, recipe.finish.clone(), recipe.fitted.clone());

        let rivals = self.candidates.into_iter().filter(|own| own.settings.is_empty());
        let mut entries = BTreeMap::from_iter(rivals.map(|own| (own.entry, own.facts)));
        for (facts, stored) in &mut self.datasets {
            for (member, part) in combined.members.iter().zip(&recipe.parts) {
                stored.answers.insert(member.name.clone(), stored.answers[&part.answers].clone());
            }
            let answers = combined.answers(facts, stored)?;
            stored.answers.retain(|name, _| entries.contains_key(name));
            stored.answers.insert(CHOICE.into(), answers);
        }
        entries.insert(CHOICE.into(), combined.into_facts());
        Ok(OnDev { datasets: self.datasets, entries })
    }
}
