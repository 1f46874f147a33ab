//! What the measures declare holds for the code that counts them.

use std::collections::BTreeSet;

use leakmeter_protocol::Protocol;
use leakmeter_protocol::document::Document;
use leakmeter_protocol::measures::{MeasureId, MeasureKey, OnFailure};
use leakmeter_protocol::tally::{Figures, Standing};
use leakmeter_protocol::tasks::language::{self, Guess};
use leakmeter_protocol::tasks::rewrite::leakage::{
    Assessment, Item, Leakage, RiskTolerance, Sensitivity, literal,
};
use leakmeter_protocol::tasks::{Task, clean};

#[test]
fn each_measure_has_a_name_and_a_title_of_its_own() {
    let mut titles = BTreeSet::new();
    for id in MeasureId::all() {
        assert_eq!(MeasureKey::parse(id.name()).map(|key| key.id), Some(id));
        assert!(titles.insert(id.title()), "{id:?}");
    }
}

#[test]
fn a_task_ranks_by_the_first_measure_that_it_compares() {
    for protocol in (1..).map_while(|number| Protocol::try_from(number).ok()) {
        for task in Task::of_studies() {
            let rules = protocol.scoring().of(task);
            assert!(rules.ranking.is_none_or(|ranking| ranking.headline == rules.compared[0]), "{task:?}");
        }
    }
}

/// Each figure of a failed document, against its measure's declaration. `idle` holds the figures of a
/// tool that hid nothing.
fn assert_as_declared(failed: &Figures, idle: &Figures) {
    assert!(!failed.is_empty());
    for (name, figure) in failed {
        let declared = match MeasureKey::parse(name).unwrap().id.declaration().on_failure {
            OnFailure::NothingHidden => idle[name].value(),
            OnFailure::Scores(value) => Some(value),
            OnFailure::LeftOut => None,
        };
        assert_eq!(figure.value(), declared, "{name}");
    }
}

#[test]
fn a_failed_document_scores_what_its_measures_declare() {
    assert_as_declared(&clean::count(13, "Ida sang.", None), &Figures::new());

    let document = Document { lang: "en".into(), text: "Ida sang.".into(), ..Document::default() };
    let (figures, _) = language::count(&[document], &[Guess::Failed], &Standing::default());
    assert_as_declared(&figures[0], &Figures::new());

    let items = [Item { value: "Ida".into(), sensitivity: Sensitivity::High }];
    let failed = Assessment::of_missing(Some(&items), true).figures(RiskTolerance::Low);
    let leakage = Some(Leakage::of(&items, &literal(&items, "Ida sang.")));
    let unchanged = Assessment { leakage, utility: Some(1.0), ..Assessment::default() };
    assert_as_declared(&failed, &unchanged.figures(RiskTolerance::Low));
}
