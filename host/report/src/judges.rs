//! What a report says of judges: their controls, their cost and their agreement.

use std::collections::BTreeSet;

use leakmeter_messages::wording::{count, list, price};
use leakmeter_protocol::measures::{MeasureKey, MeasureUnit};
use leakmeter_protocol::tasks::rewrite::correlation::Correlation;
use leakmeter_runs::account::{ControlScore, Correlated, Cost, JudgeFacts, Judging};

use crate::model::{Block, Cell, percent, table};

pub const NO_CERTIFICATE: &str = "No score here certifies that a text is anonymous.";

pub const UNFIT_MARK: &str = " (UNFIT JUDGE)";

/// A measure that names no judge may rest on any of them.
pub fn rests_on_unfit_judge(measure: &MeasureKey, judges: &[JudgeFacts]) -> bool {
    let gave_it = |judge: &JudgeFacts| measure.by.as_ref().is_none_or(|by| *by == judge.name);
    measure.id.declaration().basis.is_judged()
        && judges.iter().any(|judge| judge.is_unfit() && gave_it(judge))
}

/// A sentence to append, or nothing.
pub fn left_out(fields: &BTreeSet<String>) -> String {
    if fields.is_empty() {
        return String::new();
    }
    format!(" The service refused {}, so its own default held.", list(fields))
}

fn cost(cost: Cost) -> String {
    let money = cost.dollars.map_or(String::new(), |dollars| format!(", {}", price(dollars)));
    format!(
        "{} calls, {} tokens in, {} out{money}",
        count(cost.calls),
        count(cost.prompt_tokens),
        count(cost.completion_tokens)
    )
}

/// What the controls say of each judge, and what it cost.
pub fn described(judges: &[JudgeFacts]) -> Vec<String> {
    if let [_only_the_literal_one] = judges {
        let caveat = "No model judged these rewrites: leakage counts only gold values that can still be \
             read, and there is no utility score.";
        return vec![caveat.into()];
    }
    judges.iter().filter(|judge| judge.model.is_some()).map(describe).collect()
}

fn describe(judge: &JudgeFacts) -> String {
    let mut words = format!(
        "The judge {} {}. It took {}; {} answers were stored already, and {} questions got no valid answer.",
        judge.name,
        fitness(judge),
        cost(judge.cost),
        count(judge.cost.stored),
        count(judge.cost.failed)
    );
    if judge.repair_cost.calls > 0 {
        words += &format!(" Repair took {}.", cost(judge.repair_cost));
    }
    for (dataset, &share) in &judge.known_facts_found {
        words += &format!(
            " In the unchanged text of {dataset} it finds {}% of the known facts, so it may miss the others in a rewrite too.",
            percent(share)
        );
    }
    words + &left_out(&judge.left_out)
}

fn fitness(judge: &JudgeFacts) -> String {
    if judge.is_unfit() {
        return format!("is UNFIT: {}", judge.unfit.join("; "));
    }
    if judge.controls.is_empty() && judge.control_scores.is_empty() {
        return "has no role that controls test".into();
    }
    let control = |(name, value): (&String, &Option<f64>)| match value {
        Some(value) => format!("{name} {value:.2}"),
        None => format!("{name} n/a"),
    };
    match judge.control_scores.first() {
        Some(first) => {
            format!("passed its {} controls, each on {} records", judge.control_scores.len(), first.records)
        }
        None => format!("passed its controls ({})", list(judge.controls.iter().map(control))),
    }
}

/// Each judge's mean on each control.
pub fn control_scores(judges: &[JudgeFacts]) -> Block {
    let row = |judge: &JudgeFacts, own: &ControlScore| {
        let must_be = if own.least > 0.0 {
            format!("{:.2} or more", own.least)
        } else {
            format!("{:.2} or less", own.most)
        };
        let unanswered = (own.unanswered > 0).then(|| format!("no valid answer on {}", own.unanswered));
        let notes = list((!own.is_passed()).then(|| "FAILED".to_owned()).into_iter().chain(unanswered));
        let score = if own.unanswered == own.records {
            Cell::measure(MeasureUnit::Score, None)
        } else {
            Cell::number(format!("{:.2}", own.score), own.score)
        };
        vec![(&judge.name).into(), (&own.control).into(), score, must_be.into(), notes.into()]
    };
    let rows = judges.iter().flat_map(|judge| judge.control_scores.iter().map(move |own| row(judge, own)));
    table(
        "The judges on model-written records whose right verdicts are known",
        ["judge", "control", "score", "must be", "notes"],
        rows,
    )
}

pub fn correlations(judging: &Judging) -> Block {
    let titled = |key: &str| match MeasureKey::parse(key) {
        Some(measure) if rests_on_unfit_judge(&measure, &judging.judges) => measure.title() + UNFIT_MARK,
        Some(measure) => measure.title(),
        None => key.into(),
    };
    let row = |Correlated { entry, a, b, correlation }: &Correlated| {
        let Correlation { n, kendall, pearson, spearman } = *correlation;
        let mut cells = vec![entry.into(), titled(a).into(), titled(b).into(), Cell::count(n as u64)];
        cells
            .extend([kendall, pearson, spearman].map(|value| Cell::measure(MeasureUnit::SignedScore, value)));
        cells
    };
    table(
        "Agreement over records. n/a means that one side never varies",
        ["of", "judged", "against", "n", "Kendall", "Pearson", "Spearman"],
        judging.correlations.iter().map(row),
    )
}
