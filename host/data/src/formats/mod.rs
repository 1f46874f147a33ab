//! Turns a file or folder of any supported format into records, one at a time.
//!
//! CoNLL, brat, WebAnno, XML and HTML have a reader each. JSON, CSV, workbooks, Parquet, mail and running text
//! give records with named fields. `layouts` makes those of known tools plain, and `objects` reads them by a plan.

mod asq_phi;
mod brat;
mod columns;
mod conll;
mod conll_columns;
mod delimited;
mod detect;
pub(crate) mod facts;
mod files;
mod html;
mod json;
mod layouts;
mod limits;
mod line_counter;
mod literal;
mod mail;
pub(crate) mod names;
mod native;
mod objects;
mod parquet;
pub(crate) mod paths;
mod plain;
mod reading;
mod record;
pub(crate) mod roles;
pub(crate) mod scalars;
mod sink;
mod span_parts;
mod spans;
mod stream;
mod table;
mod tag_spelling;
mod tags;
#[cfg(test)]
mod tests;
pub(crate) mod tokens;
pub mod verbatim;
mod visit;
mod webanno;
mod word;
mod workbook;
mod xml;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use detect::{FileKind, extension, kind_of};
use files::{Container, DataFile};

pub use columns::columns;
pub(crate) use columns::each_row;
pub(crate) use limits::MOST_SPANS;
pub use objects::PLACEHOLDER;
pub(crate) use objects::listed_values;
pub use reading::{BlankLabels, Format, Offsets, PredictionFlags, Reading, SpanText};
pub(crate) use record::{FILE_KEY, INDEX_KEY, LINE_KEY, RecordKey, Said, UNTYPED};
pub use record::{
    Identifier, Place, RawMention, RawRecord, RawSpan, ReadingNotes, Repairs, SpanBasis, counted, losses,
};
pub use sink::{Beside, Options, Side, Sink};

/// Reads `path`, or the file or folder `member` within it if it is a zip archive.
pub fn read(path: &Path, member: Option<&str>, sink: &mut Sink) -> Result<()> {
    let file = top_file(path);
    if path.is_dir() {
        return read_folder(path, &file.name, sink, Archives::Opened { member });
    }
    read_files([file], sink, Archives::Opened { member })
}

/// Reads a file if all its records are in the native form. If they are not, it may have read some.
pub fn read_if_native(path: &Path, sink: &mut Sink) -> Result<bool> {
    let file = top_file(path);
    let is_json = path.is_file()
        && matches!(kind_of(&file, sink.options)?, FileKind::Records(container) if container.is_json());
    Ok(is_json && json::read_native(&file.stream(sink.options)?, &mut 0, sink)?)
}

fn top_file(path: &Path) -> DataFile {
    let name = path.display().to_string().trim_end_matches('/').into();
    DataFile { path: path.into(), name, id_in_folder: None }
}

#[derive(Clone, Copy)]
enum Archives<'a> {
    Opened { member: Option<&'a str> },
    Refused,
}

fn read_files(files: impl IntoIterator<Item = DataFile>, sink: &mut Sink, archives: Archives) -> Result<()> {
    // Files of one kind in a row share one layout, since each may be a single record.
    let mut batch: Option<(Container, Vec<DataFile>)> = None;
    for file in files {
        let kind = kind_of(&file, sink.options)?;
        let joins = |own: Container, other: Container| own == other || (own.is_json() && other.is_json());
        if let Some((container, files)) =
            batch.take_if(|(own, _)| !matches!(kind, FileKind::Records(other) if joins(*own, other)))
        {
            objects::read(container, &files, sink)?;
        }
        match kind {
            FileKind::Records(container) => batch.get_or_insert((container, Vec::new())).1.push(file),
            FileKind::Archive => read_archive(&file, sink, archives)?,
            FileKind::Brat => {
                let folder = file.path.parent().unwrap_or(&file.path);
                brat::read(std::slice::from_ref(&file.path), folder, &file.name, sink)?
            }
            FileKind::Conll => conll::read(&file.stream(sink.options)?, sink)?,
            FileKind::WebAnno => {
                webanno::read(&file.stream(sink.options)?, file.id_in_folder.as_deref(), sink)?
            }
            FileKind::AsqPhi => asq_phi::read(&file.stream(sink.options)?, sink)?,
            FileKind::Xml => xml::read(&file.stream(sink.options)?, &file.id(), sink)?,
            FileKind::Html => plain::paragraphs(&file.stream(sink.options)?, &file.id(), sink)?,
        }
    }
    batch.map_or(Ok(()), |(container, files)| objects::read(container, &files, sink))
}

fn read_archive(DataFile { path, name, .. }: &DataFile, sink: &mut Sink, archives: Archives) -> Result<()> {
    let Archives::Opened { member } = archives else {
        bail!("{name}: an archive within an archive is not read. Unpack the outer one")
    };
    let unpacked = stream::unzip(path, member).with_context(|| name.clone())?;
    read_folder(unpacked.path(), name, sink, Archives::Refused)
}

/// What lies beside data without being data.
fn is_paperwork(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let stem = name.trim_end_matches(".txt").trim_end_matches(".md").trim_end_matches("-dataset");
    let is_known = [
        "readme",
        "license",
        "licence",
        "source",
        "notice",
        "changelog",
        "__macosx",
        "dataset_info.json",
        "dataset_infos.json",
    ]
    .contains(&stem);
    (is_known || ["conf", "license"].contains(&extension(path).as_str()))
        && !path.with_extension("ann").exists()
}

fn read_folder(folder: &Path, name: &str, sink: &mut Sink, archives: Archives) -> Result<()> {
    let relative = leakmeter_files::source_files(folder, &is_paperwork)?;
    let found: Vec<PathBuf> = relative.into_iter().map(|file| folder.join(file)).collect();
    if found.iter().any(|file| extension(file) == "ann") {
        return brat::read(&found, folder, name, sink);
    }
    let depth = found.iter().map(|file| file.components().count()).min();
    let depth = depth.with_context(|| format!("{name} holds no data file"))?;
    let is_document = |file: &PathBuf| {
        matches!(
            extension(file).as_str(),
            "txt" | "md" | "html" | "htm" | "xml" | "log" | "eml" | "mbox" | "docx"
        )
    };
    let all_text = found.iter().all(is_document);
    let has_spans_beside = |file: &PathBuf| extension(file) == "json" && file.with_extension("txt").exists();
    ensure!(
        !found.iter().all(|file| has_spans_beside(file)
            || has_spans_beside(&file.with_extension("json")) && file.with_extension("json").exists()),
        "{name}: each .txt file has a .json file of the same name beside it, and such pairs are not read. Put each \
         text into its JSON file, as {{\"text\": ..., \"spans\": [...]}}"
    );
    // Slack's archive lists its channels and users at the top, and has a folder of messages for each channel.
    let is_at_top =
        |own: &str| found.iter().any(|file| file.ends_with(own) && file.components().count() == depth);
    let is_slack = is_at_top("users.json") && (is_at_top("channels.json") || is_at_top("dms.json"));
    sink.notes.format.extend(is_slack.then_some("Slack"));
    let mut files = Vec::new();
    for path in found {
        let relative = path.strip_prefix(folder)?;
        let name = format!("{name}/{}", relative.display());
        let id_in_folder = Some(relative.with_extension("").display().to_string());
        if is_slack && path.components().count() == depth {
            sink.notes.not_read.insert(relative.display().to_string());
        } else if !all_text && path.components().count() != depth + usize::from(is_slack) {
            sink.notes.problem("files in subfolders were not read", &Place::file(&name));
        } else if all_text && leakmeter_files::size(&path) == 0 {
            sink.notes.problem("empty files were skipped", &Place::file(&name));
        } else {
            files.push(DataFile { path, name, id_in_folder });
        }
    }
    read_files(files, sink, archives)
}
