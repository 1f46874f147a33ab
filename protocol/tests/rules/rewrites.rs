use leakmeter_protocol::Protocol;
use leakmeter_protocol::document::{Answer, Document};
use leakmeter_protocol::scores::Settings;
use leakmeter_protocol::tally::{Figure, Figured, Kind, Tally};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::clean::{self, soil};
use leakmeter_protocol::tasks::rewrite::leakage::RiskTolerance::{High, Low, Minimal, Moderate};
use leakmeter_protocol::tasks::rewrite::leakage::{Assessment, Item, Leakage, Sensitivity, literal, utility};
use leakmeter_protocol::tasks::rewrite::similarity::{TokenVectors, bertscore, rouge, word_level};
use leakmeter_protocol::totals::tally_of_totals;

#[test]
fn leakage_weighs_sensitivity_by_confidence_and_utility_doubles_critical_units() {
    let items = [Sensitivity::High, Sensitivity::Medium, Sensitivity::Low]
        .map(|sensitivity| Item { value: "x".into(), sensitivity });
    assert_eq!(
        Leakage::of(&items, &[None, Some(0.5), Some(1.0)]),
        Leakage { mass: 0.6, rate: 6.0 / 19.0, any_high: false }
    );
    assert_eq!(Leakage::of(&[], &[]), Leakage::default());
    assert_eq!(utility([(true, 1.0), (false, 0.25)]), Some(0.75));
}

#[test]
fn each_preset_acts_only_past_its_limits() {
    let leakage = |mass, any_high| Leakage { mass, rate: 0.0, any_high };
    for (preset, repair_above, floor, review_above) in
        [(Minimal, 0.6, 0.6, 1.0), (Low, 1.0, 0.5, 2.0), (Moderate, 1.5, 0.4, 2.5), (High, 2.0, 0.3, 3.0)]
    {
        assert!(
            !preset.needs_repair(leakage(repair_above, false))
                && preset.needs_repair(leakage(repair_above + 0.01, false))
        );
        assert_eq!(preset.needs_repair(leakage(0.1, true)), preset != High);
        let review = |mass, any_high, utility| {
            Assessment {
                leakage: Some(leakage(mass, any_high)),
                utility: Some(utility),
                ..Assessment::default()
            }
            .needs_human_review(preset)
            .unwrap()
        };
        assert_eq!(
            [
                review(review_above, false, floor),
                review(review_above + 0.01, false, 1.0),
                review(0.0, false, floor - 0.01),
                review(0.1, true, 1.0)
            ],
            [false, true, true, true]
        );
        assert_eq!(Assessment::default().needs_human_review(preset), None);
    }
}

#[test]
fn bertscore_matches_each_token_with_its_nearest() {
    let a = TokenVectors { words: &[2.0, 0.0, 0.0, 1.0], special: &[] };
    let b = TokenVectors { words: &[1.0, 0.0], special: &[] };
    assert!((bertscore(&a, &b, 2) - 2.0 / 3.0).abs() < 1e-6);
}

#[test]
fn word_level_figures_count_unchanged_and_distinct_words() {
    let figures = word_level("red fox", &["red dog", "red cat", "Red fox", "tan cat"]);
    assert_eq!([figures["unchanged_rate"].value(), figures["support_size"].value()], [Some(0.5), Some(2.5)]);
}

#[test]
fn cleaning_tells_an_idle_a_perfect_and_a_destructive_cleaner_apart() {
    let text = "All human beings are born free";
    for (output, wanted) in
        [(soil(13, text), [0.0, 1.0]), (text.into(), [1.0, 1.0]), (String::new(), [1.0, 0.0])]
    {
        let figures = clean::count(13, text, Some(&output));
        assert_eq!(["noise_removed", "words_kept"].map(|name| figures[name].value().unwrap()), wanted);
    }
}

#[test]
fn lowering_the_case_hides_nothing_from_the_literal_judge() {
    let items = ["London", "Ida Sand", "Ove"]
        .map(|value| Item { value: value.into(), sensitivity: Sensitivity::High });
    assert_eq!(literal(&items, "ms sand of london"), [Some(1.0), Some(1.0), None]);
}

#[test]
fn a_mean_over_many_documents_follows_from_its_published_totals() {
    let documents = vec![Document::default(); 9000];
    let answers = vec![Answer::default(); 9000];
    let figures = vec![[("jaccard".into(), Figure::Mean(Some(0.75)))].into(); 9000];
    let row = Figured { name: "tool".into(), standing: Default::default(), answers: &answers, figures };
    let settings = Settings { task: Task::Rewrite, seed: 13, resamples: 0, overmask_budget: 0.1 };
    let scores = Protocol::CURRENT
        .summarise(&[Tally::of_figures("data", Kind::Text, &documents, vec![row])], &settings);
    let again =
        Protocol::CURRENT.summarise(&[tally_of_totals("data", &scores.datasets["data"]).unwrap()], &settings);
    let pooled = &again.datasets["data"].entries["tool"].full;
    assert_eq!((pooled.counts["docs"], pooled.estimate("jaccard").value), (9000, Some(0.75)));
}

#[test]
fn rouge_l_is_exact_on_long_repetitive_texts() {
    let line = |at: usize, user: &str| format!("login ok user {user} retry {}\n", at % 3);
    let original: String = (0..3000).map(|at| line(at, "ida")).collect();
    let redacted: String = (0..3000).map(|at| line(at, "someone")).collect();
    assert_eq!(rouge(&original, &redacted)[2], 5.0 / 6.0);
    let halves = ["a b ".repeat(2000), "c ".repeat(3000)];
    let swapped = rouge(&halves.concat(), &(halves[1].clone() + &halves[0]));
    assert_eq!(swapped[2], 4.0 / 7.0);
}
