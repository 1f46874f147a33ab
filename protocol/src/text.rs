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
        let starts = if raw.is_ascii() {
            Vec::new()
        } else {
            raw.char_indices().map(|(byte, _)| byte as u32).chain([raw.len() as u32]).collect()
        };
        Self { raw, starts }
    }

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
    pub fn get(&self, start: u32, end: u32) -> Option<&'a str> {
        if self.starts.is_empty() {
            return self.raw.get(start as usize..end as usize);
        }
        self.raw.get(*self.starts.get(start as usize)? as usize..*self.starts.get(end as usize)? as usize)
    }

    /// Like [`Self::get`], for ranges that were already checked.
    pub fn slice(&self, start: u32, end: u32) -> &'a str {
        self.get(start, end).unwrap_or_default()
    }

    /// The code point that starts at this byte, if one does.
    pub fn at_byte(&self, byte: usize) -> Option<u32> {
        let byte = u32::try_from(byte).ok()?;
        if self.starts.is_empty() {
            return (byte <= self.len()).then_some(byte);
        }
        self.starts.binary_search(&byte).ok().map(|index| index as u32)
    }

    /// The range without the white space at its ends; `None` if nothing is left.
    pub fn trim(&self, start: u32, end: u32) -> Option<(u32, u32)> {
        let value = self.get(start, end)?;
        let start = start + value.chars().take_while(|c| c.is_whitespace()).count() as u32;
        (start < end)
            .then(|| (start, end - value.chars().rev().take_while(|c| c.is_whitespace()).count() as u32))
    }
}

/// Unicode general category L, N or M.
pub fn is_word_char(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric();
    }
    matches!(get_general_category(c).abbreviation().as_bytes()[0], b'L' | b'N' | b'M')
}

pub fn word_chars(text: &str) -> u32 {
    text.chars().filter(|&c| is_word_char(c)).count() as u32
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty())
}

pub fn nfkc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfkc_quick(text.chars()) == IsNormalized::Yes {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfkc().collect())
    }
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
pub fn is_unspaced(c: char) -> bool {
    use unicode_script::{Script::*, UnicodeScript};
    !c.is_ascii() && matches!(c.script(), Han | Hiragana | Katakana | Thai | Lao | Khmer | Myanmar)
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(sha256(bytes))
}

/// The first eight bytes of the SHA-256, big-endian.
pub fn hash64(bytes: impl AsRef<[u8]>) -> u64 {
    let [a, b, c, d, e, f, g, h, ..] = sha256(bytes);
    u64::from_be_bytes([a, b, c, d, e, f, g, h])
}
