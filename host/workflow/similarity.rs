//! The similarity measures, and judges, on a table of texts that were rewritten elsewhere.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use leakmeter_protocol::document::{Answer, Document};
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::rewrite::similarity::word_level;
use leakmeter_protocol::scores::{Estimate, OVERMASK_BUDGET, Settings};
use leakmeter_protocol::splits::SEED;
use leakmeter_protocol::summary::summarise;
use leakmeter_protocol::tally::{Figured, Kind, Standing, Tally};
use leakmeter_protocol::text::{hash64, sha256_hex};
use leakmeter_protocol::uncertainty::RESAMPLES;

use crate::console;
use crate::data::formats::{Notes, delimited_rows};
use crate::data::{Source, Spec};
use crate::home::Home;
use crate::rewrite::panel::Panel;
use crate::rewrite::{self, Original, Record, Records};
use crate::runs;
use crate::runs::account::Judging;
use crate::store::Store;
use crate::study::{JudgeSpec, Role};

#[derive(clap::Args)]
pub struct Request {
    /// CSV, TSV or JSON Lines, with one record a row
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The column with the original text
    #[arg(long, value_name = "COLUMN")]
    original: String,
    /// The column with the rewritten text
    #[arg(long, value_name = "COLUMN")]
    rewritten: String,
    /// Also give the figures for each value of this column; repeat it
    #[arg(long, value_name = "COLUMN")]
    by: Vec<String>,
    /// A sentence encoder for cosine and BERTScore, or `none`; repeat it [default: Xenova/all-MiniLM-L6-v2]
    #[arg(long, value_name = "NAME")]
    model: Option<Vec<String>>,
    /// A judge whose leakage scores are correlated with the measures: URL[,model=M][,name=N][,key_env=VAR][,scale=discrete][,max_tokens=N][,concurrency=N]
    #[arg(long, value_name = "URL[,...]")]
    pub judge: Vec<JudgeSpec>,
    /// Agree to send text to an endpoint that is not on this machine
    #[arg(long)]
    allow_remote: bool,
    /// A seeded sample of at most so many rows of each file
    #[arg(long)]
    n: Option<std::num::NonZeroUsize>,
    #[arg(long, default_value_t = SEED)]
    seed: u64,
    /// Such as windows-1252 [default: UTF-8, or UTF-16 if detected]
    #[arg(long)]
    encoding: Option<String>,
}

pub type Measures = BTreeMap<String, Estimate>;

pub struct Found {
    pub records: usize,
    pub measures: Measures,
    pub by: BTreeMap<String, Measures>,
    pub judging: Judging,
}

/// Rewrites of one original are one group, so that repeats do not narrow the intervals.
fn means(rows: &[(&Original, &Record)], judging: &Judging, seed: u64) -> Measures {
    let documents: Vec<Document> = rows
        .iter()
        .map(|(original, _)| Document { group: sha256_hex(&original.text).into(), ..Document::default() })
        .collect();
    let mut draws: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    rows.iter().for_each(|(original, record)| {
        draws.entry(&original.text).or_default().extend(record.text.as_deref())
    });
    let figures = |(original, record): &(&Original, &Record)| {
        let mut figures = record.figures(Some(judging));
        figures.extend(
            draws
                .remove(original.text.as_str())
                .map(|draws| word_level(&original.text, &draws))
                .unwrap_or_default(),
        );
        figures
    };
    let row = Figured {
        name: String::new(),
        standing: Standing::default(),
        answers: &vec![Answer::default(); rows.len()],
        figures: rows.iter().map(figures).collect(),
    };
    let settings =
        Settings { task: Task::Rewrite, seed, resamples: RESAMPLES, overmask_budget: OVERMASK_BUDGET };
    let scores = summarise(&[Tally::of_figures("", Kind::Text, &documents, vec![row])], &settings);
    let measures = scores
        .datasets
        .into_values()
        .flat_map(|data| data.entries.into_values())
        .flat_map(|row| row.full.metrics);
    measures.filter(|(name, _)| name != "completion_rate").collect()
}

pub fn measure(request: &Request) -> Result<Found> {
    let columns: Vec<&str> =
        [&request.original, &request.rewritten].into_iter().chain(&request.by).map(String::as_str).collect();
    let (mut notes, mut rows) = (Notes::default(), Vec::new());
    for file in &request.files {
        let mut own = delimited_rows(file, &columns, request.encoding.as_deref(), &mut notes)?;
        if let Some(most) = request.n {
            own.sort_by_cached_key(|row| hash64(format!("{}:{row:?}", request.seed)));
            own.truncate(most.get());
        }
        rows.extend(own);
    }
    notes.warnings().for_each(console::warn);
    let empty = rows.iter().filter(|row| row[1].trim().is_empty()).count();
    if empty > 0 {
        console::warn(format_args!(
            "{empty} rewrites are empty. They count as sharing nothing with their originals, which lowers every mean"
        ));
    }
    let originals: Vec<Original> =
        rows.iter().map(|row| Original { text: row[0].clone(), gold: None }).collect();
    let mut records = Records::from([(
        String::new(),
        rows.iter().map(|row| Record { text: Some(row[1].clone()), ..Record::default() }).collect(),
    )]);

    let (home, name) = (
        Home::locate()?,
        Source::own(&Spec { path: request.files.first().cloned(), ..Spec::default() }).name,
    );
    let specs: Vec<JudgeSpec> = request
        .judge
        .iter()
        .map(|spec| JudgeSpec { roles: spec.roles.clone().or(Some(vec![Role::Score])), ..spec.clone() })
        .collect();
    let store = if specs.is_empty() { Store::in_memory() } else { Store::open(&home) }?;
    let mut panel = Panel::new(&specs, &store, request.allow_remote, false)?;
    let log = runs::private_folder(&home, &runs::new_id(), [name.as_str()])?.join("encoder.log");
    rewrite::measure_similarity(&originals, &mut records, request.model.as_deref(), &home, None, &log)?;
    panel.test(&name, &originals)?;
    panel.judge(&name, &originals, &mut records)?;

    let all: Vec<(&Original, &Record)> = originals.iter().zip(records.values().flatten()).collect();
    let mut groups: BTreeMap<String, Vec<(&Original, &Record)>> = BTreeMap::new();
    rows.iter().zip(&all).for_each(|(row, &pair)| {
        groups
            .entry(if row.len() > 2 {
                Vec::from_iter(row[2..].iter().map(|value| value.trim())).join(" ")
            } else {
                "all".into()
            })
            .or_default()
            .push(pair)
    });
    let correlations = rewrite::correlations(
        &groups.iter().map(|(value, rows)| (value.clone(), rows.iter().map(|row| row.1).collect())).collect(),
    );
    let judging = Judging { judges: panel.conclude(), correlations, ..Judging::default() };
    let by = groups
        .iter()
        .filter(|_| !request.by.is_empty())
        .map(|(value, rows)| (value.clone(), means(rows, &judging, request.seed)))
        .collect();
    Ok(Found { records: all.len(), measures: means(&all, &judging, request.seed), by, judging })
}
