//! Pearson's, Spearman's and Kendall's coefficients. Each is null when a side does not vary.

use serde::{Deserialize, Serialize};

use crate::sums::mean;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Correlation {
    pub n: usize,
    pub kendall: Option<f64>,
    pub pearson: Option<f64>,
    pub spearman: Option<f64>,
}

impl Correlation {
    pub fn of(pairs: &[(f64, f64)]) -> Self {
        let (x, y): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
        let kendall = tau_b(pairs);
        // Rounding can give a constant a tiny variance, which Kendall's exact comparisons do not.
        let varies = |coefficient: Option<f64>| kendall.and(coefficient);
        Self {
            n: pairs.len(),
            kendall,
            pearson: varies(pearson(&x, &y)),
            spearman: varies(pearson(&ranks(&x), &ranks(&y))),
        }
    }
}

fn pearson(x: &[f64], y: &[f64]) -> Option<f64> {
    let centred = |values: &[f64]| {
        mean(values.iter().copied()).map(|mean| values.iter().map(|v| v - mean).collect::<Vec<_>>())
    };
    let (x, y) = centred(x).zip(centred(y))?;
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    Some((dot(&x, &y) / (dot(&x, &x) * dot(&y, &y)).sqrt()).clamp(-1.0, 1.0)).filter(|r| r.is_finite())
}

/// Ties share the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    values
        .iter()
        .map(|v| (sorted.partition_point(|s| s < v) + sorted.partition_point(|s| s <= v)) as f64 / 2.0)
        .collect()
}

fn tau_b(pairs: &[(f64, f64)]) -> Option<f64> {
    let sign = |a: f64, b: f64| i64::from(a > b) - i64::from(a < b);
    let mut balance = 0;
    let mut untied_x = 0;
    let mut untied_y = 0;
    for (at, a) in pairs.iter().enumerate() {
        for b in &pairs[..at] {
            let x = sign(a.0, b.0);
            let y = sign(a.1, b.1);
            balance += x * y;
            untied_x += x.abs();
            untied_y += y.abs();
        }
    }
    (untied_x > 0 && untied_y > 0).then(|| balance as f64 / (untied_x as f64 * untied_y as f64).sqrt())
}
