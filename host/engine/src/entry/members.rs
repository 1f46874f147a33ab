//! What a combination says of its members beyond their settings, so that it runs as it was confirmed.

use std::path::PathBuf;

use leakmeter_study::{LanguageHint, LongDocuments};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A study's `--endpoint` and `--model` go before these.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MemberPlace {
    /// The address of its endpoint.
    pub endpoint: Option<String>,
    /// The folder of its model.
    pub model: Option<PathBuf>,
}

/// How it was measured. `redact` and `serve` follow these, and a study with other switches is refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Switches {
    /// The languages of the documents, the usual one first. A study goes by its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lang: Vec<String>,
    /// Whether its members are told each document's language, as in a study.
    pub language: Option<LanguageHint>,
    /// Whether long documents are cut into windows, as in a study.
    pub long_documents: Option<LongDocuments>,
}
