//! Which protocol runs, and the way from protocol 1 to protocol 2.

use serde_json::{Value, json};

use crate::lab::{Lab, Ran, note};
use crate::protocol::study;
use crate::released::released;

/// The protocol that a command ran under. Protocol 1 alone comes with one line of advice.
fn protocol_of(lab: &Lab, line: &str) -> Value {
    let ran = lab.run(&format!("{line} --json")).exits(0);
    let protocol = ran.json()["protocol"].take();
    assert_eq!(advice(&ran), usize::from(protocol == 1), "{line}: {}", ran.err);
    protocol
}

fn advice(ran: &Ran) -> usize {
    ran.err.lines().filter(|line| line.contains("--protocol 2")).count()
}

#[test]
fn flags_and_new_studies_run_protocol_2_and_a_study_without_the_key_stays_on_1() {
    let lab = Lab::new();
    study(&lab).run("init new.toml").exits(0);
    let lines = [
        ("run --entry tool --data notes.jsonl", 2),
        ("run --entry tool --data notes.jsonl --protocol 1", 1),
        ("run new.toml --entry tool --data notes.jsonl", 2),
        ("run new.toml --entry tool --data notes.jsonl --protocol 1", 1),
        ("run study.toml", 1),
        ("run study.toml --protocol 2", 2),
        ("score --gold notes.jsonl --pred notes.jsonl", 2),
    ];
    for (line, protocol) in lines {
        assert_eq!(protocol_of(&lab, line), protocol, "{line}");
    }
    lab.run("run study.toml --protocol 3").exits(2).says("does not know protocol 3");
    lab.edit("new.toml", "protocol = 2", "protocol = 7");
    lab.run("run new.toml").exits(2).says("new.toml:8: this leakmeter does not know protocol 7");
    lab.run("tune study.toml --objective miss_rate").exits(2).says("protocol 1 has no measure `miss_rate`");
}

#[test]
fn the_frozen_file_decides_the_protocol_of_the_tuned_track() {
    let lab = Lab::new();
    study(&lab);
    for (tuned_under, asked) in [(1, 2), (2, 1)] {
        lab.run(&format!("tune study.toml --protocol {tuned_under}")).exits(0);
        assert_eq!(
            protocol_of(&lab, &format!("run study.toml --track tuned --protocol {asked}")),
            tuned_under
        );
    }
}

#[test]
fn every_command_on_what_was_stored_under_protocol_1_advises_once() {
    let lab = released();
    let name = "detect-scores-and-ids";
    let lines = [
        format!("report runs/{name} --out page.html"),
        format!("errors runs/{name} --out page.html"),
        format!("publish runs/{name} --out again"),
        format!("verify bundles/{name}"),
        format!("diff runs/{name} bundles/{name}"),
        format!("tune {name}.toml --frozen again.json"),
    ];
    for line in lines {
        assert_eq!(advice(&lab.run(&line).exits(0)), 1, "{line}");
    }
}

#[test]
fn a_released_study_moves_to_protocol_2_and_back_with_no_tool_and_no_reason() {
    let lab = released();
    lab.run("run detect-scores-and-ids.toml --protocol 2 --out later").exits(0);
    lab.run("run detect-scores-and-ids.toml --out again").exits(0);
    assert!(lab.read("again/scores.json") == lab.read("runs/detect-scores-and-ids/scores.json"));

    for sides in ["bundles/detect-scores-and-ids later", "later runs/detect-scores-and-ids"] {
        let compared = lab.run(&format!("diff {sides} --json")).exits(0).says("rescored under 1").json();
        let changes = compared["changes"].as_array().unwrap();
        assert_eq!(changes[0]["metric"], "leak_rate");
        assert!(
            changes.iter().all(|change| change["verdict"] == "same" && change["paired"] == true),
            "{compared}"
        );
    }
    lab.run("publish later --out bundle").exits(0);
    lab.run("verify bundle --data notes.jsonl")
        .exits(0)
        .says("under protocol 2")
        .says("from the predictions");
    lab.run("diff bundles/detect-scores-and-ids bundle").exits(2).says("cannot be rescored");
}

#[test]
fn diff_pairs_a_whole_test_set_with_the_part_of_it_that_protocol_1_took() {
    let lab = Lab::new();
    let marked = |at| {
        let mut record = note(at, "");
        record["split"] = "test".into();
        record
    };
    lab.records("notes.jsonl", (0..80).map(marked)).entry("tool", "");
    let documents = |flags: &str| {
        lab.json(&format!("run --entry tool --data notes.jsonl {flags}"))["datasets"]["notes"]["documents"]
            .take()
    };
    assert!(documents("--protocol 1 --out old").as_u64().unwrap() < 80);
    assert_eq!(documents("--set tool.names=false --out new"), 80);
    let change = &lab.json("diff old new")["changes"][0];
    assert_eq!([&change["paired"], &change["verdict"]], [&json!(true), &json!("worse")]);
}

#[test]
fn the_ledger_notices_a_changed_map_and_a_change_that_comes_with_the_move() {
    for protocol in [1, 2] {
        let lab = Lab::new();
        let run = |more: &str| lab.run(&format!("run study.toml --protocol {protocol} {more}"));
        study(&lab);
        run("").exits(0);
        run("--map PERSON=OTHER").exits(2).says("label maps").says("(rule: Ledger)");
        run("--map PERSON=OTHER --reason names-are-public").exits(0);
        run("").exits(0);
        lab.write("study.toml", lab.read("study.toml") + "map = { EMAIL = \"OTHER\" }\n");
        run("").exits(2).says("(rule: Ledger)");
    }
    let lab = released();
    lab.run("run detect-scores-only.toml --protocol 2 --set finder.threshold=0.3")
        .exits(2)
        .says("(rule: Ledger)");
    lab.run("run detect-scores-only.toml").exits(0);
    lab.run("run detect-scores-only.toml --map PERSON=OTHER").exits(2).says("(rule: Ledger)");
}

#[test]
fn a_bundle_of_several_annotators_names_none_and_its_verdict_cannot_be_forged() {
    let lab = Lab::new();
    let annotated = |at| {
        let note = note(at, "");
        let mention = |span: &Value| {
            let mut mention = span.clone();
            mention["identifier_type"] = "QUASI".into();
            mention
        };
        let all = Vec::from_iter(note["spans"].as_array().unwrap().iter().map(mention));
        let annotations =
            json!({"Solveig": {"entity_mentions": all}, "Torvald": {"entity_mentions": all[1..]}});
        json!({"id": note["id"], "text": note["text"], "annotations": annotations})
    };
    study(&lab).records("notes.jsonl", (0..60).map(annotated));
    for policy in ["scores-and-ids", "scores-only"] {
        let data = format!("[[data]]\npath = \"notes.jsonl\"\npolicy = \"{policy}\"\n");
        lab.write("study.toml", format!("protocol = 2\nentries = [\"./tool\", \"./other\"]\n{data}"));
        lab.run("run study.toml").exits(0).says("control: other annotators");
        lab.run("publish --out bundle").exits(0);
        lab.run("verify bundle --data notes.jsonl").exits(0);
        assert!(!crate::lab::everything_in(&lab.path("bundle")).contains("Torvald"));
        crate::bundles::forge(&lab, "default/scores.json", |text| {
            let mut scores: Value = serde_json::from_str(text).unwrap();
            scores["datasets"]["notes"]["verdict"]["winner"] = "other".into();
            scores.to_string()
        });
        lab.run("verify bundle").exits(1).says("the verdict on notes does not follow");
    }
}
