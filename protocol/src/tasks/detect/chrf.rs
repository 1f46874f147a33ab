//! chrF (Popović 2015) over a corpus: character 1- to 6-grams, beta 2, white space removed.

const ORDERS: usize = 6;

/// For each order: n-grams in the hypothesis, in the reference, and in both.
#[derive(Clone, Copy, Debug, Default)]
pub struct Chrf([[u64; 3]; ORDERS]);

/// Every position's next six characters, 21 bits each, sorted. Shifting gives the shorter n-grams,
/// still sorted, so one sort serves all orders.
fn windows(text: &str) -> Vec<u128> {
    let mut window = 0u128;
    let letters = text.chars().rev().filter(|c| !c.is_whitespace());
    let mut windows: Vec<u128> = letters
        .map(|c| {
            window = window >> 21 | (u128::from(c) + 1) << (21 * (ORDERS - 1));
            window
        })
        .collect();
    windows.sort_unstable();
    windows
}

impl Chrf {
    pub fn of(hypothesis: &str, reference: &str) -> Self {
        let hypothesis = windows(hypothesis);
        let reference = windows(reference);
        Self(std::array::from_fn(|order| {
            let gram = |window: &u128| {
                Some(window >> (21 * (ORDERS - 1 - order))).filter(|gram| gram & 0x1f_ffff != 0)
            };
            let mut wanted = reference.iter().filter_map(gram).peekable();
            let mut shared = 0;
            for given in hypothesis.iter().filter_map(gram) {
                while wanted.next_if(|&gram| gram < given).is_some() {}
                shared += u64::from(wanted.next_if_eq(&given).is_some());
            }
            let given = hypothesis.len().saturating_sub(order);
            let wanted = reference.len().saturating_sub(order);
            [if wanted > 0 { given as u64 } else { 0 }, wanted as u64, shared]
        }))
    }

    pub fn plus(mut self, other: Self) -> Self {
        crate::sums::add(self.0.as_flattened_mut(), other.0.as_flattened());
        self
    }

    /// From 0 to 1.
    pub fn score(&self) -> Option<f64> {
        let orders = || self.0.iter().filter(|[given, wanted, _]| *given > 0 && *wanted > 0);
        let precision = crate::sums::mean(orders().map(|&[given, _, shared]| shared as f64 / given as f64))?;
        let recall = crate::sums::mean(orders().map(|&[_, wanted, shared]| shared as f64 / wanted as f64))?;
        Some(if precision + recall > 0.0 {
            5.0 * precision * recall / (4.0 * precision + recall)
        } else {
            0.0
        })
    }
}
