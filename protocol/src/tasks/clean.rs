//! Cleaning: noise is put into a text, and a tool should take it out and leave the words.

use super::rewrite::similarity::shared_grams;
use super::rules::{Counted, Rules};
use crate::measures::MeasureId::{
    self, EmojiRemoved, HtmlRemoved, MojibakeRemoved, NoiseRemoved, UrlRemoved, WordsKept,
};
use crate::tally::{Figure, Figures, figures};
use crate::text::{hash64, words};

pub(super) const RULES: Rules = Rules {
    input: |seed, text| soil(seed, text).into(),
    may_hint_language: true,
    may_chunk: false,
    has_draws: false,
    also_enters: None,
    counted: Counted::Figures,
    is_judged: false,
    needs_many_languages: false,
    objective: None,
};

#[derive(Clone, Copy)]
struct Noise {
    text: &'static str,
    /// What must be gone afterwards, in lower case.
    traces: &'static [&'static str],
}

/// Each kind of noise, with the measure of its removal. Mojibake is gone once it is repaired or
/// removed, but not once it is merely transliterated.
const NOISE: [(MeasureId, [Noise; 3]); 4] = [
    (
        HtmlRemoved,
        [
            Noise { text: "<br/>", traces: &["<br", "br/"] },
            Noise { text: "<span class=\"x9\">", traces: &["<span", "x9"] },
            Noise { text: "</div>", traces: &["</div", "div>"] },
        ],
    ),
    (
        EmojiRemoved,
        [
            Noise { text: "😀", traces: &["😀"] },
            Noise { text: "🚀", traces: &["🚀"] },
            Noise { text: "🎉", traces: &["🎉"] },
        ],
    ),
    (
        UrlRemoved,
        [
            Noise { text: "https://example.com/a7q", traces: &["example.com", "a7q"] },
            Noise { text: "http://www.example.org/p?id=k4z", traces: &["example.org", "k4z"] },
            Noise { text: "https://docs.example.net/v8w.html", traces: &["example.net", "v8w"] },
        ],
    ),
    (
        MojibakeRemoved,
        [
            Noise { text: "cafÃ©", traces: &["cafã", "cafa"] },
            Noise { text: "naÃ¯ve", traces: &["naã", "naa-ve", "naave"] },
            Noise { text: "seÃ±or", traces: &["seã", "sea+-or", "seaor"] },
        ],
    ),
];

/// The piece of one kind of noise that one text gets.
struct DrawnNoise {
    measure: MeasureId,
    piece: Noise,
    /// A random number that chooses its place.
    place: u64,
}

fn draw_noise(seed: u64, text: &str) -> impl Iterator<Item = DrawnNoise> {
    NOISE.into_iter().enumerate().map(move |(kind, (measure, pieces))| {
        let hash = hash64(format!("{seed}:{kind}:{text}"));
        let choices = pieces.len() as u64;
        DrawnNoise { measure, piece: pieces[(hash % choices) as usize], place: hash / choices }
    })
}

/// The text with one piece of each kind of noise, between words, at seeded places.
pub fn soil(seed: u64, text: &str) -> String {
    let spaces = text.match_indices(' ').map(|(at, _)| at);
    let gaps: Vec<usize> = [0].into_iter().chain(spaces).chain([text.len()]).collect();
    let gap_of = |drawn: &DrawnNoise| gaps[(drawn.place % gaps.len() as u64) as usize];
    let mut pieces: Vec<_> = draw_noise(seed, text).map(|drawn| (gap_of(&drawn), drawn.piece.text)).collect();
    pieces.sort_unstable();

    let mut soiled = String::new();
    let mut from = 0;
    for (at, piece) in pieces {
        if at == 0 {
            soiled.extend([piece, " "]);
        } else {
            soiled.extend([&text[from..at], " ", piece]);
        }
        from = at;
    }
    soiled + &text[from..]
}

/// `cleaned` is `None` where the tool failed. It has then removed nothing and kept nothing.
pub fn count(seed: u64, original: &str, cleaned: Option<&str>) -> Figures {
    let before = original.to_lowercase();
    let after = cleaned.map(str::to_lowercase);
    let is_gone = |trace: &&str| {
        after.as_ref().is_some_and(|after| after.matches(trace).count() <= before.matches(trace).count())
    };
    let mut earned = Vec::new();
    let mut kinds_removed = 0;
    for DrawnNoise { measure, piece, .. } in draw_noise(seed, original) {
        let is_removed = piece.traces.iter().all(is_gone);
        kinds_removed += u32::from(is_removed);
        earned.push((measure, Figure::flag(Some(is_removed))));
    }
    earned.push((NoiseRemoved, Figure::Share(kinds_removed, NOISE.len() as u32)));

    let words_before: Vec<&str> = words(&before).collect();
    let words_after: Vec<&str> = after.iter().flat_map(|after| words(after)).collect();
    let kept = shared_grams(&words_before, &words_after, 1);
    earned.push((WordsKept, Figure::Share(kept, words_before.len() as u32)));
    figures(earned)
}
