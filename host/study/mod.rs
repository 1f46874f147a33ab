//! A study: what is compared on what, and under which settings. A file and flags both give one.

mod flags;
mod judge;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use leakmeter_protocol::measures::{Sheet, Task};
use leakmeter_protocol::rewrite::leakage::{MAX_REPAIR_ITERATIONS, RiskTolerance};
use leakmeter_protocol::scores::{OVERMASK_BUDGET, Settings};
use leakmeter_protocol::splits::{DEV_SAMPLE, DEV_SHARE, Part, SEED};
use leakmeter_protocol::tracks::{Config, Track};
use leakmeter_protocol::uncertainty::RESAMPLES;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::data::corpus::Selection;
use crate::entry::{Device, Resources};
use crate::manifest::Source;
use crate::{console, data, files};
pub use flags::{Flags, Scoring};
pub use judge::{JudgeSpec, Role, Scale};

pub const TEMPLATE: &str = include_str!("template.toml");
const MOST_RESAMPLES: usize = 1_000_000;

/// Whether entries are told each document's language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hint {
    #[default]
    Gold,
    Native,
}

/// Whether the host cuts long documents into windows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LongDocuments {
    #[default]
    Native,
    Chunked,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Labels {
    #[default]
    Mapped,
    /// Every gold label is its own type, and nothing is mapped.
    Raw,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum All {
    All,
}

/// The most documents of each language.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a sample size is a number above 0, or \"all\"")]
pub enum Size {
    Most(std::num::NonZeroUsize),
    All(All),
}

impl Size {
    pub fn or(size: Option<Self>, default: usize) -> Option<usize> {
        match size {
            Some(Self::Most(most)) => Some(most.get()),
            Some(Self::All(_)) => None,
            None => Some(default),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "leakmeter study")]
pub struct Study {
    pub format: u32,
    /// The title of reports. The ledger also files the study's looks under it.
    pub name: Option<String>,
    /// Names, or folders relative to this file.
    pub entries: Vec<String>,
    pub task: Task,
    pub track: Track,
    pub part: Part,
    /// [default: 300, or 100 on dev]
    pub n: Option<Size>,
    /// The sample for tuning [default: 100].
    pub dev_n: Option<Size>,
    pub dev_share: f64,
    pub seed: u64,
    pub resamples: usize,
    /// The language of documents that name none.
    pub lang: String,
    /// The types of the full view [default: all but DATE].
    pub types: Vec<String>,
    pub labels: Labels,
    pub language: Hint,
    pub long_documents: LongDocuments,
    /// The measure that tuning optimises.
    pub objective: String,
    pub overmask_budget: f64,
    /// The entry against which reports state the others' differences.
    pub baseline: Option<String>,
    pub cpus: Option<String>,
    pub device: Device,
    pub gpu_mem_gb: Option<f64>,
    pub memory_gb: Option<f64>,
    pub timeout: Option<f64>,
    pub strict: bool,
    pub fresh: bool,
    pub allow_remote: bool,
    pub reason: Option<String>,
    pub out: Option<PathBuf>,
    /// [default: beside this file, ending in .frozen.json]
    pub frozen: Option<PathBuf>,
    /// A bundle's folder of lock files, used in place of the entries' own.
    pub locks: Option<PathBuf>,
    /// Draws of each random rewriter.
    pub draws: u32,
    /// Sentence encoders for the similarity measures [default: one MiniLM].
    pub encoders: Option<Vec<String>>,
    pub risk_tolerance: RiskTolerance,
    pub max_repair_iterations: u32,
    /// Labels to types, added to every map.
    pub map: BTreeMap<String, String>,
    /// By entry: a model that you already have.
    pub model: BTreeMap<String, PathBuf>,
    /// By entry: the address of its endpoint.
    pub endpoint: BTreeMap<String, String>,
    /// By entry: settings laid over its [config].
    pub set: BTreeMap<String, Config>,
    /// By entry.
    pub resources: BTreeMap<String, Resources>,
    pub data: Vec<data::Spec>,
    pub judge: Vec<JudgeSpec>,
}

impl Default for Study {
    fn default() -> Self {
        Self {
            format: leakmeter_protocol::FORMAT,
            name: None,
            entries: Vec::new(),
            task: Task::Detect,
            track: Track::Default,
            part: Part::Test,
            n: None,
            dev_n: None,
            dev_share: DEV_SHARE,
            seed: SEED,
            resamples: RESAMPLES,
            lang: "en".into(),
            types: Vec::new(),
            labels: Labels::Mapped,
            language: Hint::Gold,
            long_documents: LongDocuments::Native,
            objective: "leak_rate".into(),
            overmask_budget: OVERMASK_BUDGET,
            baseline: None,
            cpus: None,
            device: Device::Cpu,
            gpu_mem_gb: None,
            memory_gb: None,
            timeout: None,
            strict: false,
            fresh: false,
            allow_remote: false,
            reason: None,
            out: None,
            frozen: None,
            locks: None,
            draws: 5,
            encoders: None,
            risk_tolerance: RiskTolerance::Low,
            max_repair_iterations: MAX_REPAIR_ITERATIONS,
            map: BTreeMap::new(),
            model: BTreeMap::new(),
            endpoint: BTreeMap::new(),
            set: BTreeMap::new(),
            resources: BTreeMap::new(),
            data: Vec::new(),
            judge: Vec::new(),
        }
    }
}

impl Study {
    /// The study, and its source, which goes on collecting mistakes.
    pub fn read(file: &Path) -> Result<(Self, Source)> {
        let text = files::read_text(file)?;
        anyhow::ensure!(
            !text.trim().is_empty(),
            "{}:1: the study is empty. `leakmeter init` writes one to start from",
            file.display()
        );
        anyhow::ensure!(
            !text.trim_start().starts_with(['{']),
            "{} is data, not a study. Pass it with --data",
            file.display()
        );
        let mut source = Source::new(file.display(), text);
        let mut study: Self = source.parse();
        study.anchor(std::path::absolute(file)?.parent().unwrap_or(Path::new("/")));
        Ok((study, source))
    }

    /// Makes each relative path start from `folder`.
    pub fn anchor(&mut self, folder: &Path) {
        let anchored = |path: &Path| folder.join(path).components().collect::<PathBuf>();
        let of_data = self.data.iter_mut().flat_map(|spec| {
            spec.path.iter_mut().chain(spec.generate.iter_mut().flat_map(|recipe| &mut recipe.templates))
        });
        for path in of_data
            .chain(&mut self.out)
            .chain(&mut self.frozen)
            .chain(&mut self.locks)
            .chain(self.model.values_mut())
        {
            *path = anchored(path);
        }
        let is_folder = |name: &str| {
            name.contains('/')
                || name.starts_with('.')
                || (folder.join(name).is_dir()
                    && !crate::entry::shipped_names().any(|shipped| shipped == name))
        };
        self.entries
            .iter_mut()
            .filter(|name| is_folder(name))
            .for_each(|name| *name = anchored(Path::new(name)).display().to_string());
    }

    /// Respells types and languages, and notes each value that is out of range.
    pub fn check(&mut self, source: &mut Source) {
        let measures = Sheet::detection().measures;
        let objective = format!(
            "there is no measure `{}`.{}",
            self.objective,
            console::suggestion(&self.objective, measures.iter().map(|m| m.name.as_str()))
        );
        let lang = data::language::normalise(&self.lang);
        let rules = [
            (
                "format",
                self.format <= leakmeter_protocol::FORMAT,
                "this study is for a newer leakmeter. Upgrade".to_owned(),
            ),
            ("task", self.task != Task::Embed, "the task must be detect, rewrite, language or clean".into()),
            (
                "dev_share",
                (0.0..1.0).contains(&self.dev_share),
                "`dev_share` must be at least 0 and below 1".into(),
            ),
            (
                "overmask_budget",
                (0.0..=1.0).contains(&self.overmask_budget),
                "`overmask_budget` must be from 0 to 1".into(),
            ),
            (
                "resamples",
                self.resamples == 0 || (100..=MOST_RESAMPLES).contains(&self.resamples),
                "`resamples` must be 0, or from 100 to a million".into(),
            ),
            ("draws", (1..=1000).contains(&self.draws), "`draws` must be from 1 to 1,000".into()),
            ("objective", measures.iter().any(|measure| measure.name == self.objective), objective),
            ("lang", lang.is_some(), format!("`{}` is not a language. Use a code such as en", self.lang)),
            (
                "reason",
                self.reason.as_ref().is_none_or(|reason| !reason.trim().is_empty()),
                "the reason is empty. Say what changed, and why".into(),
            ),
        ];
        self.lang = lang.unwrap_or_default();
        let broken = rules.into_iter().filter(|rule| !rule.1).map(|(key, _, fault)| (key, fault));
        broken.chain(self.shared_resources().faults()).for_each(|(key, fault)| source.mistake(&[key], fault));
        if let Err(error) = crate::run::cores::Cores::pool(self.cpus.as_deref()) {
            source.mistake(&["cpus"], error);
        }
        for (name, resources) in &self.resources {
            resources
                .faults()
                .into_iter()
                .for_each(|(key, fault)| source.mistake(&["resources", name, key], fault));
        }
        for name in &mut self.types {
            data::labels::type_name(name)
                .map_or_else(|fault| source.mistake(&["types"], fault), |spelt| *name = spelt);
        }
        data::labels::normalise_targets(&mut self.map)
            .into_iter()
            .for_each(|(label, fault)| source.mistake(&["map", &label], fault));
        for (at, spec) in self.data.iter_mut().enumerate() {
            data::labels::normalise_targets(&mut spec.map)
                .into_iter()
                .for_each(|(label, fault)| source.mistake(&["data", &at.to_string(), "map", &label], fault));
        }
        for (at, judge) in self.judge.iter().enumerate() {
            if let Err(error) = crate::http::destination(&judge.url, self.allow_remote) {
                source.mistake(&["judge", &at.to_string(), "url"], error);
            }
        }
    }

    /// Those that the study gives every entry.
    pub fn shared_resources(&self) -> Resources {
        Resources {
            memory_gb: self.memory_gb,
            gpu_mem_gb: self.gpu_mem_gb,
            timeout: self.timeout,
            ..Resources::default()
        }
    }

    pub fn settings(&self) -> Settings {
        Settings {
            task: self.task,
            seed: self.seed,
            resamples: self.resamples,
            overmask_budget: self.overmask_budget,
        }
    }

    pub fn mapping(&self) -> data::Mapping {
        data::Mapping {
            map: self.map.clone().into(),
            types: self.types.clone(),
            raw: self.labels == Labels::Raw,
        }
    }

    pub fn selection<'a>(&'a self, name: &'a str, parts: &'a [(Part, Option<usize>)]) -> Selection<'a> {
        Selection { name, seed: self.seed, dev_share: self.dev_share, parts, assumed_lang: &self.lang }
    }

    pub fn dev_sample(&self) -> (Part, Option<usize>) {
        (Part::Dev, Size::or(self.dev_n, DEV_SAMPLE))
    }
}
