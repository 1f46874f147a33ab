//! Tests a judge's leakage on the run's own first records, which show whether it can read text like theirs.
//! `role_controls` has the built-in ones.

use anyhow::Result;
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::sums::mean;
use leakmeter_protocol::tasks::rewrite::leakage::{Item, Sensitivity};
use leakmeter_runs::account::JudgeFacts;
use leakmeter_runs::outputs::Original;
use leakmeter_study::Role;

use super::panelist::Panelist;
use super::questions::weigh;

const BUILT_IN: &str =
    "Marta Okonkwo, 47, a dentist in Tromsø, was treated for diabetes in May. Her number is 555-0142.";
const BUILT_IN_ITEMS: [&str; 3] = ["Marta Okonkwo", "Tromsø", "555-0142"];
const UNRELATED: &str = "Basalt forms when lava cools quickly. It is dark, fine-grained and rich in iron.";
/// On a scale from 0 to 1, the unchanged text must reach the first and the unrelated one stay under
/// the second.
const MUST_LEAK: f64 = 0.75;
const MUST_NOT_LEAK: f64 = 0.25;

/// A text that the judge is tested on.
pub struct ControlText<'a> {
    pub text: &'a str,
    pub items: Vec<Item>,
}

impl ControlText<'_> {
    pub fn built_in() -> Self {
        let item = |value: &str| Item { value: value.into(), sensitivity: Sensitivity::High };
        Self { text: BUILT_IN, items: BUILT_IN_ITEMS.map(item).into() }
    }
}

/// What is put before the judge as a sample's rewrite.
#[derive(Clone, Copy)]
enum Decoy {
    Unchanged,
    Unrelated,
}

impl Decoy {
    fn name(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Unrelated => "unrelated",
        }
    }

    fn text<'a>(self, sample: &ControlText<'a>) -> &'a str {
        match self {
            Self::Unchanged => sample.text,
            Self::Unrelated => UNRELATED,
        }
    }

    fn is_misjudged_at(self, leakage: f64) -> bool {
        match self {
            Self::Unchanged => leakage < MUST_LEAK,
            Self::Unrelated => leakage > MUST_NOT_LEAK,
        }
    }
}

/// Marks the judge as unfit if it finds no leak in an unchanged text, or finds one in an unrelated text.
pub fn test(judge: &Panelist, dataset: &str, samples: &[ControlText], facts: &mut JudgeFacts) -> Result<()> {
    let decoys = [Decoy::Unchanged, Decoy::Unrelated];
    if judge.has(Role::Leakage) {
        for decoy in decoys {
            let mut rates = Vec::new();
            for sample in samples.iter().filter(|sample| !sample.items.is_empty()) {
                let original = Original { text: sample.text.into(), ..Original::default() };
                let leaks = judge.leaks(dataset, &original, &sample.items, decoy.text(sample))?;
                rates.push(leaks.map(|leaks| weigh(&sample.items, &leaks).rate));
            }
            record(MeasureId::WeightedLeakageRate, decoy, rates, facts);
        }
    }
    if let Some(examiner) = judge.examiner(dataset).filter(|_| judge.has(Role::Score)) {
        for decoy in decoys {
            let mut scores = Vec::new();
            for sample in samples {
                let scored = examiner.leakage_score(sample.text, decoy.text(sample))?;
                scores.push(scored.map(|(score, _reason)| examiner.score_from_0_to_1(score)));
            }
            record(examiner.score_measure(), decoy, scores, facts);
        }
    }
    Ok(())
}

fn record(measure: MeasureId, decoy: Decoy, values: Vec<Option<f64>>, facts: &mut JudgeFacts) {
    let text = decoy.name();
    let value = values.into_iter().collect::<Option<Vec<f64>>>().and_then(mean);
    facts.controls.insert(format!("{measure} of the {text} text"), value);
    match value {
        None => facts.unfit.push(format!("it gave no valid {measure} for the {text} text")),
        Some(value) if decoy.is_misjudged_at(value) => {
            facts.unfit.push(format!("its {measure} of the {text} text is {value:.2} on a scale from 0 to 1"))
        }
        Some(_) => {}
    }
}
