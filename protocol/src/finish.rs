//! What a combination masks beyond its members' finds: patterns, whole tokens and repeats, in that order.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use foldhash::fast::RandomState;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::{Answer, Name, Span, is_default};
use crate::labels::{AGE, DATE, PERSON};
use crate::tasks::detect::fillers::words_of;
use crate::tasks::detect::ranges::Ranges;
use crate::text::{Text, is_unspaced, is_word_char, placed_words};

/// Where a pattern has a group of this name, the rest of the match is only its context.
pub const VALUE_GROUP: &str = "value";
/// One of these between two letters or digits keeps a token together, as in `MRN-1234/5`.
const JOINERS: &str = "-._/@+";
/// A mask grows by no more than this on each side, and no longer find is sought again.
const LONGEST_TOKEN: u32 = 100;
/// Shorter ones turn up by chance.
const LETTERS_OF_A_NAME: u32 = 3;
const DIGITS_OF_A_NUMBER: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Finish {
    /// Widen each mask to the whole token that it touches.
    #[serde(skip_serializing_if = "is_default")]
    pub whole_tokens: bool,
    /// Mask a name or a number wherever else the document has it.
    #[serde(skip_serializing_if = "is_default")]
    pub repeats: bool,
    /// By type: regular expressions whose matches are masked too.
    #[serde(skip_serializing_if = "is_default")]
    pub patterns: BTreeMap<String, Vec<String>>,
}

impl Finish {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Each pattern after its type.
    pub fn each_pattern(&self) -> impl Iterator<Item = (&String, &String)> {
        self.patterns.iter().flat_map(|(kind, own)| own.iter().map(move |pattern| (kind, pattern)))
    }
}

/// A [`Finish`] that is ready to use.
pub struct Finisher {
    patterns: Vec<(Name, Regex)>,
    spread: Spread,
}

impl Finisher {
    pub fn new(finish: &Finish) -> Result<Self, regex::Error> {
        let compiled = |(kind, pattern): (&String, &String)| Ok((kind.into(), Regex::new(pattern)?));
        Ok(Self {
            patterns: finish.each_pattern().map(compiled).collect::<Result<_, regex::Error>>()?,
            spread: Spread { whole_tokens: finish.whole_tokens, repeats: finish.repeats },
        })
    }

    /// The answer's labels must be types. A failure stays one.
    pub fn apply(&self, text: &str, lang: &str, mut answer: Answer) -> Answer {
        if let Some(spans) = answer.spans.as_mut() {
            let text = Text::new(text);
            for (kind, pattern) in &self.patterns {
                spans.extend(matches(pattern, &text).map(|(start, end)| Span::new(start, end, kind.clone())));
            }
            self.spread.apply(&text, lang, spans);
        }
        answer
    }
}

/// What the pattern masks.
pub(crate) fn matches(pattern: &Regex, text: &Text) -> impl Iterator<Item = (u32, u32)> {
    let has_value = pattern.capture_names().any(|name| name == Some(VALUE_GROUP));
    // Finding a group is much slower than finding a match.
    let values = has_value.then(|| pattern.captures_iter(text.as_str())).into_iter().flatten();
    let values = values.filter_map(|groups| groups.name(VALUE_GROUP).or(groups.get(0)));
    let wholes = (!has_value).then(|| pattern.find_iter(text.as_str())).into_iter().flatten();
    values
        .chain(wholes)
        .filter_map(|found| text.trim(text.at_byte(found.start())?, text.at_byte(found.end())?))
}

/// The steps that carry a mask further.
#[derive(Clone, Copy)]
pub(crate) struct Spread {
    pub whole_tokens: bool,
    pub repeats: bool,
}

impl Spread {
    /// It leaves the spans in order.
    pub fn apply(self, text: &Text, lang: &str, spans: &mut Vec<Span>) {
        if self.whole_tokens {
            spans
                .iter_mut()
                .for_each(|span| (span.start, span.end) = token_around(text, span.start, span.end));
        }
        spans.sort_unstable_by(|a, b| (a.start, a.end, &a.label).cmp(&(b.start, b.end, &b.label)));
        spans.dedup();
        if self.repeats {
            let repeats = Masked::of(text, lang, spans).repeats(text, spans);
            spans.extend(repeats);
            spans.sort_by_key(|span| (span.start, span.end));
        }
    }
}

/// In a script without spaces, nothing says where a token ends.
fn is_in_token(c: char) -> bool {
    is_word_char(c) && !is_unspaced(c)
}

/// How many of the characters `beyond` an edge belong to the token that ends with `last`.
fn reach(mut last: Option<char>, beyond: impl Iterator<Item = char>) -> u32 {
    let mut reach = 0;
    for (c, count) in beyond.zip(1..=LONGEST_TOKEN) {
        let follows_a_letter = last.is_some_and(is_in_token);
        if is_in_token(c) && (follows_a_letter || last.is_some_and(|last| JOINERS.contains(last))) {
            reach = count;
        } else if !(follows_a_letter && JOINERS.contains(c)) {
            break;
        }
        last = Some(c);
    }
    reach
}

pub(crate) fn token_around(text: &Text, start: u32, end: u32) -> (u32, u32) {
    let own = text.slice(start, end);
    let before = reach(own.chars().next(), text.slice(0, start).chars().rev());
    let after = reach(own.chars().next_back(), text.slice(end, text.len()).chars());
    (start - before, end + after)
}

/// The names and numbers that one document's mask holds.
#[derive(Default)]
struct Masked<'a> {
    /// Each with its type. A name counts word by word, since a surname comes back alone.
    types: HashMap<String, &'a Name, RandomState>,
    /// By first character: their lengths, in code points.
    lengths: BTreeMap<char, BTreeSet<u32>>,
}

impl<'a> Masked<'a> {
    fn of(text: &Text, lang: &str, spans: &'a [Span]) -> Self {
        let mut masked = Self::default();
        for span in spans.iter().filter(|span| span.end - span.start <= LONGEST_TOKEN) {
            let own = text.slice(span.start, span.end);
            if span.label == PERSON {
                for (word, is_filler) in words_of(text, span.start, span.end, lang) {
                    let letters = word.end - word.start + u32::from(word.text.contains(is_unspaced));
                    if !is_filler && letters >= LETTERS_OF_A_NAME {
                        masked.add(word.text, &span.label);
                        masked.add(&word.text.to_uppercase(), &span.label);
                    }
                }
            } else if ![DATE, AGE].contains(&span.label.as_str())
                && own.matches(char::is_numeric).count() >= DIGITS_OF_A_NUMBER
            {
                masked.add(own.trim_matches(|c| !is_word_char(c)), &span.label);
            }
        }
        masked
    }

    fn add(&mut self, value: &str, kind: &'a Name) {
        if let Some(first) = value.chars().next() {
            self.lengths.entry(first).or_default().insert(value.chars().count() as u32);
            self.types.entry(value.into()).or_insert(kind);
        }
    }

    /// The other places that hold one of them as whole words.
    fn repeats(&self, text: &Text, spans: &[Span]) -> Vec<Span> {
        let mut found = Vec::new();
        if self.types.is_empty() {
            return found;
        }
        let mask = Ranges::covering(spans.iter().map(|span| (span.start, span.end)));
        let is_edge = |at: u32| !text.around(at).into_iter().all(|c| c.is_some_and(is_in_token));
        for word in placed_words(text, 0, text.len()) {
            let letters = if word.text.is_ascii() { 1 } else { usize::MAX };
            for (first, start) in word.text.chars().zip(word.start..).take(letters) {
                let ends = self.lengths.get(&first).into_iter().flatten().map(|length| start + length);
                for end in ends.filter(|&end| is_edge(start) && is_edge(end) && !mask.covers(start, end)) {
                    let kind = text.get(start, end).and_then(|value| self.types.get(value));
                    found.extend(kind.map(|&kind| Span::new(start, end, kind.clone())));
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(finish: Finish, text: &str, finds: &[(&str, &str)]) -> Vec<String> {
        let sliced = Text::new(text);
        let span = |&(value, kind): &(&str, &str)| {
            let start = sliced.at_byte(text.find(value).unwrap()).unwrap();
            Span::new(start, start + value.chars().count() as u32, kind)
        };
        let answer = Finisher::new(&finish).unwrap().apply(
            text,
            "en",
            Answer::found(finds.iter().map(span).collect()),
        );
        answer.spans().iter().map(|span| sliced.slice(span.start, span.end).into()).collect()
    }

    #[test]
    fn a_mask_grows_to_its_token_and_no_further() {
        let widened = |text, part| {
            masked(Finish { whole_tokens: true, ..Finish::default() }, text, &[(part, "NUMBER")])
        };
        assert_eq!(widened("Sé MRN-1234/5. Next", "23"), ["MRN-1234/5"]);
        assert_eq!(widened(r#"{"id":"AB-12","n":3}"#, "12"), ["AB-12"]);
        assert_eq!(widened("see--1234--that", "1234"), ["1234"]);
        assert_eq!(widened("電話090-1234です", "1234"), ["090-1234"]);
    }

    #[test]
    fn a_name_or_a_number_is_masked_again_as_whole_words_but_no_title_or_date_is() {
        let repeated = |text, finds| masked(Finish { repeats: true, ..Finish::default() }, text, finds);
        assert_eq!(
            repeated("Mrs Ida Sand. SAND, Sandy and Mrs Å met Ida on sand.", &[("Mrs Ida Sand", "PERSON")]),
            ["Mrs Ida Sand", "SAND", "Ida"]
        );
        assert_eq!(
            repeated(
                "(555) 1234 in 1985, or 555) 1234, not 555) 12345 in 1985",
                &[("(555) 1234", "PHONE"), ("1985", "DATE")]
            ),
            ["(555) 1234", "1985", "555) 1234"]
        );
        assert_eq!(repeated("田中さんと田中氏", &[("田中", "PERSON")]), ["田中", "田中"]);
    }

    #[test]
    fn a_pattern_masks_its_value_and_a_failure_stays_one() {
        let patterns = BTreeMap::from([("NUMBER".into(), vec![r"Nº:(?P<value>[^\n]{1,9})".into()])]);
        let finish = Finish { patterns, ..Finish::default() };
        assert_eq!(masked(finish.clone(), "é Nº: 12 3\nNº: \n", &[]), ["12 3"]);
        let failed = Answer::failed(crate::failures::Failure::Crash);
        assert_eq!(Finisher::new(&finish).unwrap().apply("Nº: 1", "en", failed.clone()), failed);
    }
}
