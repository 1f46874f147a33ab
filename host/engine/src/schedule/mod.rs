//! Answers jobs from the store where it can, and runs tools side by side for the rest.

pub mod crew;
mod job;
mod outcome;
mod progress;

use std::cell::RefCell;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use leakmeter_files as files;
use leakmeter_messages::{Events, wording};
use leakmeter_protocol::document::Answer;
pub use outcome::Outcome;
pub use progress::{JobProgress, with_gaps};

use crate::adapter::{Complaints, Ending, Feeder, Starter, Tool, refusals};
use crate::machine::{Allocation, Demand, ResourcePool};
use crate::store::Store;
pub use job::Job;

pub struct Scheduler<'a> {
    pub store: &'a Store,
    pub events: &'a Events,
    /// The folder for the tools' logs.
    pub logs: PathBuf,
    pub cpus: Option<&'a str>,
    /// Ignore answers that an earlier, finished run stored.
    pub fresh: bool,
}

impl<'a> Scheduler<'a> {
    pub fn log(&self, tool: &Tool) -> PathBuf {
        self.logs.join(format!("{}.log", files::file_name(&tool.name)))
    }

    /// One outcome for each job, in order.
    pub fn run(&self, jobs: &'a [Job]) -> Result<Vec<Outcome>> {
        let doers: Vec<usize> = (0..jobs.len()).map(|at| doer(jobs, at)).collect();
        let is_done_here = |&at: &usize| doers[at] == at;
        let done: Vec<usize> = (0..jobs.len()).filter(is_done_here).collect();

        let mut outcomes = vec![Outcome::default(); jobs.len()];
        for (&at, outcome) in done.iter().zip(self.run_each(done.iter().map(|&at| &jobs[at]))?) {
            outcomes[at] = outcome;
        }
        for at in (0..jobs.len()).filter(|at| !is_done_here(at)) {
            outcomes[at] = Outcome { traffic: None, ..outcomes[doers[at]].clone() };
        }
        Ok(outcomes)
    }

    fn run_each(&self, jobs: impl Iterator<Item = &'a Job>) -> Result<Vec<Outcome>> {
        let recalled = jobs.map(|job| self.recall(job)).collect::<Result<Vec<_>>>()?;
        let unfinished = recalled.iter().filter(|progress| progress.needs_the_tool());
        let tools: Vec<&Tool> = unfinished.map(|progress| &progress.job.tool).collect();
        admit(&tools, self.events)?;
        let demands: Vec<Demand> = tools.iter().map(|tool| tool.demand()).collect();
        let pool = &ResourcePool::new(self.cpus, &demands, demands.len())?;
        std::thread::scope(|scope| {
            let start = |progress| scope.spawn(move || self.complete(progress, pool));
            let threads: Vec<_> = recalled.into_iter().map(start).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().map_err(|_| anyhow!("a supervisor panicked"))?)
                .collect()
        })
    }

    /// What the store already has of the job.
    pub fn recall(&self, job: &'a Job) -> Result<JobProgress<'a>> {
        JobProgress::recall(job, self.store, self.fresh)
    }

    fn complete(&self, progress: JobProgress, pool: &ResourcePool) -> Result<Outcome> {
        let tool = &progress.job.tool;
        if !progress.needs_the_tool() {
            return Ok(progress.finish(None, self.log(tool)));
        }
        pool.with(tool.demand(), |allocation| self.feed(progress, allocation))
    }

    fn feed(&self, mut progress: JobProgress, allocation: &Allocation) -> Result<Outcome> {
        let Job { tool, asks, .. } = progress.job;
        let pending = std::mem::take(&mut progress.pending);
        let resumed = match progress.answered() {
            0 => String::new(),
            stored => format!(" ({} already stored)", wording::count(stored)),
        };
        self.events.note(format_args!(
            "Running {} on {}{resumed}, on cores {}...",
            tool.name,
            wording::number_of(pending.len(), "text"),
            wording::list(&allocation.cpus)
        ));
        let activity = self.events.progress(&tool.name, pending.len());
        let log = self.log(tool);
        let feeder = Feeder::new(tool, asks, pending, progress.has_an_answer());
        let starter = RefCell::new(Starter::new(tool, allocation, &log));
        let start = || {
            activity.output("loading");
            let session = starter.borrow_mut().start();
            activity.output("");
            session
        };
        let mut keep = |answers: Vec<(usize, Answer)>| {
            activity.advance(answers.len());
            progress.started(&starter.borrow().startup)?;
            let lengths: Vec<usize> = answers.iter().map(|(at, _)| asks[*at].text.len()).collect();
            let spent = starter.borrow().bill.settle(&lengths);
            progress.keep(answers.into_iter().zip(spent.into_iter().map(Some)))
        };
        let stop = match feeder.run(start, &mut keep)? {
            Ending::Finished => None,
            Ending::Stopped(stop) => Some(stop),
        };
        let Starter { startup, complaints, .. } = starter.into_inner();
        progress.started(&startup)?;
        let job = progress.job;
        let mut outcome = progress.finish(stop, log.clone());
        outcome.traffic = Some(tool.usage.traffic().clone()).filter(|traffic| traffic.calls > 0);
        outcome.explanation = explanation(job, &outcome, &complaints);
        Ok(outcome)
    }
}

/// Says which limits cannot be enforced, or refuses if the run is strict.
pub fn admit(tools: &[&Tool], events: &Events) -> Result<()> {
    for tool in tools {
        let gaps = tool.gaps();
        if gaps.is_empty() {
            continue;
        }
        let why = if tool.is_server() {
            "is a server that you started, so it is not pinned and not confined"
        } else if tool.is_a_function() {
            "is a function in your own process, so it is not pinned and not confined"
        } else {
            "cannot be wholly confined here (see `leakmeter doctor`)"
        };
        let fault = format!("{} {why}. Not enforced: {}", tool.name, wording::list(gaps));
        ensure!(!tool.strict, "--strict refuses to run: {fault}");
        events.warn(fault);
    }
    Ok(())
}

/// The place of the job whose answers serve the one at this place. A combination runs no tool twice.
fn doer(jobs: &[Job], at: usize) -> usize {
    let Job { tool, asks, .. } = &jobs[at];
    if !tool.is_only_a_member {
        return at;
    }
    let has_the_same_work = |other: &Job| other.tool.key() == tool.key() && other.asks.len() == asks.len();
    let twins = (0..jobs.len()).filter(|&other| has_the_same_work(&jobs[other]));
    twins.min_by_key(|&other| jobs[other].tool.is_only_a_member).unwrap_or(at)
}

/// What the tool's own words say of why it failed, without any word of a document.
fn explanation(job: &Job, outcome: &Outcome, complaints: &Complaints) -> Vec<String> {
    let failed = job.asks.iter().zip(&outcome.answers).filter(|(_, answer)| answer.failure.is_some());
    let texts: Vec<&str> = failed.map(|(ask, _)| &*ask.text).collect();
    if outcome.stop.is_none() && texts.is_empty() {
        return Vec::new();
    }
    let cause = outcome.stop.as_ref().map_or("", |stop| &stop.cause);
    let said = complaints.common_words().map(|words| format!("It said: {words}"));
    said.into_iter().chain(refusals::explain(&job.tool, cause, &outcome.log, &texts)).collect()
}
