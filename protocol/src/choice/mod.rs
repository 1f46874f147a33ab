//! Choosing what to deploy, by counts on dev: a union of up to three candidates, and steps that improve it.
//!
//! `coverage` counts any union without scoring it afresh, `search` tries the unions, and `pick` holds
//! the rules that take one. `steps` improves a `draft` of a union, among other ways by the `patterns` that dev
//! allows. [`choose`] does it all. Only the test part then says whether the choice meets a requirement.

mod coverage;
mod dev;
mod draft;
mod patterns;
mod pick;
mod proposals;
mod requirements;
mod search;
mod steps;
mod strip;
mod whole;

use crate::labels::LabelMap;

pub use coverage::{Masks, Share, UnionCounts};
pub use pick::{Picked, select};
pub use requirements::{Pace, Requirement, Shortcoming, added_latencies, high_latency};
pub use search::{Deployment, Search};
pub use steps::{Action, LearnedPattern, Step};
pub use whole::{Choice, Quest, choose};

pub const MOST_MEMBERS: usize = 3;

/// One entry with one setting of its grid.
#[derive(Clone, Debug, Default)]
pub struct Contender {
    /// The same for all settings of one entry, since a union takes only one of them.
    pub entry: usize,
    /// More than one for an entry that is itself a combination.
    pub tools: usize,
    pub has_default_settings: bool,
    /// The data is public, and it does not say what it was trained on.
    pub is_undeclared: bool,
    /// For one document, on the dataset where it is slowest. `None` if it was never timed.
    pub seconds: Option<f64>,
    /// For one document. `None` for a service elsewhere that declares no price.
    pub dollars: Option<f64>,
    /// Milliseconds for each of some documents alone, the same for all contenders. Empty if no limit is set.
    pub latencies: Vec<f64>,
    /// Those that a setting can make it ignore.
    pub labels: LabelMap,
}
