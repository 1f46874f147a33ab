//! Joins bundles of one benchmark into one table. Their counts by document are put side by side, and
//! scored as those of one run are.

mod join;
mod refusals;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use leakmeter_files as files;
use leakmeter_messages::{Events, wording};
use leakmeter_protocol::tracks::Track;
use leakmeter_report::model::{Block, table};
use leakmeter_report::{Pane, Publishers};
use leakmeter_runs::ScoredRun;
use serde::Serialize;

use crate::folder::{self, CountedRun};
use crate::verify::verify;

/// A bundle that has been verified.
struct Source {
    folder: PathBuf,
    publisher: Option<String>,
    /// Of its manifest, and so of all its files.
    hash: String,
    tracks: Vec<CountedRun>,
}

/// One bundle's part in one row.
#[derive(Clone, Serialize)]
pub struct Submission {
    pub publisher: Option<String>,
    /// The last name of its folder.
    pub bundle: String,
    pub sha256: String,
    pub date: String,
}

/// Where a row comes from.
#[derive(Serialize)]
pub struct RowSource {
    /// Its name in its bundle. The row has another where two bundles differ under that name.
    pub entry: String,
    #[serde(flatten)]
    pub first: Submission,
    /// Other publishers' bundles that hold the same counts on every document.
    pub reruns: Vec<Submission>,
    pub self_reported: bool,
}

/// One track of all the bundles that have it.
pub struct Board {
    pub run: ScoredRun,
    pub sources: BTreeMap<String, RowSource>,
}

/// One board for each track, in order.
pub fn rank(folders: &[PathBuf], events: &Events) -> Result<Vec<Board>> {
    // Verifying takes a while, so a mistyped name is found first.
    for folder in folders {
        folder::read_manifest(folder)?;
    }
    let mut sources: Vec<Source> = Vec::new();
    for folder in folders {
        events.note(format_args!("Verifying {}...", folder.display()));
        let source = Source::open(folder, events)?;
        refusals::ensure_joinable(&source, sources.first())?;
        sources.push(source);
    }
    events.note("Testing every pair of entries...");
    let tracks = sources.iter().flat_map(|source| &source.tracks).map(|run| run.scored.account.track);
    BTreeSet::from_iter(tracks).into_iter().map(|track| join::board(&sources, track)).collect()
}

impl Source {
    fn open(folder: &Path, events: &Events) -> Result<Self> {
        let faults = verify(folder, &[], events)?.faults;
        ensure!(
            faults.is_empty(),
            "{} fails verification, so it cannot be ranked:\n  {}",
            folder.display(),
            wording::joined(&faults, "\n  ")
        );
        let manifest = folder::read_manifest(folder)?;
        Ok(Self {
            folder: folder.into(),
            hash: files::path_digest(&folder.join(crate::MANIFEST))?,
            tracks: manifest
                .tracks
                .iter()
                .map(|&track| folder::read_track(folder, track))
                .collect::<Result<_>>()?,
            publisher: manifest.publisher,
        })
    }

    fn on(&self, track: Track) -> Option<&CountedRun> {
        self.tracks.iter().find(|run| run.scored.account.track == track)
    }

    fn submission(&self, run: &CountedRun) -> Result<Submission> {
        Ok(Submission {
            publisher: self.publisher.clone(),
            bundle: files::last_name(&self.folder.canonicalize()?).into(),
            sha256: self.hash.clone(),
            date: run.scored.account.date.clone(),
        })
    }
}

impl Submission {
    fn who(&self) -> String {
        self.publisher.clone().unwrap_or(format!("unnamed, in {}", self.bundle))
    }
}

impl Board {
    pub fn publishers(&self) -> Publishers {
        let described = |source: &RowSource| match source.reruns.as_slice() {
            [] => source.first.who(),
            reruns => format!(
                "{}; rerun by {}",
                source.first.who(),
                wording::and(reruns.iter().map(Submission::who))
            ),
        };
        self.sources.iter().map(|(name, source)| (name.clone(), described(source))).collect()
    }

    pub fn pane(&self) -> Pane {
        leakmeter_report::leaderboard(&self.run, &self.publishers(), self.source_blocks())
    }

    fn source_blocks(&self) -> Vec<Block> {
        let row = |(name, RowSource { entry, first, reruns, .. }): (&String, &RowSource)| {
            let namesakes = self.sources.values().filter(|other| other.entry == *entry).count();
            let standing = match reruns.as_slice() {
                [] => "self-reported".into(),
                reruns => format!(
                    "rerun with the same counts by {}",
                    wording::and(reruns.iter().map(Submission::who))
                ),
            };
            let note = if namesakes > 1 {
                format!("another bundle gives other results for {entry}")
            } else {
                String::new()
            };
            let cells = [
                name,
                &first.who(),
                &standing,
                &first.date,
                &first.bundle,
                &first.sha256[..12].into(),
                &note,
            ];
            cells.map(Into::into).into()
        };
        let head =
            ["entry", "published by", "standing", "run on", "bundle", "hash of its bundle.json", "notes"];
        vec![
            table("Each row's bundle", head, self.sources.iter().map(row)),
            Block::Note(
                "Publishers name themselves, and nothing checks that. Trust a rerun as far as you trust where its \
                 bundle came from."
                    .into(),
            ),
        ]
    }
}
