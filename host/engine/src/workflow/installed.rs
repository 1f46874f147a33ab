//! Installs a study's entries, and settles each one's device, limits and settings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use leakmeter_data::Dataset;
use leakmeter_messages::wording;
use leakmeter_protocol::failures::{LONG_TIME_LIMIT_SECONDS, TIME_LIMIT_SECONDS};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::tracks::Config;
use leakmeter_runs::account::{EntryFacts, publishable};
use leakmeter_study::{Device, Labels};

use super::consent::Passes;
pub use super::consent::Readiness;
use super::plan::Plan;
use crate::adapter::Tool;
use crate::entry::{self, Entry};
use crate::install::{Installation, Needs, install};
use crate::machine::gpu;

const DEFAULT_BATCH: usize = 64;
/// Their runners cut a batch by tokens, and a card is idle on few sentences.
const CLASSIFIER_BATCH: usize = 1024;
/// Why an entry is not run, in words that follow "it".
pub const NOT_INSTALLED: &str = "could not be installed";

#[derive(Clone)]
pub struct InstalledEntry<'a> {
    pub entry: &'a Entry,
    pub tool: Tool,
}

pub struct InstalledEntries<'a> {
    pub entries: Vec<InstalledEntry<'a>>,
    /// Those that could not be installed, with the reason.
    pub not_run: BTreeMap<String, String>,
}

impl Plan {
    fn uses_gpu(&self, entry: &Entry) -> bool {
        let experiment = self.experiment();
        let asked = entry.mentioned_in(&experiment.resources).and_then(|own| own.device);
        let fallback =
            if entry.manifest.run.kind().can_use_a_gpu() { experiment.device } else { Device::Cpu };
        asked.or(entry.manifest.resources.device).unwrap_or(fallback) == Device::Cuda
    }

    /// Fails before anything is installed if a GPU is wanted and this machine has none.
    pub(super) fn ensure_gpu(&self) -> Result<()> {
        let is_wanted_for_all = self.experiment().device == Device::Cuda;
        let (on_gpu, on_cpu): (Vec<&Entry>, Vec<&Entry>) =
            self.entries.iter().partition(|entry| self.uses_gpu(entry));
        if is_wanted_for_all || !on_gpu.is_empty() {
            gpu::Cards::survey()?;
        }
        if is_wanted_for_all && !on_cpu.is_empty() {
            let names = wording::list(on_cpu.into_iter().map(Entry::name));
            self.events.warn(format_args!("these cannot use a GPU, and run on the CPU: {names}"));
        }
        Ok(())
    }

    /// An entry that cannot be installed is reported and left out.
    pub(super) fn install(
        &self,
        datasets: &[Dataset],
        passes: Passes,
        readiness: Readiness,
    ) -> InstalledEntries<'_> {
        let has_long_documents = datasets.iter().any(|dataset| dataset.facts.long);
        let time_limit = if has_long_documents { LONG_TIME_LIMIT_SECONDS } else { TIME_LIMIT_SECONDS };
        let documents = datasets.iter().flat_map(|dataset| &dataset.documents);
        self.install_for(
            documents.map(|own| own.lang.as_str()).collect(),
            time_limit,
            datasets,
            passes,
            readiness,
        )
    }

    /// With the models of these languages. `datasets` give what a service is expected to cost.
    pub(super) fn install_for(
        &self,
        mut languages: BTreeSet<&str>,
        time_limit: f64,
        datasets: &[Dataset],
        passes: Passes,
        readiness: Readiness,
    ) -> InstalledEntries<'_> {
        languages.retain(|_| self.experiment().hints_language(self.experiment().task));
        let mut all = InstalledEntries { entries: Vec::new(), not_run: BTreeMap::new() };
        let mut names_by_cause = BTreeMap::<String, Vec<&str>>::new();
        for entry in &self.entries {
            match self.tool(entry, time_limit, readiness, &languages) {
                Ok(tool) => {
                    let tool = Tool { budget: self.budget_of(entry, datasets, passes), ..tool };
                    all.entries.push(InstalledEntry { entry, tool });
                }
                Err(error) => {
                    names_by_cause.entry(format!("{error:#}")).or_default().push(entry.name());
                    all.not_run.insert(entry.name().into(), NOT_INSTALLED.into());
                }
            }
        }
        for (cause, names) in names_by_cause {
            let verb = if names.len() == 1 { "is" } else { "are" };
            let message =
                format!("{} cannot be installed, and {verb} left out: {cause}", wording::and(names));
            if self.default_entries { self.events.warn(message) } else { self.events.error(message) }
        }
        all
    }

    /// Installs the plan's one entry, and returns the folder that it, or its last member, runs in.
    pub fn install_alone(&self) -> Option<PathBuf> {
        let InstalledEntries { mut entries, not_run } =
            self.install(&[], Passes::Many(1), Readiness::Runnable);
        Some(entries.pop().filter(|_| not_run.is_empty())?.tool.installation.folder)
    }

    fn tool(
        &self,
        entry: &Entry,
        default_time_limit: f64,
        readiness: Readiness,
        languages: &BTreeSet<&str>,
    ) -> Result<Tool> {
        let experiment = self.experiment();
        let manifest = &entry.manifest;
        let cuda = self.uses_gpu(entry);
        let hidden = self.private();
        let languages = manifest.languages_to_fetch(languages);
        let installation = match readiness {
            Readiness::Runnable => {
                install(entry, Needs { cuda, languages: &languages }, &hidden, self.installer())?
            }
            Readiness::Described => Installation {
                outside: entry.outside_fingerprint(&hidden, &self.home, &self.events)?,
                ..Installation::default()
            },
        };
        let mut resources = experiment.shared_resources().or(manifest.resources);
        if let Some(own) = entry.mentioned_in(&experiment.resources) {
            resources = own.or(resources);
        }
        let task = manifest.task_in(experiment.task).context("it cannot do the study's task")?;
        let is_classifier = manifest.run.kind().plain().pads_its_batches();
        Ok(Tool {
            name: entry.name().into(),
            installation,
            code_fingerprint: entry.code_fingerprint()?,
            config: entry.tool_config(&manifest.config, task),
            reading: entry::json_reading(&manifest.config)?,
            task,
            version: manifest.version.clone(),
            batch: manifest.run.batch.unwrap_or(if is_classifier { CLASSIFIER_BATCH } else { DEFAULT_BATCH }),
            rounds: manifest.rounds,
            resources,
            cuda,
            time_limit: Duration::from_secs_f64(resources.timeout.unwrap_or(default_time_limit)),
            service: manifest.service.clone(),
            hint: if experiment.hints_language(task) {
                languages.first().copied().unwrap_or("en")
            } else {
                ""
            }
            .into(),
            hidden,
            strict: experiment.strict,
            allow_remote: experiment.allow_remote,
            is_only_a_member: self.only_members.contains(entry.name()),
            placeholder: manifest.output.placeholder.clone(),
            budget: None,
            usage: Arc::default(),
        })
    }

    /// Raw labels are set per dataset.
    pub(super) fn own_labels(&self, entry: &Entry) -> LabelMap {
        match (&entry.manifest.labels, self.experiment().labels) {
            (own, Labels::Mapped) if entry.manifest.takes_common_labels() => {
                leakmeter_data::labels::common().overlaid(&own.clone().unwrap_or_default().into())
            }
            (Some(labels), Labels::Mapped) => LabelMap::from(labels.clone()),

            (None, _) | (_, Labels::Raw) => LabelMap::default(),
        }
    }

    /// The entry's own map with the study's additions.
    pub(super) fn label_map(&self, entry: &Entry) -> LabelMap {
        self.own_labels(entry)
            .overlaid(&entry.added_map.clone().into())
            .overlaid(&self.experiment().map.clone().into())
            .to_types()
    }

    /// The labels of its map that the entry has not declared itself.
    fn added_labels(&self, entry: &Entry) -> Vec<String> {
        let experiment = self.experiment();
        let own = self.own_labels(entry);
        if entry.manifest.takes_common_labels() {
            return self.label_map(entry).iter().map(|(label, _)| label.into()).collect();
        }
        let added = BTreeSet::from_iter(experiment.map.keys().chain(entry.added_map.keys()));
        added.into_iter().filter(|label| own.get(label).is_none()).cloned().collect()
    }
}

impl InstalledEntry<'_> {
    fn config_with(&self, settings: &Config) -> Config {
        let mut config = self.entry.manifest.config.clone();
        config.extend(settings.clone());
        config
    }

    pub fn fingerprint(&self, settings: &Config) -> String {
        self.entry.fingerprint(&self.tool.code(), &self.config_with(settings))
    }

    pub fn former_fingerprints(&self, settings: &Config) -> Vec<String> {
        self.entry.former_fingerprints(&self.tool.code_fingerprint, &self.config_with(settings))
    }

    /// With `settings` laid over the entry's own, as a candidate or the tuned track has them.
    pub fn configured(&self, plan: &Plan, settings: &Config) -> Result<(Tool, EntryFacts)> {
        let entry = self.entry;
        let manifest = &entry.manifest;
        let config = self.config_with(settings);
        let tool = Tool {
            config: entry.tool_config(&config, self.tool.task),
            reading: entry::json_reading(&config)?,
            ..self.tool.clone()
        };
        let mut model = manifest.model.clone();
        model.name = manifest.model_name().filter(|name| !entry::is_path(name)).map(Into::into);
        let facts = EntryFacts {
            fingerprint: self.fingerprint(settings),
            ignore_labels: manifest.ignored_labels(&config),
            kind: manifest.run.kind().plain(),
            random: manifest.random,
            rounds: tool.may_round(),
            task: tool.task,
            licence: manifest.licence.clone(),
            non_commercial: manifest.non_commercial,
            model,
            untested: manifest.untested.clone(),
            languages: manifest.claimed_languages(),
            training_data: entry.training_data()?,
            config: config.into_iter().map(|(key, value)| (key.clone(), publishable(&key, value))).collect(),
            labels: plan.label_map(entry),
            added_labels: plan.added_labels(entry),
            placeholder: manifest.output.placeholder.clone(),
            threshold_filters: manifest.run.threshold_filters,
            sweep: entry.sweep.clone(),
            device: if tool.cuda { "cuda" } else { "cpu" }.into(),
            service: manifest.service.as_ref().map(|service| service.url.clone()),
            reused: None,
            traffic: None,
            startup: None,
            warnings: Vec::new(),
            tuning: None,
            combined: None,
        };
        Ok((tool, facts))
    }
}
