//! How the detectors stand on one dataset, in one view: who leads, and how sure that is.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use leakmeter_messages::wording::count;
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::ranking::is_over_budget;
use leakmeter_protocol::scores::{DatasetScores, Estimate, Pair, RowScores};
use leakmeter_protocol::tally::Kind;
use leakmeter_protocol::verdict::{Lead, is_undeclared};
use leakmeter_protocol::views::View;

use crate::charts::{self, AxisScale, Point, Series, Standing};
use crate::missed::Missed;
use crate::model::{Block, Cell, shown};
use crate::verdict::headline_pairs;
use crate::{Results, tables};

pub struct Contest<'a> {
    pub name: &'a str,
    pub data: &'a DatasetScores,
    pub view: View,
    pub headline: MeasureId,
    /// The measure that has a budget.
    pub cost: MeasureId,
    results: Results<'a>,
    /// Those that share the lead. None where no entry is ranked, or the view compares none.
    pub leaders: Vec<&'a str>,
    /// The other entries that could have led, the best first.
    pub rivals: Vec<&'a str>,
}

/// What stands behind one leader's lead.
pub enum Certainty<'a> {
    NoRival,
    /// With the rivals that it is not shown to beat.
    Tie(Vec<&'a str>),
    Untested,
    /// This rival misses significantly fewer names.
    NamesFirst(&'a str),
    /// These rivals are not shown to be worse.
    MayBeChance(Vec<&'a str>),
    Real,
}

impl<'a> Contest<'a> {
    /// One for each dataset that has values in this view. The one that speaks best for the answer comes first:
    /// it is led by the entry that leads most, and is real and large.
    pub fn all(results: Results<'a>, view: View) -> Vec<Self> {
        let datasets = results.scores.datasets.iter();
        let mut all = Vec::from_iter(datasets.filter_map(|(name, data)| Self::of(results, name, data, view)));
        let favourite = favourites(&all).first().copied();
        all.sort_by_key(|own| (own.data.kind != Kind::Real, Reverse(own.values())));
        if let Some(at) = all.iter().position(|own| favourite.is_some_and(|name| own.leaders.contains(&name)))
        {
            all[..=at].rotate_right(1);
        }
        all
    }

    fn of(results: Results<'a>, name: &'a str, data: &'a DatasetScores, view: View) -> Option<Self> {
        let ranking = results.rules().ranking?;
        let mut contest = Self {
            name,
            data,
            view,
            headline: ranking.headline,
            cost: ranking.budgeted?,
            results,
            leaders: Vec::new(),
            rivals: Vec::new(),
        };
        if view != View::Supported {
            contest.place_entries();
        }
        (contest.values() > 0).then_some(contest)
    }

    fn place_entries(&mut self) {
        let data = self.data;
        let rows = data.entries.iter().filter(|(_, row)| row.rank.is_some_and(|rank| rank.within_budget));
        let mut ranked = Vec::from_iter(rows.map(|(name, _)| name.as_str()));
        ranked.sort_by(|a, b| self.missed(a).rate().total_cmp(&self.missed(b).rate()));
        // As in the verdict, an entry that may have seen the data does not lead those that say they have not.
        let is_declared = |name: &&str| !is_undeclared(&data.entries[*name].standing);
        if let Some(best) = ranked.iter().copied().find(is_declared) {
            let least = self.missed(best).missed;
            ranked.retain(|name| is_declared(name) || self.missed(name).missed > least);
        }
        let least = ranked.first().map(|best| self.missed(best).missed);
        (self.leaders, self.rivals) =
            ranked.into_iter().partition(|name| Some(self.missed(name).missed) == least);
    }

    /// The most that any entry is scored on.
    pub fn values(&self) -> u64 {
        self.data.entries.keys().map(|name| self.missed(name).values).max().unwrap_or(0)
    }

    pub fn row(&self, name: &str) -> Option<&'a RowScores> {
        self.data.entries.get(name)
    }

    pub fn missed(&self, name: &str) -> Missed {
        self.row(name).map_or(Missed::default(), |row| self.missed_by(row))
    }

    pub fn missed_by(&self, row: &RowScores) -> Missed {
        row.view(self.view).map_or(Missed::default(), |pooled| Missed::of(&pooled.counts))
    }

    /// Of each type in the view.
    pub fn missed_by_type(&self, name: &str) -> BTreeMap<&'a str, Missed> {
        let Some(row) = self.row(name) else { return BTreeMap::new() };
        let lacks =
            |kind: &String| row.standing.supported_types.as_ref().is_some_and(|own| !own.contains(kind));
        let types = tables::scored_types(self.data, self.view).into_iter().map(|(kind, _)| kind);
        let types = types.filter(|kind| self.view != View::Supported || !lacks(kind));
        types.filter_map(|kind| Some((kind.as_str(), Missed::of(&row.by_type.get(kind)?.counts)))).collect()
    }

    /// Without a value where the row lacks the view.
    pub fn estimate(&self, row: &RowScores, measure: MeasureId) -> Estimate {
        row.view(self.view).map_or(Estimate::default(), |pooled| pooled.estimate(measure.name()))
    }

    pub fn is_over_budget(&self, row: &RowScores) -> bool {
        is_over_budget(row.full.value(self.cost), &self.results.scores.settings)
    }

    /// The paired test of the headline. Only the full view has one.
    pub fn pair(&self, one: &str, other: &str) -> Option<&'a Pair> {
        let pairs = headline_pairs(&self.data.pairs).into_iter().filter(|_| self.view == View::Full);
        pairs.into_iter().find(|pair| pair.is_between(one, other))
    }

    /// The ranked entries that scored better than the leaders, but may have seen the data.
    pub fn undeclared_ahead(&self) -> Vec<&'a str> {
        let Some(least) = self.leaders.first().map(|leader| self.missed(leader).missed) else {
            return Vec::new();
        };
        let ranked =
            self.data.entries.iter().filter(|(_, row)| row.rank.is_some_and(|rank| rank.within_budget));
        ranked.map(|(name, _)| name.as_str()).filter(|name| self.missed(name).missed < least).collect()
    }

    fn lead(&self, leader: &str) -> Option<&'a Lead> {
        let verdict = self.data.verdict.as_ref().filter(|_| self.view == View::Full)?;
        verdict
            .declared_lead
            .iter()
            .chain([&verdict.lead])
            .find(|lead| lead.entries.iter().any(|name| name == leader))
    }

    pub fn certainty(&self, leader: &str) -> Certainty<'a> {
        let fewer_names =
            self.lead(leader).and_then(|lead| lead.fewer_names.iter().find(|name| *name != leader));
        let undecided = self.undecided(leader);
        match fewer_names {
            Some(rival) => Certainty::NamesFirst(rival),
            None if self.leaders.len() > 1 => Certainty::Tie(undecided),
            None if self.rivals.is_empty() => Certainty::NoRival,
            None if self.headline_of(leader).high.is_none() => Certainty::Untested,
            None if undecided.is_empty() => Certainty::Real,
            None => Certainty::MayBeChance(undecided),
        }
    }

    /// The rivals that `leader` is not shown to beat.
    pub fn undecided(&self, leader: &str) -> Vec<&'a str> {
        let beats = |rival: &str| match self.pair(leader, rival) {
            Some(pair) => pair.winner.as_deref() == Some(leader),
            None => {
                let ends = self.headline_of(leader).high.zip(self.headline_of(rival).low);
                ends.is_some_and(|(own, other)| own < other)
            }
        };
        self.rivals.iter().copied().filter(|rival| !beats(rival)).collect()
    }

    fn headline_of(&self, name: &str) -> Estimate {
        self.row(name).map_or(Estimate::default(), |row| self.estimate(row, self.headline))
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
    pub fn series(&self, points: impl Fn(&str, &RowScores) -> Vec<Point>) -> Vec<Series> {
        let series = |(name, row): (&String, &RowScores)| {
            let standing = match row.rank {
                _ if self.leaders.contains(&name.as_str()) => Standing::Leading,
                Some(_) => Standing::Compared,
                None => Standing::NotCompared,
            };
            Series { name: name.clone(), standing, points: points(name, row) }
        };
        self.data.entries.iter().map(series).collect()
    }

    pub fn chart(&self) -> Block {
        let point = |_: &str, row: &RowScores| {
            let place = self.estimate(row, self.cost).value.zip(self.estimate(row, self.headline).value);
            Vec::from_iter(place.map(|(x, y)| Point { x, y, tooltip: self.figures(row) }))
        };
        let series = self.series(point);
        let has_unranked = series.iter().any(|series| series.standing == Standing::NotCompared);
        let grey = if has_unranked { " Grey ones have no rank." } else { "" };
        charts::plot(
            &format!("{}: lower left is better.{grey} {}", self.name, self.basis()),
            (&format!("{} (stretched near 0)", self.cost.title()), AxisScale::SmallPercent),
            (self.headline.title(), AxisScale::Percent),
            &series,
            Some(("budget", self.results.scores.settings.overmask_budget)),
        )
    }
}

/// The entries that lead on the most datasets, in name order. Among equals, real data counts before other kinds.
pub fn favourites<'a>(contests: &[Contest<'a>]) -> Vec<&'a str> {
    let mut leads: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    for contest in contests {
        for leader in &contest.leaders {
            let (all, real) = leads.entry(leader).or_default();
            *all += 1;
            *real += usize::from(contest.data.kind == Kind::Real);
        }
    }
    let most = leads.values().max().copied();
    leads.into_iter().filter(|&(_, own)| Some(own) == most).map(|(name, _)| name).collect()
}
