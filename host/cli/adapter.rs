use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::Status;
use crate::console::{self, list, quoted};
use crate::entry::Device;
use crate::entry::{self, Entry};
use crate::home::Home;
use crate::report::model::{Cell, table};
use crate::report::terminal;
use crate::run::Seats;
use crate::runs;
use crate::store::Store;
use crate::study::Study;
use crate::workflow::check::{self, Status as Finding};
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
            let folder = quoted(
                if folder.is_absolute() {
                    folder
                } else {
                    PathBuf::from(".").join(folder).components().collect()
                }
                .display(),
            );
            console::print(format_args!(
                "Wrote {folder}\nNext: put your tool in it, then leakmeter adapter check {folder}"
            ))?;
        }
        Command::Add { folder } => add(folder)?,
        Command::List => list_all(json)?,
        Command::Check(chosen) => return examine(&chosen, json),
        Command::Prepare(chosen) => {
            let plan = chosen.plan()?;
            if !plan.ready(&[], true).1.is_empty() {
                return Ok(Status::Failed);
            }
            console::print(format_args!(
                "{} is installed\nNext: leakmeter adapter check {}",
                chosen.entry,
                quoted(&chosen.entry)
            ))?;
        }
    }
    Ok(Status::Done)
}

fn add(folder: PathBuf) -> Result<()> {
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
    std::os::unix::fs::symlink(entry.folder.clone().unwrap_or_default(), link)?;
    console::print(format_args!("Registered {name}\nNext: leakmeter run --entry {name}"))
}

fn list_all(json: bool) -> Result<()> {
    let home = Home::locate()?;
    let mut names: Vec<String> =
        entry::shipped_names().map(Into::into).chain(entry::registered(&home).into_keys()).collect();
    names.sort();
    let entries: Vec<Entry> = names
        .iter()
        .filter_map(|name| {
            Entry::find(name, &home, &[]).map_err(|error| console::warn(format_args!("{error:#}"))).ok()
        })
        .collect();
    if json {
        let described = |Entry { manifest, folder, .. }: &Entry| {
            json!({
                "name": manifest.name, "kind": manifest.run.kind().name(), "tasks": manifest.tasks(), "languages": manifest.claimed_languages(), "default": manifest.default,
                "licence": manifest.licence, "non_commercial": manifest.non_commercial, "description": manifest.description, "untested": manifest.untested, "folder": folder,
            })
        };
        return console::print_json(
            &json!({"format": leakmeter_protocol::FORMAT, "entries": Vec::from_iter(entries.iter().map(described))}),
        );
    }
    let row = |Entry { manifest, folder, .. }: &Entry| {
        let languages = manifest.claimed_languages();
        let languages = if languages.len() > 3 {
            format!("{} languages", languages.len())
        } else {
            list(languages).replace('*', "all")
        };
        let notes = [
            manifest.default.then(|| "default".into()),
            manifest.non_commercial.then(|| "non-commercial".into()),
            manifest.untested.as_ref().map(|_| "untested: see below".into()),
            folder.as_ref().map(|folder| folder.display().to_string()),
        ];
        [
            manifest.name.clone(),
            manifest.run.kind().name().into(),
            list(manifest.tasks().iter().map(|task| task.name())),
            languages,
            manifest.licence.clone().unwrap_or_default(),
            list(notes.into_iter().flatten()),
        ]
        .map(Cell::from)
        .into()
    };
    let untested = entries
        .iter()
        .filter_map(|entry| Some(format!("{}: {}", entry.name(), entry.manifest.untested.as_ref()?)))
        .collect();
    terminal::print([
        table("", ["entry", "kind", "tasks", "claims", "licence", "notes"], entries.iter().map(row)),
        crate::report::model::Block::List(untested),
    ])
}

fn examine(chosen: &Chosen, json: bool) -> Result<Status> {
    let plan = chosen.plan()?;
    plan.ensure_gpu()?;
    let Some(ready) = plan.ready(&[], true).0.pop() else { return Ok(Status::Failed) };
    let (tool, store) = (&ready.tool, Store::open(&plan.home)?);
    let runner = crate::workflow::executor::runner(
        &plan,
        &store,
        runs::private_folder(&plan.home, &runs::new_id(), [])?,
    );
    runner.admit(&[tool])?;
    let (log, labels) = (runner.log(tool), plan.label_map(ready.entry));
    let findings = Seats::new(None, &[tool], 1)?
        .with(tool, |seat| check::check(tool, seat, &log, |label| labels.get(label).is_some()))?;
    let warnings: Vec<String> = findings
        .iter()
        .filter(|finding| finding.status == Finding::Warning)
        .map(|finding| format!("{}: {}", finding.check, finding.detail))
        .collect();
    let (shelf, key) = crate::workflow::compare::check_key(tool);
    store.put(&[(shelf, key, &warnings)])?;

    let passed = findings.iter().all(|finding| finding.status != Finding::Failed);
    if json {
        console::print_json(
            &json!({"format": leakmeter_protocol::FORMAT, "entry": tool.name, "passed": passed, "checks": findings, "log": log}),
        )?;
    } else {
        let row = |finding: &check::Finding| {
            [finding.check, ["ok", "warning", "FAILED"][finding.status as usize], &finding.detail]
                .map(Cell::from)
                .into()
        };
        terminal::print([table("", ["check", "result", ""], findings.iter().map(row))])?;
    }
    match passed {
        true => console::note(format_args!(
            "\n{} passed, with {} warnings. Its log is {}\nNext: leakmeter run --entry {} --part dev",
            tool.name,
            warnings.len(),
            log.display(),
            quoted(&chosen.entry)
        )),
        false => console::error(format_args!("{} failed the check. Its log is {}", tool.name, log.display())),
    }
    Ok(Status::of(passed))
}
