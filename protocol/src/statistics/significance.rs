//! Holm's correction, McNemar's and Fisher's exact tests, and how much more data an undecided pair needs.

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Hypergeometric, Normal};

use super::ALPHA;
use crate::missed::Missed;

/// Adjusted p-values, in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![1.0; order.len()];
    let mut floor = 0f64;
    for (smaller, &at) in order.iter().enumerate() {
        floor = floor.max(p_values[at] * (order.len() - smaller) as f64).min(1.0);
        adjusted[at] = floor;
    }
    adjusted
}

/// Two-sided, from the documents that only one or only the other entry exposes.
pub fn mcnemar(only_a: u64, only_b: u64) -> f64 {
    Binomial::new(0.5, only_a + only_b).map_or(1.0, |chance| (2.0 * chance.cdf(only_a.min(only_b))).min(1.0))
}

/// One-sided: the chance that `own` misses at least so many, were both missed at one rate.
pub fn fisher(own: Missed, usual: Missed) -> f64 {
    /// No dataset has more, and a forged count must not take for ever.
    const MOST_VALUES: u64 = 10_000_000;
    let all = own.plus(usual);
    let chance = Hypergeometric::new(all.values, all.missed, own.values).ok();
    chance
        .filter(|_| own.rate() > usual.rate() && all.values <= MOST_VALUES)
        .map_or(1.0, |chance| chance.sf(own.missed - 1))
}

/// The further groups with which a difference of the size seen would just win among `pairs` pairs.
pub fn more_groups(
    groups: usize,
    difference: f64,
    (low, high): (f64, f64),
    p: f64,
    pairs: usize,
) -> Option<u64> {
    if difference.abs() < 1e-9 {
        return None;
    }
    let quantile = |alpha: f64| Normal::standard().inverse_cdf(1.0 - alpha / 2.0);
    let alpha = ALPHA / pairs as f64;
    let error = (high - low) / (2.0 * quantile(ALPHA));
    let for_precision = groups as f64 * (quantile(alpha) * error / difference).powi(2);
    // With few groups the interval runs narrow, and the test's own p-value says more.
    let for_the_test = if p < 0.5 { groups as f64 * (quantile(alpha) / quantile(p)).powi(2) } else { 0.0 };
    // However clear the gap, swapping n groups gives no p-value below 2 / 2^n.
    let for_swaps = (2.0 / alpha).log2();
    Some(((for_precision.max(for_the_test).max(for_swaps) - groups as f64).ceil() as u64).max(1))
}
