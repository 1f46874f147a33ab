//! Fills a template's slots with invented values, and marks those that have a label.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use leakmeter_messages::wording;
use leakmeter_protocol::document::Span;
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use serde::Deserialize;

use super::check_digits::CheckDigit;

pub(crate) type Random = rand_xoshiro::Xoshiro256PlusPlus;

const MOST_DEPTH: usize = 16;
const MOST_VALUE_BYTES: usize = 1 << 20;

/// By name.
#[derive(Default, Deserialize)]
pub(crate) struct Slots(BTreeMap<String, Slot>);

impl Slots {
    /// The other's go before its own.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// One document, with a blank line between the templates. Each comes with the name of its cast: those of one cast
    /// share their values. An error comes with the place of its template.
    pub fn fill(
        &self,
        templates: &[(&str, String)],
        random: &mut Random,
    ) -> Result<LabelledText, (usize, anyhow::Error)> {
        let mut filler = Filler { slots: &self.0, random, values: HashMap::new() };
        let mut whole = LabelledText::default();
        for (at, (template, cast)) in templates.iter().enumerate() {
            whole.push_text(if at > 0 { "\n\n" } else { "" });
            whole.push(&filler.fill(template, cast, 0).map_err(|error| (at, error))?);
        }
        Ok(whole)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Slot {
    label: Option<String>,
    one_of: Vec<String>,
    pattern: Vec<String>,
    range: Option<(u64, u64)>,
    pad: u8,
    check: Option<CheckDigit>,
    digits: Option<String>,
    /// What a `*` of a pattern stands for.
    alphabet: Option<String>,
    encoding: Option<Encoding>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Base64,
    Base64Url,
}

#[derive(Clone, Default)]
pub(crate) struct LabelledText {
    pub text: String,
    length: u32,
    pub spans: Vec<Span>,
}

impl LabelledText {
    fn push_text(&mut self, text: &str) {
        self.text.push_str(text);
        self.length += text.chars().count() as u32;
    }

    fn push(&mut self, piece: &Self) {
        self.spans.extend(
            piece
                .spans
                .iter()
                .map(|span| Span::new(span.start + self.length, span.end + self.length, span.label.clone())),
        );
        self.push_text(&piece.text);
    }
}

/// Fills the slots of one document, in which a slot and an instance always have the same value.
struct Filler<'a> {
    slots: &'a BTreeMap<String, Slot>,
    random: &'a mut Random,
    values: HashMap<(String, String), LabelledText>,
}

impl Filler<'_> {
    fn fill(&mut self, template: &str, instance: &str, depth: usize) -> Result<LabelledText> {
        ensure!(depth < MOST_DEPTH, "slots hold one another over {MOST_DEPTH} deep. One may hold itself");
        let mut piece = LabelledText::default();
        let mut rest = template;
        while let Some(at) = rest.find(['{', '}']) {
            piece.push_text(&rest[..at]);
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                piece.push_text(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let reference;
            (reference, rest) = rest
                .strip_prefix('{')
                .and_then(|rest| rest.split_once('}'))
                .context("a brace has no partner. Double it to keep it as text")?;
            let key = match reference.split_once(':') {
                Some((name, "1")) if depth == 0 => (name.to_owned(), instance.to_owned()),
                Some((name, number)) => {
                    (name.to_owned(), format!("{instance}{}{number}", if depth == 0 { ':' } else { '.' }))
                }
                None => (reference.to_owned(), instance.to_owned()),
            };
            if !self.values.contains_key(&key) {
                let value = self.value(&key.0, &key.1, depth)?;
                self.values.insert(key.clone(), value);
            }
            piece.push(&self.values[&key]);
            ensure!(piece.text.len() <= MOST_VALUE_BYTES, "the text grows past the limit of 1 MiB");
        }
        piece.push_text(rest);
        Ok(piece)
    }

    fn value(&mut self, name: &str, instance: &str, depth: usize) -> Result<LabelledText> {
        let slots = self.slots;
        let slot = slots.get(name).with_context(|| {
            format!(
                "there is no slot `{name}`.{}",
                wording::suggestion(name, slots.keys().map(String::as_str))
            )
        })?;
        let mut piece = LabelledText::default();
        match (slot.one_of.choose(self.random), slot.pattern.choose(self.random), slot.range) {
            (Some(choice), None, None) => piece = self.fill(choice, instance, depth + 1)?,
            (None, Some(pattern), None) => {
                let number = (0..100).find_map(|_| self.number(pattern, slot));
                piece.push_text(
                    &number
                        .with_context(|| format!("a pattern of `{name}` never has a valid check digit"))?,
                );
            }
            (None, None, Some((low, high))) if low <= high => {
                piece.push_text(&format!("{:01$}", self.random.random_range(low..=high), slot.pad.into()))
            }
            _ => bail!("the slot `{name}` needs exactly one of `one_of`, `pattern` and a rising `range`"),
        }
        if let Some(digits) = &slot.digits {
            piece.text = piece
                .text
                .chars()
                .map(|c| c.to_digit(10).and_then(|digit| digits.chars().nth(digit as usize)).unwrap_or(c))
                .collect();
        }
        if let Some(encoding) = slot.encoding {
            let engine = match encoding {
                Encoding::Base64 => STANDARD,
                Encoding::Base64Url => URL_SAFE_NO_PAD,
            };
            let encoded = engine.encode(std::mem::take(&mut piece).text);
            piece.push_text(&encoded);
        }
        if let Some(label) = &slot.label {
            piece.spans = vec![Span::new(0, piece.length, label)];
        }
        Ok(piece)
    }

    fn number(&mut self, pattern: &str, slot: &Slot) -> Option<String> {
        let mut number = String::new();
        let mut chars = pattern.chars();
        while let Some(c) = chars.next() {
            if let Some(alphabet) = slot.alphabet.as_ref().filter(|_| c == '*') {
                let counted = chars.as_str().strip_prefix('{').and_then(|rest| rest.split_once('}'));
                let counted = counted.and_then(|(times, rest)| Some((times.parse::<u16>().ok()?, rest)));
                let (times, rest) = counted.unwrap_or((1, chars.as_str()));
                number.extend((0..times).filter_map(|_| alphabet.chars().choose(self.random)));
                chars = rest.chars();
                continue;
            }
            let mut one_of = |alphabet: &[u8]| alphabet.choose(self.random).map(|&byte| char::from(byte));
            number.extend(match c {
                '#' => one_of(b"0123456789"),
                '%' => one_of(b"123456789"),
                '@' => one_of(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
                '^' => one_of(b"0123456789abcdef"),
                '\\' => chars.next(),
                c => Some(c),
            });
        }
        let Some(check) = slot.check else { return Some(number) };
        Some(
            check
                .characters(&number)?
                .chars()
                .fold(number, |number, c| number.replacen('?', &c.to_string(), 1)),
        )
    }
}
