//! Pairs the equal symbols of two sequences, in time that grows with their length alone.
//!
//! Pins hold the two together: short runs that occur once on each side, and words that have only one
//! possible place. Between two pins, a table finds the pairing that keeps the most in the fewest
//! pieces. Where the pins are far apart, that table slides along in windows.

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;

const PINNED_RUN: usize = 4;
const WINDOW: usize = 128;
/// The window of the side that has more left is longer, by at most so many times.
const MOST_WINDOW_STRETCH: usize = 4;
/// A stretch gets one whole table if that has at most so many cells, or one side is at most so short.
const WHOLE_TABLE: usize = 1 << 18;
const SHORT_SIDE: usize = 32;
/// The end of an equal run may belong to the change after it, so the table decides on so much of it.
const RECONSIDERED: usize = 8;

/// A word is worth keeping even if that splits a change in two. A sign within a word is not.
pub const WORD_WORTH: i32 = 8000;
pub const SIGN_WORTH: i32 = 4000;
const CHANGE_COST: i32 = 6000;
/// These two only break ties.
const SAME_SPACING_WORTH: i32 = 500;
const SKIP_COST: i32 = 1;

#[derive(Clone, Copy)]
pub struct Symbol {
    pub id: u32,
    pub worth: i32,
    pub is_word: bool,
    pub follows_space: bool,
}

/// A place in the old sequence, and one in the new.
pub type Places = (usize, usize);

/// The places of the symbols that are kept, ascending on both sides.
pub fn kept(old: &[Symbol], new: &[Symbol]) -> Vec<Places> {
    let mut kept = Vec::new();
    let mut from = (0, 0);
    let mut pins = unique_runs(old, new);
    pins.extend(forced_words(old, new).into_iter().flatten());
    // Of two pins on one old symbol, an ascent can then take only one.
    pins.sort_unstable_by_key(|pin| (pin.0, std::cmp::Reverse(pin.1)));
    for pin in longest_ascent(&pins) {
        pair_stretch(&old[..pin.0], &new[..pin.1], from, &mut kept);
        kept.push(pin);
        from = (pin.0 + 1, pin.1 + 1);
    }
    pair_stretch(old, new, from, &mut kept);
    kept
}

/// A symbol within each run that occurs once on each side.
fn unique_runs(old: &[Symbol], new: &[Symbol]) -> Vec<Places> {
    // The place of each run, or `None` for one that repeats.
    let index = |symbols: &[Symbol]| {
        let mut places = HashMap::<[u32; PINNED_RUN], Option<usize>, RandomState>::default();
        for (at, run) in symbols.windows(PINNED_RUN).enumerate() {
            let ids = std::array::from_fn(|place| run[place].id);
            places.entry(ids).and_modify(|place| *place = None).or_insert(Some(at + 1));
        }
        places
    };
    let in_new = index(new);
    let in_both = index(old).into_iter().filter_map(|(run, place)| place.zip(*in_new.get(&run)?));
    in_both.collect()
}

/// A redactor keeps words in their order. Each then has an earliest and a latest place in the old
/// sequence, and where the two agree it is pinned. `None` if the words are not in order.
fn forced_words(old: &[Symbol], new: &[Symbol]) -> Option<Vec<Places>> {
    let in_old: HashSet<u32, RandomState> = old.iter().map(|symbol| symbol.id).collect();
    let words: Vec<usize> =
        (0..new.len()).filter(|&at| new[at].is_word && in_old.contains(&new[at].id)).collect();
    let mut unused = 0..old.len();
    let earliest = words.iter().map(|&word| unused.find(|&at| old[at].id == new[word].id));
    let earliest: Vec<usize> = earliest.collect::<Option<_>>()?;
    let mut unused = 0..old.len();
    let is_latest_too =
        |&(first, word): &Places| unused.rfind(|&at| old[at].id == new[word].id) == Some(first);
    Some(earliest.into_iter().zip(words).rev().filter(is_latest_too).collect())
}

/// The most pins that are in order on the new side too. The others have moved.
fn longest_ascent(pins: &[Places]) -> Vec<Places> {
    // For each length, the pin that ends the lowest ascent of it.
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(pins.len());
    for (at, pin) in pins.iter().enumerate() {
        let length = ends.partition_point(|&end| pins[end].1 < pin.1);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = at,
            None => ends.push(at),
        }
    }
    let backwards = std::iter::successors(ends.last().copied(), |&at| previous[at]);
    let mut ascent: Vec<Places> = backwards.map(|at| pins[at]).collect();
    ascent.reverse();
    ascent
}

/// Pairs all from `from` to the ends of the two slices.
fn pair_stretch(old: &[Symbol], new: &[Symbol], mut from: Places, kept: &mut Vec<Places>) {
    while from.0 < old.len() && from.1 < new.len() {
        let equal = old[from.0..].iter().zip(&new[from.1..]).take_while(|(a, b)| a.id == b.id).count();
        let settled = equal.saturating_sub(RECONSIDERED);
        kept.extend((from.0..).zip(from.1..).take(settled));
        from = (from.0 + settled, from.1 + settled);

        let old = &old[from.0..];
        let new = &new[from.1..];
        let shifted = move |pair: Places| (from.0 + pair.0, from.1 + pair.1);
        if old.len().min(new.len()) <= SHORT_SIDE || old.len().saturating_mul(new.len()) <= WHOLE_TABLE {
            return kept.extend(best_pairs(old, new, End::Fixed).into_iter().map(shifted));
        }
        let shorter = old.len().min(new.len());
        let window = |left: usize| (WINDOW * left / shorter).min(WINDOW * MOST_WINDOW_STRETCH);
        let reach = (window(old.len()), window(new.len()));
        let pairs = best_pairs(&old[..reach.0.min(old.len())], &new[..reach.1.min(new.len())], End::Open);
        // The second half of a window is only there to look ahead.
        let half = (reach.0 / 2, reach.1 / 2);
        let trusted = pairs.partition_point(|pair| pair.0 < half.0 && pair.1 < half.1).max(1);
        kept.extend(pairs.iter().take(trusted).copied().map(shifted));
        from = shifted(pairs.get(trusted - 1).map_or(half, |last| (last.0 + 1, last.1 + 1)));
    }
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    /// Both sides are used up.
    Fixed,
    /// More follows, so the pairing may stop anywhere.
    Open,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    SkipNew,
    SkipOld,
    Stop,
    Keep,
}

/// One thing for each of the two ways in which a cell of the table is reached.
#[derive(Clone, Copy)]
struct Reached<T> {
    by_keeping: T,
    by_skipping: T,
}

/// The table is filled from the end, so each cell knows the best that can still follow.
fn best_pairs(old: &[Symbol], new: &[Symbol], end: End) -> Vec<Places> {
    const IMPOSSIBLE: i32 = i32::MIN / 2;
    let width = new.len() + 1;
    let mut steps =
        vec![Reached { by_keeping: Step::Stop, by_skipping: Step::Stop }; (old.len() + 1) * width];
    let mut below = vec![Reached { by_keeping: IMPOSSIBLE, by_skipping: IMPOSSIBLE }; width + 1];
    let mut row = below.clone();
    for i in (0..=old.len()).rev() {
        for j in (0..=new.len()).rev() {
            let may_stop = end == End::Open || (i, j) == (old.len(), new.len());
            let mut unskipped = (if may_stop { 0 } else { IMPOSSIBLE }, Step::Stop);
            if let Some((a, b)) = old.get(i).zip(new.get(j)).filter(|(a, b)| a.id == b.id) {
                let spacing = if a.follows_space == b.follows_space { SAME_SPACING_WORTH } else { 0 };
                unskipped = unskipped.max((a.worth + spacing + below[j + 1].by_keeping, Step::Keep));
            }
            let (skipped, skip) =
                (below[j].by_skipping, Step::SkipOld).max((row[j + 1].by_skipping, Step::SkipNew));
            let by_skipping = unskipped.max((skipped - SKIP_COST, skip));
            let by_keeping = unskipped.max((skipped - SKIP_COST - CHANGE_COST, skip));
            row[j] = Reached { by_keeping: by_keeping.0, by_skipping: by_skipping.0 };
            steps[i * width + j] = Reached { by_keeping: by_keeping.1, by_skipping: by_skipping.1 };
        }
        std::mem::swap(&mut row, &mut below);
    }

    let mut pairs = Vec::new();
    let mut at = (0, 0);
    let mut step = steps[0].by_keeping;
    loop {
        match step {
            Step::Stop => return pairs,
            Step::SkipOld => at.0 += 1,
            Step::SkipNew => at.1 += 1,
            Step::Keep => {
                pairs.push(at);
                at = (at.0 + 1, at.1 + 1);
            }
        }
        let next = steps[at.0 * width + at.1];
        step = if step == Step::Keep { next.by_keeping } else { next.by_skipping };
    }
}
