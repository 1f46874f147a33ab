//! How the detectors stand on one dataset, in one view: who leads, and how sure that is.

use std::collections::BTreeMap;

use crate::Ranking;
use crate::decisions::{Certainty, Contest, Leader, Missed};
use crate::measures::{Formula, MeasureId};
use crate::ranking::is_over_budget;
use crate::scores::{DatasetScores, Estimate, RowScores, Settings};
use crate::tasks::detect::Control;
use crate::tasks::detect::counts::Count;
use crate::verdict::is_undeclared;
use crate::views::View;

impl Missed {
    pub fn of(headline: MeasureId, counts: &BTreeMap<String, u64>) -> Self {
        let get = |count: Count| counts.get(count.name()).copied().unwrap_or(0);
        match headline.declaration().formula {
            Formula::Ratio(part, whole) => Self { missed: get(part), values: get(whole) },
            Formula::SumRatio(part, other, whole) => {
                Self { missed: get(part).saturating_add(get(other)), values: get(whole) }
            }
            _ => Self::default(),
        }
    }

    pub fn in_view(headline: MeasureId, row: &RowScores, view: View) -> Self {
        row.view(view).map_or(Self::default(), |pooled| Self::of(headline, &pooled.counts))
    }

    pub fn plus(self, other: Self) -> Self {
        Self { missed: self.missed + other.missed, values: self.values + other.values }
    }

    /// 0 where there are no values.
    pub fn rate(self) -> f64 {
        self.missed as f64 / self.values.max(1) as f64
    }
}

impl Contest {
    pub fn leader(&self, entry: &str) -> Option<&Leader> {
        self.leaders.iter().find(|leader| leader.entry == entry)
    }

    pub fn is_led_by(&self, entry: &str) -> bool {
        self.leader(entry).is_some()
    }
}

/// One dataset's scores in one view, with the rules that decide its [`Contest`].
#[derive(Clone, Copy)]
pub struct Standings<'a> {
    pub name: &'a str,
    pub data: &'a DatasetScores,
    pub view: View,
    pub ranking: Ranking,
    pub settings: &'a Settings,
}

impl<'a> Standings<'a> {
    pub fn missed(self, entry: &str) -> Missed {
        self.data.entries.get(entry).map_or(Missed::default(), |row| self.missed_by(row))
    }

    pub fn missed_by(self, row: &RowScores) -> Missed {
        Missed::in_view(self.ranking.headline, row, self.view)
    }

    /// The most that any entry is scored on.
    pub fn values(self) -> u64 {
        self.data.entries.values().map(|row| self.missed_by(row).values).max().unwrap_or(0)
    }

    /// Without a value where the row lacks the view.
    pub fn estimate(self, row: &RowScores, measure: MeasureId) -> Estimate {
        row.view(self.view).map_or(Estimate::default(), |pooled| pooled.estimate(measure.name()))
    }

    /// Its value on the measure that has a budget, which always goes by the full view.
    pub fn spent(self, row: &RowScores) -> Option<f64> {
        row.full.value(self.ranking.budgeted?)
    }

    pub fn is_over_budget(self, row: &RowScores) -> bool {
        is_over_budget(self.spent(row), self.settings)
    }

    pub(crate) fn contest(self) -> Contest {
        let (leaders, rivals) = self.leaders_and_rivals();
        let least = leaders.first().map_or(0, |leader| self.missed(leader).missed);
        let is_ahead = |row: &RowScores| self.missed_by(row).missed < least;
        let over_budget = self.data.entries.iter().filter(|(_, row)| self.is_over_budget(row));
        let over_budget = over_budget.filter(|(_, row)| is_ahead(row) && !row.is_excluded());
        let spent = |row: &RowScores| self.spent(row).unwrap_or(0.0);
        let control = self.data.controls.get(Control::MaskCapitals.name());
        Contest {
            dataset: self.name.into(),
            leaders: leaders.iter().map(|leader| self.leader(leader, leaders.len(), &rivals)).collect(),
            rivals: rivals.iter().map(|&rival| rival.into()).collect(),
            undeclared_ahead: self
                .qualified()
                .filter(|(_, row)| is_ahead(row))
                .map(|(name, _)| name.clone())
                .collect(),
            over_budget_ahead: over_budget
                .min_by(|(_, a), (_, b)| spent(a).total_cmp(&spent(b)))
                .map(|(name, _)| name.clone()),
            control_ahead: control.is_some_and(|row| !self.is_over_budget(row) && is_ahead(row)),
        }
    }

    fn qualified(self) -> impl Iterator<Item = (&'a String, &'a RowScores)> {
        self.data.entries.iter().filter(|(_, row)| row.qualifies())
    }

    fn leaders_and_rivals(self) -> (Vec<&'a str>, Vec<&'a str>) {
        // In the supported view each entry is scored on other types, so no two can be compared.
        let compared = self.qualified().filter(|_| self.view != View::Supported);
        let mut ranked = Vec::from_iter(compared.map(|(name, _)| name.as_str()));
        ranked.sort_by(|a, b| self.missed(a).rate().total_cmp(&self.missed(b).rate()));
        // As in the verdict, an entry that may have seen the data does not lead those that say they have not.
        let is_declared = |name: &&str| !is_undeclared(&self.data.entries[*name].standing);
        if let Some(best) = ranked.iter().copied().find(is_declared) {
            let least = self.missed(best).missed;
            ranked.retain(|name| is_declared(name) || self.missed(name).missed > least);
        }
        let least = ranked.first().map(|best| self.missed(best).missed);
        ranked.into_iter().partition(|name| Some(self.missed(name).missed) == least)
    }

    fn leader(self, entry: &str, leaders: usize, rivals: &[&str]) -> Leader {
        let undecided = rivals.iter().filter(|rival| !self.beats(entry, rival));
        let undecided = Vec::from_iter(undecided.map(|&rival| rival.to_owned()));
        let certainty = match self.fewer_names_than(entry) {
            Some(rival) => Certainty::NamesFirst(rival.clone()),
            None if leaders > 1 => Certainty::Tie,
            None if rivals.is_empty() => Certainty::NoRival,
            None if self.headline_of(entry).high.is_none() => Certainty::Untested,
            None if undecided.is_empty() => Certainty::Real,
            None => Certainty::MayBeChance,
        };
        Leader { entry: entry.into(), certainty, undecided }
    }

    fn fewer_names_than(self, leader: &str) -> Option<&'a String> {
        let verdict = self.data.verdict.as_ref().filter(|_| self.view == View::Full)?;
        let mut leads = verdict.declared_lead.iter().chain([&verdict.lead]);
        let lead = leads.find(|lead| lead.entries.iter().any(|name| name == leader))?;
        lead.fewer_names.iter().find(|name| *name != leader)
    }

    /// Only the full view has paired tests. In another, the two intervals must not meet.
    fn beats(self, leader: &str, rival: &str) -> bool {
        let mut on_headline =
            self.data.pairs.iter().filter(|pair| pair.metric == self.ranking.headline.name());
        match on_headline.find(|pair| self.view == View::Full && pair.is_between(leader, rival)) {
            Some(pair) => pair.winner.as_deref() == Some(leader),
            None => {
                let ends = self.headline_of(leader).high.zip(self.headline_of(rival).low);
                ends.is_some_and(|(own, other)| own < other)
            }
        }
    }

    fn headline_of(self, entry: &str) -> Estimate {
        self.estimate(&self.data.entries[entry], self.ranking.headline)
    }
}
