//! The parts of an output that stand in for text, and so must not be taken for text that was kept.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::addresses::{ADDRESS, is_invented, telling_part};
use super::tokens::{Placeholder, Shape, fold};
use crate::labels::{DEFAULT_TYPES, LabelMap};
use crate::text::words;

/// One short word in any brackets, such as `{{pii:7}}`.
static UNKNOWN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[<\[{＜［【〈《«⟦]+\w[\w:#=.-]{0,63}[>\]}＞］】〉》»⟧]+").expect("a fixed pattern")
});

/// A tool that numbers its placeholders across documents soon passes the count of any one of them.
const SMALL_COUNTER: usize = 99;

/// By their first byte.
#[derive(Default)]
struct Found<'a>(BTreeMap<usize, Placeholder<'a>>);

impl<'a> Found<'a> {
    /// One that overlaps an earlier find is passed over.
    fn add(&mut self, placeholder: Placeholder<'a>) {
        let bytes = &placeholder.bytes;
        let nearest = self.0.range(..bytes.end).next_back();
        if !bytes.is_empty() && nearest.is_none_or(|(_, other)| other.bytes.end <= bytes.start) {
            self.0.insert(bytes.start, placeholder);
        }
    }
}

/// In order. `known` is the entry's own pattern, whose first group is the label.
pub fn find<'a>(input: &str, output: &'a str, known: &Regex, map: &LabelMap) -> Vec<Placeholder<'a>> {
    let mut found = Found::default();
    let bare = |bytes, label| Placeholder { bytes, shape: Shape::Placeholder, label, words: String::new() };
    for (whole, captures) in written_by_the_tool(known, input, output) {
        let label = captures.iter().skip(1).flatten().next().unwrap_or(whole);
        found.add(bare(whole.range(), Some(label.as_str())));
    }
    for (whole, _) in written_by_the_tool(&UNKNOWN, input, output) {
        found.add(bare(whole.range(), None));
    }
    let count = found.0.len();
    for placeholder in found.0.values_mut() {
        placeholder.words = telling_words(&output[placeholder.bytes.clone()], placeholder.label, map, count);
    }
    for (whole, address) in written_by_the_tool(&ADDRESS, input, output) {
        if is_invented(&output[..whole.start()], &address[1]) {
            let words = words(telling_part(&address)).map(|word| fold(word) + " ").collect();
            found.add(Placeholder { bytes: whole.range(), shape: Shape::Invented, label: None, words });
        }
    }
    found.0.into_values().collect()
}

/// The matches in the output that the input does not have too.
fn written_by_the_tool<'a>(
    pattern: &Regex,
    input: &str,
    output: &'a str,
) -> Vec<(regex::Match<'a>, regex::Captures<'a>)> {
    let in_input: HashSet<String> = pattern.find_iter(input).map(|hit| fold(hit.as_str())).collect();
    let matches = pattern.captures_iter(output).map(|captures| (captures.get_match(), captures));
    matches.filter(|(whole, _)| !in_input.contains(&fold(whole.as_str()))).collect()
}

fn telling_words(placeholder: &str, label: Option<&str>, map: &LabelMap, placeholders: usize) -> String {
    let is_type = |name: &str| {
        map.get(name).is_some() || DEFAULT_TYPES.iter().any(|known| known.eq_ignore_ascii_case(name))
    };
    let of_label: Vec<&str> = label.filter(|label| is_type(label)).into_iter().flat_map(words).collect();
    let has_name = placeholder.contains(char::is_alphabetic);
    let last_counter = if has_name { placeholders.max(SMALL_COUNTER) } else { placeholders };
    let is_counter = |word: &str| word.parse().is_ok_and(|number: usize| number <= last_counter);
    let is_telling = |word: &&str| !is_type(word) && !of_label.contains(word) && !is_counter(word);
    words(placeholder).filter(is_telling).map(|word| fold(word) + " ").collect()
}
