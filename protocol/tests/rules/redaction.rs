//! Replacing masks, above all in JSON.

use leakmeter_protocol::document::Span;
use leakmeter_protocol::redaction::json::leaves;
use leakmeter_protocol::redaction::{Mask, Replacement, redacted};
use leakmeter_protocol::text::Text;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use serde_json::{Value, json};

fn hiding(text: &str, values: &[&str], replacement: Replacement) -> String {
    let sliced = Text::new(text);
    let found = values.iter().flat_map(|value| text.match_indices(value));
    let span = |(at, own): (usize, &str)| Mask { range: at..at + own.len(), kind: "X".into() }.span(&sliced);
    redacted(
        text,
        &Mask::covering(&sliced, &Vec::from_iter(found.map(span))),
        &mut replacement.for_one_record(),
    )
}

#[test]
fn a_replacement_is_the_type_a_number_for_each_value_or_stars() {
    let replaced = |replacement| hiding("Åse, Ida and Åse", &["Åse", "Ida"], replacement);
    assert_eq!(
        [Replacement::Type, Replacement::Numbered, Replacement::Stars].map(replaced),
        ["<X>, <X> and <X>", "<X_1>, <X_2> and <X_1>", "***, *** and ***"]
    );
}

#[test]
fn spans_that_overlap_are_one_mask_under_the_longest_type() {
    let spans = [
        Span::new(0, 9, "OTHER"),
        Span::new(2, 4, "URL"),
        Span::new(1, 10, "EMAIL"),
        Span::new(10, 11, "IP"),
    ];
    let masks = Mask::covering(&Text::new("é234567890ab"), &spans);
    assert_eq!(
        masks,
        [Mask { range: 0..11, kind: "EMAIL".into() }, Mask { range: 11..12, kind: "IP".into() }]
    );
}

#[test]
fn json_keeps_its_marks_its_escapes_and_all_its_keys() {
    let cases: [(&str, &[&str], &str); 7] = [
        (r#"{"a": "Ida", "n": 5551}"#, &[r#"Ida", "#, "55"], r#"{"a": "<X>", "n": "<X>51"}"#),
        (r#"["\u00e9\nIda \ud83d"]"#, &["nIda"], r#"["\u00e9<X> \ud83d"]"#),
        (r#"["\ud83d\ude00!"]"#, &["83", "de"], r#"["<X>!"]"#),
        (r#"{"Ida":1,"Ove":2,"<X>":NaN}"#, &["Ida", "Ove"], r#"{"<X> 2":1,"<X> 3":2,"<X>":NaN}"#),
        (r#"{"args":"{\"n\":12,\"m\":3}"}"#, &["12,"], r#"{"args":"{\"n\":\"<X>\",\"m\":3}"}"#),
        ("5551", &["5551"], "<X>"),
        (r#"[INFO] "Ida""#, &[r#"Ida""#], r#"[INFO] "<X>"#),
    ];
    for (text, values, wanted) in cases {
        assert_eq!(hiding(text, values, Replacement::Type), wanted);
    }
}

/// No letter comes twice, so that one in the output shows where it came from.
struct Maker {
    random: Random,
    letters: u32,
}

const FIRST_LETTERS: [u32; 2] = [0x4E00, 0x20000];

impl Maker {
    fn word(&mut self) -> String {
        let mut word = String::new();
        for at in 0..self.random.random_range(1..6) {
            self.letters += 1;
            word.extend(char::from_u32(FIRST_LETTERS[self.random.random_range(0..2)] + self.letters));
            word.extend(
                ['"', '\\', '\n', ' ', '{', ','].get(self.random.random_range(0..12)).filter(|_| at > 0),
            );
        }
        word
    }

    fn value(&mut self, depth: u32) -> Value {
        match self.random.random_range(if depth == 0 {
            0..2
        } else if depth > 3 {
            3..6
        } else {
            0..6
        }) {
            0 => (0..self.random.random_range(0..4)).map(|_| self.value(depth + 1)).collect(),
            1 => (0..self.random.random_range(0..4)).map(|_| (self.word(), self.value(depth + 1))).collect(),
            2 => json!([self.value(depth + 2)]).to_string().into(),
            3 => json!(self.random.random_range(-999..99_999)),
            4 => [json!(null), json!(true), json!(1.5e-9)][self.random.random_range(0..3)].clone(),
            _ => self.word().into(),
        }
    }
}

/// The number of lists, objects, keys and values, also within strings. It fails if JSON in a string no longer parses.
fn outline(value: &Value, letters: &mut String) -> [usize; 2] {
    let sum = |a: [usize; 2], b: [usize; 2]| [a[0] + b[0], a[1] + b[1]];
    match value {
        Value::String(packed) if packed.starts_with('[') => {
            outline(&serde_json::from_str(packed).unwrap(), letters)
        }
        Value::Array(items) => items.iter().map(|item| outline(item, letters)).fold([1, 0], sum),
        Value::Object(fields) => {
            letters.extend(fields.keys().map(String::as_str));
            fields.values().map(|own| outline(own, letters)).fold([1, fields.len()], sum)
        }
        other => {
            letters.extend(other.as_str());
            [0, 1]
        }
    }
}

#[test]
fn random_json_with_random_masks_still_parses_keeps_all_else_and_holds_no_masked_character() {
    let is_letter = |c: &char| *c as u32 > FIRST_LETTERS[0];
    let mut changed = 0;
    for seed in 0..1500 {
        let mut maker = Maker { random: Random::seed_from_u64(seed), letters: 0 };
        let value = maker.value(0);
        let (mut text, mut places) = (String::new(), Vec::new());
        for c in if seed % 2 == 0 { value.to_string() } else { format!("{value:#}") }.chars() {
            let start = text.chars().count() as u32;
            match is_letter(&c) && seed % 3 == 0 {
                true => text.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
                false => text.push(c),
            }
            places.extend(is_letter(&c).then(|| (c, start, text.chars().count() as u32)));
        }
        let (sliced, random) = (Text::new(&text), &mut maker.random);
        let span = |_| {
            let start = random.random_range(0..sliced.len());
            Span::new(start, sliced.len().min(start + random.random_range(1..25)), "X")
        };
        let spans = Vec::from_iter((0..1 + seed % 5).map(span));
        let replacement =
            [Replacement::Type, Replacement::Numbered, Replacement::Stars][seed as usize / 3 % 3];
        let masks = Mask::covering(&sliced, &spans);
        let output = redacted(&text, &masks, &mut replacement.for_one_record());
        changed += usize::from(output != text);

        let mut left = String::new();
        assert_eq!(
            outline(&serde_json::from_str(&output).unwrap(), &mut left),
            outline(&value, &mut String::new()),
            "{output}"
        );
        for (letter, start, end) in places {
            let is_masked = spans.iter().any(|span| span.start < end && start < span.end);
            assert_eq!(left.contains(letter), !is_masked, "{letter} in {text} and {output}");
        }
        let (before, after) = (leaves(&text).unwrap(), leaves(&output).unwrap());
        assert_eq!(before.len(), after.len());
        for (was, is) in before.into_iter().zip(after) {
            let is_touched = !Mask::within(&masks, was.range.clone()).is_empty();
            let is_same = text[was.range.clone()] == output[is.range.clone()] && was.kind == is.kind;
            assert!(if is_touched { !is_same || was.is_quoted() } else { is_same }, "{text} and {output}");
        }
    }
    assert!(changed > 1000, "{changed}");
}
