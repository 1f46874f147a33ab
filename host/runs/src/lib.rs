//! What a run records, and how its stored answers are counted. No tool runs here.
//!
//! This crate is internal to leakmeter. Its interface may change in any release.

pub mod account;
mod answered;
mod answers;
mod archive;
pub mod attack;
mod combined;
pub mod cost;
pub mod count;
mod failed_rewrites;
mod folder;
pub mod outputs;
pub mod pairing;
pub mod private;
pub mod recommendation;
pub mod requirements;
pub mod rewrites;
mod scored;
pub mod speed;
mod study_runs;
mod tool_kind;

pub use answered::AnsweredRun;
pub use answers::{AlignedAnswers, Aligner, RunContents, StoredAnswers};
pub use archive::Archive;
pub use combined::{Combined, Combiner, Member};
pub use folder::{RUN, Run, RunResults, SCORES, SPEED, StoredHashes, ensure_free, new_id};
pub use scored::{ChrfScores, ScoredRun};
pub use study_runs::StudyRuns;
pub use tool_kind::ToolKind;
