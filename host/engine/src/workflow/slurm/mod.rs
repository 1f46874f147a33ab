//! Hands each job to Slurm as an array, resubmits lost tasks, and joins their answers.
//! The nodes must see this program and the home under the same paths.

mod array;
mod commands;
mod order;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use array::Array;
use commands::{Queue, SubmitFault};
use leakmeter_files::{self as files, Versioned};
use leakmeter_messages::Events;

use super::plan::Plan;
use super::shards::ShardSlice;
use crate::schedule::{Job, Outcome, Scheduler};
use crate::store::Store;
use order::{Delivery, Order, delivery};

/// How often to look for delivered files.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// The pause between two questions to Slurm doubles from the first of these to the second.
const SHORTEST_PAUSE: Duration = Duration::from_secs(4);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Slurm may be out of reach, or take no job, for so long.
const PATIENCE: Duration = Duration::from_secs(600);

/// One task of an array, on its node.
pub fn task(folder: &Path, events: &Events) -> Result<()> {
    let Order { mut job, tasks, .. } = files::read_json(&folder.join("order.json"))?;
    let index = std::env::var("SLURM_ARRAY_TASK_ID")
        .ok()
        .and_then(|id| id.parse().ok())
        .filter(|index| (1..=tasks).contains(index));
    let index: usize =
        index.context("this command is started by Slurm, for `leakmeter run --executor slurm`")?;
    job.asks = ShardSlice { index, count: tasks }.of(job.asks).collect();
    let logs = folder.join(format!("task-{index}"));
    std::fs::create_dir_all(&logs)?;
    let store = Store::in_memory()?;
    let outcome = Scheduler { store: &store, events, logs, cpus: None, fresh: true }.run(&[job])?.remove(0);
    files::write_private(
        &delivery(folder, index),
        &serde_json::to_vec(&Delivery { format: Delivery::FORMAT, outcome })?,
    )
}

/// Keeps the arrays' tasks in Slurm's queue, as far as Slurm answers and has room.
struct Submitter<'a> {
    options: &'a [String],
    events: &'a Events,
    /// Since when Slurm has not let the work move.
    stuck_since: Option<Instant>,
    has_told_of_the_limit: bool,
}

impl Submitter<'_> {
    /// Returns whether tasks are waiting for room in the queue.
    fn top_up(&mut self, arrays: &mut [Array]) -> Result<bool> {
        let queue = match Queue::read()? {
            Ok(queue) => queue,
            Err(words) => return self.bear_with(&format!("squeue failed: {words}")).map(|()| false),
        };
        let mut is_moving = arrays.iter().any(|array| array.is_queued(&queue));
        for array in arrays {
            let mut absent = array.absent_tasks(&queue)?;
            let mut at_once = absent.len();
            while !absent.is_empty() {
                match array.submit(&absent[..at_once.min(absent.len())], self.options)? {
                    Ok(()) => {
                        absent.drain(..at_once.min(absent.len()));
                        is_moving = true;
                    }
                    Err(SubmitFault::Full(_)) if at_once > 1 => at_once /= 2,
                    Err(SubmitFault::Full(words)) => {
                        return self.wait_for_room(&words, is_moving).map(|()| true);
                    }
                    Err(SubmitFault::NoAnswer(words)) => {
                        return self.bear_with(&format!("sbatch failed: {words}")).map(|()| false);
                    }
                }
            }
        }
        self.stuck_since = None;
        Ok(false)
    }

    fn wait_for_room(&mut self, words: &str, is_moving: bool) -> Result<()> {
        if !is_moving {
            return self.bear_with(&format!("sbatch takes no job: {words}"));
        }
        self.stuck_since = None;
        if !std::mem::replace(&mut self.has_told_of_the_limit, true) {
            self.events.note("Slurm takes no more of your jobs for now. The rest go in as those end.");
        }
        Ok(())
    }

    fn bear_with(&mut self, fault: &str) -> Result<()> {
        match self.stuck_since {
            None => self
                .events
                .warn(format_args!("{fault}. Trying again for {} minutes", PATIENCE.as_secs() / 60)),
            Some(since) if since.elapsed() > PATIENCE => {
                bail!("{fault}. The jobs that are queued go on, and the same command waits for them")
            }
            Some(_) => {}
        }
        self.stuck_since.get_or_insert_with(Instant::now);
        Ok(())
    }
}

pub(super) fn run<'a>(
    plan: &Plan,
    scheduler: &Scheduler<'a>,
    jobs: &'a [Job],
    options: &[String],
) -> Result<Vec<Outcome>> {
    let mut arrays = jobs.iter().map(|job| Array::new(plan, scheduler, job)).collect::<Result<Vec<_>>>()?;
    let total = arrays.iter().map(Array::tasks).sum();
    let activity = plan.events.progress("Slurm tasks", total);
    let mut submitter =
        Submitter { options, events: &plan.events, stuck_since: None, has_told_of_the_limit: false };
    let mut reported = 0;
    let mut pause = Duration::ZERO;
    let mut asked = Instant::now();
    let mut lacks_room = false;
    while reported < total {
        if asked.elapsed() >= pause {
            lacks_room = submitter.top_up(&mut arrays)?;
            asked = Instant::now();
            pause = (2 * pause).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
        std::thread::sleep(LOOK_EVERY);
        let done = arrays.iter().map(|array| array.delivered().len()).sum();
        if done > reported {
            activity.advance(done - reported);
            activity.milestone(format_args!("{done} of {total} Slurm tasks are done"));
            reported = done;
            if lacks_room {
                pause = SHORTEST_PAUSE;
            }
        }
    }
    arrays.into_iter().zip(jobs).map(|(array, job)| array.finish(scheduler.log(&job.tool))).collect()
}
