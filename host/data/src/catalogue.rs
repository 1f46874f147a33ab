//! Dataset manifests: the shipped catalogue, and a user's own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use leakmeter_files as files;
use leakmeter_files::embedded;
use leakmeter_files::toml_file::TomlFile;
use leakmeter_protocol::Protocol;
use leakmeter_protocol::labels::OTHER;
use leakmeter_protocol::tally::Kind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::formats::Reading;

/// What a bundle may hold of a dataset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Policy {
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
    pub name: String,
    pub description: String,
    pub kind: Kind,
    pub family: Option<String>,
    pub licence: Option<String>,
    pub non_commercial: bool,
    pub credit: Option<String>,
    pub caveat: Option<String>,
    pub policy: Policy,
    /// Its documents get the longer time limit.
    pub long: bool,
    pub gated: bool,
    /// `rows` if the loader has read real rows of it, `layout` if only files laid out as it is.
    pub tested: Option<String>,
    pub lang: Option<String>,
    /// Whole files that are recognised as a copy or sample.
    pub sha256: Vec<String>,
    /// For the catalogue: the first protocol under which a user's file is recognised as this dataset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since_protocol: Option<u32>,
    /// Where labels go that `labels` does not list.
    pub rest: Option<String>,
    pub source: DownloadSource,
    pub files: Vec<DatasetFile>,
    pub read: Reading,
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
    pub github: Option<String>,
    /// An address to which each file's path is added.
    pub url: Option<String>,
    pub revision: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "File")]
pub struct DatasetFile {
    /// Empty for the zip archive of a GitHub repository.
    pub path: String,
    /// A file or folder within a zip archive.
    pub member: Option<String>,
    pub lang: Option<String>,
    pub sha256: Option<String>,
    /// A hash that others have published for it. A download that differs draws a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported_sha256: Option<String>,
}

/// Where protocol 1 reads a shipped dataset otherwise than its manifest says.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Changes {
    out_of_scope: Vec<String>,
    rest: Option<String>,
    caveat: Option<String>,
    files: Option<Vec<DatasetFile>>,
}

static FIRST_PROTOCOL: LazyLock<BTreeMap<String, Changes>> = LazyLock::new(|| {
    let text = embedded::text("datasets/protocol-1.toml").expect("every build carries this table");
    toml::from_str(text).expect("a test reads this table")
});

impl DatasetManifest {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            folder: path.parent().map(Into::into),
            ..Self::parse(path.display(), &files::read_text(path)?)?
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

    /// A shipped manifest as this protocol knows it.
    pub(crate) fn under(mut self, protocol: Protocol) -> Self {
        let changes = match protocol {
            Protocol::V1 => FIRST_PROTOCOL.get(&self.name),
            Protocol::V2 => None,
        };
        if let Some(changes) = changes {
            self.labels.extend(changes.out_of_scope.iter().map(|label| (label.clone(), OTHER.into())));
            self.rest = changes.rest.clone().or(self.rest);
            self.caveat = changes.caveat.clone().or(self.caveat);
            self.files = changes.files.clone().unwrap_or(self.files);
        }
        self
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
    Ok(shipped()?.into_iter().filter_map(|manifest| Some((manifest.name, manifest.family?))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hash of each manifest's labels, `rest`, caveat and files, at commit e194212.
    const RELEASED: [(&str, &str); 18] = [
        ("argilla_pii", "ca746ca261ab"),
        ("bayanat", "050eb8080ad5"),
        ("fineweb2", "f0cf878c5182"),
        ("gretel", "0e84518c8154"),
        ("gretel_en", "fc2930fa4a5b"),
        ("iahlt", "a3e84a70e220"),
        ("meddocan", "adef46b2a466"),
        ("multiconer", "a1280a61bc93"),
        ("naamapadam", "da8c6698c0bc"),
        ("nemotron", "f4742f9fe3ea"),
        ("openpii", "a0d9e6312207"),
        ("presidio-synth", "373387f18409"),
        ("redact", "566c61584eee"),
        ("stockmark", "676db71a49f9"),
        ("tab", "b0a979323791"),
        ("thai_pii", "bc0e095739ed"),
        ("thainer", "233c5a30a697"),
        ("wili", "ebe63ae1d765"),
    ];

    #[test]
    fn protocol_1_reads_each_dataset_as_the_first_release_did() {
        let shipped = shipped().unwrap();
        for (name, released) in RELEASED {
            let manifest =
                shipped.iter().find(|manifest| manifest.name == name).unwrap().clone().under(Protocol::V1);
            let paths = Vec::from_iter(manifest.files.iter().map(|file| &file.path));
            let digest = files::digest(&(&manifest.labels, &manifest.rest, &manifest.caveat, paths));
            assert_eq!(&digest[..12], released, "{name}");
        }
    }
}
