//! From each dataset's advice to one answer for all of them.

use std::collections::BTreeMap;

use super::advice::yields;
use super::forms::{AssessedData, Mean, Meets, OverallAdvice};
use crate::sums::mean;

pub(super) fn advise(datasets: &BTreeMap<String, AssessedData>) -> OverallAdvice {
    let scored = Vec::from_iter(datasets.iter().filter(|(_, data)| data.values > 0));
    let Some((_, first)) = scored.first() else { return OverallAdvice::default() };
    let mut order = Vec::from_iter(first.entries.keys().filter_map(|entry| mean_of(entry, &scored)));
    order.sort_by_key(|own| (!own.is_ranked_on_all, own.mean_miss_rate.to_bits()));
    let mut not_tested = first.verdict.not_tested.clone();
    not_tested.retain(|word| scored.iter().all(|(_, data)| data.verdict.not_tested.contains(word)));
    if scored.len() == 1 {
        let (advised, nearest) = (first.verdict.advised.clone(), first.verdict.nearest.clone());
        return OverallAdvice { advised, nearest, not_tested, order };
    }

    // Planted values can only speak against an entry.
    let meets_on_each = |entry: &&String| {
        let least = |data: &AssessedData| if data.is_planted { Meets::Undecided } else { Meets::Yes };
        scored.iter().all(|(_, data)| data.entries[*entry].meets >= least(data))
            && scored.iter().any(|(_, data)| !data.is_planted)
    };
    let meeting = Vec::from_iter(order.iter().map(|own| &own.entry).filter(meets_on_each));
    // A rival that meets the policy on only some of the datasets is no choice for all of them.
    let gives_way = |entry: &&String| {
        scored.iter().filter(|(_, data)| !data.is_planted).any(|(_, data)| {
            let rivals = data.entries.iter().filter(|(name, own)| {
                own.place.is_some() && (own.meets != Meets::Yes || meeting.contains(name))
            });
            { rivals }.any(|rival| yields(&data.entries[*entry], rival))
        })
    };
    let advised = meeting.iter().copied().find(|entry| !gives_way(entry)).cloned();
    OverallAdvice { advised, nearest: None, not_tested, order }
}

fn mean_of(entry: &String, datasets: &[(&String, &AssessedData)]) -> Option<Mean> {
    let rows: Vec<_> =
        datasets.iter().map(|&(name, data)| Some((name, data.entries.get(entry)?))).collect::<Option<_>>()?;
    let (worst_on, worst) = rows.iter().max_by_key(|(_, own)| own.counts.rate().to_bits())?;
    Some(Mean {
        entry: entry.clone(),
        is_ranked_on_all: rows.iter().all(|(_, own)| own.place.is_some()),
        mean_miss_rate: mean(rows.iter().map(|(_, own)| own.counts.rate()))?,
        worst_miss_rate: worst.counts.rate(),
        worst_on: (*worst_on).clone(),
    })
}
