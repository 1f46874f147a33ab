//! Language identification, cleaning and sweeps, with the stand-in adapter and scores worked out by hand.
//! `real_data.rs` runs them with real tools.

use serde_json::{Value, json};

use crate::lab::{Lab, assert_near};

/// An entry of the stand-in for one task. `keys` go at the top of its manifest.
fn entry(lab: &Lab, name: &str, task: &str, keys: &str, config: &str) {
    lab.entry(name, config);
    let tasks = format!("tasks = [\"{task}\"]\n{keys}");
    lab.edit(&format!("{name}/entry.toml"), "tasks = [\"detect\", \"rewrite\"]", &tasks);
}

fn value<'a>(entries: &'a Value, entry: &str, measure: &str) -> &'a Value {
    &entries[entry]["metrics"][measure]["value"]
}

/// Ten English texts, six German and four French. The stand-in takes two of the French for English.
fn three_languages(lab: &Lab) {
    let kinds = [
        (10, "en", "Ida wrote and asked about item"),
        (6, "de", "Ove schrieb und fragte nach Posten"),
        (2, "fr", "Runa écrit et réclame le lot"),
        (2, "fr", "Runa réclame le lot"),
    ];
    let documents = kinds.into_iter().flat_map(|(count, lang, text)| {
        (0..count).map(move |at| json!({"lang": lang, "text": format!("{text} {at}.")}))
    });
    lab.records("texts.jsonl", documents);
}

#[test]
fn an_identifier_gets_no_hint_and_is_scored_on_the_languages_that_it_claims() {
    let lab = Lab::new();
    three_languages(&lab);
    entry(&lab, "keen", "language", "languages = [\"*\"]", "");
    entry(&lab, "idle", "language", "languages = [\"*\"]", "idle = true");
    entry(&lab, "narrow", "language", "languages = [\"en\", \"de\"]", "");
    let line = "run --task language --entry keen --entry idle --entry narrow --data texts.jsonl --part all";
    let entries = &lab.json(line)["datasets"]["texts"]["entries"];

    assert_near(value(entries, "keen", "accuracy"), 18.0 / 20.0, 1e-9);
    assert_near(value(entries, "idle", "accuracy"), 10.0 / 20.0, 1e-9);
    assert_near(value(entries, "narrow", "accuracy"), 1.0, 1e-9);
    assert_near(value(entries, "narrow", "unclaimed_answer_rate"), 1.0, 1e-9);
    assert_eq!(entries["idle"]["confusions"], json!([["de", "en", 6], ["fr", "en", 4]]));
    assert!(entries["narrow"]["rank"].is_null());

    let sent = lab.logged("keen", "GOT");
    assert!(sent.len() >= 20 && sent.iter().all(|line| line.contains(r#""lang":"""#)), "{sent:?}");
}

#[test]
fn a_cleaner_is_sent_noise_and_scored_on_each_kind_that_it_removes() {
    let lab = Lab::new();
    lab.notes(12);
    entry(&lab, "stripper", "clean", "", "");
    entry(&lab, "idle", "clean", "", "idle = true");
    let line = "run --task clean --entry stripper --entry idle --data notes.jsonl --part all";
    let entries = &lab.json(line)["datasets"]["notes"]["entries"];

    let measures =
        ["html_removed", "url_removed", "emoji_removed", "mojibake_removed", "noise_removed", "words_kept"];
    let of = |entry| measures.map(|measure| value(entries, entry, measure).as_f64().unwrap());
    assert_eq!(of("stripper"), [1.0, 1.0, 0.0, 0.0, 0.5, 1.0]);
    assert_eq!(of("idle"), [0.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
    assert!(entries["stripper"]["rank"].is_null());
}

#[test]
fn a_sweep_is_one_entry_for_each_value_and_its_points_enter_no_pair() {
    let lab = Lab::new();
    let text = |at| json!({"text": format!("one two three four five six seven n{at}")});
    lab.records("texts.jsonl", (0..6).map(text));
    entry(&lab, "blanker", "rewrite", "", "blanked = 0\n[sweep]\nkey = \"blanked\"\nvalues = [1, 2, 3]");
    lab.write(
        "study.toml",
        "task = \"rewrite\"\nentries = [\"blanker\"]\nencoders = []\npart = \"all\"\n\
         [[data]]\npath = \"texts.jsonl\"\n",
    );
    let data = &lab.json("run study.toml")["datasets"]["texts"];
    let entries = &data["entries"];

    assert_eq!(Vec::from_iter(entries.as_object().unwrap().keys()), ["blanker@1", "blanker@2", "blanker@3"]);
    assert_eq!(entries["blanker@2"]["sweep"], json!({"family": "blanker", "key": "blanked", "value": 2.0}));
    // Of its eight words, a text keeps six, four or two. ROUGE-1 is the F1 of those.
    for (point, kept) in [("blanker@1", 6.0), ("blanker@2", 4.0), ("blanker@3", 2.0)] {
        assert_near(value(entries, point, "rouge1"), 2.0 * kept / (8.0 + kept), 1e-6);
    }
    assert_eq!(data["pairs"], json!([]));

    let chosen = lab.json("run study.toml --set blanker.blanked=2");
    assert_eq!(chosen["datasets"]["texts"]["entries"].as_object().unwrap().len(), 1);
}
