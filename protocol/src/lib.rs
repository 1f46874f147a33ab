//! leakmeter's rules and measures as pure functions. `PROTOCOL.md` gives each rule and its
//! reason, under the name of the file that holds it. Nothing here reads a file or starts a tool.

pub mod align;
pub mod chunks;
pub mod contamination;
pub mod detection;
pub mod detectors;
pub mod document;
pub mod failures;
pub mod labels;
pub mod ledger;
pub mod measures;
pub mod offset_check;
pub mod rewrite;
pub mod scores;
pub mod splits;
pub mod suites;
pub mod summary;
pub mod sums;
pub mod tables;
pub mod tally;
pub mod text;
pub mod totals;
pub mod tracks;
pub mod uncertainty;
pub mod views;

/// The version of `PROTOCOL.md`. Bundles record it.
pub const VERSION: u32 = 1;

/// The version of every file that leakmeter writes.
pub const FORMAT: u32 = 1;
