//! What a tool adds to a record. It must not drown what the tool left: `someone` in the place of every name
//! would lead to the one background that has that word most, and so hide more than a mask does.

use rayon::prelude::*;

use super::terms::Terms;
use super::words::{Bag, count_in};

/// A term is the tool's habit if it adds it to more than one in so many records, and to several.
const HABITUAL: usize = 5;
const SEVERAL: usize = 3;

/// One version of the records, as one attacker reads it.
pub struct RecordTerms<'a> {
    originals: &'a [Bag],
    records: &'a [Bag],
    /// For each term.
    is_habit: Vec<bool>,
}

impl<'a> RecordTerms<'a> {
    pub fn new(terms: &Terms, originals: &'a [Bag], records: &'a [Bag]) -> Self {
        let added_to = |(original, record): (&Bag, &Bag)| {
            let original = terms.of_bag(original);
            let own = terms.of_bag(record).into_iter().map(|(term, _)| term);
            own.filter(move |&term| count_in(&original, term) == 0)
        };
        let added: Vec<u32> = originals.par_iter().zip(records).flat_map_iter(added_to).collect();
        let mut records_with = vec![0; terms.count];
        added.into_iter().for_each(|term| records_with[term as usize] += 1);
        let is_habit = |with: usize| with >= SEVERAL && with * HABITUAL > records.len();
        Self { originals, records, is_habit: records_with.into_iter().map(is_habit).collect() }
    }

    /// A term counts at most as often as the original has it. A new one counts once, unless it is a habit.
    pub fn terms_of(&self, terms: &Terms, record: usize) -> Bag {
        let original = terms.of_bag(&self.originals[record]);
        let counted = |(term, times): (u32, u32)| match count_in(&original, term) {
            0 => (!self.is_habit[term as usize]).then_some((term, 1)),
            most => Some((term, times.min(most))),
        };
        terms.of_bag(&self.records[record]).into_iter().filter_map(counted).collect()
    }
}
