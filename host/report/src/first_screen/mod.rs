//! The first screen of a report: the answer in a few sentences, one table and one chart.

mod detectors;
mod overview;
mod rewriters;

use leakmeter_protocol::scores::DatasetScores;
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::views::View;
use leakmeter_runs::ScoredRun;

use crate::by_type;
use crate::model::{Block, Section, Tier};
use crate::results::Publishers;
use crate::{Results, cautions, notes, provenance, tables, verdict};

pub(crate) use overview::{Overview, chart, terms};

const TITLE: &str = "The answer";

/// For detectors there are several, and what each entry misses follows them.
pub(crate) fn sections(run: &ScoredRun, publishers: Option<&Publishers>) -> Vec<Section> {
    let results = Results::from(run);
    let first_screen = |mut blocks: Vec<Block>| {
        blocks.extend(cautions::cautions(&run.account).into_iter().map(Block::Note));
        blocks.extend(data_notes(run));
        Section::new(TITLE, blocks).at(Tier::FirstScreen)
    };
    match results.task() {
        _ if run.scores.datasets.is_empty() => vec![first_screen(vec![Block::Answer(vec![NO_GOLD.into()])])],
        Task::Detect => {
            let mut screens = detectors::sections(results, publishers, first_screen);
            if screens.is_empty() {
                screens.push(first_screen(plain_blocks(results)));
            }
            screens.extend(
                [by_type::ranking(results), by_type::section(results)].map(|section| section.at(Tier::Next)),
            );
            screens
        }
        Task::Rewrite => vec![first_screen(rewriters::blocks(run).unwrap_or_else(|| plain_blocks(results)))],
        Task::Language | Task::Clean | Task::Embed => vec![first_screen(plain_blocks(results))],
    }
}

const NO_GOLD: &str = "No tool can be chosen yet: this text has no labels, so nothing says which finds are right. \
                       `leakmeter probe` shows each tool's blind spots without any, and `leakmeter label` gets an answer from a \
                       few questions.";

/// Each dataset's verdict and first table, where there is no other answer.
fn plain_blocks(results: Results) -> Vec<Block> {
    let of_dataset = |(name, data): (&String, &DatasetScores)| {
        let table = tables::headline(results, name, data, View::Full, &results.leading_measures(data));
        Block::of_dataset(name, [Block::Answer(verdict::of_dataset(results, name, data)), table])
    };
    let key = Block::Note(notes::interval_key(results.scores.protocol));
    let of_means = results.telling_means().map(|means| {
        Block::Text(format!(
            "Over all {}: {}",
            means.kind.title(),
            verdict::of_means(results, means).join(" ")
        ))
    });
    results.scores.datasets.iter().map(of_dataset).chain([Block::of_dataset("", of_means), key]).collect()
}

/// Gold that a model or a sample made is no ordinary gold.
fn data_notes(run: &ScoredRun) -> impl Iterator<Item = Block> {
    let labelled = run.account.datasets.iter().filter(|(_, facts)| !facts.labelling.is_empty());
    labelled.map(|(name, facts)| Block::Note(format!("{name}: {}", provenance::origin(facts))))
}
