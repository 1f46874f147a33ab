//! What a reader sees, word for word, on the released runs. After a change of wording that is meant,
//! run these tests with `INSTA_UPDATE=always` and read the difference in `snapshots/`.

use crate::lab::Lab;
use crate::released::{TASKS, released};

#[track_caller]
fn assert_snapshot(lab: &Lab, name: &str, text: &str) {
    let text = text.replace(&lab.path("").display().to_string(), "");
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn the_terminal_after_a_run_of_each_task() {
    let lab = released();
    for task in TASKS {
        let ran = lab.run(&format!("run {task}-scores-and-ids.toml --out again")).exits(0);
        assert_snapshot(&lab, &format!("run-{task}"), &ran.out);
    }
}

#[test]
fn the_terminal_after_other_commands() {
    let lab = released();
    let commands = [
        (
            "score",
            "score --protocol 1 --gold notes.jsonl --pred predictions/careful.jsonl predictions/hasty.jsonl",
        ),
        ("tune", "tune detect-scores-and-ids.toml --frozen again.json"),
        ("diff", "diff runs/detect-scores-and-ids runs/detect-scores-and-ids"),
        ("inspect", "data inspect notes.jsonl --protocol 1"),
        ("verify", "verify bundles/detect-scores-and-ids"),
    ];
    for (name, line) in commands {
        assert_snapshot(&lab, name, &lab.run(line).exits(0).out);
    }
}

#[test]
fn the_markdown_of_each_task() {
    let lab = released();
    for task in TASKS {
        lab.run(&format!("publish runs/{task}-scores-and-ids --out again")).exits(0);
        assert_snapshot(&lab, &format!("comparison-{task}"), &lab.read("again/COMPARISON.md"));
        assert_snapshot(&lab, &format!("tables-{task}"), &lab.read("again/TABLES.md"));
    }
}

#[test]
fn the_same_detectors_and_rewriters_under_protocol_2() {
    let lab = released();
    // The released answers hold none on protocol 2's controls.
    let server = crate::judges::sound();
    let study = "rewrite-scores-and-ids.toml";
    lab.write(study, lab.read(study).replace("http://127.0.0.1:18999/v1", &server.address));
    // Two equal questions at once would both be counted as calls.
    lab.write(study, lab.read(study).replace("[[judge]]", "[[judge]]\nconcurrency = 1"));
    for task in ["detect", "rewrite"] {
        let ran = lab.run(&format!("run {task}-scores-and-ids.toml --protocol 2 --out again")).exits(0);
        assert_snapshot(&lab, &format!("run-{task}-2"), &ran.out);
    }
    let ran = lab.json("run detect-scores-and-ids.toml --protocol 2 --out again");
    let today = ran["account"]["date"].as_str().unwrap();
    lab.run("publish again --out bundle").exits(0);
    assert_snapshot(&lab, "comparison-detect-2", &lab.read("bundle/COMPARISON.md").replace(today, "TODAY"));
}
