//! From tallies to scores. A run and the check of a bundle both come through here.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::contamination::Cell;
use crate::detection::masking;
use crate::failures::Failure;
use crate::measures::{FIXED_POINT, Sheet, floor};
use crate::scores::*;
use crate::tables::{self, pairs_of, ranks};
use crate::tally::{Row, Standing, Tally};
use crate::uncertainty::{Resampled, Scope};
use crate::views::View;

pub fn summarise(tallies: &[Tally], settings: &Settings) -> Scores {
    let mut data: Vec<Resampled> = tallies.iter().map(|tally| Resampled::new(tally, settings)).collect();
    data.sort_by(|a, b| a.tally.name.cmp(&b.tally.name));
    Scores {
        format: crate::FORMAT,
        protocol: crate::VERSION,
        settings: settings.clone(),
        datasets: data.iter().map(|data| (data.tally.name.clone(), dataset(data, settings))).collect(),
        tables: tables::all(&data, settings),
        unlabelled: BTreeMap::new(),
    }
}

/// Why an entry's pooled score on a dataset is shown but not compared.
pub fn apart(standing: &Standing) -> Option<String> {
    match (standing.contamination, &standing.contamination_reason) {
        (Cell::Excluded | Cell::Unknown, Some(reason)) => Some(reason.clone()),
        _ if standing.unclaimed_languages.is_empty() => None,
        _ => Some(format!(
            "does not claim {}",
            Vec::from_iter(standing.unclaimed_languages.iter().cloned()).join(", ")
        )),
    }
}

fn dataset<'a>(data: &'a Resampled<'a>, settings: &Settings) -> DatasetScores {
    let (tally, scope) = (data.tally, [(data, vec![None])]);
    let rows = |rows: &'a BTreeMap<String, Row>| -> BTreeMap<_, _> {
        rows.par_iter().map(|(name, row)| (name.clone(), row_scores(&scope, name, row))).collect()
    };
    let mut entries = rows(&tally.entries);
    let single: Vec<&str> = tally
        .entries
        .iter()
        .filter(|(_, row)| row.standing.sweep.is_none())
        .map(|(n, _)| n.as_str())
        .collect();
    let reason = |name: &str| apart(&tally.entries[name].standing).map(|reason| format!("{name} {reason}"));
    let ranked: Vec<&str> = single.iter().copied().filter(|name| reason(name).is_none()).collect();
    for (name, rank) in ranks(&scope, &ranked, View::Full, settings) {
        entries.entry(name.to_owned()).or_default().rank = Some(rank);
    }
    let all: Vec<_> = pairs_of(&single).map(|(a, b)| (a, b, &scope[..])).collect();
    let compare = |&at: &usize| Resampled::compare(&all, View::Full, &data.sheet.measures[at].name);
    let mut pairs: Vec<Pair> = data.sheet.compared.iter().flat_map(compare).collect();
    for pair in &mut pairs {
        pair.withheld = reason(&pair.a).or_else(|| reason(&pair.b));
        if pair.withheld.is_some() {
            (pair.winner, pair.more_groups) = (None, None);
        }
    }
    DatasetScores {
        kind: tally.kind,
        documents: tally.units.len(),
        groups: data.groups(),
        coverage: tally.coverage.clone(),
        types: tally.types.clone(),
        columns: tally.columns.clone(),
        entries,
        controls: rows(&tally.controls),
        pairs,
    }
}

pub fn block(sheet: &Sheet, columns: &[String], total: &[u64]) -> Block {
    Block {
        counts: columns.iter().cloned().zip(total.iter().copied()).collect(),
        metrics: sheet.measures.iter().map(|m| (m.name.clone(), Point { value: m.value(total) })).collect(),
    }
}

fn row_scores<'a>(scope: &Scope<'a>, name: &'a str, row: &Row) -> RowScores {
    let data = scope[0].0;
    let (tally, details) = (data.tally, &row.details);
    let block = |total: &[u64]| block(&data.sheet, &tally.columns, total);
    let languages = &data.languages;
    let pooled = |view: View| Pooled {
        counts: data.total(name, view, None).map(block).unwrap_or_default().counts,
        metrics: data
            .sheet
            .measures
            .iter()
            .map(|m| (m.name.clone(), Resampled::estimate(scope, name, view, &m.name)))
            .collect(),
        by_language: languages
            .iter()
            .filter_map(|&l| Some((l.into(), block(data.total(name, view, Some(l))?))))
            .collect(),
    };
    let share = |part: u64, of: u64| (of > 0).then(|| part as f64 / of as f64);
    let position = |(&from, &[gold, hits]): (&u32, &[u64; 2])| Position {
        from,
        gold,
        partial_gold_hits: hits,
        partial_recall: share(hits, gold),
    };
    let operating_point = |&(target, threshold): &(f64, Option<f64>)| {
        let result =
            details.curve.iter().find(|point| Some(point.0) == threshold).map(|point| block(&point.1));
        OperatingPoint { target, threshold, result }
    };
    RowScores {
        standing: row.standing.clone(),
        full: pooled(View::Full),
        failures: Failure::ALL
            .into_iter()
            .map(|kind| (kind, row.failures.get(&kind).copied().unwrap_or(0)))
            .collect(),
        rank: None,
        views: row
            .views
            .keys()
            .filter(|&&view| view != View::Full)
            .map(|&view| (view, pooled(view)))
            .collect(),
        completed_only: match data.total(name, View::Full, None) {
            Some(total) if total[1] == 0 => block(total),
            _ => block(&tally.total(row, View::Full, |_, counts| counts[1] == 0)),
        },
        by_type: details.by_type.iter().map(|(name, total)| (name.clone(), block(total))).collect(),
        by_position: details.by_position.iter().map(position).collect(),
        curve: details
            .curve
            .iter()
            .map(|(threshold, total)| CurvePoint { threshold: *threshold, block: block(total) })
            .collect(),
        operating_points: details.operating_points.iter().map(operating_point).collect(),
        masking: (!details.masking.is_empty()).then(|| Masking {
            metrics: masking::recalls(details.masking.values())
                .into_iter()
                .map(|(name, value)| (name, Point { value }))
                .collect(),
            by_annotator: details.masking.values().cloned().collect(),
        }),
        own_output: details.own_output.map(|[gold, leaked_full, leaked_partial]| OwnOutput {
            gold,
            leaked_full,
            leaked_partial,
            leak_rate: share(leaked_full + leaked_partial, gold),
        }),
        notes: details.notes.clone(),
        distributions: distributions(tally, &data.sheet, row),
    }
}

fn distributions(tally: &Tally, sheet: &Sheet, row: &Row) -> BTreeMap<String, [u64; 10]> {
    let means = sheet.measures.iter().filter(|m| m.is_rate && tally.columns[m.inputs[0]].ends_with(".sum"));
    let histogram = |measure: &crate::measures::Measure| {
        let mut tenths = [0; 10];
        for (_, counts) in
            tally.documents(row, View::Full).filter(|(_, counts)| counts[measure.inputs[1]] > 0)
        {
            let value = f64::from(counts[measure.inputs[0]]) / FIXED_POINT + floor(&measure.name);
            tenths[((value * 10.0) as usize).min(9)] += 1;
        }
        (measure.name.clone(), tenths)
    };
    means.map(histogram).collect()
}
