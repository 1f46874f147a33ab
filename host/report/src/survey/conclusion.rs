//! What meets the policy on each kind of text, and what the entries that come nearest are and cost.

use std::collections::BTreeSet;

use leakmeter_messages::wording::{and, joined, number_of};
use leakmeter_protocol::assessment::Meets;
use leakmeter_protocol::ledger::Look;
use leakmeter_protocol::measures::MeasureUnit::Percent;
use leakmeter_protocol::scores::headline_pairs;
use leakmeter_protocol::tally::Kind;
use leakmeter_runs::requirements::CHOICE;

use super::entries::by_type;
use crate::model::{Block, Section, percent, shown};
use crate::policy::{self, so_many};
use crate::verdict::answer::Answer;
use crate::verdict::on_data::{OnData, not_tested};
use crate::{costs, fitting};

const TERMS: &str = "A value is missed if any letter or digit stays readable. Records count if they hold a value. Over-masking \
                     is the share of ordinary text masked. Meeting the policy takes no blind spot, and the whole interval \
                     within the limit. A control is a rule without skill.";

pub(super) fn section(answer: Answer) -> Section {
    let under = &answer.assessment.policy;
    let untested = not_tested(under, &answer.assessment.verdict.not_tested, "no dataset's gold marks any");
    let opening = [answer.opening()].into_iter().chain(fitting::summary(answer)).chain(untested);
    let of_named = joined(combinations(answer).into_iter().chain(cost(answer)), " ");
    let blocks = [
        Block::Answer(opening.collect()),
        Block::Text("The advised or nearest entries, with 95% intervals:".into()),
        Block::List(answer.datasets().iter().map(on_dataset).collect()),
    ];
    let of_named = (!of_named.is_empty()).then_some(Block::Text(of_named));
    let terms = format!("{} {TERMS}", policy::described_for(under, answer.has_own_text(&answer.datasets())));
    Section::new("Conclusion", blocks.into_iter().chain(of_named).chain([Block::Note(terms)]))
}

fn on_dataset(on: &OnData) -> String {
    let Some((name, own)) = on.named() else { return on.in_brief() };
    let bounds = own.miss_rate().low.zip(own.miss_rate().high);
    let figures = format!(
        "On {}, {name} misses {}%{}, in {} records, and over-masks {}.",
        on.kind_of_text(),
        percent(own.counts.rate()),
        bounds.map_or(String::new(), |(low, high)| format!(" ({}–{})", percent(low), percent(high))),
        so_many(own.evidence.records),
        shown(Percent, own.overmask_rate)
    );
    let outcome = match own.meets {
        Meets::Yes => Some("It meets the policy.".into()),
        Meets::Undecided if !on.assessed.is_planted => Some("It is undecided.".into()),
        _ => None,
    };
    let unbeaten =
        on.assessed.verdict.unbeaten_controls.iter().filter_map(|name| on.assessed.controls.get(name));
    let control = unbeaten.min_by_key(|own| own.counts.missed);
    let control = control.map(|own| format!("A control misses {}%.", percent(own.counts.rate())));
    joined(
        [figures]
            .into_iter()
            .chain(outcome)
            .chain(weaker_on_names(on, name))
            .chain(close_gaps(on, name))
            .chain(control),
        " ",
    )
}

/// A lead that is won on other types must not hide that a ranked rival keeps the limit on names, and it does not.
fn weaker_on_names(on: &OnData, name: &str) -> Option<String> {
    let of_names = |entry: &str| by_type(on, entry).get("PERSON").map(|own| own.rate());
    let ranked = on.assessed.entries.iter().filter(|(_, own)| own.place.is_some());
    let rivals = ranked.filter_map(|(rival, _)| Some((rival, of_names(rival)?)));
    let (rival, least) = rivals.min_by(|one, other| one.1.total_cmp(&other.1))?;
    let own = of_names(name)?;
    (least <= on.policy.limit() && own > on.policy.limit())
        .then(|| format!("Of names it misses {}%, against {rival}'s {}%.", percent(own), percent(least)))
}

fn close_gaps(on: &OnData, name: &str) -> Option<String> {
    let mut close = headline_pairs(&on.data.pairs);
    close.retain(|pair| pair.winner.is_none() && pair.withheld.is_none());
    let ranked = on.assessed.entries.iter().filter(|(_, own)| own.place.is_some()).map(|(rival, _)| rival);
    match Vec::from_iter(ranked.filter(|rival| close.iter().any(|pair| pair.is_between(name, rival))))[..] {
        [] => None,
        [only] => Some(format!("Its gap to {only} may be chance.")),
        ref several => Some(format!("Its gap to {} may be chance.", number_of(several.len(), "other"))),
    }
}

fn named(answer: Answer<'_>) -> BTreeSet<&String> {
    answer.scored().iter().filter_map(OnData::named).map(|(name, _)| name).collect()
}

/// Those whose names do not say what they hold.
fn combinations(answer: Answer) -> Vec<String> {
    let described = |name: &String| {
        let account = answer.results.account?;
        let facts = account.entries.get(name)?;
        let is_its_choice = |look: &Look| look.entry == CHOICE && look.fingerprint == facts.fingerprint;
        let origin = if account.looks.iter().any(is_its_choice) {
            ", with settings and steps chosen on dev documents"
        } else {
            ""
        };
        let prefix = format!("{name}.");
        let members = facts.combined.as_ref()?.members.iter().map(|own| own.name.trim_start_matches(&prefix));
        (!name.contains('+')).then(|| format!("{name} joins {}{origin}.", and(members)))
    };
    named(answer).into_iter().filter_map(described).collect()
}

/// On one dataset, so that the figures can be compared: the real one with the most values.
fn cost(answer: Answer) -> Option<String> {
    let size = |on: &OnData| (!on.assessed.is_planted, on.data.kind == Kind::Real, on.assessed.values);
    let on = answer.scored().into_iter().max_by_key(size)?;
    let hours = |name: &String| {
        let cost = on.cost_of(name).filter(|own| own.cpu_hours.is_some())?;
        Some(format!("{name} {}", costs::hours(Some(cost)).text))
    };
    let each = and(named(answer).into_iter().filter_map(hours));
    (!each.is_empty()).then(|| format!("CPU hours per million documents of {}: {each}.", on.name))
}
