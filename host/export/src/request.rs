//! What is exported, and where to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use leakmeter_protocol::document::{Answer, Document};
use leakmeter_protocol::tally::Tally;
use leakmeter_protocol::tasks::detect::Detection;
use leakmeter_runs::rewrites::Rewrites;

use crate::table::{TableFile, TableFormat, TableHead};

pub struct Export<'a> {
    pub folder: &'a Path,
    pub format: TableFormat,
    pub with_text: bool,
    /// The datasets whose gold a model made. With any, each table has a column that says so.
    pub model_labelled: BTreeSet<String>,
}

impl Export<'_> {
    pub(crate) fn path(&self, table: &TableHead) -> PathBuf {
        self.folder.join(table.name).with_extension(self.format.ending())
    }

    pub(crate) fn create(&self, table: &TableHead, further: Vec<crate::column::Column>) -> Result<TableFile> {
        let holds_text = self.with_text && table.may_hold_text;
        TableFile::create(
            self.format,
            self.model_labelled.clone(),
            self.path(table),
            table.with(further),
            holds_text,
        )
    }
}

/// One dataset, document by document.
pub struct Detail<'a> {
    pub name: &'a str,
    pub documents: &'a [Document],
    /// By entry.
    pub answers: &'a BTreeMap<String, Vec<Answer>>,
    /// `None` for text that detectors ran on without gold.
    pub tally: Option<&'a Tally>,
    /// The entries that gave spans. There may be none.
    pub detection: Detection<'a>,
    pub has_gold: bool,
    pub rewrites: Option<&'a Rewrites>,
}
