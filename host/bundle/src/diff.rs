//! How each entry's scores changed from one run or bundle to another.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use leakmeter_messages::Events;
use leakmeter_protocol::Protocol;
use leakmeter_protocol::measures::{Measure, Sheet};
use leakmeter_protocol::scores::{DatasetScores, Estimate, Pair, Settings};
use leakmeter_protocol::statistics::{ALPHA, RESAMPLES, Resampled};
use leakmeter_protocol::tally::{Row, Tally};
use leakmeter_protocol::views::View;
use leakmeter_runs::Archive;
use leakmeter_runs::account::Account;
use serde::Serialize;

use crate::folder::CountedRun;
use crate::sides::{self, Side};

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
    pub verdict: Trend,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    Better,
    Worse,
    Undecided,
    Same,
    /// It really moved, on a measure of which neither more nor less is better.
    Changed,
    /// B does not have the entry, as when it could not run.
    Missing,
}

impl Change {
    /// The score moved, and there is neither a paired test nor two intervals to judge that by.
    pub fn is_untested(&self) -> bool {
        let has_test = self.p_holm.is_some() || (self.a.low.is_some() && self.b.low.is_some());
        self.verdict == Trend::Undecided && self.difference.value.is_some() && !has_test
    }
}

pub struct Diff {
    /// The one that both sides are scored under.
    pub protocol: Protocol,
    pub changes: Vec<Change>,
}

/// Tracks are matched by name, unless each side has just one.
pub fn diff(a: &Path, b: &Path, archive: &dyn Archive, events: &Events) -> Result<Diff> {
    let mut side_a = Side::open(a, archive, events)?;
    let mut side_b = Side::open(b, archive, events)?;
    let protocol = sides::agree(&mut side_a, &mut side_b, archive, events)?;
    let tracks_a = side_a.tracks;
    let tracks_b = side_b.tracks;
    let has_one_each = tracks_a.len() == 1 && tracks_b.len() == 1;
    let mut changes = Vec::new();
    for before in &tracks_a {
        for after in &tracks_b {
            let [account_a, account_b] = [before, after].map(|side| &side.scored.account);
            let is_same_task = before.scored.scores.settings.task == after.scored.scores.settings.task;
            if is_same_task && (has_one_each || account_a.track == account_b.track) {
                ensure_scored_alike(account_a, account_b, events)?;
                changes.extend(changes_between(before, after));
            }
        }
    }
    ensure!(
        changes.iter().any(|change| change.verdict != Trend::Missing),
        "{} and {} have no entry and dataset of the same name, so there is nothing to compare. Name \
         the data alike, as in --data NAME=PATH",
        a.display(),
        b.display()
    );
    Ok(Diff { protocol, changes })
}

/// A change in what counts would pass for a change in the tool.
fn ensure_scored_alike(a: &Account, b: &Account, events: &Events) -> Result<()> {
    for (name, before) in &a.datasets {
        let Some(after) = b.datasets.get(name) else {
            events.warn(format_args!("B has no dataset {name}, so nothing is compared on it"));
            continue;
        };
        let maps_alike = |(label, target)| after.gold_map.get(label).is_none_or(|other| other == target);
        let shared = &before.annotated & &after.annotated;
        ensure!(
            before.gold_map.iter().all(maps_alike) && &before.view & &shared == &after.view & &shared,
            "A and B score {name} on other types or with another map of its labels, so a difference \
             would not be the tools'. Run both with the same --types, --map and --labels"
        );
    }
    Ok(())
}

fn changes_between(a: &CountedRun, b: &CountedRun) -> Vec<Change> {
    let protocol = a.scored.account.protocol;
    let mut settings: Settings = a.scored.scores.settings.clone();
    settings.resamples = settings.resamples.max(RESAMPLES);
    let mut changes = Vec::new();
    for (dataset, before) in &a.scored.scores.datasets {
        let Some(after) = b.scored.scores.datasets.get(dataset) else { continue };
        let both = joint_tally(a, b, dataset);
        let resampled = both.as_ref().map(|tally| Resampled::under(protocol, tally, &settings));
        let sides = DatasetSides { track: b.scored.account.track.name(), dataset, before, after };
        for measure in Sheet::new(protocol, settings.task, &before.columns).compared_measures() {
            let tests = resampled.as_ref().map_or(Vec::new(), |data| sides.paired_tests(data, measure));
            for entry in before.entries.keys() {
                let test = tests.iter().find(|pair| pair.a == in_b(entry));
                changes.push(sides.change(entry, measure, test));
            }
        }
    }
    changes
}

/// An entry's name in the joint tally.
fn in_a(entry: &str) -> String {
    format!("a {entry}")
}

fn in_b(entry: &str) -> String {
    format!("b {entry}")
}

/// Both sides' entries in one tally, if they have counts of the same documents.
fn joint_tally(a: &CountedRun, b: &CountedRun, dataset: &str) -> Option<Tally> {
    let [sample_a, sample_b] =
        [a, b].map(|side| Some(&side.scored.account.datasets.get(dataset)?.sample_hash));
    let (a, b) = a.tally(dataset).zip(b.tally(dataset))?;
    if sample_a != sample_b || a.columns != b.columns {
        return None;
    }
    let places_in_b: BTreeMap<_, usize> = b.units.iter().map(|unit| &unit.id).zip(0..).collect();
    let order: Vec<usize> =
        a.units.iter().map(|unit| places_in_b.get(&unit.id).copied()).collect::<Option<_>>()?;
    let width = a.columns.len();
    let row = |counts: Vec<u32>| Row { views: BTreeMap::from([(View::Full, counts)]), ..Row::default() };
    let mut entries = BTreeMap::new();
    for (entry, own) in &a.entries {
        entries.insert(in_a(entry), row(own.views[&View::Full].clone()));
    }
    for (entry, own) in &b.entries {
        let reordered = order.iter().flat_map(|at| &own.views[&View::Full][at * width..][..width]);
        entries.insert(in_b(entry), row(reordered.copied().collect()));
    }
    Some(Tally {
        name: a.name.clone(),
        columns: a.columns.clone(),
        units: a.units.clone(),
        entries,
        ..Tally::default()
    })
}

/// One dataset's scores in A and in B.
struct DatasetSides<'a> {
    track: &'static str,
    dataset: &'a str,
    before: &'a DatasetScores,
    after: &'a DatasetScores,
}

impl DatasetSides<'_> {
    /// B less A, for each entry that both have, Holm-corrected together.
    fn paired_tests(&self, joint: &Resampled, measure: &Measure) -> Vec<Pair> {
        let in_both = self.before.entries.keys().filter(|&entry| self.after.entries.contains_key(entry));
        let names: Vec<(String, String)> = in_both.map(|entry| (in_b(entry), in_a(entry))).collect();
        let pooled = [(joint, vec![None])];
        let pairs: Vec<_> = names.iter().map(|(b, a)| (b.as_str(), a.as_str(), &pooled[..])).collect();
        Resampled::compare(&pairs, View::Full, &measure.name)
    }

    fn change(&self, entry: &str, measure: &Measure, test: Option<&Pair>) -> Change {
        let a = self.before.entries[entry].full.estimate(&measure.name);
        let row_in_b = self.after.entries.get(entry);
        let b = row_in_b.map_or(Estimate::default(), |row| row.full.estimate(&measure.name));
        let difference = b.value.zip(a.value).map(|(b, a)| b - a);
        let is_real = match test {
            Some(test) => test.p_holm.is_some_and(|p| p < ALPHA),
            // Without pairing, only intervals that do not meet show a change.
            None => is_wholly_below(a, b) || is_wholly_below(b, a),
        };
        let verdict = match difference {
            _ if row_in_b.is_none() => Trend::Missing,
            Some(0.0) => Trend::Same,
            Some(_) if is_real && !measure.names_a_winner() => Trend::Changed,
            Some(difference) if is_real && (difference < 0.0) == measure.lower_is_better => Trend::Better,
            Some(_) if is_real => Trend::Worse,
            _ => Trend::Undecided,
        };
        Change {
            track: self.track,
            dataset: self.dataset.into(),
            entry: entry.into(),
            metric: measure.name.clone(),
            a,
            b,
            difference: Estimate {
                value: difference,
                low: test.and_then(|test| test.low),
                high: test.and_then(|test| test.high),
                narrow: false,
            },
            p_holm: test.and_then(|test| test.p_holm),
            paired: test.is_some(),
            verdict,
        }
    }
}

fn is_wholly_below(one: Estimate, other: Estimate) -> bool {
    one.high.zip(other.low).is_some_and(|(high, low)| high < low)
}
