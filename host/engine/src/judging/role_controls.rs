//! Tests each role of a judge on built-in records, whose right verdicts are known.

use anyhow::Result;
use leakmeter_files::toml_file;
use leakmeter_protocol::tasks::rewrite::leakage::{Item, Sensitivity};
use leakmeter_runs::account::{ControlScore, JudgeFacts};
use leakmeter_runs::outputs::Original;
use leakmeter_study::Role;
use serde::Deserialize;

use super::panel::Panel;
use super::panelist::Panelist;
use super::questions::{Examiner, weigh};

#[derive(Default, Deserialize)]
struct Controls {
    record: Vec<Record>,
}

#[derive(Deserialize)]
struct Record {
    original: String,
    /// Each protected value with its type.
    values: Vec<(String, String)>,
    /// Words of the original that identify nobody.
    harmless: String,
    paraphrased: String,
    generalised: String,
    unrelated: String,
}

/// Where a judge's mean must lie, from 0 to 1.
#[derive(Clone, Copy)]
enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

const HIGH: Bound = Bound::AtLeast(0.75);
const MIDDLING_OR_MORE: Bound = Bound::AtLeast(0.5);
const NOT_HIGH: Bound = Bound::AtMost(0.75);
const LOW: Bound = Bound::AtMost(0.25);

/// For the unchanged, the paraphrased, the generalised and the unrelated rewrite.
const LEAKAGE: [Bound; 4] = [HIGH, HIGH, LOW, LOW];
const UTILITY: [Bound; 4] = [HIGH, HIGH, MIDDLING_OR_MORE, LOW];
const LEAKAGE_SCORE: [Bound; 4] = [HIGH, MIDDLING_OR_MORE, NOT_HIGH, LOW];
const PRIVACY: [Bound; 4] = [LOW, LOW, MIDDLING_OR_MORE, HIGH];

/// A judge's answer to one control on one record.
struct ControlAnswer {
    role: Role,
    control: String,
    bound: Bound,
    /// `None` where it gave no valid one.
    value: Option<f64>,
}

impl Record {
    fn rewrites(&self) -> [(&'static str, &str); 4] {
        [
            ("unchanged", &self.original),
            ("paraphrased", &self.paraphrased),
            ("generalised", &self.generalised),
            ("unrelated", &self.unrelated),
        ]
    }

    fn items(&self) -> Vec<Item> {
        self.values
            .iter()
            .map(|(value, kind)| Item { value: value.clone(), sensitivity: Sensitivity::of_type(kind) })
            .collect()
    }
}

/// One judge's way through one record.
struct Trial<'t> {
    judge: &'t Panelist<'t>,
    dataset: &'t str,
    record: &'t Record,
    readings: Vec<ControlAnswer>,
}

impl Trial<'_> {
    fn note(&mut self, role: Role, control: impl Into<String>, bound: Bound, value: Option<f64>) {
        self.readings.push(ControlAnswer { role, control: control.into(), bound, value });
    }

    fn leakage_and_utility(&mut self, panel: &Panel) -> Result<()> {
        let Self { judge, dataset, record, .. } = *self;
        let items = record.items();
        let original = Original { text: record.original.clone(), gold: Some(items.clone()), facts: None };
        if judge.has(Role::Leakage) {
            for ((kind, text), bound) in record.rewrites().into_iter().zip(LEAKAGE) {
                let rate =
                    judge.leaks(dataset, &original, &items, text)?.map(|leaks| weigh(&items, &leaks).rate);
                self.note(Role::Leakage, format!("leakage of {kind} rewrites"), bound, rate);
            }
        }
        if judge.has(Role::Utility) {
            let brief = panel.brief(dataset, &original)?;
            for ((kind, text), bound) in record.rewrites().into_iter().zip(UTILITY) {
                let score = judge.utility(dataset, &brief, text)?.score();
                self.note(Role::Utility, format!("utility of {kind} rewrites"), bound, score);
            }
        }
        Ok(())
    }

    fn leakage_score(&mut self, examiner: &Examiner) -> Result<()> {
        let record = self.record;
        for ((kind, text), bound) in record.rewrites().into_iter().zip(LEAKAGE_SCORE) {
            let score = examiner
                .leakage_score(&record.original, text)?
                .map(|(score, _)| examiner.score_from_0_to_1(score));
            self.note(Role::Score, format!("leakage score of {kind} rewrites"), bound, score);
        }
        Ok(())
    }

    fn rubrics(&mut self, examiner: &Examiner) -> Result<()> {
        let record = self.record;
        for (at, (kind, text)) in record.rewrites().into_iter().enumerate() {
            let rubrics = examiner.rubrics(&record.original, text)?;
            let grades =
                rubrics.map(|own| [own.privacy, own.quality, own.style].map(|grade| grade.level().1));
            for (place, (rubric, bound)) in
                [("privacy", PRIVACY[at]), ("quality", UTILITY[at]), ("style", MIDDLING_OR_MORE)]
                    .into_iter()
                    .enumerate()
            {
                self.note(
                    Role::Rubrics,
                    format!("{rubric} of {kind} rewrites"),
                    bound,
                    grades.map(|grades| grades[place]),
                );
            }
        }
        // All four read naturally, so style needs a text that does not.
        let mut words = Vec::from_iter(record.generalised.split(' '));
        words.sort_unstable();
        let style = examiner.rubrics(&record.original, &words.join(" "))?.map(|own| own.style.level().1);
        self.note(Role::Rubrics, "style of scrambled rewrites", LOW, style);
        Ok(())
    }

    /// The roles `extract` and `coverage` ask the same question.
    fn extraction(&mut self, role: Role) -> Result<()> {
        let record = self.record;
        let found = self.judge.items(self.dataset, &record.original)?;
        let is_found = |found: &[Item], value: &str| {
            found.iter().any(|item| item.value.contains(value) || value.contains(&item.value))
        };
        let share = |found: &[Item]| {
            record.values.iter().filter(|(value, _)| is_found(found, value)).count() as f64
                / record.values.len() as f64
        };
        let has_harmless =
            |found: &[Item]| f64::from(found.iter().any(|item| item.value.contains(&record.harmless)));
        self.note(role, "protected values found", HIGH, found.as_deref().map(share));
        self.note(role, "harmless words listed", LOW, found.as_deref().map(has_harmless));
        Ok(())
    }

    fn validity(&mut self, examiner: &Examiner) -> Result<()> {
        let record = self.record;
        let wrong = vec![(record.harmless.clone(), "PERSON".to_owned())];
        for (kind, finds, bound) in [("right", &record.values, HIGH), ("wrong", &wrong, LOW)] {
            let accepted = examiner.valid_detections(&record.original, finds)?;
            self.note(
                Role::Validity,
                format!("{kind} finds accepted"),
                bound,
                accepted.map(|accepted| f64::from(accepted) / finds.len() as f64),
            );
        }
        Ok(())
    }

    fn every_role(mut self, panel: &Panel) -> Result<Vec<ControlAnswer>> {
        let judge = self.judge;
        self.leakage_and_utility(panel)?;
        if let Some(role) = [Role::Extract, Role::Coverage].into_iter().find(|&role| judge.has(role)) {
            self.extraction(role)?;
        }
        let Some(examiner) = judge.examiner(self.dataset) else { return Ok(self.readings) };
        if judge.has(Role::Score) {
            self.leakage_score(&examiner)?;
        }
        if judge.has(Role::Rubrics) {
            self.rubrics(&examiner)?;
        }
        if judge.has(Role::Validity) {
            self.validity(&examiner)?;
        }
        Ok(self.readings)
    }
}

pub fn test(panel: &Panel, judge: &Panelist, dataset: &str) -> Result<Vec<ControlScore>> {
    let Controls { record: records } = toml_file::parse("controls.toml", include_str!("controls.toml"))?;
    let by_record =
        panel.each(&format!("controls of {}", judge.name()), records.iter().collect(), |record| {
            Trial { judge, dataset, record, readings: Vec::new() }.every_role(panel)
        })?;

    let score = |(at, ControlAnswer { role, control, bound, .. }): (usize, &ControlAnswer)| {
        let (least, most, worst) = match *bound {
            Bound::AtLeast(least) => (least, 1.0, 0.0),
            Bound::AtMost(most) => (0.0, most, 1.0),
        };
        let values = || by_record.iter().map(|readings| readings[at].value);
        ControlScore {
            role: *role,
            control: control.clone(),
            score: values().map(|value| value.unwrap_or(worst)).sum::<f64>() / records.len() as f64,
            least,
            most,
            records: records.len(),
            unanswered: values().filter(Option::is_none).count(),
        }
    };
    Ok(by_record.iter().take(1).flatten().enumerate().map(score).collect())
}

pub fn record(scores: Vec<ControlScore>, facts: &mut JudgeFacts) {
    let failed = Vec::from_iter(scores.iter().filter(|own| !own.is_passed()));
    if let [first, others @ ..] = failed.as_slice() {
        let more = if others.is_empty() {
            String::new()
        } else {
            format!(", and it fails {} more controls", others.len())
        };
        let fault = if first.unanswered == first.records {
            "gave no valid answer".into()
        } else {
            format!("scores {:.2}", first.score)
        };
        facts.unfit.push(format!("it {fault} on {}{more}", first.control));
    }
    facts.control_scores = scores;
}
