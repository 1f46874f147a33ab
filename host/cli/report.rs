use std::path::PathBuf;

use anyhow::Result;

use super::Status;
use crate::home::Home;
use crate::report::{self, model::Edition};
use crate::runs::{self, Run, SCORES, SPEED};
use crate::store::Store;
use crate::{console, files};

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder, or those of a study's two tracks and its speed run [default: the latest]
    runs: Vec<PathBuf>,
    /// [default: report.html in the first run's folder]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(args: Args, json: bool) -> Result<Status> {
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
    console::print_made(&out, out.display(), json).map(|()| Status::Done)
}
