//! What planted values show of an entry: its misses by type and variation, and which of those are weaknesses.

mod planting;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::missed::Missed;
use crate::policy::BLIND_ABOVE;
use crate::statistics::ALPHA;
use crate::statistics::significance::{fisher, holm};

pub use planting::{Decoy, DecoyKind, Planting, Variation};

/// With fewer in a cell, even missing them all can be chance.
pub const LEAST_VALUES: u64 = 8;
/// A tool that finds most values of a type does not miss this share of the plain ones by chance.
const BEYOND_CHANCE: f64 = 0.8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProbeCounts {
    /// The planted values and their misses, for each type and variation.
    pub cells: Vec<ProbeCell>,
    /// What was planted and must stay, by its kind.
    pub decoys: Vec<DecoyCounts>,
    /// The letters and digits of the unlabelled text around the plain cases.
    pub own_letters: u64,
    /// How many of `own_letters` are masked.
    pub own_letters_masked: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProbeCell {
    #[serde(rename = "type")]
    pub kind: String,
    pub variation: Variation,
    #[serde(flatten)]
    pub counts: Missed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DecoyCounts {
    pub kind: DecoyKind,
    pub values: u64,
    /// Wholly or in part.
    pub masked: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Probe {
    #[serde(flatten)]
    pub counts: ProbeCounts,
    /// The share of `own_letters` that is masked.
    pub own_text_masked: Option<f64>,
    /// The worst first.
    pub weaknesses: Vec<Weakness>,
}

/// A variation under which an entry misses more than chance explains.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Weakness {
    pub variation: Variation,
    /// The worst first.
    pub types: Vec<String>,
}

impl ProbeCounts {
    pub fn of(&self, kind: &str, variation: Variation) -> Missed {
        self.sum(|cell| cell.kind == kind && cell.variation == variation)
    }

    pub fn sum(&self, is_meant: impl Fn(&ProbeCell) -> bool) -> Missed {
        self.cells
            .iter()
            .filter(|cell| is_meant(cell))
            .fold(Missed::default(), |sum, cell| sum.plus(cell.counts))
    }

    /// Whether most cells are too small for any weakness to be named.
    pub fn has_too_few(&self) -> bool {
        2 * self.cells.iter().filter(|cell| cell.counts.values < LEAST_VALUES).count() > self.cells.len()
    }

    /// How many values of the cell are missed beyond what its plain case explains.
    fn excess(&self, cell: &ProbeCell) -> f64 {
        let plain = Some(cell.variation).filter(|&own| own != Variation::Plain);
        let usual = plain.map_or(0.0, |_| self.of(&cell.kind, Variation::Plain).rate());
        cell.counts.missed as f64 - usual * cell.counts.values as f64
    }

    fn weak_cells(&self) -> Vec<&ProbeCell> {
        let (mut weak, varied): (Vec<&ProbeCell>, Vec<_>) =
            self.cells.iter().partition(|cell| cell.variation == Variation::Plain);
        weak.retain(|ProbeCell { kind, counts, .. }| {
            let least = counts.rate().min(self.sum(|cell| cell.kind == *kind).rate());
            counts.values >= LEAST_VALUES && (least > BLIND_ABOVE || counts.rate() >= BEYOND_CHANCE)
        });
        let p_value = |cell: &&ProbeCell| fisher(cell.counts, self.of(&cell.kind, Variation::Plain));
        let p_values = holm(&Vec::from_iter(varied.iter().map(p_value)));
        weak.extend(varied.into_iter().zip(p_values).filter(|&(_, p)| p < ALPHA).map(|(cell, _)| cell));
        // A tool that reads only the first lines misses both, and its fault is at depth.
        let deep = Vec::from_iter(
            weak.iter().filter(|own| own.variation == Variation::LongDeep).map(|own| &own.kind),
        );
        weak.retain(|own| own.variation != Variation::LongStart || !deep.contains(&&own.kind));
        weak
    }
}

impl From<ProbeCounts> for Probe {
    fn from(counts: ProbeCounts) -> Self {
        let mut weak = counts.weak_cells();
        weak.sort_by(|a, b| counts.excess(b).total_cmp(&counts.excess(a)));
        let mut by_variation = BTreeMap::<Variation, (f64, Vec<String>)>::new();
        for cell in weak {
            let (excess, types) = by_variation.entry(cell.variation).or_default();
            *excess += counts.excess(cell);
            types.push(cell.kind.clone());
        }
        let mut all = Vec::from_iter(by_variation);
        all.sort_by(|(_, (a, _)), (_, (b, _))| b.total_cmp(a));
        Self {
            weaknesses: all
                .into_iter()
                .map(|(variation, (_, types))| Weakness { variation, types })
                .collect(),
            own_text_masked: Missed { missed: counts.own_letters_masked, values: counts.own_letters }
                .rate_if_any(),
            counts,
        }
    }
}
