//! Paths into a record. A dot reaches into an object, and `[]` goes through the items of a list or an object.

use std::borrow::Cow;

use serde_json::Value;

use super::record::Object;
use super::roles::folded;
use super::scalars::unpacked;

pub const EACH: &str = "[]";

fn own_key<'a>(object: &'a Object, name: &str) -> Option<(&'a String, &'a Value)> {
    object.get_key_value(name).or_else(|| {
        let wanted = folded(name);
        object.iter().find(|(key, _)| folded(key) == wanted)
    })
}

/// Each way to cut a path into a key, which may have dots of its own, and the rest.
pub fn cuts(path: &str) -> impl Iterator<Item = (&str, &str)> {
    path.match_indices(['.', '[']).map(|(at, _)| path.split_at(at))
}

/// The field of this name in any letter case or, failing that, what the path leads to. `[]` gives a list.
pub fn field<'a>(object: &'a Object, path: &str) -> Option<Cow<'a, Value>> {
    let further = |(key, rest): (&str, &str)| match unpacked(own_key(object, key)?.1) {
        Cow::Borrowed(outer) => within(outer, rest),
        Cow::Owned(outer) => Some(Cow::Owned(within(&outer, rest)?.into_owned())),
    };
    own_key(object, path).map(|(_, value)| Cow::Borrowed(value)).or_else(|| cuts(path).find_map(further))
}

fn within<'a>(value: &'a Value, rest: &str) -> Option<Cow<'a, Value>> {
    let Some(rest) = rest.strip_prefix(EACH) else {
        return field(value.as_object()?, rest.strip_prefix('.')?);
    };
    let items = match value {
        Value::Array(_) | Value::Object(_) if rest.is_empty() => return Some(Cow::Borrowed(value)),
        Value::Array(items) => Vec::from_iter(items),
        other => other.as_object()?.values().collect(),
    };
    let found = Vec::from_iter(items.iter().filter_map(|item| Some(within(item, rest)?.into_owned())));
    (items.is_empty() || !found.is_empty()).then(|| Cow::Owned(found.into()))
}

/// Takes the items that the path leads to out of the object. Those of an object get their keys as ids.
pub fn take_items(object: &mut Object, path: &str) -> Option<Vec<Value>> {
    let (key, rest) = [(path, "")]
        .into_iter()
        .chain(cuts(path))
        .find_map(|(key, rest)| Some((own_key(object, key)?.0.clone(), rest)))?;
    let is_last = rest.is_empty() || rest == EACH;
    let inner = rest.trim_start_matches(EACH).trim_start_matches('.');
    match object.get_mut(&key)? {
        Value::Array(items) if is_last => Some(std::mem::take(items)),
        Value::Object(keyed) if is_last => Some(std::mem::take(keyed).into_iter().map(with_id).collect()),
        Value::Array(items) => {
            let of_item = |item: &mut Value| take_items(item.as_object_mut()?, inner);
            items.iter_mut().filter_map(of_item).reduce(|all, more| [all, more].concat())
        }
        other => take_items(other.as_object_mut()?, inner),
    }
}

/// The record that stands under a key.
pub fn with_id((id, value): (String, Value)) -> Value {
    match value {
        Value::Object(mut record) => {
            record.entry("id").or_insert(id.into());
            record.into()
        }
        Value::String(text) => serde_json::json!({"id": id, "text": text}),
        spans => serde_json::json!({"id": id, "spans": spans}),
    }
}

/// Whether the one path is the other, or leads on from it.
pub fn lies_within(inner: &str, outer: &str) -> bool {
    let [inner, outer] = [inner, outer].map(|path| folded(&path.replace(EACH, "")));
    inner.strip_prefix(outer.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Whether it says what a message or a part of one is, and so is not what anyone wrote.
pub fn is_structure(key: &str, value: &Value) -> bool {
    const SPEAKERS: [&str; 8] =
        ["user", "human", "assistant", "gpt", "system", "tool", "function_call", "observation"];
    match (key, value.as_str()) {
        (_, Some(word)) if word.starts_with("data:") && word.contains(";base64,") => true,
        ("from" | "sender", Some(word)) => SPEAKERS.contains(&word),
        ("data", Some(word)) => word.len() > 256 && !word.contains([' ', '@']),
        ("role" | "type" | "id" | "tool_call_id" | "tool_use_id" | "call_id" | "uuid", Some(word))
        | ("media_type" | "content_type" | "signature" | "model" | "status" | "stop_reason", Some(word)) => {
            !word.contains([' ', '@'])
        }
        _ => false,
    }
}

/// Whether it is what a tool was given or gave back, where keys and numbers may be personal too.
pub fn is_payload(key: &str, value: &Value) -> bool {
    value.is_object() && ["input", "arguments", "args", "json", "result", "response"].contains(&key)
}

/// All the text in a list or an object, with a line end between its pieces. `None` if it has none.
pub fn strings_within(value: &Value) -> Option<String> {
    fn gather(key: &str, value: &Value, text: &mut String) {
        match value {
            _ if is_structure(key, value) || value == "" => {}
            _ if is_payload(key, value) => text.extend([&value.to_string(), "\n"]),
            Value::String(piece) => text.extend([piece, "\n"]),
            Value::Array(items) => items.iter().for_each(|item| gather("", item, text)),
            // ServiceNow has each text twice.
            Value::Object(fields)
                if fields.len() == 2
                    && fields.get("display_value").is_some_and(|shown| *shown == value["value"]) =>
            {
                gather("", &value["value"], text)
            }
            Value::Object(fields) => fields.iter().for_each(|(key, value)| gather(key, value, text)),
            _ => {}
        }
    }
    let mut text = String::new();
    gather("", value, &mut text);
    text.pop().map(|_| text)
}
