//! The flags of every command that runs tools.

use leakmeter_files::toml_file::word;
use leakmeter_study::{Device, Study};

pub fn pair(text: &str) -> Result<(String, String), String> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, value)| !name.is_empty() && !value.is_empty())
        .ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

/// The value is TOML where it can be, and otherwise a string.
fn setting(text: &str) -> Result<(String, String, serde_json::Value), String> {
    let (name, value) = pair(text)?;
    let (entry, key) = name.rsplit_once('.').ok_or("write it as ENTRY.KEY=VALUE")?;
    let parsed = toml::from_str::<serde_json::Value>(&format!("value = {value}"))
        .map(|mut table| table["value"].take());
    Ok((entry.into(), key.into(), parsed.unwrap_or(value.into())))
}

/// Sets each of these keys whose flag was given.
macro_rules! overlay {
    ($flags:expr => $study:expr; $($field:ident)*) => {
        $(if let Some(value) = $flags.$field.clone() {
            $study.$field = value.into();
        })*
    };
}
pub(crate) use overlay;

#[derive(clap::Args)]
pub struct RunningFlags {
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
    /// The most that each entry's service may cost [default: twice its estimate]
    #[arg(long, value_name = "N", help_heading = "Running tools")]
    max_dollars: Option<f64>,
    /// Use a model that you already have
    #[arg(long, value_name = "ENTRY=PATH", value_parser = pair, help_heading = "Running tools")]
    model: Vec<(String, String)>,
    /// The address of an entry's endpoint
    #[arg(long, value_name = "ENTRY=URL", value_parser = pair, help_heading = "Running tools")]
    endpoint: Vec<(String, String)>,
    /// Change a setting of an entry
    #[arg(long, value_name = "ENTRY.KEY=VALUE", value_parser = setting, help_heading = "Running tools")]
    set: Vec<(String, String, serde_json::Value)>,
}

impl RunningFlags {
    pub fn apply(&self, Study { experiment, local }: &mut Study) {
        overlay!(self => experiment; device gpu_mem_gb memory_gb timeout);
        experiment.strict |= self.strict;
        experiment.allow_remote |= self.allow_remote;
        experiment.address.extend(self.endpoint.clone());
        for (entry, key, value) in self.set.clone() {
            experiment.set.entry(entry).or_default().insert(key, value);
        }
        overlay!(self => local; cpus max_dollars);
        local.model.extend(self.model.iter().map(|(entry, path)| (entry.clone(), path.into())));
    }
}
