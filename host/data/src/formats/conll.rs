//! CoNLL: one token a line, with a blank line between sentences. Each sentence is a document.

use anyhow::{Context, Result, ensure};

use super::record::{MOST_TOKENS, Place, RawRecord, Sink};
use super::stream::Stream;
use super::tags::{
    is_outside, prefixed, {self},
};

struct TagColumns {
    tabs: bool,
    token: usize,
    tag: usize,
    /// Other columns that hold entity tags too.
    rivals: Vec<usize>,
    /// The tag is the last column of most rows, so that whatever follows it is the rest of its label.
    ends_row: bool,
    /// The column that names each token's sentence, in a table without blank lines.
    sentence: Option<usize>,
}

fn is_tag(field: &str) -> bool {
    is_outside(field.trim()) || field.trim() == "0" || prefixed(field.trim()).is_some()
}

fn columns(line: &str, tabs: bool) -> Vec<&str> {
    if tabs && line.contains('\t') {
        line.split('\t').collect()
    } else {
        line.split([' ', '\t']).filter(|field| !field.is_empty()).collect()
    }
}

fn layout(head: &str) -> Option<TagColumns> {
    let lines: Vec<&str> = head
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with('#') && !line.starts_with("-DOCSTART-"))
        .collect();
    let tabs = 2 * lines.iter().filter(|line| line.contains('\t')).count() > lines.len();
    let rows: Vec<Vec<&str>> = lines.iter().map(|line| columns(line, tabs)).collect();
    let count = |column: usize, test: &dyn Fn(&str) -> bool| {
        rows.iter().filter(|row| row.get(column).is_some_and(|field| test(field.trim()))).count()
    };
    let is_chunk =
        |field: &str| prefixed(field).is_some_and(|(_, label)| ["NP", "VP", "PP"].contains(&label));
    let width = rows.iter().map(Vec::len).max()?.min(32);
    let most = |found: usize| found > 0 && found + 1 + rows.len() / 10 >= rows.len();
    let mut found: Vec<usize> = (1..width)
        .filter(|&at| {
            most(count(at, &is_tag))
                && count(at, &|field| field == "0") < rows.len()
                && count(at, &is_chunk) == 0
        })
        .collect();
    if found.is_empty() {
        // Bare labels, as in `Ida PERSON`, are known only by the O between them.
        found.extend((1..width).rfind(|&at| 2 * count(at, &is_outside) > rows.len()));
    }
    let entities = |column: usize| count(column, &|field| !is_outside(field));
    let tag = found.iter().copied().find(|&column| entities(column) > 0).or(found.first().copied())?;
    let counts =
        |at: usize| most(count(at, &|field| field.split(['-', '.']).all(|part| part.parse::<u32>().is_ok())));
    let repeats = |at: usize| {
        2 * rows.windows(2).filter(|pair| pair[0].get(at) == pair[1].get(at)).count() >= rows.len()
    };
    let token = (0..tag).find(|&at| !counts(at) && !repeats(at)).unwrap_or(0);
    let rivals = found.iter().copied().filter(|&at| at != tag && entities(at) > 0).collect();
    let ends_row = !tabs
        && rows.iter().all(|row| row.len() <= tag + 1 || prefixed(row[tag]).is_some())
        && rows.iter().any(|row| row.len() == tag + 1);
    Some(TagColumns { tabs, token, tag, rivals, ends_row, sentence: (0..token).rfind(|&at| repeats(at)) })
}

/// Stricter than reading, since prose also has lines that end in `O` or in `e-mail`.
pub fn recognises(head: &str) -> bool {
    let Some(layout) = layout(head) else { return false };
    let lines = head
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with('#') && !line.starts_with("-DOCSTART-"));
    let rows: Vec<Vec<&str>> = lines.map(|line| columns(line, layout.tabs)).collect();
    let rows = &rows[usize::from(rows.len() > 2)..];
    let tags = || {
        rows.iter()
            .filter(|row| row.len() == rows[rows.len() / 2].len())
            .filter_map(|row| row.get(layout.tag))
            .map(|tag| tag.trim())
    };
    let is_plain = |tag: &&str| matches!(*tag, "O" | "0" | "o");
    rows.len() > 1
        && 10 * tags().count() >= 9 * rows.len()
        && (tags().any(|tag| is_plain(&tag)) || tags().all(|tag| tag.starts_with(['B', 'I'])))
}

#[derive(Default)]
struct Sentence {
    record: RawRecord,
    pairs: Vec<(String, String)>,
}

impl Sentence {
    fn comment(&mut self, comment: &str, group: &mut Option<String>) {
        let (key, value) = comment
            .split_once('=')
            .filter(|(key, _)| !key.contains('\t'))
            .or(comment.split_once(' '))
            .unwrap_or_default();
        match key.trim() {
            "text" => self.record.text = Some(value.trim().into()),
            "sent_id" | "id" => self.record.id = value.split_whitespace().next().map(Into::into),
            "newdoc id" | "newdoc_id" => *group = Some(value.trim().into()),
            "lang" | "language" => self.record.lang = Some(value.trim().into()),
            _ => {}
        }
        if let Some((_, domain)) =
            comment.split_once("\tdomain=").filter(|(_, domain)| domain.trim().len() == 2)
        {
            self.record.lang = Some(domain.trim().into());
        }
    }

    fn close(&mut self, group: Option<&String>, sink: &mut Sink) -> Result<()> {
        if self.pairs.is_empty() {
            return Ok(());
        }
        let Self { record, pairs } = std::mem::take(self);
        let (text, spans) = tags::assemble(&pairs, record.text.as_deref(), &record.place, sink);
        sink.put(RawRecord { text: Some(text), spans: Some(spans), group: group.map(Into::into), ..record })
    }
}

pub fn read(stream: &Stream, sink: &mut Sink) -> Result<()> {
    let head = stream.head()?;
    let file = &stream.place;
    let [asked, token] = [&sink.reading.tags, &sink.reading.tokens]
        .map(|column| column.as_ref()?.parse::<usize>().ok()?.checked_sub(1));
    let fallback = asked.map(|tag| TagColumns {
        tabs: head.contains('\t'),
        token: 0,
        tag,
        rivals: Vec::new(),
        ends_row: false,
        sentence: None,
    });
    let mut layout = layout(&head).or(fallback).with_context(|| {
        format!("{file}: no column holds tags such as O and B-PER. Give its number with --tags-field")
    })?;
    // By conlleval's convention, predictions stand after gold.
    let found = layout.rivals.last().filter(|_| !sink.needs_text).copied().unwrap_or(layout.tag);
    layout.tag = asked.unwrap_or(found);
    layout.token = token.unwrap_or(layout.token);
    if !layout.rivals.is_empty() && asked.is_none() {
        sink.notes.problem(
            &format!(
                "file has several columns of tags; column {} is used (see --tags-field)",
                layout.tag + 1
            ),
            file,
        );
    }
    sink.notes.format.insert("CoNLL");
    sink.notes.fields.extend([
        ("tokens", format!("column {}", layout.token + 1)),
        ("tags", format!("column {}", layout.tag + 1)),
    ]);
    // One marker at the top of a file says nothing about which sentences belong together.
    let grouped = head.matches("-DOCSTART-").count() + head.matches("# newdoc").count() > 1;

    let mut sentence = Sentence::default();
    let mut group = None;
    let mut articles = 0;
    let mut started = false;
    let mut last_name = String::new();
    stream.lines(|line, place: Place| {
        let fields = columns(line, layout.tabs);
        let tag = fields.get(layout.tag).map(|tag| tag.trim()).filter(|tag| !tag.is_empty());
        if line.trim().is_empty() || line.starts_with("-DOCSTART-") {
            sentence.close(group.as_ref().filter(|_| grouped), sink)?;
            if !line.trim().is_empty() {
                articles += 1;
                group = Some(format!("article-{articles}"));
            }
        } else if line.starts_with('#')
            && (tag.is_none()
                || (line.starts_with("# ") && !tag.is_some_and(is_tag))
                || line.starts_with("# text"))
            && (sentence.pairs.is_empty() || line.starts_with("# "))
        {
            sentence.comment(line[1..].trim_start(), &mut group);
        } else if !started
            && tag.is_none_or(|tag| {
                ["tag", "tags", "label", "ner", "ner_tag"].contains(&tag.to_lowercase().as_str())
            })
        {
            sink.notes.problem("lines above the first token were skipped", &place);
        } else if layout.token == 0 || layout.sentence.is_some() || !fields[0].contains(['-', '.']) {
            // Without tabs, a token that is a space leaves only its tag.
            let (token, tag) = match (tag, &fields[..]) {
                (None, &[tag]) if line.starts_with(' ') && is_tag(tag) => (" ", tag),
                _ => fields.get(layout.token).copied().zip(tag).with_context(|| {
                    format!("{place}: the line has no tag in column {}. Add one, such as O", layout.tag + 1)
                })?,
            };
            ensure!(
                layout.tabs || is_tag(tag) || !fields.last().is_some_and(|last| is_tag(last)),
                "{place}: the line has too many columns. If a token holds a space, separate the \
                 columns with tabs"
            );
            ensure!(
                sentence.pairs.len() < MOST_TOKENS,
                "{place}: the sentence is over the limit of {MOST_TOKENS} tokens. Put blank lines \
                 between sentences"
            );
            if let Some(name) =
                layout.sentence.and_then(|at| fields.get(at)).filter(|name| **name != last_name)
            {
                sentence.close(group.as_ref().filter(|_| grouped), sink)?;
                last_name = (*name).into();
            }
            if sentence.pairs.is_empty() {
                sentence.record.place = place;
            }
            started = true;
            let rest = fields
                .get(layout.tag + 1..)
                .filter(|_| layout.ends_row && asked.is_none())
                .unwrap_or_default();
            let tag = [&[tag], rest].concat().join(" ");
            sentence
                .pairs
                .push((if token.trim().is_empty() { token } else { token.trim_matches(' ') }.into(), tag));
        }
        Ok(())
    })?;
    sentence.close(group.as_ref().filter(|_| grouped), sink)
}
