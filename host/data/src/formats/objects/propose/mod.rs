//! Proposes a plan, where the options leave it open. All guessing at what fields mean is here.
//!
//! `envelope` finds the records, and `survey` gathers evidence on their fields. `text` then chooses the text, and
//! `marks` the field of gold or of predictions.

mod envelope;
mod field;
mod listed;
mod marks;
mod named_text;
mod rows;
mod survey;
mod text;
mod token_units;
mod unlisted;

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use leakmeter_messages::wording;

use super::plan::{FieldMarks, Plan, TextFields};
use crate::formats::files::{Container, DataFile};
use crate::formats::layouts::{Chats, Framing, chat};
use crate::formats::names::says_key;
use crate::formats::record::ReadingNotes;
use crate::formats::roles::{FieldRole, folded, has_role, role_of};
use crate::formats::sink::{Options, Side};
use crate::formats::span_parts::part_of;
use field::{Field, FieldShape};
use survey::{FieldSurvey, tokens_field};

const MOST_KEYS: usize = 12;
const MOST_WORDS_OF_A_KEY: f64 = 8.0;

/// With it come the records' keys that may be printed.
pub fn plan(
    container: Container,
    files: &[DataFile],
    options: Options,
    notes: &mut ReadingNotes,
) -> Result<(Plan, HashSet<String>)> {
    let may_pair = options.reading.text.iter().all(|name| name == chat::PROMPT);
    let chats = if may_pair { Chats::Pairs } else { Chats::Absent };
    let mut framing = Framing { records: envelope::propose(container, files, options)?, chats };
    let mut survey = FieldSurvey::of(container, files, &framing, options)?;
    let are_pairs = survey.pairs > 0 && (!options.reading.text.is_empty() || has_marks_on_prompts(&survey));
    if !are_pairs {
        framing.chats = Chats::Absent;
        if survey.pairs > 0 {
            survey = FieldSurvey::of(container, files, &framing, options)?;
        }
        if !survey.chat.is_empty() {
            framing.chats = Chats::Whole;
        }
    }
    notes.format.extend((framing.chats != Chats::Absent).then_some("chat"));
    let plan = Plan { framing, ..of(&survey, notes).with_context(|| survey.place.to_string())? };
    plan.tell(notes);
    Ok((plan, survey.top_fields().map(|field| survey.shown(field).into()).collect()))
}

/// Whether the replies hold the marks, or offsets count in the prompts. Otherwise a chat is read whole.
fn has_marks_on_prompts(survey: &FieldSurvey) -> bool {
    let Ok(plan) = of(survey, &mut ReadingNotes::default()) else { return false };
    let is_on_prompts = |name: &String| {
        survey.get(name).is_some_and(|own| {
            own.has(FieldShape::Spans)
                || (name == chat::REPLY
                    && (own.has_typed_values()
                        || !own.has(FieldShape::Keyed) && !own.has(FieldShape::Unreadable)))
        })
    };
    survey.pairs == survey.records && plan.marks.fields(&TextFields::default()).iter().any(is_on_prompts)
}

fn of(survey: &FieldSurvey, notes: &mut ReadingNotes) -> Result<Plan> {
    let side = survey.options.side;
    let has_names = !survey.container.is_running_text();
    if survey.records == 0 {
        return Ok(Plan::default());
    }
    check_named_fields(survey)?;
    let mut text = text::choose(survey, rows::text_is_the_value(survey).then_some("text"))?;
    let names: Vec<&str> = survey.top_fields().map(|field| field.name.as_str()).collect();
    let tokens = tokens_field(names.into_iter(), survey.options).and_then(|name| survey.get(name));
    let marks = marks::choose(survey, &text, tokens, notes)?;
    // A lone `word` is a token only in a table of tokens.
    let tokens =
        tokens.filter(|tokens| !tokens.is_scalar() || marks.has_tags()).map(|tokens| tokens.name.clone());
    let read = marks.fields(&text);
    if matches!(&marks, FieldMarks::Redacted(field) if text.names().contains(field)) {
        text = TextFields::default();
    }
    let has_text = !text.names().is_empty() || tokens.is_some() || matches!(marks, FieldMarks::Inline(_));
    ensure!(
        has_text || !side.is_gold(),
        "no field holds the text. Name it with --text-field{}. To read each line whole, pass --format lines. {}",
        text::example(survey),
        survey.names()
    );

    let never_writes_empty =
        read.iter().filter_map(|name| survey.get(name)).all(|field| field.empty == 0 && field.filled > 0);
    Ok(Plan {
        framing: Framing::default(),
        tool: tool_column(survey, &marks)?,
        keys: if side.needs_keys() { keys(survey, &text, &read) } else { Vec::new() },
        empty_cell_is_no_find: !side.is_gold() && survey.container.has_cells() && never_writes_empty,
        text,
        tokens,
        marks,
        has_names,
    })
}

/// Rows of several tools would be scored as their union.
fn tool_column(survey: &FieldSurvey, marks: &FieldMarks) -> Result<Option<String>> {
    let (Some((column, tools)), Side::Predictions(beside)) = (&survey.tools, survey.options.side) else {
        return Ok(None);
    };
    let is_named = tools.iter().any(|tool| folded(tool) == folded(beside.name));
    ensure!(
        is_named || tools.len() < 2 || !matches!(marks, FieldMarks::SpanRows(_)),
        "`{column}` names several tools: {}. Give the file once for each, as in --pred NAME=FILE. If they are parts of one \
         tool, remove that column",
        wording::list(tools)
    );
    Ok((is_named && tools.len() > 1).then(|| column.clone()))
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
