//! The flags that name one entry.

use std::path::PathBuf;

use anyhow::Result;
use leakmeter_engine::entry::Entry;
use leakmeter_engine::workflow::plan::Plan;
use leakmeter_files::toml_file::TomlFile;
use leakmeter_files::{Home, toml_file};
use leakmeter_messages::Events;
use leakmeter_study::{Device, Study};

#[derive(clap::Args)]
pub struct EntryArgs {
    #[arg(value_name = "NAME|DIR")]
    pub entry: String,
    /// Use a model that you already have
    #[arg(long, value_name = "PATH")]
    model: Option<PathBuf>,
    #[arg(long, value_name = "cpu|cuda", default_value = "cpu", value_parser = toml_file::word::<Device>)]
    device: Device,
    /// The time limit for one probe
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// The address of its endpoint
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// Agree to send the fixtures to an endpoint that is not on this machine
    #[arg(long)]
    allow_remote: bool,
}

impl EntryArgs {
    /// A study of this entry alone, in its first task.
    pub(super) fn plan(&self, events: &Events) -> Result<Plan> {
        let found = Entry::find(&self.entry, &Home::locate()?, &[])?;
        let mut study = Study::default();
        let experiment = &mut study.experiment;
        experiment.entries = vec![self.entry.clone()];
        experiment.task = found.manifest.tasks().first().copied().unwrap_or(experiment.task);
        experiment.device = self.device;
        experiment.timeout = self.timeout;
        experiment.allow_remote = self.allow_remote;
        if let Some(url) = &self.endpoint {
            // `run` wants the entry's name before it.
            let url = url.strip_prefix(&format!("{}=", found.name())).unwrap_or(url);
            experiment.address.insert(found.name().into(), url.into());
        }
        if let Some(model) = &self.model {
            study.local.model.insert(found.name().into(), model.clone());
        }
        study.anchor(&std::env::current_dir()?);
        Plan::new(study, TomlFile::none(), None, events)
    }
}
