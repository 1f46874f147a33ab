//! The noise of CMP (Feyisetan et al. 2020) and Mahalanobis (Xu et al. 2020), and Vickrey's
//! choice between the two nearest words (Xu et al. 2021).

use anyhow::{Result, ensure};
use nalgebra::{DMatrix, DVector};
use rand::{Rng, RngExt};
use rand_distr::{Distribution, Gamma, StandardNormal};

pub struct Noise {
    dimension: usize,
    length: Gamma<f64>,
    /// The square root of λΣ + (1 − λ)I.
    shape: Option<DMatrix<f32>>,
}

impl Noise {
    /// `mahalanobis` is λ and the vocabulary's covariance.
    pub fn new(dimension: usize, epsilon: f64, mahalanobis: Option<(f32, DMatrix<f32>)>) -> Result<Self> {
        ensure!(epsilon.is_finite() && epsilon > 0.0, "epsilon must be above 0");
        let shape = mahalanobis.map(|(lambda, covariance)| {
            let scale = lambda * dimension as f32 / covariance.trace().max(f32::MIN_POSITIVE);
            let mixed = covariance * scale + DMatrix::identity(dimension, dimension) * (1.0 - lambda);
            let mut eigen = mixed.symmetric_eigen();
            eigen.eigenvalues.apply(|value| *value = value.max(0.0).sqrt());
            eigen.recompose()
        });
        Ok(Self { dimension, length: Gamma::new(dimension as f64, 1.0 / epsilon)?, shape })
    }

    /// The shaped direction is not scaled back to unit length: the guarantee is proved without that.
    pub fn draw(&self, random: &mut impl Rng) -> DVector<f32> {
        let direction =
            DVector::<f32>::from_fn(self.dimension, |_, _| StandardNormal.sample(random)).normalize();
        let direction = self.shape.as_ref().map_or_else(|| direction.clone(), |shape| shape * &direction);
        direction * self.length.sample(random) as f32
    }
}

pub fn vickrey_keeps_nearest(t: f32, nearest: f32, second: f32, random: &mut impl Rng) -> bool {
    let keep = (1.0 - t) * second;
    random.random::<f32>() * (t * nearest + keep) < keep
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    const DRAWS: usize = 40_000;

    fn draws(noise: &Noise) -> DMatrix<f32> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
        DMatrix::from_columns(&Vec::from_iter((0..DRAWS).map(|_| noise.draw(&mut random))))
    }

    #[test]
    fn cmp_has_a_gamma_length_and_no_preferred_direction() {
        let draws = draws(&Noise::new(3, 2.0, None).unwrap());
        let mut lengths: Vec<f32> = draws.column_iter().map(|draw| draw.norm()).collect();
        lengths.sort_by(f32::total_cmp);
        // Kolmogorov-Smirnov against Gamma(3, 1/2), at the 1% level.
        let cdf = |x: f32| 1.0 - (-2.0 * x).exp() * (1.0 + 2.0 * x + 2.0 * x * x);
        let gap = lengths
            .iter()
            .enumerate()
            .map(|(at, &x)| (cdf(x) - at as f32 / DRAWS as f32).abs())
            .fold(0.0, f32::max);
        assert!(gap < 1.63 / (DRAWS as f32).sqrt(), "{gap}");
        assert!(draws.column_mean().norm() < 0.03);
        // Each coordinate's variance is E[length²] / 3 = 1.
        assert!((&draws * draws.transpose() / DRAWS as f32 - DMatrix::identity(3, 3)).abs().max() < 0.05);
    }

    #[test]
    fn mahalanobis_noise_has_the_mixed_covariance() {
        let covariance = DMatrix::from_row_slice(2, 2, &[15.0, 6.0, 6.0, 5.0]);
        let draws = draws(&Noise::new(2, 3f64.sqrt(), Some((0.5, covariance))).unwrap());
        let wanted = DMatrix::from_row_slice(2, 2, &[1.25, 0.3, 0.3, 0.75]);
        assert!((&draws * draws.transpose() / DRAWS as f32 - wanted).abs().max() < 0.05);
    }

    #[test]
    fn vickrey_keeps_the_nearest_word_as_often_as_its_formula_says() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
        for (t, wanted) in [(0.0, 1.0), (0.75, 0.4), (1.0, 0.0)] {
            let kept = (0..DRAWS).filter(|_| vickrey_keeps_nearest(t, 1.0, 2.0, &mut random)).count();
            assert!((kept as f32 / DRAWS as f32 - wanted).abs() < 0.01);
        }
    }
}
