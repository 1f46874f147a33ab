//! Every measure, as a formula over counts that add up across documents.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::detection::counts::Count;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    #[default]
    Detect,
    Rewrite,
    Language,
    Clean,
    /// Sentence and token vectors, for the similarity measures. No study has this task.
    #[schemars(skip)]
    Embed,
}

impl Task {
    pub fn name(self) -> &'static str {
        ["detect", "rewrite", "language", "clean", "embed"][self as usize]
    }
}

/// A per-document value is stored in these parts of one, so that sums are exact in any order.
pub const FIXED_POINT: f64 = 1e6;

#[derive(Clone, Copy, Debug)]
enum Formula {
    /// `[numerator, denominator]`
    Ratio,
    /// `[one numerator, another, denominator]`
    SumRatio,
    /// `[numerator, denominator]`, taken from 1.
    Complement,
    /// `[precision's numerator, its denominator, recall's numerator, its denominator]`
    F { beta_squared: f64 },
    /// `[fixed-point sum, number of values]`
    Mean { floor: f64 },
}

#[derive(Clone, Debug)]
pub struct Measure {
    pub name: String,
    pub lower_is_better: bool,
    /// It lies between 0 and 1, and may sit on either bound.
    pub is_rate: bool,
    /// The columns that [`Self::of`] takes, in order.
    pub inputs: Vec<usize>,
    formula: Formula,
}

impl Measure {
    /// NaN stands for null.
    #[inline]
    pub fn of(&self, [a, b, c, d]: [f64; 4]) -> f64 {
        let ratio = |above: f64, below: f64| if below > 0.0 { above / below } else { f64::NAN };
        match self.formula {
            Formula::Ratio => ratio(a, b),
            Formula::SumRatio => ratio(a + b, c),
            Formula::Complement => ratio(b - a, b),
            Formula::Mean { floor } => ratio(a, b * FIXED_POINT) + floor,
            Formula::F { .. } if b == 0.0 && d == 0.0 => f64::NAN,
            Formula::F { .. } if a == 0.0 || c == 0.0 => 0.0,
            Formula::F { beta_squared } => {
                let (precision, recall) = (a / b, c / d);
                (1.0 + beta_squared) * precision * recall / (beta_squared * precision + recall)
            }
        }
    }

    pub fn value(&self, counts: &[u64]) -> Option<f64> {
        let inputs =
            std::array::from_fn(|at| self.inputs.get(at).map_or(0.0, |&column| counts[column] as f64));
        Some(self.of(inputs)).filter(|value| !value.is_nan())
    }
}

/// The columns of a task's counts and the measures over them.
pub struct Sheet {
    pub measures: Vec<Measure>,
    /// The measures that get averages and pairwise tests, the headline first.
    pub compared: Vec<usize>,
}

impl Sheet {
    pub fn detection() -> Self {
        use {Count::*, Formula::*};
        let mut measures = Vec::new();
        let mut add = |name: &str, lower_is_better, formula, inputs: &[Count]| {
            let inputs = inputs.iter().map(|&count| count as usize).collect();
            measures.push(Measure { name: name.into(), lower_is_better, is_rate: true, inputs, formula });
        };
        add("leak_rate", true, SumRatio, &[LeakedFull, LeakedPartial, Gold]);
        add("exposure_rate", true, Ratio, &[Exposed, Gold]);
        add("overmask_rate", true, Ratio, &[PlainCharsMasked, PlainChars]);
        add("full_leak_rate", true, Ratio, &[LeakedFull, Gold]);
        add("untouched_rate", true, Ratio, &[Untouched, Gold]);
        add("char_survival", true, Ratio, &[WordCharsVisible, WordChars]);
        add("doc_leak_rate", true, Ratio, &[DocsExposed, DocsWithGold]);
        add("clean_doc_flag_rate", true, Ratio, &[CleanDocsFlagged, CleanDocs]);
        add("completion_rate", false, Complement, &[FailedDocs, Docs]);
        for (family, inputs) in [
            ("strict", [StrictHits, TypedPred, StrictHits, Gold]),
            ("partial", [PartialPredHits, TypedPred, PartialGoldHits, Gold]),
            ("one_to_one", [OneToOneHits, TypedPred, OneToOneHits, Gold]),
            ("masked", [CountedPredHits, CountedPred, MaskedGold, Gold]),
            ("char", [CharHits, CharPred, CharHits, CharGold]),
        ] {
            add(&format!("{family}_precision"), false, Ratio, &inputs[..2]);
            add(&format!("{family}_recall"), false, Ratio, &inputs[2..]);
            add(&format!("{family}_f1"), false, F { beta_squared: 1.0 }, &inputs);
            add(&format!("{family}_f2"), false, F { beta_squared: 4.0 }, &inputs);
        }
        Self { measures, compared: Vec::new() }.comparing(&[
            "leak_rate",
            "exposure_rate",
            "overmask_rate",
            "strict_f1",
        ])
    }

    /// For tasks other than detection, the columns are `docs`, `failed_docs`, then for each measure
    /// `NAME.sum` (in fixed point) or `NAME.hits`, followed by `NAME.n`.
    pub fn of(task: Task, columns: &[String]) -> Self {
        if task == Task::Detect {
            return Self::detection();
        }
        let completion = Measure {
            name: "completion_rate".into(),
            lower_is_better: false,
            is_rate: true,
            inputs: vec![1, 0],
            formula: Formula::Complement,
        };
        let mut measures = vec![completion];
        for at in (2..columns.len().saturating_sub(1)).step_by(2) {
            let (name, suffix) = columns[at].rsplit_once('.').unwrap_or_default();
            let formula =
                if suffix == "hits" { Formula::Ratio } else { Formula::Mean { floor: floor(name) } };
            // After a slash stands the name of a judge or an encoder, which says nothing of the measure.
            let own = name.split('/').next().unwrap_or(name);
            let lower_is_better =
                ["leak", "review", "unclaimed", "unjudged"].iter().any(|word| own.contains(word));
            let is_rate = !["leakage_mass", "support_size", "leakage_score_5", "repairs"]
                .iter()
                .any(|n| name.starts_with(n));
            measures.push(Measure {
                name: name.into(),
                lower_is_better,
                is_rate,
                inputs: vec![at, at + 1],
                formula,
            });
        }
        let compared: &[&str] = match task {
            Task::Language => &["accuracy"],
            Task::Clean => &["noise_removed", "words_kept"],
            _ => &["weighted_leakage_rate", "utility_score", "jaccard"],
        };
        Self { measures, compared: Vec::new() }.comparing(compared)
    }

    fn comparing(mut self, names: &[&str]) -> Self {
        self.compared = names.iter().filter_map(|name| self.position(name)).collect();
        self
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.measures.iter().position(|measure| measure.name == name)
    }

    pub fn get(&self, name: &str) -> Option<&Measure> {
        self.position(name).map(|at| &self.measures[at])
    }
}

/// The least value of a mean. It is taken off before storing, since counts have no sign.
pub fn floor(name: &str) -> f64 {
    if name.starts_with("cosine/") || name.starts_with("bertscore/") { -1.0 } else { 0.0 }
}
