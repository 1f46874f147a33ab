use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use leakmeter_engine::workflow::archive::HomeArchive;
use leakmeter_engine::workflow::looks::note_opened_misses;
use leakmeter_files as files;
use leakmeter_files::Home;
use leakmeter_messages::Events;
use leakmeter_protocol::explanation::Explanation;
use leakmeter_report::errors::{Explanations, PAGE};
use leakmeter_report::{self as report, terminal};
use leakmeter_runs as runs;
use leakmeter_runs::attack::AttackRun;
use leakmeter_runs::{AnsweredRun, Run};

use crate::console;
use crate::status::Status;

/// In each table of the terminal. The page has more.
const ROWS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, or an attack's [default: the latest or, after `recommend`, its run on dev]
    run: Option<PathBuf>,
    /// [default: under LEAKMETER_HOME, where `cache clean` can remove it]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(args: Args, json: bool, events: &Events) -> Result<Status> {
    let home = Home::locate()?;
    let (page, own_place, answered) =
        match args.run.as_deref().map(|given| AttackRun::open(given, &home)).transpose()?.flatten() {
            Some(attack) => of_attack(&attack, &home)?,
            None => of_run(find(args.run.as_deref(), &home)?, &home, events)?,
        };
    let out = args.out.unwrap_or(own_place);
    ensure!(
        !leakmeter_files::outputs::is_in_a_bundle(&out)?,
        "this page holds text, and cannot go into a bundle. Choose another --out"
    );
    files::outputs::ensure_free_for_page(&out)?;
    files::write_private(&out, page.as_bytes())?;
    files::written::remember_page(&out);
    let mut why = Explanations::new();
    if let Some((answered, explanations)) = answered {
        let in_short = |all: BTreeMap<String, Explanation>| {
            all.into_iter().map(|(name, own)| (name, own.without_personal_text())).collect()
        };
        why = explanations.into_iter().map(|(dataset, all)| (dataset, in_short(all))).collect();
        // Standard output is the page's path alone.
        if !why.is_empty() && !json {
            console::note(terminal::render(report::errors::why_blocks(&why, ROWS)) + "\n");
        }
        note_opening(&home, &answered)?;
    }
    console::note("Open this file in a browser. It holds the documents' text: do not share it.");
    if json {
        console::print_fields(serde_json::json!({"path": out, "why": why}))?;
    } else {
        console::print(out.display())?;
    }
    Ok(Status::Done)
}

/// For any command that shows the misses of a run in their text.
pub fn note_opening(home: &Home, AnsweredRun { run, contents, .. }: &AnsweredRun) -> Result<()> {
    if note_opened_misses(home, &run.account, contents)? {
        console::note(
            "These are misses on test documents, so a choice that you change from now on is at best undecided on them. \
             To improve one, use a run with --part dev.",
        );
    }
    Ok(())
}

/// Opening a recommendation's test misses cannot be undone, so it takes naming that run.
fn find(given: Option<&Path>, home: &Home) -> Result<Run> {
    let run = Run::open(given, home)?;
    let Some(on_dev) = run.on_dev.as_ref().filter(|_| given.is_none()) else { return Ok(run) };
    console::note("The latest run is a recommendation, so this shows its dev part.");
    Run::open(Some(Path::new(on_dev)), home)
}

/// The page, its place under the home, and what it was made of if that is a run.
type Page = (String, PathBuf, Option<(AnsweredRun, Explanations)>);

fn of_run(run: Run, home: &Home, events: &Events) -> Result<Page> {
    ensure!(!run.is_speed(), "{} is a speed run, which has no errors to show", run.folder.display());
    let answered = AnsweredRun::open(run, &HomeArchive, events)?;
    let AnsweredRun { run, contents, .. } = &answered;
    let explanations = report::errors::explanations(&run.account, contents)?;
    let page = report::errors::page(&run.account, contents, &explanations)?;
    let place = runs::private::folder(home, &run.id, run.stored.keys())?.join(PAGE);
    Ok((page, place, Some((answered, explanations))))
}

/// The attack wrote its page, since nothing keeps the background that it would take to write it again.
fn of_attack(attack: &AttackRun, home: &Home) -> Result<Page> {
    let place = runs::private::place(home, &attack.id).join(PAGE);
    ensure!(
        place.exists(),
        "this attack's page was cleaned away, or is under another LEAKMETER_HOME. Attack again"
    );
    Ok((files::read_text(&place)?, place, None))
}
