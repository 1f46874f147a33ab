//! Where a study's jobs are done.

use std::path::PathBuf;

use anyhow::Result;

use super::plan::Plan;
use super::shards::{self, Purpose, Shard, Slice};
use super::slurm;
use crate::console;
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

    /// One outcome for each job, or `None` for a shard, whose work ends here. A job that merged
    /// shards could not install has no outcome.
    pub fn execute(
        &self,
        plan: &Plan,
        purpose: Purpose,
        runner: &Runner,
        jobs: &[Job],
    ) -> Result<Option<Vec<Option<Outcome>>>> {
        let outcomes = match self {
            Self::Local => runner.run(jobs)?.into_iter().map(Some).collect(),
            Self::Slurm(options) => slurm::run(plan, runner, jobs, options)?.into_iter().map(Some).collect(),
            Self::Merge(files) => shards::merge(files, jobs)?,
            Self::Shard(slice) => return shards::run(*slice, plan, purpose, runner, jobs).map(|()| None),
        };
        Ok(Some(outcomes))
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

/// Tells the user what went wrong for an entry. Returns whether it ran to the end.
pub fn explain(name: &str, outcome: &Outcome) -> bool {
    let log = outcome.log.display();
    let failed = outcome.answers.iter().filter(|answer| answer.failure.is_some()).count();
    match &outcome.stop {
        Some(stop) if stop.refused => {
            console::error(format_args!("{name} is not scored, because {}. Its log is {log}", stop.cause))
        }
        Some(stop) => console::error(format_args!("{name} could not run: {}. Its log is {log}", stop.cause)),
        None if failed > 0 => console::warn(format_args!(
            "{name} failed on {} of {} texts. Its log is {log}",
            console::count(failed),
            console::count(outcome.answers.len())
        )),
        None => {}
    }
    outcome.stop.is_none()
}
