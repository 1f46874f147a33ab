//! The ways through the stages: comparing, tuning and timing, here or on a cluster. Start at `compare`.

pub mod check;
pub mod compare;
pub mod executor;
mod frozen;
mod installed;
mod looks;
pub mod plan;
mod repair;
pub mod rewrites;
mod setup;
pub mod shards;
pub mod similarity;
pub mod slurm;
pub mod speed;
mod timing;
pub mod tune;
mod workload;
