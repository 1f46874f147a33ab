//! The names of the tasks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoStaticStr};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    EnumIter,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Task {
    #[default]
    Detect,
    Rewrite,
    Language,
    Clean,
    /// Sentence and token vectors, for the similarity measures. No study has this task.
    #[schemars(skip)]
    Embed,
}
