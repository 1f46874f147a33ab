use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::lab::Lab;

const TWELVE: &str = "0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95";

/// Untuned, `tool` drops the names, which it scores 0.42. `other` never finds them.
pub fn study(lab: &Lab) -> &Lab {
    lab.notes(200).entry("other", "names = false").entry(
        "tool",
        &format!("threshold = 0.5\n[grid]\nthreshold = {{ kind = \"threshold\", values = [{TWELVE}] }}"),
    );
    lab.edit("tool/entry.toml", "[run]", "[run]\nthreshold_filters = true");
    lab.write(
        "study.toml",
        "entries = [\"./tool\", \"./other\"]\nresamples = 500\n\n[[data]]\npath = \"notes.jsonl\"\n",
    )
}

fn leak_rate(scored: &Value) -> &Value {
    &scored["datasets"]["notes"]["entries"]["tool"]["metrics"]["leak_rate"]["value"]
}

#[test]
fn tuning_sees_only_dev_groups_and_twelve_thresholds_cost_one_pass() {
    let lab = Lab::new();
    study(&lab).run("tune study.toml").exits(0);
    let dev = lab.sent("tool");
    assert_eq!(json!(dev.len()), lab.json("data inspect notes.jsonl")["split"]["dev_docs"]);
    let untuned = lab.json("run study.toml");
    let tuned = lab.json("run study.toml --track tuned");
    assert_eq!([leak_rate(&untuned), leak_rate(&tuned)], [0.5, 0.0]);
    let point = &tuned["datasets"]["notes"]["entries"]["tool"]["operating_points"][0];
    assert_eq!([&point["threshold"], &point["result"]["metrics"]["masked_recall"]["value"]], [0.4, 1.0]);

    let all = lab.sent("tool");
    let groups = |texts: &[String]| {
        BTreeSet::from_iter(texts.iter().map(|text| text[14..18].parse::<u32>().unwrap() / 2))
    };
    assert_eq!(all.len(), 200);
    assert!(groups(&dev).is_disjoint(&groups(&all[dev.len()..])));
}

#[test]
fn changing_a_label_map_runs_no_tool_and_the_language_switch_withholds_the_hint() {
    let lab = Lab::new();
    study(&lab).run("run study.toml --part dev").exits(0);
    lab.edit("tool/entry.toml", "email = \"EMAIL\"", "email = \"PHONE\"");
    let scores = lab.json("run study.toml --part dev");
    assert_eq!(crate::lab::row(&scores, "notes", "tool")["supported_types"], json!(["PERSON", "PHONE"]));
    assert_eq!(lab.logged("tool", "LOADED").len(), 1);
    assert!(lab.logged("tool", "GOT").last().unwrap().contains("\"lang\":\"en\""));
    lab.run("run study.toml --part dev --language native").exits(0);
    assert!(lab.logged("tool", "GOT").last().unwrap().contains("\"lang\":\"\""));
}

#[test]
fn unfair_grids_and_tuning_on_test_are_refused() {
    let lab = Lab::new();
    study(&lab).run("tune study.toml --part test").exits(2).says("dev part only").says("(rule: Tracks)");
    lab.edit("tool/entry.toml", "0.95]", "0.95, 0.99]");
    lab.run("tune study.toml").exits(2).says("13 candidates").says("(rule: Tracks)");
    study(&lab).edit("tool/entry.toml", "kind = \"threshold\"", "kind = \"word_list\"");
    lab.run("tune study.toml").exits(2).says("`word_list`, which is not allowed").says("(rule: Tracks)");
    assert!(lab.sent("tool").is_empty());
}

#[test]
fn the_tuned_track_refuses_a_missing_or_stale_frozen_file_and_documents_that_tuning_saw() {
    let lab = Lab::new();
    let tuned = "run study.toml --track tuned";
    study(&lab).run(tuned).exits(2).says("is missing").says("(rule: Tracks)");
    lab.run("tune study.toml").exits(0);
    lab.run(&format!("{tuned} --set tool.names=false"))
        .exits(2)
        .says("stale: tool changed")
        .says("(rule: Tracks)");
    lab.run(&format!("{tuned} --objective strict_f1")).exits(2).says("the objective changed");
    lab.run(&format!("{tuned} --data renamed=notes.jsonl"))
        .exits(2)
        .says("tuning saw")
        .says("(rule: Splits)");
    lab.edit(
        "study.frozen.json",
        "\"chosen\": 0,\n      \"operating_points\": [\n",
        "\"chosen\": 7,\n      \"operating_points\": [\n",
    );
    lab.run(tuned).exits(2).says("does not follow from the grid");
}

#[test]
fn a_changed_entry_needs_a_reason_even_after_the_files_are_renamed() {
    let lab = Lab::new();
    study(&lab).run("run study.toml").exits(0);
    lab.run("run study.toml").exits(0);
    lab.edit("tool/entry.toml", "threshold = 0.5", "threshold = 0.3");
    lab.run("run study.toml").exits(2).says("--reason").says("(rule: Ledger)");
    lab.write("new.jsonl", lab.read("notes.jsonl"))
        .write("new.toml", lab.read("study.toml").replace("notes", "new"));
    lab.run("run --entry tool --data notes.jsonl --out tried")
        .exits(0)
        .says("`publish` will ask for a reason");
    lab.run("run new.toml").exits(2).says("(rule: Ledger)");
    lab.run("publish tried --out bundle").exits(2).says("(rule: Ledger)");
    lab.run("run new.toml --reason lowered-the-threshold").exits(0);
    lab.run("publish --out bundle").exits(0);
    assert!(lab.read("bundle/TABLES.md").contains("lowered-the-threshold"));
    lab.run("publish tried --out other-bundle --reason was-trying").exits(0);
    assert!(!lab.read("other-bundle/TABLES.md").contains("lowered-the-threshold"));
}

#[test]
fn all_of_a_studys_mistakes_come_at_once_with_their_lines() {
    let lab = Lab::new();
    lab.write(
        "study.toml",
        "entries = [\"scrubadub\",\n  \"nobody\"]\nsed = 3\nn = \"many\"\nobjective = \
         \"leak\"\n\n[[data]]\npath = \"gone.jsonl\"\nkynd = \"real\"\n",
    );
    let wanted = [
        "study.toml:2: unknown entry",
        "study.toml:3: unknown key `sed`. Did you mean `seed`?",
        "study.toml:4: a sample size",
        "study.toml:5: there is no measure",
        "study.toml:8: ",
        "study.toml:9: unknown key `kynd`",
    ];
    wanted
        .into_iter()
        .fold(lab.run("run study.toml").exits(2).says("6 mistakes"), |ran, mistake| ran.says(mistake));
    lab.run("init new.toml").exits(0);
    lab.notes(9).entry("tool", "").run("run new.toml --entry tool --data notes.jsonl").exits(0);
}

#[test]
fn excluded_and_unknown_cells_enter_no_compared_average() {
    let lab = Lab::new();
    lab.notes(60)
        .entry("seen", "[exposure]\ntrained = [\"nemotron\"]")
        .entry("clean", "[exposure]")
        .entry("silent", "")
        .entry("worse", "names = false\n[exposure]");
    let scored =
        lab.json("run --entry seen --entry clean --entry silent --entry worse --data gretel=notes.jsonl");
    assert_eq!(
        ["seen", "clean", "silent"]
            .map(|entry| scored["datasets"]["gretel"]["entries"][entry]["contamination"].clone()),
        ["excluded", "clean", "unknown"]
    );
    let tables = &scored["tables"][0];
    assert_eq!(
        ["own", "unknown", "same_set"]
            .map(|table| Vec::from_iter(tables[table].as_object().unwrap().keys().cloned())),
        [vec!["clean", "worse"], vec!["silent"], vec![]]
    );
    assert!(
        tables["pairwise"]
            .as_array()
            .unwrap()
            .iter()
            .all(|pair| pair["a"] == "clean" && pair["b"] == "worse")
    );
}

#[test]
fn the_three_views_score_all_shared_and_own_types() {
    let lab = Lab::new();
    lab.notes(10).entry("tool", "").entry("mail", "").edit("mail/entry.toml", "name = \"PERSON\"", "");
    let scores = lab.json("run --entry tool --entry mail --data notes.jsonl --part all");
    let entries = &scores["datasets"]["notes"]["entries"];
    let gold = |entry: &str| {
        [&entries[entry], &entries[entry]["views"]["shared"], &entries[entry]["views"]["supported"]]
            .map(|view| view["counts"]["gold"].clone())
    };
    assert_eq!([gold("tool"), gold("mail")], [[20, 10, 20], [20, 10, 10]]);
}

#[test]
fn the_scores_file_is_the_same_across_thread_counts_batch_sizes_and_entry_order() {
    let scores = |threads: u32, entries: &str, batch: u32| {
        let lab = Lab::new().with("RAYON_NUM_THREADS", threads);
        study(&lab).edit("tool/entry.toml", "[run]", &format!("[run]\nbatch = {batch}"));
        lab.run(&format!("run {entries} --data notes.jsonl --data generated --n 80 --out out")).exits(0);
        lab.read("out/scores.json")
    };
    assert_eq!(scores(1, "--entry tool --entry other", 1), scores(5, "--entry other --entry tool", 50));
}

#[test]
fn without_a_common_ranking_wins_give_the_order_and_the_budget_is_still_named() {
    let lab = Lab::new();
    lab.notes(60).records("more.jsonl", (100..160).map(|at| crate::lab::note(at, "")));
    lab.entry("fair", "names = false\n[exposure]").entry("good", "[exposure]");
    for (entry, dataset) in [("one", "gretel"), ("two", "openpii")] {
        lab.entry(entry, &format!("[exposure]\ntrained = [\"{dataset}\"]"));
    }
    let line = "run --entry fair --entry good --entry one --entry two --data gretel=notes.jsonl --data \
         openpii=more.jsonl --out run";
    let page = || {
        lab.run(line).exits(0);
        lab.run("report run --out page.html").exits(0);
        lab.read("page.html")
    };
    let said = page();
    assert!(
        said.contains("there is no common ranking")
            && said.contains("clean for both: Real gaps in missed values")
    );
    // Where gold marks no name, masking names is over-masking.
    let unnamed = |at| {
        let mut note = crate::lab::note(at, "");
        note["spans"].as_array_mut().unwrap().remove(0);
        note
    };
    lab.records("notes.jsonl", (200..260).map(unnamed)).records("more.jsonl", (300..360).map(unnamed));
    assert!(page().contains("Over the over-masking budget, and so not ranked: good, one and two."));
}
