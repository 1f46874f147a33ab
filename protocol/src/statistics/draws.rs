//! The arithmetic of resampling: column sums under random weights for each group.
//!
//! Sums are integers and each block of draws has its own seed, so the result is the same on any
//! processor and with any number of threads.

use std::sync::LazyLock;

use multiversion::multiversion;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use crate::text::sha256;

/// Draws made side by side, so that a group's weights fill a few vector registers.
const LANES: usize = 32;
type Weights = [u8; LANES];

/// The mean exponential weight. With it, the greatest of 256 equally likely weights just fits a byte.
const UNIT_WEIGHT: f64 = 40.0;

/// The whole weight that so great a share of all exponential weights is above.
fn exponential_weight(share_above: f64) -> f64 {
    (-share_above.ln() * UNIT_WEIGHT).ceil()
}

/// The weight of the imaginary group in each draw. Far bounds rest on it, so it is not cut to a byte.
pub(super) fn imaginary_weights(seed: &str, draws: usize) -> Vec<f64> {
    let mut random = Xoshiro256PlusPlus::from_seed(sha256(format!("{seed}:imaginary")));
    (0..draws).map(|_| exponential_weight((f64::from(random.next_u32()) + 0.5) / 2f64.powi(32))).collect()
}

#[derive(Clone, Copy, Debug)]
pub enum Scheme {
    /// As many groups as there are, drawn with replacement.
    Bootstrap,
    /// Each group with probability one half.
    Half,
    /// Each group with an independent exponential weight, in parts of [`UNIT_WEIGHT`].
    Exponential,
}

impl Scheme {
    /// Its part of the seed. Any other word would change every published interval.
    fn seed_word(self) -> &'static str {
        match self {
            Self::Bootstrap => "Bootstrap",
            Self::Half => "Half",
            Self::Exponential => "Exponential",
        }
    }

    /// The most that a draw can make of the column.
    fn greatest_sum(self, column: &SparseColumn, groups: usize) -> u64 {
        match self {
            // The weights add up to at most the number of groups.
            Self::Bootstrap | Self::Half => column.largest.saturating_mul(groups as u64),
            Self::Exponential => column.total.saturating_mul(u8::MAX.into()),
        }
    }
}

/// One count by group, without the zeros.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SparseColumn {
    cells: Vec<(u32, u32)>,
    largest: u64,
    pub total: u64,
}

impl FromIterator<u64> for SparseColumn {
    fn from_iter<I: IntoIterator<Item = u64>>(by_group: I) -> Self {
        let mut column = Self::default();
        for (group, mut count) in by_group.into_iter().enumerate() {
            column.largest = column.largest.max(count);
            column.total += count;
            while count > 0 {
                let piece = count.min(u32::MAX.into());
                column.cells.push((group as u32, piece as u32));
                count -= piece;
            }
        }
        column
    }
}

/// For each column, its weighted sum in each of `draws` draws.
pub fn weighted_sums(
    columns: &[&SparseColumn],
    groups: usize,
    scheme: Scheme,
    seed: &str,
    draws: usize,
) -> Vec<Vec<f64>> {
    let block = |weights: &mut Vec<Weights>, block: usize| {
        let seed = format!("{seed}:{}:{block}", scheme.seed_word());
        let mut random = Xoshiro256PlusPlus::from_seed(sha256(seed));
        weigh(weights, scheme, &mut random);
        let sum = |column: &&SparseColumn| {
            if scheme.greatest_sum(column, groups) <= u32::MAX.into() {
                narrow_sum(&column.cells, weights).map(f64::from)
            } else {
                wide_sum(&column.cells, weights).map(|sum| sum as f64)
            }
        };
        columns.iter().map(sum).collect::<Vec<_>>()
    };
    let blocks: Vec<_> =
        (0..draws.div_ceil(LANES)).into_par_iter().map_init(|| vec![[0; LANES]; groups], block).collect();
    (0..columns.len()).map(|at| blocks.iter().flat_map(|block| block[at]).take(draws).collect()).collect()
}

fn weigh(weights: &mut [Weights], scheme: Scheme, random: &mut Xoshiro256PlusPlus) {
    match scheme {
        Scheme::Exponential => {
            static BY_BYTE: LazyLock<[u8; 256]> = LazyLock::new(|| {
                std::array::from_fn(|byte| exponential_weight((byte as f64 + 0.5) / 256.0) as u8)
            });
            let by_byte = &*BY_BYTE;
            for eight in weights.as_flattened_mut().chunks_exact_mut(8) {
                eight
                    .copy_from_slice(&random.next_u64().to_le_bytes().map(|byte| by_byte[usize::from(byte)]));
            }
        }
        Scheme::Half => {
            for group in weights {
                let bits = random.next_u64();
                *group = std::array::from_fn(|lane| (bits >> lane & 1) as u8);
            }
        }
        Scheme::Bootstrap => {
            weights.fill([0; LANES]);
            let groups = weights.len() as u64;
            for _ in 0..groups {
                for pair in 0..LANES / 2 {
                    // Two 32-bit draws scaled to the groups; the bias is below groups / 2^32.
                    let bits = random.next_u64();
                    for (lane, half) in [(2 * pair, bits >> 32), (2 * pair + 1, bits & 0xffff_ffff)] {
                        let weight = &mut weights[((half * groups) >> 32) as usize][lane];
                        *weight = weight.wrapping_add(1);
                    }
                }
            }
        }
    }
}

macro_rules! lane_sum {
    ($name:ident, $sum:ty) => {
        #[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
        fn $name(cells: &[(u32, u32)], weights: &[Weights]) -> [$sum; LANES] {
            let mut sums = [0 as $sum; LANES];
            for &(group, count) in cells {
                let weights = &weights[group as usize];
                for lane in 0..LANES {
                    sums[lane] =
                        sums[lane].wrapping_add(<$sum>::from(weights[lane]).wrapping_mul(count.into()));
                }
            }
            sums
        }
    };
}

lane_sum!(narrow_sum, u32);
lane_sum!(wide_sum, u64);
