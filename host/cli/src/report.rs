use std::path::PathBuf;

use anyhow::Result;
use leakmeter_engine::store::Store;
use leakmeter_files::{self as files, Home};
use leakmeter_report::{html, panes};
use leakmeter_runs::{ChrfScores, ScoredRun, StudyRuns};

use crate::{Status, console, protocol};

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
    let runs = StudyRuns::open(&args.runs, &home)?;
    runs.ensure_one_study()?;
    let out = args.out.unwrap_or(runs.scored[0].folder.join("report.html"));
    protocol::advise(runs.scored[0].account.protocol);
    let store = Store::open(&home)?;
    let mut tracks = Vec::new();
    for run in &runs.scored {
        let chrf = store.contents(run).and_then(|contents| contents.chrf(&run.account));
        let chrf = chrf.unwrap_or_else(|error| {
            console::warn(format_args!("the report has no chrF: {error:#}"));
            ChrfScores::new()
        });
        tracks.push(ScoredRun { account: run.account.clone(), scores: run.scores()?, chrf });
    }
    tracks.sort_by_key(|run| run.account.track);
    let page = html::report(&tracks[0].account.title, &panes(&tracks, runs.speed()?.as_ref()))?;
    files::write(&out, page.as_bytes())?;
    console::note("Open this file in a browser. It works offline, and holds no document's text.");
    console::print_made(&out, out.display(), json).map(|()| Status::Done)
}
