//! Where a dataset comes from: the catalogue, a copy of it, the generator or the user.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use leakmeter_files as files;
use leakmeter_files::Home;
use leakmeter_messages::{Events, wording};
use leakmeter_protocol::document::Document;
use serde::{Deserialize, Serialize};

use super::catalogue::{
    DatasetManifest, {self},
};
use super::corpus::{self, Corpus, Selection};
use super::formats::{RawRecord, RawSpan};
use super::input::{Input, InputFile};
use super::spec::{GENERATED, GENERATED_MACHINE, Spec};
use super::{download, generate};

/// These tell the name of a file that is gone from a dataset's name with a dot in it.
const DATA_ENDINGS: [&str; 20] = [
    "json", "jsonl", "ndjson", "csv", "tsv", "txt", "parquet", "xlsx", "xml", "xmi", "html", "htm", "conll",
    "conllu", "iob", "iob2", "bio", "bioes", "gz", "zip",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Catalogue,
    /// A local copy of a catalogue dataset, or a sample of it.
    Copy,
    Sample,
    #[default]
    Own,
    Generated,
}

/// A dataset that has been found, but not yet read.
#[derive(Clone)]
pub struct DatasetSource {
    pub name: String,
    pub origin: Origin,
    pub manifest: Option<DatasetManifest>,
    pub(super) spec: Spec,
}

impl DatasetSource {
    /// What a file or folder is called when nobody names it.
    pub fn name_of(path: &Path) -> String {
        // A path such as `.` has no last name of its own.
        let real = path.file_name().is_none().then(|| path.canonicalize().ok()).flatten();
        let file = files::last_name(real.as_deref().unwrap_or(path));
        let stem = Path::new(file.trim_end_matches(".gz")).file_stem();
        stem.map_or(String::new(), |stem| stem.to_string_lossy().into())
    }

    /// The dataset that a word stands for, for a command that removes it. A name that `is_stored` is
    /// taken as it is. A path gives the name that a run would, even if its file is gone.
    pub fn name_meant(word: &str, is_stored: impl Fn(&str) -> bool) -> Result<String> {
        let Ok(spec) = word.parse::<Spec>();
        let path = Path::new(word);
        let ending = path.extension().map(|ending| ending.to_string_lossy().to_lowercase());
        let has_ending = ending.is_some_and(|ending| DATA_ENDINGS.contains(&ending.as_str()));
        if !path.exists() && (is_stored(word) || !(has_ending || word.contains(['/', '=']))) {
            return Ok(word.into());
        }
        let name = match path.extension().filter(|&ending| ending == "toml" && path.exists()) {
            Some(_) => DatasetManifest::read(path)?.name,
            None => Self::own(&spec).name,
        };
        if name == word || !is_stored(word) {
            return Ok(name);
        }
        ensure!(
            !is_stored(&name),
            "`{word}` is a dataset's name, and also the path of the dataset `{name}`. Write --data {} for \
             the first, or --data {} for the second",
            wording::quoted(format!("{word}=")),
            wording::quoted(&name)
        );
        Ok(word.into())
    }

    /// A file taken as it is, whatever the catalogue knows of it.
    pub fn own(spec: &Spec) -> Self {
        let name = match (&spec.name, &spec.path) {
            (Some(name), _) => name.clone(),
            (None, Some(path)) => Self::name_of(path),
            (None, None) => String::new(),
        };
        Self { name, origin: Origin::Own, manifest: None, spec: spec.clone() }
    }

    pub fn find(spec: &Spec) -> Result<Self> {
        let own = Self::own(spec);
        let shipped = catalogue::shipped()?;
        let named = shipped.iter().find(|manifest| Some(&manifest.name) == spec.name.as_ref());
        let (origin, manifest) = match (&spec.path, named) {
            (Some(path), _) if !path.exists() => {
                bail!("{}: there is no such file or folder. Check the path", path.display())
            }
            (Some(path), _) if path.extension().is_some_and(|extension| extension == "toml") => {
                let manifest = DatasetManifest::read(path)?;
                let name = spec.name.clone().unwrap_or(manifest.name.clone());
                return Ok(Self {
                    name,
                    origin: if manifest.is_remote() { Origin::Catalogue } else { Origin::Own },
                    manifest: Some(manifest),
                    ..own
                });
            }
            (Some(path), _) => {
                let hashes = if named.is_none() { hashes_within(path)? } else { Vec::new() };
                match named.or_else(|| {
                    shipped.iter().find(|manifest| hashes.iter().any(|hash| manifest.sha256.contains(hash)))
                }) {
                    None => (Origin::Own, None),
                    copied => (if spec.sample { Origin::Sample } else { Origin::Copy }, copied),
                }
            }
            (None, Some(_)) => (Origin::Catalogue, named),
            (None, None) if own.name == GENERATED_MACHINE => {
                let recipe = generate::Recipe { machine: true, ..spec.generate.clone().unwrap_or_default() };
                let spec = Spec { generate: Some(recipe), ..own.spec };
                return Ok(Self { origin: Origin::Generated, spec, ..own });
            }
            (None, None) if spec.generate.is_some() || own.name == GENERATED => {
                return Ok(Self {
                    name: spec.name.clone().unwrap_or(GENERATED.into()),
                    origin: Origin::Generated,
                    ..own
                });
            }
            (None, None) if spec.name.is_none() => {
                bail!("the dataset has neither a `name` nor a `path`. Give it one")
            }
            (None, None) => {
                let suggestion = wording::suggestion(
                    &own.name,
                    shipped
                        .iter()
                        .map(|manifest| manifest.name.as_str())
                        .chain([GENERATED, GENERATED_MACHINE]),
                );
                bail!(
                    "there is no dataset or file `{}`.{suggestion} `leakmeter data list` shows the catalogue",
                    own.name
                );
            }
        };
        Ok(Self { origin, manifest: manifest.cloned(), ..own })
    }

    pub(crate) fn input(&self, selection: &Selection, events: &Events) -> Result<Input> {
        let spec = &self.spec;
        let manifest = self.manifest.clone().unwrap_or_default();
        let lang = spec.lang.as_ref().or(manifest.lang.as_ref());
        let lang = lang
            .map(|lang| {
                super::language::normalise(lang).with_context(|| format!("`{lang}` is not a language"))
            })
            .transpose()?;
        if self.origin == Origin::Generated {
            let record = |Document { id, lang, group, text, spans, .. }| {
                let spans =
                    spans.iter().map(|span| RawSpan::derived(span.start, span.end, &span.label)).collect();
                RawRecord {
                    id: Some(id),
                    lang: Some(lang),
                    group: Some(group),
                    text: Some(text),
                    spans: Some(spans),
                    ..RawRecord::default()
                }
            };
            let made = generate::generate(&spec.generate.clone().unwrap_or_default(), selection.seed)?
                .into_iter()
                .map(record)
                .collect();
            return Ok(Input { made, ..Input::default() });
        }
        let is_catalogued = self.manifest.as_ref().is_some_and(|manifest| manifest.folder.is_none());
        let is_in_archives = manifest.files.iter().any(|file| file.member.is_some());
        let has_bare_ids = is_catalogued && is_in_archives;
        if let Some(path) = spec.path.as_ref().filter(|_| manifest.folder.is_none()) {
            let copy = Input::file(path, &spec.read);
            return Ok(Input { hints: manifest.read, lang, is_catalogued, has_bare_ids, ..copy });
        }
        let fetch = |file: &catalogue::DatasetFile| {
            Ok(InputFile {
                path: download::fetch(&Home::locate()?, &manifest, file, events)?,
                member: file.member.clone(),
                lang: file.lang.clone(),
            })
        };
        Ok(Input {
            files: manifest.files.iter().map(fetch).collect::<Result<_>>()?,
            reading: spec.read.or(&manifest.read),
            lang,
            is_catalogued,
            has_bare_ids,
            ..Input::default()
        })
    }

    /// What was repaired is warned of. A file that may be read in two ways is refused.
    pub fn read(&self, selection: &Selection, events: &Events) -> Result<Corpus> {
        self.settled(&self.input(selection, events)?, selection, events)
    }

    /// As [`Self::read`], but a doubt is only warned of, since no score follows.
    pub fn inspect(&self, selection: &Selection, events: &Events) -> Result<Corpus> {
        let corpus = corpus::load(&self.input(selection, events)?, selection)?;
        corpus.notes.warnings().for_each(|warning| events.warn(warning));
        Ok(corpus)
    }

    /// As [`Self::read`], with the clues by which predictions are matched to it.
    pub fn read_for_matching(&self, selection: &Selection, events: &Events) -> Result<Corpus> {
        self.settled(&Input { is_matched: true, ..self.input(selection, events)? }, selection, events)
    }

    fn settled(&self, input: &Input, selection: &Selection, events: &Events) -> Result<Corpus> {
        let corpus = corpus::load(input, selection)?;
        // The faults of the catalogue's files are known, and users cannot mend them.
        let is_catalogued =
            || input.is_catalogued || Self::find(&self.spec).is_ok_and(|own| own.origin == Origin::Copy);
        corpus.notes.ensure_no_doubt().or_else(|doubt| if is_catalogued() { Ok(()) } else { Err(doubt) })?;
        corpus.notes.warnings().for_each(|warning| events.warn(warning));
        if let Some(fields) = corpus.notes.not_read_in_words(12).filter(|_| !is_catalogued()) {
            events.note(format!("Not read in {}, and so given to no tool: {fields}.", self.name));
        }
        Ok(corpus)
    }
}

/// The hashes by which a catalogue dataset could be known here: the file's or, since a folder often
/// wraps the data with its licence, the folder's and those of the few things in it.
fn hashes_within(path: &Path) -> Result<Vec<String>> {
    const FEW: usize = 8;
    let inside: Vec<PathBuf> = std::fs::read_dir(path)
        .into_iter()
        .flatten()
        .flatten()
        .map(|item| item.path())
        .take(FEW + 1)
        .collect();
    let inside = inside
        .iter()
        .map(PathBuf::as_path)
        .filter(|item| inside.len() <= FEW && (item.is_file() || item.is_dir()));
    [path]
        .into_iter()
        .filter(|path| path.is_file() || path.is_dir())
        .chain(inside)
        .map(files::path_digest)
        .collect()
}
