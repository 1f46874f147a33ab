//! Keeps one tool running for as long as texts may come. Its copies share one queue, and start as they are needed.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use leakmeter_protocol::document::Answer;
use leakmeter_protocol::failures::Failure;

use crate::adapter::{Ask, Ending, Feeder, Session, Starter, Stop, Tool, Warm};
use crate::machine::Allocation;

/// A tool's own words may quote a text.
const NO_LOG: &str = "/dev/null";
/// How often an idle copy is looked at.
const TICK: Duration = Duration::from_millis(100);
/// After a tool has failed to start.
const REST: Duration = Duration::from_secs(1);
/// With so much waiting, a second copy starts before the first has shown how much memory it takes.
const BACKLOG_BYTES: usize = 16 << 10;
const ASSUMED_MEMORY: u64 = 2 << 30;
/// A copy takes up to so many batches from the queue at once.
const BATCHES: usize = 4;

/// An answer, or a failure on that text alone. An error says that the tool does not run.
pub type Reply = Result<Answer, Stop>;

struct Waiting {
    ask: Ask,
    place: usize,
    since: Instant,
    reply: mpsc::Sender<(usize, Reply)>,
}

impl Waiting {
    /// Whoever asked may have gone.
    fn answer(&self, reply: Reply) {
        drop(self.reply.send((self.place, reply)));
    }
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Waiting>,
    /// The copies that have begun to start, and those of them that can answer.
    called: usize,
    ready: usize,
    /// The most that a copy has taken.
    memory: Option<u64>,
    /// Why no copy runs.
    down: Option<Stop>,
    is_closed: bool,
}

struct Shared {
    tool: Tool,
    /// For all its copies.
    memory_share: u64,
    state: Mutex<State>,
    changed: Condvar,
}

pub struct Crew {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

/// Replies that are yet to come.
pub struct Promised(mpsc::Receiver<(usize, Reply)>, usize);

impl Promised {
    /// In the order of the asks.
    pub fn wait(self) -> Vec<Reply> {
        let mut replies = vec![Ok(Answer::failed(Failure::Aborted)); self.1];
        self.0.iter().take(self.1).for_each(|(place, reply)| replies[place] = reply);
        replies
    }
}

impl Crew {
    /// There is an allocation for each copy that it may have.
    pub fn start(tool: Tool, allocations: Vec<Allocation>, memory_share: u64) -> Self {
        let state = Mutex::new(State { called: 1, ..State::default() });
        let shared = Arc::new(Shared { tool, memory_share, state, changed: Condvar::new() });
        let spawn = |(copy, allocation)| {
            let shared = shared.clone();
            std::thread::spawn(move || shared.run_copy(copy, &allocation))
        };
        Self { threads: allocations.into_iter().enumerate().map(spawn).collect(), shared }
    }

    pub fn copies(&self) -> usize {
        self.threads.len()
    }

    pub fn ask(&self, asks: &[Ask]) -> Promised {
        let (reply, replies) = mpsc::channel();
        let since = Instant::now();
        let waiting = asks.iter().enumerate().map(|(place, ask)| Waiting {
            ask: ask.clone(),
            place,
            since,
            reply: reply.clone(),
        });
        let mut state = self.shared.state();
        match &state.down {
            Some(stop) => waiting.for_each(|own| own.answer(Err(stop.clone()))),
            None => state.waiting.extend(waiting),
        }
        drop(state);
        self.shared.changed.notify_all();
        Promised(replies, asks.len())
    }

    pub fn down(&self) -> Option<Stop> {
        self.shared.state().down.clone()
    }

    pub fn await_start(&self) -> Result<(), Stop> {
        let is_starting = |state: &State| state.ready == 0 && state.down.is_none();
        self.shared.wait_while(Duration::MAX, is_starting).down.clone().map_or(Ok(()), Err)
    }

    /// What still waits gets no answer.
    pub fn close(&self) {
        let mut state = self.shared.state();
        state.is_closed = true;
        state.waiting.clear();
        self.shared.changed.notify_all();
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.close();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_while(&self, at_most: Duration, holds: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let waited =
            self.changed.wait_timeout_while(self.state(), at_most, |state| !state.is_closed && holds(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// Until a further copy would help and has room. False if the work ends first.
    fn await_call(&self, copy: usize) -> bool {
        loop {
            std::thread::sleep(TICK / 4);
            let mut state = self.state();
            let has_room = |each: u64| each * (copy as u64 + 1) <= self.memory_share;
            let is_wanted = match state.memory {
                Some(peak) => {
                    has_room(peak + peak / 2)
                        && state.waiting.front().is_some_and(|own| own.since.elapsed() > TICK)
                }
                None => {
                    let bytes: usize = state.waiting.iter().map(|own| own.ask.text.len()).sum();
                    copy == 1 && has_room(ASSUMED_MEMORY) && bytes >= BACKLOG_BYTES
                }
            };
            if state.is_closed || (is_wanted && state.called == copy) {
                state.called += 1;
                return !state.is_closed;
            }
        }
    }

    fn run_copy(&self, copy: usize, allocation: &Allocation) {
        if copy > 0 && !self.await_call(copy) {
            return;
        }
        let mut starter = Starter::new(&self.tool, allocation, Path::new(NO_LOG));
        starter.is_billed = false;
        let mut warm = Warm::default();
        while !self.state().is_closed {
            let stop = self.feed(&mut starter, &mut warm, &[]).or_else(|| {
                self.change(|state| (state.ready, state.down) = (state.ready + 1, None));
                let stop = self.work(&mut starter, &mut warm);
                self.change(|state| state.ready -= 1);
                stop
            });
            if let Some(stop) = stop {
                self.change(|state| {
                    if state.ready == 0 {
                        state.waiting.drain(..).for_each(|own| own.answer(Err(stop.clone())));
                        state.down = Some(stop);
                    }
                });
                drop(self.wait_while(REST, |_| true));
            }
        }
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.changed.notify_all();
    }

    /// Until the work ends, or the copy does.
    fn work(&self, starter: &mut Starter, warm: &mut Warm<Session>) -> Option<Stop> {
        let mut measured: Option<Instant> = None;
        loop {
            let process = &mut warm.running.as_mut()?.process;
            if measured.is_none_or(|last| last.elapsed() > TICK) {
                let used = process.as_ref().map(|own| own.usage_so_far().memory);
                let mut state = self.state();
                (state.memory, measured) = (state.memory.max(used), Some(Instant::now()));
            }
            let mut state = self.wait_while(TICK, |state| state.waiting.is_empty());
            if state.is_closed || process.as_mut().is_some_and(|own| own.ended().is_some()) {
                drop(state);
                warm.running = None;
                return None;
            }
            // Near the end, the copies should finish together.
            let fair = state.waiting.len().div_ceil(if state.called > 1 { 2 * state.called } else { 1 });
            let most = BATCHES * warm.batch_size.max(self.tool.at_once());
            let count = fair.max(self.tool.at_once()).min(most).min(state.waiting.len());
            let taken = Vec::from_iter(state.waiting.drain(..count));
            drop(state);
            if let Some(stop) = self.feed(starter, warm, &taken) {
                return Some(stop);
            }
        }
    }

    /// Answers all of these, and starts the copy as often as that takes. Returns why it could not.
    fn feed(&self, starter: &mut Starter, warm: &mut Warm<Session>, taken: &[Waiting]) -> Option<Stop> {
        let asks = Vec::from_iter(taken.iter().map(|own| own.ask.clone()));
        let mut left = Vec::from_iter(taken.iter().map(Some));
        let mut keep = |answers: Vec<(usize, Answer)>| {
            for (at, answer) in answers {
                left[at].take().into_iter().for_each(|own| own.answer(Ok(answer.clone())));
            }
            anyhow::ensure!(!self.state().is_closed, "the work has ended");
            Ok(())
        };
        let feeder = Feeder::new(&self.tool, &asks, (0..asks.len()).collect(), true);
        let Ok(Ending::Stopped(stop)) = feeder.resume(warm, || starter.start(), &mut keep) else {
            return None;
        };
        left.into_iter().flatten().for_each(|own| own.answer(Err(stop.clone())));
        Some(stop)
    }
}
