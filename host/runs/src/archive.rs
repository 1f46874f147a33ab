//! The way to a run's documents and answers, which lie in the store.

use anyhow::Result;
use leakmeter_protocol::ledger::Look;

use crate::Run;
use crate::account::Erasure;
use crate::answers::RunContents;

/// What a home remembers of its runs. Bundles ask through this, and so need no store of their own.
pub trait Archive {
    fn contents(&self, run: &Run) -> Result<RunContents>;
    /// The labels that one of the run's entries ignores today. `None` if its manifest is gone.
    fn ignored_labels(&self, run: &Run, entry: &str) -> Option<Vec<String>>;
    /// The ledger's looks of the run's study.
    fn looks(&self, run: &Run) -> Result<Vec<Look>>;
    /// All that the ledger has been made to forget, of any study.
    fn erasures(&self) -> Result<Vec<Erasure>>;

    /// Gives this reason to those of the looks that lack one.
    fn explain_looks(&self, run: &Run, reason: &str) -> Result<()>;
}
