//! What the fields of a file mean. It is decided once, and then holds for every record.

use anyhow::{Context, Result, bail, ensure};

use super::field::Field;
use super::marks::{self, FieldMarks};
use super::span_rows;
use super::survey::{FieldSurvey, tokens_field};
use super::text_fields::TextFields;
use crate::formats::names::says_key;
use crate::formats::record::ReadingNotes;
use crate::formats::roles::{FieldRole, has_role, role_of};
use crate::formats::span_parts::part_of;

const MOST_KEYS: usize = 12;
const MOST_WORDS_OF_A_KEY: f64 = 8.0;

pub struct Layout {
    pub text: TextFields,
    pub tokens: Option<String>,
    pub marks: FieldMarks,
    /// The fields that may identify a record.
    pub keys: Vec<String>,
    /// A table of predictions that never writes `[]` leaves the cell empty where a tool found nothing.
    pub empty_cell_is_no_find: bool,
    /// Running text has no fields of its own to tell of.
    pub has_names: bool,
}

impl Layout {
    pub fn decide(survey: &FieldSurvey, notes: &mut ReadingNotes) -> Result<Self> {
        Self::of(survey, notes).with_context(|| survey.place.to_string())
    }

    fn of(survey: &FieldSurvey, notes: &mut ReadingNotes) -> Result<Self> {
        let side = survey.options.side;
        let has_names = !survey.container.is_running_text();
        if survey.records == 0 {
            let text = TextFields::FirstOf(Vec::new());
            return Ok(Self {
                text,
                tokens: None,
                marks: FieldMarks::None,
                keys: Vec::new(),
                empty_cell_is_no_find: false,
                has_names,
            });
        }
        check_named_fields(survey)?;
        let mut text = TextFields::choose(survey, span_rows::text_is_the_value(survey).then_some("text"))?;
        let names: Vec<&str> = survey.top_fields().map(|field| field.name.as_str()).collect();
        let tokens = tokens_field(names.into_iter(), survey.options).and_then(|name| survey.get(name));
        let marks = marks::choose(survey, &text, tokens, notes)?;
        // A lone `word` is a token only in a table of tokens.
        let tokens =
            tokens.filter(|tokens| !tokens.is_scalar() || marks.has_tags()).map(|tokens| tokens.name.clone());
        let read = marks.fields(&text);
        if matches!(&marks, FieldMarks::Redacted(field) if text.names().contains(field)) {
            text = TextFields::FirstOf(Vec::new());
        }
        let has_text = !text.names().is_empty() || tokens.is_some() || matches!(marks, FieldMarks::Inline(_));
        ensure!(
            has_text || !side.is_gold(),
            "no field holds the text. Name it with --text-field. {}",
            survey.names()
        );
        if side.is_gold() && !marks.has_offsets() {
            text.warn_of_unread(survey, &read, notes);
        }

        let never_writes_empty =
            read.iter().filter_map(|name| survey.get(name)).all(|field| field.empty == 0 && field.filled > 0);
        let layout = Self {
            keys: if side.needs_keys() { keys(survey, &text, &read) } else { Vec::new() },
            empty_cell_is_no_find: !side.is_gold() && survey.container.has_cells() && never_writes_empty,
            text,
            tokens,
            marks,
            has_names,
        };
        layout.tell(read, notes);
        Ok(layout)
    }

    fn tell(&self, read: Vec<String>, notes: &mut ReadingNotes) {
        notes.format.extend(self.marks.title());
        notes.has_span_rows = matches!(self.marks, FieldMarks::SpanRows(_));
        let text = match &self.text {
            TextFields::Joined(names) => Some(names.join(" and ")),
            TextFields::FirstOf(names) => names.first().cloned(),
        };
        let marks = (!read.is_empty()).then(|| read.join(" and "));
        let fields = [("text", text), ("tokens", self.tokens.clone()), (self.marks.role(), marks)];
        for (role, name) in fields.into_iter().filter(|_| self.has_names) {
            notes.fields.extend(name.map(|name| (role, name)));
        }
        notes.marks_fields.extend(read);
    }
}

fn check_named_fields(survey: &FieldSurvey) -> Result<()> {
    for role in [FieldRole::Id, FieldRole::Lang, FieldRole::Group, FieldRole::Tokens, FieldRole::Tags] {
        if let Some(name) = role.named_in(survey.options.reading).filter(|name| survey.get(name).is_none()) {
            bail!("there is no field `{name}` for the {}. {}", role.title(), survey.names());
        }
    }
    Ok(())
}

/// Those whose names say that they identify a record, and those whose values all differ.
fn keys(survey: &FieldSurvey, text: &TextFields, read: &[String]) -> Vec<String> {
    let is_named = |field: &Field| says_key(&field.name) || has_role(field.own_name(), FieldRole::Id);
    let is_distinct = |field: &Field| {
        let has_other_use = role_of(&field.name).is_some_and(|(role, _)| role != FieldRole::Text)
            || part_of(&field.name).is_some_and(|_| field.name != "name");
        !field.repeats && field.filled == survey.records && !has_other_use
    };
    let is_short = |field: &&Field| {
        field.filled > 0 && field.is_scalar() && field.words_per_value() <= MOST_WORDS_OF_A_KEY
    };
    let is_free = |field: &&Field| !text.names().contains(&field.name) && !read.contains(&field.name);
    let mut keys: Vec<&Field> = survey.fields.iter().filter(is_short).filter(is_free).collect();
    keys.retain(|field| is_named(field) || is_distinct(field));
    keys.sort_by_key(|field| !is_named(field));
    keys.into_iter().take(MOST_KEYS).map(|field| field.name.clone()).collect()
}
