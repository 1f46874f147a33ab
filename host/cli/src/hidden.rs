//! The commands under which leakmeter starts itself.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use leakmeter_engine::sandbox::tether;
use leakmeter_engine::sandbox::warden::{self, COULD_NOT_START, WardenExit};
use leakmeter_messages::Events;

use crate::console;
use crate::status::Status;

/// A 32-bit guest can address 4 GiB. Half of that is plenty, and shows a runaway sooner.
const MOST_GUEST_BYTES: f64 = (2u64 << 30) as f64;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(hide = true)]
    Warden,
    #[command(hide = true)]
    Tether { program: OsString, arguments: Vec<OsString> },
    #[command(hide = true)]
    ServeWasm { component: PathBuf },
    #[command(hide = true)]
    ServeOnnx { model: PathBuf, library: PathBuf },
    #[command(hide = true)]
    ServeNocode { spec: PathBuf },
    #[command(hide = true)]
    ServeNoise { mechanism: String, vectors: PathBuf },
    #[command(hide = true)]
    SlurmTask { folder: PathBuf },
}

pub fn run(command: Command, events: &Events) -> Result<Status> {
    let limit = |name: &str| {
        std::env::var(name)
            .ok()
            .and_then(|value| value.parse::<f64>().ok())
            .with_context(|| format!("{name} is not set"))
    };
    let served = match command {
        Command::Warden => return be_warden(),
        Command::Tether { program, arguments } => return tether::run(program, arguments).map(Status::OfTool),
        Command::ServeWasm { component } => {
            // The guest's limits fall inside the process's, so that the runner can answer for it and live on.
            let memory = 0.6 * limit("LEAKMETER_MEMORY_BYTES")?;
            let deadline = 0.9 * limit("LEAKMETER_TIME_LIMIT")?;
            leakmeter_wasm_runner::serve(
                &component,
                memory.min(MOST_GUEST_BYTES) as usize,
                Duration::try_from_secs_f64(deadline)?,
            )
        }
        Command::ServeOnnx { model, library } => leakmeter_onnx_runner::serve(&model, &library),
        Command::ServeNocode { spec } => leakmeter_nocode_runner::serve(&spec),
        Command::ServeNoise { mechanism, vectors } => leakmeter_noise_runner::serve(&mechanism, &vectors),
        Command::SlurmTask { folder } => leakmeter_engine::workflow::slurm::task(&folder, events),
    };
    served.map(|()| Status::Done)
}

fn be_warden() -> Result<Status> {
    Ok(Status::OfTool(match warden::run()? {
        WardenExit::Status(status) => status,
        WardenExit::CouldNotStart(error) => {
            console::note(format_args!("{error:#}"));
            COULD_NOT_START
        }
    }))
}
