//! What the entries and the datasets leave unshown. TABLES.md has the rest.

use leakmeter_data::Origin;
use leakmeter_messages::wording::{and, count};

use super::entries::unfitted;
use crate::probe;
use crate::verdict::answer::Answer;
use crate::verdict::on_data::{OnData, few};

pub(crate) fn limits(answer: Answer) -> Vec<String> {
    let of_entries = [Some(others(answer)), unclaimed_languages(answer), failures(answer)];
    of_entries.into_iter().flatten().chain(of_datasets(answer)).collect()
}

fn others(answer: Answer) -> String {
    let entries = answer.results.account.map(|account| account.entries_and_members());
    let has_service = entries.iter().flatten().any(|(_, facts)| facts.service.is_some());
    let services = if has_service { "" } else { "No cloud service took part. " };
    format!("{services}Other tools may do better, and your text may rank these otherwise.")
}

fn unclaimed_languages(answer: Answer) -> Option<String> {
    let (entries, datasets) = (unfitted(answer), answer.scored());
    let is_unclaimed = |on: &OnData, name: &str| {
        on.data.entries.get(name).is_some_and(|row| !row.standing.unclaimed_languages.is_empty())
    };
    let so_many = entries.iter().filter(|name| datasets.iter().any(|on| is_unclaimed(on, name))).count();
    let of_named = datasets.iter().filter(|on| on.named().is_some_and(|(name, _)| is_unclaimed(on, name)));
    let of_named = match and(of_named.map(|on| on.name)) {
        none if none.is_empty() => none,
        some => format!(", including the nearest on {some}"),
    };
    (so_many > 0).then(|| {
        format!(
            "Of {} entries, {so_many} are scored on languages they do not claim{of_named}.",
            entries.len()
        )
    })
}

fn failures(answer: Answer) -> Option<String> {
    let datasets = answer.scored();
    let of_entry = |name: &String| {
        let on_one = |on: &OnData| {
            let row = on.data.entries.get(name).filter(|row| row.is_incomplete())?;
            Some(format!("{} ({})", on.name, count(row.failures.values().sum::<u64>())))
        };
        let places = and(datasets.iter().filter_map(on_one));
        (!places.is_empty()).then(|| format!("{name} on {places}"))
    };
    let each = Vec::from_iter(unfitted(answer).into_iter().filter_map(of_entry));
    (!each.is_empty()).then(|| format!("Failed documents count as missed: {}.", few(each)))
}

fn of_datasets(answer: Answer) -> Vec<String> {
    let datasets = answer.results.account.into_iter().flat_map(|account| &account.datasets);
    let generated =
        and(datasets.clone().filter(|(_, facts)| facts.origin == Origin::Generated).map(|(name, _)| name));
    let mut limits = Vec::new();
    if !generated.is_empty() {
        limits.push(format!(
            "{generated}: Model-written templates, with example domains, which some tools skip."
        ));
    }
    limits.extend(datasets.clone().any(|(_, facts)| facts.planted).then(|| probe::CAVEAT.into()));
    for (name, facts) in datasets {
        let of_labelling = (!facts.labelling.is_empty()).then(|| facts.labelling.caveat());
        limits.extend(
            facts.caveat.iter().cloned().chain(of_labelling).map(|caveat| format!("{name}: {caveat}")),
        );
    }
    limits
}
