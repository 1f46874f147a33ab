//! From gold and predicted spans to counts.

pub mod agreement;
pub mod chrf;
pub mod cleanup;
pub mod counts;
pub mod dataset;
pub mod leaks;
pub mod masking;
pub mod ranges;
