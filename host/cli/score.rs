use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use leakmeter_protocol::detectors::{Detection, Entrant};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::summary::summarise;
use leakmeter_protocol::tally::Standing;

use super::Status;
use crate::data::corpus::Selection;
use crate::data::formats::Reading;
use crate::data::{self, Dataset, Spec};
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
    let selection = Selection {
        name: &source.name,
        seed: study.seed,
        dev_share: study.dev_share,
        parts: &[(Part::All, None)],
        assumed_lang: &study.lang,
    };
    let Dataset { name, facts, documents } = source.load(&selection, &study.mapping())?.remove(0);
    ensure!(
        facts.labelled,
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
        .overlaid(&LabelMap::identity(facts.annotated.iter().map(String::as_str)))
        .overlaid(&facts.gold_map)
        .overlaid(&study.map.clone().into());
    let entrants = answers.iter().map(|(name, answers)| Entrant {
        name: name.clone(),
        standing: Standing::default(),
        map: map.clone(),
        threshold: None,
        curve: Vec::new(),
        answers,
    });
    let (tally, unmapped) =
        Detection::new(&documents, &facts.gold_map, &facts.annotated, &facts.view, entrants.collect())
            .tally(&name, facts.kind);
    score::warn_of_unmapped(&BTreeMap::from([(name, unmapped)]), |label| {
        format!("pass --map {}", console::quoted(format!("{label}=TYPE")))
    });
    let scores = summarise(&[tally], &study.settings());
    if json { console::print_json(&scores) } else { terminal::print(terminal::summary(&scores, None)) }?;
    // Freeing a million documents one by one would take longer than scoring them.

    std::mem::forget((documents, answers));
    Ok(Status::Done)
}
