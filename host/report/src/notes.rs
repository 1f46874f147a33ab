//! The notes that say how to read the figures.

use std::collections::BTreeSet;

use leakmeter_messages::wording::{and, joined};
use leakmeter_protocol::scores::DatasetScores;
use leakmeter_protocol::views::View;
use leakmeter_protocol::{Intervals, Protocol};

use crate::model::percent;
use crate::{Results, tables};

/// `10%`
pub fn budget(results: Results) -> String {
    format!("{}%", percent(results.scores.settings.overmask_budget).trim_end_matches(".0"))
}

/// Why a view has no figure for these datasets.
pub fn nothing_to_score<'a>(view: View, datasets: impl IntoIterator<Item = &'a DatasetScores>) -> String {
    let datasets = Vec::from_iter(datasets);
    let scored = datasets.iter().flat_map(|data| tables::scored_types(data, View::Full));
    let mut left = BTreeSet::from_iter(scored.map(|(kind, _)| kind));
    if left.is_empty() {
        return "There is nothing to score: no value of a scored type is marked in the text.".into();
    }
    if view == View::Supported {
        return "There is nothing to score in this view: no tool looks for a type that the text has.".into();
    }
    // A few entries that rule every type out between them.
    let mut reasons = Vec::new();
    loop {
        let lacking = datasets[0].entries.iter().map(|(name, row)| {
            let lacks = |kind: &&String| {
                row.standing.supported_types.as_ref().is_some_and(|own| !own.contains(*kind))
            };
            (name, Vec::from_iter(left.iter().copied().filter(lacks)))
        });
        let most = lacking.max_by_key(|(_, types)| types.len()).filter(|(_, types)| !types.is_empty());
        let Some((name, types)) = most else { break };
        left.retain(|kind| !types.contains(kind));
        reasons.push(format!("{name} has no label for {}", and(types)));
    }
    format!(
        "There is nothing to score in this view, since no type in the text is one that every tool looks for: {}.",
        joined(reasons, "; ")
    )
}

/// To open a note with.
pub fn protocol_sentence(protocol: Protocol) -> String {
    format!("Protocol {protocol}. ")
}

pub fn interval_key(protocol: Protocol) -> String {
    let key = match protocol.scoring().intervals {
        Intervals::Bootstrap => {
            "Brackets hold 95% intervals. * Too few groups or events: the true interval is likely wider."
        }
        Intervals::Bounded => "Brackets hold 95% intervals.",
    };
    protocol_sentence(protocol) + key
}

/// What the columns of a table of detectors mean.
pub fn detection_measures(results: Results) -> &'static str {
    match results.ranks_by_leaks() {
        true => {
            "Leak rate is the share of gold spans whose value, or a word of it, can still be read anywhere \
             in the document. Exposure is the share with a letter or digit left unmasked in place. \
             Over-masking is the share of all other text that was masked. Lower is better in all three. \
             Masking exactly the gold shows the floor of the leak rate."
        }
        false => {
            "A value is missed if a letter or digit of it is left unmasked, apart from fillers such as \
             \"Mr\". Names are the people and the direct identifiers. Over-masking is the share of all other \
             letters and digits that was masked. Leak rate counts values that can be read anywhere in the \
             record, so even masking exactly the gold has one. Lower is better in all."
        }
    }
}
