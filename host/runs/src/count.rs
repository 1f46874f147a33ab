//! From stored documents and answers to tallies, by the rules of the run's task.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use leakmeter_messages::{Events, wording};
use leakmeter_protocol::document::Answer;
use leakmeter_protocol::scores::Scores;
use leakmeter_protocol::tally::{Figured, Figures, Notes, Standing, Tally};
use leakmeter_protocol::tasks::detect::UnmappedLabels;
use leakmeter_protocol::tasks::detect::agreement::{Findings, findings};
use leakmeter_protocol::tasks::language::Guess;
use leakmeter_protocol::tasks::{Task, clean, language};

use crate::account::Account;
use crate::failed_rewrites::count_failures;
use crate::rewrites::Rewrites;
use crate::{AlignedAnswers, RunContents, StoredAnswers};

/// What a run's answers count to.
#[derive(Default)]
pub struct Tallies {
    pub tallies: Vec<Tally>,
    /// By dataset: what detectors found in text without gold.
    pub unlabelled: BTreeMap<String, Findings>,
    /// By dataset.
    pub unmapped: BTreeMap<String, UnmappedLabels>,
}

impl Tallies {
    pub fn count(account: &Account, contents: &RunContents) -> Result<Self> {
        let mut all = Self::default();
        for stored in contents.datasets.iter().filter(|stored| !stored.answers.is_empty()) {
            match account.settings.task {
                Task::Detect => all.add_detections(account, stored)?,
                Task::Rewrite => {
                    let rewrites =
                        contents.rewrites.get(&stored.dataset).context("the run's rewrites are missing")?;
                    all.tallies.push(of_rewriters(account, stored, rewrites)?);
                }
                Task::Language => all.tallies.push(of_identifiers(account, stored)?),
                Task::Clean => all.tallies.push(of_cleaners(account, stored)?),
                Task::Embed => bail!("encoders are not scored"),
            }
        }
        Ok(all)
    }

    pub fn summarise(&self, account: &Account) -> Scores {
        let scores = account.protocol.summarise(&self.tallies, &account.settings);
        Scores { unlabelled: self.unlabelled.clone(), ..scores }
    }

    fn add_detections(&mut self, account: &Account, stored: &StoredAnswers) -> Result<()> {
        let name = &stored.dataset;
        let facts = account.dataset(name)?;
        let aligned = AlignedAnswers::of_run(account, stored)?;
        if !facts.labelled {
            self.unlabelled.insert(name.clone(), findings(&aligned.detection()));
            return Ok(());
        }
        let (mut tally, unmapped) = aligned.detection().tally(name, facts.kind);
        for (entry, row) in &mut tally.entries {
            let entry = account.entry(entry)?;
            row.details.notes.ignore_labels = entry.ignore_labels.clone();
            if let Some(tuning) = &entry.tuning {
                row.details.operating_points = tuning.operating_points.clone();
            }
        }
        self.tallies.push(tally);
        self.unmapped.insert(name.clone(), unmapped);
        Ok(())
    }
}

/// `figures_of` gives each document's figures for one entry.
fn of_figures(
    account: &Account,
    stored: &StoredAnswers,
    mut figures_of: impl FnMut(&str, &[Answer], &Standing) -> Result<Vec<Figures>>,
) -> Result<Tally> {
    let facts = account.dataset(&stored.dataset)?;
    let mut rows = Vec::new();
    for (name, answers) in &stored.answers {
        let standing = account.entry(name)?.standing(facts, &stored.documents)?;
        let figures = figures_of(name, answers, &standing)?;
        rows.push(Figured { name: name.clone(), standing, answers, figures });
    }
    Ok(Tally::of_figures(&stored.dataset, facts.kind, &stored.documents, rows))
}

fn of_rewriters(account: &Account, stored: &StoredAnswers, rewrites: &Rewrites) -> Result<Tally> {
    let tolerance = account.judging.as_ref().context("the run's rewrites were not judged")?.risk_tolerance;
    let mut figures = BTreeMap::new();
    for (entry, own) in rewrites {
        figures.insert(entry.as_str(), own.iter().map(|rewrite| rewrite.figures(tolerance)).collect());
    }
    count_failures(rewrites, &mut figures);
    of_figures(account, stored, |entry, _, _| {
        figures.remove(entry).with_context(|| format!("the rewrites of {entry} are missing"))
    })
}

fn of_identifiers(account: &Account, stored: &StoredAnswers) -> Result<Tally> {
    // What is no language code may be a piece of the text, and must not reach a table.
    let code = |word: &str| leakmeter_data::language::normalise(word).unwrap_or("und".into());
    let mut notes: BTreeMap<String, Notes> = BTreeMap::new();
    let mut tally = of_figures(account, stored, |entry, answers, standing| {
        let guesses: Vec<Guess> = answers.iter().map(|answer| Guess::of(answer, code)).collect();
        let (figures, own_notes) = language::count(&stored.documents, &guesses, standing);
        notes.insert(entry.into(), own_notes);
        Ok(figures)
    })?;
    for (row, notes) in tally.entries.values_mut().zip(notes.into_values()) {
        row.details.notes.by_script = notes.by_script;
        row.details.notes.confusions = notes.confusions;
    }
    Ok(tally)
}

fn of_cleaners(account: &Account, stored: &StoredAnswers) -> Result<Tally> {
    let seed = account.settings.seed;
    of_figures(account, stored, |_, answers, _| {
        let pairs = stored.documents.iter().zip(answers);
        Ok(pairs
            .map(|(document, cleaned)| clean::count(seed, &document.text, cleaned.text.as_deref()))
            .collect())
    })
}

/// Warns of the labels in one dataset that nothing maps. `remedy` says how to map one.
pub fn warn_of_unmapped(
    dataset: &str,
    unmapped: &UnmappedLabels,
    remedy: impl Fn(&str) -> String,
    events: &Events,
) {
    const SHOWN: usize = 8;
    for (entry, labels) in unmapped {
        let mut labels: Vec<_> = labels.iter().collect();
        labels.sort_by_key(|&(_, spans)| std::cmp::Reverse(spans));
        for (label, spans) in labels.iter().take(SHOWN) {
            // A label that reads like text may be text.
            let is_short = label.len() <= 48 && label.split(' ').count() <= 3;
            let label = if is_short { label.as_str() } else { "(a long label)" };
            events.warn(format_args!(
                "nothing maps {entry}'s label `{label}`, so its {} spans in {dataset} mask, but have no type. \
                 To give them one, {}",
                wording::count(spans),
                remedy(label)
            ));
        }
        if labels.len() > SHOWN {
            let more = labels.len() - SHOWN;
            events.warn(format_args!("{entry} has {more} more labels in {dataset} that nothing maps"));
        }
    }
}
