//! The sections of a report on detectors.

use leakmeter_messages::wording::list;
use leakmeter_protocol::Protocol;
use leakmeter_protocol::measures::{MeasureId, MeasureUnit};
use leakmeter_protocol::ranking::why_unranked;
use leakmeter_protocol::scores::{CurvePoint, DatasetScores, Estimate, RowScores};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::detect::Control;
use leakmeter_protocol::views::View;
use leakmeter_runs::speed::Speed;
use leakmeter_runs::{ChrfScores, ScoredRun};

use crate::charts::{self, AxisScale, Series};
use crate::model::{Block, Cell, Section, shown, table};
use crate::tables::{self, flagged, grid};
use crate::{Results, TaskSections, answer, notes};

pub fn sections(run: &ScoredRun, speed: Option<&Speed>) -> TaskSections {
    let Some(pages) = Detectors::of(run) else { return TaskSections::default() };
    let results = pages.results;

    let mut leading: Vec<Section> = View::ALL.map(|view| pages.headline_section(view)).into();
    if let Some(speed) = speed {
        let chart = |name: &str, data: &DatasetScores| vec![pages.against_speed(name, data, speed)];
        leading.push(
            results.each_dataset(pages.worded("Leak against speed", "Misses against speed"), chart).leading(),
        );
    }

    let heat_maps = |view: View| {
        results
            .each_dataset("By type and by language", |name, data| pages.heat_maps(name, data, view))
            .of(view)
    };
    let mut details: Vec<Section> = View::ALL.map(heat_maps).into();
    details.extend([
        results.each_dataset("Recall by position", recall_by_position),
        results.each_dataset(pages.worded("Masking recall", "TAB's measures"), |name, data| {
            vec![pages.masking(name, data)]
        }),
        results.each_dataset("Threshold curves", |name, data| pages.thresholds(name, data)),
        results.each_dataset("All measures, and chrF", |name, data| {
            vec![pages.all_measures(name, data, &run.chrf)]
        }),
    ]);
    TaskSections { leading, details }
}

/// Each entry's scores on the two tracks, side by side.
pub fn tracks(untuned: &ScoredRun, tuned: &ScoredRun) -> Option<Section> {
    let Detectors { results, headline, cost } = Detectors::of(tuned)?;
    let mut head = vec!["entry".to_owned()];
    for measure in [headline, cost] {
        head.extend(["untuned", "tuned"].map(|track| format!("{}, {track}", measure.title())));
    }
    let section = results.each_dataset("Untuned against tuned", |name, data| {
        let row = |(entry, after): (&String, &RowScores)| {
            let before = untuned.scores.datasets.get(name)?.entries.get(entry)?;
            let mut cells = vec![flagged(entry, after)];
            for measure in [headline, cost] {
                cells.extend(
                    [before, after]
                        .map(|row| Cell::estimate(measure.unit(), row.full.estimate(measure.name()))),
                );
            }
            Some(cells)
        };
        vec![table(name, &head, tables::ordered(data).into_iter().filter_map(row))]
    });
    Some(section.leading())
}

/// Results, with the two measures that the protocol ranks detectors by.
struct Detectors<'a> {
    results: Results<'a>,
    headline: MeasureId,
    /// The one that has a budget.
    cost: MeasureId,
}

impl<'a> Detectors<'a> {
    fn of(run: &'a ScoredRun) -> Option<Self> {
        let ranking = Task::Detect.rules(run.account.protocol).ranking?;
        Some(Self { results: run.into(), headline: ranking.headline, cost: ranking.budgeted? })
    }

    /// Protocol 1's words, or today's.
    fn worded(&self, first: &'static str, later: &'static str) -> &'static str {
        if self.results.protocol == Protocol::V1 { first } else { later }
    }

    fn headline_section(&self, view: View) -> Section {
        let blocks = |name: &str, data: &DatasetScores| {
            let caption = format!("{name}: {}", types_of(data, view));
            vec![
                Block::Heading(name.into()),
                self.intervals(name, data, view),
                self.against_cost(name, data, view),
                tables::headline(self.results, &caption, data, view, &self.results.leading_measures(data)),
            ]
        };
        let mut section = self.results.each_dataset(
            self.worded("Leak rate and over-masking", "Missed values and over-masking"),
            blocks,
        );
        if !self.results.scores.datasets.is_empty() {
            let protocol = self.results.protocol;
            section.blocks.extend(
                [notes::detection_measures(protocol).into(), notes::interval_key(protocol)].map(Block::Note),
            );
        }
        section.of(view).leading()
    }

    fn intervals(&self, name: &str, data: &DatasetScores, view: View) -> Block {
        let mut rows = Vec::new();
        for (entry, row) in tables::ordered(data) {
            let is_compared = match self.results.protocol {
                Protocol::V1 => why_unranked(&row.standing).is_none(),
                Protocol::V2 => row.unranked.is_none(),
            };
            rows.push((entry.clone(), estimate(row, view, self.headline), is_compared));
        }
        let yardsticks: &[Control] = match self.results.protocol {
            Protocol::V1 => &[Control::MaskGold],
            Protocol::V2 => &[Control::MaskCapitals, Control::OtherAnnotators],
        };
        for name in yardsticks.iter().map(|control| control.name()) {
            if let Some(row) = data.controls.get(name) {
                rows.push((tables::control_title(name), estimate(row, view, self.headline), false));
            }
        }
        let measure = self.headline.title();
        let caption = format!("{name}: {measure} with 95% intervals. Hollow dots are not compared.");
        charts::intervals(&caption, &format!("{measure} (lower is better)"), &rows)
    }

    fn against_cost(&self, name: &str, data: &DatasetScores, view: View) -> Block {
        let point = |row: &RowScores| {
            estimate(row, view, self.cost).value.zip(estimate(row, view, self.headline).value)
        };
        charts::plot(
            &format!(
                "{name}: {} against {}. Lower left is better.",
                self.worded("leak", self.headline.title()),
                self.cost.title()
            ),
            (self.cost.title(), AxisScale::SmallPercent),
            (self.headline.title(), AxisScale::Percent),
            &series(data, |_, row| Vec::from_iter(point(row))),
            Some(("budget", self.results.scores.settings.overmask_budget)),
        )
    }

    fn against_speed(&self, name: &str, data: &DatasetScores, speed: &Speed) -> Block {
        let pace =
            |entry: &str| Some(speed.entries.get(entry)?.figures.get("documents_per_s_best_batch")?.median);
        let measure = self.headline.title();
        charts::plot(
            &format!("{name}: {measure} against speed on the study's timed sample. Lower right is better."),
            ("documents a second", AxisScale::Logarithmic),
            (measure, AxisScale::Percent),
            &series(data, |entry, row| Vec::from_iter(pace(entry).zip(row.full.value(self.headline)))),
            None,
        )
    }

    fn heat_maps(&self, name: &str, data: &DatasetScores, view: View) -> Vec<Block> {
        let mut types: Vec<&String> =
            data.entries.values().take(1).flat_map(|row| row.by_type.keys()).collect();
        if view == View::Shared {
            types.retain(|&kind| data.types.get(&view).is_some_and(|shared| shared.contains(kind)));
        }
        let cell = |row: &RowScores, &kind: &&String| {
            let lacks_it = row.standing.supported_types.as_ref().is_some_and(|own| !own.contains(kind));
            let counts = if view == View::Supported && lacks_it { None } else { row.by_type.get(kind) };
            Cell::heated(self.headline.unit(), counts.and_then(|block| block.value(self.headline.name())))
        };
        vec![
            grid(&format!("{name}: {} by type", self.headline.title()), data, &types, cell),
            tables::by_language(name, data, view, &self.headline.into()),
        ]
    }

    fn thresholds(&self, name: &str, data: &DatasetScores) -> Vec<Block> {
        let curve = |measure: MeasureId, scale| {
            let point = |point: &CurvePoint| Some((point.threshold, point.block.value(measure.name())?));
            charts::plot(
                &format!("{name}: {} by threshold", measure.title()),
                ("threshold", AxisScale::Plain),
                (measure.title(), scale),
                &series(data, |_, row| row.curve.iter().filter_map(point).collect()),
                None,
            )
        };
        vec![
            curve(self.headline, AxisScale::Percent),
            curve(self.cost, AxisScale::SmallPercent),
            self.operating_points(name, data),
        ]
    }

    fn operating_points(&self, name: &str, data: &DatasetScores) -> Block {
        let measures = [MeasureId::MaskedRecall, self.headline, self.cost];
        let mut rows = Vec::new();
        for (entry, row) in &data.entries {
            for point in &row.operating_points {
                let target = shown(MeasureUnit::Percent, Some(point.target));
                let threshold =
                    point.threshold.map_or("not reached on dev".into(), |value| value.to_string());
                let mut cells = vec![flagged(entry, row), target.into(), threshold.into()];
                if let Some(block) = &point.result {
                    cells.extend(
                        measures.map(|measure| Cell::measure(measure.unit(), block.value(measure.name()))),
                    );
                }
                rows.push(cells);
            }
        }
        let head = ["entry", "masked recall aimed at", "threshold"]
            .into_iter()
            .chain(measures.map(MeasureId::title));
        table(format!("{name}: operating points, found on dev and applied here"), head, rows)
    }

    fn masking(&self, name: &str, data: &DatasetScores) -> Block {
        let method = self.worded(
            "mentions and entities wholly masked, averaged over annotators",
            "pooled over annotators, with fillers forgiven. Higher is better",
        );
        tables::masking(self.results.protocol, &format!("{name}: {method}"), data)
    }

    fn all_measures(&self, name: &str, data: &DatasetScores, chrf: &ChrfScores) -> Block {
        let mut rows = Vec::new();
        for measure in self.results.sheet(data).keys() {
            let key = measure.to_string();
            let mut cells = vec![Cell::from(&key)];
            cells.extend(
                data.entries.values().map(|row| Cell::estimate(measure.unit(), row.full.estimate(&key))),
            );
            rows.push(cells);
        }
        if let Some(by_entry) = chrf.get(name) {
            let cell = |entry| Cell::measure(MeasureId::Chrf.unit(), by_entry.get(entry).copied().flatten());
            let mut cells = vec![Cell::from(MeasureId::Chrf.title())];
            cells.extend(data.entries.keys().map(cell));
            rows.push(cells);
        }
        let mut head = vec!["measure".to_owned()];
        head.extend(data.entries.iter().map(|(entry, row)| flagged(entry, row).line()));
        let caption = format!(
            "{name}: every measure in the full view. chrF sets the tool's masked text against the text \
             masked by gold"
        );
        table(caption, head, rows)
    }
}

/// Without a value where the row lacks the view.
fn estimate(row: &RowScores, view: View, measure: MeasureId) -> Estimate {
    row.view(view).map_or(Estimate::default(), |pooled| pooled.estimate(measure.name()))
}

/// One series for each entry, in name order, so that an entry keeps its marker from chart to chart.
fn series(data: &DatasetScores, points: impl Fn(&str, &RowScores) -> Vec<(f64, f64)>) -> Vec<Series> {
    data.entries.iter().map(|(name, row)| (flagged(name, row).line(), points(name, row))).collect()
}

fn types_of(data: &DatasetScores, view: View) -> String {
    match view {
        View::Full => answer::coverage(data),
        View::Shared => {
            let shared = data.types.get(&view).filter(|types| !types.is_empty());
            format!("types that every entry supports: {}", shared.map_or("none".into(), list))
        }
        View::Supported => "each entry on its own types, so the rows are not comparable".into(),
    }
}

fn recall_by_position(name: &str, data: &DatasetScores) -> Vec<Block> {
    let recalls = |_: &str, row: &RowScores| match row.by_position.as_slice() {
        [_only] => Vec::new(),
        buckets => {
            buckets.iter().filter_map(|bucket| Some((bucket.from.into(), bucket.partial_recall?))).collect()
        }
    };
    let chart = charts::plot(
        &format!(
            "{name}: partial recall by where the gold span starts. A fall shows a tool that stops \
             reading early."
        ),
        ("code points into the document", AxisScale::Plain),
        (MeasureId::PartialRecall.title(), AxisScale::Percent),
        &series(data, recalls),
        None,
    );
    vec![chart, tables::positions(&format!("{name}: partial recall by position"), data, 12)]
}
