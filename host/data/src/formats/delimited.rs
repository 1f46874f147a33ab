//! CSV and TSV, as spreadsheets save them.

use std::io::BufRead;

use anyhow::{Context, Result, ensure};

use super::limits::{self, MOST_COLUMNS, MOST_RECORD_BYTES};
use super::line_counter::{LineCounter, line_ends};
use super::record::ReadingNotes;
use super::roles::role_of;
use super::stream::Stream;
use super::table::{FIRST_ROWS, Header, RowReader, known_header};
use super::visit::Each;

pub const DELIMITERS: [u8; 4] = *b",;\t|";

fn parser(delimiter: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder
}

fn first_rows(head: &str, delimiter: u8) -> Vec<Vec<String>> {
    let rows = parser(delimiter).from_reader(head.as_bytes()).into_records().flatten();
    rows.take(FIRST_ROWS).map(|row| row.iter().map(str::to_owned).collect()).collect()
}

/// The delimiter under which a row names the most known fields. Failing that, the one that gives the
/// most rows of one width.
pub fn layout(head: &str, wanted: &[&str]) -> (u8, Header) {
    let readings = DELIMITERS.map(|delimiter| (delimiter, first_rows(head, delimiter)));
    let mut best = None;
    for (delimiter, rows) in &readings {
        if let Some((merit, row)) = known_header(rows, wanted, best.map(|(merit, _, _)| merit)) {
            best = Some((merit, *delimiter, row));
        }
    }
    if let Some((_, delimiter, row)) = best {
        return (delimiter, Header::known(row));
    }
    let regularity = |rows: &[Vec<String>]| {
        let alike =
            |row: &Vec<String>| (rows.iter().filter(|other| other.len() == row.len()).count(), row.len());
        rows.iter().map(alike).max().filter(|&(_, width)| width > 1)
    };
    let (delimiter, rows) =
        readings.iter().rev().max_by_key(|(_, rows)| regularity(rows)).unwrap_or(&readings[0]);
    (*delimiter, Header::guessed(rows))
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
pub fn stray_quote(stream: &Stream, delimiter: u8) -> Result<Option<u64>> {
    let mut line = 1;
    let mut opened = None;
    let mut cell_bytes = 0;
    let mut closed = false;
    let (mut row_bytes, mut cells) = (0, 0);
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
            let ends_row = ends_cell && byte != delimiter;
            (row_bytes, cells) =
                if ends_row { (0, 0) } else { (row_bytes + 1, cells + usize::from(ends_cell)) };
        }
        let place = || stream.place.at(opened.unwrap_or(line));
        // A quote within a cell is written twice.
        limits::check_text(cell_bytes / 2).with_context(|| place().to_string())?;
        ensure!(
            row_bytes <= MOST_RECORD_BYTES && cells <= MOST_COLUMNS,
            "{}: the row is over the limit of {} MiB or {MOST_COLUMNS} cells. Split it",
            place(),
            MOST_RECORD_BYTES >> 20
        );
        match bytes.len() {
            0 => return Ok(opened),
            length => reader.consume(length),
        }
    }
}

/// `wanted` are the columns that the user named.
pub fn rows(stream: &Stream, wanted: &[&str], notes: &mut ReadingNotes, each: &mut Each) -> Result<()> {
    let (delimiter, header) = layout(&stream.head()?, wanted);
    notes.fields.insert("delimiter", format!("{:?}", char::from(delimiter)));
    let stray = stray_quote(stream, delimiter)?.map(|line| stream.place.at(line));
    if let Some(place) = &stray {
        // Tab-separated files often do no quoting at all.
        ensure!(
            delimiter == b'\t',
            "{place}: a quoted cell is not closed properly. Double each quote within it, or save the file \
             from a spreadsheet"
        );
        notes.problem("file has a quote that is no quoting, so all its quotes are read as text", place);
    }
    let mut reader =
        parser(delimiter).quoting(stray.is_none()).from_reader(LineCounter::new(stream.reader()?));
    let mut table = RowReader::new(header);
    let mut row = csv::ByteRecord::new();
    let fault = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => stream.fault(error),
        _ => anyhow::anyhow!("cannot read {}", stream.place),
    };
    while reader.read_byte_record(&mut row).map_err(fault)? {
        // The parser gives a row the line of the blank ones above it, so this counts back from its last byte.
        let last_byte = reader.position().byte().saturating_sub(1);
        let last_line = reader.get_mut().line_of(last_byte);
        let place = stream.place.at(last_line.saturating_sub(row.iter().map(line_ends).sum()));
        let cells = row.iter().map(str::from_utf8).collect::<Result<Vec<&str>, _>>()?;
        if let Some(record) = table.record(&cells, &place, notes)? {
            each(record, place)?;
        }
    }
    Ok(())
}
