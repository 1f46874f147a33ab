use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use indicatif::DecimalBytes;
use leakmeter_data as data;
use leakmeter_data::Spec;
use leakmeter_engine::store::Store;
use leakmeter_files as files;
use leakmeter_files::Home;
use leakmeter_messages::wording;
use leakmeter_report::model::{Block, Cell, table};
use leakmeter_runs as runs;
use serde_json::json;

use crate::{Status, console};

/// What can be installed again.
const INSTALLED: [&str; 6] = ["envs", "models", "code", "components", "build", "tools"];

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show disk use, and the datasets that are stored [default]
    Show,
    /// Remove the texts, answers, logs and downloads of one dataset, or of all. Scores and the ledger stay
    Clean {
        /// [default: every dataset]
        #[arg(long, value_name = "NAME|PATH")]
        data: Option<String>,
        /// Remove the installed environments and models too
        #[arg(long, conflicts_with = "data")]
        all: bool,
    },
}

pub fn run(args: Args, json: bool) -> Result<Status> {
    let home = Home::locate()?;
    let store = Store::open(&home)?;
    let datasets: BTreeMap<String, u64> = store.datasets()?.into_iter().collect();
    let Some(Command::Clean { data, all }) = args.command else {
        let areas = ["store", "private", "downloads", "runs", "ledger"].into_iter().chain(INSTALLED);
        let sizes: BTreeMap<&str, u64> = areas
            .map(|area| (area, files::size(&home.root().join(area))))
            .filter(|area| area.1 > 0)
            .collect();
        if json {
            console::print_fields(json!({"home": home.root(), "bytes": sizes, "datasets": datasets}))?
        } else {
            console::print_blocks([
                table(
                    home.root().display().to_string(),
                    ["folder", "size"],
                    sizes.iter().map(|(&area, &bytes)| {
                        vec![area.into(), Cell::number(DecimalBytes(bytes).to_string(), 0.0)]
                    }),
                ),
                table(
                    "",
                    ["stored from", "texts"],
                    datasets.iter().map(|(name, &texts)| vec![name.into(), Cell::count(texts)]),
                ),
                Block::Note(
                    "`leakmeter cache clean --data NAME` removes all that is stored from one dataset.".into(),
                ),
            ])?
        }
        return Ok(Status::Done);
    };

    let name =
        data.and_then(|given| given.parse::<Spec>().ok()).map(|spec| data::DatasetSource::own(&spec).name);
    let downloads = home.root().join(name.as_deref().map_or("downloads".into(), data::download::area));
    let private = runs::private::folders(&home, name.as_deref());
    if let Some(name) = &name {
        let known = datasets.contains_key(name) || downloads.exists() || !private.is_empty();
        ensure!(
            known,
            "nothing is stored from `{name}`.{} `leakmeter cache` lists what is",
            wording::suggestion(name, datasets.keys().map(String::as_str))
        );
    }
    let answers = store.forget(name.as_deref())?;
    let installed = INSTALLED.into_iter().filter(|_| all).map(|area| home.root().join(area));
    private.into_iter().chain([downloads]).chain(installed).try_for_each(|path| files::remove(&path))?;
    if json {
        console::print_fields(json!({"answers_removed": answers}))?
    } else {
        console::print(format_args!(
            "Removed the texts, logs and {} answers of {}",
            wording::count(answers),
            name.as_deref().unwrap_or("every dataset")
        ))?
    }
    Ok(Status::Done)
}
