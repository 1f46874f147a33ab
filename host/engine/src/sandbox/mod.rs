//! Confinement without root. The host starts every entry through a warden: leakmeter again, under
//! a hidden subcommand, which shuts itself in and then starts the tool.

pub mod cgroup;
mod confinement;
mod filters;
mod libraries;
mod means;
mod mounts;
pub mod tether;
pub(crate) mod usage;
pub mod warden;

pub use confinement::{Confinement, GUARDS_SIGNALS, GUARDS_TRUNCATION, Means, cell};
pub use libraries::library_paths;
pub use means::check_variables;
