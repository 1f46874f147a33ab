//! Getting what a tool needs, and what the network between may demand.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use leakmeter_protocol::text::sha256_hex;
use serde_json::json;

use crate::lab::{Lab, everything_in};
use crate::server::Server;

/// Answers leakmeter's question to an interpreter, and can do nothing else.
const PYTHON_3_14: &str = r#"[ "$1" = -I ] && printf '3.14\n%s\n/\n' "$0""#;

#[test]
fn with_only_a_newer_python_and_no_way_to_another_one_line_says_what_to_do() {
    let lab = Lab::new().with_program("python3", PYTHON_3_14);
    let only_that = lab.path("bin");
    let lab = lab.with("PATH", only_that.display());
    let ran =
        lab.run("run").exits(1).says("commonregex, datafog, presidio and scrubadub cannot be installed");
    assert_eq!(
        ran.err.lines().filter(|line| line.contains("`uv python install 3.13`")).count(),
        1,
        "{}",
        ran.err
    );
    lab.with("LEAKMETER_PYTHON", "python3")
        .run("run --entry commonregex --n 5")
        .says("which is no Python 3.10 to 3.13");
}

#[test]
fn a_member_of_a_combination_is_installed_once_under_all_its_names() {
    let lab = Lab::new();
    lab.notes(10).entry("mail", "names = false").patterns("names", "PERSON = 'Ida'", "");
    lab.write("both/entry.toml", "name = \"both\"\n[run]\ncombine = [\"../mail\", \"../names\"]\n");
    lab.run("run --data notes.jsonl --entry ./both --entry again=./mail").exits(0);
    let installed = std::fs::read_dir(lab.home.join("code")).unwrap().map(|item| item.unwrap().path());
    let names =
        installed.filter(|path| path.is_dir()).map(|path| leakmeter_files::last_name(&path).to_string());
    let mut names = Vec::from_iter(names.map(|name| name.rsplit_once('-').unwrap().0.to_owned()));
    names.sort();
    assert_eq!(names, ["mail", "names", "spec"]);
}

/// A SOCKS5 proxy that notes each host that it is asked for, and refuses it.
fn socks_proxy() -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("socks5h://{}", listener.local_addr().unwrap());
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let hosts = asked.clone();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut bytes = [0; 300];
            assert!(client.read(&mut bytes).unwrap() > 0);
            client.write_all(&[5, 0]).unwrap();
            let length = client.read(&mut bytes).unwrap();
            hosts.lock().unwrap().push(String::from_utf8_lossy(&bytes[5..length - 2]).into());
            drop(client.write_all(&[5, 2, 0, 1, 0, 0, 0, 0, 0, 0]));
        }
    });
    (address, asked)
}

#[test]
fn text_goes_through_a_socks_proxy_and_past_none() {
    let behind = |proxy: &str| {
        let lab = Lab::new().with("ALL_PROXY", proxy).with("NO_PROXY", "");
        lab.notes(2).entry("idle", "idle = true");
        lab.write(
            "far/entry.toml",
            "name = \"far\"\n[run]\nendpoint = \"https://tool.invalid\"\n[labels]\nname = \"PERSON\"\n",
        );
        lab
    };
    let judged = format!(
        "{} --entry idle --allow-remote --judge https://judge.invalid/v1,model=m",
        crate::judges::RUN
    );
    let (proxy, asked) = socks_proxy();
    behind(&proxy).run(&judged);
    assert_eq!(asked.lock().unwrap().first().unwrap(), "judge.invalid");

    let ran = behind("socks9://me:s3cret@127.0.0.1:1").run(&judged).exits(2);
    ran.says("ALL_PROXY is no http://").never_says("s3cret");
    let ran = behind(&proxy).run("run --entry ./far --data notes.jsonl --part all --allow-remote").exits(1);
    ran.says("would go past").says("NO_PROXY");
}

/// The wheel of a pipeline that has only the files by which one is known.
fn wheel() -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let meta = json!({"lang": "xx", "name": "tiny", "version": "3.8.0"}).to_string();
    for (name, contents) in [("config.cfg", "[nlp]"), ("meta.json", &meta)] {
        zip.start_file(format!("xx_tiny/xx_tiny-3.8.0/{name}"), zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(contents.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
#[ignore = "needs the network, for Python packages"]
fn a_spacy_pipeline_is_asked_for_again_and_held_to_its_published_hash() {
    let mut sent = [(200, b"damaged".to_vec()), (503, Vec::new()), (200, wheel())].into_iter();
    let server = Server::start(move |asked| match asked.path.ends_with("/meta/xx_tiny-3.8.0.json") {
        true => (200, json!({"checksum_whl": sha256_hex(wheel())}).to_string().into()),
        false => sent.next().unwrap(),
    });
    let lab = Lab::new().with("LEAKMETER_GITHUB", &server.address);
    let script = std::fs::read(crate::lab::repository("adapters/presidio/prepare.py")).unwrap();
    let manifest = "name = \"tiny\"\n[run]\npython = \"adapter.py\"\nprepare = \"prepare.py\"\n\
         [model]\nname = \"xx_tiny\"\nrevision = \"3.8.0\"\n[labels]\nname = \"PERSON\"\n";
    lab.write("tiny/entry.toml", manifest).write("tiny/prepare.py", script).write("tiny/adapter.py", "");
    let ran = lab.run("adapter prepare ./tiny").says("not the one that spaCy publishes");
    assert_ne!(ran.status, Some(0));
    lab.run("adapter prepare ./tiny").exits(0).says("status 503");
    let models = everything_in(&lab.home.join("models"));
    assert!(models.contains("[nlp]") && models.contains("xx_tiny 3.8.0 from spaCy's release\n"), "{models}");
}

#[test]
#[ignore = "needs the network"]
fn a_model_comes_by_the_systems_certificates_and_then_from_the_cache_when_offline() {
    let cache = tempfile::tempdir().unwrap();
    let origin = |offline: u8| {
        let lab = Lab::new().with("HF_HUB_CACHE", cache.path().display()).with("HF_HUB_OFFLINE", offline);
        lab.write("pairs.csv", "a,b\nIda left,Someone left\n");
        let mut command =
            lab.command("similarity pairs.csv --original a --rewritten b --model Xenova/all-MiniLM-L6-v2");
        crate::lab::finish(
            command.env_remove("SSL_CERT_FILE").env_remove("SSL_CERT_DIR").env_remove("REQUESTS_CA_BUNDLE"),
        )
        .exits(0);
        let model =
            std::fs::read_dir(lab.home.join("models")).unwrap().flatten().find(|item| item.path().is_dir());
        std::fs::read_to_string(model.unwrap().path().join("origin.txt")).unwrap()
    };
    assert_eq!(origin(0), origin(1));
}
