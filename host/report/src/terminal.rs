//! Blocks as plain text, and the summary that ends a run.

use std::collections::BTreeMap;

use comfy_table::{CellAlignment, presets};
use leakmeter_messages::wording::{joined, number_of};
use leakmeter_protocol::scores::{DatasetScores, Tables};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::detect::Examples;
use leakmeter_protocol::views::View;
use leakmeter_runs::account::Account;

use crate::first_screen::Overview;
use crate::model::{Block, Cell, RowRole, Table};
use crate::verdict::answer::Answer;
use crate::{
    Publishers, Results, SELF_REPORTED, cautions, costs, identifiers, judges, notes, pairs, provenance,
    tables, verdict,
};
use crate::{by_type, policy, probe};

pub use crate::standings::newcomers;

const PROSE_WIDTH: usize = 100;

fn wrapped(text: &str, indent: &str) -> String {
    let options = textwrap::Options::new(PROSE_WIDTH).subsequent_indent(indent).break_words(false);
    // Names and paths hold hyphens, and must stay whole.
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

fn drawn(Table { caption, head, rows }: &Table) -> String {
    let mut table = comfy_table::Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_style(comfy_table::TableComponent::HeaderLines, '-')
        .set_style(comfy_table::TableComponent::MiddleHeaderIntersections, '-');
    table.set_header(head);
    let widest = |at: usize| rows.iter().map(|row| row[at].text.chars().count()).max().unwrap_or(0);
    let (numeric, widths): (Vec<bool>, Vec<usize>) =
        (0..head.len()).map(|at| (rows.iter().any(|row| row[at].value.is_some()), widest(at))).unzip();
    for row in rows {
        let aligned = |(at, cell): (usize, &Cell)| {
            Cell {
                text: format!("{:>1$}", cell.text, if numeric[at] { widths[at] } else { 0 }),
                ..cell.clone()
            }
            .line()
            .replace(['\n', '\t'], " ")
        };
        table.add_row(row.iter().enumerate().map(aligned));
    }
    for (at, column) in table.column_iter_mut().enumerate() {
        let bare_numbers = numeric[at] && rows.iter().all(|row| row[at].detail.is_empty());
        column.set_padding((0, 1)).set_cell_alignment(if bare_numbers {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    [wrapped(caption, ""), table.trim_fmt()].join("\n").trim_start_matches('\n').into()
}

/// The blocks as text, with a blank line between them. Charts are left out.
pub fn render(blocks: impl IntoIterator<Item = Block>) -> String {
    let text = |block: &Block| match block {
        Block::Heading(text) | Block::Text(text) | Block::Note(text) => Some(wrapped(text, "")),
        Block::List(items) | Block::Answer(items) => {
            Some(joined(items.iter().map(|item| wrapped(item, "  ")), "\n"))
        }
        Block::Table(table) => Some(drawn(table)),
        Block::Chart(_) | Block::Row(_) | Block::OfDataset(..) | Block::TypeRanking(_) => None,
    };
    let blocks = Vec::from_iter(blocks);
    joined(blocks.iter().flat_map(Block::parts).filter(|block| !block.is_empty()).filter_map(text), "\n\n")
}

/// A terminal has room for the intervals of each entry's first two measures, and no more.
fn narrowed(mut block: Block) -> Block {
    let Block::Table(Table { head, rows, .. }) = &mut block else { return block };
    for row in rows {
        let is_control = row[0].role == RowRole::Control;
        let with_intervals = if is_control { 0 } else { 2 };
        for (cell, title) in row.iter_mut().zip(&*head).skip(1 + with_intervals) {
            if title != "rank" {
                cell.detail.clear();
            }
        }
    }
    block
}

/// What a run ends with.
pub fn summary(results: Results) -> Vec<Block> {
    let Results { scores, account, .. } = results;
    let mut blocks = Vec::new();
    for (name, data) in &scores.datasets {
        blocks.extend(dataset(results, name, data));
    }
    for (name, findings) in &scores.unlabelled {
        let documents = number_of(findings.documents, "document");
        blocks.push(Block::Heading(format!("{name}: {documents}.{}", origin(results, name))));
        blocks.extend(tables::findings(findings));
    }
    if let Some(account) = account {
        blocks.extend(results.telling_means().flat_map(|means| means_blocks(results, means)));
        blocks.extend(account.judging.as_ref().map(judges::correlations));
        blocks.push(judges::control_scores(account.judges()));
        blocks.extend(costs::tables(account));
    }
    let has_intervals = scores.settings.resamples > 0 && !scores.datasets.is_empty();
    let key = if has_intervals {
        notes::interval_key(results.scores.protocol)
    } else {
        notes::protocol_sentence(results.scores.protocol)
    };
    if results.task().gives_spans() && !scores.datasets.is_empty() {
        blocks.push(Block::Note(notes::detection_measures(results).into()));
    }
    blocks.push(Block::Note(key));
    blocks.push(Block::List(match account {
        Some(account) => cautions::cautions(account),
        None => vec!["Whether these tools had seen this data is unknown.".into()],
    }));
    blocks.extend(answer(results, None, scores.datasets.len() > 1));
    blocks
}

/// What a probe ends with. `examples` are by entry.
pub fn probe(results: Results, examples: &BTreeMap<String, Examples>) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (name, data) in &results.scores.datasets {
        let (values, documents) =
            (number_of(data.coverage.scored, "invented value"), number_of(data.documents, "document"));
        blocks.push(Block::Heading(format!(
            "{values} were planted in {documents}, made from excerpts of {name}."
        )));
        blocks.extend(probe::blocks(data, examples));
    }
    blocks.push(Block::List(results.account.map_or(Vec::new(), cautions::cautions)));
    blocks
}

/// What meets the study's policy, for detectors.
fn answer(results: Results, publishers: Option<&Publishers>, with_table: bool) -> Vec<Block> {
    let Some(answer) = Answer::all(results).next() else { return Vec::new() };
    let table = with_table.then(|| Overview::of(answer, publishers).table());
    table
        .into_iter()
        .chain([Block::Note(policy::described(&answer.assessment.policy)), Block::Answer(answer.sentences())])
        .collect()
}

/// What `rank` prints.
pub fn leaderboard(results: Results, publishers: &Publishers) -> Vec<Block> {
    let mut blocks = answer(results, Some(publishers), true);
    if blocks.is_empty() {
        blocks.extend(results.scores.datasets.iter().flat_map(|(name, data)| dataset(results, name, data)));
    }
    blocks.push(Block::List(results.account.map_or(Vec::new(), cautions::left_out)));
    blocks.push(Block::Note(SELF_REPORTED.into()));
    blocks
}

/// A sentence to follow a heading, where the run says where its data is from.
fn origin(results: Results, dataset: &str) -> String {
    let facts = results.account.and_then(|account| account.datasets.get(dataset));
    facts.map_or(String::new(), |facts| format!(" {}", provenance::origin(facts)))
}

fn dataset(results: Results, name: &str, data: &DatasetScores) -> Vec<Block> {
    let heading = format!(
        "{name}: {} in {}{}.{}",
        number_of(data.documents, "document"),
        number_of(data.groups, "group"),
        provenance::coverage_clause(results, data),
        origin(results, name)
    );
    if results
        .scores
        .assessments
        .first()
        .is_some_and(|own| own.datasets.get(name).is_some_and(|own| own.values == 0))
    {
        return vec![Block::Heading(heading)];
    }
    let mut blocks = vec![
        Block::Heading(heading),
        narrowed(tables::headline(results, "", data, View::Full, &results.leading_measures(data))),
        Block::List(verdict::of_dataset(results, name, data)),
    ];
    match results.task() {
        Task::Detect if data.is_planted() => blocks.extend(probe::in_brief(data)),
        Task::Detect => blocks.extend(detection_details(results, name, data)),
        Task::Language => blocks.extend(identifiers::scripts_and_confusions(name, data)),
        Task::Rewrite | Task::Clean | Task::Embed => {}
    }
    blocks
}

fn detection_details(results: Results, name: &str, data: &DatasetScores) -> [Block; 3] {
    [
        by_type::hidden(results, data),
        tables::masking(results, "TAB's own measures. Higher is better", data),
        tables::positions(name, data, 10),
    ]
}

fn means_blocks(results: Results, means: &Tables) -> [Block; 2] {
    let (ground, rows) = if means.same_set.is_empty() {
        ("each entry on its own clean data; not a ranking", &means.own)
    } else {
        ("same set", &means.same_set)
    };
    let caption = format!("Means over {}: {ground}", means.kind.title());
    let table = pairs::averages(results, &caption, rows, &means.same_set_controls);
    [narrowed(table), Block::List(verdict::of_means(results, means))]
}

/// How many of each dataset's documents a run used.
pub fn usage(account: &Account) -> String {
    joined(
        account.datasets.iter().map(|(name, facts)| format!("{name}: used {}", provenance::used(facts))),
        "\n",
    )
}
