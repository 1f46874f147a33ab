//! Hands records from a thread that may wait for input to one that takes whatever has come, in bounded memory.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use leakmeter_data::formats::verbatim::Record;

const MOST_RECORDS: usize = 512;
const MOST_BYTES: usize = 64 << 10;

#[derive(Default)]
struct State {
    records: Vec<Record>,
    bytes: usize,
    is_closed: bool,
}

#[derive(Default)]
pub struct Tray {
    state: Mutex<State>,
    changed: Condvar,
}

impl State {
    fn is_full(&self) -> bool {
        self.bytes >= MOST_BYTES || self.records.len() >= MOST_RECORDS
    }
}

impl Tray {
    fn wait_while(&self, holds: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.changed
            .wait_while(state, |state| !state.is_closed && holds(state))
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// False once it is closed.
    pub fn put(&self, record: Record) -> bool {
        let mut state = self.wait_while(State::is_full);
        state.bytes += record.bytes();
        state.records.push(record);
        if state.records.len() == 1 || state.is_full() {
            self.changed.notify_all();
        }
        !state.is_closed
    }

    /// `None` once it is closed and empty. Where no input is ever waited for, it is worth waiting `until_full`.
    pub fn take(&self, until_full: bool) -> Option<Vec<Record>> {
        let mut state =
            self.wait_while(|state| if until_full { !state.is_full() } else { state.records.is_empty() });
        state.bytes = 0;
        self.changed.notify_all();
        Some(std::mem::take(&mut state.records)).filter(|records| !records.is_empty())
    }

    pub fn close(&self) {
        self.wait_while(|_| false).is_closed = true;
        self.changed.notify_all();
    }
}
