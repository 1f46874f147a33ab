//! Excerpts of the user's text, each with its form and the place where a value fits.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use leakmeter_protocol::document::{Document, Name};
use leakmeter_protocol::json_reading::fragments;
use leakmeter_protocol::redaction::json::{Lexer, TokenKind, leaves};
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};
use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

use crate::generate::Random;

/// In bytes. Each excerpt is read once for each variation, so this sets how long a probe takes.
const EXCERPT: usize = 200;

/// A time of day near its start, a level, or two pairs.
static LOG_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let signs = r"^(\S+\s+){0,4}\S*\d\d:\d\d:\d\d|^(\S+\s+){0,5}\W?(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b|\b\w+=\S+ .*\b\w+=\S";
    Regex::new(signs).expect("a fixed pattern")
});

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Prose,
    Log,
    Json {
        /// With a space after it, unless the document is compact.
        colon: &'static str,
        /// No other field stands before the place.
        is_first: bool,
    },
}

/// An excerpt, cut in two where a value is to go.
pub struct Host {
    pub lang: Name,
    pub form: Form,
    pub before: String,
    pub after: String,
}

/// The documents that have any text, in a random order.
pub struct Hosts<'a>(Vec<&'a Document>);

impl<'a> Hosts<'a> {
    pub fn new(documents: &'a [Document], random: &mut Random) -> Result<Self> {
        let mut all = Vec::from_iter(documents.iter().filter(|own| !own.text.trim().is_empty()));
        ensure!(!all.is_empty(), "no document has any text to plant values in. Check --text-field");
        all.shuffle(random);
        Ok(Self(all))
    }

    /// Every document has its turn before any has a second.
    pub fn excerpt(&self, turn: usize, random: &mut Random) -> Host {
        let Document { text, lang, .. } = self.0[turn % self.0.len()];
        let excerpt = excerpt(text, EXCERPT, random);
        let (form, at) = in_json(&excerpt).unwrap_or_else(|| in_lines(&excerpt, random));
        Host { lang: lang.clone(), form, before: excerpt[..at].into(), after: excerpt[at..].into() }
    }

    /// At least so many characters of text in this language, ending with a line break.
    pub fn filling(&self, lang: &str, characters: usize, random: &mut Random) -> String {
        let in_language = Vec::from_iter(self.0.iter().filter(|own| own.lang == lang));
        let (mut filling, mut length) = (String::new(), 0);
        while let Some(document) = in_language.choose(random).filter(|_| length < characters) {
            let excerpt = excerpt(&document.text, EXCERPT.max(characters - length), random) + "\n";
            length += excerpt.chars().count();
            filling += &excerpt;
        }
        filling
    }
}

/// About so many bytes at most: the start of JSON or of a log line, or else whole sentences from anywhere.
fn excerpt(text: &str, most: usize, random: &mut Random) -> String {
    if text.len() <= most {
        return text.into();
    }
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if let Some(shortened) = shortened_json(text, most) {
        return shortened;
    }
    let from = |at: usize| &text[at..text.floor_char_boundary(at + most)];
    let at = text.floor_char_boundary(random.random_range(0..=text.len().saturating_sub(most / 2)));
    let line = text[..at].rfind('\n').map_or(0, |end| end + 1);
    let window = text.floor_char_boundary(at.saturating_sub(most)).max(line);
    let sentence = text[window..at].split_sentence_bound_indices().last().map_or(0, |(start, _)| start);
    let start = if LOG_LINE.is_match(from(line)) { line } else { window + sentence };

    let longest = from(start);
    let is_late = |&end: &usize| end > most / 2;
    let line_end = longest.rfind('\n').filter(is_late);
    let sentence_end = || longest.split_sentence_bound_indices().last().map(|(end, _)| end).filter(is_late);
    let end = line_end.or_else(sentence_end).or_else(|| longest.rfind(char::is_whitespace).filter(is_late));
    longest[..end.filter(|_| start + longest.len() < text.len()).unwrap_or(longest.len())].trim().into()
}

/// Its first values, with all that is open closed again. `None` for a text that does not open with so much JSON.
fn shortened_json(text: &str, most: usize) -> Option<String> {
    let (mut lexer, mut closers, mut end) = (Lexer::default(), Vec::new(), 0);
    loop {
        let token = lexer.next(text, end, true).ok()??;
        end = token.end();
        let mut kept = String::new();
        match token.kind {
            TokenKind::OpenList => closers.push(']'),
            TokenKind::OpenObject => closers.push('}'),
            _ if closers.is_empty() => return None,
            TokenKind::Close => drop(closers.pop()),
            TokenKind::String if token.range.end > most => {
                let string = token.decoded(text);
                let room =
                    string.text.floor_char_boundary(most.saturating_sub(token.range.start).max(most / 4));
                end = token.range.start + string.written(0..room).end;
                kept.push('"');
            }
            _ => {}
        }
        let ends_a_value = matches!(
            token.kind,
            TokenKind::String | TokenKind::Number | TokenKind::Literal | TokenKind::Close
        );
        let is_last = closers.is_empty()
            && text[end..].trim_start_matches([' ', '\r']).chars().next().is_none_or(|c| c == '\n');
        if ends_a_value && (token.end() > most && !closers.is_empty() || is_last) {
            return Some(text[..end].chars().chain(kept.chars()).chain(closers.into_iter().rev()).collect());
        }
    }
}

/// After the last field of the last object that closes, if the text is JSON.
fn in_json(text: &str) -> Option<(Form, usize)> {
    let first_key = leaves(text)?.into_iter().find(|own| matches!(own.kind, TokenKind::Key { .. }));
    let colon = if first_key.is_some_and(|key| text[key.end()..].starts_with(": ")) { ": " } else { ":" };
    let (mut lexer, mut end, mut place) = (Lexer::default(), 0, None);
    while let Ok(Some(token)) = lexer.next(text, end, true) {
        if token.kind == TokenKind::Close && &text[token.range.clone()] == "}" {
            place = Some((Form::Json { colon, is_first: text[..end].ends_with('{') }, end));
        }
        end = token.end();
    }
    place
}

/// At the end of a log, or else between any two sentences, but never within JSON.
fn in_lines(text: &str, random: &mut Random) -> (Form, usize) {
    let end = text.trim_end().len();
    if text[..end].lines().next_back().is_some_and(|line| LOG_LINE.is_match(line)) {
        return (Form::Log, end);
    }
    let is_free = |at: &usize| !fragments(text).any(|own| own.range.contains(at));
    let starts = text.split_sentence_bound_indices().skip(1).map(|(start, _)| start).filter(is_free);
    // After a sentence that lacks its full stop, another would read as its end.
    let is_closed = text[..end].ends_with(['.', '?', '!', '。', '？', '！', '।', '؟']);
    (Form::Prose, starts.chain([0]).chain(is_closed.then_some(end)).choose(random).unwrap_or(0))
}
