//! The write-up of detectors on several kinds of text. It stays short, however many entries and datasets there are.

mod conclusion;
mod entries;
mod limits;

use std::collections::BTreeMap;

use leakmeter_messages::wording::and;

use crate::model::{Block, Section, percent};
use crate::verdict::answer::Answer;
use crate::verdict::on_data::OnData;
use crate::{fitting, policy};

pub(crate) use limits::limits;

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
    let is_same =
        |(one, other): (&OnData, &OnData)| one.assessed.verdict.advised == other.assessed.verdict.advised;
    match untuned.scored().iter().zip(&tuned.scored()).all(is_same) {
        true => "Tuning each tool's settings changes no advice.".into(),
        false => format!("With each tool's settings tuned: {}", tuned.opening()),
    }
}
