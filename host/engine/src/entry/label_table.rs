//! How `[labels]` is written in a manifest.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

pub const IGNORE_LABELS: &str = "ignore_labels";

pub(super) type Labels = BTreeMap<String, String>;

/// The table within `[labels]` that extends a parent's map, where `[labels]` itself would replace it.
pub const ADDED: &str = "add";

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a label's type is a string, as in email = \"EMAIL\"")]
pub enum Target {
    Type(String),
    Added(Labels),
}

/// Reads `[labels]`, with `[labels.add]` laid over it.
pub fn with_added<'a, D: Deserializer<'a>>(table: D) -> Result<Option<Labels>, D::Error> {
    let mut own = Labels::new();
    let mut added = Labels::new();
    for (label, target) in BTreeMap::<String, Target>::deserialize(table)? {
        match target {
            Target::Type(name) => drop(own.insert(label, name)),
            Target::Added(labels) if label == ADDED => added = labels,
            Target::Added(_) => {
                return Err(serde::de::Error::custom("[labels] can hold no table but [labels.add]"));
            }
        }
    }
    own.extend(added);
    Ok(Some(own))
}
