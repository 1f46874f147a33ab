//! Feeds one tool its documents, and finds out which document is at fault when a batch fails.
//!
//! Fresh documents go in batches, two in flight. When a batch fails, its documents become suspects
//! and go one at a time with nothing behind them, so that a failure then has one possible cause.
//!
//! A tool that has answered nothing is tried on documents from all over the data, and then given up.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::Result;
use leakmeter_protocol::document::Answer;
use leakmeter_protocol::failures::{
    ATTEMPTS, FRUITLESS_DOCUMENTS, FRUITLESS_TIMEOUTS, Failure, SILENT_STARTS,
};

use super::{Ask, Recourse, Stop, Tool};

const IN_FLIGHT: usize = 2;
/// Batches grow or shrink towards this, so that little is lost to an interruption.
const BATCH_TIME: Duration = Duration::from_millis(1000);
/// A model is quicker on many texts at once.
const PADDED_BATCH_TIME: Duration = Duration::from_secs(20);
const BATCH_BYTES: usize = 1 << 20;
/// A batch is at most so many times as large as the one before.
const GROWTH: usize = 4;

/// A started tool, as far as the retry rules need one.
pub trait Running {
    fn send<'a>(&mut self, asks: impl IntoIterator<Item = &'a Ask>);
    /// The answers to the oldest batch in flight, which was made of `asks`.
    fn receive<'a>(&mut self, asks: impl IntoIterator<Item = &'a Ask>) -> Result<Vec<Answer>, Stop>;
    /// An error once its service takes no more calls. No failure counts from then on.
    fn ensure_not_shut_out(&self) -> Result<(), Stop> {
        Ok(())
    }
    /// Writes to the tool's log.
    fn note(&mut self, message: &str);
}

/// Hears of each finished document, by its place among the asks, and stores it.
pub type Keep<'a> = dyn FnMut(Vec<(usize, Answer)>) -> Result<()> + 'a;

#[derive(Debug)]
pub enum Ending {
    /// Every document has an answer, or has failed for good.
    Finished,
    Stopped(Stop),
}

/// Documents that go to the tool together, by their places among the asks.
struct Batch {
    documents: Vec<usize>,
    /// The failures that were its one document's own. Only a suspect has any.
    failures: u32,
    is_suspect: bool,
}

impl Batch {
    fn suspect(at: usize, failures: u32) -> Self {
        Self { documents: vec![at], failures, is_suspect: true }
    }
}

/// A tool that stays started from one feeding to the next, with the size of batch that has suited it.
pub struct Warm<R> {
    pub running: Option<R>,
    pub batch_size: usize,
}

impl<R> Default for Warm<R> {
    fn default() -> Self {
        Self { running: None, batch_size: 1 }
    }
}

pub struct Feeder<'a> {
    tool: &'a Tool,
    asks: &'a [Ask],
    fresh: VecDeque<usize>,
    /// Batches of one document each.
    suspects: VecDeque<Batch>,
    batch_size: usize,
    /// The failure of each document that is finished, until one has an answer.
    fruitless: Option<Vec<Failure>>,
}

impl<'a> Feeder<'a> {
    /// `has_answered` says that the tool has an answer to some other document of the same work.
    pub fn new(tool: &'a Tool, asks: &'a [Ask], mut pending: Vec<usize>, has_answered: bool) -> Self {
        if tool.kind().pads_its_batches() {
            // The longest go first, so that no batch takes longer than the one that it was sized by.
            pending.sort_by_key(|&at| std::cmp::Reverse(asks[at].text.len()));
        }
        let fruitless = (!has_answered).then(Vec::new);
        Self { tool, asks, fresh: pending.into(), suspects: VecDeque::new(), batch_size: 1, fruitless }
    }

    /// Why the tool is given up, if it is.
    fn hopeless(&self) -> Option<Stop> {
        let failures = self.fruitless.as_ref()?;
        let timeouts = failures.iter().filter(|&&kind| kind == Failure::Timeout).count();
        let last = *failures.last()?;
        let how = match last {
            Failure::Timeout => format!("gave no answer within {} s", self.tool.time_limit.as_secs_f64()),
            other => format!("failed as {}", other.name()),
        };
        let cause =
            format!("it answered none of {} documents from all over the data, and {how}", failures.len());
        (failures.len() >= FRUITLESS_DOCUMENTS || timeouts >= FRUITLESS_TIMEOUTS)
            .then(|| Stop::give_up(last, cause))
    }

    /// Data may begin with a stretch that the tool cannot do, such as one language. So the next
    /// document is the last one, then one from the middle, then one from each quarter, and so on.
    fn far_document(&mut self) -> Batch {
        let tried = self.fruitless.as_ref().map_or(1, Vec::len) as u32;
        let share_from_the_end = f64::from((tried - 1).reverse_bits()) / 2f64.powi(32);
        let place = self.fresh.len() - 1 - (share_from_the_end * self.fresh.len() as f64) as usize;
        Batch { documents: self.fresh.remove(place).into_iter().collect(), failures: 0, is_suspect: true }
    }

    fn note_finished(&mut self, failure: Option<Failure>) {
        match (&mut self.fruitless, failure) {
            (Some(failures), Some(kind)) => failures.push(kind),
            (_, None) => self.fruitless = None,
            (None, Some(_)) => {}
        }
    }

    /// Starts the tool at least once, and again whenever it stops with documents left.
    /// An error is the host's own, such as a full disk.
    pub fn run<R: Running>(self, start: impl FnMut() -> Result<R, Stop>, keep: &mut Keep) -> Result<Ending> {
        self.resume(&mut Warm::default(), start, keep)
    }

    /// The same with a tool that may be running already. It is left running, unless it has stopped.
    pub fn resume<R: Running>(
        mut self,
        warm: &mut Warm<R>,
        mut start: impl FnMut() -> Result<R, Stop>,
        keep: &mut Keep,
    ) -> Result<Ending> {
        let mut failed_starts = 0;
        self.batch_size = warm.batch_size;
        loop {
            match warm.running.take().map_or_else(&mut start, Ok) {
                Ok(mut running) => {
                    failed_starts = 0;
                    match self.drain(&mut running, keep)? {
                        Ending::Finished => warm.running = Some(running),
                        Ending::Stopped(stop) if stop.recourse == Recourse::Postpone => {
                            return Ok(Ending::Stopped(stop));
                        }
                        Ending::Stopped(stop) => running.note(&format!("restarting, because {}", stop.cause)),
                    }
                    warm.batch_size = self.batch_size;
                    if self.fresh.is_empty() && self.suspects.is_empty() {
                        return Ok(Ending::Finished);
                    }
                    if let Some(stop) = self.hopeless() {
                        return Ok(Ending::Stopped(stop));
                    }
                }
                Err(stop) => {
                    failed_starts += 1;
                    if stop.recourse != Recourse::Restart || failed_starts == SILENT_STARTS {
                        return Ok(Ending::Stopped(stop));
                    }
                }
            }
        }
    }

    /// Feeds one start of the tool, until it stops or is to get no more documents.
    fn drain(&mut self, running: &mut impl Running, keep: &mut Keep) -> Result<Ending> {
        let asks = self.asks;
        let mut in_flight = VecDeque::new();
        loop {
            while let Some(batch) = self.next_batch(&in_flight) {
                running.send(batch.documents.iter().map(|&at| &asks[at]));
                in_flight.push_back(batch);
            }
            let Some(batch) = in_flight.pop_front() else { return Ok(Ending::Finished) };
            let started = Instant::now();
            let received = running.receive(batch.documents.iter().map(|&at| &asks[at]));
            let took = started.elapsed();
            let size = batch.documents.len();
            if let Err(stop) = running.ensure_not_shut_out() {
                keep(paid_for(batch, received))?;
                for batch in in_flight {
                    let received = running.receive(batch.documents.iter().map(|&at| &asks[at]));
                    keep(paid_for(batch, received))?;
                }
                return Ok(Ending::Stopped(stop));
            }
            match received {
                Ok(answers) => keep(self.settle(batch, answers))?,

                Err(stop) => {
                    keep(self.blame(batch, &stop, in_flight))?;
                    self.resize_batches(size, took);
                    return Ok(Ending::Stopped(stop));
                }
            }
            self.resize_batches(size, took);
        }
    }

    /// What may be sent now. A suspect waits until nothing is in flight, and then nothing follows it.
    fn next_batch(&mut self, in_flight: &VecDeque<Batch>) -> Option<Batch> {
        if self.hopeless().is_some() {
            return None;
        }
        if !self.suspects.is_empty() {
            return if in_flight.is_empty() { self.suspects.pop_front() } else { None };
        }
        let is_full = in_flight.len() >= IN_FLIGHT || in_flight.iter().any(|batch| batch.is_suspect);
        if is_full || self.fresh.is_empty() {
            return None;
        }
        let has_only_failed = self.fruitless.as_ref().is_some_and(|failures| !failures.is_empty());
        if has_only_failed {
            return in_flight.is_empty().then(|| self.far_document());
        }
        let mut bytes = 0;
        let fits = |at: &&usize| {
            bytes += self.asks[**at].text.len();
            bytes <= BATCH_BYTES
        };
        let size = self.fresh.iter().take(self.batch_size).take_while(fits).count().max(1);
        Some(Batch { documents: self.fresh.drain(..size).collect(), failures: 0, is_suspect: false })
    }

    fn resize_batches(&mut self, last_size: usize, took: Duration) {
        // Where the longest go first, the next batch holds no surprise.
        let (usual_time, growth) = if self.tool.kind().pads_its_batches() {
            (PADDED_BATCH_TIME, usize::MAX)
        } else {
            (BATCH_TIME, GROWTH)
        };
        let target_time = usual_time.min(self.tool.time_limit / 4);
        let size = (target_time.div_duration_f64(took) * last_size as f64) as usize;
        // Failures come quickly, and say nothing of how long an answer takes.
        let most = if self.fruitless.is_some() { 1 } else { self.tool.batch.max(1) };
        self.batch_size = size.min(growth.saturating_mul(self.batch_size)).max(self.tool.at_once()).min(most);
    }

    /// The documents that are finished. One that failed and has a try left becomes a suspect.
    fn settle(&mut self, batch: Batch, answers: Vec<Answer>) -> Vec<(usize, Answer)> {
        let failures = batch.failures + 1;
        let mut finished = Vec::with_capacity(answers.len());
        for (at, answer) in batch.documents.into_iter().zip(answers) {
            if answer.failure.is_some() && failures < ATTEMPTS {
                self.suspects.push_back(Batch::suspect(at, failures));
            } else {
                self.note_finished(answer.failure);
                finished.push((at, answer));
            }
        }
        finished
    }

    /// After the tool stopped on `batch`. The failure counts against a document only if no other can
    /// have caused it. A timeout cannot come from a batch that waits `behind`, but a crash can.
    fn blame(&mut self, batch: Batch, stop: &Stop, behind: VecDeque<Batch>) -> Vec<(usize, Answer)> {
        let is_its_own = batch.documents.len() == 1 && (behind.is_empty() || stop.kind == Failure::Timeout);
        for at in behind.into_iter().flat_map(|batch| batch.documents).rev() {
            self.fresh.push_front(at);
        }
        if is_its_own {
            return self.settle(batch, vec![Answer::failed(stop.kind)]);
        }
        self.suspects.extend(batch.documents.into_iter().map(|at| Batch::suspect(at, 0)));
        Vec::new()
    }
}

/// What a service answered before it stopped taking calls.
fn paid_for(batch: Batch, received: Result<Vec<Answer>, Stop>) -> Vec<(usize, Answer)> {
    let answers = batch.documents.into_iter().zip(received.into_iter().flatten());
    answers.filter(|(_, answer)| answer.failure.is_none()).collect()
}
