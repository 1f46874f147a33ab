//! From tokens and their tags (IO, IOB1, IOB2, BIOES, BILOU) to a text and its spans.

use anyhow::{Context, Result, ensure};
use leakmeter_protocol::labels::OTHER;
use leakmeter_protocol::text::{Text, is_unspaced};
use serde_json::Value;

use super::literal;
use super::record::{Place, RawSpan, Sink};
use super::spans::scalar;

pub fn is_outside(tag: &str) -> bool {
    matches!(tag, "O" | "o")
}

/// The position letter, in upper case, and the label.
pub fn prefixed(tag: &str) -> Option<(u8, &str)> {
    match tag.as_bytes() {
        [position, b'-' | b'_', _, ..] if b"BIESLUM".contains(&position.to_ascii_uppercase()) => {
            Some((position.to_ascii_uppercase(), &tag[2..]))
        }
        _ => None,
    }
}

fn items(value: &Value) -> Option<Vec<Value>> {
    match value {
        Value::Array(items) => Some(items.clone()),
        Value::String(stored) => literal::parse(stored).filter(Value::is_array).as_ref().and_then(items),
        _ => None,
    }
}

pub fn look_like_tags(value: &Value) -> bool {
    let is_tag = |tag: &Value| {
        tag.is_number() || tag.as_str().is_some_and(|tag| is_outside(tag) || prefixed(tag).is_some())
    };
    items(value).is_some_and(|tags| tags.iter().any(is_tag))
}

pub fn of_lists(
    tokens: Value,
    tags: Value,
    text: Option<&str>,
    place: &Place,
    sink: &mut Sink,
) -> Result<(String, Vec<RawSpan>)> {
    let (tokens, tags) =
        items(&tokens).zip(items(&tags)).context("the tokens and the tags must both be lists")?;
    ensure!(
        tokens.len() == tags.len(),
        "there are {} tokens but {} tags. Give each token one tag",
        tokens.len(),
        tags.len()
    );
    let token = |token: Value| {
        token["text"].as_str().map(str::to_owned).or_else(|| scalar(token)).context("a token is not a string")
    };
    let tag = |tag: Value| match tag.as_u64() {
        Some(number) => sink
            .reading
            .tag_names
            .as_ref()
            .and_then(|names| names.get(number as usize).cloned())
            .with_context(|| {
                format!(
                    "the tag {number} is a number without a name. List the names in order, as in \
                 --tag-names O,B-PER,I-PER"
                )
            }),
        None => scalar(tag).context("a tag is not a string"),
    };
    let pairs = tokens
        .into_iter()
        .zip(tags)
        .map(|pair| Ok((token(pair.0)?, tag(pair.1)?)))
        .collect::<Result<Vec<_>>>()?;
    Ok(assemble(&pairs, text, place, sink))
}

/// `given` is the sentence as the file has it, if it does.
pub fn assemble(
    pairs: &[(String, String)],
    given: Option<&str>,
    place: &Place,
    sink: &mut Sink,
) -> (String, Vec<RawSpan>) {
    let tokens: Vec<&str> = pairs.iter().map(|pair| pair.0.as_str()).collect();
    let located = given.and_then(|text| Some((text.to_owned(), locate(&tokens, text)?)));
    if given.is_some() && located.is_none() {
        sink.notes.problem(
            "sentences do not hold their tokens in order; their text was rebuilt from the tokens",
            place,
        );
    }
    let (text, bytes) = located
        .unwrap_or_else(|| join(&tokens, sink.reading.joiner.as_deref().or(sink.hints.joiner.as_deref())));
    let indexed = Text::new(&text);
    let mut spans: Vec<RawSpan> = Vec::new();
    let mut open: bool = false;
    for ((token, tag), byte) in pairs.iter().zip(bytes) {
        let tag = tag.trim();
        if is_outside(tag) || matches!(tag, "" | "-" | "_" | "0") {
            open = false;
            continue;
        }
        let (position, mut label) = prefixed(tag).unwrap_or((b'I', tag));
        // Such a label is a piece of the text, and must not turn up in a table.
        if label.starts_with(char::is_whitespace) || label.contains(['[', ']']) || label.len() > 64 {
            sink.notes
                .problem("tokens have a corrupt tag; they are kept as gold that is out of scope", place);
            label = OTHER;
        }
        let at = |byte| indexed.at_byte(byte).unwrap_or_default();
        let start = at(byte);
        let end = at(byte + token.len());
        match spans.last_mut() {
            Some(last) if open && b"IELM".contains(&position) && last.label.eq_ignore_ascii_case(label) => {
                last.end = end.into()
            }
            _ => spans.push(RawSpan::derived(start, end, label)),
        }
        open = b"BIM".contains(&position);
    }
    (text, spans)
}

/// The byte at which each token starts, if the text is those tokens and white space.
fn locate(tokens: &[&str], text: &str) -> Option<Vec<usize>> {
    let mut at = 0;
    let next = |token: &&str| {
        let rest = &text[at..];
        let start = at + if rest.starts_with(token) { 0 } else { rest.len() - rest.trim_start().len() };
        at = start + token.len();
        text[start..].starts_with(token).then_some(start)
    };
    tokens.iter().map(next).collect()
}

fn join(tokens: &[&str], joiner: Option<&str>) -> (String, Vec<usize>) {
    let spaces_are_tokens = tokens.iter().any(|token| !token.is_empty() && token.chars().all(|c| c == ' '));
    let with_letters = || tokens.iter().filter(|token| token.chars().any(char::is_alphabetic));
    let unspaced =
        3 * with_letters().filter(|token| token.chars().any(is_unspaced)).count() > with_letters().count();
    let is_latin_word = |token: &str| token.len() > 1 && token.chars().all(|c| c.is_ascii_alphabetic());
    let mut text = String::new();
    let mut bytes = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        if at > 0 {
            let spaced =
                !spaces_are_tokens && (!unspaced || (is_latin_word(tokens[at - 1]) && is_latin_word(token)));
            text.push_str(joiner.unwrap_or(if spaced { " " } else { "" }));
        }
        bytes.push(text.len());
        text.push_str(token);
    }
    (text, bytes)
}
