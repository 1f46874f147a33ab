//! A change is not always hiding. This finds the changed words that can still be read.

use std::collections::HashMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::addresses::Addresses;
use super::damage::{self, Likeness};
use super::gaps::{Alignment, Gap};
use super::tokens::{Shape, Token};
use crate::text::is_unspaced;

/// Faint likenesses count once a part of this size of the replaced letters has any.
const TELLING_SHARE: f64 = 0.25;
/// A shorter word that stands within another one is likely there by chance.
const SHORTEST_INNER_WORD: usize = 6;
/// So many kept words in a row are no accident, and tell which replacement is whose.
const FIRMLY_KEPT: usize = 3;
/// A word's replacement is sought among at most so many added words, and so many chunks from its place.
const MOST_PIECES: usize = 64;
const CHUNKS_OF_SLACK: u32 = 8;

/// For each token of the input, whether it was changed and yet shows.
pub fn readable(comparison: &Alignment) -> Vec<bool> {
    let mut shows = vec![false; comparison.before.all.len()];
    let added = Added::of(comparison);
    if added.pieces.is_empty() {
        return shows;
    }
    mark_turned_up(comparison, &added, &mut shows);

    let mut faint = Vec::new();
    let mut replaced_letters = 0;
    let mut alike_letters = 0;
    for stretch in comparison.gaps.chunk_by(|a, b| !is_firmly_kept(comparison, a, b)) {
        let places = ChunkPlaces::of(comparison, stretch);
        for gap in stretch {
            let own = added.pieces_of(&gap.added);
            let is_only_respaced = letters_of(comparison, gap) == added.text(&own);
            for (at, token) in dropped_words(comparison, gap) {
                shows[at] |= is_only_respaced;
                let nearby = places.pieces_near(token.chunk, &added);
                if token.shape != Shape::Word || (own.is_empty() && nearby.is_empty()) {
                    continue;
                }
                let word: Vec<char> = comparison.before.folded(token).chars().collect();
                let likeness = added.likeness(&word, &own).max(added.likeness(&word, &nearby));
                replaced_letters += word.len();
                match likeness {
                    Likeness::None => continue,
                    Likeness::Faint => faint.push(at),
                    Likeness::Plain => shows[at] = true,
                }
                alike_letters += word.len();
            }
        }
    }
    if alike_letters as f64 >= TELLING_SHARE * replaced_letters as f64 {
        faint.into_iter().for_each(|at| shows[at] = true);
    }
    shows
}

fn dropped_words<'c>(comparison: &'c Alignment, gap: &Gap) -> impl Iterator<Item = (usize, &'c Token<'c>)> {
    let tokens = gap.dropped.clone().map(|at| (at, &comparison.before.all[at]));
    tokens.filter(|(_, token)| token.has_letters())
}

fn letters_of(comparison: &Alignment, gap: &Gap) -> String {
    dropped_words(comparison, gap).map(|(_, token)| comparison.before.folded(token)).collect()
}

fn is_firmly_kept(comparison: &Alignment, one: &Gap, next: &Gap) -> bool {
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
    fn of(Alignment { after, gaps, .. }: &Alignment) -> Self {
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

    /// The place in the output of the token that this byte of the letters came from.
    fn token_at(&self, byte: usize) -> usize {
        self.pieces[self.pieces.partition_point(|piece| piece.bytes.end <= byte)].token
    }

    fn likeness(&self, word: &[char], pieces: &Range<usize>) -> Likeness {
        if pieces.len() > MOST_PIECES {
            return Likeness::None;
        }
        if damage::has_long_run(word, self.text(pieces)) {
            return Likeness::Plain;
        }
        let each_alone: Vec<&str> = pieces.clone().map(|at| self.text(&(at..at + 1))).collect();
        damage::likeness(word, &each_alone)
    }
}

/// Leads from a chunk of the input to the chunks of the output that have taken its place, within
/// gaps that nothing firm keeps apart. A tool that damages every word leaves nothing else to go by.
struct ChunkPlaces {
    before: Range<u32>,
    after: Range<u32>,
    added: Range<usize>,
}

impl ChunkPlaces {
    fn of(comparison: &Alignment, stretch: &[Gap]) -> Self {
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

/// The tokens of the input that one string gives away if it is found.
#[derive(Default)]
struct GivenAway {
    anywhere: Vec<usize>,
    /// Parts of addresses. Among thousands of invented ones, some have the same first name.
    outside_addresses: Vec<usize>,
}

/// One character of a script without spaces is too common to be sought alone, so those go in pairs.
fn sought(comparison: &Alignment) -> HashMap<String, GivenAway> {
    let addresses = Addresses::of(&comparison.input);
    let mut sought: HashMap<String, GivenAway> = HashMap::new();
    let mut seek = |words: &[(usize, &Token)], is_part_of_address: bool| {
        let letters = words.iter().map(|(_, token)| comparison.before.folded(token)).collect();
        let tokens = sought.entry(letters).or_default();
        let list = if is_part_of_address { &mut tokens.outside_addresses } else { &mut tokens.anywhere };
        list.extend(words.iter().map(|&(at, _)| at));
    };
    let mailbox = |token: &Token| addresses.holding(token).filter(|address| token.end <= address.mailbox_end);
    for gap in &comparison.gaps {
        let words: Vec<(usize, &Token)> = dropped_words(comparison, gap).collect();
        let alone = words.windows(1).filter(|word| word[0].1.shape == Shape::Word);
        for row in alone.chain(words.windows(2)) {
            seek(row, row.iter().any(|(_, token)| addresses.holding(token).is_some()));
        }
        let by_mailbox = words.chunk_by(|a, b| mailbox(a.1) == mailbox(b.1));
        by_mailbox.filter(|row| mailbox(row[0].1).is_some()).for_each(|row| seek(row, false));
    }
    sought.remove("");
    sought
}

/// Marks each word that stands anywhere in the added text.
fn mark_turned_up(comparison: &Alignment, added: &Added, shows: &mut [bool]) {
    let (needles, mut tokens): (Vec<String>, Vec<GivenAway>) = sought(comparison).into_iter().unzip();
    let Ok(automaton) = AhoCorasick::new(&needles) else {
        // It would have over two thousand million states. What cannot be checked is not hidden.
        return shows.fill(true);
    };
    let may_be_inner =
        |needle: &String| needle.chars().count() >= SHORTEST_INNER_WORD || needle.starts_with(is_unspaced);
    let may_be_inner: Vec<bool> = needles.iter().map(may_be_inner).collect();
    for hit in automaton.find_overlapping_iter(&added.letters) {
        let needle = hit.pattern().as_usize();
        if !may_be_inner[needle] && !added.is_whole_pieces(&hit.range()) {
            continue;
        }
        let GivenAway { anywhere, outside_addresses } = &mut tokens[needle];
        if comparison.after.all[added.token_at(hit.start())].shape != Shape::Invented {
            anywhere.append(outside_addresses);
        }
        anywhere.drain(..).for_each(|at| shows[at] = true);
    }
}
