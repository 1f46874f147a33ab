//! Hands each job to Slurm as an array, resubmits lost tasks, and joins their answers.
//! The nodes must see this program and the home under the same paths.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use leakmeter_files::{self as files, Versioned};
use leakmeter_messages::{Events, wording};
use serde::{Deserialize, Serialize};

use super::plan::Plan;
use super::shards::{self, ShardSlice};
use crate::schedule::{Job, JobProgress, Outcome, Scheduler};
use crate::store::Store;

const TEXTS_A_TASK: usize = 200;
const MOST_TASKS: usize = 100;
const SUBMISSIONS: u32 = 4;
const POLL: Duration = Duration::from_secs(1);
/// Polls for which a task may be neither queued nor done: a shared file system can show a file late.
const GRACE: u32 = 5;

#[derive(Serialize, Deserialize)]
struct Order {
    format: u32,
    job: Job,
    tasks: usize,
    strict: bool,
}

#[derive(Serialize, Deserialize)]
struct Delivery {
    format: u32,
    outcome: Outcome,
}

impl Versioned for Order {
    const FORMAT: u32 = 1;
}

impl Versioned for Delivery {
    const FORMAT: u32 = 1;
}

fn delivery(folder: &Path, task: usize) -> PathBuf {
    folder.join(format!("task-{task}.json"))
}

/// One task of an array, on its node.
pub fn task(folder: &Path, events: &Events) -> Result<()> {
    let Order { job, tasks, strict, .. } = files::read_json(&folder.join("order.json"))?;
    let index = std::env::var("SLURM_ARRAY_TASK_ID")
        .ok()
        .and_then(|id| id.parse().ok())
        .filter(|index| (1..=tasks).contains(index));
    let index: usize =
        index.context("this command is started by Slurm, for `leakmeter run --executor slurm`")?;
    let job = Job { asks: ShardSlice { index, count: tasks }.of(job.asks).collect(), tool: job.tool };
    let logs = folder.join(format!("task-{index}"));
    std::fs::create_dir_all(&logs)?;
    let store = Store::in_memory()?;
    let outcome =
        Scheduler { store: &store, events, logs, cpus: None, fresh: true, strict }.run(&[job])?.remove(0);
    files::write_private(
        &delivery(folder, index),
        &serde_json::to_vec(&Delivery { format: Delivery::FORMAT, outcome })?,
    )
}

fn slurm(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.output().with_context(|| format!("cannot run {program}. Is this a Slurm login node?"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

struct Array<'a> {
    progress: JobProgress<'a>,
    folder: PathBuf,
    /// Slurm's name for it. A later command that finds it queued waits for it, and submits nothing twice.
    name: String,
    tasks: Vec<ArrayTask>,
    events: &'a Events,
}

#[derive(Clone, Default)]
struct ArrayTask {
    submissions: u32,
    /// The polls in a row in which it was neither queued nor done.
    polls_unseen: u32,
}

impl Array<'_> {
    fn done(&self) -> usize {
        (1..=self.tasks.len()).filter(|&task| delivery(&self.folder, task).exists()).count()
    }

    /// The numbers of the tasks to submit now: those never submitted, and those that were lost.
    fn absent_tasks(&mut self, queued: &BTreeSet<(String, usize)>) -> Result<Vec<String>> {
        let name = &self.progress.job.tool.name;
        let mut absent = Vec::new();
        for (number, task) in (1..).zip(&mut self.tasks) {
            if delivery(&self.folder, number).exists() || queued.contains(&(self.name.clone(), number)) {
                task.polls_unseen = 0;
                continue;
            }
            if task.submissions > 0 {
                task.polls_unseen += 1;
                if task.polls_unseen <= GRACE {
                    continue;
                }
                let folder = self.folder.display();
                ensure!(
                    task.submissions < SUBMISSIONS,
                    "task {number} of {name} was lost {SUBMISSIONS} times. Slurm's output is in {folder}"
                );
                self.events.warn(format_args!("task {number} of {name} was lost, and is submitted again"));
            }
            *task = ArrayTask { submissions: task.submissions + 1, polls_unseen: 0 };
            absent.push(number.to_string());
        }
        Ok(absent)
    }

    fn submit_absent(&mut self, queued: &BTreeSet<(String, usize)>, options: &[String]) -> Result<()> {
        let absent = self.absent_tasks(queued)?;
        if absent.is_empty() {
            return Ok(());
        }
        let tool = &self.progress.job.tool;
        let mut sbatch = Command::new("sbatch");
        sbatch.args([
            "--parsable",
            "--job-name",
            &self.name,
            "--array",
            &absent.join(","),
            "--cpus-per-task",
            &tool.resources.cores.unwrap_or(1).to_string(),
        ]);
        sbatch
            .arg(format!(
                "--mem={}M",
                (tool.resources.memory_gb.unwrap_or(DEFAULT_MEMORY_GB) * 1024.0) as u64 + 512
            ))
            .args(tool.cuda.then_some("--gres=gpu:1"));
        sbatch.arg("--output").arg(self.folder.join("slurm-%A-%a.out")).args(options);
        sbatch.arg("--wrap").arg(format!(
            "exec {} slurm-task {}",
            wording::quoted(std::env::current_exe()?.display()),
            wording::quoted(self.folder.display())
        ));
        self.events.note(format_args!(
            "Submitted {} as Slurm job {}, tasks {}",
            tool.name,
            slurm(&mut sbatch)?.trim(),
            absent.join(",")
        ));
        Ok(())
    }

    fn finish(mut self, log: PathBuf) -> Result<Outcome> {
        if self.tasks.is_empty() {
            return self.progress.finish(None, log);
        }
        let read = |task| {
            files::read_json::<Delivery>(&delivery(&self.folder, task)).map(|delivery| delivery.outcome)
        };
        let pending = std::mem::take(&mut self.progress.pending);
        let whole =
            shards::join(&(1..=self.tasks.len()).map(read).collect::<Result<Vec<_>>>()?, pending.len())?;
        self.progress.startup = whole.startup;
        self.progress.keep(pending.into_iter().zip(whole.answers).collect())?;
        (1..=self.tasks.len()).try_for_each(|task| files::remove(&delivery(&self.folder, task)))?;
        files::remove(&self.folder.join("order.json"))?;
        self.progress.finish(whole.stop, whole.log)
    }
}

/// Slurm needs a figure, and a node's memory is not this machine's.
const DEFAULT_MEMORY_GB: f64 = 4.0;

pub(super) fn run<'a>(
    plan: &Plan,
    scheduler: &Scheduler<'a>,
    jobs: &'a [Job],
    options: &[String],
) -> Result<Vec<Outcome>> {
    let mut arrays = Vec::new();
    for job in jobs {
        let progress = scheduler.recall(job)?;
        let mut order = Job {
            tool: job.tool.clone(),
            asks: progress.pending.iter().map(|&at| job.asks[at].clone()).collect(),
        };
        order.tool.resources.cores.get_or_insert(1);
        order.tool.resources.memory_gb.get_or_insert(DEFAULT_MEMORY_GB);
        let name = format!("leakmeter-{}", &files::digest(&order)[..16]);
        let tasks = if progress.needs_the_tool() {
            order.asks.len().div_ceil(TEXTS_A_TASK).clamp(1, MOST_TASKS)
        } else {
            0
        };
        let folder = leakmeter_runs::private::folder(
            &plan.home,
            &name,
            plan.sources.iter().map(|source| source.name.as_str()),
        )?;
        if tasks > 0 {
            let order = Order { format: Order::FORMAT, job: order, tasks, strict: scheduler.strict };
            files::write_private(&folder.join("order.json"), &serde_json::to_vec(&order)?)?;
        }
        arrays.push(Array {
            progress,
            folder,
            name,
            tasks: vec![ArrayTask::default(); tasks],
            events: scheduler.events,
        });
    }
    let total = arrays.iter().map(|array| array.tasks.len()).sum();
    let mut reported = 0;
    let activity = plan.events.progress("Slurm tasks", total);
    while reported < total {
        let listing =
            slurm(Command::new("squeue").args(["--me", "--noheader", "--array", "--format=%j %K"]))?;
        let queued = listing
            .lines()
            .filter_map(|line| line.rsplit_once(' '))
            .filter_map(|(name, task)| Some((name.into(), task.parse().ok()?)))
            .collect();
        arrays.iter_mut().try_for_each(|array| array.submit_absent(&queued, options))?;
        std::thread::sleep(POLL);
        let done = arrays.iter().map(Array::done).sum();
        if done > reported {
            activity.advance(done - reported);
            activity.milestone(format_args!("{done} of {total} Slurm tasks are done"));
            reported = done;
        }
    }
    arrays.into_iter().zip(jobs).map(|(array, job)| array.finish(scheduler.log(&job.tool))).collect()
}
