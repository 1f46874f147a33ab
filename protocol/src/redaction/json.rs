//! Where the keys and values of a JSON text stand, so that some can be changed and all else left as it was written.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Python writes the last three, and reads them too.
const LITERALS: [&str; 6] = ["true", "false", "null", "NaN", "Infinity", "-Infinity"];
/// Joining files leaves byte-order marks between their values.
const SPACE: [char; 5] = [' ', '\t', '\n', '\r', '\u{feff}'];

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$").expect("a fixed pattern")
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    /// Objects are numbered as they open.
    Key {
        object: usize,
    },
    String,
    Number,
    Literal,
    OpenList,
    OpenObject,
    Close,
    Separator,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub kind: TokenKind,
    /// In bytes, without a string's quotes.
    pub range: Range<usize>,
}

impl Token {
    pub fn is_quoted(&self) -> bool {
        matches!(self.kind, TokenKind::Key { .. } | TokenKind::String)
    }

    /// Whether it is a key, or a value with nothing within it.
    pub fn is_leaf(&self) -> bool {
        self.is_quoted() || matches!(self.kind, TokenKind::Number | TokenKind::Literal)
    }

    pub fn end(&self) -> usize {
        self.range.end + usize::from(self.is_quoted())
    }

    pub fn decoded<'a>(&self, json: &'a str) -> Decoded<'a> {
        Decoded::of(&json[self.range.clone()])
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Expected {
    #[default]
    Value,
    FirstItem,
    Key,
    FirstKey,
    Colon,
    More,
}

/// The byte at which a text stops being JSON.
#[derive(Debug)]
pub struct NotJson(pub usize);

/// Reads any number of values, from a text that may still be growing.
#[derive(Default)]
pub struct Lexer {
    /// The lists and objects that are open. An object has its number.
    open: Vec<Option<usize>>,
    objects: usize,
    expected: Expected,
}

impl Lexer {
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The token after the byte `from`. `None` if the text holds no further whole one.
    pub fn next(&mut self, text: &str, from: usize, is_all: bool) -> Result<Option<Token>, NotJson> {
        use Expected::*;
        let rest = text[from..].trim_start_matches(SPACE);
        let start = text.len() - rest.len();
        let cut_short = || if is_all { Err(NotJson(start)) } else { Ok(None) };
        let Some(&first) = rest.as_bytes().first() else {
            return if self.open.is_empty() { Ok(None) } else { cut_short() };
        };
        let mut range = start..start + 1;
        let (kind, expected) = match (first, self.expected, self.open.last().copied()) {
            (b'"', Key | FirstKey | Value | FirstItem, within) => {
                let Some(length) = string_length(&rest[1..]).map_err(|()| NotJson(start))? else {
                    return cut_short();
                };
                range = start + 1..start + 1 + length;
                match within.flatten().filter(|_| matches!(self.expected, Key | FirstKey)) {
                    Some(object) => (TokenKind::Key { object }, Colon),
                    None => (TokenKind::String, More),
                }
            }
            (b':', Colon, _) | (b',', More, Some(None)) => (TokenKind::Separator, Value),
            (b',', More, Some(Some(_))) => (TokenKind::Separator, Key),
            (b']', More | FirstItem, Some(None)) | (b'}', More | FirstKey, Some(Some(_))) => {
                self.open.pop();
                (TokenKind::Close, More)
            }
            (b'[', Value | FirstItem, _) => {
                self.open.push(None);
                (TokenKind::OpenList, FirstItem)
            }
            (b'{', Value | FirstItem, _) => {
                self.objects += 1;
                self.open.push(Some(self.objects));
                (TokenKind::OpenObject, FirstKey)
            }
            (_, Value | FirstItem, _) => {
                let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c));
                let Some(length) = end.or(is_all.then_some(rest.len())) else { return Ok(None) };
                range = start..start + length;
                match &rest[..length] {
                    word if LITERALS.contains(&word) => (TokenKind::Literal, More),
                    word if NUMBER.is_match(word) => (TokenKind::Number, More),
                    _ => return Err(NotJson(start)),
                }
            }
            _ => return Err(NotJson(start)),
        };
        self.expected = if self.open.is_empty() { Value } else { expected };
        Ok(Some(Token { kind, range }))
    }
}

/// Up to its closing quote. `None` if that is yet to come.
fn string_length(text: &str) -> Result<Option<usize>, ()> {
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(next) = memchr::memchr3(b'"', b'\\', b'\n', &bytes[at..]) {
        at += next;
        at += match bytes[at..] {
            [b'"', ..] => return Ok(Some(at)),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', ..] if unit_at(text, at).is_some() => 6,
            [b'\\'] => return Ok(None),
            [b'\\', b'u', ref digits @ ..] if digits.iter().all(u8::is_ascii_hexdigit) => return Ok(None),
            _ => return Err(()),
        };
    }
    Ok(None)
}

/// The UTF-16 unit of a `\u` escape.
fn unit_at(text: &str, at: usize) -> Option<u16> {
    let digits = text.get(at..at + 6)?.strip_prefix("\\u").filter(|digits| !digits.starts_with('+'))?;
    u16::from_str_radix(digits, 16).ok()
}

/// The keys and plain values of a text that is nothing but lists and objects, or one string.
pub fn leaves(text: &str) -> Option<Vec<Token>> {
    let mut lexer = Lexer::default();
    let (mut leaves, mut at) = (Vec::new(), 0);
    while let Some(token) = lexer.next(text, at, true).ok()? {
        if token.is_leaf() && lexer.depth() == 0 && (at > 0 || !token.is_quoted()) {
            return None;
        }
        at = token.end();
        leaves.extend(token.is_leaf().then_some(token));
    }
    (at > 0).then_some(leaves)
}

/// What a string says, and where each of its characters is written.
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    /// The bytes of each escape as it is written, and of its character.
    escapes: Vec<[Range<usize>; 2]>,
}

impl<'a> Decoded<'a> {
    /// Every backslash must open a whole escape.
    pub(crate) fn of(written: &'a str) -> Self {
        let (mut text, mut escapes, mut done) = (String::new(), Vec::new(), 0);
        while let Some(at) = written[done..].find('\\').map(|next| done + next) {
            text += &written[done..at];
            let (character, length) = escape_at(written, at);
            done = at + length;
            escapes.push([at..done, text.len()..text.len() + character.len_utf8()]);
            text.push(character);
        }
        Self { text: if done == 0 { written.into() } else { (text + &written[done..]).into() }, escapes }
    }

    /// Each escape, and each stretch between them: its bytes as it is written, and in the text.
    pub(crate) fn runs(&self) -> Vec<[Range<usize>; 2]> {
        let (mut runs, mut done) = (Vec::new(), [0, 0]);
        for [written, meant] in self.escapes.iter().cloned() {
            runs.push([done[0]..written.start, done[1]..meant.start]);
            done = [written.end, meant.end];
            runs.push([written, meant]);
        }
        runs.push([done[0]..done[0] + self.text.len() - done[1], done[1]..self.text.len()]);
        runs
    }

    /// Where these bytes of the text are written.
    pub fn written(&self, range: Range<usize>) -> Range<usize> {
        self.carried(range, 1, 0)
    }

    /// The characters of which any part is written in these bytes.
    pub fn meant(&self, range: Range<usize>) -> Range<usize> {
        self.carried(range, 0, 1)
    }

    fn carried(&self, range: Range<usize>, from: usize, to: usize) -> Range<usize> {
        let carry = |at: usize, is_end: bool| match self.escapes
            [..self.escapes.partition_point(|own| own[from].start < at)]
            .last()
        {
            None => at,
            Some(own) if at >= own[from].end => own[to].end + at - own[from].end,
            Some(own) if is_end => own[to].end,
            Some(own) => own[to].start,
        };
        carry(range.start, false)..carry(range.end, true)
    }
}

/// Its character and its length. Half of a pair, as a cut text may end with, reads as U+FFFD.
fn escape_at(written: &str, at: usize) -> (char, usize) {
    let units = [at, at + 6].into_iter().map_while(|at| unit_at(written, at));
    match (char::decode_utf16(units).next(), written.as_bytes()[at + 1]) {
        (Some(Ok(character)), _) => (character, 6 * character.len_utf16()),
        (Some(Err(_)), _) => (char::REPLACEMENT_CHARACTER, 6),
        (None, b'b') => ('\u{8}', 2),
        (None, b'f') => ('\u{c}', 2),
        (None, b'n') => ('\n', 2),
        (None, b'r') => ('\r', 2),
        (None, b't') => ('\t', 2),
        (None, itself) => (char::from(itself), 2),
    }
}
