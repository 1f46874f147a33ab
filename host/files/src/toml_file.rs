//! Reads study, entry and dataset files, and reports all their mistakes at once, with their lines.

use std::fmt::Display;

use anyhow::{Result, bail};
use leakmeter_messages::wording;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

/// A TOML file and the mistakes found in it so far.
pub struct TomlFile {
    name: String,
    text: String,
    mistakes: Vec<(usize, String)>,
}

impl TomlFile {
    pub fn new(name: impl Display, text: impl Into<String>) -> Self {
        Self { name: name.to_string(), text: text.into(), mistakes: Vec::new() }
    }

    pub fn has_mistakes(&self) -> bool {
        !self.mistakes.is_empty()
    }

    /// For settings that come from flags alone. Their mistakes have no place.
    pub fn none() -> Self {
        Self::new("", "")
    }

    fn line_at(&self, byte: usize) -> usize {
        1 + self.text.bytes().take(byte).filter(|&byte| byte == b'\n').count()
    }

    /// What can be read of the file. Each key that cannot is noted and left out, so `T` should
    /// have a default for every key.
    pub fn parse<T: DeserializeOwned + Default>(&mut self) -> T {
        let text = self.text.clone();
        let (mut table, errors) = DeTable::parse_recoverable(&text);
        for error in errors {
            self.note(&error);
        }
        loop {
            let error = match T::deserialize(Deserializer::from(table.clone())) {
                Ok(value) => return value,
                Err(error) => error,
            };
            self.note(&error);
            if !error.span().is_some_and(|span| prune(table.get_mut(), span.start)) {
                return T::default();
            }
        }
    }

    fn note(&mut self, error: &toml::de::Error) {
        let line = self.line_at(error.span().map_or(0, |span| span.start));
        let names: Vec<&str> = error.message().split('`').skip(1).step_by(2).collect();
        let message = match (error.message(), names.split_first()) {
            (message, Some((wrong, known))) if message.starts_with("unknown ") => {
                let what = if message.starts_with("unknown field") { "key" } else { "value" };
                match wording::suggestion(wrong, known.iter().copied()) {
                    none if none.is_empty() => {
                        format!("unknown {what} `{wrong}`. Use one of: {}", known.join(", "))
                    }
                    suggestion => format!("unknown {what} `{wrong}`.{suggestion}"),
                }
            }
            (message, _) => message.trim().replace('\n', ", "),
        };
        // One slip often trips the parser more than once.
        if self.mistakes.iter().all(|mistake| mistake.0 != line) {
            self.mistakes.push((line, message));
        }
    }

    /// Notes a mistake at a key, such as `["data", "1", "path"]`, or as near to it as the file goes.
    pub fn mistake(&mut self, key: &[&str], message: impl Display) {
        let root = DeValue::Table(DeTable::parse_recoverable(&self.text).0.into_inner());
        let mut value = &root;
        let mut byte = 0;
        for step in key {
            let next = match value {
                DeValue::Table(table) => {
                    table.iter().find(|(name, _)| name.get_ref() == step).map(|(_, value)| value)
                }
                DeValue::Array(items) => step.parse::<usize>().ok().and_then(|at| items.get(at)),
                _ => None,
            };
            let Some(next) = next else { break };
            value = next.get_ref();
            byte = next.span().start;
        }
        self.mistakes.push((self.line_at(byte), message.to_string()));
    }

    pub fn finish(mut self) -> Result<()> {
        self.mistakes.sort();
        let place = |line: usize| {
            if self.text.is_empty() { String::new() } else { format!("{}:{line}: ", self.name) }
        };
        let placed = |(line, message): &(usize, String)| format!("{}{message}", place(*line));
        let messages: Vec<String> = self.mistakes.iter().map(placed).collect();
        match messages.as_slice() {
            [] => Ok(()),
            [only] => bail!("{only}"),
            all => bail!("{} mistakes:\n  {}", all.len(), all.join("\n  ")),
        }
    }
}

/// Removes the innermost key whose name or value holds this byte.
fn prune(table: &mut DeTable, byte: usize) -> bool {
    fn within(value: &mut Spanned<DeValue>, byte: usize) -> bool {
        match value.get_mut() {
            DeValue::Table(table) => prune(table, byte),
            DeValue::Array(items) => items.iter_mut().any(|item| within(item, byte)),
            _ => false,
        }
    }
    if table.iter_mut().any(|(_, value)| within(value, byte)) {
        return true;
    }
    let at_fault =
        table.iter().find(|(key, value)| key.span().contains(&byte) || value.span().contains(&byte));
    at_fault.map(|(key, _)| key.clone()).and_then(|key| table.remove(&key)).is_some()
}

/// Reads a file that has nothing to check beyond its keys and their types.
pub fn parse<T: DeserializeOwned + Default>(name: impl Display, text: &str) -> Result<T> {
    let mut file = TomlFile::new(name, text);
    let value = file.parse();
    file.finish().map(|()| value)
}

/// Parses a flag's value as the study file's key of the same name would be.
pub fn word<T: DeserializeOwned>(word: &str) -> Result<T, String> {
    T::deserialize(toml::Value::String(word.to_lowercase()))
        .map_err(|error| error.message().replace("variant", "value"))
}
