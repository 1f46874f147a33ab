//! Which keys and values of a record are read, and which are left alone.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use leakmeter_messages::wording;
use leakmeter_protocol::document::Name;
use leakmeter_protocol::redaction::json::{Token, TokenKind};

use super::Scope;
use super::record::{Field, Record, Role, Written, counts};
use crate::formats::limits;
use crate::formats::names::is_plain_key;
use crate::formats::paths::{EACH, cuts};
use crate::formats::roles::{FieldRole, folded, has_role};
use crate::language;

/// Of the fields that are left alone. Any more are probably ids.
const MOST_NAMED: usize = 100;
const LONGEST_NAME: usize = 48;
/// A field that lies deeper goes by the path of so many steps.
const MOST_STEPS: usize = 32;

const KEYS: &str = "(keys)";
const OTHERS: &str = "(other fields)";

/// One step of the way from a record to a value.
pub enum Step {
    Item,
    Key(Name),
    /// A name from a header, which is known to be nobody's text.
    Column(Name),
}

/// What a whole input was like.
#[derive(Default)]
pub struct Survey {
    pub records: u64,
    pub languages: BTreeSet<String>,
    /// By the name of a field: its values that no tool read.
    pub left_alone: BTreeMap<Name, u64>,
    /// Records that were read whole, since they lack the text's field or do not fit their header.
    pub read_whole: u64,
    /// Those of `--keep` that no record has.
    pub never_kept: Vec<String>,
    /// How many records have each of the first few keys or columns. A header counts as one.
    first_steps: BTreeMap<Name, u64>,
    /// The paths of `--keep`, which are the user's own words.
    kept: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Kept,
    /// Neither of the options names it.
    Unnamed,
    /// The value of the text's field at this place.
    Text(usize),
    KeyWithinText,
}

pub struct Fields<'a> {
    pub scope: &'a Scope,
    survey: Survey,
    /// The paths of the options that some record has.
    found: BTreeSet<&'a str>,
    /// These three are of the record that is being read.
    open: Vec<(Field, Use)>,
    lang: Option<String>,
    has_text: bool,
}

/// Whether the path that the user wrote leads to these steps, or to something above them. It may pass over lists.
pub fn covers(path: &str, steps: &[Step], is_same: fn(&str, &str) -> bool) -> bool {
    let path = path.strip_prefix('.').unwrap_or(path);
    let [step, later @ ..] = &steps[..steps.len().min(MOST_STEPS)] else { return path.is_empty() };
    match (path.strip_prefix(EACH), step) {
        _ if path.is_empty() => true,
        (Some(rest), _) => covers(rest, later, is_same),
        (None, Step::Item) => covers(path, later, is_same),
        (None, Step::Key(key) | Step::Column(key)) => cuts(path)
            .chain([(path, "")])
            .any(|(own, rest)| is_same(own, key) && covers(rest, later, is_same)),
    }
}

pub fn is_alike(one: &str, other: &str) -> bool {
    folded(one) == folded(other)
}

/// The path, without any inner key that may be somebody's text. [`Survey::printable`] judges the first.
fn shown(steps: &[Step]) -> Name {
    let mut path = Name::default();
    for (at, step) in steps.iter().take(MOST_STEPS).enumerate() {
        match step {
            Step::Column(name) => path.push_str(name),
            Step::Key(key) if at == 0 => path.push_str(key),
            Step::Key(key) if is_plain_key(key) => path.extend([".", key]),
            Step::Key(_) | Step::Item => path.push_str(EACH),
        }
    }
    path
}

impl Survey {
    /// Counts by the names of fields. A name that only one record has, and that no program would give, is left out.
    pub fn printable(&self, counts: &BTreeMap<Name, u64>) -> BTreeMap<Name, u64> {
        let mut printable = BTreeMap::new();
        for (name, count) in counts {
            let first = name.split(['.', '[']).next().unwrap_or_default();
            let is_known = [KEYS, OTHERS, ""].contains(&first)
                || self.kept.iter().any(|own| own == name)
                || self
                    .first_steps
                    .get(name)
                    .or(self.first_steps.get(first))
                    .is_some_and(|&records| records > 1)
                || (is_plain_key(first) && !name.contains(['@', ' ']));
            *printable.entry(if is_known { name.clone() } else { OTHERS.into() }).or_default() += count;
        }
        printable
    }
}

impl<'a> Fields<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self {
            scope,
            survey: Survey { kept: scope.keep.clone(), ..Survey::default() },
            found: BTreeSet::new(),
            open: Vec::new(),
            lang: None,
            has_text: false,
        }
    }

    pub fn note_found(&mut self, path: &'a str) {
        self.found.insert(path);
    }

    /// `steps` lead to the value, or for a key to the value that it names.
    pub fn add(&mut self, raw: &str, written: Written, steps: &[Step], is_key: bool) -> Result<()> {
        limits::check_parts(self.open.len(), 0)?;
        let Scope { keep, text, lang_field, .. } = self.scope;
        // A slip in --keep must leave less alone, and one in --text-field must read more.
        let kept =
            keep.iter().filter(|path| !path.is_empty() && covers(path, steps, |one, other| one == other));
        let kept = Vec::from_iter(kept.map(String::as_str));
        let as_text = Vec::from_iter((0..text.len()).filter(|&at| covers(&text[at], steps, is_alike)));
        let is_within_text = || text.iter().any(|path| covers(path, &steps[..steps.len() - 1], is_alike));
        let used = match as_text.first() {
            _ if !kept.is_empty() => Use::Kept,
            Some(&at) if !is_key => Use::Text(at),
            Some(_) if is_within_text() => Use::KeyWithinText,
            _ => Use::Unnamed,
        };
        let named_by_user = kept.first().filter(|_| !is_key).map(|&path| Name::from(path));
        self.has_text |= !as_text.is_empty();
        self.found.extend(kept.into_iter().chain(as_text.into_iter().map(|at| text[at].as_str())));

        let names_the_language = match (lang_field, steps) {
            (Some(path), _) => covers(path, steps, is_alike),
            (None, [Step::Key(key) | Step::Column(key)]) => has_role(key, FieldRole::Lang),
            (None, _) => false,
        };
        if names_the_language && !is_key {
            self.found.extend(lang_field.as_deref());
            self.lang = self.lang.take().or_else(|| language::normalise(&written.text(raw)));
        }
        if let [Step::Key(key) | Step::Column(key)] = steps {
            let is_new_here = is_key || matches!(steps, [Step::Column(_)]);
            let may_be_a_name = !key.contains('@') && key.len() <= LONGEST_NAME;
            let first_steps = &mut self.survey.first_steps;
            if is_new_here
                && may_be_a_name
                && (first_steps.len() < MOST_NAMED || first_steps.contains_key(key))
            {
                *first_steps.entry(key.clone()).or_default() += 1;
            }
        }
        let name = named_by_user.unwrap_or_else(|| if is_key { KEYS.into() } else { shown(steps) });
        self.open.push((Field { written, name, read_in: None }, used));
        Ok(())
    }

    /// A text without fields. A line's end is no part of it.
    pub fn text_record(&mut self, raw: String, line: u64, role: Role) -> Result<Record> {
        let length = if role == Role::Record { raw.trim_end_matches(['\n', '\r']).len() } else { raw.len() };
        self.open.push((
            Field { written: Written::Plain(0..length), name: Name::default(), read_in: None },
            Use::Unnamed,
        ));
        self.close(raw, line, role, true)
    }

    /// The record of all that was added. Unless it `fits` the input's fields, all of it is read.
    pub fn close(&mut self, raw: String, line: u64, role: Role, fits: bool) -> Result<Record> {
        let is_a_record = counts(&raw, line, role);
        let lacks_text = !std::mem::take(&mut self.has_text) && is_a_record;
        let reads_unnamed = self.scope.text.is_empty() || lacks_text;
        self.survey.records += u64::from(is_a_record);
        self.survey.read_whole +=
            u64::from(is_a_record && (!fits || (lacks_text && !self.scope.text.is_empty())));

        let mut texts = Vec::new();
        let mut joined = Vec::new();
        for (at, (field, used)) in self.open.iter_mut().enumerate() {
            if matches!(field.written, Written::Json(Token { kind: TokenKind::Literal, .. })) {
                continue;
            }
            let text = field.written.text(&raw);
            match *used {
                _ if text.trim().is_empty() => {}
                // A kept key is the user's own word, or lies within a field that is named.
                Use::Kept if fits && field.name == KEYS => {}
                Use::Text(place) if fits => joined.push((place, at, text)),
                Use::Kept | Use::Unnamed if fits && (*used == Use::Kept || !reads_unnamed) => {
                    let left_alone = &mut self.survey.left_alone;
                    let has_room = left_alone.len() < MOST_NAMED || left_alone.contains_key(&field.name);
                    let name = if has_room { field.name.clone() } else { OTHERS.into() };
                    *left_alone.entry(name).or_default() += 1;
                }
                _ => {
                    field.read_in = Some((texts.len(), 0..text.len()));
                    texts.push(text.into_owned());
                }
            }
        }
        // As when they were scored: in the order of the flags, with a line end between them.
        joined.sort_by_key(|&(place, ..)| place);
        let mut whole = String::new();
        for (_, at, text) in joined {
            whole.extend((!whole.is_empty()).then_some('\n'));
            self.open[at].0.read_in = Some((texts.len(), whole.len()..whole.len() + text.len()));
            whole += &text;
        }
        texts.extend(Some(whole).filter(|whole| !whole.is_empty()));
        texts.iter().try_for_each(|text| limits::check_text(text.len()))?;

        let lang = self.lang.take();
        self.survey.languages.extend(lang.clone().filter(|_| self.survey.languages.len() < MOST_NAMED));
        Ok(Record {
            line,
            role,
            lang,
            texts,
            raw,
            fields: self.open.drain(..).map(|(field, _)| field).collect(),
        })
    }

    /// A misspelt field would leave the real one unread.
    pub fn ensure_found(&self, name: &str) -> Result<()> {
        let Scope { text, records, .. } = self.scope;
        let absent =
            Vec::from_iter(text.iter().chain(records).filter(|path| !self.found.contains(path.as_str())));
        ensure!(
            absent.is_empty(),
            "{name}: no record has the field {}. Check the spelling, or leave the flag out to read everything",
            wording::or(absent.iter().map(|path| format!("`{path}`")))
        );
        Ok(())
    }

    pub fn finish(mut self, name: &str) -> Result<Survey> {
        self.survey.left_alone = self.survey.printable(&self.survey.left_alone);
        if self.survey.records > 0 {
            self.ensure_found(name)?;
            let absent = self.scope.keep.iter().filter(|path| !self.found.contains(path.as_str()));
            self.survey.never_kept = absent.cloned().collect();
        }
        Ok(self.survey)
    }
}
