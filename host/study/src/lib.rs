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
mod study;

use std::path::Path;

use anyhow::{Context, Result, ensure};
pub use choices::{Labels, LanguageHint, LongDocuments, Size};
pub use experiment::Experiment;
pub use file::StudyFile;
pub use judge::{JudgeScale, JudgeSpec, Role};
use leakmeter_files as files;
use leakmeter_files::toml_file::TomlFile;

use leakmeter_messages::Events;
pub use reference::second_name;
pub use resources::{Device, Resources};

pub use study::{LocalOptions, Study};

pub const TEMPLATE: &str = include_str!("template.toml");

impl Study {
    /// The study, and its file, which goes on collecting mistakes.
    pub fn read(path: &Path, events: &Events) -> Result<(Self, TomlFile)> {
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
        let change = files::upgrade::change_of_meaning(keys.protocol, keys.task, keys.objective.as_deref());
        if let Some(change) = change.filter(|_| !file.has_mistakes()) {
            events.note(format_args!("note: {name} {change}"));
        }
        let mut study = Self::from(keys);
        study.anchor(std::path::absolute(path)?.parent().context("a study is a file in a folder")?);
        Ok((study, file))
    }
}
