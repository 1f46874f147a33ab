//! Rewriters have no order: each gives some meaning up for some privacy. This finds those worth choosing among.

use std::collections::BTreeMap;

use leakmeter_messages::wording::{and, count, joined};
use leakmeter_protocol::measures::{Better, MeasureId, MeasureKey, MeasureUnit};
use leakmeter_protocol::ranking::why_unranked;
use leakmeter_protocol::scores::{DatasetScores, Estimate, RowScores};
use leakmeter_protocol::tally::family;
use leakmeter_protocol::tasks::rewrite::{GIVEN_AWAY, KEPT};
use leakmeter_runs::attack::Attack;

use crate::charts::{self, AxisScale, Point, Series, Standing};
use crate::model::{Block, Cell, shown};
use crate::{Results, tables};

/// One of the two sides of the trade.
pub struct Side {
    pub title: String,
    pub unit: MeasureUnit,
}

/// An entry, or one point of a sweep.
pub struct Offer<'a> {
    pub name: &'a str,
    pub row: &'a RowScores,
    pub given_away: Estimate,
    pub kept: Estimate,
}

pub struct TradeOff<'a> {
    pub given_away: Side,
    pub kept: Side,
    /// Without a judge, likeness to the original stands in for utility.
    pub has_utility: bool,
    pub records: usize,
    /// What the attacker links of the unchanged text, where what is given away is the linked rate.
    pub unchanged: Option<Estimate>,
    pub offers: Vec<Offer<'a>>,
}

impl Offer<'_> {
    fn tool(&self) -> &str {
        family(self.name, &self.row.standing.sweep)
    }

    /// It is as good on both sides, and better on one.
    fn beats(&self, other: &Self) -> bool {
        let is_as_good =
            self.given_away.value <= other.given_away.value && self.kept.value >= other.kept.value;
        is_as_good && (self.given_away.value, self.kept.value) != (other.given_away.value, other.kept.value)
    }
}

impl<'a> TradeOff<'a> {
    /// With an attack, what is given away is the linked rate. `None` where either side has no measure.
    pub fn of(results: Results, data: &'a DatasetScores, attack: Option<&Attack>) -> Option<Self> {
        let sheet = results.sheet(data);
        let side = |key: &MeasureKey| Side { title: results.title(key), unit: key.unit() };
        let kept = KEPT.iter().find_map(|&id| sheet.first(id))?;
        let has_a_better_way = |id: &&MeasureId| results.protocol.better(**id) != Better::Neither;
        let leakage = GIVEN_AWAY.iter().filter(has_a_better_way).find_map(|&id| sheet.first(id));
        let given_away = match attack {
            Some(_) => Side { title: "linked".into(), unit: MeasureUnit::Percent },
            None => side(leakage?),
        };
        let offer = |(name, row): (&'a String, &'a RowScores)| {
            let given_away = match attack {
                Some(attack) => attack.entries.get(name)?.linked_rate,
                None => row.full.estimate(&leakage?.to_string()),
            };
            let kept = row.full.estimate(&kept.to_string());
            given_away.value.and(kept.value).map(|_| Offer { name, row, given_away, kept })
        };
        let offers = Vec::from_iter(tables::ordered(data).into_iter().filter_map(offer));
        (!offers.is_empty()).then(|| Self {
            given_away,
            kept: side(kept),
            has_utility: kept.id == MeasureId::UtilityScore,
            records: attack.map_or(data.documents, |attack| attack.records),
            unchanged: attack.map(|attack| attack.unchanged.linked_rate),
            offers,
        })
    }

    /// Why it is none to choose. Where the protocol compares no entry, only having seen the data counts.
    fn why_set_apart(&self, offer: &Offer) -> Option<String> {
        let compares_any = self.offers.iter().any(|other| why_unranked(&other.row.standing).is_none());
        let unranked =
            why_unranked(&offer.row.standing).filter(|_| compares_any || tables::is_excluded(offer.row));
        // Doing nothing keeps all, so it beats an entry that stops no link.
        let is_idle = self.unchanged.is_some_and(|unchanged| offer.given_away.value >= unchanged.value);
        unranked.or(is_idle.then(|| "leaves as many people linked as the unchanged text does".into()))
    }

    /// An entry that is set apart beats none, and is none to choose.
    pub fn is_on_frontier(&self, offer: &Offer) -> bool {
        let is_compared = |offer: &Offer| self.why_set_apart(offer).is_none();
        is_compared(offer) && !self.offers.iter().any(|other| other.beats(offer) && is_compared(other))
    }

    /// The offers that no other beats, from the one that keeps most.
    pub fn frontier(&self) -> Vec<&Offer<'a>> {
        let mut unbeaten = Vec::from_iter(self.offers.iter().filter(|offer| self.is_on_frontier(offer)));
        unbeaten.sort_by(|a, b| b.kept.value.partial_cmp(&a.kept.value).unwrap_or(std::cmp::Ordering::Equal));
        unbeaten
    }

    fn figures(&self, offer: &Offer) -> String {
        let figure =
            |side: &Side, estimate: Estimate| format!("{} {}", side.title, shown(side.unit, estimate.value));
        format!("{}, {}", figure(&self.given_away, offer.given_away), figure(&self.kept, offer.kept))
    }

    /// Which to choose among, and why not the others. Together they name every tool.
    pub fn sentences(&self) -> Vec<String> {
        let frontier = self.frontier();
        let described = |offer: &&Offer| format!("{} ({})", offer.name, self.figures(offer));
        let choice = match frontier.as_slice() {
            [] => "No tool can be chosen.".into(),
            [only] if self.offers.len() == 1 => format!("Only {} ran.", described(only)),
            [only] => format!("Choose {}: no other gives away less or keeps more.", described(only)),
            [first, between @ .., last] if first.kept.value == last.kept.value => {
                let names = [first].into_iter().chain(between).chain([last]).map(|offer| offer.name);
                format!(
                    "Choose {}, which tie ({}).",
                    leakmeter_messages::wording::or(names),
                    self.figures(first)
                )
            }
            [first, between @ .., last] => {
                let middle = match between {
                    [] => String::new(),
                    between => format!(", with {} in between", and(between.iter().map(|offer| offer.name))),
                };
                format!(
                    "No tool is best, since hiding more keeps less: {} keeps most, and {} gives away least{middle}.",
                    described(first),
                    described(last)
                )
            }
        };
        [choice].into_iter().chain(self.passed_over(&frontier)).collect()
    }

    fn passed_over(&self, frontier: &[&Offer]) -> Option<String> {
        let is_chosen = |offer: &Offer| frontier.iter().any(|chosen| chosen.tool() == offer.tool());
        let mut reasons: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for offer in self.offers.iter().filter(|offer| !is_chosen(offer)) {
            let why = match self.why_set_apart(offer) {
                Some(reason) => format!("it {reason}"),
                None => "another does at least as well on both counts".into(),
            };
            let tools = reasons.entry(why).or_default();
            if !tools.contains(&offer.tool()) {
                tools.push(offer.tool());
            }
        }
        let reasons = Vec::from_iter(reasons.iter().map(|(why, tools)| match tools.as_slice() {
            [only] => format!("{only}, since {why}"),
            several => format!("each of {}, since {why}", and(several)),
        }));
        (!reasons.is_empty()).then(|| format!("Pass over {}.", joined(reasons, "; and ")))
    }

    /// A sweep's points make one curve.
    pub fn chart(&self, dataset: &str) -> Block {
        let records = count(self.records);
        let mut by_tool: BTreeMap<&str, Series> = BTreeMap::new();
        for offer in &self.offers {
            let series = by_tool.entry(offer.tool()).or_insert_with(|| Series {
                name: offer.tool().into(),
                standing: Standing::Compared,
                points: Vec::new(),
            });
            if self.is_on_frontier(offer) {
                series.standing = Standing::Leading;
            }
            let setting = offer.row.standing.sweep.as_ref();
            let setting = setting.map_or(String::new(), |point| format!("{} {}, ", point.key, point.value));
            let tooltip = format!("{setting}{}, on {records} records", self.figures(offer));
            series.points.extend(offer.kept.value.zip(offer.given_away.value).map(|(x, y)| Point {
                x,
                y,
                tooltip,
            }));
        }
        let mut series = Vec::from_iter(by_tool.into_values());
        if let Some(unchanged) = self.unchanged {
            let tooltip = format!("linked {}", Cell::estimate(MeasureUnit::Percent, unchanged).line());
            let points = Vec::from_iter(unchanged.value.map(|y| Point { x: 1.0, y, tooltip }));
            series.push(Series { name: "unchanged text".into(), standing: Standing::NotCompared, points });
        }
        let reading = if self.has_utility {
            "Lower right is better"
        } else {
            "Further right is more like the original"
        };
        let scale =
            if self.given_away.unit == MeasureUnit::Percent { AxisScale::Percent } else { AxisScale::Plain };
        charts::plot(
            &format!(
                "{dataset}: what is given away against what is kept. {reading}, and no other beats a bold name on \
                 both. Each point rests on {records} records."
            ),
            (&self.kept.title, AxisScale::Plain),
            (&self.given_away.title, scale),
            &series,
            None,
        )
    }
}
