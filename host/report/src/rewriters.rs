//! The sections of a report on rewriters.

use std::collections::BTreeMap;

use leakmeter_messages::wording::count;
use leakmeter_protocol::measures::{MeasureId, MeasureKey};
use leakmeter_protocol::scores::{DatasetScores, Estimate};
use leakmeter_protocol::tasks::rewrite::BEFORE_REPAIR;
use leakmeter_protocol::trade::Offer;
use leakmeter_protocol::views::View;

use crate::charts::{self, AxisScale, Emphasis, PlotPoint, Series};
use crate::model::{Block, Cell, Section};
use crate::per_document::{breakdowns, distributions, headline, nothing_more};
use crate::task_sections::TaskSections;
use crate::verdict::trade_off::{TitledMeasure, TradeOff};
use crate::{Results, judges, tables};

pub fn sections(results: Results) -> TaskSections {
    let judging = results.account.and_then(|account| account.judging.as_ref());
    TaskSections {
        leading: vec![headline(results, "Privacy against utility", |name, data| {
            along_sweeps(results, name, data)
        })],
        details: vec![
            breakdowns(results, nothing_more),
            distributions(results),
            Section::new(
                "The judges' controls",
                judging.map(|judging| judges::control_scores(&judging.judges)),
            ),
            Section::new("Correlations", judging.map(judges::correlations)),
            results.each_dataset("All measures", |name, data| all_measures(results, name, data)),
        ],
    }
}

/// What is given away and what is kept, along each sweep.
fn along_sweeps(results: Results, name: &str, data: &DatasetScores) -> Vec<Block> {
    let Some(trade) = TradeOff::of(results, data, None) else { return Vec::new() };
    let Some(sweep) = data.entries.values().find_map(|row| row.standing.sweep.as_ref()) else {
        return Vec::new();
    };
    let records = count(data.documents);
    let chart = |side: &TitledMeasure, estimate: fn(&Offer) -> Estimate| {
        let mut curves: BTreeMap<&str, Vec<PlotPoint>> = BTreeMap::new();
        for offer in &trade.decided.offers {
            let Some((at, y)) = offer.row.standing.sweep.as_ref().zip(estimate(offer).value) else {
                continue;
            };
            let figure = Cell::estimate(side.unit, estimate(offer)).line();
            let tooltip = format!("{} {}, {} {figure}, on {records} records", at.key, at.value, side.title);
            curves.entry(&at.family).or_default().push(PlotPoint { x: at.value, y, tooltip });
        }
        let series =
            |(name, points): (&str, _)| Series { name: name.into(), standing: Emphasis::Compared, points };
        charts::plot(
            &format!("{name}: {} by {}. Each point rests on {records} records.", side.title, sweep.key),
            (&sweep.key, AxisScale::Logarithmic),
            (&side.title, AxisScale::Plain),
            &Vec::from_iter(curves.into_iter().map(series)),
            None,
        )
    };
    vec![chart(&trade.given_away, |offer| offer.given_away), chart(&trade.kept, |offer| offer.kept)]
}

/// The measures of repair get a table of their own, with the entries that can repair.
fn all_measures(results: Results, name: &str, data: &DatasetScores) -> Vec<Block> {
    let mut plain = Vec::new();
    let mut of_repair: Vec<MeasureKey> = Vec::new();
    for key in results.sheet(data).keys() {
        match BEFORE_REPAIR.into_iter().find(|&(_, before)| before == key.id) {
            Some((after, before)) => of_repair.extend([before, after].map(MeasureKey::from)),
            None if key.id == MeasureId::Repairs => of_repair.push(key.clone()),
            None => plain.push(key.clone()),
        }
    }
    let mut repairers = DatasetScores { entries: data.entries.clone(), ..DatasetScores::default() };
    repairers.entries.retain(|_, row| row.full.value(MeasureId::Repairs).is_some());
    vec![
        tables::headline(results, name, data, View::Full, &plain),
        tables::headline(
            results,
            &format!("{name}: before and after repair"),
            &repairers,
            View::Full,
            &of_repair,
        ),
    ]
}
