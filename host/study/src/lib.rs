//! A study: what is compared on what, and how this machine runs it. A file and flags both give one.
//!
//! This crate is internal to leakmeter. Its interface may change in any release.

pub mod benchmark;
mod check;
mod choices;
mod experiment;
mod file;
mod judge;
pub mod reference;
mod resources;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use choices::{Labels, LanguageHint, LongDocuments, Size};
pub use experiment::Experiment;
pub use file::StudyFile;
pub use judge::{JudgeScale, JudgeSpec, Role};
use leakmeter_files as files;
use leakmeter_files::toml_file::TomlFile;

pub use reference::second_name;
pub use resources::{Device, Resources};
use serde::{Deserialize, Serialize};

pub const TEMPLATE: &str = include_str!("template.toml");

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "StudyFile", into = "StudyFile")]
pub struct Study {
    pub experiment: Experiment,
    pub local: LocalOptions,
}

/// How one command runs the experiment on this machine. None of it is published.
/// [`StudyFile`] describes each key.
#[derive(Clone, Debug, Default)]
pub struct LocalOptions {
    pub cpus: Option<String>,
    pub fresh: bool,
    pub reason: Option<String>,
    pub out: Option<PathBuf>,
    pub frozen: Option<PathBuf>,
    pub locks: Option<PathBuf>,
    pub model: BTreeMap<String, PathBuf>,
}

impl Study {
    /// The study, and its file, which goes on collecting mistakes.
    pub fn read(path: &Path) -> Result<(Self, TomlFile)> {
        let name = path.display();
        let text = files::read_text(path)?;
        ensure!(
            !text.trim().is_empty(),
            "{name}:1: the study is empty. `leakmeter init` writes one to start from"
        );
        ensure!(!text.trim_start().starts_with('{'), "{name} is data, not a study. Pass it with --data");
        let mut file = TomlFile::new(&name, text);
        let keys: StudyFile = file.parse();
        if keys.format > StudyFile::FORMAT {
            file.mistake(&["format"], "this study is for a newer leakmeter. Upgrade");
        }
        let mut study = Self::from(keys);
        study.anchor(std::path::absolute(path)?.parent().context("a study is a file in a folder")?);
        Ok((study, file))
    }

    /// Makes each relative path start from `folder`.
    pub fn anchor(&mut self, folder: &Path) {
        let anchored = |path: &Path| folder.join(path).components().collect::<PathBuf>();
        let Self { experiment, local } = self;
        let mut paths: Vec<&mut PathBuf> = local.model.values_mut().collect();
        paths.extend([&mut local.out, &mut local.frozen, &mut local.locks].into_iter().flatten());
        for spec in &mut experiment.data {
            paths.extend(&mut spec.path);
            paths.extend(&mut spec.facts);
            paths.extend(spec.generate.iter_mut().flat_map(|recipe| &mut recipe.templates));
        }
        for path in paths {
            *path = anchored(path);
        }
        for reference in &mut experiment.entries {
            *reference = reference::anchored(reference, folder);
        }
    }
}
