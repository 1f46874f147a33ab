//! The similarity measures, and judges, on a table of texts that were rewritten elsewhere.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use leakmeter_data::DatasetSource;
use leakmeter_data::formats::{self, ReadingNotes};
use leakmeter_files::Home;
use leakmeter_messages::{Events, wording};
use leakmeter_protocol::document::{Answer, Document};
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::scores::Estimate;
use leakmeter_protocol::tally::{Figured, Figures, Kind, Standing, Tally};
use leakmeter_protocol::tasks::rewrite::similarity::word_level;
use leakmeter_protocol::text::{hash64, sha256_hex};
use leakmeter_runs::account::Judging;
use leakmeter_runs::outputs::Original;
use leakmeter_runs::rewrites::{Rewrite, Rewrites};
use leakmeter_study::{Experiment, Role};

use crate::judging::{JudgeOptions, LikenessMeter, LocalModels, Panel, correlations};
use crate::store::Store;

/// Files with one record a row, and the columns to take from them.
pub struct PairFiles {
    pub files: Vec<PathBuf>,
    pub original: String,
    pub rewritten: String,
    /// The figures are also given for each value of these.
    pub by: Vec<String>,
    /// The most rows of each file.
    pub most_rows: Option<NonZeroUsize>,
    pub encoding: Option<String>,
}

/// Both are by the measure's key.
pub struct MeanScores {
    pub measures: BTreeMap<String, Estimate>,
    /// For each mean that rests on only some of the records, how many.
    pub records_behind: BTreeMap<String, usize>,
}

pub struct Similarities {
    pub records: usize,
    pub all: MeanScores,
    pub by: BTreeMap<String, MeanScores>,
    pub judging: Judging,
}

/// A row of a file.
struct TextPair {
    original: String,
    rewritten: String,
    /// Its values in the `by` columns.
    group: String,
}

/// `experiment` gives the seed, the encoders and the judges.
pub fn measure(
    input: &PairFiles,
    experiment: &Experiment,
    fresh: bool,
    events: &Events,
) -> Result<Similarities> {
    let pairs = read(input, experiment.seed, events)?;
    let originals: Vec<Original> =
        pairs.iter().map(|pair| Original { text: pair.original.clone(), ..Original::default() }).collect();
    let unjudged =
        pairs.iter().map(|pair| Rewrite { text: Some(pair.rewritten.clone()), ..Rewrite::default() });
    let mut rewrites = Rewrites::from([(String::new(), unjudged.collect())]);

    let home = Home::locate()?;
    let dataset = DatasetSource::name_of(input.files.first().context("there is no file to read")?);
    let mut judges = experiment.judge.clone();
    for judge in judges.iter_mut().filter(|judge| !judge.is_entailment()) {
        judge.roles.get_or_insert(vec![Role::Score]);
    }
    let _in_use = home.share()?;
    let store = if judges.is_empty() { Store::in_memory() } else { Store::open(&home) }?;
    let options = JudgeOptions::new(&store, experiment, fresh, events)?;
    let logs = leakmeter_runs::private::folder(&home, &leakmeter_runs::new_id(), [&dataset])?;
    let models = LocalModels::on_any_core(&home, events, logs);
    let mut panel = Panel::new(&judges, options, &models)?;
    let meter = LikenessMeter { encoders: experiment.encoders.as_deref(), models: &models };
    meter.measure(&originals, &mut rewrites)?;
    panel.test(&dataset, &originals)?;
    panel.judge(&dataset, &originals, &mut rewrites)?;
    store.drop_temporary()?;

    let all: Vec<(&TextPair, &Rewrite)> = pairs.iter().zip(rewrites.values().flatten()).collect();
    let mut groups: BTreeMap<String, Vec<&Rewrite>> = BTreeMap::new();
    for &(pair, rewrite) in &all {
        groups.entry(pair.group.clone()).or_default().push(rewrite);
    }
    let mut by = BTreeMap::new();
    if !input.by.is_empty() {
        for group in groups.keys() {
            let rows: Vec<_> = all.iter().copied().filter(|(pair, _)| pair.group == *group).collect();
            by.insert(group.clone(), means(&rows, experiment));
        }
    }
    let judging = Judging {
        risk_tolerance: experiment.risk_tolerance,
        judges: panel.conclude(),
        correlations: correlations(&groups),
    };
    Ok(Similarities { records: all.len(), all: means(&all, experiment), by, judging })
}

fn read(input: &PairFiles, seed: u64, events: &Events) -> Result<Vec<TextPair>> {
    let columns: Vec<&str> =
        [&input.original, &input.rewritten].into_iter().chain(&input.by).map(String::as_str).collect();
    let mut notes = ReadingNotes::default();
    let mut pairs = Vec::new();
    for file in &input.files {
        let mut rows = formats::columns(file, &columns, input.encoding.as_deref(), &mut notes)?;
        if let Some(most) = input.most_rows {
            rows.sort_by_cached_key(|row| hash64(format!("{seed}:{row:?}")));
            rows.truncate(most.get());
        }
        for row in rows {
            let values = row[2..].iter().map(|value| value.trim());
            let group = if input.by.is_empty() { "all".into() } else { wording::joined(values, " ") };
            pairs.push(TextPair { original: row[0].clone(), rewritten: row[1].clone(), group });
        }
    }
    notes.warnings().for_each(|warning| events.warn(warning));
    let empty = pairs.iter().filter(|pair| pair.rewritten.trim().is_empty()).count();
    if empty > 0 {
        events.warn(format_args!(
            "{empty} rewrites are empty. They count as sharing nothing with their originals, which \
             lowers every mean"
        ));
    }
    Ok(pairs)
}

/// Rewrites of one original are one group, so that repeats do not narrow the intervals.
fn means(rows: &[(&TextPair, &Rewrite)], experiment: &Experiment) -> MeanScores {
    let mut draws: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (pair, _) in rows {
        draws.entry(&pair.original).or_default().push(&pair.rewritten);
    }
    let mut documents = Vec::new();
    let mut figures = Vec::new();
    let mut records_behind: BTreeMap<String, usize> = BTreeMap::new();
    let mut count_records = |figures: &Figures, records: usize| {
        for (name, _) in figures.iter().filter(|(_, figure)| figure.value().is_some()) {
            *records_behind.entry(name.clone()).or_default() += records;
        }
    };
    for (pair, rewrite) in rows {
        let mut own = rewrite.figures(experiment.risk_tolerance);
        count_records(&own, 1);
        // The word-level figures are of all an original's draws, and stand with its first row.
        if let Some(draws) = draws.remove(pair.original.as_str()) {
            let of_draws = word_level(&pair.original, &draws);
            count_records(&of_draws, draws.len());
            own.extend(of_draws);
        }
        figures.push(own);
        documents.push(Document { group: sha256_hex(&pair.original).into(), ..Document::default() });
    }
    let answers = vec![Answer::default(); rows.len()];
    let row = Figured { name: String::new(), standing: Standing::default(), answers: &answers, figures };
    let tally = Tally::of_figures("", Kind::Text, &documents, vec![row]);
    let scores = leakmeter_protocol::Protocol::CURRENT.summarise(&[tally], &experiment.settings());
    records_behind.retain(|_, records| *records < rows.len());
    let rows = scores.datasets.into_values().flat_map(|data| data.entries.into_values());
    let mut measures: BTreeMap<String, Estimate> = rows.flat_map(|row| row.full.metrics).collect();
    measures.remove(MeasureId::CompletionRate.name());
    MeanScores { measures, records_behind }
}
