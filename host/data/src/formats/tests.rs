use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn records(name: &str, bytes: &[u8]) -> Result<Vec<RawRecord>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join(name), bytes)?;
    std::fs::write(folder.path().join("d.txt"), "Ida é 🎉")?;
    let mut records = Vec::new();
    let reading = Reading::default();
    let each = &mut |record, _: &mut ReadingNotes| {
        records.push(record);
        Ok(())
    };
    read(
        &folder.path().join(name),
        None,
        &mut Sink {
            reading: &reading,
            hints: &reading,
            needs_text: true,
            notes: ReadingNotes::default(),
            file_id: None,
            each,
        },
    )?;
    Ok(records)
}

const SAMPLES: [(&str, &str); 7] = [
    (
        "a.jsonl",
        "{\"text\": \"Ida é\", \"spans\": [{\"start\": 0, \"end\": 3, \"label\": \"P\"}, [4, 5, \
         \"X\"]]}\n{\"tokens\": [\"a\", \"é\"], \"tags\": [\"B-X\", \"O\"]}",
    ),
    (
        "a.json",
        r#"[{"data": {"text": "Ida"}, "annotations": [{"result": [{"value": {"start": 0, "end": 3, "labels": ["P"]}}]}]}, ["é", {"entities": {"X": ["é"]}}]]"#,
    ),
    ("a.csv", "id;text;spans\n1;\"Ida \"\"é\"\"\";[{'entity': 'Ida', 'types': ['P\\x41']}]\n"),
    ("a.conll", "# text = Ida é\n1\tIda\tB-P\n2\té\tO\n\n-DOCSTART-\n1\t中\tS-X\n"),
    ("d.ann", "T1\tP 0 3\tIda\nT2\tX 0 1;4 5\tI é\nR1\tr\n"),
    ("a.html", "<html lang=\"fr\"><p>Ida &amp; &#233;<b>x</b></p>"),
    ("a.txt", "Ida O\nSand B-P\n"),
];

#[test]
fn every_sample_is_read_before_it_is_damaged() {
    for (name, sample) in SAMPLES {
        assert!(!records(name, sample.as_bytes()).unwrap().is_empty(), "{name}");
    }
}

#[test]
fn python_literals_are_read_as_python_writes_them() {
    let parsed = literal::parse(
        r#"[{'text': "O'Neil", 'n': (1, -2.5), 'ok': True, 'x': None, 'e': '\xe9\n\'\U0001F389'},]"#,
    );
    assert_eq!(
        parsed,
        Some(serde_json::json!([{"text": "O'Neil", "n": [1, -2.5], "ok": true, "x": null, "e": "é\n'🎉"}]))
    );
    assert_eq!(literal::parse(&"[".repeat(100_000)), None);
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_reader_panics_on_a_damaged_file(sample in 0..SAMPLES.len(), edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4usize, "[\\[\\]{}\"',;:#\\\\ \t\r\n0-9BIO\\-é中\u{feff}\0]{0,3}"), 1..5)) {
        let (name, text) = SAMPLES[sample];
        let mut bytes = text.as_bytes().to_vec();
        for (at, removed, added) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..(at + removed).min(bytes.len()), added.bytes());
        }
        if let Err(error) = records(name, &bytes) {
            let message = format!("{error:#}");
            prop_assert!(message.contains(name) || message.contains("d.txt"), "{}", message);
        }
    }

    #[test]
    fn the_literal_parser_agrees_with_json_and_never_panics(text in "[\\[\\](){}\"',: \\\\xuU0-9a-fé.-]{0,24}") {
        let parsed = literal::parse(&text);
        if let Ok(json) = serde_json::from_str::<serde_json::Value>(&text) {
            prop_assert_eq!(parsed, Some(json));
        }
    }
}
