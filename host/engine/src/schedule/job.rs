//! One tool, and all that it is to be asked.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::adapter::{Ask, Tool};

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub tool: Tool,
    pub asks: Vec<Ask>,
    /// The tool has answered other texts of the same work, so it is not given up for failing on these.
    #[serde(default)]
    pub has_answered: bool,
}

impl Job {
    pub fn new(tool: Tool, asks: Vec<Ask>) -> Self {
        Self { tool: Tool { usage: Arc::default(), ..tool }, asks, has_answered: false }
    }
}
