//! Each entry's misses on each kind of text, and its blind spots.

use std::collections::BTreeMap;

use leakmeter_messages::wording::list;
use leakmeter_protocol::assessment::Assessed;
use leakmeter_protocol::labels::TYPES;
use leakmeter_protocol::missed::Missed;
use leakmeter_protocol::policy::{BLIND_ABOVE, VALUES_OF_A_BLIND_SPOT};
use leakmeter_protocol::verdict::is_undeclared;

use crate::model::{Block, Cell, RowRole, Section, percent, table};
use crate::verdict::answer::Answer;
use crate::verdict::on_data::OnData;
use crate::{fitting, policy, tables};

const KEY: &str =
    "Bold is named above. † has no rank there, mostly for over-masking. ‡ may have seen that data.";

pub(super) fn section(answer: Answer) -> Section {
    Section::new("What each entry misses", [misses(answer), Block::Note(KEY.into()), blind_spots(answer)])
}

/// By their mean, without the fitted ones. The protocol's own order would put a tool that masks too much of one
/// dataset below those that mask nothing.
pub(super) fn unfitted(answer: Answer<'_>) -> Vec<&String> {
    let mut entries = Vec::from_iter(&answer.assessment.verdict.order);
    entries.retain(|own| fitting::fitted_on(answer.results, &own.entry).is_empty());
    entries.sort_by(|one, other| one.mean_miss_rate.total_cmp(&other.mean_miss_rate));
    entries.into_iter().map(|own| &own.entry).collect()
}

/// That of the tool, or of the model where a shared library only runs it.
fn with_version(answer: Answer, name: &String) -> String {
    let version = answer.results.account.and_then(|account| {
        let facts = account.entries.get(name)?;
        let stated = facts.startup.as_ref().map(|own| own.tool_version.clone());
        let stated = stated.filter(|own| !own.is_empty() && facts.kind.library().is_none());
        stated.or(facts.model.revision.as_ref().map(|own| format!("{own:.7}")))
    });
    format!("{name} {}", version.unwrap_or_default()).trim_end().into()
}

fn misses(answer: Answer) -> Block {
    let datasets = answer.scored();
    let cell = |on: &OnData, name: &String, own: Option<&Assessed>| {
        let Some(own) = own else { return Cell::default() };
        let may_have_seen =
            on.data.entries.get(name).is_some_and(|row| row.is_excluded() || is_undeclared(&row.standing));
        let marks = [(own.unranked.is_some(), "†"), (may_have_seen, "‡")]
            .map(|(holds, mark)| if holds { mark } else { "" });
        let is_named = on.assessed.verdict.named() == Some(name);
        let role = if is_named { RowRole::Leading } else { RowRole::Plain };
        Cell { role, ..Cell::from(percent(own.counts.rate()) + &marks.concat()) }
    };
    let row = |title: Cell, name: &String| {
        let of =
            |on: &OnData| cell(on, name, on.assessed.entries.get(name).or(on.assessed.controls.get(name)));
        Vec::from_iter([title].into_iter().chain(datasets.iter().map(of)))
    };
    let controls = datasets.iter().take(1).flat_map(|on| on.assessed.controls.keys());
    table(
        format!("Per cent of {} missed, ordered by the mean", policy::its_values(&answer.assessment.policy)),
        ["entry"].into_iter().chain(datasets.iter().map(|on| on.name)),
        unfitted(answer)
            .into_iter()
            .map(|name| row(with_version(answer, name).into(), name))
            .chain(controls.map(|name| row(tables::control(name), name))),
    )
}

/// An entry's misses of each type and subtype that the policy hides.
pub(super) fn by_type(on: &OnData, name: &str) -> BTreeMap<String, Missed> {
    let sizes = Vec::from_iter(on.data.gold.iter().map(|own| own.values));
    let counts = on.data.entries.get(name).and_then(|row| row.counts_by_class(&sizes, on.policy));
    let mut sums = BTreeMap::<String, Missed>::new();
    for (class, own) in on.data.gold.iter().map(|own| &own.class).zip(counts.unwrap_or_default()) {
        if class.is_value() && on.policy.hides(class) && TYPES.contains(&class.kind.as_str()) {
            let sum = sums.entry(class.narrowest_type()).or_default();
            *sum = sum.plus(own);
        }
    }
    sums
}

/// For each type that a dataset tests: on how many the entry misses over half of it, of how many that test it.
fn blindness(datasets: &[OnData], name: &str) -> BTreeMap<String, Missed> {
    let mut all = BTreeMap::<String, Missed>::new();
    for on in datasets.iter().filter(|on| !on.assessed.is_planted) {
        for (kind, own) in
            by_type(on, name).into_iter().filter(|(_, own)| own.values >= VALUES_OF_A_BLIND_SPOT)
        {
            let sum = all.entry(kind).or_default();
            *sum = sum.plus(Missed { missed: (own.rate() > BLIND_ABOVE).into(), values: 1 });
        }
    }
    all
}

fn blind_spots(answer: Answer) -> Block {
    let datasets = answer.scored();
    let of_entry = |name: &String| {
        let (blind, seen): (Vec<_>, Vec<_>) =
            blindness(&datasets, name).into_iter().partition(|(_, own)| own.rate() >= BLIND_ABOVE);
        let words = |types: &[(String, Missed)]| list(types.iter().map(|(kind, _)| kind));
        match (blind.len(), seen.len()) {
            (0, _) => format!("{name}: none"),
            (_, 0) => format!("{name}: all"),
            (some, others) if some > others + 2 => format!("{name}: all but {}", words(&seen)),
            _ => format!("{name}: {}", words(&blind)),
        }
    };
    let key = "Blind spots: over half of a type is missed, on at least half of the datasets that test it. NUMBER alone means \
               ID numbers.";
    Block::row([Block::Text(key.into()), Block::List(unfitted(answer).into_iter().map(of_entry).collect())])
}
