//! `core-1` on its real files, and the published results.

use std::io::Write;
use std::path::PathBuf;

use serde_json::Value;

use crate::lab::{Lab, public, repository, row};
use crate::real_tools::walk_through;
use crate::server::Server;

/// The newest published bundle of `core-1`.
fn published() -> PathBuf {
    let dated =
        std::fs::read_dir(repository("results")).unwrap().map(|item| item.unwrap().path().join("core-1"));
    dated.filter(|bundle| bundle.exists()).max().unwrap()
}

/// The part of MEDDOCAN's repository that the catalogue reads.
fn meddocan_archive() -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for item in std::fs::read_dir(public("data/meddocan/test")).unwrap().flatten() {
        let name = format!("repository/corpus/test/brat/{}", item.file_name().display());
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&std::fs::read(item.path()).unwrap()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Stands in for GitHub, with the datasets' real files.
fn github() -> Server {
    Server::start(|asked| {
        let file = asked.path.rsplit('/').next().unwrap();
        let folders = ["tab-144", "dab", "asq-phi", "pupa", "presidio-synth"];
        let found =
            folders.iter().find_map(|folder| std::fs::read(public(&format!("data/{folder}/{file}"))).ok());
        (200, found.unwrap_or_else(meddocan_archive))
    })
}

#[test]
fn the_published_benchmark_ranks_three_entries_everywhere_and_has_a_short_write_up() {
    let read = |file: &str| std::fs::read_to_string(published().join(file)).unwrap();
    assert!(read("COMPARISON.md").split_whitespace().count() < 2500);
    for track in ["default", "tuned"] {
        let scores: Value = serde_json::from_str(&read(&format!("{track}/scores.json"))).unwrap();
        assert_eq!(scores["datasets"].as_object().unwrap().len(), 7);
        for (name, data) in scores["datasets"].as_object().unwrap() {
            let ranked = data["entries"].as_object().unwrap().values().filter(|row| !row["rank"].is_null());
            assert!(ranked.count() >= 3 && !row(&scores, name, "privacy-filter")["rank"].is_null(), "{name}");
        }
    }
}

#[test]
#[ignore = "needs LEAKMETER_TEST_DATA"]
fn the_walk_joins_a_new_entry_to_the_published_benchmark_on_public_data() {
    let server = github();
    let lab = Lab::new().with("LEAKMETER_GITHUB", &server.address).with("THEIRS", published().display());
    walk_through(&lab, "benchmark").says("my-patterns").says("privacy-filter").says("self-reported");
}
