//! The check that an entry's offsets are code points into the unchanged text.
//!
//! Each fixture puts the same sentences after an awkward opening; its twin has a plain one.
//! Whatever the tool finds on the twin, it should find at the same distance from the opening.

use unicode_normalization::UnicodeNormalization;

use crate::document::Span;
use crate::text::{Text, is_word_char};

/// The first is the twin of all the others.
const OPENINGS: [(&str, &str); 10] = [
    ("plain text", "Here is the note."),
    (
        "combining marks",
        "The cafe\u{301} re\u{301}sume\u{301} is nai\u{308}ve, the \u{fb01}le is \u{e9}lite.",
    ),
    ("Arabic", "هذه رسالة قصيرة عن الطلب."),
    ("Devanagari", "यह एक छोटा संदेश है।"),
    ("Thai", "นี่คือข้อความสั้น."),
    ("CJK", "これは短い通知です。𠮷𠀋这是通知。"),
    ("emoji with joiners", "Well done 👩🏽\u{200d}🚀👨\u{200d}👩\u{200d}👧🎉 today."),
    ("a byte-order mark", "\u{feff}Here is the note."),
    ("CR LF", "Hello,\r\n\r\nhere is\r\nthe note.\r\n"),
    ("runs of spaces", "   Here     is  the      note."),
];

/// Values of each type stand in braces. All are invented or reserved for documentation.
const BODIES: [&str; 3] = [
    " My name is {Margaret Thompson} and I work for {Microsoft} in {London} these days.",
    " Please write to {jane.miller@example.com} or call {212-555-0147} or open \
     {https://www.example.org/help} for more.",
    " The server {192.0.2.44} charged the card {4111 1111 1111 1111} on {03/14/2021} under the SSN \
     {536-90-4399} with password = \"{Plum7-Kettle-Zinc42}\" set.",
];

/// Keeps a shifted span inside the text, where its shift can be measured.
const TAIL: &str = " There is nothing more to add to this note, and the rest of it is only here to make \
     it longer than it was.";

/// A length of the opening that a tool might have used in place of its code points.
type Miscount = (&'static str, fn(&str) -> usize);

const CAUSES: [Miscount; 10] = [
    ("UTF-16 units", |text| text.encode_utf16().count()),
    ("UTF-8 bytes", str::len),
    ("normalised text (NFC)", |text| text.nfc().count()),
    ("normalised text (NFKC)", |text| text.nfkc().count()),
    ("normalised text (NFD)", |text| text.nfd().count()),
    ("normalised text (NFKD)", |text| text.nfkd().count()),
    ("folded line ends", |text| text.replace("\r\n", "\n").chars().count()),
    ("normalised text (white space collapsed)", |text| {
        text.split_whitespace().map(|word| word.chars().count() + 1).sum::<usize>().saturating_sub(1)
    }),
    ("normalised text (leading white space removed)", |text| text.trim_start().chars().count()),
    ("normalised text (byte-order mark removed)", |text| text.trim_start_matches('\u{feff}').chars().count()),
];

pub fn fixtures() -> Vec<String> {
    let fixture = |opening: &str, body: &str| format!("{opening}{}{TAIL}", body.replace(['{', '}'], ""));
    OPENINGS.iter().flat_map(|(_, opening)| BODIES.map(|body| fixture(opening, body))).collect()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OffsetFinding {
    Passed,
    /// The entry found nothing, so nothing could be checked.
    Unverified,
    Failed(String),
}

/// A range counted from the end of the opening.
type Relative = (i64, i64);

fn values(body: &str) -> Vec<Relative> {
    let braces: Vec<i64> =
        body.match_indices(['{', '}']).enumerate().map(|(before, (at, _))| (at - before) as i64).collect();
    braces.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect()
}

/// `answers` holds the spans for each of [`fixtures`], in order.
pub fn judge(answers: &[Vec<Span>]) -> OffsetFinding {
    let texts = fixtures();
    let length = |opening: usize| OPENINGS[opening].1.chars().count() as i64;
    let found = |opening: usize, body: usize| -> Vec<Relative> {
        let spans = answers.get(opening * BODIES.len() + body).into_iter().flatten();
        spans
            .map(|span| (i64::from(span.start) - length(opening), i64::from(span.end) - length(opening)))
            .collect()
    };

    let mut shifts: Vec<(usize, i64)> = Vec::new();
    for (opening, body) in
        (1..OPENINGS.len()).flat_map(|opening| (0..BODIES.len()).map(move |body| (opening, body)))
    {
        let here = found(opening, body);
        let mut wanted = found(0, body);
        wanted.retain(|span| span.0 >= 0);
        wanted.extend(values(BODIES[body]));
        let text = Text::new(&texts[opening * BODIES.len() + body]);
        let word_at = |at: i64| {
            u32::try_from(at + length(opening))
                .is_ok_and(|at| text.slice(at, at.saturating_add(1)).starts_with(is_word_char))
        };
        let cuts_a_word = |at: i64| word_at(at - 1) && word_at(at);
        for stray in here.iter().filter(|span| !wanted.contains(span)) {
            let lost =
                wanted.iter().filter(|span| !here.contains(span) && span.1 - span.0 == stray.1 - stray.0);
            for shift in lost.map(|span| stray.0 - span.0) {
                // Another word of the same length may be a mere false alarm. Half a word is not.
                let explained = CAUSES
                    .iter()
                    .any(|(_, count)| count(OPENINGS[opening].1) as i64 - length(opening) == shift);
                if explained
                    || (stray.0 > -length(opening) / 2
                        && (cuts_a_word(stray.0) || cuts_a_word(stray.1))
                        && stray.1 > 0)
                {
                    shifts.push((opening, shift));
                }
            }
        }
    }
    if let Some(&first) = shifts.first() {
        let explains = |count: fn(&str) -> usize, &(opening, shift): &(usize, i64)| {
            count(OPENINGS[opening].1) as i64 - length(opening) == shift
        };
        let best = CAUSES
            .iter()
            .rev()
            .max_by_key(|(_, count)| shifts.iter().filter(|seen| explains(*count, seen)).count());
        let named = best
            .and_then(|&(cause, count)| Some((cause, *shifts.iter().find(|seen| explains(count, seen))?)));
        let (cause, (opening, shift)) =
            named.unwrap_or(("offsets into another form of the text, or a unit declared wrongly", first));
        return OffsetFinding::Failed(format!(
            "spans are shifted by {shift:+} after {}. Likely cause: {cause}",
            OPENINGS[opening].0
        ));
    }

    // These faults show on the twin as well, so only the known values can reveal them.
    let hits = |start: i64, end: i64| -> usize {
        let of_body = |body: usize| {
            values(BODIES[body]).iter().filter(|v| found(0, body).contains(&(v.0 + start, v.1 + end))).count()
        };
        (0..BODIES.len()).map(of_body).sum()
    };
    for (start, end, fault) in [
        (0, -1, "spans stop one code point early. Likely cause: an inclusive end"),
        (1, 1, "spans are shifted by +1 everywhere. Likely cause: offsets that count from 1"),
        (
            1,
            0,
            "spans start one code point late. Likely cause: offsets that count from 1, with an inclusive end",
        ),
        (-1, -1, "spans are shifted by -1 everywhere. Likely cause: offsets into another form of the text"),
    ] {
        if hits(start, end) > hits(0, 0) {
            return OffsetFinding::Failed(fault.into());
        }
    }
    if let Some(shift) = (-40..=40).find(|&shift| hits(0, 0) == 0 && hits(shift, shift) > 0) {
        return OffsetFinding::Failed(format!(
            "spans are shifted by {shift:+} everywhere. Likely cause: offsets into another form of the text"
        ));
    }
    if texts
        .iter()
        .zip(answers)
        .any(|(text, spans)| !crate::tasks::detect::cleanup::in_bounds(&Text::new(text), spans))
    {
        return OffsetFinding::Failed(
            "a span lies outside its text. Likely cause: UTF-8 bytes, UTF-16 units, or start and end swapped"
                .into(),
        );
    }
    if answers.iter().all(Vec::is_empty) { OffsetFinding::Unverified } else { OffsetFinding::Passed }
}
