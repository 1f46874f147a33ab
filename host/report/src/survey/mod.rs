//! The write-up of detectors on several kinds of text. It stays short, however many entries and datasets there are.

mod conclusion;
mod entries;

use std::collections::BTreeMap;

use leakmeter_messages::wording::{and, count};

use crate::model::{Block, Section, percent};
use crate::verdict::answer::Answer;
use crate::verdict::on_data::{OnData, few};
use crate::{fitting, policy, probe};

/// A change below this share is left out of the words on tuning.
const TELLING_CHANGE: f64 = 0.02;

/// `tuned` is the same study's other track.
pub(crate) fn sections(answer: Answer, tuned: Option<Answer>) -> Vec<Section> {
    let others = Answer::all(answer.results).skip(1).map(|other| under_another(answer, other));
    vec![
        conclusion::section(answer),
        entries::section(answer),
        fitting::section(answer),
        Section::new(
            "What would change the verdict",
            [Block::List(others.chain(tuned.map(|tuned| with_tuning(answer, tuned))).collect())],
        ),
    ]
}

fn under_another(own: Answer, other: Answer) -> String {
    let before =
        BTreeMap::from_iter(own.scored().into_iter().map(|on| (on.name, on.assessed.verdict.named())));
    let datasets = other.scored();
    let named =
        || datasets.iter().filter(|on| !on.assessed.is_planted).filter_map(|on| Some((on, on.named()?)));
    let rates = || named().map(|(_, (_, own))| own.counts.rate());
    let Some((least, most)) = rates().reduce(f64::min).zip(rates().reduce(f64::max)) else {
        return other.opening();
    };
    let under = &other.assessment.policy;
    let hides = match under.name.as_str() {
        "clinical" => ", which adds places, organisations and dates",
        "all" => ", which hides all that gold marks",
        _ => "",
    };
    let advised = datasets
        .iter()
        .filter_map(|on| Some(format!("{} on {}", on.assessed.verdict.advised.as_ref()?, on.name)));
    let advised = Some(and(advised)).filter(|some| !some.is_empty());
    let advice = advised.map_or("no entry is advised".into(), |some| format!("the advice is {some}"));
    let changed = named().filter(|(on, (name, _))| before.get(on.name) != Some(&Some(*name)));
    let changed = match and(changed.map(|(on, (name, _))| format!("{name} on {}", on.name))) {
        none if none.is_empty() => "are the same".into(),
        some => format!("change only to {some}"),
    };
    format!(
        "Under “{}”{hides}, {advice}. The nearest miss {}% to {}%, and {changed}.",
        policy::title(under),
        percent(least),
        percent(most)
    )
}

fn with_tuning(untuned: Answer, tuned: Answer) -> String {
    let before = &untuned.assessment.verdict.order;
    let changes = tuned.assessment.verdict.order.iter().filter_map(|own| {
        let before = before.iter().find(|other| other.entry == own.entry)?.mean_miss_rate;
        let words = format!("{} ({}% to {}%)", own.entry, percent(before), percent(own.mean_miss_rate));
        ((before - own.mean_miss_rate).abs() >= TELLING_CHANGE).then_some(words)
    });
    let changes = match few(changes.collect()) {
        none if none.is_empty() => {
            format!("No entry's mean moves by {} points.", count(100.0 * TELLING_CHANGE))
        }
        some => format!("The mean moves for {some}."),
    };
    let is_same =
        |(one, other): (&OnData, &OnData)| one.assessed.verdict.advised == other.assessed.verdict.advised;
    match untuned.scored().iter().zip(&tuned.scored()).all(is_same) {
        true => format!("Tuning each tool within the over-masking limit changes no advice. {changes}"),
        false => format!("With each tool's settings tuned: {} {changes}", tuned.opening()),
    }
}

/// What the datasets are, beyond their names. TABLES.md has the rest.
pub(crate) fn limits(answer: Answer) -> Vec<String> {
    let datasets = answer.results.account.into_iter().flat_map(|account| &account.datasets);
    let mut limits =
        vec!["Other tools may do better, and your own text may rank these otherwise.".to_owned()];
    let (entries, scored) = (entries::unfitted(answer), answer.scored());
    let reads_unclaimed = |name: &str| {
        scored
            .iter()
            .filter_map(|on| on.data.entries.get(name))
            .any(|row| !row.standing.unclaimed_languages.is_empty())
    };
    let so_many = entries.iter().filter(|name| reads_unclaimed(name)).count();
    if so_many > 0 {
        limits.push(format!(
            "Of {} entries, {so_many} also read languages that they do not claim.",
            entries.len()
        ));
    }
    let generated = datasets.clone().filter(|(_, facts)| facts.origin == leakmeter_data::Origin::Generated);
    let generated = and(generated.map(|(name, _)| name));
    limits.extend(
        (!generated.is_empty()).then(|| format!("The text of {generated} is from model-written templates.")),
    );
    limits.extend(datasets.clone().any(|(_, facts)| facts.planted).then(|| probe::CAVEAT.into()));
    for (name, facts) in datasets {
        let caveats = facts
            .caveat
            .clone()
            .into_iter()
            .chain((!facts.labelling.is_empty()).then(|| facts.labelling.caveat()));
        limits.extend(caveats.map(|caveat| format!("{name}: {caveat}")));
    }
    limits
}
