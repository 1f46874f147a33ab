//! A study whose entries and datasets have all been found.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use leakmeter_data::generate::Recipe;
use leakmeter_data::{Dataset, DatasetSource, GENERATED, Spec};
use leakmeter_files::toml_file::TomlFile;
use leakmeter_files::{self as files, Home, embedded};
use leakmeter_messages::Events;
use leakmeter_protocol::policy::{ALL, Policy};
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::tracks::{Frozen, Track};
use leakmeter_runs::requirements::Grounds;
use leakmeter_study::Labels;
use leakmeter_study::{Experiment, Study};

use super::combination::Combination;
use crate::entry::Entry;
use crate::install::Installer;
use crate::machine::cores::Cores;
use crate::schedule::Scheduler;
use crate::store::Store;

pub struct Plan {
    pub study: Study,
    /// The study's file, if it has one.
    pub file: Option<PathBuf>,
    pub(super) home: Home,
    pub(super) events: Events,
    pub(super) sources: Vec<DatasetSource>,
    /// All that run as tools, in name order.
    pub(super) entries: Vec<Entry>,
    /// Each comes after those that are its members.
    pub(super) combinations: Vec<Combination>,
    /// The names of the tools and combinations that are there only for a combination, and get no score.
    pub(super) only_members: BTreeSet<String>,
    /// The study named no entries, so one that cannot be installed is merely skipped.
    pub(super) default_entries: bool,
    /// It named no data either.
    pub demonstration: bool,
    /// What no tool may read, beside the study's own files.
    pub(super) hidden: Vec<PathBuf>,
    /// Its one job is to confirm a choice.
    pub(super) confirmation: Option<Confirmation>,
}

pub(super) struct Confirmation {
    pub grounds: Grounds,
    /// The fingerprints of the members that the user made or changed.
    pub own_members: Vec<String>,
    /// The id of the choice's run on dev.
    pub on_dev: String,
}

impl Plan {
    /// Reports every mistake at once, after those that `mistakes` already holds.
    pub fn new(
        mut study: Study,
        mut mistakes: TomlFile,
        file: Option<PathBuf>,
        events: &Events,
    ) -> Result<Self> {
        let home = Home::locate()?;
        study.check(&mut mistakes);
        if let Err(error) = Cores::pool(study.local.cpus.as_deref()) {
            mistakes.mistake(&["cpus"], error);
        }
        let experiment = &mut study.experiment;
        let default_entries = experiment.entries.is_empty();
        let demonstration = default_entries && experiment.data.is_empty() && file.is_none();
        if default_entries {
            experiment.entries = default_entry_names(experiment, &home);
        }
        if experiment.data.is_empty() {
            experiment.data.push(generated_text(experiment));
        }
        let mut plan = Self {
            study,
            file: file.map(std::path::absolute).transpose()?,
            home,
            events: events.clone(),
            sources: Vec::new(),
            entries: Vec::new(),
            combinations: Vec::new(),
            only_members: BTreeSet::new(),
            default_entries,
            demonstration,
            hidden: Vec::new(),
            confirmation: None,
        };
        plan.find_data(&mut mistakes);
        let default_policy = plan.default_policy();
        plan.study.experiment.policy.get_or_insert(default_policy.into());
        plan.find_entries(&mut mistakes);
        mistakes.finish()?;
        Ok(plan)
    }

    pub fn experiment(&self) -> &Experiment {
        &self.study.experiment
    }

    /// Whether it pins its test documents, as a benchmark does.
    pub fn is_pinned(&self) -> bool {
        self.experiment().data.iter().all(|spec| spec.sample_hash.is_some())
    }

    fn find_data(&mut self, mistakes: &mut TomlFile) {
        for (at, spec) in self.study.experiment.data.iter().enumerate() {
            let key = ["data", &at.to_string(), if spec.path.is_some() { "path" } else { "name" }];
            match DatasetSource::find(spec) {
                Ok(found) if self.sources.iter().any(|known| known.name == found.name) => {
                    let name = found.name;
                    mistakes.mistake(
                        &key,
                        format!("two datasets are called `{name}`. Name one, as in --data other=PATH"),
                    );
                }
                Ok(found) => self.sources.push(found),
                Err(error) => mistakes.mistake(&key, not_found(error, spec.path.as_deref())),
            }
        }
    }

    /// What you marked, you want hidden. What a stranger marked is not your policy. Raw labels have no types to
    /// choose among, a rewriter is there to hide the context too, and a frozen file keeps the policy `all`.
    fn default_policy(&self) -> &'static Policy {
        let experiment = self.experiment();
        let was_tuned_for_all = || {
            let frozen = files::read_json::<Frozen>(&self.frozen_file());
            frozen.is_ok_and(|frozen| frozen.conditions.get(Frozen::POLICY).is_some_and(|name| name == ALL))
        };
        let takes_all = self.sources.iter().any(DatasetSource::is_own)
            || experiment.labels == Labels::Raw
            || !experiment.task.gives_spans()
            || (experiment.track == Track::Tuned && was_tuned_for_all());
        if takes_all { Policy::all() } else { Policy::identifiers() }
    }

    /// What no tool may read.
    pub(super) fn private(&self) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> =
            self.experiment().data.iter().filter_map(|spec| spec.path.clone()).collect();
        paths.extend(self.experiment().data.iter().filter_map(|spec| spec.facts.clone()));
        for manifest in self.sources.iter().filter_map(|source| source.manifest.as_ref()) {
            if let Some(folder) = &manifest.folder {
                paths.extend(manifest.files.iter().map(|file| folder.join(&file.path)));
            }
        }
        paths.extend(self.file.iter().chain(&self.hidden).cloned());
        paths.extend(self.study.local.out.clone());
        paths.extend([self.frozen_file(), self.home.root().into(), self.home.state().into()]);
        paths
    }

    pub fn frozen_file(&self) -> PathBuf {
        match (&self.study.local.frozen, &self.file) {
            (Some(named), _) => named.clone(),
            (None, Some(study)) => study.with_extension("frozen.json"),
            (None, None) => "leakmeter.frozen.json".into(),
        }
    }

    /// For each part, every dataset's sample of it, in name order.
    pub(super) fn load<const N: usize>(
        &self,
        parts: [(Part, Option<usize>); N],
    ) -> Result<[Vec<Dataset>; N]> {
        let experiment = self.experiment();
        let mut samples = [const { Vec::<Dataset>::new() }; N];
        for (source, spec) in self.sources.iter().zip(&experiment.data) {
            let _reading = self.events.progress(format_args!("reading {}", source.name), 1);
            let selection = experiment.selection(&source.name, &parts);
            let loaded = source.load(&selection, &experiment.mapping(), &self.events)?;
            for (sample, dataset) in samples.iter_mut().zip(loaded) {
                ensure_pinned_sample(spec, &dataset)?;
                sample.push(dataset);
            }
        }
        let labelled = samples.iter().flatten().filter(|dataset| dataset.facts.labelled);
        if labelled.clone().next().is_some() {
            // A policy may name the user's own labels, of which no values can be invented.
            let is_planted = labelled.clone().all(|own| own.facts.planted);
            match experiment.mapping().ensure_known_types(labelled.map(|own| own.facts.rules())) {
                Err(fault) if is_planted => self.events.warn(fault),
                checked => checked?,
            }
        }
        for sample in &mut samples {
            sample.sort_by(|a, b| a.name.cmp(&b.name));
        }
        Ok(samples)
    }

    /// The name under which the ledger files this study's looks.
    pub(super) fn ledger_key(&self) -> String {
        if let Some(name) = &self.experiment().name {
            return name.clone();
        }
        if let Some(file) = &self.file {
            return file.canonicalize().unwrap_or(file.clone()).display().to_string();
        }
        let mut entries: Vec<&str> = self.entries.iter().map(Entry::name).collect();
        entries.extend(self.combinations.iter().map(|combination| combination.name.as_str()));
        entries.retain(|&name| !self.only_members.contains(name));
        let datasets: BTreeSet<&String> = self.sources.iter().map(|source| &source.name).collect();
        files::digest(&(entries, datasets))
    }

    pub(super) fn installer(&self) -> Installer<'_> {
        Installer { home: &self.home, events: &self.events }
    }

    /// Its logs go to the private folder of `id`, which is removed with any of these datasets.
    pub(super) fn scheduler<'a>(
        &'a self,
        store: &'a Store,
        id: &str,
        datasets: &[Dataset],
    ) -> Result<Scheduler<'a>> {
        let names = datasets.iter().map(|dataset| &dataset.name);
        Ok(Scheduler {
            store,
            events: &self.events,
            logs: leakmeter_runs::private::folder(&self.home, id, names)?,
            cpus: self.study.local.cpus.as_deref(),
            fresh: self.study.local.fresh,
        })
    }

    /// Whether work counts as complete although so many entries were left out of it.
    pub(super) fn tolerates_left_out(&self, entries: usize) -> bool {
        entries == 0 || self.default_entries
    }
}

/// A benchmark pins its test documents, so that runs on two machines can be joined.
fn ensure_pinned_sample(spec: &Spec, Dataset { name, facts, .. }: &Dataset) -> Result<()> {
    let Some(pinned) = spec.sample_hash.as_ref().filter(|_| facts.part == Part::Test) else { return Ok(()) };
    let remedy = match &spec.path {
        Some(path) => format!("Check that {} is the whole of it, unchanged", path.display()),
        None => "To run on them all the same, take `sample_hash` out of a copy of the study".into(),
    };
    ensure!(
        facts.sample_hash == *pinned,
        "the test documents of {name}, or their gold, are not those that the study pins: their hash is {}, \
         not {pinned}. {remedy}",
        facts.sample_hash
    );
    Ok(())
}

fn default_entry_names(experiment: &Experiment, home: &Home) -> Vec<String> {
    let is_default = |entry: Entry| entry.manifest.default && entry.manifest.does(experiment.task);
    let defaults = embedded::entry_names().filter(|name| Entry::find(name, home, &[]).is_ok_and(is_default));
    defaults.map(Into::into).collect()
}

fn generated_text(experiment: &Experiment) -> Spec {
    let in_all_languages = Recipe { languages: vec!["all".into()], ..Recipe::default() };
    let generate = experiment.rules().needs_many_languages.then_some(in_all_languages);
    Spec { name: Some(GENERATED.into()), generate, ..Spec::default() }
}

/// In TOML, the backslash of a Windows path starts an escape such as `\n`.
pub(super) fn not_found(error: anyhow::Error, path: Option<&Path>) -> String {
    let missing = path.filter(|path| !path.exists()).map(Path::to_string_lossy);
    match missing.filter(|path| path.contains(|c: char| c == '\\' || c.is_control())) {
        Some(path) => format!("there is no {path:?}. Write paths with /, not with a backslash"),
        None => format!("{error:#}"),
    }
}
