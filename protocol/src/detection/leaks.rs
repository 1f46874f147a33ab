//! The leak rule: is a gold value, or a word of it, still in the visible text?

use std::borrow::Cow;

use aho_corasick::AhoCorasick;

use super::ranges::Ranges;
use crate::text::{Text, nfkc, words};

/// Shorter words are too common to give a value away.
const SHORTEST_WORD: usize = 4;
/// Above this many values, one pass with an automaton beats a search for each.
const SEARCHED_ONE_BY_ONE: usize = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Leak {
    #[default]
    None,
    Partial,
    Full,
}

/// The values of one document, ready to be sought in any number of visible texts.
pub struct Values<'a> {
    values: Vec<Cow<'a, str>>,
    /// With the sorted, distinct needles that it seeks.
    automaton: Option<(AhoCorasick, Vec<String>)>,
}

fn telling_words(value: &str) -> impl Iterator<Item = &str> {
    words(value).filter(|word| word.chars().nth(SHORTEST_WORD - 1).is_some())
}

impl<'a> Values<'a> {
    pub fn new(values: impl IntoIterator<Item = &'a str>) -> Self {
        let values: Vec<_> = values.into_iter().map(nfkc).collect();
        let mut automaton = None;
        if values.len() > SEARCHED_ONE_BY_ONE {
            let mut needles: Vec<&str> =
                values.iter().flat_map(|v| telling_words(v).chain([v.as_ref()])).collect();
            needles.sort_unstable();
            needles.dedup();
            automaton = AhoCorasick::new(&needles)
                .ok()
                .map(|built| (built, needles.into_iter().map(Into::into).collect()));
        }
        Self { values, automaton }
    }

    /// The leak of each value, in order, from a text that need not be normalised yet.
    pub fn leaks(&self, visible: &str) -> Vec<Leak> {
        let visible = nfkc(visible);
        let Some((automaton, needles)) = &self.automaton else {
            return self.judge(|needle| visible.contains(needle));
        };
        let mut found = vec![false; needles.len()];
        automaton
            .find_overlapping_iter(visible.as_ref())
            .for_each(|hit| found[hit.pattern().as_usize()] = true);
        self.judge(|needle| {
            needles.binary_search_by(|known| known.as_str().cmp(needle)).is_ok_and(|at| found[at])
        })
    }

    fn judge(&self, is_visible: impl Fn(&str) -> bool) -> Vec<Leak> {
        let leak = |value: &Cow<str>| match () {
            () if is_visible(value) => Leak::Full,
            () if telling_words(value).any(&is_visible) => Leak::Partial,
            () => Leak::None,
        };
        self.values.iter().map(leak).collect()
    }
}

/// The text with U+0000 for each masked code point.
pub fn visible_text(text: &Text, mask: &Ranges, visible: &mut String) {
    visible.clear();
    let mut at = 0;
    for (start, end) in mask.iter() {
        visible.push_str(text.slice(at, start));
        visible.extend(std::iter::repeat_n('\0', (end - start) as usize));
        at = end;
    }
    visible.push_str(text.slice(at, text.len()));
}
