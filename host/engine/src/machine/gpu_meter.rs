//! Reads what a process tree uses on its card, or finds that this cannot be read.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use nvml_wrapper::enums::device::UsedGpuMemory;

use super::gpu::{Lease, nvml};

/// Less than any CUDA context takes.
const NOISE_BYTES: u64 = 64 << 20;

struct GpuSample {
    /// By process id. `None` where the driver does not say, as under WSL.
    used: BTreeMap<u32, Option<u64>>,
    free: u64,
}

fn read(card: &str) -> Result<GpuSample> {
    let card = nvml()?.device_by_uuid(card)?;
    let bytes = |memory| if let UsedGpuMemory::Used(bytes) = memory { Some(bytes) } else { None };
    let processes = card.running_compute_processes()?.into_iter();
    Ok(GpuSample {
        used: processes.map(|process| (process.pid, bytes(process.used_gpu_memory))).collect(),
        free: card.memory_info()?.free,
    })
}

pub struct Meter {
    pub lease: Lease,
    before: Option<GpuSample>,
}

impl Meter {
    /// Before the tool starts.
    pub fn new(lease: Lease) -> Self {
        Self { before: read(&lease.card).ok(), lease }
    }

    /// The bytes that these processes hold. `None` if that cannot be told: in a container, NVML gives
    /// the host's process ids, or none.
    pub fn used(&self, pids: &[u32]) -> Option<u64> {
        let now = read(&self.lease.card).ok()?;
        let own: Vec<Option<u64>> = pids.iter().filter_map(|pid| now.used.get(pid).copied()).collect();
        if !own.is_empty() {
            return own.into_iter().sum();
        }
        let before = self.before.as_ref()?;
        let is_known = |pid: &u32| Path::new(&format!("/proc/{pid}")).exists();
        let has_stranger = now.used.keys().any(|pid| !before.used.contains_key(pid) && !is_known(pid));
        let is_used_unseen = now.free + NOISE_BYTES < before.free && !now.used.keys().any(is_known);
        (!has_stranger && !is_used_unseen).then_some(0)
    }
}
