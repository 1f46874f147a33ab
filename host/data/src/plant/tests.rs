use leakmeter_protocol::json_reading::fragments;
use leakmeter_protocol::redaction::json::leaves;
use leakmeter_protocol::text::Text;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::*;

fn planted_in(text: &str, lang: &str, policy: &Policy, values: usize) -> Vec<Document> {
    let host = Document { text: text.into(), lang: lang.into(), ..Document::default() };
    Sowing { values: Some(values) }.plant(&[host], policy, (1, Part::Test), &Events::to(drop)).unwrap()
}

fn only(kind: &str) -> Policy {
    Policy { hide: vec![kind.into()], ..Policy::identifiers().clone() }
}

fn under(documents: &[Document], variation: Variation) -> &Document {
    documents.iter().find(|own| own.planted[0].variation == variation).unwrap()
}

fn value(document: &Document) -> &str {
    Text::new(&document.text).slice(document.spans[0].start, document.spans[0].end)
}

/// The text without what was planted in it.
fn rest(document: &Document) -> String {
    let text = Text::new(&document.text);
    text.slice(0, document.planted[0].start).to_owned() + text.slice(document.planted[0].end, text.len())
}

#[test]
fn a_value_fits_the_form_of_its_document_and_leaves_the_rest_as_it_was() {
    for (text, wanted) in [
        ("It rained", "You can write to {} with any questions. It rained"),
        ("Dec 10 06:55:46 host sshd[7]: closed", "Dec 10 06:55:46 host sshd[7]: closed email={}"),
        ("081109 203615 148 INFO done\r\n", "081109 203615 148 INFO done email={}\r\n"),
        (r#"{"a":[1]}"#, r#"{"a":[1],"email":"{}"}"#),
        (r#"[{"email": "é"} ]"#, r#"[{"email": "é", "email_": "{}"} ]"#),
        ("{}", r#"{"email":"{}"}"#),
    ] {
        let documents = planted_in(text, "en", &only("EMAIL"), 1);
        let plain = under(&documents, Variation::Plain);
        assert_eq!(plain.text.replace(value(plain), "{}").replace(" \r", "\r"), wanted);
        assert!(documents.iter().filter(|own| own.planted.len() == 1).all(|own| rest(own) == text));
    }
}

#[test]
fn a_variation_changes_one_thing_of_the_plain_case() {
    let documents = planted_in("It rained.", "en", &only("NUMBER:card"), 1);
    let of = |variation| value(under(&documents, variation));
    let (plain, digits) = (of(Variation::Plain), of(Variation::NoSeparators));
    assert_eq!(plain.replace(' ', ""), digits);
    assert_eq!(of(Variation::OtherSeparators), plain.replace(' ', "."));
    assert_eq!(of(Variation::LineBreak).replace('\n', " "), plain);
    assert_eq!(of(Variation::Query), plain.replace(' ', "+"));
    assert_eq!(of(Variation::SpokenDigits).split(' ').count(), digits.len());
    assert_eq!(of(Variation::Ocr).chars().zip(plain.chars()).filter(|(read, own)| read != own).count(), 2);
    for variation in [Variation::Json, Variation::JsonEscape, Variation::Markdown, Variation::Table] {
        assert_eq!(of(variation), plain);
    }
    assert!(under(&documents, Variation::JsonEscape).text.contains(&format!("\\n{plain}")));

    let long = under(&documents, Variation::LongStart);
    let [early, late] = &long.spans[..] else { panic!("two values") };
    assert!(early.start < 100 && late.start as usize > LONG_CHARACTERS.0);
    assert_eq!(Text::new(&long.text).slice(late.start, late.end), plain);
    assert_ne!(value(long), plain);
}

#[test]
fn every_language_has_a_value_and_a_sentence_for_every_type() {
    let languages = leakmeter_files::embedded::under("datasets/planting")
        .filter_map(|(name, _)| name.strip_suffix(".toml"));
    for lang in languages.filter(|&name| name != "base").chain(["sv"]) {
        let documents = planted_in("x", lang, Policy::all(), 4);
        let plain = documents
            .iter()
            .filter(|own| own.planted[0].variation == Variation::Plain && !own.spans.is_empty());
        assert_eq!(plain.clone().count(), 4 * Catalogue::shipped().unwrap().types.len(), "{lang}");
        assert!(
            plain.clone().all(|own| !value(own).trim().is_empty() && !own.text.contains(['{', '}'])),
            "{lang}"
        );
        assert_eq!(Wording::of(lang).unwrap().is_borrowed, lang == "sv");
    }
}

#[test]
fn a_long_document_is_as_deep_as_the_longest_text_within_bounds() {
    for (sentences, depth) in [(2000, 22_000), (9000, LONG_CHARACTERS.1)] {
        let documents = planted_in(&"It rained. ".repeat(sentences), "en", &only("IP"), 1);
        let deep = under(&documents, Variation::LongStart).spans[1].start as usize;
        assert!((depth..depth + 500).contains(&deep), "{deep}");
    }
}

#[test]
fn a_timestamp_is_no_decoy_where_dates_are_hidden() {
    let has_one = |name: &str| {
        let documents = planted_in("x", "en", Policy::shipped_as(name).unwrap(), 1);
        documents.iter().flat_map(|own| &own.planted[0].decoy).any(|own| own.kind == DecoyKind::Timestamp)
    };
    assert_eq!(["identifiers", "clinical"].map(has_one), [true, false]);
}

fn json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<i32>().prop_map(Value::from),
        "(?s).{0,150}".prop_map(Value::from),
        Just(Value::Null)
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        let objects =
            prop::collection::btree_map("[a-zé\"]{1,5}", inner.clone(), 0..4).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::from), objects]
    })
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() })]

    #[test]
    fn json_of_any_size_stays_json(inner in json(), is_pretty: bool) {
        let host = serde_json::json!({"a": inner, "b": 1});
        let text = if is_pretty { format!("{host:#}") } else { host.to_string() };
        for document in planted_in(&text, "en", &only("PERSON"), 1) {
            let is_long = document.planted.len() > 1;
            prop_assert!(leaves(&document.text).is_some() && fragments(&document.text).next().is_some());
            prop_assert!(is_long || serde_json::from_str::<Value>(&document.text).is_ok(), "{}", document.text);
        }
    }

    #[test]
    fn any_text_gives_an_excerpt_of_itself(text in "x[a-zA-Z .!\n\"{\\[é😀\u{feff}。:0-9=]{0,900}") {
        for document in planted_in(&text, "en", &only("IP"), 2).iter().filter(|own| own.planted.len() == 1) {
            prop_assert!(text.contains(&rest(document)) && rest(document).len() <= 400);
        }
    }
}
