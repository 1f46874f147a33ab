//! How a tool is given the JSON in a text. Many miss a value between quotes and commas, or after an escape such as `\n`.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::document::Document;
use crate::redaction::MOST_DEPTH;
use crate::redaction::json::{Lexer, Token, TokenKind};

/// The setting of an entry that holds a [`JsonReading`]. It is the host's, and no tool gets it.
pub const READ_JSON: &str = "read_json";
const LEAST_SHARE_WITH_JSON: f64 = 0.05;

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
    /// As written and, where the JSON has an escape, decoded too.
    Both,
}

impl JsonReading {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The decoded text, if a tool is to get one.
    pub fn decode(self, text: &str) -> Option<DecodedText> {
        let is_wanted = self == Self::Decoded || (self == Self::Both && has_escaped_json(text));
        is_wanted.then(|| DecodedText::of(text)).flatten()
    }
}

/// JSON within a text.
pub struct Fragment {
    pub range: Range<usize>,
    leaves: Vec<Token>,
}

/// Each list or object, as far as it is valid, since logs cut them short. Also a string with an escape that opens the text
/// or follows an `=`, as logs write them.
pub fn fragments(text: &str) -> impl Iterator<Item = Fragment> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + memchr::memchr3(b'{', b'[', b'"', &text.as_bytes()[from..])?;
            from = start + 1;
            if text.as_bytes()[start] == b'"' && start > 0 && !text[..start].ends_with('=') {
                continue;
            }
            let fragment = fragment_at(text, start);
            from = from.max(fragment.range.end);
            // `names["x"]` and `[1]` are no JSON.
            let has_a_key = fragment.leaves.iter().any(|own| matches!(own.kind, TokenKind::Key { .. }));
            let strings = fragment.leaves.iter().filter(|own| own.is_quoted()).count();
            if has_a_key || strings > 1 || text[fragment.range.clone()].contains('\\') {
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

pub fn has_escaped_json(text: &str) -> bool {
    text.contains('\\') && fragments(text).any(|own| text[own.range].contains('\\'))
}

/// Whether enough of these documents hold JSON for a search to try each tool on it decoded.
pub fn is_worth_decoding(documents: &[Document]) -> bool {
    let with_json = documents.iter().filter(|own| fragments(&own.text).next().is_some()).count();
    with_json as f64 >= LEAST_SHARE_WITH_JSON * documents.len().max(1) as f64
}

/// Bytes of a text, and those that they are decoded to. Unless it is an escape, they are the same bytes.
struct Run {
    written: Range<usize>,
    decoded: Range<usize>,
}

/// A text with all its JSON decoded, also that within strings.
pub struct DecodedText {
    pub text: String,
    /// One list for each time that it was decoded.
    layers: Vec<Vec<Run>>,
}

impl DecodedText {
    fn of(written: &str) -> Option<Self> {
        let (text, runs) = decoded_once(written)?;
        let mut whole = Self { text, layers: vec![runs] };
        while let Some((text, runs)) = decoded_once(&whole.text).filter(|_| whole.layers.len() < MOST_DEPTH) {
            whole.text = text;
            whole.layers.push(runs);
        }
        Some(whole)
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

/// `None` for a text without JSON.
fn decoded_once(text: &str) -> Option<(String, Vec<Run>)> {
    let (mut decoded, mut runs, mut done) = (String::new(), Vec::new(), 0);
    let mut add = |decoded: &mut String, written: Range<usize>, meant: &str| {
        runs.push(Run { written, decoded: decoded.len()..decoded.len() + meant.len() });
        decoded.push_str(meant);
    };
    for Fragment { range, leaves } in fragments(text) {
        add(&mut decoded, done..range.start, &text[done..range.start]);
        decoded.extend((!decoded.is_empty() && !decoded.ends_with('\n')).then_some('\n'));
        for (at, leaf) in leaves.iter().enumerate() {
            let (string, start) = (leaf.decoded(text), leaf.range.start);
            for [written, meant] in string.runs() {
                add(&mut decoded, start + written.start..start + written.end, &string.text[meant]);
            }
            let is_key = |token: &Token| matches!(token.kind, TokenKind::Key { .. });
            decoded += match (is_key(leaf), leaves.get(at + 1).is_none_or(is_key)) {
                (true, false) => ": ",
                (true, true) => ":\n",
                (false, _) => "\n",
            };
        }
        done = range.end;
    }
    add(&mut decoded, done..text.len(), if done > 0 { &text[done..] } else { return None });
    Some((decoded, runs))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(text: &str) -> Option<String> {
        JsonReading::Decoded.decode(text).map(|own| own.text)
    }

    fn written<'a>(text: &'a str, part: &str) -> Vec<&'a str> {
        let decoded = JsonReading::Decoded.decode(text).unwrap();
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
            (r#"level=info msg="x\ny" user="ida""#, "level=info msg=\nx\ny\n user=\"ida\""),
        ] {
            assert_eq!(decoded(text).as_deref(), Some(wanted), "{text}");
        }
    }

    #[test]
    fn brackets_and_quotes_alone_are_no_json() {
        for text in
            ["see [1] and {x}", r#"os.environ["TOKEN"]"#, r#""Hello," she said."#, r#"in "C:\temp\new""#, ""]
        {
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
    fn both_decodes_only_what_has_an_escape() {
        assert!(JsonReading::Both.decode(r#"C:\temp {"a":"b"}"#).is_none());
        assert!(JsonReading::Both.decode(r#"INFO {"a":"b\nc"}"#).is_some());
        assert!(JsonReading::AsWritten.decode(r#"{"a":"b\nc"}"#).is_none());
    }
}
