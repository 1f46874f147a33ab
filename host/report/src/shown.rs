//! One document of the errors page.

use serde_json::Value;

/// One document as the page's script wants it.
pub(crate) struct Shown {
    /// How much there is to look at in it.
    pub errors: usize,
    pub fields: Value,
}
