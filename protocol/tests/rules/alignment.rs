use leakmeter_protocol::align::{DEFAULT_PLACEHOLDER, changes};
use leakmeter_protocol::chunks::{OVERLAP, WINDOW, windows};
use leakmeter_protocol::document::Span;
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::text::Text;
use proptest::prelude::*;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const WORDS: [&str; 16] = [
    "the", "café", "to", "and", "naïve", "was", "sent", "Straße", "🎉", "by", "at", "über", "note", "call",
    "a", "東京",
];
const GAPS: [&str; 7] = [" ", " ", " ", ", ", ".  ", "\n", " \r\n"];
const VALUES: [(&str, &str); 7] = [
    ("PERSON", "José Müller"),
    ("PERSON", "Ida"),
    ("EMAIL", "ida.sand@example.org"),
    ("PHONE", "+1 (212) 555-0147"),
    ("LOCATION", "12 Rue de l'Été, Besançon"),
    ("NUMBER", "4111 1111 1111 1111"),
    ("PERSON", "सुनीता वर्मा"),
];

fn aligned(input: &str, output: &str) -> (Vec<Span>, u32) {
    changes(input, output, &regex::Regex::new(DEFAULT_PLACEHOLDER).unwrap(), &LabelMap::default())
}

/// Other scripts stay, since text that is spelt anew counts as substituted.
fn without_accent(letter: char) -> String {
    deunicode::deunicode_char(letter)
        .filter(|_| ('À'..='ÿ').contains(&letter))
        .map_or(letter.into(), Into::into)
}

#[test]
fn at_least_99_percent_of_known_spans_are_recovered_even_after_folding_and_collapsing() {
    let changes: [fn(&str) -> String; 3] = [
        str::to_owned,
        |text| text.chars().map(without_accent).collect(),
        |text| Vec::from_iter(text.split_whitespace()).join(" "),
    ];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(13);
    for (fold, collapse) in [(0, 0), (1, 0), (0, 2), (1, 2)] {
        let mut known = 0;
        let mut recovered = 0;
        let mut invented = 0;
        for document in 0..120 {
            let mut text = String::new();
            let mut redacted = String::new();
            let mut spans = Vec::new();
            for _ in 0..if document % 40 == 0 { 1500 } else { 25 } {
                let (label, value) = VALUES.choose(&mut random).unwrap();
                let start = text.chars().count() as u32;
                if random.random_bool(0.15) {
                    spans.push(Span::new(start, start + value.chars().count() as u32, *label));
                    text = text + value + " ";
                    redacted = redacted + &format!("<{label}> ");
                }
                let plain = [WORDS.choose(&mut random), GAPS.choose(&mut random)]
                    .map(|piece| *piece.unwrap())
                    .concat();
                text = text + &plain;
                redacted = redacted + &plain;
            }
            let found = aligned(&text, &changes[collapse](&changes[fold](&redacted))).0;
            known += spans.len();
            recovered += spans.iter().filter(|span| found.contains(span)).count();
            invented += found.len().saturating_sub(spans.len());
        }
        assert!(
            100 * recovered >= 99 * known && invented == 0,
            "{recovered} of {known}, with changes {fold} and {collapse}"
        );
    }
}

#[test]
fn neighbouring_placeholders_are_told_apart_by_their_types() {
    let found = aligned("To Ida Sand 212 555 0147 ida@example.org now", "To <PERSON> <PHONE> <EMAIL> now").0;
    assert_eq!(found, [Span::new(3, 11, "PERSON"), Span::new(12, 24, "PHONE"), Span::new(25, 40, "EMAIL")]);
}

#[test]
fn a_change_of_case_accents_or_spaces_is_no_prediction() {
    assert_eq!(aligned("[INFO] Café  is open", "[INFO] cafe is open"), (vec![], 0));
    assert_eq!(aligned("Hello", "Hello<PERSON>"), (vec![], 1));
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn any_output_gives_spans_within_the_input(
        input in "[a é中\u{301}.\n<>A]{0,30}",
        output in "(<A>|[a é中.\n]){0,20}",
    ) {
        let text = Text::new(&input);
        let (spans, _) = aligned(&input, &output);
        prop_assert!(spans.iter().all(|span| span.start < span.end && span.end <= text.len()));
    }

    #[test]
    fn windows_cover_the_text_and_overlap(text in "(é{1,40} |Word\\. |中{1,1200}){0,60}") {
        let text = Text::new(&text);
        let windows = windows(&text);
        prop_assert_eq!((windows[0].0, windows[windows.len() - 1].1), (0, text.len()));
        prop_assert!(windows.iter().all(|(start, end)| end - start <= WINDOW));
        for pair in windows.windows(2) {
            prop_assert!(pair[0].0 < pair[1].0 && pair[1].0 + OVERLAP <= pair[0].1);
        }
    }
}
