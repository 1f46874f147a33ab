//! The two counts behind a detector's headline, and the plain words for each type.

use std::collections::BTreeMap;

use leakmeter_messages::wording::count;
use leakmeter_protocol::tasks::detect::counts::Count;

use crate::model::percent;

#[derive(Clone, Copy, Default)]
pub struct Missed {
    pub missed: u64,
    pub values: u64,
}

impl Missed {
    /// Protocol 1 has no count of values. Its headline is the share of gold spans that leak.
    pub fn of(counts: &BTreeMap<String, u64>) -> Self {
        let get = |count: Count| counts.get(count.name()).copied();
        match get(Count::Missed).zip(get(Count::Values)) {
            Some((missed, values)) => Self { missed, values },
            None => Self {
                missed: [Count::LeakedFull, Count::LeakedPartial].into_iter().filter_map(get).sum(),
                values: get(Count::Gold).unwrap_or(0),
            },
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { missed: self.missed + other.missed, values: self.values + other.values }
    }

    /// 0 where there are no values.
    pub fn rate(self) -> f64 {
        self.missed as f64 / self.values.max(1) as f64
    }

    /// `30.2% (412 of 1,365 values)`
    pub fn described(self) -> String {
        format!("{}% ({} of {} values)", percent(self.rate()), count(self.missed), count(self.values))
    }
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
