use std::path::PathBuf;

use anyhow::{Result, ensure};
use leakmeter_files as files;
use leakmeter_messages::wording;
use leakmeter_study as study;

use crate::console;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_value = "study.toml")]
    file: PathBuf,
}

pub fn run(Args { file }: Args, json: bool) -> Result<Status> {
    let file = if file.is_dir() { file.join("study.toml") } else { file };
    ensure!(!file.exists(), "{} is already there. Name another file", file.display());
    files::write(&file, study::TEMPLATE.as_bytes())?;
    console::print_made(
        &file,
        format_args!(
            "Wrote {}\nNext: edit it, then leakmeter run {}",
            file.display(),
            wording::quoted(file.display())
        ),
        json,
    )?;
    Ok(Status::Done)
}
