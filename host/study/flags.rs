//! The flags that make a study, or change the one in a file.

use std::path::PathBuf;

use anyhow::Result;
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::rewrite::leakage::RiskTolerance;
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::tracks::Track;

use super::{Hint, Labels, LongDocuments, Size, Study};
use crate::data::Spec;
use crate::data::formats::Reading;
use crate::entry::Device;
use crate::manifest::{Source, word};
use crate::study::JudgeSpec;

fn pair(text: &str) -> Result<(String, String), String> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, value)| !name.is_empty() && !value.is_empty())
        .ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

fn size(text: &str) -> Result<Size, String> {
    text.parse().map(Size::Most).or_else(|_| word(text))
}

/// The value is TOML where it can be, and otherwise a string.
fn setting(text: &str) -> Result<(String, String, serde_json::Value), String> {
    let (name, value) = pair(text)?;
    let (entry, key) = name.rsplit_once('.').ok_or("write it as ENTRY.KEY=VALUE")?;
    let parsed = toml::from_str::<serde_json::Value>(&format!("value = {value}"))
        .map(|mut table| table["value"].take());
    Ok((entry.into(), key.into(), parsed.unwrap_or(value.into())))
}

macro_rules! overlay {
    ($flags:expr => $study:expr; $($field:ident)*) => {
        $(if let Some(value) = $flags.$field.clone() {
            $study.$field = value.into();
        })*
    };
}

/// The flags that `score` shares with `run`.
#[derive(clap::Args)]
#[command(next_help_heading = "Scoring")]
pub struct Scoring {
    /// Map a label to a type, NAME_PART or OTHER, in every map
    #[arg(long, value_name = "LABEL=TYPE", value_parser = pair)]
    map: Vec<(String, String)>,
    /// The types that enter the totals [default: all but DATE]
    #[arg(long, value_delimiter = ',')]
    types: Option<Vec<String>>,
    /// `raw` makes every gold label its own type, and maps nothing
    #[arg(long, value_parser = word::<Labels>)]
    labels: Option<Labels>,
    /// The language of documents that name none [default: en]
    #[arg(long)]
    lang: Option<String>,
    /// For the split, the sample, generated text and the resampling [default: 13]
    #[arg(long)]
    seed: Option<u64>,
    /// Bootstrap draws; 0 for no intervals [default: 10000]
    #[arg(long, value_name = "N")]
    resamples: Option<usize>,
}

impl Scoring {
    pub fn apply(&self, study: &mut Study) {
        overlay!(self => study; types labels lang seed resamples);
        study.map.extend(self.map.clone());
    }
}

#[derive(clap::Args)]
pub struct Flags {
    /// A study file, as `leakmeter init` writes. Flags override its keys
    #[arg(value_name = "STUDY.toml")]
    pub file: Option<PathBuf>,
    /// A tool to compare; repeat it [default: the default entries]
    #[arg(long = "entry", value_name = "NAME|DIR")]
    entries: Vec<String>,
    /// A dataset; repeat it. NAME=PATH lets a local copy stand in for a download [default: generated]
    #[arg(long, value_name = "NAME|PATH|NAME=PATH")]
    data: Vec<Spec>,
    /// detect, rewrite, language or clean [default: detect]
    #[arg(long, value_parser = word::<Task>)]
    task: Option<Task>,
    /// default (also spelt untuned) or tuned [default: default]
    #[arg(long, value_parser = word::<Track>)]
    track: Option<Track>,
    /// dev, test or all. Only a run on test can be published [default: test]
    #[arg(long, value_parser = word::<Part>)]
    pub part: Option<Part>,
    /// The most documents of each language [default: 300, or 100 on dev]
    #[arg(long, value_name = "N|all", value_parser = size)]
    n: Option<Size>,
    /// The same for tuning [default: 100]
    #[arg(long, value_name = "N|all", value_parser = size)]
    dev_n: Option<Size>,
    /// `native` tells no entry a document's language [default: gold]
    #[arg(long, value_name = "gold|native", value_parser = word::<Hint>)]
    language: Option<Hint>,
    /// `chunked` cuts long documents into overlapping windows [default: native]
    #[arg(long, value_name = "native|chunked", value_parser = word::<LongDocuments>)]
    long_documents: Option<LongDocuments>,
    /// The measure that tuning optimises [default: leak_rate]
    #[arg(long, value_name = "MEASURE")]
    objective: Option<String>,
    /// State the other entries' differences from this one
    #[arg(long, value_name = "ENTRY")]
    baseline: Option<String>,
    /// The file that `tune` writes [default: beside the study]
    #[arg(long, value_name = "FILE")]
    frozen: Option<PathBuf>,
    /// Why a changed entry looks at its test documents again
    #[arg(long)]
    reason: Option<String>,
    /// Ignore stored answers
    #[arg(long)]
    fresh: bool,
    /// The folder for the results [default: under LEAKMETER_HOME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// The cores that entries share, as in 0-3 [default: all]
    #[arg(long, help_heading = "Running tools")]
    cpus: Option<String>,
    /// [default: cpu]
    #[arg(long, value_name = "cpu|cuda", value_parser = word::<Device>, help_heading = "Running tools")]
    device: Option<Device>,
    /// Each entry's cap on GPU memory [default: a card to itself]
    #[arg(long, value_name = "N", help_heading = "Running tools")]
    gpu_mem_gb: Option<f64>,
    /// Each entry's cap on memory [default: an even share of 80% of the machine's]
    #[arg(long, value_name = "N", help_heading = "Running tools")]
    memory_gb: Option<f64>,
    /// The time limit for one document [default: 120, or 600 for long-document sets]
    #[arg(long, value_name = "SECONDS", help_heading = "Running tools")]
    timeout: Option<f64>,
    /// Refuse to run where a limit cannot be enforced
    #[arg(long, help_heading = "Running tools")]
    strict: bool,
    /// Agree to send text to an endpoint that is not on this machine
    #[arg(long, help_heading = "Running tools")]
    allow_remote: bool,
    /// Use a model that you already have
    #[arg(long, value_name = "ENTRY=PATH", value_parser = pair, help_heading = "Running tools")]
    model: Vec<(String, String)>,
    /// The address of an entry's endpoint
    #[arg(long, value_name = "ENTRY=URL", value_parser = pair, help_heading = "Running tools")]
    endpoint: Vec<(String, String)>,
    /// Change a setting of an entry
    #[arg(long, value_name = "ENTRY.KEY=VALUE", value_parser = setting, help_heading = "Running tools")]
    set: Vec<(String, String, serde_json::Value)>,

    /// An OpenAI-compatible endpoint: URL[,model=M][,name=N][,key_env=VAR][,roles=A+B][,scale=discrete][,max_tokens=N][,concurrency=N]
    #[arg(long, value_name = "URL[,...]", help_heading = "Rewrites")]
    judge: Vec<JudgeSpec>,
    /// A sentence encoder for cosine and BERTScore, or `none` [default: Xenova/all-MiniLM-L6-v2]
    #[arg(long = "encoder", value_name = "NAME", help_heading = "Rewrites")]
    encoders: Option<Vec<String>>,
    /// Draws of each random rewriter [default: 5]
    #[arg(long, value_name = "N", help_heading = "Rewrites")]
    draws: Option<u32>,
    /// minimal, low, moderate or high [default: low]
    #[arg(long, value_parser = word::<RiskTolerance>, help_heading = "Rewrites")]
    risk_tolerance: Option<RiskTolerance>,
    /// 0 turns repair off [default: 3]
    #[arg(long, value_name = "N", help_heading = "Rewrites")]
    max_repair_iterations: Option<u32>,

    #[command(flatten)]
    scoring: Scoring,
    #[command(flatten)]
    reading: Reading,
}

impl Flags {
    /// The study, with the mistakes found in its file so far.
    pub fn study(&self) -> Result<(Study, Source)> {
        let (mut study, source) =
            self.file.as_deref().map_or_else(|| Ok((Study::default(), Source::new("", ""))), Study::read)?;
        overlay!(self => study; task track part n dev_n language long_documents objective baseline frozen reason out);
        overlay!(self => study; cpus device gpu_mem_gb memory_gb timeout encoders draws risk_tolerance max_repair_iterations);
        self.scoring.apply(&mut study);
        study.fresh |= self.fresh;
        study.strict |= self.strict;
        study.allow_remote |= self.allow_remote;
        study.model.extend(self.model.iter().map(|(entry, path)| (entry.clone(), path.into())));
        study.endpoint.extend(self.endpoint.clone());
        for (entry, key, value) in self.set.clone() {
            study.set.entry(entry).or_default().insert(key, value);
        }
        if !self.entries.is_empty() {
            study.entries = self.entries.clone();
        }
        if !self.judge.is_empty() {
            study.judge = self.judge.clone();
        }
        // NAME=PATH for datasets that the study already has only says where they are.
        let known = |given: &Spec| {
            study
                .data
                .iter()
                .position(|spec| given.path.is_some() && given.name.is_some() && spec.name == given.name)
        };
        match self.data.iter().map(known).collect::<Option<Vec<_>>>() {
            Some(places) => places
                .into_iter()
                .zip(&self.data)
                .for_each(|(at, given)| study.data[at].path = given.path.clone()),
            None => study.data = self.data.clone(),
        }
        study.data.iter_mut().for_each(|spec| spec.read = self.reading.or(&spec.read));
        study.anchor(&std::env::current_dir()?);
        Ok((study, source))
    }
}
