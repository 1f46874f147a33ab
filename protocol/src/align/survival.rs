//! A change is not always hiding. This finds the changed words that can still be read.

use std::collections::HashMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::gaps::{Comparison, Gap};
use super::tokens::{Shape, Token};
use crate::text::is_unspaced;

/// A run that survives must be over half of its word, and at least this long.
const SHORTEST_RUN: usize = 3;
/// A shorter word that stands within another one is likely there by chance.
const SHORTEST_INNER_WORD: usize = 6;
/// Of a longer word, any quarter that survives is enough, since trying each run would be slow.
const LONGEST_WORD: usize = 63;
/// So many kept words in a row are no accident, and tell which replacement is whose.
const FIRMLY_KEPT: usize = 3;
/// A word's replacement is sought among at most so many added words, and so many chunks from its place.
const MOST_PIECES: usize = 64;
const CHUNKS_OF_SLACK: u32 = 8;

/// For each token of the input, whether it was changed and yet shows.
pub fn readable(comparison: &Comparison) -> Vec<bool> {
    let mut shows = vec![false; comparison.before.all.len()];
    let added = Added::of(comparison);
    if added.pieces.is_empty() {
        return shows;
    }
    mark_turned_up(comparison, &added, &mut shows);

    let mut thinned = Vec::new();
    let mut is_remnant = vec![false; added.pieces.len()];
    for stretch in comparison.gaps.chunk_by(|a, b| !is_firmly_kept(comparison, a, b)) {
        let places = ChunkPlaces::of(comparison, stretch);
        for gap in stretch {
            let own = added.pieces_of(&gap.added);
            let is_only_respaced = letters_of(comparison, gap) == added.text(&own);
            for (at, token) in dropped_words(comparison, gap) {
                let word: Vec<char> = comparison.before.folded(token).chars().collect();
                let nearby = places.pieces_near(token.chunk, &added);
                let replacements = [&own, &nearby].into_iter().filter(|pieces| pieces.len() <= MOST_PIECES);
                shows[at] |= is_only_respaced;
                for pieces in replacements.filter(|_| token.shape == Shape::Word) {
                    shows[at] |= has_long_run(&word, added.text(pieces));
                    if let Some(remnant) = added.remnant_of(&word, pieces) {
                        is_remnant[remnant].fill(true);
                        thinned.push(at);
                    }
                }
            }
        }
    }
    // An invented "Jo" may look like what is left of "Joe". It is no chance when most of what the
    // tool wrote looks so.
    let weight = |at: usize| added.text(&(at..at + 1)).chars().filter(|&c| c != 'x').count();
    let in_remnants: usize = (0..is_remnant.len()).filter(|&at| is_remnant[at]).map(weight).sum();
    if 2 * in_remnants >= (0..is_remnant.len()).map(weight).sum() {
        thinned.into_iter().for_each(|at| shows[at] = true);
    }
    shows
}

fn dropped_words<'c>(comparison: &'c Comparison, gap: &Gap) -> impl Iterator<Item = (usize, &'c Token<'c>)> {
    let tokens = gap.dropped.clone().map(|at| (at, &comparison.before.all[at]));
    tokens.filter(|(_, token)| token.has_letters())
}

fn letters_of(comparison: &Comparison, gap: &Gap) -> String {
    dropped_words(comparison, gap).map(|(_, token)| comparison.before.folded(token)).collect()
}

fn is_firmly_kept(comparison: &Comparison, one: &Gap, next: &Gap) -> bool {
    let between = &comparison.before.all[one.dropped.end..next.dropped.start];
    between.iter().filter(|token| token.has_letters()).count() >= FIRMLY_KEPT
}

/// A word that the tool added.
struct Piece {
    /// Its token's place in the output, and that token's chunk.
    token: usize,
    chunk: u32,
    bytes: Range<usize>,
}

/// The words that the tool added or moved, run together, so that "O l a f" reads "olaf".
struct Added {
    letters: String,
    pieces: Vec<Piece>,
}

impl Added {
    fn of(Comparison { after, gaps, .. }: &Comparison) -> Self {
        let mut letters = String::new();
        let mut pieces = Vec::new();
        for gap in gaps {
            for at in gap.added.clone() {
                let token = &after.all[at];
                if matches!(token.shape, Shape::Sign | Shape::LineEnd) {
                    continue;
                }
                for word in after.folded(token).split_whitespace() {
                    let bytes = letters.len()..letters.len() + word.len();
                    pieces.push(Piece { token: at, chunk: token.chunk, bytes });
                    letters.push_str(word);
                }
            }
            letters.push('\0');
        }
        Self { letters, pieces }
    }

    fn pieces_of(&self, tokens: &Range<usize>) -> Range<usize> {
        let first_from = |token: usize| self.pieces.partition_point(|piece| piece.token < token);
        first_from(tokens.start)..first_from(tokens.end)
    }

    fn text(&self, pieces: &Range<usize>) -> &str {
        if pieces.is_empty() {
            return "";
        }
        &self.letters[self.pieces[pieces.start].bytes.start..self.pieces[pieces.end - 1].bytes.end]
    }

    fn is_whole_pieces(&self, bytes: &Range<usize>) -> bool {
        self.pieces.binary_search_by_key(&bytes.start, |piece| piece.bytes.start).is_ok()
            && self.pieces.binary_search_by_key(&bytes.end, |piece| piece.bytes.end).is_ok()
    }

    /// The longest row of these pieces that is the word thinned out.
    fn remnant_of(&self, word: &[char], pieces: &Range<usize>) -> Option<Range<usize>> {
        if word.len() > LONGEST_WORD {
            return None;
        }
        let longest_from = |first: usize| {
            let mut thinning = Thinning::new(word);
            let mut longest = None;
            for last in first..pieces.end {
                let mut kept = self.letters[self.pieces[last].bytes.clone()].chars().filter(|&c| c != 'x');
                if !kept.all(|c| thinning.keep(c)) {
                    break;
                }
                if thinning.is_readable() {
                    longest = Some(first..last + 1);
                }
            }
            longest
        };
        pieces.clone().filter_map(longest_from).max_by_key(|remnant| remnant.len())
    }
}

/// Follows the letters that are left of a word, with the others overwritten or dropped.
struct Thinning<'w> {
    word: &'w [char],
    kept: usize,
    /// The fewest letters of the word that hold the kept ones in order.
    used: usize,
    /// A bit for each number of letters that can hold them with no two neighbours gone.
    close_ends: u64,
}

impl<'w> Thinning<'w> {
    fn new(word: &'w [char]) -> Self {
        Self { word, kept: 0, used: 0, close_ends: 1 }
    }

    /// Whether the word has this letter after those that were kept so far.
    fn keep(&mut self, letter: char) -> bool {
        let Some(skipped) = self.word[self.used..].iter().position(|&own| own == letter) else {
            return false;
        };
        self.used += skipped + 1;
        self.kept += 1;
        let places = self.word.iter().enumerate().filter(|&(_, &own)| own == letter);
        let ends_on_letter = places.fold(0, |bits, (at, _)| bits | 2 << at);
        self.close_ends = (self.close_ends << 1 | self.close_ends << 2) & ends_on_letter;
        true
    }

    fn is_readable(&self) -> bool {
        let has_no_wide_hole = self.kept > 0 && self.close_ends >> (self.word.len() - 1) != 0;
        has_no_wide_hole || self.kept >= telling_length(self.word)
    }
}

fn telling_length(word: &[char]) -> usize {
    (word.len() / 2 + 1).max(SHORTEST_RUN)
}

fn has_long_run(word: &[char], replacement: &str) -> bool {
    let survives = |run: &[char]| replacement.contains(&String::from_iter(run));
    if word.len() > LONGEST_WORD {
        return word.chunks_exact(word.len() / 4).any(survives);
    }
    !replacement.is_empty() && word.windows(telling_length(word)).any(survives)
}

/// Leads from a chunk of the input to the chunks of the output that have taken its place, within
/// gaps that nothing firm keeps apart. A tool that damages every word leaves nothing else to go by.
struct ChunkPlaces {
    before: Range<u32>,
    after: Range<u32>,
    added: Range<usize>,
}

impl ChunkPlaces {
    fn of(comparison: &Comparison, stretch: &[Gap]) -> Self {
        let first = &stretch[0];
        let last = &stretch[stretch.len() - 1];
        let chunks = |tokens: &[Token]| match tokens.first().zip(tokens.last()) {
            Some((first, last)) => first.chunk..last.chunk + 1,
            None => 0..0,
        };
        let added = first.added.start..last.added.end;
        Self {
            before: chunks(&comparison.before.all[first.dropped.start..last.dropped.end]),
            after: chunks(&comparison.after.all[added.clone()]),
            added,
        }
    }

    fn pieces_near(&self, chunk: u32, added: &Added) -> Range<usize> {
        let scaled = |chunk: u32| {
            let share = (chunk - self.before.start) as usize * self.after.len() / self.before.len();
            self.after.start + share as u32
        };
        let slack = (self.before.len().abs_diff(self.after.len()) as u32).min(CHUNKS_OF_SLACK);
        let all = added.pieces_of(&self.added);
        let first_from =
            |chunk: u32| all.start + added.pieces[all.clone()].partition_point(|piece| piece.chunk < chunk);
        first_from(scaled(chunk).saturating_sub(slack))..first_from(scaled(chunk + 1) + slack)
    }
}

/// Marks each word that stands anywhere in the added text. One character of a script without spaces
/// is too common for that, so those are sought in pairs.
fn mark_turned_up(comparison: &Comparison, added: &Added, shows: &mut [bool]) {
    let folded = |token: &Token| comparison.before.folded(token);
    // What to seek, and the tokens that it gives away.
    let mut sought: HashMap<String, Vec<usize>> = HashMap::new();
    for gap in &comparison.gaps {
        let words: Vec<(usize, &Token)> = dropped_words(comparison, gap).collect();
        for &(at, token) in words.iter().filter(|(_, token)| token.shape == Shape::Word) {
            sought.entry(folded(token).into()).or_default().push(at);
        }
        for (&(at, token), &(next_at, next)) in words.iter().zip(words.iter().skip(1)) {
            sought.entry([folded(token), folded(next)].concat()).or_default().extend([at, next_at]);
        }
    }
    sought.remove("");
    let (needles, mut tokens): (Vec<String>, Vec<Vec<usize>>) = sought.into_iter().unzip();
    let Ok(automaton) = AhoCorasick::new(&needles) else {
        // It would have over two thousand million states. What cannot be checked is not hidden.
        return shows.fill(true);
    };
    let may_be_inner =
        |needle: &String| needle.chars().count() >= SHORTEST_INNER_WORD || needle.starts_with(is_unspaced);
    let may_be_inner: Vec<bool> = needles.iter().map(may_be_inner).collect();
    for hit in automaton.find_overlapping_iter(&added.letters) {
        let needle = hit.pattern().as_usize();
        if may_be_inner[needle] || added.is_whole_pieces(&hit.range()) {
            std::mem::take(&mut tokens[needle]).into_iter().for_each(|at| shows[at] = true);
        }
    }
}
