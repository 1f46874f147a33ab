//! The trade among rewriters, in words and as a chart.

use std::collections::BTreeMap;

use leakmeter_messages::wording::{and, count, joined};
use leakmeter_protocol::measures::{MeasureId, MeasureKey, MeasureUnit};
use leakmeter_protocol::scores::{DatasetScores, Estimate};
use leakmeter_protocol::trade::{Attacked, Offer, Trade};
use leakmeter_runs::attack::Attack;

use crate::Results;
use crate::charts::{self, AxisScale, Emphasis, PlotPoint, Series};
use crate::model::{Block, Cell, percent, shown};

/// One of the two sides of the trade.
pub struct TitledMeasure {
    pub title: String,
    pub unit: MeasureUnit,
}

pub struct TradeOff<'a> {
    pub given_away: TitledMeasure,
    pub kept: TitledMeasure,
    /// Without a judge, likeness to the original stands in for utility.
    pub has_utility: bool,
    pub records: usize,
    /// What the attacker links of the unchanged text, where what is given away is the linked rate.
    pub unchanged: Option<Estimate>,
    pub decided: Trade<'a>,
    is_attack_in_doubt: bool,
}

impl<'a> TradeOff<'a> {
    /// `None` where either side has no measure.
    pub fn of(results: Results, data: &'a DatasetScores, attack: Option<&Attack>) -> Option<Self> {
        let attacked = attack.map(|attack| Attacked {
            unchanged: attack.unchanged.linked_rate,
            by_entry: attack.entries.iter().map(|(name, own)| (name.as_str(), own.linked_rate)).collect(),
        });
        let decided = Trade::of(results.scores, data, attacked.as_ref())?;
        let titled = |key: &MeasureKey| TitledMeasure { title: results.title(key), unit: key.unit() };
        Some(Self {
            given_away: titled(&decided.given_away),
            kept: titled(&decided.kept),
            has_utility: decided.kept.id == MeasureId::UtilityScore,
            records: attack.map_or(data.documents, |attack| attack.records),
            unchanged: attacked.map(|attacked| attacked.unchanged),
            decided,
            is_attack_in_doubt: attack.is_some_and(|attack| !attack.beats_chance()),
        })
    }

    pub fn how_sure(&self) -> String {
        if self.is_attack_in_doubt {
            return "None of this can be trusted: the attack is not shown to beat chance even on the unchanged text.".into();
        }
        let records = count(self.records);
        let reach = self.decided.offers.iter().filter_map(|offer| {
            let own = offer.given_away;
            Some((own.high? - own.value?).max(own.value? - own.low?))
        });
        let mut sentence = match reach
            .reduce(f64::max)
            .filter(|_| self.given_away.unit == MeasureUnit::Percent)
        {
            Some(reach) => format!(
                "On {records} records, what a tool gives away is known to within {} points, so smaller gaps may be chance",
                percent(reach)
            ),
            None => format!("That rests on {records} records"),
        };
        if let Some(unchanged) = self.unchanged.and_then(|estimate| estimate.value) {
            sentence += &format!("; with no tool, {}% are linked", percent(unchanged));
        }
        if !self.has_utility {
            sentence += "; no judge said what meaning is kept, so likeness to the original stands in";
        }
        sentence + "."
    }

    fn figures(&self, offer: &Offer) -> String {
        let figure = |side: &TitledMeasure, estimate: Estimate| {
            format!("{} {}", side.title, shown(side.unit, estimate.value))
        };
        format!("{}, {}", figure(&self.given_away, offer.given_away), figure(&self.kept, offer.kept))
    }

    /// Which to choose among, and why not the others. Together they name every tool.
    pub fn sentences(&self) -> Vec<String> {
        let frontier = self.decided.frontier();
        let described = |offer: &&Offer| format!("{} ({})", offer.name, self.figures(offer));
        let choice = match frontier.as_slice() {
            [] => "No tool can be chosen.".into(),
            [only] if self.decided.offers.len() == 1 => format!("Only {} ran.", described(only)),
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
        for offer in self.decided.offers.iter().filter(|offer| !is_chosen(offer)) {
            let why = match &offer.set_apart {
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
        for offer in &self.decided.offers {
            let series = by_tool.entry(offer.tool()).or_insert_with(|| Series {
                name: offer.tool().into(),
                standing: Emphasis::Compared,
                points: Vec::new(),
            });
            if offer.is_on_frontier {
                series.standing = Emphasis::Leading;
            }
            let setting = offer.row.standing.sweep.as_ref();
            let setting = setting.map_or(String::new(), |point| format!("{} {}, ", point.key, point.value));
            let tooltip = format!("{setting}{}, on {records} records", self.figures(offer));
            series.points.extend(offer.kept.value.zip(offer.given_away.value).map(|(x, y)| PlotPoint {
                x,
                y,
                tooltip,
            }));
        }
        let mut series = Vec::from_iter(by_tool.into_values());
        if let Some(unchanged) = self.unchanged {
            let tooltip = format!("linked {}", Cell::estimate(MeasureUnit::Percent, unchanged).line());
            let points = Vec::from_iter(unchanged.value.map(|y| PlotPoint { x: 1.0, y, tooltip }));
            series.push(Series { name: "unchanged text".into(), standing: Emphasis::NotCompared, points });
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
