//! The language identification and cleaning suites.

use std::collections::BTreeMap;

use crate::contamination::base_code;
use crate::document::{Answer, Document};
use crate::tally::{Figure, Figures, Notes, Standing};
use crate::text::{hash64, main_script, words};

const CONFUSIONS_KEPT: usize = 10;

/// Each answer's text must be a normalised language code, or empty for no answer.
pub fn identification(
    documents: &[Document],
    answers: &[Answer],
    standing: &Standing,
) -> (Vec<Figures>, Notes) {
    let (mut notes, mut confusions) = (Notes::default(), BTreeMap::new());
    let figures = |(document, answer): (&Document, &Answer)| {
        let (truth, given) =
            (base_code(&document.lang), base_code(answer.text.as_deref().unwrap_or_default()));
        let claimed = !standing.unclaimed_languages.contains(document.lang.as_str());
        if claimed {
            crate::sums::add(
                notes.by_script.entry(main_script(&document.text).into()).or_default(),
                &[true, truth == given],
            );
            if truth != given {
                *confusions
                    .entry((truth.to_owned(), if given.is_empty() { "none" } else { given }.to_owned()))
                    .or_insert(0) += 1;
            }
        }
        let answered = (!claimed && answer.failure.is_none()).then_some(!given.is_empty());
        Figures::from([
            ("accuracy".into(), Figure::flag(claimed.then_some(truth == given))),
            ("unclaimed_answer_rate".into(), Figure::flag(answered)),
        ])
    };
    let figures = documents.iter().zip(answers).map(figures).collect();
    notes.confusions = confusions.into_iter().map(|((truth, given), count)| (truth, given, count)).collect();
    notes.confusions.sort_by_key(|confusion| std::cmp::Reverse(confusion.2));
    notes.confusions.truncate(CONFUSIONS_KEPT);
    (figures, notes)
}

/// What is put in, and the traces of it that must be gone afterwards.
type Noise = (&'static str, &'static [&'static str]);

/// Mojibake is gone once it is repaired or removed, but not once it is merely transliterated.
const NOISE: [(&str, [Noise; 3]); 4] = [
    (
        "html",
        [
            ("<br/>", &["<br", "br/"]),
            ("<span class=\"x9\">", &["<span", "x9"]),
            ("</div>", &["</div", "div>"]),
        ],
    ),
    ("emoji", [("😀", &["😀"]), ("🚀", &["🚀"]), ("🎉", &["🎉"])]),
    (
        "url",
        [
            ("https://example.com/a7q", &["example.com", "a7q"]),
            ("http://www.example.org/p?id=k4z", &["example.org", "k4z"]),
            ("https://docs.example.net/v8w.html", &["example.net", "v8w"]),
        ],
    ),
    (
        "mojibake",
        [
            ("cafÃ©", &["cafã", "cafa"]),
            ("naÃ¯ve", &["naã", "naa-ve", "naave"]),
            ("seÃ±or", &["seã", "sea+-or", "seaor"]),
        ],
    ),
];

fn noise(seed: u64, text: &str, kind: usize) -> (u64, Noise) {
    let hash = hash64(format!("{seed}:{kind}:{text}"));
    (hash / 3, NOISE[kind].1[(hash % 3) as usize])
}

/// The text with one piece of each kind of noise, between words, at seeded places.
pub fn soil(seed: u64, text: &str) -> String {
    let gaps: Vec<usize> =
        [0].into_iter().chain(text.match_indices(' ').map(|(at, _)| at)).chain([text.len()]).collect();
    let place = |kind| {
        let (hash, (piece, _)) = noise(seed, text, kind);
        (gaps[(hash % gaps.len() as u64) as usize], piece)
    };
    let mut pieces: Vec<_> = (0..NOISE.len()).map(place).collect();
    pieces.sort_unstable();
    let (mut soiled, mut from) = (String::new(), 0);
    for (at, piece) in pieces {
        soiled.extend(if at == 0 { ["", piece, " "] } else { [&text[from..at], " ", piece] });
        from = at;
    }
    soiled + &text[from..]
}

/// A failed document has removed nothing and kept nothing.
pub fn cleaning(seed: u64, original: &str, answer: &Answer) -> Figures {
    let output = answer.text.as_deref().map(str::to_lowercase);
    let before = original.to_lowercase();
    let (mut figures, mut removed) = (Figures::new(), 0);
    for (kind, (name, _)) in NOISE.iter().enumerate() {
        let (_, (_, traces)) = noise(seed, original, kind);
        let gone = output.as_ref().is_some_and(|after| {
            traces.iter().all(|t| after.matches(t).count() <= before.matches(t).count())
        });
        removed += u32::from(gone);
        figures.insert(format!("{name}_removed"), Figure::flag(Some(gone)));
    }
    figures.insert("noise_removed".into(), Figure::Share(removed, NOISE.len() as u32));
    let (wanted, given): (Vec<_>, Vec<_>) =
        (words(&before).collect(), words(output.as_deref().unwrap_or_default()).collect());
    figures.insert(
        "words_kept".into(),
        Figure::Share(crate::rewrite::similarity::shared_grams(&wanted, &given, 1), wanted.len() as u32),
    );
    figures
}
