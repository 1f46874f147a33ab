//! Outside services: one client for all of them, and the relay that lets a confined tool use it.

mod client;
mod relay;

pub use client::{Client, Reply};
pub use leakmeter_http::{Attempt, with_retries};
pub use relay::Relay;
