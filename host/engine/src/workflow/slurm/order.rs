//! The files by which the submitter and its tasks speak.

use std::path::{Path, PathBuf};

use leakmeter_files::Versioned;
use leakmeter_files::upgrade::History;
use serde::{Deserialize, Serialize};

use crate::schedule::{Job, Outcome};

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) format: u32,
    pub(super) job: Job,
    pub(super) tasks: usize,
}

impl Versioned for Order {
    const HISTORY: History = History::ORDER;
}

#[derive(Serialize, Deserialize)]
pub(super) struct Delivery {
    pub(super) format: u32,
    pub(super) outcome: Outcome,
}

impl Versioned for Delivery {}

pub(super) fn delivery(folder: &Path, task: usize) -> PathBuf {
    folder.join(format!("task-{task}.json"))
}
