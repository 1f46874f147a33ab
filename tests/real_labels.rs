//! Labelling, with a real browser, real tools, real data and a real model.

use std::collections::BTreeMap;

use leakmeter_engine::store::Store;
use leakmeter_protocol::document::Document;
use leakmeter_protocol::questions::{Cover, Dispute, Disputes, Reply, Sample, conclude, counted_words};
use leakmeter_protocol::tasks::detect::Detection;
use leakmeter_protocol::tasks::detect::ranges::Ranges;
use leakmeter_protocol::text::Text;
use leakmeter_runs::{AlignedAnswers, Run};
use serde_json::{Value, json};

use crate::lab::{BINARY, Lab, finish, public, repository};
use crate::labels::Page;
use crate::questions::tickets;
use crate::real_tools::{run_script, shell_blocks};

const REPLAYS: u64 = 1000;

#[test]
#[ignore = "needs Chromium, and `npm ci`"]
fn the_page_is_worked_by_keyboard_alone_and_survives_a_kill() {
    finish(Lab::new().program("node").arg(repository("tests/browser/label.mjs")).arg(BINARY)).exits(0);
}

#[test]
#[ignore = "needs Chromium, and `npm ci`"]
fn the_page_is_worked_with_the_mouse_and_in_two_tabs() {
    finish(Lab::new().program("node").arg(repository("tests/browser/label_mouse.mjs")).arg(BINARY)).exits(0);
}

/// For each entry, the words in gold that it does not wholly mask, counted with no sampling.
fn missed_words(detection: &Detection, gold: &[Ranges]) -> Vec<f64> {
    let in_document = |entry: usize, at: usize| {
        let text = Text::new(&detection.documents[at].text);
        let mask = Ranges::of(&detection.predictions(entry, at, &text).unwrap());
        counted_words(&text)
            .into_iter()
            .filter(|&(start, end)| gold[at].touches(start, end) && !mask.covers(start, end))
            .count()
    };
    (0..detection.entries.len())
        .map(|entry| (0..gold.len()).map(|at| in_document(entry, at)).sum::<usize>() as f64)
        .collect()
}

#[test]
#[ignore = "needs the network and public data"]
fn on_public_data_with_gold_answering_the_intervals_cover_and_the_better_tool_wins() {
    for dataset in ["tab-144", "presidio-synth"] {
        let lab = Lab::equipped();
        let converted =
            lab.run(&format!("data convert {dataset}={}", public(&format!("data/{dataset}")))).exits(0).out;
        let labelled: Vec<Document> =
            converted.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        lab.records("hidden.jsonl", labelled.iter().map(|own| json!({"id": own.id, "text": own.text})));
        let gold_of = |own: &Document| {
            Ranges::covering(
                own.spans.iter().filter(|span| span.label != "NO_MASK").map(|span| (span.start, span.end)),
            )
        };
        let by_id: BTreeMap<_, _> = labelled.iter().map(|own| (&own.id, own)).collect();

        for entries in
            [&["datafog", "presidio"][..], &["datafog", "scrubadub"], &["datafog", "presidio", "scrubadub"]]
        {
            lab.run(&format!(
                "run --data hidden.jsonl --part all --n all --out run --entry {}",
                entries.join(" --entry ")
            ))
            .exits(0);
            let home = leakmeter_files::Home::at(&lab.home);
            let run = Run::open(Some(&lab.path("run")), &home).unwrap();
            let contents = Store::open(&home).unwrap().contents(&run).unwrap();
            let aligned = AlignedAnswers::of_run(&run.account, &contents.datasets[0]).unwrap();
            let detections = [aligned.detection()];
            let gold = Vec::from_iter(detections[0].documents.iter().map(|own| gold_of(by_id[&own.id])));
            let missed: BTreeMap<&str, f64> =
                entries.iter().copied().zip(missed_words(&detections[0], &gold)).collect();
            replay(dataset, &Disputes::find(&detections), &gold, &missed);
        }
    }
}

fn replay(dataset: &str, disputes: &Disputes, gold: &[Ranges], missed: &BTreeMap<&str, f64>) {
    assert!(disputes.all.iter().all(|own| own.covers.iter().any(|&cover| cover != Cover::None)));
    let reply =
        |own: &Dispute| if gold[own.document].touches(own.start, own.end) { Reply::Yes } else { Reply::No };
    let mut counts: BTreeMap<(String, String), [u64; 3]> = BTreeMap::new();
    for seed in 0..REPLAYS {
        let sample = Sample::draw(disputes, 50, seed);
        let replies =
            Vec::from_iter(sample.0.iter().map(|question| Some(reply(&disputes.all[question.dispute]))));
        for pair in conclude(disputes, &sample, &replies, 0.1).pairs {
            let truth = missed[pair.a.as_str()] - missed[pair.b.as_str()];
            let better = if truth < 0.0 { &pair.a } else { &pair.b };
            let found = [
                (pair.missed_words.low..=pair.missed_words.high).contains(&truth),
                pair.winner.as_ref().is_some_and(|winner| winner != better),
                pair.winner.as_ref() == Some(better),
            ];
            let total = counts.entry((pair.a, pair.b)).or_default();
            total.iter_mut().zip(found).for_each(|(total, holds)| *total += u64::from(holds));
        }
    }
    for ((a, b), [covered, wrong, right]) in counts {
        let figures =
            format!("{dataset}, {a} and {b} of {missed:?}: {covered} covered, {wrong} wrong, {right} right");
        println!("{figures}");
        assert!(covered >= 930 && wrong <= 25, "{figures}");
        assert!(b != "presidio" || (right >= 950 && missed["presidio"] < missed["datafog"]), "{figures}");
    }
}

#[test]
#[ignore = "needs the network"]
fn the_walk_goes_from_a_spreadsheet_without_labels_to_a_recommendation() {
    let lab = Lab::equipped();
    let blocks = shell_blocks("own-file");
    let stand_in = blocks.iter().position(|block| block.contains("[ -e tickets-gold.jsonl ]")).unwrap();
    run_script(&lab, &blocks[..stand_in].concat()).says("leakmeter label");

    // The generator's own labels are given through the page.
    let generated = lab.read("made-up.jsonl");
    let truth = generated.lines().map(|line| serde_json::from_str::<Document>(line).unwrap());
    let truth: BTreeMap<String, Document> = truth.map(|own| (own.text.clone(), own)).collect();
    let page = Page::open(&lab, "label first");
    let types = page.act(json!({"action": "start"}))["documents"]["types"].clone();
    for at in 0..40 {
        let shown = page.act(json!({"action": "open", "at": at}));
        let marks = truth[shown["text"].as_str().unwrap()].spans.iter().map(|span| {
            let label =
                types.as_array().unwrap().iter().find(|known| **known == *span.label).unwrap_or(&types[9]);
            json!({"start": span.start, "end": span.end, "label": label})
        });
        page.confirm(at, Value::from_iter(marks));
    }
    page.finish();
    run_script(&lab, &blocks[stand_in..].concat())
        .says("would still hold a value")
        .says("which flatters them")
        .says("Redacted 200 records");
    assert!(lab.read("tickets-redacted.csv").contains("<PERSON>"));
}

#[test]
#[ignore = "needs a llama-server at LEAKMETER_TEST_LLM"]
fn a_real_model_answers_questions_and_labels_a_document() {
    let lab = tickets(5);
    let judge = format!("--judge {},max_tokens=300", std::env::var("LEAKMETER_TEST_LLM").unwrap());
    let answers = lab.json(&format!("label --questions 2 {judge}"));
    assert_eq!(json!([answers["labelled_by"], answers["answered"]]), json!(["model", 2]));
    assert_eq!(lab.json(&format!("label --documents 1 {judge}"))["gold"]["model_labelled"], 1);
}
