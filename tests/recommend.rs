//! From requirements to one choice.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::lab::{Lab, note, row};

const STUDY: &str = "--data notes.jsonl --entry ./mail --entry ./names --entry ./greedy --resamples 1000";

fn lab() -> Lab {
    let lab = Lab::new();
    lab.notes(300).entry("mail", "names = false").entry("greedy", "letters = \"other\"");
    lab.patterns("names", "PERSON = 'Ida'", "");
    lab
}

fn texts(lab: &Lab, part: &str) -> BTreeSet<String> {
    let lines = lab.run(&format!("data convert notes.jsonl --part {part}")).exits(0).out;
    lines
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["text"].as_str().unwrap().into())
        .collect()
}

#[test]
fn the_search_sees_no_test_document_and_only_the_choice_is_confirmed() {
    let lab = lab();
    let found = lab.json(&format!("recommend {STUDY} --max-miss 0.05"));
    assert_eq!(
        (&found["choice"]["members"], &found["choice"]["meets"]),
        (&json!(["mail", "names"]), &json!("yes"))
    );
    assert_eq!(found["frontier"][0]["members"], json!(["mail", "names"]));

    let sent = |entry| BTreeSet::from_iter(lab.sent(entry));
    let [dev, test] = ["dev", "test"].map(|part| texts(&lab, part));
    assert_eq!((sent("mail"), sent("greedy")), (dev.clone(), dev));
    assert_eq!(sent("recommended.mail"), test);
    assert_eq!(lab.sent("recommended.mail").len(), test.len());
}

#[test]
fn the_written_entry_has_the_reported_counts_when_it_is_moved_and_run_afresh() {
    let mut lab = lab();
    lab.entry("mail", "threshold = 0.95\n[grid.threshold]\nkind = \"threshold\"\nvalues = [0.5, 0.95]");
    let found = lab.json(&format!("recommend {STUDY} --out choice"));
    assert_eq!(found["choice"]["settings"], json!({"mail": {"threshold": 0.5}}));

    for folder in ["choice", "mail", "names"] {
        std::fs::create_dir_all(lab.path("moved")).unwrap();
        std::fs::rename(lab.path(folder), lab.path(&format!("moved/{folder}"))).unwrap();
    }
    lab.home = lab.path("another-home");
    let again = lab.json("run --data notes.jsonl --entry moved/choice --resamples 1000");
    assert_eq!(row(&again, "notes", "choice"), &found["choice"]["test"]);
}

#[test]
fn it_says_what_to_deploy_what_is_left_what_each_member_adds_and_what_that_costs() {
    let lab = lab();
    // Of four records, one holds a date that no tool finds, and one holds nothing.
    let record = |at: usize| {
        let mut record = note(at, " May");
        record["group"] = at.into();
        let end = record["text"].as_str().unwrap().len();
        match at % 4 {
            0 => record["spans"]
                .as_array_mut()
                .unwrap()
                .push(json!({"start": end - 3, "end": end, "label": "DATE"})),
            1 => record = json!({"id": at, "group": at, "text": format!("Nothing in {at}."), "spans": []}),
            _ => {}
        }
        record["split"] = if at < 100 { "dev" } else { "test" }.into();
        record
    };
    lab.records("notes.jsonl", (0..300).map(record));
    let ran = lab.run(&format!(
        "recommend {STUDY} --max-miss 15% --max-miss email=0.05 --max-miss DATE=0.5 --min-speed 1"
    ));
    ran.exits(1)
        .says("No choice is shown to meet the policy “all” (as changed)")
        .says("The nearest is mail and names together")
        .says("It has no blind spot among the identifiers, though it misses 50 of 50 dates.")
        .says("Of 1,000 records like those of notes, about 250 would still hold a value (95% interval:")
        .says("What it leaves: DATE (50 of 50).")
        .says("mail hides 150 values that the rest would miss (42.9 points)")
        .says("CPU hours")
        .says("undecided");
    let found = lab
        .run(&format!("recommend {STUDY} --max-miss 15% --max-miss email=0.05 --max-miss DATE=0.5 --json"))
        .exits(1)
        .json();
    let verdicts = found["choice"]["requirements"]
        .as_array()
        .unwrap()
        .iter()
        .map(|check| json!([check["type"], check["meets"]]));
    assert_eq!(
        Value::from_iter(verdicts),
        json!([[null, "undecided"], ["DATE", "no"], ["EMAIL", "yes"], [null, "yes"]])
    );
    assert_eq!(found["choice"]["meets"], "no");
}

#[test]
fn a_second_choice_on_the_same_test_documents_needs_no_reason_and_is_counted() {
    let lab = lab();
    lab.write("study.toml", "protocol = 2\nresamples = 200\n[[data]]\npath = \"notes.jsonl\"");
    for _ in 0..2 {
        lab.run("recommend study.toml --entry ./mail").exits(0);
    }
    lab.run("recommend study.toml --entry ./mail+./names").exits(0).says("judged 2 choices");
    let found = lab.json("recommend study.toml --entry ./mail+./names");
    lab.run(&format!("publish {} --out bundle", found["run"].as_str().unwrap())).exits(0);
    lab.run("verify bundle").exits(0);
}

#[test]
fn local_only_leaves_out_a_remote_service_and_a_broken_tool_does_not_stop_the_rest() {
    let lab = lab();
    lab.write(
        "far/entry.toml",
        "name = \"far\"\n[run]\nhttp = { text = \"{text}\" }\n[endpoint]\nurl = \"https://pii.invalid\"",
    );
    lab.run(&format!("recommend {STUDY} --entry ./far")).exits(2).says("nothing has been sent");
    lab.entry("broken", "raises = \"no model\"");
    let ran = lab.run(&format!("recommend {STUDY} --entry ./far --entry ./broken --local-only")).exits(1);
    ran.says("Deploy mail and names").says("far is left out: it sends text").says("broken is left out");
}

#[test]
fn a_listed_combination_is_searched_as_one_entry() {
    let lab = lab();
    lab.write(
        "vote/entry.toml",
        "name = \"vote\"\n[run]\ncombine = [\"../mail\", \"../names\", \"twin=../names\"]\nvotes = 2",
    );
    let found = lab.json("recommend --data notes.jsonl --entry ./vote --entry ./mail --out choice");
    assert_eq!(found["choice"]["members"], json!(["mail", "vote"]));
    let again = lab.json("run --data notes.jsonl --entry ./choice");
    assert_eq!(row(&again, "notes", "choice")["counts"], found["choice"]["test"]["counts"]);
}

#[test]
fn what_cannot_be_recommended_is_refused_before_any_tool_runs() {
    let lab = lab();
    lab.write("mine/entry.toml", "name = \"mine\"").write("plain.txt", "Ida wrote.");
    lab.write("copy.jsonl", lab.read("notes.jsonl"));
    let refusals = [
        ("--max-miss 5", "as 0.05, or in per cent"),
        ("--max-miss MAIL=0.1", "no type `MAIL`. Did you mean `EMAIL`?"),
        ("--max-miss 0.1 --max-miss 0.2", "two limits"),
        ("--part all", "Leave out --part"),
        ("--out mine", "left as it is"),
        ("--data copy.jsonl", "would see test documents"),
    ];
    for (flags, words) in refusals {
        lab.run(&format!("recommend {STUDY} {flags}")).exits(2).says(words).never_says("Running");
    }
    lab.run("recommend --data plain.txt --entry ./mail").exits(2).says("needs gold");
}
