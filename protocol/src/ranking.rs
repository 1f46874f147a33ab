//! Who gets a rank, and which. The task's [`Ranking`] names the measures.

use crate::contamination::Contamination;
use crate::measures::Better;
use crate::scores::{Rank, Settings};
use crate::statistics::{Resampled, Scope, interval};
use crate::tally::Standing;
use crate::tasks::Ranking;
use crate::views::View;

/// Why an entry gets no rank on a dataset, and wins no pair there. Its score is still shown.
pub fn why_unranked(standing: &Standing) -> Option<String> {
    if standing.contamination != Contamination::Clean && standing.contamination_reason.is_some() {
        return standing.contamination_reason.clone();
    }
    let unclaimed: Vec<&str> = standing.unclaimed_languages.iter().map(String::as_str).collect();
    (!unclaimed.is_empty()).then(|| format!("does not claim {}", unclaimed.join(", ")))
}

/// `spent` is an entry's value on the task's budgeted measure. Exactly the budget is within it.
pub fn is_over_budget(spent: Option<f64>, settings: &Settings) -> bool {
    spent.is_some_and(|spent| spent > settings.overmask_budget)
}

/// What entries are sorted by: the lesser comes first, and the budget counts before the headline.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Merit {
    is_over_budget: bool,
    /// The headline, negated where higher is better.
    loss: f64,
}

struct Contender<'a> {
    name: &'a str,
    observed: Merit,
    /// Its merit in each bootstrap draw.
    drawn: Vec<Merit>,
}

/// The ranks of these entries, each with its interval. Entries that tie share a rank.
/// An entry without a value for the headline gets none, and nor does any in a task without ranks.
pub fn ranks<'a>(
    scope: &Scope<'a>,
    entries: &[&'a str],
    view: View,
    settings: &Settings,
) -> Vec<(&'a str, Rank)> {
    let Some((first, _)) = scope.first() else { return Vec::new() };
    let protocol = first.protocol();
    let Some(Ranking { headline, budgeted }) = settings.task.rules(protocol).ranking else {
        return Vec::new();
    };
    let sign = match protocol.better(headline) {
        Better::Lower => 1.0,
        Better::Higher => -1.0,
        Better::Neither => return Vec::new(),
    };
    let merit = |headline: f64, spent: Option<f64>| Merit {
        is_over_budget: is_over_budget(spent, settings),
        loss: sign * headline,
    };
    let contender = |&name: &&'a str| {
        let value = Resampled::value(scope, name, view, headline.name())?;
        let spent = budgeted.and_then(|measure| Resampled::value(scope, name, view, measure.name()));
        let values = Resampled::draws(scope, name, view, headline.name());
        let spendings =
            budgeted.map_or(Vec::new(), |measure| Resampled::draws(scope, name, view, measure.name()));
        let drawn =
            values.iter().enumerate().map(|(draw, &value)| merit(value, spendings.get(draw).copied()));
        Some(Contender { name, observed: merit(value, spent), drawn: drawn.collect() })
    };
    let contenders: Vec<Contender> = entries.iter().filter_map(contender).collect();
    contenders.iter().map(|own| (own.name, rank_among(own, &contenders))).collect()
}

fn rank_among(own: &Contender, all: &[Contender]) -> Rank {
    let ahead = all.iter().filter(|other| other.observed < own.observed).count();
    let ahead_in_draw = |(draw, merit): (usize, &Merit)| {
        if merit.loss.is_nan() {
            return f64::NAN;
        }
        let others = all.iter().filter_map(|other| other.drawn.get(draw));
        others.filter(|&other| other < merit).count() as f64
    };
    let bounds = interval(own.drawn.iter().enumerate().map(ahead_in_draw).collect());
    Rank {
        place: 1 + ahead,
        low: bounds.map(|(low, _)| 1 + low.floor() as usize),
        high: bounds.map(|(_, high)| 1 + high.ceil() as usize),
        within_budget: !own.observed.is_over_budget,
    }
}
