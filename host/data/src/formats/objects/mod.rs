//! Records with named fields. What the fields mean is decided once, from evidence across the file.
//!
//! `survey` gathers that evidence and `layout` decides, with `marks` for the field of gold or of
//! predictions. `reader` then sees that field alone, so no other can stand in where it is blank.

mod cells;
mod field;
mod inline;
mod layout;
mod listed;
mod marks;
mod reader;
mod span_rows;
mod survey;
mod text_fields;
mod token_rows;
mod token_units;
mod unlisted;

use anyhow::Result;
pub use cells::listed_values;
use layout::Layout;
use reader::RecordReader;
use survey::FieldSurvey;
pub use unlisted::PLACEHOLDER;

use super::files::{Container, DataFile};
use super::json;
use super::layouts::Lifter;
use super::reading::Reading;
use super::record::ReadingNotes;
use super::sink::Sink;

pub fn read(container: Container, files: &[DataFile], sink: &mut Sink) -> Result<()> {
    let options = sink.options;
    sink.notes.format.insert(container.title());
    let mut already_read = 0;
    if container.is_json() && read_native(files, &mut already_read, sink)? {
        return Ok(());
    }
    let survey = FieldSurvey::of(container, files, options)?;
    let layout = Layout::decide(&survey, &mut sink.notes)?;
    let mut reader = RecordReader::new(&layout, options);
    for file in files {
        let mut lifter = Lifter::new(options);
        let mut of_container = ReadingNotes::default();
        file.values(container, options, &mut of_container, &mut |value, place| {
            if already_read > 0 {
                already_read -= 1;
                return Ok(());
            }
            let plain = lifter.lift(value, &place, &mut sink.notes)?;
            plain.iter().try_for_each(|record| reader.put(record, &place, file, sink))
        })?;
        sink.notes.absorb(of_container);
        reader.end_file(sink)?;
    }
    reader.finish(sink)
}

/// Gold in the native form needs no survey. False once a record is in another.
fn read_native(files: &[DataFile], count: &mut u64, sink: &mut Sink) -> Result<bool> {
    let options = sink.options;
    if !options.side.is_gold()
        || [options.reading, options.hints].iter().any(|own| **own != Reading::default())
    {
        return Ok(false);
    }
    for file in files {
        if !json::read_native(&file.stream(options)?, count, sink)? {
            return Ok(false);
        }
    }
    Ok(true)
}
