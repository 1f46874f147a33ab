//! WebAnno TSV 3, as WebAnno and INCEpTION export it. Each sentence is a document.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};

use super::conll::column_number;
use super::record::{Place, RawRecord, RawSpan, UNTYPED};
use super::sink::Sink;
use super::stream::Stream;

/// The token's number, its offsets and its text come before the layers' columns.
const TOKEN_COLUMNS: usize = 3;

pub fn recognises(head: &str) -> bool {
    head.trim_start().starts_with("#FORMAT=WebAnno")
}

pub fn read(stream: &Stream, file_id: Option<&str>, sink: &mut Sink) -> Result<()> {
    let column = match column_number(&sink.options.reading.tags) {
        Some(asked) => asked,
        None => label_column(&stream.head()?, sink).with_context(|| stream.place.to_string())?,
    };
    sink.notes.format.insert("WebAnno TSV");
    sink.notes.fields.insert("tags", format!("column {}", column + 1));
    sink.notes.marks_fields.insert(format!("column {}", column + 1));
    let mut sentence = WebannoSentence::default();
    stream.lines(|line, place| {
        if let Some(text) = line.strip_prefix("#Text=") {
            if sentence.origin.is_some() {
                std::mem::take(&mut sentence).close(file_id, sink)?;
            }
            sentence.add_text(text, place);
        } else if !line.starts_with('#') && !line.trim().is_empty() {
            sentence.add_token(line, column).with_context(|| {
                format!(
                    "{place}: the line is no token of WebAnno TSV 3 with a label in column {}",
                    column + 1
                )
            })?;
        }
        Ok(())
    })?;
    sentence.close(file_id, sink)
}

/// Each layer of spans has a column for each of its features, or one if it has none.
fn label_column(head: &str, sink: &Sink) -> Result<usize> {
    const OF_GRAMMAR: [&str; 5] = [".POS", ".Lemma", ".MorphologicalFeatures", ".Stem", ".Chunk"];
    let mut next = TOKEN_COLUMNS;
    let mut found = Vec::new();
    for layer in head.lines().filter_map(|line| line.trim().strip_prefix("#T_SP=")) {
        let mut names = layer.split('|').filter(|name| !name.is_empty());
        let name = names.next().unwrap_or_default();
        let features: Vec<String> = names.map(str::to_lowercase).collect();
        let is_label = |feature: &String| {
            ["value", "label", "type", "category", "kind"].iter().any(|word| feature.ends_with(word))
        };
        if !OF_GRAMMAR.iter().any(|ending| name.ends_with(ending)) {
            match features.iter().position(is_label) {
                Some(feature) => found.push(next + feature),
                None => found.extend(next..next + features.len().max(1)),
            }
        }
        next += features.len().max(1);
    }
    let flag = sink.options.side.flag("tags-field");
    match found[..] {
        [only] => Ok(only),
        [] => {
            bail!("this WebAnno file has no layer of entities. Export it as WebAnno TSV 3, with that layer")
        }
        _ => bail!(
            "several columns of this WebAnno file may hold the labels. Give the number of one with {flag}"
        ),
    }
}

fn unescaped(written: &str) -> String {
    let mut plain = String::new();
    let mut chars = written.chars();
    while let Some(c) = chars.next() {
        plain.push(match if c == '\\' { chars.next() } else { None } {
            Some('t') => '\t',
            Some('n') => '\n',
            Some('r') => '\r',
            escaped => escaped.unwrap_or(c),
        });
    }
    plain
}

#[derive(Default)]
struct WebannoSentence {
    place: Place,
    lines: Vec<String>,
    /// The offset of its first token in the whole file. These count UTF-16 units, as do the spans'.
    origin: Option<usize>,
    spans: Vec<(usize, usize, String)>,
    /// A span of several tokens has a number, as in `PERSON[1]`.
    by_number: HashMap<String, usize>,
}

impl WebannoSentence {
    fn add_text(&mut self, text: &str, place: Place) {
        if self.lines.is_empty() {
            self.place = place;
        }
        self.lines.push(unescaped(text));
    }

    fn add_token(&mut self, line: &str, column: usize) -> Option<()> {
        let cells: Vec<&str> = line.split('\t').collect();
        let (start, end) = cells.get(1)?.split_once('-')?;
        let start: usize = start.parse().ok()?;
        let origin = *self.origin.get_or_insert(start);
        let start = start.checked_sub(origin)?;
        let end = end.parse::<usize>().ok()?.checked_sub(origin)?;
        for written in cells.get(column)?.trim().split('|').filter(|written| !matches!(*written, "_" | "")) {
            let numbered = written.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
            let (label, number) = numbered.map_or((written, None), |(label, number)| (label, Some(number)));
            if let Some(&known) = number.and_then(|number| self.by_number.get(number)) {
                self.spans[known].1 = end;
                continue;
            }
            self.by_number.extend(number.map(|number| (number.into(), self.spans.len())));
            self.spans.push((start, end, if label == "*" { UNTYPED.into() } else { unescaped(label) }));
        }
        Some(())
    }

    fn close(self, file_id: Option<&str>, sink: &mut Sink) -> Result<()> {
        if self.lines.is_empty() {
            return Ok(());
        }
        let text = self.lines.join("\n");
        // For each UTF-16 unit, and for the end, the code point that it is in.
        let units = text.chars().zip(0..).flat_map(|(c, at)| std::iter::repeat_n(at, c.len_utf16()));
        let code_points: Vec<u32> = units.chain([text.chars().count() as u32]).collect();
        let span = |(start, end, label): &(usize, usize, String)| {
            Some(RawSpan::derived(*code_points.get(*start)?, *code_points.get(*end)?, label))
        };
        let spans = self.spans.iter().map(span).collect::<Option<_>>().with_context(|| {
            format!("{}: a token lies outside its sentence's text. Export the WebAnno file again", self.place)
        })?;
        let group = file_id.map(Into::into);
        sink.put(RawRecord {
            place: self.place,
            group,
            text: Some(text),
            spans: Some(spans),
            ..RawRecord::default()
        })
    }
}
