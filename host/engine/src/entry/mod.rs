//! An entry, and everything that makes it the configuration it is.

mod checks;
mod finding;
mod fingerprint;
pub mod kinds;
pub mod label_table;
pub mod labels;
pub mod lock;
pub mod lock_file;
pub mod manifest;
pub mod members;
mod outside;
pub mod scaffold;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
pub use finding::registered;
pub use kinds::EntryKind;
use leakmeter_files::{Tree, embedded};
use leakmeter_protocol::contamination::TrainingData;
use leakmeter_protocol::json_reading::{JsonReading, READ_JSON};
use leakmeter_protocol::tally::{SweepPoint, family};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tracks::{self, Config, THRESHOLD};
pub use manifest::{EntryManifest, is_path};

pub const MANIFEST: &str = "entry.toml";

/// How a tool with these settings is given JSON.
pub fn json_reading(config: &Config) -> Result<JsonReading> {
    let reading = config.get(READ_JSON).map_or(Ok(JsonReading::default()), serde::Deserialize::deserialize);
    reading.ok().with_context(|| format!("`{READ_JSON}` must be as_written, decoded or both"))
}

#[derive(Clone)]
pub struct Entry {
    pub manifest: EntryManifest,
    /// The name in its own manifest. What is installed goes by this, whatever a study or a combination calls it.
    pub tool_name: String,
    /// The adapter's own files. The tool runs on a copy of exactly these.
    pub files: Tree,
    /// `None` for a shipped entry.
    pub folder: Option<PathBuf>,
    /// A model that the user already has.
    pub model_folder: Option<PathBuf>,
    pub sweep: Option<SweepPoint>,
    /// A bundle's lock file, in place of the entry's own.
    pub pinned_lock: Option<lock_file::Lock>,
    /// What finds it again: a shipped name or a whole path, perhaps after a second name.
    pub reference: String,
    /// The shorter names of a combination's member, such as `presidio` for `best.presidio`.
    pub aliases: Vec<String>,
    /// What the tool got before a combination set its threshold, so that the same answers serve.
    pub least_threshold: Option<f64>,
    /// What the combinations that hold it add to its labels.
    pub added_map: BTreeMap<String, String>,
}

impl Entry {
    /// An entry that has no folder on this machine.
    pub fn built_in(manifest: EntryManifest, files: Tree) -> Self {
        Self {
            reference: manifest.name.clone(),
            tool_name: manifest.name.clone(),
            manifest,
            files,
            folder: None,
            model_folder: None,
            sweep: None,
            pinned_lock: None,
            aliases: Vec::new(),
            least_threshold: None,
            added_map: BTreeMap::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    /// What a study calls it: the points of a sweep share one name there.
    pub fn family(&self) -> &str {
        family(self.name(), &self.sweep)
    }

    /// What a study says of where or how it runs on this machine.
    pub fn mentioned_in<'a, T>(&self, by_entry: &'a BTreeMap<String, T>) -> Option<&'a T> {
        [self.family()]
            .into_iter()
            .chain(self.aliases.iter().map(String::as_str))
            .find_map(|name| by_entry.get(name))
    }

    /// A path as the manifest gives it.
    pub fn beside(&self, path: &str) -> PathBuf {
        self.folder.clone().unwrap_or_default().join(path)
    }

    pub fn local_packages(&self) -> Vec<PathBuf> {
        self.manifest
            .run
            .packages
            .iter()
            .filter(|package| lock_file::is_local(package))
            .map(|package| self.beside(package))
            .collect()
    }

    /// The program of a `command` entry, when it is not one of the entry's own files.
    pub fn outside_program(&self, program: &str) -> Option<PathBuf> {
        if self.files.contains_key(program.trim_start_matches("./")) {
            None
        } else if program.contains('/') {
            Some(self.beside(program)).filter(|path| path.is_file())
        } else {
            which::which(program).ok()
        }
    }

    /// The entry itself or, if it has a sweep, one entry for each value.
    pub fn expand(mut self) -> Vec<Self> {
        let Some(sweep) = self.manifest.sweep.take() else { return vec![self] };
        let point = |&value: &f64| {
            let mut point = self.clone();
            point.manifest.name = format!("{}@{value}", self.name());
            point.manifest.config.insert(
                sweep.key.clone(),
                if value.fract() == 0.0 { (value as i64).into() } else { value.into() },
            );
            point.sweep = Some(SweepPoint { family: self.name().into(), key: sweep.key.clone(), value });
            point
        };
        sweep.values.iter().map(point).collect()
    }

    /// The settings that the tool itself gets. Where a threshold only filters, the tool always gets
    /// the lowest, so that one pass serves every candidate, both tracks and the curve.
    pub fn tool_config(&self, config: &Config, task: Task) -> Config {
        let mut given = config.clone();
        given.remove(READ_JSON);
        if self.manifest.run.threshold_filters && task.gives_spans() {
            let tried = self
                .manifest
                .grid
                .get(THRESHOLD)
                .into_iter()
                .flat_map(|axis| &axis.values)
                .filter_map(|value| value.as_f64());
            let own = self.manifest.config.get(THRESHOLD).and_then(|value| value.as_f64()).unwrap_or(0.0);
            let others = tried.chain(tracks::curve_thresholds()).chain(self.least_threshold);
            given.insert(THRESHOLD.into(), others.fold(own, f64::min).into());
        }
        given
    }

    /// With the marks of the models inside it. `None` when nothing is declared.
    pub fn training_data(&self) -> Result<Option<TrainingData>> {
        let cards: BTreeMap<String, TrainingData> =
            leakmeter_files::toml_file::parse("models.toml", embedded::text("adapters/models.toml")?)?;
        let card = self.manifest.model_name().filter(|name| cards.contains_key(*name));
        let declared = self.manifest.training_data.clone().or(card.map(|_| TrainingData {
            undisclosed: self.manifest.run.classifier().is_none(),
            ..TrainingData::default()
        }));
        Ok(declared.map(|mut training| {
            training.models.extend(card.map(Into::into));
            training.models.extend(self.manifest.run.models.values().cloned());
            training.inherited(&cards)
        }))
    }
}
