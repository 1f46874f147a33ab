//! Which types enter a total.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Protocol;
use crate::labels::{DATE, DEFAULT_TYPES};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum View {
    /// All types; one that a tool lacks counts as missed.
    Full,
    /// The types that every entry of the study supports.
    Shared,
    /// The entry's own types.
    Supported,
}

impl View {
    pub const ALL: [Self; 3] = [Self::Full, Self::Shared, Self::Supported];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Protocol {
    /// The full view when nobody asked for types.
    pub fn default_view(self, annotated: &BTreeSet<String>) -> BTreeSet<String> {
        match self {
            Self::V1 => default_view(annotated),
            Self::V2 => annotated.clone(),
        }
    }
}

/// Protocol 1's full view when nobody asked for types: the default ones and the dataset's own, less dates.
pub fn default_view(annotated: &BTreeSet<String>) -> BTreeSet<String> {
    let all = DEFAULT_TYPES.into_iter().chain(annotated.iter().map(String::as_str));
    all.filter(|&name| name != DATE).map(str::to_owned).collect()
}

pub fn shared<'a>(
    full: &BTreeSet<String>,
    supported: impl IntoIterator<Item = &'a BTreeSet<String>>,
) -> BTreeSet<String> {
    supported.into_iter().fold(full.clone(), |shared, own| &shared & own)
}
