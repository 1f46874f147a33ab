//! What an entry may use of the machine.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Device {
    #[default]
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resources {
    /// The number of cores that it runs on [default: an even share of the run's].
    pub cores: Option<usize>,
    /// Its cap on memory. A gigabyte is 2^30 bytes.
    pub memory_gb: Option<f64>,
    /// Where it runs. In a manifest, `cpu` says that the tool cannot use a GPU.
    pub device: Option<Device>,
    /// Its cap on GPU memory.
    pub gpu_mem_gb: Option<f64>,
    /// Seconds for one document.
    pub timeout: Option<f64>,
}

impl Resources {
    pub fn faults(&self) -> Vec<(&'static str, String)> {
        let amounts = [
            ("cores", self.cores.map(|cores| cores as f64)),
            ("memory_gb", self.memory_gb),
            ("gpu_mem_gb", self.gpu_mem_gb),
            ("timeout", self.timeout),
        ];
        let wrong = amounts
            .into_iter()
            .filter(|amount| amount.1.is_some_and(|amount| !(amount > 0.0 && amount <= 1e6)));
        wrong.map(|(key, _)| (key, format!("`{key}` must be above 0, and at most a million"))).collect()
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            cores: self.cores.or(other.cores),
            memory_gb: self.memory_gb.or(other.memory_gb),
            device: self.device.or(other.device),
            gpu_mem_gb: self.gpu_mem_gb.or(other.gpu_mem_gb),
            timeout: self.timeout.or(other.timeout),
        }
    }
}
