use serde_json::{Value, json};

use crate::lab::{BINARY, Lab, Ran, documents, finish, note, public, repository, row};

const DETECTORS: [&str; 9] = [
    "presidio",
    "scrubadub",
    "datafog",
    "commonregex",
    "regex-pii-rs",
    "bert-base-ner",
    "openredaction",
    "redact-pii",
    "squeakycleantext-no-ner",
];

pub fn flags(entries: &[&str]) -> String {
    entries.iter().map(|entry| format!("--entry {entry} ")).collect()
}

/// The interpreter of an environment that has been installed.
pub fn python_of(lab: &Lab, environment: &str) -> std::path::PathBuf {
    let folders = std::fs::read_dir(lab.home.join("envs")).unwrap().flatten();
    let named =
        folders.filter(|folder| folder.file_name().to_string_lossy().starts_with(&format!("{environment}-")));
    named.map(|folder| folder.path().join("bin/python")).find(|python| python.exists()).unwrap()
}

/// The long probes take the slower tools minutes, and running out of time there is only a warning.
pub fn check_entry(lab: &Lab, entry: &str) -> Ran {
    // privacy-filter reads its weights from the disk during its first answer.
    let seconds = if entry == "privacy-filter" { 60 } else { 20 };
    lab.run(&format!("adapter check {entry} --timeout {seconds}")).exits(0).says("offsets ok")
}

pub fn assert_no_failures(scored: &Value, entries: usize) {
    for data in scored["datasets"].as_object().unwrap().values() {
        assert_eq!(
            Value::from_iter(
                data["entries"].as_object().unwrap().values().map(|row| row["counts"]["failed_docs"].clone())
            ),
            json!(vec![0; entries])
        );
    }
}

#[test]
#[ignore = "needs the network"]
fn the_default_run_compares_four_tools_on_generated_text() {
    Lab::equipped()
        .run("run")
        .exits(0)
        .says("presidio wins against every ranked rival. It misses the fewest values")
        .says("No entry is shown to meet the policy")
        .says("commonregex")
        .says("model-written")
        .says("used 300 of 1,000, test part");
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA and the network"]
fn nine_real_tools_pass_their_checks_and_are_compared_confined_on_public_data() {
    let lab = Lab::equipped();
    for entry in DETECTORS {
        check_entry(&lab, entry);
    }
    let scored = lab.json(&format!(
        "run {} --data {} --part all --n {} --strict --fresh",
        flags(&DETECTORS),
        public("cases/presidio-synth/gold.jsonl"),
        documents(100, 1500)
    ));
    assert_no_failures(&scored, 9);
    let from_presidio_json = lab.json(&format!(
        "run {} --data {} --part all --n all --policy all --types -DATE,-AGE,-DEMOGRAPHIC,-TITLE",
        flags(&DETECTORS[..3]),
        public("data/presidio-synth/synth_dataset_v2.json")
    ));
    assert_no_failures(&from_presidio_json, 3);
    let presidio = &from_presidio_json["datasets"]["synth_dataset_v2"]["entries"]["presidio"];
    assert_eq!(
        [&presidio["contamination"], &presidio["counts"]["leaked_full"]],
        [&json!("excluded"), &json!(871)]
    );
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA and the network"]
fn one_study_is_tuned_and_run_on_both_tracks_with_real_tools_on_public_data() {
    let lab = Lab::equipped();
    let data = ["presidio-synth/synth_dataset_v2.json", "tab-144/tab_entity_data_144.jsonl"]
        .map(|file| format!("[[data]]\npath = {:?}\n", public(&format!("data/{file}"))))
        .concat();
    let entries = r#"entries = ["presidio", "scrubadub", "bert-base-ner"]"#;
    // The model has no other types, and its recall far into a document is what is tested.
    let types = r#"types = ["PERSON", "LOCATION", "ORGANISATION"]"#;
    let sizes = format!("n = {}\ndev_n = {}", documents(6, 20), documents(2, 5));
    lab.write(
        "study.toml",
        format!("protocol = 2\n{entries}\n{types}\n{sizes}\nreason = \"a test\"\n{data}[[data]]\nname = \"generated\"\n"),
    );
    lab.run("tune study.toml").exits(0);
    for track in ["untuned", "tuned"] {
        let scored = lab.json(&format!("run study.toml --track {track} --out {track}"));
        assert_no_failures(&scored, 3);
        assert_eq!(scored["tables"][0]["own"]["presidio"]["basis"], json!({"generated": ["en"]}));
        let on_tab = &scored["datasets"]["tab_entity_data_144"]["entries"]["bert-base-ner"];
        assert!(
            on_tab["masking"]["metrics"]["masking_recall_both"]["value"].as_f64().unwrap() > 0.1
                && on_tab["by_position"][3]["partial_recall"].as_f64().unwrap() > 0.3
        );
    }
    lab.run("publish untuned tuned --out bundle").exits(0);
    Lab::new().run(&format!("verify {}", lab.path("bundle").display())).exits(0);
}

#[test]
#[ignore = "needs the network"]
fn a_new_entry_of_each_kind_passes_its_check_with_no_edit() {
    let lab = Lab::equipped();
    for kind in ["python", "node", "rust", "wasm", "onnx", "transformers"] {
        lab.run(&format!("adapter new my-{kind} --kind {kind}")).exits(0);
        check_entry(&lab, &format!("my-{kind}"));
    }
}

#[test]
#[ignore = "needs the network"]
fn prepare_locks_a_short_list_with_a_local_package_whose_changes_count() {
    let lab = Lab::equipped();
    lab.write(
        "mine/pyproject.toml",
        "[project]\nname = \"mine\"\nversion = \"1\"\ndependencies = [\"six\"]\n",
    )
    .write("mine/mine.py", "import six\nLABEL = \"email\"\n");
    lab.run("adapter new tool").exits(0);
    lab.edit("tool/entry.toml", "[run]", "[run]\npackages = [\"../mine\"]");
    lab.write(
        "tool/adapter.py",
        "import mine, re\nfrom leakmeter_adapter import Span, serve\nserve(lambda config: lambda text, \
         lang: [Span(*m.span(), mine.LABEL) for m in re.finditer(r'\\S+@\\S+', text)])\n",
    );
    lab.notes(2).run("adapter prepare tool").exits(0);
    let lock = lab.read("tool/requirements.lock");
    assert!(lock.contains("six==") && lock.contains("--hash=") && !lock.contains("mine"));
    let hits = || {
        let scores = lab.json("run --entry ./tool --data notes.jsonl --part all");
        row(&scores, "notes", "tool")["counts"]["strict_hits"].clone()
    };
    assert_eq!(hits(), 2);
    lab.edit("mine/mine.py", "email", "phone");
    assert_eq!(hits(), 0);
    assert_eq!(
        std::fs::read_dir(lab.path("mine")).unwrap().count(),
        2,
        "the build leaves nothing to go stale"
    );
}

#[test]
#[ignore = "needs the network"]
fn a_wasm_guest_that_loops_allocates_or_opens_a_file_fails_only_that_document() {
    let lab = Lab::equipped();
    lab.records(
        "notes.jsonl",
        ["", "LOOP", "", "ALLOCATE", "", "OPENFILE", ""].iter().enumerate().map(|(at, word)| note(at, word)),
    );
    let scored = lab.json(&format!(
        "run --entry {} --data notes.jsonl --part all --timeout 5 --memory-gb 0.6",
        repository("tests/adapters/wasm-faults")
    ));
    let row = &scored["datasets"]["notes"]["entries"]["wasm-faults"];
    assert_eq!(
        [
            &row["failures"]["timeout"],
            &row["failures"]["memory"],
            &row["failures"]["crash"],
            &row["counts"]["strict_hits"]
        ],
        [1, 1, 1, 4]
    );
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA and the network"]
fn the_onnx_runner_agrees_with_the_transformers_pipeline_and_reads_to_the_end_on_public_data() {
    let lab = Lab::equipped();
    let gold = public("cases/presidio-synth/gold.jsonl");
    lab.run("adapter prepare bert-base-ner").exits(0);
    let python = python_of(&lab, "onnx-export");
    let count = documents(200, 1500);
    let arguments = [&repository("tests/peers/ner_pipeline.py"), &gold, &format!("--n={count}")];
    let peer = finish(lab.program(python.to_str().unwrap()).args(arguments)).exits(0).out;
    // The pipeline's spans become the gold, each sentence a group, so that counts compare them one by one.
    let texts = std::fs::read_to_string(&gold).unwrap();
    let parsed = |line| serde_json::from_str::<Value>(line).unwrap();
    lab.records(
        "peer.jsonl",
        texts
            .lines()
            .zip(peer.lines())
            .map(|(text, found)| json!({"text": parsed(text)["text"], "spans": parsed(found)["spans"]})),
    );
    let scored = lab.json(
        "run --entry bert-base-ner --data peer.jsonl --offsets code-points --part all --n all --labels raw --set \
         bert-base-ner.ignore_labels=[]",
    );
    let counts = &scored["datasets"]["peer"]["entries"]["bert-base-ner"]["counts"];
    let [compared, wanted, given, same] =
        ["docs", "gold", "typed_pred", "strict_hits"].map(|name| counts[name].as_u64().unwrap() as usize);
    assert!(compared == count && wanted + given - 2 * same <= count / 100, "{counts}");

    let text = "The meeting went on for a long time. ".repeat(545) + "It was closed by Angela Fischer.";
    lab.records(
        "long.jsonl",
        [json!({"text": text, "spans": [{"value": "Angela Fischer", "label": "PERSON"}]})],
    );
    let scores = lab.json("run --entry bert-base-ner --data long.jsonl --part all");
    assert_eq!(row(&scores, "long", "bert-base-ner")["counts"]["strict_hits"], 1);
}

/// Those of a page under `docs/walks`.
pub fn shell_blocks(walk: &str) -> Vec<String> {
    let page = std::fs::read_to_string(repository(&format!("docs/walks/{walk}.md"))).unwrap();
    page.split("```sh\n").skip(1).filter_map(|block| block.split("```").next()).map(Into::into).collect()
}

pub fn run_script(lab: &Lab, script: &str) -> Ran {
    assert!(script.contains("leakmeter "));
    let path = format!("{}:{}", BINARY.trim_end_matches("/leakmeter"), std::env::var("PATH").unwrap());
    finish(lab.program("bash").args(["-ec", script]).env("PATH", path)).exits(0)
}

pub fn walk_through(lab: &Lab, walk: &str) -> Ran {
    run_script(lab, &shell_blocks(walk).concat())
}

#[test]
#[ignore = "needs the network"]
fn the_commands_of_each_walk_run() {
    for walk in ["add-a-tool", "rewriters"] {
        walk_through(&Lab::equipped(), walk);
    }
}

#[test]
#[ignore = "needs the network"]
fn every_shipped_entry_that_runs_here_runs_confined_as_an_ordinary_user() {
    let lab = Lab::equipped();
    let others = [
        ("detect", &["arcjet-rampart", "credsweeper", "detect-secrets"][..]),
        ("rewrite", &["presidio-anonymizer", "cmp --set cmp.epsilon=100"]),
        ("language", &["lingua"]),
        ("clean", &["clean-text"]),
    ];
    for (task, entries) in [("detect", &DETECTORS[..])].into_iter().chain(others) {
        let line = format!(
            "run --task {task} {} --data generated --part dev --n 3 --encoder none --json",
            flags(entries)
        );
        lab.run(&line).exits(0);
        // In a user namespace of its own the test is user 1000, with no capability, and can still read
        // its home.
        let mut unprivileged = lab.program("unshare");
        unprivileged
            .args(["--map-user=1000", "--map-group=1000", BINARY])
            .args(line.split_whitespace())
            .args(["--strict", "--fresh"]);
        assert_no_failures(&finish(&mut unprivileged).exits(0).json(), entries.len());
    }
}
