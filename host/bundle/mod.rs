//! The bundle stage: a folder that anyone can read and check.
//!
//! ```text
//! bundle.json            the hash of every other file
//! COMPARISON.md, TABLES.md, report.html, charts/
//! study.toml, locks/, schemas/, speed.json
//! TRACK/account.json     what ran, on what, under which limits
//! TRACK/scores.json, TRACK/scores.csv
//! TRACK/counts/          per-document counts, where the dataset's policy allows
//! TRACK/predictions/     predicted offsets, likewise
//! ```

pub mod diff;
pub mod publish;
mod rescore;
mod screen;
pub mod verify;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::scores::Scores;
use leakmeter_protocol::tally::Tally;
use leakmeter_protocol::tracks::Track;
use serde::{Deserialize, Serialize};

use crate::files::{self, Tree};
use crate::report::model::{Chrf, Edition};
use crate::report::{self, html, markdown, spreadsheet};
use crate::runs::account::{Account, Speed};

pub const MANIFEST: &str = "bundle.json";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    protocol: u32,
    /// The version of the pages' wording and layout.
    layout: u32,
    tracks: Vec<Track>,
    /// SHA-256 by path.
    files: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct AccountFile {
    format: u32,
    #[serde(flatten)]
    account: Account,
    chrf: Chrf,
}

#[derive(Serialize, Deserialize)]
struct CountsFile {
    format: u32,
    tally: Tally,
}

/// Spans after clean-up, under the names of their types: a tool's own labels could hold text.
#[derive(Serialize, Deserialize)]
struct PredictionsFile {
    format: u32,
    ids: Vec<String>,
    entries: BTreeMap<String, Vec<Predicted>>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Predicted {
    Spans(Vec<(u32, u32, String)>),
    Failed(Failure),
}

fn path_of(track: Track, folder: &str, dataset: &str) -> String {
    format!("{}/{folder}/{}.json", track.name(), files::file_name(dataset))
}

/// JSON Schemas, by the name of what they describe.
pub fn schemas() -> BTreeMap<&'static str, schemars::Schema> {
    use schemars::schema_for;
    let entry = schema_for!(crate::entry::Manifest);
    BTreeMap::from([
        ("study", schema_for!(crate::study::Study)),
        ("entry", entry),
        ("dataset", schema_for!(crate::data::catalogue::Manifest)),
        ("summary", schema_for!(Scores)),
    ])
}

/// The files that follow from the accounts, the scores and the speed alone.
fn pages(editions: &[Edition], speed: Option<&Speed>) -> Result<Tree> {
    let (title, panes) =
        (editions.first().map_or("", |first| &first.account.title), report::panes(editions, speed));
    let mut tree = markdown::pages(title, &panes);
    tree.insert("report.html".into(), html::report(title, &panes)?.into_bytes());
    for edition in editions {
        tree.insert(
            format!("{}/scores.csv", edition.account.track.name()),
            spreadsheet::csv(&edition.scores)?,
        );
    }
    Ok(tree)
}

fn read_manifest(folder: &Path) -> Result<Manifest> {
    ensure!(
        folder.join(MANIFEST).exists(),
        "{} is not a bundle: it has no {MANIFEST}. `leakmeter publish` makes one",
        folder.display()
    );
    files::read_json(&folder.join(MANIFEST))
}

/// One track of a bundle, with the counts of each dataset that has them.
fn read_track(folder: &Path, track: Track) -> Result<(Edition, Vec<Tally>)> {
    let AccountFile { account, chrf, .. } =
        files::read_json(&folder.join(track.name()).join("account.json"))?;
    let scores: Scores = files::read_json(&folder.join(track.name()).join("scores.json"))?;
    let mut tallies = Vec::new();
    for (name, path) in scores
        .datasets
        .keys()
        .map(|name| (name, folder.join(path_of(track, "counts", name))))
        .filter(|(_, path)| path.exists())
    {
        let CountsFile { tally, .. } = files::read_json(&path)?;
        ensure!(
            tally.name == *name && tally.is_well_formed(scores.settings.task),
            "{}: the counts do not fit together",
            path.display()
        );
        tallies.push(tally);
    }
    Ok((Edition { account, scores, chrf }, tallies))
}
