//! Scores together with the rules that made them, which is what every table and sentence starts from.

use std::collections::BTreeMap;

use leakmeter_data::DatasetFacts;
use leakmeter_protocol::measures::{MeasureBasis, MeasureId, MeasureKey, Sheet};
use leakmeter_protocol::missed::Missed;
use leakmeter_protocol::scores::{DatasetScores, Scores, Tables};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::views::View;
use leakmeter_runs::ScoredRun;
use leakmeter_runs::account::Account;

use crate::judges::{UNFIT_MARK, rests_on_unfit_judge};
use crate::model::{Block, Section};

/// On a leaderboard: who published each entry's row, and whether anyone has run it again.
pub type Publishers = BTreeMap<String, String>;

#[derive(Clone, Copy)]
pub struct Results<'a> {
    pub scores: &'a Scores,
    /// `None` for predictions that were made elsewhere.
    pub account: Option<&'a Account>,
}

impl<'a> From<&'a ScoredRun> for Results<'a> {
    fn from(run: &'a ScoredRun) -> Self {
        Self::of_run(&run.scores, &run.account)
    }
}

impl<'a> Results<'a> {
    pub fn of_run(scores: &'a Scores, account: &'a Account) -> Self {
        Self { scores, account: Some(account) }
    }

    pub(crate) fn task(self) -> Task {
        self.scores.settings.task
    }

    pub(crate) fn sheet(self, data: &DatasetScores) -> Sheet {
        self.scores.sheet(data)
    }

    /// `Spanish clinical notes (meddocan)`, or the name alone where nothing describes it.
    pub(crate) fn kind_of_text(self, dataset: &str) -> String {
        let facts = self.account.and_then(|account| account.datasets.get(dataset));
        facts
            .and_then(DatasetFacts::kind_of_text)
            .map_or(dataset.into(), |words| format!("{words} ({dataset})"))
    }

    pub(crate) fn is_all_planted(self) -> bool {
        !self.scores.datasets.is_empty() && self.scores.datasets.values().all(DatasetScores::is_planted)
    }

    /// Whether its headline is what can be read anywhere, and not what is left in its place.
    pub(crate) fn ranks_by_leaks(self) -> bool {
        self.scores.scoring().ranking.is_some_and(|ranking| ranking.headline == MeasureId::LeakRate)
    }

    /// The measures of a dataset's first table, as far as it has them.
    pub(crate) fn leading_measures(self, data: &DatasetScores) -> Vec<MeasureKey> {
        let sheet = self.sheet(data);
        let present = self.scores.scoring().shown.iter().filter_map(|&id| sheet.first(id));
        // The first encoder speaks for all, but a later judge does not stand in for the first.
        let leads = |key: &&MeasureKey| key.by.is_none() || !key.id.declaration().basis.is_judged();
        // A policy may have no context, keep nothing, or hide identifiers alone.
        let says_something = |key: &&MeasureKey| {
            let mut counts = data
                .entries
                .values()
                .map(|row| [key.id, MeasureId::MissRate].map(|id| Missed::of(id, &row.full.counts).values));
            match key.id {
                MeasureId::IdentifierMissRate => counts.any(|[own, all]| own > 0 && own < all),
                MeasureId::ContextMissRate | MeasureId::KeptMaskRate => counts.any(|[own, _]| own > 0),
                _ => true,
            }
        };
        present.filter(leads).filter(says_something).cloned().collect()
    }

    /// A measure's title, with what a reader must know of the judge behind it.
    pub(crate) fn title(self, measure: &MeasureKey) -> String {
        let mut title = measure.title();
        if measure.id.declaration().basis == MeasureBasis::JudgeLabels {
            title += " (model-labelled)";
        }
        if self.account.is_some_and(|account| rests_on_unfit_judge(measure, account.judges())) {
            title += UNFIT_MARK;
        }
        title
    }

    /// The full view's means that say something new: those over several datasets or languages.
    pub(crate) fn telling_means(self) -> impl Iterator<Item = &'a Tables> {
        self.scores.tables.iter().filter(move |means| {
            let datasets = self.scores.datasets.values().filter(|data| data.kind == means.kind);
            let averaged: usize = datasets.map(|data| languages(data).len()).sum();
            means.view == View::Full && averaged > 1
        })
    }

    /// The same blocks for each dataset, as one section.
    pub(crate) fn each_dataset(
        self,
        title: &str,
        blocks: impl Fn(&str, &DatasetScores) -> Vec<Block>,
    ) -> Section {
        Section::new(
            title,
            self.scores.datasets.iter().map(|(name, data)| Block::of_dataset(name, blocks(name, data))),
        )
    }
}

/// The dataset's languages, which every entry's row lists.
pub(crate) fn languages(data: &DatasetScores) -> Vec<&String> {
    data.entries.values().take(1).flat_map(|row| row.full.by_language.keys()).collect()
}
