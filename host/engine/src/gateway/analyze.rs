//! `/analyze`. A request can add masks, but nothing in it takes one away.

use leakmeter_data::language;
use leakmeter_protocol::document::Span;
use leakmeter_protocol::redaction::Mask;
use leakmeter_protocol::text::Text;
use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::{Value, json};

use super::entities;
use super::refusal::{Refusal, parsed};
use crate::workflow::redactor::{Masked, Redactor};

const MOST_TEXTS: usize = 1000;
const MOST_PATTERNS: usize = 100;

#[derive(Deserialize)]
#[serde(untagged)]
enum Texts {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
struct Request {
    text: Texts,
    language: Option<String>,
    ad_hoc_recognizers: Option<Vec<Recognizer>>,
}

#[derive(Deserialize)]
struct Recognizer {
    supported_entity: String,
    patterns: Option<Vec<Pattern>>,
    deny_list: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Pattern {
    regex: String,
}

/// Each after its entity, with the flags that Presidio gives it.
fn compiled(recognizers: &[Recognizer]) -> Result<Vec<(&str, Regex)>, Refusal> {
    let mut all = Vec::new();
    for (at, own) in recognizers.iter().enumerate() {
        let mut denied = Vec::from_iter(own.deny_list.iter().flatten().map(|word| regex::escape(word)));
        denied.sort_by_key(|word| std::cmp::Reverse(word.len()));
        let denied =
            (!denied.is_empty()).then(|| format!(r"\b{{start-half}}(?:{})\b{{end-half}}", denied.join("|")));
        for source in own.patterns.iter().flatten().map(|own| &own.regex).chain(&denied) {
            let built = RegexBuilder::new(source)
                .case_insensitive(true)
                .multi_line(true)
                .dot_matches_new_line(true)
                .build();
            let fault = || {
                format!(
                    "ad_hoc_recognizers[{at}] cannot be used. Give up to {MOST_PATTERNS} patterns, without look-around"
                )
            };
            let pattern =
                built.ok().filter(|_| all.len() < MOST_PATTERNS).ok_or_else(|| Refusal::invalid(fault()))?;
            all.push((own.supported_entity.as_str(), pattern));
        }
    }
    Ok(all)
}

/// The masks of each text, under Presidio's names.
pub fn spans(
    redactor: &Redactor,
    texts: &[String],
    language: Option<&str>,
) -> Result<Vec<Vec<Span>>, Refusal> {
    let language = language.and_then(language::normalise);
    let language = redactor.known_language(language.as_deref());
    let answers = redactor.masks(redactor.ask(texts.iter().map(|text| (text.clone(), language))))?;
    let named = |text: &str, Masked { masks, finds }| {
        let sliced = Text::new(text);
        let span = |mask: &Mask| {
            let span = mask.span(&sliced);
            Span::new(span.start, span.end, entities::of_mask(&span, &text[mask.range.clone()], &finds))
        };
        masks.iter().map(span).collect()
    };
    texts.iter().zip(answers).map(|(text, masked)| Ok(named(text, masked?))).collect()
}

pub fn answer(redactor: &Redactor, body: &[u8]) -> Result<Value, Refusal> {
    let request: Request = parsed(body, r#"{"text": "Call Ida.", "language": "en"}"#)?;
    let patterns = compiled(request.ad_hoc_recognizers.as_deref().unwrap_or_default())?;
    let texts = match &request.text {
        Texts::One(text) => std::slice::from_ref(text),
        Texts::Several(texts) if texts.len() <= MOST_TEXTS => texts,
        Texts::Several(_) => {
            return Err(Refusal::invalid(format!("send at most {MOST_TEXTS} texts at once")));
        }
    };
    // A gateway may drop what scores low, and each mask was scored as a sure one.
    let result = |Span { start, end, label, .. }| {
        json!({"entity_type": label, "start": start, "end": end, "score": 1.0, "analysis_explanation": null,
            "recognition_metadata": {"recognizer_name": redactor.name()}})
    };
    let mut results = Vec::new();
    for (text, mut spans) in texts.iter().zip(spans(redactor, texts, request.language.as_deref())?) {
        for (entity, pattern) in &patterns {
            let (sliced, found) = (Text::new(text), pattern.find_iter(text).filter(|own| !own.is_empty()));
            spans.extend(found.map(|own| Mask { range: own.range(), kind: (*entity).into() }.span(&sliced)));
        }
        results.push(Value::from_iter(spans.into_iter().map(result)));
    }
    Ok(if matches!(request.text, Texts::One(_)) { results.remove(0) } else { results.into() })
}
