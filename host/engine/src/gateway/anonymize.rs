//! `/anonymize`, which replaces the spans that it is given or, without any list of them, those that the entry finds.

use std::collections::BTreeMap;

use leakmeter_protocol::document::Span;
use leakmeter_protocol::redaction::{Edit, Mask, edited, edits};
use leakmeter_protocol::text::Text;
use ring::digest::{SHA256, SHA512, digest};
use ring::rand::SystemRandom;
use serde::Deserialize;
use serde_json::{Value, json};

use super::analyze;
use super::refusal::{Refusal, parsed};
use crate::workflow::redactor::Redactor;

const EXAMPLE: &str =
    r#"{"text": "Call Ida.", "analyzer_results": [{"entity_type": "PERSON", "start": 5, "end": 8}]}"#;
const OPERATORS: &str = "an anonymizer's type must be replace, redact, hash, keep, or mask with masking_char, \
                         chars_to_mask and from_end";
const LONGEST_REPLACEMENT: usize = 256;

#[derive(Deserialize)]
struct Request {
    text: String,
    language: Option<String>,
    analyzer_results: Option<Vec<Found>>,
    anonymizers: Option<BTreeMap<String, Value>>,
}

#[derive(Deserialize)]
struct Found {
    entity_type: String,
    start: u32,
    end: u32,
}

#[derive(Deserialize, strum::IntoStaticStr)]
#[serde(tag = "type", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Operator {
    Replace { new_value: Option<String> },
    Redact,
    Mask { masking_char: char, chars_to_mask: usize, from_end: bool },
    Hash { hash_type: Option<HashType>, salt: Option<String> },
    Keep,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum HashType {
    Sha256,
    Sha512,
}

impl Operator {
    fn of(given: Value) -> Result<Self, Refusal> {
        let is_short = |own: &Self| !matches!(own, Self::Replace { new_value: Some(new) } if new.len() > LONGEST_REPLACEMENT);
        serde_json::from_value(given).ok().filter(is_short).ok_or_else(|| Refusal::invalid(OPERATORS))
    }

    /// A short value can be guessed from a plain hash, so one without a salt takes `secret`.
    fn apply(&self, entity: &str, value: &str, secret: &[u8]) -> String {
        match self {
            Self::Replace { new_value } => {
                new_value.clone().filter(|new| !new.is_empty()).unwrap_or_else(|| format!("<{entity}>"))
            }
            Self::Redact => String::new(),
            Self::Keep => value.into(),
            &Self::Mask { masking_char, chars_to_mask, from_end } => {
                let first = if from_end { value.chars().count().saturating_sub(chars_to_mask) } else { 0 };
                let masked = first..first.saturating_add(chars_to_mask);
                value
                    .chars()
                    .enumerate()
                    .map(|(at, own)| if masked.contains(&at) { masking_char } else { own })
                    .collect()
            }
            Self::Hash { hash_type, salt } => {
                let hash = if matches!(hash_type, Some(HashType::Sha512)) { &SHA512 } else { &SHA256 };
                let salted = [value.as_bytes(), salt.as_ref().map_or(secret, String::as_bytes)].concat();
                hex::encode(digest(hash, &salted))
            }
        }
    }
}

pub fn answer(redactor: &Redactor, body: &[u8]) -> Result<Value, Refusal> {
    let Request { text, language, analyzer_results, anonymizers } = parsed(body, EXAMPLE)?;
    let operators =
        anonymizers.into_iter().flatten().map(|(entity, given)| Ok((entity, Operator::of(given)?)));
    let operators = operators.collect::<Result<BTreeMap<String, Operator>, Refusal>>()?;
    let operator = |entity: &str| {
        operators.get(entity).or(operators.get("DEFAULT")).unwrap_or(&Operator::Replace { new_value: None })
    };
    let mut spans = match analyzer_results {
        Some(given) => given.into_iter().map(|own| Span::new(own.start, own.end, own.entity_type)).collect(),
        None => analyze::spans(redactor, std::slice::from_ref(&text), language.as_deref())?.remove(0),
    };
    let sliced = Text::new(&text);
    if let Some(at) = spans.iter().position(|span| sliced.get(span.start, span.end).is_none()) {
        return Err(Refusal::invalid(format!(
            "analyzer_results[{at}] lies outside the text. Count in code points"
        )));
    }
    // What is to be kept must not shield a span that overlaps it.
    spans.retain(|span| !matches!(operator(&span.label), Operator::Keep));

    let secret = ring::rand::generate::<[u8; 32]>(&SystemRandom::new())
        .map_err(|_| anyhow::anyhow!("the system gives no random numbers"))?
        .expose();
    let edits = edits(&text, &Mask::covering(&sliced, &spans), &mut |entity, value| {
        operator(entity).apply(entity, value, &secret)
    });
    let (mut items, mut done, mut end) = (Vec::new(), 0, 0);
    for Edit { range, with, kind } in &edits {
        let start = end + text[done..range.start].chars().count();
        (done, end) = (range.end, start + with.chars().count());
        items.extend(kind.as_ref().map(|entity| {
            json!({"entity_type": entity, "start": start, "end": end, "text": with, "operator": <&str>::from(operator(entity))})
        }));
    }
    items.reverse();
    Ok(json!({"text": edited(&text, &edits), "items": items}))
}
