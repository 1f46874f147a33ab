//! From one document's gold and predicted spans to its counts.

pub mod chrf;
pub mod cleanup;
pub mod counts;
pub mod leaks;
pub mod masking;
pub mod ranges;
