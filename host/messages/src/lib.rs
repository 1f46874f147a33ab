//! What leakmeter's libraries have to say: warnings and progress as values, and the small helpers
//! that word them. No library prints. The binary decides how an [`Event`] is shown.
//!
//! This crate is internal to leakmeter. Its interface may change in any release.

mod events;
pub mod wording;

pub use events::{Activity, ActivityId, Event, Events, Extent};
