//! The load stage: from a dataset's name or path to checked, split and sampled documents.

pub mod catalogue;
pub mod corpus;
pub mod download;
pub mod formats;
pub mod generate;
pub mod labels;
pub mod language;
mod offsets;
pub mod predictions;
mod source;

pub use source::{Dataset, Facts, GENERATED, Mapping, Origin, Source, Spec};
