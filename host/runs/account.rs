//! What a run says of itself: the configuration that really ran, and on what.
//! It holds no text, path or key, so a bundle carries it as it is.

use std::collections::BTreeMap;

use leakmeter_protocol::contamination::Exposure;
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::ledger::Look;
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::rewrite::correlation::Correlation;
use leakmeter_protocol::rewrite::leakage::RiskTolerance;
use leakmeter_protocol::scores::Settings;
use leakmeter_protocol::tally::SweepPoint;
use leakmeter_protocol::tracks::{Config, Track, Tuning};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::data;
use crate::entry::manifest::Model;
use crate::run::{Conduct, usage};
use crate::study::{Hint, LongDocuments};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Account {
    pub title: String,
    pub date: String,
    pub settings: Settings,
    pub track: Track,
    pub language: Hint,
    pub long_documents: LongDocuments,
    pub objective: String,
    pub baseline: Option<String>,
    /// Why it cannot be published as a comparison.
    pub exploratory: Vec<String>,
    pub datasets: BTreeMap<String, data::Facts>,
    pub entries: BTreeMap<String, EntryFacts>,
    /// Entries that were asked for but not scored, each with the stage that stopped it.
    pub not_run: BTreeMap<String, String>,
    pub machine: Machine,
    pub looks: Vec<Look>,
    pub judging: Option<Judging>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryFacts {
    pub fingerprint: String,
    pub kind: String,
    /// In a study of rewriters, a detector still detects.
    pub task: Task,
    pub licence: Option<String>,
    pub non_commercial: bool,
    pub model: Model,
    pub untested: Option<String>,
    pub languages: Vec<String>,
    pub exposure: Option<Exposure>,
    pub config: Config,
    pub labels: LabelMap,
    pub placeholder: Option<String>,
    pub threshold_filters: bool,
    pub sweep: Option<SweepPoint>,
    pub device: String,
    /// The endpoint that was relayed to it.
    pub endpoint: Option<String>,
    /// `None` if it never answered.
    pub conduct: Option<Conduct>,
    /// From `adapter check`.
    pub warnings: Vec<String>,
    pub tuning: Option<Tuning>,
}

impl EntryFacts {
    pub fn threshold(&self) -> Option<f64> {
        self.config.get(leakmeter_protocol::tracks::THRESHOLD)?.as_f64()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Judging {
    pub risk_tolerance: RiskTolerance,
    /// The first gives the measures without a suffix.
    pub judges: Vec<JudgeFacts>,
    pub correlations: Vec<Correlated>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JudgeFacts {
    pub name: String,
    /// `None` for the built-in literal judge.
    pub model: Option<String>,
    /// The controls that it failed. With any, it is unfit.
    pub unfit: Vec<String>,
    pub controls: BTreeMap<String, Option<f64>>,
    pub cost: Cost,
    pub repair_cost: Cost,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Cost {
    pub calls: u64,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    /// Questions answered from the store, at no cost.
    pub stored: u64,
    /// Questions that got no valid answer.
    pub failed: u64,
}

/// How two measures agree over one entry's records, or over all points of one sweep.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Correlated {
    pub entry: String,
    pub a: String,
    pub b: String,
    #[serde(flatten)]
    pub correlation: Correlation,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Machine {
    pub leakmeter: String,
    pub processor: String,
    pub cores: usize,
    pub memory_gb: u64,
    pub kernel: String,
}

impl Machine {
    pub fn here() -> Self {
        let read = |path| std::fs::read_to_string(path).unwrap_or_default();
        let processor = read("/proc/cpuinfo")
            .lines()
            .find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim().to_owned()));
        Self {
            leakmeter: env!("CARGO_PKG_VERSION").into(),
            processor: processor.unwrap_or(std::env::consts::ARCH.into()),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            memory_gb: usage::field("/proc/meminfo", "MemTotal").unwrap_or(0).div_ceil(1 << 30),
            kernel: format!(
                "Linux {}",
                read("/proc/sys/kernel/osrelease").trim().split('-').next().unwrap_or_default()
            ),
        }
    }
}

/// Today, in UTC.
pub fn today() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%d").to_string()
}

/// What `speed` measured.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Speed {
    pub format: u32,
    pub documents: usize,
    pub rounds: usize,
    /// Something else was using the machine.
    pub busy: bool,
    pub entries: BTreeMap<String, Timing>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    pub cores: usize,
    pub figures: BTreeMap<String, Spread>,
    pub by_script: BTreeMap<String, BTreeMap<String, Spread>>,
    pub best_batch: usize,
    pub install_bytes: u64,
    pub model_bytes: u64,
    /// Timed answers that were not the scored ones.
    pub differing_answers: usize,
}

/// Over the rounds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spread {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

/// A setting without keys and absolute paths, which no report or bundle may hold.
pub fn publishable(key: &str, value: Value) -> Value {
    let is_secret =
        ["key", "token", "secret", "password"].iter().any(|word| key.to_lowercase().ends_with(word));
    match value {
        Value::String(_) if is_secret => "(withheld)".into(),
        Value::String(text) if text.starts_with(['/', '~']) => "(a local path)".into(),
        Value::Array(items) => items.into_iter().map(|item| publishable(key, item)).collect(),
        Value::Object(table) => Value::Object(
            table.into_iter().map(|(key, value)| (key.clone(), publishable(&key, value))).collect(),
        ),
        plain => plain,
    }
}
