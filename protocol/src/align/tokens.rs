//! A text as words and signs, without its case, accents, spaces and invisible characters.

use std::ops::Range;

use unicode_general_category::{GeneralCategory, get_general_category};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_script::{Script, UnicodeScript};

use crate::text::{is_unspaced, is_word_char};

/// Japanese writes this long-vowel sign within words, though Unicode gives it no script.
const LONG_VOWEL: char = 'ー';

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Word,
    /// One character, with its marks, of a script without spaces.
    Character,
    /// A run of one sign.
    Sign,
    /// It is never masked, but it keeps the lines of a list apart.
    LineEnd,
    Placeholder,
    /// An address that the tool made up. Like a placeholder, it stands for text as a whole.
    Invented,
}

impl Shape {
    pub fn stands_in(self) -> bool {
        matches!(self, Self::Placeholder | Self::Invented)
    }
}

pub struct Token<'a> {
    pub shape: Shape,
    /// In code points.
    pub start: u32,
    pub end: u32,
    /// How many runs of white space come before it. Tokens with the same number are one chunk.
    pub chunk: u32,
    /// Of a known placeholder.
    pub label: Option<&'a str>,
    folded: Range<u32>,
}

impl Token<'_> {
    pub fn has_letters(&self) -> bool {
        matches!(self.shape, Shape::Word | Shape::Character)
    }
}

#[derive(Default)]
pub struct Tokens<'a> {
    pub all: Vec<Token<'a>>,
    folded: String,
    /// The code points and the runs of white space that have been read.
    read: u32,
    chunk: u32,
    is_after_space: bool,
}

impl<'a> Tokens<'a> {
    /// The placeholders are in order, and do not overlap.
    pub fn of(text: &'a str, placeholders: &[Placeholder<'a>]) -> Self {
        let mut tokens = Self::default();
        let mut byte = 0;
        for placeholder in placeholders {
            text[byte..placeholder.bytes.start].chars().for_each(|c| tokens.read_char(c));
            tokens.read_placeholder(placeholder, text[placeholder.bytes.clone()].chars().count() as u32);
            byte = placeholder.bytes.end;
        }
        text[byte..].chars().for_each(|c| tokens.read_char(c));
        tokens
    }

    /// What it is compared by. For a placeholder, the words in it that could give something away.
    pub fn folded(&self, token: &Token) -> &str {
        &self.folded[token.folded.start as usize..token.folded.end as usize]
    }

    /// Whether white space stands before the token at this place.
    pub fn follows_space(&self, at: usize) -> bool {
        at == 0 || at == self.all.len() || self.all[at - 1].chunk != self.all[at].chunk
    }

    fn read_placeholder(&mut self, placeholder: &Placeholder<'a>, length: u32) {
        self.open(placeholder.shape, placeholder.label);
        self.folded.push_str(&placeholder.words);
        self.extend(length);
    }

    fn read_char(&mut self, c: char) {
        if c.is_whitespace() {
            return self.read_space(c);
        }
        let last = self.all.last().filter(|_| !self.is_after_space);
        if is_invisible(c) {
            self.read += 1;
            return;
        }
        let shape = shape_of(c);
        let continues = last.is_some_and(|last| match shape {
            _ if is_combining_mark(c) => !last.shape.stands_in(),
            Shape::Word => last.shape == Shape::Word,
            Shape::Sign => last.shape == Shape::Sign && self.folded(last).ends_with(c),
            Shape::Character | Shape::LineEnd | Shape::Placeholder | Shape::Invented => false,
        });
        if !continues {
            self.open(shape, None);
        }
        fold_into(c, &mut self.folded);
        self.extend(1);
    }

    fn read_space(&mut self, c: char) {
        self.chunk += u32::from(!self.is_after_space);
        if c == '\n' && self.all.last().is_some_and(|last| last.shape != Shape::LineEnd) {
            self.open(Shape::LineEnd, None);
            self.folded.push(c);
            self.extend(1);
        } else {
            self.read += 1;
        }
        self.is_after_space = true;
    }

    fn open(&mut self, shape: Shape, label: Option<&'a str>) {
        let byte = self.folded.len() as u32;
        let start = self.read;
        self.all.push(Token { shape, start, end: start, chunk: self.chunk, label, folded: byte..byte });
        self.is_after_space = false;
    }

    /// Gives the last token so many more code points, and all that has been folded.
    fn extend(&mut self, length: u32) {
        self.read += length;
        if let Some(last) = self.all.last_mut() {
            last.end = self.read;
            last.folded.end = self.folded.len() as u32;
        }
    }
}

fn shape_of(c: char) -> Shape {
    if !is_word_char(c) {
        Shape::Sign
    } else if is_unspaced(c) || c == LONG_VOWEL {
        Shape::Character
    } else {
        Shape::Word
    }
}

fn is_invisible(c: char) -> bool {
    let is_selector = matches!(c, '\u{34f}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}');
    let is_filler = matches!(c, '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}');
    !c.is_ascii() && (is_selector || is_filler || get_general_category(c) == GeneralCategory::Format)
}

/// The vowel signs of Indic scripts and of Thai are letters of a word, and no accents.
fn is_accent(c: char) -> bool {
    let is_kana_voicing = matches!(c, '\u{3099}' | '\u{309a}');
    is_combining_mark(c)
        && !is_kana_voicing
        && matches!(c.script(), Script::Inherited | Script::Arabic | Script::Hebrew)
}

pub fn fold(text: &str) -> String {
    let mut folded = String::new();
    text.chars().filter(|&c| !is_invisible(c)).for_each(|c| fold_into(c, &mut folded));
    folded
}

fn fold_into(c: char, folded: &mut String) {
    if c.is_ascii() {
        return folded.push(c.to_ascii_lowercase());
    }
    for c in c.nfkd().filter(|&c| !is_accent(c)) {
        // Cleaners write "o" for "ø" and straighten quotes. An emoji's plain form is its name, which
        // no tool writes.
        let is_alphabet = matches!(c.script(), Script::Latin | Script::Greek | Script::Cyrillic);
        let is_digit = c.is_numeric() && !is_unspaced(c);
        let is_written = |plain: &&str| is_alphabet || is_digit || (!is_word_char(c) && plain.len() == 1);
        match deunicode::deunicode_char(c).map(str::trim).filter(is_written) {
            Some(plain) => folded.push_str(&plain.to_ascii_lowercase()),
            None => folded.extend(c.to_lowercase()),
        }
    }
}

pub struct Placeholder<'a> {
    pub bytes: Range<usize>,
    pub shape: Shape,
    /// Only a known one has a label.
    pub label: Option<&'a str>,
    /// The folded words in it that are neither a type nor a counter, with a space after each.
    /// They may give a value away, as `[OLAF]` does.
    pub words: String,
}
