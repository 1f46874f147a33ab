//! Hands each job to Slurm as an array, resubmits lost tasks, and joins their answers.
//! The nodes must see this program and the home under the same paths.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::plan::Plan;
use super::shards::{self, Slice};
use crate::run::{Job, Outcome, Progress, Runner};
use crate::runs;
use crate::store::Store;
use crate::{console, files};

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

fn delivery(folder: &Path, task: usize) -> PathBuf {
    folder.join(format!("task-{task}.json"))
}

/// One task of an array, on its node.
pub fn task(folder: &Path) -> Result<()> {
    let Order { job, tasks, strict, format } = files::read_json(&folder.join("order.json"))?;
    let index = std::env::var("SLURM_ARRAY_TASK_ID")
        .ok()
        .and_then(|id| id.parse().ok())
        .filter(|index| (1..=tasks).contains(index));
    let index: usize =
        index.context("this command is started by Slurm, for `leakmeter run --executor slurm`")?;
    let job = Job { asks: Slice { index, count: tasks }.of(job.asks).collect(), tool: job.tool };
    let logs = folder.join(format!("task-{index}"));
    std::fs::create_dir_all(&logs)?;
    let store = Store::in_memory()?;
    let outcome = Runner { store: &store, logs, cpus: None, fresh: true, strict }.run(&[job])?.remove(0);
    files::write_private(&delivery(folder, index), &serde_json::to_vec(&Delivery { format, outcome })?)
}

fn slurm(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.output().with_context(|| format!("cannot run {program}. Is this a Slurm login node?"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

struct Array<'a> {
    progress: Progress<'a>,
    folder: PathBuf,
    /// Slurm's name for it. A later command that finds it queued waits for it, and submits nothing twice.
    name: String,
    /// For each task, how often it was submitted, and for how many polls it has been unaccounted for.
    tasks: Vec<(u32, u32)>,
}

impl Array<'_> {
    fn done(&self) -> usize {
        (1..=self.tasks.len()).filter(|&task| delivery(&self.folder, task).exists()).count()
    }

    fn submit_absent(&mut self, queued: &BTreeSet<(String, usize)>, options: &[String]) -> Result<()> {
        let (tool, mut absent) = (&self.progress.job.tool, Vec::new());
        for (task, (submissions, unseen)) in (1..).zip(&mut self.tasks) {
            *unseen = if delivery(&self.folder, task).exists() || queued.contains(&(self.name.clone(), task))
            {
                0
            } else {
                *unseen + 1
            };
            if *unseen > if *submissions == 0 { 0 } else { GRACE } {
                ensure!(
                    *submissions < SUBMISSIONS,
                    "task {task} of {} was lost {SUBMISSIONS} times. Slurm's output is in {}",
                    tool.name,
                    self.folder.display()
                );
                if *submissions > 0 {
                    console::warn(format_args!(
                        "task {task} of {} was lost, and is submitted again",
                        tool.name
                    ));
                }
                (*submissions, *unseen) = (*submissions + 1, 0);
                absent.push(task.to_string());
            }
        }
        if absent.is_empty() {
            return Ok(());
        }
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
            console::quoted(std::env::current_exe()?.display()),
            console::quoted(self.folder.display())
        ));
        console::note(format_args!(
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
        self.progress.conduct = whole.conduct;
        self.progress.keep(pending.into_iter().zip(whole.answers).collect())?;
        (1..=self.tasks.len()).try_for_each(|task| files::remove(&delivery(&self.folder, task)))?;
        files::remove(&self.folder.join("order.json"))?;
        self.progress.finish(whole.stop, whole.log)
    }
}

/// Slurm needs a figure, and a node's memory is not this machine's.
const DEFAULT_MEMORY_GB: f64 = 4.0;

pub fn run<'a>(
    plan: &Plan,
    runner: &Runner<'a>,
    jobs: &'a [Job],
    options: &[String],
) -> Result<Vec<Outcome>> {
    let mut arrays = Vec::new();
    for job in jobs {
        let progress = runner.recall(job)?;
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
        let folder =
            runs::private_folder(&plan.home, &name, plan.sources.iter().map(|source| source.name.as_str()))?;
        if tasks > 0 {
            let order =
                Order { format: leakmeter_protocol::FORMAT, job: order, tasks, strict: plan.study.strict };
            files::write_private(&folder.join("order.json"), &serde_json::to_vec(&order)?)?;
        }
        arrays.push(Array { progress, folder, name, tasks: vec![(0, 0); tasks] });
    }
    let (total, mut reported) = (arrays.iter().map(|array| array.tasks.len()).sum(), 0);
    let bar = console::progress("Slurm tasks", total);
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
        if done > std::mem::replace(&mut reported, done) && bar.is_hidden() {
            console::note(format_args!("{done} of {total} Slurm tasks are done"));
        }
        bar.set_position(done as u64);
    }
    arrays.into_iter().zip(jobs).map(|(array, job)| array.finish(runner.log(&job.tool))).collect()
}
