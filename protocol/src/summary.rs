//! From tallies to scores. A run and the check of a bundle both come through here.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::assessment::{self, Assessment};
use crate::decisions::Verdict;
use crate::failures::Failure;
use crate::measures::{Measure, Sheet};
use crate::ranking::{INCOMPLETE, obstacle, ranks};
use crate::scores::*;
use crate::statistics::{Resampled, Scope};
use crate::tables::{self, pairs_of};
use crate::tally::{Details, Row, Tally};
use crate::tasks::Counted;
use crate::tasks::detect::counts::Count;
use crate::tasks::detect::{masking, tab};
use crate::trade::Trade;
use crate::views::View;
use crate::{Admission, Annotators, Protocol, verdict};

impl Protocol {
    /// Every score, interval, rank and test that this protocol draws from the tallies.
    pub fn summarise(self, tallies: &[Tally], settings: &Settings) -> Scores {
        let resample = |tally| Resampled::with_shares(self, tally, settings, assessment::shares(tally));
        let mut data: Vec<Resampled> = tallies.iter().map(resample).collect();
        data.sort_by(|a, b| a.tally.name.cmp(&b.tally.name));
        let mut scores = Scores {
            format: Scores::FORMAT,
            protocol: self,
            settings: settings.clone(),
            datasets: data.iter().map(|data| (data.tally.name.clone(), dataset(data, settings))).collect(),
            tables: tables::all(&data, settings),
            unlabelled: BTreeMap::new(),
            policy: None,
            verdict: None,
            assessments: evidence(&data),
            frontiers: BTreeMap::new(),
        };
        scores.decide();
        scores
    }
}

impl Scores {
    /// Works out all that follows from the datasets' scores and evidence alone: each policy's verdict, and `frontiers`.
    pub fn decide(&mut self) {
        self.assess();
        let frontier = |(name, data): (&String, &DatasetScores)| {
            let trade = Trade::of(self, data, None)?;
            Some((name.clone(), trade.frontier().iter().map(|offer| offer.name.into()).collect()))
        };
        self.frontiers = self.datasets.iter().filter_map(frontier).collect();
    }
}

/// One for each policy, with nothing decided yet.
fn evidence(all: &[Resampled]) -> Vec<Assessment> {
    let with_values = || all.iter().filter_map(|data| Some((data, data.tally.values.as_ref()?)));
    let policies = with_values().take(1).flat_map(|(_, gold)| assessment::policies(&gold.policy));
    let mut assessments =
        Vec::from_iter(policies.map(|policy| Assessment { policy: policy.clone(), ..Assessment::default() }));
    for (data, gold) in with_values() {
        for (own, measured) in assessments.iter_mut().zip(assessment::gather(data, gold)) {
            own.datasets.insert(data.tally.name.clone(), measured);
        }
    }
    assessments
}

fn dataset<'a>(data: &'a Resampled<'a>, settings: &Settings) -> DatasetScores {
    let tally = data.tally;
    let pooled = [(data, vec![None])];
    let score = |rows: &'a BTreeMap<String, Row>| -> BTreeMap<String, RowScores> {
        rows.par_iter().map(|(name, row)| (name.clone(), row_scores(&pooled, name, row))).collect()
    };
    let mut entries = score(&tally.entries);
    let ranking = data.scoring().of(settings.task).ranking;
    let mut ranked = tally.compared_entries();
    let obstacles: BTreeMap<&str, String> =
        ranked.iter().filter_map(|&name| Some((name, obstacle(data, name, settings)?))).collect();
    ranked.retain(|name| !obstacles.contains_key(name));
    for (name, rank) in ranks(&pooled, &ranked, View::Full, settings) {
        entries.entry(name.to_owned()).or_default().rank = Some(rank);
    }
    for (name, row) in &mut entries {
        let is_incomplete = obstacles.get(name.as_str()).is_some_and(|why| why == INCOMPLETE);
        if is_incomplete || ranking.is_some_and(|ranking| ranking.admission == Admission::FitToDeploy) {
            row.unranked = obstacles.get(name.as_str()).cloned();
        }
        if settings.task.rules().counted == Counted::Figures && data.scoring().counts_records_behind {
            row.records_behind = records_behind(tally, &data.sheet, &tally.entries[name]);
        }
    }

    let mut pairs = pairs(data, &pooled, &obstacles);
    if let Some(ranking) = ranking {
        verdict::guard_wins(&mut pairs, ranking, |name| {
            verdict::is_undeclared(&tally.entries[name].standing)
        });
    }
    let mut scores = DatasetScores {
        kind: tally.kind,
        documents: tally.units.len(),
        groups: data.groups(),
        coverage: tally.coverage.clone(),
        types: tally.types.clone(),
        columns: tally.columns.clone(),
        gold: tally
            .values
            .iter()
            .flat_map(|gold| gold.classes.iter().cloned().zip(gold.sizes()))
            .map(|(class, values)| GoldClass { class, values })
            .collect(),
        entries,
        controls: score(&tally.controls),
        pairs,
        verdict: None,
    };
    scores.verdict = ranking.and_then(|ranking| Verdict::of(&scores, ranking));
    scores
}

/// Every pair is tested, and enters Holm's correction. One with an unranked entry names no winner.
fn pairs<'a>(data: &'a Resampled<'a>, pooled: &Scope<'a>, obstacles: &BTreeMap<&str, String>) -> Vec<Pair> {
    let entries = data.tally.compared_entries();
    let all: Vec<_> = pairs_of(&entries).map(|(a, b)| (a, b, pooled)).collect();
    let test = |measure: &Measure| Resampled::compare(&all, View::Full, &measure.name);
    let mut pairs: Vec<Pair> = data.sheet.compared_measures().flat_map(test).collect();
    let objection = |name: &str| Some(format!("{name} {}", obstacles.get(name)?));
    for pair in &mut pairs {
        if let Some(reason) = objection(&pair.a).or_else(|| objection(&pair.b)) {
            pair.withhold(reason);
        }
    }
    pairs
}

/// In a tally of figures: for each measure that only some of the row's records enter, how many do.
pub fn records_behind(tally: &Tally, sheet: &Sheet, row: &Row) -> BTreeMap<String, u64> {
    let mut by_measure = BTreeMap::new();
    for measure in &sheet.measures {
        let documents = tally.documents(row, View::Full);
        let records = documents.filter(|(_, counts)| counts[measure.inputs[1]] > 0).count();
        if (1..tally.units.len()).contains(&records) {
            by_measure.insert(measure.name.clone(), records as u64);
        }
    }
    by_measure
}

/// Totals by name, with every measure that follows from them.
pub fn block(sheet: &Sheet, columns: &[String], total: &[u64]) -> Block {
    let point = |measure: &Measure| (measure.name.clone(), Point { value: measure.value(total) });
    Block {
        counts: columns.iter().cloned().zip(total.iter().copied()).collect(),
        metrics: sheet.measures.iter().map(point).collect(),
    }
}

fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

fn row_scores<'a>(pooled: &Scope<'a>, name: &'a str, row: &Row) -> RowScores {
    let (data, _) = pooled[0];
    let details = &row.details;
    let block = |total: &[u64]| block(&data.sheet, &data.tally.columns, total);
    let failures = |kind| (kind, row.failures.get(&kind).copied().unwrap_or(0));
    let other_views = row.views.keys().filter(|&&view| view != View::Full);
    let curve_point =
        |(threshold, total): &(f64, Vec<u64>)| CurvePoint { threshold: *threshold, block: block(total) };
    let curve: Vec<CurvePoint> = details.curve.iter().map(curve_point).collect();
    RowScores {
        standing: row.standing.clone(),
        full: view_scores(pooled, name, View::Full),
        failures: Failure::ALL.into_iter().map(failures).collect(),
        rank: None,
        unranked: None,
        meets: None,
        blind_spots: None,
        by_label: BTreeMap::new(),
        missed_by_class: data
            .tally
            .values
            .iter()
            .filter(|_| data.tally.has_outcomes(row))
            .flat_map(|gold| gold.missed_by_class(&details.outcomes))
            .collect(),
        views: other_views.map(|&view| (view, view_scores(pooled, name, view))).collect(),
        completed_only: block(&completed_total(data, name, row)),
        by_type: details.by_type.iter().map(|(name, total)| (name.clone(), block(total))).collect(),
        by_position: positions(details),
        by_annotator: details
            .misses_by_annotator
            .values()
            .map(|&[values, missed]| AnnotatorMisses { values, missed })
            .collect(),
        operating_points: operating_points(details, &curve),
        curve,
        masking: masking_recalls(data.scoring().annotators, details),
        own_output: details.own_output.map(own_output),
        notes: details.notes.clone(),
        probe: details.probe.clone().map(Into::into),
        distributions: distributions(data, row),
        records_behind: BTreeMap::new(),
    }
}

fn view_scores<'a>(pooled: &Scope<'a>, name: &'a str, view: View) -> Pooled {
    let (data, _) = pooled[0];
    let block_of = |lang| Some(block(&data.sheet, &data.tally.columns, data.total(name, view, lang)?));
    let estimate =
        |measure: &Measure| (measure.name.clone(), Resampled::estimate(pooled, name, view, &measure.name));
    let of_language = |&lang: &&'a str| Some((lang.to_owned(), block_of(Some(lang))?));
    Pooled {
        counts: block_of(None).map_or(BTreeMap::new(), |block| block.counts),
        metrics: data.sheet.measures.iter().map(estimate).collect(),
        by_language: data.languages.iter().filter_map(of_language).collect(),
    }
}

/// The total over the documents that the entry did not fail on.
fn completed_total<'a>(data: &Resampled<'a>, name: &'a str, row: &Row) -> Vec<u64> {
    const FAILED: usize = Count::FailedDocs as usize;
    match data.total(name, View::Full, None) {
        Some(total) if total[FAILED] == 0 => total.to_vec(),
        _ => data.tally.total(row, View::Full, |_, counts| counts[FAILED] == 0),
    }
}

fn positions(details: &Details) -> Vec<Position> {
    let position = |(&from, &[gold, hits]): (&u32, &[u64; 2])| Position {
        from,
        gold,
        partial_gold_hits: hits,
        partial_recall: share(hits, gold),
        missed: details.missed_by_position.get(&from).copied(),
    };
    details.by_position.iter().map(position).collect()
}

fn operating_points(details: &Details, curve: &[CurvePoint]) -> Vec<OperatingPoint> {
    let operating_point = |&(target, threshold): &(f64, Option<f64>)| {
        let on_curve = curve.iter().find(|point| Some(point.threshold) == threshold);
        OperatingPoint { target, threshold, result: on_curve.map(|point| point.block.clone()) }
    };
    details.operating_points.iter().map(operating_point).collect()
}

fn masking_recalls(annotators: Annotators, details: &Details) -> Option<Masking> {
    if details.masking.is_empty() {
        return None;
    }
    let recalls = match annotators {
        Annotators::Averaged => masking::recalls(details.masking.values()),
        Annotators::Pooled => tab::measures(details.masking.values()),
    };
    Some(Masking {
        metrics: recalls.into_iter().map(|(name, value)| (name, Point { value })).collect(),
        by_annotator: details.masking.values().cloned().collect(),
    })
}

fn own_output([gold, leaked_full, leaked_partial]: [u64; 3]) -> OwnOutput {
    OwnOutput { gold, leaked_full, leaked_partial, leak_rate: share(leaked_full + leaked_partial, gold) }
}

/// For each mean of values up to 1, the documents in each tenth. A value below 0 is in the first.
fn distributions(data: &Resampled, row: &Row) -> BTreeMap<String, [u64; 10]> {
    let histogram = |measure: &Measure| {
        let mut tenths = [0; 10];
        for (_, counts) in data.tally.documents(row, View::Full) {
            let [sum, cases] = [0, 1].map(|input| f64::from(counts[measure.inputs[input]]));
            if cases > 0.0 {
                let value = measure.of([sum, 1.0, 0.0, 0.0]);
                tenths[((value * 10.0) as usize).min(9)] += 1;
            }
        }
        (measure.name.clone(), tenths)
    };
    let bounded_means = data.sheet.measures.iter().filter(|measure| measure.is_rate && measure.is_mean());
    bounded_means.map(histogram).collect()
}
