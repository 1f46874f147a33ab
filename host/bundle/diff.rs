//! How each entry's scores changed from one run or bundle to another.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use leakmeter_protocol::measures::Sheet;
use leakmeter_protocol::scores::{Estimate, Pair, Settings};
use leakmeter_protocol::tally::{Row, Tally};
use leakmeter_protocol::uncertainty::{RESAMPLES, Resampled};
use leakmeter_protocol::views::View;
use serde::Serialize;

use crate::home::Home;
use crate::report::model::Edition;
use crate::runs::{Run, SCORES};
use crate::store::Store;
use crate::{console, files, score};

#[derive(Serialize)]
pub struct Change {
    pub track: &'static str,
    pub dataset: String,
    pub entry: String,
    pub metric: String,
    pub a: Estimate,
    pub b: Estimate,
    /// B − A, with an interval where the documents are the same.
    pub difference: Estimate,
    pub p_holm: Option<f64>,
    pub paired: bool,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Better,
    Worse,
    Undecided,
    Same,
    /// B does not have the entry, as when it could not run.
    Missing,
}

impl Change {
    /// The score moved, and there is neither a paired test nor two intervals to judge that by.
    pub fn is_untested(&self) -> bool {
        let has_test = self.p_holm.is_some() || (self.a.low.is_some() && self.b.low.is_some());
        self.verdict == Verdict::Undecided && self.difference.value.is_some() && !has_test
    }
}

type Side = Vec<(Edition, Vec<Tally>)>;

fn open(path: &Path) -> Result<Side> {
    if path.join(super::MANIFEST).exists() {
        return super::read_manifest(path)?
            .tracks
            .into_iter()
            .map(|track| super::read_track(path, track))
            .collect();
    }
    let home = Home::locate()?;
    let run = Run::open(Some(path), &home)?;
    ensure!(!run.is_speed(), "{} is a speed run, which has no scores to compare", path.display());
    let tallies = score::recount(&run, &Store::open(&home)?)
        .map(|(_, counted)| counted.tallies)
        .unwrap_or_else(|error| {
            console::warn(format_args!("the comparison is not paired: {error:#}"));
            Vec::new()
        });
    Ok(vec![(
        Edition {
            scores: files::read_json(&run.folder.join(SCORES))?,
            account: run.account,
            chrf: Default::default(),
        },
        tallies,
    )])
}

/// Both sides' entries in one tally, as `a NAME` and `b NAME`, if they have the same documents.
fn paired(a: &Tally, b: &Tally) -> Option<Tally> {
    let places: BTreeMap<_, usize> = b.units.iter().enumerate().map(|(at, unit)| (&unit.id, at)).collect();
    let order: Vec<usize> = a
        .units
        .iter()
        .map(|unit| places.get(&unit.id).copied())
        .collect::<Option<_>>()
        .filter(|_| a.columns == b.columns)?;
    let width = a.columns.len();
    let row = |counts: Vec<u32>| Row { views: BTreeMap::from([(View::Full, counts)]), ..Row::default() };
    let firsts =
        a.entries.iter().map(|(name, own)| (format!("a {name}"), row(own.views[&View::Full].clone())));
    let seconds = b.entries.iter().map(|(name, own)| {
        (
            format!("b {name}"),
            row(order
                .iter()
                .flat_map(|at| &own.views[&View::Full][at * width..][..width])
                .copied()
                .collect()),
        )
    });
    Some(Tally {
        name: a.name.clone(),
        columns: a.columns.clone(),
        units: a.units.clone(),
        entries: firsts.chain(seconds).collect(),
        ..Tally::default()
    })
}

fn changes((a, a_tallies): &(Edition, Vec<Tally>), (b, b_tallies): &(Edition, Vec<Tally>)) -> Vec<Change> {
    let (mut changes, settings) = (
        Vec::new(),
        Settings { resamples: a.scores.settings.resamples.max(RESAMPLES), ..a.scores.settings.clone() },
    );
    for (dataset, before, after) in
        a.scores.datasets.iter().filter_map(|(name, data)| Some((name, data, b.scores.datasets.get(name)?)))
    {
        let sample =
            |side: &Edition| side.account.datasets.get(dataset).map(|facts| facts.sample_hash.clone());
        let find = |tallies: &'_ [Tally]| tallies.iter().position(|tally| tally.name == *dataset);
        let both = find(a_tallies)
            .zip(find(b_tallies))
            .filter(|_| sample(a) == sample(b))
            .and_then(|(first, second)| paired(&a_tallies[first], &b_tallies[second]));
        let resampled = both.as_ref().map(|tally| Resampled::new(tally, &settings));
        let scope: Vec<_> = resampled.iter().map(|data| (data, vec![None])).collect();
        let names: Vec<(&String, String, String)> =
            before.entries.keys().map(|name| (name, format!("b {name}"), format!("a {name}"))).collect();
        let pairs: Vec<_> = names
            .iter()
            .filter(|name| after.entries.contains_key(name.0) && !scope.is_empty())
            .map(|(_, b, a)| (b.as_str(), a.as_str(), &scope[..]))
            .collect();
        let sheet = Sheet::of(settings.task, &before.columns);
        for measure in sheet.compared.iter().map(|&at| &sheet.measures[at]) {
            let tested: Vec<Pair> = Resampled::compare(&pairs, View::Full, &measure.name);
            for (entry, second, _) in &names {
                let (was, now) = (
                    before.entries[*entry].full.estimate(&measure.name),
                    after.entries.get(*entry).map(|row| row.full.estimate(&measure.name)),
                );
                let (pair, is) = (tested.iter().find(|pair| pair.a == *second), now.unwrap_or_default());
                let change = is.value.zip(was.value).map(|(is, was)| is - was);
                // Without pairing, only intervals that do not meet show a change.
                let apart = was.high.zip(is.low).is_some_and(|(high, low)| high < low)
                    || is.high.zip(was.low).is_some_and(|(high, low)| high < low);
                let verdict = match change {
                    _ if now.is_none() => Verdict::Missing,
                    Some(0.0) => Verdict::Same,
                    Some(change) if pair.map_or(apart, |pair| pair.winner.is_some()) => {
                        if (change < 0.0) == measure.lower_is_better {
                            Verdict::Better
                        } else {
                            Verdict::Worse
                        }
                    }
                    _ => Verdict::Undecided,
                };
                let difference = Estimate {
                    value: change,
                    low: pair.and_then(|pair| pair.low),
                    high: pair.and_then(|pair| pair.high),
                    narrow: false,
                };
                let (track, dataset, entry, metric) =
                    (b.account.track.name(), dataset.clone(), (*entry).clone(), measure.name.clone());
                changes.push(Change {
                    track,
                    dataset,
                    entry,
                    metric,
                    a: was,
                    b: is,
                    difference,
                    p_holm: pair.and_then(|pair| pair.p_holm),
                    paired: pair.is_some(),
                    verdict,
                });
            }
        }
    }
    changes
}

/// A change in what counts would pass for a change in the tool.
fn ensure_scored_alike(a: &Edition, b: &Edition) -> Result<()> {
    for (name, before) in &a.account.datasets {
        let Some(after) = b.account.datasets.get(name) else {
            console::warn(format_args!("B has no dataset {name}, so nothing is compared on it"));
            continue;
        };
        let shared = &before.annotated & &after.annotated;
        let same_map = before
            .gold_map
            .iter()
            .all(|(label, target)| after.gold_map.get(label).is_none_or(|other| other == target));
        ensure!(
            same_map && &before.view & &shared == &after.view & &shared,
            "A and B score {name} on other types or with another map of its labels, so a difference would not be the tools'. Run both with the same --types, --map and --labels"
        );
    }
    Ok(())
}

/// Tracks are matched by name, unless each side has just one.
pub fn diff(a: &Path, b: &Path) -> Result<Vec<Change>> {
    let (first, second) = (open(a)?, open(b)?);
    let matches = |a: &Edition, b: &Edition| {
        a.scores.settings.task == b.scores.settings.task
            && (a.account.track == b.account.track || first.len() + second.len() == 2)
    };
    for (a, b) in
        first.iter().flat_map(|a| second.iter().map(move |b| (&a.0, &b.0))).filter(|(a, b)| matches(a, b))
    {
        ensure_scored_alike(a, b)?;
    }
    let changes: Vec<Change> = first
        .iter()
        .flat_map(|a| second.iter().filter(|b| matches(&a.0, &b.0)).flat_map(|b| changes(a, b)))
        .collect();
    let compared = changes.iter().any(|change| change.verdict != Verdict::Missing);
    ensure!(
        compared,
        "{} and {} have no entry and dataset of the same name, so there is nothing to compare. Name the data alike, as in --data NAME=PATH",
        a.display(),
        b.display()
    );
    Ok(changes)
}
