use std::collections::BTreeMap;

use anyhow::Result;
use leakmeter_protocol::document::{Document, Span};
use leakmeter_protocol::labels::{DATE, OTHER};
use leakmeter_protocol::splits::{Part, SEED};
use serde::Serialize;
use serde_json::json;

use super::Status;
use crate::console::{self, count, list};
use crate::data::corpus::{Corpus, Selection};
use crate::data::formats::Reading;
use crate::data::generate::{self, Recipe};
use crate::data::{Source, Spec, catalogue};
use crate::manifest;
use crate::report::model::{Block, Cell, table};
use crate::report::terminal;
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
        let corpus = source.read(&Selection {
            name: &source.name,
            seed: study.seed,
            dev_share: study.dev_share,
            parts,
            assumed_lang: &study.lang,
        })?;
        corpus.notes.warnings().for_each(console::warn);
        Ok((source, study, corpus))
    }
}

pub fn run(command: Command, json: bool) -> Result<Status> {
    match command {
        Command::List => list_all(json)?,
        Command::Inspect(chosen) => inspect(&chosen, json)?,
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

fn list_all(json: bool) -> Result<()> {
    let shipped = catalogue::shipped()?;
    if json {
        return console::print_json(&json!({"format": leakmeter_protocol::FORMAT, "datasets": shipped}));
    }
    let row = |set: &catalogue::Manifest| {
        let notes = [
            (set.gated, "needs HF_TOKEN"),
            (set.non_commercial, "non-commercial"),
            (set.policy == catalogue::Policy::ScoresOnly, "scores only"),
        ];
        let licence: String = set
            .licence
            .as_deref()
            .unwrap_or_default()
            .split([';', ',', '('])
            .next()
            .unwrap_or_default()
            .chars()
            .take(28)
            .collect();
        let tested = if set.tested.as_deref() == Some("rows") { "real rows" } else { "its layout only" };
        [
            &set.name,
            set.kind.title(),
            set.family.as_deref().unwrap_or_default(),
            &licence,
            tested,
            &list(notes.iter().filter(|note| note.0).map(|note| note.1)),
        ]
        .map(Cell::from)
        .into()
    };
    let hint = "`generated` is fresh synthetic text. Use any with --data NAME, or a copy that you have with --data NAME=PATH.";
    terminal::print([
        table(
            "",
            ["dataset", "kind", "family", "licence", "loader has read", "notes"],
            shipped.iter().map(row),
        ),
        Block::Note(hint.into()),
    ])
}

fn inspect(chosen: &Chosen, json: bool) -> Result<()> {
    let (source, study, corpus) = chosen.read(&[])?;
    let (map, Corpus { split, survey, notes, .. }) = (source.gold_map(&corpus, &study.mapping()), &corpus);
    let recognised = source.manifest.as_ref().map(|manifest| &manifest.name);
    if json {
        let labels: BTreeMap<_, _> = survey
            .labels
            .iter()
            .map(|(label, spans)| (label, json!({"spans": spans, "type": map.get(label)})))
            .collect();
        return console::print_json(&json!({
            "format": leakmeter_protocol::FORMAT, "name": source.name, "catalogue": recognised, "read_as": list(&notes.format), "fields": notes.fields,
            "documents": survey.documents, "spans": survey.spans, "labelled": survey.labelled > 0, "labels": labels, "languages": survey.languages,
            "assumed_lang": survey.assumed_lang, "groups": split.groups(Part::All), "duplicates": split.duplicates, "problems": notes.problems,
            "split": {
                "seed": study.seed, "own_marks": split.own_marks, "dev_docs": split.documents(Part::Dev), "dev_groups": split.groups(Part::Dev),
                "test_docs": split.documents(Part::Test), "test_groups": split.groups(Part::Test),
            },
        }));
    }
    let part = |part: Part| {
        format!(
            "{} {} documents in {} groups",
            part.name(),
            count(split.documents(part)),
            count(split.groups(part))
        )
    };
    let assumed = if survey.assumed_lang > 0 {
        format!(" ({} assumed; see --lang)", count(survey.assumed_lang))
    } else {
        String::new()
    };
    let facts = [
        (
            "name",
            source.name.clone()
                + &recognised
                    .map(|name| format!(", with the marks and label map of {name}"))
                    .unwrap_or_default(),
        ),
        ("read as", list(&notes.format)),
        ("fields", list(notes.fields.iter().map(|(role, field)| format!("{role}: {field}")))),
        (
            "documents",
            format!(
                "{} in {} groups; {} repeat an earlier text",
                count(survey.documents),
                count(split.groups(Part::All)),
                count(split.duplicates)
            ),
        ),
        (
            "spans",
            if survey.labelled > 0 {
                count(survey.spans)
            } else {
                "none: there is no span field, so runs show finds and no scores".into()
            },
        ),
        (
            "languages",
            list(survey.languages.iter().map(|(lang, documents)| format!("{lang} {}", count(*documents))))
                + &assumed,
        ),
        (
            "split",
            format!(
                "{}, {} ({})",
                part(Part::Dev),
                part(Part::Test),
                if split.own_marks { "the file's own marks".into() } else { format!("seed {}", study.seed) }
            ),
        ),
        (
            "problems",
            if notes.problems.is_empty() {
                "none".into()
            } else {
                format!("{}, in the warnings above", notes.problems.len())
            },
        ),
    ];
    let label = |(label, spans): (&String, &u64)| {
        let target = map.get(label).unwrap_or(OTHER);
        let note = match target {
            OTHER => "out of scope",
            DATE => "in no total unless --types asks for it",
            _ if crate::data::labels::targets().any(|known| known == target) => "",
            _ => "a type of its own; see --map",
        };
        vec![label.into(), Cell::count(*spans), target.into(), note.into()]
    };
    let facts = facts
        .into_iter()
        .filter(|fact| !fact.1.is_empty())
        .map(|(name, value)| format!("{name}: {value}"))
        .collect();
    terminal::print([
        Block::List(facts),
        table("", ["label", "spans", "maps to", ""], survey.labels.iter().map(label)),
    ])
}
