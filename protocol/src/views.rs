//! Which types enter a total.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

pub fn shared<'a>(
    full: &BTreeSet<String>,
    supported: impl IntoIterator<Item = &'a BTreeSet<String>>,
) -> BTreeSet<String> {
    supported.into_iter().fold(full.clone(), |shared, own| &shared & own)
}
