//! What fitting a combination to a dataset gains there. Fitted entries have no rank on a benchmark, so this stands beside the ranks.

use leakmeter_protocol::assessment::Assessed;
use leakmeter_protocol::measures::MeasureUnit::Percent;

use crate::Results;
use crate::model::{Cell, Section, table};
use crate::verdict::answer::Answer;
use crate::verdict::on_data::OnData;

const CAPTION: &str = "Each combination was fitted to the dev part of one dataset, and is scored on its test part. It has no \
                       rank, and says nothing of other text";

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

pub(crate) fn section(answer: Answer) -> Section {
    let rows_of = |on: OnData| {
        let is_fitted_here = |name: &str| fitted_on(answer.results, name).iter().any(|own| *own == on.name);
        let row = |(name, own): (&String, &Assessed)| {
            let unfitted = on.named().map(|(_, own)| own.counts.rate());
            let [missed, masked] =
                [Cell::estimate(Percent, own.miss_rate()), Cell::measure(Percent, own.overmask_rate)];
            vec![on.name.into(), name.into(), Cell::measure(Percent, unfitted), missed, masked]
        };
        Vec::from_iter(on.assessed.entries.iter().filter(|(name, _)| is_fitted_here(name)).map(row))
    };
    let head = ["dataset", "fitted entry", "nearest ranked entry", "missed", "over-masking"];
    Section::new("What fitting gains", [table(CAPTION, head, answer.scored().into_iter().flat_map(rows_of))])
}
