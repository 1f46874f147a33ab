use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use indicatif::DecimalBytes;
use leakmeter_data::{DatasetSource, download};
use leakmeter_engine::store::Store;
use leakmeter_engine::store::cleaning::Cleaner;
use leakmeter_engine::store::ledger::Ledger;
use leakmeter_files::{self as files, Home};
use leakmeter_messages::{Events, wording};
use leakmeter_report::model::{Block, Cell, table};
use leakmeter_runs::private;
use serde_json::json;

use crate::console;
use crate::status::Status;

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
    /// Remove the texts, answers, logs and downloads of one dataset, or of all. Scores stay, and so do the
    /// ledger's hashes of test texts: see `leakmeter ledger`
    Clean {
        /// [default: every dataset]
        #[arg(long, value_name = "NAME|PATH")]
        data: Option<String>,
        /// Remove the installed environments and models too
        #[arg(long, conflicts_with = "data")]
        all: bool,
    },
}

pub fn run(args: Args, json: bool, events: &Events) -> Result<Status> {
    let home = Home::locate()?;
    let Some(Command::Clean { data, all }) = args.command else {
        return show(&home, json).map(|()| Status::Done);
    };
    let cleaner = Cleaner::new(&home, events)?;
    let name = data.map(|word| stored_name(&word, &home, &cleaner)).transpose()?;
    let area = |name: &str| home.root().join(name);
    // The folders go first, which makes room on a full disk.
    let answers = match &name {
        Some(name) => {
            private::folders(&home, name).iter().try_for_each(|folder| files::remove(folder))?;
            files::remove(&area(&download::area(name)))?;
            cleaner.forget(name)?
        }
        None => {
            let areas = ["private", "downloads"].into_iter().chain(INSTALLED.into_iter().filter(|_| all));
            areas.map(area).try_for_each(|folder| files::remove(&folder))?;
            cleaner.forget_all()?
        }
    };

    if json {
        console::print_fields(json!({"answers_removed": answers}))?
    } else {
        let source = name.as_deref().unwrap_or("every dataset");
        console::print(format_args!(
            "Removed the texts, logs and {} answers of {source}",
            wording::count(answers)
        ))?
    }
    tell_of_the_ledger(&home, name.as_deref());
    Ok(Status::Done)
}

fn stored_name(word: &str, home: &Home, cleaner: &Cleaner) -> Result<String> {
    let in_store = cleaner.datasets();
    let mut known = private::datasets(home);
    known.extend(in_store.iter().flatten().cloned());
    let is_stored = |name: &str| known.contains(name) || home.root().join(download::area(name)).exists();
    let name = DatasetSource::name_meant(word, is_stored)?;
    ensure!(
        !name.is_empty() && (is_stored(&name) || in_store.is_none()),
        "nothing is stored from `{name}`.{} `leakmeter cache` lists what is",
        wording::suggestion(&name, known.iter().map(String::as_str))
    );
    Ok(name)
}

fn tell_of_the_ledger(home: &Home, dataset: Option<&str>) {
    let is_empty =
        || Ledger::open(home).and_then(|ledger| ledger.texts()).is_ok_and(|texts| texts.is_empty());
    if Ledger::exists(home) && !is_empty() {
        let which = dataset.map_or("--all".into(), |name| format!("--data {}", wording::quoted(name)));
        console::note(format_args!(
            "The ledger keeps a hash of each test text, from which a short text can be guessed. To remove \
             those too, which later bundles disclose: leakmeter ledger erase {which}"
        ));
    }
}

fn show(home: &Home, json: bool) -> Result<()> {
    if Ledger::exists(home) {
        // Opening it moves it out of the cache.
        Ledger::open(home)?;
    }
    let datasets: BTreeMap<String, u64> = Store::open(home)?.datasets()?.into_iter().collect();
    let areas = ["store", "private", "downloads", "runs", "ledger"].into_iter().chain(INSTALLED);
    let sizes = areas.map(|area| {
        let root = if area == "ledger" { home.state() } else { home.root() };
        (area, files::size(&root.join(area)))
    });
    let sizes: BTreeMap<&str, u64> = sizes.filter(|&(_, bytes)| bytes > 0).collect();
    if json {
        return console::print_fields(json!({"home": home.root(), "bytes": sizes, "datasets": datasets}));
    }
    let size = |(&area, &bytes): (&&str, &u64)| {
        vec![area.into(), Cell::number(DecimalBytes(bytes).to_string(), 0.0)]
    };
    let stored = |(name, &texts): (&String, &u64)| vec![name.into(), Cell::count(texts)];
    console::print_blocks([
        table(home.root().display().to_string(), ["folder", "size"], sizes.iter().map(size)),
        table("", ["stored from", "texts"], datasets.iter().map(stored)),
        Block::Note(
            "`leakmeter cache clean --data NAME` removes the texts of one dataset. `leakmeter ledger` shows the \
             hashes that stay."
                .into(),
        ),
    ])
}
