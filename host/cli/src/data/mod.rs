mod args;
mod inspect;
mod list;

use anyhow::Result;
use leakmeter_data::generate::{
    Recipe, {self},
};
use leakmeter_data::plant::Sowing;
use leakmeter_data::{GENERATED, Labelling};
use leakmeter_files::toml_file;
use leakmeter_messages::Events;
use leakmeter_protocol::document::{Document, Span};
use leakmeter_protocol::probe::Planting;
use leakmeter_protocol::splits::{Part, SEED};
use serde::Serialize;

use crate::console;
use crate::status::Status;
pub use args::DataArgs;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the public catalogue
    List,
    /// Show what a dataset holds, and how it was read
    Inspect(DataArgs),
    /// Print a dataset in the native format
    Convert {
        #[command(flatten)]
        chosen: DataArgs,
        /// dev, test or all
        #[arg(long, default_value = "all", value_parser = toml_file::word::<Part>)]
        part: Part,
        /// The most documents of each language [default: all]
        #[arg(long)]
        n: Option<usize>,
    },
    /// Print fresh synthetic text with gold, from model-written templates
    Generate {
        #[command(flatten)]
        recipe: Recipe,
        /// A new seed gives new values
        #[arg(long, default_value_t = SEED)]
        seed: u64,
    },
    /// Print excerpts of a text with invented values planted in them, as gold
    #[command(
        mut_arg("data", |data| data.required(false).default_value(GENERATED)),
        mut_arg("policy", |policy| policy.help("What to plant: identifiers, clinical, all, or a policy's file [default: identifiers]"))
    )]
    Plant {
        #[command(flatten)]
        sowing: Sowing,
        #[command(flatten)]
        chosen: DataArgs,
    },
}

pub fn run(command: Command, json: bool, events: &Events) -> Result<Status> {
    match command {
        Command::List => list::run(json)?,
        Command::Inspect(chosen) => inspect::run(&chosen, json, events)?,
        Command::Generate { recipe, seed } => {
            print_native(&generate::generate(&recipe, seed)?, true, &Labelling::default())?
        }
        Command::Plant { sowing, chosen } => {
            print_native(&chosen.planted(sowing, events)?, true, &Labelling::default())?
        }
        Command::Convert { chosen, part, n } => {
            let (_, _, corpus) = chosen.read(leakmeter_data::DatasetSource::read, &[(part, n)], events)?;
            if corpus.samples[0].iter().any(|document| !document.mentions.is_empty()) {
                console::warn(
                    "the native format keeps the first annotator's spans, without DIRECT and QUASI, so \
                     the copy gives none of TAB's measures",
                );
            }
            print_native(&corpus.samples[0], corpus.survey.labelled > 0, &corpus.notes.labelling)?;
        }
    }
    Ok(Status::Done)
}

fn print_native(documents: &[Document], labelled: bool, labelling: &Labelling) -> Result<()> {
    #[derive(Serialize)]
    struct Native<'a> {
        id: &'a str,
        lang: &'a str,
        group: &'a str,
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        spans: Option<&'a [Span]>,
        #[serde(skip_serializing_if = "Option::is_none")]
        leakmeter: Option<Making<'a>>,
    }
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Making<'a> {
        Planted { planted: &'a [Planting] },
        Labelled(&'a Labelling),
    }
    for documents in documents.chunks(1000) {
        let mut lines = Vec::new();
        for Document { id, lang, group, text, spans, planted, .. } in documents {
            let leakmeter = match planted.is_empty() {
                true => (!labelling.is_empty()).then_some(Making::Labelled(labelling)),
                false => Some(Making::Planted { planted }),
            };
            serde_json::to_writer(
                &mut lines,
                &Native { leakmeter, id, lang, group, text, spans: labelled.then_some(spans) },
            )?;
            lines.push(b'\n');
        }
        console::write(&lines)?;
    }
    Ok(())
}
