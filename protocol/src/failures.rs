//! Why a document has no valid answer, and how often the host tries.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Tries that a document gets once a failure is known to be its own: the first, and one retry.
pub const ATTEMPTS: u32 = 2;
/// Starts in a row without any answer after which an entry is given up.
pub const SILENT_STARTS: u32 = 3;
/// An entry that has answered nothing is given up once so many documents have failed,
pub const FRUITLESS_DOCUMENTS: usize = 20;
/// or so many have timed out.
pub const FRUITLESS_TIMEOUTS: usize = 5;
/// A cell below this completion rate is flagged in every table.
pub const FLAGGED_BELOW: f64 = 0.99;
/// A detector below this completion rate gets no rank.
pub const UNRANKED_BELOW: f64 = 0.90;
pub const TIME_LIMIT_SECONDS: f64 = 120.0;
pub const LONG_TIME_LIMIT_SECONDS: f64 = 600.0;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Failure {
    Timeout,
    Crash,
    Memory,
    GpuMemory,
    ToolError,
    BadSpan,
    Missing,
    Aborted,
}

impl Failure {
    pub const ALL: [Self; 8] = [
        Self::Timeout,
        Self::Crash,
        Self::Memory,
        Self::GpuMemory,
        Self::ToolError,
        Self::BadSpan,
        Self::Missing,
        Self::Aborted,
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }
}
