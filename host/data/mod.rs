//! The load stage: from a dataset's name or path to checked, split and sampled documents.

pub mod catalogue;
pub mod corpus;
mod dataset;
pub mod download;
pub mod formats;
pub mod generate;
pub mod labels;
pub mod language;
mod offsets;
pub mod predictions;
mod source;
mod spec;

pub use dataset::{Dataset, Facts, Mapping, Typing};
pub use source::{Origin, Source};
pub use spec::{GENERATED, Spec};
