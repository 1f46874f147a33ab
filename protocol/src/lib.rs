//! leakmeter's rules and measures as pure functions. `PROTOCOL.md` gives each rule and its
//! reason, under the name of the file that holds it. Nothing here reads a file or starts a tool.
//!
//! Start at [`Protocol::summarise`], the way from counts to scores.
//!
//! This crate is internal to leakmeter. Its interface may change in any release.

pub mod align;
pub mod assessment;
pub mod by_type;
pub mod choice;
pub mod chunks;
pub mod combination;
pub mod contamination;
pub mod decisions;
pub mod document;
mod estimate;
pub mod explanation;
pub mod failures;
pub mod finish;
mod forms;
pub mod gold_values;
pub mod json_reading;
pub mod labels;
pub mod ledger;
pub mod linking;
pub mod measures;
pub mod missed;
pub mod offset_check;
pub mod policy;
pub mod probe;
pub mod questions;
pub mod ranking;
pub mod redaction;
pub mod scores;
pub mod splits;
pub mod statistics;
pub mod summary;
pub mod sums;
pub mod tables;
pub mod tally;
pub mod tasks;
pub mod text;
pub mod totals;
pub mod tracks;
pub mod trade;
pub mod verdict;
mod version;
pub mod views;

pub use version::{Admission, Annotators, Intervals, Protocol, Ranking, Scoring, TaskScoring};
