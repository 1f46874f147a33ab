//! What a tool is given, and what it implements.

use leakmeter_proto::{Document, Task};
use serde_json::Value;

use crate::output::{Fault, Output, Unit};

/// What the host asks of a tool when it loads it.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The entry's `[config]` table.
    pub config: Value,
    pub task: Task,
    pub threads: usize,
    /// The tool must use a CUDA device, or fail to load.
    pub cuda: bool,
    pub gpu_memory_bytes: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Description {
    pub tool_version: String,
    pub model_version: String,
    pub labels: Vec<String>,
    pub tasks: Vec<Task>,
    pub unit: Unit,
}

/// The whole contract, for a tool that batches or reports versions. [`serve`] covers the rest.
pub trait Tool {
    /// Called before [`Self::load`] and again after it.
    fn describe(&mut self) -> Description;
    fn load(&mut self, setup: &Setup) -> anyhow::Result<()>;
    /// One result for each document, in order.
    fn process(&mut self, documents: &[Document]) -> Vec<Result<Output, Fault>>;
}
