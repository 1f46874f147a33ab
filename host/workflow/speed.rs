//! Times entries one at a time, in seeded random order, on the same cores.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use leakmeter_protocol::document::Answer;
use leakmeter_protocol::text::main_script;
use leakmeter_protocol::uncertainty::percentile;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::executor;
use super::field::{Field, field};
use super::plan::Plan;
use super::workload::Workload;
use crate::run::{self, Ask, Job, Seat, Seats, Session, Stop, Tool, usage};
use crate::runs::account::{Speed, Spread, Timing};
use crate::runs::{self, Run};
use crate::store::Store;
use crate::{console, files};

const SAMPLE: usize = 100;
const ROUNDS: usize = 3;
const WARM_UP: usize = 20;
const BATCHES: [usize; 4] = [1, 8, 32, 128];
/// Cores' worth of other work above which the machine counts as busy.
const BUSY_CORES: f64 = 0.25;

/// One start of one tool.
#[derive(Default)]
struct Round {
    figures: BTreeMap<&'static str, f64>,
    /// By batch size and script: seconds, documents and characters.
    passes: BTreeMap<(usize, &'static str), [f64; 3]>,
    differing: usize,
    cores: usize,
}

fn round(job: &Job, scored: &[Answer], seat: &Seat, log: &std::path::Path) -> Result<Round, Stop> {
    // A document that fails has no speed, and would end the round.
    let mut by_script: BTreeMap<_, (Vec<Ask>, Vec<&Answer>)> = BTreeMap::new();
    for (ask, answer) in job.asks.iter().zip(scored).filter(|(_, answer)| answer.failure.is_none()) {
        by_script.entry(main_script(&ask.text)).or_default().extend([(ask.clone(), answer)]);
    }
    let (mut round, started) = (Round { cores: seat.cpus.len(), ..Round::default() }, Instant::now());
    let mut session = Session::start(&job.tool, seat, log)?;
    for ask in by_script.values().flat_map(|script| &script.0).cycle().take(WARM_UP) {
        session.ask(std::slice::from_ref(ask))?;
        round.figures.entry("cold_start_s").or_insert(started.elapsed().as_secs_f64());
    }
    let used = |session: &Session| session.process.as_ref().map(|process| process.peaks());
    let (warm, mut latencies, mut documents) = (used(&session), Vec::new(), 0);
    for batch in BATCHES.into_iter().filter(|&batch| batch <= 8 || batch / 2 <= job.tool.batch) {
        for (&script, (asks, scored)) in &by_script {
            let pass = round.passes.entry((batch, script)).or_default();
            for (asks, scored) in asks.chunks(batch).zip(scored.chunks(batch)) {
                session.time_limit = job.tool.time_limit * asks.len() as u32;
                let started = Instant::now();
                let answers = session.ask(asks)?;
                let seconds = started.elapsed().as_secs_f64();
                *pass = [
                    pass[0] + seconds,
                    pass[1] + asks.len() as f64,
                    pass[2] + asks.iter().map(|ask| ask.text.chars().count() as f64).sum::<f64>(),
                ];
                latencies.extend((batch == 1).then_some(1000.0 * seconds));
                documents += asks.len();
                round.differing +=
                    answers.iter().zip(scored).filter(|(timed, scored)| !run::alike(timed, scored)).count();
            }
        }
    }
    round.figures.extend(
        [("latency_median_ms", 0.5), ("latency_p95_ms", 0.95)]
            .into_iter()
            .filter_map(|(name, share)| Some((name, percentile(&mut latencies, share)?))),
    );
    if let Some((warm, last)) = warm.zip(used(&session)) {
        round.figures.extend([
            ("cpu_s", last.cpu_seconds),
            ("cpu_ms_per_document", 1000.0 * (last.cpu_seconds - warm.cpu_seconds) / documents.max(1) as f64),
            ("peak_memory_mb", last.memory as f64 / 1e6),
        ]);
        round.figures.extend(job.tool.cuda.then_some(("peak_gpu_memory_mb", last.gpu_memory as f64 / 1e6)));
    }
    Ok(round)
}

fn spread(values: impl IntoIterator<Item = f64>) -> Spread {
    let mut values = Vec::from_iter(values);
    let [min, median, max] = [0.0, 0.5, 1.0].map(|share| percentile(&mut values, share).unwrap_or_default());
    Spread { median, min, max }
}

fn timing(tool: &Tool, rounds: &[Round]) -> Timing {
    let rate = |batch: usize, script: Option<&str>, what: usize| {
        spread(rounds.iter().map(|round| {
            let passes = || {
                round
                    .passes
                    .iter()
                    .filter(|(key, _)| key.0 == batch && script.is_none_or(|script| key.1 == script))
                    .map(|(_, pass)| pass)
            };
            passes().map(|pass| pass[what]).sum::<f64>() / passes().map(|pass| pass[0]).sum::<f64>()
        }))
    };
    let passes = || rounds.iter().flat_map(|round| round.passes.keys());
    let best_batch = passes()
        .map(|pass| pass.0)
        .max_by(|&a, &b| rate(a, None, 1).median.total_cmp(&rate(b, None, 1).median))
        .unwrap_or(1);
    let rates = |script: Option<&str>| -> BTreeMap<String, Spread> {
        let at = |name, batch| {
            [("documents", 1), ("characters", 2)]
                .map(|(unit, what)| (format!("{unit}_per_s_{name}"), rate(batch, script, what)))
        };
        at("batch_8", 8).into_iter().chain(at("best_batch", best_batch)).collect()
    };
    let names = rounds.iter().take(1).flat_map(|round| round.figures.keys());
    let figures = names.map(|&name| {
        (name.to_owned(), spread(rounds.iter().filter_map(|round| round.figures.get(name).copied())))
    });
    Timing {
        cores: rounds.first().map_or(0, |round| round.cores),
        figures: figures.chain(rates(None)).collect(),
        by_script: passes().map(|pass| (pass.1.to_owned(), rates(Some(pass.1)))).collect(),
        best_batch,
        install_bytes: tool
            .prepared
            .installed
            .iter()
            .chain([&tool.prepared.folder])
            .map(|path| files::size(path))
            .sum(),
        model_bytes: tool.prepared.models.as_deref().map_or(0, files::size),
        differing_answers: rounds.iter().map(|round| round.differing).sum(),
    }
}

/// The run, its figures, and whether every entry was timed and gave the scored answers.
pub fn measure(plan: &Plan) -> Result<(Run, Speed, bool)> {
    let store = Store::open(&plan.home)?;
    plan.ensure_gpu()?;
    let Field { datasets, tools, mut run, .. } = field(plan, &store, SAMPLE, true)?;
    let workload = Workload::new(&plan.study, &datasets);
    workload.hold(&store, &datasets, 1)?;
    let mut jobs: Vec<Job> =
        tools.into_iter().map(|tool| Job { tool, asks: workload.asks.clone() }).collect();
    let runner = executor::runner(
        plan,
        &store,
        runs::private_folder(&plan.home, &run.id, datasets.iter().map(|dataset| dataset.name.as_str()))?,
    );
    let outcomes = runner.run(&jobs)?;
    store.drop_passing()?;
    let usable = |&at: &usize| {
        outcomes[at].explain(&jobs[at].tool.name)
            && outcomes[at].answers.iter().any(|answer| answer.failure.is_none())
    };
    let mut order: Vec<usize> = (0..jobs.len()).filter(usable).collect();

    jobs.iter_mut().for_each(|job| job.tool.resources.cores = None);
    let tools: Vec<&Tool> = jobs.iter().map(|job| &job.tool).collect();
    runner.admit(&tools)?;
    let seats = Seats::new(plan.study.cpus.as_deref(), &tools, 1)?;
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(plan.study.seed);
    let (mut rounds, mut idle) = (BTreeMap::<usize, Vec<Round>>::new(), (0.0, 0.0));
    for number in 1..=ROUNDS {
        order.shuffle(&mut random);
        for at in order.clone() {
            let (tool, log) = (tools[at], runner.log(tools[at]));
            let _timing = console::step(format_args!("Timing {}, round {number} of {ROUNDS}", tool.name));
            let others = || usage::machine_busy_seconds() - usage::own_cpu_seconds(std::process::id());
            let (started, before) = (Instant::now(), others());
            match seats.with(tool, |seat| round(&jobs[at], &outcomes[at].answers, seat, &log))? {
                Ok(round) => {
                    // The tool's own work is not other work.
                    idle.0 -= round.figures.get("cpu_s").copied().unwrap_or_default();
                    rounds.entry(at).or_default().push(round);
                }
                Err(stop) => {
                    console::error(format_args!(
                        "{} could not be timed: {}. Its log is {}",
                        tool.name,
                        stop.cause,
                        log.display()
                    ));
                    order.retain(|&other| other != at);
                    rounds.remove(&at);
                }
            }
            idle = (idle.0 + others() - before, idle.1 + started.elapsed().as_secs_f64());
        }
    }
    let entries: BTreeMap<_, _> =
        rounds.iter().map(|(&at, rounds)| (tools[at].name.clone(), timing(tools[at], rounds))).collect();
    let speed = Speed {
        format: leakmeter_protocol::FORMAT,
        documents: workload.asks.len(),
        rounds: ROUNDS,
        busy: idle.0 > BUSY_CORES * idle.1,
        entries,
    };
    for (name, timing) in speed.entries.iter().filter(|(_, timing)| timing.differing_answers > 0) {
        console::error(format_args!(
            "{name} gave {} timed answers that differ from its scored ones, so its figures may describe other work",
            timing.differing_answers
        ));
    }
    let all_timed = speed.entries.len() == jobs.len()
        && !jobs.is_empty()
        && (plan.default_entries || run.account.not_run.is_empty());
    let complete = all_timed && speed.entries.values().all(|timing| timing.differing_answers == 0);
    run.save(&plan.home, runs::SPEED, &speed)?;
    Ok((run, speed, complete))
}
