//! Which fields hold the text.

use anyhow::{Result, bail};
use serde_json::Value;

use super::field::Field;
use super::survey::FieldSurvey;
use crate::formats::facts;
use crate::formats::names::{says_heading, says_redacted};
use crate::formats::record::{Object, ReadingNotes};
use crate::formats::roles::{FieldRole, field, role_of};
use crate::formats::scalars::scalar;
use crate::formats::sink::Options;

/// From this name on, a field is the text only if it holds prose, and no surer name is there.
const FIRST_DOUBTFUL: &str = "inputtext";
const WORDS_OF_PROSE: f64 = 2.5;

#[derive(Debug)]
pub enum TextFields {
    /// With a line end between them.
    Joined(Vec<String>),
    /// The first that a record has.
    FirstOf(Vec<String>),
}

fn rank(name: &str) -> Option<usize> {
    role_of(name).filter(|(role, _)| *role == FieldRole::Text).map(|(_, rank)| rank)
}

/// A name with commas is several, unless a field is called so.
fn each_named(names: &[String], is_there: impl Fn(&str) -> bool) -> Vec<String> {
    let each = |name: &String| -> Vec<String> {
        if is_there(name) {
            vec![name.clone()]
        } else {
            name.split(',').map(|part| part.trim().into()).collect()
        }
    };
    names.iter().flat_map(each).collect()
}

fn named(
    Options { reading, hints, .. }: Options,
    is_there: impl Fn(&str) -> bool + Copy,
) -> Option<Vec<String>> {
    let hinted =
        || Some(each_named(&hints.text, is_there)).filter(|names| names.iter().all(|name| is_there(name)));
    let names = if reading.text.is_empty() { hinted()? } else { each_named(&reading.text, is_there) };
    (!names.is_empty()).then_some(names)
}

/// The text of a record, as far as that one record shows.
pub fn likely_text(record: &Object, options: Options) -> Option<String> {
    let fields = named(options, |name| field(record, name).is_some()).map(TextFields::Joined).or_else(|| {
        let strings = record.iter().filter(|(key, value)| value.is_string() && rank(key).is_some());
        strings.min_by_key(|(key, _)| rank(key)).map(|(key, _)| TextFields::FirstOf(vec![key.clone()]))
    });
    fields?.text(record).ok()?
}

impl TextFields {
    /// `not` is a field that is known to hold something else.
    pub fn choose(survey: &FieldSurvey, not: Option<&str>) -> Result<Self> {
        let side = survey.options.side;
        if let Some(names) = named(survey.options, |name| survey.get(name).is_some()) {
            if let Some(name) = names.iter().find(|name| survey.get(name).is_none()) {
                bail!("there is no field `{name}` for the text. {}", survey.names());
            }
            return Ok(Self::Joined(names));
        }
        let is_free = |field: &&Field| {
            not.is_none_or(|not| !field.name.eq_ignore_ascii_case(not)) && !is_claimed(field, survey.options)
        };
        let mut known: Vec<&Field> =
            survey.top_fields().filter(is_free).filter(|field| rank(&field.name).is_some()).collect();
        known.sort_by_key(|field| rank(&field.name));
        let is_prose = |field: &&Field| field.words_per_value() >= WORDS_OF_PROSE;
        // Among predictions, `document` is as often an id.
        let is_sure = |field: &&Field| match rank(&field.name) {
            Some(0) => true,
            own => own < rank(FIRST_DOUBTFUL) && (side.is_gold() || is_prose(field)),
        };
        let mut chosen: Vec<&Field> = known
            .iter()
            .copied()
            .filter(is_sure)
            .filter(|field| rank(&field.name) == Some(0) || field.has_strings)
            .collect();
        if chosen.is_empty() {
            let is_original =
                |field: &&Field| side.is_gold() || field.name.to_lowercase().contains("original");
            chosen.extend(known.into_iter().filter(is_prose).find(is_original));
        }
        let own: Vec<&Field> = survey.top_fields().filter(|field| !field.name.starts_with('(')).collect();
        if let ([], &[only], true) = (&chosen[..], &own[..], side.is_gold()) {
            chosen.extend(Some(only).filter(|only| {
                only.has_strings && role_of(&only.name).is_none_or(|_| rank(&only.name).is_some())
            }));
        }
        Ok(Self::FirstOf(chosen.into_iter().map(|field| field.name.clone()).collect()))
    }

    pub fn names(&self) -> &[String] {
        let (Self::Joined(names) | Self::FirstOf(names)) = self;
        names
    }

    pub fn text(&self, record: &Object) -> Result<Option<String>> {
        let mut values = self.names().iter().filter_map(|name| Some((name, field(record, name)?)));
        match self {
            Self::Joined(names) if names.len() > 1 => {
                let parts: Vec<String> =
                    values.filter_map(|(_, value)| scalar(&value).map(String::from)).collect();
                Ok(Some(parts.join("\n")))
            }
            Self::Joined(_) => values.next().map(|(_, value)| as_text(&value)).transpose(),
            // `document` and `note` are as often a number as a text.
            Self::FirstOf(_) => {
                let found = values.find(|(name, value)| value.is_string() || rank(name) == Some(0));
                found.map(|(_, value)| as_text(&value)).transpose()
            }
        }
    }

    /// Names sit in a ticket's subject as well as in its description.
    pub fn warn_of_unread(&self, survey: &FieldSurvey, read: &[String], notes: &mut ReadingNotes) {
        let Self::FirstOf(names) = self else { return };
        let Some(text) = names.first() else { return };
        let is_unread = |field: &&Field| {
            let is_text = says_heading(&field.name) || rank(&field.name).is_some();
            let is_read = field.name == *text || read.contains(&field.name) || says_redacted(&field.name);
            is_text
                && !is_read
                && field.is_scalar()
                && field.records == survey.records
                && field.words_per_value() >= WORDS_OF_PROSE
        };
        for field in survey.top_fields().filter(is_unread) {
            let both = leakmeter_messages::wording::quoted(format!("{},{text}", field.name));
            let what = format!(
                "field `{}` holds text that is not read. To read it too, pass --text-field {both}",
                field.name
            );
            notes.problem(&what, &survey.place.at(0));
        }
    }
}

/// A field that was named for one role fills no other: `label` may be the language.
pub fn is_claimed(field: &Field, Options { reading, hints, side }: Options) -> bool {
    let roles = [FieldRole::Id, FieldRole::Lang, FieldRole::Group, FieldRole::Tokens];
    let mut names = roles
        .into_iter()
        .filter_map(|role| role.named_in(reading).or(role.named_in(hints).filter(|_| side.is_gold())));
    field.name == facts::FIELD || names.any(|name| name.eq_ignore_ascii_case(&field.name))
}

fn as_text(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        Value::Object(rows) if rows.contains_key("0") => {
            bail!("the file is stored by column. From pandas, write it with to_json(orient=\"records\")")
        }
        _ => bail!("the text is null or not a string. Give it a string, or remove the record"),
    }
}
