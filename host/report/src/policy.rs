//! The plain words for a policy, and for each type.

use leakmeter_messages::wording::{and, count};
use leakmeter_protocol::assessment::IDENTIFIERS;
use leakmeter_protocol::labels::{fold, subtype_of};
use leakmeter_protocol::missed::Missed;
use leakmeter_protocol::policy::{ALL, LabelMisses, Policy, UNKNOWN};

use crate::model::percent;

#[rustfmt::skip]
const PLURALS: [(&str, &str); 31] = [
    ("PERSON", "names"), ("USERNAME", "user names"), ("EMAIL", "e-mail addresses"), ("PHONE", "phone numbers"),
    ("IP", "IP addresses"), ("URL", "web addresses"), ("SECRET", "secrets"), ("NUMBER", "ID and account numbers"),
    ("NUMBER:card", "card numbers"), ("NUMBER:account", "bank accounts"), ("NUMBER:postcode", "postcodes"),
    ("LOCATION", "places"), ("LOCATION:address", "street addresses"), ("LOCATION:country", "countries and states"),
    ("ORGANISATION", "organisations"), ("DATE", "dates"), ("DATE:birth", "dates of birth"), ("AGE", "ages"),
    ("AMOUNT", "amounts"), ("DEMOGRAPHIC", "personal traits"), ("OCCUPATION", "occupations"), ("HEALTH", "health details"),
    ("TITLE", "titles"), ("DIRECT", "values marked as direct identifiers"), ("QUASI", "values marked as indirect identifiers"),
    ("PII", "personal data without a type"), ("MISC", "other details"), (ALL, "all that gold marks"),
    (UNKNOWN, "your own labels that have no known type"), ("NAME_PART", "names"), (IDENTIFIERS, "identifiers"),
];

/// `e-mail addresses` for EMAIL.
pub(crate) fn plural(word: &str) -> String {
    PLURALS
        .iter()
        .find(|(name, _)| *name == word)
        .map_or(format!("{word} values"), |(_, words)| (*words).into())
}

/// Those of a type that the policy hides.
pub(crate) fn hidden(policy: &Policy, word: &str) -> String {
    if word == "AGE" && policy.spare_ages_under_90 { "ages over 89".into() } else { plural(word) }
}

/// `5%`, for a rate that someone chose.
pub(crate) fn round_rate(rate: f64) -> String {
    format!("{}%", (1e6 * rate).round() / 1e4)
}

/// `30.2% (412 of 1,365)`
pub(crate) fn share(own: Missed) -> String {
    format!("{}% ({})", percent(own.rate()), so_many(own))
}

/// `412 of 1,365`
pub(crate) fn so_many(own: Missed) -> String {
    format!("{} of {}", count(own.missed), count(own.values))
}

/// `94 of 96 ID and account numbers labelled CODE`
pub(crate) fn of_label(own: &LabelMisses) -> String {
    let is_plain = fold(&own.label) == fold(&own.kind) || subtype_of(&own.label).is_some();
    let label = if is_plain { String::new() } else { format!(" labelled {}", own.label) };
    format!("{} {}{label}", so_many(own.counts), plural(&own.kind))
}

fn is_changed(policy: &Policy) -> bool {
    Policy::shipped_as(&policy.name).is_some_and(|shipped| shipped != policy)
}

/// Its name, which says if it is a shipped one with changes.
pub fn title(policy: &Policy) -> String {
    format!("{}{}", policy.name, if is_changed(policy) { " (as changed)" } else { "" })
}

/// `the policy “clinical”`
pub fn named(policy: &Policy) -> String {
    format!("the policy “{}”{}", policy.name, if is_changed(policy) { " (as changed)" } else { "" })
}

/// Once the user sets the overall limit, only identifiers are watched.
pub(crate) fn no_blind_spot(policy: &Policy) -> &'static str {
    match policy.has_own_limit && !policy.counts_like(Policy::identifiers()) {
        true => "no blind spot among the identifiers",
        false => "no blind spot",
    }
}

/// The word for the values that it hides.
pub(crate) fn its_values(policy: &Policy) -> &'static str {
    if policy.counts_like(Policy::identifiers()) { "identifiers" } else { "values to hide" }
}

/// What it hides and what it keeps, for someone who reads a result or marks a text.
pub fn what_it_hides(policy: &Policy) -> String {
    what_it_hides_in(policy, true)
}

/// Only the user's own gold can have labels without a known type.
fn what_it_hides_in(policy: &Policy, own_gold: bool) -> String {
    let (taken_out, hidden): (Vec<&String>, Vec<&String>) = policy
        .hide
        .iter()
        .filter(|word| own_gold || *word != UNKNOWN)
        .partition(|word| word.starts_with('-'));
    let is_undone = |word: &&&String| {
        policy.hide.iter().rfind(|own| own.trim_start_matches('-') == word.trim_start_matches('-'))
            != Some(word)
    };
    let words = |all: &[&String]| {
        let standing = all.iter().filter(|word| !is_undone(word)).map(|word| word.trim_start_matches('-'));
        and(standing.map(|word| self::hidden(policy, word)))
    };
    let mut sentence = format!("T{} hides {}", &named(policy)[1..], words(&hidden));
    if !taken_out.is_empty() {
        sentence += &format!("; but not {}", words(&taken_out));
    }
    sentence += ".";
    if policy.spare_years {
        sentence += " A year may stay.";
    }
    if !policy.keep.is_empty() {
        sentence += &format!(
            " But it keeps {}: masking those is a fault.",
            and(policy.keep.iter().map(|word| plural(word)))
        );
    }
    sentence
}

/// All that it asks.
pub(crate) fn described(policy: &Policy) -> String {
    described_for(policy, true)
}

pub(crate) fn described_for(policy: &Policy, own_gold: bool) -> String {
    let narrower = policy.max_miss.iter().filter(|(on, _)| *on != ALL);
    let narrower = narrower.map(|(on, &limit)| format!("{} of {} missed", round_rate(limit), plural(on)));
    let limits = [format!("{} missed", round_rate(policy.limit()))].into_iter().chain(narrower);
    let limits = and(limits.chain([format!("{} over-masking", round_rate(policy.max_overmask))]));
    format!("{} It allows {limits}.", what_it_hides_in(policy, own_gold))
}
