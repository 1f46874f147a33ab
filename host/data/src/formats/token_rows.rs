//! A table with one row for each token, and a column that names the sentence.

use anyhow::{Result, ensure};
use leakmeter_protocol::labels::fold;
use serde_json::Value;

use super::record::{MOST_TOKENS, Place, RawRecord, Sink};
use super::tags;

const SENTENCES: [&str; 7] =
    ["sentence#", "sentenceid", "sentenceidx", "sentid", "sentence", "docid", "documentid"];
pub const TOKENS: [&str; 4] = ["word", "words", "token", "tokens"];
const TAGS: [&str; 7] = ["tag", "tags", "nertag", "nertags", "ner", "label", "labels"];

pub struct TokenRows {
    /// The names of the sentence's, the token's and the tag's column.
    columns: [String; 3],
    /// The open sentence's name, and the place of its first row.
    name: String,
    place: Place,
    pairs: Vec<(String, String)>,
}

impl TokenRows {
    /// `None` unless this first row is laid out so.
    pub fn detect(row: &Value, sink: &mut Sink) -> Option<Self> {
        let column = |asked: &Option<String>, names: &[&str]| {
            let mut names = asked.iter().map(|name| fold(name)).chain(names.iter().map(|&name| name.into()));
            names.find_map(|name| row.as_object()?.keys().find(|key| fold(key) == name).cloned())
        };
        let token = column(&sink.reading.tokens, &TOKENS)?;
        let tag = column(&sink.reading.tags, &TAGS)?;
        let first = row[&tag].as_str()?.trim();
        let sentence = column(&sink.reading.id, &SENTENCES)
            .filter(|_| tags::is_outside(first) || tags::prefixed(first).is_some())?;
        sink.notes.format.insert("one token a row");
        let columns = [sentence, token, tag];
        sink.notes.fields.extend(["sentence", "tokens", "tags"].into_iter().zip(columns.clone()));
        Some(Self { columns, name: String::new(), place: Place::default(), pairs: Vec::new() })
    }

    /// A row that names no sentence continues the open one.
    pub fn put(&mut self, row: &Value, place: Place, sink: &mut Sink) -> Result<()> {
        let [name, token, tag] =
            self.columns.each_ref().map(|key| row[key].as_str().unwrap_or_default().to_owned());
        if self.pairs.is_empty() || (!name.trim().is_empty() && name != self.name) {
            self.finish(sink)?;
            self.name = name;
            self.place = place;
        }
        ensure!(
            self.pairs.len() < MOST_TOKENS,
            "{}: the sentence is over the limit of {MOST_TOKENS} tokens. Split it",
            self.place
        );
        self.pairs.push((token, tag));
        Ok(())
    }

    pub fn finish(&mut self, sink: &mut Sink) -> Result<()> {
        if self.pairs.is_empty() {
            return Ok(());
        }
        let (text, spans) = tags::assemble(&std::mem::take(&mut self.pairs), None, &self.place, sink);
        sink.put(RawRecord {
            place: self.place.clone(),
            text: Some(text),
            spans: Some(spans),
            ..RawRecord::default()
        })
    }
}
