//! Scoring rewritten text: its likeness to the original, and what judges say of it.
//! A judge may also label text in a person's place.

mod brief;
mod controls;
mod correlations;
mod encoder;
mod endpoint;
mod entailment;
mod forms;
mod judge;
mod judgement;
mod labeller;
mod likeness;
mod local;
mod panel;
mod panelist;
mod questions;
mod role_controls;
mod schema;
mod testing;

pub use correlations::correlations;
pub use encoder::{Encoder, chosen as chosen_encoders};
pub use judge::JudgeOptions;
pub use labeller::Labeller;
pub use likeness::LikenessMeter;
pub use local::LocalModels;
pub use panel::Panel;
pub use panelist::Panelist;
pub use questions::weigh;
