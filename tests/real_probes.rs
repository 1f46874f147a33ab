//! `probe` and the secret scanners, with the real tools.

use serde_json::Value;

use crate::lab::{Lab, public, repository, row};
use crate::real_tools::{assert_no_failures, check_entry, walk_through};

fn missed(probe: &Value, variations: &[&str], types: &[&str]) -> u64 {
    let is_meant = |cell: &&Value| {
        variations.iter().any(|own| cell["variation"] == *own) && types.iter().any(|own| cell["type"] == *own)
    };
    probe["cells"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_meant)
        .map(|cell| cell["missed"].as_u64().unwrap())
        .sum()
}

#[test]
#[ignore = "needs the network and public data"]
fn on_public_data_presidio_is_weak_in_json_until_that_is_decoded() {
    let lab = Lab::equipped();
    for data in ["data/loghub", "data/pupa"] {
        let line = format!(
            "probe --data {} --entry presidio --types PERSON,NUMBER:card,SECRET --resamples 0",
            public(data)
        );
        let [written, decoded] =
            ["", "--set presidio.read_json=decoded"].map(|flags| lab.json(&format!("{line} {flags}")));
        let [written, decoded] = [&written, &decoded].map(|own| &own["probe"]["entries"]["presidio"]);
        assert!(
            missed(written, &["plain"], &["SECRET"]) > 10
                && missed(written, &["plain"], &["NUMBER:card"]) == 0
        );
        assert!(missed(written, &["json"], &["PERSON"]) > 10);
        assert!(missed(written, &["json_escape"], &["NUMBER:card"]) >= 18);
        let in_json = |probe| missed(probe, &["json", "json_escape"], &["PERSON", "NUMBER:card"]);
        assert!(4 * in_json(decoded) < in_json(written), "{decoded}");
    }
}

#[test]
#[ignore = "needs the network and public data"]
fn on_public_data_a_probe_prints_what_the_manual_shows() {
    let ran = Lab::equipped().run(&format!("probe --data {} --entry presidio", public("data/pupa"))).exits(0);
    for page in ["README.md", "docs/probing.md"] {
        let text = std::fs::read_to_string(repository(page)).unwrap();
        let (_, from_the_output) = text.split_once("```text\n").unwrap();
        for line in from_the_output.split_once("```").unwrap().0.lines() {
            assert!(ran.out.contains(line), "{page} shows a line that a probe does not print: {line}");
        }
    }
}

#[test]
#[ignore = "needs the network"]
fn the_scanners_find_secrets_in_machine_text_at_the_right_offsets() {
    let lab = Lab::equipped();
    let scores = lab.json(
        "run --entry credsweeper --entry detect-secrets --data generated-machine --types SECRET --strict",
    );
    assert_no_failures(&scores, 2);
    let token = lab
        .run("data generate --machine --n 400")
        .out
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .find(|word| word.starts_with("ghp_") && word.len() == 40)
        .unwrap()
        .to_owned();
    lab.write("a.log", format!("pushed with {token} today"));
    for entry in ["credsweeper", "detect-secrets"] {
        lab.run(&format!("redact a.log --entry {entry}")).exits(0).says("pushed with <SECRET> today");
        check_entry(&lab, entry);
        assert!(
            row(&scores, "generated-machine", entry)["counts"]["strict_hits"].as_u64() > Some(20),
            "{entry}"
        );
    }
}

#[test]
#[ignore = "needs the network"]
fn the_walk_goes_from_an_unlabelled_export_of_chats_to_a_redacted_one() {
    let lab = Lab::equipped();
    walk_through(&lab, "chats").says("After \\n in a JSON string, it misses");
    let [before, after] = ["chats.jsonl", "chats-redacted.jsonl"].map(|name| lab.read(name));
    let records =
        |file: &str| Vec::from_iter(file.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert_eq!(records(&before).len(), records(&after).len());
    for sign in ["@example.", "ghp_"] {
        assert!(before.matches(sign).count() > 10 * after.matches(sign).count(), "{sign}");
    }
}
