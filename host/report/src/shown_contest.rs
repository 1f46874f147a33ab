//! One dataset's contest, as the protocol decided it, with the figures and charts that show it.

use std::collections::BTreeMap;

use leakmeter_messages::wording::count;
use leakmeter_protocol::contest::Standings;
use leakmeter_protocol::decisions::{Contest, Missed};
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::scores::RowScores;
use leakmeter_protocol::views::View;

use crate::charts::{self, AxisScale, Emphasis, PlotPoint, Series};
use crate::model::{Block, Cell, shown};
use crate::{Results, tables};

pub struct ShownContest<'a> {
    field: Standings<'a>,
    pub decided: &'a Contest,
    pub headline: MeasureId,
    /// The measure that has a budget.
    pub cost: MeasureId,
}

impl<'a> std::ops::Deref for ShownContest<'a> {
    type Target = Standings<'a>;

    fn deref(&self) -> &Standings<'a> {
        &self.field
    }
}

impl<'a> ShownContest<'a> {
    /// In the order of the scores.
    pub fn all(Results { scores, .. }: Results<'a>, view: View) -> Vec<Self> {
        let shown = |decided: &'a Contest| {
            let ranking = scores.scoring().ranking?;
            let (name, data) = scores.datasets.get_key_value(&decided.dataset)?;
            let field = Standings { name, data, view, ranking, settings: &scores.settings };
            Some(Self { field, decided, headline: ranking.headline, cost: ranking.budgeted? })
        };
        scores
            .overall
            .get(&view)
            .into_iter()
            .flat_map(|overall| &overall.contests)
            .filter_map(shown)
            .collect()
    }

    pub fn row(&self, name: &str) -> Option<&'a RowScores> {
        self.field.data.entries.get(name)
    }

    /// Of each type in the view.
    pub fn missed_by_type(&self, name: &str) -> BTreeMap<&'a str, Missed> {
        let Some(row) = self.row(name) else { return BTreeMap::new() };
        let lacks =
            |kind: &String| row.standing.supported_types.as_ref().is_some_and(|own| !own.contains(kind));
        let types = tables::scored_types(self.field.data, self.view).into_iter().map(|(kind, _)| kind);
        let types = types.filter(|kind| self.view != View::Supported || !lacks(kind));
        types
            .filter_map(|kind| {
                Some((kind.as_str(), Missed::of(self.headline, &row.by_type.get(kind)?.counts)))
            })
            .collect()
    }

    /// `missed values 30.2% [27.0, 33.1], 412 of 1,365; over-masking 3.2%`
    pub fn figures(&self, row: &RowScores) -> String {
        let Missed { missed, values } = self.missed_by(row);
        format!(
            "{} {}, {} of {}; {} {}",
            self.headline.title(),
            Cell::estimate(self.headline.unit(), self.estimate(row, self.headline)).line(),
            count(missed),
            count(values),
            self.cost.title(),
            shown(self.cost.unit(), self.estimate(row, self.cost).value)
        )
    }

    /// A sentence for a chart's caption.
    pub fn basis(&self) -> String {
        let most = if self.view == View::Supported { "at most " } else { "" };
        format!(
            "Each point rests on {most}{} values in {} documents.",
            count(self.values()),
            count(self.data.documents)
        )
    }

    /// One for each entry, in name order, so that an entry keeps its colour from chart to chart.
    pub fn series(&self, points: impl Fn(&str, &RowScores) -> Vec<PlotPoint>) -> Vec<Series> {
        let series = |(name, row): (&String, &RowScores)| {
            let standing = match row.rank {
                _ if self.decided.is_led_by(name) => Emphasis::Leading,
                Some(_) => Emphasis::Compared,
                None => Emphasis::NotCompared,
            };
            Series { name: name.clone(), standing, points: points(name, row) }
        };
        self.data.entries.iter().map(series).collect()
    }

    pub fn chart(&self) -> Block {
        let point = |_: &str, row: &RowScores| {
            let place = self.estimate(row, self.cost).value.zip(self.estimate(row, self.headline).value);
            Vec::from_iter(place.map(|(x, y)| PlotPoint { x, y, tooltip: self.figures(row) }))
        };
        let series = self.series(point);
        let has_unranked = series.iter().any(|series| series.standing == Emphasis::NotCompared);
        let grey = if has_unranked { " Grey ones have no rank." } else { "" };
        charts::plot(
            &format!("{}: lower left is better.{grey} {}", self.name, self.basis()),
            (&format!("{} (stretched near 0)", self.cost.title()), AxisScale::SmallPercent),
            (self.headline.title(), AxisScale::Percent),
            &series,
            Some(("budget", self.settings.overmask_budget)),
        )
    }
}
