//! Text addressed by code point, and the word characters that the measures count.

use std::borrow::Cow;

use sha2::{Digest, Sha256};
use unicode_general_category::get_general_category;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

/// A text that is sliced by code point, never by byte.
pub struct Text<'a> {
    raw: &'a str,
    /// The byte at which each code point starts, then the length. Empty for ASCII.
    starts: Vec<u32>,
}

impl<'a> Text<'a> {
    pub fn new(raw: &'a str) -> Self {
        let mut starts = Vec::new();
        if !raw.is_ascii() {
            starts.reserve(raw.len() + 1);
            // Most such texts are still mostly ASCII.
            for (piece, at) in raw.as_bytes().chunks(16).zip((0..).step_by(16)) {
                if piece.is_ascii() {
                    starts.extend(at..at + piece.len() as u32)
                } else {
                    starts
                        .extend((at..).zip(piece).filter(|(_, byte)| *byte & 0xC0 != 0x80).map(|(at, _)| at))
                }
            }
            starts.push(raw.len() as u32);
        }
        Self { raw, starts }
    }

    #[inline]
    pub fn len(&self) -> u32 {
        self.starts.len().checked_sub(1).unwrap_or(self.raw.len()) as u32
    }

    pub fn is_empty(&self) -> bool {
        self.raw.is_empty()
    }

    pub fn as_str(&self) -> &'a str {
        self.raw
    }

    /// `None` when the range is reversed or passes the end.
    #[inline]
    pub fn get(&self, start: u32, end: u32) -> Option<&'a str> {
        self.raw.get(self.byte(start)?..self.byte(end)?)
    }

    #[inline]
    fn byte(&self, at: u32) -> Option<usize> {
        if self.starts.is_empty() { Some(at as usize) } else { Some(*self.starts.get(at as usize)? as usize) }
    }

    /// The characters before and after this offset.
    #[inline]
    pub fn around(&self, at: u32) -> [Option<char>; 2] {
        let (before, after) =
            self.byte(at).and_then(|byte| self.raw.split_at_checked(byte)).unwrap_or_default();
        [before.chars().next_back(), after.chars().next()]
    }

    /// Like [`Self::get`], for ranges that were already checked.
    #[inline]
    pub fn slice(&self, start: u32, end: u32) -> &'a str {
        self.get(start, end).unwrap_or_default()
    }

    /// The code point that starts at this byte, if one does.
    #[inline]
    pub fn at_byte(&self, byte: usize) -> Option<u32> {
        let byte = u32::try_from(byte).ok()?;
        if self.starts.is_empty() {
            return (byte <= self.len()).then_some(byte);
        }
        self.starts.binary_search(&byte).ok().map(|index| index as u32)
    }

    /// The range without the white space at its ends; `None` if nothing is left.
    #[inline]
    pub fn trim(&self, start: u32, end: u32) -> Option<(u32, u32)> {
        let value = self.get(start, end)?;
        if value.as_bytes().first()?.is_ascii_graphic() && value.as_bytes().last()?.is_ascii_graphic() {
            return Some((start, end));
        }
        let start = start + value.chars().take_while(|c| c.is_whitespace()).count() as u32;
        (start < end)
            .then(|| (start, end - value.chars().rev().take_while(|c| c.is_whitespace()).count() as u32))
    }
}

/// Unicode general category L, N or M.
#[inline]
pub fn is_word_char(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric();
    }
    matches!(get_general_category(c).abbreviation().as_bytes()[0], b'L' | b'N' | b'M')
}

pub fn word_chars(text: &str) -> u32 {
    if text.is_ascii() {
        return text.bytes().map(|byte| u32::from(byte.is_ascii_alphanumeric())).sum();
    }
    text.chars().filter(|&c| is_word_char(c)).count() as u32
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty())
}

/// A word with its place, in code points.
#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    pub text: &'a str,
    pub start: u32,
    pub end: u32,
}

/// The words within `start..end`. One that reaches beyond is cut there.
pub fn placed_words<'a>(text: &Text<'a>, start: u32, end: u32) -> impl Iterator<Item = Word<'a>> + use<'a> {
    let is_ascii = text.starts.is_empty();
    let mut next = start;
    let pieces = text.slice(start, end).split(|c| !is_word_char(c)).map(move |text| {
        let start = next;
        let end = start + if is_ascii { text.len() } else { text.chars().count() } as u32;
        next = end + 1;
        Word { text, start, end }
    });
    pieces.filter(|word| !word.text.is_empty())
}

/// Whether NFKC is sure to change neither the text nor any part of it.
pub fn is_normalised(text: &str) -> bool {
    text.is_ascii() || is_nfkc_quick(text.chars()) == IsNormalized::Yes
}

pub fn nfkc(text: &str) -> Cow<'_, str> {
    if is_normalised(text) { Cow::Borrowed(text) } else { Cow::Owned(text.nfkc().collect()) }
}

pub fn without_accents(text: &str) -> impl Iterator<Item = char> {
    text.nfd().filter(|c| !('\u{300}'..='\u{36f}').contains(c))
}

/// The script of most of the text's letters, by its English name.
pub fn main_script(text: &str) -> &'static str {
    use unicode_script::UnicodeScript;
    let mut letters = std::collections::BTreeMap::new();
    for c in text.chars().filter(|c| c.is_alphabetic()) {
        *letters.entry(c.script().full_name()).or_insert(0u32) += 1;
    }
    // Japanese mixes three scripts, and would otherwise be split among them by chance.
    if letters.contains_key("Hiragana") || letters.contains_key("Katakana") {
        let japanese =
            ["Han", "Hiragana", "Katakana"].iter().filter_map(|script| letters.remove(script)).sum();
        letters.insert("Japanese", japanese);
    }
    letters.into_iter().max_by_key(|&(_, count)| count).map_or("None", |(script, _)| script)
}

/// Whether words of this character's script are written without spaces between them.
#[inline]
pub fn is_unspaced(c: char) -> bool {
    use unicode_script::Script::*;
    use unicode_script::UnicodeScript;
    !c.is_ascii() && matches!(c.script(), Han | Hiragana | Katakana | Thai | Lao | Khmer | Myanmar)
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(sha256(bytes))
}

/// The first eight bytes of the SHA-256, big-endian.
pub fn hash64(text: impl AsRef<str>) -> u64 {
    hash64_of(&[text.as_ref()])
}

/// [`hash64`] of the pieces, joined.
pub fn hash64_of(pieces: &[&str]) -> u64 {
    let digest = pieces.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    let [a, b, c, d, e, f, g, h, ..]: [u8; 32] = digest.into();
    u64::from_be_bytes([a, b, c, d, e, f, g, h])
}
