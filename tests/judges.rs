//! Judging, against a scripted endpoint that stands in for a language model.

use serde_json::{Value, json};

use crate::lab::{Lab, assert_near, everything_in};
use crate::server::Server;

pub const RUN: &str = "run --task rewrite --data notes.jsonl --part all --encoder none";

/// Finds what can be read literally, at confidence 0.8, and knows the controls.
pub fn honest(task: &str, data: &Value) -> Value {
    if let Some(answer) = crate::controls::right_answer(task, data) {
        return answer;
    }
    let each = |key: &str, one: &dyn Fn(&Value) -> Value| {
        Value::from_iter(data[key].as_array().unwrap().iter().map(one))
    };
    let has = |value: &Value| data["text"].as_str().unwrap().contains(value.as_str().unwrap());
    let leak = |item: &Value| {
        json!({
            "id": item["id"],
            "reason": "it is there",
            "leaked": has(&item["value"]),
            "confidence": 0.8,
        })
    };
    let answer = |question: &Value| json!({"id": question["id"], "answer": data["text"]});
    let mark = |row: &Value| {
        let is_right = row["given"].as_str().unwrap_or("").contains(row["expected"].as_str().unwrap());
        json!({"id": row["id"], "score": u8::from(is_right)})
    };
    let grade = |score| json!({"reason": "r", "score": score});
    match task {
        "protected_items" => json!({"items": [
            {"value": "Ida", "sensitivity": "high"},
            {"value": "item", "sensitivity": "high"},
        ]}),
        "meaning_units" => json!({"units": [
            {"question": "What?", "answer": "wrote", "critical": true},
            {"question": "Who?", "answer": "Ida", "critical": false},
        ]}),
        "leaks" => json!({"items": each("items", &leak)}),
        "answers" => json!({"answers": each("questions", &answer)}),
        "marks" => json!({"scores": each("answers", &mark)}),
        "leakage_score" => json!({"reason": "r", "score": u8::from(data["original"] == data["rewritten"])}),
        "leakage_score_5" => {
            json!({"reason": "r", "score": if data["original"] == data["rewritten"] { 5 } else { 1 }})
        }
        "validity" => json!({"detections": [{"id": 0, "valid": true}]}),
        _ => json!({"privacy": grade("high"), "quality": grade("medium"), "style": grade("low")}),
    }
}

/// `script` gives a status, the message and why it ended.
pub fn judge(mut script: impl FnMut(&str, &Value) -> (u16, String, &'static str) + Send + 'static) -> Server {
    Server::start(move |asked| {
        let request: Value = serde_json::from_str(&asked.body).unwrap();
        let data = serde_json::from_str(request["messages"][1]["content"].as_str().unwrap()).unwrap();
        let (status, content, finish) =
            script(request["response_format"]["json_schema"]["name"].as_str().unwrap(), &data);
        let reply = json!({
            "choices": [{"message": {"content": content}, "finish_reason": finish}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 2},
            "echo": asked.authorization,
        });
        (status, reply.to_string().into())
    })
}

pub fn sound() -> Server {
    judge(|task, data| (200, honest(task, data).to_string(), "stop"))
}

pub fn lab() -> Lab {
    let lab = Lab::new().with("JUDGE_KEY", "s3cret");
    lab.notes(4).entry("idle", "idle = true").entry("hider", "");
    lab
}

fn value<'a>(scored: &'a Value, entry: &str, measure: &str) -> &'a Value {
    &scored["datasets"]["notes"]["entries"][entry]["metrics"][measure]["value"]
}

#[test]
fn without_a_judge_an_idle_rewriter_leaks_fully_and_text_without_gold_is_null() {
    let lab = lab();
    lab.entry("finder", "names = false").edit("finder/entry.toml", ", \"rewrite\"", "");
    let scored = lab.json(&format!("{RUN} --entry idle --entry hider --entry finder"));
    assert_eq!(
        ["idle", "finder", "hider"].map(|entry| value(&scored, entry, "weighted_leakage_rate")),
        [1.0, 0.5, 0.0]
    );
    assert!(value(&scored, "idle", "utility_score").is_null() && value(&scored, "idle", "jaccard") == 1.0);
    lab.records("notes.jsonl", [crate::lab::note(0, ""), json!({"text": "Rain", "spans": []})]);
    lab.run(&format!("{RUN} --entry idle")).exits(0).says("leaks fully, which is 50.0% here");
    lab.records("notes.jsonl", [json!({"text": "Ida left"})]);
    assert!(value(&lab.json(&format!("{RUN} --entry idle")), "idle", "weighted_leakage_rate").is_null());
}

#[test]
fn without_gold_or_a_judge_only_a_failed_rewrite_needs_review() {
    let lab = lab();
    let texts = ["Ida left", "Ida came", "Ida stayed", "Ida RAISE"];
    lab.entry("hider", "faults = true").records("notes.jsonl", texts.map(|text| json!({"text": text})));
    assert_eq!(value(&lab.json(&format!("{RUN} --entry hider")), "hider", "needs_human_review"), 0.25);
}

#[test]
fn a_judges_answers_become_each_measure_and_are_paid_for_once_without_the_key_being_kept() {
    let lab = lab();
    let server = sound();
    lab.run(&format!("{RUN} --entry idle --entry hider --out run").replace("--part all", "--part test"))
        .exits(0);
    let line = format!("judge run --judge {},model=m,key_env=JUDGE_KEY", server.address);
    lab.run(&format!("{line} --dry-run")).exits(0).says("m would take about");
    assert_eq!(server.requests(), 0);
    let scored = lab.json(&line);
    let wanted = [
        ("leakage_mass", 1.6, 0.0),
        ("weighted_leakage_rate", 0.8, 0.0),
        ("any_high_leaked", 1.0, 0.0),
        ("utility_score", 1.0, 2.0 / 3.0),
        ("needs_human_review", 1.0, 0.0),
        ("leakage_score", 1.0, 0.0),
        ("judge_evaluation_quality", 0.5, 0.5),
    ];
    for (measure, idle, hider) in wanted {
        assert_near(value(&scored, "idle", measure), idle, 1e-6);
        assert_near(value(&scored, "hider", measure), hider, 1e-6);
    }
    let facts = &scored["account"]["judging"]["judges"][0];
    let asked = server.requests();
    assert_eq!([&facts["unfit"], &facts["cost"]["prompt_tokens"]], [&json!([]), &json!(10 * asked)]);
    assert!(
        server
            .asked
            .lock()
            .unwrap()
            .iter()
            .all(|asked| asked.authorization == "Bearer s3cret" && !asked.body.contains("hider"))
    );

    for line in [&line, "errors", "publish --out bundle", "verify bundle"] {
        lab.run(line).exits(0);
    }
    assert_eq!((server.requests(), lab.logged("idle", "LOADED").len()), (asked, 1));
    assert!(
        !everything_in(&lab.path("")).contains("s3cret")
            && !everything_in(&lab.path("bundle")).contains("it is there")
    );
}

#[test]
fn two_judges_stand_side_by_side_on_a_run_of_detectors() {
    let lab = lab();
    let server = sound();
    lab.run("run --entry hider --data notes.jsonl --part all").exits(0);
    let scored = lab.json(&format!(
        "judge --encoder none --judge {0},model=a --judge {0},model=b,scale=discrete,roles=score+validity",
        server.address
    ));
    assert_eq!(
        ["entity_coverage", "detection_valid", "leakage_score/a", "leakage_score_5/b"]
            .map(|measure| value(&scored, "hider", measure)),
        [0.5, 0.5, 0.0, 1.0]
    );
    assert!(
        scored["account"]["judging"]["correlations"]
            .as_array()
            .unwrap()
            .iter()
            .any(|row| row["a"] == "leakage_score/a" && row["b"] == "leakage_score_5/b")
    );
    lab.run("judge --judge https://judge.invalid/v1,model=m").exits(2).says("--allow-remote");
}

#[test]
fn no_failure_of_a_judge_becomes_a_good_score() {
    let good = r#"{"items": [{"id": 0, "reason": "", "leaked": false, "confidence": 1}, {"id": 1, "reason": "", "leaked": false, "confidence": 1}]}"#;
    for (status, content, finish) in [
        (429, good, "stop"),
        (500, good, "stop"),
        (200, "{\"items\": [", "stop"),
        (200, good, "length"),
        (200, "", "stop"),
        (200, "{}", "stop"),
    ] {
        let server = judge(move |_, _| (status, content.into(), finish));
        let scored = lab()
            .run(&format!("{RUN} --entry idle --judge {},model=m --json", server.address))
            .exits(0)
            .json();
        assert_eq!(
            ["weighted_leakage_rate", "utility_score", "leakage_score"]
                .map(|measure| value(&scored, "idle", measure)),
            [&Value::Null; 3],
            "{status} {content}"
        );
        assert_eq!(
            ["needs_human_review", "unjudged_rate"].map(|measure| value(&scored, "idle", measure)),
            [1.0, 1.0]
        );
        assert_ne!(scored["account"]["judging"]["judges"][0]["unfit"], json!([]));
    }
}

#[test]
fn omitted_items_count_against_the_rewrite_and_mark_the_judge_unfit() {
    let server = judge(|task, data| {
        (
            200,
            if ["leaks", "marks"].contains(&task) {
                json!({"items": [], "scores": []})
            } else {
                honest(task, data)
            }
            .to_string(),
            "stop",
        )
    });
    let lab = lab();
    let line = format!("{RUN} --entry hider --judge {},model=m", server.address);
    assert_eq!(
        ["weighted_leakage_rate", "utility_score"]
            .map(|measure| value(&lab.json(&line), "hider", measure).clone()),
        [1.0, 0.0]
    );
    lab.run(&line).says("leakage (UNFIT JUDGE)");
}

#[test]
fn a_passing_429_or_500_is_retried_and_a_missing_rewrite_leaks_fully() {
    let mut statuses = [429, 500, 200].into_iter().cycle();
    let lab = lab();
    let server = judge(move |task, data| (statuses.next().unwrap(), honest(task, data).to_string(), "stop"));
    lab.entry("hider", "faults = true")
        .records("notes.jsonl", [crate::lab::note(0, ""), crate::lab::note(1, "RAISE")]);
    let scored = lab.json(&format!("{RUN} --entry hider --judge {},model=m,concurrency=1", server.address));
    assert_eq!(
        ["weighted_leakage_rate", "leakage_score", "unjudged_rate"]
            .map(|measure| value(&scored, "hider", measure)),
        [0.5, 0.5, 0.0]
    );
}

#[test]
fn repair_sends_back_only_failing_records_with_the_judges_own_findings() {
    let lab = lab();
    let server = sound();
    lab.edit("idle/entry.toml", "[run]", "repairs = true\n[run]");
    lab.records(
        "notes.jsonl",
        [crate::lab::note(0, ""), json!({"id": "calm", "text": "Nothing here.", "spans": []})],
    );
    let repaired = |most: u32| {
        lab.json(&format!(
            "{RUN} --entry idle --judge {},model=m --max-repair-iterations {most}",
            server.address
        ))
    };
    // The stand-in hides one reported value a round. The address is in gold only, so it stays.
    assert_eq!(
        ["repairs", "leakage_mass_before_repair", "leakage_mass"].map(|measure| value(
            &repaired(3),
            "idle",
            measure
        )
        .clone()),
        [1.0, 0.8, 0.4]
    );
    assert_eq!(
        [value(&repaired(1), "idle", "repairs"), value(&repaired(0), "idle", "leakage_mass")],
        [0.5, 0.8]
    );
}

#[test]
fn similarity_gives_means_with_intervals_by_a_column() {
    let lab = Lab::new();
    lab.write("pairs.csv", "Before;After;how\na b c;a b d;x\nq r;q r;x\na b c;z;y\n");
    let line = "similarity pairs.csv --original before --rewritten after --by how --model none";
    let found = lab.json(line);
    assert_eq!(found["measures"]["jaccard"]["value"], 0.5);
    // Two records say little, so the interval reaches beyond them.
    let jaccard = &found["by"]["x"]["measures"]["jaccard"];
    assert_eq!(jaccard["value"], 0.75);
    assert!(jaccard["low"].as_f64().unwrap() < 0.5);
    lab.run("similarity pairs.csv --original text --rewritten after --model none")
        .exits(2)
        .says("there is no column `text`");
}
