//! What `speed` measured.

use std::collections::BTreeMap;

use leakmeter_files::Versioned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Speed {
    pub format: u32,
    pub documents: usize,
    pub rounds: usize,
    /// Something else was using the machine.
    pub busy: bool,
    pub entries: BTreeMap<String, Timing>,
}

impl Versioned for Speed {
    const FORMAT: u32 = 1;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    pub cores: usize,
    pub figures: BTreeMap<String, Spread>,
    pub by_script: BTreeMap<String, BTreeMap<String, Spread>>,
    pub best_batch: usize,
    pub install_bytes: u64,
    pub model_bytes: u64,
    /// Timed answers that were not the scored ones.
    pub differing_answers: usize,
}

/// Over the rounds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spread {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}
