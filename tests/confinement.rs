use serde_json::{Value, json};

use crate::lab::{Lab, everything_in};
use crate::server::Server;

const RUN: &str = "run --entry tool --data tool/notes.jsonl --part all --cpus 0";

pub fn probed(lab: &Lab, entry: &str) -> Value {
    serde_json::from_str(lab.logged(entry, "PROBE").last().unwrap()).unwrap()
}

/// Runs an entry that tries a file, a folder, a port and a socket that this test made.
fn probe(lab: &Lab, more: &str) -> Value {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let _socket = std::os::unix::net::UnixListener::bind(lab.path("other.sock")).unwrap();
    let files = json!([lab.path("tool/notes.jsonl"), "notes.jsonl", lab.home.join("store/answers.sqlite")]);
    let config = format!(
        "probe = true\nfiles = {files}\nfolders = {}\nports = [\"{}\"]\nsockets = {}\n{more}",
        json!([lab.path(""), "."]),
        port.local_addr().unwrap(),
        json!([lab.path("other.sock")])
    );
    lab.entry("tool", &config).records("tool/notes.jsonl", [crate::lab::note(0, "")]).run(RUN).exits(0);
    probed(lab, "tool")
}

fn assert_shut_in(found: &Value) {
    assert_eq!(
        ["read", "wrote", "connected", "sockets"].map(|tried| found[tried].clone()),
        [json!([]), json!([]), json!([]), json!([])]
    );
    assert_eq!(
        ["widened", "scratch", "cpus", "threads"].map(|key| found[key].clone()),
        [json!(false), json!(true), json!([0]), json!(1)]
    );
    assert!(found["environment"]["OMP_NUM_THREADS"] == "1" && !found.to_string().contains("s3cret"));
}

#[test]
fn an_adapter_reaches_no_gold_store_port_socket_or_secret_and_stays_on_its_cores() {
    for without in ["", "landlock", "namespaces"] {
        assert_shut_in(&probe(&Lab::new().with("HF_TOKEN", "s3cret").with("LEAKMETER_WITHOUT", without), ""));
    }
}

#[test]
fn without_the_kernels_help_the_probes_succeed_and_the_run_says_so() {
    let lab = Lab::new().with("LEAKMETER_WITHOUT", "namespaces,landlock,seccomp");
    let found = probe(&lab, "");
    assert!(
        found["widened"] == true
            && ["read", "wrote", "connected", "sockets"].iter().all(|tried| found[tried] != json!([]))
    );
    assert_eq!(
        lab.json(RUN)["account"]["entries"]["tool"]["conduct"]["enforced"]["not_enforced"],
        json!(["network", "files", "other processes", "cores"])
    );
    lab.run(&format!("{RUN} --fresh --strict")).exits(2).says("Not enforced: network, files");
    lab.run("doctor").exits(0).says("--strict would refuse");
}

#[test]
fn a_declared_endpoint_is_reached_with_a_key_that_the_adapter_never_sees() {
    let server = Server::start(|asked| (200, format!("you sent {}", asked.authorization).into()));
    let lab = Lab::new().with("MY_KEY", "s3cret");
    let found = probe(&lab, &format!("[endpoint]\nurl = \"{}/v1\"\nkey_env = \"MY_KEY\"", server.address));
    assert_shut_in(&found);
    let asked = server.asked.lock().unwrap()[0].clone();
    assert_eq!(
        (asked.path.as_str(), asked.authorization.as_str(), &found["endpoint"]),
        ("/v1/echo", "Bearer s3cret", &json!("you sent Bearer [key]"))
    );
    assert!(!everything_in(&lab.home).contains("s3cret"));
    lab.run(RUN).says("through the host's relay");
}

#[test]
fn entries_get_disjoint_cores_or_take_turns_on_one() {
    let run = |flags: &str| {
        let lab = Lab::new();
        lab.notes(40).entry("a", "probe = true\ndelay_ms = 25").entry("b", "probe = true\ndelay_ms = 25");
        lab.run(&format!("run --entry a --entry b --data notes.jsonl {flags}")).exits(0);
        let cpus = ["a", "b"].map(|entry| probed(&lab, entry)["cpus"].clone());
        (cpus, crate::gpu::ran_together(&lab))
    };
    let cpus = one_cpu_of_each_core();
    let first = cpus[0];
    assert_eq!(run(&format!("--cpus {first}")), ([json!([first]), json!([first])], false));

    // A machine with one core cannot show the other half.
    if let Some(second) = cpus.get(1) {
        let (mut given, together) = run(&format!("--cpus {first},{second}"));
        given.sort_by_key(|cpus| cpus[0].as_u64());
        assert_eq!((given, together), ([json!([first]), json!([second])], true));
    }
}

/// Of the processors that this test may use.
fn one_cpu_of_each_core() -> Vec<usize> {
    let allowed = nix::sched::sched_getaffinity(nix::unistd::Pid::from_raw(0)).unwrap();
    let siblings = |cpu| format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
    let mut cores = std::collections::BTreeSet::new();
    let cpus = (0..nix::sched::CpuSet::count()).filter(|&cpu| allowed.is_set(cpu).unwrap());
    cpus.filter(|&cpu| cores.insert(std::fs::read_to_string(siblings(cpu)).unwrap())).collect()
}

#[test]
fn a_core_that_is_not_there_is_refused() {
    let lab = Lab::new();
    lab.notes(2).entry("a", "");
    lab.run("run --entry a --data notes.jsonl --cpus 1000").exits(2).says("may not use core 1000");
}
