//! Feeds one tool its documents, and finds out which document is at fault when a batch fails.
//!
//! Fresh documents go in batches, two in flight. When a batch fails, its documents become suspects
//! and go one at a time with nothing behind them, so that a failure then has one possible cause.

use std::collections::VecDeque;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use leakmeter_protocol::document::Answer;
use leakmeter_protocol::failures::{ATTEMPTS, Failure, SILENT_STARTS};
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::offset_check::{Verdict, fixtures};

use super::{Ask, Conduct, Seat, Session, Stop, Tool, offsets};

const IN_FLIGHT: usize = 2;
/// Batches grow or shrink towards this, so that little is lost to an interruption.
const BATCH_TIME: Duration = Duration::from_millis(1000);
const BATCH_BYTES: usize = 1 << 20;

/// Hears of each finished document, by its index, and stores it.
pub type Keep<'a> = dyn FnMut(Vec<(usize, Answer)>) -> Result<()> + 'a;

pub struct Feeder<'a> {
    tool: &'a Tool,
    seat: &'a Seat,
    log: &'a Path,
    asks: &'a [Ask],
    fresh: VecDeque<usize>,
    /// With the failures that were each one's own so far.
    suspects: VecDeque<(usize, u32)>,
    batch: usize,
    pub conduct: Option<Conduct>,
}

impl<'a> Feeder<'a> {
    pub fn new(tool: &'a Tool, seat: &'a Seat, log: &'a Path, asks: &'a [Ask], pending: Vec<usize>) -> Self {
        Self {
            tool,
            seat,
            log,
            asks,
            fresh: pending.into(),
            suspects: VecDeque::new(),
            batch: 1,
            conduct: None,
        }
    }

    /// The outer error is the host's own, such as a full disk. The inner one is why the tool was given up.
    pub fn run(&mut self, keep: &mut Keep) -> Result<Result<(), Stop>> {
        let mut silent_starts = 0;
        while self.conduct.is_none() || !self.fresh.is_empty() || !self.suspects.is_empty() {
            match self.start() {
                Ok(mut session) => {
                    silent_starts = 0;
                    if let Err(stop) = self.drain(&mut session, keep)? {
                        session.note(&format!("restarting, because {}", stop.cause));
                    }
                }
                Err(stop) => {
                    silent_starts += 1;
                    if !stop.retry || silent_starts == SILENT_STARTS {
                        return Ok(Err(stop));
                    }
                }
            }
        }
        Ok(Ok(()))
    }

    /// Every start must answer a fixture before it gets data. That tells a tool that cannot run
    /// from one that several documents in a row bring down.
    fn start(&mut self) -> Result<Session, Stop> {
        let mut session = Session::start(self.tool, self.seat, self.log)?;
        let mut verified = None;
        // A first answer often includes loading something, which a tight limit for documents does not allow for.
        session.time_limit = self.tool.time_limit.max(Duration::from_secs(10));
        if self.tool.task == Task::Detect && self.conduct.is_none() {
            verified = match offsets::check(&mut session, self.tool)? {
                Verdict::Failed(cause) => {
                    return Err(Stop {
                        retry: false,
                        refused: true,
                        ..Stop::new(Failure::BadSpan, format!("it failed the offset check: {cause}"))
                    });
                }
                verdict => Some(verdict == Verdict::Passed),
            };
        } else if self.conduct.is_some() {
            session.ask(&[Ask::fixture(&fixtures()[0], self.tool)])?;
        }
        session.time_limit = self.tool.time_limit;
        self.conduct.get_or_insert_with(|| Conduct {
            tool_version: session.described.tool_version.clone(),
            model_version: session.described.model_version.clone(),
            model_origin: self.tool.prepared.origin.clone(),
            offsets_verified: verified,
            enforced: session.enforced(),
        });
        Ok(session)
    }

    fn next_batch(&mut self) -> Vec<usize> {
        let mut bytes = 0;
        let fits = |at: &&usize| {
            bytes += self.asks[**at].text.len();
            bytes <= BATCH_BYTES
        };
        let size = self.fresh.iter().take(self.batch).take_while(fits).count().max(1);
        self.fresh.drain(..size).collect()
    }

    /// Feeds the session until the documents run out or it breaks.
    fn drain(&mut self, session: &mut Session, keep: &mut Keep) -> Result<Result<(), Stop>> {
        let asks = self.asks;
        let mut in_flight: VecDeque<Vec<usize>> = VecDeque::new();
        loop {
            while self.suspects.is_empty() && in_flight.len() < IN_FLIGHT && !self.fresh.is_empty() {
                let batch = self.next_batch();
                session.send(batch.iter().map(|&at| &asks[at]));
                in_flight.push_back(batch);
            }
            let (batch, earlier, alone) = match in_flight.pop_front() {
                Some(batch) => (batch, 0, false),
                None => {
                    let Some((at, earlier)) = self.suspects.pop_front() else { return Ok(Ok(())) };
                    session.send([&asks[at]]);
                    (vec![at], earlier, true)
                }
            };
            let started = Instant::now();
            let (answers, outcome) = match session.receive(batch.iter().map(|&at| &asks[at])) {
                Ok(answers) => (answers, Ok(())),
                Err(stop)
                    if alone
                        || (batch.len() == 1 && (in_flight.is_empty() || stop.kind == Failure::Timeout)) =>
                {
                    (vec![Answer::failed(stop.kind)], Err(stop))
                }
                Err(stop) => {
                    self.suspects.extend(batch.iter().map(|&at| (at, 0)));
                    (Vec::new(), Err(stop))
                }
            };
            let aim = BATCH_TIME.min(self.tool.time_limit / 4).div_duration_f64(started.elapsed())
                * batch.len() as f64;
            self.batch = (aim as usize).min(4 * self.batch).clamp(1, self.tool.batch.max(1));

            let (done, again): (Vec<_>, Vec<_>) = batch
                .into_iter()
                .zip(answers)
                .partition(|(_, answer)| answer.failure.is_none() || earlier + 1 >= ATTEMPTS);
            self.suspects.extend(again.into_iter().map(|(at, _)| (at, earlier + 1)));
            keep(done)?;
            if outcome.is_err() {
                in_flight.into_iter().flatten().rev().for_each(|at| self.fresh.push_front(at));
                return Ok(outcome);
            }
        }
    }
}
