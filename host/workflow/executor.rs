//! Where a study's jobs are done.

use std::path::PathBuf;

use anyhow::Result;

use super::plan::Plan;
use super::shards::{self, Purpose, Shard, Slice, Written};
use super::slurm;
use crate::run::{Job, Outcome, Runner};
use crate::store::Store;

pub enum Executor {
    Local,
    /// Do this slice of every job, and leave the answers in a file.
    Shard(Slice),
    /// Take the answers from such files.
    Merge(Vec<Shard>),
    /// With further options for `sbatch`.
    Slurm(Vec<String>),
}

/// What a command's work came to.
pub enum Reached<T> {
    End(T),
    Shard(Written),
}

impl Executor {
    pub fn store(&self, plan: &Plan) -> Result<Store> {
        if matches!(self, Self::Shard(_)) { Store::in_memory() } else { Store::open(&plan.home) }
    }

    pub fn runs_tools_here(&self) -> bool {
        matches!(self, Self::Local | Self::Shard(_))
    }

    pub fn installs(&self) -> bool {
        !matches!(self, Self::Merge(_))
    }

    /// One outcome for each job, except for a job that merged shards could not install.
    pub fn execute(
        &self,
        plan: &Plan,
        purpose: Purpose,
        runner: &Runner,
        jobs: &[Job],
    ) -> Result<Reached<Vec<Option<Outcome>>>> {
        let outcomes = match self {
            Self::Local => runner.run(jobs)?.into_iter().map(Some).collect(),
            Self::Slurm(options) => slurm::run(plan, runner, jobs, options)?.into_iter().map(Some).collect(),
            Self::Merge(files) => shards::merge(files, jobs)?,
            Self::Shard(slice) => {
                return shards::run(*slice, plan, purpose, runner, jobs).map(Reached::Shard);
            }
        };
        Ok(Reached::End(outcomes))
    }
}

pub fn runner<'a>(plan: &'a Plan, store: &'a Store, logs: PathBuf) -> Runner<'a> {
    Runner {
        store,
        logs,
        cpus: plan.study.cpus.as_deref(),
        fresh: plan.study.fresh,
        strict: plan.study.strict,
    }
}
