//! The bundle of a benchmark on several kinds of text.

use serde_json::json;

use crate::forgery::reseal;
use crate::lab::Lab;

fn study(lab: &Lab, hashes: [&str; 2]) {
    let table = |(name, hash): (&&str, &str)| {
        let pin = if hash.is_empty() { String::new() } else { format!("sample_hash = {hash}") };
        format!("[[data]]\npath = \"{name}.jsonl\"\npublish = \"scores-and-ids\"\n{pin}\n")
    };
    let tables = String::from_iter(["notes", "cases"].iter().zip(hashes).map(table));
    lab.write("study.toml", format!("protocol = 3\nname = \"two\"\nresamples = 400\n{tables}"));
}

#[test]
fn the_write_up_has_blind_spots_and_what_fitting_gains_and_ranks_no_fitted_entry() {
    let lab = Lab::new();
    let case = |at: usize| {
        let number = format!("QX-{}", 100_000 + at * 7919);
        let spans = json!([{"value": "Ove", "label": "PERSON"}, {"value": number, "label": "NUMBER"}]);
        json!({"id": at, "text": format!("Ove filed {number} on a grey day"), "spans": spans})
    };
    lab.notes(200).records("cases.jsonl", (0..150).map(case));
    lab.patterns("names", "PERSON = 'Ida|Ove'", "[exposure]\nsource = \"none\"").patterns(
        "mail",
        r"EMAIL = '\S+@\S+'",
        "",
    );
    study(&lab, ["", ""]);
    let facts = &lab.json("run study.toml --entry ./mail")["account"]["datasets"];
    let hashes = ["notes", "cases"].map(|name| facts[name]["sample_hash"].to_string());
    study(&lab, [&hashes[0], &hashes[1]]);

    lab.json("recommend --data cases.jsonl --entry ./names --resamples 400 --out fitted");
    lab.json("run --benchmark study.toml --entry ./names --entry ./mail --entry ./fitted --out run");
    lab.run("publish run --out bundle").exits(0);
    let write_up = lab.read("bundle/COMPARISON.md");
    for wanted in [
        "- On cases, names misses 50.0% (",
        "On that dataset they miss 0.0%, and are shown to keep the limits on cases.",
        "| names | **50.0** |",
        "- names: EMAIL, NUMBER\n",
        "- mail: NUMBER, PERSON\n",
        "| fitted on cases | 0.0%",
    ] {
        assert!(write_up.contains(wanted), "{wanted} is not in {write_up}");
    }
    assert_eq!(write_up.matches("\n| fitted").count(), 1);
    assert!(!lab.read("bundle/TABLES.md").contains("has seen it"));
}

#[test]
fn the_write_up_says_when_the_nearest_entry_leads_on_numbers_and_leaves_the_names() {
    let lab = Lab::new();
    let case = |at: usize| {
        let [one, other] = [100_000 + at, 200_000 + at].map(|number| format!("QX-{number}"));
        let spans = [("Ove", "PERSON"), (&one, "NUMBER"), (&other, "NUMBER")];
        let spans = spans.map(|(value, label)| json!({"value": value, "label": label}));
        json!({"id": at, "text": format!("Ove filed {one} and {other} on a grey day"), "spans": spans})
    };
    lab.notes(60).records("cases.jsonl", (0..60).map(case));
    lab.patterns("people", "PERSON = 'Ida|Ove'", "").patterns("codes", r"NUMBER = 'QX-\d+'", "");
    study(&lab, ["", ""]);
    lab.json("run study.toml --entry ./people --entry ./codes --out run");
    lab.run("publish run --out bundle").exits(0);
    let write_up = lab.read("bundle/COMPARISON.md");
    let line = |start: &str| write_up.lines().find(|line| line.starts_with(start)).expect(&write_up);
    assert!(
        line("- On cases, codes misses 33.3%").contains("Of names it misses 100.0%, against people's 0.0%.")
    );
    assert!(!line("- On notes, people").contains("Of names"));
}

#[test]
fn a_large_bundle_is_packed_and_still_verifies_and_joins() {
    let lab = Lab::new();
    lab.notes(9000).patterns("names", "PERSON = 'Ida'", "").patterns("mail", r"EMAIL = '\S+@\S+'", "");
    lab.write("study.toml", "protocol = 3\nn = \"all\"\nresamples = 0\n[[data]]\npath = \"notes.jsonl\"\npublish = \"scores-and-ids\"");
    lab.json("run study.toml --entry ./names --entry ./mail --out run");
    lab.run("publish run --out bundle").exits(0);
    for file in ["scores.json", "scores.csv", "counts/notes.json", "predictions/notes.json"] {
        assert!(lab.path(&format!("bundle/default/{file}.zst")).exists());
        assert!(!lab.path(&format!("bundle/default/{file}")).exists());
    }
    lab.run("verify bundle --data notes.jsonl").exits(0).says("predictions").says("bundle verifies");
    lab.run("rank bundle").exits(0).says("names");
    lab.run("diff run bundle --fail-on-regression").exits(0);
    let (table, forged) = ("bundle/default/scores.csv.zst", zstd::encode_all(&b"entry\n"[..], 0).unwrap());
    let true_table = std::fs::read(lab.path(table)).unwrap();
    reseal(lab.write(table, forged)).run("verify bundle").exits(1).says("scores.csv.zst does not follow");
    reseal(lab.write(table, true_table)).run("verify bundle").exits(0);
    lab.write("bundle/default/scores.json", lab.read("run/scores.json")).run("verify bundle").exits(1);
}

#[test]
fn the_generated_datasets_of_core_2_are_those_that_it_pins() {
    let lab = Lab::new();
    let study = std::fs::read_to_string(crate::lab::repository("datasets/benchmarks/core-2.toml")).unwrap();
    let needs_no_download = |part: &&str| !part.starts_with("name") || part.contains("generate");
    lab.write(
        "study.toml",
        Vec::from_iter(study.split("[[data]]\n").filter(needs_no_download)).join("[[data]]\n"),
    );
    lab.patterns("mail", r"EMAIL = '\S+@\S+'", "");
    let scores = lab.json("run study.toml --entry ./mail --resamples 0");
    assert_eq!(scores["datasets"].as_object().unwrap().len(), 3);
}
