//! `entry.toml`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use leakmeter_data as data;
use leakmeter_files::embedded;
use leakmeter_files::toml_file::TomlFile;
use leakmeter_messages::wording;
use leakmeter_nocode_runner::{Layout, OffsetUnit};
use leakmeter_protocol::combination::FittedSample;
use leakmeter_protocol::contamination::TrainingData;
use leakmeter_protocol::finish::Finish;
use leakmeter_protocol::json_reading::READ_JSON;
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tracks::{Config, Grid, THRESHOLD};
use leakmeter_runs::account::Model;
use leakmeter_study::Resources;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kinds::{EntryKind, RunTable};
use super::label_table::{self, ADDED, IGNORE_LABELS};
use crate::services::Service;

/// With its prompt and its answer, a piece of this size fits the smallest windows in use.
const LLM_CHARACTERS: usize = 4000;
const CLASSIFIERS: [&str; 2] = ["onnx", "transformers"];

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "leakmeter entry")]
pub struct EntryManifest {
    /// Required. Its name in results.
    pub name: String,
    /// One line, for lists and reports.
    pub description: Option<String>,
    /// A shipped entry whose files and keys this one starts from. `[labels]`, `[exposure]`, `[grid]` and `[sweep]` replace the
    /// parent's, and other tables merge. `[labels.add]` extends the parent's map.
    pub extends: Option<String>,
    /// The tool's licence, for lists and reports.
    pub licence: Option<String>,
    /// Its licence forbids commercial use. Lists and reports say so.
    pub non_commercial: bool,
    /// The tool must report this version.
    pub version: Option<String>,
    /// The languages that it claims; `["*"]`, the default, for all.
    pub languages: Option<Vec<String>>,
    /// What it can do [default: detect].
    pub tasks: Option<Vec<Task>>,
    /// For a shipped entry: it runs when a study names none.
    pub default: bool,
    /// What has not been run, such as its real weights. Lists and reports repeat it.
    pub untested: Option<String>,
    /// It is a rewriter whose answers vary at random, by the draw number.
    pub random: bool,
    /// Its answers may differ a little with their batch, as in half precision.
    pub rounds: bool,
    /// It can mend a rewrite when told what leaked.
    pub repairs: bool,
    /// Labels that would not be masked when it is deployed, so their spans are dropped. Every other span masks, whatever its
    /// label. The list enters the fingerprint, and reports print it. `--set` changes it without running the tool again.
    pub ignore_labels: Vec<String>,
    /// Required. Its kind, and how it is installed and started.
    pub run: RunTable,
    /// The model that it runs.
    pub model: Model,
    /// How to read an answer that is text or JSON.
    pub output: OutputTable,
    /// The tool's labels to types, `NAME_PART` or `OTHER`. A detector needs it, unless it is a combination, a `transformers`
    /// entry or an entry without code.
    #[serde(deserialize_with = "label_table::with_added")]
    #[schemars(with = "Option<BTreeMap<String, label_table::Target>>")]
    pub labels: Option<BTreeMap<String, String>>,
    /// It has `[labels.add]` alone and no parent, so those extend the labels that its kind gives it.
    #[serde(skip)]
    pub only_adds_labels: bool,
    /// The data that the tool has seen. Without this table, it is never the sole winner on public data.
    #[serde(rename = "exposure")]
    pub training_data: Option<TrainingData>,
    /// Settings, which are passed to the adapter. leakmeter also drops spans that score below `threshold`.
    pub config: Config,
    /// Further settings that the adapter reads, and that have no default in `[config]`. `--set` on any other name is an error,
    /// unless your own code gets it and it does not look like a misspelling of a known one.
    pub settings: Vec<String>,
    /// By setting: what tuning may try, as in `threshold = { kind = "threshold", values = [0.2, 0.5] }`.
    pub grid: Grid,
    /// Runs it once for each value of a setting, as entries named `NAME@VALUE`.
    pub sweep: Option<Sweep>,
    /// Its limits, where the study gives none.
    pub resources: Resources,
    /// The one HTTP service that the tool may reach.
    #[serde(rename = "endpoint")]
    pub service: Option<Service>,
    /// In a combination, by member: settings laid over its [config].
    pub set: BTreeMap<String, Config>,
    /// In a combination, by member: where its service and its model are.
    pub members: BTreeMap<String, super::members::MemberPlace>,
    /// In a combination: labels to types, laid over each member's [labels].
    pub map: BTreeMap<String, String>,
    /// In a combination: the switches that a study of it must have.
    pub switches: super::members::Switches,
    /// In a combination: what it masks beyond its members' finds.
    pub finish: Finish,
    /// In a combination, by dataset: the dev documents from which its patterns were learned.
    pub fitted: BTreeMap<String, FittedSample>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Output")]
pub struct OutputTable {
    /// A regular expression for a placeholder in redacted text. Its first group is the label.
    pub placeholder: Option<String>,
    /// In the JSON of a `filter` or an `http` service: the path of the list of spans, as `result.entities`. Without it,
    /// leakmeter tries `spans`, `entities`, `findings`, `results`, `matches`, `detections`, `predictions` and `pii`.
    pub spans: Option<String>,
    /// The path of the redacted or rewritten text. Without it, leakmeter tries `redacted`, `redacted_text`, `anonymized`,
    /// `anonymized_text`, `masked`, `masked_text`, `output` and `result`, and `text` if the reply has no other text or list.
    pub text: Option<String>,
    /// The path of the start within a span. Without it, leakmeter tries `start`, `begin`, `offset`, `begin_offset`,
    /// `start_offset`, `start_index` and `start_char`.
    pub start: Option<String>,
    /// The path of the end within a span. Without it, leakmeter tries `end`, `stop`, `end_offset`, `end_index` and `end_char`,
    /// or a `length`.
    pub end: Option<String>,
    /// The path of the label within a span. Without it, leakmeter tries `label`, `entity_type`, `entity_group`, `type`,
    /// `category`, `entity`, `kind` and `tag`.
    pub label: Option<String>,
    /// The path of the score within a span. Without it, leakmeter tries `score`, `confidence`, `confidence_score` and
    /// `probability`.
    pub score: Option<String>,
    /// What its offsets count [default: codepoints].
    pub unit: Option<OffsetUnit>,
}

impl OutputTable {
    pub fn layout(&self) -> Layout {
        let Self { placeholder: _, spans, text, start, end, label, score, unit } = self.clone();
        Layout { spans, text, start, end, label, score, unit }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sweep {
    /// The setting that varies.
    pub key: String,
    /// Its values. `--set` on that setting replaces them.
    pub values: Vec<f64>,
}

pub fn is_valid_name(name: &str) -> bool {
    let plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    !name.is_empty() && name.len() <= 64 && name.starts_with(char::is_alphanumeric) && name.chars().all(plain)
}

/// The keys of a shipped entry, with those of the entry that it extends.
pub(super) fn shipped_table(name: &str) -> Option<toml::Table> {
    extended(embedded::find(&format!("adapters/{name}/entry.toml"))?.parse().ok()?)
}

/// `[labels.add]`, where `[labels]` has nothing else.
fn only_added(labels: &toml::Table) -> Option<&toml::Table> {
    labels.get(ADDED)?.as_table().filter(|_| labels.len() == 1)
}

fn extended(own: toml::Table) -> Option<toml::Table> {
    let Some(parent) = own.get("extends").and_then(toml::Value::as_str) else { return Some(own) };
    let mut merged = shipped_table(parent)?;
    merged.remove("default");
    // An entry may run its parent's model with the other runner.
    let own_run = own.get("run").and_then(toml::Value::as_table);
    if let (Some(own_run), Some(toml::Value::Table(run))) = (own_run, merged.get_mut("run"))
        && CLASSIFIERS.iter().any(|kind| own_run.contains_key(*kind))
    {
        run.retain(|key, _| !CLASSIFIERS.contains(&key));
    }
    for (key, value) in own {
        match (merged.get_mut(&key), value) {
            (Some(toml::Value::Table(base)), toml::Value::Table(over))
                if key == "labels" && only_added(&over).is_some() =>
            {
                base.extend(only_added(&over).into_iter().flat_map(toml::Table::clone))
            }
            (Some(toml::Value::Table(base)), toml::Value::Table(over))
                if !["labels", "exposure", "grid", "sweep"].contains(&key.as_str()) =>
            {
                base.extend(over)
            }
            (_, value) => drop(merged.insert(key, value)),
        }
    }
    Some(merged)
}

impl EntryManifest {
    /// `has_file` says whether the entry has a file of this name, its own or inherited.
    pub fn parse(name: &str, text: &str, has_file: impl Fn(&Self, &str) -> bool) -> Result<Self> {
        let mut toml_file = TomlFile::new(name, format!("{text}\n"));
        let mut manifest: Self = toml_file.parse();
        if let Some(parent) = manifest.extends.clone() {
            match text.parse().ok().and_then(extended) {
                Some(table) => manifest = table.try_into().unwrap_or(manifest),
                None => toml_file.mistake(
                    &["extends"],
                    format!(
                        "there is no shipped entry `{parent}`.{}",
                        wording::suggestion(&parent, embedded::entry_names())
                    ),
                ),
            }
        }
        let own = text.parse::<toml::Table>().ok();
        let labels = own.as_ref().and_then(|own| own.get("labels")?.as_table());
        manifest.only_adds_labels = manifest.extends.is_none() && labels.and_then(only_added).is_some();
        manifest.fill_in_defaults();
        for (label, fault) in manifest.labels.iter_mut().flat_map(data::labels::normalise_targets) {
            toml_file.mistake(&["labels", &label], fault);
        }
        if manifest.run.combine.is_some() {
            manifest.check_combination(&own.unwrap_or_default(), &mut toml_file);
        }
        manifest.check(&mut toml_file, has_file);
        toml_file.finish().map(|()| manifest)
    }

    fn fill_in_defaults(&mut self) {
        self.fill_in_labels();
        if let (EntryKind::Llm(_), Some(service)) = (self.run.kind(), &mut self.service) {
            service.max_characters.get_or_insert(LLM_CHARACTERS);
        }
    }

    /// All that `--set` can change.
    pub fn declared_settings(&self) -> BTreeSet<&str> {
        let own = self.config.keys().chain(self.grid.keys()).chain(&self.settings);
        let own = own.chain(self.sweep.as_ref().map(|sweep| &sweep.key)).map(String::as_str);
        let gives_spans = self.tasks().iter().any(|task| task.gives_spans());
        let of_the_host = [THRESHOLD, IGNORE_LABELS, READ_JSON].into_iter().filter(|_| gives_spans);
        own.chain(self.run.kind().settings().iter().copied()).chain(of_the_host).collect()
    }

    /// Of the languages in `[run.models]`, those that documents in these languages need. English stands in
    /// for any other, and for none.
    pub fn languages_to_fetch(&self, of_documents: &BTreeSet<&str>) -> Vec<&str> {
        let models = &self.run.models;
        let Some((fallback, _)) = models.get_key_value("en").or(models.first_key_value()) else {
            return Vec::new();
        };
        let serving = |lang: &&str| {
            let base = lang.split('-').next().unwrap_or(lang);
            models.get_key_value(base).map_or(fallback, |(own, _)| own).as_str()
        };
        let mut needed = Vec::from_iter(of_documents.iter().map(serving));
        needed.extend(needed.is_empty().then_some(fallback.as_str()));
        needed.sort_by_key(|&lang| (lang != fallback, lang));
        needed.dedup();
        needed
    }

    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(Self)
    }

    pub fn tasks(&self) -> Vec<Task> {
        self.tasks.clone().unwrap_or(vec![Task::Detect])
    }

    pub fn does(&self, task: Task) -> bool {
        self.tasks().contains(&task)
    }

    /// The task that it is given in a study of `task`.
    pub fn task_in(&self, task: Task) -> Option<Task> {
        [task].into_iter().chain(task.rules().also_enters).find(|&task| self.does(task))
    }

    pub fn claimed_languages(&self) -> Vec<String> {
        let normalised = |lang: &String| data::language::normalise(lang).unwrap_or(lang.clone());
        self.languages
            .as_ref()
            .map_or(vec!["*".into()], |languages| languages.iter().map(normalised).collect())
    }

    pub fn model_name(&self) -> Option<&str> {
        self.model.name.as_deref().or(self.run.classifier().filter(|name| !is_path(name)))
    }
}

pub fn is_path(name: &str) -> bool {
    name.starts_with(['.', '/'])
}
