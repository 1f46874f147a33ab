//! How wide the intervals are on the documents labelled so far, and what would halve them.

use std::collections::BTreeMap;

use leakmeter_protocol::Protocol;
use leakmeter_protocol::document::{Annotations, Answer, Document, Span};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::policy::Policy;
use leakmeter_protocol::scores::{OVERMASK_BUDGET, Settings};
use leakmeter_protocol::splits::SEED;
use leakmeter_protocol::statistics::Resampled;
use leakmeter_protocol::tally::{Kind, Row, Standing, Tally, Unit};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::detect::{Detection, Entrant, GoldRules};
use leakmeter_protocol::text::Text;
use leakmeter_protocol::views::View;
use serde::Serialize;

use crate::gold_file::Record;

const RESAMPLES: usize = 1000;
/// An interval narrows with the root of the documents, or faster.
const MOST_TIMES: usize = 4;

/// Of the entry whose interval on missed values is widest. It names no entry, so it sways nobody.
#[derive(Clone, Copy, Serialize)]
pub struct Precision {
    /// From the lower bound to the upper.
    pub width: f64,
    pub more_to_halve: usize,
}

/// `labelled` has each record with its dataset and its place there. `None` until there is an interval.
pub fn of(detections: &[Detection], labelled: Vec<(usize, usize, &Record)>) -> Option<Precision> {
    let tally = tally(detections, &labelled);
    let (entry, width) = widest(&tally)?;

    // What more such documents would do is found by counting these several times over.
    let mut before = width;
    let mut times = MOST_TIMES as f64;
    for copies in 2..=MOST_TIMES {
        let (_, now) = widest(&repeated(&tally, &entry, copies))?;
        if now <= width / 2.0 {
            times = copies as f64 - (width / 2.0 - now) / (before - now);
            break;
        }
        before = now;
    }
    Some(Precision { width, more_to_halve: ((times - 1.0) * labelled.len() as f64).ceil() as usize })
}

fn tally(detections: &[Detection], labelled: &[(usize, usize, &Record)]) -> Tally {
    let document = |&(_, _, record): &(usize, usize, &Record)| {
        let length = Text::new(&record.text).len();
        let marks = record.marks().into_iter().filter(|mark| mark.start < mark.end && mark.end <= length);
        Document {
            id: record.id.as_str().into(),
            lang: record.lang.as_str().into(),
            group: record.group.as_str().into(),
            text: record.text.clone(),
            spans: marks.map(|mark| Span::new(mark.start, mark.end, mark.label)).collect(),
            ..Document::default()
        }
    };
    let documents: Vec<Document> = labelled.iter().map(document).collect();

    let entries = detections.iter().take(1).flat_map(|detection| &detection.entries);
    let of_entry = |at: usize| {
        labelled
            .iter()
            .map(|&(dataset, place, _)| detections[dataset].entries[at].answers[place].clone())
            .collect()
    };
    let answers: Vec<Vec<Answer>> = (0..entries.clone().count()).map(of_entry).collect();
    let entrants = entries.zip(&answers).map(|(entry, answers)| Entrant {
        name: entry.name.clone(),
        standing: Standing::default(),
        map: entry.map.clone(),
        threshold: entry.threshold,
        curve: Vec::new(),
        answers,
    });

    let map = LabelMap::identity(documents.iter().flat_map(|own| &own.spans).map(|span| span.label.as_str()));
    let types = map.types();
    let annotations = Annotations::new();
    let policy = detections.first().map_or(Policy::all(), Detection::policy);
    let rules = GoldRules { map: &map, annotated: &types, policy, is_own: true };
    let detection = Detection::new(&documents, &annotations, rules, entrants.collect());
    let (tally, _unmapped) = detection.tally("labelled", Kind::Real);
    tally
}

/// One entry alone, with each document so many times, and each copy in groups of its own.
fn repeated(tally: &Tally, entry: &str, copies: usize) -> Tally {
    let copy_of = |copy: usize| {
        tally
            .units
            .iter()
            .map(move |unit| Unit { group: format!("{copy} {}", unit.group).into(), ..unit.clone() })
    };
    let views = BTreeMap::from([(View::Full, tally.entries[entry].views[&View::Full].repeat(copies))]);
    Tally {
        columns: tally.columns.clone(),
        units: (0..copies).flat_map(copy_of).collect(),
        entries: [(entry.into(), Row { views, ..Row::default() })].into(),
        ..Tally::default()
    }
}

fn widest(tally: &Tally) -> Option<(String, f64)> {
    let settings =
        Settings { task: Task::Detect, seed: SEED, resamples: RESAMPLES, overmask_budget: OVERMASK_BUDGET };
    let width = |entry: &String| {
        let alone = repeated(tally, entry, 1);
        let resampled = Resampled::under(Protocol::CURRENT, &alone, &settings);
        let estimate =
            Resampled::estimate(&[(&resampled, vec![None])], entry, View::Full, MeasureId::MissRate.name());
        Some((entry.clone(), estimate.high? - estimate.low?))
    };
    tally.entries.keys().filter_map(width).max_by(|a, b| a.1.total_cmp(&b.1))
}
