//! Answers jobs from the store where it can, and runs tools side by side for the rest.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use leakmeter_protocol::document::Answer;
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::text::sha256;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::feed::Feeder;
use super::{Ask, Conduct, Seat, Seats, Stop, Tool};
use crate::store::{self, Key, Moment, Store};
use crate::{console, files};

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub tool: Tool,
    pub asks: Vec<Ask>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// One for each ask.
    pub answers: Vec<Answer>,
    pub conduct: Option<Conduct>,
    /// Why the tool was given up.
    pub stop: Option<Stop>,
    pub log: PathBuf,
}

impl Outcome {
    /// Tells the user what went wrong for an entry. Returns whether it ran to the end.
    pub fn explain(&self, name: &str) -> bool {
        let log = self.log.display();
        let failed = self.answers.iter().filter(|answer| answer.failure.is_some()).count();
        match &self.stop {
            Some(stop) if stop.refused => {
                console::error(format_args!("{name} is not scored, because {}. Its log is {log}", stop.cause))
            }
            Some(stop) => {
                console::error(format_args!("{name} could not run: {}. Its log is {log}", stop.cause))
            }
            None if failed > 0 => console::warn(format_args!(
                "{name} failed on {} of {} texts. Its log is {log}",
                console::count(failed),
                console::count(self.answers.len())
            )),
            None => {}
        }
        self.stop.is_none()
    }
}

pub struct Runner<'a> {
    pub store: &'a Store,
    pub logs: PathBuf,
    pub cpus: Option<&'a str>,
    /// Ignore answers that an earlier, finished run stored.
    pub fresh: bool,
    /// Refuse a tool that cannot be wholly confined.
    pub strict: bool,
}

/// How far a job has come.
pub struct Progress<'a> {
    pub job: &'a Job,
    /// The asks that still need the tool, each text once.
    pub pending: Vec<usize>,
    pub conduct: Option<Conduct>,
    store: &'a Store,
    keys: Vec<Key>,
    known: HashMap<Key, Answer>,
    /// Where answers go that any later run may use. A server's are not among them.
    lasting: Option<Key>,
    /// Where failures and the rest go, only so that this same job can be resumed.
    passing: Key,
}

impl Progress<'_> {
    pub fn needs_the_tool(&self) -> bool {
        !self.pending.is_empty() || self.conduct.is_none()
    }

    pub fn keep(&mut self, answers: Vec<(usize, Answer)>) -> Result<()> {
        let shelf =
            |answer: &Answer| self.lasting.filter(|_| answer.failure.is_none()).unwrap_or(self.passing);
        let rows: Vec<_> =
            answers.iter().map(|(at, answer)| (shelf(answer), self.keys[*at], answer)).collect();
        self.store.put(&rows)?;
        self.known.extend(answers.into_iter().map(|(at, answer)| (self.keys[at], answer)));
        Ok(())
    }

    /// What the tool never answered fails with the cap that it passed, or else as aborted.
    pub fn finish(self, stop: Option<Stop>, log: PathBuf) -> Result<Outcome> {
        if let Some((tool, conduct)) = self.lasting.zip(self.conduct.as_ref()) {
            self.store.put(&[(tool, store::key(&"conduct"), conduct)])?;
        }
        let kind = stop
            .as_ref()
            .map(|stop| stop.kind)
            .filter(|kind| matches!(kind, Failure::Memory | Failure::GpuMemory));
        let answer = |key| {
            self.known.get(key).cloned().unwrap_or_else(|| Answer::failed(kind.unwrap_or(Failure::Aborted)))
        };
        Ok(Outcome { answers: self.keys.iter().map(answer).collect(), conduct: self.conduct, stop, log })
    }
}

impl<'a> Runner<'a> {
    pub fn log(&self, tool: &Tool) -> PathBuf {
        self.logs.join(format!("{}.log", files::file_name(&tool.name)))
    }

    pub fn recall(&self, job: &'a Job) -> Result<Progress<'a>> {
        let (tool, keys): (_, Vec<Key>) = (&job.tool, job.asks.par_iter().map(Ask::key).collect());
        let lasting = tool.prepared.server.is_none().then(|| store::key(&tool.key()));
        let passing = store::key(&(
            tool.key(),
            tool.time_limit,
            tool.resources,
            self.fresh,
            sha256(keys.as_flattened()),
        ));
        self.store.passing(passing);
        let (mut known, mut conduct) = (HashMap::new(), None);
        // A fresh run that was interrupted keeps what has been answered since it began.
        let since = if self.fresh { self.store.first_use(passing)? } else { Moment::default() };
        for shelf in lasting.into_iter().chain([passing]) {
            known.extend(
                keys.iter()
                    .copied()
                    .zip(self.store.get_since(since, shelf, &keys)?)
                    .filter_map(|(key, answer)| Some((key, answer?))),
            );
        }
        if let Some(shelf) = lasting.filter(|_| !self.fresh) {
            conduct = self.store.get(shelf, &[store::key(&"conduct")])?.pop().flatten();
        }
        let mut asked = std::collections::HashSet::new();
        let pending =
            (0..keys.len()).filter(|&at| !known.contains_key(&keys[at]) && asked.insert(keys[at])).collect();
        Ok(Progress { job, pending, conduct, store: self.store, keys, known, lasting, passing })
    }

    /// Says which limits cannot be enforced, or refuses if the run is strict.
    pub fn admit(&self, tools: &[&Tool]) -> Result<()> {
        for tool in tools {
            let gaps = tool.gaps().join(", ");
            let why = if tool.prepared.server.is_some() {
                "is a server that you started, so it is not pinned and not confined"
            } else {
                "cannot be wholly confined here (see `leakmeter doctor`)"
            };
            ensure!(
                gaps.is_empty() || !self.strict,
                "--strict refuses to run: {} {why}. Not enforced: {gaps}",
                tool.name
            );
            if !gaps.is_empty() {
                console::warn(format_args!("{} {why}. Not enforced: {gaps}", tool.name));
            }
        }
        Ok(())
    }

    pub fn run(&self, jobs: &'a [Job]) -> Result<Vec<Outcome>> {
        let progress = jobs.iter().map(|job| self.recall(job)).collect::<Result<Vec<_>>>()?;
        let tools: Vec<&Tool> = progress
            .iter()
            .filter(|progress| progress.needs_the_tool())
            .map(|progress| &progress.job.tool)
            .collect();
        self.admit(&tools)?;
        let seats = &Seats::new(self.cpus, &tools, tools.len())?;
        std::thread::scope(|scope| {
            let start = |progress: Progress<'a>| {
                let (tool, log) = (&progress.job.tool, self.log(&progress.job.tool));
                scope.spawn(move || match progress.needs_the_tool() {
                    true => seats.with(tool, |seat| feed(progress, seat, &log))?,
                    false => progress.finish(None, log),
                })
            };
            let threads: Vec<_> = progress.into_iter().map(start).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().map_err(|_| anyhow!("a supervisor panicked"))?)
                .collect()
        })
    }
}

fn feed(mut progress: Progress, seat: &Seat, log: &Path) -> Result<Outcome> {
    let (Job { tool, asks }, pending) = (progress.job, std::mem::take(&mut progress.pending));
    let stored = progress.known.len();
    let resumed =
        if stored > 0 { format!(" ({} already stored)", console::count(stored)) } else { String::new() };
    console::note(format_args!(
        "Running {} on {} texts{resumed}, on cores {}...",
        tool.name,
        console::count(pending.len()),
        console::list(&seat.cpus)
    ));
    let bar = console::progress(&tool.name, pending.len());
    let mut feeder = Feeder::new(tool, seat, log, asks, pending);
    let stop = feeder.run(&mut |answers| {
        bar.inc(answers.len() as u64);
        progress.keep(answers)
    })?;
    progress.conduct = feeder.conduct.or(progress.conduct.take());
    progress.finish(stop.err(), log.into())
}
