//! A study as files hold it: one flat table. Its keys, their order and its schema are a released format.
//!
//! The conversions name every key, so a new one does not compile until it has been given either to
//! the experiment or to this machine.

use std::collections::BTreeMap;
use std::path::PathBuf;

use leakmeter_data as data;
use leakmeter_protocol::Protocol;
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::rewrite::leakage::RiskTolerance;
use leakmeter_protocol::tracks::{Config, Track};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::policy::PolicyChoice;
use crate::study::{LocalOptions, Study};
use crate::{Device, Experiment, JudgeSpec, Labels, LanguageHint, LongDocuments, Resources, Size};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename = "Study")]
#[schemars(title = "leakmeter study")]
pub struct StudyFile {
    /// The version of the file's own format.
    pub format: u32,
    /// The version of the rules that it was written for, which is 3 today. It runs under today's, with a note if that changes
    /// its meaning. A study that names 2, or none, has the policy `all` unless it chooses one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<u32>")]
    pub protocol: Option<Protocol>,
    /// The title of reports. The ledger also files the study's looks under it.
    pub name: Option<String>,
    /// Names, folders relative to this file, or unions as `A+B`. `NEW=OLD` gives an entry a second name, for other settings
    /// [default: the task's default entries].
    pub entries: Vec<String>,
    /// What the entries are asked to do.
    pub task: Task,
    /// `default`, also spelt `untuned`, runs each entry as it comes. `tuned` uses the settings that `tune` chose.
    pub track: Track,
    /// Which part of each dataset is scored.
    pub part: Part,
    /// The most documents of each language [default: 300, or 100 on dev and for `speed`].
    pub n: Option<Size>,
    /// The most dev documents of each language, for tuning [default: 100].
    pub dev_n: Option<Size>,
    /// The share of groups that go to the dev part.
    pub dev_share: f64,
    /// For the split, the sample, generated text and the resampling.
    pub seed: u64,
    /// Draws for intervals and tests: from 100 to a million, or 0 for no intervals.
    pub resamples: usize,
    /// The language of documents that name none.
    pub lang: String,
    /// What must be hidden: a shipped policy's name, a file, or a table [default: `all` with any file of your own, and
    /// otherwise `identifiers`].
    pub policy: Option<PolicyChoice>,
    /// Changes what the policy hides: names or `all` replace it, and `-DATE` takes one out.
    pub types: Vec<String>,
    /// Further limits for the policy: on `all`, or on a type, a subtype or a label.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub max_miss: BTreeMap<String, f64>,
    /// `raw` makes every gold label its own type, and maps nothing.
    pub labels: Labels,
    /// `gold` tells the entries each document's language, and `native` gives them no hint.
    pub language: LanguageHint,
    /// `native` gives each document whole, and `chunked` cuts long ones into overlapping windows.
    pub long_documents: LongDocuments,
    /// The measure that tuning optimises [default: miss_rate].
    pub objective: Option<String>,
    /// The most ordinary text that may be masked, for tuning and ranking [default: the policy's `max_overmask`].
    pub overmask_budget: Option<f64>,
    /// The entry against which reports state the others' differences.
    pub baseline: Option<String>,
    /// The cores that entries share, as in "0-3,8" [default: all that leakmeter may use, within a container's quota].
    pub cpus: Option<String>,
    /// `cuda` is an error without a card. An entry that cannot use a GPU stays on the CPU, with a warning.
    pub device: Device,
    /// Each entry's cap on GPU memory. It gets the freest card, and is refused if none has room [default: a card to itself].
    pub gpu_mem_gb: Option<f64>,
    /// Each entry's cap on memory [default: an even share of 80% of the machine's or the container's].
    pub memory_gb: Option<f64>,
    /// Seconds for one document [default: 120, or 600 with a set of long documents].
    pub timeout: Option<f64>,
    /// Refuse to run where confinement has a gap, and ignore stored answers that were made with one.
    pub strict: bool,
    /// Ignore stored answers, those of judges too.
    pub fresh: bool,
    /// Agree to send text to an endpoint that is not on this machine.
    pub allow_remote: bool,
    /// Why a changed entry looks at its test documents again.
    pub reason: Option<String>,
    /// The run's folder [default: under `LEAKMETER_HOME`].
    pub out: Option<PathBuf>,
    /// The file that `tune` writes [default: STUDY.frozen.json beside this file, or ./leakmeter.frozen.json without one].
    pub frozen: Option<PathBuf>,
    /// A bundle's folder of lock files, used in place of the entries' own.
    pub locks: Option<PathBuf>,
    /// Draws of each random rewriter.
    pub draws: u32,
    /// Sentence encoders for the similarity measures [default: one MiniLM].
    pub encoders: Option<Vec<String>>,
    /// How much a rewrite may leak before it is repaired or marked for review.
    pub risk_tolerance: RiskTolerance,
    /// How often an entry that takes repairs gets a failing record back. 0 turns repair off.
    pub max_repair_iterations: u32,
    /// Labels to types, added to every label map, of gold and of tools.
    pub map: BTreeMap<String, String>,
    /// By entry: a model that you already have.
    pub model: BTreeMap<String, PathBuf>,
    /// By entry: the address of its endpoint.
    #[serde(rename = "endpoint")]
    pub address: BTreeMap<String, String>,
    /// By entry: settings laid over its `[config]`.
    pub set: BTreeMap<String, Config>,
    /// By entry: its own limits. These win over the study's, and the study's over those of its manifest.
    pub resources: BTreeMap<String, Resources>,
    /// The datasets.
    pub data: Vec<data::Spec>,
    /// The judges of rewrites.
    pub judge: Vec<JudgeSpec>,
}

impl StudyFile {
    /// The version of the study file.
    pub const FORMAT: u32 = 1;
}

impl Default for StudyFile {
    fn default() -> Self {
        let defaults = Self::from(Study::default());
        // A file that leaves these out has not chosen them.
        Self { protocol: None, objective: None, overmask_budget: None, ..defaults }
    }
}

impl Serialize for Study {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        StudyFile::from(self.clone()).serialize(out)
    }
}

impl<'a> Deserialize<'a> for Study {
    fn deserialize<D: serde::Deserializer<'a>>(stored: D) -> Result<Self, D::Error> {
        StudyFile::deserialize(stored).map(Self::from)
    }
}

impl From<StudyFile> for Study {
    fn from(file: StudyFile) -> Self {
        let experiment = Experiment {
            name: file.name,
            entries: file.entries,
            task: file.task,
            track: file.track,
            part: file.part,
            n: file.n,
            dev_n: file.dev_n,
            dev_share: file.dev_share,
            seed: file.seed,
            resamples: file.resamples,
            lang: file.lang,
            policy: file.policy.or(leakmeter_files::upgrade::policy_of_study(file.protocol).map(Into::into)),
            types: file.types,
            max_miss: file.max_miss,
            labels: file.labels,
            language: file.language,
            long_documents: file.long_documents,
            objective: file.objective,
            overmask_budget: file.overmask_budget,
            baseline: file.baseline,
            device: file.device,
            gpu_mem_gb: file.gpu_mem_gb,
            memory_gb: file.memory_gb,
            timeout: file.timeout,
            strict: file.strict,
            allow_remote: file.allow_remote,
            draws: file.draws,
            encoders: file.encoders,
            risk_tolerance: file.risk_tolerance,
            max_repair_iterations: file.max_repair_iterations,
            map: file.map,
            address: file.address,
            set: file.set,
            resources: file.resources,
            data: file.data,
            judge: file.judge,
        };
        let local = LocalOptions {
            max_dollars: None,
            cpus: file.cpus,
            fresh: file.fresh,
            reason: file.reason,
            out: file.out,
            frozen: file.frozen,
            locks: file.locks,
            model: file.model,
        };
        Self { experiment, local }
    }
}

impl From<Study> for StudyFile {
    fn from(Study { experiment, local }: Study) -> Self {
        let objective = Some(experiment.objective().into());
        let overmask_budget = Some(experiment.policy().max_overmask);
        Self {
            format: Self::FORMAT,
            protocol: Some(Protocol::CURRENT),
            name: experiment.name,
            entries: experiment.entries,
            task: experiment.task,
            track: experiment.track,
            part: experiment.part,
            n: experiment.n,
            dev_n: experiment.dev_n,
            dev_share: experiment.dev_share,
            seed: experiment.seed,
            resamples: experiment.resamples,
            lang: experiment.lang,
            policy: experiment.policy,
            types: experiment.types,
            max_miss: experiment.max_miss,
            labels: experiment.labels,
            language: experiment.language,
            long_documents: experiment.long_documents,
            objective,
            overmask_budget,
            baseline: experiment.baseline,
            cpus: local.cpus,
            device: experiment.device,
            gpu_mem_gb: experiment.gpu_mem_gb,
            memory_gb: experiment.memory_gb,
            timeout: experiment.timeout,
            strict: experiment.strict,
            fresh: local.fresh,
            allow_remote: experiment.allow_remote,
            reason: local.reason,
            out: local.out,
            frozen: local.frozen,
            locks: local.locks,
            draws: experiment.draws,
            encoders: experiment.encoders,
            risk_tolerance: experiment.risk_tolerance,
            max_repair_iterations: experiment.max_repair_iterations,
            map: experiment.map,
            model: local.model,
            address: experiment.address,
            set: experiment.set,
            resources: experiment.resources,
            data: experiment.data,
            judge: experiment.judge,
        }
    }
}
