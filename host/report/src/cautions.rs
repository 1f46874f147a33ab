//! What a reader must know of a run, beside its figures.

use std::collections::BTreeSet;

use leakmeter_data::formats::{Repairs, counted};
use leakmeter_messages::wording::{and, count};
use leakmeter_protocol::Protocol;
use leakmeter_protocol::tally::family;
use leakmeter_protocol::tasks::Task;
use leakmeter_runs::Combined;
use leakmeter_runs::account::{Account, Erasure};

use crate::judges;

/// What reading a file repaired or dropped, if anything.
pub fn repairs_sentence(name: &str, repairs: &Repairs) -> Option<String> {
    let each = Vec::from_iter(repairs.iter().map(|(what, count)| format!("{}.", counted(*count, what))));
    (!each.is_empty()).then(|| format!("As {name} was read: {}", each.join(" Also, ")))
}

pub fn left_out(account: &Account) -> Vec<String> {
    account.not_run.iter().map(|(name, why)| format!("{name} is left out: it {why}.")).collect()
}

pub fn cautions(account: &Account) -> Vec<String> {
    let mut cautions = Vec::new();
    for why in &account.exploratory {
        cautions.push(format!("This run is exploratory, and cannot be published as a comparison: {why}."));
    }
    let protocol = account.protocol;
    if !protocol.counts_as_today() && account.settings.task == Task::Detect {
        cautions
            .push(format!("The counting of protocol {protocol} is outdated, and can rank tools wrongly."));
    }
    if !protocol.is_current() {
        cautions.push(format!(
            "These scores are under protocol {protocol}. Run the study again for those of protocol {}; stored \
             answers are reused.",
            Protocol::CURRENT
        ));
    }
    if let Some(earlier) = account.recounted_from {
        cautions.push(format!(
            "Its documents, label maps and settings are those of a run under protocol {earlier}. The answers \
             were counted again under protocol {protocol}."
        ));
    }
    cautions
        .extend(account.datasets.iter().filter_map(|(name, facts)| repairs_sentence(name, &facts.repairs)));
    cautions.extend(left_out(account));
    for (name, facts) in account.entries_and_members() {
        let is_all_reused = facts.reused.as_ref().is_some_and(|reused| reused.answers == reused.of);
        if let Some(service) = facts.service.as_ref().filter(|_| !is_all_reused) {
            cautions.push(format!("{name} sent text to {service}, through the host's relay."));
        }
        // An entry that is left out of every rank for its fitting has that said beside its scores.
        let is_ranked_somewhere =
            |own: &&Combined| own.excluded_on.len() < account.datasets.len() || account.entries.len() == 1;
        for (dataset, sample) in
            facts.combined.iter().filter(is_ranked_somewhere).flat_map(|combined| &combined.fitted)
        {
            let documents = count(sample.documents);
            cautions.push(format!(
                "The patterns of {name} are fitted to {documents} dev documents of {dataset}."
            ));
        }
        if facts.combined.as_ref().is_some_and(|combined| combined.follows_opened_misses) {
            cautions.push(format!(
                "{name} was chosen after the misses on these documents had been opened, so it is at best undecided here."
            ));
        }
        if let Some(traffic) = &facts.traffic {
            cautions.push(format!("{name} made {traffic}.{}", judges::left_out(&traffic.left_out)));
        }
        if let Some(reused) = &facts.reused {
            let source = facts.service.as_deref().unwrap_or("its server");
            cautions.push(format!("{name} did not ask {source} for {reused}."));
        }
    }
    let rounding = account.entries.iter().filter(|(_, facts)| facts.rounds);
    let (tools, combinations): (Vec<_>, Vec<_>) = rounding.partition(|(_, facts)| facts.combined.is_none());
    for (name, _) in if tools.is_empty() { combinations } else { tools } {
        cautions.push(format!(
            "{name} rounds: its answers may differ a little with their batch. The stored ones are scored."
        ));
    }
    for Erasure { date, dataset, documents, looks } in &account.erasures {
        let source = dataset.as_ref().map_or(String::new(), |name| format!(" of {name}"));
        cautions.push(format!(
            "On {date}, {} test documents{source} were erased from the ledger, with their part in {} looks. \
             An entry may have seen these documents before, and been changed since, without a record.",
            count(documents),
            count(looks)
        ));
    }
    let with_noise = BTreeSet::from_iter(
        account
            .entries
            .iter()
            .filter(|(_, facts)| facts.kind.has_a_vocabulary())
            .map(|(name, facts)| family(name, &facts.sweep)),
    );
    if !with_noise.is_empty() {
        cautions.push(format!(
            "The curves of {} stop short of the unchanged text. Even without noise, such a mechanism writes only words \
             of its vocabulary: it drops capitals and punctuation, and replaces most names and numbers.",
            and(with_noise)
        ));
    }
    for (name, facts) in account.datasets.iter().filter(|_| account.judging.is_some()) {
        cautions.extend(facts.known_facts.as_ref().map(|known| {
            format!(
                "{} records of {name} list {} known facts, which are protected items. The literal judge sees only those \
                 that a text states in so many words.",
                count(known.records),
                count(known.facts)
            )
        }));
    }
    if let Some(judging) = &account.judging {
        cautions.extend(judges::described(&judging.judges));
        cautions.push(judges::NO_CERTIFICATE.into());
    }
    cautions
}
