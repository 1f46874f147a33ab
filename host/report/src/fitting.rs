//! What fitting a combination to a dataset gains there. Fitted entries have no rank on a benchmark, so this stands beside the ranks.

use leakmeter_messages::wording::and;
use leakmeter_protocol::assessment::{Assessed, Meets};
use leakmeter_protocol::measures::MeasureUnit::Percent;

use crate::Results;
use crate::model::{Cell, Section, percent, table};
use crate::verdict::answer::Answer;
use crate::verdict::on_data::OnData;

const CAPTION: &str = "Fitted on dev, scored on test";

/// The datasets to which the entry was fitted, if that keeps it from a rank on all.
pub(crate) fn fitted_on<'a>(results: Results<'a>, entry: &str) -> Vec<&'a String> {
    let combined = results.account.and_then(|account| account.entries.get(entry)?.combined.as_ref());
    let is_left_out = results
        .scores
        .datasets
        .values()
        .all(|data| data.entries.get(entry).is_none_or(|row| row.is_excluded()));
    combined
        .filter(|_| is_left_out)
        .into_iter()
        .flat_map(|own| own.fitted_samples())
        .map(|(name, _)| name)
        .collect()
}

/// Each fitted entry, on each dataset that it was fitted to.
fn fitted(answer: Answer<'_>) -> Vec<(OnData<'_>, &String, &Assessed)> {
    let mut all = Vec::new();
    for on in answer.scored() {
        let is_fitted_here = |name: &str| fitted_on(answer.results, name).iter().any(|own| *own == on.name);
        let entries = on.assessed.entries.iter().filter(|(name, _)| is_fitted_here(name));
        all.extend(entries.map(|(name, own)| (on, name, own)));
    }
    all
}

/// It would meet the policy there, if it had a rank.
fn keeps_the_limits(on: &OnData, own: &Assessed) -> bool {
    let is_within_budget = |rate: Option<f64>| rate <= Some(on.policy.max_overmask);
    own.limits.iter().all(|check| check.meets == Meets::Yes)
        && own.blind_spots.is_empty()
        && own.rare_and_missed.is_empty()
        && is_within_budget(own.overmask_rate)
        && is_within_budget(own.kept_mask_rate)
}

/// A sentence for the conclusion. Planted values are left out, since they estimate nothing.
pub(crate) fn summary(answer: Answer) -> Option<String> {
    let mut fitted = fitted(answer);
    fitted.retain(|(on, ..)| !on.assessed.is_planted);
    let rates = || fitted.iter().map(|(.., own)| own.counts.rate());
    let [least, most] = [rates().reduce(f64::min)?, rates().reduce(f64::max)?].map(percent);
    let range = if least == most { least } else { format!("{least}% to {most}") };
    let keeping = fitted.iter().filter(|(on, _, own)| keeps_the_limits(on, own));
    let keeping = match and(keeping.map(|(on, ..)| on.name)) {
        none if none.is_empty() => "nowhere".into(),
        some if fitted.iter().all(|(on, _, own)| keeps_the_limits(on, own)) => format!("on {some}"),
        some => format!("only on {some}"),
    };
    Some(format!(
        "Combinations fitted to one dataset have no rank. On that dataset they miss {range}%, and are shown to keep the limits {keeping}."
    ))
}

pub(crate) fn section(answer: Answer) -> Section {
    let row = |(on, name, own): (OnData, &String, &Assessed)| {
        let title = if name.ends_with(on.name) { name.clone() } else { format!("{name} on {}", on.name) };
        vec![
            title.into(),
            Cell::estimate(Percent, own.miss_rate()),
            Cell::measure(Percent, own.overmask_rate),
            Cell::measure(Percent, on.named().map(|(_, own)| own.counts.rate())),
        ]
    };
    let head = ["entry", "missed", "over-masking", "nearest ranked"];
    Section::new("What fitting gains", [table(CAPTION, head, fitted(answer).into_iter().map(row))])
}
