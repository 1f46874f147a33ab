//! The sections of a report on rewriters, language identifiers or cleaners.

use std::collections::BTreeMap;

use leakmeter_protocol::measures::{Sheet, Task};
use leakmeter_protocol::scores::{DatasetScores, RowScores};
use leakmeter_protocol::tally::family;
use leakmeter_protocol::views::View;

use super::charts::{self, Scale, Series};
use super::detectors::{by_language, each};
use super::judges;
use super::model::{Block, Cell, Edition, Section, table};
use super::tables::{self, INTERVAL_KEY, grid, judged_title};

/// One series for each entry, except that a sweep's points make one curve.
fn curves(data: &DatasetScores, point: impl Fn(&RowScores) -> Option<(f64, f64)>) -> Vec<Series> {
    let mut series: BTreeMap<&str, Vec<(f64, f64)>> = BTreeMap::new();
    for (name, row) in tables::ordered(data) {
        series.entry(family(name, &row.standing.sweep)).or_default().extend(point(row));
    }
    series.into_iter().map(|(name, points)| (name.into(), points)).collect()
}

fn frontier(name: &str, data: &DatasetScores, edition: &Edition) -> Vec<Block> {
    let sheet = Sheet::of(Task::Rewrite, &data.columns);
    let first = |names: &[&str]| {
        names
            .iter()
            .find_map(|name| sheet.measures.iter().find(|measure| measure.name.starts_with(name)))
            .map(|measure| measure.name.as_str())
    };
    // Without a judge, similarity stands in for each side.
    let (given_away, kept) = (
        first(&["weighted_leakage_rate", "leakage_score", "jaccard"]),
        first(&["utility_score", "cosine/", "rougeL"]),
    );
    let Some((given_away, kept)) = given_away.zip(kept) else { return Vec::new() };
    let (value, axis) = (
        |row: &RowScores, measure| row.full.estimate(measure).value,
        |measure| judged_title(measure, Some(&edition.account)),
    );
    let points = curves(data, |row| value(row, kept).zip(value(row, given_away)));
    let caption = format!("{name}: what is given away against what is kept. Lower right is better.");
    let mut blocks = vec![charts::plot(
        &caption,
        (&axis(kept), Scale::Plain),
        (&axis(given_away), Scale::Plain),
        &points,
        None,
    )];
    if let Some(key) = data.entries.values().find_map(|row| Some(&row.standing.sweep.as_ref()?.key)) {
        let along =
            |measure| curves(data, |row| Some((row.standing.sweep.as_ref()?.value, value(row, measure)?)));
        blocks.extend([given_away, kept].map(|measure| {
            charts::plot(
                &format!("{name}: {} by {key}", axis(measure)),
                (key, Scale::Logarithmic),
                (&axis(measure), Scale::Plain),
                &along(measure),
                None,
            )
        }));
    }
    blocks
}

pub fn identification(name: &str, data: &DatasetScores) -> Vec<Block> {
    let scripts: std::collections::BTreeSet<&String> =
        data.entries.values().flat_map(|row| row.notes.by_script.keys()).collect();
    let by_script = grid(
        &format!("{name}: accuracy by script, over the languages that the entry claims"),
        data,
        &Vec::from_iter(scripts),
        |row, &script| {
            Cell::heated(
                "accuracy",
                row.notes
                    .by_script
                    .get(script)
                    .map(|[documents, correct]| *correct as f64 / *documents as f64),
            )
        },
    );
    let confusions = data.entries.iter().flat_map(|(entry, row)| {
        row.notes.confusions.iter().map(move |(truth, given, documents)| {
            vec![entry.into(), truth.into(), given.into(), Cell::count(*documents)]
        })
    });
    vec![
        by_script,
        table(
            format!("{name}: the commonest confusions"),
            ["entry", "language", "taken for", "documents"],
            confusions,
        ),
    ]
}

pub fn leading(edition: &Edition) -> Vec<Section> {
    let task = edition.scores.settings.task;
    let title = ["", "Privacy against utility", "Language identification", "Cleaning", ""][task as usize];
    let mut section = each(title, edition, |name, data| {
        let charts = if task == Task::Rewrite { frontier(name, data, edition) } else { Vec::new() };
        [
            charts,
            vec![tables::headline(
                name,
                data,
                View::Full,
                &tables::leading_measures(task, data),
                Some(&edition.account),
            )],
        ]
        .concat()
    });
    section.blocks.push(Block::Note(INTERVAL_KEY.into()));
    vec![section.leading()]
}

pub fn details(edition: &Edition) -> Vec<Section> {
    let (task, account) = (edition.scores.settings.task, Some(&edition.account));
    let breakdown = |name: &str, data: &DatasetScores| {
        let languages: Vec<&String> =
            data.entries.values().take(1).flat_map(|row| row.full.by_language.keys()).collect();
        let headline =
            tables::leading_measures(task, data).into_iter().next().filter(|_| languages.len() > 1);
        let by_language = headline.map(|measure| by_language(name, data, View::Full, &measure, &languages));
        by_language
            .into_iter()
            .chain(if task == Task::Language { identification(name, data) } else { Vec::new() })
            .collect()
    };
    let distributions = |name: &str, data: &DatasetScores| {
        let tenths: Vec<String> = (0..10).map(|tenth| format!("0.{tenth}+")).collect();
        let of_measure = |measure: String| {
            grid(
                &format!("{name}: records by {}", judged_title(&measure, account)),
                data,
                &tenths,
                |row, tenth| {
                    let Some((counts, at)) =
                        row.distributions.get(&measure).zip(tenths.iter().position(|known| known == tenth))
                    else {
                        return Cell::default();
                    };
                    Cell {
                        heat: Some(counts[at] as f64 / counts.iter().sum::<u64>().max(1) as f64),
                        ..Cell::count(counts[at])
                    }
                },
            )
        };
        tables::leading_measures(task, data).into_iter().map(of_measure).collect()
    };
    let everything = |name: &str, data: &DatasetScores| {
        let (repair, rest): (Vec<String>, Vec<String>) = Sheet::of(task, &data.columns)
            .measures
            .into_iter()
            .map(|measure| measure.name)
            .partition(|name| name.contains("repair"));
        let after = repair
            .iter()
            .flat_map(|name| [Some(name.clone()), name.strip_suffix("_before_repair").map(Into::into)])
            .flatten();
        let repaired = DatasetScores {
            entries: data
                .entries
                .clone()
                .into_iter()
                .filter(|(_, row)| row.full.estimate("repairs").value.is_some())
                .collect(),
            ..Default::default()
        };
        vec![
            tables::headline(name, data, View::Full, &rest, account),
            tables::headline(
                &format!("{name}: before and after repair"),
                &repaired,
                View::Full,
                &Vec::from_iter(after),
                account,
            ),
        ]
    };
    let agreement = edition
        .account
        .judging
        .iter()
        .map(|judging| judges::correlations(&judging.correlations, &judging.judges));
    vec![
        each("Breakdowns", edition, breakdown),
        each("Score distributions", edition, distributions),
        Section::new("Correlations", agreement),
        each("All measures", edition, everything),
    ]
}
