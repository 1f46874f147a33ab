//! No stored answer and no installed model outlives a change to what made it.

use std::os::unix::fs::symlink;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::lab::{Lab, eventually, missed};
use crate::server::Server;

const RUN: &str = "run --entry tool --data notes.jsonl --part all --resamples 200";

/// An entry that takes its rule from this file, and may read this folder.
fn reading(lab: &Lab, file: &str, folder: &str) {
    lab.entry("tool", &format!("rule = {:?}", lab.path(file)));
    lab.edit("tool/entry.toml", "[run]", &format!("[run]\nreads = [{:?}]", lab.path(folder)));
}

#[test]
fn a_change_under_reads_runs_the_tool_again_and_nothing_else_does() {
    for file in ["rules/rule.txt", "rules/deep/.rule"] {
        let lab = Lab::new();
        reading(lab.notes(10).write(file, "no name"), file, "rules");
        assert_eq!(missed(&lab.json(RUN), "tool"), 0.5);
        lab.write(file, "no name").run(RUN).exits(0).never_says("Running");
        assert_eq!(missed(&lab.write(file, "no mail").json(RUN), "tool"), 0.0, "{file}");
    }
}

#[test]
fn results_data_and_the_home_under_reads_are_no_change() {
    let lab = Lab::new();
    reading(lab.notes(10).write("rule.txt", ""), "rule.txt", "");
    lab.run(&format!("{RUN} --out first")).exits(0);
    lab.notes(8).run(&format!("{RUN} --out second")).exits(0).never_says("Running");
}

#[test]
fn a_change_under_reads_is_a_change_of_the_entry() {
    let lab = Lab::new();
    reading(lab.notes(40).write("rules/rule.txt", "no name"), "rules/rule.txt", "rules");
    let study = "protocol = 2\nentries = [\"./tool\"]\n[[data]]\npath = \"notes.jsonl\"\n";
    lab.write("study.toml", study).run("run study.toml").exits(0);
    lab.write("rules/rule.txt", "").run("run study.toml").exits(2).says("(rule: Ledger)");
}

#[test]
fn a_change_behind_a_models_linked_subfolder_runs_the_tool_again() {
    let lab = Lab::new();
    lab.notes(4).entry("tool", "").write("model/config.json", "{}").write("elsewhere/weights", "1");
    symlink(lab.path("elsewhere"), lab.path("model/linked")).unwrap();
    symlink(lab.path("model"), lab.path("elsewhere/loop")).unwrap();
    let line = format!("{RUN} --model tool=model");
    lab.run(&line).exits(0);
    lab.run(&line).exits(0).never_says("Running");
    lab.write("elsewhere/weights", "2").run(&line).exits(0).says("Running tool on 4 texts");
}

/// A service whose rule the test can change, and an entry that asks it about each text.
fn service(lab: &Lab, more: &str) -> (Server, Arc<Mutex<&'static str>>) {
    let rule = Arc::new(Mutex::new(""));
    let served = rule.clone();
    let server = Server::start(move |_| (200, served.lock().unwrap().as_bytes().into()));
    let config =
        format!("asks_service = true\ndelay_ms = 5\n[endpoint]\nurl = \"{}\"\n{more}", server.address);
    lab.notes(60).entry("tool", &config);
    (server, rule)
}

#[test]
fn a_service_that_breaks_shows_as_a_regression() {
    let lab = Lab::new();
    let (_server, rule) = service(&lab, "");
    lab.run(&format!("{RUN} --out good")).exits(0).says("sent text").never_says("reused");
    *rule.lock().unwrap() = "no name";
    lab.run(&format!("{RUN} --out broken")).exits(0).says("sent text");
    lab.run("diff good broken --fail-on-regression").exits(1);
}

#[test]
fn a_services_answers_are_reused_under_a_declared_version_and_the_run_says_so() {
    let lab = Lab::new();
    let (server, rule) = service(&lab, "version = \"may\"");
    lab.run(RUN).exits(0).says("sent text");
    let asked = server.requests();
    *rule.lock().unwrap() = "no name";
    lab.run(RUN)
        .exits(0)
        .says("60 of its 60 answers, which were reused under the endpoint's declared version `may`")
        .never_says("sent text");
    assert_eq!(server.requests(), asked);
    lab.edit("tool/entry.toml", "\"may\"", "\"june\"");
    assert_eq!(missed(&lab.json(RUN), "tool"), 0.5);
}

#[test]
fn an_interrupted_run_on_a_service_resumes_once_and_says_so() {
    let lab = Lab::new();
    let (_server, _rule) = service(&lab, "");
    lab.edit("tool/entry.toml", "[run]", "[run]\nbatch = 1");
    lab.edit("tool/entry.toml", "delay_ms = 5", "delay_ms = 30");
    let mut host = lab.start(RUN);
    eventually(|| lab.sent("tool").len() >= 10);
    host.kill().and_then(|()| host.wait()).unwrap();
    lab.run(RUN).exits(0).says("reused from an interrupted run").says("sent text");
    lab.run(RUN).exits(0).says("on 60 texts").never_says("reused");
}

#[test]
fn a_strict_run_takes_no_answer_that_was_made_without_confinement() {
    let mut lab = Lab::new().with("LEAKMETER_WITHOUT", "namespaces,landlock,seccomp");
    let gaps = |lab: &Lab, flags: &str| {
        lab.json(&format!("{RUN} {flags}"))["account"]["entries"]["tool"]["conduct"]["enforced"]["not_enforced"].take()
    };
    lab.notes(10).entry("tool", "").run(RUN).exits(0);
    lab.run(&format!("{RUN} --strict")).exits(2).says("--strict refuses");

    lab.environment.clear();
    assert_eq!(gaps(lab.notes(12), "")[0], "network", "ten of these answers are still unconfined ones");
    assert_eq!(gaps(&lab, "--strict"), json!([]));
    assert_eq!(lab.sent("tool").len(), 10 + 2 + 10);
    assert_eq!(gaps(&lab, ""), json!([]));
}

#[test]
fn a_damaged_copy_in_the_store_is_mended_by_running_again() {
    let lab = Lab::new();
    lab.notes(10).entry("tool", "").run(&format!("{RUN} --out first")).exits(0);
    // It is still JSON, so only its hash can tell.
    let store = lab.home.join("store/answers.sqlite");
    let mut bytes = std::fs::read(&store).unwrap();
    let at = bytes.windows(5).position(|word| word == b"u0003").unwrap();
    bytes[at] = b'x';
    std::fs::write(&store, bytes).unwrap();
    lab.run("errors first").exits(2).says("is damaged. Run the study again");
    lab.run(RUN).exits(0);
    ["errors", "errors first"].into_iter().for_each(|line| drop(lab.run(line).exits(0)));
}

/// A Python entry whose `prepare` copies its rule, a pattern, into the models' folder.
pub fn prepared_entry(lab: &Lab, name: &str, rule: &str, first: &str) {
    let manifest = "[run]\npython = \"adapter.py\"\nprepare = \"prepare.py\"\n[labels]\nfound = \"PERSON\"\n";
    let prepare =
        format!("import os, shutil\n{first}\nshutil.copy('rule.txt', os.environ['LEAKMETER_MODELS'])\n");
    let adapter = r#"
import os, re
from leakmeter_adapter import Span, serve
rule = open(os.environ["LEAKMETER_MODELS"] + "/rule.txt").read()
serve(lambda config: lambda text, lang: [Span(*hit.span(), "found") for hit in re.finditer(rule, text)])
"#;
    lab.write(&format!("{name}/entry.toml"), format!("name = \"{name}\"\n{manifest}"));
    lab.write(&format!("{name}/prepare.py"), prepare).write(&format!("{name}/adapter.py"), adapter);
    lab.write(&format!("{name}/rule.txt"), rule);
}

#[test]
#[ignore = "needs the network"]
fn a_prepared_model_follows_every_file_of_its_own_entry() {
    let lab = Lab::equipped();
    prepared_entry(lab.notes(10), "tool", "nothing at all", "print('leakmeter: for the user')");
    prepared_entry(&lab, "perfect", r"Ida|u\d+@example\.org", "print('leakmeter: for the user')");
    lab.edit("tool/entry.toml", "[run]", "[run]\ndownload_gb = 2.5");
    // No earlier run of this test has prepared these.
    let place = lab.path("").display().to_string();
    lab.write("tool/place.txt", &place).write("perfect/place.txt", &place);
    let ran = lab.run(&format!("{RUN} --entry perfect --json")).exits(0);
    let scores = ran.says("tool is about 2.5 GB to download").says("for the user").json();
    assert_eq!([missed(&scores, "tool"), missed(&scores, "perfect")], [1.0, 0.0]);
    assert_eq!(missed(&lab.write("tool/rule.txt", "Ida").json(RUN), "tool"), 0.5);
}
