//! The answer on detectors, for a reader with no background: whether anything meets the policy, and what to do next.

use leakmeter_messages::wording::{and, count};
use leakmeter_protocol::assessment::{AssessedData, Assessment, Meets};

use super::on_data::{OnData, not_tested};
use crate::policy;
use crate::results::Results;

/// One policy's assessment, with the run that it is of.
#[derive(Clone, Copy)]
pub struct Answer<'a> {
    pub results: Results<'a>,
    pub assessment: &'a Assessment,
}

impl<'a> Answer<'a> {
    /// That under the study's own policy comes first. There is none for scores that are not ranked by misses.
    pub fn all(results: Results<'a>) -> impl Iterator<Item = Self> {
        results.scores.assessments.iter().map(move |assessment| Self { results, assessment })
    }

    /// Real data first, and then in name order.
    pub fn datasets(self) -> Vec<OnData<'a>> {
        let on_data = |(name, assessed): (&'a String, &'a AssessedData)| {
            let data = self.results.scores.datasets.get(name)?;
            Some(OnData { results: self.results, policy: &self.assessment.policy, name, data, assessed })
        };
        let mut all = Vec::from_iter(self.assessment.datasets.iter().filter_map(on_data));
        all.sort_by_key(|own| {
            (own.assessed.values == 0, own.data.kind != leakmeter_protocol::tally::Kind::Real)
        });
        all
    }

    /// Those with a value to hide.
    pub fn scored(self) -> Vec<OnData<'a>> {
        self.datasets().into_iter().filter(|own| own.assessed.values > 0).collect()
    }

    /// The first says whether anything meets the policy.
    pub fn sentences(self) -> Vec<String> {
        match self.datasets().as_slice() {
            [only] => self.on_one(only),
            several => {
                let mut sentences = vec![self.opening()];
                sentences.extend(several.iter().map(OnData::in_brief));
                sentences.extend(not_tested(
                    &self.assessment.policy,
                    &self.assessment.verdict.not_tested,
                    "no dataset's gold marks any",
                ));
                sentences.push(self.next_step(&self.scored(), self.assessment.verdict.advised.as_ref()));
                sentences
            }
        }
    }

    pub fn on_one(self, own: &OnData) -> Vec<String> {
        let scored = Some(*own).filter(|own| own.assessed.values > 0);
        let mut sentences = own.in_full();
        sentences.extend(own.untested());
        sentences.push(self.next_step(scored.as_slice(), own.assessed.verdict.advised.as_ref()));
        sentences
    }

    /// Over several datasets.
    pub fn opening(self) -> String {
        let policy = policy::named(&self.assessment.policy);
        let scored = self.scored();
        let [each, any, all] = match scored.as_slice() {
            [] => return format!("There is no score: no dataset has a value that {policy} hides."),
            [only] => return only.opening(),
            [_, _] => ["both kinds", "either kind", "both kinds"].map(String::from),
            several => ["each of the", "any of the", "all"]
                .map(|word| format!("{word} {} kinds", count(several.len()))),
        };
        let is_met = |own: &&OnData| own.assessed.entries.values().any(|entry| entry.meets == Meets::Yes);
        let met = Vec::from_iter(scored.iter().filter(is_met).map(OnData::kind_of_text));
        match (&self.assessment.verdict.advised, met.len()) {
            (Some(entry), _) if scored.iter().any(|own| own.assessed.is_planted) => {
                format!(
                    "{entry} meets {policy} on {}, breaks no limit on the planted values, and is advised.",
                    and(met)
                )
            }
            (Some(entry), _) => format!("{entry} meets {policy} on {each} of text, and is advised."),
            (None, 0) => format!("No entry is shown to meet {policy} on {any} of text."),
            (None, _) => {
                format!("No one entry is advised for {all} of text, but {policy} is met on {}.", and(met))
            }
        }
    }

    pub fn has_own_text(self, datasets: &[OnData]) -> bool {
        let mut facts = datasets.iter().filter_map(|own| self.results.account?.datasets.get(own.name));
        facts.any(|facts| facts.origin == leakmeter_data::Origin::Own)
    }

    fn next_step(self, scored: &[OnData], advised: Option<&String>) -> String {
        let named = || scored.iter().filter_map(OnData::named).map(|(_, own)| own);
        let is_own_text = self.has_own_text(scored);
        let step = match (self.results.account, advised) {
            _ if scored.is_empty() => {
                "choose a policy that hides what this gold marks, as with --policy all."
            }
            _ if scored.iter().all(|own| own.assessed.is_planted) => {
                "for advice, give your own text to leakmeter run, and label some of it with leakmeter label"
            }
            _ if named().any(|own| own.lacks_labels) => {
                "run the study again. Rows from before there were policies lack the counts by label on which advice \
                 rests, so their blind spots go by whole types."
            }
            (_, None) if named().next().is_some() && named().all(|own| own.more_documents.is_some()) => {
                "score more documents: label more, or raise --n."
            }
            (None, _) => "add --export DIR to list each value that is missed.",
            (_, Some(_)) if is_own_text => "to read what it still misses, run leakmeter errors",
            (_, Some(_)) => "to confirm it on your own labelled text, run leakmeter run --data YOUR_FILE",
            (_, None) if is_own_text => {
                "to try settings and unions too, give the same data and entries to leakmeter recommend"
            }
            (_, None) => {
                "to try settings and unions on your own labelled text, run leakmeter recommend --data YOUR_FILE"
            }
        };
        format!("Next: {step}")
    }
}
