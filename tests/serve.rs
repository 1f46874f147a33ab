//! `serve`, and that it, `redact` and a scored run have the same masks.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use serde_json::{Value, json};

use crate::lab::{Lab, eventually, everything_in};

pub struct Served {
    child: Child,
    pub address: String,
    agent: ureq::Agent,
}

impl Served {
    pub fn start(lab: &Lab, flags: &str) -> Self {
        let said = std::fs::File::create(lab.path("said.txt")).unwrap();
        let mut child =
            lab.command(&format!("serve {flags}")).stdout(Stdio::piped()).stderr(said).spawn().unwrap();
        let address = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        Self { child, address: address.unwrap_or_else(|| panic!("{}", lab.read("said.txt"))).unwrap(), agent }
    }

    fn post_with(&self, route: &str, body: &str, header: [&str; 2]) -> (u16, Value) {
        let mut reply = self
            .agent
            .post(format!("{}/{route}", self.address))
            .header(header[0], header[1])
            .send(body)
            .unwrap();
        (reply.status().as_u16(), serde_json::from_str(&reply.body_mut().read_to_string().unwrap()).unwrap())
    }

    fn post(&self, route: &str, body: Value) -> (u16, Value) {
        self.post_with(route, &body.to_string(), ["Content-Type", "application/json"])
    }

    fn health(&self) -> u16 {
        self.agent.get(format!("{}/health", self.address)).call().unwrap().status().as_u16()
    }

    /// The tools' own processes, which lie below their wardens.
    fn tools(&self) -> Vec<i32> {
        let children = |pid: i32| {
            let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
            let lists = String::from_iter(
                threads.filter_map(|own| std::fs::read_to_string(own.path().join("children")).ok()),
            );
            Vec::from_iter(lists.split_whitespace().map(|pid| pid.parse::<i32>().unwrap()))
        };
        (0..3)
            .fold(vec![self.child.id() as i32], |parents, _| parents.into_iter().flat_map(children).collect())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}

fn found(reply: &Value) -> Value {
    reply
        .as_array()
        .unwrap()
        .iter()
        .map(|own| json!([own["entity_type"], own["start"], own["end"]]))
        .collect()
}

fn places(spans: impl IntoIterator<Item = impl std::borrow::Borrow<Value>>) -> BTreeSet<usize> {
    let range =
        |span: &Value| span["start"].as_u64().unwrap() as usize..span["end"].as_u64().unwrap() as usize;
    spans.into_iter().flat_map(|span| range(span.borrow())).collect()
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// On each test document of the recommendation, whose entry is in `choice`.
pub fn assert_deployed_as_scored(lab: &Lab, recommendation: &Value) {
    lab.run(&format!(
        "export {} --out tables --format jsonl --text",
        recommendation["run"].as_str().unwrap()
    ))
    .exits(0);
    let of_choice = |table: &str| {
        Vec::from_iter(
            lines(&lab.read(&format!("tables/{table}.jsonl")))
                .into_iter()
                .filter(|row| row["entry"] == "recommended"),
        )
    };
    let (documents, spans) = (of_choice("documents"), of_choice("spans"));
    lab.records("texts.jsonl", documents.iter().map(|own| json!({"id": own["id"], "text": own["text"]})));
    let redacted =
        lines(&lab.run("redact texts.jsonl --entry ./choice --keep id --replace stars").exits(0).out);
    let served = Served::start(lab, "--entry ./choice");
    assert!(documents.len() >= 20 && redacted.len() == documents.len());
    for (document, redacted) in documents.iter().zip(redacted) {
        let scored =
            places(spans.iter().filter(|span| span["id"] == document["id"] && span["source"] == "predicted"));
        let text = document["text"].as_str().unwrap();
        let starred = text.chars().enumerate().map(|(at, c)| if scored.contains(&at) { '*' } else { c });
        assert_eq!(redacted["text"], String::from_iter(starred));
        let (_, results) = served.post("analyze", json!({"text": text, "language": "en"}));
        assert_eq!(places(results.as_array().unwrap()), scored);
    }
}

#[test]
fn a_choice_with_a_union_routing_patterns_a_language_and_windows_is_deployed_as_it_was_scored() {
    let lab = Lab::new();
    let record = |at: usize| {
        let prose = "Det var en lang og grå dag. ".repeat(45);
        let pieces = [
            (["Ida", "Ove"][at % 2].into(), "PERSON"),
            (format!(" skrev {at} gange. {prose}Til "), ""),
            (format!("u{}@example.org", "ab".repeat(1 + at % 4)), "EMAIL"),
            (" om ".into(), ""),
            (format!("QX-{}", 100_000 + at * 7919), "MRN"),
            (" fra ".into(), ""),
            (["Oslo", "Ny Ålesund", "Å"][at % 3].into(), "LOCATION"),
        ];
        let (mut text, mut spans) = (String::new(), Vec::new());
        for (piece, label) in pieces {
            let start = text.chars().count();
            text += &piece;
            spans.extend(
                (!label.is_empty())
                    .then(|| json!({"start": start, "end": text.chars().count(), "label": label})),
            );
        }
        json!({"id": format!("d{at}"), "text": text, "spans": spans})
    };
    lab.records("notes.jsonl", (0..100).map(record));
    // The one reads only so far, and the other's names are noise.
    lab.entry("tool", "reads = 1100").patterns(
        "places",
        "LOCATION = 'Oslo|Ny Ålesund|Å', PERSON = 'lang og'",
        "",
    );
    let study = "--data notes.jsonl --entry ./tool --entry ./places --lang da --long-documents chunked --resamples 200";
    let found = lab.json(&format!("recommend {study} --out choice"));
    let steps = Vec::from_iter(found["choice"]["steps"].as_array().unwrap().iter().map(|own| &own["step"]));
    assert_eq!(steps, ["give_type", "pattern"]);
    assert!(lab.read("choice/entry.toml").contains("lang = [\"da\"]\nlong_documents = \"chunked\""));
    assert_deployed_as_scored(&lab, &found);
}

#[test]
fn a_choice_that_was_measured_on_json_with_escapes_reads_that_as_it_was_scored() {
    let lab = Lab::new();
    let spans = json!([{"start": 2, "end": 5, "label": "PERSON"}]);
    let record =
        |at: usize| json!({"id": format!("d{at}"), "text": format!(r#"["Ida {at}\nIda"]"#), "spans": spans});
    lab.records("notes.jsonl", (0..40).map(record)).patterns("names", r"PERSON = '\bIda'", "");
    let found = lab.json("recommend --data notes.jsonl --entry ./names --resamples 200 --out choice");
    assert_deployed_as_scored(&lab, &found);
}

#[test]
fn tools_get_the_language_that_was_measured_unless_a_record_names_its_own() {
    let lab = Lab::new();
    let service = crate::server::Server::start(|asked| {
        let end = if asked.body.contains("\"da\"") {
            1
        } else if asked.body.contains("\"sv\"") {
            2
        } else {
            3
        };
        (
            200,
            if asked.body.contains("word") { json!([{"start": 0, "end": end}]) } else { json!([]) }
                .to_string()
                .into(),
        )
    });
    let run = "[run]\nhttp = { text = \"{text}\", lang = \"{lang}\" }";
    lab.write(
        "tool/entry.toml",
        format!("name = \"tool\"\n{run}\n[endpoint]\nurl = \"{}\"", service.address),
    );
    lab.write(
        "choice/entry.toml",
        "name = \"choice\"\n[run]\ncombine = [\"../tool\"]\n[switches]\nlang = [\"da\"]",
    );
    lab.records("a.jsonl", [json!({"text": "word"}), json!({"text": "word", "language": "Swedish"})]);
    let texts = |flags: &str| {
        let out = lab.run(&format!("redact a.jsonl --entry ./choice --replace stars {flags}")).exits(0).out;
        Vec::from_iter(lines(&out).iter().map(|own| own["text"].clone()))
    };
    assert_eq!([texts(""), texts("--lang en")], [["*ord", "**rd"], ["***d", "**rd"]]);
    let served = Served::start(&lab, "--entry ./choice");
    assert_eq!(served.post("analyze", json!({"text": "word", "language": "en"})).1[0]["end"], 1);
}

#[test]
fn it_speaks_as_presidio_does_and_no_request_takes_a_mask_away() {
    let lab = Lab::new();
    lab.entry("tool", "").patterns("digits", r"NUMBER = '\d[\d -]+\d'", "");
    let served = Served::start(&lab, "--entry ./tool+./digits");
    let text = "😀 Ida: 4111 1111 1111 1111, a@b.org, 123 in Rome";
    let asked = json!({"text": text, "language": "en", "entities": ["CREDIT_CARD"], "score_threshold": 0.99, "allow_list": ["Ida"]});
    let (status, results) = served.post("analyze", asked);
    let wanted = json!([["PERSON", 2, 5], ["CREDIT_CARD", 7, 26], ["EMAIL_ADDRESS", 28, 35], ["ID", 37, 40]]);
    assert_eq!((status, found(&results), &results[0]["score"]), (200, wanted, &json!(1.0)));

    let recognizers =
        json!([{"supported_entity": "CITY", "deny_list": ["rome"], "patterns": [{"regex": "^x"}]}]);
    let (_, lists) =
        served.post("analyze", json!({"text": ["x Rome", "Romeo"], "ad_hoc_recognizers": recognizers}));
    assert_eq!([found(&lists[0]), found(&lists[1])], [json!([["CITY", 0, 1], ["CITY", 2, 6]]), json!([])]);

    let (_, plain) = served.post("anonymize", json!({"text": text, "analyzer_results": results}));
    assert_eq!(plain["text"], "😀 <PERSON>: <CREDIT_CARD>, <EMAIL_ADDRESS>, <ID> in Rome");
    assert_eq!(
        plain["items"][2],
        json!({"entity_type": "CREDIT_CARD", "start": 12, "end": 25, "text": "<CREDIT_CARD>", "operator": "replace"})
    );
    assert_eq!(served.post("anonymize", json!({"text": text})).1, plain);
    let anonymizers = json!({
        "DEFAULT": {"type": "replace", "new_value": "X"}, "ID": {"type": "redact"}, "PERSON": {"type": "keep"},
        "CREDIT_CARD": {"type": "mask", "masking_char": "#", "chars_to_mask": 14, "from_end": true},
    });
    assert_eq!(
        served.post("anonymize", json!({"text": text, "anonymizers": anonymizers})).1["text"],
        "😀 Ida: 4111 ##############, X,  in Rome"
    );
    let hashed = || {
        served.post("anonymize", json!({"text": "Ida", "anonymizers": {"DEFAULT": {"type": "hash"}}})).1["text"].clone()
    };
    assert!(hashed().as_str().unwrap().len() == 64 && hashed() != hashed());
}

#[test]
fn a_failure_or_a_bad_request_is_an_error_that_quotes_no_text() {
    let lab = Lab::new();
    lab.entry("tool", "faults = true");
    let served = Served::start(&lab, "--entry ./tool");
    let cases = [
        ("analyze", json!({"text": "secret RAISE"}), 500),
        ("analyze", json!({"text": ["fine", "secret CRASH"]}), 500),
        ("anonymize", json!({"text": "secret OUTSIDE"}), 500),
        ("analyze", json!({"body": "secret"}), 400),
        ("analyze", json!("secret"), 400),
        ("analyze", json!({"text": "secret".repeat(800_000)}), 413),
        (
            "analyze",
            json!({"text": "a", "ad_hoc_recognizers": [{"supported_entity": "A", "patterns": [{"regex": "(?<=secret)"}]}]}),
            422,
        ),
        (
            "anonymize",
            json!({"text": "secret", "analyzer_results": [{"entity_type": "A", "start": 0, "end": 7}]}),
            422,
        ),
        (
            "anonymize",
            json!({"text": "Ida", "anonymizers": {"DEFAULT": {"type": "encrypt", "key": "secret"}}}),
            422,
        ),
        ("other", json!({}), 404),
    ];
    for (route, body, wanted) in cases {
        let (status, reply) = served.post(route, body);
        assert!(status == wanted && !reply["error"].as_str().unwrap().contains("secret"), "{status} {reply}");
    }
    assert_eq!(
        (served.health(), found(&served.post("analyze", json!({"text": "Ida"})).1)),
        (200, json!([["PERSON", 0, 3]]))
    );
    assert!(!(lab.read("said.txt") + &everything_in(&lab.home)).contains("secret "));
}

#[test]
fn any_address_but_loopback_needs_a_token_and_a_token_is_then_asked_for() {
    let lab = Lab::new();
    lab.entry("tool", "").run("serve --entry ./tool --host 192.0.2.1").exits(2).says("LEAKMETER_TOKEN");
    let status = |served: &Served, header| served.post_with("analyze", r#"{"text": "Ida"}"#, header).0;
    assert_eq!(status(&Served::start(&lab, "--entry ./tool"), ["Origin", "http://page.invalid"]), 403);

    let served = Served::start(&lab.with("LEAKMETER_TOKEN", "made-up"), "--entry ./tool");
    assert!(served.address.starts_with("http://127.0.0.1:") && served.health() == 200);
    let statuses = ["", "Bearer other", "Bearer made-up", "Basic YTptYWRlLXVw"]
        .map(|own| status(&served, ["Authorization", own]));
    assert_eq!(statuses, [401, 401, 200, 200]);
}

#[test]
fn requests_beyond_the_limit_are_turned_away_at_once() {
    let lab = Lab::new();
    lab.entry("tool", "faults = true");
    let served = Served::start(&lab, "--entry ./tool");
    let body = r#"{"text": "HANG"}"#;
    let hang = |_| {
        let mut connection =
            std::net::TcpStream::connect(served.address.trim_start_matches("http://")).unwrap();
        let request = format!("POST /analyze HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        std::io::Write::write_all(&mut connection, request.as_bytes()).unwrap();
        connection
    };
    let _waiting = Vec::from_iter((0..300).map(hang));
    eventually(|| served.post("anonymize", json!({"text": "a", "analyzer_results": []})).0 == 503);
    assert_eq!(served.health(), 200);
}

#[test]
fn with_tools_killed_at_random_under_fifty_clients_each_request_gets_a_right_answer_or_an_error() {
    let lab = Lab::new();
    lab.entry("tool", "delay_ms = 1").patterns("digits", r"NUMBER = '\d+'", "");
    let (served, is_over) = (&Served::start(&lab, "--entry ./tool+./digits"), &AtomicBool::new(false));
    let client = |client: usize| {
        let mut right = 0;
        for turn in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
            let (lead, digits) = (client + 1, 1 + turn % 5);
            let (status, reply) = served
                .post("analyze", json!({"text": format!("{}Ida {}", " ".repeat(lead), "7".repeat(digits))}));
            match status {
                200 => assert_eq!(
                    found(&reply),
                    json!([["PERSON", lead, lead + 3], ["ID", lead + 4, lead + 4 + digits]])
                ),
                _ => assert!(status >= 500 && reply["error"].is_string(), "{status} {reply}"),
            }
            right += usize::from(status == 200);
        }
        right
    };
    let right = std::thread::scope(|scope| {
        let clients = Vec::from_iter((0..50).map(|at| scope.spawn(move || client(at))));
        let (random, mut kills) = (&mut Random::seed_from_u64(1), 0);
        for _ in 0..400 {
            std::thread::sleep(std::time::Duration::from_millis(random.random_range(20..300)));
            let tools = served.tools();
            let tool = tools.get(random.random_range(0..tools.len().max(1))).filter(|_| kills < 20);
            kills += tool.map_or(0, |&pid| {
                usize::from(
                    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), nix::sys::signal::SIGKILL)
                        .is_ok(),
                )
            });
            if kills == 20 {
                break;
            }
        }
        is_over.store(true, Ordering::Relaxed);
        assert_eq!(kills, 20);
        Vec::from_iter(clients.into_iter().map(|client| client.join().unwrap()))
    });
    assert!(right.iter().all(|&own| own > 0), "{right:?}");
    eventually(|| served.post("analyze", json!({"text": "Ida"})).0 == 200 && served.health() == 200);
}
