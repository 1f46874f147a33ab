use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use leakmeter_engine::workflow::archive::HomeArchive;
use leakmeter_export::{Detail, Export, TableFormat};
use leakmeter_files::Home;
use leakmeter_files::toml_file::word;
use leakmeter_messages::{Events, wording};
use leakmeter_runs::{AlignedAnswers, AnsweredRun, Run};

use crate::console;
use crate::status::Status;

pub const FORMATS: &str = "csv|jsonl|parquet";

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder [default: the latest]
    run: Option<PathBuf>,
    /// The folder for the tables
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[arg(long, value_name = FORMATS, default_value = "csv", value_parser = word::<TableFormat>)]
    format: TableFormat,
    /// Add the text of each document and span
    #[arg(long)]
    text: bool,
}

/// Refuses, before any work, a place where the tables cannot go.
pub fn prepare(folder: &Path, format: TableFormat, with_text: bool) -> Result<Export<'_>> {
    leakmeter_files::outputs::ensure_outside_bundles(folder)?;
    let export = Export { folder, format, with_text, model_labelled: BTreeSet::new() };
    export.ensure_free().map(|()| export)
}

pub fn run(args: Args, json: bool, events: &Events) -> Result<Status> {
    let home = Home::locate()?;
    let run = Run::open(args.run.as_deref(), &home)?;
    ensure!(!run.is_speed(), "{} is a speed run, which has no scores to export", run.folder.display());
    let mut export = prepare(&args.out, args.format, args.text)?;
    let by_a_model = run.account.datasets.iter().filter(|(_, facts)| facts.labelling.is_by_a_model());
    export.model_labelled.extend(by_a_model.map(|(name, _)| name.clone()));

    let contents = AnsweredRun::open(run.clone(), &HomeArchive, events);
    let written = match &contents {
        Ok(answered) => write_all(&export, answered)?,
        Err(error) => {
            console::error(format_args!("only the scores are exported: {error:#}"));
            export.write(&run.scores()?, &run.account.costs, None)?
        }
    };
    if let Some(answered) = contents.as_ref().ok().filter(|_| args.text) {
        crate::errors::note_opening(&home, answered)?;
        console::note("The tables hold the documents' text: do not share them.");
    }
    if json {
        console::print_fields(serde_json::json!({"path": args.out, "files": written}))?;
    } else {
        console::print(format_args!("Wrote {}", wording::and(written.iter().map(|path| path.display()))))?;
    }
    Ok(Status::of(contents.is_ok()))
}

fn write_all(export: &Export, answered: &AnsweredRun) -> Result<Vec<PathBuf>> {
    let AnsweredRun { run, contents, .. } = answered;
    let account = &run.account;
    let counted = answered.tallies()?;
    let aligned = contents.datasets.iter().map(|stored| AlignedAnswers::of_run(account, stored));
    let aligned = aligned.collect::<Result<Vec<_>>>()?;

    let mut details = Vec::new();
    for (stored, aligned) in contents.datasets.iter().zip(&aligned) {
        let name = &stored.dataset;
        details.push(Detail {
            name,
            documents: &stored.documents,
            answers: &stored.answers,
            tally: counted.tallies.iter().find(|tally| tally.name == *name),
            detection: aligned.detection(),
            has_gold: account.dataset(name)?.labelled,
            rewrites: contents.rewrites.get(name),
        });
    }
    export.write(&answered.scores(&counted)?, &account.costs, Some(&details))
}
