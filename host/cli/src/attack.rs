use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use leakmeter_data::formats::{PredictionFlags, Reading};
use leakmeter_data::people::BackgroundFlags;
use leakmeter_engine::workflow::attack::{AttackRequest, AttackTarget, BackgroundOptions, attack};
use leakmeter_engine::workflow::score::PredictionFiles;
use leakmeter_files::{Home, outputs};
use leakmeter_messages::Events;
use leakmeter_messages::wording::quoted;
use leakmeter_protocol::measures::MeasureId;
use leakmeter_report::{self as report, Results};
use leakmeter_runs::Run;
use leakmeter_runs::attack::AttackRun;

use crate::console;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Args {
    /// A run of detectors or rewriters [default: the latest, unless there is --pred]
    #[arg(conflicts_with = "pred")]
    run: Option<PathBuf>,
    /// The attacker's text about each person, by the record's id or by its person [default: each person's other records]
    #[arg(long, value_name = "PATH")]
    background: Option<PathBuf>,
    /// The field that names a record's person, or `id` [default: `person` where there is one, else the id]
    #[arg(long, value_name = "FIELD")]
    person_field: Option<String>,
    /// With --pred, the original records. With a run of several datasets, the name of the one to attack
    #[arg(long, value_name = "PATH|NAME")]
    data: Option<String>,
    /// A tool's spans, redacted text or rewrites; repeat it. Without a name, the file's is taken
    #[arg(long, value_name = "NAME=PATH", num_args = 1.., requires = "data")]
    pred: Vec<String>,
    /// Also attack by meaning, with this sentence encoder, such as Xenova/all-MiniLM-L6-v2; repeat it
    #[arg(long, value_name = "NAME")]
    encoder: Vec<String>,
    /// For the resampling [default: the run's, or 13]
    #[arg(long)]
    seed: Option<u64>,
    /// Draws for intervals and tests; 0 for no intervals [default: the run's, or 10000]
    #[arg(long, value_name = "N")]
    resamples: Option<usize>,
    /// The folder for the results [default: under LEAKMETER_HOME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    of_background: BackgroundFlags,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    of_predictions: PredictionFlags,
}

pub fn run(args: Args, json: bool, events: &Events) -> Result<Status> {
    let home = Home::locate()?;
    args.out.as_deref().map(outputs::ensure_outside_bundles).transpose()?;
    let run = args.pred.is_empty().then(|| Run::open(args.run.as_deref(), &home)).transpose()?;
    ensure!(
        run.is_none() || args.reading == Reading::default(),
        "a run's data has been read already. The flags for reading go with --data and --pred"
    );
    let target = match &run {
        Some(run) => AttackTarget::Run(run, args.data.as_deref()),
        None => AttackTarget::Files(PredictionFiles {
            records: args.data.as_ref().context("--pred needs --data, the original records")?.as_ref(),
            reading: &args.reading,
            predictions: &args.pred,
            of_predictions: &args.of_predictions,
        }),
    };
    let request = AttackRequest {
        target,
        background: BackgroundOptions {
            path: args.background.as_deref(),
            flags: &args.of_background,
            person_field: args.person_field.as_deref(),
        },
        encoders: &args.encoder,
        seed: args.seed,
        resamples: args.resamples,
        out: args.out.as_deref(),
    };
    show(attack(&request, &home, events)?, run.as_ref(), json).map(|()| Status::Done)
}

fn show(mut saved: AttackRun, run: Option<&Run>, json: bool) -> Result<()> {
    let scores = run.map(Run::scores).transpose()?;
    let results = run.zip(scores.as_ref()).map(|(run, scores)| Results::of_run(scores, &run.account));
    let folder = quoted(saved.folder.display());
    let of_run = run.map_or(String::new(), |run| format!("{} ", quoted(run.folder.display())));
    let mut ending = format!(
        "\nResults: {}\nNext: leakmeter errors {folder}\n      leakmeter report {of_run}{folder}",
        saved.folder.display()
    );
    let rows = scores
        .iter()
        .flat_map(|scores| scores.datasets.get(&saved.attack.dataset))
        .flat_map(|data| data.entries.values());
    if run.is_some() && rows.filter_map(|row| row.full.value(MeasureId::UtilityScore)).next().is_none() {
        ending += &format!("\nFor the frontier against utility: leakmeter judge {of_run}--judge entailment");
    }
    if !json {
        console::print_blocks(report::attack::blocks(&saved.attack, results))?;
        return console::print(ending);
    }
    console::note(ending);
    saved.attack.credits = None;
    let mut fields = serde_json::to_value(&saved.attack)?;
    fields["run"] = serde_json::to_value(&saved.folder)?;
    fields["beats_chance"] = saved.attack.beats_chance().into();
    console::print_json(&fields)
}
