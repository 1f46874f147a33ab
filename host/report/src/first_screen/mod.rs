//! The first screen of a report: the answer in a few sentences, one table and one chart.

mod overview;
mod rewriters;

use leakmeter_protocol::scores::DatasetScores;
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::views::View;
use leakmeter_runs::ScoredRun;
pub(crate) use overview::{Overview, terms};

use crate::model::{Block, Section, Tier};
use crate::results::Publishers;
use crate::shown_contest::ShownContest;
use crate::verdict::answer;
use crate::{Results, cautions, notes, provenance, tables, verdict};

const TITLE: &str = "The answer";
/// Of datasets and publishers. With more, a laptop's screen would cut the last ones off.
const MOST_COLUMNS_BESIDE_A_CHART: usize = 7;

/// For detectors there is one in each view, and what each entry misses follows it.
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
            let of_view = |view: View| {
                let contests = ShownContest::all(results, view);
                let screen = first_screen(detector_blocks(results, view, &contests, publishers));
                [screen.of(view), overview::by_type(results, &contests).at(Tier::Next).of(view)]
            };
            View::ALL.into_iter().flat_map(of_view).collect()
        }
        Task::Rewrite => vec![first_screen(rewriters::blocks(run).unwrap_or_else(|| plain_blocks(results)))],
        Task::Language | Task::Clean | Task::Embed => vec![first_screen(plain_blocks(results))],
    }
}

const NO_GOLD: &str = "No tool can be chosen yet: this text has no labels, so nothing says which finds are right. \
                       `leakmeter label` gets an answer from a few questions.";

fn detector_blocks(
    results: Results,
    view: View,
    contests: &[ShownContest],
    publishers: Option<&Publishers>,
) -> Vec<Block> {
    let answer = Block::Answer(answer::sentences(results, view, contests));
    if contests.is_empty() {
        return vec![answer];
    }
    let table = Overview { results, contests, publishers }.table();
    let charts = Block::by_dataset(contests.iter().map(|contest| (contest.name, contest.chart())));
    let terms = Block::Note(terms(results, contests));
    if contests.len() + usize::from(publishers.is_some()) > MOST_COLUMNS_BESIDE_A_CHART {
        return vec![answer, table, terms, charts];
    }
    vec![answer, Block::row([table, charts]), terms]
}

/// The sentences and the table of the first screen, for a terminal.
pub(crate) fn of_detectors(results: Results, publishers: Option<&Publishers>) -> Vec<Block> {
    let contests = &ShownContest::all(results, View::Full);
    let overview = Overview { results, contests, publishers };
    let sentences = answer::sentences(results, View::Full, contests);
    vec![overview.table(), Block::Note(overview::marks(results, contests)), Block::Answer(sentences)]
}

/// Each dataset's verdict and first table, for a task that has no answer of its own.
fn plain_blocks(results: Results) -> Vec<Block> {
    let of_dataset = |(name, data): (&String, &DatasetScores)| {
        let table = tables::headline(results, name, data, View::Full, &results.leading_measures(data));
        [Block::Answer(verdict::of_dataset(results, data)), table]
    };
    let key = Block::Note(notes::interval_key(results.scores.protocol));
    let of_means = results.telling_means().map(|means| {
        Block::Text(format!(
            "Over all {}: {}",
            means.kind.title(),
            verdict::of_means(results, means).join(" ")
        ))
    });
    results.scores.datasets.iter().flat_map(of_dataset).chain(of_means).chain([key]).collect()
}

/// Gold that a model or a sample made is no ordinary gold.
fn data_notes(run: &ScoredRun) -> impl Iterator<Item = Block> {
    let labelled = run.account.datasets.iter().filter(|(_, facts)| !facts.labelling.is_empty());
    labelled.map(|(name, facts)| Block::Note(format!("{name}: {}", provenance::origin(facts))))
}
