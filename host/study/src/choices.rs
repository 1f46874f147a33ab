//! The values that a study's keys choose among.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whether entries are told each document's language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "Hint")]
pub enum LanguageHint {
    #[default]
    Gold,
    Native,
}

/// Whether the host cuts long documents into windows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LongDocuments {
    #[default]
    Native,
    Chunked,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Labels {
    #[default]
    Mapped,
    /// Every gold label is its own type, and nothing is mapped.
    Raw,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum All {
    All,
}

/// The most documents of each language.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a sample size is a number above 0, or \"all\"")]
pub enum Size {
    Most(std::num::NonZeroUsize),
    All(All),
}

impl Size {
    pub fn or(size: Option<Self>, default: usize) -> Option<usize> {
        match size {
            Some(Self::Most(most)) => Some(most.get()),
            Some(Self::All(_)) => None,
            None => Some(default),
        }
    }
}
