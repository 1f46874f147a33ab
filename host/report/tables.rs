//! The tables of scores.

use std::collections::{BTreeMap, BTreeSet};

use leakmeter_protocol::contamination::Cell as Contamination;
use leakmeter_protocol::detectors::CONTROLS;
use leakmeter_protocol::detectors::agreement::Findings;
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::measures::{Sheet, Task};
use leakmeter_protocol::scores::{Average, DatasetScores, Pair, Rank, RowScores};
use leakmeter_protocol::tally::family;
use leakmeter_protocol::views::View;

use super::model::{Block, Cell, is_percent, percent, shown, table, title};
use super::verdict;
use crate::console::{count, list};
use crate::runs::account::Account;

pub const INTERVAL_KEY: &str =
    "Brackets hold 95% intervals. * Too few groups or events: the true interval is likely wider.";

/// The entries by rank, then those without one, with a sweep's points in order.
pub fn ordered(data: &DatasetScores) -> Vec<(&String, &RowScores)> {
    let mut rows: Vec<_> = data.entries.iter().collect();
    let key = |(name, row): &(&String, &RowScores)| {
        let sweep = row.standing.sweep.as_ref();
        (
            row.rank.map_or(usize::MAX, |rank| rank.place),
            sweep.is_some(),
            family(name, &row.standing.sweep).to_owned(),
            sweep.map(|point| point.value.to_bits()),
        )
    };
    rows.sort_by_key(key);
    rows
}

pub fn control_title(name: &str) -> String {
    format!("control: {}", name.replace('_', " "))
}

fn rank(rank: Option<Rank>) -> Cell {
    let cell = |rank: Rank| {
        let range = rank.low.zip(rank.high).filter(|(low, high)| low != high);
        Cell {
            detail: range.map(|(low, high)| format!("[{low}, {high}]")).unwrap_or_default(),
            ..Cell::number(rank.place.to_string(), rank.place as f64)
        }
    };
    rank.map(cell).unwrap_or_default()
}

/// An entry's name with the flags that must follow it into every table.
pub fn flagged(name: &str, row: &RowScores) -> Cell {
    let flags = [
        (row.standing.contamination == Contamination::Excluded, "excluded"),
        (row.is_incomplete(), "incomplete"),
    ];
    Cell {
        detail: list(flags.iter().filter(|flag| flag.0).map(|flag| format!("({})", flag.1))),
        ..name.into()
    }
}

fn notes(name: &str, row: &RowScores, account: Option<&Account>) -> String {
    let (standing, notes) = (&row.standing, &row.notes);
    let failed: u64 = row.failures.values().sum();
    let kinds = list(row.failures.iter().filter(|(_, docs)| **docs > 0).map(|(kind, _)| kind.name()));
    let conduct = account.and_then(|account| account.entries.get(name)?.conduct.as_ref());
    let remarks = [
        standing.contamination_reason.as_ref().map(|_| standing.contamination.name().to_owned()),
        (!standing.unclaimed_languages.is_empty()).then(|| "unclaimed language".into()),
        row.rank.filter(|rank| !rank.within_budget).map(|_| "over budget".into()),
        (failed > 0).then(|| {
            format!(
                "{}{} failed ({kinds})",
                if row.is_incomplete() { "INCOMPLETE: " } else { "" },
                count(failed)
            )
        }),
        notes.aligned.then(|| "aligned".into()),
        (notes.unplaced > 0).then(|| format!("{} unplaced", count(notes.unplaced))),
        row.own_output.as_ref().map(|own| format!("own output leaks {}", shown("leak_rate", own.leak_rate))),
        (notes.truncated > 0).then(|| format!("{} truncated", count(notes.truncated))),
        conduct
            .filter(|conduct| conduct.offsets_verified == Some(false))
            .map(|_| "offsets unverified".into()),
        conduct.filter(|conduct| !conduct.enforced.not_enforced.is_empty()).map(|conduct| {
            if conduct.enforced.cores.is_none() { "not pinned, not confined" } else { "partly confined" }
                .into()
        }),
    ];
    Vec::from_iter(remarks.into_iter().flatten()).join("; ")
}

/// A measure's title, marked if the judge behind it failed its controls.
pub fn judged_title(measure: &str, account: Option<&Account>) -> String {
    let judges =
        account.and_then(|account| account.judging.as_ref()).map_or(&[][..], |judging| &judging.judges);
    let is_judged = !crate::rewrite::is_similarity(measure) && measure != "completion_rate";
    let unfit = judges.iter().any(|judge| {
        !judge.unfit.is_empty() && measure.split_once('/').is_none_or(|(_, by)| by == judge.name)
    });
    let labelled = if measure.starts_with("entity_coverage") { " (model-labelled)" } else { "" };
    format!("{}{labelled}{}", title(measure), if is_judged && unfit { " (UNFIT JUDGE)" } else { "" })
}

/// The measures that a task's first table shows.
pub fn leading_measures(task: Task, data: &DatasetScores) -> Vec<String> {
    let sheet = Sheet::of(task, &data.columns);
    let more: &[&str] = match task {
        Task::Language => &["unclaimed_answer_rate"],
        Task::Clean => &["html_removed", "emoji_removed", "url_removed", "mojibake_removed"],
        Task::Rewrite => &["needs_human_review", "leakage_score", "leakage_score_5"],
        _ => &[],
    };
    let cosine = sheet.measures.iter().find(|measure| measure.name.starts_with("cosine/"));
    let measures = sheet
        .compared
        .iter()
        .map(|&at| &sheet.measures[at])
        .chain(cosine)
        .chain(more.iter().filter_map(|name| sheet.get(name)));
    measures.map(|measure| measure.name.clone()).collect()
}

pub fn headline(
    caption: &str,
    data: &DatasetScores,
    view: View,
    measures: &[String],
    account: Option<&Account>,
) -> Block {
    let controls = CONTROLS
        .iter()
        .filter_map(|&name| Some((control_title(name), data.controls.get(name)?, String::new())));
    let entries = ordered(data).into_iter().map(|(name, row)| (name.clone(), row, notes(name, row, account)));
    let row = |(name, row, notes): (String, &RowScores, String)| {
        let (pooled, excluded) = (row.view(view)?, row.standing.contamination == Contamination::Excluded);
        let cells = measures
            .iter()
            .map(|measure| Cell::estimate(measure, pooled.estimate(measure)).parenthesised_if(excluded));
        Some(
            [name.into()]
                .into_iter()
                .chain(cells)
                .chain([rank(row.rank.filter(|_| view == View::Full)), notes.into()])
                .collect(),
        )
    };
    let head = ["entry".into()]
        .into_iter()
        .chain(measures.iter().map(|measure| judged_title(measure, account)))
        .chain(["rank".into(), "notes".into()]);
    table(caption, head, entries.chain(controls).filter_map(row))
}

pub fn averages(
    caption: &str,
    rows: &BTreeMap<String, Average>,
    controls: &BTreeMap<String, Average>,
    account: Option<&Account>,
) -> Block {
    let known = ["leak_rate", "exposure_rate", "overmask_rate", "weighted_leakage_rate", "utility_score"];
    let mut measures: Vec<&String> = rows.values().take(1).flat_map(|row| row.metrics.keys()).collect();
    measures.sort_by_key(|measure| known.iter().position(|known| known == measure).unwrap_or(known.len()));
    let mut ranked: Vec<_> = rows.iter().map(|(name, row)| (name.clone(), row)).collect();
    ranked.sort_by_key(|(_, row)| row.rank.map_or(usize::MAX, |rank| rank.place));
    let same_basis = rows.values().any(|row| row.rank.is_some());
    let row = |(name, row): (String, &Average)| {
        let cells = measures
            .iter()
            .map(|&measure| Cell::estimate(measure, row.metrics.get(measure).copied().unwrap_or_default()));
        let notes = [
            (row.incomplete, "INCOMPLETE"),
            (row.rank.is_some_and(|rank| !rank.within_budget), "over budget"),
        ];
        let basis = if same_basis { String::new() } else { verdict::basis(&row.basis) };
        [name.into()]
            .into_iter()
            .chain(cells)
            .chain([
                rank(row.rank),
                basis.into(),
                list(notes.iter().filter(|note| note.0).map(|note| note.1)).into(),
            ])
            .collect()
    };
    let head = ["entry".into()]
        .into_iter()
        .chain(measures.iter().map(|measure| judged_title(measure, account)))
        .chain(["rank", "on", "notes"].map(String::from));
    table(
        caption,
        head,
        ranked.into_iter().chain(controls.iter().map(|(name, row)| (control_title(name), row))).map(row),
    )
}

fn signed(pair: &Pair, value: Option<f64>) -> String {
    value.map_or("n/a".into(), |value| {
        format!(
            "{}{}",
            if value > 0.0 { "+" } else { "" },
            if is_percent(&pair.metric) { percent(value + 0.0) } else { format!("{value:.3}") }
        )
    })
}

/// Each row's difference from each column.
pub fn matrix(caption: &str, pairs: &[&Pair]) -> Block {
    let names: BTreeSet<&String> = pairs.iter().flat_map(|pair| [&pair.a, &pair.b]).collect();
    let cell = |row: &String, column: &String| match pairs
        .iter()
        .find(|pair| BTreeSet::from([&pair.a, &pair.b]) == BTreeSet::from([row, column]))
    {
        None => "·".into(),
        Some(pair) => {
            let difference =
                pair.difference.map(|difference| if pair.a == *row { difference } else { -difference });
            let detail = pair
                .winner
                .as_ref()
                .map(|winner| if winner == row { "wins" } else { "loses" })
                .unwrap_or_default()
                .into();
            Cell {
                text: signed(pair, difference),
                detail,
                value: difference,
                heat: (pair.winner.as_ref() == Some(row)).then_some(0.45),
            }
            .parenthesised_if(pair.withheld.is_some())
        }
    };
    let rows = names
        .iter()
        .map(|&row| [row.into()].into_iter().chain(names.iter().map(|column| cell(row, column))).collect());
    table(caption, ["entry"].into_iter().chain(names.iter().map(|name| name.as_str())), rows)
}

pub fn pair_list(caption: &str, pairs: &[&Pair]) -> Block {
    let p = |p: Option<f64>| {
        p.map(|p| Cell::number(if p < 0.0001 { "<0.0001".into() } else { format!("{p:.4}") }, p))
            .unwrap_or_default()
    };
    let row = |pair: &&Pair| {
        let bounds = pair
            .low
            .map(|_| format!("[{}, {}]", signed(pair, pair.low), signed(pair, pair.high)))
            .unwrap_or_default();
        let outcome = pair
            .withheld
            .as_ref()
            .map(|_| "not compared".into())
            .or(pair.winner.clone())
            .unwrap_or("undecided".into());
        let difference =
            Cell { text: signed(pair, pair.difference), detail: bounds, value: pair.difference, heat: None };
        let more = pair.more_groups.map(Cell::count).unwrap_or_default();
        vec![
            format!("{} − {}", pair.a, pair.b).into(),
            title(&pair.metric).into(),
            difference,
            p(pair.p_holm),
            outcome.into(),
            more,
            p(pair.mcnemar.as_ref().map(|test| test.p)),
        ]
    };
    table(
        caption,
        ["pair", "measure", "difference", "Holm p", "winner", "more groups needed", "McNemar p"],
        pairs.iter().map(row),
    )
}

/// One row for each entry and one column for each key, such as a type or a language.
pub fn grid<K: ToString>(
    caption: &str,
    data: &DatasetScores,
    keys: &[K],
    cell: impl Fn(&RowScores, &K) -> Cell,
) -> Block {
    let row = |(name, row): (&String, &RowScores)| {
        [flagged(name, row)].into_iter().chain(keys.iter().map(|key| cell(row, key))).collect::<Vec<_>>()
    };
    let rows =
        ordered(data).into_iter().map(row).filter(|row| row[1..].iter().any(|cell| !cell.text.is_empty()));
    table(caption, ["entry".into()].into_iter().chain(keys.iter().map(K::to_string)), rows)
}

pub fn failures(caption: &str, data: &DatasetScores, headline: &str) -> Block {
    let row = |(name, row): (&String, &RowScores)| {
        let kinds =
            row.failures.values().map(|&docs| if docs > 0 { Cell::count(docs) } else { Cell::default() });
        let rates = [
            ("completion_rate", row.full.estimate("completion_rate").value),
            (headline, row.full.estimate(headline).value),
            (headline, row.completed_only.value(headline)),
        ];
        [name.into()]
            .into_iter()
            .chain(kinds)
            .chain(rates.map(|(measure, value)| Cell::measure(measure, value)))
            .collect()
    };
    let head = ["entry"].into_iter().chain(Failure::ALL.map(Failure::name)).map(String::from).chain([
        "completion".into(),
        title(headline),
        "completed only".into(),
    ]);
    table(
        caption,
        head,
        data.entries.iter().filter(|(_, row)| row.failures.values().any(|&docs| docs > 0)).map(row),
    )
}

pub fn masking(caption: &str, data: &DatasetScores) -> Block {
    let names = ["masking recall", "entity recall"]
        .map(|measure| ["direct", "quasi", "both"].map(|class| format!("{measure} {class}")))
        .concat();
    grid(caption, data, &names, |row, name| {
        row.masking
            .as_ref()
            .map(|masking| {
                Cell::measure(
                    "_recall",
                    masking.metrics.get(&name.replace(' ', "_")).and_then(|point| point.value),
                )
            })
            .unwrap_or_default()
    })
}

/// Nothing, unless some gold lies beyond the first bucket.
pub fn positions(caption: &str, data: &DatasetScores, most: usize) -> Block {
    let buckets: Vec<_> = data.entries.values().take(1).flat_map(|row| &row.by_position).collect();
    let step = buckets.len().div_ceil(most).max(1);
    let starts: Vec<String> = buckets
        .chunks(step)
        .filter(|_| buckets.len() > 1)
        .map(|group| format!("{}+", count(group[0].from)))
        .collect();
    grid(caption, data, &starts, |row, start| {
        let group = starts
            .iter()
            .zip(row.by_position.chunks(step))
            .find(|(name, _)| *name == start)
            .map_or(&[][..], |found| found.1);
        let (hits, gold) = group
            .iter()
            .fold((0, 0), |(hits, gold), bucket| (hits + bucket.partial_gold_hits, gold + bucket.gold));
        Cell::heated("partial_recall", (gold > 0).then(|| hits as f64 / gold as f64))
    })
}

pub fn findings(findings: &Findings) -> Vec<Block> {
    let types: BTreeSet<&String> = findings.entries.values().flat_map(|finds| finds.by_type.keys()).collect();
    let finds = findings.entries.iter().map(|(name, finds)| {
        let by_type = types.iter().map(|&kind| Cell::count(finds.by_type.get(kind).copied().unwrap_or(0)));
        [name.into()]
            .into_iter()
            .chain(by_type)
            .chain([finds.documents_flagged, finds.failures.values().sum()].map(Cell::count))
            .collect()
    });
    let head = ["entry"]
        .into_iter()
        .chain(types.iter().map(|kind| kind.as_str()))
        .chain(["documents with a find", "failed"]);
    let agreement = findings.agreement.iter().map(|pair| {
        vec![
            (&pair.a).into(),
            (&pair.b).into(),
            Cell::measure("_rate", pair.share()),
            Cell::count(pair.only_a),
            Cell::count(pair.only_b),
        ]
    });
    vec![
        Block::Text("This text has no gold, so there is no score and no ranking. Finding more is not the same as being right.".into()),
        table("Spans found", head, finds),
        table("Where the tools differ", ["a", "b", "agreement", "only a found", "only b found"], agreement),
        Block::Note(if findings.agreement.is_empty() { "" } else { "Agreement is the share of the characters that either masks which both mask." }.into()),
    ]
}
