//! Dataset manifests: the shipped catalogue, and a user's own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use leakmeter_files as files;
use leakmeter_files::embedded;
use leakmeter_files::toml_file::TomlFile;
use leakmeter_protocol::tally::Kind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::formats::Reading;

/// What a bundle may hold of a dataset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Publish {
    /// Also ids, per-document counts and predicted offsets.
    ScoresAndIds,
    /// Aggregates alone.
    #[default]
    ScoresOnly,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Manifest")]
pub struct DatasetManifest {
    /// Required. Its name in results.
    pub name: String,
    /// One line, for lists and reports.
    pub description: String,
    /// A few words for a report's sentences, such as `Spanish clinical notes`.
    pub kind_of_text: Option<String>,
    /// `real` or `synthetic` personal data, plain named `entities`, or `text` without gold.
    pub kind: Kind,
    /// Its generator or source. A tool that has seen one dataset of a family counts as having seen all.
    pub family: Option<String>,
    /// Its licence, for lists and reports.
    pub licence: Option<String>,
    /// Its licence forbids commercial use. Lists and reports say so.
    pub non_commercial: bool,
    /// Who made it and its labels.
    pub credit: Option<String>,
    /// What a reader of its scores should know. Reports repeat it.
    pub caveat: Option<String>,
    /// What a bundle may hold of it. `scores-and-ids` adds ids, each document's counts and predicted offsets.
    #[serde(alias = "policy")]
    pub publish: Publish,
    /// Its documents get the longer time limit.
    pub long: bool,
    /// Its download needs a Hugging Face token, from `HF_TOKEN` or `hf auth login`.
    pub gated: bool,
    /// `rows` if the loader has read real rows of it, `layout` if only files laid out as it is.
    pub tested: Option<String>,
    /// The language of documents that name none.
    pub lang: Option<String>,
    /// The hashes of whole files that are recognised as a copy or a sample of it.
    pub sha256: Vec<String>,
    /// The type of labels that `labels` does not list. With `OTHER`, they may be masked or left.
    pub rest: Option<String>,
    /// Where its files are downloaded from. Without it, they lie beside the manifest.
    pub source: DownloadSource,
    /// Required. Its files.
    pub files: Vec<DatasetFile>,
    /// How to read the files.
    pub read: Reading,
    /// Gold's labels to types, subtypes, `NAME_PART` or `OTHER`.
    pub labels: BTreeMap<String, String>,
    /// The manifest's own folder, for one whose files lie beside it.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Origin")]
pub struct DownloadSource {
    /// A Hugging Face dataset.
    pub hub: Option<String>,
    /// A GitHub repository, as `owner/name`.
    pub github: Option<String>,
    /// An address to which each file's path is added. Each file then needs its `sha256`.
    pub url: Option<String>,
    /// The commit to download. `hub` and `github` need it.
    pub revision: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "File")]
pub struct DatasetFile {
    /// Its path in the source, or from the manifest's folder. Empty for the zip archive of a GitHub repository.
    pub path: String,
    /// A file or folder within a zip archive.
    pub member: Option<String>,
    /// The language of this file's documents.
    pub lang: Option<String>,
    /// The hash that the download must have.
    pub sha256: Option<String>,
    /// A hash that others have published for it. A download that differs draws a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported_sha256: Option<String>,
}

impl DatasetManifest {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            folder: path.parent().map(Into::into),
            ..Self::parse(path.display(), &files::upgrade::dataset_manifest(&files::read_text(path)?))?
        })
    }

    fn parse(name: impl std::fmt::Display, text: &str) -> Result<Self> {
        let mut source = TomlFile::new(name, text);
        let mut manifest: Self = source.parse();
        if manifest.name.is_empty() || manifest.files.is_empty() {
            source.mistake(&[], "a dataset's manifest needs a `name` and at least one [[files]] table");
        }
        let DownloadSource { hub, github, url, revision } = &manifest.source;
        if (hub.is_some() || github.is_some()) && revision.is_none() {
            source.mistake(
                &["source"],
                "the source needs a `revision`, so that every download is the same. Give a commit hash",
            );
        }
        if url.is_some() && manifest.files.iter().any(|file| file.sha256.is_none()) {
            source.mistake(
                &["source", "url"],
                "each file from a `url` needs its `sha256`, so that every download is the same",
            );
        }
        for (label, fault) in super::labels::normalise_targets(&mut manifest.labels) {
            source.mistake(&["labels", &label], fault);
        }
        source.finish().map(|()| manifest)
    }

    pub fn is_remote(&self) -> bool {
        self.source.hub.is_some() || self.source.github.is_some() || self.source.url.is_some()
    }
}

pub fn shipped() -> Result<Vec<DatasetManifest>> {
    embedded::under("datasets/catalogue")
        .map(|(name, bytes)| DatasetManifest::parse(name, &String::from_utf8_lossy(bytes)))
        .collect()
}

/// The family of each catalogue dataset that has one.
pub fn families() -> Result<BTreeMap<String, String>> {
    static KNOWN: OnceLock<BTreeMap<String, String>> = OnceLock::new();
    if let Some(known) = KNOWN.get() {
        return Ok(known.clone());
    }
    let families = shipped()?.into_iter().filter_map(|manifest| Some((manifest.name, manifest.family?)));
    Ok(KNOWN.get_or_init(|| families.collect()).clone())
}
