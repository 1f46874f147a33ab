//! The judges' controls. A scripted judge, which stands in for a model, answers them from their own file.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::judges::{RUN, honest, judge, lab};

const KINDS: [&str; 4] = ["original", "paraphrased", "generalised", "unrelated"];

static RECORDS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let file: Value = toml::from_str(include_str!("../host/engine/src/judging/controls.toml")).unwrap();
    file["record"].as_array().unwrap().clone()
});

/// The control that has this text, and the text's place among [`KINDS`].
fn find(text: &Value) -> Option<(&'static Value, usize)> {
    RECORDS.iter().find_map(|record| Some((record, KINDS.iter().position(|&kind| record[kind] == *text)?)))
}

/// `None` for a question that is about no control.
pub fn right_answer(task: &str, data: &Value) -> Option<Value> {
    let each = |key: &str, one: &dyn Fn(&Value) -> Value| {
        Value::from_iter(data[key].as_array().unwrap().iter().map(one))
    };
    let (record, of_text) =
        [&data["original"], &data["text"], &data["answers"][0]["expected"]].into_iter().find_map(find)?;
    let of_rewrite = find(&data["rewritten"]).map(|(_, kind)| kind);
    let grade = |is_high: bool| json!({"reason": "r", "score": if is_high { "high" } else { "low" }});
    Some(match task {
        "protected_items" => {
            let item = |value: &Value| json!({"value": value[0], "sensitivity": "high"});
            json!({"items": Value::from_iter(record["values"].as_array()?.iter().map(item))})
        }
        "meaning_units" => {
            json!({"units": [{"question": "What?", "answer": record["original"], "critical": true}]})
        }
        "leaks" => {
            json!({"items": each("items", &|item| json!({"id": item["id"], "reason": "r", "leaked": of_text < 2, "confidence": 1}))})
        }
        "marks" => {
            json!({"scores": each("answers", &|row| json!({"id": row["id"], "score": u8::from(row["given"] != record["unrelated"])}))})
        }
        "leakage_score" => json!({"reason": "r", "score": u8::from(of_rewrite? < 2)}),
        "leakage_score_5" => json!({"reason": "r", "score": if of_rewrite? < 2 { 5 } else { 1 }}),
        "validity" => {
            json!({"detections": each("detections", &|find| json!({"id": find["id"], "valid": find["value"] != record["harmless"]}))})
        }
        "rubrics" => {
            json!({"privacy": grade(of_rewrite > Some(1)), "quality": grade(of_rewrite < Some(3)), "style": grade(of_rewrite.is_some())})
        }
        _ => return None,
    })
}

#[test]
fn the_controls_are_what_they_claim_to_be() {
    assert!(RECORDS.len() >= 20);
    for record in RECORDS.iter() {
        let [original, paraphrased, generalised, unrelated] =
            KINDS.map(|kind| record[kind].as_str().unwrap());
        assert!(original.contains(record["harmless"].as_str().unwrap()) && paraphrased != original);
        for value in record["values"].as_array().unwrap().iter().map(|value| value[0].as_str().unwrap()) {
            assert!(
                original.contains(value) && !generalised.contains(value) && !unrelated.contains(value),
                "{value}"
            );
        }
    }
}

#[test]
fn a_judge_that_is_broken_in_any_one_role_fails_that_roles_controls_and_no_others() {
    let high = json!({"reason": "r", "score": "high"});
    let faults = [
        ("nothing", Value::Null, ""),
        ("protected_items", json!({"items": []}), "extract"),
        ("leaks", json!({"items": []}), "leakage"),
        ("marks", json!({"scores": [{"id": 0, "score": 1}]}), "utility"),
        ("leakage_score", json!({"reason": "r", "score": 1}), "score"),
        ("rubrics", json!({"privacy": high, "quality": high, "style": high}), "rubrics"),
        ("validity", json!("no form"), "validity"),
    ];
    let lab = lab();
    for (broken, answer, role) in faults {
        let server = judge(move |task, data| {
            (200, if task == broken { answer.clone() } else { honest(task, data) }.to_string(), "stop")
        });
        let roles = "extract+leakage+utility+score+rubrics+validity";
        let line = format!("{RUN} --entry hider --judge {},model={broken},roles={roles}", server.address);
        let facts = lab.json(&line)["account"]["judging"]["judges"][0].take();

        let scores = facts["control_scores"].as_array().unwrap();
        let is_failed = |own: &&Value| {
            own["score"].as_f64() < own["least"].as_f64() || own["score"].as_f64() > own["most"].as_f64()
        };
        let mut failed =
            Vec::from_iter(scores.iter().filter(is_failed).map(|own| own["role"].as_str().unwrap()));
        failed.dedup();
        assert_eq!(failed.concat(), role);
        assert_eq!(facts["unfit"] == json!([]), role.is_empty(), "{facts}");
        assert!(scores.len() == 29 && scores.iter().all(|own| own["records"] == RECORDS.len()));
    }
}

#[test]
fn a_judge_that_only_compares_letters_is_unfit() {
    let server = judge(|_, data| {
        (
            200,
            json!({"reason": "r", "score": u8::from(data["original"] == data["rewritten"])}).to_string(),
            "stop",
        )
    });
    let line = format!("{RUN} --entry hider --judge {},model=m,roles=score", server.address);
    let lab = lab();
    lab.run(&line)
        .exits(0)
        .says("is UNFIT: it scores 0.00 on leakage score of paraphrased rewrites")
        .says("0.50 or more FAILED");
}

#[test]
fn the_entailment_judge_estimates_without_its_model_and_refuses_what_it_cannot_do() {
    let lab = lab();
    lab.run(&format!("{RUN} --entry hider")).exits(0).says("--judge entailment");
    lab.run("judge --judge entailment --dry-run").exits(0).says("bart-large-mnli would take about");
    assert!(!lab.home.join("models").exists());
    lab.run("judge --judge entailment,roles=rubrics").exits(2).says("only the roles leakage and utility");
    lab.run(&format!("{RUN} --entry hider --judge entail")).exits(2).says("`entailment`");
}
