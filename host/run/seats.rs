//! Shares out cores, memory and GPU memory, so that entries can run side by side.

use std::sync::{Condvar, Mutex};

use anyhow::{Context, Result};

use super::cores::Cores;
use super::gpu::{Cards, Lease};
use super::{GIGABYTE, Tool, usage};

/// Without a cap of their own, the entries that run at once share this much of the machine's memory.
const MEMORY_SHARE: f64 = 0.8;

/// What one running entry has to itself.
#[derive(Clone, Debug)]
pub struct Seat {
    pub cpus: Vec<usize>,
    pub memory: u64,
    pub lease: Option<Lease>,
}

pub struct Seats {
    free: Mutex<(Cores, Cards)>,
    freed: Condvar,
    all: (Cores, Cards),
    share: usize,
    entries: usize,
}

fn bytes(gigabytes: Option<f64>) -> Option<u64> {
    gigabytes.map(|gigabytes| (gigabytes * GIGABYTE) as u64)
}

impl Seats {
    /// For `tools`, of which at most `at_once` run together. It refuses one that no card has room for.
    pub fn new(cpus: Option<&str>, tools: &[&Tool], at_once: usize) -> Result<Self> {
        let cores = Cores::pool(cpus)?;
        let cards = if tools.iter().any(|tool| tool.cuda) { Cards::survey()? } else { Cards::default() };
        tools
            .iter()
            .filter(|tool| tool.cuda)
            .try_for_each(|tool| cards.ensure_room(&tool.name, bytes(tool.resources.gpu_mem_gb)))?;
        Ok(Self {
            free: Mutex::new((cores.clone(), cards.clone())),
            freed: Condvar::new(),
            share: cores.share(at_once),
            entries: at_once,
            all: (cores, cards),
        })
    }

    /// Waits for a seat, and frees it when `work` is done.
    pub fn with<T>(&self, tool: &Tool, work: impl FnOnce(&Seat) -> T) -> Result<T> {
        let pool = self.all.0.cpus().len();
        let wanted = tool.resources.cores.unwrap_or(self.share).min(pool);
        let mut free = self.free.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let (cores, lease) = loop {
            let mut trial = free.clone();
            let lease = tool.cuda.then(|| trial.1.take(bytes(tool.resources.gpu_mem_gb), &self.all.1));
            if let Some(cores) = trial.0.take(wanted).filter(|_| lease != Some(None)) {
                *free = trial;
                break (cores, lease.flatten());
            }
            free = self.freed.wait(free).unwrap_or_else(|poisoned| poisoned.into_inner());
        };
        drop(free);
        let even_share = || {
            Some(
                (usage::field("/proc/meminfo", "MemTotal")? as f64 * MEMORY_SHARE) as u64
                    / (pool / self.share).min(self.entries).max(1) as u64,
            )
        };
        let memory = bytes(tool.resources.memory_gb).or_else(even_share).context("cannot read /proc/meminfo");
        let result = memory
            .map(|memory| work(&Seat { cpus: cores.cpus()[..wanted].into(), memory, lease: lease.clone() }));
        let mut free = self.free.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        free.0.give_back(cores);
        lease.iter().for_each(|lease| free.1.give_back(lease));
        self.freed.notify_all();
        result
    }
}
