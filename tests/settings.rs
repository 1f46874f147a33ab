//! Second names, added labels, and settings that an entry does not have.

use leakmeter_engine::entry::EntryManifest;
use serde_json::json;

use crate::lab::{Lab, missed, row};

#[test]
fn a_second_name_compares_two_settings_and_its_bundle_can_be_run_again() {
    let lab = Lab::new();
    lab.notes(40).entry("tool", "names = true");
    let scores = lab.json("run --entry tool --entry plain=tool --set plain.names=false --data notes.jsonl");
    assert_eq!([missed(&scores, "tool"), missed(&scores, "plain")], [0.0, 0.5]);
    for line in ["publish --out bundle", "verify bundle", "adapter add tool"] {
        lab.run(line).exits(0);
    }
    assert!(lab.read("bundle/study.toml").contains(r#"["plain=tool", "tool"]"#));
    assert_eq!(missed(&lab.json("run bundle/study.toml --data notes=notes.jsonl"), "plain"), 0.5);

    lab.run("run --entry same=tool --data notes.jsonl").exits(0).never_says("Running");
    lab.run("run --entry tool --entry tool=tool").exits(2).says("two entries are called `tool`");
    lab.run("run --entry new=tol").exits(2).says("Did you mean `tool`?");
}

#[test]
fn a_setting_that_is_not_declared_is_an_error_for_a_shipped_entry_and_a_warning_for_another() {
    let lab = Lab::new();
    lab.notes(4)
        .entry("tool", "")
        .run("run --entry presidio --set presidio.language=es")
        .exits(2)
        .says("from --lang");
    lab.run("run --entry p=presidio --set p.treshold=0.5").exits(2).says("Did you mean `threshold`?");
    let line = "run --entry tool --data notes.jsonl --part all --set tool.names=false --json";
    assert_eq!(missed(&lab.run(line).exits(0).says("tool has no setting `names`").json(), "tool"), 0.5);
    lab.edit("tool/entry.toml", "[run]", "settings = [\"names\"]\n[run]");
    lab.run(line).exits(0).never_says("no setting");
}

#[test]
fn added_labels_extend_a_parents_map_where_labels_would_replace_it() {
    let labels = |table: &str| {
        let text =
            format!("name = \"mine\"\nextends = \"presidio\"\n{table}\nMRN = \"number\"\nURL = \"OTHER\"");
        json!(EntryManifest::parse("entry.toml", &text, |_, _| true).unwrap().labels)
    };
    let added = labels("[labels.add]");
    assert_eq!([&added["MRN"], &added["URL"], &added["PERSON"]], ["NUMBER", "OTHER", "PERSON"]);
    assert_eq!(labels("[labels]"), json!({"MRN": "NUMBER", "URL": "OTHER"}));

    let lab = Lab::new();
    lab.notes(4).entry("tool", "").edit(
        "tool/entry.toml",
        "name = \"PERSON\"",
        "[labels.add]\nname = \"PERSON\"",
    );
    let scores = lab.json("run --entry tool --data notes.jsonl --part all");
    assert_eq!(row(&scores, "notes", "tool")["counts"]["strict_hits"], 8);
}

#[test]
fn an_entry_that_extends_privacy_filter_may_still_name_an_onnx_model() {
    let text = "name = \"mine\"\nextends = \"privacy-filter\"\n[run]\nonnx = \"./exported\"";
    assert_eq!(
        EntryManifest::parse("entry.toml", text, |_, _| true).unwrap().run.kind().plain().name(),
        "onnx"
    );
}
