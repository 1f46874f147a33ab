//! What the first screen of a report, and a bundle's write-up, say.

use serde_json::json;

use crate::lab::{Lab, note};

const EMAIL: &str = r"EMAIL = '\S+@\S+'";
const NAME: &str = "PERSON = 'Ida'";

/// Each note has a name, an address and three dates.
fn dated_notes(lab: &Lab, file: &str, count: usize) {
    let dated = |at: usize| {
        let mut record = note(at, " Seen 2001, 2002 and 2003.");
        let text = record["text"].as_str().unwrap().to_owned();
        for year in ["2001", "2002", "2003"] {
            let start = text.rfind(year).unwrap();
            record["spans"]
                .as_array_mut()
                .unwrap()
                .push(json!({"start": start, "end": start + 4, "label": "DATE"}));
        }
        record
    };
    lab.records(file, (0..count).map(dated));
}

fn lab() -> Lab {
    let lab = Lab::new();
    dated_notes(&lab, "notes.jsonl", 100);
    let dates = r"DATE = '\b200\d\b'";
    lab.patterns("names", NAME, "").patterns("mail", EMAIL, "");
    lab.patterns("no-mail", &format!("{NAME}, {dates}"), "").patterns(
        "no-names",
        &format!("{EMAIL}, {dates}"),
        "",
    );
    lab.patterns("nearly", &format!("{NAME}, {dates}, EMAIL = 'u000[0-5]@\\S+'"), "").patterns(
        "greedy",
        "PERSON = '.+'",
        "",
    );
    lab
}

/// The sentences of the full, the shared and the supported view.
fn answers(lab: &Lab, flags: &str) -> Vec<String> {
    lab.run(&format!("run --resamples 500 {flags} --out run")).exits(0);
    lab.run("report run --out report.html").exits(0);
    let page = lab.read("report.html");
    let answers =
        page.split("<div class=\"answer\">").skip(1).map(|rest| rest.split("</div>").next().unwrap());
    answers.map(|answer| answer.replace("<p>", "").replace("</p>", "").trim().to_owned()).collect()
}

#[track_caller]
fn assert_says(answer: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| answer.contains(part)), "{answer}");
}

#[test]
fn three_sentences_say_which_tool_what_it_misses_and_how_sure_that_is() {
    let [full, shared, supported] =
        answers(&lab(), "--data notes.jsonl --entry ./no-mail --entry ./names").try_into().unwrap();
    assert_eq!(full.matches(". ").count(), 2, "{full}");
    assert_says(
        &full,
        &[
            "Choose no-mail:",
            "leaves 20.0%",
            "among them all ",
            " e-mail addresses",
            "lead is real: 60.0 points over names",
        ],
    );
    assert_says(
        &shared,
        &["On the types that every tool looks for: Choose names or no-mail", "names misses none"],
    );
    assert_says(&supported, &["No tool can be chosen in this view"]);
}

#[test]
fn a_small_lead_a_lead_without_names_and_a_weak_field_are_not_sold_as_a_win() {
    let lab = lab();
    let full = |entries: &str| answers(&lab, &format!("--data notes.jsonl {entries}")).remove(0);
    assert_says(
        &full("--entry ./no-mail --entry ./nearly"),
        &["Choose nearly", "may be chance", "cannot tell it from no-mail"],
    );
    assert_says(
        &full("--entry ./no-mail --entry ./nearly --entry twin=./nearly"),
        &["Choose nearly or twin", "They tie exactly", "cannot tell them from no-mail"],
    );
    assert_says(
        &full("--entry ./no-names --entry ./names"),
        &["Choose names if names matter most", "100.0% of the names"],
    );
    assert_says(&full("--entry ./names --entry ./greedy"), &["names does best", "less than half"]);
    assert_says(&full("--entry ./greedy --entry all=./greedy"), &["No tool can be chosen", "over 10%"]);
}

#[test]
fn a_view_without_values_says_which_tools_lack_which_types() {
    let lab = lab();
    let shared = answers(&lab, "--data notes.jsonl --entry ./names --entry ./mail").remove(1);
    assert_says(
        &shared,
        &[
            "nothing to score in this view",
            "names has no label for DATE and EMAIL",
            "mail has no label for PERSON",
        ],
    );
    let page = lab.read("report.html");
    let mut of_the_view =
        page.split("<section").filter(|section| section.lines().next().unwrap().contains("\"shared\""));
    assert!(of_the_view.all(|section| !section.contains("n/a")));
}

#[test]
fn a_lead_on_several_datasets_is_not_sold_by_its_ties() {
    let lab = lab();
    dated_notes(&lab, "more.jsonl", 60);
    let entries = "--entry ./no-mail --entry ./nearly --entry twin=./nearly";
    let full = answers(&lab, &format!("--data notes.jsonl --data more.jsonl {entries}")).remove(0);
    assert_says(&full, &["nearly still leaves", "may be chance on", "is a tie on"]);
}

#[test]
fn several_datasets_get_one_answer_and_a_write_up_with_one_table() {
    let lab = lab();
    dated_notes(&lab, "more.jsonl", 60);
    let mail = |at: usize| {
        let address = format!("u{at}@example.org");
        json!({"text": format!("Write to {address}"), "spans": [{"value": address, "label": "EMAIL"}]})
    };
    lab.records("mails.jsonl", (200..260).map(mail));
    let data = "--data notes.jsonl --data more.jsonl --data mails.jsonl";
    let full = answers(&lab, &format!("{data} --entry ./no-mail --entry ./mail")).remove(0);
    assert_says(
        &full,
        &["Start with no-mail", "2 of the 3 datasets; mail leads on mails", "to 100.0% (mails)"],
    );

    lab.run("publish run --out bundle").exits(0);
    let write_up = lab.read("bundle/COMPARISON.md");
    assert_eq!(write_up.lines().filter(|line| line.starts_with("| ---")).count(), 1);
    assert_says(
        &write_up,
        &[&full, "## Versions and settings", "## What would change the verdict", "## Limits"],
    );
}

#[test]
fn the_rewriters_answer_gives_the_trade_off_and_names_every_tool() {
    let lab = lab();
    let entries = ["names", "mail", "no-mail", "no-names", "nearly", "greedy"];
    let flags = entries.map(|name| format!("--entry ./{name}")).join(" ");
    let answer =
        answers(&lab, &format!("--task rewrite --encoder none --data notes.jsonl {flags}")).remove(0);
    assert_says(
        &answer,
        &[
            "hiding more keeps less",
            "greedy (leakage 0.0%",
            "gives away least",
            "likeness to the original stands in",
        ],
    );
    let words = Vec::from_iter(answer.split([' ', ',', '.']));
    assert_eq!(Vec::from_iter(entries.iter().filter(|name| !words.contains(name))), [&""; 0], "{answer}");
}
