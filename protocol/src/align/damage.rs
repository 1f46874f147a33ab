//! How much of one word is left in what replaced it.

/// A run that survives must be over half of its word, and at least this long.
const SHORTEST_RUN: usize = 3;
/// Of a longer word, any quarter that survives is enough, since trying each run would be slow.
const LONGEST_WORD: usize = 63;
/// A shorter word may look like an invented one by chance.
const SHORTEST_PLAIN_LIKENESS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    None,
    /// An invented "Jo" may resemble "Joe". It is no chance when a tool does that to many words.
    Faint,
    Plain,
}

fn telling_length(word: &[char]) -> usize {
    (word.len() / 2 + 1).max(SHORTEST_RUN)
}

pub fn has_long_run(word: &[char], replacement: &str) -> bool {
    let survives = |run: &[char]| replacement.contains(&String::from_iter(run));
    if word.len() > LONGEST_WORD {
        return word.chunks_exact(word.len() / 4).any(survives);
    }
    !replacement.is_empty() && word.windows(telling_length(word)).any(survives)
}

/// The most that any of these words, or any row of them, resembles `word`.
pub fn likeness(word: &[char], replacements: &[&str]) -> Likeness {
    if word.len() > LONGEST_WORD {
        return Likeness::None;
    }
    let from = |first: usize| respelt(word, replacements[first]).max(thinned(word, &replacements[first..]));
    (0..replacements.len()).map(from).max().unwrap_or(Likeness::None)
}

/// The word backwards, with letters put in between, or with some overwritten by others.
fn respelt(word: &[char], other: &str) -> Likeness {
    let length = other.chars().count();
    let mut letters = other.chars();
    let is_padded = length <= 2 * word.len() + 1 && word.iter().all(|&own| letters.any(|c| c == own));
    let is_reversed = other.chars().rev().eq(word.iter().copied());
    let overwritten = || other.chars().zip(word).filter(|(new, old)| new != *old).map(|(new, _)| new);
    let in_place = if length == word.len() { length - overwritten().count() } else { 0 };

    let is_whole = (is_padded || is_reversed) && word.len() >= SHORTEST_RUN;
    let is_one_letter = |first: char| first.is_alphabetic() && overwritten().all(|c| c == first);
    let is_half_masked = in_place >= (length / 2).max(1) && overwritten().next().is_some_and(is_one_letter);
    if word.len() >= SHORTEST_PLAIN_LIKENESS && (is_whole || 4 * in_place >= 3 * word.len()) {
        Likeness::Plain
    } else if is_whole || is_half_masked || 2 * in_place > word.len() {
        Likeness::Faint
    } else {
        Likeness::None
    }
}

/// Some letters of the word in their order, with the others dropped or overwritten by signs or x's.
fn thinned(word: &[char], replacements: &[&str]) -> Likeness {
    let mut thinning = Thinning::new(word);
    let mut most = Likeness::None;
    for replacement in replacements {
        if !replacement.chars().filter(|&c| c != 'x').all(|c| thinning.keep(c)) {
            break;
        }
        most = most.max(thinning.likeness());
    }
    most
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

    fn likeness(&self) -> Likeness {
        let has_no_wide_hole = self.kept > 0 && self.close_ends >> (self.word.len() - 1) != 0;
        if self.kept >= telling_length(self.word) || (has_no_wide_hole && self.kept >= SHORTEST_RUN) {
            Likeness::Plain
        } else if has_no_wide_hole {
            Likeness::Faint
        } else {
            Likeness::None
        }
    }
}
