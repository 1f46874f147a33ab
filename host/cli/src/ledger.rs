use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use leakmeter_data::formats::Reading;
use leakmeter_data::{DatasetSource, Spec};
use leakmeter_engine::store::Store;
use leakmeter_engine::store::ledger::{Ledger, TextHash};
use leakmeter_files::Home;
use leakmeter_messages::Events;
use leakmeter_messages::wording::{count, suggestion};
use leakmeter_protocol::document::Document;
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::text::sha256;
use leakmeter_report::model::{Block, Cell, table};
use leakmeter_runs::account::Erasure;
use leakmeter_study::Experiment;
use serde_json::json;

use crate::console;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show whose test texts the ledger has hashes of [default]
    Show,
    /// Remove those hashes. Every later bundle says that this was done
    Erase(Box<EraseArgs>),
}

#[derive(clap::Args)]
struct EraseArgs {
    /// The dataset's name, or its file
    #[arg(long, value_name = "NAME|PATH", required_unless_present = "all")]
    data: Option<String>,
    /// Every dataset
    #[arg(long, conflicts_with = "data")]
    all: bool,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, json: bool, events: &Events) -> Result<Status> {
    let home = Home::locate()?;
    match args.command {
        Some(Command::Erase(args)) => erase(&home, *args, json, events)?,
        Some(Command::Show) | None => show(&home, json)?,
    }
    Ok(Status::Done)
}

fn show(home: &Home, json: bool) -> Result<()> {
    let ledger = Ledger::open(home)?;
    let by_dataset = ledger.datasets()?;
    let unnamed =
        ledger.texts()?.into_iter().filter(|text| by_dataset.values().all(|own| !own.contains(text)));
    let unnamed = unnamed.count();
    let datasets: BTreeMap<&str, usize> =
        by_dataset.iter().map(|(name, texts)| (name.as_str(), texts.len())).collect();
    let erasures = ledger.erasures()?;
    let path = Ledger::path(home);
    if json {
        return console::print_fields(
            json!({"path": path, "datasets": datasets, "unnamed": unnamed, "erasures": erasures}),
        );
    }
    let rows =
        datasets.into_iter().chain((unnamed > 0).then_some(("(not noted by an earlier release)", unnamed)));
    let erased = |erasure: &Erasure| format!("{}: {}", erasure.date, told(erasure));
    console::print_blocks([
        Block::Text(path.display().to_string()),
        table("", ["hashes from", "texts"], rows.map(|(name, texts)| vec![name.into(), Cell::count(texts as u64)])),
        Block::List(erasures.iter().map(erased).collect()),
        Block::Note(
            "A short text can be guessed from its hash. `leakmeter ledger erase --data NAME` removes those of \
             one dataset, and later bundles say so."
                .into(),
        ),
    ])
}

fn told(Erasure { dataset, documents, looks, .. }: &Erasure) -> String {
    let source = dataset.as_deref().unwrap_or("every dataset");
    format!("Erased {} test texts of {source} from {} looks", count(documents), count(looks))
}

fn erase(home: &Home, args: EraseArgs, json: bool, events: &Events) -> Result<()> {
    // A run that is under way would enter its texts afterwards.
    drop(home.claim(events)?);
    let ledger = Ledger::open(home)?;
    let erasure = match &args.data {
        None => ledger.erase(None, &ledger.texts()?)?.context("the ledger holds no text's hash")?,
        Some(word) => {
            let noted = ledger.datasets()?;
            let name = DatasetSource::name_meant(word, |name| noted.contains_key(name))?;
            let mut texts = noted.get(&name).cloned().unwrap_or_default();
            // A look need not name its dataset, so it is also found by the texts themselves.
            texts.extend(hashes(
                &Store::open(home).and_then(|store| store.documents(&name)).unwrap_or_default(),
            ));
            texts.extend(texts_in_file(word, args.reading, events)?);
            ledger.erase(Some(&name), &texts)?.with_context(|| {
                format!(
                    "the ledger holds no text that is known to be from `{name}`.{} Give the data's file, or \
                     see `leakmeter ledger`",
                    suggestion(&name, noted.keys().map(String::as_str))
                )
            })?
        }
    };
    if json {
        return console::print_fields(json!(erasure));
    }
    console::print(format_args!("{}. Every later bundle says so.", told(&erasure)))
}

fn hashes(documents: &[Document]) -> BTreeSet<TextHash> {
    documents.iter().map(|document| sha256(&document.text)).collect()
}

/// None, unless the word names a file that is there.
fn texts_in_file(word: &str, read: Reading, events: &Events) -> Result<BTreeSet<TextHash>> {
    let spec = Spec { read, ..word.parse()? };
    let mut texts = BTreeSet::new();
    if spec.path.as_ref().is_some_and(|path| path.exists()) {
        let experiment = Experiment::default();
        let source = DatasetSource::find(&spec)?;
        let selection = experiment.selection(&source.name, &[(Part::All, None)]);
        for dataset in source.load(&selection, &experiment.mapping(), events)? {
            texts.extend(hashes(&dataset.documents));
        }
    }
    Ok(texts)
}
