//! How each entry's scores changed from one run or bundle to another.

use std::path::Path;

use anyhow::{Result, ensure};
use leakmeter_files::Home;
use leakmeter_messages::Events;
use leakmeter_protocol::Protocol;
use leakmeter_protocol::failures::FLAGGED_BELOW;
use leakmeter_protocol::measures::{Measure, MeasureId, Sheet};
use leakmeter_protocol::policy::Policy;
use leakmeter_protocol::scores::{Block, DatasetScores, Estimate, Pair};
use leakmeter_protocol::statistics::ALPHA;
use leakmeter_protocol::views::View;
use leakmeter_runs::account::{Account, EntryFacts};
use leakmeter_runs::pairing::tested_measures;
use leakmeter_runs::{Archive, Run};
use serde::Serialize;

use crate::lost::{self, Lost};
use crate::paired::{Paired, TypeTest};
use crate::sides::{self, SideTrack};

/// If a rate gets worse by so much and is still undecided, the sample is too small to test it.
const LARGE_CHANGE: f64 = 0.2;
/// Fewer lost values or documents than this may be an accident, whatever share they are.
const SEVERAL: u64 = 3;

/// Rounding moved under one in 250 of privacy-filter's tags. So it may explain one value, and one more in so many.
const VALUES_FOR_A_ROUNDING: u64 = 100;

#[derive(Serialize)]
pub struct Change {
    pub track: &'static str,
    pub dataset: String,
    pub entry: String,
    /// For one type, the measure's name is followed by a slash and the type.
    pub metric: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    pub a: Estimate,
    pub b: Estimate,
    /// B − A, with an interval where the documents are the same.
    pub difference: Estimate,
    pub p_holm: Option<f64>,
    pub paired: bool,
    pub verdict: Trend,
    /// Only for a score that got worse, and is undecided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
    /// The documents are the same and the tool's answers repeatable, so any change is real.
    pub exact: bool,
    /// The tool rounds, so a few values had to move before the change counted.
    #[serde(skip)]
    pub allows_rounding: bool,
    /// Where misses got worse: the documents with more of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub documents: Vec<Lost>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// A paired test found that chance could explain it.
    WithinChance,
    /// The tool's answers differ a little with their batch, and so few values moved.
    WithinRounding,
    /// The documents differ, or a side has no counts of them.
    Unpaired,
    TooFewGroups,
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
    /// B does not have the dataset or the entry, as when it could not run.
    Missing,
}

impl Change {
    fn in_documents(self, places: &[usize]) -> Self {
        let places = places.iter().filter(|_| self.verdict == Trend::Worse);
        Self { documents: places.map(|&position| Lost { position, id: None }).collect(), ..self }
    }

    fn of_type(self, kind: &str) -> Self {
        Self { metric: format!("{}/{kind}", self.metric), kind: Some(kind.into()), ..self }
    }

    /// The score moved, and there is neither a paired test nor two intervals to judge that by.
    pub fn lacks_intervals(&self) -> bool {
        let has_test = self.p_holm.is_some() || (self.a.low.is_some() && self.b.low.is_some());
        self.verdict == Trend::Undecided
            && self.difference.value.is_some()
            && !has_test
            && self.kind.is_none()
    }

    /// It got worse, and nothing can tell whether by more than chance.
    pub fn is_worse_untested(&self) -> bool {
        matches!(self.doubt, Some(Doubt::Unpaired | Doubt::TooFewGroups))
    }
}

pub struct Diff {
    /// The one that both sides are scored under.
    pub protocol: Protocol,
    /// B's, for detectors. A's counts the same values.
    pub policy: Option<Policy>,
    pub changes: Vec<Change>,
}

/// Tracks are matched by name, unless each side has just one. With `allows_chance`, every change is tested.
pub fn diff(a: &Path, b: &Path, allows_chance: bool, archive: &dyn Archive, events: &Events) -> Result<Diff> {
    let (protocol, [tracks_a, tracks_b]) = sides::open([a, b], archive, events)?;
    let has_one_each = tracks_a.len() == 1 && tracks_b.len() == 1;
    let mut changes = Vec::new();
    for before in &tracks_a {
        for after in &tracks_b {
            let [account_a, account_b] = [before, after].map(|side| &side.run.scored.account);
            let is_same_task = account_a.settings.task == account_b.settings.task;
            if is_same_task && (has_one_each || account_a.track == account_b.track) {
                ensure_scored_alike(account_a, account_b, events)?;
                let mut own = changes_between(before, after, allows_chance);
                let ids = std::cell::LazyCell::new(|| {
                    let run = Home::locate().and_then(|home| Run::open(Some(b), &home));
                    lost::ids(after, run.ok().as_ref(), archive)
                });
                for Change { dataset, documents, .. } in &mut own {
                    documents.iter_mut().for_each(|own| {
                        own.id = ids.get(dataset).and_then(|ids| ids.get(own.position).cloned())
                    });
                }
                changes.extend(own);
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
    let policy = tracks_b.iter().find_map(|track| track.run.scored.scores.policy.clone());
    Ok(Diff { protocol, policy, changes })
}

/// A change in what counts would pass for a change in the tool.
fn ensure_scored_alike(a: &Account, b: &Account, events: &Events) -> Result<()> {
    for (name, before) in &a.datasets {
        let Some(after) = b.datasets.get(name) else { continue };
        if let Some(earlier) = a.recounted_from.xor(b.recounted_from) {
            ensure!(
                before.sample_hash == after.sample_hash && before.public == after.public,
                "one side's documents and gold of {name} were drawn under protocol {earlier}, and are not the \
                 other's, so a difference would not be the tools'. Run its study again: stored answers are reused"
            );
        }
        if after.planted {
            events.note(format_args!(
                "{name}: Its gold is planted. It tests the tools, and does not estimate real misses."
            ));
        }
        if !after.labelling.is_empty() {
            events.note(format_args!("{name}: {}", after.labelling.caveat()));
        }
        ensure!(
            before.hides_like(after),
            "A and B hide other values of {name}: their policies are `{}` and `{}`, so a difference would not be the \
             tools'. Run both with the same --policy and --types",
            before.scored_under.name,
            after.scored_under.name
        );
        // Subtypes move no count of a policy that goes by whole types.
        let [map_a, map_b] = [before, after].map(|own| match own.scored_under.goes_by_whole_types() {
            true => own.gold_map.without_subtypes(),
            false => own.gold_map.clone(),
        });
        let maps_alike = |(label, target)| map_b.get(label).is_none_or(|other| other == target);
        let shared = &before.annotated & &after.annotated;
        ensure!(
            map_a.iter().all(maps_alike) && &before.view & &shared == &after.view & &shared,
            "A and B score {name} on other types or with another map of its labels, so a difference \
             would not be the tools'. Run both with the same --types, --map and --labels"
        );
    }
    Ok(())
}

fn changes_between(a: &SideTrack, b: &SideTrack, allows_chance: bool) -> Vec<Change> {
    let scores = &a.run.scored.scores;
    let accounts = [a, b].map(|side| &side.run.scored.account);
    let varies =
        |entry: &String| accounts.iter().any(|own| own.entries.get(entry).is_some_and(EntryFacts::varies));
    // Only the baseline counts, or a change could loosen the gate that judges it.
    let rounds = |entry: &&String| accounts[0].entries.get(*entry).is_some_and(|own| own.rounds);
    let mut changes = Vec::new();
    for (dataset, before) in &scores.datasets {
        let after = b.run.scored.scores.datasets.get(dataset);
        let [sample_a, sample_b] =
            accounts.map(|own| own.datasets.get(dataset).map(|facts| &facts.sample_hash));
        let is_exact = |entry: &&String| !allows_chance && sample_a == sample_b && !varies(entry);
        let sides = DatasetSides {
            track: accounts[1].track.name(),
            dataset,
            before,
            after,
            headline: scores.scoring().ranking.map(|ranking| ranking.headline.name()),
            exact: before.entries.keys().filter(is_exact).map(String::as_str).collect(),
            rounding: before.entries.keys().filter(rounds).map(String::as_str).collect(),
        };
        let sheet =
            Sheet::new(accounts[0].protocol.min(accounts[1].protocol), scores.settings.task, &before.columns);
        let paired = Paired::of(a, b, dataset);
        changes.extend(sides.overall(&sheet, paired.as_ref()));
        let Some(measure) = scores.scoring().by_type.and_then(|id| sheet.get(id.name())) else { continue };
        match paired.and_then(|paired| paired.by_type(measure)) {
            Some(tests) => changes.extend(tests.iter().map(|test| sides.of_type(measure, test))),
            None => changes.extend(sides.by_type_unpaired(measure)),
        }
    }
    changes
}

/// One dataset's scores in A and in B.
struct DatasetSides<'a> {
    track: &'static str,
    dataset: &'a str,
    before: &'a DatasetScores,
    after: Option<&'a DatasetScores>,
    headline: Option<&'static str>,
    /// The entries whose misses need no test.
    exact: Vec<&'a str>,
    /// Those of which a few answers may differ by rounding.
    rounding: Vec<&'a str>,
}

fn point(value: Option<f64>) -> Estimate {
    Estimate { value, ..Estimate::default() }
}

impl DatasetSides<'_> {
    /// Completion, and the masking of what is kept, are listed only where they changed.
    fn overall(&self, sheet: &Sheet, paired: Option<&Paired>) -> Vec<Change> {
        let tests = paired.map_or(Vec::new(), |paired| paired.overall(sheet));
        let mut changes = Vec::new();
        for place in tested_measures(sheet) {
            let measure = &sheet.measures[place];
            for (entry, before) in &self.before.entries {
                let after = self
                    .after
                    .and_then(|after| after.entries.get(entry))
                    .map(|row| row.full.estimate(&measure.name));
                let test = tests.iter().find(|pair| pair.a == *entry && pair.metric == measure.name);
                let estimates = [before.full.estimate(&measure.name), after.unwrap_or_default()];
                let is_headline = self.headline == Some(&measure.name);
                let lost = paired.filter(|_| is_headline).and_then(|paired| paired.lost(entry, measure));
                let values =
                    || before.full.counts.get(&self.before.columns[*measure.inputs.get(1)?]).copied();
                let mut change = self
                    .change(entry, measure, estimates, test, is_headline.then(|| values().unwrap_or(0)))
                    .in_documents(&lost.unwrap_or_default());
                if after.is_none() {
                    change.verdict = Trend::Missing;
                } else if measure.name == MeasureId::CompletionRate.name() && self.fails_anew(&change) {
                    change.verdict = Trend::Worse;
                    change.doubt = None;
                }
                let has_moved = change.difference.value.is_some() && change.verdict != Trend::Same;
                if sheet.compared.contains(&place) || has_moved {
                    changes.push(change);
                }
            }
        }
        changes
    }

    /// Each failure has had a second try, so several more on the same documents are no matter of chance.
    fn fails_anew(&self, completion: &Change) -> bool {
        let lost = -completion.difference.value.unwrap_or(0.0);
        let documents = (lost * self.before.documents as f64).round() as u64;
        completion.paired && lost > 1.0 - FLAGGED_BELOW && documents >= SEVERAL
    }

    fn of_type(
        &self,
        measure: &Measure,
        TypeTest { entry, kind, values, missed, pair, lost }: &TypeTest,
    ) -> Change {
        let estimates = missed.map(|missed| point(Some(missed as f64 / *values as f64)));
        let mut change = self
            .change(entry, measure, estimates, Some(pair), Some(*values))
            .of_type(kind)
            .in_documents(lost);
        if pair.p.is_some() && change.is_worse_untested() && missed[1] < missed[0] + SEVERAL {
            change.doubt = Some(Doubt::WithinChance);
        }
        change
    }

    /// From the totals, which have no intervals. Only those that changed.
    fn by_type_unpaired(&self, measure: &Measure) -> Vec<Change> {
        let mut changes = Vec::new();
        for (entry, before) in &self.before.entries {
            let Some(after) = self.after.and_then(|after| after.entries.get(entry)) else { continue };
            for kind in self.before.types.get(&View::Full).into_iter().flatten() {
                let rate = |block: Option<&Block>| block?.value(&measure.name);
                let [a, b] = [before, after].map(|row| rate(row.by_type.get(kind)));
                if a.zip(b).is_some_and(|(a, b)| a != b) {
                    let values = before.by_type[kind].counts.get(&self.before.columns[measure.inputs[1]]);
                    let values = Some(values.copied().unwrap_or(0));
                    changes.push(self.change(entry, measure, [a, b].map(point), None, values).of_type(kind));
                }
            }
        }
        changes
    }

    /// `values` is how many there are, for a measure that counts the missed ones.
    fn change(
        &self,
        entry: &str,
        measure: &Measure,
        [a, b]: [Estimate; 2],
        test: Option<&Pair>,
        values: Option<u64>,
    ) -> Change {
        let difference = b.value.zip(a.value).map(|(b, a)| b - a);
        let is_rounding = values.zip(difference).is_some_and(|(values, difference)| {
            let moved = (difference.abs() * values as f64).round() as u64;
            let hides_none = b.value == Some(1.0);
            self.rounding.contains(&entry) && moved <= 1 + values / VALUES_FOR_A_ROUNDING && !hides_none
        });
        let exact = values.is_some() && self.exact.contains(&entry) && !is_rounding;
        let is_rounding = is_rounding && self.exact.contains(&entry);
        let is_real = match test {
            _ if exact || is_rounding => exact,
            Some(test) => test.p_holm.is_some_and(|p| p < ALPHA),
            // Without pairing, only intervals that do not meet show a change.
            None => is_wholly_below(a, b) || is_wholly_below(b, a),
        };
        let is_worse =
            |&difference: &f64| measure.names_a_winner() && (difference > 0.0) == measure.lower_is_better;
        let verdict = match difference {
            Some(0.0) => Trend::Same,
            Some(_) if is_real && !measure.names_a_winner() => Trend::Changed,
            Some(difference) if is_real && is_worse(&difference) => Trend::Worse,
            Some(_) if is_real => Trend::Better,
            _ => Trend::Undecided,
        };
        let doubt = |difference: f64| match test {
            _ if is_rounding => Doubt::WithinRounding,
            None => Doubt::Unpaired,
            Some(Pair { p: None, .. }) => Doubt::TooFewGroups,
            Some(_) if measure.is_rate && difference.abs() >= LARGE_CHANGE => Doubt::TooFewGroups,
            Some(_) => Doubt::WithinChance,
        };
        Change {
            track: self.track,
            dataset: self.dataset.into(),
            entry: entry.into(),
            metric: measure.name.clone(),
            kind: None,
            a,
            b,
            difference: Estimate {
                low: test.and_then(|test| test.low),
                high: test.and_then(|test| test.high),
                ..point(difference)
            },
            p_holm: test.and_then(|test| test.p_holm),
            paired: test.is_some(),
            exact,
            allows_rounding: (exact || is_rounding) && self.rounding.contains(&entry),
            documents: Vec::new(),
            verdict,
            doubt: difference.filter(is_worse).filter(|_| verdict == Trend::Undecided).map(doubt),
        }
    }
}

fn is_wholly_below(one: Estimate, other: Estimate) -> bool {
    one.high.zip(other.low).is_some_and(|(high, low)| high < low)
}
