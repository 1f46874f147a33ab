//! `documents`: a row for each document and entry.

use std::collections::BTreeMap;

use anyhow::Result;
use leakmeter_protocol::Protocol;
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::measures::Sheet;
use leakmeter_protocol::sums::distinct;
use leakmeter_protocol::tally::Tally;
use leakmeter_protocol::tasks::{Counted, Task};
use leakmeter_protocol::text::Text as Indexed;
use leakmeter_protocol::views::View;
use serde_json::Value;

use crate::column::Holds::{Number, Text, Whole};
use crate::column::{Column, columns};
use crate::request::{Detail, Export};
use crate::table::{TableFile, TableHead};

pub const TABLE: TableHead = TableHead {
    name: "documents",
    may_hold_text: true,
    first: &[
        ("dataset", Text),
        ("entry", Text),
        ("id", Text),
        ("language", Text),
        ("group", Whole),
        ("characters", Whole),
        ("failure", Text),
        ("predicted_spans", Whole),
    ],
};

/// A detector's are its counts. Any other tool's are its measures.
struct Figures<'a> {
    tally: &'a Tally,
    sheet: Option<Sheet>,
}

impl<'a> Figures<'a> {
    fn new(task: Task, tally: &'a Tally) -> Self {
        let has_measures = task.rules().counted == Counted::Figures;
        Self { tally, sheet: has_measures.then(|| Sheet::new(Protocol::CURRENT, task, &tally.columns)) }
    }

    fn columns(&self) -> Vec<Column> {
        match &self.sheet {
            Some(sheet) => columns(sheet.measures.iter().map(|measure| &measure.name), Number),
            None => columns(&self.tally.columns, Whole),
        }
    }

    fn of(&self, entry: &str, document: usize) -> Option<Vec<Value>> {
        let width = self.tally.columns.len();
        let counts = &self.tally.entries.get(entry)?.views[&View::Full][document * width..][..width];
        let counts: Vec<u64> = counts.iter().map(|&count| count.into()).collect();
        Some(match &self.sheet {
            Some(sheet) => sheet.measures.iter().map(|measure| measure.value(&counts).into()).collect(),
            None => counts.into_iter().map(Value::from).collect(),
        })
    }
}

pub fn write(export: &Export, task: Task, details: &[Detail]) -> Result<TableFile> {
    let mut further: Vec<Column> = Vec::new();
    let mut layouts = Vec::new();
    for detail in details {
        let figures = detail.tally.map(|tally| Figures::new(task, tally));
        let mut place_of = |column: Column| {
            further.iter().position(|known| known.0 == column.0).unwrap_or_else(|| {
                further.push(column);
                further.len() - 1
            })
        };
        let places: Vec<usize> = figures.iter().flat_map(Figures::columns).map(&mut place_of).collect();
        layouts.push((figures, places));
    }
    let width = further.len();
    if export.with_text {
        further.extend(columns(["text", "output"], Text));
    }

    let mut file = export.create(&TABLE, further)?;
    for (detail, (figures, places)) in details.iter().zip(layouts) {
        // A group may be named by a template's text.
        let groups = distinct(detail.documents.iter().map(|document| document.group.as_str()));
        let groups: BTreeMap<&str, usize> = groups.into_iter().zip(1..).collect();
        for (entry, answers) in detail.answers {
            let detector = detail.detection.entries.iter().position(|own| own.name == *entry);
            for (at, (document, answer)) in detail.documents.iter().zip(answers).enumerate() {
                let text = Indexed::new(&document.text);
                let found = detector.map(|detector| detail.detection.predictions(detector, at, &text));
                let failure = found.as_ref().map_or(answer.failure, |found| found.as_ref().err().copied());
                let mut row: Vec<Value> =
                    [detail.name, entry, &document.id, &document.lang].map(Value::from).into();
                row.extend([
                    groups[document.group.as_str()].into(),
                    text.len().into(),
                    failure.map(Failure::name).into(),
                ]);
                row.push(found.map(|found| found.map_or(0, |spans| spans.len())).into());

                let mut cells = vec![Value::Null; width];
                let own = figures.as_ref().and_then(|figures| figures.of(entry, at));
                places.iter().zip(own.into_iter().flatten()).for_each(|(&place, value)| cells[place] = value);
                row.extend(cells);
                if export.with_text {
                    let rewrite = detail.rewrites.and_then(|rewrites| rewrites.get(entry));
                    let output = rewrite.map_or(&answer.text, |rewrites| &rewrites[at].text);
                    row.extend([document.text.as_str().into(), output.as_deref().into()]);
                }
                file.add(row)?;
            }
        }
    }
    Ok(file)
}
