use crate::server::Server;
use serde_json::{Value, json};

use crate::lab::{Lab, assert_near, public};

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA"]
fn three_real_tools_predictions_give_the_recorded_matches_and_split() {
    let lab = Lab::new();
    let case = |name: &str| public(&format!("cases/presidio-synth/{name}"));
    let wanted: Value = serde_json::from_slice(&std::fs::read(case("expected.json")).unwrap()).unwrap();
    let predictions = ["presidio", "scrubadub", "datafog"]
        .map(|tool| format!("--pred {}", case(&format!("{tool}.jsonl"))))
        .join(" ");
    // The record leaves out dates. Its masks follow other rules, so only its matches of spans compare.
    let scores = lab.json(&format!("score --types -DATE --gold {} {predictions}", case("gold.jsonl")));
    for (tool, wanted) in wanted["entries"].as_object().unwrap() {
        let counts = &scores["datasets"]["gold"]["entries"][tool]["counts"];
        for name in
            ["gold", "typed_pred", "strict_hits", "partial_gold_hits", "partial_pred_hits", "one_to_one_hits"]
        {
            assert_eq!(counts[name].as_u64().unwrap(), wanted["counts"][name], "{name} of {tool}");
        }
    }
    let split = &lab.json(&format!("data inspect {}", case("gold.jsonl")))["split"];
    assert_eq!(
        ["dev_docs", "dev_groups"].map(|key| &split[key]),
        ["dev_docs", "dev_groups"].map(|key| &wanted["split"][key])
    );
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA"]
fn each_public_set_is_read_with_no_flag() {
    let sets = [
        ("presidio-synth/synth_dataset_v2.json", 1500, 2863),
        ("tab-144/tab_entity_data_144.jsonl", 144, 6613),
        ("tab-native-1doc/echr_test_first_doc.json", 1, 35),
        ("meddocan/test", 250, 5661),
        ("stockmark/ner.json", 5343, 13185),
        ("openpii-3rows/openpii_3rows.jsonl", 3, 48),
        ("multiconer2-hi/hi-dev.conll", 514, 684),
        ("thainer-th/data-test20-nopostag.conll", 867, 2311),
        ("uner-zh-pud/zh_pud-ud-test.iob2", 1000, 1139),
        ("wnut17/emerging.test.annotated", 1287, 1079),
        ("doccano-tn/admin.jsonl", 454, 444),
        ("label-studio-nl/testing_ls_full.json", 2, 13),
    ];
    for (file, documents, spans) in sets {
        for path in [file, file.split('/').next().unwrap()] {
            let found = Lab::new().json(&format!("data inspect {}", public(&format!("data/{path}"))));
            assert_eq!([&found["documents"], &found["spans"]], [documents, spans], "{path}");
            assert!(!found["problems"].to_string().contains("offsets"), "{path}: {}", found["problems"]);
        }
    }
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA"]
fn the_wnut_winner_scores_as_seqeval_scores_it() {
    let scored = Lab::new().json(&format!(
        "score --labels raw --gold {} --pred {}",
        public("data/wnut17/emerging.test.annotated"),
        public("data/wnut17/submissions/uh_ritual")
    ));
    for (measure, wanted) in [("strict_precision", 0.5754), ("strict_recall", 0.3290), ("strict_f1", 0.4186)]
    {
        assert_near(
            &scored["datasets"]["emerging.test"]["entries"]["uh_ritual"]["metrics"][measure]["value"],
            wanted,
            0.00005,
        );
    }
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA and the network"]
fn similarity_reproduces_all_64_published_cells() {
    let files = std::fs::read_dir(public("data/pypantera-dl19"))
        .unwrap()
        .flatten()
        .map(|file| file.path().display().to_string())
        .filter(|path| path.ends_with(".csv"));
    let found = Lab::equipped().json(&format!(
        "similarity {} --original text --rewritten obfuscatedText --by mechanism --by epsilon",
        Vec::from_iter(files).join(" ")
    ));
    let mut checked = 0;
    for (table, measure) in [("pivotLexSim", "jaccard"), ("pivotSemSim", "cosine/Xenova/all-MiniLM-L6-v2")] {
        let published =
            std::fs::read_to_string(public(&format!("data/pypantera-dl19/published/{table}.csv"))).unwrap();
        let rows: Vec<Vec<&str>> = published.lines().map(|line| line.split(',').collect()).collect();
        for (row, at) in rows[1..].iter().flat_map(|row| (1..row.len()).map(move |at| (row, at))) {
            if let Some(cell) = found["by"].get(format!("{} {}", row[0], rows[0][at].trim_end_matches(".0")))
            {
                assert_near(&cell["measures"][measure]["value"], row[at].parse().unwrap(), 0.001);
                checked += 1;
            }
        }
    }
    assert_eq!(checked, 64);
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA and the network"]
fn the_four_mechanisms_curves_have_the_published_shape() {
    let queries = public("data/pypantera-dl19/obfuscatedText_CMP_1.csv");
    let scored = Lab::equipped().json(&format!(
        "run --task rewrite --entry cmp --entry mahalanobis --entry vickrey-cmp --entry \
         vickrey-mahalanobis --data q={queries} --part all --encoder none --draws 2"
    ));
    let curve = |mechanism: &str| {
        let mut points: Vec<(f64, f64)> = Vec::new();
        for row in scored["datasets"]["q"]["entries"]
            .as_object()
            .unwrap()
            .values()
            .filter(|row| row["sweep"]["family"] == mechanism)
        {
            points.push((
                row["sweep"]["value"].as_f64().unwrap(),
                row["metrics"]["jaccard"]["value"].as_f64().unwrap(),
            ));
        }
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Vec::from_iter(points.into_iter().map(|point| point.1))
    };
    // The plain forms rise to the same ceiling, below 1, since a word that the vocabulary lacks never
    // comes back.
    for (plain, vickrey) in
        [(curve("cmp"), curve("vickrey-cmp")), (curve("mahalanobis"), curve("vickrey-mahalanobis"))]
    {
        assert!(
            plain.len() == 8
                && plain[0] < 0.05
                && plain[7] > 0.5
                && (plain[7] - curve("cmp")[7]).abs() < 0.05
                && plain.windows(2).all(|pair| pair[1] >= pair[0] - 0.02),
            "{plain:?}"
        );
        assert!(vickrey[7] > vickrey[0] + 0.1 && vickrey[7] < plain[7] / 2.0, "{vickrey:?}");
    }
    assert_eq!(scored["datasets"]["q"]["pairs"], json!([]));

    let published = ["cmp", "mahalanobis", "vickrey-cmp", "vickrey-mahalanobis"]
        .map(|name| format!("--entry {name} --set {name}.epsilon=[1,5,10,12.5,15,17.5,20,50]"))
        .join(" ");
    let scored = Lab::equipped().json(&format!(
        "run --task rewrite {published} --data q={queries} --part all --encoder none --draws 1"
    ));
    let rows = scored["datasets"]["q"]["entries"].as_object().unwrap();
    assert!(
        rows.len() == 32
            && rows.values().all(|row| row["counts"]["docs"] == 43 && row["counts"]["failed_docs"] == 0)
    );
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA and the network"]
fn both_suites_run_with_real_tools_on_the_udhr() {
    let run = |task: &str, tool: &str| {
        Lab::equipped().json(&format!(
            "run --task {task} --entry {tool} --entry squeakycleantext-no-ner --data {} --part all --n 5",
            public("data/udhr")
        ))
    };
    let identified = run("language", "lingua");
    let cleaned = run("clean", "clean-text");
    for (scored, tool, measure, least) in [
        (&identified, "lingua", "accuracy", 0.9),
        (&identified, "squeakycleantext-no-ner", "accuracy", 0.9),
        (&cleaned, "clean-text", "noise_removed", 0.2),
        (&cleaned, "squeakycleantext-no-ner", "noise_removed", 0.5),
    ] {
        let row = &scored["datasets"]["udhr"]["entries"][tool];
        assert!(
            row["counts"]["failed_docs"] == 0 && row["metrics"][measure]["value"].as_f64().unwrap() > least,
            "{tool}: {}",
            row["metrics"]
        );
    }
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA"]
fn four_datasets_are_downloaded_from_a_hub_that_serves_their_real_files() {
    // Documents, spans, and values that stand nowhere in their text, or only within longer words.
    let sets =
        [("tab-144", 144, 6613, 0), ("dab", 54, 1503, 0), ("asq-phi", 1051, 2973, 0), ("pupa", 237, 942, 49)];
    for (name, documents, spans, dropped) in sets {
        let server = Server::start(move |asked| {
            let file = asked.path.rsplit('/').next().unwrap();
            (200, std::fs::read(public(&format!("data/{name}/{file}"))).unwrap())
        });
        let found =
            Lab::new().with("LEAKMETER_GITHUB", &server.address).json(&format!("data inspect {name}"));
        let problems = found["problems"].as_object().unwrap().iter();
        let not_found = problems.filter(|(what, _)| what.ends_with("were dropped"));
        assert_eq!([&found["documents"], &found["spans"]], [documents, spans], "{name}");
        assert_eq!(
            not_found.map(|(_, problem)| problem["count"].as_u64().unwrap()).sum::<u64>(),
            dropped,
            "{name}"
        );
    }
}
