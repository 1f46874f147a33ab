//! What a report says of judges: their controls, their cost and their agreement.

use super::model::{Block, Cell, table};
use crate::console::{count, list};
use crate::runs::account::{Correlated, Cost, JudgeFacts};

pub const NO_CERTIFICATE: &str = "No score here certifies that a text is anonymous.";

fn cost(cost: Cost) -> String {
    format!(
        "{} calls, {} tokens in, {} out",
        count(cost.calls),
        count(cost.prompt_tokens),
        count(cost.completion_tokens)
    )
}

/// What the controls say of each judge, and what it cost.
pub fn described(judges: &[JudgeFacts]) -> Vec<String> {
    let describe = |judge: &JudgeFacts| {
        let controls = list(judge.controls.iter().map(|(name, value)| {
            format!("{name} {}", value.map_or("n/a".into(), |value| format!("{value:.2}")))
        }));
        let fitness = match (judge.unfit.is_empty(), judge.controls.is_empty()) {
            (true, true) => "has no role that controls test".into(),
            (true, false) => format!("passed its controls ({controls})"),
            _ => format!("is UNFIT: {}", judge.unfit.join("; ")),
        };
        let repair = if judge.repair_cost.calls > 0 {
            format!(" Repair took {}.", cost(judge.repair_cost))
        } else {
            String::new()
        };
        let Cost { stored, failed, .. } = judge.cost;
        format!(
            "The judge {} {fitness}. It took {}; {} answers were stored already, and {} questions got no valid answer.{repair}",
            judge.name,
            cost(judge.cost),
            count(stored),
            count(failed)
        )
    };
    match judges {
        [_only_the_literal_one] => vec!["No model judged these rewrites: leakage counts only gold values that can still be read, and there is no utility score.".into()],
        _ => judges.iter().filter(|judge| judge.model.is_some()).map(describe).collect(),
    }
}

pub fn correlations(rows: &[Correlated], judges: &[JudgeFacts]) -> Block {
    let named = |measure: &str| {
        let unfit = judges.iter().any(|judge| {
            !judge.unfit.is_empty() && measure.split_once('/').is_some_and(|(_, by)| by == judge.name)
        });
        Cell::from(super::model::title(measure) + if unfit { " (UNFIT JUDGE)" } else { "" })
    };
    let row = |row: &Correlated| {
        let coefficients = [row.correlation.kendall, row.correlation.pearson, row.correlation.spearman]
            .map(|value| Cell::measure("r", value));
        [(&row.entry).into(), named(&row.a), named(&row.b), Cell::count(row.correlation.n as u64)]
            .into_iter()
            .chain(coefficients)
            .collect()
    };
    table(
        "Agreement over records. n/a means that one side never varies",
        ["of", "judged", "against", "n", "Kendall", "Pearson", "Spearman"],
        rows.iter().map(row),
    )
}
