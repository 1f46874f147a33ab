//! All that runs something: finding and installing entries, confining and feeding them, the store,
//! judges and other outside services, and the workflows that put those together. It needs Linux.
//!
//! This crate is internal to leakmeter. Its interface may change in any release.

mod adapter;
pub mod entry;
pub mod gateway;
mod install;
pub mod judging;
pub mod machine;
pub mod sandbox;
mod schedule;
mod services;
pub mod store;
pub mod workflow;
