//! How a tool is given the JSON in a text. Many miss a value between quotes and commas, or after an escape such as `\n`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::document::Document;
use crate::redaction::MOST_DEPTH;
use crate::redaction::json::{Decoded, Lexer, Token, TokenKind};
use crate::text::Text;

/// The setting of an entry that holds a [`JsonReading`]. It is the host's, and no tool gets it.
pub const READ_JSON: &str = "read_json";
const LEAST_SHARE_WITH_JSON: f64 = 0.05;

/// A path of Windows, such as `C:\Users\nadia`, one of Python's own escapes, or JSON's in a row.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        r"\b[A-Z]:\\[A-Z][\w\\]*",
        r"\\x[[:xdigit:]]{2}|\\U000[[:xdigit:]]{5}",
        r#"(\\u[[:xdigit:]]{4}|\\[nrt"'/\\])+"#,
    ];
    Regex::new(&kinds.join("|")).expect("a fixed pattern")
});

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum JsonReading {
    #[default]
    AsWritten,
    /// As lines of `key: value`.
    Decoded,
    /// As written and, where the text has an escape, decoded too.
    Both,
}

impl JsonReading {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The decoded text if a tool is to get one, and whether it is to get the text as it is written.
    pub fn decode(self, text: &str) -> (Option<DecodedText>, bool) {
        let is_wanted = self == Self::Decoded || (self == Self::Both && has_escapes(text));
        let decoded = is_wanted.then(|| DecodedText::of(text)).flatten();
        let needs_written = self == Self::Both || decoded.as_ref().is_none_or(|own| own.is_a_guess);
        (decoded, needs_written)
    }
}

/// JSON within a text.
pub struct Fragment {
    pub range: Range<usize>,
    leaves: Vec<Token>,
}

/// Each list or object, as far as it is valid, since logs cut them short.
pub fn fragments(text: &str) -> impl Iterator<Item = Fragment> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + memchr::memchr2(b'{', b'[', &text.as_bytes()[from..])?;
            let fragment = fragment_at(text, start);
            from = fragment.range.end.max(start + 1);
            // `names["x"]` and `[1]` are no JSON.
            let has_a_key = fragment.leaves.iter().any(|own| matches!(own.kind, TokenKind::Key { .. }));
            if has_a_key || fragment.leaves.iter().filter(|own| own.is_quoted()).count() > 1 {
                return Some(fragment);
            }
        }
    })
}

fn fragment_at(text: &str, start: usize) -> Fragment {
    let (mut lexer, mut fragment) = (Lexer::default(), Fragment { range: start..start, leaves: Vec::new() });
    while let Ok(Some(token)) = lexer.next(text, fragment.range.end, true) {
        fragment.range.end = token.end();
        fragment.leaves.extend(token.is_leaf().then_some(token));
        if lexer.depth() == 0 {
            break;
        }
    }
    fragment
}

/// Wherever they stand: also in JSON that is broken, in Python's strings, and in a log's quoted values.
fn escapes(text: &str) -> impl Iterator<Item = Range<usize>> {
    ESCAPES.find_iter(text).filter(|own| own.as_str().starts_with('\\')).map(|own| own.range())
}

pub fn has_escapes(text: &str) -> bool {
    text.contains('\\') && escapes(text).next().is_some()
}

/// Where a find in the text as written should start, so as not to leave the backslash of an escape behind.
pub fn start_of_escape(text: &Text, start: u32) -> u32 {
    let may_be_in_one = text.around(start)[1].is_some_and(|next| "nrtuxU".contains(next));
    let backslashes = text.slice(0, start).chars().rev().take_while(|&c| may_be_in_one && c == '\\');
    start - backslashes.count() as u32
}

/// Whether enough of these documents hold JSON for a search to try each tool on it decoded.
pub fn is_worth_decoding(documents: &[Document]) -> bool {
    let with_json = documents
        .iter()
        .filter(|own| has_escapes(&own.text) || fragments(&own.text).next().is_some())
        .count();
    with_json as f64 >= LEAST_SHARE_WITH_JSON * documents.len().max(1) as f64
}

/// Bytes of a text, and those that they are decoded to. Unless it is an escape, they are the same bytes.
struct Run {
    written: Range<usize>,
    decoded: Range<usize>,
}

/// A text with all its JSON decoded, also that within strings.
#[derive(Default)]
pub struct DecodedText {
    pub text: String,
    /// One list for each time that it was decoded.
    layers: Vec<Vec<Run>>,
    /// Some escape stood outside valid JSON, and may have been none.
    is_a_guess: bool,
}

impl DecodedText {
    /// `None` for a text without JSON or escapes.
    fn of(written: &str) -> Option<Self> {
        let mut whole = Self::default();
        while whole.layers.len() < MOST_DEPTH {
            let layer = Layer::of(if whole.layers.is_empty() { written } else { &whole.text });
            if !layer.has_json && !layer.is_a_guess {
                break;
            }
            whole.text = layer.text;
            whole.is_a_guess |= layer.is_a_guess;
            whole.layers.push(layer.runs);
        }
        (!whole.layers.is_empty()).then_some(whole)
    }

    /// Where these bytes are written: one range for each key or value that they touch.
    pub fn written(&self, range: Range<usize>) -> Vec<Range<usize>> {
        self.layers.iter().rev().fold(vec![range], |ranges, runs| {
            let mut written = Vec::from_iter(ranges.iter().flat_map(|range| written_once(runs, range)));
            written.dedup_by(|next, last| {
                let is_joined = next.start <= last.end;
                last.end = if is_joined { next.end } else { last.end };
                is_joined
            });
            written
        })
    }
}

fn written_once(runs: &[Run], range: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let touched = runs[runs.partition_point(|run| run.decoded.end <= range.start)..].iter();
    let part = |Run { written, decoded }: &Run| {
        written.start + range.start.saturating_sub(decoded.start)
            ..written.end - decoded.end.saturating_sub(range.end)
    };
    touched.take_while(|run| run.decoded.start < range.end).map(part).filter(|part| !part.is_empty())
}

/// A text that has been decoded once. Its strings may hold more JSON.
#[derive(Default)]
struct Layer {
    text: String,
    runs: Vec<Run>,
    has_json: bool,
    is_a_guess: bool,
}

impl Layer {
    fn of(written: &str) -> Self {
        let (mut layer, mut done) = (Self::default(), 0);
        for Fragment { range, leaves } in fragments(written) {
            layer.add_between(written, done..range.start);
            layer.add_json(written, &leaves);
            done = range.end;
        }
        layer.add_between(written, done..written.len());
        layer
    }

    fn add(&mut self, written: Range<usize>, meant: &str) {
        self.runs.push(Run { written, decoded: self.text.len()..self.text.len() + meant.len() });
        self.text += meant;
    }

    fn add_string(&mut self, written: &str, range: Range<usize>) {
        let string = Decoded::of(&written[range.clone()]);
        for [own, meant] in string.runs() {
            self.add(range.start + own.start..range.start + own.end, &string.text[meant]);
        }
    }

    fn add_between(&mut self, written: &str, range: Range<usize>) {
        let mut done = range.start;
        for own in escapes(&written[range.clone()]).map(|own| range.start + own.start..range.start + own.end)
        {
            self.add(done..own.start, &written[done..own.start]);
            done = own.end;
            match written[own.clone()].strip_prefix("\\x").or(written[own.clone()].strip_prefix("\\U")) {
                Some(digits) => {
                    let meant = u32::from_str_radix(digits, 16).ok().and_then(char::from_u32);
                    self.add(own, &meant.unwrap_or(char::REPLACEMENT_CHARACTER).to_string());
                }
                None => self.add_string(written, own),
            }
            self.is_a_guess = true;
        }
        self.add(done..range.end, &written[done..range.end]);
    }

    fn add_json(&mut self, written: &str, leaves: &[Token]) {
        let is_key = |token: &Token| matches!(token.kind, TokenKind::Key { .. });
        self.has_json = true;
        self.text.extend((!self.text.is_empty() && !self.text.ends_with('\n')).then_some('\n'));
        for (at, leaf) in leaves.iter().enumerate() {
            self.add_string(written, leaf.range.clone());
            self.text += match (is_key(leaf), leaves.get(at + 1).is_none_or(is_key)) {
                (true, false) => ": ",
                (true, true) => ":\n",
                (false, _) => "\n",
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(text: &str) -> Option<String> {
        JsonReading::Decoded.decode(text).0.map(|own| own.text)
    }

    fn written<'a>(text: &'a str, part: &str) -> Vec<&'a str> {
        let decoded = JsonReading::Decoded.decode(text).0.unwrap();
        let start = decoded.text.find(part).unwrap();
        decoded.written(start..start + part.len()).into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn json_becomes_lines_wherever_it_stands() {
        for (text, wanted) in [
            (r#"{"a":{"b":"x\ny","c":[1,true]}}"#, "a:\nb: x\ny\nc: 1\ntrue\n"),
            (r#"INFO [main] {"a":"x"} done"#, "INFO [main] \na: x\n done"),
            (r#"{"args":"{\"to\":\"Ida\"}"}"#, "args: \nto: Ida\n\n"),
            (r#"sent {"a":"x\ty","b":"cut sho"#, "sent \na: x\ty\nb:\n\"cut sho"),
            (r#"level=info msg="x\ny" user="ida""#, "level=info msg=\"x\ny\" user=\"ida\""),
            (r#"{"a":"card:\n4111, and the re"#, "a:\n\"card:\n4111, and the re"),
            (r"'Tel:\xa0212 \U0001f600\xz'", "'Tel:\u{a0}212 😀\\xz'"),
            (r"{'n': 'it\'s\n4111'}", "{'n': 'it's\n4111'}"),
            (r#"body={\"n\":\"x\\n4111\"}"#, "body=\nn: x\n4111\n"),
            (r#"{"n":"bad \q\n4111\é\"#, "n:\n\"bad \\q\n4111\\é\\"),
        ] {
            assert_eq!(decoded(text).as_deref(), Some(wanted), "{text}");
        }
    }

    #[test]
    fn brackets_and_quotes_alone_are_no_json() {
        for text in [
            "see [1] and {x}",
            r#"os.environ["TOKEN"]"#,
            r#""Hello," she said."#,
            r#"in "C:\Users\nadia""#,
            "",
        ] {
            assert_eq!(decoded(text), None, "{text}");
        }
    }

    #[test]
    fn a_find_goes_back_to_whole_escapes_and_leaves_the_structure_alone() {
        assert_eq!(written(r#"{"n":"hi\nJos\u00e9 \ud83d\ude00!"}"#, "José 😀"), [r"Jos\u00e9 \ud83d\ude00"]);
        assert_eq!(written(r#"é {"a":"Ida","b":"Berg"} x"#, "Ida\nb: Berg\n x"), ["Ida", "b", "Berg", " x"]);
        assert_eq!(written(r#"{"args":"{\"to\":\"a\\nJos\\u00e9\"}"}"#, "José"), [r"Jos\\u00e9"]);
        assert!(written(r#"{"a":"b"}"#, ": ").is_empty());
    }

    #[test]
    fn the_text_is_also_read_as_written_under_both_and_where_an_escape_may_be_none() {
        use JsonReading::*;
        for (reading, text, wanted) in [
            (Both, r#"{"a":"b"}"#, (false, true)),
            (Both, r#"INFO {"a":"b\nc"}"#, (true, true)),
            (AsWritten, r#"{"a":"b\nc"}"#, (false, true)),
            (Decoded, r#"{"a":"b\nc"}"#, (true, false)),
            (Decoded, r"OFFICE\nadia", (true, true)),
            (Decoded, "plain", (false, true)),
        ] {
            let (decoded, needs_written) = reading.decode(text);
            assert_eq!((decoded.is_some(), needs_written), wanted, "{text}");
        }
    }
}
