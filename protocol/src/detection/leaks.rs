//! The leak rule: is a gold value, or a word of it, still in the visible text?

use std::borrow::Cow;

use aho_corasick::AhoCorasick;

use super::ranges::Ranges;
use crate::text::{Text, is_normalised, nfkc, words};

/// Shorter words are too common to give a value away.
const SHORTEST_WORD: usize = 4;
/// Above this many values, one pass with an automaton beats a search for each.
const SEARCHED_ONE_BY_ONE: usize = 24;
const PLAIN_BYTES: usize = 1024;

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
    let is_long = |word: &&str| {
        word.len() >= SHORTEST_WORD && (word.is_ascii() || word.chars().count() >= SHORTEST_WORD)
    };
    words(value).filter(is_long)
}

fn leak(value: &str, is_visible: impl Fn(&str) -> bool) -> Leak {
    match () {
        () if is_visible(value) => Leak::Full,
        () if telling_words(value).any(&is_visible) => Leak::Partial,
        () => Leak::None,
    }
}

/// Whether [`leak_beside`] may stand in for a search of the visible text: normalising that would
/// change nothing, no value could match a mask, and a naive search is quick.
pub fn is_plain(text: &str) -> bool {
    text.len() <= PLAIN_BYTES && !text.as_bytes().contains(&0) && is_normalised(text)
}

/// The leak of one value in a plain text, sought between the masks.
pub fn leak_beside(mask: &Ranges, text: &Text, value: &str) -> Leak {
    let gaps = || mask.gaps(text.len()).map(|(start, end)| text.slice(start, end).as_bytes());
    if gaps().all(|gap| gap.len() < value.len().min(SHORTEST_WORD)) {
        return Leak::None;
    }
    leak(value, |needle| {
        let needle = needle.as_bytes();
        gaps()
            .filter(|gap| gap.len() >= needle.len())
            .any(|gap| memchr::memchr_iter(needle[0], gap).any(|at| gap[at..].starts_with(needle)))
    })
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
        self.values.iter().map(|value| leak(value, &is_visible)).collect()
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
