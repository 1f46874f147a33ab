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

/// The sentences of each first screen. That over all datasets, under the study's own policy, comes first.
fn answers(lab: &Lab, flags: &str) -> Vec<String> {
    drop(std::fs::remove_dir_all(lab.path("run")));
    lab.run(&format!("run --resamples 500 {flags} --out run")).exits(0);
    lab.run("report run --out report.html").exits(0);
    let page = lab.read("report.html");
    let answers =
        page.split("<div class=\"answer\">").skip(1).map(|rest| rest.split("</div>").next().unwrap());
    answers.map(|answer| answer.replace("<p>", "").replace("</p>", "\n").trim().to_owned()).collect()
}

#[track_caller]
fn assert_says(answer: &str, parts: &[&str]) {
    assert_eq!(parts.iter().find(|part| !answer.contains(*part)), None, "{answer}");
}

#[test]
fn the_first_sentence_says_whether_anything_meets_the_policy_and_the_rest_what_to_know_and_do() {
    let [all, identifiers, clinical] =
        answers(&lab(), "--data notes.jsonl --entry ./no-mail --entry ./names").try_into().unwrap();
    assert!(all.starts_with("No entry is shown to meet the policy “all” on notes."), "{all}");
    assert_says(
        &all,
        &[
            "The nearest is no-mail, which leaves 20.0% of the values to hide",
            "the limit is 5%) and 50.0% of the identifiers",
            "has a miss in ",
            "has a blind spot: it misses ",
            " e-mail addresses",
            "A million such documents cost no-mail about ",
            "control",
            "Next: to try settings and unions too",
        ],
    );
    assert_says(&identifiers, &["the policy “identifiers”", "leaves 50.0% of the identifiers", "secrets"]);
    // A year alone is no value.
    assert_says(&clinical, &["the policy “clinical”", "leaves 50.0% of the values to hide", "ages over 89"]);
}

#[test]
fn only_an_entry_that_is_shown_to_meet_the_policy_is_advised() {
    let lab = lab();
    let first = |flags: &str| answers(&lab, &format!("{flags} --entry ./names --entry ./greedy")).remove(0);
    assert_says(&first("--data notes.jsonl"), &["No entry is shown", "The nearest is names"]);
    let whole = "--entry whole=./no-mail+./mail";
    assert_says(
        &first(&format!("--data notes.jsonl {whole}")),
        &["No entry is shown", "leaves 0.0%", "undecided: about ", "Next: score more documents"],
    );
    dated_notes(&lab, "many.jsonl", 400);
    let advised = first(&format!("--data many.jsonl {whole}"));
    assert!(advised.starts_with("whole meets the policy “all” on many, and is advised."), "{advised}");
    let greedy = answers(&lab, "--data notes.jsonl --entry ./greedy").remove(0);
    assert_says(&greedy, &["None has a rank", "greedy is over the over-masking budget"]);
}

#[test]
fn dates_do_not_buy_the_lead() {
    let lab = lab();
    let answer = answers(&lab, "--data notes.jsonl --entry ./no-names --entry ids=./names+./mail").remove(0);
    assert_says(&answer, &["The nearest is ids", "no-names misses 20.0%", "but identifiers come first"]);
}

#[test]
fn a_view_without_values_says_which_tools_lack_which_types() {
    let lab = lab();
    answers(&lab, "--data notes.jsonl --entry ./names --entry ./mail");
    let page = lab.read("report.html");
    let of_the_view =
        page.split("<section").filter(|section| section.lines().next().unwrap().contains("\"shared\""));
    let of_the_view = String::from_iter(of_the_view);
    assert_says(
        &of_the_view,
        &[
            "nothing to score on notes in this view",
            "names has no label for DATE and EMAIL",
            "mail has no label for PERSON",
        ],
    );
    assert!(!of_the_view.contains("n/a"));
}

#[test]
fn several_datasets_get_an_answer_for_each_kind_of_text_and_a_write_up_with_one_table() {
    let lab = lab();
    let mail = |at: usize| {
        let address = format!("u{at}@example.org");
        json!({"text": format!("Write to {address}"), "spans": [{"value": address, "label": "EMAIL"}]})
    };
    lab.records("mails.jsonl", (200..400).map(mail));
    lab.write(
        "study.toml",
        "protocol = 3\n[[data]]\npath = \"notes.jsonl\"\ndescription = \"notes with years\"\n\
         [[data]]\npath = \"mails.jsonl\"\ndescription = \"short requests\"",
    );
    let answer = answers(&lab, "study.toml --entry ./no-mail --entry ./mail").remove(0);
    assert_says(
        &answer,
        &[
            "No one entry is advised for both kinds of text",
            "On short requests (mails), mail meets it, and is advised.",
            "On notes with years (notes), the nearest is no-mail",
        ],
    );

    lab.run("publish run --out bundle").exits(0);
    let write_up = lab.read("bundle/COMPARISON.md");
    assert_eq!(write_up.lines().filter(|line| line.starts_with("| ---")).count(), 1);
    assert_says(&write_up, &Vec::from_iter(answer.lines().take(1).map(str::trim)));
    assert_says(
        &write_up,
        &[
            "On short requests (mails), mail misses 0.0% (0.0–2.1), in 0 of 159 records, and over-masks 0.0%. It meets the policy.",
            "On notes with years (notes), no-mail misses 20.0% (18.5–26.0), in 84 of 84 records, and over-masks 0.0%. A control",
        ],
    );
    assert_says(&write_up, &["## What each entry misses", "## What would change the verdict", "## Limits"]);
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
            "No tool is best on both counts",
            "greedy (leakage 0.0%",
            "gives away least",
            "likeness to the original stands in",
        ],
    );
    let words = Vec::from_iter(answer.split([' ', ',', '.']));
    assert_eq!(Vec::from_iter(entries.iter().filter(|name| !words.contains(name))), [&""; 0], "{answer}");
}
