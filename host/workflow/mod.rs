//! The ways through the stages: comparing, tuning and timing, here or on a cluster.

pub mod check;
pub mod compare;
pub mod executor;
mod field;
mod looks;
pub mod plan;
mod ready;
pub mod rewrites;
pub mod shards;
pub mod similarity;
pub mod slurm;
pub mod speed;
pub mod tune;
mod workload;
