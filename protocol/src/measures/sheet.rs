//! The measures that one tally can give, each bound to the columns that it reads.

use super::{Better, FIXED_POINT, Formula, MeasureId, MeasureKey, MeasureUnit};
use crate::Protocol;
use crate::tally::{FIRST_FIGURE_COLUMN, MEAN_SUFFIX, SHARE_SUFFIX};
use crate::tasks::{Counted, Task};

/// A declared measure, ready to be worked out from a tally's totals.
#[derive(Clone, Debug)]
pub struct Measure {
    /// Its key in scores.
    pub name: String,
    pub lower_is_better: bool,
    /// No value is above 1, and a value may sit on a bound.
    pub is_rate: bool,
    /// The columns that [`Self::of`] takes, in order.
    pub inputs: Vec<usize>,
    better: Better,
    key: Option<MeasureKey>,
    formula: Formula,
    least: f64,
}

impl Measure {
    fn declared(protocol: Protocol, key: MeasureKey, inputs: Vec<usize>) -> Self {
        let declaration = key.id.declaration();
        let better = match declaration.better {
            Better::Neither => protocol.scoring().descriptive_wins,
            declared => declared,
        };
        Self {
            name: key.to_string(),
            lower_is_better: better == Better::Lower,
            is_rate: declaration.unit.is_bounded(),
            inputs,
            better,
            key: Some(key),
            formula: declaration.formula,
            least: declaration.unit.least(),
        }
    }

    /// `None` for a measure whose formula is not over the counts of spans and documents.
    fn of_counts(protocol: Protocol, id: MeasureId) -> Option<Self> {
        let counts = match id.declaration().formula {
            Formula::Ratio(part, whole) | Formula::Complement(part, whole) => vec![part, whole],
            Formula::SumRatio(part, other_part, whole) => vec![part, other_part, whole],
            Formula::FScore { precision, recall, .. } => [precision, recall].concat(),
            Formula::Mean | Formula::Share | Formula::WholeDataset => return None,
        };
        let inputs = counts.into_iter().map(|count| count as usize).collect();
        Some(Self::declared(protocol, id.into(), inputs))
    }

    /// The figure whose total is in the column `at`, and whose number of cases is in the next.
    fn of_figure(protocol: Protocol, column: &str, at: usize) -> Self {
        let (name, formula) = match column.strip_suffix(SHARE_SUFFIX) {
            Some(name) => (name, Formula::Share),
            None => (column.strip_suffix(MEAN_SUFFIX).unwrap_or(column), Formula::Mean),
        };
        let inputs = vec![at, at + 1];
        match MeasureKey::parse(name) {
            // The column says how it was added up, whoever wrote it.
            Some(key) => Self { formula, ..Self::declared(protocol, key, inputs) },
            // A later release may have tallied figures that this one lacks. They get a value and an interval, and no test.
            None => Self {
                name: name.into(),
                lower_is_better: false,
                is_rate: true,
                inputs,
                better: Better::Neither,
                key: None,
                formula,
                least: MeasureUnit::Score.least(),
            },
        }
    }

    /// `None` for a figure that leakmeter does not declare.
    pub fn key(&self) -> Option<&MeasureKey> {
        self.key.as_ref()
    }

    /// Whether one side of a gap in it is the better one.
    pub fn names_a_winner(&self) -> bool {
        self.better != Better::Neither
    }

    /// The inputs of a group at the least of the measure's range, and of one at `greatest`.
    /// Each has the denominators in `sizes`.
    pub(crate) fn extremes(&self, sizes: [f64; 4], greatest: f64) -> [[f64; 4]; 2] {
        let [_, b, c, d] = sizes;
        match self.formula {
            Formula::Ratio(..) | Formula::Share => [[0.0, b, 0.0, 0.0], [b, b, 0.0, 0.0]],
            Formula::SumRatio(..) => [[0.0, 0.0, c, 0.0], [c, 0.0, c, 0.0]],
            Formula::Complement(..) => [[b, b, 0.0, 0.0], [0.0, b, 0.0, 0.0]],
            Formula::Mean => [[0.0, b, 0.0, 0.0], [(greatest - self.least) * FIXED_POINT * b, b, 0.0, 0.0]],
            Formula::FScore { .. } => {
                // A tool that predicted nothing here might yet find all the gold of another group.
                let predicted = if b > 0.0 { b } else { d };
                let gold = if d > 0.0 { d } else { b };
                [[0.0, predicted, 0.0, gold], [predicted, predicted, gold, gold]]
            }
            Formula::WholeDataset => [[0.0; 4]; 2],
        }
    }

    /// Whether it is the mean of one value for each document.
    pub fn is_mean(&self) -> bool {
        matches!(self.formula, Formula::Mean)
    }

    /// From the totals of [`Self::inputs`], in order. NaN stands for null.
    #[inline]
    pub fn of(&self, [a, b, c, d]: [f64; 4]) -> f64 {
        let ratio = |above: f64, below: f64| if below > 0.0 { above / below } else { f64::NAN };
        match self.formula {
            Formula::Ratio(..) | Formula::Share => ratio(a, b),
            Formula::SumRatio(..) => ratio(a + b, c),
            Formula::Complement(..) => ratio(b - a, b),
            Formula::Mean => ratio(a, b * FIXED_POINT) + self.least,
            Formula::FScore { beta, .. } => f_score(beta, [a, b], [c, d]),
            Formula::WholeDataset => f64::NAN,
        }
    }

    /// From the totals of all columns.
    pub fn value(&self, counts: &[u64]) -> Option<f64> {
        let input = |at: usize| self.inputs.get(at).map_or(0.0, |&column| counts[column] as f64);
        let value = self.of(std::array::from_fn(input));
        (!value.is_nan()).then_some(value)
    }
}

/// Null with neither predictions nor gold, and 0 where either side has no hit.
#[inline]
fn f_score(beta: f64, [right, predicted]: [f64; 2], [found, gold]: [f64; 2]) -> f64 {
    if predicted == 0.0 && gold == 0.0 {
        return f64::NAN;
    }
    if right == 0.0 || found == 0.0 {
        return 0.0;
    }
    let precision = right / predicted;
    let recall = found / gold;
    (1.0 + beta * beta) * precision * recall / (beta * beta * precision + recall)
}

pub struct Sheet {
    pub measures: Vec<Measure>,
    /// The places of the measures that get averages and pairwise tests, the headline first.
    pub compared: Vec<usize>,
}

impl Sheet {
    /// For a tally of this task that has these columns.
    pub fn new(protocol: Protocol, task: Task, columns: &[String]) -> Self {
        let measures = match task.rules().counted {
            Counted::Spans => span_measures(protocol),
            Counted::Figures => figure_measures(protocol, columns),
        };
        let mut sheet = Self { measures, compared: Vec::new() };
        let compared = protocol.scoring().of(task).compared;
        sheet.compared = compared.iter().filter_map(|id| sheet.position(id.name())).collect();
        sheet
    }

    /// For detectors under today's rules, which fix their columns.
    pub fn of_detectors() -> Self {
        Self::new(Protocol::CURRENT, Task::Detect, &[])
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.measures.iter().position(|measure| measure.name == name)
    }

    pub fn get(&self, name: &str) -> Option<&Measure> {
        self.position(name).map(|at| &self.measures[at])
    }

    /// The declared measures, in order.
    pub fn keys(&self) -> impl Iterator<Item = &MeasureKey> {
        self.measures.iter().filter_map(Measure::key)
    }

    /// The first measure of this id, whichever judge or encoder gave it.
    pub fn first(&self, id: MeasureId) -> Option<&MeasureKey> {
        self.keys().find(|key| key.id == id)
    }

    pub fn compared_measures(&self) -> impl Iterator<Item = &Measure> {
        self.compared.iter().map(|&at| &self.measures[at])
    }
}

fn span_measures(protocol: Protocol) -> Vec<Measure> {
    protocol.scoring().span_measures().filter_map(|id| Measure::of_counts(protocol, id)).collect()
}

fn figure_measures(protocol: Protocol, columns: &[String]) -> Vec<Measure> {
    let completion = Measure::of_counts(protocol, MeasureId::CompletionRate);
    let totals = (FIRST_FIGURE_COLUMN..columns.len().saturating_sub(1)).step_by(2);
    let figures = totals.map(|at| Measure::of_figure(protocol, &columns[at], at));
    completion.into_iter().chain(figures).collect()
}
