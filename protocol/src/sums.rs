//! Adding up counts, and averaging.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use foldhash::fast::RandomState;

pub(crate) fn add<T: Copy + Into<u64>>(total: &mut [u64], counts: &[T]) {
    total.iter_mut().zip(counts).for_each(|(total, &count)| *total += count.into());
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0u32), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// It copies the name only the first time.
pub fn count_one(counts: &mut BTreeMap<String, u64>, name: &str) {
    match counts.get_mut(name) {
        Some(count) => *count += 1,
        None => drop(counts.insert(name.into(), 1)),
    }
}

/// Each name once, in order. Collecting them into a set directly would sort them all.
pub fn distinct<'a>(names: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let mut seen = HashSet::<_, RandomState>::default();
    names.into_iter().filter(|&name| seen.insert(name)).collect()
}
