//! The result in plain words, for every page and for the terminal. The protocol has decided every rank,
//! winner and pick, and this only words them. `answer` says what meets the policy, and this file how the entries compare.

pub mod answer;
pub mod changes;
pub mod gaps;
mod leader;
mod misses;
pub mod on_data;
#[cfg(test)]
mod tests;
pub mod trade_off;

use std::collections::BTreeMap;

use leakmeter_messages::wording::{and, list};
use leakmeter_protocol::contamination::Contamination;
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::ranking::why_unranked;
use leakmeter_protocol::scores::{Basis, DatasetScores, Tables, headline_pairs};
use leakmeter_protocol::tally::family;
use leakmeter_protocol::tasks::Task;

use crate::model::{Block, Section, percent, shown};
use crate::{Results, provenance};
use leader::Ranked;
use trade_off::TradeOff;

/// A longer list of languages is not spelt out.
const LONGEST_REASON: usize = 80;

pub fn of_dataset(results: Results, name: &str, data: &DatasetScores) -> Vec<String> {
    if let Some(verdict) = &data.verdict {
        let mut sentences = misses::sentences(results, name, data, verdict);
        sentences.extend(incomplete(data));
        return sentences;
    }
    let ranked = data.entries.iter().filter_map(|(name, row)| Ranked::new(name, row.rank, &row.full.metrics));
    let mut compared: Vec<_> =
        data.entries.iter().filter(|(_, row)| why_unranked(&row.standing).is_none()).collect();
    compared.sort_by_key(|(_, row)| row.rank.map(|rank| rank.place));
    let best_first: Vec<&str> = compared.iter().map(|(name, _)| name.as_str()).collect();
    let pairs = headline_pairs(&data.pairs);

    let mut sentences = leader::sentences(results, ranked.collect(), &pairs);
    if results.task() == Task::Rewrite {
        sentences.extend(TradeOff::of(results, data, None).iter().flat_map(TradeOff::sentences));
    }
    sentences.extend(gaps::sentences(&pairs, &best_first, &[]));
    sentences.extend(gaps::against_baseline(results, &pairs));
    sentences.extend(ceiling(data));
    sentences.extend(set_apart(data));
    sentences.extend(incomplete(data));
    sentences
}

/// Each dataset's verdict in full, and then that of each kind's averages.
pub fn section(results: Results) -> Section {
    let mut blocks = Vec::new();
    for (name, facts) in results.account.iter().flat_map(|account| &account.datasets) {
        let Some(data) = results.scores.datasets.get(name) else { continue };
        let documents = provenance::used(facts) + &provenance::coverage_clause(results, data);
        blocks.push(Block::of_dataset(
            name,
            [
                Block::Heading(format!("On {}", results.kind_of_text(name))),
                Block::List(of_dataset(results, name, data)),
                Block::Note(format!("{} Documents: {documents}.", provenance::origin(facts))),
            ],
        ));
    }
    for means in results.telling_means() {
        blocks.push(Block::of_dataset(
            "",
            [
                Block::Heading(format!("Over all {}", means.kind.title())),
                Block::List(of_means(results, means)),
            ],
        ));
    }
    Section::new("The verdict in full", blocks)
}

/// Of one kind's averages.
pub fn of_means(results: Results, means: &Tables) -> Vec<String> {
    let pairs = headline_pairs(means.pairwise.iter().map(|on| &on.pair));
    let is_over = |name: &str| means.own[name].is_over_budget(results.scores);
    let best_first = means.best_first(results.scores);

    let mut sentences = Vec::new();
    if let Some(row) = means.same_set.values().next() {
        let ranked =
            means.same_set.iter().filter_map(|(name, row)| Ranked::new(name, row.rank, &row.metrics));
        sentences.push(format!("Clean for all entries, in languages that all claim: {}.", basis(&row.basis)));
        sentences.extend(leader::sentences(results, ranked.collect(), &pairs));
    } else {
        sentences.push(
            "No dataset is clean for all entries in a language that all claim, so there is no common \
             ranking."
                .into(),
        );
    }
    let is_guarded = results.scores.scoring().ranking.is_some_and(|ranking| ranking.guard.is_some());
    let is_fit = |name: &str| means.own.get(name).is_some_and(|own| !own.is_over_budget(results.scores));
    let guarded = if is_guarded { gaps::guarded(&pairs, is_fit) } else { Vec::new() };
    let mut gaps = gaps::sentences(&pairs, &best_first, &guarded);
    if let Some(first) = gaps.first_mut() {
        first.insert_str(0, "Pair by pair, on what is clean for both: ");
    }
    sentences.extend(gaps);
    let over: Vec<&str> = best_first.into_iter().filter(|name| is_over(name)).collect();
    if is_guarded && !over.is_empty() {
        sentences.push(format!("Over the over-masking budget, and so not ranked: {}.", and(over)));
    } else if means.same_set.is_empty() && !over.is_empty() {
        sentences.push(format!("Over the over-masking budget, whatever the wins: {}.", and(over)));
    }
    sentences.extend(gaps::against_baseline(results, &pairs));
    sentences
}

/// The datasets and languages that an average rests on.
pub fn basis(basis: &Basis) -> String {
    list(basis.iter().map(|(name, languages)| match languages.len() {
        ..=5 => format!("{name} ({})", list(languages)),
        many => format!("{name} ({many} languages)"),
    }))
}

/// What an unchanged text leaks, where some records have nothing to protect.
fn ceiling(data: &DatasetScores) -> Option<String> {
    let share = data.entries.values().find_map(|row| row.full.value(MeasureId::WithItemsRate))?;
    (share < 1.0).then(|| {
        format!(
            "An unchanged text leaks fully, which is {}% here: the other records have nothing to \
             protect, and count as 0.",
            percent(share)
        )
    })
}

/// One sentence for each reason why entries are not compared.
fn set_apart(data: &DatasetScores) -> Vec<String> {
    // In the order of the contamination's name, then of the reason.
    let mut by_reason: BTreeMap<(&str, String), (Contamination, Vec<&str>)> = BTreeMap::new();
    for (name, row) in &data.entries {
        let standing = &row.standing;
        let Some(mut reason) = why_unranked(standing) else { continue };
        if reason.len() > LONGEST_REASON && standing.contamination_reason.is_none() {
            reason = "does not claim every language here".into();
        }
        let key = (standing.contamination.name(), reason);
        let (_, names) = by_reason.entry(key).or_insert((standing.contamination, Vec::new()));
        names.push(family(name, &standing.sweep));
    }
    let mut sentences = Vec::new();
    for ((_, reason), (contamination, mut names)) in by_reason {
        names.dedup();
        let treatment = match contamination {
            Contamination::Excluded => "Excluded",
            Contamination::Clean | Contamination::Unknown => "Shown apart and not compared",
        };
        let which = if names.len() > 1 { "each of which" } else { "which" };
        sentences.push(format!("{treatment}: {}, {which} {reason}.", and(names)));
    }
    sentences
}

fn incomplete(data: &DatasetScores) -> Option<String> {
    let measure = MeasureId::CompletionRate;
    let mut entries = Vec::new();
    for (name, row) in data.entries.iter().filter(|(_, row)| row.is_incomplete()) {
        entries.push(format!("{name} ({})", shown(measure.unit(), row.full.value(measure))));
    }
    (!entries.is_empty()).then(|| {
        format!("Below 99% completion, with each failed document counted against it: {}.", and(entries))
    })
}
