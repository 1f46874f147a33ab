//! Checks a file's spans against their text, finds out how it counts offsets, and converts them.

use anyhow::{Result, bail};
use leakmeter_messages::wording;
use leakmeter_protocol::text::{Text, is_unspaced, is_word_char, without_accents};
use unicode_normalization::char::is_combining_mark;

use super::formats::tokens::WORD_STARTS;
use super::formats::{Offsets, Place, RawSpan, Reading, ReadingNotes, SpanBasis, SpanText};

/// The likeliest first, so that it wins a tie.
const WAYS: [(Offsets, &str, &str); 10] = [
    (Offsets::CodePoints, "code-points", "code points"),
    (Offsets::Inclusive, "inclusive", "code points with an inclusive end"),
    (Offsets::Utf16, "utf16", "UTF-16 units"),
    (Offsets::Bytes, "bytes", "UTF-8 bytes"),
    (Offsets::FoldedLineEnds, "folded-line-ends", "code points with CR LF as one"),
    (Offsets::AfterBom, "after-bom", "code points after the byte-order mark"),
    (Offsets::Utf16Inclusive, "utf16-inclusive", "UTF-16 units with an inclusive end"),
    (Offsets::BytesInclusive, "bytes-inclusive", "UTF-8 bytes with an inclusive end"),
    (Offsets::FromOne, "from-one", "from 1, with an inclusive end"),
    (Offsets::FromOneExclusive, "from-one-exclusive", "from 1"),
];

/// Above this share of spans that differ from their text, the offsets cannot be trusted.
pub const TOLERATED_MISMATCHES: f64 = 0.05;
/// Fewer spans may well be a letter short, or torn, by a tool's or a person's own fault.
const TELLING_SPANS: u64 = 3;

/// One text's offsets, read in one way.
struct Ruler {
    scale: Scale,
    inclusive: bool,
}

enum Scale {
    /// On this text, the stored offsets are code points.
    Same,
    FromOne,
    Bytes,
    /// The stored offset of each code point and of the end.
    Marks(Vec<i64>),
}

impl Ruler {
    #[inline]
    fn new(text: &Text, way: Offsets) -> Self {
        use Offsets::*;
        let raw = text.as_str();
        let is_ascii = text.len() as usize == text.as_str().len();
        let marks = |width: fn(usize, char, &str) -> usize| {
            let ends = raw.char_indices().scan(0, |at, (byte, c)| {
                *at += width(byte, c, raw) as i64;
                Some(*at)
            });
            Scale::Marks([0].into_iter().chain(ends).collect())
        };
        let scale = match way {
            Bytes | BytesInclusive if !is_ascii => Scale::Bytes,
            Utf16 | Utf16Inclusive if !is_ascii && raw.bytes().max() >= Some(0xF0) => {
                marks(|_, c, _| c.len_utf16())
            }
            FoldedLineEnds if memchr::memchr(b'\r', raw.as_bytes()).is_some() => {
                marks(|byte, _, raw| usize::from(!raw[byte..].starts_with("\r\n")))
            }
            AfterBom if raw.starts_with('\u{feff}') => marks(|byte, _, _| usize::from(byte > 0)),
            FromOne | FromOneExclusive => Scale::FromOne,
            _ => Scale::Same,
        };
        Self { scale, inclusive: is_inclusive(way) }
    }

    /// The span in code points, if it lies in the text.
    fn range(&self, span: &RawSpan, text: &Text) -> Option<(u32, u32)> {
        let start = span.start;
        let end = span.end.saturating_add((self.inclusive && span.basis == SpanBasis::Stored).into());
        let scale = match span.basis {
            SpanBasis::Stored => &self.scale,
            SpanBasis::Bytes => &Scale::Bytes,
            SpanBasis::CodePoints => &Scale::Same,
            SpanBasis::Tokens | SpanBasis::Value | SpanBasis::Cell => return None,
        };
        let (start, end) = match scale {
            Scale::Same => (start.try_into().ok()?, end.try_into().ok()?),
            Scale::FromOne => {
                (u32::try_from(start).ok()?.checked_sub(1)?, u32::try_from(end).ok()?.checked_sub(1)?)
            }
            Scale::Bytes => (text.at_byte(start.try_into().ok()?)?, text.at_byte(end.try_into().ok()?)?),
            Scale::Marks(marks) => {
                let first = marks.partition_point(|&mark| mark <= start).checked_sub(1)?;
                let last = marks.partition_point(|&mark| mark < end);
                (marks[first] == start && marks.get(last) == Some(&end))
                    .then_some((first as u32, last as u32))?
            }
        };
        (start <= end && end <= text.len()).then_some((start, end))
    }
}

/// Files change the case, accents and white space of a span's text, and tokenizers mark the pieces
/// of a word, or write `[UNK]` for one that they lack. None of these moves it.
fn same_value(stored: &str, found: &str) -> bool {
    let plain = |value: &str| {
        without_accents(&value.replace("\\n", "").to_lowercase())
            .filter(|c| !c.is_whitespace())
            .collect::<String>()
    };
    let is_same_for_a_tokenizer = || {
        let unmarked = plain(&stored.replace("##", "").replace(WORD_STARTS, ""));
        let found = plain(found);
        let mut known = unmarked.split("[unk]").flat_map(|piece| piece.split("<unk>"));
        let mut rest = known.next().and_then(|first| found.strip_prefix(first));
        let mut has_unknown = false;
        for piece in known {
            rest = rest.and_then(|rest| Some(rest.split_once(piece)?.1));
            has_unknown = true;
        }
        rest.is_some_and(|rest| has_unknown || rest.is_empty())
    };
    stored == found || plain(stored) == plain(found) || is_same_for_a_tokenizer()
}

/// Whether it cuts a word, or has white space at an end. The `n` of JSON's `\n` is no part of a word.
pub fn is_ragged(text: &Text, (start, end): (u32, u32)) -> bool {
    let opening = text.around(start);
    let closing = text.around(end);
    let cuts_a_word = |sides: [Option<char>; 2]| {
        // Korean, Arabic and Hebrew join short words to a name.
        let is_joined = |c: char| matches!(c, '\u{ac00}'..='\u{d7a3}' | '\u{590}'..='\u{6ff}');
        sides.iter().all(|side| side.is_some_and(|c| is_word_char(c) && !is_unspaced(c) && !is_joined(c)))
    };
    start == end
        || (cuts_a_word(opening)
            && !["\\n", "\\r", "\\t"].contains(&text.slice(start.saturating_sub(2), start)))
        || cuts_a_word(closing)
        || [opening[1], closing[0]].iter().flatten().any(|c| c.is_whitespace())
}

/// How well each way of counting fits the spans seen so far.
#[derive(Default)]
pub struct OffsetEvidence {
    spans: u64,
    with_text: u64,
    /// Spans that equal their text exactly. They decide between ways that both fit nearly.
    exact: [u64; WAYS.len()],
    mismatches: [u64; WAYS.len()],
    /// Of the spans without their text, those that cut a word or leave the text.
    ragged: [u64; WAYS.len()],
    /// Of those that are ragged as code points: the ones that are not in each other way.
    mended: [u64; WAYS.len()],
    first_mismatch: Option<Place>,
    first_ragged: Option<Place>,
}

impl OffsetEvidence {
    pub fn weigh(&mut self, text: &Text, spans: &[RawSpan], place: &Place) {
        if spans.is_empty() {
            return;
        }
        let rulers = WAYS.map(|way| Ruler::new(text, way.0));
        for span in spans.iter().filter(|span| span.basis == SpanBasis::Stored) {
            self.spans += 1;
            if let Some(stored) = &span.text {
                self.with_text += 1;
                let is_exact = |ruler: &Ruler| {
                    ruler.range(span, text).is_some_and(|(start, end)| text.slice(start, end) == stored)
                };
                self.exact
                    .iter_mut()
                    .zip(&rulers)
                    .for_each(|(exact, ruler)| *exact += u64::from(is_exact(ruler)));
            }
            let (tally, first) = match span.text {
                Some(_) => (&mut self.mismatches, &mut self.first_mismatch),
                None => (&mut self.ragged, &mut self.first_ragged),
            };
            let mut misfits = [false; WAYS.len()];
            for (way, ruler) in rulers.iter().enumerate() {
                misfits[way] = match (way > 1 && matches!(ruler.scale, Scale::Same), &span.text) {
                    (true, _) => misfits[usize::from(ruler.inclusive)],
                    // What fits as it is will not fit one place earlier.
                    _ if matches!(ruler.scale, Scale::FromOne) && !misfits[0] => true,
                    (_, Some(stored)) => ruler
                        .range(span, text)
                        .is_none_or(|(start, end)| !same_value(stored, text.slice(start, end))),
                    (_, None) => ruler.range(span, text).is_none_or(|range| is_ragged(text, range)),
                };
                tally[way] += u64::from(misfits[way]);
            }
            if misfits[0] {
                first.get_or_insert_with(|| place.clone());
            }
            if misfits[0] && span.text.is_none() {
                self.mended
                    .iter_mut()
                    .zip(misfits)
                    .for_each(|(mended, misfit)| *mended += u64::from(!misfit));
            }
        }
    }

    /// The way to read the file's offsets. Spans that carry their text decide; without them,
    /// a better fit is only grounds for a refusal.
    pub fn conclude(&self, reading: &Reading, notes: &mut ReadingNotes) -> Result<Offsets> {
        let asked = reading.offsets.and_then(|asked| WAYS.iter().position(|way| way.0 == asked));
        let found = Some(self.best(&self.mismatches)).filter(|&way| {
            self.mismatches[0] > 0
                && 2 * self.mismatches[way] <= self.mismatches[0]
                && reading.span_text != Some(SpanText::Ignore)
        });
        let way = asked.or(found).unwrap_or(0);
        let place = self.first_mismatch.clone().unwrap_or_default();
        if self.mismatches[way] as f64 > self.with_text as f64 * TOLERATED_MISMATCHES
            && matches!(reading.span_text, None | Some(SpanText::Check))
        {
            bail!(
                "{place}: {} of {} spans differ from the text at their offsets, and no way of counting \
                 offsets explains it. Mend them, or pass --span-text ignore to trust the offsets or \
                 --span-text drop to leave those spans out",
                wording::count(self.mismatches[way]),
                wording::count(self.with_text)
            );
        }
        notes.plan.extend((way > 0).then(|| format!("--offsets {}", WAYS[way].1)));
        if way > 0 && asked.is_none() {
            let what = format!("spans show that the offsets count {}; all were converted", WAYS[way].2);
            notes.problems((self.mismatches[0] - self.mismatches[way]) as usize, &what, &place);
        }
        if way == 0 && asked.is_none() {
            // A tool may mask parts of words, but people do not mark them.
            self.doubt(
                "--offsets",
                self.is_mostly_ragged().then_some("they count tokens, or were made on another text".into()),
                notes,
            );
        }
        Ok(WAYS[way].0)
    }

    fn best(&self, misfits: &[u64; WAYS.len()]) -> usize {
        (0..WAYS.len()).min_by_key(|&way| (misfits[way], std::cmp::Reverse(self.exact[way]))).unwrap_or(0)
    }

    /// For predictions, which count code points unless their own text proves otherwise.
    /// So many of them would start where gold does `as_words`.
    pub fn doubt_predictions(&self, as_words: u64, notes: &mut ReadingNotes) {
        let cause = "the offsets count tokens. If they do, give each record its `tokens`";
        let are_tokens = self.is_mostly_ragged() && 2 * as_words > self.ragged[0];
        self.doubt("--pred-offsets", are_tokens.then(|| cause.into()), notes);
    }

    fn doubt(&self, flag: &str, otherwise: Option<String>, notes: &mut ReadingNotes) {
        let (Some(place), Some(cause)) = (&self.first_ragged, self.likelier_way(flag).or(otherwise)) else {
            return;
        };
        let what = format!(
            "spans cut a word or leave their text, as if {cause}. If they are right as they are, pass {flag} code-points"
        );
        notes.doubt(self.ragged[0] as usize, &what, place);
    }

    fn is_mostly_ragged(&self) -> bool {
        self.ragged[0] >= TELLING_SPANS && 2 * self.ragged[0] > self.spans
    }

    /// In words that follow "as if", with the remedy.
    fn likelier_way(&self, flag: &str) -> Option<String> {
        let way = self.best(&self.ragged);
        let (offsets, word, name) = WAYS[way];
        let mended = self.mended[way];
        let torn = self.ragged[way] - (self.ragged[0] - mended);
        // An inclusive end or a first place of 1 shifts every span, so it must explain most of those that cut a word.
        let are_enough = mended >= TELLING_SPANS || (mended == self.spans && mended > 1);
        let is_shift = is_inclusive(offsets) || offsets == Offsets::FromOneExclusive;
        let is_telling = !is_shift || (are_enough && 2 * mended > self.ragged[0]);
        (mended > 4 * torn && is_telling)
            .then(|| format!("the offsets count {name}. If they do, pass {flag} {word}"))
    }
}

fn is_inclusive(way: Offsets) -> bool {
    matches!(way, Offsets::Inclusive | Offsets::Utf16Inclusive | Offsets::BytesInclusive | Offsets::FromOne)
}

/// The way of counting under which each of these spans equals its own text, if all have one.
pub fn proven(text: &Text, spans: &[RawSpan]) -> Option<Offsets> {
    let fits = |&way: &Offsets| convert(text, spans, way).all(|(_, misfit)| misfit.is_none());
    WAYS.iter()
        .map(|way| way.0)
        .filter(|_| !spans.is_empty() && spans.iter().all(|span| span.text.is_some()))
        .find(fits)
}

/// Azure counts what a reader sees as one character, by rules that change with its version. Where every
/// span has its text, each moves to the occurrence that such a count would give. False if one has none.
pub fn from_graphemes(text: &Text, spans: &mut [RawSpan]) -> bool {
    const MOST_OCCURRENCES: usize = 8;
    if text.as_str().is_ascii() && !text.as_str().contains('\r')
        || !spans.iter().all(|span| span.text.is_some())
    {
        return false;
    }
    // Before each code point: how many others there are that may join, and that surely join, the one before.
    let mut joining = vec![(0, 0)];
    for c in text.as_str().chars() {
        let (maybe, surely) = joining[joining.len() - 1];
        let is_mark = c == '\r' || c == '\u{200d}' || is_combining_mark(c);
        joining.push((maybe + u32::from(is_mark || !c.is_ascii()), surely + u32::from(is_mark)));
    }
    let moved = |span: &RawSpan| {
        let value = span.text.as_deref()?;
        let start = u32::try_from(span.start).ok()?;
        let rest = text.get(start, text.len())?;
        let skipped = text.as_str().len() - rest.len();
        let places = rest
            .match_indices(value)
            .take(MOST_OCCURRENCES)
            .filter_map(|(byte, _)| text.at_byte(skipped + byte));
        let possible = places.take_while(|&at| at - start <= joining[at as usize].0);
        let at = possible.min_by_key(|&at| (at - joining[at as usize].1).abs_diff(start))?;
        Some(RawSpan {
            start: at.into(),
            end: i64::from(at) + value.chars().count() as i64,
            basis: SpanBasis::CodePoints,
            ..span.clone()
        })
    };
    let Some(all) = spans.iter().map(moved).collect::<Option<Vec<_>>>() else { return false };
    spans.clone_from_slice(&all);
    true
}

/// Why a span cannot stand as it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Misfit {
    Outside,
    OtherText,
}

/// Each span's range in code points, with what is wrong with it.
pub fn convert<'a>(
    text: &'a Text,
    spans: &'a [RawSpan],
    way: Offsets,
) -> impl Iterator<Item = ((u32, u32), Option<Misfit>)> {
    let ruler = Ruler::new(text, way);
    spans.iter().map(move |span| match ruler.range(span, text) {
        None => ((0, 0), Some(Misfit::Outside)),
        Some((start, end)) => (
            (start, end),
            span.text
                .as_ref()
                .filter(|stored| !same_value(stored, text.slice(start, end)))
                .map(|_| Misfit::OtherText),
        ),
    })
}
