//! Puts the rows of several bundles into one tally for each dataset.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use leakmeter_files as files;
use leakmeter_protocol::Protocol;
use leakmeter_protocol::combination::FITTED;
use leakmeter_protocol::contamination::Contamination;
use leakmeter_protocol::tally::{Row, Tally};
use leakmeter_protocol::tracks::Track;
use leakmeter_protocol::views::View;
use leakmeter_runs::account::EntryFacts;
use leakmeter_runs::{ChrfScores, Combined, ScoredRun};

use super::board::{Board, RowSource, Submission};
use super::source::Source;
use crate::folder::CountedRun;

/// One bundle's results for one entry.
struct Entered<'a> {
    source: RowSource,
    facts: &'a EntryFacts,
    /// One for each dataset, with the documents in the table's order.
    rows: Vec<Row>,
    /// Of all that its rows say.
    digest: String,
}

pub(super) fn board(sources: &[Source], track: Track) -> Result<Board> {
    let runs = Vec::from_iter(sources.iter().filter_map(|source| Some((source, source.on(track)?))));
    // The table is under the latest protocol among them, and its gold and controls are those of such a bundle.
    let protocol_of = |(_, run): &&(&Source, &CountedRun)| run.scored.account.protocol;
    let &(first_source, first) =
        runs.iter().rev().max_by_key(protocol_of).context("no bundle has this track")?;
    let protocol = first.scored.account.protocol;
    let earliest = runs.iter().map(|run| protocol_of(&run)).min().unwrap_or(protocol);
    let mut tallies: Vec<Tally> = first.tallies.iter().map(without_entries).collect();
    let mut entered: Vec<Entered> = Vec::new();
    for &(source, run) in &runs {
        let aligned = run.tallies.iter().zip(&tallies).map(|(own, table)| aligned(own, table, earliest));
        let aligned: Vec<Tally> = aligned.collect::<Result<_>>().with_context(|| {
            format!("{} cannot join {}", source.folder.display(), first_source.folder.display())
        })?;
        let comparable = Vec::from_iter(aligned.iter().map(|tally| tally.clone().with_columns_of(earliest)));
        let widened = Vec::from_iter(aligned.into_iter().map(|tally| tally.with_columns_of(protocol)));
        for (name, facts) in &run.scored.account.entries {
            let rows = Vec::from_iter(widened.iter().map(|tally| tally.entries[name].clone()));
            let counts =
                comparable.iter().map(|tally| (&tally.entries[name].standing, &tally.entries[name].views));
            let source = RowSource {
                entry: name.into(),
                first: source.submission(run)?,
                reruns: Vec::new(),
                self_reported: true,
            };
            enter(
                &mut entered,
                Entered { source, facts, rows, digest: files::digest(&Vec::from_iter(counts)) },
            );
        }
    }

    let mut account = first.scored.account.clone();
    // What only describes the first bundle's run would be false of the others.
    account.entries.clear();
    account.not_run.clear();
    account.costs.clear();
    account.baseline = None;
    account.recommendation = None;
    account.looks = runs.iter().flat_map(|(_, run)| run.scored.account.looks.clone()).collect();
    account.erasures = runs.iter().flat_map(|(_, run)| run.scored.account.erasures.clone()).collect();
    let mut row_sources = BTreeMap::new();
    for (name, Entered { source, facts, rows, .. }) in names(&entered).into_iter().zip(entered) {
        for (tally, mut row) in tallies.iter_mut().zip(rows) {
            if facts.combined.as_ref().is_some_and(Combined::is_fitted) {
                row.standing.contamination = Contamination::Excluded;
                row.standing.contamination_reason = Some(FITTED.into());
            }
            tally.entries.insert(name.clone(), row);
        }
        account.entries.insert(name.clone(), facts.clone());
        row_sources.insert(name, source);
    }
    let every_track = sources.iter().flat_map(|source| &source.tracks);
    for name in every_track.flat_map(|run| run.scored.account.entries.keys()) {
        if !row_sources.values().any(|source| source.entry == *name) {
            account.not_run.insert(name.clone(), format!("was not published on the {} track", track.name()));
        }
    }
    for (name, why) in runs.iter().flat_map(|(_, run)| &run.scored.account.not_run) {
        if !row_sources.values().any(|source| source.entry == *name) {
            account.not_run.insert(name.clone(), why.clone());
        }
    }
    let is_new = |source: &RowSource| source.first.sha256 != sources[0].hash;
    let newcomers =
        row_sources.iter().filter(|(_, source)| is_new(source)).map(|(name, _)| name.clone()).collect();
    let scores = account.protocol.summarise(&tallies, &account.settings);
    let run = ScoredRun { account, scores, chrf: ChrfScores::new(), attacks: Vec::new() };
    Ok(Board { run, sources: row_sources, newcomers })
}

/// The shared view depends on which entries ran together, and counts by document cannot give it again.
fn without_entries(tally: &Tally) -> Tally {
    let mut tally = Tally { entries: BTreeMap::new(), ..tally.clone() };
    tally.types.remove(&View::Shared);
    for control in tally.controls.values_mut() {
        control.views.remove(&View::Shared);
    }
    tally
}

/// The tally with its documents in the order of the table's. Every bundle has the counts of the `earliest` protocol.
fn aligned(own: &Tally, table: &Tally, earliest: Protocol) -> Result<Tally> {
    let name = &own.name;
    let places: BTreeMap<_, usize> = own.units.iter().map(|unit| &unit.id).zip(0..).collect();
    let order: Option<Vec<usize>> = table.units.iter().map(|unit| places.get(&unit.id).copied()).collect();
    let order = order.filter(|order| order.len() == own.units.len() && places.len() == order.len());
    let order =
        order.with_context(|| format!("its documents of {name} have other ids. Run it on the same file"))?;
    let is_alike = |(&at, unit): (&usize, _)| files::digest(&own.units[at]) == files::digest(unit);
    ensure!(
        order.iter().zip(&table.units).all(is_alike),
        "its documents of {name} are in other groups or languages. Run it on the same file"
    );

    let width = own.columns.len();
    let mut tally = own.clone();
    let mut new_places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &at)| new_places[at] = place);
    let values = tally.values.as_mut().map_or(Vec::new(), |gold| gold.reorder(&new_places));
    for row in tally.entries.values_mut().chain(tally.controls.values_mut()) {
        row.details.outcomes =
            values.iter().filter_map(|&at| row.details.outcomes.get(at).copied()).collect();
        row.views.remove(&View::Shared);
        for counts in row.views.values_mut() {
            *counts = order.iter().flat_map(|at| &counts[at * width..][..width]).copied().collect();
        }
    }
    // The controls are made from gold alone, so they tell whether each id has the same gold.
    let of_gold = |tally: &Tally| {
        let controls = without_entries(tally).with_columns_of(earliest).controls;
        files::digest(&Vec::from_iter(controls.values().map(|row| &row.views)))
    };
    let has_same_values = tally.values.as_ref().zip(table.values.as_ref()).is_none_or(|(own, other)| {
        (&own.classes, &own.records, &own.class_of) == (&other.classes, &other.records, &other.class_of)
    });
    ensure!(
        has_same_values && of_gold(&tally) == of_gold(table),
        "its gold of {name} is not the same, document by document"
    );
    Ok(tally)
}

/// The same results under the same name are one row. From another named publisher, they are a rerun.
fn enter<'a>(entered: &mut Vec<Entered<'a>>, new: Entered<'a>) {
    match entered
        .iter_mut()
        .find(|earlier| earlier.source.entry == new.source.entry && earlier.digest == new.digest)
    {
        Some(Entered { source, rows, .. }) => {
            if rows.iter().all(|row| row.details.outcomes.is_empty()) {
                *rows = new.rows;
            }
            let by = new.source.first;
            let is_another =
                |other: &Submission| other.publisher.is_some() && other.publisher != by.publisher;
            if by.publisher.is_some() && is_another(&source.first) && source.reruns.iter().all(is_another) {
                source.reruns.push(by);
                source.self_reported = false;
            }
        }
        None => entered.push(new),
    }
}

/// Other results under one name never replace each other: the later row says whose it is.
fn names(entered: &[Entered]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for Entered { source: RowSource { entry, first, .. }, .. } in entered {
        let whose = first.publisher.as_ref().unwrap_or(&first.bundle);
        let numbered = (2..).map(|number| format!("{entry} ({whose}, {number})"));
        let mut candidates = [entry.clone(), format!("{entry} ({whose})")].into_iter().chain(numbered);
        names.extend(candidates.find(|name| !names.contains(name)));
    }
    names
}
