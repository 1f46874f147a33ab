//! What the scores file says of who leads and who wins. `verdict` decides it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::assessment::Advice;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    /// Under the study's policy.
    #[serde(flatten)]
    pub advice: Advice,
    /// The one entry that beats every ranked rival, if no guard stands in its way. It need not meet the policy.
    pub winner: Option<String>,
    /// The leaders among all ranked entries.
    pub lead: Lead,
    /// The leaders among those that declare their training data. It is there only if no overall leader does.
    pub declared_lead: Option<Lead>,
    /// The other ways of scoring under which none of the leaders would lead.
    pub other_leads: Vec<OtherLead>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lead {
    /// Those that share the best place.
    pub entries: Vec<String>,
    /// The rivals that miss significantly fewer names than one of them, the fewest first.
    pub fewer_names: Vec<String>,
}

/// Another way of scoring: `without_type` names a type that is left out, or `annotator` the one whose gold alone counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OtherLead {
    #[serde(flatten)]
    pub choice: Choice,
    /// Those that would lead then.
    pub entries: Vec<String>,
}

/// Another way of scoring that one could defend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    WithoutType(String),
    /// This annotator's gold alone. Annotators are numbered from 1, in name order.
    Annotator(usize),
}
