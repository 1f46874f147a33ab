//! Turns a file or folder of any supported format into records, one at a time.

mod brat;
mod conll;
mod delimited;
mod fields;
mod html;
mod json;
mod label_studio;
mod literal;
mod native;
mod parquet;
mod plain;
mod predicted;
mod record;
mod roles;
mod spans;
mod stream;
mod tags;
#[cfg(test)]
mod tests;
mod token_rows;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use delimited::rows as delimited_rows;
use leakmeter_files as files;
pub use record::{
    Format, Identifier, Offsets, Place, RawRecord, RawSpan, Reading, ReadingNotes, Sink, SpanText,
};
use stream::Stream;

/// Reads `path`, or the file or folder `member` within it if it is a zip archive.
pub fn read(path: &Path, member: Option<&str>, sink: &mut Sink) -> Result<()> {
    read_named(path, path.display().to_string().trim_end_matches('/'), member, sink, true)
}

fn read_named(path: &Path, name: &str, member: Option<&str>, sink: &mut Sink, may_unzip: bool) -> Result<()> {
    if path.is_dir() {
        return read_folder(path, name, sink, may_unzip);
    }
    ensure!(path.exists(), "{name}: there is no such file or folder. Check the path");
    ensure!(
        path.is_file(),
        "{name} is a pipe or a device, and data is read more than once. Save it to a file first"
    );
    match &stream::magic(path).with_context(|| format!("cannot read {name}"))? {
        b"PAR1" => return parquet::read(path, name, sink),
        b"PK\x03\x04" if may_unzip => {
            let unpacked = stream::unzip(path, member).with_context(|| name.to_owned())?;
            return read_folder(unpacked.path(), name, sink, false);
        }
        b"PK\x03\x04" => bail!("{name}: an archive within an archive is not read. Unpack the outer one"),
        _ => {}
    }
    if extension(path) == "ann" {
        return brat::read(&[path.with_extension("txt")], path.parent().unwrap_or(path), name, sink);
    }
    let stream = Stream::open(path, name, sink.reading.encoding.as_deref())?;
    let head = stream.head()?;
    ensure!(
        !head.trim().is_empty(),
        "{name}:1: the file is empty. Write one JSON object a line, such as {{\"text\": \"Call Ida.\"}}"
    );
    match sink.reading.format.map_or_else(|| detect(path, name, &head), Ok)? {
        Format::Json => json::read(&stream, sink),
        Format::Csv => delimited::read(&stream, sink),
        Format::Conll => conll::read(&stream, sink),
        Format::Text => plain::whole(&stream, path, sink),
        Format::Lines => plain::lines(&stream, sink),
        Format::Html => plain::paragraphs(&stream, path, sink),
    }
}

/// In lower case, and without a final `.gz`.
fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz")
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_owned())
        .unwrap_or_default()
}

fn detect(path: &Path, name: &str, head: &str) -> Result<Format> {
    let squeezed: String = head.chars().filter(|c| !c.is_whitespace()).take(3).collect();
    let is_json = ["{\"", "[{", "[[\"", "[\""].iter().any(|start| squeezed.starts_with(start));
    Ok(match extension(path).as_str() {
        "json" | "jsonl" | "ndjson" => Format::Json,
        "html" | "htm" => Format::Html,
        "conll" | "conllu" | "iob" | "iob2" | "bio" | "bioes" => Format::Conll,
        "parquet" => bail!("{name} does not start as a Parquet file does. Download or export it again"),
        _ if is_json => Format::Json,
        "csv" => Format::Csv,
        _ if delimited::has_header(head) && !conll::recognises(head) => Format::Csv,
        _ if conll::recognises(head) => Format::Conll,
        "tsv" => Format::Csv,
        _ if head.contains('\0') => {
            bail!("{name} is not text, Parquet, gzip or zip. Export it as JSON Lines or CSV")
        }
        _ => Format::Text,
    })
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

fn read_folder(folder: &Path, name: &str, sink: &mut Sink, may_unzip: bool) -> Result<()> {
    let found: Vec<PathBuf> =
        files::source_files(folder, &is_paperwork)?.into_iter().map(|file| folder.join(file)).collect();
    if found.iter().any(|file| extension(file) == "ann") {
        return brat::read(&found, folder, name, sink);
    }
    let depth = found.iter().map(|file| file.components().count()).min();
    ensure!(depth.is_some(), "{name} holds no data file");
    let all_text = found.iter().all(|file| matches!(extension(file).as_str(), "txt" | "md" | "html"));
    for file in &found {
        let place = format!("{name}/{}", file.strip_prefix(folder)?.display());
        if !all_text && Some(file.components().count()) != depth {
            sink.notes.problem("files in subfolders were not read", &Place::file(&place));
        } else if all_text && files::size(file) == 0 {
            sink.notes.problem("empty files were skipped", &Place::file(&place));
        } else {
            sink.file_id = Some(file.strip_prefix(folder)?.with_extension("").display().to_string());
            read_named(file, &place, None, sink, may_unzip)?;
        }
    }
    sink.file_id = None;
    Ok(())
}
