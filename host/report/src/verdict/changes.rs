//! What would change the verdict on detectors.

use leakmeter_messages::wording::and;
use leakmeter_protocol::decisions::{Certainty, Contest};

use super::misses::other_leads;
use crate::model::percent;
use crate::shown_contest::ShownContest;
use crate::{Results, notes};

pub fn sentences(results: Results, contests: &[ShownContest]) -> Vec<String> {
    let mut sentences = Vec::from_iter(contests.iter().filter_map(on_dataset));
    sentences.push(format!(
        "Your own text may rank the tools otherwise, and so may another budget than {}. To choose on your file, run \
         leakmeter recommend.",
        notes::budget(results)
    ));
    sentences
}

fn on_dataset(contest: &ShownContest) -> Option<String> {
    let Contest { leaders, over_budget_ahead, undeclared_ahead, control_ahead, .. } = contest.decided;
    let (leader, tied) = leaders.split_first()?;
    let mut changes = Vec::new();
    if !tied.is_empty() {
        changes.push(format!("It ties with {}.", and(tied.iter().map(|other| &other.entry))));
    }
    if let Some(rival) = leader.undecided.first() {
        changes.push(format!("More documents could put {rival} ahead."));
    }
    if let Certainty::NamesFirst(rival) = &leader.certainty {
        changes.push(format!("On names alone, {rival} does better."));
    }
    if let Some(name) = over_budget_ahead {
        let cost = contest.row(name).and_then(|row| contest.spent(row));
        changes.extend(cost.map(|cost| format!("A budget of {}% would put {name} ahead.", percent(cost))));
    }
    if !undeclared_ahead.is_empty() {
        changes.push(format!("{} scored better, but may have seen the data.", and(undeclared_ahead)));
    }
    if *control_ahead {
        changes.push("The control, which needs no skill, misses less than it.".into());
    }
    changes.extend(other_leads(contest.data));
    (!changes.is_empty())
        .then(|| format!("On {}, {} leads. {}", contest.name, leader.entry, changes.join(" ")))
}
