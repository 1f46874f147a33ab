//! What each release stored still opens, and no tool runs again. `released/README.md` says what each file is.
//! `moving` has what is particular to files of an earlier protocol.

use std::path::Path;

use leakmeter_protocol::text::sha256_hex;
use serde_json::{Value, json};

use crate::lab::{Lab, repository, stand_in};
use crate::labels::Page;

/// Each release's folder, with the hash of its files. The oldest comes first.
const RELEASES: [(&str, &str); 2] = [
    ("format-1", "6700f8d6488fb5e41dca8b73eb610e4bdaa11644e05599aab77ed601376f7d58"),
    ("protocol-2", "88007ba92d2e4b0258dd8ee3be3c81e1880fb469badaf5df625f909324f041cd"),
];
/// The folder in which the files were written. Runs, shards and entries name files by it.
const WRITTEN_IN: &str = "/fixture/";
pub const TASKS: [&str; 4] = ["detect", "rewrite", "language", "clean"];
const FROZEN: &str = "detect-scores-and-ids.frozen.json";

/// Every file of a release, by its path within the folder, in order.
fn files_of(release: &str) -> Vec<(String, Vec<u8>)> {
    let root = repository(&format!("tests/released/{release}"));
    let mut files = Vec::new();
    for item in walkdir::WalkDir::new(&root).sort_by_file_name() {
        let path = item.unwrap().into_path();
        if path.is_file() {
            let name = path.strip_prefix(&root).unwrap().display().to_string();
            files.push((name, std::fs::read(&path).unwrap()));
        }
    }
    files
}

/// A copy of a release's folder and its home. No stand-in can start in it, and no judge listens, so
/// a run succeeds only on what is stored.
fn copy_of(release: &str) -> Lab {
    let lab = Lab::new();
    let here = lab.path("").display().to_string();
    for (name, bytes) in files_of(release) {
        if ["/run.json", "/entry.toml", "/latest"].iter().any(|end| name.ends_with(end))
            || name.starts_with("shards/")
        {
            lab.write(&name, String::from_utf8(bytes).unwrap().replace(WRITTEN_IN, &here));
        } else {
            lab.write(&name, bytes);
        }
    }
    lab
}

pub fn first_release() -> Lab {
    copy_of(RELEASES[0].0)
}

pub fn last_release() -> Lab {
    copy_of(RELEASES[RELEASES.len() - 1].0)
}

fn each_release() -> impl Iterator<Item = Lab> {
    RELEASES.iter().map(|(release, _)| copy_of(release))
}

/// The names of the studies of each task. Each has a run and a bundle of the same name.
pub fn studies(lab: &Lab) -> Vec<String> {
    let names = TASKS.map(|task| ["scores-and-ids", "scores-only"].map(|policy| format!("{task}-{policy}")));
    let names =
        Vec::from_iter(names.concat().into_iter().filter(|name| lab.path("runs").join(name).exists()));
    assert!(names.len() >= 6);
    names
}

fn parsed(lab: &Lab, file: &str) -> Value {
    serde_json::from_str(&lab.read(file)).unwrap()
}

/// The first place at which `new` lacks or differs from what `old` has. It may have more keys, more columns after
/// those of a tally, and more items in a list of objects.
pub fn first_change(new: &Value, old: &Value) -> Option<String> {
    match (new, old) {
        (Value::Object(_), Value::Object(old)) => {
            old.iter().find_map(|(key, old)| Some(format!("/{key}{}", first_change(&new[key], old)?)))
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            (0..old.len()).find_map(|at| Some(format!("/{at}{}", first_change(&new[at], &old[at])?)))
        }
        (Value::Array(new), Value::Array(old)) if new.len() > old.len() && !old.is_empty() => {
            let mut rest = new.iter();
            let is_kept = |own: &Value| match own {
                Value::Object(_) => rest.any(|new| first_change(new, own).is_none()),
                _ => rest.next() == Some(own),
            };
            old.iter().map(is_kept).position(|is_kept| !is_kept).map(|at| format!(" lacks {}", old[at]))
        }
        _ => (new != old).then(|| format!(" is {new}, and was {old}")),
    }
}

/// Every figure of the released file stands unchanged in the new one, whose format and protocol may be later.
#[track_caller]
pub fn assert_keeps(lab: &Lab, new: &str, old: &str) {
    let mut released = parsed(lab, old);
    released.as_object_mut().unwrap().retain(|key, _| key != "format" && key != "protocol");
    // An account's `policy` for a dataset is now its `publish`.
    let datasets = released.get_mut("datasets").and_then(Value::as_object_mut);
    for facts in datasets.into_iter().flat_map(|all| all.values_mut()) {
        if let Some(publish) = facts.as_object_mut().unwrap().remove("policy") {
            facts["publish"] = publish;
        }
    }
    let mut today = parsed(lab, new);
    if let Some(columns) = released["tally"]["columns"].as_array() {
        cut_to_columns(&mut today["tally"], columns.len());
    }
    assert_eq!(first_change(&today, &released), None, "{new} against {old}");
}

/// A view lists each document's counts after those of the one before.
fn cut_to_columns(tally: &mut Value, columns: usize) {
    let width = tally["columns"].as_array().unwrap().len();
    for rows in ["entries", "controls"] {
        let rows =
            tally.get_mut(rows).and_then(Value::as_object_mut).into_iter().flat_map(|all| all.values_mut());
        for view in rows.flat_map(|row| row["views"].as_object_mut().unwrap().values_mut()) {
            *view = view.as_array().unwrap().chunks(width).flat_map(|own| own[..columns].to_vec()).collect();
        }
    }
}

#[test]
fn the_released_files_have_not_been_written_again() {
    for (release, hash) in RELEASES {
        let line = |(name, bytes): &(String, Vec<u8>)| format!("{name} {}\n", sha256_hex(bytes));
        assert_eq!(sha256_hex(String::from_iter(files_of(release).iter().map(line))), hash, "{release}");
    }
}

#[test]
fn every_bundle_verifies_from_its_counts_and_is_drawn() {
    for lab in each_release() {
        for bundle in std::fs::read_dir(lab.path("bundles")).unwrap() {
            let name = bundle.unwrap().file_name().into_string().unwrap();
            let recomputed = if name.ends_with("-and-ids") {
                "every score, interval and test, from the per-document counts"
            } else {
                "every value and average, from the totals"
            };
            lab.run(&format!("verify bundles/{name}")).exits(0).says(recomputed);
            lab.run(&format!("report bundles/{name} --out report.html")).exits(0);
        }
    }
}

#[test]
fn the_last_releases_counts_follow_from_the_data_and_its_older_pages_are_said_to_be_unchecked() {
    let lab = last_release();
    assert_eq!(lab.json("verify bundles/detect-scores-only")["pages_verified"], false);
    let ran = lab.run("verify bundles/detect-scores-and-ids --data notes.jsonl").exits(0);
    ran.says("from the predictions and the data");
}

#[test]
fn score_gives_the_released_figures_with_its_draws_on_any_number_of_threads() {
    let predictions = ["careful", "hasty", "middling"].map(|name| format!("predictions/{name}.jsonl"));
    let line = format!("score --gold notes.jsonl --pred {} --json", predictions.join(" "));
    for threads in [1, 3] {
        let lab = last_release().with("RAYON_NUM_THREADS", threads);
        lab.write("again.json", lab.run(&line).exits(0).out);
        assert_keeps(&lab, "again.json", "score.json");
    }
}

#[test]
fn each_study_gives_its_released_scores_from_the_stored_answers_alone() {
    let lab = last_release();
    for study in studies(&lab) {
        lab.run(&format!("run {study}.toml --out again")).exits(0).never_says("Running ").never_says("note:");
        assert_keeps(&lab, "again/scores.json", &format!("runs/{study}/scores.json"));
    }
}

#[test]
fn the_stores_judge_replies_and_warnings_are_reused() {
    let lab = last_release();
    let account = lab.json("run rewrite-scores-only.toml")["account"].take();
    for judge in [0, 1].map(|at| &account["judging"]["judges"][at]["cost"]) {
        assert!(judge["calls"] == 0 && judge["stored"].as_u64().unwrap() > 0, "{judge}");
    }
    assert_eq!(
        first_release().json("run detect-scores-only.toml")["account"]["entries"]["idle"]["warnings"],
        json!(["offsets: unverified, since it finds nothing in any fixture"])
    );
}

#[test]
fn the_frozen_file_is_still_current_and_tuning_again_chooses_the_same() {
    let lab = last_release();
    lab.run("run detect-scores-and-ids.toml --track tuned --out again").exits(0).never_says("Running ");
    assert_keeps(&lab, "again/scores.json", "runs/detect-tuned/scores.json");
    lab.run("tune detect-scores-and-ids.toml --frozen again.json").exits(0).never_says("Running ");
    assert_same_choices(&lab, "again.json", FROZEN);
}

#[track_caller]
fn assert_same_choices(lab: &Lab, new: &str, old: &str) {
    let [new, mut old] = [new, old].map(|file| parsed(lab, file));
    // What was tuned under protocol 2 was tuned for all that gold marks.
    old["conditions"]["protocol"] = "3".into();
    old["conditions"]["policy"] = "all".into();
    for key in ["conditions", "entries"] {
        assert!(old[key].is_object() && new[key] == old[key], "{key}: {new}");
    }
}

#[test]
fn each_run_is_published_again_with_its_released_scores_and_counts() {
    let lab = last_release();
    for study in studies(&lab) {
        lab.run(&format!("publish runs/{study} --out again")).exits(0);
        for file in ["scores.json", "account.json", "counts/notes.json", "predictions/notes.json"] {
            let new = format!("again/default/{file}");
            let old = format!("bundles/{study}/default/{file}");
            assert_eq!(lab.path(&new).exists(), lab.path(&old).exists(), "{old}");
            if lab.path(&old).exists() {
                assert_keeps(&lab, &new, &old);
            }
        }
        let released = lab.read(&format!("bundles/{study}/study.toml"));
        let upgraded = released.replace("protocol = 2", "protocol = 3").replace("policy = ", "publish = ");
        assert_eq!(lab.read("again/study.toml").replace("policy = \"all\"\n", ""), upgraded);
    }
    lab.run("publish runs/detect-tuned runs/detect-speed runs/detect-scores-and-ids --out again").exits(0);
    assert_keeps(&lab, "again/speed.json", "bundles/detect-scores-and-ids/speed.json");
    lab.run("publish runs/rewrite-scores-only runs/attack --out again").exits(0);
    assert_keeps(&lab, "again/default/attacks/notes.json", "bundles/attack/default/attacks/notes.json");
}

#[test]
fn every_run_is_reported_shows_its_errors_and_is_left_as_it_was() {
    for lab in each_release() {
        let before = crate::lab::everything_in(&lab.path("runs"));
        for study in studies(&lab) {
            lab.run(&format!("report runs/{study} --out report.html")).exits(0);
            lab.run(&format!("export runs/{study} --out tables")).exits(0);
        }
        for study in ["detect-scores-and-ids", "rewrite-scores-and-ids"] {
            lab.run(&format!("errors runs/{study} --out errors.html")).exits(0);
            assert!(lab.read("errors.html").contains("@example.org"));
        }
        assert!(before == crate::lab::everything_in(&lab.path("runs")));
    }
}

#[test]
fn a_run_does_not_differ_from_its_bundle() {
    let lab = last_release();
    for study in ["detect-scores-and-ids", "rewrite-scores-and-ids"] {
        let compared = lab.json(&format!("diff runs/{study} bundles/{study}"));
        let changes = compared["changes"].as_array().unwrap();
        assert!(changes.len() >= 12, "{compared}");
        assert!(changes.iter().all(|change| change["verdict"] == "same" && change["paired"] == true));
    }
}

#[test]
fn shards_merge_in_an_empty_home_to_what_their_study_gives() {
    for lab in each_release() {
        lab.run("run detect-scores-and-ids.toml --out whole").exits(0);
        lab.run("tune detect-scores-and-ids.toml --frozen whole.json").exits(0);
        std::fs::remove_dir_all(&lab.home).unwrap();
        std::fs::remove_file(lab.path(FROZEN)).unwrap();
        lab.run("merge shards/run --out merged").exits(0);
        assert!(lab.read("merged/scores.json") == lab.read("whole/scores.json"));
        lab.run("merge shards/tune").exits(0);
        assert_same_choices(&lab, FROZEN, "whole.json");
    }
}

#[test]
fn the_ledger_remembers_which_configuration_saw_the_test_documents() {
    for lab in each_release() {
        let account = lab.json("run detect-scores-only.toml")["account"].take();
        let looks = account["looks"].as_array().unwrap();
        assert!(looks.iter().any(|look| look["entry"] == "finder"), "{looks:?}");
        lab.edit("entries/finder/entry.toml", "threshold = 0.5", "threshold = 0.4");
        lab.run("run detect-scores-only.toml").exits(2).says("have changed since they saw").says("finder");
    }
    for lab in each_release() {
        lab.run("run detect-scores-only.toml --set finder.threshold=0.4").exits(2).says("(rule: Ledger)");
    }
}

#[test]
fn an_entry_and_the_study_that_init_wrote_still_run() {
    for lab in each_release() {
        drop(std::fs::remove_file(lab.path("stand-in")));
        std::fs::copy(stand_in(), lab.path("stand-in")).unwrap();
        lab.run("adapter check entries/finder").exits(0).says("code points on every fixture");
        let scored =
            lab.json("run template.toml --entry entries/finder --data notes.jsonl --fresh --reason rebuilt");
        assert_eq!(scored["datasets"]["notes"]["entries"]["finder"]["counts"]["failed_docs"], 0);
        assert_eq!((&scored["protocol"], &scored["policy"]["name"]), (&3.into(), &"all".into()));
        assert!(Path::new(scored["run"].as_str().unwrap()).join("run.json").exists());
    }
}

#[test]
fn a_recommendation_is_made_again_and_its_entry_gives_the_counts_that_it_reported() {
    let lab = last_release();
    let released = parsed(&lab, "recommendation.json");
    lab.run("report --out latest.html").exits(0);
    let ran = lab.run("run --entry ./choice --data notes.jsonl --resamples 200 --json").exits(0);
    let scores = ran.never_says("Running ").json();
    let counts = &crate::lab::row(&scores, "notes", "choice")["counts"];
    assert_eq!(first_change(counts, &released["choice"]["test"]["counts"]), None);

    // The third entry would now be chosen, to mend a blind spot. Then a tool would have to run.
    let entries = "--entry entries/names --entry entries/digits";
    let line = format!("recommend --data notes.jsonl {entries} --resamples 200 --max-overmask 0.3 --json");
    let line = line + " --no-patterns";
    let again = lab.run(&line).exits(0).never_says("Running ").json();
    for part in ["members", "test"] {
        assert_eq!(first_change(&again["choice"][part], &released["choice"][part]), None);
    }
}

#[test]
fn labels_resume_where_they_stopped_and_give_what_they_gave() {
    let lab = last_release();
    lab.write("again.json", lab.run("label runs/tickets --answers sheet.csv --json").exits(0).out);
    assert_keeps(&lab, "again.json", "sheet.json");

    // Unconfirmed marks are filed by the path of their gold file, which has moved.
    let [was, is] = [Path::new(WRITTEN_IN), &lab.path("").canonicalize().unwrap()].map(|folder| {
        let hash = leakmeter_files::digest(&folder.join("tickets-gold.jsonl"));
        lab.path(&format!("home/labels/documents-{}.json", &hash[..16]))
    });
    std::fs::rename(was, is).unwrap();
    let page = Page::open(&lab, "label runs/tickets --questions 6");
    let start = page.act(json!({"action": "start"}));
    assert_eq!(start["questions"]["state"]["answers"], json!(["yes", "no", "yes", null, null, null]));
    assert_eq!(start["documents"]["state"]["progress"][0], "3 of 24 documents are labelled.");
    assert_eq!(page.act(json!({"action": "open", "at": 3}))["marks"].as_array().unwrap().len(), 1);
    page.finish();

    let judge = "--judge http://127.0.0.1:18999/v1,model=tiny";
    lab.run(&format!("label runs/tickets --documents 6 --out again.jsonl {judge}")).exits(0);
    assert_eq!(lab.read("again.jsonl"), lab.read("model-gold.jsonl"));
    let ran = lab.run("run --data model-gold.jsonl --part all --entry entries/names").exits(0);
    ran.says("model-labelled, by tiny").never_says("Running ");
}
