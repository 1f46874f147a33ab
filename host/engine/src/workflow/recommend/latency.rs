//! Times a tool on one document after another, as a gateway would call it.

use std::time::Instant;

use anyhow::Result;

use crate::adapter::{Ask, Session, Stop, Tool};
use crate::machine::ResourcePool;
use crate::schedule::Scheduler;
use crate::workflow::workload::Workload;

/// Of each dataset. Ten of them then lie beyond the 95th percentile.
const MOST_DOCUMENTS: usize = 200;
const WARM_UP: usize = 3;

/// By dataset: its first documents, each as its windows. One with an ask that `has_failed` gets none, since it would
/// end the timing.
pub fn sample(workload: &Workload, has_failed: impl Fn(usize) -> bool) -> Vec<Vec<&[Ask]>> {
    let mut datasets = workload.by_document();
    let mut next = 0;
    for asks in datasets.iter_mut().flatten() {
        let first = next;
        next += asks.len();
        if (first..next).any(&has_failed) {
            *asks = &[];
        }
    }
    datasets.iter_mut().for_each(|documents| documents.truncate(MOST_DOCUMENTS));
    datasets
}

/// Milliseconds for each document, which is given as its windows. One without any is not timed, and takes none.
/// The tool has all the cores, as under `speed`. `None` if it stops, which is reported.
pub fn of(scheduler: &Scheduler, tool: &Tool, documents: &[&[Ask]]) -> Result<Option<Vec<f64>>> {
    let mut tool = tool.clone();
    tool.resources.cores = None;
    let _timing = scheduler.events.step(format_args!("Timing {}, one document at a time", tool.name));
    let log = scheduler.log(&tool);
    let timed = ResourcePool::new(scheduler.cpus, &[tool.demand()], 1)?.with(tool.demand(), |allocation| {
        let mut session = Session::start(&tool, allocation, &log)?;
        let mut time = |asks: &&[Ask]| -> Result<f64, Stop> {
            let started = Instant::now();
            if !asks.is_empty() {
                session.time_limit = tool.time_limit * asks.len() as u32;
                session.ask(asks)?;
            }
            Ok(1000.0 * started.elapsed().as_secs_f64())
        };
        documents.iter().rev().take(WARM_UP).try_for_each(|asks| time(asks).map(drop))?;
        documents.iter().map(time).collect::<Result<Vec<f64>, Stop>>()
    });
    let report = |stop: &Stop| {
        scheduler.events.error(format_args!(
            "{} could not be timed: {}. Its log is {}",
            tool.name,
            stop.cause,
            log.display()
        ))
    };
    Ok(timed.inspect_err(report).ok())
}
