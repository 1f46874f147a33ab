//! Shares out cores, memory and GPU memory, so that entries can run side by side.

use std::sync::{Condvar, Mutex, PoisonError};

use anyhow::{Result, ensure};
use leakmeter_study::Resources;

use super::cores::Cores;
use super::gpu::{Cards, Lease};
use super::{GIGABYTE, memory_bytes};

/// Without a cap of their own, the entries that run at once share this much of the machine's memory.
const MEMORY_SHARE: f64 = 0.8;

/// What one entry asks for.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    pub entry: &'a str,
    pub resources: Resources,
    pub cuda: bool,
}

/// What one running entry has to itself.
#[derive(Clone, Debug)]
pub struct Allocation {
    pub cpus: Vec<usize>,
    /// In bytes.
    pub memory: u64,
    pub lease: Option<Lease>,
}

#[derive(Clone)]
struct Stock {
    cores: Cores,
    cards: Cards,
}

pub struct ResourcePool {
    all: Stock,
    free: Mutex<Stock>,
    freed: Condvar,
    /// For an entry that names no number of its own.
    even_cpus: usize,
    even_memory: u64,
    memory: u64,
}

fn bytes(gigabytes: Option<f64>) -> Option<u64> {
    gigabytes.map(|gigabytes| (gigabytes * GIGABYTE) as u64)
}

impl ResourcePool {
    /// For these entries, of which at most `at_once` run together. It refuses one that no card has room for.
    pub fn new(cpus: Option<&str>, demands: &[Demand], at_once: usize) -> Result<Self> {
        let cores = Cores::pool(cpus)?;
        let on_gpu: Vec<&Demand> = demands.iter().filter(|demand| demand.cuda).collect();
        let cards = if on_gpu.is_empty() { Cards::default() } else { Cards::survey()? };
        if !on_gpu.is_empty() {
            super::gpu::make_devices()?;
        }
        for demand in on_gpu {
            cards.ensure_room(demand.entry, bytes(demand.resources.gpu_mem_gb))?;
        }
        let even_cpus = cores.share(at_once);
        let side_by_side = (cores.cpus().len() / even_cpus).min(at_once).max(1);
        let memory = (memory_bytes()? as f64 * MEMORY_SHARE) as u64;
        let even_memory = memory / side_by_side as u64;
        let all = Stock { cores, cards };
        Ok(Self { free: Mutex::new(all.clone()), all, freed: Condvar::new(), even_cpus, even_memory, memory })
    }

    /// Waits until the demand can be met, and frees what it took when `work` is done.
    pub fn with<T>(&self, demand: Demand, work: impl FnOnce(&Allocation) -> T) -> T {
        let cpus = demand.resources.cores.unwrap_or(self.even_cpus).min(self.all.cores.cpus().len());
        let (cores, lease) = self.take(demand, cpus);
        let memory = bytes(demand.resources.memory_gb).unwrap_or(self.even_memory);
        let allocation = Allocation { cpus: cores.cpus()[..cpus].into(), memory, lease };
        let result = work(&allocation);

        let mut free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        free.cores.give_back(cores);
        if let Some(lease) = &allocation.lease {
            free.cards.give_back(lease);
        }
        self.freed.notify_all();
        result
    }

    /// All that the entries may use together.
    pub fn memory(&self) -> u64 {
        self.memory
    }

    /// For an entry that stays, beside all the others: an allocation for each copy that the cores allow. Entries share
    /// the cores then, since one of them usually does most of the work. Each starts at the core of its `turn`.
    pub fn for_good(&self, demand: Demand, most_copies: usize, turn: usize) -> Result<Vec<Allocation>> {
        let mut free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        let lease = demand
            .cuda
            .then(|| free.cards.take(bytes(demand.resources.gpu_mem_gb), &self.all.cards))
            .flatten();
        ensure!(
            lease.is_some() || !demand.cuda,
            "no card has room for {} beside the other members. Give each a cap with --gpu-mem-gb",
            demand.entry
        );
        let cpus = self.all.cores.cpus();
        let each = demand.resources.cores.unwrap_or(cpus.len() / most_copies).clamp(1, cpus.len());
        let memory = bytes(demand.resources.memory_gb).unwrap_or(self.even_memory);
        let allocation = |own: &[usize]| Allocation { cpus: own.into(), memory, lease: lease.clone() };
        let mut all = Vec::from_iter(cpus.chunks_exact(each).map(allocation));
        let first = turn % all.len();
        all.rotate_left(first);
        all.truncate(most_copies);
        Ok(all)
    }

    /// Takes the cores and the room on a card together, or waits and takes neither.
    fn take(&self, demand: Demand, cpus: usize) -> (Cores, Option<Lease>) {
        let gpu_cap = bytes(demand.resources.gpu_mem_gb);
        let mut free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let mut left = free.clone();
            let lease = if demand.cuda { left.cards.take(gpu_cap, &self.all.cards) } else { None };
            let has_its_card = lease.is_some() || !demand.cuda;
            if let Some(cores) = left.cores.take(cpus).filter(|_| has_its_card) {
                *free = left;
                return (cores, lease);
            }
            free = self.freed.wait(free).unwrap_or_else(PoisonError::into_inner);
        }
    }
}
