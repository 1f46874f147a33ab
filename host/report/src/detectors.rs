//! The sections of a report on detectors that stand behind its contents list.

use leakmeter_messages::wording::{count, list};
use leakmeter_protocol::Annotators;
use leakmeter_protocol::decisions::Missed;
use leakmeter_protocol::measures::{MeasureId, MeasureUnit};
use leakmeter_protocol::scores::{CurvePoint, DatasetScores, Position, RowScores};
use leakmeter_protocol::tasks::detect::Control;
use leakmeter_protocol::views::View;
use leakmeter_runs::speed::Speed;
use leakmeter_runs::{ChrfScores, ScoredRun};

use crate::charts::{self, AxisScale, Interval, PlotPoint};
use crate::model::{Block, Cell, Section, shown, table};
use crate::results::languages;
use crate::shown_contest::ShownContest;
use crate::tables::{self, flagged};
use crate::task_sections::TaskSections;
use crate::verdict::values;
use crate::{Results, costs, notes, provenance};

pub fn sections(run: &ScoredRun, speed: Option<&Speed>) -> TaskSections {
    let Some(pages) = Detectors::of(run) else { return TaskSections::default() };
    let results = pages.results;

    let mut leading: Vec<Section> = View::ALL.map(|view| pages.headline_section(view)).into();
    if let Some(speed) = speed {
        let title = if results.ranks_by_leaks() { "Leak against speed" } else { "Misses against speed" };
        leading.push(pages.each_contest(title, View::Full, |contest| vec![against_speed(contest, speed)]));
    }

    let mut details: Vec<Section> =
        View::ALL.map(|view| pages.each_contest("By language", view, by_language).of(view)).into();
    details.extend([
        pages.each_contest("Recall by position", View::Full, recall_by_position),
        pages.masking(),
        pages.each_contest("Threshold curves", View::Full, |contest| pages.thresholds(contest)),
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
        vec![table(name, &head, data.by_rank().into_iter().filter_map(row))]
    });
    Some(section)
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
        let ranking = run.scores.scoring().ranking?;
        Some(Self { results: run.into(), headline: ranking.headline, cost: ranking.budgeted? })
    }

    /// The same blocks for each dataset that has values in the view, as one section.
    fn each_contest(&self, title: &str, view: View, blocks: impl Fn(&ShownContest) -> Vec<Block>) -> Section {
        Section::new(title, ShownContest::all(self.results, view).iter().flat_map(blocks))
    }

    fn headline_section(&self, view: View) -> Section {
        let blocks = |contest: &ShownContest| {
            let (name, data) = (contest.name, contest.data);
            let mut measures = self.results.leading_measures(data);
            // A phone has room for two.
            measures.sort_by_key(|key| key.id != self.headline && key.id != self.cost);
            let caption = format!("{name}: {}", types_of(data, view));
            vec![
                Block::Heading(name.into()),
                tables::headline(self.results, &caption, data, view, &measures),
                self.intervals(contest),
            ]
        };
        let title = if self.results.ranks_by_leaks() {
            "Leak rate and over-masking"
        } else {
            "Missed values and over-masking"
        };
        let mut section = self.each_contest(title, view, blocks);
        if !section.blocks.is_empty() {
            let key = format!(
                "{} {}",
                notes::detection_measures(self.results),
                notes::interval_key(self.results.scores.protocol)
            );
            section.blocks.insert(0, Block::Note(key));
        }
        section.of(view)
    }

    fn intervals(&self, contest: &ShownContest) -> Block {
        let interval = |name: String, row: &RowScores| Interval {
            name,
            estimate: contest.estimate(row, self.headline),
            is_compared: row.rank.is_some(),
            tooltip: contest.figures(row),
        };
        let entries = contest.data.by_rank().into_iter();
        let mut rows = Vec::from_iter(entries.map(|(name, row)| interval(name.clone(), row)));
        for name in [Control::MaskCapitals, Control::OtherAnnotators].map(Control::name) {
            rows.extend(contest.data.controls.get(name).map(|row| interval(tables::control(name).text, row)));
        }
        let measure = self.headline.title();
        let caption = format!(
            "{}: {measure} with 95% intervals. Hollow dots have no rank. {}",
            contest.name,
            contest.basis()
        );
        charts::intervals(&caption, &format!("{measure} (lower is better)"), &rows)
    }

    fn thresholds(&self, contest: &ShownContest) -> Vec<Block> {
        let curve = |measure: MeasureId, scale| {
            let point = |CurvePoint { threshold, block }: &CurvePoint| {
                let y = block.value(measure.name())?;
                let tooltip = format!(
                    "from {threshold}, it misses {} and over-masks {}",
                    values::described(Missed::of(self.headline, &block.counts)),
                    shown(self.cost.unit(), block.value(self.cost.name()))
                );
                Some(PlotPoint { x: *threshold, y, tooltip })
            };
            charts::plot(
                &format!("{}: {} by threshold. {}", contest.name, measure.title(), contest.basis()),
                ("threshold: the least confidence that masks", AxisScale::Plain),
                (measure.title(), scale),
                &contest.series(|_, row| row.curve.iter().filter_map(point).collect()),
                None,
            )
        };
        vec![
            curve(self.headline, AxisScale::Percent),
            curve(self.cost, AxisScale::SmallPercent),
            self.operating_points(contest.name, contest.data),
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

    fn masking(&self) -> Section {
        let (title, method) = match self.results.scores.protocol.scoring().annotators {
            Annotators::Averaged => {
                ("Masking recall", "mentions and entities wholly masked, averaged over annotators")
            }
            Annotators::Pooled => {
                ("TAB's measures", "pooled over annotators, with fillers forgiven. Higher is better")
            }
        };
        self.results.each_dataset(title, |name, data| {
            vec![tables::masking(self.results, &format!("{name}: {method}"), data)]
        })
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

fn types_of(data: &DatasetScores, view: View) -> String {
    match view {
        View::Full => provenance::coverage(data),
        View::Shared => {
            let shared = data.types.get(&view).filter(|types| !types.is_empty());
            format!("types that every entry supports: {}", shared.map_or("none".into(), list))
        }
        View::Supported => "each entry on its own types, so the rows are not comparable".into(),
    }
}

fn against_speed(contest: &ShownContest, speed: &Speed) -> Block {
    let point = |entry: &str, row: &RowScores| {
        let x = speed.entries.get(entry)?.figures.get("documents_per_s_best_batch")?.median;
        let tooltip = format!("{} documents a second; {}", costs::rough(x), contest.figures(row));
        Some(PlotPoint { x, y: row.full.value(contest.headline)?, tooltip })
    };
    charts::plot(
        &format!(
            "{}: lower right is better. Speed is that on the study's timed sample. {}",
            contest.name,
            contest.basis()
        ),
        ("documents a second", AxisScale::Logarithmic),
        (contest.headline.title(), AxisScale::Percent),
        &contest.series(|entry, row| Vec::from_iter(point(entry, row))),
        None,
    )
}

fn by_language(contest: &ShownContest) -> Vec<Block> {
    let table = || tables::by_language(contest.name, contest.data, contest.view, &contest.headline.into());
    Vec::from_iter((languages(contest.data).len() > 1).then(table))
}

fn recall_by_position(contest: &ShownContest) -> Vec<Block> {
    let (name, data) = (contest.name, contest.data);
    let point = |&Position { from, gold, partial_gold_hits, partial_recall }: &Position| {
        let tooltip =
            format!("from {}, it finds {} of {} values", count(from), count(partial_gold_hits), count(gold));
        Some(PlotPoint { x: from.into(), y: partial_recall?, tooltip })
    };
    let buckets = data.entries.values().next().map_or(&[][..], |row| &row.by_position);
    let [first, .., last] = buckets else { return Vec::new() };
    // Flat lines at zero would read as if the tools had found nothing.
    if data.entries.values().flat_map(|row| &row.by_position).all(|bucket| bucket.partial_gold_hits == 0) {
        return vec![Block::Note(format!(
            "{name}: no entry gives a span the type that gold has, so there is no chart."
        ))];
    }
    let chart = charts::plot(
        &format!(
            "{name}: the share of values that a tool overlaps with a span of the right type, by where they start. A \
             fall shows a tool that stops reading early. The first points rest on {} values each, and the last on \
             only {}.",
            count(first.gold),
            count(last.gold)
        ),
        ("characters into the document", AxisScale::Plain),
        (MeasureId::PartialRecall.title(), AxisScale::Percent),
        &contest.series(|_, row| row.by_position.iter().filter_map(point).collect()),
        None,
    );
    vec![chart, tables::positions(&format!("{name}: partial recall by position"), data, 12)]
}
