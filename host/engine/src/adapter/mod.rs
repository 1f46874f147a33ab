//! Talking to one tool: starting its process, speaking the contract, and feeding it documents.

mod agreement;
mod bill;
mod complaints;
mod connect;
mod feed;
pub mod offsets;
mod process;
pub mod refusals;
mod session;
mod start;
mod stop;
mod tool;
mod wire;

pub use agreement::Agreement;
pub use bill::Bill;
pub use complaints::Complaints;
pub use feed::{Ending, Feeder, Running, Warm};
pub use process::GPU_MEMORY;
pub use session::Session;
pub use start::Starter;
pub use stop::{Recourse, Stop};
pub use tool::{Ask, Tool};
