//! What the scores file says of who leads and who wins. `verdict`, `contest` and `overall` decide it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    /// The one entry that beats every ranked rival, if neither guard stands in its way.
    pub winner: Option<String>,
    /// Among all ranked entries.
    pub lead: Lead,
    /// Among those that say what they were trained on. It is there only if no leader does.
    pub declared_lead: Option<Lead>,
    /// The choices under which none of the leaders would lead.
    pub other_leads: Vec<OtherLead>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lead {
    /// Those that share the best place.
    pub entries: Vec<String>,
    /// The rivals that miss significantly fewer names than one of them, the fewest first.
    pub fewer_names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OtherLead {
    #[serde(flatten)]
    pub choice: Choice,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Contest {
    pub dataset: String,
    /// Those that share the lead. None where no entry is ranked, or the view compares none.
    pub leaders: Vec<Leader>,
    /// The other entries that could have led, the best first.
    pub rivals: Vec<String>,
    /// The ranked entries that scored better than the leaders, but may have seen the data.
    pub undeclared_ahead: Vec<String>,
    /// Of the entries that would lead under a larger budget, the one that needs the least.
    pub over_budget_ahead: Option<String>,
    /// The control that masks capitals keeps within the budget, and misses less than the leaders.
    pub control_ahead: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Leader {
    pub entry: String,
    pub certainty: Certainty,
    /// The rivals that it is not shown to beat.
    pub undecided: Vec<String>,
}

/// What stands behind a lead.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    NoRival,
    Tie,
    Untested,
    /// This rival misses significantly fewer names.
    NamesFirst(String),
    MayBeChance,
    Real,
}

/// The two counts behind a detector's headline.
#[derive(Clone, Copy, Default)]
pub struct Missed {
    pub missed: u64,
    pub values: u64,
}

/// How the detectors stand over all datasets, in one view.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Overall {
    /// `None` where no entry leads anywhere.
    pub pick: Option<Pick>,
    /// Without a pick: the entry that misses least on the first dataset, although it does not qualify.
    pub nearest: Option<String>,
    /// Every entry: those that lead most come first, then those with the best mean place.
    pub order: Vec<String>,
    /// One for each dataset that has values in the view. The first speaks best for the pick: it is led by
    /// it, and is real and large.
    pub contests: Vec<Contest>,
}

/// The entry that leads on the most datasets. That is a count of verdicts, and no test of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pick {
    pub entry: String,
    /// It, and any that lead as often, in name order. Among equals, real data counts before other kinds.
    pub favourites: Vec<String>,
    pub strength: Strength,
}

/// How far the pick can be advised. The first that applies holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    /// No other entry ran.
    Alone,
    /// On most datasets that it leads, a rival misses significantly fewer names.
    Disputed,
    /// Wherever it leads, it misses over half of the values.
    Weak,
    /// Another favourite leads as often, but elsewhere.
    ByKindOfText,
    LeadsOnSome,
    LeadsOnAll,
}
