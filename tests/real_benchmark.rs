//! The benchmarks on their real files, and the published results.

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::lab::{Lab, assert_near, public, repository, row};
use crate::real_tools::walk_through;
use crate::server::Server;

/// The newest published bundle of `core-2`.
fn published() -> PathBuf {
    let dated =
        std::fs::read_dir(repository("results")).unwrap().map(|item| item.unwrap().path().join("core-2"));
    dated.filter(|bundle| bundle.exists()).max().unwrap()
}

/// The part of MEDDOCAN's repository that the catalogue reads.
fn meddocan_archive() -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for item in std::fs::read_dir(public("data/meddocan/test")).unwrap().flatten() {
        let name = format!("repository/corpus/test/brat/{}", item.file_name().display());
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&std::fs::read(item.path()).unwrap()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Stands in for GitHub, with the datasets' real files.
fn github() -> Server {
    Server::start(|asked| {
        let file = asked.path.rsplit('/').next().unwrap();
        let folders = ["tab-144", "dab", "asq-phi", "pupa", "presidio-synth"];
        let found =
            folders.iter().find_map(|folder| std::fs::read(public(&format!("data/{folder}/{file}"))).ok());
        (200, found.unwrap_or_else(meddocan_archive))
    })
}

#[test]
fn the_published_benchmark_is_small_has_a_short_write_up_and_ranks_no_fitted_entry() {
    let write_up = std::fs::read_to_string(published().join("COMPARISON.md")).unwrap();
    assert!(write_up.split_whitespace().count() < 1500);
    // Its own version, and not that of the spaCy model in it.
    assert!(write_up.contains("| presidio 2.2.366 |"));
    let files = walkdir::WalkDir::new(published()).into_iter();
    assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() < 25_000_000);
    for track in ["default", "tuned"] {
        let packed = File::open(published().join(track).join("scores.json.zst")).unwrap();
        let scores: Value = serde_json::from_slice(&zstd::decode_all(packed).unwrap()).unwrap();
        assert_eq!(scores["policy"]["name"], "identifiers");
        assert_eq!(scores["datasets"].as_object().unwrap().len(), 8);
        for (name, data) in scores["datasets"].as_object().unwrap() {
            let ranked =
                data["entries"].as_object().unwrap().iter().filter(|(_, row)| !row["rank"].is_null());
            let ranked = Vec::from_iter(ranked.map(|(entry, _)| entry));
            assert!(ranked.len() >= 3 && !ranked.iter().any(|entry| entry.starts_with("for-")), "{name}");
        }
    }
}

/// From the default track of the bundle `results/2027-01-02/core-1` at commit 339f95b: each entry's `languages`, and
/// under `datasets` the `ids`, and each entry's `predictions` and `counts`.
fn core_1() -> Value {
    let file = File::open(repository("tests/fixtures/core-1.json.gz")).unwrap();
    serde_json::from_reader(BufReader::new(flate2::read::GzDecoder::new(file))).unwrap()
}

/// A server that gives the published predictions again, and the flags of an entry for each of their tools.
fn replay(lab: &Lab, published: &Value) -> (Server, String) {
    let mut answers = std::collections::HashMap::new();
    for (dataset, data) in published["datasets"].as_object().unwrap() {
        let command = if dataset == "generated" {
            "data generate --lang ar,de,en,es,nl,zh".into()
        } else {
            format!("data convert {dataset}")
        };
        let records = lab.run(&command).exits(0).out;
        for record in records.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let Some(at) = data["ids"].as_array().unwrap().iter().position(|id| *id == record["id"]) else {
                continue;
            };
            for (entry, own) in data["predictions"].as_object().unwrap() {
                answers
                    .insert(json!({"entry": entry, "text": record["text"]}).to_string(), own[at].to_string());
            }
        }
    }
    let server = Server::start(move |asked| {
        let asked: Value = serde_json::from_str(&asked.body).unwrap();
        let key = json!({"entry": asked["entry"], "text": asked["text"]}).to_string();
        (200, answers.get(&key).map_or("[]", String::as_str).into())
    });
    let mut flags = String::new();
    for (entry, languages) in published["languages"].as_object().unwrap() {
        let name = entry.replace('+', "-and-");
        let manifest = format!(
            "name = {name:?}\nlanguages = {languages}\n[run]\nhttp = {{ entry = {entry:?}, text = \"{{text}}\" }}\n\
             [endpoint]\nurl = {:?}\nversion = \"1\"",
            server.address
        );
        lab.write(&format!("{name}/entry.toml"), manifest);
        flags += &format!(" --entry ./{name}");
    }
    (server, flags)
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA"]
fn the_predictions_of_core_1_give_the_known_misses_of_identifiers_and_under_all_their_published_counts_on_public_data()
 {
    let server = github();
    let lab = Lab::new().with("LEAKMETER_GITHUB", &server.address);
    let published = core_1();
    let (_replaying, entries) = replay(&lab, &published);
    let run = |flags: &str| lab.json(&format!("run --benchmark core-1 --resamples 0 {flags} {entries}"));
    let replayed = |scores: &Value, dataset: &str, entry: &str| {
        row(scores, dataset, &entry.replace('+', "-and-")).clone()
    };

    let under_all = run("");
    assert_eq!(under_all["policy"]["name"], "all");
    for (dataset, data) in published["datasets"].as_object().unwrap() {
        for (entry, counts) in data["counts"].as_object().unwrap() {
            let again = replayed(&under_all, dataset, entry);
            for (count, wanted) in counts.as_object().unwrap() {
                assert_eq!(&again["counts"][count], wanted, "{dataset} {entry} {count}");
            }
        }
    }

    let scores = run("--policy identifiers");
    let expected: Value =
        serde_json::from_slice(&std::fs::read(public("cases/policies/expected.json")).unwrap()).unwrap();
    for (dataset, wanted) in expected.as_object().unwrap() {
        for (entry, rate) in wanted["miss_rate"].as_object().unwrap() {
            let again = replayed(&scores, dataset, entry);
            // The reference holds to 2%. It leaves out the date and the organisation that TAB marks DIRECT.
            let [values, rate] = [&wanted["values"], rate].map(|figure| figure.as_f64().unwrap());
            assert_near(&again["counts"]["values"], values, 0.02 * values);
            assert_near(&again["metrics"]["miss_rate"]["value"], rate, 0.02 * rate);
            assert_eq!(
                again["counts"]["missed"],
                replayed(&under_all, dataset, entry)["counts"]["identifiers_missed"]
            );
        }
    }
    assert_eq!(scores["datasets"]["meddocan"]["verdict"]["advised"], Value::Null);
    assert_eq!(scores["datasets"]["asq-phi"]["verdict"]["unbeaten_controls"], json!(["mask_shapes"]));
    assert!(scores["verdict"]["not_tested"].as_array().unwrap().contains(&json!("SECRET")));
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA"]
fn a_tool_that_hides_all_of_asq_phi_but_its_social_security_numbers_misses_clinical_on_public_data() {
    let lab = Lab::new();
    let gold = public("data/asq-phi/synthetic_clinical_queries.txt");
    let records = lab.run(&format!("data convert {gold}")).exits(0).out;
    let without = |left: &str| {
        let records = records.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        Vec::from_iter(records.map(|mut record| {
            record["spans"].as_array_mut().unwrap().retain(|span| span["label"] != left);
            record
        }))
    };
    lab.records("nearly.jsonl", without("SOCIAL_SECURITY_NUMBER")).records("perfect.jsonl", without(""));
    let scores = lab.json(&format!(
        "score --gold {gold} --pred nearly.jsonl perfect.jsonl --policy clinical --resamples 1000"
    ));
    let [nearly, perfect] =
        ["nearly", "perfect"].map(|entry| row(&scores, "synthetic_clinical_queries", entry));
    assert!(nearly["metrics"]["miss_rate"]["high"].as_f64().unwrap() < 0.05);
    assert_eq!([&nearly["meets"], &perfect["meets"]], ["no", "yes"]);
    assert_eq!(
        nearly["blind_spots"],
        json!([{"label": "SOCIAL_SECURITY_NUMBER", "type": "NUMBER", "missed": 33, "values": 33}])
    );
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA"]
fn the_walk_joins_a_new_entry_to_the_published_benchmark_on_public_data() {
    let server = github();
    let lab = Lab::new().with("LEAKMETER_GITHUB", &server.address).with("THEIRS", published().display());
    walk_through(&lab, "benchmark").says("my-patterns").says("privacy-filter").says("self-reported");
}
