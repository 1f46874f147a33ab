//! What a combination inherits from its members: its facts, and its answers.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use leakmeter_data::DatasetFacts;
use leakmeter_messages::wording;
use leakmeter_protocol::combination::{FittedSample, Rule};
use leakmeter_protocol::contamination::{TrainingData, claims};
use leakmeter_protocol::document::{Answer, Document};
use leakmeter_protocol::finish::{Finish, Finisher};
use leakmeter_protocol::labels::{LabelMap, OTHER, type_of};
use leakmeter_protocol::tasks::Task;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::account::{Enforced, EntryFacts, Model, Startup};
use crate::{AlignedAnswers, StoredAnswers, ToolKind};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Combined {
    pub rule: Rule,
    /// In the rule's order.
    pub members: Vec<Member>,
    #[serde(default, skip_serializing_if = "Finish::is_empty")]
    pub finish: Finish,
    /// By dataset: where its patterns were learned.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fitted: BTreeMap<String, FittedSample>,
    /// By the hash of a sample of this run: why its fitting keeps it from being judged there.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub excluded_on: BTreeMap<String, String>,
    /// It was chosen after the misses on this run's documents had been opened.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_opened_misses: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub facts: EntryFacts,
}

impl Combined {
    pub fn new(
        rule: Rule,
        members: Vec<Member>,
        finish: Finish,
        fitted: BTreeMap<String, FittedSample>,
    ) -> Self {
        Self { rule, members, finish, fitted, excluded_on: BTreeMap::new(), follows_opened_misses: false }
    }

    /// The hash of the rule, of any finish, and of these hashes of the members.
    pub fn fingerprint<'a>(
        rule: &Rule,
        finish: &Finish,
        of_members: impl IntoIterator<Item = &'a String>,
    ) -> String {
        let plain = leakmeter_files::digest(&(rule, Vec::from_iter(of_members)));
        if finish.is_empty() { plain } else { leakmeter_files::digest(&(plain, finish)) }
    }

    /// Its own and those of its members, each after its dataset's name.
    pub fn fitted_samples(&self) -> Vec<(&String, &FittedSample)> {
        let of_members = self.facts().flat_map(|facts| &facts.combined).flat_map(Self::fitted_samples);
        self.fitted.iter().chain(of_members).collect()
    }

    pub fn is_fitted(&self) -> bool {
        !self.fitted_samples().is_empty()
    }

    fn facts(&self) -> impl Iterator<Item = &EntryFacts> {
        self.members.iter().map(|member| &member.facts)
    }

    pub fn into_facts(self) -> EntryFacts {
        let licences = self.facts().map(|facts| facts.licence.as_deref().unwrap_or("not stated"));
        let licence = wording::and(BTreeSet::from_iter(licences));
        let types = self.types(|_, _| true);
        let declared = self.types(|facts, label| !facts.added_labels.iter().any(|added| added == label));
        let facts = EntryFacts {
            fingerprint: Self::fingerprint(
                &self.rule,
                &self.finish,
                self.facts().map(|facts| &facts.fingerprint),
            ),
            kind: ToolKind::Combination,
            random: false,
            rounds: self.facts().any(|facts| facts.rounds),
            task: Task::Detect,
            licence: Some(licence),
            non_commercial: self.facts().any(|facts| facts.non_commercial),
            model: Model::default(),
            untested: None,
            languages: self.languages(),
            training_data: self.training_data(),
            config: BTreeMap::new(),
            labels: LabelMap::identity(types.iter().copied().chain([OTHER])),
            added_labels: types.difference(&declared).map(|&kind| kind.into()).collect(),
            ignore_labels: Vec::new(),
            placeholder: None,
            threshold_filters: false,
            sweep: None,
            device: if self.facts().any(|facts| facts.device == "cuda") { "cuda" } else { "cpu" }.into(),
            service: None,
            reused: None,
            traffic: None,
            startup: self.startup(),
            warnings: Vec::new(),
            tuning: None,
            combined: None,
        };
        EntryFacts { combined: Some(self), ..facts }
    }

    /// The types that its members can give it, under those of their labels that `counts` accepts.
    fn types(&self, counts: impl Fn(&EntryFacts, &str) -> bool) -> BTreeSet<&str> {
        let mut types = BTreeSet::from_iter(self.finish.patterns.keys().filter_map(|kind| type_of(kind)));
        for (place, facts) in self.facts().enumerate() {
            let ignored = LabelMap::identity(facts.ignore_labels.iter().map(String::as_str));
            let given =
                facts.labels.iter().filter(|(label, _)| ignored.get(label).is_none() && counts(facts, label));
            types.extend(
                given.filter_map(|(_, target)| type_of(target)).filter(|kind| self.rule.hears(place, kind)),
            );
        }
        types
    }

    /// Those that enough members claim for the rule to work.
    fn languages(&self) -> Vec<String> {
        let needed = match self.rule {
            Rule::Union => 1,
            Rule::Votes(votes) => votes,
            Rule::ByType(_) => self.members.len(),
        };
        let mut languages = BTreeSet::from_iter(self.facts().flat_map(|facts| facts.languages.clone()));
        languages
            .retain(|lang| self.facts().filter(|facts| claims(&facts.languages, lang)).count() >= needed);
        if languages.contains("*") { vec!["*".into()] } else { languages.into_iter().collect() }
    }

    /// Every member's marks. One that declares nothing leaves the whole undisclosed.
    fn training_data(&self) -> Option<TrainingData> {
        let mut all = TrainingData::default();
        let mut sources = Vec::new();
        for Member { name, facts } in &self.members {
            all.undisclosed |= facts.training_data.as_ref().is_none_or(|own| own.undisclosed);
            let Some(own) = &facts.training_data else { continue };
            all.trained.extend_from_slice(&own.trained);
            all.evaluated.extend_from_slice(&own.evaluated);
            all.developed.extend_from_slice(&own.developed);
            all.models.extend_from_slice(&own.models);
            sources.extend(own.source.as_ref().map(|source| format!("{name}: {source}")));
        }
        all.source = (!sources.is_empty()).then(|| sources.join("; "));
        self.facts().any(|facts| facts.training_data.is_some()).then_some(all)
    }

    /// `None` unless every member has answered. A limit held only if it held for them all.
    fn startup(&self) -> Option<Startup> {
        let startups: Vec<&Startup> =
            self.facts().map(|facts| facts.startup.as_ref()).collect::<Option<_>>()?;
        let gaps =
            BTreeSet::from_iter(startups.iter().flat_map(|startup| startup.enforced.not_enforced.clone()));
        Some(Startup {
            offsets_verified: Some(startups.iter().all(|startup| startup.offsets_verified == Some(true))),
            enforced: Enforced { not_enforced: gaps.into_iter().collect(), ..Enforced::default() },
            ..Startup::default()
        })
    }

    /// Its answer to each document. `stored` holds those of its members.
    pub fn answers(&self, facts: &DatasetFacts, stored: &StoredAnswers) -> Result<Vec<Answer>> {
        self.combiner()?.answers(facts, stored)
    }

    pub fn combiner(&self) -> Result<Combiner> {
        Ok(Combiner {
            rule: self.rule.clone(),
            names: self.members.iter().map(|member| member.name.clone()).collect(),
            members: self.members.iter().map(|member| (member.name.clone(), member.facts.clone())).collect(),
            finisher: Finisher::new(&self.finish)?,
            types: self.types(|_, _| true).into_iter().map(Into::into).collect(),
        })
    }

    /// In words.
    pub fn described(&self) -> String {
        let Finish { whole_tokens, repeats, .. } = self.finish;
        let patterns = self.finish.each_pattern().count();
        let steps = [
            (patterns > 0).then(|| {
                wording::number_of(
                    patterns,
                    if self.fitted.is_empty() { "pattern" } else { "learned pattern" },
                )
            }),
            whole_tokens.then(|| "whole tokens".into()),
            repeats.then(|| "repeats".into()),
        ];
        match self.finish.is_empty() {
            true => self.rule_in_words(),
            false => format!(
                "{}, finished with {}",
                self.rule_in_words(),
                wording::and(steps.into_iter().flatten())
            ),
        }
    }

    fn rule_in_words(&self) -> String {
        let names = wording::and(self.members.iter().map(|member| &member.name));
        match &self.rule {
            Rule::Union if self.members.len() == 1 => names,
            Rule::Union => format!("the union of {names}"),
            Rule::Votes(votes) => format!("{votes} votes among {names}"),
            Rule::ByType(owners) => {
                let given = |(kind, &owner): (&String, &usize)| {
                    Some(format!("{kind} from {}", self.members.get(owner)?.name))
                };
                format!("{names}, with {}", wording::list(owners.iter().filter_map(given)))
            }
        }
    }
}

/// A [`Combined`] that is ready to use, however often.
pub struct Combiner {
    rule: Rule,
    /// In the rule's order.
    names: Vec<String>,
    members: BTreeMap<String, EntryFacts>,
    finisher: Finisher,
    /// Those that its answers may have.
    pub types: BTreeSet<String>,
}

impl Combiner {
    /// Its answer to each document. `stored` holds those of its members.
    pub fn answers(&self, facts: &DatasetFacts, stored: &StoredAnswers) -> Result<Vec<Answer>> {
        let aligned = AlignedAnswers::new(&self.members, facts, stored)?;
        let detection = aligned.detection();
        let place_of = |name: &String| {
            let place = detection.entries.iter().position(|entry| entry.name == *name);
            place.with_context(|| format!("the member {name} has no answers"))
        };
        let places = self.names.iter().map(place_of).collect::<Result<Vec<usize>>>()?;
        let answer = |(at, own): (usize, &Document)| {
            self.finisher.apply(&own.text, &own.lang, self.rule.answer(&detection, &places, at))
        };
        Ok(stored.documents.par_iter().enumerate().map(answer).collect())
    }
}
