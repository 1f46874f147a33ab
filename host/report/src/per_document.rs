//! Sections for any task in which each document earns figures of its own.

use leakmeter_protocol::measures::MeasureKey;
use leakmeter_protocol::scores::{DatasetScores, RowScores};
use leakmeter_protocol::views::View;

use crate::Results;
use crate::model::{Block, Cell, Section};
use crate::results::languages;
use crate::{notes, tables};

/// Each dataset's first table, after any `charts` of it.
pub fn headline(
    results: Results,
    title: &str,
    charts: impl Fn(&str, &DatasetScores) -> Vec<Block>,
) -> Section {
    let mut section = results.each_dataset(title, |name, data| {
        let mut blocks = charts(name, data);
        blocks.push(tables::headline(results, name, data, View::Full, &results.leading_measures(data)));
        blocks
    });
    section.blocks.push(Block::Note(notes::interval_key(results.scores.protocol)));
    section
}

/// The first measure by language, where there are several, then the task's own `further` tables.
pub fn breakdowns(results: Results, further: impl Fn(&str, &DatasetScores) -> Vec<Block>) -> Section {
    results.each_dataset("Breakdowns", |name, data| {
        let measures = results.leading_measures(data);
        let headline = measures.first().filter(|_| languages(data).len() > 1);
        let mut blocks =
            Vec::from_iter(headline.map(|measure| tables::by_language(name, data, View::Full, measure)));
        blocks.extend(further(name, data));
        blocks
    })
}

pub fn distributions(results: Results) -> Section {
    results.each_dataset("Score distributions", |name, data| {
        results
            .leading_measures(data)
            .iter()
            .map(|measure| distribution(results, name, data, measure))
            .collect()
    })
}

fn distribution(results: Results, name: &str, data: &DatasetScores, measure: &MeasureKey) -> Block {
    let tenths: Vec<(String, usize)> = (0..10).map(|tenth| (format!("0.{tenth}+"), tenth)).collect();
    let key = measure.to_string();
    let cell = |row: &RowScores, &tenth: &usize| {
        let Some(counts) = row.distributions.get(&key) else { return Cell::default() };
        let all: u64 = counts.iter().sum();
        Cell { heat: Some(counts[tenth] as f64 / all.max(1) as f64), ..Cell::count(counts[tenth]) }
    };
    tables::titled_grid(&format!("{name}: records by {}", results.title(measure)), data, &tenths, cell)
}

pub fn all_measures(results: Results) -> Section {
    results.each_dataset("All measures", |name, data| {
        let measures: Vec<MeasureKey> = results.sheet(data).keys().cloned().collect();
        vec![tables::headline(results, name, data, View::Full, &measures)]
    })
}

/// For a task that adds no blocks to one of these sections.
pub fn nothing_more(_: &str, _: &DatasetScores) -> Vec<Block> {
    Vec::new()
}
