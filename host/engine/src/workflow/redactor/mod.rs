//! One entry at work on text that nobody scores. It is installed, confined, fed and combined as in a run, so its masks
//! are those that were scored. Nothing of the text is stored.

mod file;
mod masked;
mod output;
mod starting;
mod tray;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use leakmeter_data::DatasetFacts;
use leakmeter_protocol::document::{Answer, Document, Name, Span};
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::json_reading::JsonReading;
use leakmeter_protocol::labels::{OTHER, type_of};
use leakmeter_protocol::redaction::Mask;
use leakmeter_protocol::text::Text;
use leakmeter_runs::account::EntryFacts;
use leakmeter_runs::{Combiner, StoredAnswers};

pub use self::file::{Redacted, Request, redact};
pub use self::masked::{Masked, Unmasked};
pub use self::starting::Deployment;
use super::plan::Plan;
use super::workload::Workloads;
use crate::schedule::crew::{Crew, Promised};

struct Member {
    name: String,
    facts: EntryFacts,
    crew: Crew,
    reading: JsonReading,
    /// The languages whose models it was installed with.
    fetched: BTreeSet<String>,
}

impl Member {
    fn stopped(&self, cause: &str) -> Unmasked {
        Unmasked::Down(format!("{} does not run: {cause}", self.name))
    }
}

pub struct Redactor {
    plan: Plan,
    /// Those that it was measured or started with. The first is for a text that names none.
    languages: Vec<String>,
    /// In the order of the plan's entries.
    members: Vec<Member>,
    /// Each comes after those that are its members. The last gives the masks.
    combiners: Vec<(String, Combiner)>,
    facts: DatasetFacts,
}

/// Texts that the tools are working on.
pub struct Asked {
    documents: Vec<Document>,
    workloads: Workloads,
    promised: Vec<Promised>,
}

impl Redactor {
    pub fn name(&self) -> &str {
        self.combiners.last().map_or("", |(name, _)| name)
    }

    /// Those that its masks may have.
    pub fn types(&self) -> BTreeSet<String> {
        self.combiners.last().map(|(_, own)| own.types.clone()).unwrap_or_default()
    }

    /// A gateway names English unless it is told otherwise, so its word counts only among the known languages.
    pub fn known_language<'a>(&self, named: Option<&'a str>) -> Option<&'a str> {
        let is_known =
            |lang: &&str| self.languages.iter().any(|own| own.split('-').next() == lang.split('-').next());
        named.filter(|lang| self.languages.is_empty() || is_known(lang))
    }

    pub fn await_start(&self) -> Result<(), Unmasked> {
        self.members
            .iter()
            .try_for_each(|own| own.crew.await_start().map_err(|stop| own.stopped(&stop.cause)))
    }

    pub fn health(&self) -> Result<(), Unmasked> {
        let down = self.members.iter().find_map(|own| Some(own.stopped(&own.crew.down()?.cause)));
        down.map_or(Ok(()), Err)
    }

    /// Each text comes with its language, if it names one.
    pub fn ask<'a>(&self, texts: impl IntoIterator<Item = (String, Option<&'a str>)>) -> Asked {
        let experiment = self.plan.experiment();
        let usual = self.languages.first().unwrap_or(&experiment.lang);
        let document = |(text, lang): (String, Option<&str>)| Document {
            text,
            lang: lang.unwrap_or(usual).into(),
            ..Document::default()
        };
        let documents = Vec::from_iter(texts.into_iter().map(document));
        let workloads = Workloads::of(experiment, &[&documents], self.members.iter().map(|own| own.reading));
        let promised = self.members.iter().map(|own| own.crew.ask(&workloads[own.reading].asks)).collect();
        Asked { documents, workloads, promised }
    }

    /// Waits for the tools. There is a result for each text.
    pub fn masks(
        &self,
        Asked { documents, workloads, promised }: Asked,
    ) -> Result<Vec<Result<Masked, Unmasked>>> {
        let mut stored = StoredAnswers { documents, ..StoredAnswers::default() };
        for (member, promised) in self.members.iter().zip(promised) {
            let replies = promised.wait().into_iter().collect::<Result<Vec<Answer>, _>>();
            let answers = match replies {
                Ok(answers) => workloads[member.reading].gather(&answers, &member.facts)?.remove(0),
                Err(stop) => return Ok(vec![Err(member.stopped(&stop.cause)); stored.documents.len()]),
            };
            stored.answers.insert(member.name.clone(), answers);
        }
        let mut whole = Vec::new();
        for (name, combiner) in &self.combiners {
            whole = combiner.answers(&self.facts, &stored)?;
            if name != self.name() {
                stored.answers.insert(name.clone(), std::mem::take(&mut whole));
            }
        }
        let mut lacking = BTreeMap::new();
        let masked = |(at, (document, answer)): (usize, (&Document, Answer))| {
            let lacking =
                lacking.entry(document.lang.clone()).or_insert_with(|| self.lacking(&document.lang));
            lacking
                .clone()
                .or_else(|| self.fault(&stored, at, &answer))
                .map_or(Ok(()), |why| Err(Unmasked::Failed(why)))?;
            Ok(Masked { masks: masks_of(&document.text, answer), finds: self.finds(&stored, at) })
        };
        Ok(stored.documents.iter().zip(whole).enumerate().map(masked).collect())
    }

    /// Without its model for a language, a tool would quietly take another.
    fn lacking(&self, lang: &str) -> Option<String> {
        let is_hinted = self.plan.experiment().hints_language(self.plan.experiment().task);
        let lacks = |(member, entry): &(&Member, &crate::entry::Entry)| {
            entry.manifest.languages_to_fetch(&[lang].into()).iter().any(|own| !member.fetched.contains(*own))
        };
        let (member, _) = self.members.iter().zip(&self.plan.entries).find(lacks).filter(|_| is_hinted)?;
        Some(format!(
            "{} was started without its model for `{lang}`. Name all languages, as in --lang en,{lang}",
            member.name
        ))
    }

    /// An answer to only a part of the text is none.
    fn fault(&self, stored: &StoredAnswers, document: usize, whole: &Answer) -> Option<String> {
        let fault = |name: &str, answer: &Answer| match answer.failure {
            Some(Failure::Timeout) => {
                Some(format!("{name} gave no answer in time. Raise --timeout, or pass smaller texts"))
            }
            Some(failure) => Some(format!("{name} failed on it ({})", failure.name())),
            None => answer.truncated.then(|| format!("{name} read only a part of it")),
        };
        let of_member =
            self.members.iter().find_map(|own| fault(&own.name, &stored.answers[&own.name][document]));
        of_member.or_else(|| fault(self.name(), whole))
    }

    fn finds(&self, stored: &StoredAnswers, document: usize) -> Vec<Span> {
        let of_member = |member: &Member| {
            let spans = stored.answers[&member.name][document].spans().iter();
            Vec::from_iter(spans.filter(|span| member.facts.labels.get(&span.label).is_some()).cloned())
        };
        self.members.iter().flat_map(of_member).collect()
    }
}

impl Drop for Redactor {
    /// So the tools end side by side.
    fn drop(&mut self) {
        self.members.iter().for_each(|member| member.crew.close());
    }
}

fn masks_of(text: &str, answer: Answer) -> Vec<Mask> {
    let mut spans = answer.spans.unwrap_or_default();
    if spans.is_empty() {
        return Vec::new();
    }
    for span in &mut spans {
        let has_a_type =
            span.label != leakmeter_protocol::align::SUBSTITUTED && type_of(&span.label).is_some();
        span.label = if has_a_type { std::mem::take(&mut span.label) } else { Name::from(OTHER) };
    }
    Mask::covering(&Text::new(text), &spans)
}
