//! A chat, as language models are trained on: the user's message is the text, and the reply the output.

use anyhow::{Result, bail};
use serde_json::Value;

use crate::formats::record::{Object, ReadingNotes};
use crate::formats::roles::{FieldRole, has_role};
use crate::formats::sink::Options;

pub fn lift(record: &mut Object, options: Options, notes: &mut ReadingNotes) -> Result<()> {
    let Some(messages) = record.get("messages").or(record.get("conversations")).and_then(Value::as_array)
    else {
        return Ok(());
    };
    if !options.reading.text.is_empty() || record.keys().any(|key| has_role(key, FieldRole::Text)) {
        return Ok(());
    }
    let said_by = |roles: [&str; 2]| -> Vec<Value> {
        let is_theirs =
            |message: &&Value| roles.iter().any(|&role| message["role"] == role || message["from"] == role);
        let words = |message: &Value| message.get("content").unwrap_or(&message["value"]).clone();
        messages.iter().filter(is_theirs).map(words).collect()
    };
    let replies = said_by(["assistant", "gpt"]);
    let [text] = &said_by(["user", "human"])[..] else {
        bail!("the chat has several messages from its user, or none. Give each text a record of its own")
    };
    notes.format.insert("chat");
    record.insert("text".into(), text.clone());
    record.extend(replies.into_iter().next_back().map(|reply| ("output".into(), reply)));
    Ok(())
}
