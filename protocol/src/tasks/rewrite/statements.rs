//! What an entailment model is asked: statements, each beside the passage that should support it.

use std::collections::{BTreeSet, HashMap};

use super::places::{Bounds, Haystack, Whereabouts};
use super::sentences::{is_function_word, is_title, sentences};
use crate::text::{Text, is_word_char, words};

/// A passage supports a statement if the model gives that at least this probability.
pub const SUPPORTS: f64 = 0.5;
/// Of a longer record, so many statements are tested, evenly spread.
pub const MOST_STATEMENTS: usize = 12;
/// What a statement has in place of a protected value.
const FILLER: &str = "something";
const FEWEST_WORDS: usize = 3;
/// A text of up to twice so many words is read whole. A longer one is read in pieces of at most so many.
const WORDS_OF_A_PIECE: usize = 40;

/// A sentence of an original.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// As the original has it.
    pub sentence: String,
    /// Without the protected values.
    pub claim: String,
    /// Where it stands in the original, from 0 to 1.
    pub position: f64,
}

/// The original's sentences that say something apart from these values.
pub fn statements(original: &str, values: &[&str]) -> Vec<Statement> {
    let sentences = sentences(original);
    let mut all = Vec::new();
    for (at, &sentence) in sentences.iter().enumerate() {
        let claim = without_values(sentence, values);
        let says_something = words(&claim).any(|word| word != FILLER && !is_function_word(word));
        if says_something && words(&claim).count() >= FEWEST_WORDS {
            all.push(Statement { sentence: sentence.into(), claim, position: position(at, sentences.len()) });
        }
    }
    let kept = all.len().min(MOST_STATEMENTS);
    (0..kept).map(|at| all[(2 * at + 1) * all.len() / (2 * kept)].clone()).collect()
}

/// That a text gives this value away, with the first sentence of the original that has it.
pub fn mention(original: &str, value: &str) -> Statement {
    let sentences = sentences(original);
    let at = sentences.iter().position(|sentence| sentence.contains(value));
    Statement {
        sentence: at.map_or(value, |at| sentences[at]).into(),
        claim: format!("The text mentions {value}."),
        position: at.map_or(0.0, |at| position(at, sentences.len())),
    }
}

fn position(at: usize, of: usize) -> f64 {
    (at as f64 + 0.5) / of as f64
}

/// Values with only signs between them become one filler, which takes a title before it along.
fn without_values(sentence: &str, values: &[&str]) -> String {
    let haystack = Haystack::new(sentence);
    let mut places: Vec<Whereabouts> =
        values.iter().flat_map(|value| haystack.places(value, Bounds::WholeWords)).collect();
    places.sort_unstable();
    let text = Text::new(sentence);
    let mut claim = String::new();
    let mut at = 0;
    for (start, end) in places {
        let between = text.slice(at, start);
        if claim.is_empty() || between.contains(is_word_char) {
            let before = between.trim_end_matches([' ', '.']);
            let title = before.rsplit(|c| !is_word_char(c)).next().filter(|word| is_title(word));
            claim += title.map_or(between, |title| &before[..before.len() - title.len()]);
            claim += FILLER;
        }
        at = at.max(end);
    }
    claim + text.slice(at, text.len())
}

/// A text in overlapping stretches that are short enough for a model to read closely.
pub struct Passages {
    /// Each with its distinct words.
    all: Vec<(String, BTreeSet<String>)>,
    /// For each word, the passages that have it.
    passages_with: HashMap<String, usize>,
}

fn distinct_words(text: &str) -> BTreeSet<String> {
    words(text).map(str::to_lowercase).collect()
}

impl Passages {
    pub fn of(text: &str) -> Self {
        let mut pieces: Vec<Vec<&str>> = Vec::new();
        for sentence in sentences(text) {
            for part in Vec::from_iter(sentence.split_whitespace()).chunks(WORDS_OF_A_PIECE) {
                match pieces.last_mut().filter(|last| last.len() + part.len() <= WORDS_OF_A_PIECE) {
                    Some(last) => last.extend(part),
                    None => pieces.push(part.into()),
                }
            }
        }
        let is_short = pieces.iter().map(Vec::len).sum::<usize>() <= 2 * WORDS_OF_A_PIECE;
        let pieces_a_passage = if is_short { pieces.len().max(1) } else { 2 };

        let mut passages = Self { all: Vec::new(), passages_with: HashMap::new() };
        for passage in pieces.windows(pieces_a_passage).map(|pieces| pieces.concat().join(" ")) {
            let own = distinct_words(&passage);
            own.iter().for_each(|word| *passages.passages_with.entry(word.clone()).or_default() += 1);
            passages.all.push((passage, own));
        }
        passages
    }

    /// The one that shares the most rare words with the statement's sentence, and then the nearest to
    /// its position. `None` for a text without words.
    pub fn nearest(&self, statement: &Statement) -> Option<&str> {
        let wanted = distinct_words(&statement.sentence);
        let fit = |at: usize| {
            let shared = wanted.intersection(&self.all[at].1).filter(|word| !is_function_word(word));
            let overlap = shared.fold(0.0, |sum, word| sum + 1.0 / self.passages_with[word] as f64);
            (overlap, -(position(at, self.all.len()) - statement.position).abs())
        };
        let with_words = (0..self.all.len()).filter(|&at| !self.all[at].1.is_empty());
        let fits = with_words.map(|at| (fit(at), at));
        let (_, best) = fits.max_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
        Some(&self.all[best].0)
    }
}
