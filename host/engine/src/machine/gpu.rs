//! Choosing a card with room, and reading what a process tree uses on it, through NVML.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use nvml_wrapper::Nvml;
use nvml_wrapper::enums::device::UsedGpuMemory;

use super::GIGABYTE;

fn nvml() -> Result<&'static Nvml> {
    static LIBRARY: OnceLock<Result<Nvml, String>> = OnceLock::new();
    let library = LIBRARY.get_or_init(|| {
        Nvml::builder().lib_path("libnvidia-ml.so.1".as_ref()).init().map_err(|error| error.to_string())
    });
    library.as_ref().map_err(|cause| {
        anyhow!(
            "a GPU was asked for, but NVIDIA's driver cannot be used here ({cause}). Install it, or use \
         --device cpu"
        )
    })
}

/// A card, and the bytes of it that one entry may use.
#[derive(Clone, Debug, PartialEq)]
pub struct Lease {
    pub card: String,
    pub bytes: u64,
}

/// The free bytes of each card, by UUID, less what this run has promised to its entries.
#[derive(Clone, Debug, Default)]
pub struct Cards(pub BTreeMap<String, u64>);

impl Cards {
    /// Those that the user's or the scheduler's `CUDA_VISIBLE_DEVICES` leaves to this process.
    pub fn survey() -> Result<Self> {
        let nvml = nvml()?;
        let visible = std::env::var("CUDA_VISIBLE_DEVICES").ok();
        let mut cards = BTreeMap::new();
        for index in 0..nvml.device_count()? {
            let device = nvml.device_by_index(index)?;
            let uuid = device.uuid()?;
            let is_this = |name: &str| {
                name == index.to_string() || (name.starts_with("GPU-") && uuid.starts_with(name))
            };
            if visible.as_ref().is_none_or(|visible| visible.split(',').map(str::trim).any(is_this)) {
                cards.insert(uuid, device.memory_info()?.free);
            }
        }
        ensure!(
            !cards.is_empty(),
            "a GPU was asked for, but no card is visible. Check CUDA_VISIBLE_DEVICES, or use --device cpu"
        );
        Ok(Self(cards))
    }

    pub fn ensure_room(&self, entry: &str, cap: Option<u64>) -> Result<()> {
        let gigabytes = |bytes: u64| bytes as f64 / GIGABYTE;
        let most = self.0.values().copied().max().context("there is no card")?;
        let cap = cap.unwrap_or(1);
        ensure!(
            cap <= most,
            "no GPU has room for {entry}: it needs {:.1} GB, and the freest card has {:.1} GB. Lower \
             --gpu-mem-gb, or wait",
            gigabytes(cap),
            gigabytes(most)
        );
        Ok(())
    }

    /// Room on the freest card. An entry without a cap waits for a card of its own and takes it whole.
    pub fn take(&mut self, cap: Option<u64>, at_first: &Self) -> Option<Lease> {
        let fits = |(card, free): &(&String, &mut u64)| {
            cap.map_or(at_first.0.get(*card) == Some(free) && **free > 0, |cap| cap <= **free)
        };
        let (card, free) = self.0.iter_mut().filter(fits).max_by_key(|(_, free)| **free)?;
        let bytes = cap.unwrap_or(*free);
        *free -= bytes;
        Some(Lease { card: card.clone(), bytes })
    }

    pub fn give_back(&mut self, lease: &Lease) {
        *self.0.entry(lease.card.clone()).or_default() += lease.bytes;
    }
}

/// The bytes that these processes hold on the card.
pub fn used(card: &str, pids: &[u32]) -> Result<u64> {
    let processes = nvml()?.device_by_uuid(card)?.running_compute_processes()?;
    let bytes = |memory| if let UsedGpuMemory::Used(bytes) = memory { bytes } else { 0 };
    Ok(processes
        .into_iter()
        .filter(|process| pids.contains(&process.pid))
        .map(|process| bytes(process.used_gpu_memory))
        .sum())
}
