use serde_json::json;

use crate::lab::{Lab, is_running, note};

#[test]
fn each_fault_costs_only_its_documents_under_the_right_kind() {
    let faults = [
        ("CRASH", Some("crash")),
        ("HANG", Some("timeout")),
        ("TWICE", Some("tool_error")),
        ("WRONGID", Some("missing")),
        ("MILLION", Some("bad_span")),
        ("OUTSIDE", Some("bad_span")),
        ("RAISE", Some("tool_error")),
        ("EAT", Some("memory")),
        ("ORPHAN", Some("crash")),
        ("FLOOD", None),
    ];
    for (trigger, kind) in faults {
        let lab = Lab::new();
        let orphan = format!("600.{}", std::process::id());
        // Three in a row would abort an entry that never answered in between.
        let at_fault = if trigger == "CRASH" { 9..13 } else { 9..10 };
        lab.records(
            "notes.jsonl",
            (0..30).map(|at| note(at, if at_fault.contains(&at) { trigger } else { "" })),
        );
        let limit = if trigger == "HANG" {
            "timeout = 3"
        } else if trigger == "EAT" {
            "memory_gb = 0.2"
        } else {
            ""
        };
        lab.entry("tool", &format!("faults = true\norphan = \"{orphan}\"\n[resources]\n{limit}"))
            .entry("sound", "");
        let scored = lab.json("run --entry tool --entry sound --data notes.jsonl --part all");
        let tool = &scored["datasets"]["notes"]["entries"]["tool"];
        let sound = &scored["datasets"]["notes"]["entries"]["sound"];
        let lost = kind.map_or(0, |_| at_fault.len());
        assert_eq!(
            [
                &tool["counts"]["failed_docs"],
                &tool["failures"][kind.unwrap_or("crash")],
                &tool["counts"]["exposed"]
            ],
            [lost, lost, 2 * lost],
            "{trigger}"
        );
        assert_eq!(
            [&tool["completed_only"]["counts"]["exposed"], &sound["counts"]["exposed"]],
            [0, 0],
            "{trigger}"
        );
        assert!(!is_running(&orphan) && !is_running(lab.path("tool").to_str().unwrap()), "{trigger}");
        assert!(crate::lab::everything_in(&lab.home.join("private")).len() < 9 << 20, "{trigger}");
    }
}

#[test]
fn an_adapter_that_exits_at_start_is_aborted_and_its_log_is_named() {
    let lab = Lab::new();
    lab.notes(6).entry("sound", "").entry("tool", "").edit(
        "tool/entry.toml",
        "\"]\n[labels]",
        "\", \"exit\"]\n[labels]",
    );
    let line = "run --entry tool --entry sound --data notes.jsonl --part all";
    lab.run(line).exits(1).says("exit status: 3").says("tool.log").says("INCOMPLETE");
    let entries = &lab.run(&format!("{line} --json")).json()["datasets"]["notes"]["entries"];
    assert_eq!(
        [
            &entries["tool"]["failures"]["aborted"],
            &entries["tool"]["metrics"]["leak_rate"]["value"],
            &entries["sound"]["counts"]["failed_docs"]
        ],
        [&json!(6), &json!(1.0), &json!(0)]
    );
}

#[test]
fn a_failed_document_is_tried_again_by_the_next_run() {
    let lab = Lab::new();
    lab.records("notes.jsonl", [note(0, "RAISE"), note(1, "")]).entry("tool", "faults = true");
    for sent in [3, 5] {
        assert!(!lab.run("run --entry tool --data notes.jsonl --part all").exits(0).err.contains("Ida"));
        assert_eq!(lab.sent("tool").len(), sent);
    }
}
