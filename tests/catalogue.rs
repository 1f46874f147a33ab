//! The download code against a loopback hub that serves invented rows in each dataset's layout.

use serde_json::Value;

use crate::lab::{Lab, repository};
use crate::readers::converted;
use crate::server::Server;

fn hub(dataset: &str) -> (Server, Lab) {
    let folder = repository(&format!("tests/layouts/{dataset}"));
    let server = Server::start(move |asked| {
        let pinned = regex::Regex::new("/[0-9a-f]{40}(/(.*)|.zip)$").unwrap().captures(&asked.path).unwrap();
        let file = pinned.get(2).map_or("archive.zip".into(), |path| path.as_str().replace("%20", " "));
        std::fs::read(format!("{folder}/{file}")).map_or((404, Vec::new()), |bytes| (200, bytes))
    });
    let lab = Lab::new().with("HF_ENDPOINT", &server.address).with("LEAKMETER_GITHUB", &server.address);
    (server, lab)
}

#[test]
fn every_catalogue_dataset_is_downloaded_once_and_read_in_its_layout() {
    let expected: Value = serde_json::from_str(include_str!("layouts/expected.json")).unwrap();
    let listed = Lab::new().json("data list");
    assert_eq!(listed["datasets"].as_array().unwrap().len(), 22);
    // Invented rows cannot pass for a file whose hash is pinned. `real_data` downloads those.
    let sets =
        listed["datasets"].as_array().unwrap().iter().filter(|set| set["files"][0]["sha256"].is_null());
    assert_eq!(sets.clone().count(), 18);
    for name in sets.map(|set| set["name"].as_str().unwrap()) {
        let (server, lab) = hub(name);
        let wanted = &expected[name];
        let lab = lab.with("HF_TOKEN", "token");
        let found = lab.json(&format!("data inspect {name}"));
        let requests = server.requests();
        assert_eq!(
            (&found["documents"], &found["spans"]),
            (&wanted["documents"], &wanted["spans"]),
            "{name}"
        );
        let bases = |langs: Vec<&str>| {
            std::collections::BTreeSet::from_iter(
                langs.into_iter().map(|lang| lang.split('-').next().unwrap().to_owned()),
            )
        };
        let languages = found["languages"].as_object().unwrap().keys().map(String::as_str).collect();
        assert_eq!(
            bases(languages),
            bases(wanted["languages"].as_array().unwrap().iter().filter_map(Value::as_str).collect()),
            "{name}"
        );
        let values = Value::from_iter(converted(&lab, name).remove(0).1.into_iter().map(|span| span.0));
        assert_eq!((&values, server.requests()), (&wanted["values"], requests), "{name}");
    }
}

#[test]
fn a_download_and_a_copy_at_any_depth_have_the_same_ids_and_so_the_same_sample() {
    let (_server, lab) = hub("meddocan");
    let archive = std::fs::File::open(repository("tests/layouts/meddocan/archive.zip")).unwrap();
    let mut archive = zip::ZipArchive::new(archive).unwrap();
    for at in 0..archive.len() {
        let mut file = archive.by_index(at).unwrap();
        let path = file.enclosed_name().unwrap();
        if file.is_file() && path.parent().unwrap().ends_with("test/brat") {
            let text = std::io::read_to_string(&mut file).unwrap();
            lab.write(&format!("copy/test/{}", path.file_name().unwrap().display()), text);
        }
    }
    lab.patterns("names", "PERSON = 'Ruiz'", "");
    let ids = |data: &str| {
        lab.run(&format!("run --data {data} --part all --entry ./names --out run")).exits(0);
        lab.run("export run --out tables").exits(0);
        let documents = lab.read("tables/documents.csv");
        Vec::from_iter(documents.lines().skip(1).map(|line| line.split(',').nth(2).unwrap().to_owned()))
    };
    let downloaded = ids("meddocan");
    assert_eq!(downloaded.len(), 2);
    assert_eq!(ids("meddocan=copy"), downloaded);
    assert_eq!(ids("meddocan=copy/test"), downloaded);
}

#[test]
fn the_gated_dataset_asks_for_a_token_and_sends_it() {
    let (server, lab) = hub("redact");
    let lab = lab.with("HF_TOKEN", "").with("HF_TOKEN_PATH", "token");
    lab.run("data inspect redact").exits(2).says("set HF_TOKEN");
    lab.write("token", "hf_stored\n").run("data inspect redact").exits(0);
    std::fs::remove_dir_all(&lab.home).unwrap();
    lab.with("HF_TOKEN", "hf_x").run("data inspect redact").exits(0);
    let asked = server.asked.lock().unwrap();
    assert_eq!(
        [&asked[0].authorization, &asked.last().unwrap().authorization],
        ["Bearer hf_stored", "Bearer hf_x"]
    );
}

#[test]
fn being_offline_is_said_with_the_way_round_it() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    Lab::new()
        .with("HF_ENDPOINT", format!("http://{closed}"))
        .run("data inspect gretel")
        .exits(2)
        .says("may be offline")
        .says("--data gretel=PATH");
}

#[test]
fn one_manifest_adds_a_dataset_and_a_missing_column_is_named() {
    let lab = Lab::new();
    lab.write("set/rows.csv", "story,marks\nAsk Ida,\"[[4, 7, \"\"WHO\"\"]]\"\n");
    lab.write(
        "set/mine.toml",
        "name = \"mine\"\n[[files]]\npath = \"rows.csv\"\n[read]\ntext = \"story\"\nspans = \
         \"marks\"\n[labels]\nWHO = \"PERSON\"\n",
    );
    assert_eq!(lab.json("data inspect set/mine.toml")["labels"]["WHO"]["type"], "PERSON");
    lab.edit("set/rows.csv", "marks", "other");
    lab.run("data inspect set/mine.toml").exits(2).says("there is no field `marks`");
}

#[test]
fn tab_has_its_published_dev_split() {
    let (_server, lab) = hub("tab");
    let split = lab.json("data inspect tab")["split"].take();
    assert_eq!([&split["dev_docs"], &split["test_docs"]], [1, 2]);
}

#[test]
fn a_busy_hub_is_asked_again_and_a_file_with_another_hash_is_refused() {
    let mut statuses = [429, 503].into_iter();
    let server = Server::start(move |_| (statuses.next().unwrap_or(200), b"user_query\nHello\n".to_vec()));
    let lab = Lab::new().with("LEAKMETER_GITHUB", &server.address);
    lab.run("data inspect pupa").exits(2).says("status 429").says("not the one in the manifest");
    assert_eq!(server.requests(), 3);
}

#[test]
fn a_span_past_its_text_is_dropped_from_a_catalogue_dataset_and_refused_in_ones_own() {
    let lab = Lab::new();
    lab.write("a.jsonl", r#"{"generated_text": "Ask Ida", "pii_spans": [[4, 7, "name"], [5, 70, "name"]]}"#);
    lab.run("data inspect a.jsonl").exits(2).says("runs past the end");
    lab.run("data inspect gretel=a.jsonl")
        .exits(0)
        .says("1 spans run past the end of their text, and were dropped");
    assert_eq!(converted(&lab, "gretel=a.jsonl")[0].1.len(), 1);
}

#[test]
fn a_folder_that_is_called_as_a_newer_dataset_is_still_that_folder() {
    let lab = Lab::new();
    assert_eq!(lab.write("pupa/a.txt", "Hello").json("data inspect pupa")["documents"], 1);
}

#[test]
fn the_size_of_a_large_download_is_said_before_it() {
    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let lab = Lab::new().with("HF_ENDPOINT", format!("http://{}", hub.local_addr().unwrap()));
    let mut host = lab.start("data inspect gretel");
    let (mut connection, _) = hub.accept().unwrap();
    std::io::Read::read(&mut connection, &mut [0; 4096]).unwrap();
    let head = b"HTTP/1.1 200 OK\r\nContent-Length: 2500000000\r\n\r\n";
    std::io::Write::write_all(&mut connection, head).unwrap();
    crate::lab::eventually(|| lab.read("said.txt").contains("It is 2.5 GB."));
    host.kill().and_then(|()| host.wait()).unwrap();
}
