//! Where a study's jobs are done.

use anyhow::Result;
use leakmeter_files::outputs;
use leakmeter_protocol::tracks::Frozen;

use super::installed::Readiness;
use super::plan::Plan;
use super::shards::{self, Purpose, Shard, ShardSlice, WrittenShard};
use super::slurm;
use crate::schedule::{Job, Outcome, Scheduler};
use crate::store::Store;

pub enum Executor {
    Local,
    /// Do this slice of every job, and leave the answers in a file.
    Shard(ShardSlice),
    /// Take the answers from such files.
    Merge(Vec<Shard>),
    /// With further options for `sbatch`.
    Slurm(Vec<String>),
}

/// What a command's work came to.
pub enum Reached<T> {
    End(T),
    Shard(WrittenShard),
}

impl Executor {
    pub(super) fn is_shard(&self) -> bool {
        matches!(self, Self::Shard(_))
    }

    pub(super) fn store(&self, plan: &Plan) -> Result<Store> {
        if self.is_shard() { Store::of_shard(&plan.home) } else { Store::open(&plan.home) }
    }

    /// Refuses, before any work, to put the result over a file that leakmeter did not write.
    pub(super) fn ensure_free(&self, plan: &Plan, purpose: Purpose) -> Result<()> {
        match (self, purpose) {
            (Self::Shard(slice), _) => outputs::ensure_free_for::<Shard>(&slice.file(plan)?, "a shard"),
            (_, Purpose::Run) => leakmeter_runs::ensure_free(&plan.study),
            (_, Purpose::Tune) => outputs::ensure_free_for::<Frozen>(&plan.frozen_file(), "a frozen file"),
        }
    }

    /// A GPU is needed here only if the tools run here.
    pub(super) fn ensure_gpu(&self, plan: &Plan) -> Result<()> {
        match self {
            Self::Local | Self::Shard(_) => plan.ensure_gpu(),
            Self::Merge(_) | Self::Slurm(_) => Ok(()),
        }
    }

    pub(super) fn readiness(&self) -> Readiness {
        match self {
            Self::Local | Self::Shard(_) | Self::Slurm(_) => Readiness::Runnable,
            Self::Merge(_) => Readiness::Described,
        }
    }

    /// One outcome for each job, except for a job that merged shards could not install.
    pub(super) fn execute(
        &self,
        plan: &Plan,
        purpose: Purpose,
        scheduler: &Scheduler,
        jobs: &[Job],
    ) -> Result<Reached<Vec<Option<Outcome>>>> {
        let all = |outcomes: Vec<Outcome>| Reached::End(outcomes.into_iter().map(Some).collect());
        match self {
            Self::Local => scheduler.run(jobs).map(all),
            Self::Slurm(options) => slurm::run(plan, scheduler, jobs, options).map(all),
            Self::Merge(files) => shards::merge(files, jobs, &plan.events).map(Reached::End),
            Self::Shard(slice) => shards::run(*slice, plan, purpose, scheduler, jobs).map(Reached::Shard),
        }
    }
}
