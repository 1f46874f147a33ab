//! Where a dataset comes from, and the facts about it that scores and reports need.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use leakmeter_protocol::document::Document;
use leakmeter_protocol::labels::{LabelMap, map_gold};
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::tally::Kind;
use leakmeter_protocol::text::sha256_hex;
use leakmeter_protocol::views::default_view;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::catalogue::{self, Manifest, Policy};
use super::corpus::{self, Corpus, Input, InputFile, Selection};
use super::formats::{RawSpan, Reading, Record};
use super::generate::{self, Recipe};
use super::{download, labels};
use crate::home::Home;
use crate::{console, files};

pub const GENERATED: &str = "generated";

/// One `[[data]]` table of a study, or one `--data`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// A catalogue name, `generated`, or the name to give the file at `path`.
    pub name: Option<String>,
    /// A data file or folder, or a dataset's manifest (`.toml`).
    pub path: Option<PathBuf>,
    /// For your own file [default: real].
    pub kind: Option<Kind>,
    /// For your own file [default: scores-only].
    pub policy: Option<Policy>,
    /// The language of documents that name none.
    pub lang: Option<String>,
    /// Says in reports that the file is only a sample of the catalogue dataset.
    pub sample: bool,
    /// Labels to types, for this dataset alone.
    pub map: BTreeMap<String, String>,
    pub read: Reading,
    /// Makes fresh text.
    pub generate: Option<Recipe>,
}

impl std::str::FromStr for Spec {
    type Err = std::convert::Infallible;

    /// `NAME`, `PATH` or `NAME=PATH`.
    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let known = word == GENERATED
            || catalogue::shipped().unwrap_or_default().iter().any(|manifest| manifest.name == word);
        let (name, path) = match word.split_once('=') {
            _ if known => (Some(word), None),
            _ if Path::new(word).exists() => (None, Some(word)),
            Some((name, path)) => (Some(name), Some(path)),
            None if word.contains(['/', '.']) => (None, Some(word)),
            None => (Some(word), None),
        };
        Ok(Self { name: name.map(Into::into), path: path.map(Into::into), ..Self::default() })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Catalogue,
    /// A local copy of a catalogue dataset, or a sample of it.
    Copy,
    Sample,
    Own,
    Generated,
}

/// How a study turns labels into types.
#[derive(Default)]
pub struct Mapping {
    pub map: LabelMap,
    pub types: Vec<String>,
    pub raw: bool,
}

/// All that is said of a dataset outside this stage. It holds no text and no path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub origin: Origin,
    /// Its name in exposure marks. `None` for text that no tool can have seen.
    pub public: Option<String>,
    pub family: Option<String>,
    pub kind: Kind,
    pub policy: Policy,
    pub licence: Option<String>,
    pub non_commercial: bool,
    pub credit: Option<String>,
    pub caveat: Option<String>,
    pub revision: Option<String>,
    pub long: bool,
    pub labelled: bool,
    pub documents: usize,
    pub in_part: usize,
    pub used: usize,
    pub part: Part,
    /// The language that was assumed for documents that name none.
    pub assumed_lang: Option<String>,
    /// Of the sample's texts, languages and gold, in no order.
    pub sample_hash: String,
    pub raw_labels: bool,
    pub gold_map: LabelMap,
    pub annotated: BTreeSet<String>,
    pub view: BTreeSet<String>,
}

pub struct Dataset {
    pub name: String,
    pub facts: Facts,
    pub documents: Vec<Document>,
}

/// A dataset that has been found, but not yet read.
pub struct Source {
    pub name: String,
    pub origin: Origin,
    pub manifest: Option<Manifest>,
    spec: Spec,
}

impl Source {
    /// A file taken as it is, whatever the catalogue knows of it.
    pub fn own(spec: &Spec) -> Self {
        let file = spec.path.as_ref().and_then(|path| {
            path.canonicalize().ok().filter(|_| path.file_name().is_none()).or(Some(path.clone()))
        });
        let file = file.as_deref().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let stem = Path::new(file.trim_end_matches(".gz")).file_stem().unwrap_or_default().to_string_lossy();
        Self {
            name: spec.name.clone().unwrap_or(stem.into()),
            origin: Origin::Own,
            manifest: None,
            spec: spec.clone(),
        }
    }

    pub fn find(spec: &Spec) -> Result<Self> {
        let (own, shipped) = (Self::own(spec), catalogue::shipped()?);
        let named = shipped.iter().find(|manifest| Some(&manifest.name) == spec.name.as_ref());
        let (origin, manifest) = match (&spec.path, named) {
            (Some(path), _) if !path.exists() => {
                bail!("{}: there is no such file or folder. Check the path", path.display())
            }
            (Some(path), _) if path.extension().is_some_and(|extension| extension == "toml") => {
                let manifest = Manifest::read(path)?;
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
                let suggestion = console::suggestion(
                    &own.name,
                    shipped.iter().map(|manifest| manifest.name.as_str()).chain([GENERATED]),
                );
                bail!(
                    "there is no dataset or file `{}`.{suggestion} `leakmeter data list` shows the catalogue",
                    own.name
                );
            }
        };
        Ok(Self { origin, manifest: manifest.cloned(), ..own })
    }

    fn input(&self, seed: u64) -> Result<Input> {
        let (spec, manifest) = (&self.spec, self.manifest.clone().unwrap_or_default());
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
                Record {
                    id: Some(id),
                    lang: Some(lang),
                    group: Some(group),
                    text: Some(text),
                    spans: Some(spans),
                    ..Record::default()
                }
            };
            let made = generate::generate(&spec.generate.clone().unwrap_or_default(), seed)?
                .into_iter()
                .map(record)
                .collect();
            return Ok(Input { made, ..Input::default() });
        }
        if let Some(path) = spec.path.as_ref().filter(|_| manifest.folder.is_none()) {
            return Ok(Input { hints: manifest.read, lang, ..Input::file(path, &spec.read) });
        }
        let fetch = |file: &catalogue::File| {
            Ok(InputFile {
                path: download::fetch(&Home::locate()?, &manifest, file)?,
                member: file.member.clone(),
                lang: file.lang.clone(),
            })
        };
        Ok(Input {
            files: manifest.files.iter().map(fetch).collect::<Result<_>>()?,
            reading: spec.read.or(&manifest.read),
            lang,
            ..Input::default()
        })
    }

    pub fn read(&self, selection: &Selection) -> Result<Corpus> {
        corpus::load(&self.input(selection.seed)?, selection)
    }

    /// A map that covers every label in the corpus.
    pub fn gold_map(&self, corpus: &Corpus, mapping: &Mapping) -> LabelMap {
        let own: LabelMap = self.manifest.iter().flat_map(|manifest| manifest.labels.clone()).collect();
        let known = match own.iter().next() {
            _ if mapping.raw => LabelMap::default(),
            Some(_) => LabelMap::identity(labels::targets()).overlaid(&own),
            None => labels::COMMON.clone(),
        };
        let own_types = mapping
            .types
            .iter()
            .map(String::as_str)
            .filter(|name| !labels::targets().any(|target| target == *name));
        let known = known
            .overlaid(&LabelMap::identity(own_types))
            .overlaid(&mapping.map)
            .overlaid(&self.spec.map.clone().into());
        let rest =
            self.manifest.as_ref().and_then(|manifest| manifest.rest.as_deref()).filter(|_| !mapping.raw);
        map_gold(corpus.survey.labels.keys().map(String::as_str), &known, rest)
    }

    /// One dataset for each part of the selection. Problems in the file are warned of.
    pub fn load(&self, selection: &Selection, mapping: &Mapping) -> Result<Vec<Dataset>> {
        let mut corpus = self.read(selection)?;
        corpus.notes.warnings().for_each(console::warn);
        let (manifest, gold_map) =
            (self.manifest.clone().unwrap_or_default(), self.gold_map(&corpus, mapping));
        let mut annotated = gold_map.types();
        if !mapping.raw {
            let overridden = mapping.map.overlaid(&self.spec.map.clone().into());
            annotated.extend(
                manifest
                    .labels
                    .iter()
                    .map(|(label, target)| (label, overridden.get(label).unwrap_or(target)))
                    .collect::<LabelMap>()
                    .types(),
            );
        }
        let view = match mapping.types.is_empty() {
            true if mapping.raw => annotated.clone(),
            true => default_view(&annotated),
            false => mapping
                .types
                .iter()
                .map(|name| {
                    LabelMap::identity(annotated.iter().map(String::as_str))
                        .get(name)
                        .unwrap_or(name)
                        .to_owned()
                })
                .collect(),
        };
        for unknown in view
            .iter()
            .filter(|name| !annotated.contains(*name) && !labels::targets().any(|known| known == *name))
        {
            console::warn(format_args!(
                "{} has no type `{unknown}`.{}",
                self.name,
                console::suggestion(unknown, annotated.iter().map(String::as_str))
            ));
        }
        let public = matches!(self.origin, Origin::Catalogue | Origin::Copy | Origin::Sample);
        let dataset = |(documents, &(part, _)): (Vec<Document>, &(Part, _))| {
            let generated = self.origin == Origin::Generated
                || (!public && documents.iter().all(|document| document.id.starts_with(generate::ID_PREFIX)));
            let kind = if generated { Kind::Synthetic } else { manifest.kind };
            let policy =
                if self.origin == Origin::Generated { Policy::ScoresAndIds } else { manifest.policy };
            let facts = Facts {
                origin: if generated { Origin::Generated } else { self.origin },
                public: public.then(|| manifest.name.clone()),
                family: manifest.family.clone(),
                kind: self.spec.kind.filter(|_| !public).unwrap_or(kind),
                policy: self
                    .spec
                    .policy
                    .filter(|&asked| !public || asked == Policy::ScoresOnly)
                    .unwrap_or(policy),
                licence: manifest.licence.clone(),
                non_commercial: manifest.non_commercial,
                credit: manifest.credit.clone(),
                caveat: manifest.caveat.clone(),
                revision: manifest.source.revision.clone().filter(|_| self.origin == Origin::Catalogue),
                long: manifest.long || self.spec.generate.as_ref().is_some_and(|recipe| recipe.long),
                labelled: corpus.survey.labelled > 0,
                documents: corpus.survey.documents,
                in_part: corpus.split.documents(part),
                used: documents.len(),
                part,
                assumed_lang: (corpus.survey.assumed_lang > 0).then(|| selection.assumed_lang.into()),
                sample_hash: sample_hash(&documents),
                raw_labels: mapping.raw,
                gold_map: gold_map.clone(),
                annotated: annotated.clone(),
                view: view.clone(),
            };
            Dataset { name: self.name.clone(), facts, documents }
        };
        Ok(std::mem::take(&mut corpus.samples).into_iter().zip(selection.parts).map(dataset).collect())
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

fn sample_hash(documents: &[Document]) -> String {
    let of_document = |document: &Document| {
        let mut spans: Vec<_> =
            document.spans.iter().map(|span| (span.start, span.end, &span.label)).collect();
        spans.sort_unstable();
        leakmeter_protocol::text::sha256(
            serde_json::to_vec(&(&document.text, &document.lang, spans)).unwrap_or_default(),
        )
    };
    let mut hashes: Vec<[u8; 32]> = documents.iter().map(of_document).collect();
    hashes.sort_unstable();
    sha256_hex(hashes.as_flattened())
}
