//! Sets of code points, as sorted ranges that neither overlap nor touch.

use super::cleanup::Typed;

#[derive(Clone, Debug, Default)]
pub struct Ranges(Vec<(u32, u32)>);

impl Ranges {
    /// The spans must be in order of their starts.
    pub fn of<'a>(spans: impl IntoIterator<Item = &'a Typed>) -> Self {
        let mut ranges = Self::default();
        ranges.refill(spans);
        ranges
    }

    /// All that these ranges cover. They may be in any order.
    pub fn covering(ranges: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let mut sorted = Vec::from_iter(ranges);
        sorted.sort_unstable();
        let mut ranges = Self::default();
        sorted.into_iter().for_each(|(start, end)| ranges.push(start, end));
        ranges
    }

    pub fn refill<'a>(&mut self, spans: impl IntoIterator<Item = &'a Typed>) {
        self.0.clear();
        spans.into_iter().for_each(|span| self.push(span.start, span.end));
    }

    fn push(&mut self, start: u32, end: u32) {
        match self.0.last_mut() {
            Some(last) if start <= last.1 => last.1 = last.1.max(end),
            _ => self.0.push((start, end)),
        }
    }

    pub fn covers(&self, start: u32, end: u32) -> bool {
        self.within(start, end).next() == Some((start, end))
    }

    pub fn touches(&self, start: u32, end: u32) -> bool {
        self.within(start, end).next().is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, u32)> {
        self.0.iter().copied()
    }

    pub fn size(&self) -> u32 {
        self.iter().map(|(start, end)| end - start).sum()
    }

    /// The pieces of this set that lie in `start..end`.
    pub fn within(&self, start: u32, end: u32) -> impl Iterator<Item = (u32, u32)> {
        let first = self.0.partition_point(|range| range.1 <= start);
        self.0[first..]
            .iter()
            .take_while(move |range| range.0 < end)
            .map(move |r| (r.0.max(start), r.1.min(end)))
    }

    /// All else of a text of this length.
    pub fn gaps(&self, length: u32) -> Self {
        let starts = [0].into_iter().chain(self.iter().map(|(_, end)| end));
        let ends = self.iter().map(|(start, _)| start).chain([length]);
        Self(starts.zip(ends).filter(|(start, end)| start < end).collect())
    }

    /// The size of the intersection.
    pub fn shared(&self, other: &Self) -> u32 {
        let mut left = &self.0[..];
        let mut right = &other.0[..];
        let mut shared = 0;
        while let ([a, after_a @ ..], [b, after_b @ ..]) = (left, right) {
            shared += a.1.min(b.1).saturating_sub(a.0.max(b.0));
            if a.1 < b.1 { left = after_a } else { right = after_b }
        }
        shared
    }
}

/// Every pair of indices whose spans overlap. Both lists must be in order of their starts.
pub fn overlaps(left: &[Typed], right: &[Typed], pairs: &mut Vec<(usize, usize)>) {
    pairs.clear();
    let mut l = 0;
    let mut r = 0;
    while l < left.len() && r < right.len() {
        if left[l].start <= right[r].start {
            pairs.extend((r..right.len()).take_while(|&r| right[r].start < left[l].end).map(|r| (l, r)));
            l += 1;
        } else {
            pairs.extend((l..left.len()).take_while(|&l| left[l].start < right[r].end).map(|l| (l, r)));
            r += 1;
        }
    }
}
