//! Installs a study's entries, and settles each one's device, limits and settings.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use leakmeter_protocol::failures::{LONG_TIME_LIMIT_SECONDS, TIME_LIMIT_SECONDS};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::tracks::Config;

use super::plan::Plan;
use crate::console;
use crate::data::Dataset;
use crate::entry::prepare::{self, Prepared};
use crate::entry::{self, Device, Entry, Kind};
use crate::run::{Tool, gpu};
use crate::runs::account::{EntryFacts, publishable};
use crate::study::{Hint, Labels};

/// An entry that is installed.
#[derive(Clone)]
pub struct Ready<'a> {
    pub entry: &'a Entry,
    pub tool: Tool,
}

impl Plan {
    fn uses_gpu(&self, entry: &Entry) -> bool {
        let asked = self.study.resources.get(entry.family()).and_then(|own| own.device);
        let cannot = matches!(entry.manifest.run.kind(), Kind::Wasm(_) | Kind::Noise(_));
        asked
            .or(entry.manifest.resources.device)
            .or(cannot.then_some(Device::Cpu))
            .unwrap_or(self.study.device)
            == Device::Cuda
    }

    /// Fails before anything is installed if a GPU is wanted and this machine has none.
    pub fn ensure_gpu(&self) -> Result<()> {
        if self.study.device == Device::Cuda || self.entries.iter().any(|entry| self.uses_gpu(entry)) {
            gpu::Cards::survey()?;
        }
        let on_cpu: Vec<_> = self
            .entries
            .iter()
            .filter(|entry| self.study.device == Device::Cuda && !self.uses_gpu(entry))
            .map(Entry::name)
            .collect();
        if !on_cpu.is_empty() {
            console::warn(format_args!(
                "these cannot use a GPU, and run on the CPU: {}",
                console::list(on_cpu)
            ));
        }
        Ok(())
    }

    /// The entries that are ready, and the names of those that could not be installed. Without
    /// `install`, as when merging shards, they can be described but not started.
    pub fn ready(&self, datasets: &[Dataset], install: bool) -> (Vec<Ready<'_>>, BTreeMap<String, String>) {
        let (mut ready, mut not_run) = (Vec::new(), BTreeMap::new());
        for entry in &self.entries {
            match self.tool(entry, datasets.iter().any(|dataset| dataset.facts.long), install) {
                Ok(tool) => ready.push(Ready { entry, tool }),
                Err(error) => {
                    let message = format!("{} cannot be installed, and is left out: {error:#}", entry.name());
                    if self.default_entries {
                        console::warn(message)
                    } else {
                        console::error(message)
                    }
                    not_run.insert(entry.name().into(), "could not be installed".into());
                }
            }
        }
        (ready, not_run)
    }

    fn tool(&self, entry: &Entry, long: bool, install: bool) -> Result<Tool> {
        let (study, manifest, cuda) = (&self.study, &entry.manifest, self.uses_gpu(entry));
        let prepared = if install { prepare::prepare(entry, &self.home, cuda)? } else { Prepared::default() };
        let own = study.resources.get(entry.family()).copied().unwrap_or_default();
        let resources = own.or(study.shared_resources()).or(manifest.resources);
        let task =
            manifest.task_in(study.task).unwrap_or(manifest.tasks().first().copied().unwrap_or_default());
        Ok(Tool {
            name: entry.name().into(),
            prepared,
            substance: entry.substance()?,
            config: entry.tool_config(&manifest.config, task),
            task,
            version: manifest.version.clone(),
            batch: manifest.run.batch.unwrap_or(64),
            resources,
            cuda,
            time_limit: Duration::from_secs_f64(resources.timeout.unwrap_or(if long {
                LONG_TIME_LIMIT_SECONDS
            } else {
                TIME_LIMIT_SECONDS
            })),
            endpoint: manifest.endpoint.clone(),
            hint: if study.language == Hint::Gold && task != Task::Language {
                "en".into()
            } else {
                String::new()
            },
            hidden: self.private(),
        })
    }

    /// The entry's own map with the study's additions. Raw labels are set per dataset.
    pub fn label_map(&self, entry: &Entry) -> LabelMap {
        let own = LabelMap::from(
            entry.manifest.labels.clone().filter(|_| self.study.labels == Labels::Mapped).unwrap_or_default(),
        );
        own.overlaid(&self.study.map.clone().into())
    }
}

impl Ready<'_> {
    /// With `settings` laid over the entry's own, as a candidate or the tuned track has them.
    pub fn configured(&self, plan: &Plan, settings: &Config) -> Result<(Tool, EntryFacts)> {
        let (entry, manifest) = (self.entry, &self.entry.manifest);
        let config: Config = manifest.config.clone().into_iter().chain(settings.clone()).collect();
        let tool = Tool { config: entry.tool_config(&config, self.tool.task), ..self.tool.clone() };
        let mut model = manifest.model.clone();
        model.name = manifest.model_name().filter(|name| !entry::is_path(name)).map(Into::into);
        let facts = EntryFacts {
            fingerprint: entry.fingerprint(&tool.substance, &config),
            kind: manifest.run.kind().name().into(),
            task: tool.task,
            licence: manifest.licence.clone(),
            non_commercial: manifest.non_commercial,
            model,
            untested: manifest.untested.clone(),
            languages: manifest.claimed_languages(),
            exposure: entry.exposure()?,
            config: config.into_iter().map(|(key, value)| (key.clone(), publishable(&key, value))).collect(),
            labels: plan.label_map(entry),
            placeholder: manifest.output.placeholder.clone(),
            threshold_filters: manifest.run.threshold_filters,
            sweep: entry.sweep.clone(),
            device: if tool.cuda { "cuda" } else { "cpu" }.into(),
            endpoint: manifest.endpoint.as_ref().map(|endpoint| endpoint.url.clone()),
            conduct: None,
            warnings: Vec::new(),
            tuning: None,
        };
        Ok((tool, facts))
    }
}
