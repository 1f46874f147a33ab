//! Outside services: one client for all of them, and the relay that lets a confined tool use it.

mod client;
mod relay;
mod retry;

pub use client::{Client, Reply};
pub use relay::Relay;
pub use retry::{Attempt, with_retries};
