//! Where a value stands in a text, in any letter case.

use crate::tasks::detect::leaks::telling_words;
use crate::text::{Text, is_unspaced, is_word_char};

/// Start and end, in code points.
pub type Whereabouts = (u32, u32);

#[derive(Clone, Copy, PartialEq)]
pub enum Bounds {
    /// Not within a longer word: `LA` is not in `lava`.
    WholeWords,
    /// As the leak rule seeks.
    Anywhere,
}

/// Each code point keeps its place, which `str::to_lowercase` does not promise.
fn lower_case(text: &str) -> String {
    text.chars().map(|c| c.to_lowercase().next().unwrap_or(c)).collect()
}

/// A text in which many values are sought.
pub struct Haystack(String);

impl Haystack {
    pub fn new(text: &str) -> Self {
        Self(lower_case(text))
    }

    pub fn places(&self, value: &str, bounds: Bounds) -> Vec<Whereabouts> {
        let value = lower_case(value);
        let hits: Vec<usize> = self.0.match_indices(&value).map(|(at, _)| at).collect();
        if hits.is_empty() || value.is_empty() {
            return Vec::new();
        }
        let text = Text::new(&self.0);
        let is_in_a_word =
            |at: u32| text.around(at).iter().all(|c| c.is_some_and(|c| is_word_char(c) && !is_unspaced(c)));
        let places = hits.into_iter().filter_map(|at| text.at_byte(at).zip(text.at_byte(at + value.len())));
        places
            .filter(|&(start, end)| bounds == Bounds::Anywhere || !(is_in_a_word(start) || is_in_a_word(end)))
            .collect()
    }

    /// The places of the whole value or, where it has none, those of its words that give it away.
    pub fn traces(&self, value: &str, bounds: Bounds) -> Vec<Whereabouts> {
        let whole = self.places(value, bounds);
        if whole.is_empty() {
            telling_words(value).flat_map(|word| self.places(word, bounds)).collect()
        } else {
            whole
        }
    }
}
