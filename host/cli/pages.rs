//! `report` and `errors`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Status;
use crate::home::Home;
use crate::report::{self, model::Edition};
use crate::runs::{self, Run, SCORES, SPEED};
use crate::store::Store;
use crate::{console, files, rewrite};

#[derive(clap::Args)]
pub struct ReportArgs {
    /// A run's folder, or those of a study's two tracks and its speed run [default: the latest]
    runs: Vec<PathBuf>,
    /// [default: report.html in the first run's folder]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ErrorsArgs {
    /// A run's folder [default: the latest]
    run: Option<PathBuf>,
    /// [default: under LEAKMETER_HOME, where `cache clean` can remove it]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

fn announce(path: &Path, json: bool) -> Result<Status> {
    if json {
        console::print_json(&serde_json::json!({"format": leakmeter_protocol::FORMAT, "path": path}))
    } else {
        console::print(path.display())
    }?;
    Ok(Status::Done)
}

pub fn report(args: ReportArgs, json: bool) -> Result<Status> {
    let home = Home::locate()?;
    let (timed, mut scored): (Vec<Run>, Vec<Run>) =
        Run::open_all(&args.runs, &home)?.into_iter().partition(Run::is_speed);
    runs::ensure_one_study(&scored, &timed)?;
    let out = args.out.unwrap_or(scored[0].folder.join("report.html"));
    scored.sort_by_key(|run| run.account.track);
    let (store, mut editions) = (Store::open(&home)?, Vec::new());
    for run in scored {
        let chrf = run
            .held(&store)
            .and_then(|mut held| report::chrf(&run.account, &mut held))
            .unwrap_or_else(|error| {
                console::warn(format_args!("the report has no chrF: {error:#}"));
                Default::default()
            });
        editions.push(Edition {
            scores: files::read_json(&run.folder.join(SCORES))?,
            account: run.account,
            chrf,
        });
    }
    let speed = timed.first().map(|run| files::read_json(&run.folder.join(SPEED))).transpose()?;
    files::write(
        &out,
        report::html::report(&editions[0].account.title, &report::panes(&editions, speed.as_ref()))?
            .as_bytes(),
    )?;
    console::note("Open this file in a browser. It works offline, and holds no document's text.");
    announce(&out, json)
}

pub fn errors(args: ErrorsArgs, json: bool) -> Result<Status> {
    let home = Home::locate()?;
    let (run, store) = (Run::open(args.run.as_deref(), &home)?, Store::open(&home)?);
    ensure!(!run.is_speed(), "{} is a speed run, which has no errors to show", run.folder.display());
    let page =
        report::errors::page(&run.account, &mut run.held(&store)?, &rewrite::stored_records(&run, &store)?)?;
    let out = args.out.map_or_else(
        || {
            runs::private_folder(&home, &run.id, run.shelved.keys().map(String::as_str))
                .map(|folder| folder.join("errors.html"))
        },
        Ok,
    )?;
    ensure!(
        !std::path::absolute(&out)?.ancestors().any(|folder| folder.join(crate::bundle::MANIFEST).exists()),
        "this page holds text, and cannot go into a bundle. Choose another --out"
    );
    files::write_private(&out, page.as_bytes())?;
    console::note("Open this file in a browser. It holds the documents' text: do not share it.");
    announce(&out, json)
}
