mod args;
mod check;
mod list;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use leakmeter_engine::entry::{
    Entry, {self},
};
use leakmeter_files as files;
use leakmeter_files::Home;
use leakmeter_messages::Events;
use leakmeter_messages::wording::quoted;

use crate::console;
use crate::status::Status;
pub use args::EntryArgs;

const KINDS: [&str; 10] =
    ["patterns", "filter", "http", "llm", "transformers", "onnx", "python", "node", "rust", "wasm"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a working entry to start from
    New {
        /// Its name, which is also its folder
        name: PathBuf,
        #[arg(long, default_value = "python", value_parser = KINDS)]
        kind: String,
    },
    /// Put an entry through the contract and offset checks
    Check(EntryArgs),
    /// Register a folder under its entry's name
    Add { folder: PathBuf },
    /// List the shipped and the registered entries
    List,
    /// Write an entry's lock file if it needs one, and install it
    Prepare(EntryArgs),
}

pub fn run(command: Command, json: bool, events: &Events) -> Result<Status> {
    match command {
        Command::New { name: folder, kind } => {
            entry::scaffold::write(&files::last_name(&folder), &kind, &folder)?;
            let path: PathBuf = PathBuf::from(".").join(folder).components().collect();
            let folder = quoted(path.display());
            let step = match kind.as_str() {
                "http" => "describe your service in its entry.toml, or start its example_service.py",
                "llm" => "name your server in its entry.toml",
                _ => "put your tool in it",
            };
            console::print_made(
                &path,
                format_args!("Wrote {folder}\nNext: {step}, then leakmeter adapter check {folder}"),
                json,
            )?;
        }
        Command::Add { folder } => add(folder, json)?,
        Command::List => list::run(json)?,
        Command::Check(chosen) => return check::run(&chosen, json, events),
        Command::Prepare(chosen) => {
            let plan = chosen.plan(events)?;
            let Some(folder) = plan.install_alone() else { return Ok(Status::Failed) };
            console::print_made(
                &folder,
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
        !files::embedded::entry_names().any(|shipped| shipped == name),
        "a shipped entry is called `{name}`. Give yours another name"
    );
    let link = home.folder("entries")?.join(name);
    if let Some(old) = link.read_link().ok().filter(|old| Some(old) != entry.folder.as_ref()) {
        console::warn(format_args!("`{name}` no longer stands for {}", old.display()));
    }
    files::remove(&link)?;
    std::os::unix::fs::symlink(entry.folder.as_ref().context("the entry has no folder")?, &link)?;
    console::print_made(&link, format_args!("Registered {name}\nNext: leakmeter run --entry {name}"), json)
}
