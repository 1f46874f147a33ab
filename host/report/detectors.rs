//! The sections of a report on detectors.

use leakmeter_protocol::measures::{Sheet, Task};
use leakmeter_protocol::scores::{DatasetScores, RowScores};
use leakmeter_protocol::summary::apart;
use leakmeter_protocol::views::View;

use super::charts::{self, Scale, Series};
use super::model::{Block, Cell, Edition, Section, shown, table};
use super::tables::{self, INTERVAL_KEY, flagged, grid};
use super::verdict;
use crate::console::list;
use crate::runs::account::Speed;

const MEASURES: &str = "Leak rate is the share of gold spans whose value, or a word of it, can still be read anywhere in the document. Exposure is the share \
    with a letter or digit left unmasked in place. Over-masking is the share of all other text that was masked. Lower is better in all three. \
    Masking exactly the gold shows the floor of the leak rate.";

/// One series for each entry, in name order, so that an entry keeps its marker from chart to chart.
pub fn series(data: &DatasetScores, points: impl Fn(&str, &RowScores) -> Vec<(f64, f64)>) -> Vec<Series> {
    data.entries.iter().map(|(name, row)| (flagged(name, row).line(), points(name, row))).collect()
}

fn leak_rates(name: &str, data: &DatasetScores, view: View, edition: &Edition) -> Vec<Block> {
    let estimate =
        |row: &RowScores, measure| row.view(view).map(|pooled| pooled.estimate(measure)).unwrap_or_default();
    let entries = tables::ordered(data)
        .into_iter()
        .map(|(name, row)| (name.clone(), estimate(row, "leak_rate"), apart(&row.standing).is_none()));
    let floor = data
        .controls
        .get("mask_gold")
        .map(|row| (tables::control_title("mask_gold"), estimate(row, "leak_rate"), false));
    let points = series(data, |_, row| {
        Vec::from_iter(estimate(row, "overmask_rate").value.zip(estimate(row, "leak_rate").value))
    });
    let budget = Some(("budget", edition.scores.settings.overmask_budget));
    let types = match view {
        View::Full => verdict::coverage(data),
        View::Shared => format!(
            "types that every entry supports: {}",
            Some(list(data.types.get(&view).into_iter().flatten()))
                .filter(|types| !types.is_empty())
                .unwrap_or("none".into())
        ),
        View::Supported => "each entry on its own types, so the rows are not comparable".into(),
    };
    vec![
        Block::Heading(name.into()),
        charts::intervals(
            &format!("{name}: leak rate with 95% intervals. Hollow dots are not compared."),
            "leak rate (lower is better)",
            &Vec::from_iter(entries.chain(floor)),
        ),
        charts::plot(
            &format!("{name}: leak against over-masking. Lower left is better."),
            ("over-masking", Scale::SmallPercent),
            ("leak rate", Scale::Percent),
            &points,
            budget,
        ),
        tables::headline(
            &format!("{name}: {types}"),
            data,
            view,
            &tables::leading_measures(Task::Detect, data),
            Some(&edition.account),
        ),
    ]
}

fn heat_maps(name: &str, data: &DatasetScores, view: View) -> Vec<Block> {
    let first = data.entries.values().next();
    let in_view = |kind: &&String| {
        view != View::Shared || data.types.get(&view).is_some_and(|shared| shared.contains(*kind))
    };
    let types: Vec<&String> = first.iter().flat_map(|row| row.by_type.keys()).filter(in_view).collect();
    let languages: Vec<&String> = first.iter().flat_map(|row| row.full.by_language.keys()).collect();
    let by_type = grid(&format!("{name}: leak rate by type"), data, &types, |row, &kind| {
        let lacks = view == View::Supported
            && row.standing.supported_types.as_ref().is_some_and(|own| !own.contains(kind));
        Cell::heated(
            "leak_rate",
            row.by_type.get(kind).filter(|_| !lacks).and_then(|block| block.value("leak_rate")),
        )
    });
    vec![by_type, by_language(name, data, view, "leak_rate", &languages)]
}

pub fn by_language(
    name: &str,
    data: &DatasetScores,
    view: View,
    measure: &str,
    languages: &[&String],
) -> Block {
    let caption = format!(
        "{name}: {} by language. Parentheses mark a language that the entry does not claim",
        super::model::title(measure)
    );
    grid(&caption, data, languages, |row, &lang| {
        let value = row.view(view).and_then(|pooled| pooled.by_language.get(lang)?.value(measure));
        let unclaimed = row.standing.unclaimed_languages.contains(lang);
        Cell {
            heat: value.filter(|_| !unclaimed),
            ..Cell::measure(measure, value).parenthesised_if(unclaimed && value.is_some())
        }
    })
}

fn thresholds(name: &str, data: &DatasetScores) -> Vec<Block> {
    let curves = series(data, |_, row| {
        row.curve
            .iter()
            .filter_map(|point| Some((point.threshold, point.block.value("leak_rate")?)))
            .collect()
    });
    let costs = series(data, |_, row| {
        row.curve
            .iter()
            .filter_map(|point| Some((point.threshold, point.block.value("overmask_rate")?)))
            .collect()
    });
    let points = data
        .entries
        .iter()
        .flat_map(|(entry, row)| row.operating_points.iter().map(move |point| (entry, row, point)))
        .map(|(entry, row, point)| {
            let results = ["masked_recall", "leak_rate", "overmask_rate"].map(|measure| {
                point
                    .result
                    .as_ref()
                    .map(|block| Cell::measure(measure, block.value(measure)))
                    .unwrap_or_default()
            });
            let threshold =
                point.threshold.map_or("not reached on dev".into(), |threshold| threshold.to_string());
            [flagged(entry, row), shown("_recall", Some(point.target)).into(), threshold.into()]
                .into_iter()
                .chain(results)
                .collect()
        });
    vec![
        charts::plot(
            &format!("{name}: leak rate by threshold"),
            ("threshold", Scale::Plain),
            ("leak rate", Scale::Percent),
            &curves,
            None,
        ),
        charts::plot(
            &format!("{name}: over-masking by threshold"),
            ("threshold", Scale::Plain),
            ("over-masking", Scale::SmallPercent),
            &costs,
            None,
        ),
        table(
            format!("{name}: operating points, found on dev and applied here"),
            ["entry", "masked recall aimed at", "threshold", "masked recall", "leak rate", "over-masking"],
            points,
        ),
    ]
}

/// The same blocks for each dataset, as one section.
pub fn each(title: &str, edition: &Edition, blocks: impl Fn(&str, &DatasetScores) -> Vec<Block>) -> Section {
    Section::new(title, edition.scores.datasets.iter().flat_map(|(name, data)| blocks(name, data)))
}

pub fn leading(edition: &Edition, speed: Option<&Speed>) -> Vec<Section> {
    let of_view = |view: View| {
        let mut section =
            each("Leak rate and over-masking", edition, |name, data| leak_rates(name, data, view, edition))
                .of(view)
                .leading();
        section.blocks.extend(
            [MEASURES, INTERVAL_KEY]
                .map(|note| Block::Note(note.into()))
                .into_iter()
                .filter(|_| !edition.scores.datasets.is_empty()),
        );
        section
    };
    let against_speed = each("Leak against speed", edition, |name, data| {
        let pace =
            |entry: &str| Some(speed?.entries.get(entry)?.figures.get("documents_per_s_best_batch")?.median);
        let points =
            series(data, |entry, row| Vec::from_iter(pace(entry).zip(row.full.estimate("leak_rate").value)));
        let caption =
            format!("{name}: leak rate against speed on the study's timed sample. Lower right is better.");
        vec![charts::plot(
            &caption,
            ("documents a second", Scale::Logarithmic),
            ("leak rate", Scale::Percent),
            &points,
            None,
        )]
    });
    View::ALL.map(of_view).into_iter().chain([against_speed.leading()]).collect()
}

pub fn details(edition: &Edition) -> Vec<Section> {
    let position = |name: &str, data: &DatasetScores| {
        let recall = |row: &RowScores| {
            row.by_position
                .iter()
                .filter(|_| row.by_position.len() > 1)
                .filter_map(|bucket| Some((bucket.from.into(), bucket.partial_recall?)))
                .collect()
        };
        let caption = format!(
            "{name}: partial recall by where the gold span starts. A fall shows a tool that stops reading early."
        );
        let chart = charts::plot(
            &caption,
            ("code points into the document", Scale::Plain),
            ("partial recall", Scale::Percent),
            &series(data, |_, row| recall(row)),
            None,
        );
        vec![chart, tables::positions(&format!("{name}: partial recall by position"), data, 12)]
    };
    let everything = |name: &str, data: &DatasetScores| {
        let row = |measure: &str, cell: &dyn Fn(&String, &RowScores) -> Cell| {
            [measure.into()]
                .into_iter()
                .chain(data.entries.iter().map(|(entry, row)| cell(entry, row)))
                .collect::<Vec<_>>()
        };
        let mut rows: Vec<_> = Sheet::detection()
            .measures
            .iter()
            .map(|measure| {
                row(&measure.name, &|_, row| Cell::estimate(&measure.name, row.full.estimate(&measure.name)))
            })
            .collect();
        rows.extend(
            edition.chrf.get(name).map(|chrf| {
                row("chrF", &|entry, _| Cell::measure("chrf", chrf.get(entry).copied().flatten()))
            }),
        );
        let head = ["measure".into()]
            .into_iter()
            .chain(data.entries.iter().map(|(entry, row)| flagged(entry, row).line()));
        vec![table(
            format!(
                "{name}: every measure in the full view. chrF sets the tool's masked text against the text masked by gold"
            ),
            head,
            rows,
        )]
    };
    let mut sections: Vec<Section> = View::ALL
        .map(|view| {
            each("By type and by language", edition, |name, data| heat_maps(name, data, view)).of(view)
        })
        .into();
    sections.extend([
        each("Recall by position", edition, position),
        each("Masking recall", edition, |name, data| {
            vec![tables::masking(
                &format!("{name}: mentions and entities wholly masked, averaged over annotators"),
                data,
            )]
        }),
        each("Threshold curves", edition, thresholds),
        each("All measures, and chrF", edition, everything),
    ]);
    sections
}

/// Each entry's scores on the two tracks, side by side.
pub fn tracks(untuned: &Edition, tuned: &Edition) -> Section {
    let section = each("Untuned against tuned", tuned, |name, data| {
        let row = |(entry, row): (&String, &RowScores)| {
            let before = untuned.scores.datasets.get(name)?.entries.get(entry)?;
            let cells = ["leak_rate", "overmask_rate"]
                .map(|measure| [before, row].map(|row| Cell::estimate(measure, row.full.estimate(measure))));
            Some([flagged(entry, row)].into_iter().chain(cells.concat()).collect())
        };
        vec![table(
            name,
            [
                "entry",
                "leak rate, untuned",
                "leak rate, tuned",
                "over-masking, untuned",
                "over-masking, tuned",
            ],
            tables::ordered(data).into_iter().filter_map(row),
        )]
    });
    section.leading()
}
