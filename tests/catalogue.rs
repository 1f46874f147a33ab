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
    assert_eq!(listed["datasets"].as_array().unwrap().len(), 18);
    for name in listed["datasets"].as_array().unwrap().iter().map(|set| set["name"].as_str().unwrap()) {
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
fn the_gated_dataset_asks_for_a_token_and_sends_it() {
    let (server, lab) = hub("redact");
    let lab = lab.with("HF_TOKEN", "");
    lab.run("data inspect redact").exits(2).says("set HF_TOKEN");
    lab.with("HF_TOKEN", "hf_x").run("data inspect redact").exits(0);
    assert_eq!(server.asked.lock().unwrap()[0].authorization, "Bearer hf_x");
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
fn tab_has_its_published_dev_split_from_protocol_2_on() {
    let (_server, lab) = hub("tab");
    let split = lab.json("data inspect tab")["split"].take();
    assert_eq!([&split["dev_docs"], &split["test_docs"]], [1, 2]);
    let first = lab.json("data inspect tab --protocol 1");
    assert_eq!((&first["documents"], &first["split"]["own_marks"]), (&2.into(), &false.into()));
}
