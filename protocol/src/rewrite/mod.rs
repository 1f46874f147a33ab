//! Scoring rewritten text: similarity, leakage and utility, and how far two scorers agree.

pub mod correlation;
pub mod leakage;
pub mod similarity;
