//! Blocks as plain text, and the summary that ends a run.

use anyhow::Result;
use comfy_table::{CellAlignment, presets};
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::scores::Scores;
use leakmeter_protocol::views::View;

use super::model::{Block, Cell, Table};
use super::{adds_to_the_datasets, cautions, judges, rewriters, tables, verdict};
use crate::console::{self, count};
use crate::runs::account::Account;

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

pub fn print(blocks: impl IntoIterator<Item = Block>) -> Result<()> {
    let text = |block: Block| match block {
        Block::Heading(text) | Block::Text(text) | Block::Note(text) => Some(wrapped(&text, "")),
        Block::List(items) => Some(Vec::from_iter(items.iter().map(|item| wrapped(item, "  "))).join("\n")),
        Block::Table(table) => Some(drawn(&table)),
        Block::Chart(_) => None,
    };
    console::print(
        Vec::from_iter(blocks.into_iter().filter(|block| !block.is_empty()).filter_map(text)).join("\n\n"),
    )
}

/// A terminal has room for the intervals of the first three measures of each entry, and no more.
fn narrowed(mut block: Block) -> Block {
    if let Block::Table(Table { head, rows, .. }) = &mut block {
        for row in rows {
            let shown = if row[0].text.starts_with(&tables::control_title("")) { 0 } else { 3 };
            row.iter_mut()
                .zip(&*head)
                .skip(1 + shown)
                .filter(|(_, name)| *name != "rank")
                .for_each(|(cell, _)| cell.detail.clear());
        }
    }
    block
}

/// `account` is `None` for predictions made elsewhere.
pub fn summary(scores: &Scores, account: Option<&Account>) -> Vec<Block> {
    let (settings, baseline, mut blocks) =
        (&scores.settings, account.and_then(|account| account.baseline.as_deref()), Vec::new());
    let about = |name: &str| {
        account
            .and_then(|account| account.datasets.get(name))
            .map(|facts| format!(" {}", verdict::provenance(facts)))
            .unwrap_or_default()
    };
    for (name, data) in &scores.datasets {
        let coverage = if settings.task == Task::Detect {
            format!("; {}", verdict::coverage(data))
        } else {
            String::new()
        };
        blocks.extend([
            Block::Heading(format!(
                "{name}: {} documents in {} groups{coverage}.{}",
                count(data.documents),
                count(data.groups),
                about(name)
            )),
            narrowed(tables::headline(
                "",
                data,
                View::Full,
                &tables::leading_measures(settings.task, data),
                account,
            )),
            Block::List(verdict::of_dataset(data, settings, baseline)),
            tables::masking("Mentions and entities wholly masked", data),
            tables::positions("Partial recall by position, in code points", data, 10),
        ]);
        blocks.extend(if settings.task == Task::Language {
            rewriters::identification(name, data)
        } else {
            Vec::new()
        });
    }
    for (name, findings) in &scores.unlabelled {
        blocks.push(Block::Heading(format!(
            "{name}: {} documents.{}",
            count(findings.documents),
            about(name)
        )));
        blocks.extend(tables::findings(findings));
    }
    for means in scores
        .tables
        .iter()
        .filter(|means| means.view == View::Full && account.is_some() && adds_to_the_datasets(means, scores))
    {
        let (caption, rows) = if means.same_set.is_empty() {
            ("each entry on its own clean data; not a ranking", &means.own)
        } else {
            ("same set", &means.same_set)
        };
        blocks.push(tables::averages(
            &format!("Means over {}: {caption}", means.kind.title()),
            rows,
            &means.same_set_controls,
            account,
        ));
        blocks.push(Block::List(verdict::of_tables(means, settings, baseline)));
    }
    blocks.extend(
        account
            .and_then(|account| account.judging.as_ref())
            .map(|judging| judges::correlations(&judging.correlations, &judging.judges)),
    );
    blocks.push(Block::Note(
        if settings.resamples > 0 && !scores.datasets.is_empty() { tables::INTERVAL_KEY } else { "" }.into(),
    ));
    blocks.push(Block::List(
        account.map_or(vec!["Whether these tools had seen this data is unknown.".into()], cautions),
    ));
    blocks
}

/// How many of each dataset's documents a run used.
pub fn usage(account: &Account) -> String {
    Vec::from_iter(
        account.datasets.iter().map(|(name, facts)| format!("{name}: used {}", verdict::used(facts))),
    )
    .join("\n")
}
