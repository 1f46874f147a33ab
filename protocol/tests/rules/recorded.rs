//! Against values from sacreBLEU, rouge-score, SciPy and statsmodels. `recorded/record.py` made them.

use leakmeter_protocol::statistics::significance::{holm, mcnemar};
use leakmeter_protocol::tasks::detect::chrf::Chrf;
use leakmeter_protocol::tasks::rewrite::correlation::Correlation;
use leakmeter_protocol::tasks::rewrite::similarity::{bleu, rouge};
use serde_json::Value;

fn recorded(kind: &str) -> Vec<Value> {
    let all: Value = serde_json::from_str(include_str!("../recorded/values.json")).unwrap();
    all[kind].as_array().filter(|cases| !cases.is_empty()).unwrap().clone()
}

fn numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

fn assert_close(ours: Option<f64>, case: &Value, key: &str) {
    let theirs = case[key].as_f64();
    assert!(
        ours.is_some() == theirs.is_some() && (ours.unwrap_or(0.0) - theirs.unwrap_or(0.0)).abs() < 1e-9,
        "{key} is {ours:?} for {case}"
    );
}

#[test]
fn bleu_rouge_and_chrf_agree_with_their_reference_implementations() {
    for case in recorded("text") {
        let original = case["original"].as_str().unwrap();
        let rewritten = case["rewritten"].as_str().unwrap();
        assert_close(Some(bleu(original, rewritten)), &case, "bleu");
        assert_close(Some(Chrf::of(rewritten, original).score().unwrap_or(0.0)), &case, "chrf");
        rouge(original, rewritten)
            .into_iter()
            .zip(["rouge1", "rouge2", "rougeL"])
            .for_each(|(ours, key)| assert_close(Some(ours), &case, key));
    }
}

#[test]
fn the_three_correlations_agree_with_scipy_ties_included() {
    for case in recorded("correlation") {
        let ours = Correlation::of(&Vec::from_iter(numbers(&case["x"]).into_iter().zip(numbers(&case["y"]))));
        [(ours.kendall, "kendall"), (ours.pearson, "pearson"), (ours.spearman, "spearman")]
            .into_iter()
            .for_each(|(ours, key)| assert_close(ours, &case, key));
    }
}

#[test]
fn mcnemar_and_holm_agree_with_statsmodels() {
    for case in recorded("mcnemar") {
        assert_close(
            Some(mcnemar(case["only_a"].as_u64().unwrap(), case["only_b"].as_u64().unwrap())),
            &case,
            "p",
        );
    }
    for case in recorded("holm") {
        assert!(
            holm(&numbers(&case["p"]))
                .iter()
                .zip(numbers(&case["adjusted"]))
                .all(|(ours, theirs)| (ours - theirs).abs() < 1e-12),
            "{case}"
        );
    }
}
