//! The tasks. Each has a module that says what a tool is asked, and how its answers are counted.
//! [`crate::Scoring`] says how entries are then compared.
//! Other code reads those [`Rules`], or matches on every task by name.

pub mod clean;
pub mod detect;
pub mod embed;
pub mod language;
pub mod rewrite;
mod rules;
mod task;

use strum::IntoEnumIterator;

use crate::Protocol;
pub use rules::{Counted, Rules};
pub use task::Task;

impl Task {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn rules(self) -> Rules {
        match self {
            Self::Detect => detect::RULES,
            Self::Rewrite => rewrite::RULES,
            Self::Language => language::RULES,
            Self::Clean => clean::RULES,
            Self::Embed => embed::RULES,
        }
    }

    /// Whether a tool answers with spans. Those have labels to map, and offsets to check.
    pub fn gives_spans(self) -> bool {
        match self {
            Self::Detect => true,
            Self::Rewrite | Self::Language | Self::Clean | Self::Embed => false,
        }
    }

    /// The tasks that a study can have: those with something to compare.
    pub fn of_studies() -> impl Iterator<Item = Self> {
        Self::iter().filter(|&task| !Protocol::CURRENT.scoring().of(task).compared.is_empty())
    }
}
