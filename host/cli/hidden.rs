//! The commands under which leakmeter starts itself.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

/// A 32-bit guest can address 4 GiB. Half of that is plenty, and shows a runaway sooner.
const MOST_GUEST_BYTES: f64 = (2u64 << 30) as f64;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(hide = true)]
    Warden,
    #[command(hide = true)]
    ServeWasm { component: PathBuf },
    #[command(hide = true)]
    ServeOnnx { model: PathBuf, library: PathBuf },
    #[command(hide = true)]
    ServeNoise { mechanism: String, vectors: PathBuf },
    #[command(hide = true)]
    SlurmTask { folder: PathBuf },
}

pub fn run(command: Command) -> Result<()> {
    let limit = |name: &str| {
        std::env::var(name)
            .ok()
            .and_then(|value| value.parse::<f64>().ok())
            .with_context(|| format!("{name} is not set"))
    };
    match command {
        Command::Warden => crate::run::confine::warden::run(),
        Command::ServeWasm { component } => {
            // The guest's limits fall inside the process's, so that the runner can answer for it and live on.
            let (memory, deadline) =
                (0.6 * limit("LEAKMETER_MEMORY_BYTES")?, 0.9 * limit("LEAKMETER_TIME_LIMIT")?);
            leakmeter_wasm_runner::serve(
                &component,
                memory.min(MOST_GUEST_BYTES) as usize,
                Duration::try_from_secs_f64(deadline)?,
            )
        }
        Command::ServeOnnx { model, library } => leakmeter_onnx_runner::serve(&model, &library),
        Command::ServeNoise { mechanism, vectors } => leakmeter_noise_runner::serve(&mechanism, &vectors),
        Command::SlurmTask { folder } => crate::workflow::slurm::task(&folder),
    }
}
