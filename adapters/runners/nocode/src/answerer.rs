//! What each kind of entry is turned into.

use anyhow::Result;
use leakmeter_adapter::{Document, Fault, Output};

/// Offsets in the answer count bytes.
pub(crate) type Answerer = Box<dyn Fn(&Document) -> Result<Output, Fault> + Sync>;
