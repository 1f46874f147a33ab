//! The length of the longest common subsequence, which ROUGE-L needs exactly.

use std::collections::HashMap;

use crate::align::diff::{self, Symbol, WORD_WORTH};

const BITS: usize = u64::BITS as usize;
/// Below this many pairs of words, the full search is quick anyway.
const FEW_PAIRS: usize = 1 << 22;

/// `shared` is how many words the two have in common in any order, and so the most that it can be.
pub(super) fn longest<'a>(a: &[&'a str], b: &[&'a str], shared: usize) -> usize {
    let mut ids: HashMap<&str, u32> = HashMap::new();
    let [a, b] = [a, b].map(|words| {
        let id = |&word| {
            let next = ids.len() as u32;
            *ids.entry(word).or_insert(next)
        };
        words.iter().map(id).collect::<Vec<u32>>()
    });
    // A redactor keeps the order of what it keeps. A quick pairing then reaches the most that there can be.
    if a.len().saturating_mul(b.len()) > FEW_PAIRS && quick_pairing(&a, &b, ids.len()) == shared {
        return shared;
    }
    full_search(&a, &b, ids.len())
}

fn quick_pairing(a: &[u32], b: &[u32], distinct: usize) -> usize {
    let also_in = |own: &[u32], other: &[u32]| -> Vec<Symbol> {
        let mut is_in_other = vec![false; distinct];
        other.iter().for_each(|&id| is_in_other[id as usize] = true);
        let common = own.iter().filter(|&&id| is_in_other[id as usize]);
        common.map(|&id| Symbol { id, worth: WORD_WORTH, is_word: true, follows_space: true }).collect()
    };
    diff::kept(&also_in(a, b), &also_in(b, a)).len()
}

/// The usual table, 64 cells at a time (Hyyrö, 2004). A zero bit is a column where the length rises.
fn full_search(a: &[u32], b: &[u32], distinct: usize) -> usize {
    let mut places = vec![0u64; distinct];
    let mut carries = vec![false; b.len()];
    let mut length = 0;
    for block in a.chunks(BITS) {
        block.iter().enumerate().for_each(|(at, &id)| places[id as usize] |= 1 << at);
        let mut row = u64::MAX;
        for (&id, carry) in b.iter().zip(&mut carries) {
            let matches = row & places[id as usize];
            let (sum, carried) = row.carrying_add(matches, *carry);
            row = sum | (row - matches);
            *carry = carried;
        }
        length += row.count_zeros() as usize;
        block.iter().for_each(|&id| places[id as usize] = 0);
    }
    length
}
