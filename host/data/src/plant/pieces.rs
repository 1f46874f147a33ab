//! The invented text around a value: a sentence, a field of JSON, a pair in a log line, or a variation's own.

use leakmeter_protocol::probe::Variation;

use super::hosts::{Form, Host};

/// A value, with what may stand around it in any form.
#[derive(Clone)]
pub struct Subject {
    pub value: String,
    pub key: String,
    /// Before the value, and after it.
    pub sentence: [String; 2],
    pub round: usize,
}

pub struct Piece {
    pub before: String,
    pub value: String,
    pub after: String,
}

impl Piece {
    fn bare(value: impl Into<String>) -> Self {
        Self { before: String::new(), value: value.into(), after: String::new() }
    }

    fn between(self, before: impl AsRef<str>, after: impl AsRef<str>) -> Self {
        Self { before: before.as_ref().to_owned() + &self.before, after: self.after + after.as_ref(), ..self }
    }

    /// As a string of JSON.
    fn quoted(self) -> Self {
        let escaped = |text: String| {
            let quoted = serde_json::Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        Self { before: escaped(self.before), value: escaped(self.value), after: escaped(self.after) }
            .between("\"", "\"")
    }

    fn into_pair(self, key: &str) -> Self {
        let needs_quotes =
            [&self.before, &self.value, &self.after].iter().any(|text| text.contains([' ', '\n', '\t']));
        if needs_quotes { self.quoted() } else { self }.between(format!("{key}="), "")
    }

    fn into_field(self, key: &str, colon: &str) -> Self {
        self.quoted().between(format!("\"{key}\"{colon}"), "")
    }
}

impl Subject {
    fn in_sentence(&self, value: Piece) -> Piece {
        value.between(&self.sentence[0], &self.sentence[1])
    }

    /// On a line of its own.
    pub fn alone(&self, form: Form) -> Piece {
        let value = Piece::bare(&self.value);
        match form {
            Form::Prose => self.in_sentence(value),
            Form::Log => value.into_pair(&self.key),
            Form::Json { colon, .. } => value.into_field(&self.key, colon).between("{", "}"),
        }
    }

    /// The text that a variation puts it in, and the key for that. `None` for one that has no place of its own.
    fn placed(&self, variation: Variation) -> Option<(&'static str, Piece)> {
        let Self { value, key, round, .. } = self;
        let (bare, number) = (Piece::bare(value), round + 1);
        Some(match variation {
            Variation::Json => (
                "payload",
                bare.into_field(key, ":").between(format!("{{\"seq\":{number},"), ",\"status\":\"open\"}"),
            ),
            Variation::JsonEscape => {
                ("note", bare.between(format!("{}:\n", key.replace('_', " ")), "\nthanks"))
            }
            Variation::Path => (
                "file",
                Piece::bare(value.replace(' ', "_")).between(format!("/srv/data/{key}/"), "/summary"),
            ),
            Variation::Query => {
                let encoded = String::from_iter(url::form_urlencoded::byte_serialize(value.as_bytes()));
                (
                    "link",
                    Piece::bare(encoded).between(format!("https://app.example.com/find?{key}="), "&page=2"),
                )
            }
            Variation::Markdown => {
                let [before, after] = [["**", "**"], ["`", "`"], ["[", "](#top)"], ["_", "_"]][round % 4];
                ("message", self.in_sentence(bare.between(before, after)))
            }
            Variation::Table => {
                let bar = ["|", "\t", " | "][round % 3];
                (
                    "rows",
                    bare.between(format!("row{bar}{key}{bar}status\n{number}{bar}"), format!("{bar}open")),
                )
            }
            _ => return None,
        })
    }
}

impl Host {
    /// What goes between this host's two parts.
    pub fn fitted(&self, subject: &Subject, variation: Variation) -> Piece {
        let placed = subject.placed(variation);
        let has_a_place = placed.is_some();
        let (key, mut piece) = placed.unwrap_or((&subject.key, Piece::bare(&subject.value)));
        if variation == Variation::JsonEscape && !matches!(self.form, Form::Json { .. }) {
            piece = piece.into_field(key, ":").between("{", "}");
        }
        let apart = |piece: Piece, gap: &str| {
            let needs_a_gap = |next: Option<char>| next.is_some_and(|c| c != '\n' && !gap.contains(c));
            let [before, after] =
                [self.before.chars().next_back(), self.after.chars().next()].map(needs_a_gap);
            piece.between(if before { gap } else { "" }, if after { gap } else { "" })
        };
        match (self.form, variation) {
            (Form::Json { colon, is_first }, _) => {
                let is_taken = |key: &String| {
                    [&self.before, &self.after].iter().any(|own| own.contains(&format!("\"{key}\"")))
                };
                let key = (0..).map(|more| key.to_owned() + &"_".repeat(more)).find(|key| !is_taken(key));
                let comma = if is_first { String::new() } else { colon.replace(':', ",") };
                piece.into_field(&key.unwrap_or_default(), colon).between(comma, "")
            }
            (_, Variation::Table) => apart(piece, "\n"),
            (Form::Log, Variation::Json | Variation::JsonEscape) => apart(piece.between("payload=", ""), " "),
            (Form::Log, _) => apart(piece.into_pair(key), " "),
            (Form::Prose, Variation::Markdown) => apart(piece, " "),
            (Form::Prose, _) if has_a_place => apart(piece, "\n"),
            (Form::Prose, _) => apart(subject.in_sentence(piece), " "),
        }
    }
}
