//! The own, same-set and pairwise tables, and rankings.

use std::collections::{BTreeMap, BTreeSet};

use crate::contamination::Cell;
use crate::failures::FLAGGED_BELOW;
use crate::measures::Task;
use crate::scores::{Average, Basis, PairOn, Rank, Settings, Tables};
use crate::uncertainty::{Resampled, Scope, interval};
use crate::views::View;

type OwnedScope<'a> = Vec<(&'a Resampled<'a>, Vec<Option<&'a str>>)>;

pub fn all<'a>(data: &'a [Resampled<'a>], settings: &Settings) -> Vec<Tables> {
    let kinds: BTreeSet<_> = data.iter().map(|data| data.tally.kind).collect();
    let mut tables = Vec::new();
    for kind in kinds {
        let data: Vec<_> = data.iter().filter(|data| data.tally.kind == kind).collect();
        let has = |view: &View| {
            data.iter().flat_map(|data| data.tally.entries.values()).all(|row| row.views.contains_key(view))
        };
        tables.extend(View::ALL.iter().filter(|view| has(view)).map(|&view| of_kind(&data, view, settings)));
    }
    tables
}

pub fn pairs_of<'a>(names: &[&'a str]) -> impl Iterator<Item = (&'a str, &'a str)> {
    names.iter().enumerate().flat_map(move |(at, &a)| names[at + 1..].iter().map(move |&b| (a, b)))
}

/// The datasets whose cell is `cell` for all of `entries`, in the languages that they all claim.
fn scope<'a>(data: &[&'a Resampled<'a>], entries: &[&str], cell: Cell) -> OwnedScope<'a> {
    let of_dataset = |&data: &&'a Resampled<'a>| {
        let standings = entries.iter().map(|&name| Some(&data.tally.entries.get(name)?.standing));
        let standings: Vec<_> = standings.collect::<Option<_>>()?;
        let claimed =
            |lang: &&str| standings.iter().all(|standing| !standing.unclaimed_languages.contains(*lang));
        let langs: Vec<_> = data.languages.iter().copied().filter(claimed).map(Some).collect();
        (!langs.is_empty() && standings.iter().all(|standing| standing.contamination == cell))
            .then_some((data, langs))
    };
    data.iter().filter_map(of_dataset).collect()
}

fn basis(scope: &Scope) -> Basis {
    scope
        .iter()
        .map(|(data, langs)| (data.tally.name.clone(), langs.iter().flatten().map(|&l| l.into()).collect()))
        .collect()
}

fn of_kind<'a>(data: &[&'a Resampled<'a>], view: View, settings: &Settings) -> Tables {
    let mut measures: Vec<&str> = Vec::new();
    for name in data
        .iter()
        .flat_map(|data| data.sheet.compared.iter().map(|&at| data.sheet.measures[at].name.as_str()))
    {
        measures.extend((!measures.contains(&name)).then_some(name));
    }
    let average = |scope: &Scope<'a>, row: &'a str| {
        let completion = |cell| Resampled::value(std::slice::from_ref(cell), row, view, "completion_rate");
        let average = Average {
            basis: basis(scope),
            metrics: measures
                .iter()
                .map(|&m| (m.to_owned(), Resampled::estimate(scope, row, view, m)))
                .collect(),
            incomplete: scope.iter().filter_map(completion).any(|rate| rate < FLAGGED_BELOW),
            rank: None,
        };
        (!scope.is_empty()).then(|| (row.to_owned(), average))
    };
    let first = data[0].tally;
    let alone =
        |cell| first.entries.keys().filter_map(|name| average(&scope(data, &[name], cell), name)).collect();
    let mut tables = Tables {
        kind: first.kind,
        view,
        own: alone(Cell::Clean),
        unknown: alone(Cell::Unknown),
        same_set: BTreeMap::new(),
        same_set_controls: BTreeMap::new(),
        same_set_pairs: Vec::new(),
        pairwise: Vec::new(),
    };
    // In the supported view each entry is scored on other types, so no two can be compared.
    if view == View::Supported {
        return tables;
    }

    let single: Vec<&str> = first
        .entries
        .iter()
        .filter(|(_, row)| row.standing.sweep.is_none())
        .map(|(n, _)| n.as_str())
        .collect();
    let same = scope(data, &Vec::from_iter(first.entries.keys().map(String::as_str)), Cell::Clean);
    let compare = |pairs: &[(&'a str, &'a str, &Scope<'a>)]| -> Vec<_> {
        measures.iter().flat_map(|measure| Resampled::compare(pairs, view, measure)).collect()
    };
    if !same.is_empty() {
        tables.same_set = first.entries.keys().filter_map(|name| average(&same, name)).collect();
        tables.same_set_controls = first.controls.keys().filter_map(|name| average(&same, name)).collect();
        for (name, rank) in ranks(&same, &single, view, settings) {
            tables.same_set.entry(name.into()).and_modify(|average| average.rank = Some(rank));
        }
        tables.same_set_pairs = compare(&Vec::from_iter(pairs_of(&single).map(|(a, b)| (a, b, &same[..]))));
    }
    let scopes: Vec<_> = pairs_of(&single).map(|(a, b)| (a, b, scope(data, &[a, b], Cell::Clean))).collect();
    let pairs: Vec<_> =
        scopes.iter().filter(|pair| !pair.2.is_empty()).map(|(a, b, scope)| (*a, *b, &scope[..])).collect();
    let all_same = !same.is_empty() && pairs.iter().all(|pair| basis(pair.2) == basis(&same));
    let tested = if all_same { tables.same_set_pairs.clone() } else { compare(&pairs) };
    tables.pairwise = tested
        .into_iter()
        .zip(pairs.iter().cycle())
        .map(|(pair, on)| PairOn { pair, basis: basis(on.2) })
        .collect();
    tables
}

/// Detectors go by leak rate among those within the over-masking budget, and the others follow.
/// Language identifiers go by accuracy. Rewriters and cleaners trade one thing for another, and
/// are not ranked.
pub fn ranks<'a>(
    scope: &Scope<'a>,
    entries: &[&'a str],
    view: View,
    settings: &Settings,
) -> Vec<(&'a str, Rank)> {
    let (headline, sign) = match settings.task {
        Task::Detect => ("leak_rate", 1.0),
        Task::Language => ("accuracy", -1.0),
        _ => return Vec::new(),
    };
    let key = |headline: f64, overmask: Option<f64>| {
        (overmask.is_some_and(|rate| rate > settings.overmask_budget), sign * headline)
    };
    let observe = |&name: &&'a str| {
        let value = |measure| Resampled::value(scope, name, view, measure);
        let draws = |measure| Resampled::draws(scope, name, view, measure);
        let overmask = draws("overmask_rate");
        let drawn: Vec<_> = draws(headline)
            .into_iter()
            .enumerate()
            .map(|(at, v)| key(v, overmask.get(at).copied()))
            .collect();
        Some((name, key(value(headline)?, value("overmask_rate")), drawn))
    };
    let rows: Vec<_> = entries.iter().filter_map(observe).collect();
    let rank = |(name, observed, drawn): &(&'a str, (bool, f64), Vec<(bool, f64)>)| {
        let ahead = |(at, own): (usize, &(bool, f64))| match own.1.is_nan() {
            true => f64::NAN,
            false => {
                rows.iter().filter(|other| other.2.get(at).is_some_and(|other| other < own)).count() as f64
            }
        };
        let (low, high) = interval(drawn.iter().enumerate().map(ahead).collect()).unzip();
        let rank = Rank {
            place: 1 + rows.iter().filter(|other| other.1 < *observed).count(),
            low: low.map(|low| 1 + low.floor() as usize),
            high: high.map(|high| 1 + high.ceil() as usize),
            within_budget: !observed.0,
        };
        (*name, rank)
    };
    rows.iter().map(rank).collect()
}
