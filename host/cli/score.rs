use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use leakmeter_protocol::detectors::{Detection, Entrant};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::summary::summarise;
use leakmeter_protocol::tally::Standing;

use super::Status;
use crate::data::formats::Reading;
use crate::data::{self, Spec, Typing};
use crate::report::terminal;
use crate::study::{Labels, Scoring, Study};
use crate::{console, manifest, score};

#[derive(clap::Args)]
pub struct Args {
    /// The labelled documents, in any supported format
    #[arg(long, value_name = "PATH")]
    gold: PathBuf,
    /// A tool's predictions; repeat it. Without a name, the file's is taken
    #[arg(long, value_name = "NAME=PATH", required = true, num_args = 1..)]
    pred: Vec<String>,
    #[command(flatten)]
    scoring: Scoring,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, json: bool) -> Result<Status> {
    let (mut study, mut mistakes) = (Study::default(), manifest::Source::new("", ""));
    args.scoring.apply(&mut study);
    study.check(&mut mistakes);
    mistakes.finish()?;
    let source = data::Source::own(&Spec {
        path: Some(args.gold.clone()),
        read: args.reading.clone(),
        ..Spec::default()
    });
    let mut corpus = source.read(&study.selection(&source.name, &[(Part::All, None)]))?;
    let Typing { gold_map, annotated, view } = source.typing(&corpus, &study.mapping());
    let documents = corpus.samples.remove(0);
    ensure!(
        corpus.survey.labelled > 0,
        "{} has no span field, so there is nothing to score against. Name the field with --spans-field",
        args.gold.display()
    );

    let mut answers = BTreeMap::new();
    for given in &args.pred {
        let (entry, path) = given
            .split_once('=')
            .filter(|(name, _)| !name.is_empty() && !PathBuf::from(given).exists())
            .map_or((None, given.as_str()), |(name, path)| (Some(name.into()), path));
        let entry = data::Source::own(&Spec { name: entry, path: Some(path.into()), ..Spec::default() }).name;
        let (read, notes) = data::predictions::read(path.as_ref(), &documents, &args.reading)?;
        notes.warnings().for_each(console::warn);
        ensure!(
            answers.insert(entry.clone(), read).is_none(),
            "two sets of predictions are called `{entry}`. Name them, as in --pred NAME=PATH"
        );
    }
    let common = if study.labels == Labels::Raw { LabelMap::default() } else { data::labels::COMMON.clone() };
    let map = common
        .overlaid(&LabelMap::identity(annotated.iter().map(String::as_str)))
        .overlaid(&gold_map)
        .overlaid(&study.map.clone().into());
    let entrants = answers.iter().map(|(name, answers)| Entrant {
        name: name.clone(),
        standing: Standing::default(),
        map: map.clone(),
        threshold: None,
        curve: Vec::new(),
        answers,
    });
    let (tally, unmapped) = Detection::new(&documents, &gold_map, &annotated, &view, entrants.collect())
        .tally(&source.name, source.kind(&documents));
    score::warn_of_unmapped(&BTreeMap::from([(source.name, unmapped)]), |label| {
        format!("pass --map {}", console::quoted(format!("{label}=TYPE")))
    });
    let tallies = [tally];
    let scores = summarise(&tallies, &study.settings());
    if json { console::print_json(&scores) } else { terminal::print(terminal::summary(&scores, None)) }?;
    // Freeing a million documents one by one would take longer than scoring them.

    std::mem::forget((documents, answers, tallies));
    Ok(Status::Done)
}
