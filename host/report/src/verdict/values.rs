//! The plain words for missed values, and for each type.

use leakmeter_messages::wording::count;
use leakmeter_protocol::decisions::Missed;

use crate::model::percent;

/// `30.2% (412 of 1,365 values)`
pub fn described(own: Missed) -> String {
    format!("{}% ({} of {} values)", percent(own.rate()), count(own.missed), count(own.values))
}

/// The types that point at a person on their own, or nearly.
const IDENTIFYING: [(&str, &str); 8] = [
    ("PERSON", "names"),
    ("EMAIL", "e-mail addresses"),
    ("PHONE", "phone numbers"),
    ("NUMBER", "ID and account numbers"),
    ("IP", "IP addresses"),
    ("URL", "web addresses"),
    ("LOCATION", "places"),
    ("DIRECT", "direct identifiers"),
];

const OTHERS: [(&str, &str); 9] = [
    ("ORGANISATION", "organisations"),
    ("DATE", "dates"),
    ("AGE", "ages"),
    ("AMOUNT", "amounts"),
    ("DEMOGRAPHIC", "personal traits"),
    ("OCCUPATION", "occupations"),
    ("TITLE", "titles"),
    ("QUASI", "indirect identifiers"),
    ("MISC", "other details"),
];

pub fn is_identifying(kind: &str) -> bool {
    IDENTIFYING.iter().any(|(name, _)| *name == kind)
}

/// `e-mail addresses` for EMAIL.
pub fn plural(kind: &str) -> String {
    let known = IDENTIFYING.iter().chain(&OTHERS).find(|(name, _)| *name == kind);
    known.map_or(format!("{kind} values"), |(_, words)| (*words).into())
}
