//! From a dataset's name or path to checked, split and sampled documents: the readers, the
//! catalogue and the generator. Warnings go to the caller's `Events`.
//!
//! This crate is internal to leakmeter. Its interface may change in any release.

pub mod catalogue;
pub mod corpus;
mod dataset;
pub mod download;
pub mod formats;
pub mod generate;
mod gold;
pub mod labels;
pub mod language;
mod offsets;
pub mod predictions;
mod source;
mod spec;
mod type_choice;
mod typing;

pub use dataset::{Dataset, DatasetFacts, sample_hash};
pub use source::{DatasetSource, Origin};
pub use spec::{GENERATED, Spec};
pub use type_choice::TypeChoice;
pub use typing::{Mapping, Typing};
