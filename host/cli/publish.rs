use std::path::PathBuf;

use anyhow::Result;

use super::Status;
use crate::console;
use crate::home::Home;
use crate::runs::Run;

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, or those of a study's two tracks and its speed run [default: the latest]
    runs: Vec<PathBuf>,
    /// The bundle's folder. An earlier bundle there is replaced
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Why a changed entry looked at its test documents again
    #[arg(long)]
    reason: Option<String>,
}

pub fn run(Args { runs, out, reason }: Args, json: bool) -> Result<Status> {
    let home = Home::locate()?;
    crate::bundle::publish::publish(Run::open_all(&runs, &home)?, reason.as_deref(), &out, &home)?;
    console::print_made(
        &out,
        format_args!(
            "Published {0}. Start with {0}/COMPARISON.md or {0}/report.html\nNext: leakmeter verify {1}",
            out.display(),
            console::quoted(out.display())
        ),
        json,
    )?;
    Ok(Status::Done)
}
