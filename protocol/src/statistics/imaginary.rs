//! The imaginary groups with which each bound also reckons.

use crate::measures::Measure;

/// The measure's inputs for an imaginary group at the least of its range, and for one at the greatest.
/// Its size is the root mean square over the groups that have anything to count.
pub(super) fn imaginary_groups(measure: &Measure, by_group: &[u64], sizes: &[f64]) -> [[f64; 4]; 2] {
    let greatest = if measure.is_rate {
        1.0
    } else {
        let values = by_group.chunks_exact(sizes.len()).filter_map(|counts| measure.value(counts));
        values.fold(0.0, f64::max)
    };
    measure.extremes(padded(|at| Some(sizes[*measure.inputs.get(at)?])), greatest)
}

/// For each count, its root mean square over the groups in which it is not zero.
pub(super) fn typical_sizes(by_group: &[u64], width: usize) -> Vec<f64> {
    let mut squares = vec![0.0; width];
    let mut groups = vec![0u32; width];
    for counts in by_group.chunks_exact(width) {
        for (at, &count) in counts.iter().enumerate() {
            squares[at] += (count as f64).powi(2);
            groups[at] += u32::from(count > 0);
        }
    }
    squares.into_iter().zip(groups).map(|(sum, groups)| (sum / f64::from(groups.max(1))).sqrt()).collect()
}

/// A measure's inputs, with zeros in the places that it does not use.
#[inline]
pub(super) fn padded(input: impl Fn(usize) -> Option<f64>) -> [f64; 4] {
    std::array::from_fn(|at| input(at).unwrap_or(0.0))
}
