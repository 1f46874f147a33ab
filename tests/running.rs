use nix::sys::signal::{Signal, kill};
use serde_json::json;

use crate::lab::{
    BINARY, Lab, assert_near, eventually, everything_in, finish, is_running, note, row, stand_in,
};

const RUN: &str = "run --entry tool --data notes.jsonl --part all --n all";

#[test]
fn a_second_run_calls_no_tool_until_the_dataset_is_cleaned_away() {
    let lab = Lab::new();
    lab.notes(20).entry("tool", "").run(RUN).exits(0).says("used 20 of 20").says("exploratory");
    lab.run(RUN).exits(0);
    assert_eq!((lab.logged("tool", "LOADED").len(), lab.sent("tool").len()), (1, 20));
    lab.run(&format!("{RUN} --fresh")).exits(0);
    assert_eq!(lab.sent("tool").len(), 40);
    lab.run("errors").exits(0);
    assert!(everything_in(&lab.home).contains("Ida wrote"));
    lab.run("cache clean --data notes.jsonl").exits(0).says("20 answers");
    assert!(!everything_in(&lab.home).contains("Ida wrote"));
    assert!(lab.home.join("ledger/ledger.sqlite").exists());
    lab.run(RUN).exits(0);
    assert_eq!(lab.sent("tool").len(), 20);
}

#[test]
fn wrong_offsets_stop_an_entry_before_any_data_with_the_cause_named() {
    for (unit, cause) in [
        ("utf16", "UTF-16 units"),
        ("bytes", "UTF-8 bytes"),
        ("inclusive", "an inclusive end"),
        ("folded", "folded line ends"),
    ] {
        let lab = Lab::new();
        lab.notes(4).entry("tool", &format!("unit = \"{unit}\"")).entry("sound", "");
        let scored = lab
            .run(&format!("{RUN} --entry sound --json"))
            .exits(1)
            .says(&format!("Likely cause: {cause}"))
            .json();
        assert_eq!(
            Vec::from_iter(scored["datasets"]["notes"]["entries"].as_object().unwrap().keys()),
            ["sound"]
        );
        assert!(lab.sent("tool").is_empty());
        lab.run("adapter check tool").exits(1).says(cause);
    }
}

#[test]
fn habits_are_warnings_that_reports_repeat_and_the_chunker_makes_up_for_a_short_reader() {
    let lab = Lab::new();
    lab.entry("tool", "reads = 1500").edit("tool/entry.toml", "name = \"PERSON\"", "");
    lab.run("adapter check tool").exits(0).says("stops reading early").says("without a type: name");
    let text = "Nothing happens here. ".repeat(400) + "🎉 Write to a@example.org";
    lab.records(
        "notes.jsonl",
        [json!({"text": text, "spans": [{"value": "a@example.org", "label": "EMAIL"}]})],
    );
    let hits = |switch: &str| {
        let scores = lab.json(&format!("{RUN} --long-documents {switch}"));
        row(&scores, "notes", "tool")["counts"]["strict_hits"].clone()
    };
    assert_eq!([hits("native"), hits("chunked")], [0, 1]);
    lab.run("report --out report.html").exits(0);
    assert!(lab.read("report.html").contains("stops reading early"));
}

#[test]
fn a_tool_that_returns_only_text_is_aligned_and_its_own_output_is_scored() {
    let lab = Lab::new();
    let row =
        &lab.notes(6).entry("tool", "text_only = true").json(RUN)["datasets"]["notes"]["entries"]["tool"];
    assert_eq!(
        [&row["counts"]["strict_hits"], &row["aligned"], &row["own_output"]["leak_rate"]],
        [&json!(12), &json!(true), &json!(0.0)]
    );
}

#[test]
fn text_without_gold_shows_finds_and_differences_but_no_score() {
    let lab = Lab::new();
    lab.write("texts/a.txt", "Ida wrote to a@example.org")
        .write("texts/b.txt", "Ove left")
        .entry("tool", "")
        .entry("other", "names = false");
    let found = lab.json("run --entry tool --entry other --data texts --part all");
    assert_eq!(
        (&found["datasets"], &found["unlabelled"]["texts"]["entries"]["tool"]["by_type"]),
        (&json!({}), &json!({"EMAIL": 1, "PERSON": 2}))
    );
    assert_eq!(found["unlabelled"]["texts"]["agreement"][0]["only_b"], 2);
    ["report", "errors"].into_iter().for_each(|page| drop(lab.run(page).exits(0)));
}

#[test]
fn an_entry_that_cannot_be_installed_or_reports_another_version_is_named_and_the_others_run() {
    let lab = Lab::new();
    lab.notes(4).entry("tool", "").entry("old", "").edit(
        "old/entry.toml",
        "[run]",
        "version = \"0.9\"\n[run]",
    );
    lab.write("lost/entry.toml", "name = \"lost\"\n[run]\ncommand = \"no-such-program\"\n[labels]\n");
    lab.run("adapter add tool").exits(0);
    std::fs::create_dir(lab.path("elsewhere")).unwrap();
    lab.run(&format!("{RUN} --entry old --entry lost"))
        .exits(1)
        .says("there is no program `no-such-program`")
        .says("reports version `1.0`")
        .says("control: mask gold");
    finish(
        lab.command("run --entry tool --data ../notes.jsonl --part all").current_dir(lab.path("elsewhere")),
    )
    .exits(0);
}

#[test]
fn a_server_that_the_user_started_is_reported_as_unconfined_and_a_remote_one_needs_consent() {
    let lab = Lab::new();
    let mut server = lab
        .program(stand_in().to_str().unwrap())
        .env("LEAKMETER_SOCKET", lab.path("s.sock"))
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    eventually(|| lab.path("s.sock").exists());
    let manifest = |address: &str| {
        format!("name = \"tool\"\n[run]\nendpoint = \"{address}\"\n[labels]\nemail = \"EMAIL\"\n")
    };
    let ran = [RUN, &format!("{RUN} --strict")].map(|line| {
        lab.notes(4)
            .write("tool/entry.toml", manifest(&format!("unix://{}", lab.path("s.sock").display())))
            .run(line)
    });
    server.kill().and_then(|()| server.wait()).unwrap();
    let [lenient, strict] = ran;
    lenient.exits(0).says("not pinned, not confined");
    strict.exits(2).says("--strict refuses");
    lab.write("tool/entry.toml", manifest("http://tool.invalid")).run(RUN).exits(2).says("needs TLS");
    lab.write("tool/entry.toml", manifest("https://tool.invalid"))
        .run(RUN)
        .exits(2)
        .says("Pass --allow-remote");
}

#[test]
fn a_ten_megabyte_document_and_its_answer_get_through() {
    let lab = Lab::new();
    lab.records("notes.jsonl", [note(0, &" SOME FILLER.".repeat(810_000))])
        .entry("tool", "")
        .entry("text", "text_only = true");
    let scored = lab.json(&format!("{RUN} --entry text"));
    assert_eq!(
        ["tool", "text"]
            .map(|entry| scored["datasets"]["notes"]["entries"][entry]["counts"]["strict_hits"].clone()),
        [2, 2]
    );
}

#[test]
fn after_any_signal_no_adapter_survives_and_the_run_resumes_to_the_same_bytes() {
    let reference = Lab::new();
    reference.notes(120).entry("tool", "").run(&format!("{RUN} --out out")).exits(0);
    for (signal, moment) in [(Signal::SIGINT, 0), (Signal::SIGTERM, 37), (Signal::SIGKILL, 71)] {
        let lab = Lab::new();
        lab.notes(120).entry("tool", "delay_ms = 15").edit("tool/entry.toml", "[run]", "[run]\nbatch = 4");
        // A shell has its background jobs, and so these tests, ignore SIGINT.
        let mut host = lab.program("env");
        host.args(["--default-signal=INT", crate::lab::BINARY]).args(RUN.split(' '));
        let mut host = host.stderr(std::process::Stdio::null()).spawn().unwrap();
        eventually(|| !lab.logged("tool", "LOADED").is_empty() && lab.sent("tool").len() >= moment);
        kill(nix::unistd::Pid::from_raw(host.id() as i32), signal).unwrap();
        assert!(!host.wait().unwrap().success());
        eventually(|| !is_running(lab.path("tool").to_str().unwrap()));
        lab.run(&format!("{RUN} --out out")).exits(0);
        assert_eq!(lab.read("out/scores.json"), reference.read("out/scores.json"));
        assert!(lab.sent("tool").len() <= 120 + 3 * 4, "only the batches in flight may be repeated");
    }
}

#[test]
fn an_interrupted_fresh_run_keeps_its_own_answers_and_no_older_one() {
    let lab = Lab::new();
    let fresh = format!("{RUN} --fresh");
    lab.notes(120).entry("tool", "delay_ms = 15").edit("tool/entry.toml", "[run]", "[run]\nbatch = 4");
    lab.run(RUN).exits(0);
    let mut host = lab.command(&fresh).stderr(std::process::Stdio::null()).spawn().unwrap();
    eventually(|| lab.sent("tool").len() >= 120 + 40);
    host.kill().unwrap();
    assert!(!host.wait().unwrap().success());
    lab.run(&fresh).exits(0).says("already stored");
    let asked = lab.sent("tool").len();
    assert!((240..=240 + 3 * 4).contains(&asked), "{asked}");
    lab.run(&fresh).exits(0);
    assert_eq!(lab.sent("tool").len(), asked + 120);
}

#[test]
fn two_runs_at_once_on_one_home_both_finish() {
    let lab = Lab::new();
    lab.notes(200).entry("tool", "");
    std::thread::scope(|scope| {
        ["a", "b"]
            .map(|out| {
                scope.spawn({
                    let lab = &lab;
                    move || lab.run(&format!("{RUN} --out {out}")).exits(0)
                })
            })
            .map(|run| run.join().unwrap())
    });
    assert_eq!(lab.read("a/scores.json"), lab.read("b/scores.json"));
}

#[test]
fn a_full_disk_gives_a_clear_error_and_a_store_that_still_opens() {
    let lab = Lab::new();
    lab.notes(3000).entry("tool", "");
    let script = format!(
        "mkdir home && mount -t tmpfs -o size=600k none home && {{ {BINARY} {RUN}; echo status $?; \
         mount -o remount,size=64m home; {BINARY} {RUN}; }}"
    );
    finish(lab.program("unshare").args(["--map-root-user", "--mount", "sh", "-c", &script]))
        .exits(0)
        .says("the disk is full")
        .says("status 2")
        .says("used 3,000 of 3,000");
}

#[test]
fn speed_gives_figures_that_fit_a_tool_of_known_pace_from_fresh_answers() {
    let lab = Lab::new();
    lab.notes(10).entry("tool", "delay_ms = 5");
    let timing = &lab.json("speed --entry tool --data notes.jsonl --part all")["entries"]["tool"];
    let figure = |name: &str, which: &str| timing["figures"][name][which].as_f64().unwrap();

    // The tool sleeps 5 ms for each document. A busy machine can only make it slower than that.
    assert!(figure("cold_start_s", "min") >= 0.005);
    assert!(figure("latency_median_ms", "min") >= 5.0);
    assert!(figure("latency_p95_ms", "min") >= figure("latency_median_ms", "min"));
    assert!(figure("peak_memory_mb", "min") >= 1.0);
    let characters = note(0, "")["text"].as_str().unwrap().len() as f64;
    for batch in ["batch_8", "best_batch"] {
        let documents_per_s = figure(&format!("documents_per_s_{batch}"), "max");
        assert!(documents_per_s <= 200.0);
        assert_near(
            &json!(figure(&format!("characters_per_s_{batch}"), "max") / documents_per_s),
            characters,
            1e-6,
        );
    }
    assert_eq!(
        timing["by_script"]["Latin"]["documents_per_s_batch_8"],
        timing["figures"]["documents_per_s_batch_8"]
    );

    // It starts once to be scored, and once for each of three rounds.
    assert_eq!(lab.logged("tool", "LOADED").len(), 4);
    assert_eq!(timing["differing_answers"], 0);
}

#[test]
fn an_entrys_dist_folder_is_part_of_it_and_a_virtual_environment_is_not() {
    let lab = Lab::new();
    lab.notes(2).entry("tool", "");
    let fingerprint =
        |file: &str| lab.write(file, "new").json(RUN)["account"]["entries"]["tool"]["fingerprint"].take();
    let first = fingerprint("tool/notes.md");
    assert_eq!(first, fingerprint("tool/env/pyvenv.cfg"));
    assert_ne!(first, fingerprint("tool/dist/index.js"));
}

#[test]
fn commands_that_make_something_give_its_path_as_json() {
    let lab = Lab::new();
    lab.notes(2).entry("tool", "");
    for line in [
        "init",
        "adapter new fresh",
        "adapter add tool",
        "adapter prepare tool",
        &format!("{RUN} --shard 1/2 --out shards"),
    ] {
        assert!(lab.path(lab.json(line)["path"].as_str().unwrap()).exists(), "{line}");
    }
    lab.write("study.toml", "[[data]]\npath = \"data\\notes.jsonl\"\n")
        .run("run study.toml")
        .exits(2)
        .says("Write paths with /");
}
