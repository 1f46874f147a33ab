//! Choosing what to deploy: one candidate, or a union of up to three, by its counts on dev.
//!
//! `coverage` counts any union without scoring it afresh, `search` tries the unions, and `pick` holds
//! the rules that take one. Only the test part then says whether it [`Meets`] a requirement.

mod coverage;
mod pick;
mod search;
mod strip;

use std::collections::BTreeMap;

pub use coverage::{Masks, Share, UnionCounts};
pub use pick::{Picked, select};
pub use search::{Deployment, Search};
use serde::Serialize;

use crate::scores::Estimate;

pub const MOST_MEMBERS: usize = 3;
/// A time moves by about this factor from one run to the next.
const TIMING_NOISE: f64 = 1.25;

/// Each holds on every dataset.
#[derive(Clone, Debug, Default)]
pub struct Requirements {
    pub max_miss: Option<f64>,
    pub max_miss_by_type: BTreeMap<String, f64>,
    pub max_overmask: f64,
    /// Documents a second.
    pub min_speed: Option<f64>,
}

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
}

/// From the worst to the best, so that several requirements together are met as the least of them is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Meets {
    No,
    Undecided,
    Yes,
}

impl Meets {
    /// Decided only where the whole interval lies on one side of the limit.
    pub fn at_most(estimate: Estimate, limit: f64) -> Self {
        if estimate.high.is_some_and(|high| high <= limit) {
            Self::Yes
        } else if estimate.low.is_some_and(|low| low > limit) {
            Self::No
        } else {
            Self::Undecided
        }
    }

    /// A speed has no interval, so it is decided only where it is clear of the noise in timing.
    pub fn at_least_as_fast(speed: Option<f64>, limit: f64) -> Self {
        match speed {
            Some(speed) if speed >= limit * TIMING_NOISE => Self::Yes,
            Some(speed) if speed < limit / TIMING_NOISE => Self::No,
            _ => Self::Undecided,
        }
    }
}
