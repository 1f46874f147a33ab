//! The documents to which predictions are matched.

use std::collections::BTreeSet;
use std::path::Path;

use leakmeter_protocol::document::Document;

use crate::clues::Clues;
use crate::formats::Reading;

/// The documents that predictions are about, and how they were read.
pub struct GoldDocuments<'a> {
    pub path: &'a Path,
    pub reading: &'a Reading,
    pub documents: &'a [Document],
    pub clues: &'a Clues,
    /// The fields that its spans came from.
    pub fields: &'a BTreeSet<String>,
    /// Any new text is taken as it is, where scoring needs a redaction from which to recover spans.
    pub takes_rewrites: bool,
}
