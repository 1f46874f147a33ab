//! The sections of a report on language identifiers.

use std::collections::BTreeSet;

use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::scores::{DatasetScores, RowScores};

use crate::Results;
use crate::model::{Block, Cell, table};
use crate::per_document::{all_measures, breakdowns, headline, nothing_more};
use crate::tables::grid;
use crate::task_sections::TaskSections;

pub fn sections(results: Results) -> TaskSections {
    TaskSections {
        leading: vec![headline(results, "Language identification", nothing_more)],
        details: vec![breakdowns(results, scripts_and_confusions), all_measures(results)],
    }
}

pub fn scripts_and_confusions(name: &str, data: &DatasetScores) -> Vec<Block> {
    vec![by_script(name, data), confusions(name, data)]
}

fn by_script(name: &str, data: &DatasetScores) -> Block {
    let scripts: BTreeSet<&String> =
        data.entries.values().flat_map(|row| row.notes.by_script.keys()).collect();
    let cell = |row: &RowScores, &script: &&String| {
        let accuracy =
            row.notes.by_script.get(script).map(|&[documents, right]| right as f64 / documents as f64);
        Cell::heated(MeasureId::Accuracy.unit(), accuracy)
    };
    let caption = format!("{name}: accuracy by script, over the languages that the entry claims");
    grid(&caption, data, &Vec::from_iter(scripts), cell)
}

fn confusions(name: &str, data: &DatasetScores) -> Block {
    let mut rows = Vec::new();
    for (entry, row) in &data.entries {
        for (truth, given, documents) in &row.notes.confusions {
            rows.push(vec![entry.into(), truth.into(), given.into(), Cell::count(*documents)]);
        }
    }
    table(format!("{name}: the commonest confusions"), ["entry", "language", "taken for", "documents"], rows)
}
