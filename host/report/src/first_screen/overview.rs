//! The first screen's tables of entries, its chart, and the words that they need.

use std::collections::BTreeMap;

use leakmeter_messages::wording::{count, joined, list};
use leakmeter_protocol::assessment::{Assessed, Mean, Meets};
use leakmeter_protocol::combination::FITTED;
use leakmeter_protocol::measures::MeasureUnit::Percent;
use leakmeter_protocol::ranking::INCOMPLETE;
use leakmeter_protocol::verdict::is_undeclared;

use crate::charts::{self, AxisScale, Emphasis, PlotPoint, Series};
use crate::model::{Block, Cell, RowRole, percent, shown, table};
use crate::policy::{self, of_label, share, so_many};
use crate::results::Publishers;
use crate::verdict::answer::Answer;
use crate::verdict::on_data::OnData;
use crate::{costs, tables};

/// Of an entry's blind spots, so many are named in a table.
const SPOTS_NAMED: usize = 2;

/// Why it has no rank, in a word or two.
pub fn obstacle(on: &OnData, name: &str, own: &Assessed) -> Option<&'static str> {
    let row = on.data.entries.get(name);
    Some(match own.unranked.as_deref()? {
        FITTED => "fitted",
        _ if row.is_some_and(|row| row.is_excluded()) => "has seen it",
        _ if row.is_some_and(|row| row.standing.sweep.is_some()) => "in a sweep",
        INCOMPLETE => "fails often",
        _ => "over budget",
    })
}

fn figures(own: &Assessed) -> String {
    let spots =
        if own.blind_spots.is_empty() { "none".into() } else { list(own.blind_spots.iter().map(of_label)) };
    format!(
        "misses {}; over-masking {}; blind spots: {spots}",
        share(own.counts),
        shown(Percent, own.overmask_rate)
    )
}

fn missed(on: &OnData, name: &str, own: &Assessed) -> Cell {
    let role = match own.unranked {
        _ if on.assessed.verdict.named().is_some_and(|named| named == name) => RowRole::Leading,
        Some(_) => RowRole::SetApart,
        None => RowRole::Plain,
    };
    let heat = own.unranked.is_none().then(|| own.counts.rate());
    Cell { heat, role, tooltip: figures(own), ..Cell::estimate(Percent, own.miss_rate()) }
}

/// What weakens its result on one dataset.
fn caveats(on: &OnData, name: &str) -> [Option<&'static str>; 2] {
    let standing = on.data.entries.get(name).map(|row| &row.standing);
    [
        standing.is_some_and(is_undeclared).then_some("may have seen the data"),
        standing.is_some_and(|own| !own.unclaimed_languages.is_empty()).then_some("language not claimed"),
    ]
}

fn notes(on: &OnData, name: &str, own: &Assessed) -> String {
    list(obstacle(on, name, own).into_iter().chain(caveats(on, name).into_iter().flatten()))
}

/// Each caveat once, with the number of datasets on which it holds.
fn notes_over(datasets: &[OnData], name: &str) -> String {
    let mut times = BTreeMap::new();
    for caveat in datasets.iter().flat_map(|on| caveats(on, name)).flatten() {
        *times.entry(caveat).or_insert(0_usize) += 1;
    }
    list(times.into_iter().map(|(caveat, times)| format!("{caveat} on {times}")))
}

fn blind_spots(own: &Assessed) -> Cell {
    let named = own.blind_spots.iter().take(SPOTS_NAMED).map(|spot| spot.label.clone());
    let more = own.blind_spots.len().checked_sub(SPOTS_NAMED + 1).map(|more| format!("{} more", more + 1));
    let text = if own.blind_spots.is_empty() { "none".into() } else { list(named.chain(more)) };
    Cell { tooltip: joined(own.blind_spots.iter().map(of_label), "\n"), ..text.into() }
}

fn publisher(publishers: Option<&Publishers>, name: &str) -> Cell {
    publishers.and_then(|all| all.get(name)).map_or(Cell::default(), Cell::from)
}

/// A table's caption, head and rows, so that a write-up can set two tracks in one.
pub struct Overview {
    pub caption: String,
    pub head: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Overview {
    pub fn table(self) -> Block {
        table(self.caption, self.head, self.rows)
    }

    pub fn of(answer: Answer, publishers: Option<&Publishers>) -> Self {
        match answer.scored().as_slice() {
            [only] => Self::of_dataset(only, publishers),
            several => Self::of_several(several, &answer.assessment.verdict.order, publishers),
        }
    }

    pub fn of_dataset(on: &OnData, publishers: Option<&Publishers>) -> Self {
        let row = |title: Cell, name: &str, own: &Assessed| {
            let meets = if title.role == RowRole::Control { "" } else { own.meets.into() };
            let records = Cell::number(so_many(own.evidence.records), own.evidence.records.rate());
            vec![
                title,
                meets.into(),
                missed(on, name, own),
                records,
                Cell::measure(Percent, own.overmask_rate),
                blind_spots(own),
                costs::hours(on.cost_of(name)),
                notes(on, name, own).into(),
                publisher(publishers, name),
            ]
        };
        let entries = on.assessed.in_order().into_iter().map(|(name, own)| row(name.into(), name, own));
        let controls = on.assessed.controls.iter().map(|(name, own)| row(tables::control(name), name, own));
        let head = [
            "entry",
            "meets it",
            "missed",
            "records with a miss",
            "over-masking",
            "blind spots",
            "CPU hours a million",
            "notes",
            "published by",
        ];
        Self {
            caption: format!(
                "{}: {} {}. Brackets hold 95% intervals",
                on.kind_of_text(),
                count(on.assessed.values),
                policy::its_values(on.policy)
            ),
            head: head.map(Into::into).into(),
            rows: entries.chain(controls).collect(),
        }
    }

    fn of_several(datasets: &[OnData], order: &[Mean], publishers: Option<&Publishers>) -> Self {
        let cell = |on: &OnData, name: &str, own: &Assessed| {
            let words = if own.meets == Meets::Yes && on.assessed.entries.contains_key(name) {
                "meets it"
            } else {
                obstacle(on, name, own).unwrap_or_default()
            };
            Cell { detail: words.into(), ..missed(on, name, own) }
        };
        let of_entry = |own: &Mean| {
            let role = if own.is_ranked_on_all { RowRole::Plain } else { RowRole::SetApart };
            let mut cells = vec![Cell::from(&own.entry)];
            cells.extend(
                [own.mean_miss_rate, own.worst_miss_rate]
                    .map(|rate| Cell { role, ..Cell::measure(Percent, Some(rate)) }),
            );
            cells.extend(datasets.iter().map(|on| {
                on.assessed
                    .entries
                    .get(&own.entry)
                    .map_or(Cell::default(), |assessed| cell(on, &own.entry, assessed))
            }));
            cells.extend([notes_over(datasets, &own.entry).into(), publisher(publishers, &own.entry)]);
            cells
        };
        let of_control = |name: &String| {
            let cells = datasets
                .iter()
                .map(|on| on.assessed.controls.get(name).map_or(Cell::default(), |own| cell(on, name, own)));
            [tables::control(name), Cell::default(), Cell::default()].into_iter().chain(cells).collect()
        };
        let controls = datasets.iter().take(1).flat_map(|on| on.assessed.controls.keys());
        let is_fitted = |mean: &&Mean| {
            let mut assessed = datasets.iter().filter_map(|on| on.assessed.entries.get(&mean.entry));
            assessed.all(|own| own.unranked.as_deref() == Some(FITTED))
        };
        let (fitted, others): (Vec<&Mean>, Vec<&Mean>) = order.iter().partition(is_fitted);
        let head = ["entry", "mean", "worst"]
            .into_iter()
            .chain(datasets.iter().map(|on| on.name))
            .chain(["notes", "published by"]);
        Self {
            caption: "The share that is missed on each dataset. Entries with a rank on all come first, by their mean".into(),
            head: head.map(Into::into).collect(),
            rows: others.into_iter().chain(fitted).map(of_entry).chain(controls.map(of_control)).collect(),
        }
    }
}

pub fn chart(on: &OnData) -> Block {
    let series = |(name, own): (&String, &Assessed)| Series {
        name: name.clone(),
        standing: Emphasis::of(on.assessed.verdict.named() == Some(name), own.place.is_some()),
        points: Vec::from_iter(own.overmask_rate.map(|x| {
            let tooltip = format!("misses {}; over-masking {}%", share(own.counts), percent(x));
            PlotPoint { x, y: own.counts.rate(), tooltip }
        })),
    };
    charts::plot(
        &format!(
            "{}: lower left is better. Each point rests on {} values in {} documents.",
            on.name,
            count(on.assessed.values),
            count(on.data.documents)
        ),
        ("over-masking (stretched near 0)", AxisScale::SmallPercent),
        ("missed values", AxisScale::Percent),
        &Vec::from_iter(on.assessed.in_order().into_iter().map(series)),
        Some(("budget", on.policy.max_overmask)),
    )
}

/// What the words of the first screen mean.
pub fn terms(answer: Answer) -> String {
    format!(
        "{} An entry is a tool with its settings; + joins several. A value is one piece of personal data, and is missed \
         if any letter or digit of it is left readable. Over-masking is the share of the ordinary text that is masked \
         by mistake. A blind spot is a label of the gold with 8 or more values, of which an entry misses over half. To \
         meet the policy, an entry needs a rank, no blind spot, and each whole 95% interval within its limit. Bold is the \
         advised or the nearest entry. A control is no tool, but a rule that needs no skill.",
        policy::described(&answer.assessment.policy)
    )
}
