//! Finds out, for each record, whether anyone's score reaches that of its own person.
//!
//! The answer is that of scoring everyone, which is too slow for 100,000 people. They are taken
//! a block at a time, and a record that has been beaten meets no later block. Within a block, rare terms
//! come first. Most people are then too far behind to catch up on the common ones.

use multiversion::multiversion;
use rayon::prelude::*;

use super::bm25::{Profiles, Query, TermWeight};
use super::rank::OwnRank;

/// The people of one block. Their scores fit the processor's nearest cache.
const BLOCK: usize = 2048;
/// A term is common if more than one in so many people has it.
const COMMON: usize = 8;
/// With so few people still in reach, it is quicker to finish each alone.
const FEW_IN_REACH: usize = 16;
/// Common terms that are added between two counts of who is in reach.
const TERMS_A_STEP: usize = 4;
/// So that rounding rules nobody out.
const MARGIN: f32 = 1.001;

type Row = [TermWeight; BLOCK];

/// The backgrounds of some people, by term.
struct PostingBlock {
    first: usize,
    people: usize,
    /// For a rare term, where its holders start in `holders`. Then where the last term's end.
    starts: Vec<u32>,
    /// Each with their place in the block.
    holders: Vec<(u16, TermWeight)>,
    /// For each common term, everyone's strength.
    rows: Vec<Row>,
    /// The greatest of each row.
    greatest: Vec<f32>,
}

/// Each common term's place among the rows.
struct RowNumbers {
    by_term: Vec<Option<u32>>,
    rows: usize,
}

impl RowNumbers {
    fn of(profiles: &Profiles) -> Self {
        let mut next = 0..;
        let number =
            |&with: &u32| if with as usize * COMMON > profiles.people() { next.next() } else { None };
        let by_term = profiles.people_with.iter().map(number).collect();
        Self { by_term, rows: next.start as usize }
    }
}

impl PostingBlock {
    fn new(profiles: &Profiles, numbers: &RowNumbers, first: usize) -> Self {
        let people = first..profiles.people().min(first + BLOCK);
        let all: Vec<_> = people.into_par_iter().map(|person| profiles.of(person).strengths()).collect();

        // Each term's end comes down to its start as its holders are filled in.
        let mut starts = vec![0u32; numbers.by_term.len() + 1];
        for &(term, _) in all.iter().flatten() {
            starts[term as usize] += u32::from(numbers.by_term[term as usize].is_none());
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut holders = vec![(0, 0); total as usize];
        let mut rows = vec![[0; BLOCK]; numbers.rows];
        for (place, strengths) in all.iter().enumerate() {
            for &(term, strength) in strengths {
                if let Some(row) = numbers.by_term[term as usize] {
                    rows[row as usize][place] = strength;
                } else {
                    starts[term as usize] -= 1;
                    holders[starts[term as usize] as usize] = (place as u16, strength);
                }
            }
        }
        let greatest = rows.iter().map(|row| row.iter().fold(0, |most, &own| own.max(most)).into()).collect();
        Self { first, people: all.len(), starts, holders, rows, greatest }
    }
}

/// One record's way through the blocks.
struct Search<'a> {
    query: &'a Query,
    rare: &'a [(u32, f32)],
    /// Their rows and weights.
    common: Vec<(u32, f32)>,
    rank: OwnRank,
}

impl<'a> Search<'a> {
    fn new(query: &'a Query, numbers: &RowNumbers) -> Self {
        let in_a_row = |&(term, weight): &(u32, f32)| Some((numbers.by_term[term as usize]?, weight));
        let common: Vec<_> = query.terms.iter().filter_map(in_a_row).collect();
        Self {
            query,
            rare: &query.terms[..query.terms.len() - common.len()],
            common,
            rank: OwnRank::default(),
        }
    }
}

/// One for each query.
pub fn ranks(profiles: &Profiles, queries: &[Query]) -> Vec<OwnRank> {
    let numbers = RowNumbers::of(profiles);
    let mut searches: Vec<Search> = queries.par_iter().map(|query| Search::new(query, &numbers)).collect();
    for first in (0..profiles.people()).step_by(BLOCK) {
        let block = PostingBlock::new(profiles, &numbers, first);
        let open = searches.par_iter_mut().filter(|search| !search.rank.is_beaten);
        open.for_each_init(Vec::new, |to_gain, search| meet_block(search, &block, to_gain));
    }
    searches.into_iter().map(|search| search.rank).collect()
}

/// `to_gain` is room to work in: for each common term, the most that it and those after it can add.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn meet_block(search: &mut Search, block: &PostingBlock, to_gain: &mut Vec<f32>) {
    let Search { query, rare, common, rank } = search;
    let mut scores = [0f32; BLOCK];
    scores[block.people..].fill(f32::NEG_INFINITY);
    if let Some(own) = query.person.checked_sub(block.first).and_then(|place| scores.get_mut(place)) {
        *own = f32::NEG_INFINITY;
    }
    for &(term, weight) in *rare {
        let holders = block.starts[term as usize] as usize..block.starts[term as usize + 1] as usize;
        for &(place, strength) in &block.holders[holders] {
            scores[usize::from(place) % BLOCK] += weight * f32::from(strength);
        }
    }

    to_gain.clear();
    to_gain.resize(common.len() + 1, 0.0);
    for (at, &(row, weight)) in common.iter().enumerate().rev() {
        to_gain[at] = to_gain[at + 1] + MARGIN * weight * block.greatest[row as usize];
    }
    let least = OwnRank::least_tie(query.own_score);
    let mut added = 0;
    loop {
        let needed = least - to_gain[added];
        let mut in_reach = 0u32;
        for &score in &scores {
            in_reach += u32::from(score >= needed);
        }
        if in_reach == 0 {
            return;
        }
        if in_reach as usize <= FEW_IN_REACH || added == common.len() {
            break;
        }
        for &(row, weight) in common[added..].iter().take(TERMS_A_STEP) {
            for (score, &strength) in scores.iter_mut().zip(&block.rows[row as usize]) {
                *score += weight * f32::from(strength);
            }
            added += 1;
        }
    }

    let needed = least - to_gain[added];
    for (place, &so_far) in scores.iter().enumerate().filter(|&(_, &score)| score >= needed) {
        let mut rest = common[added..].iter().zip(&to_gain[added..]);
        let score = rest.try_fold(so_far, |score, (&(row, weight), gain)| {
            (score + gain >= least).then(|| score + weight * f32::from(block.rows[row as usize][place]))
        });
        score.into_iter().for_each(|score| rank.meet(query.own_score, score));
    }
}
