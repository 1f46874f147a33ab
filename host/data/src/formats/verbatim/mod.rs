//! Reads a file or a pipe so that it can be written again as it was, with only some of its text changed.

mod fields;
mod input;
mod json;
mod record;
mod table;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use leakmeter_files::toml_file::word;
use leakmeter_protocol::redaction::json::leaves;

use self::fields::Fields;
pub use self::fields::Survey;
pub use self::input::Charset;
use self::input::Input;
pub use self::record::{Record, Role};
use super::detect::{FileKind, extension, kind_of};
use super::files::Container;
use super::reading::{Format, Reading};
use super::sink::{Options, Side};
use super::stream::Stream;

const HEADING: &str = "Reading the input";

/// What of the input is read, and how.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = HEADING)]
pub struct Scope {
    /// Leave this field as it is, with all within it; repeat it. Dots reach into objects, and [] into lists
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub keep: Vec<String>,
    /// Read only this field, and leave all others as they are. Several are read as one text [default: every key and value]
    #[arg(long = "text-field", value_name = "FIELD,...", value_delimiter = ',')]
    pub text: Vec<String>,
    /// The list of records, in JSON that has an object around them
    #[arg(long, value_name = "PATH")]
    pub records: Option<String>,
    /// The field with a record's language [default: lang or language]
    #[arg(long, value_name = "FIELD")]
    pub lang_field: Option<String>,
    /// json, csv, text (one document) or lines (one a line) [default: detected; in a pipe, each line is JSON or text]
    #[arg(long, value_parser = word::<Format>)]
    pub format: Option<Format>,
    /// Such as windows-1252. The output has the same [default: UTF-8, or what a byte-order mark says]
    #[arg(long)]
    pub encoding: Option<String>,
}

impl Scope {
    fn names_fields(&self) -> bool {
        !self.keep.is_empty() || !self.text.is_empty() || self.records.is_some()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Json,
    /// A list is one record, where in other JSON it holds the records.
    JsonLines,
    Table,
    Lines,
    JsonOrTextLines,
    Whole,
}

#[derive(Clone)]
pub struct Source {
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    /// As messages call it.
    pub name: String,
    scope: Scope,
    layout: Layout,
}

pub type Each<'a> = dyn FnMut(Record) -> Result<()> + 'a;

impl Source {
    pub fn new(path: Option<&Path>, scope: Scope) -> Result<Self> {
        let path = path.filter(|&path| path != Path::new("-")).map(Path::to_path_buf);
        let name = path.as_ref().map_or("standard input".into(), |path| path.display().to_string());
        let mut source = Self { path, name, scope, layout: Layout::JsonOrTextLines };
        source.layout = source.layout()?;
        ensure!(
            source.layout != Layout::Whole || !source.scope.names_fields(),
            "{} is read as one text, which has no fields. Leave out --keep, --text-field and --records, or name its --format",
            source.name
        );
        Ok(source)
    }

    /// `None` for a pipe, which can be read only once.
    pub fn file(&self) -> Option<&Path> {
        self.path.as_deref().filter(|path| path.is_file())
    }

    fn layout(&self) -> Result<Layout> {
        let name = &self.name;
        if let Some(path) = &self.path {
            ensure!(path.exists(), "{name}: there is no such file. Check the path");
            ensure!(!path.is_dir(), "{name} is a folder. Name one file");
        }
        let container = match (self.file(), self.scope.format) {
            (Some(path), _) if leakmeter_files::size(path) == 0 && !path.is_symlink() => {
                Some(Container::Lines)
            }
            (Some(path), format) => {
                let reading =
                    &Reading { format, encoding: self.scope.encoding.clone(), ..Reading::default() };
                match kind_of(
                    &super::top_file(path),
                    Options { reading, hints: reading, side: Side::Gold { is_matched: false } },
                )? {
                    FileKind::Records(container) => Some(container),
                    FileKind::Conll | FileKind::WebAnno | FileKind::AsqPhi | FileKind::Brat => {
                        Some(Container::Text)
                    }
                    FileKind::Archive | FileKind::Xml | FileKind::Html => None,
                }
            }
            (None, None) if self.scope.records.is_none() => return Ok(Layout::JsonOrTextLines),
            (None, None | Some(Format::Json)) => Some(Container::Json),
            (None, Some(Format::Csv)) => Some(Container::Delimited),
            (None, Some(Format::Lines)) => Some(Container::Lines),
            (None, Some(Format::Text)) => Some(Container::Text),
            (None, Some(_)) => None,
        };
        let has_a_record_a_line =
            self.file().is_some_and(|path| ["jsonl", "ndjson"].contains(&&*extension(path)));
        Ok(match container {
            Some(Container::Json | Container::JsonLines) if has_a_record_a_line => Layout::JsonLines,
            Some(Container::Json | Container::JsonLines) => Layout::Json,
            Some(Container::Delimited) => Layout::Table,
            Some(Container::Lines) if self.scope.names_fields() => Layout::JsonOrTextLines,
            Some(Container::Lines) => Layout::Lines,
            Some(Container::Text) => Layout::Whole,
            _ => bail!(
                "{name} cannot be written again in its own format, which may hold text that no tool would see. Export \
                 it as JSON Lines, JSON, CSV, TSV or plain text"
            ),
        })
    }

    fn stream(&self) -> Result<Option<Stream>> {
        self.file().map(|path| Stream::open(path, &self.name, self.scope.encoding.as_deref())).transpose()
    }

    /// Gives `each` the whole input, as soon as each record of it has come. `opened` hears first how it is encoded.
    pub fn read(&self, opened: impl FnOnce(Charset), each: &mut Each) -> Result<Survey> {
        let mut input = Input::open(self)?;
        opened(input.charset);
        let mut fields = Fields::new(&self.scope);
        match self.layout {
            Layout::Json => json::read(&mut input, String::new(), true, &mut fields, each)?,
            Layout::JsonLines => json::read(&mut input, String::new(), false, &mut fields, each)?,
            Layout::Table => table::read(&mut input, String::new(), self.stream()?, &mut fields, each)?,
            Layout::Lines | Layout::JsonOrTextLines => self.read_lines(&mut input, &mut fields, each)?,
            Layout::Whole => {
                let mut text = String::new();
                while input.more(&mut text)? {}
                each(fields.text_record(text, 0, Role::Frame)?)?;
            }
        }
        fields.finish(&self.name)
    }

    fn read_lines(&self, input: &mut Input, fields: &mut Fields, each: &mut Each) -> Result<()> {
        let may_be_json = self.layout == Layout::JsonOrTextLines;
        let mut line = String::new();
        while input.line(&mut line)? {
            let (line, number) = (std::mem::take(&mut line), input.lines);
            if may_be_json && number == 1 && ["{", "[", "[{"].contains(&line.trim()) {
                return json::read(input, line, true, fields, each);
            }
            let is_json = may_be_json && line.trim_start().starts_with(['{', '[']) && leaves(&line).is_some();
            if may_be_json && number == 1 && !is_json && table::is_header(&line, &self.scope) {
                return table::read(input, line, None, fields, each);
            }
            let record = if is_json {
                json::line(line, number, fields)
            } else {
                fields.text_record(line, number, Role::Record)
            };
            each(record.map_err(|error| error.context(format!("{}:{number}", self.name)))?)?;
        }
        Ok(())
    }
}
