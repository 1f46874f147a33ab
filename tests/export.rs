//! A run as tables.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::lab::{Lab, everything_in, note, row};
use crate::released::{TASKS, first_release};

const FORMULA: &str = "=HYPERLINK(\"x\"),\n😀";

fn table(lab: &Lab, path: &str) -> Vec<Value> {
    lab.read(path).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn ran() -> (Lab, Value) {
    let lab = Lab::new();
    let record = |at: usize| {
        let mut record = note(at, if at == 3 { " RAISE" } else { " Ove" });
        record["lang"] = if at < 4 { "de" } else { "en" }.into();
        record["group"] = format!("secret-{}", at / 2).into();
        record
    };
    let formula =
        json!({"id": "f", "lang": "en", "text": FORMULA, "spans": [{"start": 0, "end": 10, "label": "URL"}]});
    lab.records("notes.jsonl", (0..10).map(record).chain([formula])).entry("tool", "faults = true");
    lab.patterns("half", "PERSON = 'Id'", "");
    let scores = lab.json("run --data notes.jsonl --part all --entry ./tool --entry ./half --out run");
    (lab, scores)
}

#[test]
fn the_three_tables_add_up_to_the_scores_and_hold_no_text() {
    let (lab, scores) = ran();
    lab.run("export --out tables --format jsonl").exits(0);
    let [by_score, documents, spans] =
        ["scores", "documents", "spans"].map(|name| table(&lab, &format!("tables/{name}.jsonl")));
    assert_eq!(documents.len(), 22);
    for entry in ["tool", "half"] {
        let wanted = row(&scores, "notes", entry);
        let own = |rows: &[Value]| Vec::from_iter(rows.iter().filter(|row| row["entry"] == entry).cloned());
        let missed = |rows: Vec<Value>| rows.iter().map(|row| row["missed"].as_u64().unwrap()).sum::<u64>();
        let sliced = |by_type: bool, by_language: bool| {
            let is_in =
                |row: &Value| (row["type"] != "all") == by_type && (row["language"] != "all") == by_language;
            missed(own(&by_score).into_iter().filter(is_in).collect())
        };
        let as_spans = own(&spans).iter().filter(|row| row["outcome"] == "missed").count() as u64;
        for total in [
            sliced(false, false),
            sliced(true, false),
            sliced(false, true),
            sliced(true, true),
            missed(own(&documents)),
            as_spans,
        ] {
            assert_eq!(total, wanted["counts"]["missed"]);
        }
        assert_eq!(own(&by_score)[0]["miss_rate_high"], wanted["metrics"]["miss_rate"]["high"]);
    }

    let fates = |entry: &str| {
        let own = spans.iter().filter(|row| row["entry"] == entry && row["id"] == "d0");
        Value::from_iter(
            own.map(|row| json!([row["start"], row["outcome"], row["partly_masked"], row["score"]])),
        )
    };
    assert_eq!(
        fates("half"),
        json!([[0, "missed", true, null], [13, "missed", false, null], [0, "overlaps_gold", null, null]])
    );
    assert_eq!(fates("tool")[4], json!([45, "false_alarm", null, 0.42]));
    assert_eq!(Vec::from_iter(documents.iter().filter_map(|row| row["failure"].as_str())), ["tool_error"]);
    let all = everything_in(&lab.path("tables"));
    assert!(["Ida", "example.org", "secret"].iter().all(|word| !all.contains(word)));
}

#[test]
fn text_is_private_stays_text_in_a_spreadsheet_and_is_exact_in_other_formats() {
    let (lab, _) = ran();
    lab.run("export run --out tables --text").exits(0).says("do not share");
    assert!(lab.read("tables/documents.csv").contains(",\"'=HYPERLINK(\"\"x\"\"),\n😀\","));
    assert!(lab.read("tables/spans.csv").contains(",'=HYPERLINK\n"));
    assert_eq!(lab.path("tables/spans.csv").metadata().unwrap().permissions().mode() & 0o077, 0);

    lab.run("run --data notes.jsonl --part all --entry ./half").exits(0);
    lab.run("export --out tables --text --format parquet").exits(0);
    let read =
        lab.run("data convert tables/documents.parquet --text-field text --spans-field none").exits(0).out;
    assert!(read.lines().any(|line| serde_json::from_str::<Value>(line).unwrap()["text"] == FORMULA));
}

#[test]
fn only_an_earlier_export_is_replaced_and_a_cleaned_run_still_gives_its_scores() {
    let (lab, _) = ran();
    for format in ["csv", "jsonl", "parquet"] {
        let line = format!("export run --format {format} --out");
        lab.run(&format!("{line} tables --text")).exits(0);
        lab.run(&format!("{line} tables")).exits(0);
        lab.write(&format!("mine/documents.{format}"), "id,text\n1,mine\n");
        lab.run(&format!("{line} mine")).exits(2).says("left as it is");
    }
    assert!(!everything_in(&lab.path("tables")).contains("Ida"));
    assert_eq!(lab.path("mine").read_dir().unwrap().count(), 3);

    lab.run("cache clean").exits(0);
    lab.run("export run --out later").exits(1).says("only the scores are exported");
    assert_eq!(lab.read("later/scores.csv").lines().next(), lab.read("tables/scores.csv").lines().next());
}

#[test]
fn released_runs_of_every_task_and_text_without_gold_are_exported() {
    let lab = first_release();
    for task in TASKS {
        lab.run(&format!("export runs/{task}-scores-and-ids --out {task} --format jsonl")).exits(0);
        let scores: Value =
            serde_json::from_str(&lab.read(&format!("runs/{task}-scores-and-ids/scores.json"))).unwrap();
        let rows = scores["datasets"].as_object().unwrap().values().map(|data| {
            data["documents"].as_u64().unwrap() as usize * data["entries"].as_object().unwrap().len()
        });
        assert_eq!(table(&lab, &format!("{task}/documents.jsonl")).len(), rows.sum::<usize>());
    }

    let lab = Lab::new();
    lab.write("plain.txt", "Ida wrote.").patterns("names", "PERSON = 'Ida'", "");
    lab.run("run --data plain.txt --part all --entry ./names").exits(0);
    lab.run("export --out tables --format jsonl").exits(0);
    assert_eq!(table(&lab, "tables/spans.jsonl")[0]["outcome"], "unlabelled");
}
