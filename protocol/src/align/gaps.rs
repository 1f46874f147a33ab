//! The places where an output differs from its input.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::RandomState;
use regex::Regex;

use super::diff::{self, SIGN_WORTH, Symbol, WORD_WORTH};
use super::placeholders;
use super::tokens::{Shape, Token, Tokens};
use crate::labels::LabelMap;
use crate::text::Text;

/// Tokens of the input, and those that the output has in their place. One side may be empty.
#[derive(Clone)]
pub struct Gap {
    pub dropped: Range<usize>,
    pub added: Range<usize>,
}

pub struct Alignment<'a> {
    pub before: Tokens<'a>,
    pub after: Tokens<'a>,
    pub gaps: Vec<Gap>,
    pub input: Text<'a>,
    pub output: Text<'a>,
    pub placeholder: &'a Regex,
    pub map: &'a LabelMap,
}

impl<'a> Alignment<'a> {
    pub fn new(input: &'a str, output: &'a str, placeholder: &'a Regex, map: &'a LabelMap) -> Self {
        let before = Tokens::of(input, &[]);
        let after = Tokens::of(output, &placeholders::find(input, output, placeholder, map));
        let gaps = gaps_between(&before, &after);
        Self { before, after, gaps, input: Text::new(input), output: Text::new(output), placeholder, map }
    }
}

fn gaps_between(before: &Tokens, after: &Tokens) -> Vec<Gap> {
    let mut ids = HashMap::default();
    let old = symbols(before, &mut ids);
    let new = symbols(after, &mut ids);
    let mut gaps = Vec::new();
    let mut from = (0, 0);
    for to in diff::kept(&old, &new).into_iter().chain([(old.len(), new.len())]) {
        if to != from {
            gaps.push(Gap { dropped: from.0..to.0, added: from.1..to.1 });
        }
        from = (to.0 + 1, to.1 + 1);
    }
    gaps
}

fn symbols<'t>(tokens: &'t Tokens, ids: &mut HashMap<&'t str, u32, RandomState>) -> Vec<Symbol> {
    const EQUAL_TO_NOTHING: u32 = u32::MAX;
    let symbol = |(at, token): (usize, &'t Token)| {
        let next = ids.len() as u32;
        let id = if token.shape.stands_in() {
            EQUAL_TO_NOTHING
        } else {
            *ids.entry(tokens.folded(token)).or_insert(next)
        };
        let is_within_a_word = token.shape == Shape::Sign && !tokens.follows_space(at + 1);
        let worth = if is_within_a_word { SIGN_WORTH } else { WORD_WORTH };
        Symbol { id, worth, is_word: token.has_letters(), follows_space: tokens.follows_space(at) }
    };
    tokens.all.iter().enumerate().map(symbol).collect()
}
