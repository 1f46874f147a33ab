//! The names by which fields are known, and the taking of a field by its name.

use leakmeter_protocol::labels::fold;
use serde_json::{Map, Value};

use super::record::Reading;

#[derive(Clone, Copy, PartialEq)]
pub enum FieldRole {
    Text,
    Spans,
    Id,
    Lang,
    Group,
    Tokens,
    Tags,
    Part,
    Error,
}

/// For each role, the names that fill it, folded, the likeliest first.
pub const ROLES: [(FieldRole, &str, &str); 9] = [
    (
        FieldRole::Text,
        "text",
        "text fulltext sourcetext generatedtext originaltext rawtext unmaskedtext content sentence \
         document body note message utterance query input data",
    ),
    (
        FieldRole::Spans,
        "spans",
        "spans entities goldspans nerspans privacymask piispans pii.suggestion entitymentions \
         annotations ents piientities pii gold labels label annotation",
    ),
    (FieldRole::Id, "id", "id docid documentid uid recordid textid noteid uuid sampleid"),
    (FieldRole::Lang, "lang", "lang language languagecode langcode"),
    (FieldRole::Group, "group", "group groupid templateid template curid"),
    (FieldRole::Tokens, "tokens", "tokens words"),
    (FieldRole::Tags, "tags", "nertags tags ner nerlabels biotags biolabels iob bio"),
    (FieldRole::Part, "part", "split part datasettype"),
    (FieldRole::Error, "error", "error"),
];

pub fn role_of(name: &str) -> Option<(FieldRole, usize)> {
    let name = fold(name);
    ROLES.iter().find_map(|(role, _, names)| Some((*role, names.split(' ').position(|known| known == name)?)))
}

pub fn named(reading: &Reading, role: FieldRole) -> Option<&str> {
    let Reading { text, spans, id, lang, group, tokens, tags, .. } = reading;
    [text, spans, id, lang, group, tokens, tags].get(role as usize)?.as_deref()
}

/// The field of this name in any letter case or, failing that, the one that its dots lead to.
pub fn take(object: &mut Map<String, Value>, name: &str) -> Option<Value> {
    if let Some(value) = object
        .get(name)
        .or_else(|| object.iter().find(|(key, _)| fold(key) == fold(name)).map(|field| field.1))
    {
        return Some(value.clone());
    }
    let (outer, inner) = name.split_once('.')?;
    let outer = object.get_mut(outer)?;
    if let Some(parsed) = outer.as_str().and_then(super::literal::parse) {
        *outer = parsed;
    }
    take(outer.as_object_mut()?, inner)
}

/// A key that is no identifier may be a document's text, so it is not quoted.
pub fn shown(key: &str) -> &str {
    let is_name = key.len() <= 32
        && key.starts_with(char::is_alphabetic)
        && key.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_name { key } else { "(another name)" }
}

pub fn names(object: &Map<String, Value>) -> String {
    leakmeter_messages::wording::list(object.keys().take(30).map(|key| shown(key)))
}
