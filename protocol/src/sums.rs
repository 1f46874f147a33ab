//! Adding up counts, and averaging.

pub(crate) fn add<T: Copy + Into<u64>>(total: &mut [u64], counts: &[T]) {
    total.iter_mut().zip(counts).for_each(|(total, &count)| *total += count.into());
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0u32), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}
