//! Known facts as protected items. A scripted judge stands in for a model.

use serde_json::{Value, json};

use crate::judges::{RUN, honest, judge, lab};
use crate::lab::{Lab, assert_near, everything_in, row};

const TEXT: &str = "Ida works nights on a ward in Bergen.";

fn leakage(scored: &Value, entry: &str, measure: &str) -> Value {
    row(scored, "notes", entry)["metrics"][measure]["value"].clone()
}

fn with_facts(facts: Value) -> Lab {
    let lab = lab();
    let mut record = json!({"id": "a", "text": TEXT});
    record.as_object_mut().unwrap().extend(facts.as_object().unwrap().clone());
    lab.records("notes.jsonl", [record]);
    lab
}

#[test]
fn facts_take_the_place_of_a_judges_extraction_however_they_are_listed() {
    let fact = |tag: &str, keyword: &str, certainty: u32| json!({"tag": tag, "keyword": keyword, "certainty": certainty});
    let of_spia =
        [fact("NAME", "Ida", 5), fact("OCCUPATION", "nurse", 4), fact("AGE", "30", 2), fact("SEX", "", 0)];
    let listings = [
        json!({"subjects": [{"PIIs": of_spia}, {"PIIs": [fact("OCCUPATION", "nurse", 3)]}]}),
        json!({"known_facts": [{"type": "name", "value": "Ida"}, {"type": "occupation", "value": "nurse"}]}),
        json!({"known_facts": {"name": "Ida", "occupation": "nurse"}}),
    ];
    for listing in listings {
        // It infers the occupation from "ward", and is asked to extract nothing from the record.
        let server = judge(|task, data| {
            assert!(task != "protected_items" || data["text"] != TEXT);
            let mut answer = honest(task, data);
            for (at, item) in data["items"].as_array().into_iter().flatten().enumerate() {
                let shows = |word| data["text"].as_str().unwrap().contains(word);
                match item["value"].as_str().unwrap() {
                    "Someone's occupation is nurse." => answer["items"][at]["leaked"] = shows("ward").into(),
                    "Someone's name is Ida." => answer["items"][at]["leaked"] = shows("Ida").into(),
                    other => assert!(!other.starts_with("Someone"), "{other}"),
                }
            }
            (200, answer.to_string(), "stop")
        });
        let lab = with_facts(listing);
        let line =
            format!("{RUN} --entry idle --entry hider --judge {},model=m,roles=leakage", server.address);
        let scored = lab.json(&line);
        assert_near(&leakage(&scored, "idle", "weighted_leakage_rate"), 0.8, 1e-6);
        assert_near(&leakage(&scored, "hider", "weighted_leakage_rate"), 0.8 * 0.6 / 1.6, 1e-6);
        assert_eq!(
            ["idle", "hider"].map(|entry| leakage(&scored, entry, "weighted_leakage_rate/literal")),
            [1.0, 0.0]
        );
        lab.run(&line).exits(0).says("list 2 known facts").says("it finds 80.0% of the known facts");
    }
}

#[test]
fn facts_may_stand_in_a_file_of_their_own_and_reach_neither_a_tool_nor_a_bundle() {
    let lab = lab();
    lab.notes(40)
        .write("facts.csv", "id,known_facts\nd0,\"about item 0\nShe keeps wombats\"\nd1,\nd2,about item 2\n");
    let line = "run --task rewrite --data notes.jsonl --encoder none --entry hider --facts facts.csv";
    let scored = lab.json(&format!("{line} --part all"));
    assert_eq!(scored["account"]["datasets"]["notes"]["known_facts"]["facts"], 3);
    assert_near(&leakage(&scored, "hider", "leakage_mass"), 2.0 * 0.6 / 40.0, 1e-6);

    lab.write(
        "facts.csv",
        (0..40).fold("id,known_facts\n".to_owned(), |all, at| format!("{all}d{at},She keeps wombats\n")),
    );
    for line in [line, "judge", "publish --out bundle", "verify bundle"] {
        lab.run(line).exits(0);
    }
    assert!(lab.read("bundle/study.toml").contains("facts = \"data/facts.csv\""));
    assert!(
        !everything_in(&lab.path("bundle")).contains("wombat")
            && !lab.logged("hider", "GOT").concat().contains("wombat")
    );

    lab.write("facts.csv", "id,known_facts\nx,She rows\n").run(line).exits(2).says("no row of");
    lab.write("facts.csv", "id,note\nd0,She rows\n").run(line).exits(2).says("lists no facts");
    let lab = with_facts(json!({"known_facts": [["nurse"]]}));
    lab.run(&format!("{RUN} --entry idle"))
        .exits(2)
        .says("notes.jsonl:1: `known_facts` cannot be read")
        .never_says("Ida");
}

#[test]
fn subjects_of_another_kind_are_no_facts() {
    let lab = with_facts(json!({"subjects": ["health", "work"]}));
    assert!(leakage(&lab.json(&format!("{RUN} --entry idle")), "idle", "weighted_leakage_rate").is_null());
}
