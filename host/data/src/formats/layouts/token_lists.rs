//! Tokens that are objects or pairs. They become a list of words, with a list beside it for each key.

use serde_json::Value;

use crate::formats::record::Object;
use crate::formats::roles::{FieldRole, has_role};

const WORD_KEYS: [&str; 4] = ["text", "token", "word", "form"];
/// A wider gap between two tokens is no white space.
const WIDEST_GAP: usize = 1000;

pub fn lift(record: &mut Object) {
    let is_nested = |(key, list): &(&String, &Value)| {
        (list[0].is_object() || list[0].is_array()) && has_role(key, FieldRole::Tokens)
    };
    let Some((name, Value::Array(tokens))) = record.iter().find(is_nested) else { return };
    let mut columns = Object::new();
    if let Some(first) = tokens[0].as_object() {
        let Some(word) = WORD_KEYS.into_iter().find(|key| first.contains_key(*key)) else { return };
        let column = |key: &str| Value::from_iter(tokens.iter().map(|token| token[key].clone()));
        let others =
            first.iter().filter(|(key, value)| *key != word && !value.is_number() && !value.is_boolean());
        columns.extend(others.map(|(key, _)| (format!("{name}.{key}"), column(key))));
        columns.insert(name.clone(), column(word));
        if !record.keys().any(|key| has_role(key, FieldRole::Text)) {
            columns
                .extend(spaced_as_their_offsets_say(tokens, word).map(|text| ("text".into(), text.into())));
        }
    } else if tokens.iter().all(|pair| pair.as_array().is_some_and(|pair| pair.len() == 2)) {
        let column = |at: usize| Value::from_iter(tokens.iter().map(|pair| pair[at].clone()));
        columns.extend([(name.clone(), column(0)), (format!("{name}.tag"), column(1))]);
    }
    record.extend(columns);
}

fn spaced_as_their_offsets_say(tokens: &[Value], word: &str) -> Option<String> {
    let mut text = String::new();
    let mut length = 0;
    for token in tokens {
        let gap = (token["start"].as_u64()? as usize).checked_sub(length).filter(|&gap| gap <= WIDEST_GAP)?;
        let word = token[word].as_str()?;
        text += &" ".repeat(gap);
        text += word;
        length += gap + word.chars().count();
    }
    Some(text)
}
