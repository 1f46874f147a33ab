//! CSV and TSV, row by row, with the place of each cell.

use anyhow::{Context, Result, bail, ensure};
use leakmeter_protocol::document::Name;

use super::fields::{Fields, Step, is_alike};
use super::input::Input;
use super::record::{Role, Written};
use super::{Each, Scope};
use crate::formats::delimited::{DELIMITERS, has_header, layout, stray_quote};
use crate::formats::limits::MOST_COLUMNS;
use crate::formats::stream::Stream;

/// Whether a first line shows that a table follows, whose quotes and cells no mask may take.
pub fn is_header(line: &str, scope: &Scope) -> bool {
    let cells =
        Vec::from_iter(line.split(DELIMITERS.map(char::from)).map(|cell| cell.trim().trim_matches('"')));
    has_header(line)
        || scope.text.iter().chain(&scope.keep).any(|name| cells.iter().any(|cell| is_alike(cell, name)))
}

/// `raw` has been read already. A file has a `stream`, and is laid out as when it was scored. A pipe shows only its
/// first line.
pub fn read(
    input: &mut Input,
    mut raw: String,
    stream: Option<Stream>,
    fields: &mut Fields,
    each: &mut Each,
) -> Result<()> {
    if raw.is_empty() {
        input.line(&mut raw)?;
    }
    let wanted = Vec::from_iter(fields.scope.text.iter().chain(&fields.scope.keep).map(String::as_str));
    let (delimiter, header) = layout(&stream.as_ref().map_or(Ok(raw.clone()), Stream::head)?, &wanted);
    // Tab-separated files often do no quoting at all.
    let has_stray_quote = stream.filter(|_| delimiter == b'\t').map(|own| stray_quote(&own, delimiter));
    let has_quoting = has_stray_quote.transpose()?.flatten().is_none();

    let mut names: Vec<Name> = Vec::new();
    let mut rows = 0;
    while !raw.is_empty() || input.line(&mut raw)? {
        let line = input.lines;
        let place = format!("{}:{line}", input.name);
        let cells = cells(input, &mut raw, char::from(delimiter), has_quoting).context(place.clone())?;
        let is_blank = raw.trim_end_matches(['\n', '\r']).is_empty();
        let is_header = !is_blank && rows == header.row && header.has_names;
        rows += usize::from(!is_blank);
        if is_header {
            names = cells.iter().map(|cell| cell.text(&raw).trim().trim_matches('"').into()).collect();
        }
        // With a cell too many or too few, any column's text may stand in another.
        let is_spare = |cell: &Written| cell.text(&raw).trim().is_empty();
        let lacks_a_cell = !is_blank && names.iter().skip(cells.len()).any(|name| !name.is_empty());
        let fits = !header.has_names || (cells.iter().skip(names.len()).all(is_spare) && !lacks_a_cell);
        for (at, cell) in cells.into_iter().enumerate() {
            let name = names.get(at).cloned().unwrap_or_else(|| format!("column {}", at + 1).into());
            fields.add(&raw, cell, &[Step::Column(name)], is_header)?;
        }
        if is_header {
            fields.ensure_found(input.name)?;
        }
        let role = if is_header { Role::Frame } else { Role::Record };
        each(fields.close(std::mem::take(&mut raw), line, role, fits).context(place)?)?;
    }
    Ok(())
}

/// `raw` holds the row's first line, and gets any others.
fn cells(input: &mut Input, raw: &mut String, delimiter: char, has_quoting: bool) -> Result<Vec<Written>> {
    const UNCLOSED: &str = "a quoted cell is not closed properly. Double each quote within it, or save the file from a spreadsheet";
    let (mut cells, mut start) = (Vec::new(), 0);
    loop {
        let mut end = start;
        if has_quoting && raw[start..].starts_with('"') {
            while raw[end..].starts_with('"') {
                end += 1;
                while !raw[end..].contains('"') {
                    end = raw.len();
                    ensure!(input.line(raw)?, UNCLOSED);
                }
                end += raw[end..].find('"').unwrap_or(0) + 1;
            }
            cells.push(Written::Quoted(start + 1..end - 1));
            end = raw.len() - raw[end..].trim_start_matches(' ').len();
        } else {
            end = raw[start..].find([delimiter, '\n', '\r']).map_or(raw.len(), |length| start + length);
            cells.push(Written::Plain(start..end));
        }
        ensure!(cells.len() <= MOST_COLUMNS, "the row is over the limit of {MOST_COLUMNS} cells. Split it");
        match raw[end..].chars().next() {
            Some(next) if next == delimiter => start = end + 1,
            Some('\n' | '\r') | None => return Ok(cells),
            Some(_) => bail!(UNCLOSED),
        }
    }
}
