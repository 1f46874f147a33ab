//! How a value looks, and what stands before it. Misses are grouped by these, and patterns are made of them.

use crate::text::{Text, is_unspaced, is_word_char};

/// The most characters between a cue and its value.
const LONGEST_GAP: usize = 6;
const LONGEST_TITLE: usize = 3;
const LONGEST_WORD: usize = 24;
/// What stands for a word in a script without spaces.
const UNSPACED_WORD: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Glyph {
    Capital,
    /// Any other letter.
    Small,
    Digit,
    Mark(char),
}

impl Glyph {
    fn of(c: char) -> Self {
        match c {
            _ if c.is_numeric() => Self::Digit,
            _ if c.is_uppercase() => Self::Capital,
            _ if is_word_char(c) => Self::Small,
            _ if c.is_whitespace() => Self::Mark(' '),
            _ => Self::Mark(c),
        }
    }

    pub fn is_mark(self) -> bool {
        matches!(self, Self::Mark(_))
    }
}

/// A value as runs of like characters. It holds no letter or digit of the value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Shape {
    pub glyphs: Vec<Glyph>,
    /// One for each of those.
    pub lengths: Vec<u32>,
}

impl Shape {
    pub fn of(value: &str) -> Self {
        let mut shape = Self { glyphs: Vec::new(), lengths: Vec::new() };
        for glyph in value.chars().map(Glyph::of) {
            match shape.lengths.last_mut().filter(|_| shape.glyphs.last() == Some(&glyph)) {
                Some(length) => *length += 1,
                None => {
                    shape.glyphs.push(glyph);
                    shape.lengths.push(1);
                }
            }
        }
        shape
    }
}

/// `Xx 99-XX` for `Ward 12-AB`. Words differ in length by chance, so small letters are written once.
impl std::fmt::Display for Shape {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.glyphs.iter().zip(&self.lengths).try_for_each(|(glyph, &length)| match glyph {
            Glyph::Capital => out.write_str(&"X".repeat(length as usize)),
            Glyph::Small => out.write_str("x"),
            Glyph::Digit => out.write_str(&"9".repeat(length as usize)),
            Glyph::Mark(mark) => out.write_str(&mark.to_string().repeat(length as usize)),
        })
    }
}

/// The words just before a value, and the marks and spaces between them and it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Cue<'a> {
    pub words: &'a str,
    pub gap: &'a str,
}

impl<'a> Cue<'a> {
    /// With one word, then with two. A cue is on the value's line, or ends the line above with a colon.
    pub fn before(text: &Text<'a>, start: u32) -> impl Iterator<Item = Self> + use<'a> {
        let before = text.slice(0, start);
        let one = last_word(before).and_then(|(from, to)| {
            let gap = &before[to..];
            (!gap.contains('\n') || gap.trim() == ":").then_some((from, to))
        });
        let two = one.and_then(|(from, to)| {
            let (first, end) = last_word(&before[..from])?;
            ["", " ", "_", "-", ". "].contains(&&before[end..from]).then_some((first, to))
        });
        [one, two]
            .into_iter()
            .flatten()
            .map(move |(from, to)| Self { words: &before[from..to], gap: &before[to..] })
    }

    /// Gold often leaves out the names of staff, so this goes by the writing: a capital within a sentence, other than
    /// in a title such as "Dr." or a heading such as "Case Number:". `start` is where its value stands.
    pub fn may_hold_a_name(self, text: &Text, start: u32) -> bool {
        let before = text.slice(0, start);
        let mut end = before.len() - self.gap.len();
        let first = end - self.words.len();
        while let Some((from, to)) = last_word(&before[..end]).filter(|&(from, _)| from >= first) {
            let word = &before[from..to];
            let previous =
                last_word(&before[..from]).map(|(start, end)| (&before[start..end], &before[end..from]));
            let is_a_title = |word: &str| word.chars().count() <= LONGEST_TITLE && is_capitalised(word);
            let is_in_a_sentence = match previous {
                Some((other, " ")) => !(self.names_a_field() && is_capitalised(other) && !is_a_title(other)),
                Some((other, ". ")) => is_a_title(other),
                _ => false,
            };
            let is_doubtful = is_capitalised(word) && !(is_a_title(word) && before[to..].starts_with('.'));
            // A script without spaces has no capitals either.
            if (is_doubtful && is_in_a_sentence) || (word.contains(is_unspaced) && !self.names_a_field()) {
                return true;
            }
            end = from;
        }
        false
    }

    /// As in a form, a log or JSON.
    pub fn names_a_field(self) -> bool {
        self.gap.contains([':', '=', '：'])
    }
}

impl std::fmt::Display for Cue<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}{}", self.words, self.gap.trim_end())
    }
}

fn is_capitalised(word: &str) -> bool {
    word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase)
}

/// The bytes of the text's last word, if that is near its end and of a usual length.
fn last_word(text: &str) -> Option<(usize, usize)> {
    let (at, last) = text.char_indices().rev().take(LONGEST_GAP + 1).find(|&(_, c)| is_word_char(c))?;
    let end = at + last.len_utf8();
    let is_alike = |&(_, c): &(usize, char)| is_word_char(c) && is_unspaced(c) == is_unspaced(last);
    let most = if is_unspaced(last) { UNSPACED_WORD } else { LONGEST_WORD + 1 };
    let (count, (start, _)) =
        text[..end].char_indices().rev().take_while(is_alike).take(most).enumerate().last()?;
    (count < LONGEST_WORD).then_some((start, end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_holds_no_letter_or_digit_of_its_value() {
        assert_eq!(Shape::of("Ørsta 12-AB\t٣").to_string(), "Xx 99-XX 9");
    }

    #[test]
    fn a_capital_within_a_sentence_may_be_a_name_but_not_in_a_title_or_a_heading() {
        let doubts = |before: &str| {
            let text = Text::new(before);
            Cue::before(&text, text.len()).any(|cue| cue.may_hold_a_name(&text, text.len()))
        };
        for before in ["Seen by Okonkwo: ", "Nurse Adeyemi ", "Dr Sand: ", "Dr. Sand saw ", "王锋的患者"]
        {
            assert!(doubts(before), "{before}");
        }
        for before in
            ["Sent.\nDomicilio: ", "Case Number: ", "seen by Dr. ", "has MRN ", "Remitido por: ", "住所："]
        {
            assert!(!doubts(before), "{before}");
        }
    }

    #[test]
    fn a_cue_is_on_the_line_of_its_value_or_ends_the_one_above_with_a_colon() {
        let cues = |before: &str| {
            let text = Text::new(before);
            Vec::from_iter(Cue::before(&text, text.len()).map(|cue| cue.to_string()))
        };
        assert_eq!(cues("Año. Nº de historia:  "), ["historia:", "de historia:"]);
        assert_eq!(cues(r#"{"n":1,"user_id":""#), [r#"id":""#, r#"user_id":""#]);
        assert_eq!(cues("Sent.\nAddress:\r\n"), ["Address:"]);
        assert!(cues("Sent.\n").is_empty() && cues("").is_empty());
    }
}
