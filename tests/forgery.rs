//! Bundles that were changed, and then given new hashes.

use leakmeter_protocol::text::sha256_hex;
use serde_json::{Value, json};

use crate::lab::{Lab, finish};
use crate::released::first_release;

/// A bundle of one dataset of this name and policy, under protocol 2.
fn published(dataset: &str, policy: &str) -> Lab {
    let lab = Lab::new();
    let data = format!("[[data]]\nname = \"{dataset}\"\npath = \"notes.jsonl\"\npolicy = \"{policy}\"\n");
    lab.notes(60).entry("tool", "").entry("p", "names = false");
    lab.write(
        "study.toml",
        format!("protocol = 2\nentries = [\"./tool\", \"./p\"]\nresamples = 200\n{data}"),
    );
    lab.run("run study.toml").exits(0);
    restore(&lab);
    lab
}

fn restore(lab: &Lab) {
    drop(std::fs::remove_dir_all(lab.path("bundle")));
    lab.run("publish --out bundle").exits(0);
}

fn set(lab: &Lab, file: &str, pointer: &str, value: Value) {
    let path = format!("bundle/{file}");
    let mut whole: Value = serde_json::from_str(&lab.read(&path)).unwrap();
    *whole.pointer_mut(pointer).unwrap() = value;
    lab.write(&path, whole.to_string());
}

/// Lists every file that is there now, under its new hash.
pub fn reseal(lab: &Lab) -> &Lab {
    let root = lab.path("bundle");
    let mut files = serde_json::Map::new();
    for item in walkdir::WalkDir::new(&root).into_iter().flatten() {
        let name = item.path().strip_prefix(&root).unwrap().display().to_string();
        if item.path().is_file() && name != "bundle.json" {
            files.insert(name, sha256_hex(std::fs::read(item.path()).unwrap()).into());
        }
    }
    set(lab, "bundle.json", "/files", files.into());
    lab
}

#[test]
fn no_claim_of_another_layout_hides_an_edited_headline() {
    let lab = published("notes", "scores-only");
    assert_eq!(lab.json("verify bundle")["pages_verified"], true);
    lab.edit("bundle/COMPARISON.md", "tool", "p");
    for (layout, fault) in
        [(99, "claims layout 99"), (1, "older than its protocol"), (0, "older than its protocol")]
    {
        set(&lab, "bundle.json", "/layout", layout.into());
        assert_eq!(
            reseal(&lab).run("verify bundle --json").exits(1).says(fault).json()["pages_verified"],
            false
        );
    }
    lab.run("report bundle").exits(1).says("no report is drawn");
}

#[test]
fn a_forged_score_is_found_whatever_its_dataset_and_entry_are_called() {
    for dataset in ["documents", "low", "notes"] {
        let lab = published(dataset, "scores-only");
        set(
            &lab,
            "default/scores.json",
            &format!("/datasets/{dataset}/entries/p/metrics/strict_f1/value"),
            json!(0.99),
        );
        reseal(&lab)
            .run("verify bundle")
            .exits(1)
            .says(&format!("at /datasets/{dataset}/entries/p/metrics/strict_f1"));
    }
}

#[test]
fn an_added_file_fails_even_if_it_is_listed() {
    let lab = published("notes", "scores-only");
    let added =
        ["README.md", "default/notes.txt", "charts/winner.svg", "locks/tool/README.md", "tuned/scores.csv"];
    for file in
        added.into_iter().chain(["schemas/more.json", "default/counts/other.json", ".github/README.md"])
    {
        restore(&lab);
        lab.write(&format!("bundle/{file}"), "p wins");
        reseal(&lab).run("verify bundle").exits(1).says(file);
    }
    restore(&lab);
    lab.write("bundle/.gitattributes", "").write("bundle/.git/README.md", "").run("verify bundle").exits(0);
    lab.write("bundle/.github/README.md", "p wins").run("verify bundle").exits(1);
}

#[test]
fn a_study_that_is_not_the_one_that_ran_fails_and_so_does_a_file_of_another_sort() {
    let lab = published("notes", "scores-and-ids");
    let edits = [("seed = 13", "seed = 14"), ("\"p\", ", ""), ("part = \"test\"", "part = \"dev\"")];
    for (from, to) in edits {
        restore(&lab);
        lab.edit("bundle/study.toml", from, to);
        reseal(&lab).run("verify bundle").exits(1).says("not the study that ran");
    }
    for file in ["schemas/entry.schema.json", "default/predictions/notes.json"] {
        restore(&lab);
        reseal(lab.write(&format!("bundle/{file}"), "p wins")).run("verify bundle").exits(1).says(file);
    }
}

#[test]
fn an_added_track_fails() {
    let lab = published("notes", "scores-only");
    finish(lab.program("cp").args(["-r", "bundle/default", "bundle/tuned"])).exits(0);
    reseal(&lab).run("verify bundle").exits(1).says("tuned/scores.json is no part of a bundle");
    set(&lab, "bundle.json", "/tracks", json!(["default", "tuned"]));
    reseal(&lab).run("verify bundle").exits(1).says("that of another track");
    set(&lab, "tuned/account.json", "/track", json!("tuned"));
    reseal(&lab).run("verify bundle").exits(1).says("tuning is not that of this track");
}

#[test]
fn removed_predictions_fail_and_data_that_checks_nothing_is_named() {
    let lab = published("notes", "scores-and-ids");
    std::fs::remove_dir_all(lab.path("bundle/default/predictions")).unwrap();
    for line in ["verify bundle --data notes.jsonl", "verify bundle"] {
        reseal(&lab).run(line).exits(1).says("predictions/notes.json is missing");
    }
    published("notes", "scores-only")
        .run("verify bundle --data notes.jsonl")
        .exits(0)
        .says("anything against --data notes");
}

#[test]
fn a_report_is_drawn_from_a_bundle_with_nothing_else_and_never_into_it() {
    let lab = published("notes", "scores-only");
    std::fs::remove_dir_all(&lab.home).unwrap();
    lab.run("report bundle").exits(0).says("bundle-report.html");
    assert!(lab.read("bundle-report.html") == lab.read("bundle/report.html") && !lab.home.exists());
    lab.run("report bundle --out bundle/report.html").exits(2).says("would no longer verify");
}

#[test]
fn pages_of_an_older_layout_are_not_called_verified_and_can_be_drawn_afresh() {
    let lab = first_release();
    let found = lab.json("verify bundles/detect-scores-only");
    assert_eq!(found["pages_verified"], false);
    let said = lab.run("verify bundles/detect-scores-only").exits(0);
    said.says("pages are NOT verified")
        .says("leakmeter report")
        .never_says("verifies")
        .never_says("write-up");
    lab.run("report bundles/detect-scores-only --out again.html").exits(0);
    assert!(lab.read("again.html").contains("protocol 1 is outdated, and can rank tools wrongly"));
}
