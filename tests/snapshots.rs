//! What a reader sees, word for word, on the released runs. After a change of wording that is meant,
//! run these tests with `INSTA_UPDATE=always` and read the difference in `snapshots/`.

use crate::lab::Lab;
use crate::released::{TASKS, first_release, last_release};

#[track_caller]
fn assert_snapshot(lab: &Lab, name: &str, text: &str) {
    let text = text.replace(&lab.path("").display().to_string(), "");
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn the_terminal_after_a_run_of_each_task() {
    let lab = last_release();
    for task in TASKS {
        let ran = lab.run(&format!("run {task}-scores-and-ids.toml --out again")).exits(0);
        assert_snapshot(&lab, &format!("run-{task}"), &ran.out);
    }
}

#[test]
fn the_terminal_after_other_commands() {
    let lab = last_release();
    let commands = [
        ("score", "score --gold notes.jsonl --pred predictions/careful.jsonl predictions/hasty.jsonl"),
        ("tune", "tune detect-scores-and-ids.toml --frozen again.json"),
        ("diff", "diff runs/detect-scores-and-ids runs/detect-scores-and-ids"),
        ("inspect", "data inspect notes.jsonl"),
        ("verify", "verify bundles/detect-scores-and-ids"),
    ];
    for (name, line) in commands {
        assert_snapshot(&lab, name, &lab.run(line).exits(0).out);
    }
}

#[test]
fn the_markdown_of_each_task() {
    let lab = last_release();
    for task in TASKS {
        lab.run(&format!("publish runs/{task}-scores-and-ids --out again")).exits(0);
        assert_snapshot(&lab, &format!("comparison-{task}"), &lab.read("again/COMPARISON.md"));
        assert_snapshot(&lab, &format!("tables-{task}"), &lab.read("again/TABLES.md"));
    }
}

#[test]
fn the_terminal_after_verify_on_a_bundle_of_earlier_rules() {
    let lab = first_release();
    assert_snapshot(&lab, "verify-earlier", &lab.run("verify bundles/detect-scores-and-ids").exits(0).out);
}
