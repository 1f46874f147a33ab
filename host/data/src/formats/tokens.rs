//! From a sentence's tokens to its text, and to the place of each token in it.

use leakmeter_protocol::text::{Text, is_unspaced, is_word_char};

use super::record::{Place, RawSpan, ReadingNotes, SpanBasis};

/// What a model's tokenizer adds around a sentence.
const SPECIAL: [&str; 6] = ["[CLS]", "[SEP]", "[PAD]", "<s>", "</s>", "<pad>"];
/// SentencePiece and byte-level BPE put one of these where a space was.
pub const WORD_STARTS: [char; 2] = ['▁', 'Ġ'];

pub struct Sentence {
    pub text: String,
    /// In code points. A special token has an empty one.
    pub ranges: Vec<(u32, u32)>,
    /// For each token, whether it is a further piece of the word before it.
    pub is_piece: Vec<bool>,
}

/// A token without its tokenizer's marks.
struct Plain<'a> {
    text: &'a str,
    is_piece: bool,
}

impl Sentence {
    /// `given` is the text as the file has it. `is_untagged` says of a token that its tag is a filler.
    pub fn of(
        tokens: &[String],
        given: Option<&str>,
        joiner: Option<&str>,
        is_untagged: impl Fn(usize) -> bool,
        (place, notes): (&Place, &mut ReadingNotes),
    ) -> Self {
        let as_written: Vec<Plain> = tokens.iter().map(|text| Plain { text, is_piece: false }).collect();
        let plain = without_marks(tokens, is_untagged);
        let located = given.and_then(|text| locate(&as_written, text).or_else(|| locate(&plain, text)));
        if given.is_some() && located.is_none() {
            let what = "sentences do not hold their tokens in order; their text was rebuilt from the tokens";
            notes.problem(what, place);
        }
        let (text, bytes) = given.map(str::to_owned).zip(located).unwrap_or_else(|| join(&plain, joiner));
        let indexed = Text::new(&text);
        let at = |byte: usize| indexed.at_byte(byte).unwrap_or_default();
        let ranges = bytes.into_iter().map(|(start, end)| (at(start), at(end))).collect();
        Self { ranges, is_piece: plain.iter().map(|token| token.is_piece).collect(), text }
    }
}

/// Turns places in a list of tokens into code points. `None` if one lies outside the list.
pub fn place_spans(spans: &mut [RawSpan], tokens: &[(u32, u32)]) -> Option<()> {
    for span in spans.iter_mut().filter(|span| span.basis == SpanBasis::Tokens) {
        let own = tokens.get(usize::try_from(span.start).ok()?..usize::try_from(span.end).ok()?)?;
        span.start = own.first()?.0.into();
        span.end = own.last()?.1.into();
        span.basis = SpanBasis::CodePoints;
    }
    Some(())
}

fn without_marks(tokens: &[String], is_untagged: impl Fn(usize) -> bool) -> Vec<Plain<'_>> {
    fn word_piece(token: &str) -> Option<&str> {
        token.strip_prefix("##").filter(|rest| rest.starts_with(is_word_char))
    }
    let is_special = |token: &String| SPECIAL.contains(&token.as_str());
    let marks_starts =
        4 * tokens.iter().filter(|token| token.starts_with(WORD_STARTS)).count() > tokens.len();
    let is_of_a_model = tokens.iter().any(|token| is_special(token) || word_piece(token).is_some());
    let is_sign = |token: &String| !token.contains(is_word_char);
    let plain = |at: usize| {
        let token = &tokens[at];
        if is_special(token) {
            return Plain { text: "", is_piece: false };
        }
        let previous =
            at.checked_sub(1).map(|before| &tokens[before]).filter(|previous| !is_special(previous));
        if marks_starts {
            let is_piece = previous.is_some() && !token.starts_with(WORD_STARTS);
            return Plain { text: token.trim_start_matches(WORD_STARTS), is_piece };
        }
        // WordPiece cuts "555-0142" at its sign, and marks nothing there.
        let is_cut_at_sign = previous.is_some_and(|previous| is_sign(previous) || is_sign(token));
        match word_piece(token).filter(|_| previous.is_some()) {
            Some(text) => Plain { text, is_piece: true },
            None => Plain { text: token, is_piece: is_of_a_model && is_cut_at_sign && is_untagged(at) },
        }
    };
    (0..tokens.len()).map(plain).collect()
}

/// The bytes of each token, if the text is those tokens and white space.
fn locate(tokens: &[Plain], text: &str) -> Option<Vec<(usize, usize)>> {
    let mut at = 0;
    let next = |token: &Plain| {
        let rest = &text[at..];
        let start = at + if rest.starts_with(token.text) { 0 } else { rest.len() - rest.trim_start().len() };
        at = start + token.text.len();
        text[start..].starts_with(token.text).then_some((start, at))
    };
    tokens.iter().map(next).collect()
}

fn join(tokens: &[Plain], joiner: Option<&str>) -> (String, Vec<(usize, usize)>) {
    let texts = || tokens.iter().map(|token| token.text);
    let spaces_are_tokens = texts().any(|token| !token.is_empty() && token.chars().all(|c| c == ' '));
    let with_letters = || texts().filter(|token| token.chars().any(char::is_alphabetic));
    let unspaced =
        3 * with_letters().filter(|token| token.chars().any(is_unspaced)).count() > with_letters().count();
    let is_latin_word = |token: &str| token.len() > 1 && token.chars().all(|c| c.is_ascii_alphabetic());
    let mut text = String::new();
    let mut bytes = Vec::new();
    let mut previous = "";
    for token in tokens {
        // A lone mark of a word's start is empty, and the piece after it opens the word.
        let continues = token.is_piece && !previous.is_empty();
        if !text.is_empty() && !token.text.is_empty() && !continues {
            let spaced =
                !spaces_are_tokens && (!unspaced || (is_latin_word(previous) && is_latin_word(token.text)));
            text.push_str(joiner.unwrap_or(if spaced { " " } else { "" }));
        }
        bytes.push((text.len(), text.len() + token.text.len()));
        text.push_str(token.text);
        previous = token.text;
    }
    (text, bytes)
}
