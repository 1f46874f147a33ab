use std::path::PathBuf;

use anyhow::Result;

use super::Status;
use crate::bundle::diff::{Change, Verdict, diff};
use crate::console;
use crate::report::model::{Block, Cell, table, title};
use crate::report::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The earlier run or bundle
    a: PathBuf,
    /// The later one
    b: PathBuf,
    /// Exit with status 1 if an entry is really worse in B, or missing from it
    #[arg(long)]
    fail_on_regression: bool,
}

pub fn run(args: Args, json: bool) -> Result<Status> {
    let changes = diff(&args.a, &args.b)?;
    let regressed = changes.iter().any(|change| matches!(change.verdict, Verdict::Worse | Verdict::Missing));
    if changes.iter().any(Change::is_untested) {
        let fault = "some changes cannot be tested, since a side has no intervals. Score both with resamples, on more than one group";
        anyhow::ensure!(regressed || !args.fail_on_regression, fault);
        console::warn(fault);
    }
    if json {
        console::print_fields(serde_json::json!({"regressed": regressed, "changes": changes}))?;
    } else {
        let row = |change: &Change| {
            let (measure, verdict) = (
                &change.metric,
                ["better", "WORSE", "undecided", "same", "MISSING"][change.verdict as usize],
            );
            let figures = [
                Cell::measure(measure, change.a.value),
                Cell::measure(measure, change.b.value),
                Cell::estimate(measure, change.difference),
            ];
            let names = [change.track, &change.dataset, &change.entry, &title(measure)].map(Cell::from);
            names
                .into_iter()
                .chain(figures)
                .chain([
                    verdict.into(),
                    if change.paired || change.verdict == Verdict::Missing { "" } else { "not paired" }
                        .into(),
                ])
                .collect()
        };
        let unpaired = "Where the documents differ, or a side holds no per-document counts, a change counts only if the two intervals do not meet.";
        terminal::print([
            table(
                "",
                ["track", "dataset", "entry", "measure", "A", "B", "B − A", "", ""],
                changes.iter().map(row),
            ),
            Block::Note(
                if changes.iter().all(|change| change.paired) {
                    "Intervals are paired. A change counts at a Holm-corrected p below 0.05."
                } else {
                    unpaired
                }
                .into(),
            ),
            Block::Text(if regressed { "B has regressed." } else { "No regression is shown." }.into()),
        ])?;
    }
    Ok(Status::of(!(regressed && args.fail_on_regression)))
}
