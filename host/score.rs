//! The count stage: from stored documents and answers to tallies. No tool runs here.

use std::collections::BTreeMap;

use anyhow::Result;
use leakmeter_protocol::contamination::{self, claims};
use leakmeter_protocol::detectors::agreement::{Findings, findings};
use leakmeter_protocol::detectors::{Detection, Entrant, UnmappedLabels};
use leakmeter_protocol::document::{Answer, Document};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::scores::{Scores, Settings};
use leakmeter_protocol::tally::{Figured, Notes, Standing, Tally};
use leakmeter_protocol::{align, suites, summary, sums, tracks};
use rayon::prelude::*;

use crate::data::{Facts, catalogue, language};
use crate::runs::account::{Account, EntryFacts};
use crate::runs::{Held, Run};
use crate::store::Store;
use crate::{console, rewrite};

/// Recovers spans from one entry's redacted text.
pub struct Aligner<'a>(regex::Regex, &'a LabelMap);

impl<'a> Aligner<'a> {
    pub fn of(entry: &'a EntryFacts) -> Result<Self> {
        Ok(Self(
            regex::Regex::new(entry.placeholder.as_deref().unwrap_or(align::DEFAULT_PLACEHOLDER))?,
            &entry.labels,
        ))
    }

    pub fn resolve(&self, input: &str, answer: &Answer) -> Answer {
        align::resolve(input, answer, &self.0, self.1)
    }
}

#[derive(Default)]
pub struct Counted {
    pub tallies: Vec<Tally>,
    pub unlabelled: BTreeMap<String, Findings>,
    /// By dataset.
    pub unmapped: BTreeMap<String, UnmappedLabels>,
}

impl Counted {
    pub fn summarise(&self, settings: &Settings) -> Scores {
        Scores { unlabelled: self.unlabelled.clone(), ..summary::summarise(&self.tallies, settings) }
    }
}

fn standing(entry: &EntryFacts, facts: &Facts, documents: &[Document]) -> Result<Standing> {
    let mut families = catalogue::families()?;
    families.extend(facts.public.clone().zip(facts.family.clone()));
    let (cell, reason) = contamination::cell(entry.exposure.as_ref(), facts.public.as_deref(), &families);
    let languages = sums::distinct(documents.iter().map(|document| document.lang.as_str()));
    Ok(Standing {
        contamination: cell,
        contamination_reason: reason,
        unclaimed_languages: languages
            .into_iter()
            .filter(|lang| !claims(&entry.languages, lang))
            .map(Into::into)
            .collect(),
        supported_types: (entry.task == Task::Detect).then(|| label_map(entry, facts).types()),
        sweep: entry.sweep.clone(),
    })
}

/// Under raw labels a tool's label counts where gold has the same one. Otherwise a type that the
/// dataset and the entry spell in different cases is still one type.
fn label_map(entry: &EntryFacts, facts: &Facts) -> LabelMap {
    let annotated = LabelMap::identity(facts.annotated.iter().map(String::as_str));
    let respelt: LabelMap =
        entry.labels.iter().map(|(label, target)| (label, annotated.get(target).unwrap_or(target))).collect();
    if facts.raw_labels { annotated.overlaid(&respelt) } else { respelt }
}

/// Gives `work` the detectors among `entries`, set against one dataset. Answers that are text are
/// aligned first, and stay so.
pub fn detection<T>(
    entries: &BTreeMap<String, EntryFacts>,
    facts: &Facts,
    held: &mut Held,
    work: impl FnOnce(&Detection) -> T,
) -> Result<T> {
    let mut entrants = Vec::new();
    for (name, answers) in &mut held.answers {
        let Some(entry) = entries.get(name).filter(|entry| entry.task == Task::Detect) else { continue };
        let aligner = Aligner::of(entry)?;
        let with_text =
            answers.par_iter_mut().zip(&held.documents).filter(|(answer, _)| answer.text.is_some());
        with_text.for_each(|(answer, document)| *answer = aligner.resolve(&document.text, answer));
        entrants.push(Entrant {
            name: name.clone(),
            standing: standing(entry, facts, &held.documents)?,
            map: label_map(entry, facts),
            threshold: entry.threshold(),
            curve: if entry.threshold_filters { tracks::curve_thresholds() } else { Vec::new() },
            answers,
        });
    }
    Ok(work(&Detection::new(&held.documents, &facts.gold_map, &facts.annotated, &facts.view, entrants)))
}

pub fn count(
    account: &Account,
    held: &mut [Held],
    records: &BTreeMap<String, rewrite::Records>,
) -> Result<Counted> {
    let mut counted = Counted::default();
    for held in held.iter_mut().filter(|held| !held.answers.is_empty()) {
        let (name, facts) = (held.name.clone(), &account.datasets[&held.name]);
        if account.settings.task != Task::Detect {
            counted.tallies.push(of_figures(account, facts, held, records.get(&name))?);
        } else if facts.labelled {
            let (mut tally, unmapped) =
                detection(&account.entries, facts, held, |detection| detection.tally(&name, facts.kind))?;
            for (entry, row) in &mut tally.entries {
                row.details.operating_points = account.entries[entry]
                    .tuning
                    .iter()
                    .flat_map(|tuning| tuning.operating_points.clone())
                    .collect();
            }
            counted.tallies.push(tally);
            counted.unmapped.insert(name, unmapped);
        } else {
            counted.unlabelled.insert(name, detection(&account.entries, facts, held, findings)?);
        }
    }
    Ok(counted)
}

/// A stored run's documents and answers, with what they count to today.
pub fn recount(run: &Run, store: &Store) -> Result<(Vec<Held>, Counted)> {
    let mut held = run.held(store)?;
    let counted = count(&run.account, &mut held, &rewrite::stored_records(run, store)?)?;
    Ok((held, counted))
}

fn of_figures(
    account: &Account,
    facts: &Facts,
    held: &Held,
    records: Option<&rewrite::Records>,
) -> Result<Tally> {
    let (mut rows, mut notes) = (Vec::new(), BTreeMap::<&String, Notes>::new());
    for (name, answers) in &held.answers {
        let mut standing = standing(&account.entries[name], facts, &held.documents)?;
        let figures = match account.settings.task {
            Task::Language => {
                // What is no language code may be a piece of the text, and must not reach a table.
                let code = |given: &str| {
                    if given.is_empty() {
                        String::new()
                    } else {
                        language::normalise(given).unwrap_or("und".into())
                    }
                };
                let answers: Vec<Answer> = answers
                    .iter()
                    .map(|answer| Answer { text: answer.text.as_deref().map(code), ..answer.clone() })
                    .collect();
                let (figures, noted) = suites::identification(&held.documents, &answers, &standing);
                notes.insert(name, noted);
                figures
            }
            Task::Clean => held
                .documents
                .iter()
                .zip(answers)
                .map(|(document, answer)| suites::cleaning(account.settings.seed, &document.text, answer))
                .collect(),
            _ => records
                .and_then(|records| records.get(name))
                .into_iter()
                .flatten()
                .map(|record| record.figures(account.judging.as_ref()))
                .collect(),
        };
        standing.supported_types = None;
        rows.push(Figured { name: name.clone(), standing, answers, figures });
    }
    let mut tally = Tally::of_figures(&held.name, facts.kind, &held.documents, rows);
    for (name, row) in &mut tally.entries {
        row.details.notes =
            Notes { truncated: row.details.notes.truncated, ..notes.remove(name).unwrap_or_default() };
    }
    Ok(tally)
}

/// `remedy` says how to map a label.
pub fn warn_of_unmapped(unmapped: &BTreeMap<String, UnmappedLabels>, remedy: impl Fn(&str) -> String) {
    const SHOWN: usize = 8;
    for (dataset, (entry, labels)) in
        unmapped.iter().flat_map(|(dataset, entries)| entries.iter().map(move |entry| (dataset, entry)))
    {
        let mut labels: Vec<_> = labels.iter().collect();
        labels.sort_by_key(|(_, unmapped)| std::cmp::Reverse((unmapped.would_mask, unmapped.count)));
        for (label, unmapped) in labels.iter().take(SHOWN) {
            let (count, masks) = (console::count(unmapped.count), console::count(unmapped.would_mask));
            // A label that reads like text may be text.
            let label = if label.len() <= 48 && label.split(' ').count() <= 3 {
                label.as_str()
            } else {
                "(a long label)"
            };
            console::warn(format_args!(
                "nothing maps {entry}'s label `{label}`, so its {count} spans in {dataset} are out of scope. They would have masked {masks} more gold spans. To count them, {}",
                remedy(label)
            ));
        }
        if labels.len() > SHOWN {
            console::warn(format_args!(
                "{entry} has {} more labels in {dataset} that nothing maps",
                labels.len() - SHOWN
            ));
        }
    }
}
