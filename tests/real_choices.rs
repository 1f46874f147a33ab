//! `recommend` with real tools on real data.

use serde_json::Value;

use crate::lab::{Lab, public, row};
use crate::real_tools::walk_through;

#[test]
#[ignore = "needs the network and public data"]
fn on_public_data_the_written_choice_has_the_counts_that_were_reported() {
    let studies = [("tab-144", "presidio"), ("meddocan", "presidio-multilingual")];
    for (dataset, presidio) in studies {
        let lab = Lab::equipped();
        let data = format!("--data {dataset}={} --n 20", public(&format!("data/{dataset}")));
        let entries = format!("--entry {presidio} --entry datafog --entry scrubadub --dev-n 20");
        let found = lab.json(&format!("recommend {data} {entries} --out choice"));
        assert!(found["choice"]["members"].as_array().unwrap().contains(&presidio.into()));

        let again = lab.json(&format!("run {data} --entry ./choice --fresh"));
        assert_eq!(row(&again, dataset, "choice")["counts"], found["choice"]["test"]["counts"]);
    }
}

#[test]
#[ignore = "needs the network and public data"]
fn on_public_data_the_choice_misses_at_most_a_third_of_what_its_better_tool_does() {
    for dataset in ["meddocan", "tab-144", "asq-phi"] {
        let lab = Lab::equipped();
        let data = format!("--data {dataset}={} --policy identifiers", public(&format!("data/{dataset}")));
        let study = format!("{data} --entry presidio-multilingual --entry datafog --resamples 500");
        let choice = &lab.run(&format!("recommend {study} --json")).json()["choice"]["test"];
        let alone = lab.json(&format!("run {study}"));
        let rate = |scores: &Value, measure: &str| scores["metrics"][measure]["value"].as_f64().unwrap();
        for tool in ["presidio-multilingual", "datafog"] {
            assert!(
                3.0 * rate(choice, "miss_rate") <= rate(row(&alone, dataset, tool), "miss_rate"),
                "{dataset}"
            );
        }
        assert!(rate(choice, "overmask_rate") <= 0.1, "{dataset}");
    }
}

#[test]
#[ignore = "needs the network"]
fn the_walk_goes_from_a_labelled_file_to_a_recommendation() {
    walk_through(&Lab::equipped(), "decide")
        .says("Deploy my-patterns and presidio")
        .says("would still hold a value")
        .says("No regression is shown");
}
