//! `squeue` and `sbatch`: what they are told, and what their answers mean.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use leakmeter_messages::wording;

use crate::adapter::Tool;

/// For leakmeter itself, beside the tool.
const HOST_MEGABYTES: u64 = 512;
const ENDED: [&str; 9] = [
    "COMPLETED",
    "CANCELLED",
    "FAILED",
    "TIMEOUT",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "BOOT_FAIL",
    "DEADLINE",
];
const NO_ROOM: [&str; 3] = ["maxsubmit", "grpsubmit", "job submit limit"];
const NO_ANSWER: [&str; 5] =
    ["timed out", "unable to contact", "temporarily", "connection", "zero bytes were transmitted"];

/// What it printed, or else its complaint. Only a program that cannot be started is an error.
fn output_of(command: &mut Command) -> Result<Result<String, String>> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.output().with_context(|| format!("cannot run {program}. Is this a Slurm login node?"))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    Ok(if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) })
}

/// One task of an array, as `squeue` lists it.
struct Listed {
    name: String,
    task: usize,
    state: String,
    job: String,
}

/// The user's tasks, with those that ended in the last minutes.
pub struct Queue(Vec<Listed>);

impl Queue {
    pub fn read() -> Result<Result<Self, String>> {
        let arguments = ["--me", "--noheader", "--array", "--states=all", "--format=%j %K %T %F"];
        let parse = |line: &str| {
            let mut words = line.split_whitespace();
            let name = words.next()?.into();
            let task = words.next()?.parse().ok()?;
            Some(Listed {
                name,
                task,
                state: words.next().unwrap_or("").into(),
                job: words.next().unwrap_or("").into(),
            })
        };
        let listing = output_of(Command::new("squeue").args(arguments))?;
        Ok(listing.map(|listing| Self(listing.lines().filter_map(parse).collect())))
    }

    /// The tasks of this name that are waiting or running.
    pub fn live(&self, name: &str) -> impl Iterator<Item = usize> {
        let is_live = move |listed: &&Listed| listed.name == name && !ENDED.contains(&listed.state.as_str());
        self.0.iter().filter(is_live).map(|listed| listed.task)
    }

    /// How this task of this job ended, if Slurm still knows.
    pub fn ending(&self, job: &str, task: usize) -> Option<&str> {
        let listed = self.0.iter().find(|listed| listed.job == job && listed.task == task)?;
        Some(listed.state.as_str()).filter(|state| ENDED.contains(state))
    }
}

/// A refusal that passes, with Slurm's words.
pub enum SubmitFault {
    /// The user has as many jobs as the site allows.
    Full(String),
    /// The job may have gone in all the same.
    NoAnswer(String),
}

pub struct Sbatch<'a> {
    pub name: &'a str,
    pub tasks: &'a [usize],
    pub tool: &'a Tool,
    pub folder: &'a Path,
    pub minutes: u64,
    /// The user's own. Each replaces leakmeter's choice of the same thing.
    pub options: &'a [String],
}

impl Sbatch<'_> {
    /// Whether an option that starts so, or one of these variables, is set.
    fn is_given(&self, starts: &[&str], variables: &[&str]) -> bool {
        self.options.iter().any(|option| starts.iter().any(|start| format!("{option}=").starts_with(start)))
            || variables.iter().any(|name| std::env::var_os(name).is_some())
    }

    fn limits(&self) -> Vec<String> {
        let resources = self.tool.resources;
        let mut limits = vec![format!("--cpus-per-task={}", resources.cores.unwrap_or(1))];
        // sbatch refuses two ways of asking for memory at once.
        let variables = ["SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"];
        if let Some(gigabytes) =
            resources.memory_gb.filter(|_| !self.is_given(&["--mem=", "--mem-per-"], &variables))
        {
            limits.push(format!("--mem={}M", (gigabytes * 1024.0) as u64 + HOST_MEGABYTES));
        }
        if !self.is_given(&["--time=", "-t"], &["SBATCH_TIMELIMIT"]) {
            // With a least time, a partition whose limit is lower still takes the job.
            limits.extend([format!("--time={}", self.minutes), format!("--time-min={}", self.minutes / 4)]);
        }
        if self.tool.cuda && !self.is_given(&["--gres=", "--gpus", "-G"], &["SBATCH_GRES", "SBATCH_GPUS"]) {
            limits.push("--gres=gpu:1".into());
        }
        limits
    }

    /// Returns the job's id.
    pub fn submit(&self) -> Result<Result<String, SubmitFault>> {
        let program = wording::quoted(std::env::current_exe()?.display());
        let mut sbatch = Command::new("sbatch");
        sbatch.args(["--parsable", "--job-name", self.name, "--array", &wording::joined(self.tasks, ",")]);
        sbatch
            .args(self.limits())
            .arg("--output")
            .arg(self.folder.join("slurm-%A-%a.out"))
            .args(self.options);
        sbatch
            .arg("--wrap")
            .arg(format!("exec {program} slurm-task {}", wording::quoted(self.folder.display())));

        let words = match output_of(&mut sbatch)? {
            // The cluster's name may follow.
            Ok(id) => return Ok(Ok(id.split(';').next().unwrap_or("").into())),
            Err(words) => words,
        };
        let lower = words.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        // Slurm ends each refusal by a site's policy in the same words, after the name of the limit.
        let is_about_one_job = says(&["perjob", "pernode", "mincpu", "mingres"]);
        if says(&NO_ROOM) && !is_about_one_job {
            Ok(Err(SubmitFault::Full(words)))
        } else if says(&NO_ANSWER) {
            Ok(Err(SubmitFault::NoAnswer(words)))
        } else {
            bail!("sbatch failed: {words}. Give what your site requires with --sbatch=OPTION")
        }
    }
}
