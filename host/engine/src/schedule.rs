//! Answers jobs from the store where it can, and runs tools side by side for the rest.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use leakmeter_files as files;
use leakmeter_messages::{Events, wording};
use leakmeter_protocol::document::Answer;
use leakmeter_protocol::failures::Failure;
use leakmeter_runs::account::Startup;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::adapter::{Ask, Ending, Feeder, Recourse, Starter, Stop, Tool};
use crate::machine::{Allocation, Demand, ResourcePool};
use crate::store::{AskKey, Moment, Store, ToolKey};

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub tool: Tool,
    pub asks: Vec<Ask>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// One for each ask.
    pub answers: Vec<Answer>,
    #[serde(rename = "conduct")]
    pub startup: Option<Startup>,
    /// Why the tool was given up.
    pub stop: Option<Stop>,
    pub log: PathBuf,
}

impl Outcome {
    pub fn ran_to_the_end(&self) -> bool {
        self.stop.is_none()
    }

    pub fn is_refused(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| stop.recourse == Recourse::Refuse)
    }

    /// Says what went wrong for this entry, if anything did.
    pub fn report(&self, name: &str, events: &Events) {
        let log = self.log.display();
        let failed = self.answers.iter().filter(|answer| answer.failure.is_some()).count();
        match &self.stop {
            Some(Stop { cause, .. }) if self.is_refused() => {
                events.error(format_args!("{name} is not scored, because {cause}. Its log is {log}"))
            }
            Some(Stop { cause, .. }) => {
                events.error(format_args!("{name} could not run: {cause}. Its log is {log}"))
            }
            None if failed > 0 => events.warn(format_args!(
                "{name} failed on {} of {} texts. Its log is {log}",
                wording::count(failed),
                wording::count(self.answers.len())
            )),
            None => {}
        }
    }
}

/// How far a job has come.
pub struct JobProgress<'a> {
    pub job: &'a Job,
    /// The asks that still need the tool, each text once.
    pub pending: Vec<usize>,
    pub startup: Option<Startup>,
    store: &'a Store,
    /// One for each ask.
    keys: Vec<AskKey>,
    known: HashMap<AskKey, Answer>,
    /// Where answers go that any later run may use. A server's are not among them.
    lasting: Option<ToolKey>,
    /// Where failures and the rest go, only so that this same job can be resumed.
    temporary: ToolKey,
}

impl JobProgress<'_> {
    pub fn needs_the_tool(&self) -> bool {
        !self.pending.is_empty() || self.startup.is_none()
    }

    pub fn keep(&mut self, answers: Vec<(usize, Answer)>) -> Result<()> {
        let key_for = |answer: &Answer| match self.lasting {
            Some(lasting) if answer.failure.is_none() => lasting,
            _ => self.temporary,
        };
        let rows: Vec<_> =
            answers.iter().map(|(at, answer)| (key_for(answer), self.keys[*at], answer)).collect();
        self.store.save_answers(&rows)?;
        self.known.extend(answers.into_iter().map(|(at, answer)| (self.keys[at], answer)));
        Ok(())
    }

    /// What the tool never answered fails with the cap that it passed, or else as aborted.
    pub fn finish(self, stop: Option<Stop>, log: PathBuf) -> Result<Outcome> {
        if let Some((tool, startup)) = self.lasting.zip(self.startup.as_ref()) {
            self.store.save_startup(tool, startup)?;
        }
        let unanswered = Answer::failed(match stop.as_ref().map(|stop| stop.kind) {
            Some(cap @ (Failure::Memory | Failure::GpuMemory)) => cap,
            _ => Failure::Aborted,
        });
        let answers =
            self.keys.iter().map(|key| self.known.get(key).unwrap_or(&unanswered).clone()).collect();
        Ok(Outcome { answers, startup: self.startup, stop, log })
    }
}

pub struct Scheduler<'a> {
    pub store: &'a Store,
    pub events: &'a Events,
    /// The folder for the tools' logs.
    pub logs: PathBuf,
    pub cpus: Option<&'a str>,
    /// Ignore answers that an earlier, finished run stored.
    pub fresh: bool,
    /// Refuse a tool that cannot be wholly confined.
    pub strict: bool,
}

impl<'a> Scheduler<'a> {
    pub fn log(&self, tool: &Tool) -> PathBuf {
        self.logs.join(format!("{}.log", files::file_name(&tool.name)))
    }

    /// One outcome for each job, in order.
    pub fn run(&self, jobs: &'a [Job]) -> Result<Vec<Outcome>> {
        let recalled = jobs.iter().map(|job| self.recall(job)).collect::<Result<Vec<_>>>()?;
        let unfinished = recalled.iter().filter(|progress| progress.needs_the_tool());
        let tools: Vec<&Tool> = unfinished.map(|progress| &progress.job.tool).collect();
        self.admit(&tools)?;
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
        let tool = &job.tool;
        let keys: Vec<AskKey> = job.asks.par_iter().map(Ask::key).collect();
        let lasting = (!tool.is_server()).then(|| ToolKey::of(&tool.key()));
        let temporary =
            ToolKey::of(&(tool.key(), tool.time_limit, tool.resources, self.fresh, AskKey::hash_all(&keys)));
        self.store.mark_temporary(temporary);

        // A fresh run that was interrupted keeps what has been answered since it began.
        let since = if self.fresh { self.store.first_use(temporary)? } else { Moment::BEGINNING };
        let mut known = HashMap::new();
        for tool_key in lasting.into_iter().chain([temporary]) {
            let answers = keys.iter().zip(self.store.answers(tool_key, &keys, since)?);
            known.extend(answers.filter_map(|(&key, answer)| Some((key, answer?))));
        }
        let startup = match lasting {
            Some(lasting) if !self.fresh => self.store.startup(lasting)?,
            _ => None,
        };
        let mut asked = HashSet::new();
        let pending =
            (0..keys.len()).filter(|&at| !known.contains_key(&keys[at]) && asked.insert(keys[at])).collect();
        Ok(JobProgress { job, pending, startup, store: self.store, keys, known, lasting, temporary })
    }

    /// Says which limits cannot be enforced, or refuses if the run is strict.
    pub fn admit(&self, tools: &[&Tool]) -> Result<()> {
        for tool in tools {
            let gaps = tool.gaps();
            if gaps.is_empty() {
                continue;
            }
            let why = if tool.is_server() {
                "is a server that you started, so it is not pinned and not confined"
            } else {
                "cannot be wholly confined here (see `leakmeter doctor`)"
            };
            let fault = format!("{} {why}. Not enforced: {}", tool.name, wording::list(gaps));
            ensure!(!self.strict, "--strict refuses to run: {fault}");
            self.events.warn(fault);
        }
        Ok(())
    }

    fn complete(&self, progress: JobProgress, pool: &ResourcePool) -> Result<Outcome> {
        let tool = &progress.job.tool;
        if !progress.needs_the_tool() {
            return progress.finish(None, self.log(tool));
        }
        pool.with(tool.demand(), |allocation| self.feed(progress, allocation))
    }

    fn feed(&self, mut progress: JobProgress, allocation: &Allocation) -> Result<Outcome> {
        let Job { tool, asks } = progress.job;
        let pending = std::mem::take(&mut progress.pending);
        let resumed = match progress.known.len() {
            0 => String::new(),
            stored => format!(" ({} already stored)", wording::count(stored)),
        };
        self.events.note(format_args!(
            "Running {} on {} texts{resumed}, on cores {}...",
            tool.name,
            wording::count(pending.len()),
            wording::list(&allocation.cpus)
        ));
        let activity = self.events.progress(&tool.name, pending.len());
        let log = self.log(tool);
        let mut starter = Starter::new(tool, allocation, &log);
        let mut keep = |answers: Vec<(usize, Answer)>| {
            activity.advance(answers.len());
            progress.keep(answers)
        };
        let stop = match Feeder::new(tool, asks, pending).run(|| starter.start(), &mut keep)? {
            Ending::Finished => None,
            Ending::Stopped(stop) => Some(stop),
        };
        progress.startup = starter.startup.or(progress.startup);
        progress.finish(stop, log)
    }
}
