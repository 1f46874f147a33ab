//! Times entries one at a time, in seeded random order, on the same cores.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use leakmeter_files::Versioned;
use leakmeter_runs::Run;
use leakmeter_runs::speed::{Speed, Timing};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::consent::Passes;
use super::installed::Readiness;
use super::plan::Plan;
use super::setup::Setup;
use super::timing::{self, Round};
use super::workload::Workloads;
use crate::adapter::Tool;
use crate::machine::{self, Demand, ResourcePool};
use crate::sandbox::usage;
use crate::schedule::{Job, Outcome, Scheduler};
use crate::store::Store;

const SAMPLE: usize = 100;
const ROUNDS: usize = 3;
/// Cores' worth of other work above which the machine counts as busy.
const BUSY_CORES: f64 = 0.25;

pub struct Timed {
    pub run: Run,
    pub speed: Speed,
    /// Every entry was timed, and gave the scored answers.
    pub complete: bool,
}

/// An entry that is being timed.
struct Subject<'a> {
    job: &'a Job,
    scored: &'a Outcome,
    rounds: Vec<Round>,
}

/// What else the machine did while the rounds ran.
#[derive(Default)]
struct Background {
    cpu_seconds: f64,
    seconds: f64,
}

pub fn measure(plan: &Plan) -> Result<Timed> {
    leakmeter_runs::ensure_free(&plan.study)?;
    let store = Store::open(&plan.home)?;
    plan.ensure_gpu()?;
    let Setup { datasets, entries, mut run } = Setup::new(
        plan,
        &store,
        SAMPLE,
        Readiness::Runnable,
        Passes::Many(1 + ROUNDS * timing::MOST_PASSES),
    )?;
    let readings = entries.iter().map(|own| own.tool.reading).chain([Default::default()]);
    let workloads = Workloads::new(plan.experiment(), &datasets, readings);
    workloads.link_to_datasets(&store, &datasets, 1)?;
    let mut jobs: Vec<Job> = entries
        .iter()
        .map(|own| Job::new(own.tool.clone(), workloads[own.tool.reading].asks.clone()))
        .collect();
    let scheduler = plan.scheduler(&store, &run.id, &datasets)?;
    let outcomes = scheduler.run(&jobs)?;
    store.drop_temporary()?;

    // Each entry is timed on all the cores.
    for job in &mut jobs {
        job.tool.resources.cores = None;
    }
    let mut subjects = Vec::new();
    for (job, scored) in jobs.iter().zip(&outcomes) {
        scored.report(&job.tool.name, &plan.events);
        if scored.could_run() {
            subjects.push(Subject { job, scored, rounds: Vec::new() });
        }
    }
    let tools: Vec<&Tool> = jobs.iter().map(|job| &job.tool).collect();
    crate::schedule::admit(&tools, scheduler.events)?;
    let demands: Vec<Demand> = tools.iter().map(|tool| tool.demand()).collect();
    let pool = ResourcePool::new(scheduler.cpus, &demands, 1)?;
    let background = time_rounds(plan, &scheduler, &pool, &mut subjects)?;

    let timing =
        |Subject { job, rounds, .. }: &Subject| (job.tool.name.clone(), timing::summarise(&job.tool, rounds));
    let mut entries: BTreeMap<_, _> = subjects.iter().map(timing).collect();
    let mut complete =
        !jobs.is_empty() && entries.len() == jobs.len() && plan.tolerates_left_out(run.account.not_run.len());
    for (name, timing) in entries.iter().filter(|(_, timing)| timing.differing_answers > 0) {
        complete = false;
        plan.events.error(format_args!(
            "{name} gave {} timed answers that differ from its scored ones, so its figures may \
             describe other work",
            timing.differing_answers
        ));
    }
    for Job { tool, .. } in &jobs {
        let traffic = tool.usage.traffic();
        let has_rate = tool.service.as_ref().is_some_and(|service| service.requests_per_second.is_some());
        if traffic.throttled > 0 || has_rate {
            plan.events.warn(format_args!(
                "{} made {traffic}. Its figures take in the waits for its service's limits",
                tool.name
            ));
        } else if traffic.calls > 0 {
            plan.events.note(format_args!("{} made {traffic}.", tool.name));
        }
    }
    plan.combine(&mut run, |name, combined| {
        let members: Option<Vec<Timing>> =
            combined.members.iter().map(|member| entries.get(&member.name).cloned()).collect();
        entries.extend(members.into_iter().flatten().reduce(Timing::plus).map(|sum| (name.into(), sum)));
        Ok(())
    })?;
    entries.retain(|name, _| !plan.only_members.contains(name));

    let busy = background.cpu_seconds > BUSY_CORES * background.seconds;
    let speed = Speed {
        format: Speed::FORMAT,
        documents: workloads[Default::default()].asks.len(),
        rounds: ROUNDS,
        busy,
        entries,
    };
    run.save_speed(&plan.home, &speed)?;
    Ok(Timed { run, speed, complete })
}

/// A subject that stops is reported and taken out.
fn time_rounds(
    plan: &Plan,
    scheduler: &Scheduler,
    pool: &ResourcePool,
    subjects: &mut Vec<Subject>,
) -> Result<Background> {
    let cpu_outside_the_host =
        || anyhow::Ok(machine::busy_seconds()? - usage::own_cpu_seconds(std::process::id()));
    let mut random = Xoshiro256PlusPlus::seed_from_u64(plan.experiment().seed);
    let mut background = Background::default();
    for number in 1..=ROUNDS {
        subjects.shuffle(&mut random);
        for Subject { job, scored, rounds } in subjects.iter_mut() {
            let name = &job.tool.name;
            let log = scheduler.log(&job.tool);
            let _timing = plan.events.step(format_args!("Timing {name}, round {number} of {ROUNDS}"));
            let started = Instant::now();
            let cpu_before = cpu_outside_the_host()?;
            match pool
                .with(job.tool.demand(), |allocation| Round::time(job, &scored.answers, allocation, &log))
            {
                Ok(round) => {
                    // The tool's own work is not other work.
                    background.cpu_seconds -= round.cpu_seconds;
                    rounds.push(round);
                }
                Err(stop) => plan.events.error(format_args!(
                    "{name} could not be timed: {}. Its log is {}",
                    stop.cause,
                    log.display()
                )),
            }
            background.cpu_seconds += cpu_outside_the_host()? - cpu_before;
            background.seconds += started.elapsed().as_secs_f64();
        }
        subjects.retain(|subject| subject.rounds.len() == number);
    }
    Ok(background)
}
