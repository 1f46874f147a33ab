//! From a dataset's name or path to checked, split and sampled documents: the readers, the
//! catalogue and the generator. Warnings go to the caller's `Events`.
//!
//! This crate is internal to leakmeter. Its interface may change in any release.

mod blanks;
pub mod catalogue;
pub mod clues;
pub mod corpus;
mod dataset;
pub mod download;
mod facts;
pub mod formats;
pub mod generate;
mod gold;
mod input;
mod known_facts;
pub mod label_text;
mod labelling;
pub mod labels;
pub mod language;
mod namer;
mod offsets;
pub mod people;
pub mod plant;
pub mod predictions;
mod source;
mod spec;
mod typing;
mod values;

pub use dataset::{Dataset, sample_hash};
pub use facts::DatasetFacts;
pub use known_facts::FactsSummary;
pub use labelling::Labelling;
pub use source::{DatasetSource, Origin};
pub use spec::{GENERATED, GENERATED_MACHINE, JOINED_LATER, Spec};
pub use typing::{Mapping, Typing};
