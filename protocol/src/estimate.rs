//! A figure, with its 95% interval.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    /// A rate is a share from 0 to 1. A ratio over nothing is null.
    pub value: Option<f64>,
    /// The lower bound of the 95% interval.
    pub low: Option<f64>,
    /// The upper bound of the 95% interval.
    pub high: Option<f64>,
    /// Too few groups or events: the interval is likely narrower than it should be.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub narrow: bool,
}
