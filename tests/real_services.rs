//! Against a real language model server and a real Slurm, which `.ci/run` starts.

use serde_json::json;

use crate::lab::{Lab, eventually, finish, public};

#[test]
#[ignore = "needs a llama-server at LEAKMETER_TEST_LLM"]
fn rewriting_repair_and_judging_run_against_a_real_model() {
    let lab = Lab::equipped();
    let url = std::env::var("LEAKMETER_TEST_LLM").unwrap();
    lab.records("notes.jsonl", (0..2).map(|at| crate::lab::note(at, "")));
    // Each role has its controls, which take a small model minutes. Repair needs only this one.
    let line = format!(
        "run --task rewrite --entry llm-rewriter --entry datafog --endpoint llm-rewriter={url} --judge \
         {url},max_tokens=200,roles=leakage --data notes.jsonl --part all --max-repair-iterations 1"
    );
    let scored = lab.json(&format!("{line} --set llm-rewriter.max_tokens=200"));
    let judge = &scored["account"]["judging"]["judges"][0];
    assert!(judge["controls"].as_object().unwrap().values().any(|value| value.is_number()), "{judge}");
    assert!(
        scored["datasets"]["notes"]["entries"]["llm-rewriter"]["counts"]["failed_docs"].as_u64().unwrap() < 2
    );
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA, and a llama-server at LEAKMETER_TEST_LLM"]
fn three_encoders_and_a_real_judge_are_correlated_on_public_data() {
    let lab = Lab::equipped();
    let url = std::env::var("LEAKMETER_TEST_LLM").unwrap();
    let files = ["CMP_1", "CMP_50", "VickreyCMP_50"]
        .map(|name| public(&format!("data/pypantera-dl19/obfuscatedText_{name}.csv")))
        .join(" ");
    let encoders = ["all-MiniLM-L6-v2", "all-MiniLM-L12-v2", "all-mpnet-base-v2"]
        .map(|name| format!("--model sentence-transformers/{name}"))
        .join(" ");
    let found = lab.json(&format!(
        "similarity {files} --original text --rewritten obfuscatedText --by mechanism --n 3 {encoders} \
         --judge {url},max_tokens=60"
    ));
    assert_eq!(found["judges"][0]["control_scores"].as_array().unwrap().len(), 4);
    let rows = found["correlations"].as_array().unwrap().iter().filter(|row| row["entry"] == "CMP");
    assert_eq!(
        json!(
            rows.filter(|row| ["jaccard", "cosine/", "bertscore/"]
                .iter()
                .any(|name| row["b"].as_str().unwrap().starts_with(name)))
                .count()
        ),
        7
    );
}

#[test]
#[ignore = "needs a llama-server at LEAKMETER_TEST_LLM"]
fn a_pattern_sed_a_keyed_service_and_a_real_model_each_enter_in_ten_lines() {
    let lab = Lab::new().with("LLM", std::env::var("LEAKMETER_TEST_LLM").unwrap());
    crate::real_tools::walk_through(&lab, "no-code").says("tokens in");
    for entry in ["my-patterns", "my-sed", "my-service", "my-model"] {
        assert!(lab.read(&format!("{entry}/entry.toml")).lines().count() <= 10);
    }
    let scores = lab.json("run --entry ./my-patterns --entry ./my-sed --data generated --part dev");
    for row in scores["datasets"]["generated"]["entries"].as_object().unwrap().values() {
        assert!(row["counts"]["failed_docs"] == 0 && row["counts"]["strict_hits"] != 0);
    }
    assert!(!crate::lab::everything_in(&lab.home).contains("a-made-up-key"));
}

#[test]
#[ignore = "needs a Slurm, named by SLURM_CONF"]
fn a_study_through_slurm_with_a_task_cancelled_gives_the_local_scores() {
    let local = Lab::new();
    let lab = Lab::new();
    let line = "run --entry tool --entry other --data notes.jsonl --n all --out out";
    local.notes(500).entry("tool", "").entry("other", "names = false").run(line).exits(0);
    lab.notes(500).entry("tool", "delay_ms = 20").entry("other", "names = false\ndelay_ms = 20");
    let ran = std::thread::scope(|scope| {
        let head = scope.spawn(|| lab.run(&format!("{line} --executor slurm --memory-gb 1")));
        let mut task = None;
        eventually(|| {
            let running = finish(lab.program("squeue").args([
                "--noheader",
                "--array",
                "--states=running",
                "--format=%i %Z",
            ]))
            .out;
            task = running.lines().find_map(|line| {
                line.strip_suffix(lab.path("").to_str()?.trim_end_matches('/')).map(|id| id.trim().to_owned())
            });
            task.is_some()
        });
        finish(lab.program("scancel").args(task)).exits(0);
        head.join().unwrap()
    });
    ran.exits(0).says("was lost, and is submitted again");
    assert_eq!(lab.read("out/scores.json"), local.read("out/scores.json"));
}
