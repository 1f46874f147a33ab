//! Reads each record by the plan.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use leakmeter_protocol::document::Name;
use leakmeter_protocol::splits::GivenPart;
use serde_json::Value;

use super::plan::{FieldMarks, Plan, Source, TokenUnit};
use super::unread::Unread;
use super::{cells, inline, masks, span_rows, token_rows};
use crate::formats::files::DataFile;
use crate::formats::limits::MOST_SURVEYED;
use crate::formats::paths::field;
use crate::formats::record::{
    FILE_KEY, Object, PLANTED_KEY, Place, RawRecord, ReadingNotes, Said, SpanBasis,
};
use crate::formats::roles::{FieldRole, ROLES, folded, role_of};
use crate::formats::scalars::{is_blank, scalar, unpacked};
use crate::formats::sink::{Options, Side, Sink};
use crate::formats::tags::{Decoder, join_tagged_spans};
use crate::formats::tokens::{Sentence, place_spans};
use crate::formats::{facts, spans};

const ROLES_OF_A_WORD: [FieldRole; 5] =
    [FieldRole::Id, FieldRole::Lang, FieldRole::Group, FieldRole::Part, FieldRole::Error];
const NESTED_IDS: [&str; 4] = ["metadata.id", "meta.id", "metadata.doc_id", "metadata.provenance.doc_id"];

pub struct RecordReader<'a> {
    plan: &'a Plan,
    options: Options<'a>,
    decoder: Decoder<'a>,
    documents: span_rows::RowGatherer,
    sentence: token_rows::OpenSentence,
    records: u64,
}

impl<'a> RecordReader<'a> {
    pub fn new(plan: &'a Plan, options: Options<'a>) -> Self {
        let decoder = Decoder::new(options);
        Self {
            plan,
            options,
            decoder,
            documents: Default::default(),
            sentence: Default::default(),
            records: 0,
        }
    }

    pub fn put(
        &mut self,
        object: &Object,
        (place, file): (&Place, &DataFile),
        unread: Option<&mut Unread>,
        sink: &mut Sink,
    ) -> Result<()> {
        if self.is_of_another_tool(object) {
            sink.notes.problem("rows are another tool's, and were passed over", place);
            return Ok(());
        }
        if let FieldMarks::TokenRows(columns) = &self.plan.marks {
            unread.into_iter().for_each(|unread| unread.see(object, ""));
            return self.sentence.put(object, place, columns, &mut self.decoder, sink);
        }
        self.records += 1;
        let mut record = self.record(object, place, &mut sink.notes).with_context(|| place.to_string())?;
        unread.into_iter().for_each(|unread| unread.see(object, record.text.as_deref().unwrap_or_default()));
        if let Some(id) = file.id_in_folder.as_ref().filter(|_| self.options.side.needs_keys()) {
            record.keys.push((FILE_KEY.into(), id.into()));
        }
        match self.plan.marks {
            FieldMarks::SpanRows(_) => self.documents.add(record, sink),
            _ => sink.put(record),
        }
    }

    fn is_of_another_tool(&self, object: &Object) -> bool {
        let (Some(column), Side::Predictions(beside)) = (&self.plan.tool, self.options.side) else {
            return false;
        };
        field(object, column).and_then(|name| scalar(&name).map(|name| folded(&name)))
            != Some(folded(beside.name))
    }

    pub fn end_file(&mut self, sink: &mut Sink) -> Result<()> {
        let FieldMarks::TokenRows(columns) = &self.plan.marks else { return Ok(()) };
        self.sentence.close(columns, &mut self.decoder, sink)
    }

    pub fn finish(self, sink: &mut Sink) -> Result<()> {
        if let FieldMarks::TokenRows(columns) = &self.plan.marks {
            self.sentence.finish(columns, sink);
        }
        self.documents.finish(sink)?;
        self.decoder.finish(&mut sink.notes)
    }

    fn record(&mut self, object: &Object, place: &Place, notes: &mut ReadingNotes) -> Result<RawRecord> {
        let mut record = self.named_record(object, place, notes)?;
        let is_gold = self.options.side.is_gold();
        record.text = match self.plan.text.text(object) {
            // A tool that failed may have left its whole record empty.
            Err(_) if !is_gold => None,
            // So may a ticket that has only its subject.
            Err(_) | Ok(None)
                if matches!(self.plan.marks, FieldMarks::None) && self.plan.tokens.is_none() =>
            {
                Some(String::new())
            }
            text => text?,
        };
        let tokens =
            self.plan.tokens.as_ref().and_then(|name| field(object, name)).filter(|tokens| !tokens.is_null());
        let tokens = tokens.and_then(|tokens| cells::words(&tokens));
        if is_gold || record.said.is_none() {
            self.read_marks(object, tokens.as_deref(), &mut record, notes)?;
        }
        if let Some(tokens) = tokens.filter(|_| record.tokens.is_empty() && record.text.is_none()) {
            self.place_tokens(&tokens, &mut record, notes);
        }
        let may_lack_text = !is_gold || matches!(self.plan.marks, FieldMarks::SpanRows(_));
        ensure!(
            record.text.is_some() || may_lack_text,
            "no field holds the text. Give the record one, or remove it"
        );
        Ok(record)
    }

    /// A record with its id, language, group, part, error and keys.
    fn named_record(&self, object: &Object, place: &Place, notes: &mut ReadingNotes) -> Result<RawRecord> {
        let [mut id, lang, group, part, error] = self.words(object, notes);
        if matches!(self.plan.marks, FieldMarks::SpanRows(_)) && self.options.reading.id.is_none() {
            id = span_rows::document_id(object).map(Cow::Owned).or(id);
        }
        let id = id.or_else(|| NESTED_IDS.iter().find_map(|name| field(object, name)));
        let key = |name: &String| Some((name.into(), word(field(object, name), "").ok()??));
        Ok(RawRecord {
            place: place.clone(),
            id: word(id, "id")?,
            lang: word(lang, "language")?,
            group: word(group, "group")?,
            mark: part.and_then(|part| mark(&scalar(&part)?)),
            keys: self.plan.keys.iter().filter_map(key).collect(),
            said: error.and_then(|error| failure(&error)).map(|error| Box::new(Said::Error(error))),
            person: word(
                self.options.reading.person.as_ref().and_then(|name| field(object, name)),
                "person",
            )?,
            known_facts: if self.options.side.is_gold() { facts::of_record(object)? } else { None },
            planted: object
                .get(PLANTED_KEY)
                .map_or(Ok(Vec::new()), serde::Deserialize::deserialize)
                .ok()
                .context(
                    "the field `leakmeter` is not as `leakmeter data plant` wrote it. Plant the values again",
                )?,
            ..RawRecord::default()
        })
    }

    /// For each of [`ROLES_OF_A_WORD`], the field that the options name, or else the likeliest.
    fn words<'o>(&self, object: &'o Object, notes: &mut ReadingNotes) -> [Option<Cow<'o, Value>>; 5] {
        let Options { reading, hints, .. } = self.options;
        let named = ROLES_OF_A_WORD.map(|role| {
            role.named_in(reading).or(role.named_in(hints).filter(|hint| field(object, hint).is_some()))
        });
        let mut likeliest: [Option<(usize, &str)>; ROLES.len()] = Default::default();
        for key in
            object.keys().filter(|key| !named.iter().flatten().any(|name| name.eq_ignore_ascii_case(key)))
        {
            if let Some((role, rank)) = role_of(key) {
                let best = &mut likeliest[role as usize];
                *best = best.filter(|&(best, _)| best <= rank).or(Some((rank, key)));
            }
        }
        std::array::from_fn(|at| {
            let role = ROLES_OF_A_WORD[at];
            let name = named[at].or(likeliest[role as usize].map(|(_, key)| key))?;
            if self.plan.has_names && (role != FieldRole::Error || !self.options.side.is_gold()) {
                notes.fields.entry(role.title()).or_insert_with(|| name.into());
            }
            field(object, name)
        })
    }

    /// Leaves the record without spans if their field is blank.
    fn read_marks(
        &mut self,
        object: &Object,
        tokens: Option<&[String]>,
        record: &mut RawRecord,
        notes: &mut ReadingNotes,
    ) -> Result<()> {
        let filled = |name: &String| field(object, name).filter(|value| !is_blank(value));
        let is_empty_cell = |name: &String| {
            self.plan.empty_cell_is_no_find && field(object, name).is_some_and(|cell| *cell == "")
        };
        let is_gold = self.options.side.is_gold();
        match &self.plan.marks {
            FieldMarks::None | FieldMarks::TokenRows(_) => self.refuse_late_spans(object)?,
            FieldMarks::Listed(sources) => {
                match sources.iter().find_map(|source| Some((source, filled(&source.field)?))) {
                    Some((source, value)) => self.read_list(source, &value, tokens, record, notes)?,
                    None => record.spans = is_empty_cell(&sources[0].field).then(Vec::new),
                }
            }
            FieldMarks::SpanRows(columns) => record.spans = columns.spans(object, &record.place, notes)?,
            FieldMarks::Columns(columns) => {
                let own = columns
                    .iter()
                    .filter_map(|(name, label)| Some(cells::values(filled(name)?.as_ref(), label)));
                let has_failed =
                    columns.iter().all(|(name, _)| field(object, name).is_some_and(|cell| cell.is_null()));
                record.spans =
                    own.reduce(|all, more| [all, more].concat()).or((!is_gold && !has_failed).then(Vec::new));
            }
            FieldMarks::Inline(name) => {
                let own =
                    name.as_ref().map(|name| filled(name).and_then(|text| scalar(&text).map(String::from)));
                if let Some(tagged) = own.unwrap_or_else(|| record.text.clone()) {
                    let (text, spans) = inline::read_any(&tagged).unwrap_or((tagged, Vec::new()));
                    record.text = Some(text);
                    record.spans = Some(spans);
                }
            }
            FieldMarks::Redacted(name) => {
                let written = |cell: Cow<Value>| scalar(&cell).map(String::from);
                if is_gold {
                    let pair = record.text.as_ref().zip(filled(name).and_then(written));
                    record.spans = pair.map(|(text, redacted)| masks::hidden_spans(text, &redacted));
                } else {
                    record.said =
                        field(object, name).and_then(written).map(|own| Box::new(Said::Written(own)));
                }
            }
        }
        Ok(())
    }

    /// The survey does not read a large file to its end.
    fn refuse_late_spans(&self, object: &Object) -> Result<()> {
        if self.records > MOST_SURVEYED && self.options.reading.spans.is_none() {
            let holds_spans = |(key, value): &(&String, &Value)| {
                role_of(key).is_some_and(|(role, _)| role == FieldRole::Spans) && !is_blank(value)
            };
            if let Some((name, _)) = object.iter().find(holds_spans) {
                bail!(
                    "`{name}` is filled here, but in none of the first {MOST_SURVEYED} records. Move labelled \
                     records to the top"
                );
            }
        }
        Ok(())
    }

    fn read_list(
        &mut self,
        source: &Source,
        value: &Value,
        tokens: Option<&[String]>,
        record: &mut RawRecord,
        notes: &mut ReadingNotes,
    ) -> Result<()> {
        ensure!(
            !value.as_str().is_some_and(is_cut_short),
            "the list was cut short with `...`, as NumPy prints a long one. Write each list whole, as with tolist()"
        );
        let Some(unit) = source.unit else { return self.read_tags(value, tokens, record, notes) };
        if !self.options.side.is_gold() && unpacked(value).is_string() {
            notes.problem(
                "predictions are neither JSON nor a Python literal, and fail as tool_error",
                &record.place,
            );
            record.said = Some(Box::new(Said::Error(String::new())));
            return Ok(());
        }
        let mut spans = spans::read(value, &record.place, notes)?;
        join_tagged_spans(&mut spans);
        if let TokenUnit::Tokens { is_inclusive } = unit {
            for span in spans.iter_mut().filter(|span| span.basis == SpanBasis::Stored) {
                span.basis = SpanBasis::Tokens;
                span.end = span.end.saturating_add(is_inclusive.into());
                span.text = None;
            }
            self.place_tokens(
                tokens.context("the spans count tokens, but the record has none")?,
                record,
                notes,
            );
            place_spans(&mut spans, &record.tokens).with_context(|| {
                let flag = self.options.side.flag("offsets");
                format!("a span is empty or lies outside the tokens. If its token offsets count otherwise, pass {flag}")
            })?;
        }
        record.spans = Some(spans);
        Ok(())
    }

    /// Without tokens of their own, tags are on the words of the text or, for predictions, on gold's tokens.
    fn read_tags(
        &mut self,
        value: &Value,
        tokens: Option<&[String]>,
        record: &mut RawRecord,
        notes: &mut ReadingNotes,
    ) -> Result<()> {
        let tags = cells::tags(value).context("the tags are not a list of strings")?;
        let words =
            record.text.as_deref().map(|text| Vec::from_iter(text.split_whitespace().map(str::to_owned)));
        let side = self.options.side;
        match tokens.or(words.as_deref().filter(|words| words.len() == tags.len())) {
            Some(tokens) if side.is_gold() || !tags.is_empty() => {
                self.decoder.fill(record, tokens, &tags, notes)
            }
            Some(_) => Ok(()),
            None if side.is_gold() => {
                bail!(
                    "there are tags but no tokens, and the text has another number of words. Name \
                     the tokens' field with --tokens-field"
                )
            }
            None => {
                record.spans = Some(self.decoder.spans(&tags, &[], &record.place, notes)?);
                record.said = Some(Box::new(Said::Tags(tags.len())));
                Ok(())
            }
        }
    }

    fn place_tokens(&self, tokens: &[String], record: &mut RawRecord, notes: &mut ReadingNotes) {
        let sentence = Sentence::of(
            tokens,
            record.text.as_deref(),
            self.decoder.joiner(),
            |_| false,
            (&record.place, notes),
        );
        record.text = Some(sentence.text);
        record.tokens = sentence.ranges;
    }
}

fn is_cut_short(list: &str) -> bool {
    list.starts_with('[') && list.contains(" ... ") && unpacked(&list.into()).is_string()
}

fn word(value: Option<Cow<Value>>, what: &str) -> Result<Option<Name>> {
    let Some(value) = value.filter(|value| !value.is_null()) else { return Ok(None) };
    let word = scalar(&value).with_context(|| format!("the {what} is neither a string nor a number"))?;
    Ok(Some(Name::from(word.trim())).filter(|word| !word.is_empty()))
}

fn mark(part: &str) -> Option<GivenPart> {
    match part.trim().to_lowercase().as_str() {
        "train" | "training" => Some(GivenPart::Train),
        "dev" | "validation" | "valid" | "val" => Some(GivenPart::Dev),
        "test" => Some(GivenPart::Test),
        _ => None,
    }
}

/// `None` for what says that there was no error.
fn failure(error: &Value) -> Option<String> {
    let word = scalar(error).unwrap_or_default();
    let is_empty =
        error.as_array().is_some_and(Vec::is_empty) || error.as_object().is_some_and(Object::is_empty);
    let is_none =
        is_blank(error) || error == false || is_empty || ["false", "0"].contains(&folded(&word).as_str());
    (!is_none).then(|| word.into())
}
