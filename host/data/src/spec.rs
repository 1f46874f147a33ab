//! A dataset as a study or `--data` names it.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use leakmeter_protocol::tally::Kind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::catalogue::{self, DatasetManifest, Publish};
use super::formats::Reading;
use super::generate::Recipe;
use super::plant::Sowing;

pub const GENERATED: &str = "generated";
pub const GENERATED_MACHINE: &str = "generated-machine";

/// One `[[data]]` table of a study, or one `--data`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// A catalogue name, `generated`, `generated-machine`, or a name for the file at `path` [default: the file's stem]. The
    /// split into dev and test depends on it.
    pub name: Option<String>,
    /// A data file or folder, or a dataset's manifest (`.toml`). With a catalogue name, it is a copy of that dataset.
    pub path: Option<PathBuf>,
    /// For your own file: `real` or `synthetic` personal data, named `entities`, or `text` without gold [default: real].
    pub kind: Option<Kind>,
    /// Its kind of text in a few words, for a report's sentences, such as `Spanish clinical notes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// What a bundle may hold of it [default: scores-only for your own file]. A catalogue dataset's can only be tightened.
    #[serde(alias = "policy")]
    pub publish: Option<Publish>,
    /// The language of documents that name none.
    pub lang: Option<String>,
    /// Says in reports that the file is only a sample of the catalogue dataset.
    pub sample: bool,
    /// Labels to types, for this dataset alone.
    pub map: BTreeMap<String, String>,
    /// How to read the file.
    pub read: Reading,
    /// Makes fresh text.
    pub generate: Option<Recipe>,
    /// Scores invented values that are planted in its text, and sets any gold aside. `n` does not apply then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plant: Option<Sowing>,
    /// A file of what is known about each record's people, which rewrites must not give away.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<PathBuf>,
    /// The most documents of each language from this dataset, on dev too, if that is fewer than the study's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub n: Option<NonZeroUsize>,
    /// The hash that its test sample must have, from `account.datasets` of a run. Flags that draw another sample set it aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample_hash: Option<String>,
}

impl Spec {
    /// The size of this dataset's sample, where the study asks for `asked`. `None` is all.
    pub(crate) fn sample_size(&self, asked: Option<usize>) -> Option<usize> {
        asked.into_iter().chain(self.n.map(NonZeroUsize::get)).min()
    }
}

/// The datasets that joined the catalogue after it was first released.
pub const JOINED_LATER: [&str; 4] = ["asq-phi", "dab", "pupa", "tab-144"];

impl std::str::FromStr for Spec {
    type Err = std::convert::Infallible;

    /// `NAME`, `PATH` or `NAME=PATH`.
    fn from_str(word: &str) -> Result<Self, Self::Err> {
        // The user's own file keeps its meaning when a dataset of its name joins the catalogue.
        let is_own = JOINED_LATER.contains(&word) && Path::new(word).exists();
        let is_meant = |manifest: &DatasetManifest| manifest.name == word && !is_own;
        let is_generated = word == GENERATED || (word == GENERATED_MACHINE && !Path::new(word).exists());
        let known = is_generated || catalogue::shipped().unwrap_or_default().iter().any(is_meant);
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
