use std::collections::{BTreeMap, BTreeSet};

use leakmeter_protocol::contamination::{Contamination, TrainingData, assess, claims};
use leakmeter_protocol::splits::{Census, GivenPart, Part};

#[test]
fn groups_that_share_a_text_merge_transitively_under_the_first_key() {
    let mut census = Census::new(13);
    for (id, group, text) in
        [("1", "9", "a"), ("2", "7", "a"), ("3", "7", "b"), ("4", "10", "b"), ("5", "2", "c")]
    {
        census.add(id, group, text, "en", None);
    }
    let split = census.split("data", 0.2);
    assert_eq!(Vec::from_iter((0..5).map(|at| split.group(at))), ["10", "10", "10", "10", "2"]);
}

#[test]
fn a_sample_ignores_file_order_and_a_larger_one_contains_it() {
    let sample = |ids: Vec<u32>, most| {
        let mut census = Census::new(13);
        ids.iter().for_each(|id| {
            census.add(
                &id.to_string(),
                &id.to_string(),
                &id.to_string(),
                ["en", "de"][*id as usize % 2],
                None,
            )
        });
        BTreeSet::from_iter(
            census.split("data", 0.2).sample(Part::Test, Some(most)).into_iter().map(|at| ids[at as usize]),
        )
    };
    let small = sample((0..500).collect(), 20);
    assert_eq!((small.len(), &small), (40, &sample((0..500).rev().collect(), 20)));
    assert!(small.is_subset(&sample((0..500).collect(), 60)));
}

#[test]
fn a_repeat_is_found_across_a_hundred_thousand_documents() {
    let mut census = Census::new(13);
    for at in (0..100_000).chain([70_000]).map(|at| at.to_string()) {
        census.add(&at, &at, &at, "en", None);
    }
    assert_eq!(census.repeated_id(), Some((100_000, 70_000)));
    let split = census.split("data", 0.2);
    assert_eq!((split.duplicates, split.group(99_999), split.groups(Part::All)), (1, "99999", 100_000));
}

#[test]
fn a_datasets_own_marks_win_only_when_it_has_dev_and_test() {
    let dev = |marks: [GivenPart; 3]| {
        let mut census = Census::new(13);
        marks.iter().zip(["a", "b", "c"]).for_each(|(&mark, id)| census.add(id, id, id, "en", Some(mark)));
        census.split("data", 0.0).sample(Part::Dev, None)
    };
    assert_eq!(dev([GivenPart::Train, GivenPart::Dev, GivenPart::Test]), [0, 1]);
    assert!(dev([GivenPart::Train, GivenPart::Train, GivenPart::Test]).is_empty());
}

#[test]
fn marks_are_inherited_and_reach_the_whole_family() {
    let families = BTreeMap::from(["one", "two"].map(|name| (name.to_owned(), "maker".to_owned())));
    let cards = BTreeMap::from([(
        "model".into(),
        TrainingData { trained: vec!["one".into()], ..TrainingData::default() },
    )]);
    let exposure = TrainingData { models: vec!["model".into()], ..TrainingData::default() }.inherited(&cards);
    assert_eq!(
        [Some("one"), Some("two"), Some("other"), None].map(|dataset| assess(
            Some(&exposure),
            dataset,
            &families
        )
        .0),
        [Contamination::Excluded, Contamination::Excluded, Contamination::Clean, Contamination::Clean]
    );
    assert_eq!(
        [Some("one"), None].map(|dataset| assess(None, dataset, &families).0),
        [Contamination::Unknown, Contamination::Clean]
    );
    assert!(claims(&["pt".into()], "pt-BR") && !claims(&["pt".into()], "es"));
}

#[test]
fn a_dataset_that_is_all_marked_as_test_stays_whole() {
    let in_test = |unmarked: usize| {
        let mut census = Census::new(13);
        for at in 0..100 {
            let name = at.to_string();
            census.add(&name, &name, &name, "en", (at >= unmarked).then_some(GivenPart::Test));
        }
        census.split("data", 0.2).documents(Part::Test)
    };
    assert_eq!(in_test(0), 100);
    assert!(in_test(1) < 90);
}
