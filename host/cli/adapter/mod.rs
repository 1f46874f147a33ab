mod check;
mod list;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::cli::Status;
use crate::console::{self, quoted};
use crate::entry::Device;
use crate::entry::{self, Entry};
use crate::home::Home;
use crate::study::Study;
use crate::workflow::plan::Plan;
use crate::{files, manifest};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a working entry to start from
    New {
        /// Its name, which is also its folder
        name: PathBuf,
        #[arg(long, default_value = "python", value_parser = ["python", "node", "rust", "wasm", "onnx"])]
        kind: String,
    },
    /// Put an entry through the contract and offset checks
    Check(Chosen),
    /// Register a folder under its entry's name
    Add { folder: PathBuf },
    /// List the shipped and the registered entries
    List,
    /// Write an entry's lock file if it needs one, and install it
    Prepare(Chosen),
}

#[derive(clap::Args)]
pub struct Chosen {
    #[arg(value_name = "NAME|DIR")]
    entry: String,
    /// Use a model that you already have
    #[arg(long, value_name = "PATH")]
    model: Option<PathBuf>,
    #[arg(long, value_name = "cpu|cuda", default_value = "cpu", value_parser = manifest::word::<Device>)]
    device: Device,
    /// The time limit for one probe
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// Agree to send the fixtures to an endpoint that is not on this machine
    #[arg(long)]
    allow_remote: bool,
}

impl Chosen {
    /// A study of this entry alone, in its first task.
    fn plan(&self) -> Result<Plan> {
        let found = Entry::find(&self.entry, &Home::locate()?, &[])?;
        let task = found.manifest.tasks().first().copied().unwrap_or_default();
        let model = self.model.clone().map(|path| (found.name().to_owned(), path)).into_iter().collect();
        let mut study = Study {
            entries: vec![self.entry.clone()],
            task,
            model,
            device: self.device,
            timeout: self.timeout,
            allow_remote: self.allow_remote,
            ..Study::default()
        };
        study.anchor(&std::env::current_dir()?);
        Plan::new(study, manifest::Source::new("", ""), None)
    }
}

pub fn run(command: Command, json: bool) -> Result<Status> {
    match command {
        Command::New { name: folder, kind } => {
            entry::scaffold::write(
                &folder.file_name().unwrap_or_default().to_string_lossy(),
                &kind,
                &folder,
            )?;
            let path: PathBuf = PathBuf::from(".").join(folder).components().collect();
            let folder = quoted(path.display());
            console::print_made(
                &path,
                format_args!(
                    "Wrote {folder}\nNext: put your tool in it, then leakmeter adapter check {folder}"
                ),
                json,
            )?;
        }
        Command::Add { folder } => add(folder, json)?,
        Command::List => list::run(json)?,
        Command::Check(chosen) => return check::run(&chosen, json),
        Command::Prepare(chosen) => {
            let plan = chosen.plan()?;
            let Some(ready) = plan.ready(&[], true).0.pop() else { return Ok(Status::Failed) };
            console::print_made(
                &ready.tool.prepared.folder,
                format_args!(
                    "{} is installed\nNext: leakmeter adapter check {}",
                    chosen.entry,
                    quoted(&chosen.entry)
                ),
                json,
            )?;
        }
    }
    Ok(Status::Done)
}

fn add(folder: PathBuf, json: bool) -> Result<()> {
    let home = Home::locate()?;
    let entry = Entry::find(&std::path::absolute(folder)?.display().to_string(), &home, &[])?;
    let name = entry.name();
    ensure!(
        entry::manifest::is_valid_name(name),
        "`{name}` cannot be registered. Use letters, digits, `-`, `_` and `.` in the entry's name"
    );
    ensure!(
        !entry::shipped_names().any(|shipped| shipped == name),
        "a shipped entry is called `{name}`. Give yours another name"
    );
    let link = home.folder("entries")?.join(name);
    if let Some(old) = link.read_link().ok().filter(|old| Some(old) != entry.folder.as_ref()) {
        console::warn(format_args!("`{name}` no longer stands for {}", old.display()));
    }
    files::remove(&link)?;
    std::os::unix::fs::symlink(entry.folder.clone().unwrap_or_default(), &link)?;
    console::print_made(&link, format_args!("Registered {name}\nNext: leakmeter run --entry {name}"), json)
}
