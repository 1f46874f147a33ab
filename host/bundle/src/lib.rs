//! Bundles: folders that anyone can read and check. It publishes, verifies, compares and joins them.
//!
//! ```text
//! bundle.json            the hash of every other file
//! COMPARISON.md, TABLES.md, report.html, charts/
//! study.toml, locks/, schemas/, speed.json
//! TRACK/account.json     what ran, on what, under which limits
//! TRACK/scores.json, TRACK/scores.csv
//! TRACK/counts/          per-document counts, where the dataset's policy allows
//! TRACK/predictions/     predicted offsets, likewise
//! TRACK/attacks/         what the linking attack found
//! ```
//!
//! In a large bundle the scores, the counts and the predictions end in `.zst`.
//!
//! This crate is internal to leakmeter. Its interface may change in any release.

mod contents;
pub mod diff;
mod folder;
mod formats;
mod lost;
mod packing;
mod paired;
pub mod publish;
pub mod rank;
mod recomputed;
mod rescore;
mod screen;
mod sides;
mod staging;
pub mod verify;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use leakmeter_data::catalogue::DatasetManifest;
use leakmeter_files::Tree;
use leakmeter_protocol::scores::Scores;
use leakmeter_report::{html, markdown, spreadsheet};
use leakmeter_runs::ScoredRun;
use leakmeter_runs::speed::Speed;
use leakmeter_study::StudyFile;
use schemars::{Schema, schema_for};

pub use leakmeter_files::outputs::BUNDLE_MANIFEST as MANIFEST;

/// JSON Schemas, by the name of what they describe.
pub type Schemas = BTreeMap<&'static str, Schema>;

/// `entry` is the schema of `entry.toml`, which belongs to the engine.
pub fn schemas(entry: Schema) -> Schemas {
    Schemas::from([
        ("study", schema_for!(StudyFile)),
        ("entry", entry),
        ("dataset", schema_for!(DatasetManifest)),
        ("summary", schema_for!(Scores)),
    ])
}

/// The files that follow from the accounts, the scores and the speed alone.
fn pages(runs: &[ScoredRun], speed: Option<&Speed>) -> Result<Tree> {
    let title = &runs.first().context("a bundle needs a scored run")?.account.title;
    let panes = leakmeter_report::panes(runs, speed);
    let mut tree = markdown::pages(runs, &panes);
    tree.insert("report.html".into(), html::report(title, &panes)?.into_bytes());
    for run in runs {
        tree.insert(format!("{}/scores.csv", run.account.track.name()), spreadsheet::csv(&run.scores)?);
    }
    Ok(tree)
}
