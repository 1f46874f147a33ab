//! How far a model judge's leakage agrees with other judges', and with each measure of likeness.

use std::collections::{BTreeMap, BTreeSet};

use leakmeter_protocol::measures::{MeasureBasis, MeasureKey};
use leakmeter_protocol::tasks::rewrite::LEAKAGE;
use leakmeter_protocol::tasks::rewrite::correlation::Correlation;
use leakmeter_runs::account::Correlated;
use leakmeter_runs::rewrites::{LITERAL, Rewrite};

/// In the order of the table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rater {
    ModelJudge,
    LiteralJudge,
    Likeness,
}

/// One rewrite's values, by who gave each and by its key.
type Ratings = BTreeMap<(Rater, String), f64>;

fn ratings(rewrite: &Rewrite) -> Ratings {
    let mut ratings = Ratings::new();
    for judgement in &rewrite.judgements {
        let rater = if judgement.judge == LITERAL { Rater::LiteralJudge } else { Rater::ModelJudge };
        for (key, figure) in judgement.own_figures() {
            if let Some(value) = figure.value().filter(|_| LEAKAGE.contains(&key.id)) {
                ratings.insert((rater, key.to_string()), value);
            }
        }
    }
    for (name, figure) in &rewrite.similarity {
        let is_likeness =
            MeasureKey::parse(name).is_some_and(|key| key.id.declaration().basis == MeasureBasis::Likeness);
        if let Some(value) = figure.value().filter(|_| is_likeness) {
            ratings.insert((Rater::Likeness, name.clone()), value);
        }
    }
    ratings
}

/// Within each group of rewrites.
pub fn correlations(groups: &BTreeMap<String, Vec<&Rewrite>>) -> Vec<Correlated> {
    let mut table = Vec::new();
    for (entry, rewrites) in groups {
        let with_text = rewrites.iter().filter(|rewrite| rewrite.text.is_some());
        let rows: Vec<Ratings> = with_text.map(|rewrite| ratings(rewrite)).collect();
        let series: BTreeSet<_> = rows.iter().flat_map(Ratings::keys).collect();
        for &a in series.iter().filter(|(rater, _)| *rater == Rater::ModelJudge) {
            for &b in series.iter().filter(|&&b| a < b) {
                let pairs: Vec<(f64, f64)> =
                    rows.iter().filter_map(|row| Some((*row.get(a)?, *row.get(b)?))).collect();
                table.push(Correlated {
                    entry: entry.clone(),
                    a: a.1.clone(),
                    b: b.1.clone(),
                    correlation: Correlation::of(&pairs),
                });
            }
        }
    }
    table
}
