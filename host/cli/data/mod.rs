mod inspect;
mod list;

use anyhow::Result;
use leakmeter_protocol::document::{Document, Span};
use leakmeter_protocol::splits::{Part, SEED};
use serde::Serialize;

use crate::cli::Status;
use crate::console::{self};
use crate::data::corpus::Corpus;
use crate::data::formats::Reading;
use crate::data::generate::{self, Recipe};
use crate::data::{Source, Spec};
use crate::manifest;
use crate::study::{Scoring, Study};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the public catalogue
    List,
    /// Show what a dataset holds, and how it was read
    Inspect(Chosen),
    /// Print a dataset in the native format
    Convert {
        #[command(flatten)]
        chosen: Chosen,
        /// dev, test or all
        #[arg(long, default_value = "all", value_parser = manifest::word::<Part>)]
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
}

#[derive(clap::Args)]
pub struct Chosen {
    #[arg(value_name = "NAME|PATH|NAME=PATH")]
    data: Spec,
    #[command(flatten)]
    scoring: Scoring,
    #[command(flatten)]
    reading: Reading,
}

impl Chosen {
    fn read(&self, parts: &[(Part, Option<usize>)]) -> Result<(Source, Study, Corpus)> {
        let (mut study, mut mistakes) = (Study::default(), manifest::Source::new("", ""));
        self.scoring.apply(&mut study);
        study.check(&mut mistakes);
        mistakes.finish()?;
        let source = Source::find(&Spec { read: self.reading.clone(), ..self.data.clone() })?;
        let corpus = source.read(&study.selection(&source.name, parts))?;

        Ok((source, study, corpus))
    }
}

pub fn run(command: Command, json: bool) -> Result<Status> {
    match command {
        Command::List => list::run(json)?,
        Command::Inspect(chosen) => inspect::run(&chosen, json)?,
        Command::Generate { recipe, seed } => print_native(&generate::generate(&recipe, seed)?, true)?,
        Command::Convert { chosen, part, n } => {
            let corpus = chosen.read(&[(part, n)])?.2;
            if corpus.samples[0].iter().any(|document| !document.mentions.is_empty()) {
                console::warn(
                    "the native format keeps the first annotator's spans, without DIRECT and QUASI, so the copy gives no masking recall",
                );
            }
            print_native(&corpus.samples[0], corpus.survey.labelled > 0)?;
        }
    }
    Ok(Status::Done)
}

fn print_native(documents: &[Document], labelled: bool) -> Result<()> {
    #[derive(Serialize)]
    struct Native<'a> {
        id: &'a str,
        lang: &'a str,
        group: &'a str,
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        spans: Option<&'a [Span]>,
    }
    for documents in documents.chunks(1000) {
        let mut lines = Vec::new();
        for Document { id, lang, group, text, spans, .. } in documents {
            serde_json::to_writer(
                &mut lines,
                &Native { id, lang, group, text, spans: labelled.then_some(spans) },
            )?;
            lines.push(b'\n');
        }
        console::write(&lines)?;
    }
    Ok(())
}
