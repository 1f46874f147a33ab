//! What one dataset says under one policy: the entry that is named, and all that must be said with it.

use leakmeter_messages::wording::{and, count, joined, list, number_of, or};
use leakmeter_protocol::assessment::IDENTIFIERS;
use leakmeter_protocol::assessment::{Assessed, AssessedData, LimitCheck, Meets};
use leakmeter_protocol::labels::TYPES;
use leakmeter_protocol::policy::{ALL, Policy};
use leakmeter_protocol::scores::DatasetScores;
use leakmeter_protocol::verdict::is_undeclared;
use leakmeter_runs::cost::RunningCost;

use super::gaps::rounded_up;
use crate::model::percent;
use crate::policy::{self, its_values, of_label, plural, round_rate, share, so_many};
use crate::results::Results;
use crate::{costs, tables};

/// Further blind spots, and further entries, are counted rather than named.
const MOST_NAMED: usize = 4;

#[derive(Clone, Copy)]
pub struct OnData<'a> {
    pub results: Results<'a>,
    pub policy: &'a Policy,
    pub name: &'a str,
    pub data: &'a DatasetScores,
    pub assessed: &'a AssessedData,
}

pub fn not_tested(under: &Policy, words: &[String], why: &str) -> Option<String> {
    (!words.is_empty()).then(|| {
        format!(
            "This says nothing of {}, since {why}.",
            or(words.iter().map(|word| policy::hidden(under, word)))
        )
    })
}

/// `a, b and c`, or `a, b, c and 5 more`.
pub fn few(mut names: Vec<String>) -> String {
    if names.len() > MOST_NAMED {
        let more = names.split_off(MOST_NAMED - 1).len();
        names.push(format!("{more} more"));
    }
    and(names)
}

fn rate(rate: Option<f64>) -> String {
    rate.map_or("none".into(), |rate| percent(rate) + "%")
}

/// Words to follow "no blind spot". A rare label has a sentence of its own.
pub fn worst_label(own: &Assessed) -> String {
    let worst = own.worst_label.iter().find(|worst| !own.rare_and_missed.contains(worst));
    worst.map_or(String::new(), |worst| format!(", though it misses {}", of_label(worst)))
}

/// Nothing where they are all, or none, of what the policy hides.
fn among_identifiers(own: &Assessed) -> String {
    match (1..own.counts.values).contains(&own.identifiers.values) && own.counts.missed > 0 {
        true => format!(" and {}% of the identifiers", percent(own.identifiers.rate())),
        false => String::new(),
    }
}

impl<'a> OnData<'a> {
    /// `Spanish clinical notes (meddocan)`
    pub fn kind_of_text(&self) -> String {
        self.results.kind_of_text(self.name)
    }

    fn entry(&self, name: Option<&'a String>) -> Option<(&'a String, &'a Assessed)> {
        self.assessed.entries.get_key_value(name?)
    }

    /// The advised entry, or else the nearest.
    pub fn named(&self) -> Option<(&'a String, &'a Assessed)> {
        self.entry(self.assessed.verdict.named())
    }

    pub fn cost_of(&self, entry: &str) -> Option<&'a RunningCost> {
        self.results.account?.costs.get(self.name)?.get(entry)
    }

    fn such(&self, meets: Meets) -> impl Iterator<Item = (&'a String, &'a Assessed)> {
        self.assessed.in_order().into_iter().filter(move |(_, own)| own.meets == meets)
    }

    /// Whether anything meets the policy.
    pub fn opening(&self) -> String {
        let (policy, text) = (policy::named(self.policy), self.kind_of_text());
        match &self.assessed.verdict.advised {
            _ if self.assessed.values == 0 => {
                format!("There is no score on {text}: its gold marks no value that {policy} hides.")
            }
            Some(entry) => format!("{entry} meets {policy} on {text}, and is advised."),
            None if self.assessed.is_planted => {
                format!("No entry is shown to meet {policy} on {text}. {}", crate::probe::CAVEAT)
            }
            None => format!("No entry is shown to meet {policy} on {text}."),
        }
    }

    pub fn in_full(&self) -> Vec<String> {
        let mut sentences = vec![self.opening()];
        let Some((name, own)) = self.named() else {
            sentences.extend(self.nothing_ranked());
            return sentences;
        };
        let subject =
            if own.meets == Meets::Yes { "It".into() } else { format!("The nearest is {name}, which") };
        sentences.push(format!("{subject} {}.", self.figures(name, own, true)));
        let of_limits = own.limits.iter().filter_map(|check| of_limit(own, check));
        let doubts =
            of_limits.chain(undecided(own)).chain(self.passed_over(name, own)).chain(self.others(name, own));
        let beside = self.cost(name, name).into_iter().chain(self.control());
        sentences
            .extend([joined(doubts, " "), joined(beside, " ")].into_iter().filter(|words| !words.is_empty()));
        sentences
    }

    /// One paragraph, among those of other datasets.
    pub fn in_brief(&self) -> String {
        let text = self.kind_of_text();
        let Some((name, own)) = self.named() else {
            let why = self
                .nothing_ranked()
                .unwrap_or("There is no score, since its gold marks no value that the policy hides.".into());
            return format!("On {text}: {}", why.replacen("There", "there", 1).replacen("None", "none", 1));
        };
        let subject = match own.meets {
            Meets::Yes => format!("{name} meets it, and is advised. It"),
            Meets::Undecided | Meets::No => format!("the nearest is {name}, which"),
        };
        let broken = own
            .limits
            .iter()
            .filter(|check| check.meets == Meets::No)
            .filter_map(|check| of_limit(own, check));
        let rest = broken.chain(undecided(own)).chain(self.best_declared());
        let control = (!self.assessed.verdict.unbeaten_controls.is_empty()).then(|| self.control()).flatten();
        let caveat = self.assessed.is_planted.then(|| crate::probe::CAVEAT.into());
        let rest = self.cost(name, "it").into_iter().chain(rest).chain(control).chain(caveat);
        joined(
            [format!("On {text}, {subject} {}.", self.figures(name, own, false))].into_iter().chain(rest),
            " ",
        )
    }

    fn nothing_ranked(&self) -> Option<String> {
        let reasons = self
            .assessed
            .in_order()
            .into_iter()
            .filter_map(|(name, own)| Some(format!("{name} {}", own.unranked.as_ref()?)));
        (self.assessed.values > 0)
            .then(|| format!("None has a rank, so none is nearest: {}.", few(reasons.collect())))
    }

    /// What follows an entry's name in the sentence that names it.
    fn figures(&self, name: &str, own: &Assessed, with_interval: bool) -> String {
        let estimate = own.miss_rate();
        let interval = estimate.low.zip(estimate.high).filter(|_| with_interval);
        let interval = interval
            .map_or(String::new(), |(low, high)| format!("; likely {}% to {}%", percent(low), percent(high)));
        let limit = if with_interval {
            format!("; the limit is {}", round_rate(self.policy.limit()))
        } else {
            String::new()
        };
        let mut spots = Vec::from_iter(&own.blind_spots);
        spots.sort_by_key(|spot| !Policy::identifiers().named().any(|word| spot.kind.starts_with(word)));
        let mut words = format!(
            "leaves {}% of the {} ({}{interval}{limit}){}, has a miss in {} records, masks {} of the ordinary text, and {}",
            percent(own.counts.rate()),
            its_values(self.policy),
            so_many(own.counts),
            among_identifiers(own),
            so_many(own.evidence.records),
            rate(own.overmask_rate),
            match spots.len() {
                0 => format!("has {}{}", policy::no_blind_spot(self.policy), worst_label(own)),
                1 => format!("has a blind spot: it misses {}", of_label(spots[0])),
                _ => format!("has blind spots: it misses {}", few(spots.into_iter().map(of_label).collect())),
            }
        );
        let Some(row) = self.data.entries.get(name) else { return words };
        let languages = &row.standing.unclaimed_languages;
        let caveats = [
            (!languages.is_empty()).then(|| format!("does not claim the language ({})", list(languages))),
            is_undeclared(&row.standing).then(|| "may have seen this data".into()),
            (row.notes.substituted > 0)
                .then(|| "substitutes words, which nothing checked to be irreversible".into()),
            row.is_incomplete()
                .then(|| format!("failed on {}", number_of(row.failures.values().sum::<u64>(), "document"))),
        ];
        if caveats.iter().any(Option::is_some) {
            words += &format!("; it {}", and(caveats.into_iter().flatten()));
        }
        words
    }

    /// Why an entry that ranks before the named one is not named.
    fn passed_over(&self, name: &str, named: &Assessed) -> Option<String> {
        let is_ahead = |own: &Assessed| {
            own.place.is_some() && (own.counts.missed < named.counts.missed || own.meets > named.meets)
        };
        let (first, own) = self
            .assessed
            .in_order()
            .into_iter()
            .find(|(_, own)| is_ahead(own) && (own.yields_to.is_some() || own.meets < named.meets))?;
        let missed =
            format!("{first} misses {}% of the {}", percent(own.counts.rate()), its_values(self.policy));
        Some(match self.entry(own.yields_to.as_ref()) {
            Some((rival, other)) => format!(
                "{missed}, but identifiers come first: it leaves {} of those, and {rival} {}.",
                share(own.identifiers),
                share(other.identifiers)
            ),
            None if own.blind_spots.is_empty() => {
                format!("{missed}, but unlike {name} it is not shown to meet the policy.")
            }
            None => format!("{missed}, but has a blind spot: it misses {}.", of_label(&own.blind_spots[0])),
        })
    }

    /// Those that meet the policy too, or still could.
    fn others(&self, name: &str, named: &Assessed) -> Vec<String> {
        let beside = |meets| {
            self.such(meets)
                .filter(|(other, own)| *other != name && own.yields_to.is_none() && !own.lacks_labels)
        };
        let names = |meets| Vec::from_iter(beside(meets).map(|(other, _)| other.clone()));
        let sentence = match (named.meets, names(Meets::Yes), names(Meets::Undecided)) {
            (Meets::Yes, also, _) if !also.is_empty() => {
                Some(format!("The policy is also met by {}.", few(also)))
            }
            (Meets::No, _, open) if !open.is_empty() && !self.assessed.is_planted => {
                Some(format!("More documents could still show that {} meets the policy.", or(open)))
            }
            _ => None,
        };
        sentence.into_iter().chain(self.best_declared()).collect()
    }

    fn best_declared(&self) -> Option<String> {
        let (name, own) = self.entry(self.assessed.verdict.best_declared.as_ref())?;
        let blind = match own.blind_spots.len() {
            0 => policy::no_blind_spot(self.policy).into(),
            _ => format!(
                "blind spots in {}",
                few(own.blind_spots.iter().map(|spot| spot.label.clone()).collect())
            ),
        };
        Some(format!(
            "Of those that declare their training data, the best is {name}: it leaves {}%{}, with a miss in {} records and {blind}.",
            percent(own.counts.rate()),
            among_identifiers(own),
            so_many(own.evidence.records)
        ))
    }

    /// Whether a rule that needs no skill does as well.
    fn control(&self) -> Option<String> {
        let within_budget = self.assessed.controls.iter().filter(|(_, own)| own.unranked.is_none());
        let Some((name, own)) = within_budget.min_by_key(|(_, own)| own.counts.missed) else {
            return (!self.assessed.controls.is_empty())
                .then(|| "No control does as well within the budget.".into());
        };
        let figures = format!(
            "{} leaves {}% at {} over-masking",
            tables::what_control_does(name),
            percent(own.counts.rate()),
            rate(own.overmask_rate)
        );
        let is_as_good = self.named().is_some_and(|(_, named)| own.counts.missed <= named.counts.missed);
        Some(match self.assessed.verdict.unbeaten_controls.contains(name) {
            true => format!("No ranked entry beats a control that needs no skill: {figures}."),
            false if is_as_good => format!("A control that needs no skill does as well: {figures}."),
            false => format!("No control does as well: {figures}."),
        })
    }

    fn cost(&self, entry: &str, called: &str) -> Option<String> {
        let cost = costs::of_a_million(self.cost_of(entry).filter(|_| !self.assessed.is_planted)?)?;
        Some(format!("A million such documents cost {called} about {cost}."))
    }

    /// What the policy hides, and this data cannot test.
    pub fn untested(&self) -> Option<String> {
        let advice = &self.assessed.verdict;
        let kinds = self.data.entries.values().take(1).flat_map(|row| &row.by_type);
        let has_types = kinds
            .filter(|(_, block)| block.counts.get("gold") > Some(&0))
            .any(|(kind, _)| TYPES.contains(&kind.as_str()));
        if self.assessed.values == 0 || advice.not_tested.is_empty() {
            return None;
        } else if !has_types {
            return Some("Its gold has no types, so this says nothing of any one type.".into());
        }
        let mut sentence = not_tested(self.policy, &advice.not_tested, "its gold marks none as such")?;
        for (unclear, what, may_be) in [
            (advice.places_that_may_be_addresses, "places", "addresses"),
            (advice.dates_that_may_be_births, "dates", "dates of birth"),
        ] {
            if unclear > 0 {
                sentence +=
                    &format!(" Its {} {what} do not count, and some may be {may_be}.", count(unclear));
            }
        }
        Some(sentence)
    }
}

/// Nothing for the overall limit, which the figures have, unless it is 0.
fn of_limit(own: &Assessed, check: &LimitCheck) -> Option<String> {
    let LimitCheck { on, limit, counts, meets } = check;
    let what = if on == ALL { "values".into() } else { plural(on) };
    let high = own.evidence.miss_rates.get(on).and_then(|estimate| estimate.high);
    match (counts.values, counts.missed) {
        (0, _) => Some(format!("The limit on {what} is undecided, since the gold has none.")),
        (values, 0) if *limit == 0.0 => {
            let bound = high.map_or("is not known".into(), |high| format!("may be up to {}%", percent(high)));
            Some(format!(
                "None of the {} {what} was seen to pass, but the true share {bound}.",
                count(values)
            ))
        }
        _ if on == ALL => None,
        _ if on == IDENTIFIERS && own.limits[0].meets == Meets::No => None,
        _ => {
            let outcome = match meets {
                Meets::Yes => "keeps",
                Meets::No => "breaks",
                Meets::Undecided => "is not shown to keep",
            };
            Some(format!(
                "It misses {} of the {what}, and so {outcome} their limit of {}.",
                share(*counts),
                round_rate(*limit)
            ))
        }
    }
}

/// What keeps an entry from a verdict, and how much more data would give one.
pub fn undecided(own: &Assessed) -> Option<String> {
    let rare = Vec::from_iter(own.rare_and_missed.iter().map(of_label));
    let rare = (!rare.is_empty() && own.blind_spots.is_empty())
        .then(|| format!("It misses {}, too few to show a blind spot.", few(rare)));
    let more = match own.more_documents {
        _ if own.meets != Meets::Undecided || own.lacks_labels => None,
        Some(more) => Some(format!(
            "Whether it meets the policy is undecided: about {} more documents would decide.",
            count(rounded_up(more))
        )),
        None if own.miss_rate().high.is_none() => {
            Some("Whether it meets the policy is undecided, since it has no interval.".into())
        }
        None => Some("Whether it meets the policy is undecided.".into()),
    };
    Some(joined(rare.into_iter().chain(more), " ")).filter(|words| !words.is_empty())
}
