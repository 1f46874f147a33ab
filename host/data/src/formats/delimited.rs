//! CSV and TSV, as spreadsheets save them.

use std::io::BufRead;

use anyhow::{Context, Result, anyhow, ensure};
use leakmeter_protocol::labels::fold;
use serde_json::Value;

use super::fields::Fields;
use super::record::{MOST_RECORD_BYTES, Place, ReadingNotes, Sink};
use super::roles::{FieldRole, role_of};
use super::stream::{Stream, utf8};
use super::token_rows::{
    TokenRows, {self},
};

const DELIMITERS: [u8; 4] = *b",;\t|";
const MOST_TITLE_ROWS: usize = 20;

fn parser(delimiter: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder
}

/// The delimiter and the header's row: the one that names the most known fields, a key one among them.
fn header(head: &str, wanted: &[&str]) -> Option<(u8, usize)> {
    let is_wanted = |cell: &str| wanted.iter().any(|name| fold(name) == fold(cell));
    let is_key = |cell: &str| {
        is_wanted(cell)
            || token_rows::TOKENS.contains(&fold(cell).as_str())
            || matches!(role_of(cell), Some((FieldRole::Text | FieldRole::Tokens | FieldRole::Spans, _)))
    };
    let mut best = None;
    for delimiter in DELIMITERS {
        for (at, row) in parser(delimiter)
            .from_reader(head.as_bytes())
            .into_records()
            .flatten()
            .take(MOST_TITLE_ROWS)
            .enumerate()
        {
            let known = row.iter().filter(|cell| is_wanted(cell) || role_of(cell).is_some()).count();
            let merit = (known, row.iter().filter(|cell| !cell.trim().is_empty()).count());
            // A title has fewer cells than the header below it. A row of data has no more.
            let better =
                |&(so_far, _, _): &((usize, usize), u8, usize)| merit.0 >= so_far.0 && merit.1 > so_far.1;
            if row.iter().any(is_key) && best.as_ref().is_none_or(better) {
                best = Some((merit, delimiter, at));
            }
        }
    }
    best.map(|(_, delimiter, at)| (delimiter, at))
}

/// Whether a file of unknown kind starts with a row of at least two known names.
pub fn has_header(head: &str) -> bool {
    head.lines().next().is_some_and(|line| {
        line.split(|c| DELIMITERS.map(char::from).contains(&c))
            .filter(|cell| role_of(cell.trim_matches('"')).is_some())
            .count()
            > 1
    })
}

/// The line of the first quote that breaks the rules of CSV. The parser would guess instead, and
/// so lose characters or swallow rows without a word.
fn stray_quote(stream: &Stream, delimiter: u8) -> Result<Option<u64>> {
    let mut line = 1;
    let mut opened = None;
    let mut cell_bytes = 0;
    let mut closed = false;
    let mut reader = stream.reader()?;
    loop {
        let bytes = reader.fill_buf().map_err(|error| stream.fault(error))?;
        for &byte in bytes {
            let ends_cell = opened.is_none() && [delimiter, b'\n', b'\r'].contains(&byte);
            match byte {
                b'"' if opened.is_some() => (opened, closed) = (None, true),
                b'"' if cell_bytes == 0 || closed => (opened, closed) = (Some(line), false),
                _ if ends_cell => closed = false,
                b' ' => {}
                _ if closed => return Ok(Some(line)),
                _ => {}
            }
            cell_bytes = if ends_cell { 0 } else { cell_bytes + 1 };
            line += u64::from(byte == b'\n');
        }
        ensure!(
            cell_bytes <= MOST_RECORD_BYTES,
            "{}: a cell is over the limit of {} MiB",
            stream.place.at(opened.unwrap_or(line)),
            MOST_RECORD_BYTES >> 20
        );
        match bytes.len() {
            0 => return Ok(opened),
            length => reader.consume(length),
        }
    }
}

fn each_row(
    stream: &Stream,
    wanted: &[&str],
    mut each: impl FnMut(Result<Value, &str>, Place) -> Result<()>,
) -> Result<u8> {
    let head = stream.head()?;
    let first = head.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let commonest = DELIMITERS
        .into_iter()
        .rev()
        .max_by_key(|&delimiter| first.bytes().filter(|&byte| byte == delimiter).count());
    let (delimiter, titles) =
        header(&head, wanted).or(commonest.map(|delimiter| (delimiter, 0))).unwrap_or((b',', 0));
    let stray = stray_quote(stream, delimiter)?;
    if let Some(line) = stray.filter(|_| delimiter != b'\t') {
        return Err(anyhow!(
            "{}: a quoted cell is not closed properly. Double each quote within it, or save the file \
             from a spreadsheet",
            stream.place.at(line)
        ));
    }
    if let Some(line) = stray {
        each(
            Err("file has a quote that is no quoting, so all its quotes are read as text"),
            stream.place.at(line),
        )?;
    }
    // The parser ends a row at CR, and so has not yet counted the LF when the next row starts.
    let lag = u64::from(
        stream.reader()?.split(b'\n').next().is_some_and(|line| line.is_ok_and(|line| line.ends_with(b"\r"))),
    );
    let mut names: Option<Vec<String>> = None;
    // Where the header has a space after each delimiter, that space is no part of a text.
    let mut padding = "";
    // Tab-separated files often do no quoting at all.
    for (at, row) in parser(delimiter)
        .quoting(stray.is_none())
        .from_reader(stream.reader()?)
        .into_byte_records()
        .enumerate()
    {
        let row = row.with_context(|| format!("cannot read {}", stream.place))?;
        let place = stream.place.at(row
            .position()
            .map_or(0, |position| position.line() + if at > 0 { lag } else { 0 })
            .max(at as u64 + 1));
        let cells = row.iter().map(|cell| utf8(cell, &place)).collect::<Result<Vec<&str>>>()?;
        let used = cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
        match &names {
            _ if used == 0 => {}
            None if at < titles => each(Err("rows above the header were skipped"), place)?,
            None => {
                let header: Vec<String> =
                    cells[..used].iter().map(|name| name.trim().trim_matches('"').to_owned()).collect();
                let repeats = |(at, name): &(usize, &String)| {
                    !name.is_empty() && header[..*at].iter().any(|other| fold(other) == fold(name))
                };
                let repeated = header.iter().enumerate().find(repeats).map(|(at, _)| at + 1);
                ensure!(
                    repeated.is_none(),
                    "{place}: column {} has the name of an earlier one. Rename it",
                    repeated.unwrap_or(0)
                );
                padding = if used > 1 && cells[1..used].iter().all(|name| name.starts_with(' ')) {
                    " "
                } else {
                    ""
                };
                names = Some(header);
            }
            Some(names) if names.iter().eq(cells[..used].iter().map(|cell| cell.trim())) => {
                each(Err("repeats of the header were skipped"), place)?
            }
            Some(names) => {
                ensure!(
                    used <= names.len(),
                    "{place}: the row has {used} cells, and the header {}. Quote each cell that holds \
                     the delimiter",
                    names.len()
                );
                if cells.len() < names.len() {
                    each(
                        Err("rows have fewer cells than the header; the rest were taken as empty"),
                        place.clone(),
                    )?;
                }
                let unpadded = |(at, cell): (usize, &str)| {
                    cell.strip_prefix(padding).filter(|_| at > 0).unwrap_or(cell).to_owned()
                };
                let cells = cells
                    .into_iter()
                    .enumerate()
                    .map(unpadded)
                    .chain(std::iter::repeat(String::new()))
                    .map(Value::from);
                each(
                    Ok(Value::Object(
                        names.iter().cloned().zip(cells).filter(|cell| !cell.0.is_empty()).collect(),
                    )),
                    place,
                )?;
            }
        }
    }
    Ok(delimiter)
}

pub fn read(stream: &Stream, sink: &mut Sink) -> Result<()> {
    let mut fields = Fields::new("CSV");
    let mut by_token = None;
    let wanted: Vec<&str> = [&sink.reading.text, &sink.reading.spans, &sink.reading.tokens]
        .into_iter()
        .flatten()
        .map(String::as_str)
        .collect();
    let delimiter = each_row(stream, &wanted, |row, place| match row {
        Ok(row) => match by_token.get_or_insert_with(|| TokenRows::detect(&row, sink)) {
            Some(tokens) => tokens.put(&row, place, sink),
            None => fields.put(row, place, sink),
        },
        Err(problem) => {
            sink.notes.problem(problem, &place);
            Ok(())
        }
    })?;
    by_token.flatten().map_or(Ok(()), |mut tokens| tokens.finish(sink))?;
    sink.notes.fields.insert("delimiter", format!("{:?}", char::from(delimiter)));
    fields.finish(sink)
}

/// The named columns of every row, for a table that is no dataset.
pub fn rows(
    path: &std::path::Path,
    columns: &[&str],
    encoding: Option<&str>,
    notes: &mut ReadingNotes,
) -> Result<Vec<Vec<String>>> {
    let stream = Stream::open(path, &path.display().to_string(), encoding)?;
    let mut rows = Vec::new();
    let mut keep = |row: Value, place: Place| {
        let row = row.as_object().with_context(|| format!("{place}: the record is not an object"))?;
        let cell = |&column: &&str| {
            let found = row
                .get(column)
                .or_else(|| row.iter().find(|(name, _)| fold(name) == fold(column)).map(|cell| cell.1));
            let found = found.with_context(|| {
                format!("{place}: there is no column `{column}`. The file has: {}", super::roles::names(row))
            })?;
            let text =
                if found.is_null() { Some(String::new()) } else { super::spans::scalar(found.clone()) };
            text.with_context(|| format!("{place}: `{column}` is neither a string nor a number"))
        };
        rows.push(columns.iter().map(cell).collect::<Result<_>>()?);
        Ok(())
    };
    if stream.head()?.trim_start().starts_with(['{', '[']) {
        super::json::values(&stream, &mut keep)?;
    } else {
        each_row(&stream, columns, |row, place| {
            row.map_or_else(
                |problem| {
                    notes.problem(problem, &place);
                    Ok(())
                },
                |row| keep(row, place.clone()),
            )
        })?;
    }
    ensure!(!rows.is_empty(), "{}: the file has no rows", stream.place);
    Ok(rows)
}
