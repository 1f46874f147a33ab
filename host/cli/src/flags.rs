//! The flags that make a study, or change the one in a file.

use std::path::PathBuf;

use anyhow::Result;
use leakmeter_data::Spec;
use leakmeter_data::formats::Reading;
use leakmeter_data::labels::selector;
use leakmeter_engine::workflow::plan::Plan;
use leakmeter_files::toml_file::{TomlFile, word};
use leakmeter_messages::{Events, wording};
use leakmeter_protocol::policy::ALL;
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::rewrite::leakage::RiskTolerance;
use leakmeter_protocol::tracks::Track;
use leakmeter_study::PolicyChoice;
use leakmeter_study::{Experiment, JudgeSpec, Labels, LanguageHint, LongDocuments, Size, Study, benchmark};

use crate::console;
use crate::running_flags::{RunningFlags, overlay, pair};

const STUDY: &str = "The study";

fn size(text: &str) -> Result<Size, String> {
    text.parse().map(Size::Most).or_else(|_| word(text))
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let rate = number.trim().parse::<f64>().ok().map(|number| number / whole);
    rate.filter(|rate| (0.0..=1.0).contains(rate))
        .ok_or("write a rate from 0 to 1, as 0.05, or in per cent, as 5%")
}

fn limit(text: &str) -> Result<(String, f64), &'static str> {
    let (on, limit) = text.rsplit_once('=').unwrap_or((ALL, text));
    Ok((selector(on).unwrap_or(on.into()), rate(limit)?))
}

/// The flags that `score` shares with `run`.
#[derive(clap::Args)]
#[command(next_help_heading = "Scoring")]
pub struct ScoringFlags {
    /// Map a label to a type, NAME_PART or OTHER, in every map
    #[arg(long, value_name = "LABEL=TYPE", value_parser = pair)]
    map: Vec<(String, String)>,
    /// What must be hidden: identifiers, clinical, all, or a policy's file [default: all with any file of your own, else identifiers]
    #[arg(long, value_name = "NAME|FILE")]
    pub policy: Option<String>,
    /// Change what the policy hides: names such as PERSON,NUMBER:card replace it, and -DATE takes one out
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true)]
    types: Option<Vec<String>>,
    /// The most that may be missed, of all or of one type or label, as 0.05 or 5%; repeat it [default: the policy's, 5%]
    #[arg(long, value_name = "[TYPE=]RATE", value_parser = limit)]
    max_miss: Vec<(String, f64)>,
    /// The most ordinary text that may be masked [default: the policy's, 10%]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    pub max_overmask: Option<f64>,
    /// `raw` makes every gold label its own type, and maps nothing
    #[arg(long, value_parser = word::<Labels>)]
    labels: Option<Labels>,
    /// The language of documents that name none [default: en]
    #[arg(long)]
    lang: Option<String>,
    /// For the split, the sample, generated text and the resampling [default: 13]
    #[arg(long)]
    seed: Option<u64>,
    /// Draws for intervals and tests; 0 for no intervals [default: 10000]
    #[arg(long, value_name = "N")]
    resamples: Option<usize>,
}

impl ScoringFlags {
    fn apply(&self, experiment: &mut Experiment) -> Result<()> {
        overlay!(self => experiment; types labels lang seed resamples);
        experiment.map.extend(self.map.clone());
        experiment.policy = self.policy.clone().map(PolicyChoice::Named).or(experiment.policy.take());
        experiment.overmask_budget = self.max_overmask.or(experiment.overmask_budget);
        for (at, (on, limit)) in self.max_miss.iter().enumerate() {
            anyhow::ensure!(
                self.max_miss[..at].iter().all(|(other, _)| other != on),
                "--max-miss has two limits for {on}. Give one"
            );
            experiment.max_miss.insert(on.clone(), *limit);
        }
        Ok(())
    }

    /// For a command that has no study but these flags.
    pub fn experiment(&self) -> Result<Experiment> {
        let mut study = Study::default();
        self.apply(&mut study.experiment)?;
        let mut mistakes = TomlFile::none();
        study.check(&mut mistakes);
        mistakes.finish()?;
        Ok(study.experiment)
    }
}

#[derive(clap::Args)]
pub struct Flags {
    /// A study file, as `leakmeter init` writes. Flags override its keys
    #[arg(value_name = "STUDY.toml")]
    pub file: Option<PathBuf>,
    /// A shipped study with fixed documents, such as core-2, in place of a file. Only your entries run
    #[arg(long, value_name = "NAME", conflicts_with = "file")]
    pub benchmark: Option<String>,
    /// A tool to compare; repeat it. A+B is their union. NEW=OLD gives one a second name, for other settings [default: the default entries]
    #[arg(long = "entry", value_name = "[NEW=]NAME|DIR|A+B")]
    entries: Vec<String>,
    /// A dataset; repeat it. NAME=PATH lets a local copy stand in for a download [default: generated]
    #[arg(long, value_name = "NAME|PATH|NAME=PATH")]
    data: Vec<Spec>,
    /// detect, rewrite, language or clean [default: detect]
    #[arg(long, value_parser = word::<Task>, help_heading = STUDY)]
    task: Option<Task>,
    /// default (also spelt untuned) or tuned [default: default]
    #[arg(long, value_parser = word::<Track>, help_heading = STUDY)]
    track: Option<Track>,
    /// dev, test or all. Only a run on test can be published [default: test]
    #[arg(long, value_parser = word::<Part>, help_heading = STUDY)]
    pub part: Option<Part>,
    /// The most documents of each language [default: 300, or 100 on dev]
    #[arg(long, value_name = "N|all", value_parser = size)]
    n: Option<Size>,
    /// The most dev documents of each language, for tuning [default: 100]
    #[arg(long, value_name = "N|all", value_parser = size, help_heading = STUDY)]
    dev_n: Option<Size>,
    /// `native` tells no entry a document's language [default: gold]
    #[arg(long, value_name = "gold|native", value_parser = word::<LanguageHint>, help_heading = STUDY)]
    language: Option<LanguageHint>,
    /// `chunked` cuts long documents into overlapping windows [default: native]
    #[arg(long, value_name = "native|chunked", value_parser = word::<LongDocuments>, help_heading = STUDY)]
    long_documents: Option<LongDocuments>,
    /// The measure that tuning optimises [default: miss_rate]
    #[arg(long, value_name = "MEASURE", help_heading = STUDY)]
    objective: Option<String>,
    /// State the other entries' differences from this one
    #[arg(long, value_name = "ENTRY", help_heading = STUDY)]
    baseline: Option<String>,
    /// The file that `tune` writes [default: beside the study]
    #[arg(long, value_name = "FILE", help_heading = STUDY)]
    frozen: Option<PathBuf>,
    /// Why a changed entry looks at its test documents again
    #[arg(long, help_heading = STUDY)]
    reason: Option<String>,
    /// Ignore stored answers
    #[arg(long)]
    fresh: bool,
    /// The folder for the results [default: under LEAKMETER_HOME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    #[command(flatten)]
    running: RunningFlags,

    #[arg(long, value_name = "URL[,...]", help_heading = "Rewrites")]
    #[arg(help = JudgeSpec::help("A judge of the rewrites; repeat it"))]
    judge: Vec<JudgeSpec>,
    /// A file of what is known about each record's people, which rewrites must not give away
    #[arg(long, value_name = "FILE", help_heading = "Rewrites")]
    facts: Option<PathBuf>,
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
    pub scoring: ScoringFlags,
    #[command(flatten)]
    reading: Reading,
}

impl Flags {
    /// The study of the file and the flags, with its entries and datasets found.
    pub fn plan(&self, events: &Events) -> Result<Plan> {
        let (study, mistakes) = self.study(events)?;
        Plan::new(study, mistakes, self.file.clone(), events)
    }

    /// The study, with the mistakes found in its file so far.
    pub fn study(&self, events: &Events) -> Result<(Study, TomlFile)> {
        let (mut study, mistakes) = match (&self.file, &self.benchmark) {
            (Some(file), _) => Study::read(file, events)?,
            (None, Some(name)) => benchmark::read(name, events)?,
            (None, None) => (Study::default(), TomlFile::none()),
        };
        let original = study.experiment.clone();
        self.change_experiment(&mut study.experiment);
        self.running.apply(&mut study);
        self.scoring.apply(&mut study.experiment)?;
        self.change_data(&mut study.experiment.data);
        self.part_from(&original, &mut study.experiment);
        if let Some(facts) = &self.facts {
            let [only] = study.experiment.data.as_mut_slice() else {
                anyhow::bail!(
                    "--facts is for one dataset. Name one with --data, or write `facts` in each [[data]] table"
                );
            };
            only.facts = Some(facts.clone());
        }
        overlay!(self => study.local; frozen reason out);
        study.local.fresh |= self.fresh;
        study.anchor(&std::env::current_dir()?);
        Ok((study, mistakes))
    }

    /// Flags that draw other documents undo the pins. A benchmark that they change loses its name.
    fn part_from(&self, original: &Experiment, experiment: &mut Experiment) {
        let mut changed = experiment.other_sampling_than(original);
        if !changed.is_empty() {
            experiment.data.iter_mut().for_each(|spec| spec.sample_hash = None);
        }
        changed.extend(experiment.other_scoring_than(original));
        if let Some(benchmark) = self.benchmark.as_ref().filter(|_| !changed.is_empty()) {
            let changed = wording::and(changed);
            let name = original.name.as_ref().unwrap_or(benchmark);
            console::warn(format_args!(
                "the flags change the {changed} of {name}, so `rank` will not join this run to others of it"
            ));
            experiment.name = Some(format!("{name}, with other {changed}"));
        }
    }

    fn change_experiment(&self, experiment: &mut Experiment) {
        overlay!(self => experiment; task track part n dev_n language long_documents objective baseline);
        overlay!(self => experiment; encoders draws risk_tolerance max_repair_iterations);
        if !self.entries.is_empty() {
            experiment.entries = self.entries.clone();
        }
        if !self.judge.is_empty() {
            experiment.judge = self.judge.clone();
        }
    }

    /// NAME=PATH for datasets that the study already has only says where they are.
    /// Any other `--data` replaces the study's.
    fn change_data(&self, data: &mut Vec<Spec>) {
        let place_of = |given: &Spec| {
            let names_a_path = given.name.is_some() && given.path.is_some();
            data.iter().position(|spec| names_a_path && spec.name == given.name)
        };
        match self.data.iter().map(place_of).collect::<Option<Vec<usize>>>() {
            Some(places) => {
                for (at, given) in places.into_iter().zip(&self.data) {
                    data[at].path = given.path.clone();
                }
            }
            None => *data = self.data.clone(),
        }
        for spec in data {
            spec.read = self.reading.or(&spec.read);
        }
    }
}
