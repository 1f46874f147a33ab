//! One job as an array of tasks: which are done, which are lost, and their answers joined.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use leakmeter_files::{self as files, Versioned};
use leakmeter_messages::{Events, wording};

use super::commands::{Queue, Sbatch, SubmitFault};
use super::order::{Delivery, Order, delivery};
use crate::adapter::Tool;
use crate::schedule::{Job, JobProgress, Outcome, Scheduler};
use crate::workflow::plan::Plan;
use crate::workflow::shards;

const TEXTS_A_TASK: usize = 200;
const MOST_TASKS: usize = 100;
const SUBMISSIONS: u32 = 4;
/// Slurm needs figures, and a node's memory is not this machine's.
const DEFAULT_MEMORY_GB: f64 = 4.0;
/// For each [`TEXTS_A_TASK`] texts. It doubles for a task that runs out of it.
const MINUTES: u64 = 60;
/// A task may be neither queued nor done for so long: NFS remembers a missing file for up to a minute.
const GRACE: Duration = Duration::from_secs(75);

#[derive(Clone, Default)]
struct ArrayTask {
    submissions: u32,
    /// Slurm's id of the latest.
    job: Option<String>,
    unseen_since: Option<Instant>,
    /// It is known to be lost, and waits to go in again.
    is_lost: bool,
}

pub struct Array<'a> {
    progress: JobProgress<'a>,
    /// As the nodes run it.
    tool: Tool,
    folder: PathBuf,
    /// Slurm's name for it. A later command that finds it queued waits for it, and submits nothing twice.
    name: String,
    tasks: Vec<ArrayTask>,
    minutes: u64,
    events: &'a Events,
}

impl<'a> Array<'a> {
    /// Writes the order that its tasks read.
    pub fn new(plan: &Plan, scheduler: &Scheduler<'a>, job: &'a Job) -> Result<Self> {
        let progress = scheduler.recall(job)?;
        let mut tool = job.tool.clone();
        tool.resources.cores.get_or_insert(1);
        tool.resources.memory_gb.get_or_insert(DEFAULT_MEMORY_GB);
        let asks: Vec<_> = progress.pending.iter().map(|&at| job.asks[at].clone()).collect();
        let pieces = asks.len().div_ceil(TEXTS_A_TASK).max(1);
        let tasks = if progress.needs_the_tool() { pieces.min(MOST_TASKS) } else { 0 };
        let job = Job { tool: tool.clone(), asks, has_answered: progress.has_an_answer() };

        let name = format!("leakmeter-{}", &files::digest(&job)[..16]);
        let datasets = plan.sources.iter().map(|source| source.name.as_str());
        let folder = leakmeter_runs::private::folder(&plan.home, &name, datasets)?;
        if tasks > 0 {
            let order = Order { format: Order::FORMAT, job, tasks };
            files::write_private(&folder.join("order.json"), &serde_json::to_vec(&order)?)?;
        }
        Ok(Self {
            progress,
            tool,
            folder,
            name,
            tasks: vec![ArrayTask::default(); tasks],
            minutes: MINUTES * pieces.div_ceil(MOST_TASKS) as u64,
            events: scheduler.events,
        })
    }

    pub fn tasks(&self) -> usize {
        self.tasks.len()
    }

    /// The folder is listed, since that makes NFS look again, where asking for a name does not.
    pub fn delivered(&self) -> BTreeSet<usize> {
        let items = std::fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let present: BTreeSet<PathBuf> = items.map(|item| item.path()).collect();
        (1..=self.tasks()).filter(|&task| present.contains(&delivery(&self.folder, task))).collect()
    }

    pub fn is_queued(&self, queue: &Queue) -> bool {
        queue.live(&self.name).next().is_some()
    }

    /// The numbers of the tasks to submit now: those never submitted, and those that were lost.
    pub fn absent_tasks(&mut self, queue: &Queue) -> Result<Vec<usize>> {
        let mut seen = self.delivered();
        seen.extend(queue.live(&self.name));
        let name = &self.tool.name;
        let mut absent = Vec::new();
        let mut ran_out_of_time = false;
        for (number, task) in (1..).zip(&mut self.tasks) {
            if seen.contains(&number) {
                *task = ArrayTask {
                    submissions: task.submissions.max(1),
                    job: task.job.take(),
                    ..ArrayTask::default()
                };
                continue;
            }
            if task.submissions > 0 && !task.is_lost {
                let ending = task.job.as_ref().and_then(|job| queue.ending(job, number));
                let has_failed = ending.is_some_and(|ending| ending != "COMPLETED");
                if !has_failed && task.unseen_since.get_or_insert_with(Instant::now).elapsed() < GRACE {
                    continue;
                }
                let how = ending.map_or(String::new(), |ending| format!(" Slurm says {ending}."));
                ensure!(
                    task.submissions < SUBMISSIONS,
                    "task {number} of {name} was lost {SUBMISSIONS} times.{how} Its output is in {}",
                    self.folder.display()
                );
                self.events
                    .warn(format_args!("task {number} of {name} was lost, and is submitted again.{how}"));
                ran_out_of_time |= ending == Some("TIMEOUT");
                task.is_lost = true;
            }
            absent.push(number);
        }
        if ran_out_of_time {
            self.minutes *= 2;
        }
        Ok(absent)
    }

    pub fn submit(&mut self, tasks: &[usize], options: &[String]) -> Result<Result<(), SubmitFault>> {
        let Self { name, tool, folder, minutes, .. } = &*self;
        let submitted = Sbatch { name, tasks, tool, folder, minutes: *minutes, options }.submit()?;
        Ok(submitted.map(|job| {
            let list = wording::joined(tasks, ",");
            self.events.note(format_args!("Submitted {} as Slurm job {job}, tasks {list}", self.tool.name));
            for number in tasks {
                let task = &mut self.tasks[number - 1];
                *task = ArrayTask {
                    submissions: task.submissions + 1,
                    job: Some(job.clone()),
                    ..ArrayTask::default()
                };
            }
        }))
    }

    pub fn finish(mut self, log: PathBuf) -> Result<Outcome> {
        if self.tasks.is_empty() {
            return Ok(self.progress.finish(None, log));
        }
        let deliveries: Vec<PathBuf> = (1..=self.tasks()).map(|task| delivery(&self.folder, task)).collect();
        let read = |path: &PathBuf| files::read_json::<Delivery>(path).map(|delivery| delivery.outcome);
        let pending = std::mem::take(&mut self.progress.pending);
        let whole = shards::join(&deliveries.iter().map(read).collect::<Result<Vec<_>>>()?, pending.len())?;
        self.progress.started(&whole.startup)?;
        // What a service put off has not failed, and is asked again by the next run.
        let is_postponed = whole.is_postponed();
        let answers = pending.into_iter().zip(whole.answers).zip(whole.spent);
        self.progress.keep(answers.filter(|((_, answer), _)| !is_postponed || answer.failure.is_none()))?;
        deliveries
            .iter()
            .chain([&self.folder.join("order.json")])
            .try_for_each(|path| files::remove(path))?;
        Ok(Outcome {
            explanation: whole.explanation,
            traffic: whole.traffic,
            ..self.progress.finish(whole.stop, whole.log)
        })
    }
}
